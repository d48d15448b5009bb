//! Every way in which one argument of an example may be changed.

use trueform_contract::{Block, Nesting};
use trueform_value::{Text, Type, Value};

use super::meaning::{self, Meaning, is_guarded, is_named};
use super::samples::{self, Sample};
use super::{Policy, is_document};
use crate::examples::Example;
use crate::examples::identity::is_file;
use crate::term::{Arguments, MARK, Member, Term, with};

/// Blocks that nest deeper than this are left as the example has them.
const MAX_DEPTH: usize = 4;

/// How a value relates to the one that it stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// A plain value that means something else.
    Other,
    /// The same meaning, or nearly.
    Respelled,
    /// An awkward value, or a boundary.
    Odd,
    Zero,
    Unset,
}

/// Another value for one member of a block.
#[derive(Clone, Debug)]
pub(crate) struct Variation {
    pub(crate) member: Text,
    /// The attribute that differs, which may be inside the member, as in `rule.port`.
    pub(crate) path: String,
    pub(crate) term: Option<Term>,
    /// The member with that attribute, and then any smaller part, unknown until apply.
    pub(crate) later: Vec<Term>,
    pub(crate) flavour: Flavour,
    /// 1 is the most promising.
    pub(crate) rank: u8,
}

impl Variation {
    fn wrapped(self, member: &Text, wrap: impl Fn(Option<Term>) -> Term) -> Self {
        let later = self.later.into_iter().map(|term| wrap(Some(term))).collect();
        Self { member: member.clone(), term: Some(wrap(self.term)), later, ..self }
    }
}

pub(crate) struct Varier<'a> {
    example: &'a Example,
    policy: &'a Policy,
    /// A validation error about the attribute at this path, to take values from instead.
    lesson: Option<(&'a str, &'a str)>,
}

impl<'a> Varier<'a> {
    pub(crate) fn new(example: &'a Example, policy: &'a Policy) -> Self {
        Self { example, policy, lesson: None }
    }

    pub(crate) fn all(&self) -> Vec<Variation> {
        let Example { schema, arguments, .. } = self.example;
        let mut all = self.block(&schema.block, arguments, "");
        all.retain(|variation| {
            self.example.keeps_name(&with(arguments, &variation.member, variation.term.clone()))
        });
        all
    }

    /// The values that `error` says the attribute at `path` may have.
    pub(crate) fn taught(self, path: &'a str, error: &'a str) -> Vec<Variation> {
        let all = Self { lesson: Some((path, error)), ..self }.all();
        all.into_iter()
            .filter(|variation| variation.path == path && variation.flavour == Flavour::Other)
            .collect()
    }

