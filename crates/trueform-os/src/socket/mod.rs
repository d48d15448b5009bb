//! The connections between a provider and its host: a Unix socket, or on Windows a TCP port on
//! the loopback address, as Go providers have it.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::io;
use std::path::Path;

use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

/// A connection of either kind.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Connects to `address` on the network `unix` or `tcp`.
pub async fn connect(network: &str, address: &str) -> io::Result<Box<dyn Stream>> {
    match network {
        "tcp" => without_delay(TcpStream::connect(address).await?),
        #[cfg(unix)]
        "unix" => Ok(Box::new(tokio::net::UnixStream::connect(address).await?)),
        other => Err(io::Error::other(format!("the network {other:?} is not supported"))),
    }
}

/// A new folder for a provider's socket, which only this user can enter. It is in `parent`, unless
/// a socket there would have too long a path.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    sys::private_folder(parent)
}

/// Calls are small, and each waits for its reply, so none is held back to fill a packet.
fn without_delay(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

/// Where a provider waits for connections. Only this user can open a Unix socket, but anyone on
/// the machine can open a port.
pub struct Listener(sys::Listener);

impl Listener {
    /// The network to give [`connect`].
    pub const NETWORK: &str = sys::NETWORK;

    /// Listens at a new address, on the current Tokio runtime. A socket goes in a
    /// [`private_folder`] of `folder`.
    pub fn bind(folder: &Path) -> io::Result<(Self, Address)> {
        let (listener, address) = sys::Listener::bind(folder)?;
        Ok((Self(listener), address))
    }

    /// Waits for the next connection.
    pub async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        self.0.accept().await
    }
}

/// Where a [`Listener`] is. Dropping this removes its socket.
pub struct Address {
    text: String,
    _folder: Option<TempDir>,
}

impl Address {
    /// The address to give [`connect`].
    pub fn as_str(&self) -> &str {
        &self.text
    }
}
