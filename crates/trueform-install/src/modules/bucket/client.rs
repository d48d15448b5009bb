//! Reading a bucket with the user's own credentials for its cloud.

use std::path::Path;

use percent_encoding::utf8_percent_encode;
use trueform_cloud::{Page, aws, google};
use trueform_http::http::{Request, Response};
use trueform_http::{Error, Exchange};

use super::source::{BucketSource, S3Access, Service};
use crate::Network;
use crate::modules::address::RESERVED;

/// An object is held in memory.
const MAX_OBJECT_BYTES: u64 = 1 << 30;
const GCS_BUCKETS: &str = "https://storage.googleapis.com/storage/v1/b";

/// Its error is a phrase with no full stop, which holds no secret.
pub(super) type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Reply = Response<Vec<u8>>;

pub(super) struct BucketClient<'a> {
    network: &'a Network<'a>,
    session: Session,
    /// Where the bucket's objects are, with no slash at the end.
    url: String,
}

enum Session {
    Aws(Box<aws::Session>),
    Google(Box<google::Session>),
}

impl<'a> BucketClient<'a> {
    pub(super) fn new(network: &'a Network<'a>, source: &BucketSource) -> Outcome<Self> {
        let (folder, environment) = (Path::new(""), &network.settings.environment);
        let (retries, bucket) = (network.download_retries(), escaped(&source.bucket));
        let (url, session) = match &source.service {
            Service::S3(access) => {
                let client = network.client.clone();
                let session =
                    aws::Session::new(options(access), folder, environment, client, retries)?;
                let url = format!("{}/{bucket}", session.endpoint(aws::Service::S3).url);
                (url, Session::Aws(session.into()))
            }
            Service::Gcs => {
                let options = google::Options::default();
                let session = google::Session::new(options, folder, environment, retries)?;
                (format!("{GCS_BUCKETS}/{bucket}/o"), Session::Google(session.into()))
            }
        };
        Ok(Self { network, session, url })
    }

    pub(super) fn object(&self, name: &str, version: Option<&str>) -> Outcome<Vec<u8>> {
        let pin = |parameter| version.map(|it| format!("{parameter}={}", escaped(it)));
        let rest = match self.session {
            Session::Aws(_) => {
                escaped(name).replace("%2F", "/") + &pin("?versionId").unwrap_or_default()
            }
            Session::Google(_) => {
                escaped(name) + "?alt=media" + &pin("&generation").unwrap_or_default()
            }
        };
        self.get(&format!("{}/{rest}", self.url))
    }

    /// The name of every object that starts with `prefix`.
    pub(super) fn list(&self, prefix: &str) -> Outcome<Vec<String>> {
        let (first, token_parameter, parse): (_, _, fn(&[u8]) -> _) = match self.session {
            Session::Aws(_) => ("?list-type=2&prefix=", "continuation-token", Page::of_s3),
            Session::Google(_) => ("?prefix=", "pageToken", Page::of_gcs),
        };
        let first = format!("{}{first}{}", self.url, escaped(prefix));
        let mut page = parse(&self.get(&first)?)?;
        let mut names = page.names;
        while let Some(token) = page.next {
            page = parse(&self.get(&format!("{first}&{token_parameter}={}", escaped(&token)))?)?;
            names.append(&mut page.names);
        }
        Ok(names)
    }

    fn get(&self, url: &str) -> Outcome<Vec<u8>> {
        match &self.session {
            Session::Aws(session) => {
                let sign = |request: &mut Request<&[u8]>| session.sign(aws::Service::S3, request);
                let reply = self.send(url, sign, session.finality())?;
                match aws::Fault::of(&reply) {
                    Some(fault) => Err(format!("S3 answered {fault}").into()),
                    None => Ok(reply.into_body()),
                }
            }
            Session::Google(session) => {
                let reply = self.send(url, |it| Ok(session.authorize(it)?), session.finality())?;
                if !reply.status().is_success() {
                    return Err(google::account_of(&reply).into());
                }
                Ok(reply.into_body())
            }
        }
    }

    /// The client tries again after a failed connection or a transient status, and this after a
    /// reply that `is_final` rejects for what it says.
    fn send(
        &self,
        url: &str,
        authorize: impl Fn(&mut Request<&[u8]>) -> Result<(), Error>,
        is_final: impl Fn(&Reply) -> bool,
    ) -> Result<Reply, Error> {
        let retries = self.network.download_retries();
        let make = || {
            let mut request = Request::get(url).body(&[][..])?;
            authorize(&mut request)?;
            Ok(request)
        };
        let exchange = Exchange { retries, ..Exchange::default() };
        let send = || self.network.client.send(exchange, make, |it| it.read(MAX_OBJECT_BYTES));
        for earlier in 0..retries.count {
            let reply = send()?;
            if Error::is_transient_status(reply.status()) || is_final(&reply) {
                return Ok(reply);
            }
            std::thread::sleep(retries.wait(earlier, reply.headers()));
        }
        send()
    }
}

fn options(access: &S3Access) -> aws::Options {
    let S3Access { origin, region, profile, key, token } = access.clone();
    aws::Options {
        region: Some(region),
        profile,
        keys: key.map(|(id, secret)| aws::Keys { id, secret, token }),
        endpoints: origin.map(|url| (aws::Service::S3, url)).into_iter().collect(),
        ..aws::Options::default()
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
