//! The Secrets of one workspace, and changing them so that no kill can tear the state.
//!
//! The stream is cut into parts: the head, and then `HEAD-part-1` and so on. Terraform joins
//! whatever it finds and ignores the checksum, so parts of two states could pass for one. So a
//! state of several parts is written in these steps:
//!
//! 1. The parts that do not exist yet are created, beyond the old stream's end, and a copy of it
//!    all goes into Secrets that Terraform does not see. The old state stands. No later step
//!    creates a Secret, so none can exceed a quota.
//! 2. The head becomes a notice that names the copy. From here on we read the new state, from the
//!    copy, and Terraform fails.
//! 3. The parts that did exist are written.
//! 4. The head is written. Every tool reads the new state.
//! 5. Spare parts and the copy are deleted.
//!
//! A state of one part needs only the last two. Each request holds only if its Secret is as it was
//! listed, so a writer that has lost its lock cannot spoil the next one's work.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use trueform_state::StoreError;

use super::api::{Detail, Resource, name_of};
use super::place::{IS_STATE, Place};
use super::stream;

/// The most that a Secret may hold.
const PART_BYTES: usize = 1 << 20;
const DATA_KEY: &str = "tfstate";
/// The annotation that names the write which last changed a Secret. It makes every write a change,
/// and shows whether one whose reply was lost has arrived.
const WRITE: &str = "trueform/write";

pub(super) struct Secrets<'a> {
    place: &'a Place,
    /// By name, as they were listed or last written.
    known: BTreeMap<String, Json>,
    /// Names what is written through this value, and any copy that it makes.
    id: String,
}

pub(super) struct Stored {
    pub(super) state: Vec<u8>,
    /// Its stream, if a write stopped when only the copy had it.
    pub(super) unfinished: Option<Vec<u8>>,
}

impl<'a> Secrets<'a> {
    pub(super) fn list(place: &'a Place, detail: Detail) -> Result<Self, StoreError> {
        let list = || -> Result<BTreeMap<_, _>, StoreError> {
            let all = place.api.list_secrets(&place.selector, detail)?;
            Ok(all.into_iter().map(|secret| (name_of(&secret).to_owned(), secret)).collect())
        };
        let head = &place.name;
        let mut known = list()?;
        if !known.contains_key(head) && place.api.get(Resource::Secret, head)?.is_some() {
            // It may have been made just now.
            known = list()?;
            if !known.contains_key(head) {
                return Err(StoreError::Other(format!(
                    "the Secret {head} lacks the labels {}. If it is this state, add them. If it \
                     is another, choose another secret_suffix",
                    place.selector
                )));
            }
        }
        Ok(Self { place, known, id: new_id() })
    }

    /// The state, if there is one. The listing must have been whole.
    pub(super) fn read(&self) -> Result<Option<Stored>, StoreError> {
        match self.known.get(&self.place.name) {
            // Terraform creates the head before it fills it, and we empty it before a delete.
            Some(head) if head["data"].get(DATA_KEY).is_none() => return Ok(None),
            None if self.parts_from(1).is_empty() => {
                return self.place.api.check_namespace().map(|()| None);
            }
            _ => {}
        }
        let (_, state) = self.join(|index| self.part(index))?;
        let Some(copy) = stream::copy_named_in(&state)? else {
            return Ok(Some(Stored { state, unfinished: None }));
        };
        let (stream, state) = self.join(|index| self.copy(&copy, index))?;
        Ok(Some(Stored { state, unfinished: Some(stream) }))
    }

    /// The stream in a series of Secrets, and its contents.
    fn join(&self, name: impl Fn(usize) -> String) -> Result<(Vec<u8>, Vec<u8>), StoreError> {
        let mut stream = Vec::new();
        for secret in (0..).map_while(|index| self.known.get(&name(index))) {
            let data = secret["data"][DATA_KEY].as_str().unwrap_or_default();
            stream.extend(BASE64_STANDARD.decode(data).unwrap_or_default());
        }
        let contents = stream::decompress(&stream).ok_or_else(|| {
            StoreError::Other(format!(
                "the Secret {} and its parts do not make a whole state. If another tool is \
                 writing it, try again. If one was killed as it did, restore them from a backup",
                name(0)
            ))
        })?;
        Ok((stream, contents))
    }

    /// Replaces the state. `check_lock` is asked before anything that another run could see.
    pub(super) fn write(
        mut self,
        state: &[u8],
        check_lock: impl Fn() -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let stream = stream::compress(state)?;
        check_lock()?;
        if stream.len() > PART_BYTES {
            self.delete_abandoned_copies()?;
            if let Err(error) = self.prepare(&stream) {
                // This gives back the quota. Whatever stays, the next write deletes.
                let _ = check_lock().and_then(|()| self.delete_prepared());
                return Err(error);
            }
            check_lock()?;
            self.put(self.part(0), Some(&stream::notice(&self.id)?))?;
        }
        self.finish(&stream)
    }

