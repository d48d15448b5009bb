//! Every way in which one argument of an example may be changed.

use std::collections::BTreeSet;

use trueform_contract::{Block, Nesting};
use trueform_value::{Text, Type, Value};

use super::restraint::{Restraint, holds_text, reach};
use super::samples::{self, Sample};
use super::{bounds, respellings};
use crate::examples::Example;
use crate::hcl::Pins;
use crate::meaning::identity::is_id_pointer;
use crate::meaning::{Meaning, is_document, is_guarded};
use crate::policy::Policy;
use crate::term::{Arguments, Member, Term, with};
use crate::words::is_named;

/// Blocks that nest deeper than this are left as the example has them.
const MAX_DEPTH: usize = 4;

/// How a value relates to the one that it stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariationKind {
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
    /// Another member that is set with it, such as the other end of a range.
    pub(crate) partner: Option<(Text, Term)>,
    /// The member with that attribute, and then any smaller part, unknown until apply.
    pub(crate) later: Vec<Term>,
    pub(crate) kind: VariationKind,
    /// 1 is the most promising.
    pub(crate) rank: u8,
}

impl Variation {
    /// `arguments`, varied in this way.
    pub(crate) fn applied_to(&self, arguments: &Arguments) -> Arguments {
        let mut varied = with(arguments, &self.member, self.term.clone());
        varied.extend(self.partner.clone());
        varied
    }

    /// The same variation of `object`, as one of the `member` that `wrap` puts the object in.
    fn wrapped(self, member: &Text, object: &Arguments, wrap: impl Fn(Arguments) -> Term) -> Self {
        let varied = self.applied_to(object);
        let later = self.later.into_iter().map(|term| with(&varied, &self.member, Some(term)));
        let later = later.map(&wrap).collect();
        Self { member: member.clone(), term: Some(wrap(varied)), partner: None, later, ..self }
    }
}

/// A validation error about the attribute at `path`.
#[derive(Clone, Copy)]
struct Refusal<'a> {
    path: &'a str,
    error: &'a str,
}

/// Finds the variations of one example.
pub(crate) struct Varier<'a> {
    example: &'a Example,
    pub(super) policy: &'a Policy,
    /// The values of the example's references, once what they refer to exists.
    pins: Option<&'a Pins>,
    /// A validation error to take values from, in place of the usual samples.
    refusal: Option<Refusal<'a>>,
}

impl<'a> Varier<'a> {
    pub(crate) fn new(example: &'a Example, policy: &'a Policy) -> Self {
        Self { example, policy, pins: None, refusal: None }
    }

    /// Lets references be respelled, where their values show that to be safe.
    pub(crate) fn with_pins(self, pins: &'a Pins) -> Self {
        Self { pins: Some(pins), ..self }
    }

    pub(crate) fn all(&self) -> Vec<Variation> {
        let Example { schema, arguments, .. } = self.example;
        let mut all = self.block(&schema.block, arguments, "");
        all.retain(|variation| self.example.keeps_name(&variation.applied_to(arguments)));
        all
    }

    /// The values that `error` says the attribute at `path` may have.
    pub(crate) fn suggested_by(self, path: &'a str, error: &'a str) -> Vec<Variation> {
        let all = Self { refusal: Some(Refusal { path, error }), ..self }.all();
        all.into_iter()
            .filter(|variation| variation.path == path && variation.kind == VariationKind::Other)
            .collect()
    }

