//! Changes to attributes and blocks, which any provider's schema shows.

use trueform_contract::{Attribute, Block, NestedBlock, Nesting, Presence};
use trueform_value::Type;

use super::Harm::{Configuration, Plan};
use super::{Report, join};

impl Report<'_> {
    pub(super) fn members(&mut self, path: &str, old: &Block, new: &Block) {
        for (name, was) in old.attributes().iter() {
            let path = &join(path, name);
            match new.attributes().get(name) {
                Some(now) => self.attribute(path, was, now),
                None if new.blocks().contains(name) => {
                    self.add(path, Configuration, "became a block")
                }
                None => self.add(path, Configuration, "was removed"),
            }
        }
        for (name, was) in old.blocks().iter() {
            let path = &join(path, name);
            match new.blocks().get(name) {
                Some(now) => self.block(path, was, now),
                None if new.attributes().contains(name) => {
                    self.add(path, Configuration, "became an attribute");
                }
                None => self.add(path, Configuration, "was removed"),
            }
        }
        let attributes = new
            .attributes()
            .iter()
            .filter(|(_, attribute)| attribute.presence == Presence::Required);
        let blocks = new.blocks().iter().filter(|(_, block)| block.min_items > 0);
        for name in attributes.map(|(name, _)| name).chain(blocks.map(|(name, _)| name)) {
            if !old.attributes().contains(name) && !old.blocks().contains(name) {
                self.add(&join(path, name), Configuration, "is new, and required");
            }
        }
    }

    fn attribute(&mut self, path: &str, old: &Attribute, new: &Attribute) {
        use Presence::{Computed, Optional, OptionalComputed, Required};
        match (old.presence, new.presence) {
            // SDKv2 calls its `id` optional, and then refuses any value for it.
            (OptionalComputed, Computed) if path == "id" => {}
            (Required | Optional | OptionalComputed, Computed) => {
                self.add(path, Configuration, "can no longer be set");
            }
            (Optional | OptionalComputed | Computed, Required) => {
                self.add(path, Configuration, "became required");
            }
            (OptionalComputed | Computed, Optional) => {
                self.add(path, Plan, "no longer gets a value from the provider");
            }
            _ => {}
        }
        if new.sensitive && !old.sensitive && self.is_referable {
            self.add(path, Configuration, "became sensitive, and so must outputs that use it");
        }
        match (old.write_only, new.write_only) {
            (false, true) => {
                self.add(path, Plan, "became write-only, so references to it give null")
            }
            (true, false) => self.add(path, Configuration, "no longer takes an ephemeral value"),
            _ => {}
        }
        match (old.nested(), new.nested()) {
            (Some((was, old)), Some((now, new))) if was == now => self.members(path, old, new),
            _ if old.ty() == new.ty() || new.ty() == Type::Dynamic => {}
            _ => self.add(path, Configuration, format!("is {} in place of {}", new.ty(), old.ty())),
        }
    }

    fn block(&mut self, path: &str, old: &NestedBlock, new: &NestedBlock) {
        let is_written_alike = match (old.nesting, new.nesting) {
            (Nesting::Map, _) | (_, Nesting::Map) => false,
            (old_nesting, now) => {
                !now.is_single() || old_nesting.is_single() || old.max_items == Some(1)
            }
        };
        if old.nesting != new.nesting && (self.is_referable || !is_written_alike) {
            let change = format!("is nested as {:?} in place of {:?}", new.nesting, old.nesting);
            self.add(path, Configuration, change.to_lowercase());
        }
        if new.min_items > old.min_items {
            self.add(path, Configuration, format!("now needs at least {}", new.min_items));
        }
        if let Some(most) = new.max_items
            && old.max_items.is_none_or(|before| most < before)
        {
            self.add(path, Configuration, format!("now allows at most {most}"));
        }
        self.members(path, &old.block, &new.block);
    }
}
