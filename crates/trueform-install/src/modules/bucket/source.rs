//! What an `s3::` or a `gcs::` source names.

use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;
use trueform_http::Url;
use trueform_value::Diagnostic;

use crate::modules::address::invalid;

/// Its groups are the bucket, if it is in the host, the rest of the host, and the region.
const AMAZON_HOST: &str =
    r"^(?:(.+)\.)?(s3(?:[.-]([a-z]+(?:-[a-z]+)+-\d+))?\.amazonaws\.com(?:\.cn)?)$";
const DEFAULT_REGION: &str = "us-east-1";

/// One object, or a folder of them. `Display` shows no secret.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::modules) struct BucketSource {
    pub(super) service: Service,
    pub(super) bucket: String,
    pub(in crate::modules) name: String,
    /// The object's version in S3, or its generation in Cloud Storage.
    pub(super) version: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Service {
    S3(S3Access),
    Gcs,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct S3Access {
    /// The server, unless it is Amazon's.
    pub(super) origin: Option<String>,
    pub(super) region: String,
    pub(super) profile: Option<String>,
    /// A key's ID and secret.
    pub(super) key: Option<(String, String)>,
    pub(super) token: Option<String>,
}

/// The method and the URL that an address with no scheme stands for, if it is in a bucket.
pub(in crate::modules) fn spelt_out(base: &str) -> Option<(&'static str, String)> {
    let (host, path) = base.split_once('/')?;
    if is_googles(host) && path.starts_with("storage/") {
        return Some(("gcs", format!("https://www.googleapis.com/{path}")));
    }
    let parts = Regex::new(AMAZON_HOST).ok()?.captures(host)?;
    let bucket = parts.get(1).map(|it| format!("{}/", it.as_str())).unwrap_or_default();
    Some(("s3", format!("https://{}/{bucket}{path}", &parts[2])))
}

impl BucketSource {
    /// `method` is `s3` or `gcs`, and `arguments` are those of the query that are meant for it.
    pub(in crate::modules) fn new(
        method: &str,
        base: &str,
        mut arguments: BTreeMap<String, String>,
    ) -> Result<Self, Diagnostic> {
        let source = match method {
            "s3" => Self::in_s3(base, &mut arguments)?,
            _ => Self::in_gcs(base)?,
        };
        match arguments.keys().next() {
            Some(name) => {
                Err(invalid(&format!("A source in {method} takes no argument {name:?}.")))
            }
            None => Ok(source),
        }
    }

    fn in_s3(base: &str, arguments: &mut BTreeMap<String, String>) -> Result<Self, Diagnostic> {
        let malformed = || invalid("A source in S3 is s3::https://HOST/BUCKET/KEY.");
        let url = Url::parse(base).ok_or_else(malformed)?;
        let host = url.host();
        let amazon = Regex::new(AMAZON_HOST).ok().and_then(|it| it.captures(&host));
        let in_host = |group| Some(amazon.as_ref()?.get(group)?.as_str().to_owned());
        let path = decoded_path(&url);
        let (bucket, name) = match in_host(1) {
            Some(bucket) => (bucket, path),
            None => {
                path.split_once('/').map(|(a, b)| (a.into(), b.into())).ok_or_else(malformed)?
            }
        };
        let mut take = |name| arguments.remove(name).filter(|value| !value.is_empty());
        let key = match (take("aws_access_key_id"), take("aws_access_key_secret")) {
            (Some(id), Some(secret)) => Some((id, secret)),
            (None, None) => None,
            _ => return Err(invalid("Give both aws_access_key_id and aws_access_key_secret.")),
        };
        let access = S3Access {
            origin: if amazon.is_some() { None } else { Some(url.origin()) },
            region: in_host(3).or(take("region")).unwrap_or(DEFAULT_REGION.into()),
            profile: take("aws_profile"),
            key,
            token: take("aws_access_token"),
        };
        Ok(Self { service: Service::S3(access), bucket, name, version: take("version") })
    }

    /// The token is sent only to Cloud Storage, whichever of Google's hosts the source names.
    fn in_gcs(base: &str) -> Result<Self, Diagnostic> {
        let url = Url::parse(base).filter(|url| is_googles(&url.host()));
        let path = url.as_ref().map(decoded_path).unwrap_or_default();
        let ["storage", _version, bucket, name] = path.splitn(4, '/').collect::<Vec<_>>()[..]
        else {
            return Err(invalid(
                "A source in Cloud Storage is gcs::https://www.googleapis.com/storage/v1/BUCKET/NAME.",
            ));
        };
        let version = base.split_once('#').map(|(_, generation)| generation.into());
        Ok(Self { service: Service::Gcs, bucket: bucket.into(), name: name.into(), version })
    }
}

fn is_googles(host: &str) -> bool {
    host.ends_with(".googleapis.com")
}

/// With no slash at the start.
fn decoded_path(url: &Url) -> String {
    percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy().into()
}

impl fmt::Display for BucketSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.service == Service::Gcs { "gs" } else { "s3" };
        write!(f, "{scheme}://{}/{}", self.bucket, self.name)
    }
}
