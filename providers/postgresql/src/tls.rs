//! TLS that checks as much of the server's certificate as `sslmode` asks.

use tokio_postgres_rustls::MakeRustlsConnect;
use trueform::tls::{Check, ClientIdentity, Tls};
use trueform::{Error, Result};

/// In place of a file of authorities, this machine's.
pub(crate) const SYSTEM: &str = "system";

/// `roots` is the value of `sslrootcert`.
pub(crate) fn connector(
    check: Check,
    roots: Option<&str>,
    identity: Option<ClientIdentity>,
) -> Result<MakeRustlsConnect> {
    let mut tls = Tls::default();
    tls.check(check);
    if let Some(roots) = roots
        && roots != SYSTEM
        && check != Check::Nothing
    {
        let pem = if is_pem(roots) { roots.to_owned() } else { read("sslrootcert", roots)? };
        tls.trust(&pem).map_err(|cause| Error::new(format!("sslrootcert: {cause}")))?;
    }
    if let Some(identity) = identity {
        tls.identify(&identity).map_err(|cause| Error::new(format!("clientcert: {cause}")))?;
    }
    Ok(MakeRustlsConnect::new(tls.config()?))
}

/// Reads the file that `setting` names. An error does not quote `path`, which may be a key itself.
pub(crate) fn read(setting: &str, path: &str) -> Result<String> {
    if is_pem(path) {
        return Err(Error::new(format!(
            "{setting} must name a file; for PEM text, use `clientcert` with `sslinline = true`"
        )));
    }
    std::fs::read_to_string(path)
        .map_err(|cause| Error::new(format!("cannot read the file in {setting}: {cause}")))
}

fn is_pem(text: &str) -> bool {
    text.contains("-----BEGIN")
}
