//! Putting [`MARK`] into an example's names, wherever the example has them.
//!
//! Renaming does what it can. `ownership` then decides whether that was enough.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use trueform_value::{Text, Value};

use super::Example;
use super::identity::Identity;
use super::links::Owners;
use super::mentions::{Mention, Names, replace_mentions};
use crate::hcl::{Writer, references_in};
use crate::mark::MARK;
use crate::meaning::identity::{Role, is_file, is_identity_key};
use crate::places::{Form, Place, edit_leaves, edit_text};
use crate::policy::Policy;
use crate::term::{Arguments, Term};
use crate::words::{is_named, pattern};

/// So little of the example's name is kept that a server which shortens names leaves the mark.
const STEM_LENGTH: usize = 16;
/// What stands for [`MARK`] in a secret, which is the same for every object.
const SLOT: &str = "<run>";

/// What one example's names become.
pub(super) struct Renaming<'a> {
    example: &'a Example,
    owners: &'a Owners,
    names: Names,
    /// The arguments that hold an identity.
    holders: BTreeSet<&'a Text>,
}

impl<'a> Renaming<'a> {
    pub(super) fn new(
        example: &'a Example,
        identities: &'a [Identity],
        owners: &'a Owners,
    ) -> Self {
        let names = identities.iter().filter_map(written_name).collect();
        Self {
            example,
            owners,
            names,
            holders: identities.iter().map(|identity| &identity.argument).collect(),
        }
    }

    /// The example's arguments under the new names. A secret that holds one gets a twin in `secrets`.
    pub(super) fn arguments(
        &self,
        policy: &Policy,
        secrets: &mut BTreeMap<Text, Value>,
    ) -> Arguments {
        let Example { name, schema, arguments, .. } = self.example;
        edit_leaves(&schema.block, arguments, &mut |place, leaf| {
            let is_held = policy.is_held(&name.type_name, place.argument)
                || policy.holds_within(&name.type_name, place.argument);
            match leaf {
                _ if is_held => None,
                Term::Reference(expression) => self.expression(place, expression),
                Term::Secret(variable) => self.secret(place, variable, secrets),
                _ => self.string(place, leaf.as_str()?).map(Term::text),
            }
        })
    }

    fn string(&self, place: Place<'_>, text: &str) -> Option<String> {
        let is_holder = self.holders.contains(place.argument);
        edit_text(place, text, &mut |place, text| {
            let is_field = place.form == Form::Key && is_identity_key(text);
            let is_other_thing =
                place.is_password(text) || self.owners.has_namesake(self.example, place, text);
            if is_field || (is_other_thing && !is_holder) {
                return None;
            }
            replace_mentions(text, self.names.find(text), |mention| renamed(place, text, mention))
        })
    }

    /// Renames inside the strings of an expression, and leaves its references alone.
    fn expression(&self, place: Place<'_>, text: &str) -> Option<Term> {
        if place.is_password("") && !self.holders.contains(place.argument) {
            return None;
        }
        let references = references_in(text)?;
        let renamed = replace_mentions(text, self.names.find(text), |mention| {
            let at = mention.range.start;
            if references.iter().any(|reference| reference.contains(&at)) {
                return None;
            }
            renamed(place, text, mention)
        });
        let term = Term::Reference(renamed?.into());
        // A name that was a bare key, a function or a number has left something that is no HCL.
        references_in(&Writer::portable().expression(&term))?;
        Some(term)
    }

    fn secret(
        &self,
        place: Place<'_>,
        variable: &str,
        secrets: &mut BTreeMap<Text, Value>,
    ) -> Option<Term> {
        // An ephemeral value is given to a script anew, and so as it was written.
        let value = secrets.get(variable).filter(|value| value.marks().is_empty())?;
        let old = value.as_str().filter(|text| !text.to_lowercase().contains(SLOT))?;
        let mut text = self.string(place, old)?;
        let mut twin = format!("{variable}_renamed");
        while secrets.contains_key(&*twin) {
            twin.push('_');
        }
        let mut expression = format!("var.{twin}");
        for (mark, slot) in [(MARK.into(), SLOT.into()), (MARK.to_uppercase(), SLOT.to_uppercase())]
        {
            if text.contains(&mark) {
                text = text.replace(&mark, &slot);
                expression = format!("replace({expression}, \"{slot}\", \"{mark}\")");
            }
        }
        secrets.insert(twin.into(), Value::string(text));
        Some(Term::Reference(expression.into()))
    }
}

