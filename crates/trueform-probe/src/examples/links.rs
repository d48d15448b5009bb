//! An example that spells out another's name means that object, whose name has changed.

use std::collections::{BTreeMap, BTreeSet};

use trueform_lang::write::Template;
use trueform_state::{ProviderSource, ResourceName};

use super::identity::Identity;
use super::mentions::{Mention, Names, replace_mentions};
use super::naming::Naming;
use super::renaming::{host_at, written_name};
use super::{Example, Folder};
use crate::meaning::Meaning;
use crate::places::{Form, Place, edit_leaves, edit_text};
use crate::term::{Arguments, Term};
use crate::words::words;

/// A shorter name is only taken for another block's in a place that refers to other objects.
const MIN_TELLING_LENGTH: usize = 3;
/// How a [`slot`] begins. No example has this text of its own.
const SLOT_START: &str = "<trueform-probe-link-";

/// The blocks that have each name.
#[derive(Default)]
pub(super) struct Owners {
    names: Names,
    /// By the name in lower case.
    blocks: BTreeMap<String, Vec<Owner>>,
}

pub(super) struct Owner {
    pub(super) block: ResourceName,
    source: ProviderSource,
    written: String,
    /// Gives the name that its object has.
    expression: String,
}

impl Owners {
    pub(super) fn new<'a>(all: impl Iterator<Item = (&'a Example, &'a Identity)>) -> Self {
        let mut blocks: BTreeMap<String, Vec<Owner>> = BTreeMap::new();
        for (example, identity) in
            all.filter(|(example, identity)| !example.is_built && written_name(identity).is_some())
        {
            let Some(expression) = identity.expression(example) else { continue };
            blocks.entry(identity.text.to_lowercase()).or_default().push(Owner {
                block: example.name.clone(),
                source: example.source.clone(),
                written: identity.text.clone(),
                expression,
            });
        }
        Self { names: blocks.values().flatten().map(|owner| &owner.written).collect(), blocks }
    }

    /// Whether `text` is all of a reference to an object of another type. It then means that
    /// object, even if `user` has the same name, as a database may have that of its owner.
    pub(super) fn has_namesake(&self, user: &Example, place: Place<'_>, text: &str) -> bool {
        let mut owners = self.blocks.get(&text.to_lowercase()).into_iter().flatten();
        owners.any(|owner| owner.block.type_name != user.name.type_name)
            && place.key.is_none()
            && place.meaning(text) == Meaning::Reference
    }

    /// Where `text`, which `user` has at `place`, names other blocks.
    pub(super) fn mentions(
        &self,
        user: &Example,
        place: Place<'_>,
        text: &str,
    ) -> Vec<Mention<'_>> {
        if place.is_prose() || place.is_password(text) {
            return Vec::new();
        }
        let joins = |c: char| matches!(c, '-' | '_');
        let mut found = self.names.find(text);
        found.retain(|mention| {
            let before = &text[..mention.range.start];
            let after = &text[mention.range.end..];
            let is_longer_name = before.ends_with(joins) || after.starts_with(joins);
            let is_telling = mention.range.len() == text.len()
                && place.form == Form::Value
                && text.len() >= MIN_TELLING_LENGTH
                && text.parse::<f64>().is_err()
                && self.of(user, mention).any(|owner| owner.source == user.source);
            !is_longer_name
                && host_at(place, text, &mention.range).is_none()
                && (is_telling || place.is_locator(text))
                && self.of(user, mention).next().is_some()
        });
        found
    }

    /// The blocks other than `user` that have the name.
    pub(super) fn of(&self, user: &Example, mention: &Mention<'_>) -> impl Iterator<Item = &Owner> {
        self.blocks.get(mention.name).into_iter().flatten().filter(|owner| owner.block != user.name)
    }
}

impl Folder {
    /// Makes each name of another block that `user` spells out a reference to that block.
    pub(super) fn link(&self, user: &Example) -> Example {
        let mut linked = user.clone();
        linked.arguments = self.linked(user, &user.arguments, &mut linked.needs);
        if let Naming::Own(own) = &mut linked.naming {
            own.written = self.linked(user, &own.written, &mut linked.needs);
        }
        linked
    }

    fn linked(
        &self,
        user: &Example,
        arguments: &Arguments,
        needs: &mut BTreeSet<ResourceName>,
    ) -> Arguments {
        let identities = user.identities(arguments);
        let own: Names = identities.iter().map(|identity| &identity.text).collect();
        edit_leaves(&user.schema.block, arguments, &mut |place, leaf| {
            if place.form != Form::Value {
                return None;
            }
            let text = leaf.as_str()?;
            let is_holder = identities.iter().any(|identity| identity.argument == *place.argument);
            let mut expressions = Vec::new();
            let template = edit_text(place, text, &mut |place, text| {
                let is_namesake = !is_holder && self.owners.has_namesake(user, place, text);
                let mut mentions = self.owners.mentions(user, place, text);
                if !is_namesake {
                    let taken = own.find(text);
                    mentions.retain(|mention| {
                        !taken.iter().any(|own| own.range.contains(&mention.range.start))
                    });
                }
                replace_mentions(text, mentions, |mention| {
                    let owner = self.owner(user, place, text, mention)?;
                    needs.insert(owner.block.clone());
                    expressions.push(owner.expression.as_str());
                    Some(slot(expressions.len() - 1))
                })
            });
            Some(Term::Reference(expression(&template?, &expressions).into()))
        })
    }

    /// Which of the blocks that had one name is meant, of those that `user` can refer to.
    fn owner(
        &self,
        user: &Example,
        place: Place<'_>,
        text: &str,
        mention: &Mention<'_>,
    ) -> Option<&Owner> {
        if !mention.is_literal {
            return None;
        }
        let makes_no_cycle = |owner: &&Owner| {
            let needed = self.closure(&BTreeSet::from([owner.block.clone()]));
            needed.is_ok_and(|needed| needed.iter().all(|example| example.name != user.name))
        };
        let rank = |owner: &&Owner| {
            let kind = words(&owner.block.type_name).pop().unwrap_or_default();
            let is_called_so = place.key.unwrap_or(place.member.name).contains(&kind);
            let is_spelled_so = owner.written == text[mention.range.clone()];
            (!is_called_so, !user.needs.contains(&owner.block), !is_spelled_so)
        };
        let mut owners: Vec<_> = self.owners.of(user, mention).collect();
        owners.sort_by_key(rank);
        owners.into_iter().find(makes_no_cycle)
    }
}

/// Holds the place of an expression in a text. No quoting changes it.
fn slot(number: usize) -> String {
    format!("{SLOT_START}{number}>")
}

/// An expression for `template` with each of `expressions` in its slot.
fn expression(template: &str, expressions: &[&str]) -> String {
    if let [only] = expressions
        && template == slot(0)
    {
        return (*only).into();
    }
    let mut written = Template::default();
    let mut rest = template;
    // A document is written with its keys sorted, so the slots may be in any order.
    while let Some((text, after)) = rest.split_once(SLOT_START) {
        written.push_text(text);
        let slot = after.split_once('>');
        let filled = slot.and_then(|(number, after)| {
            Some((expressions.get(number.parse::<usize>().ok()?)?, after))
        });
        rest = match filled {
            Some((expression, after)) => {
                written.push_expression(expression);
                after
            }
            None => {
                written.push_text(SLOT_START);
                after
            }
        };
    }
    written.push_text(rest);
    written.finish()
}
