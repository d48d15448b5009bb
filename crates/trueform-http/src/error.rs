//! Why a request gave no usable answer.

use std::io;

use rustls::AlertDescription::{BadRecordMac, InternalError};
use ureq::http::StatusCode;

/// Each message is a lower-case phrase, and none quotes a query, a header or a body.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller could not make the request, for its own reason.
    #[error(transparent)]
    NotMade(Box<dyn std::error::Error + Send + Sync>),
    /// The request cannot be written.
    #[error("its URL or its credential has a character that is not allowed")]
    Malformed,
    /// The proxy that the request is meant for cannot be used. This names its setting.
    #[error("{0} is not the URL of an HTTP or SOCKS5 proxy")]
    Proxy(&'static str),
    /// The server is not the one that it should be, or does not speak TLS.
    #[error("there is no secure connection to {server} ({cause}){}", advice(.cause))]
    Untrusted {
        /// Its host and port.
        server: String,
        /// What TLS found.
        cause: Box<rustls::Error>,
    },
    /// The connection failed, or stayed silent.
    #[error("{server} did not answer ({cause})")]
    NoAnswer {
        /// Its host and port.
        server: String,
        /// How it failed.
        cause: Box<ureq::Error>,
    },
    /// The server answered, but not with what was asked for.
    #[error("{server} answered {status}{remark}")]
    Status {
        /// Its host and port.
        server: String,
        /// What it answered.
        status: StatusCode,
        /// More on the cause or the remedy, with its leading punctuation. It may be empty.
        remark: &'static str,
    },
    /// The redirects did not end within this many.
    #[error("it was redirected more than {0} times")]
    TooManyRedirects(usize),
    /// The body is larger than this many bytes.
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// The body ended early.
    #[error("it was cut off after {bytes} bytes ({cause})")]
    CutOff {
        /// How much had come.
        bytes: u64,
        /// How it failed.
        cause: io::Error,
    },
    /// The body could not be written where the caller wanted it.
    #[error("it could not be saved ({0})")]
    NotSaved(io::Error),
}

impl Error {
    /// Whether another try may succeed with nothing changed.
    pub fn is_transient(&self) -> bool {
        match self {
            Error::NoAnswer { .. } | Error::CutOff { .. } => true,
            Error::Status { status, .. } => Self::is_transient_status(*status),
            _ => false,
        }
    }

    /// Whether a server means by `status` that it may do better in a moment.
    pub fn is_transient_status(status: StatusCode) -> bool {
        matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
    }

    pub(crate) fn of_transport(server: String, error: ureq::Error) -> Self {
        if let Some(cause) = tls_error_in(&error)
            && is_lasting(cause)
        {
            return Error::Untrusted { server, cause: Box::new(cause.clone()) };
        }
        match error {
            // These would quote the query or the credential.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => Error::Malformed,
            cause => Error::NoAnswer { server, cause: Box::new(cause) },
        }
    }
}

fn tls_error_in(error: &ureq::Error) -> Option<&rustls::Error> {
    match error {
        ureq::Error::Rustls(cause) => Some(cause),
        ureq::Error::Io(cause) => cause.get_ref()?.downcast_ref(),
        _ => None,
    }
}

fn advice(error: &rustls::Error) -> &'static str {
    match error {
        rustls::Error::InvalidCertificate(_) => {
            ". On Linux, SSL_CERT_FILE can replace the system's authorities"
        }
        _ => "",
    }
}

/// A damaged record, or a server that fails in itself, may not recur. Any other fault of TLS will.
fn is_lasting(error: &rustls::Error) -> bool {
    use rustls::Error::{AlertReceived, DecryptError};
    !matches!(error, DecryptError | AlertReceived(BadRecordMac | InternalError))
}

impl From<ureq::http::Error> for Error {
    fn from(_: ureq::http::Error) -> Self {
        Error::Malformed
    }
}