    /// The first step.
    fn prepare(&mut self, stream: &[u8]) -> Result<(), StoreError> {
        // Parts with no head would be a torn state. With an empty one they are no state.
        if !self.known.contains_key(&self.place.name) {
            self.put(self.part(0), None)?;
            // A copy that has the ID of the head's last write is never taken for abandoned.
            self.id = new_id();
        }
        for (index, part) in stream.chunks(PART_BYTES).enumerate().skip(1) {
            if !self.known.contains_key(&self.part(index)) {
                self.put(self.part(index), Some(part))?;
            }
        }
        for (index, part) in stream.chunks(PART_BYTES).enumerate() {
            self.put(self.copy(&self.id, index), Some(part))?;
        }
        Ok(())
    }

    fn delete_prepared(&mut self) -> Result<(), StoreError> {
        let mut names = [self.copies(), self.parts_from(1)].concat();
        names.retain(|name| self.has_written(name));
        self.delete(names)
    }

    /// The steps from the third on.
    pub(super) fn finish(mut self, stream: &[u8]) -> Result<(), StoreError> {
        let parts = stream.chunks(PART_BYTES);
        let count = parts.len();
        // A gap among the parts would stop Terraform, even after the stream's end.
        for (index, part) in parts.enumerate().skip(1) {
            if !self.has_written(&self.part(index)) {
                self.put(self.part(index), Some(part))?;
            }
        }
        self.put(self.part(0), stream.chunks(PART_BYTES).next())?;
        self.delete(self.parts_from(count))?;
        self.delete(self.copies())
    }

    pub(super) fn delete_all(mut self) -> Result<(), StoreError> {
        let parts = self.parts_from(1);
        if !parts.is_empty() || !self.copies().is_empty() {
            self.put(self.part(0), None)?;
        }
        self.delete(parts)?;
        self.delete(self.copies())?;
        self.delete(vec![self.part(0)])
    }

    /// Those of failed writes, which would pile up. The head may name that of its own last write.
    fn delete_abandoned_copies(&mut self) -> Result<(), StoreError> {
        let mut copies = self.copies();
        copies.retain(|copy| self.write_of(copy) != self.write_of(&self.place.name));
        self.delete(copies)
    }

    /// The ID of the write that last changed a Secret.
    fn write_of(&self, name: &str) -> Option<&str> {
        self.known.get(name)?["metadata"]["annotations"][WRITE].as_str()
    }

    fn has_written(&self, name: &str) -> bool {
        self.write_of(name) == Some(&self.id)
    }

    fn part(&self, index: usize) -> String {
        match index {
            0 => self.place.name.clone(),
            _ => format!("{}-part-{index}", self.place.name),
        }
    }

    /// The names of the parts that exist, from the last down to `first`.
    fn parts_from(&self, first: usize) -> Vec<String> {
        let prefix = format!("{}-part-", self.place.name);
        let indices = self.known.keys().filter_map(|name| name.strip_prefix(&prefix)?.parse().ok());
        let mut indices: Vec<usize> = indices.filter(|&index| index >= first).collect();
        indices.sort_unstable();
        indices.into_iter().rev().map(|index| self.part(index)).collect()
    }

    fn copy_prefix(&self) -> String {
        format!("{}-copy-", self.place.name)
    }

    fn copy(&self, id: &str, index: usize) -> String {
        format!("{}{id}-{index}", self.copy_prefix())
    }

    fn copies(&self) -> Vec<String> {
        let prefix = self.copy_prefix();
        self.known.keys().filter(|name| name.starts_with(&prefix)).cloned().collect()
    }

    fn put(&mut self, name: String, bytes: Option<&[u8]>) -> Result<(), StoreError> {
        let mut metadata = self.place.metadata(&name, self.known.get(&name));
        metadata["annotations"]["encoding"] = "gzip".into();
        metadata["annotations"][WRITE] = self.id.as_str().into();
        if name.starts_with(&self.copy_prefix()) {
            metadata["labels"][IS_STATE] = "false".into();
        }
        let data = bytes.map(|bytes| json!({ DATA_KEY: BASE64_STANDARD.encode(bytes) }));
        let secret = json!({ "metadata": metadata, "data": data });
        let is_ours = |found: &Json| {
            found["metadata"]["annotations"][WRITE] == self.id && found["data"] == secret["data"]
        };
        let api = &self.place.api;
        let stored = match api.put(Resource::Secret, &secret)? {
            Some(stored) => Some(stored),
            None => api.get(Resource::Secret, &name)?.filter(is_ours),
        };
        let stored = stored.ok_or_else(|| changed(&name))?;
        self.known.insert(name, json!({ "metadata": stored["metadata"] }));
        Ok(())
    }

    fn delete(&mut self, names: Vec<String>) -> Result<(), StoreError> {
        for name in names {
            if let Some(secret) = self.known.remove(&name)
                && !self.place.api.delete(Resource::Secret, &secret)?
            {
                return Err(changed(&name));
            }
        }
        Ok(())
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn changed(name: &str) -> StoreError {
    StoreError::Other(format!("another program changed the Secret {name} at the same time"))
}