/// The name in an identity, if it can be made the probe's own.
pub(super) fn written_name(identity: &Identity) -> Option<&str> {
    let text = identity.text.as_str();
    // Mail to a marked address would still go to a domain that the probe did not create. So a
    // mailbox is marked where it is only an alias, and never serves as the object's name.
    let is_mailbox = text.contains('@') && identity.role != Role::Alias;
    if is_mailbox || marked(text).is_none() {
        return None;
    }
    // The last step of a file's path may be that of any other file too.
    if is_file(&identity.argument) { Some(text) } else { text.rsplit('/').next() }
}

fn renamed(place: Place<'_>, text: &str, mention: &Mention<'_>) -> Option<String> {
    let is_elsewhere =
        host_at(place, text, &mention.range).is_some_and(|host| host != Host::Reserved);
    if !mention.is_literal || is_elsewhere {
        return None;
    }
    marked(&text[mention.range.clone()])
}

/// `name` with the mark in it. For a path, that is a sibling in the same folder.
pub(super) fn marked(name: &str) -> Option<String> {
    let (folder, last) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
    if name.contains("://") || last.contains(':') || last.trim_matches('.').is_empty() {
        return None;
    }
    // An API may take any of these for the end of a name, so the mark comes before them.
    let (stem, rest) = last.split_at(last.find(['.', '@', '#', '?', ';']).unwrap_or(last.len()));
    let separator = String::from_iter(stem.chars().find(|c| matches!(c, '-' | '_')));
    let is_upper = stem.chars().any(char::is_uppercase) && !stem.chars().any(char::is_lowercase);
    let mark = if is_upper { MARK.to_uppercase() } else { MARK.into() };
    let stem: String = stem.chars().take(STEM_LENGTH).collect();
    // An API that reads an id as a number may stop at the first letter, and find the old object.
    Some(if stem.starts_with(|c: char| c.is_ascii_digit()) {
        format!("{folder}{mark}{separator}{stem}{rest}")
    } else {
        format!("{folder}{stem}{separator}{mark}{rest}")
    })
}

/// What part of a host's name a mention is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Host {
    /// Of a real host. With the mark in it, that would be a host that nobody named.
    Real,
    /// Under a domain that is set aside for examples, where any name will do.
    Reserved,
    /// The `example` of `example.com`, which is no mention of an object called that.
    ReservedDomain,
}

pub(super) fn host_at(place: Place<'_>, text: &str, mention: &Range<usize>) -> Option<Host> {
    const HOSTS: &str = "host hostname domain fqdn dns endpoint server url uri";
    static DOTTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?<lead>://|@)?(?<host>[\w-]+(?:\.[\w-]+)*)"));
    static RESERVED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(?:^|\.)(example\.(?:com|org|net))$|\.(example|test|invalid)$")
    });
    let host = |found: &regex::Captures<'_>| found.name("host").map_or(0..0, |host| host.range());
    let found = DOTTED.captures_iter(text).find(|found| host(found).contains(&mention.start))?;
    let host = host(&found);
    if mention.len() == text.len() || mention.end > host.end {
        return None;
    }
    let reserved =
        RESERVED.captures(&text[host.clone()]).and_then(|found| found.get(1).or(found.get(2)));
    let is_named_so = is_named(place.key.unwrap_or(place.member.name), HOSTS);
    let is_bare_host = is_named_so && host.start == 0 && text[host.clone()].contains('.');
    match reserved {
        Some(domain) if mention.start >= host.start + domain.start() => Some(Host::ReservedDomain),
        Some(_) => Some(Host::Reserved),
        None if found.name("lead").is_some() || is_bare_host => Some(Host::Real),
        None => None,
    }
}
