//! Which member of an object goes in the last placeholder of its path.
//!
//! A wrong choice would read, change and delete another object, so a doubtful one is not made.

use super::members::Member;
use crate::openapi::document::{Kind, Schema, Template};
use crate::openapi::names::{folded, singular, snake};

/// What the server calls an id that it chooses.
pub(super) const IDS: [&str; 4] = ["id", "uuid", "uid", "guid"];
const NAMES: [&str; 4] = ["name", "username", "login", "slug"];
/// What a number that is counted within the parent is called. It is never the `id`.
const COUNTS: [&str; 3] = ["number", "index", "iid"];
const OTHER_KEYS: [&str; 2] = ["key", "code"];

/// What the document says of a placeholder.
pub(super) struct Placeholder<'a> {
    pub(super) name: &'a str,
    pub(super) description: &'a str,
    pub(super) kind: Kind,
    /// What one object at the path is called.
    pub(super) noun: &'a str,
}

/// The words of `path` that say what is there, in the singular.
pub(super) fn nouns(path: &Template) -> Vec<String> {
    let is_version = |word: &str| {
        word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let words = path.words().map(|word| snake(word, "item"));
    let is_filler = |word: &str| matches!(word, "api" | "id" | "name" | "by_id" | "by_name");
    words.filter(|it| !is_filler(it) && !is_version(it)).map(|it| singular(&it)).collect()
}

/// Whether `key` is `noun`, in the singular or the plural.
pub(super) fn is_noun(key: &str, noun: &str) -> bool {
    folded(&singular(&snake(key, ""))) == folded(noun)
}

/// Whether `key` is to `noun` as `invoice_id` is to `invoice`.
pub(super) fn is_id_of(key: &str, noun: &str) -> bool {
    folded(key).strip_prefix(&folded(noun)).is_some_and(|rest| IDS.contains(&rest))
}

impl Placeholder<'_> {
    /// The position of its member, if that is evident.
    pub(super) fn find(&self, members: &[Member]) -> Option<usize> {
        let is_key = |member: &Member| {
            let mut kinds = member.properties().map(|it| it.schema.kind);
            kinds.all(|kind| matches!(kind, Kind::String | Kind::Integer | Kind::Number))
        };
        let called = |name: &str| members.iter().position(|it| is_key(it) && it.is_called(name));
        // Of several names, the one that the user gives.
        let among = |names: &[&str]| {
            let found = names.iter().filter_map(|name| called(name));
            found.min_by_key(|at| members[*at].create.is_none())
        };
        let (name, noun) = (folded(self.name), folded(self.noun));
        let is_noun = |word: &str| {
            word.len() > 1
                && (noun.starts_with(word) || noun.ends_with(word) || word.starts_with(&noun))
        };
        let mut suffixes = IDS.iter().chain(&NAMES).chain(&COUNTS).chain(&OTHER_KEYS);
        let suffix = suffixes.find(|it| name.strip_suffix(**it).is_some_and(is_noun));
        let is_generic = [&IDS[..], &NAMES, &COUNTS].concat().contains(&&*name);
        if suffix.is_none() && !is_generic && is_noun(&name) {
            return match self.hint() {
                Some(Hint::Id) => among(&IDS[..1]),
                Some(Hint::Name) => among(&NAMES).or(called(&name)),
                None => match (called(&name), among(&IDS), among(&NAMES)) {
                    (Some(only), None, _) | (None, Some(only), None) | (None, None, Some(only)) => {
                        Some(only)
                    }
                    _ => None,
                },
            };
        }
        let found = called(&name).or_else(|| called(suffix?));
        let found = found.or_else(|| called(&format!("{noun}{name}")));
        found.or_else(|| match &*name {
            "username" => called("login"),
            "name" => self.only_name(members),
            _ if COUNTS.contains(&&*name) => among(&COUNTS),
            _ => None,
        })
    }

    /// For a placeholder that is named after the object, as in `/repos/{repo}`.
    fn hint(&self) -> Option<Hint> {
        if self.kind == Kind::Integer {
            return Some(Hint::Id);
        }
        let words = self.description.split(|c: char| !c.is_alphanumeric());
        words.map(str::to_lowercase).find_map(|word| match &*word {
            "id" => Some(Hint::Id),
            _ if NAMES.contains(&&*word) => Some(Hint::Name),
            _ => None,
        })
    }

    /// The one current member that ends in `name`, or the one that the description mentions.
    fn only_name(&self, members: &[Member]) -> Option<usize> {
        let is_name = |member: &Member| {
            let is_current =
                |schema: &Schema| schema.kind == Kind::String && !schema.is_deprecated();
            snake(member.key(), "").ends_with("_name")
                && member.read.as_ref().is_some_and(|read| is_current(&read.schema))
        };
        let names: Vec<_> = (0..members.len()).filter(|at| is_name(&members[*at])).collect();
        let description = folded(self.description);
        let mut mentioned = names.clone();
        mentioned.retain(|at| description.contains(&folded(members[*at].key())));
        match (&mentioned[..], &names[..]) {
            ([only], _) => Some(*only),
            (_, [only]) if members[*only].create.is_some() => Some(*only),
            _ => None,
        }
    }
}

enum Hint {
    Id,
    Name,
}

/// The input that a create gives the object's name in, where replies call that plain `name`:
/// the only required one whose key ends in `name`, such as `tag_name`.
pub(super) fn name_in_create(members: &[Member]) -> Option<usize> {
    let is_name = |member: &Member| {
        let create = member.create.as_ref().filter(|_| member.shown().is_none());
        create.is_some_and(|it| {
            it.is_required && it.schema.kind == Kind::String && folded(it.key).ends_with("name")
        })
    };
    let mut found = (0..members.len()).filter(|at| is_name(&members[*at]));
    found.next().filter(|_| found.next().is_none())
}
