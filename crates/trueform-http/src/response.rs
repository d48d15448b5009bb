//! An answer whose body is still to be read.

use std::io::{Read, Write};

use ureq::Body;
use ureq::http::{self, HeaderMap, StatusCode};

use crate::error::Error;
use crate::origin::Origin;
use crate::url::Url;

const BUFFER_BYTES: usize = 1 << 17;

/// The answer at the end of any redirects, whatever its status.
pub struct Response {
    pub(crate) inner: http::Response<Body>,
    pub(crate) origin: Origin,
    pub(crate) had_credential: bool,
    pub(crate) redirected_to: Option<Url>,
    pub(crate) left_headers_behind: bool,
}

impl Response {
    /// Its status.
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// Its headers.
    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    /// The size of its body, if the server gave that.
    pub fn content_length(&self) -> Option<u64> {
        self.inner.body().content_length()
    }

    /// Where the redirects ended, for a request that was sent to `start`.
    pub fn url(&self, start: &Url) -> Url {
        match &self.redirected_to {
            Some(url) => url.with_login_of(start),
            None => start.clone(),
        }
    }

    /// Whether a redirect led to a server that was not sent the request's own headers.
    pub fn left_headers_behind(&self) -> bool {
        self.left_headers_behind
    }

    /// The error for a caller that has no use for this status.
    pub fn status_error(&self) -> Error {
        self.error_with(match self.status().as_u16() {
            301..=303 | 307 | 308 => ", but named no valid place",
            401 | 403 | 404 if self.left_headers_behind => {
                ", after a redirect. The login and the headers are not sent to another server"
            }
            401 | 403 if self.had_credential => ". Check its credentials",
            401 | 403 => ". No credentials were sent to that host",
            _ => "",
        })
    }

    pub(crate) fn error_with(&self, remark: &'static str) -> Error {
        Error::Status { server: self.origin.server(), status: self.status(), remark }
    }

    /// Reads the body, which may have at most `limit` bytes.
    pub fn read(self, limit: u64) -> Result<http::Response<Vec<u8>>, Error> {
        let (head, body) = self.inner.into_parts();
        let mut bytes = Vec::new();
        copy(body, &mut bytes, limit, |_| {})?;
        Ok(http::Response::from_parts(head, bytes))
    }

    /// Like [`Response::read`], into `sink`. `progress` is told how many bytes have come so far.
    pub fn copy_to(
        self,
        sink: impl Write,
        limit: u64,
        progress: impl Fn(u64),
    ) -> Result<(), Error> {
        copy(self.inner.into_body(), sink, limit, progress)
    }
}

fn copy(body: Body, mut sink: impl Write, limit: u64, progress: impl Fn(u64)) -> Result<(), Error> {
    if body.content_length().is_some_and(|length| length > limit) {
        return Err(Error::TooLarge(limit));
    }
    let mut stream = body.into_reader();
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut bytes = 0;
    while bytes <= limit {
        let length = stream.read(&mut buffer).map_err(|cause| Error::CutOff { bytes, cause })?;
        if length == 0 {
            return Ok(());
        }
        sink.write_all(&buffer[..length]).map_err(Error::NotSaved)?;
        bytes += length as u64;
        progress(bytes);
    }
    Err(Error::TooLarge(limit))
}
