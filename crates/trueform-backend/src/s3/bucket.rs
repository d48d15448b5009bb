//! The objects of one S3 bucket.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use trueform_cloud::Page;
use trueform_cloud::aws::{Fault, Service};
use trueform_http::http::HeaderMap;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::aws::{Aws, Call, refusal};
use crate::reader::Reader;
use crate::web::{self, Reply};

type Headers = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(super) struct Bucket {
    aws: Aws,
    name: String,
    /// With no slash at the end.
    url: String,
    /// The endpoint, unless it is Amazon's, where a bucket's name is enough to identify it.
    custom_endpoint: String,
    for_reads: Headers,
    for_writes: Headers,
}

impl Bucket {
    pub(super) fn new(aws: &Aws, settings: &Reader<'_>, name: String) -> Result<Self, Diagnostic> {
        if name.starts_with("arn:") || name.ends_with("--x-s3") {
            let cause = "bucket cannot be an ARN or a directory bucket. Give a name or an alias";
            return Err(settings.invalid(cause));
        }
        let endpoint = aws.session.endpoint(Service::S3);
        let server = web::parse_url(settings, "endpoints.s3", &endpoint.url)?;
        aws.connection.check_proxy(settings, &server)?;
        let host = server.host().unwrap_or_default();
        let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        let is_label = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let wants_path = settings.is_on("use_path_style") || settings.is_on("force_path_style");
        let url = if wants_path || is_address || !is_label {
            format!("{}/{}", endpoint.url, web::escaped(&name))
        } else {
            endpoint.url.replacen("://", &format!("://{name}."), 1)
        };
        let for_reads = customer_key(settings)?;
        let for_writes = write_headers(settings, for_reads.clone())?;
        let custom_endpoint = if endpoint.is_custom { endpoint.url } else { String::new() };
        Ok(Self { aws: aws.clone(), name, url, custom_endpoint, for_reads, for_writes })
    }

    /// `BUCKET/KEY`.
    pub(super) fn path(&self, key: &str) -> String {
        format!("{}/{key}", self.name)
    }

    /// Names one object among those of every server.
    pub(super) fn identity(&self, key: &str) -> String {
        format!("{} s3://{}", self.custom_endpoint, self.path(key))
    }

    fn call(
        &self,
        method: &str,
        key: &str,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Reply, StoreError> {
        let path: String = key.split('/').map(|it| format!("/{}", web::escaped(it))).collect();
        self.aws
            .call(Service::S3, &Call { method, url: &format!("{}{path}", self.url), headers, body })
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let reply = self.call("GET", key, &self.for_reads, &[])?;
        // A missing bucket is a 404 too, and must not pass for a missing state.
        if Fault::of(&reply).is_some_and(|fault| fault.code == "NoSuchKey") {
            return Ok(None);
        }
        Ok(Some(succeeded(reply)?.into_body()))
    }

    pub(super) fn put(&self, key: &str, body: &[u8]) -> Result<(), StoreError> {
        succeeded(self.upload(key, body, Vec::new())?).map(drop)
    }

    /// Writes an object unless it exists, and says whether it did.
    pub(super) fn create(&self, key: &str, body: &[u8]) -> Result<bool, StoreError> {
        let reply = self.upload(key, body, vec![("If-None-Match", "*".into())])?;
        if matches!(reply.status().as_u16(), 409 | 412) {
            Ok(false)
        } else {
            succeeded(reply).map(|_| true)
        }
    }

    fn upload(&self, key: &str, body: &[u8], mut headers: Headers) -> Result<Reply, StoreError> {
        headers.push(("Content-MD5", web::base64_md5(body)));
        headers.extend_from_slice(&self.for_writes);
        self.call("PUT", key, &headers, body)
    }

    pub(super) fn delete(&self, key: &str) -> Result<(), StoreError> {
        succeeded(self.call("DELETE", key, &Vec::new(), &[])?).map(drop)
    }

    /// Deletes an object. Before each further try, it asks whether that `is_still_wanted`.
    pub(super) fn delete_while(
        &self,
        key: &str,
        is_still_wanted: impl Fn() -> Result<bool, StoreError>,
    ) -> Result<(), StoreError> {
        let retries = self.aws.connection.retries;
        let once = Self { aws: self.aws.with_retries(0), ..self.clone() };
        for earlier in 0..retries.count {
            match once.delete(key) {
                // A denial may be of credentials that the next request renews.
                Err(StoreError::Unavailable(_) | StoreError::Denied(_)) => {}
                outcome => return outcome,
            }
            std::thread::sleep(retries.wait(earlier, &HeaderMap::new()));
            if !is_still_wanted()? {
                return Ok(());
            }
        }
        once.delete(key)
    }

    /// Every key that starts with `prefix`.
    pub(super) fn list(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let mut keys = Vec::new();
        let mut resume = String::new();
        loop {
            let url = format!("{}/?{resume}list-type=2&prefix={}", self.url, web::escaped(prefix));
            let call = Call { method: "GET", url: &url, headers: &[], body: &[] };
            let reply = succeeded(self.aws.call(Service::S3, &call)?)?;
            let page = Page::of_s3(reply.body()).map_err(|it| StoreError::Other(it.to_string()))?;
            keys.extend(page.names);
            match page.next {
                Some(token) => resume = format!("continuation-token={}&", web::escaped(&token)),
                None => return Ok(keys),
            }
        }
    }
}

/// The headers of every write, given those for encryption with the user's own key.
fn write_headers(settings: &Reader<'_>, mut headers: Headers) -> Result<Headers, Diagnostic> {
    let has_customer_key = !headers.is_empty();
    headers.push(("Content-Type", "application/json".into()));
    if let Some(acl) = settings.text("acl", &[]) {
        headers.push(("x-amz-acl", acl));
    }
    match settings.text("kms_key_id", &[]) {
        Some(_) if has_customer_key => {
            return Err(settings.invalid("Set only one of kms_key_id and sse_customer_key"));
        }
        _ if has_customer_key || !settings.is_on("encrypt") => {}
        Some(key) => {
            headers.push(("x-amz-server-side-encryption", "aws:kms".into()));
            headers.push(("x-amz-server-side-encryption-aws-kms-key-id", key));
        }
        None => headers.push(("x-amz-server-side-encryption", "AES256".into())),
    }
    Ok(headers)
}

/// The headers for encryption with the user's own key. Like Terraform, it needs `encrypt` too.
fn customer_key(settings: &Reader<'_>) -> Result<Headers, Diagnostic> {
    let key = match settings.text("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"]) {
        Some(key) if settings.is_on("encrypt") => key,
        _ => return Ok(Vec::new()),
    };
    let bytes = BASE64_STANDARD.decode(&key).ok().filter(|bytes| bytes.len() == 32);
    let bytes =
        bytes.ok_or_else(|| settings.invalid("sse_customer_key must be 32 bytes in base64"))?;
    Ok(vec![
        ("x-amz-server-side-encryption-customer-algorithm", "AES256".into()),
        ("x-amz-server-side-encryption-customer-key", key),
        ("x-amz-server-side-encryption-customer-key-md5", web::base64_md5(&bytes)),
    ])
}

fn succeeded(reply: Reply) -> Result<Reply, StoreError> {
    Fault::of(&reply).map_or(Ok(reply), |fault| Err(refusal("S3", &fault)))
}
