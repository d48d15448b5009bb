//! The operations on one blob. Each may be sent twice, if its first reply is lost.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use trueform_state::{LockInfo, StoreError};

use super::container::{Container, Headers, error_code, header, succeeded};
use crate::web::{self, Reply};

const LOCK_HEADER: &str = "x-ms-meta-terraformlockid";

pub(super) struct Blob {
    pub(super) container: Arc<Container>,
    pub(super) name: String,
}

#[derive(Default)]
pub(super) struct Properties {
    pub(super) etag: String,
    pub(super) is_empty: bool,
    pub(super) is_leased: bool,
    pub(super) metadata: Metadata,
}

impl Properties {
    /// Whoever has the lease, if they have said who they are.
    pub(super) fn holder(&self) -> Option<LockInfo> {
        if !self.is_leased {
            return None;
        }
        LockInfo::from_json(&BASE64_STANDARD.decode(self.metadata.0.get(LOCK_HEADER)?).ok()?)
    }
}

/// By the name of its header. A write replaces all of it, so each must carry what it keeps.
#[derive(Default)]
pub(super) struct Metadata(BTreeMap<String, String>);

impl Metadata {
    pub(super) fn with_lock(mut self, info: &LockInfo) -> Self {
        self.0.insert(LOCK_HEADER.into(), BASE64_STANDARD.encode(info.to_json()));
        self
    }

    pub(super) fn without_lock(mut self) -> Self {
        self.0.remove(LOCK_HEADER);
        self
    }
}

/// A method that takes a `lease` fails with [`StoreError::LockLost`] unless the blob has it.
impl Blob {
    pub(super) fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(if_found(self.call("GET", "", Headers::new(), &[])?)?.map(Reply::into_body))
    }

    pub(super) fn properties(&self, lease: Option<&str>) -> Result<Option<Properties>, StoreError> {
        let reply = self.call_under(lease, "HEAD", "", Headers::new(), &[])?;
        let Some(reply) = if_found(reply)? else { return Ok(None) };
        let names = reply.headers().keys().map(|name| name.as_str());
        let metadata = names.filter(|name| name.starts_with("x-ms-meta-"));
        Ok(Some(Properties {
            etag: header(&reply, "etag").into(),
            is_empty: header(&reply, "content-length") == "0",
            is_leased: header(&reply, "x-ms-lease-status") == "locked",
            metadata: Metadata(metadata.map(|it| (it.into(), header(&reply, it).into())).collect()),
        }))
    }

    /// Makes it, with nothing in it, unless it exists.
    pub(super) fn create(&self) -> Result<(), StoreError> {
        let mut headers = content_headers(&[]);
        headers.push(("if-none-match".into(), "*".into()));
        unless_conflict(self.call("PUT", "", headers, &[])?).map(drop)
    }

    pub(super) fn write(
        &self,
        lease: Option<&str>,
        metadata: Metadata,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        let mut headers = content_headers(bytes);
        headers.extend(metadata.0);
        succeeded(self.call_under(lease, "PUT", "", headers, bytes)?).map(drop)
    }

    pub(super) fn snapshot(&self, lease: Option<&str>) -> Result<(), StoreError> {
        succeeded(self.call_under(lease, "PUT", "?comp=snapshot", Headers::new(), &[])?).map(drop)
    }

    pub(super) fn delete(&self, lease: Option<&str>) -> Result<(), StoreError> {
        if_found(self.call("DELETE", "", lease_header(lease), &[])?).map(drop)
    }

    /// Gives the new ETag, or `None` if the blob is leased or does not have `etag`.
    pub(super) fn set_metadata(
        &self,
        metadata: Metadata,
        etag: Option<&str>,
    ) -> Result<Option<String>, StoreError> {
        let mut headers = Headers::from_iter(metadata.0);
        headers.extend(etag.map(|etag| ("if-match".into(), etag.into())));
        let reply = unless_conflict(self.call("PUT", "?comp=metadata", headers, &[])?)?;
        Ok(reply.map(|reply| header(&reply, "etag").into()))
    }

    /// Takes a lease that never ends, unless the blob has another or does not have `etag`. Says
    /// whether it has this one now.
    pub(super) fn acquire(&self, lease: &str, etag: &str) -> Result<bool, StoreError> {
        let headers = owned(&[
            ("x-ms-lease-action", "acquire"),
            ("x-ms-lease-duration", "-1"),
            ("x-ms-proposed-lease-id", lease),
            ("if-match", etag),
        ]);
        Ok(unless_conflict(self.call("PUT", "?comp=lease", headers, &[])?)?.is_some())
    }

    /// Ends the lease, if the blob has it.
    pub(super) fn release(&self, lease: &str) -> Result<(), StoreError> {
        let headers = owned(&[("x-ms-lease-action", "release"), ("x-ms-lease-id", lease)]);
        unless_conflict(self.call("PUT", "?comp=lease", headers, &[])?).map(drop)
    }

    fn call_under(
        &self,
        lease: Option<&str>,
        method: &str,
        query: &str,
        mut headers: Headers,
        body: &[u8],
    ) -> Result<Reply, StoreError> {
        headers.extend(lease_header(lease));
        let reply = self.call(method, query, headers, body)?;
        if lease.is_some() && (reply.status() == 412 || is_absent(&reply)) {
            return Err(StoreError::LockLost);
        }
        Ok(reply)
    }

    fn call(
        &self,
        method: &str,
        query: &str,
        headers: Headers,
        body: &[u8],
    ) -> Result<Reply, StoreError> {
        let path: String =
            self.name.split('/').map(|it| format!("/{}", web::escaped(it))).collect();
        self.container.call(method, &(path + query), &headers, body)
    }
}

fn content_headers(bytes: &[u8]) -> Headers {
    owned(&[
        ("x-ms-blob-type", "BlockBlob"),
        ("content-type", "application/json"),
        ("content-md5", &web::base64_md5(bytes)),
    ])
}

fn lease_header(lease: Option<&str>) -> Headers {
    Headers::from_iter(lease.map(|id| ("x-ms-lease-id".into(), id.into())))
}

fn owned(headers: &[(&str, &str)]) -> Headers {
    headers.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

/// A missing container is a 404 too, and must not pass for a missing state.
fn is_absent(reply: &Reply) -> bool {
    error_code(reply) == "BlobNotFound"
}

fn if_found(reply: Reply) -> Result<Option<Reply>, StoreError> {
    if is_absent(&reply) { Ok(None) } else { succeeded(reply).map(Some) }
}

/// `None` if the request was refused because of what someone else has done to the blob.
fn unless_conflict(reply: Reply) -> Result<Option<Reply>, StoreError> {
    match error_code(&reply) {
        "BlobAlreadyExists" | "ConditionNotMet" => Ok(None),
        code if code.starts_with("Lease") => Ok(None),
        _ => if_found(reply),
    }
}
