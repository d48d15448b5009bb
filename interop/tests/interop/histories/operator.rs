//! A careful person, who knows which objects are the same, and does what trueform's errors advise.

use super::audit::paths_in;
use super::configuration::{Kind, tag_of};
use super::team::{APPLY, Team};
use crate::harness::Output;

const DECISION: &str = "An unfinished run needs a decision";
const DOUBT: &str = "The delete cannot safely come after its users' updates";
const IMPORT_AND_DESTROY: &str = "The plan would destroy an object that it imports";
const REFUSAL: &str = "in use";

impl Team<'_> {
    /// Acts on the errors of an apply in `folder`.
    pub(super) fn follow_advice(&mut self, folder: usize, errors: &Output) {
        if errors.contains(DECISION) {
            return self.decide(folder, errors);
        }
        let is_expected = [DOUBT, IMPORT_AND_DESTROY, REFUSAL].iter().any(|it| errors.contains(it));
        assert!(is_expected, "UNEXPECTED: the apply failed for no reason that its history gives");
        if let Some(slip) = self.configuration.slip.clone() {
            // People often just try again first.
            if self.random.u32(..3) > 0 {
                self.forget(folder, &slip.old_address);
            }
        } else if errors.contains(DOUBT) || self.random.bool() {
            self.apply_in_two_parts(folder, errors);
        } else {
            self.delete_strays();
        }
    }

    /// Keeps each listed object that the state lacks, and discards the other objects. A change to
    /// one that it has may go either way.
    fn decide(&mut self, folder: usize, errors: &Output) {
        self.note("decide");
        for line in errors.0.lines() {
            if let Some((address, _)) = line.trim().split_once(": changed in the journal") {
                let choice = self.random.choice(["-keep", "-discard"]).unwrap();
                self.run(folder, &["recover", choice, address]);
            }
        }
        let listed = errors.0.lines().filter_map(|line| {
            let (address, rest) = line.trim().split_once(": id \"")?;
            Some((address, rest.split_once("\" in the journal")?.0))
        });
        for (address, id) in listed {
            let by_address = &self.configuration.by_address;
            let tag = by_address[address].tag;
            let stored = paths_in(&self.stored_state());
            let is_stored = stored.keys().any(|address| by_address[address].tag == tag);
            let place = match self.configuration.declared.get(&tag) {
                Some(now) if now.kind == Kind::Disk || now.name == id => Some(now.address.clone()),
                Some(_) => None,
                None => self.random.choice([Some(address.to_owned()), None]).unwrap(),
            };
            let keep_as = if is_stored { None } else { place };
            match keep_as {
                Some(place) if place == address => self.run(folder, &["recover", "-keep", address]),
                Some(place) => {
                    self.run(folder, &["recover", "-keep", &format!("-as={place}"), address]);
                }
                None => self.run(folder, &["recover", "-discard", address]),
            }
        }
    }

    /// The advice for two addresses of one object.
    fn forget(&mut self, folder: usize, address: &str) {
        self.note("state rm");
        let output = self.folders[folder].run(&["state", "rm", address], 0);
        let name = &self.configuration.by_address[address].name;
        self.named.insert(crate::cloud::canonical(&format!("/groups/{name}")));
        self.audit(&output);
    }

    /// The advice for two objects: first move the users, with the old groups still declared.
    fn apply_in_two_parts(&mut self, folder: usize, errors: &Output) {
        self.note("apply in two parts");
        let all = self.configuration.by_address.values();
        let old = all.filter(|it| {
            errors.contains(&format!("put {} back", it.address))
                || errors.contains(&format!("{}: Destruction failed", it.address))
        });
        let text = self.configuration.text(self.cloud, &old.cloned().collect::<Vec<_>>());
        self.folders[folder].write("main.tf", &text);
        let running = self.folders[folder].spawn(&APPLY);
        self.conclude(running);
    }

    /// Deletes by hand what has been named and is not wanted, since it may be holding a group.
    fn delete_strays(&mut self) {
        self.cloud.contents().objects.retain(|path, object| {
            !self.named.contains(path) || self.configuration.declared.contains_key(&tag_of(object))
        });
    }
}