    /// Why the member at `path` keeps its meaning, if it does.
    pub(crate) fn restraint(&self, member: Member<'_>, path: &str) -> Option<Restraint> {
        let is_nested = path.contains('.');
        let term = if is_nested { None } else { self.example.arguments.get(member.name) };
        let shortens_wait = is_named(member.name, "timeout")
            && (member.nested().is_some() || is_named(member.name, "create wait ready"));
        if self.policy.is_held(&self.example.name.type_name, path) {
            Some(Restraint::Held)
        } else if self.holds_name(path) {
            let is_document = term.and_then(Term::as_str).is_some_and(is_document);
            let is_free =
                is_document || member.nested().is_some() || self.example.is_sole_name(path);
            if is_free { None } else { Some(Restraint::Name) }
        } else if is_the_id(path, term) {
            Some(Restraint::Reference)
        } else if shortens_wait {
            Some(Restraint::Timeout)
        } else if is_guarded(member) && !self.policy.aggressive {
            Some(Restraint::Guarded)
        } else {
            reach(member, term)
        }
    }

    fn holds_name(&self, path: &str) -> bool {
        self.example.names().any(|name| &**name == path)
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
        let preferred = if is_guarded(member) { VariationKind::Zero } else { VariationKind::Other };
        made.filter(|variation| variation.term.is_some())
            .min_by_key(|variation| (variation.kind != preferred, variation.rank))?
            .term
    }

    fn block(&self, schema: &Block, arguments: &Arguments, prefix: &str) -> Vec<Variation> {
        let mut all = Vec::new();
        for member in Member::inputs(schema) {
            let path = format!("{prefix}{}", member.name);
            all.extend(self.allowed(member, arguments.get(member.name), &path));
            all.extend(self.range_ends(member, arguments, prefix).unwrap_or_default());
        }
        all
    }

