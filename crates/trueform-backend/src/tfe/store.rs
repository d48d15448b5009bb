//! One workspace's state and lock.
//!
//! To the server a lock belongs to a user, and many runs may share one token. So before each try of
//! a write or an unlock, the lock is looked at to see that it is still this run's.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value as Json, json};
use trueform_http::http::{HeaderMap, Method};
use trueform_state::{LockInfo, Placement, StateStore, StoreError};

use super::api::Api;
use super::holder::{holder_of, reason_for};
use super::versions::{Position, checksum, is_inline, new_version};
use crate::backend::LocalFiles;
use crate::remote;
use crate::web::{RETRIES, Reply, escaped};

/// A workspace by its names on the server. `Display` gives the ID that Terraform gives every lock.
pub(super) struct Workspace {
    pub(super) api: Arc<Api>,
    pub(super) organization: String,
    pub(super) name: String,
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.organization, self.name)
    }
}

impl Workspace {
    pub(super) fn path(&self) -> String {
        format!("organizations/{}/workspaces/{}", escaped(&self.organization), escaped(&self.name))
    }

    /// What the server says of it now.
    pub(super) fn find(&self) -> Result<Option<Json>, StoreError> {
        let Some(document) = self.api.get(&self.path())? else { return Ok(None) };
        self.api.id_of(&document["data"])?;
        Ok(Some(document["data"].clone()))
    }

    pub(super) fn fetch(&self) -> Result<Json, StoreError> {
        self.find()?.ok_or_else(|| self.unseen())
    }

    pub(super) fn unseen(&self) -> StoreError {
        StoreError::Denied(format!(
            "the host {} has no workspace {self} that the token can see. Check the names and the \
             token's permissions, or create the workspace",
            self.api.host
        ))
    }

    /// The path of something inside the workspace that `found` describes.
    fn inside(&self, found: &Json, rest: &str) -> Result<String, StoreError> {
        Ok(format!("workspaces/{}/{rest}", self.api.id_of(found)?))
    }

    fn holder(&self, found: &Json) -> Option<LockInfo> {
        holder_of(found, &self.to_string())
    }
}

pub(super) struct WorkspaceStore {
    workspace: Workspace,
    placement: Placement,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    held: Option<Held>,
    /// A lock that was taken for one write and could not be released, and why not.
    unreleased: Option<(Held, StoreError)>,
    has_tried_write: bool,
    /// The checksums of the states that this run may replace: what it read before it first tried to
    /// write, and what it has tried to write.
    replaceable: HashSet<String>,
    /// Of the newest of those that the server may have.
    position: Option<Position>,
}

#[derive(Clone)]
struct Held {
    id: String,
    /// The server shows a lock's reason, so this lock can be told from any other.
    is_recognisable: bool,
}

