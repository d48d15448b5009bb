//! The gzip stream that Secrets hold: a state, or else a notice that says where the state is.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::json;
use trueform_state::StoreError;

const NOTICE_VERSION: u32 = 1;
const LONGEST_NOTICE: usize = 1024;
/// Terraform and OpenTofu stop at a version that is none, with an error that quotes it.
const ADVICE: &str = "none: a trueform run is storing this state. If it was killed, \
                      `trueform force-unlock` or `trueform plan` finishes that";

#[derive(Deserialize)]
struct Notice {
    trueform: Pointer,
}

#[derive(Deserialize)]
struct Pointer {
    version: u32,
    #[serde(default)]
    copy: String,
}

pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>, StoreError> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

/// `None` unless the stream is whole and its checksum is right. What follows its end is ignored,
/// as Terraform ignores it: those are the last parts of an earlier, longer state.
pub(super) fn decompress(stream: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(stream).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The stream which says that the state is in the copy that has this ID.
pub(super) fn notice(copy: &str) -> Result<Vec<u8>, StoreError> {
    let pointer = json!({ "version": NOTICE_VERSION, "copy": copy });
    let notice = json!({ "version": 4, "terraform_version": ADVICE, "trueform": pointer });
    compress(notice.to_string().as_bytes())
}

/// The ID of a copy, if `contents` are those of a notice.
pub(super) fn copy_named_in(contents: &[u8]) -> Result<Option<String>, StoreError> {
    if contents.len() > LONGEST_NOTICE {
        return Ok(None);
    }
    match serde_json::from_slice(contents) {
        Ok(Notice { trueform: Pointer { version: NOTICE_VERSION, copy } }) => Ok(Some(copy)),
        Ok(_) => Err(StoreError::Other("a later trueform was storing it. Upgrade".into())),
        Err(_) => Ok(None),
    }
}