    /// If `upper` is the upper end of a range, the variations in which it meets the lower.
    fn range_ends(
        &self,
        upper: Member<'_>,
        arguments: &Arguments,
        prefix: &str,
    ) -> Option<Vec<Variation>> {
        let lower = bounds::lower_end(upper)?;
        let path = |end: Member<'_>| format!("{prefix}{}", end.name);
        let is_restrained = |end: Member<'_>| {
            self.restraint(end, &path(end)).or(reach(end, arguments.get(end.name))).is_some()
        };
        if is_restrained(lower) || is_restrained(upper) {
            return None;
        }
        let (low, highs) = bounds::meeting(lower, arguments)?;
        let variation = |high| Variation {
            partner: Some((lower.name.clone(), low.clone())),
            ..plain(upper, &path(upper), Some(high), VariationKind::Odd, 2)
        };
        Some(highs.into_iter().map(variation).collect())
    }

    /// The variations of one member that its restraint leaves.
    fn allowed(&self, member: Member<'_>, current: Option<&Term>, path: &str) -> Vec<Variation> {
        let mut found = self.member(member, current, path);
        let restraint = self.restraint(member, path).or_else(|| reach(member, current));
        let is_name = self.holds_name(path) && current.and_then(Term::as_str).is_some();
        match restraint {
            // The samples for a name all keep the mark.
            _ if is_name => {}
            Some(Restraint::Held | Restraint::Timeout) => found.clear(),
            Some(Restraint::Guarded) => found.retain(|variation| keeps_meaning(variation, current)),
            // The samples for these are safe by themselves, but a default may lead anywhere.
            Some(_) if !is_the_id(path, current) && holds_text(member) => {}
            Some(_) => found.clear(),
            None if member.is_required() || current.is_none() => {}
            None if self.is_pinned(member, current, path) => {}
            None => found.push(plain(member, path, None, VariationKind::Unset, 1)),
        }
        found.retain(|variation| variation.term.as_ref() != current);
        // Made unknown, it is still the example's value, which is safe whatever it means.
        if current.is_some() && !matches!(restraint, Some(Restraint::Held | Restraint::Timeout)) {
            found.push(plain(member, path, current.cloned(), VariationKind::Respelled, 3));
        }
        found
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
            return self.nested(member, nesting, block, current, path);
        }
        let Some(attribute) = member.attribute() else { return Vec::new() };
        let name = if self.holds_name(path) { current.and_then(Term::as_str) } else { None };
        let samples = match name {
            Some(text) if is_document(text) => samples::documents(Some(text)),
            Some(text) => samples::names(path, text, self.example.is_sole_name(path)),
            None => self.values(member, &attribute.ty(), current, path),
        };
        let variation = |Sample { term, kind, rank }| plain(member, path, Some(term), kind, rank);
        samples.into_iter().map(variation).collect()
    }

    /// The validation error that values for the attribute at `path` are to be taken from.
    pub(super) fn error_at(&self, path: &str) -> Option<&str> {
        self.refusal.filter(|refusal| refusal.path == path).map(|refusal| refusal.error)
    }

    /// Whether a reference that the example sets may be respelled, or be given a made-up name. With
    /// no name of its own, the object may go by that reference, and another would be another object.
    pub(super) fn may_vary_references(&self) -> bool {
        !self.example.is_as_written()
    }

    pub(super) fn values(
        &self,
        member: Member<'_>,
        ty: &Type,
        now: Option<&Term>,
        path: &str,
    ) -> Vec<Sample> {
        let policy = self.policy;
        let value = now.and_then(Term::as_plain);
        let meaning = || Meaning::guess(member, value.and_then(Value::as_str));
        let is_text = || meaning() == Meaning::Text;
        let is_set_reference = || value.is_some() && meaning() == Meaning::Reference;
        if let Some(Term::Reference(expression)) = now {
            let pins = self.pins.filter(|_| self.may_vary_references() && !member.is_secret());
            let spellings = pins.map(|pins| respellings::of_reference(member, expression, pins));
            return spellings.unwrap_or_default();
        }
        match (ty, self.error_at(path)) {
            (Type::String | Type::Dynamic, _)
                if is_set_reference() && !self.may_vary_references() =>
            {
                Vec::new()
            }
            // The probe does not look at a secret's value, which may be an address.
            _ if matches!(now, Some(Term::Secret(_))) && !(member.is_secret() && is_text()) => {
                Vec::new()
            }
            (Type::Bool, _) => samples::flags(value.and_then(Value::as_bool)),
            (Type::Number, None) => samples::numbers(value.and_then(Value::as_number), policy),
            (Type::Number, Some(error)) => {
                samples::limits(error, value.and_then(Value::as_number), policy)
            }
            (Type::String, Some(error)) if is_text() => samples::choices(member, error, policy),
            (Type::String | Type::Dynamic, _) if now.is_none() || value.is_some() => {
                samples::strings(member, now.and_then(Term::as_str), policy)
            }
            (Type::List(element) | Type::Set(element), _) => self.lists(member, element, now, path),
            (Type::Map(element), _) => self.maps(member, element, now, path),
            _ => Vec::new(),
        }
    }

    fn nested(
        &self,
        member: Member<'_>,
        nesting: Nesting,
        block: &Block,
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
        let other = inner.iter().find(|variation| variation.kind == VariationKind::Other);
        let second = other.map_or(first.clone(), |variation| variation.applied_to(&first));

        let mut shapes = vec![(whole.clone(), VariationKind::Other, 1)];
        let room = member.owner.blocks().get(member.name).and_then(|nested| nested.max_items);
        if !nesting.is_single() && room.is_none_or(|most| whole.len() < most) {
            shapes.push((
                [&whole[..], std::slice::from_ref(&second)].concat(),
                VariationKind::Other,
                1,
            ));
            shapes.push(([&[second], &whole[..]].concat(), VariationKind::Other, 2));
            shapes.push((
                [&whole[..], std::slice::from_ref(&first)].concat(),
                VariationKind::Odd,
                3,
            ));
        }
        if !rest.is_empty() && nesting != Nesting::Map {
            shapes.push((whole.iter().rev().cloned().collect(), VariationKind::Respelled, 1));
        }
        let is_pinned = self.is_pinned(member, current, path);
        if !rest.is_empty() && !is_pinned {
            shapes.push((rest.clone(), VariationKind::Other, 2));
        }
        if !nesting.is_single() && member.attribute().is_some() && !is_pinned {
            shapes.push((Vec::new(), VariationKind::Zero, 2));
        }
        let shaped = |(all, kind, rank)| plain(member, path, Some(collect(all)), kind, rank);
        let wrapped = inner.into_iter().map(|inner| {
            let rank = inner.rank + u8::from(current.is_none());
            let wrap = |object| collect([&[object], &rest[..]].concat());
            Variation { rank, ..inner.wrapped(member.name, &first, wrap) }
        });
        shapes.into_iter().map(shaped).chain(wrapped).collect()
    }
}

