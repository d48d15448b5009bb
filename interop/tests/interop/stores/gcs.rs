//! The `gcs` backend, on a server that is written from the published API of Cloud Storage.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{Service, Store};
use crate::messages::{Reply, Request};
use crate::relay::Relay;

const BUCKET: &str = "states";
const KEY_HASH: &str = "X-Goog-Encryption-Key-Sha256";
/// How many changes an object takes in quick succession. After those, it takes one a second.
const BURST: u32 = 2;

pub(crate) struct Gcs {
    relay: Relay,
    bucket: Arc<Mutex<Bucket>>,
}

/// The one bucket, whose name is `states`.
#[derive(Default)]
pub(crate) struct Bucket {
    pub(crate) objects: BTreeMap<String, Object>,
    /// The token of each request so far.
    pub(crate) tokens: Vec<String>,
    /// Whether to limit the rate of changes to one object, which would slow most tests down.
    pub(crate) limits_rate: bool,
    /// How many changes that has refused.
    pub(crate) throttles: usize,
    /// When each object will have its whole burst again.
    rested_at: HashMap<String, Instant>,
    writes: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Object {
    pub(crate) bytes: Vec<u8>,
    pub(crate) generation: u64,
    /// The hash of the customer's key, without which it cannot be read.
    pub(crate) key_hash: Option<String>,
    pub(crate) kms_key: Option<String>,
}

impl Store {
    pub(crate) fn gcs() -> Self {
        let bucket = Arc::<Mutex<Bucket>>::default();
        let served = bucket.clone();
        let relay = Relay::start(move |request| {
            served.lock().unwrap().answer(request).unwrap_or_else(|refusal| refusal)
        });
        Self::Cloud(Arc::new(Gcs { relay, bucket }))
    }
}

impl Gcs {
    pub(crate) fn bucket(&self) -> MutexGuard<'_, Bucket> {
        self.bucket.lock().unwrap()
    }
}

impl Service for Gcs {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn settings(&self) -> (&'static str, String) {
        ("gcs", format!("bucket = {BUCKET:?}\nprefix = \"a b/é\""))
    }

    fn env(&self) -> Vec<(String, String)> {
        let mut env = self.relay.env();
        env.push(("GOOGLE_OAUTH_ACCESS_TOKEN".into(), "fixed".into()));
        env.push(("GCE_METADATA_HOST".into(), self.relay.url().replace("http://", "")));
        env
    }

    fn throttled(&self, _: &Request) -> Reply {
        throttled()
    }

    fn expired(&self, _: &Request) -> Reply {
        error(401, "authError", "Invalid Credentials")
    }

    fn shorten_pages(&self, request: &mut Request) {
        if request.method == "GET" && request.path().ends_with("/o") {
            request.url = request.url.replacen('?', "?maxResults=2&", 1);
        }
    }
}

impl Bucket {
    pub(crate) fn insert(&mut self, name: &str, object: Object) -> Json {
        self.writes += 1;
        // A real generation is a time in microseconds.
        let generation = 1_700_000_000_000_000 + self.writes;
        self.objects.insert(name.into(), Object { generation, ..object });
        metadata(name, &self.objects[name])
    }

    fn answer(&mut self, request: &Request) -> Result<Reply, Reply> {
        let token = request.header("Authorization").and_then(|it| it.strip_prefix("Bearer "));
        let token = token.ok_or_else(|| error(401, "required", "Anonymous caller."))?;
        self.tokens.push(token.into());
        let path = request.path();
        let in_json_api = path.trim_start_matches("/upload").strip_prefix("/storage/v1/b");
        let (bucket, rest) = in_json_api.unwrap_or(&path)[1..].split_once('/').unwrap_or_default();
        if bucket != BUCKET {
            return Err(error(404, "notFound", "The specified bucket does not exist."));
        }
        let is_download = request.query("alt").is_some_and(|it| it == "media");
        match (&*request.method, rest.strip_prefix("o/")) {
            // The XML API, through which Terraform reads.
            ("GET", _) if in_json_api.is_none() => self.download(rest, request),
            ("GET", Some(name)) if is_download => self.download(name, request),
            ("GET", Some(name)) => Ok(Reply::json(&metadata(name, self.find(name, request)?))),
            ("GET", None) => Ok(self.list(request)),
            ("POST", None) if path.starts_with("/upload/") => self.upload(request),
            ("DELETE", Some(name)) => {
                self.find(name, request)?;
                self.admit_change(name, request)?;
                self.objects.remove(name);
                Ok(Reply::empty(204))
            }
            _ => Err(error(400, "invalid", "This server does not have that method.")),
        }
    }

