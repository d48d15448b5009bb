//! Why a proxy cannot be set up.

use std::io;

/// Why a proxy cannot be set up. No message repeats a URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API's URL has no origin.
    #[error("The API's URL must be of the form https://host or http://host:port.")]
    Url,
    /// No fault has this name. It holds the names that there are.
    #[error("the faults are {0}")]
    FaultKind(String),
    /// The text is no pattern.
    #[error("a request is written as a method and a path, such as \"GET /things/*\"")]
    Pattern,
    /// The API does not take a connection.
    #[error("The proxy cannot connect to {origin}: {cause}.")]
    Connect {
        /// The API's origin.
        origin: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The API's certificate is not accepted, or it speaks no TLS.
    #[error(
        "The proxy cannot make a secure connection to {origin}: {cause}. If its certificate is \
         from a private authority, name that authority's file in SSL_CERT_FILE."
    )]
    Handshake {
        /// The API's origin.
        origin: String,
        /// What was wrong.
        cause: io::Error,
    },
    /// The system refused a port, a thread, a file or a key.
    #[error("The proxy cannot start: {0}.")]
    Start(#[from] io::Error),
}
