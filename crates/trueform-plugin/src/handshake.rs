//! How a provider process and its parent find each other: variables in, one line out.

use std::path::PathBuf;
use std::str::FromStr;
use std::{env, fmt};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rustls::pki_types::CertificateDer;

/// Set by a parent to tell a binary that it is being run as a provider.
pub(crate) const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
pub(crate) const VERSIONS_VARIABLE: &str = "PLUGIN_PROTOCOL_VERSIONS";
pub(crate) const CERTIFICATE_VARIABLE: &str = "PLUGIN_CLIENT_CERT";
pub(crate) const SOCKET_DIR_VARIABLE: &str = "PLUGIN_UNIX_SOCKET_DIR";
/// Asks a Go provider for a kind of connection that we do not speak.
pub(crate) const MULTIPLEX_VARIABLE: &str = "PLUGIN_MULTIPLEX_GRPC";

/// Where this process's sockets go. A parent that names a folder removes it, even after a kill.
pub(crate) fn socket_folder() -> PathBuf {
    let named = env::var_os(SOCKET_DIR_VARIABLE).filter(|folder| !folder.is_empty());
    named.map_or_else(env::temp_dir, Into::into)
}

/// A major version of the provider protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl FromStr for Protocol {
    type Err = HandshakeError;

    fn from_str(version: &str) -> Result<Self, HandshakeError> {
        match version {
            "5" => Ok(Self::V5),
            "6" => Ok(Self::V6),
            _ => Err(HandshakeError::UnsupportedProtocol(version.into())),
        }
    }
}

/// Why a provider's first line is of no use, as a phrase about the provider.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HandshakeError {
    #[error("its first line of output is not a plugin handshake: {0:?}")]
    NotAHandshake(String),
    #[error("it speaks plugin protocol {0}, and only 5 and 6 are supported")]
    UnsupportedProtocol(String),
    #[error("the certificate that it announced is malformed: {0}")]
    MalformedCertificate(base64::DecodeError),
}

/// What a provider announces on its first line of output.
#[derive(Debug, PartialEq)]
pub(crate) struct Handshake {
    pub(crate) protocol: Protocol,
    /// `unix` or `tcp`.
    pub(crate) network: String,
    pub(crate) address: String,
    pub(crate) certificate: Option<CertificateDer<'static>>,
}

impl FromStr for Handshake {
    type Err = HandshakeError;

    fn from_str(line: &str) -> Result<Self, HandshakeError> {
        let fields: Vec<&str> = line.trim().split('|').collect();
        let ["1", version, network, address, "grpc", rest @ ..] = &fields[..] else {
            return Err(HandshakeError::NotAHandshake(line.into()));
        };
        let certificate = rest.first().filter(|text| !text.is_empty());
        let certificate = certificate
            .map(|text| STANDARD_NO_PAD.decode(text))
            .transpose()
            .map_err(HandshakeError::MalformedCertificate)?;
        Ok(Self {
            protocol: version.parse()?,
            network: (*network).to_owned(),
            address: (*address).to_owned(),
            certificate: certificate.map(Into::into),
        })
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let certificate = STANDARD_NO_PAD.encode(self.certificate.as_deref().unwrap_or_default());
        write!(f, "1|{}|{}|{}|grpc|{certificate}", self.protocol as u8, self.network, self.address)
    }
}