    fn find(&self, name: &str, request: &Request) -> Result<&Object, Reply> {
        let wanted = request.query("generation");
        match self.objects.get(name) {
            Some(object) if wanted.is_none_or(|it| it == object.generation.to_string()) => {
                Ok(object)
            }
            _ => Err(error(404, "notFound", &format!("No such object: {BUCKET}/{name}"))),
        }
    }

    fn download(&self, name: &str, request: &Request) -> Result<Reply, Reply> {
        let object = self.find(name, request)?;
        if request.header(KEY_HASH) != object.key_hash.as_deref() {
            let message = "The provided encryption key is not the object's.";
            return Err(error(400, "customerEncryptionKeyIsIncorrect", message));
        }
        let generation = object.generation.to_string();
        Ok(Reply::bytes(object.bytes.clone()).with_header("X-Goog-Generation", &generation))
    }

    fn upload(&mut self, request: &Request) -> Result<Reply, Reply> {
        let boundary = request.header("Content-Type").and_then(|it| it.split_once("boundary="));
        let body = format!("\r\n{}", String::from_utf8_lossy(&request.body));
        let parts = body.split(&format!("\r\n--{}", boundary.unwrap().1)).collect::<Vec<_>>();
        let ["", described, contents, "--\r\n"] = parts[..] else {
            return Err(error(400, "invalid", "An upload has two parts."));
        };
        let [described, contents] = [described, contents].map(|it| it.split_once("\r\n\r\n"));
        let described: Json = serde_json::from_str(described.unwrap().1).unwrap();
        let name = described["name"].as_str().unwrap();
        self.admit_change(name, request)?;
        let object = Object {
            bytes: contents.unwrap().1.into(),
            key_hash: request.header(KEY_HASH).map(String::from),
            kms_key: request.query("kmsKeyName"),
            ..Object::default()
        };
        Ok(Reply::json(&self.insert(name, object)))
    }

    /// Holds a write or a delete to its precondition, and to the limit on its rate.
    fn admit_change(&mut self, name: &str, request: &Request) -> Result<(), Reply> {
        let generation = self.objects.get(name).map_or(0, |object| object.generation);
        if request.query("ifGenerationMatch").is_some_and(|it| it != generation.to_string()) {
            return Err(error(412, "conditionNotMet", "A precondition did not hold."));
        }
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let rested_at = self.rested_at.get(name).map_or(now, |time| now.max(*time)) + second;
        if self.limits_rate && rested_at > now + second * BURST {
            self.throttles += 1;
            return Err(throttled());
        }
        self.rested_at.insert(name.into(), rested_at.min(now + second * BURST));
        Ok(())
    }

    /// A page's token is the last name on the page before.
    fn list(&self, request: &Request) -> Reply {
        let [prefix, delimiter, after] =
            ["prefix", "delimiter", "pageToken"].map(|it| request.query(it).unwrap_or_default());
        let is_listed = |name: &str| {
            let Some(rest) = name.strip_prefix(&prefix) else { return false };
            *name > *after && (delimiter.is_empty() || !rest.contains(&delimiter))
        };
        let mut listed = self.objects.iter().filter(|(name, _)| is_listed(name));
        let size = request.query("maxResults").map_or(1000, |it| it.parse().unwrap());
        let items: Vec<_> = listed.by_ref().take(size).map(|it| metadata(it.0, it.1)).collect();
        let mut page = json!({ "kind": "storage#objects" });
        if let Some(last) = items.last() {
            if listed.next().is_some() {
                page["nextPageToken"] = last["name"].clone();
            }
            page["items"] = items.into();
        }
        Reply::json(&page)
    }
}

fn metadata(name: &str, object: &Object) -> Json {
    json!({
        "kind": "storage#object",
        "bucket": BUCKET,
        "name": name,
        "generation": object.generation.to_string(),
        "size": object.bytes.len().to_string(),
    })
}

fn throttled() -> Reply {
    error(429, "rateLimitExceeded", "The object is being changed too often.")
}

fn error(status: u16, reason: &str, message: &str) -> Reply {
    let errors = [json!({ "domain": "global", "reason": reason, "message": message })];
    let error = json!({ "code": status, "message": message, "errors": errors });
    Reply::json(&json!({ "error": error })).with_status(status)
}
