use std::io::{self, PipeReader};

use tokio::net::unix::pipe::Receiver;

pub(super) const DEFAULT: [&str; 2] = ["/bin/sh", "-c"];

pub(super) fn read_async(pipe: PipeReader) -> io::Result<Receiver> {
    Receiver::from_owned_fd(pipe.into())
}
