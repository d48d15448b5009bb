use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use tempfile::TempDir;
use tokio::net::TcpListener;

use super::{Address, Stream, without_delay};

pub(super) const NETWORK: &str = "tcp";

pub(super) fn private_folder(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("tf").tempdir_in(parent)
}

pub(super) struct Listener(TcpListener);

impl Listener {
    pub(super) fn bind(_: &Path) -> io::Result<(Self, Address)> {
        let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let address = Address { text: socket.local_addr()?.to_string(), _folder: None };
        Ok((Self(TcpListener::from_std(socket)?), address))
    }

    pub(super) async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        let (stream, _) = self.0.accept().await?;
        without_delay(stream)
    }
}
