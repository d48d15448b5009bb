use std::io::{self, PipeReader, Read};
use std::thread;

use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

pub(super) const DEFAULT: [&str; 2] = ["cmd", "/C"];

const BUFFER_SIZE: usize = 8 << 10;

/// A read of an anonymous pipe blocks. It gets a thread that the runtime need not wait for, since
/// the command may leave a daemon that holds the pipe open.
pub(super) fn read_async(mut pipe: PipeReader) -> io::Result<DuplexStream> {
    let (reader, mut writer) = tokio::io::duplex(BUFFER_SIZE);
    let runtime = Handle::try_current().map_err(io::Error::other)?;
    thread::Builder::new().spawn(move || {
        let mut buffer = [0; BUFFER_SIZE];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if runtime.block_on(writer.write_all(&buffer[..length])).is_err() {
                break;
            }
        }
    })?;
    Ok(reader)
}
