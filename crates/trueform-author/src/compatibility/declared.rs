//! Changes to defaults, rules and replacement, which only a provider on the SDK shows.

use trueform_contract::declared::{Declared, Replaces, Rule, Test};
use trueform_contract::{Block, Presence, Schema};

use super::Harm::{Configuration, Plan};
use super::Report;

impl Report<'_> {
    pub(super) fn declarations(&mut self, old: &Schema, new: &Schema) {
        if let (Some(was), Some(now)) = (&old.declared.import, &new.declared.import)
            && was != now
        {
            self.add("", Configuration, format!("is imported as {now} in place of {was}"));
        }
        for (path, now) in &new.declared.members {
            match (old.declared.members.get(path), presence(&old.block, path)) {
                (Some(_), Some(Presence::Computed)) => {}
                (Some(was), Some(presence)) => self.declared(path, presence, was, now),
                // An object that reads back as anything but the default would be replaced.
                _ if old.declared.import.is_some() && now.replaces != Replaces::Never => {
                    if let Some(default) = &now.default {
                        let change =
                            format!("is new, and replaces objects unless they have {default}");
                        self.add(path, Plan, change);
                    }
                }
                _ => {}
            }
        }
    }

    fn declared(&mut self, path: &str, presence: Presence, old: &Declared, new: &Declared) {
        if old.default != new.default && presence != Presence::Required {
            let show = |member: &Declared| member.default.clone().unwrap_or("nothing".into());
            self.add(path, Plan, format!("defaults to {} in place of {}", show(new), show(old)));
        }
        if let Some(variable) = &old.env
            && old.env != new.env
        {
            self.add(path, Configuration, format!("is no longer set by {variable}"));
        }
        if new.replaces > old.replaces {
            self.add(path, Plan, "replaces the object on changes that were made in place");
        }
        for rule in &new.rules {
            if !old.rules.iter().any(|old| implies(old, rule)) {
                self.add(path, Configuration, format!("has a stricter rule: {}", rule.text));
            }
        }
    }
}

/// The presence of the member at a dotted path. A block counts as optional.
fn presence(block: &Block, path: &str) -> Option<Presence> {
    let Some((first, rest)) = path.split_once('.') else {
        let attribute = block.attributes().get(path);
        return Some(attribute.map_or(Presence::Optional, |attribute| attribute.presence));
    };
    let (_, _, inner) = block.nested().find(|(name, ..)| ***name == *first)?;
    presence(inner, rest)
}

/// Whether every value that obeys `old` surely obeys `new`.
fn implies(old: &Rule, new: &Rule) -> bool {
    match (&old.test, &new.test) {
        (Test::Between(was, old), Test::Between(now, new)) => {
            was == now && new.start() <= old.start() && old.end() <= new.end()
        }
        (Test::OneOf(old), Test::OneOf(new)) => old.iter().all(|value| new.contains(value)),
        _ => old.text == new.text,
    }
}
