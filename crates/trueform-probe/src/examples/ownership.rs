//! Whether an example's object can only be one that this run makes.
//!
//! The check is of values, whatever expressions they came from. It runs on what is known when the
//! folder is read, and again once the objects that the example refers to exist.

use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use trueform_value::Value;

use super::identity::{json_scalar, text_of};
use super::mentions::{Mention, Names};
use super::naming::{Naming, OwnName};
use super::renaming::{Host, host_at, marked};
use super::{Example, Folder, Risk};
use crate::mark::{MARK, has_mark};
use crate::meaning::Meaning;
use crate::meaning::identity::{
    LOCATION, Role, is_file, is_id_of, is_id_pointer, is_identity_key, is_name,
};
use crate::places::{Form, Place, visit_texts};
use crate::term::{Arguments, Member, Term};
use crate::words::{has_word, is_named, pattern, words};

/// The outputs that identify an object. Others, such as an `owner_id`, may be of anything.
const IDS: &str = "id uid uuid guid arn urn self_link";

impl Folder {
    /// `arguments` are the example's, with [`MARK`] for each word of the run and a value for each
    /// reference that has one yet. `parents` are the probe's own objects that it needs.
    pub(crate) fn check_ownership(
        &self,
        example: &Example,
        arguments: &Arguments,
        parents: &[(&Example, Value)],
    ) -> Result<(), Risk> {
        let ids: Names = parents.iter().flat_map(|(of, object)| ids_of(of, object)).collect();
        check_identities(example, arguments, &ids)?;
        if let Naming::Own(own) = &example.naming {
            check_repeats(example, arguments, own)?;
            check_routes(example, arguments)?;
        }
        self.check_other_names(example, arguments)
    }

    /// Whether `id`, which a create has given the object of `example`, is a value that the example
    /// was written with. The API then knows the object by something other than its new name.
    pub(crate) fn is_id_as_written(&self, example: &Example, id: &str) -> bool {
        let Naming::Own(own) = &example.naming else { return false };
        let written = self.resolved(&own.written, None);
        let leaves = written.values().flat_map(Term::leaves).filter_map(Term::as_plain);
        let mut texts = leaves.filter_map(text_of).flat_map(|text| match text.parse() {
            Ok(document @ (Json::Object(_) | Json::Array(_))) => scalars_in(&document),
            _ => vec![text],
        });
        !id.is_empty() && texts.any(|text| text.to_lowercase() == id.to_lowercase())
    }

    /// No name of another block may be left as written, since it would mean an older object.
    fn check_other_names(&self, example: &Example, arguments: &Arguments) -> Result<(), Risk> {
        let own: Names =
            example.identities(arguments).iter().map(|identity| &identity.text).collect();
        let is_renamed =
            |block| self.example(block).is_some_and(|owner| matches!(owner.naming, Naming::Own(_)));
        let mut risk = None;
        visit_texts(&example.schema.block, arguments, &mut |place, text| {
            let taken = own.find(text);
            for mention in self.owners.mentions(example, place, text) {
                let is_own = is_marked(text, &mention)
                    || taken.iter().any(|own| own.range.contains(&mention.range.start));
                let owner =
                    self.owners.of(example, &mention).find(|owner| is_renamed(&owner.block));
                if !is_own && let Some(owner) = owner {
                    risk.get_or_insert(Risk::OtherName {
                        argument: place.argument.clone(),
                        block: owner.block.clone(),
                    });
                }
            }
        });
        risk.map_or(Ok(()), Err)
    }
}

/// Every identity must be the run's own, and something must tie the object to the run.
fn check_identities(example: &Example, arguments: &Arguments, ids: &Names) -> Result<(), Risk> {
    let is_own =
        |text: &str| lies_under_mark(text) || (!text.contains("..") && !ids.find(text).is_empty());
    let mut is_tied = false;
    for identity in example.identities(arguments) {
        let is_own = if is_file(&identity.argument) {
            lies_under_mark(&identity.text)
        } else {
            is_own(&identity.text)
        };
        if !is_own && identity.role != Role::Label {
            return Err(Risk::ForeignIdentity { place: identity.place() });
        }
        is_tied |= is_own && identity.role != Role::Alias;
    }
    let leaves = || arguments.values().flat_map(Term::leaves);
    let is_settled = !leaves().any(|leaf| matches!(leaf, Term::Reference(_)));
    let mut pointers = example.settings.iter().filter(|(name, _)| is_id_pointer(name));
    if let Some((name, _)) = pointers.find(|(_, term)| matches!(term, Term::Reference(_))) {
        return Err(Risk::UnknownIdPointer { setting: name.clone() });
    }
    if example.naming == Naming::Inherited {
        let terms = example.parent_members().filter_map(|member| arguments.get(member.name));
        let values = terms.flat_map(Term::leaves).filter_map(Term::as_plain);
        is_tied |= values.filter_map(text_of).any(|text| is_own(&text));
    }
    if is_settled && !is_tied && example.naming != Naming::Needless {
        Err(Risk::NothingOwn)
    } else {
        Ok(())
    }
}

