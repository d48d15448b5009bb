//! The forms of a secret that undoing escapes would not lead back to.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

/// A part or an encoding of a secret that has fewer bytes could be ordinary text.
const SHORTEST_PART: usize = 6;

/// The texts that would give `secret` away.
pub(super) fn spellings(secret: &str) -> Vec<String> {
    // A secret that was read from a file often ends with a newline, which clients drop.
    let trimmed = secret.trim();
    // A parser quotes one line of a key, and a formatter indents them all.
    let mut parts: Vec<_> = trimmed.lines().map(|line| line.trim().to_owned()).collect();
    parts.extend(in_base64(trimmed.as_bytes()));
    let listed = format!("{:?}", trimmed.as_bytes());
    parts.push(listed.trim_matches(['[', ']']).to_owned());
    parts.retain(|part| part.len() >= SHORTEST_PART);
    parts.extend([secret.to_owned(), trimmed.to_owned()]);
    parts
}

/// What `secret` adds to a longer text in base64, such as the `user:password` of HTTP's basic
/// authentication. That depends on where in a group of three bytes it starts.
fn in_base64(secret: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    for offset in 0..3 {
        let shifted = [&[0; 2][..offset], secret].concat();
        // A character holds six bits. Those at the ends may share them with other bytes.
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            found.extend(alphabet.encode(&shifted).get(own.clone()).map(str::to_owned));
        }
    }
    found
}
