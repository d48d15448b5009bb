//! Gzip, byte for byte as Terraform writes it.
//!
//! Compressed user data ends up in state, where other bytes for the same text would replace a
//! server. No deflate library makes the same choices of matches and codes, so they are made here.

mod block;
mod matcher;

use block::{BitWriter, Position};

const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// A piece of the compressed stream.
#[derive(Clone, Copy)]
enum Token {
    Literal(u8),
    Copy { length: usize, distance: usize },
}

pub(super) fn gzip(data: &[u8]) -> Vec<u8> {
    let mut writer = BitWriter::new(HEADER.to_vec());
    matcher::find_blocks(data, |tokens, raw| writer.block(tokens, raw));
    // Terraform flushes and then closes, and each writes an empty block.
    writer.stored(&[], Position::NotLast);
    writer.stored(&[], Position::Last);
    let mut bytes = writer.finish();
    bytes.extend(crc32fast::hash(data).to_le_bytes());
    bytes.extend((data.len() as u32).to_le_bytes());
    bytes
}
