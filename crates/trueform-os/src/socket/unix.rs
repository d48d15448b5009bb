use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tokio::net::UnixListener;

use super::{Address, Stream};

pub(super) const NETWORK: &str = "unix";

pub(super) struct Listener(UnixListener);

impl Listener {
    /// The names are short, since the whole path may have only about 100 bytes.
    pub(super) fn bind(parent: &Path) -> io::Result<(Self, Address)> {
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("p").permissions(private).tempdir_in(parent)?;
        let path = folder.path().join("s");
        let socket = UnixListener::bind(&path)?;
        Ok((Self(socket), Address { text: path.display().to_string(), _folder: Some(folder) }))
    }

    pub(super) async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        let (stream, _) = self.0.accept().await?;
        Ok(Box::new(stream))
    }
}
