//! Who holds a workspace's lock. The API has no ID for a lock, so ours goes into its reason.

use serde_json::Value as Json;
use trueform_state::LockInfo;

const OUR_REASON: &str = "Locked by trueform: ";

pub(super) fn reason_for(info: &LockInfo) -> String {
    let LockInfo { who, created, operation, id, .. } = info;
    format!("{OUR_REASON}{who} since {created} ({operation}, lock ID {id})")
}

/// The holder of the lock on `workspace`, if it is locked. `shared_id` stands for the ID of a lock
/// that has none.
pub(super) fn holder_of(workspace: &Json, shared_id: &str) -> Option<LockInfo> {
    if workspace["attributes"]["locked"] != true {
        return None;
    }
    let reason = workspace["attributes"]["locked-reason"].as_str().unwrap_or_default();
    let reason: String = reason.chars().filter(|it| !it.is_control()).collect();
    let who = workspace["relationships"]["locked-by"]["data"]["id"].as_str();
    Some(parse_reason(&reason).unwrap_or_else(|| LockInfo {
        id: shared_id.into(),
        who: who.unwrap_or("someone").into(),
        created: "an unknown time".into(),
        operation: if reason.is_empty() { "no reason given".into() } else { reason.clone() },
        ..LockInfo::default()
    }))
}

fn parse_reason(reason: &str) -> Option<LockInfo> {
    let (rest, id) =
        reason.strip_prefix(OUR_REASON)?.strip_suffix(')')?.rsplit_once(", lock ID ")?;
    let (rest, operation) = rest.rsplit_once(" (")?;
    let (who, created) = rest.rsplit_once(" since ")?;
    // The ID is shown as part of a command to run.
    if !id.chars().all(|it| it.is_ascii_hexdigit() || it == '-') {
        return None;
    }
    let [id, who, created, operation] = [id, who, created, operation].map(String::from);
    Some(LockInfo { id, who, created, operation, ..LockInfo::default() })
}
