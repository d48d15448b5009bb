//! TLS with the degrees of checking that PostgreSQL's `sslmode` names.

use postgres::config::SslMode;
use trueform_http::{Check, ClientIdentity, Tls};
use trueform_os::user::postgres_folder;
use trueform_value::Diagnostic;

use super::conn_str::ConnStr;
use crate::reader::Reader;

/// The parameters of a connection string that are about TLS.
pub(super) struct TlsParameters {
    mode: String,
    roots: Option<String>,
    chain: Option<String>,
    key: Option<String>,
    /// The last three are PEM, and not the names of files.
    is_inline: bool,
}

impl TlsParameters {
    pub(super) fn take(settings: &Reader<'_>, conn_str: &mut ConnStr) -> Self {
        let is_inline = conn_str.take("sslinline").is_some_and(|value| value == "true");
        let mut take = |name: &str| {
            let variable = format!("PG{}", name.to_uppercase());
            conn_str.take(name).or_else(|| settings.environment.get(&variable))
        };
        let usual = |name: &str| {
            let path = postgres_folder(settings.environment)?.join(name);
            (path.is_file() && !is_inline).then(|| path.display().to_string())
        };
        Self {
            // The other tools' driver defaults to `require`, where libpq has `prefer`.
            mode: take("sslmode").unwrap_or("require".into()),
            roots: take("sslrootcert"),
            chain: take("sslcert").or_else(|| usual("postgresql.crt")),
            key: take("sslkey").or_else(|| usual("postgresql.key")),
            is_inline,
        }
    }

    /// Whether to ask for TLS, and how to go about it.
    pub(super) fn resolve(&self, settings: &Reader<'_>) -> Result<(SslMode, Tls), Diagnostic> {
        let (negotiation, check) = match self.mode.as_str() {
            "disable" => return Ok(Self::plain()),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            // Anyone can have a certificate from one of the system's authorities.
            "require" | "verify-ca" if self.roots.as_deref() == Some("system") => {
                (SslMode::Require, Check::IssuerAndName)
            }
            "require" if self.roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            other => return Err(settings.invalid(format!("There is no sslmode {other:?}"))),
        };
        let mut tls = Tls::default();
        tls.check(check);
        if let Some(roots) = self.roots.as_deref().filter(|roots| *roots != "system")
            && check != Check::Nothing
        {
            let trusted = tls.trust(&self.pem(settings, roots)?);
            trusted.map_err(|cause| settings.invalid(format!("{cause}, in sslrootcert")))?;
        }
        if let (Some(chain), Some(key)) = (&self.chain, &self.key) {
            let (chain, key) = (self.pem(settings, chain)?, self.pem(settings, key)?);
            let identified = tls.identify(&ClientIdentity { chain, key });
            identified
                .map_err(|cause| settings.invalid(format!("{cause}, in sslcert or sslkey")))?;
        }
        Ok((negotiation, tls))
    }

    pub(super) fn plain() -> (SslMode, Tls) {
        let mut unused = Tls::default();
        unused.skip_verification();
        (SslMode::Disable, unused)
    }

    fn pem(&self, settings: &Reader<'_>, value: &str) -> Result<String, Diagnostic> {
        if self.is_inline {
            return Ok(value.into());
        }
        // PEM in place of a file's name may be a key, and must not be quoted.
        if value.contains("-----BEGIN") {
            return Err(settings.invalid("PEM in conn_str needs sslinline=true"));
        }
        std::fs::read_to_string(settings.folder.join(value))
            .map_err(|cause| settings.invalid(format!("{value}: {cause}")))
    }
}
