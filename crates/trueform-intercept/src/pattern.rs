//! What a request has in common with the same request about another object.

use std::fmt;
use std::str::FromStr;

use hyper::Method;

use crate::{Error, Request};

const ANY: &str = "*";
/// A longer run of letters may be a token.
const LONGEST_WORD: usize = 15;

/// A method and a path, in which `*` stands for any one segment. A query is no part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    method: Method,
    segments: Vec<String>,
}

impl Pattern {
    /// The pattern of `request`. It keeps a segment only if that is a plain word or a version, and
    /// `is_particular` does not take it for a name, an id or a secret.
    pub fn of(request: &Request, is_particular: impl Fn(&str) -> bool) -> Self {
        let general = |segment: &str| {
            let is_kept = segment.is_empty() || (is_plain(segment) && !is_particular(segment));
            if is_kept { segment } else { ANY }.to_owned()
        };
        let segments = request.uri().path().split('/').map(general).collect();
        Self { method: request.method().clone(), segments }
    }

    /// Whether its method is one that may change something.
    pub fn is_write(&self) -> bool {
        !self.method.is_safe()
    }

    /// Whether `request` is one of those that this stands for.
    pub fn matches(&self, request: &Request) -> bool {
        let path: Vec<_> = request.uri().path().split('/').collect();
        request.method() == self.method
            && path.len() == self.segments.len()
            && self.segments.iter().zip(path).all(|(ours, theirs)| ours == ANY || ours == theirs)
    }
}

fn is_plain(segment: &str) -> bool {
    let is_word = segment.bytes().all(|c| c.is_ascii_lowercase() || b"_-".contains(&c));
    let is_version = matches!(segment.as_bytes(), [b'v', b'0'..=b'9']);
    (is_word && segment.len() <= LONGEST_WORD) || is_version
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.segments.join("/"))
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (method, path) = text.split_once(' ').ok_or(Error::Pattern)?;
        if !path.starts_with('/') || path.contains(['?', ' ']) {
            return Err(Error::Pattern);
        }
        let method = method.to_uppercase().parse().map_err(|_| Error::Pattern)?;
        Ok(Self { method, segments: path.split('/').map(Into::into).collect() })
    }
}
