//! Lists, sets and maps worth trying.

use trueform_value::{Type, Value};

use super::VariationKind::{Odd, Other, Respelled, Zero};
use super::Varier;
use super::restraint::reach;
use super::samples::{self, Sample};
use crate::mark::MARK;
use crate::meaning::Meaning;
use crate::term::{Arguments, Member, Term, with};

/// Of the values that an element may have, this many are tried alone.
const MAX_SINGLES: usize = 12;

impl Varier<'_> {
    pub(super) fn lists(
        &self,
        member: Member<'_>,
        of: &Type,
        now: Option<&Term>,
        path: &str,
    ) -> Vec<Sample> {
        let items = if let Some(Term::List(items)) = now { &items[..] } else { &[] };
        let mut all = Vec::new();
        let mut add =
            |items: Vec<Term>, kind, rank| all.push(Sample::new(Term::List(items), kind, rank));
        if items.len() > 1 {
            add(items.iter().rev().cloned().collect(), Respelled, 1);
        }
        let mut samples = self.values(member, of, items.first(), path);
        samples.retain(|sample| !items.contains(&sample.term));
        let with_first = |term: Term| [term].into_iter().chain(items.iter().skip(1).cloned());
        if !items.is_empty() {
            for sample in samples.extract_if(.., |sample| sample.kind == Respelled) {
                add(with_first(sample.term).collect(), Respelled, sample.rank);
            }
        }

        let is_restrained = reach(member, now).is_some();
        let first_text = items.first().and_then(Term::as_str);
        let takes_names = *of == Type::String
            && items.iter().all(|item| samples::takes_made_up_names(member, item.as_str()))
            && samples::takes_made_up_names(member, first_text);
        if is_restrained && now.is_some() {
            // What the example refers to stays, and only names of nothing are added.
            if takes_names && self.may_vary_references() && !items.is_empty() {
                add([items, &[Term::text(MARK)]].concat(), Other, 2);
                for Sample { term, rank, .. } in samples::awkward_elements() {
                    add([items, &[term]].concat(), Odd, rank);
                }
            }
            return all;
        }

        let (ordinary, awkward): (Vec<_>, Vec<_>) =
            samples.into_iter().partition(|sample| sample.kind == Other);
        let mut others: Vec<_> = ordinary.into_iter().map(|sample| sample.term).collect();
        let is_free_text = others.first().and_then(Term::as_str) == Some(MARK);
        if is_free_text {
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
        if is_free_text {
            for Sample { term, rank, .. } in samples::awkward_elements() {
                add([items, &[term]].concat(), Odd, rank);
            }
        }
        for Sample { term, rank, .. } in awkward {
            add(with_first(term).collect(), Odd, rank + 1);
        }
        if *of == Type::String && Meaning::guess(member, first_text) == Meaning::Text {
            all.extend(self.selections(member, path));
        }
        all
    }

    /// Selections of the values that the description or an error lists. An API may have a short name
    /// for all of them, take one for a whole family, or drop one that another implies.
    fn selections(&self, member: Member<'_>, path: &str) -> Vec<Sample> {
        let text = self.error_at(path).unwrap_or(member.description());
        let choices = samples::all_choices(member, text, self.policy);
        if choices.len() < 2 {
            return Vec::new();
        }
        let every_other = |start| choices.iter().skip(start).step_by(2).cloned().collect();
        let several = [choices.clone(), every_other(0), every_other(1)];
        let singles = choices.iter().take(MAX_SINGLES).map(|choice| (vec![choice.clone()], 3));
        let all = several.into_iter().map(|items| (items, 2)).chain(singles);
        all.map(|(items, rank)| Sample::new(Term::List(items), Other, rank)).collect()
    }

    pub(super) fn maps(
        &self,
        member: Member<'_>,
        of: &Type,
        now: Option<&Term>,
        path: &str,
    ) -> Vec<Sample> {
        let entries = now.and_then(Term::as_map).cloned().unwrap_or_default();
        let samples = self.values(member, of, None, path);
        let Some((first, others)) = samples.split_first() else { return Vec::new() };
        let set =
            |key: &str, term: &Term| Term::Map(with(&entries, &key.into(), Some(term.clone())));
        let mut all = vec![
            Sample::new(set("probe", &first.term), Other, 1),
            Sample::new(set("Probe Key", &first.term), Odd, 3),
            Sample::new(set("probe.key", &first.term), Odd, 4),
            Sample::new(set("probe", &Term::Plain(Value::null(of.clone()))), Odd, 3),
        ];
        for sample in others.iter().filter(|sample| sample.rank <= 2) {
            all.push(Sample::new(set("probe", &sample.term), Odd, sample.rank + 2));
        }
        if reach(member, now).is_some() {
            return all;
        }
        all.push(Sample::new(Term::Map(Arguments::new()), Zero, 2));
        if let Some((key, entry)) = entries.first_key_value() {
            all.push(Sample::new(Term::Map(with(&entries, key, None)), Other, 2));
            // An API may take only the keys that it knows, such as the example's.
            for sample in self.values(member, of, Some(entry), path) {
                if sample.rank <= 2 && matches!(sample.kind, Other | Respelled) {
                    all.push(Sample::new(set(key, &sample.term), sample.kind, sample.rank + 1));
                }
            }
        }
        all
    }
}