impl WorkspaceStore {
    pub(super) fn new(workspace: Workspace, files: &LocalFiles) -> Self {
        let placement = remote::placement(&format!("{}/{workspace}", workspace.api.host), files);
        Self { workspace, placement, progress: Mutex::default() }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `found` shows the lock `held`, as far as the server lets that be known.
    fn shows(&self, found: &Json, held: &Held) -> bool {
        self.workspace.holder(found).is_some_and(|it| it.id == held.id || !held.is_recognisable)
    }

    /// The workspace, unless this run took its lock and has lost it.
    fn fetch_unless_lost(&self) -> Result<Json, StoreError> {
        let found = self.workspace.fetch()?;
        match &self.progress().held {
            Some(held) if !self.shows(&found, held) => Err(StoreError::LockLost),
            _ => Ok(found),
        }
    }

    /// Ends the lock `held` with `action`, and never one that has been taken since.
    fn release(&self, held: &Held, action: &str) -> Result<(), StoreError> {
        let workspace = &self.workspace;
        let mut failure = None;
        for earlier in 0.. {
            let Some(found) = workspace.find()?.filter(|found| self.shows(found, held)) else {
                break;
            };
            if let Some(error) = failure {
                return Err(error);
            }
            let outcome = workspace.api.post_once(&workspace.inside(&found, action)?, &Json::Null);
            // After a lost reply, a lock that cannot be recognised may be another run's.
            let may_resend = held.is_recognisable || !is_in_doubt(&outcome);
            if may_resend && pause_after(&outcome, earlier) {
                continue;
            }
            failure = outcome.and_then(|reply| workspace.api.check(&reply)).err();
            if failure.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// The newest state version. `None` if the workspace has never had one.
    fn newest_version(&self, found: &Json) -> Result<Option<Json>, StoreError> {
        let Workspace { api, organization, name } = &self.workspace;
        // What is written under a lock may not become current until the lock ends.
        if self.progress().has_tried_write {
            let path = format!(
                "state-versions?filter%5Borganization%5D%5Bname%5D={}&filter%5Bworkspace%5D%5Bname%5D={}\
                 &filter%5Bstatus%5D=finalized&page%5Bsize%5D=1",
                escaped(organization),
                escaped(name)
            );
            if let Some(version) = api.get(&path)?.unwrap_or_default()["data"].get(0) {
                return Ok(Some(version.clone()));
            }
        }
        if let Some(current) = api.get(&self.workspace.inside(found, "current-state-version")?)? {
            return Ok(Some(current["data"].clone()));
        }
        // The server gives the same answer for a state that the token may not read.
        if found["attributes"]["permissions"]["can-read-state-versions"] == false
            || found["relationships"]["current-state-version"]["data"].is_object()
        {
            let cause = "the token may not read its state. Give it the permission to";
            return Err(StoreError::Denied(cause.into()));
        }
        Ok(None)
    }

    fn download(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let api = &self.workspace.api;
        let Some(version) = self.newest_version(&self.workspace.fetch()?)? else { return Ok(None) };
        let reply =
            api.transfer(&Method::GET, &version["attributes"]["hosted-state-download-url"], &[])?;
        if reply.status() != 200 {
            return Err(api.refusal(reply.status(), " to the state's download"));
        }
        if reply.body().is_empty() {
            return Err(api.invalid());
        }
        Ok(Some(reply.into_body()))
    }

    /// Fails if another run has written since this one read. The server's own check is not enough,
    /// since it takes any higher serial.
    fn check_not_overtaken(&self) -> Result<(), StoreError> {
        match self.download()? {
            Some(state) if !self.progress().replaceable.contains(&checksum(&state)) => {
                Err(StoreError::Overtaken)
            }
            _ => Ok(()),
        }
    }

    /// Makes a state version, and gives what the server says of it.
    fn create_version(&self, state: &[u8]) -> Result<Json, StoreError> {
        let api = &self.workspace.api;
        let (mut request, position) = new_version(state)?;
        let mut earlier = 0;
        let reply = loop {
            let path = self.workspace.inside(&self.fetch_unless_lost()?, "state-versions")?;
            // The caller has decided to replace what it read. The server still refuses a state that
            // would replace one which this run has not seen.
            let is_forced =
                self.progress().position.as_ref().is_some_and(|it| !position.follows(it));
            request["data"]["attributes"]["force"] = is_forced.into();
            let outcome = api.post_once(&path, &request);
            self.note_write(&outcome, &position);
            if !pause_after(&outcome, earlier) {
                break outcome?;
            }
            earlier += 1;
        };
        // What the server says of a refusal is left out, since it may quote the state.
        match reply.status().as_u16() {
            200..300 => Ok(api.document(&reply)?["data"].take()),
            409 | 412 => {
                self.fetch_unless_lost()?;
                let remark = ". Another user has locked the workspace, or it has a newer state";
                Err(api.refusal(reply.status(), remark))
            }
            _ => Err(api.refusal(reply.status(), "")),
        }
    }

    fn note_write(&self, outcome: &Result<Reply, StoreError>, position: &Position) {
        let mut progress = self.progress();
        let is_stored = outcome.as_ref().is_ok_and(|reply| reply.status().is_success());
        let is_sole_writer = progress.held.as_ref().is_some_and(|held| held.is_recognisable);
        if is_stored || (is_sole_writer && is_in_doubt(outcome)) {
            progress.position = Some(position.clone());
        }
    }

    fn put(&self, state: &[u8]) -> Result<(), StoreError> {
        let api = &self.workspace.api;
        let version = self.create_version(state)?;
        if is_inline(state) {
            return Ok(());
        }
        let upload =
            api.transfer(&Method::PUT, &version["attributes"]["hosted-state-upload-url"], state)?;
        if upload.status().is_success() {
            return Ok(());
        }
        // The URL serves once, so it is refused after an upload whose reply was lost.
        let now = api.get(&format!("state-versions/{}", api.id_of(&version)?))?.unwrap_or_default();
        if now["data"]["attributes"]["status"] == "finalized" {
            return Ok(());
        }
        Err(api.refusal(upload.status(), " to the state's upload"))
    }

    /// Ends the lock of one write. A failure does not undo the write, and is kept for `finish`.
    fn release_write_lock(&self) {
        let Some(held) = self.progress().held.take() else { return };
        let failure = self.release(&held, "actions/unlock").err();
        self.progress().unreleased = failure.map(|error| (held, error));
    }
}

impl StateStore for WorkspaceStore {
    fn location(&self) -> String {
        format!("{}/{}", self.workspace.api.host, self.workspace)
    }

    fn placement(&self) -> Option<Placement> {
        Some(self.placement.clone())
    }

    fn lock(&self, info: &LockInfo) -> Result<(), StoreError> {
        let workspace = &self.workspace;
        let path = workspace.inside(&workspace.fetch()?, "actions/lock")?;
        // The API's reference has the first form, and Terraform sends the second.
        let reason = reason_for(info);
        let body =
            json!({ "reason": reason, "data": { "type": "", "attributes": { "reason": reason } } });
        let reply = workspace.api.send(&Method::POST, &path, &body)?;
        let is_recognisable = if reply.status() == 409 {
            remote::refused(info, workspace.holder(&workspace.fetch()?))?;
            true
        } else {
            workspace.api.check(&reply)?;
            let locked: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
            workspace.holder(&locked["data"]).is_some_and(|holder| holder.id == info.id)
        };
        self.progress().held = Some(Held { id: info.id.clone(), is_recognisable });
        Ok(())
    }

    fn check_lock(&self) -> Result<(), StoreError> {
        if self.progress().held.is_none() {
            return Ok(());
        }
        self.fetch_unless_lost().map(drop)
    }

    fn lock_outlives_holder(&self) -> bool {
        true
    }

    fn force_unlock(&self, id: &str) -> Result<(), StoreError> {
        let shared_id = self.workspace.to_string();
        let Some(holder) = self.workspace.holder(&self.workspace.fetch()?) else {
            return Err(remote::not_locked());
        };
        if id != holder.id && id != shared_id {
            return Err(remote::wrong_id(&holder));
        }
        let held = Held { is_recognisable: holder.id != shared_id, id: holder.id };
        // Forcing takes an administrator, but any user may end a lock of their own.
        self.release(&held, "actions/force-unlock").or_else(|error| match error {
            StoreError::Unavailable(_) => Err(error),
            _ => self.release(&held, "actions/unlock").map_err(|_| error),
        })
    }

    fn unlock(&self) -> Result<(), StoreError> {
        let held = self.progress().held.take();
        held.map_or(Ok(()), |held| self.release(&held, "actions/unlock"))
    }

    fn read(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(state) = self.download()? else { return Ok(None) };
        let checksum = checksum(&state);
        let mut progress = self.progress();
        // To look at what became of a write is not to decide that what is there may be replaced.
        if !progress.has_tried_write || progress.replaceable.contains(&checksum) {
            progress.replaceable.insert(checksum);
            progress.position = Position::of(&state);
        }
        Ok(Some(state))
    }

    /// The server takes a state only under a lock. A run that was told to take none takes it for
    /// the write alone, or else relies on one that its user holds.
    fn write(&self, bytes: &[u8]) -> Result<(), StoreError> {
        self.progress().has_tried_write = true;
        self.progress().replaceable.insert(checksum(bytes));
        if self.progress().held.is_some() {
            return self.put(bytes);
        }
        match self.lock(&LockInfo::new("write", self.location())) {
            Ok(()) | Err(StoreError::Locked(_)) => {}
            Err(error) => return Err(error),
        }
        let written = self.check_not_overtaken().and_then(|()| self.put(bytes));
        self.release_write_lock();
        written
    }

    fn finish(&self) -> Result<(), StoreError> {
        let Some((held, error)) = self.progress().unreleased.take() else { return Ok(()) };
        // A lock that cannot be recognised may be another run's by now.
        if held.is_recognisable && self.release(&held, "actions/unlock").is_ok() {
            return Ok(());
        }
        let id = if held.is_recognisable { held.id } else { self.workspace.to_string() };
        Err(StoreError::Other(format!(
            "the lock that was taken for a write could not be released: {error}. Release it with \
             `trueform force-unlock {id}`"
        )))
    }

    fn requested_interval(&self) -> Option<Duration> {
        self.workspace.api.requested_interval()
    }
}

/// Whether a request may have been carried out, although no success came back.
fn is_in_doubt(outcome: &Result<Reply, StoreError>) -> bool {
    match outcome {
        Ok(reply) => reply.status().is_server_error() && reply.status() != 503,
        Err(error) => matches!(error, StoreError::Unavailable(_)),
    }
}

/// Waits if another try should follow, after this one and `earlier` others, and tells whether so.
fn pause_after(outcome: &Result<Reply, StoreError>, earlier: u32) -> bool {
    let headers = match outcome {
        _ if earlier >= RETRIES.count => return false,
        Ok(reply) if trueform_http::Error::is_transient_status(reply.status()) => reply.headers(),
        Err(StoreError::Unavailable(_)) => &HeaderMap::new(),
        _ => return false,
    };
    std::thread::sleep(RETRIES.wait(earlier, headers));
    true
}
