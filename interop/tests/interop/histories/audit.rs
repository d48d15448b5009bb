//! What must hold after every command.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::configuration::tag_of;
use super::team::Team;
use crate::cloud::canonical;
use crate::harness::Output;

/// The canonical path of the object at each address of a state.
pub(super) fn paths_in(state: &Json) -> BTreeMap<String, String> {
    let mut paths = BTreeMap::new();
    for resource in state["resources"].as_array().into_iter().flatten() {
        for instance in resource["instances"].as_array().unwrap() {
            let text = |name: &str| instance["attributes"][name].as_str().unwrap();
            let address = format!("restapi_object.{}", resource["name"].as_str().unwrap());
            paths.insert(address, canonical(&format!("{}/{}", text("path"), text("id"))));
        }
    }
    paths
}

impl Team<'_> {
    /// Checks both rules after a command that printed `output`.
    pub(super) fn audit(&mut self, output: &Output) {
        let deleted = std::mem::take(&mut self.cloud.contents().deleted);
        for (path, object) in deleted {
            let is_declared = self.configuration.declared.contains_key(&tag_of(&object));
            assert!(!is_declared, "DELETED: {path}, which the configuration declares");
        }

        let mut missing = self.cloud.contents().objects.clone();
        for path in paths_in(&self.stored_state()).values() {
            missing.remove(path);
            self.named.remove(path);
        }
        missing.retain(|path, object| !self.named.contains(path) && object["by_hand"] != true);
        self.strike_named(&mut missing, output);
        // What a killed run has not saved is in the state that its folder shows.
        for folder in 0..self.folders.len() {
            if !missing.is_empty() && !self.journals(folder).is_empty() {
                let shown = self.folders[folder].spawn(&["state", "pull"]).wait().1;
                for path in paths_in(&shown.json()).values() {
                    missing.remove(path);
                }
                self.strike_named(&mut missing, &shown);
            }
        }
        assert!(missing.is_empty(), "LOST: {missing:?}");
    }

    /// Takes out of `missing` each object that `output` lists by its id, or as an unfinished create.
    fn strike_named(&mut self, missing: &mut BTreeMap<String, Json>, output: &Output) {
        let text = canonical(&output.0);
        missing.retain(|path, object| {
            let id = path.rsplit('/').next().unwrap();
            let addresses = self.configuration.by_address.values();
            let mut addresses = addresses.filter(|it| it.tag == tag_of(object));
            let is_named = text.contains(&format!("id \"{id}\""))
                || addresses.any(|it| output.contains(&format!("create {}", it.address)));
            if is_named {
                self.named.insert(path.clone());
            }
            !is_named
        });
    }
}
