//! The objects of one bucket, through the JSON API of Cloud Storage.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use trueform_cloud::Page;
use trueform_cloud::google::{Options, Session, account_of};
use trueform_http::http::Request;
use trueform_http::{Tls, Url};
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::encryption::Encryption;
use crate::reader::Reader;
use crate::web::{self, Connection, RETRIES, Reply};

const ENDPOINT: &str = "https://storage.googleapis.com/storage/v1/";

/// One version of an object. Each write makes a new one.
pub(super) type Generation = u64;
/// As a precondition, it means that the object must not exist.
pub(super) const ABSENT: Generation = 0;

pub(super) struct Bucket {
    connection: Connection,
    session: Session,
    name: String,
    objects_url: String,
    upload_url: String,
}

pub(super) struct Object {
    pub(super) generation: Generation,
    pub(super) bytes: Vec<u8>,
}

impl Bucket {
    pub(super) fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let name = settings.required("bucket", &[])?;
        let connection = Connection::new(web::proxies(settings), Tls::default(), RETRIES);
        let endpoint = endpoint(settings);
        // As links, these suit an endpoint that ends in `/v1/`, and one that ends in `/v1/b`.
        let url = |start: &str| {
            let link = format!("{start}b/{}/o", web::escaped(&name));
            let url = Url::parse(&endpoint).and_then(|it| it.join(&link));
            url.map(|url| url.to_string()).ok_or_else(|| {
                settings.invalid("storage_custom_endpoint must be an http or https URL")
            })
        };
        let (objects_url, upload_url) = (url("")?, url("/upload/storage/v1/")?);
        let server = web::parse_url(settings, "storage_custom_endpoint", &objects_url)?;
        connection.check_proxy(settings, &server)?;
        let session =
            Session::new(options(settings), settings.folder, settings.environment, RETRIES);
        let session = session.map_err(|cause| settings.invalid(cause))?;
        Ok(Self { connection, session, name, objects_url, upload_url })
    }

    /// For messages.
    pub(super) fn location(&self, name: &str) -> String {
        format!("gs://{}/{name}", self.name)
    }

    pub(super) fn url_of(&self, name: &str) -> String {
        format!("{}/{}", self.objects_url, web::escaped(name))
    }

    fn call(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, String)],
        body: &[u8],
    ) -> Result<Reply, StoreError> {
        let make = || {
            let mut request = Request::builder().method(method).uri(url);
            for (name, value) in headers {
                request = request.header(*name, value);
            }
            let mut request = request.body(body)?;
            self.session.authorize(&mut request)?;
            Ok(request)
        };
        self.connection.send_until(make, self.session.finality())
    }

    /// `None` also if there is no such bucket.
    pub(super) fn get(&self, name: &str, key: &Encryption) -> Result<Option<Object>, StoreError> {
        let url = format!("{}?alt=media", self.url_of(name));
        let reply = self.call("GET", &url, &key.headers(), &[])?;
        if reply.status() == 404 {
            return Ok(None);
        }
        let (head, bytes) = succeeded(reply)?.into_parts();
        let header = head.headers.get("x-goog-generation").and_then(|it| it.to_str().ok());
        Ok(Some(Object { generation: parsed_generation(header)?, bytes }))
    }

    /// The current generation of an object, if it exists.
    pub(super) fn generation(&self, name: &str) -> Result<Option<Generation>, StoreError> {
        let reply = self.call("GET", &self.url_of(name), &[], &[])?;
        if reply.status() == 404 { Ok(None) } else { generation_in(reply).map(Some) }
    }

    /// Writes an object if it is still at the generation `expected`, and returns the new one.
    pub(super) fn put(
        &self,
        name: &str,
        bytes: &[u8],
        expected: Generation,
        key: &Encryption,
    ) -> Result<Option<Generation>, StoreError> {
        let mut url = format!(
            "{}?uploadType=multipart&name={}&ifGenerationMatch={expected}",
            self.upload_url,
            web::escaped(name)
        );
        if let Encryption::Managed(key_name) = key {
            url += &format!("&kmsKeyName={}", web::escaped(key_name));
        }
        let (content_type, body) = multipart(name, bytes);
        let mut headers = key.headers();
        headers.push(("Content-Type", content_type));
        let reply = self.call("POST", &url, &headers, &body)?;
        if reply.status() == 412 { Ok(None) } else { generation_in(reply).map(Some) }
    }

    /// Deletes an object, unless it is gone or has been written since `generation`.
    pub(super) fn delete(&self, name: &str, generation: Generation) -> Result<(), StoreError> {
        let url = format!("{}?ifGenerationMatch={generation}", self.url_of(name));
        let reply = self.call("DELETE", &url, &[], &[])?;
        if matches!(reply.status().as_u16(), 404 | 412) {
            Ok(())
        } else {
            succeeded(reply).map(drop)
        }
    }

    /// The name of every object that is directly in the folder `prefix`.
    pub(super) fn list(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let mut names = Vec::new();
        let mut resume = String::new();
        loop {
            let page = self.page(prefix, &resume)?;
            names.extend(page.names);
            match page.next {
                Some(token) => resume = format!("&pageToken={}", web::escaped(&token)),
                None => return Ok(names),
            }
        }
    }

    /// Fails if there is no such bucket, given the name of an object that was not found in it. Only
    /// a listing tells the two apart, and only a bucket that exists denies one.
    pub(super) fn check_exists(&self, name: &str) -> Result<(), StoreError> {
        match self.page(name, "") {
            Ok(_) | Err(StoreError::Denied(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn page(&self, prefix: &str, resume: &str) -> Result<Page, StoreError> {
        let url =
            format!("{}?delimiter=%2F&prefix={}{resume}", self.objects_url, web::escaped(prefix));
        let reply = succeeded(self.call("GET", &url, &[], &[])?)?;
        Page::of_gcs(reply.body()).map_err(|cause| StoreError::Other(cause.to_string()))
    }
}

fn endpoint(settings: &Reader<'_>) -> String {
    let variables = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
    settings.text("storage_custom_endpoint", &variables).unwrap_or(ENDPOINT.into())
}

fn options(settings: &Reader<'_>) -> Options {
    let impersonation_variables =
        ["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"];
    Options {
        access_token: settings.text("access_token", &[]),
        credentials: settings
            .text("credentials", &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]),
        impersonated: settings.text("impersonate_service_account", &impersonation_variables),
        delegates: settings.list("impersonate_service_account_delegates"),
    }
}

/// The content type and the body of an upload: the object's metadata, and then its bytes.
fn multipart(name: &str, bytes: &[u8]) -> (String, Vec<u8>) {
    // No bytes hold their own hash.
    let boundary = format!("{:x}", Sha256::digest(bytes));
    let metadata = json!({ "name": name, "md5Hash": web::base64_md5(bytes) });
    let start = format!("--{boundary}\r\nContent-Type: application/json\r\n\r\n");
    let before = format!("{start}{metadata}\r\n{start}");
    let after = format!("\r\n--{boundary}--\r\n");
    let body = [before.as_bytes(), bytes, after.as_bytes()].concat();
    (format!("multipart/related; boundary={boundary}"), body)
}

fn succeeded(reply: Reply) -> Result<Reply, StoreError> {
    if reply.status().is_success() {
        return Ok(reply);
    }
    Err(web::refusal(reply.status(), account_of(&reply)))
}

fn generation_in(reply: Reply) -> Result<Generation, StoreError> {
    let metadata: Json = serde_json::from_slice(succeeded(reply)?.body()).unwrap_or_default();
    parsed_generation(metadata["generation"].as_str())
}

fn parsed_generation(text: Option<&str>) -> Result<Generation, StoreError> {
    let generation = text.and_then(|text| text.parse().ok());
    generation.ok_or_else(|| StoreError::Other("Cloud Storage's answer has no generation".into()))
}