/// Whether the attribute is the id, or is set to say which field is. Under any other value, even
/// the default, the provider would go by a field that is not the run's own.
fn is_the_id(path: &str, term: Option<&Term>) -> bool {
    path == "id" || (is_id_pointer(path) && term.is_some())
}

fn plain(
    member: Member<'_>,
    path: &str,
    term: Option<Term>,
    kind: VariationKind,
    rank: u8,
) -> Variation {
    let later = term.as_ref().map(|term| unknown_forms(member, term)).unwrap_or_default();
    Variation {
        member: member.name.clone(),
        path: path.into(),
        term,
        partner: None,
        later,
        kind,
        rank,
    }
}

/// `whole` unknown until apply, and then with only its first element unknown, where each of those
/// can be written.
fn unknown_forms(member: Member<'_>, whole: &Term) -> Vec<Term> {
    let later = |term: &Term| Term::Later(Box::new(term.clone()));
    if let Some(nested) = member.owner.blocks().get(member.name) {
        let is_writable = fits_dynamic_block(&nested.block, whole);
        return if is_writable { vec![later(whole)] } else { Vec::new() };
    }
    let mut forms = vec![later(whole)];
    match whole {
        Term::List(items) if let Some((first, rest)) = items.split_first() => {
            forms.push(Term::List([&[later(first)], rest].concat()));
        }
        Term::Map(entries) if member.nested().is_none() => {
            if let Some((key, entry)) = entries.first_key_value() {
                forms.push(Term::Map(with(entries, key, Some(later(entry)))));
            }
        }
        _ => {}
    }
    forms
}

/// Whether the blocks all set the same attributes and hold no blocks, as one `content` demands.
fn fits_dynamic_block(schema: &Block, blocks: &Term) -> bool {
    let Term::List(items) = blocks else { return false };
    let keys = |item: &Term| Some(Vec::from_iter(item.as_map()?.keys().cloned()));
    let first = items.first().and_then(keys).unwrap_or_default();
    let is_flat = first.iter().all(|key| !schema.blocks().contains(key));
    is_flat && items.iter().all(|item| keys(item).as_ref() == Some(&first))
}

fn objects(nesting: Nesting, term: Option<&Term>) -> Vec<&Arguments> {
    match term {
        Some(Term::Map(only)) if nesting.is_single() => vec![only],
        Some(Term::Map(labelled)) => labelled.values().filter_map(Term::as_map).collect(),
        Some(Term::List(items)) => items.iter().filter_map(Term::as_map).collect(),
        _ => Vec::new(),
    }
}

/// Whether the variation only reorders what the example has, changes its case, lays a document out
/// in another way, or respells a reference. An API might not know a synonym, and take its default.
fn keeps_meaning(variation: &Variation, current: Option<&Term>) -> bool {
    let (Some(current), Some(varied)) = (current, &variation.term) else { return false };
    let texts = |term: &Term| {
        let leaves = term.leaves().into_iter();
        let texts = leaves.filter_map(Term::as_str).filter(|text| !is_document(text));
        texts.map(str::to_lowercase).collect::<BTreeSet<_>>()
    };
    variation.kind == VariationKind::Respelled
        && !variation.path.contains('.')
        && texts(current) == texts(varied)
}
