use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};

use tempfile::TempDir;
use tokio::net::UnixListener;

use super::{Address, Stream};

pub(super) const NETWORK: &str = "unix";

/// The most bytes in a socket's path on macOS. Linux allows four more.
const MAX_PATH: usize = 103;
/// The longest that a private folder's name and a Go provider's name for its socket add to a path.
const LONGEST_NAMES: &str = "/tfXXXXXX/plugin4294967295";

pub(super) fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let has_room = path::absolute(parent)?.as_os_str().len() + LONGEST_NAMES.len() <= MAX_PATH;
    let parent = if has_room { parent } else { Path::new("/tmp") };
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("tf").permissions(private).tempdir_in(parent)
}

pub(super) struct Listener(UnixListener);

impl Listener {
    pub(super) fn bind(parent: &Path) -> io::Result<(Self, Address)> {
        let folder = private_folder(parent)?;
        let path = folder.path().join("s");
        let socket = UnixListener::bind(&path)?;
        Ok((Self(socket), Address { text: path.display().to_string(), _folder: Some(folder) }))
    }

    pub(super) async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        let (stream, _) = self.0.accept().await?;
        Ok(Box::new(stream))
    }
}