/// No name that the example was written with may be left in it, in any spelling.
fn check_repeats(example: &Example, arguments: &Arguments, own: &OwnName) -> Result<(), Risk> {
    let written: Names = own.names.iter().collect();
    // A new name may begin with an old one, and is found first because it is longer.
    let renamed = own.names.iter().filter_map(|name| marked(name));
    let all: Names = own.names.iter().cloned().chain(renamed).collect();
    let mut risk = None;
    visit_texts(&example.schema.block, arguments, &mut |place, text| {
        let is_repeat = |mention: &Mention<'_>| {
            !is_marked(text, mention)
                && host_at(place, text, &mention.range) != Some(Host::ReservedDomain)
        };
        if may_locate(place, text)
            && (all.find(text).iter().any(is_repeat) || written.find_encoded(text).is_some())
        {
            risk.get_or_insert(Risk::RepeatedName { argument: place.argument.clone() });
        }
    });
    risk.map_or(Ok(()), Err)
}

fn may_locate(place: Place<'_>, text: &str) -> bool {
    let is_field = place.form == Form::Key && is_identity_key(text);
    let is_pem = text.starts_with("-----");
    !(place.is_prose() || place.is_password(text) || is_field || is_pem)
}

/// A path at which the object itself is written, read or deleted must lead to the object's name.
/// With any other, the name is only a field of whatever the path leads to.
fn check_routes(example: &Example, arguments: &Arguments) -> Result<(), Risk> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\w*id\}"));
    let text = |name: &str| arguments.get(name).and_then(Term::as_str);
    let is_searched = arguments.keys().any(|name| is_named(name, "search lookup"));
    let method = text("create_method").or(text("method"));
    let method = method.or(example.settings.get("create_method").and_then(Term::as_str));
    let overwrites = method.is_some_and(|method| has_word("put patch", &method.to_lowercase()));
    for name in arguments.keys() {
        let Some(route) = text(name) else { continue };
        let words = words(name);
        let Some((last, verb)) = words.split_last() else { continue };
        let is_of_object = match verb.concat().as_str() {
            "update" | "destroy" | "delete" => true,
            "read" => !is_searched,
            "create" => overwrites || text(last).is_some_and(|all| is_member_of(all, route)),
            "" => overwrites && !arguments.contains_key(&*format!("create_{last}")),
            _ => false,
        };
        if is_of_object
            && has_word("path url uri endpoint", last)
            && !lies_under_mark(&PLACEHOLDER.replace_all(route, MARK))
        {
            return Err(Risk::StrayRoute { argument: name.clone() });
        }
    }
    Ok(())
}

/// Whether `route` is that of one object in the collection at `collection`.
fn is_member_of(collection: &str, route: &str) -> bool {
    let route = route.split('?').next().unwrap_or(route);
    let rest = route.strip_prefix(collection.trim_end_matches('/'));
    let step = rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or_default();
    !step.is_empty() && !is_named(step, "create new add")
}

/// Whether the mention is, or is inside, a longer name that has the mark.
fn is_marked(text: &str, mention: &Mention<'_>) -> bool {
    let ends_name = |c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.');
    let before = text[..mention.range.start].rsplit(ends_name).next().unwrap_or_default();
    let after = text[mention.range.end..].split(ends_name).next().unwrap_or_default();
    has_mark(mention.name) || has_mark(before) || has_mark(after)
}

/// Whether the name, or a step of the path that it does not climb out of again, has the mark.
fn lies_under_mark(path: &str) -> bool {
    let steps = Path::new(path).components().rev();
    let mut descent = steps.take_while(|step| *step != Component::ParentDir);
    descent.any(|step| has_mark(&step.as_os_str().to_string_lossy()))
}

/// The ids that the API has given to one of the probe's objects.
fn ids_of(example: &Example, object: &Value) -> Vec<String> {
    let is_id = |name: &str| has_word(IDS, name) || is_id_of(&example.name.type_name, name);
    let ids = example.schema.block.attributes().keys().filter(|name| is_id(name));
    ids.filter_map(|name| text_of(object.get(name)?)).collect()
}

/// The strings and numbers of a document, at any depth.
fn scalars_in(document: &Json) -> Vec<String> {
    match document {
        Json::Array(items) => items.iter().flat_map(scalars_in).collect(),
        Json::Object(members) => members.values().flat_map(scalars_in).collect(),
        scalar => json_scalar(scalar).into_iter().collect(),
    }
}

impl Example {
    /// The arguments that may make it a part of another object.
    pub(super) fn parent_members(&self) -> impl Iterator<Item = Member<'_>> {
        Member::inputs(&self.schema.block).filter(|member| {
            is_name(&self.name.type_name, member.name)
                || is_file(member.name)
                || &**member.name == LOCATION
                || (member.is_required() && Meaning::guess(*member, None) == Meaning::Reference)
        })
    }
}