    /// Why the member at `path` keeps its meaning, if it does.
    pub(crate) fn restraint(&self, member: Member<'_>, path: &str) -> Option<&'static str> {
        let term = self.example.arguments.get(member.name).filter(|_| !path.contains('.'));
        let shortens_wait = is_named(member.name, "timeout")
            && (member.nested().is_some() || is_named(member.name, "create wait ready"));
        if self.policy.is_held(&self.example.name.type_name, path) {
            Some("held")
        } else if self.example.names().any(|name| &**name == path) {
            let is_document = term.and_then(Term::as_str).is_some_and(is_document);
            let is_free = is_document || self.example.is_sole_name(path);
            if is_free { None } else { Some("names that are repeated or computed") }
        } else if path == "id" {
            Some("references")
        } else if shortens_wait {
            Some("timeouts")
        } else if is_guarded(member) && !self.policy.aggressive {
            Some("only with -aggressive")
        } else {
            reach(member, term)
        }
    }

    /// A value for a member that must have one. It may be guarded, since nothing less will do.
    pub(crate) fn required(&self, member: Member<'_>) -> Option<Term> {
        if matches!(Meaning::guess(member, None), Meaning::Reference | Meaning::Outward)
            && member.nested().is_none()
            && holds_text(member)
        {
            return None;
        }
        let made = self.member(member, None, member.name).into_iter();
        let preferred = if is_guarded(member) { Flavour::Zero } else { Flavour::Other };
        made.filter(|variation| variation.term.is_some())
            .min_by_key(|variation| (variation.flavour != preferred, variation.rank))?
            .term
    }

    fn block(&self, schema: &Block, arguments: &Arguments, prefix: &str) -> Vec<Variation> {
        let mut all = Vec::new();
        for member in Member::inputs(schema) {
            let path = format!("{prefix}{}", member.name);
            let current = arguments.get(member.name);
            let mut found = self.member(member, current, &path);
            let restraint = self.restraint(member, &path).or_else(|| reach(member, current));
            let is_name = self.example.names().any(|name| **name == *path)
                && current.and_then(Term::as_str).is_some();
            match restraint.filter(|_| !is_name) {
                Some("held" | "timeouts") => found.clear(),
                Some("only with -aggressive") => {
                    found.retain(|variation| keeps_meaning(variation, current))
                }
                // The samples for these are safe by themselves, but a default may lead anywhere.
                Some(_) if path != "id" && holds_text(member) => {}
                Some(_) => found.clear(),
                None if is_name || member.is_required() || current.is_none() => {}
                None if self.is_pinned(member, current, &path) => {}
                None => found.push(plain(member, &path, None, Flavour::Unset, 1)),
            }
            found.retain(|variation| variation.term.as_ref() != current);
            // Made unknown, it is still the example's value, which is safe whatever it means.
            if let Some(term) = current.filter(|_| !matches!(restraint, Some("held" | "timeouts")))
            {
                found.push(plain(member, &path, Some(term.clone()), Flavour::Respelled, 3));
            }
            all.extend(found);
        }
        all
    }

    /// Whether removing blocks would remove something that must stay.
    fn is_pinned(&self, member: Member<'_>, current: Option<&Term>, path: &str) -> bool {
        let Some((nesting, block)) = member.nested() else { return false };
        let pins = |object: &&Arguments| {
            Member::inputs(block).any(|inner| {
                let path = format!("{path}.{}", inner.name);
                let term = object.get(inner.name);
                term.is_some()
                    && (self.restraint(inner, &path).or(reach(inner, term)).is_some()
                        || self.is_pinned(inner, term, &path))
            })
        };
        self.policy.holds_within(&self.example.name.type_name, path)
            || objects(nesting, current).iter().any(pins)
    }

    fn member(&self, member: Member<'_>, current: Option<&Term>, path: &str) -> Vec<Variation> {
        if let Some((nesting, block)) = member.nested() {
            return self.nested(member, (nesting, block), current, path);
        }
        let Some(attribute) = member.attribute() else { return Vec::new() };
        let name = current.and_then(Term::as_str);
        let samples = match name.filter(|_| self.example.names().any(|name| **name == *path)) {
            Some(text) if is_document(text) => samples::documents(Some(text)),
            Some(text) => samples::names(text, text.contains(['/', '.']) || is_file(path)),
            None => self.values(member, &attribute.ty(), current, path),
        };
        let variation = |(term, flavour, rank)| plain(member, path, Some(term), flavour, rank);
        samples.into_iter().map(variation).collect()
    }

    fn values(&self, member: Member<'_>, ty: &Type, now: Option<&Term>, path: &str) -> Vec<Sample> {
        let aggressive = self.policy.aggressive;
        let value = now.and_then(Term::as_plain);
        let lesson = self.lesson.filter(|(about, _)| about == path).map(|(_, error)| error);
        let is_text = || Meaning::guess(member, value.and_then(Value::as_str)) == Meaning::Text;
        match (ty, lesson) {
            _ if matches!(now, Some(Term::Reference(_))) => Vec::new(),
            // What a secret is, is not looked at, so it may be an address as well as a password.
            _ if matches!(now, Some(Term::Secret(_))) && !(member.is_secret() && is_text()) => {
                Vec::new()
            }
            (Type::Bool, _) => samples::flags(value.and_then(Value::as_bool)),
            (Type::Number, None) => samples::numbers(value.and_then(Value::as_number), aggressive),
            (Type::Number, Some(error)) => {
                samples::limits(error, value.and_then(Value::as_number), aggressive)
            }
            (Type::String, Some(error)) if is_text() => samples::choices(member, error, aggressive),
            (Type::String | Type::Dynamic, _) if now.is_none() || value.is_some() => {
                samples::strings(member, now.and_then(Term::as_str), aggressive)
            }
            (Type::List(element) | Type::Set(element), _) => self.lists(member, element, now, path),
            (Type::Map(element), _) => self.maps(member, element, now, path),
            _ => Vec::new(),
        }
    }

    fn lists(&self, member: Member<'_>, of: &Type, now: Option<&Term>, path: &str) -> Vec<Sample> {
        use Flavour::{Odd, Other, Respelled, Zero};
        let items = if let Some(Term::List(items)) = now { &items[..] } else { &[] };
        let mut all = Vec::new();
        let mut add =
            |items: Vec<Term>, flavour, rank| all.push((Term::List(items), flavour, rank));
        if items.len() > 1 {
            add(items.iter().rev().cloned().collect(), Respelled, 1);
        }
        let is_restrained = reach(member, now).is_some();
        if is_restrained && now.is_some() {
            return all;
        }
        let mut samples = self.values(member, of, items.first(), path);
        samples.retain(|(term, _, _)| !items.contains(&term));
        let mut others: Vec<_> = samples
            .iter()
            .filter(|(_, flavour, _)| flavour == Other)
            .map(|(term, _, _)| term.clone())
            .collect();
        if others.first().and_then(Term::as_str) == Some(MARK) {
            // In no order that a server would choose.
            others = ["m", "z", "a"].map(|letter| Term::text(format!("{letter}{MARK}"))).into();
        }
        others.truncate(3);
        if let Some(first) = others.first() {
            add([items, &others].concat(), Other, 1);
            add(others.iter().rev().chain(items).cloned().collect(), Other, 2);
            add([items, std::slice::from_ref(first)].concat(), Other, 3);
        }
        if let Some(first) = items.first().or(others.first()) {
            add([items, &[first.clone(), first.clone()]].concat(), Odd, 3);
            add([items, &[first.clone(), Term::Plain(Value::null(of.clone()))]].concat(), Odd, 3);
        }
        if items.len() > 1 {
            add(items[1..].into(), Other, 2);
        }
        if !is_restrained {
            add(Vec::new(), Zero, 2);
        }
        for (term, _, rank) in samples.into_iter().filter(|(_, flavour, _)| flavour != Other) {
            add([term].into_iter().chain(items.iter().skip(1).cloned()).collect(), Odd, rank + 1);
        }
        all
    }

    fn maps(&self, member: Member<'_>, of: &Type, now: Option<&Term>, path: &str) -> Vec<Sample> {
        use Flavour::{Odd, Other, Zero};
        let entries = now.and_then(Term::as_map).cloned().unwrap_or_default();
        let samples = self.values(member, of, None, path);
        let Some(plain) = samples.first().map(|(term, _, _)| term.clone()) else {
            return Vec::new();
        };
        let set = |key: &str, term| Term::Map(with(&entries, &key.into(), term));
        let mut all = vec![
            (set("probe", Some(plain.clone())), Other, 1),
            (set("Probe Key", Some(plain.clone())), Odd, 3),
            (set("probe.key", Some(plain)), Odd, 4),
            (set("probe", Some(Term::Plain(Value::null(of.clone())))), Odd, 3),
        ];
        let awkward = samples.into_iter().skip(1).filter(|(_, _, rank)| rank <= 2);
        all.extend(awkward.map(|(term, _, rank)| (set("probe", Some(term)), Odd, rank + 2)));
        if reach(member, now).is_none() {
            all.push((Term::Map(Arguments::new()), Zero, 2));
            all.extend(entries.keys().next().map(|key| (set(key, None), Other, 2)));
        }
        all
    }

    fn nested(
        &self,
        member: Member<'_>,
        (nesting, block): (Nesting, &Block),
        current: Option<&Term>,
        path: &str,
    ) -> Vec<Variation> {
        let is_opaque = matches!(current, Some(Term::Reference(_) | Term::Secret(_)));
        if is_opaque || path.matches('.').count() >= MAX_DEPTH {
            return Vec::new();
        }
        let present = objects(nesting, current);
        let made = || -> Option<Arguments> {
            let needed = Member::inputs(block).filter(|input| input.is_required());
            needed.map(|input| Some((input.name.clone(), self.required(input)?))).collect()
        };
        let Some(first) = present.first().map(|object| (*object).clone()).or_else(made) else {
            return Vec::new();
        };
        let rest: Vec<Arguments> = present.iter().skip(1).map(|object| (*object).clone()).collect();
        let keys = current.and_then(Term::as_map).into_iter().flat_map(Arguments::keys);
        let keys: Vec<Text> = keys.cloned().chain(["probe".into(), "probe2".into()]).collect();
        let collect = |all: Vec<Arguments>| match nesting {
            Nesting::Single | Nesting::Group => {
                Term::Map(all.into_iter().next().unwrap_or_default())
            }
            Nesting::Map => {
                Term::Map(keys.iter().cloned().zip(all.into_iter().map(Term::Map)).collect())
            }
            Nesting::List | Nesting::Set => Term::List(all.into_iter().map(Term::Map).collect()),
        };
        let whole = [std::slice::from_ref(&first), &rest].concat();
        let inner = self.block(block, &first, &format!("{path}."));
        let other = inner.iter().find(|variation| variation.flavour == Flavour::Other);
        let second = other.map_or(first.clone(), |variation| {
            with(&first, &variation.member, variation.term.clone())
        });

        let mut shapes = vec![(whole.clone(), Flavour::Other, 1)];
        let room = member.owner.blocks().get(member.name).and_then(|nested| nested.max_items);
        if !nesting.is_single() && room.is_none_or(|most| whole.len() < most) {
            shapes.push(([&whole[..], std::slice::from_ref(&second)].concat(), Flavour::Other, 1));
            shapes.push(([&[second], &whole[..]].concat(), Flavour::Other, 2));
            shapes.push(([&whole[..], std::slice::from_ref(&first)].concat(), Flavour::Odd, 3));
        }
        if !rest.is_empty() && nesting != Nesting::Map {
            shapes.push((whole.iter().rev().cloned().collect(), Flavour::Respelled, 1));
        }
        let is_pinned = self.is_pinned(member, current, path);
        if !rest.is_empty() && !is_pinned {
            shapes.push((rest.clone(), Flavour::Other, 2));
        }
        if !nesting.is_single() && member.attribute().is_some() && !is_pinned {
            shapes.push((Vec::new(), Flavour::Zero, 2));
        }
        let shaped = |(all, flavour, rank)| plain(member, path, Some(collect(all)), flavour, rank);
        let wrapped = inner.into_iter().map(|inner| {
            let name = inner.member.clone();
            let rank = inner.rank + u8::from(current.is_none());
            let wrap = |term| collect([&[with(&first, &name, term)], &rest[..]].concat());
            Variation { rank, ..inner.wrapped(member.name, wrap) }
        });
        shapes.into_iter().map(shaped).chain(wrapped).collect()
    }
}

fn plain(
    member: Member<'_>,
    path: &str,
    term: Option<Term>,
    flavour: Flavour,
    rank: u8,
) -> Variation {
    let later = |term: &Term| Term::Later(Box::new(term.clone()));
    let mut unknown = Vec::new();
    match (&term, member.owner.blocks().get(member.name)) {
        (Some(whole), None) => {
            unknown.push(later(whole));
            unknown.extend(match whole {
                Term::List(items) => items
                    .split_first()
                    .map(|(first, rest)| Term::List([&[later(first)], rest].concat())),
                Term::Map(entries) if member.nested().is_none() => entries
                    .iter()
                    .next()
                    .map(|(key, entry)| Term::Map(with(entries, key, Some(later(entry))))),
                _ => None,
            });
        }
        (Some(whole @ Term::List(items)), Some(nested)) => {
            let keys = |item: &Term| {
                item.as_map().map(|members| members.keys().cloned().collect::<Vec<_>>())
            };
            let first = items.first().and_then(keys).unwrap_or_default();
            let is_flat = first.iter().all(|key| !nested.block.blocks().contains(key));
            if is_flat && items.iter().all(|item| keys(item).as_ref() == Some(&first)) {
                unknown.push(later(whole));
            }
        }
        _ => {}
    }
    Variation {
        member: member.name.clone(),
        path: path.into(),
        term,
        later: unknown,
        flavour,
        rank,
    }
}

fn objects(nesting: Nesting, term: Option<&Term>) -> Vec<&Arguments> {
    match term {
        Some(Term::Map(only)) if nesting.is_single() => vec![only],
        Some(Term::Map(labelled)) => labelled.values().filter_map(Term::as_map).collect(),
        Some(Term::List(items)) => items.iter().filter_map(Term::as_map).collect(),
        _ => Vec::new(),
    }
}

fn holds_text(member: Member<'_>) -> bool {
    let ty = member.attribute().map(|attribute| attribute.ty());
    ty.is_some_and(|ty| matches!(ty.element().unwrap_or(&ty), Type::String | Type::Dynamic))
}

/// How another value for the member could reach something that the probe did not create.
fn reach(member: Member<'_>, term: Option<&Term>) -> Option<&'static str> {
    const OUTWARD: Option<&str> = Some("hosts, paths and commands");
    const REFERENCE: Option<&str> = Some("references");
    let leaves = term.map(Term::leaves).unwrap_or_default();
    let ty = member.attribute().map(|attribute| attribute.ty());
    if member.nested().is_some() || ty == Some(Type::Bool) {
        return None;
    }
    if leaves.iter().any(|leaf| matches!(leaf, Term::Reference(_))) {
        return REFERENCE;
    }
    if !holds_text(member)
        && ty.as_ref().is_some_and(|ty| *ty.element().unwrap_or(ty) == Type::Number)
    {
        let last = member.name.rsplit('_').next().unwrap_or_default();
        let is_reference = is_named(last, "id uid gid pid owner parent");
        return if is_named(last, "port") { OUTWARD } else { REFERENCE.filter(|_| is_reference) };
    }
    let examples = leaves.iter().map(|leaf| leaf.as_str()).chain(leaves.is_empty().then_some(None));
    let entries = term.and_then(Term::as_map).into_iter().flatten();
    let leads_away =
        |(key, entry): (&Text, &Term)| meaning::leads_away(key, entry.as_str().unwrap_or(""));
    let by_meaning =
        examples.into_iter().find_map(|example| match Meaning::guess(member, example) {
            Meaning::Outward => OUTWARD,
            Meaning::Reference | Meaning::Place => REFERENCE,
            _ => None,
        });
    by_meaning.or_else(|| REFERENCE.filter(|_| entries.into_iter().any(leads_away)))
}

/// Whether the variation only reorders a list, or lays a document out in another way.
fn keeps_meaning(variation: &Variation, current: Option<&Term>) -> bool {
    variation.flavour == Flavour::Respelled
        && !variation.path.contains('.')
        && current.is_some_and(|term| match term {
            Term::List(_) => true,
            other => other.as_str().is_some_and(is_document),
        })
}
