//! The `s3` backend, on moto.

use std::sync::Arc;

use super::{Service, Store};
use crate::messages::{Reply, Request};
use crate::moto::Moto;
use crate::relay::Relay;

pub(crate) struct S3 {
    pub(crate) moto: Moto,
    relay: Relay,
    /// The setting that chooses its lock.
    lock: &'static str,
}

impl Store {
    pub(crate) fn s3() -> Self {
        Self::Cloud(Arc::new(S3::start("use_lockfile = true")))
    }

    pub(crate) fn dynamodb() -> Self {
        Self::Cloud(Arc::new(S3::start(r#"dynamodb_table = "locks""#)))
    }
}

impl S3 {
    fn start(lock: &'static str) -> Self {
        let moto = Moto::start();
        let origin = moto.url.clone();
        Self { moto, relay: Relay::start(move |request| request.forward(&origin)), lock }
    }
}

impl Service for S3 {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn settings(&self) -> (&'static str, String) {
        let place = "bucket = \"states\"\nkey = \"a b/é.tfstate\"\nuse_path_style = true";
        ("s3", format!("{place}\n{}", self.lock))
    }

    fn env(&self) -> Vec<(String, String)> {
        let mut env = self.moto.env();
        env.push(("AWS_ENDPOINT_URL".into(), self.relay.url()));
        env
    }

    fn throttled(&self, request: &Request) -> Reply {
        match Api::of(request) {
            Api::Bucket => Api::Bucket.error(503, "SlowDown"),
            Api::Table => Api::Table.error(400, "ProvisionedThroughputExceededException"),
            Api::Sts => Api::Sts.error(400, "Throttling"),
        }
    }

    fn expired(&self, request: &Request) -> Reply {
        match Api::of(request) {
            Api::Table => Api::Table.error(400, "ExpiredTokenException"),
            api => api.error(400, "ExpiredToken"),
        }
    }

    fn shorten_pages(&self, request: &mut Request) {
        if request.query("list-type").is_some() {
            request.url = request.url.replacen('?', "?max-keys=2&", 1);
        }
    }
}

#[derive(Clone, Copy)]
enum Api {
    Bucket,
    Table,
    Sts,
}

impl Api {
    fn of(request: &Request) -> Self {
        match request.header("X-Amz-Target") {
            Some(_) => Self::Table,
            None if request.path() == "/" => Self::Sts,
            None => Self::Bucket,
        }
    }

    fn error(self, status: u16, code: &str) -> Reply {
        let error = format!("<Error><Code>{code}</Code><Message>Refused.</Message></Error>");
        let body = match self {
            Self::Bucket => error,
            Self::Sts => format!("<ErrorResponse>{error}</ErrorResponse>"),
            Self::Table => format!(r#"{{"__type": "com.amazonaws.dynamodb.v20120810#{code}"}}"#),
        };
        Reply::bytes(body).with_status(status)
    }
}
