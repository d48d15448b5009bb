//! The notice that makes other tools refuse a local state file while it is behind its journal.
//!
//! Rewriting the file after every operation would take quadratic time, and Terraform does not read
//! the journal. So the file gains a second `terraform_version`, which is no version. It is still
//! JSON, and Terraform and OpenTofu stop with an error that quotes the notice.

/// What is appended to a state file, whose closing brace then becomes a comma.
pub(crate) const NOTICE: &[u8] =
    b"\"terraform_version\": \"none: a trueform apply is running, or was \
                        killed and needs `trueform recover`\"\n}\n";

/// The whole of a marked file that had no state in it.
pub(crate) const IN_PLACE_OF_NO_STATE: &[u8] =
    b"{ \"version\": 4, \"terraform_version\": \"none: a trueform apply is running, or was killed \
      and needs `trueform recover`\" }\n";

/// The place of the closing brace, in a state file or in the end of one.
pub(crate) fn closing_brace(bytes: &[u8]) -> Option<usize> {
    let trimmed = bytes.trim_ascii_end();
    trimmed.strip_suffix(b"}").map(<[u8]>::len)
}

/// A state file with the notice added.
pub(crate) fn add(mut bytes: Vec<u8>) -> Vec<u8> {
    if let Some(brace) = closing_brace(&bytes) {
        bytes[brace] = b',';
        bytes.extend(NOTICE);
    }
    bytes
}

/// Whether `bytes`, a file or the end of one, has the whole notice.
pub(crate) fn is_in(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_end();
    [NOTICE, IN_PLACE_OF_NO_STATE].iter().any(|notice| bytes.ends_with(notice.trim_ascii_end()))
}

/// Gives `bytes` back as they were before the notice was added, also if a kill cut that short.
/// Returns whether there was a notice.
pub(crate) fn remove(bytes: &mut Vec<u8>) -> bool {
    if bytes.len() > 1 && IN_PLACE_OF_NO_STATE.starts_with(bytes) {
        bytes.clear();
        return true;
    }
    let Some(length) = length_in(bytes) else { return false };
    bytes.truncate(bytes.len() - length);
    let end = bytes.trim_ascii_end().len();
    if let [.., last @ b','] = &mut bytes[..end] {
        *last = b'}';
    }
    drop_padding(bytes);
    true
}

/// Drops the spaces at the end of a file, which a kill can leave while room is being reserved.
pub(crate) fn drop_padding(bytes: &mut Vec<u8>) {
    if let Some(last) = bytes.iter().rposition(|&byte| byte != b' ') {
        bytes.truncate(last + 1);
    }
}

/// How much of the notice is at the end of `bytes`. A part of it can only follow a closing brace.
fn length_in(bytes: &[u8]) -> Option<usize> {
    if bytes.ends_with(NOTICE) {
        return Some(NOTICE.len());
    }
    (1..NOTICE.len()).rev().find(|&length| {
        let before = bytes.strip_suffix(&NOTICE[..length]);
        before.is_some_and(|before| closing_brace(before).is_some())
    })
}
