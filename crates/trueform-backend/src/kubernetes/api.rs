//! Requests to the API server, for the objects of one namespace.

use serde_json::{Value as Json, json};
use trueform_cloud::kubernetes::Cluster;
use trueform_http::http::Request;
use trueform_state::StoreError;

use crate::web::{self, Connection, Reply};

const JSON: &str = "application/json";
const PAGE_SIZE: usize = 500;

pub(super) struct Api {
    pub(super) cluster: Cluster,
    pub(super) namespace: String,
}

#[derive(Clone, Copy)]
pub(super) enum Resource {
    Secret,
    Lease,
}

/// How much of each object a listing has.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Metadata,
    Whole,
}

impl Api {
    pub(super) fn get(&self, resource: Resource, name: &str) -> Result<Option<Json>, StoreError> {
        let reply = self.call("GET", &format!("{}/{name}", self.path(resource)), JSON, None)?;
        if is_absent(&reply, name) { Ok(None) } else { succeeded(reply).map(Some) }
    }

    /// The Secrets that have these labels, as they all were at one moment.
    pub(super) fn list_secrets(
        &self,
        selector: &str,
        detail: Detail,
    ) -> Result<Vec<Json>, StoreError> {
        let accepted = match detail {
            Detail::Whole => JSON,
            Detail::Metadata => {
                "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
            }
        };
        let (path, selector) = (self.path(Resource::Secret), web::escaped(selector));
        let first = format!("{path}?labelSelector={selector}&limit={PAGE_SIZE}");
        let mut target = first.clone();
        let mut secrets = Vec::new();
        loop {
            let mut page = succeeded(self.call("GET", &target, accepted, None)?)?;
            match page.get_mut("items") {
                Some(Json::Array(items)) => secrets.append(items),
                Some(Json::Null) => {}
                _ => return Err(malformed()),
            }
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(secrets),
                Some(token) => target = format!("{first}&continue={}", web::escaped(token)),
            }
        }
    }

    /// Replaces the version of `object` that its metadata names, or creates it if that names none.
    /// Gives what was stored, or `None` if that version is not the latest. That is also so when an
    /// earlier try has arrived, and its reply was lost.
    pub(super) fn put(
        &self,
        resource: Resource,
        object: &Json,
    ) -> Result<Option<Json>, StoreError> {
        let (path, name) = (self.path(resource), name_of(object));
        let reply = match object["metadata"].get("resourceVersion") {
            Some(_) => self.call("PUT", &format!("{path}/{name}"), JSON, Some(object))?,
            None => self.call("POST", &path, JSON, Some(object))?,
        };
        if reply.status() == 409 || is_absent(&reply, name) {
            return Ok(None);
        }
        succeeded(reply).map(Some)
    }

    /// Deletes `object` unless it has changed since it was read, and says whether it is gone.
    pub(super) fn delete(&self, resource: Resource, object: &Json) -> Result<bool, StoreError> {
        let name = name_of(object);
        let options = json!({ "preconditions": { "resourceVersion": object["metadata"]["resourceVersion"] } });
        let target = format!("{}/{name}", self.path(resource));
        let reply = self.call("DELETE", &target, JSON, Some(&options))?;
        if reply.status() == 409 {
            return Ok(false);
        }
        if is_absent(&reply, name) { Ok(true) } else { succeeded(reply).map(|_| true) }
    }

    /// A namespace that does not exist has an empty listing, which must not pass for no state.
    pub(super) fn check_namespace(&self) -> Result<(), StoreError> {
        let target = format!("/api/v1/namespaces/{}", self.namespace);
        let mut reply = self.call("GET", &target, JSON, None)?;
        if reply.status() == 403 {
            // A role that is only for states may still create a Lease, and a dry run tells as much.
            let target = format!("{}?dryRun=All", self.path(Resource::Lease));
            let lease = json!({ "metadata": { "generateName": "lock-" } });
            reply = self.call("POST", &target, JSON, Some(&lease))?;
        }
        if reply.status() == 403 { Ok(()) } else { succeeded(reply).map(drop) }
    }

    fn path(&self, resource: Resource) -> String {
        let namespace = &self.namespace;
        match resource {
            Resource::Secret => format!("/api/v1/namespaces/{namespace}/secrets"),
            Resource::Lease => {
                format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases")
            }
        }
    }

    /// If the credential is refused, the request is sent once more with a new one.
    fn call(
        &self,
        method: &str,
        target: &str,
        accepted: &str,
        body: Option<&Json>,
    ) -> Result<Reply, StoreError> {
        let url = format!("{}{target}", self.cluster.server());
        let body = body.map(Json::to_string).unwrap_or_default();
        let send = || {
            let session = self.cluster.session().map_err(|cause| {
                StoreError::Denied(format!("signing in to Kubernetes failed: {cause}"))
            })?;
            Connection { client: session.client.clone(), retries: web::RETRIES }.send(|| {
                let mut request = Request::builder().method(method).uri(&url);
                for (name, value) in &session.headers {
                    request = request.header(*name, value);
                }
                let request = request.header("Accept", accepted).header("Content-Type", JSON);
                Ok(request.body(body.as_bytes())?)
            })
        };
        let reply = send()?;
        if reply.status() == 401 && self.cluster.forget() { send() } else { Ok(reply) }
    }
}

pub(super) fn name_of(object: &Json) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// The `Status` object of a refusal; null if it has none.
fn status(reply: &Reply) -> Json {
    serde_json::from_slice(reply.body()).unwrap_or_default()
}

/// A missing namespace and a wrong path are 404s too, and must not pass for a missing object.
fn is_absent(reply: &Reply, name: &str) -> bool {
    reply.status() == 404 && status(reply)["details"]["name"] == name
}

fn succeeded(reply: Reply) -> Result<Json, StoreError> {
    if reply.status().is_success() {
        return serde_json::from_slice(reply.body()).map_err(|_| malformed());
    }
    let status = status(&reply);
    let message = status["message"].as_str().map(|it| format!(": {it}")).unwrap_or_default();
    let remedy = match reply.status().as_u16() {
        401 => ". Check that the credentials are for this cluster and have not expired",
        404 if status["details"]["kind"] == "namespaces" => ". Check namespace, or create it",
        _ => "",
    };
    let message = message.trim_end_matches('.');
    let account = format!("Kubernetes answered {}{message}{remedy}", reply.status());
    Err(web::refusal(reply.status(), account))
}

fn malformed() -> StoreError {
    StoreError::Other("the answer is not that of a Kubernetes API server. Check host".into())
}
