//! What Cloud Storage says when it refuses a request.

use serde_json::Value as Json;
use trueform_http::http::Response;

/// A download is refused in plain text. Anything longer than this is a page from some proxy.
const LONGEST_TEXT: usize = 500;

/// The status and the reason of a refusal, with any remedy, and no full stop.
pub fn account_of(reply: &Response<Vec<u8>>) -> String {
    let json: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
    let reason = match json["error"]["message"].as_str() {
        Some(message) => message,
        None if json.is_null() && reply.body().len() <= LONGEST_TEXT => {
            str::from_utf8(reply.body()).unwrap_or_default()
        }
        None => "",
    };
    let account = format!("Cloud Storage answered {}: {reason}", reply.status());
    let account = account.trim_end_matches([' ', '\n', ':', '.']);
    match reply.status().as_u16() {
        401 => format!("{account}. Sign in to Google Cloud again, or give a new access token"),
        _ => account.into(),
    }
}
