//! The forms that an import id may have: those that a text spells out, and those that are usual.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;
use trueform_contract::Presence;
use trueform_value::{Text, Type};

use crate::examples::Example;
use crate::examples::naming::Naming;
use crate::meaning::identity::is_id_of;
use crate::meaning::{Meaning, is_document};
use crate::term::{Member, Term};
use crate::trials::{ImportForm, Piece};
use crate::words::{pattern, words};

/// The commonest first.
const SEPARATORS: [&str; 6] = ["/", ":", ",", ".", "|", "_"];
/// An id that nothing spells out is guessed from at most this many parents, in every order.
const MAX_PARENTS: usize = 3;
/// An id that ends with its parents is as unlikely as one with this many parts more.
const PARENTS_LAST: usize = 2;

/// The usual forms, the likeliest first.
pub(super) fn usual_forms(example: &Example) -> Vec<ImportForm> {
    let attributes = example.schema.block.attributes();
    let own = own_parts(example);
    let parents = parents(example);
    let mut all: Vec<_> = own.iter().map(|name| joined(&[name], "")).collect();
    // An object that is only a value is imported by that value.
    if example.naming == Naming::Needless {
        let outputs = attributes.iter().filter(|(_, attribute)| {
            attribute.presence == Presence::Computed && attribute.ty() == Type::String
        });
        all.extend(outputs.map(|(name, _)| joined(&[name], "")));
    }

    // Each is a sequence of attributes, and how unusual that sequence is.
    let mut sequences = Vec::new();
    for order in arrangements(&parents) {
        for name in &own {
            sequences.push(([&order[..], &[name]].concat(), order.len()));
            sequences.push(([&[name], &order[..]].concat(), order.len() + PARENTS_LAST));
        }
        // A link between objects goes by them alone. With fewer, it could be another's link.
        if example.names().next().is_none() && order.len() == parents.len() {
            sequences.push((order, 1));
        }
    }
    let mut ranked = Vec::new();
    for (rarity, separator) in SEPARATORS.into_iter().enumerate() {
        let forms = sequences.iter().map(|(names, rank)| (rank + rarity, joined(names, separator)));
        ranked.extend(forms);
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    all.extend(ranked.into_iter().map(|(_, form)| form));
    all
}

/// The attributes that may tell the object from others of the same parents.
fn own_parts(example: &Example) -> Vec<Text> {
    let attributes = example.schema.block.attributes();
    let is_number = |name: &&Text| is_id_of(&example.name.type_name, name) || &***name == "number";
    let outputs = attributes.iter().filter(|(_, attribute)| attribute.presence.is_computed());
    let numbers = outputs.map(|(name, _)| name).filter(is_number);
    let mut all = vec![Text::from("id")];
    all.extend(example.names().chain(numbers).cloned());
    // An example that keeps the name it was written with has no other.
    if example.is_as_written() {
        all.push("name".into());
    }
    all.retain(|name| attributes.contains(name));
    all
}

/// The arguments that may say where the object is, the likeliest first.
pub(super) fn parents(example: &Example) -> Vec<Text> {
    let own = own_parts(example);
    let mut ranked = Vec::new();
    for member in Member::inputs(&example.schema.block) {
        let Some(term) = example.arguments.get(member.name) else { continue };
        let ty = member.attribute().map(|attribute| attribute.ty());
        if !matches!(ty, Some(Type::String | Type::Number))
            || member.is_secret()
            || own.contains(member.name)
            || term.as_str().is_some_and(is_document)
        {
            continue;
        }
        let rank = match (term, Meaning::guess(member, term.as_str())) {
            (Term::Reference(_), _) => 0,
            (_, Meaning::Reference | Meaning::Place) => 1,
            _ if member.is_required() && ty == Some(Type::String) => 2,
            _ => continue,
        };
        ranked.push((rank, member.name.clone()));
    }
    ranked.sort();
    ranked.truncate(MAX_PARENTS);
    ranked.into_iter().map(|(_, name)| name).collect()
}

/// Every sequence of one or more of `names` in which none is repeated.
fn arrangements(names: &[Text]) -> Vec<Vec<&Text>> {
    let mut all = vec![Vec::new()];
    let mut next = 0;
    while let Some(start) = all.get(next).cloned() {
        let unused = names.iter().filter(|name| !start.contains(name));
        all.extend(unused.map(|name| [&start[..], &[name]].concat()));
        next += 1;
    }
    all.remove(0);
    all
}

fn joined(names: &[&Text], separator: &str) -> ImportForm {
    let pieces = names
        .iter()
        .flat_map(|&name| [Piece::Literal(separator.into()), Piece::Attribute(name.clone())]);
    ImportForm(pieces.skip(1).collect())
}

/// The forms that an error or a description spells out, the longest first. They may be written as
/// `zones/{zone}/keys/{name}`, `<zone name>:<id>`, `DATABASE.ROLE` or a regular expression.
pub(super) fn spelled_forms(text: &str, example: &Example) -> Vec<ImportForm> {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\(\?P?<(\w+)>[^)]*\)"));
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:<[\w -]+>|\S)+"));
    let text = GROUP.replace_all(text, "{$1}");
    let mut forms = Vec::new();
    for word in WORD.find_iter(&text) {
        let word = word.as_str().trim_start_matches(['"', '\'', '`', '(', '^']);
        let word = word.trim_end_matches(['"', '\'', '`', ')', '$', '.', ',', ':', ';']);
        let Some(form) = form_of(word, example) else { continue };
        // An id may end before parts that the object does not set.
        let may_be_unset = |piece: &Piece| match piece {
            Piece::Literal(_) => false,
            Piece::Attribute(name) | Piece::Elements(name) => {
                Member::find(&example.schema.block, name)
                    .is_some_and(|member| member.presence() == Presence::Optional)
            }
        };
        let mut pieces = &form.0[..];
        forms.push(form.clone());
        while let [start @ .., Piece::Literal(_), last] = pieces
            && !start.is_empty()
            && may_be_unset(last)
        {
            forms.push(ImportForm(start.into()));
            pieces = start;
        }
    }
    forms.sort_by_key(|form| Reverse(form.0.len()));
    forms
}

fn form_of(word: &str, example: &Example) -> Option<ImportForm> {
    static BRACKETED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\$?\{+([\w-]+)\}+|<([\w -]+)>|\[([\w-]+)\]"));
    static BARE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+(?:-\w+)*)"));
    let is_bracketed = BRACKETED.is_match(word);
    let placeholder = if is_bracketed { &BRACKETED } else { &BARE };
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in placeholder.captures_iter(word) {
        let (whole, [name]) = (found.get(0)?, found.extract().1);
        pieces.push(Piece::Literal(word[done..whole.start()].into()));
        pieces.push(piece_for(name, example)?);
        done = whole.end();
    }
    pieces.push(Piece::Literal(word[done..].into()));
    pieces.retain(|piece| *piece != Piece::Literal(String::new()));
    // One bare word is more likely a word of the sentence.
    if is_bracketed || pieces.len() > 2 { Some(ImportForm(pieces)) } else { None }
}

/// The attribute that a placeholder means, as `repo` or `RepositoryName` may mean `repository`.
fn piece_for(placeholder: &str, example: &Example) -> Option<Piece> {
    /// A shorter start would fit too many attributes.
    const MIN_ABBREVIATION: usize = 3;
    let attributes = example.schema.block.attributes();
    let name = words(placeholder).join("_");
    let (stem, ending) = match name.rsplit_once('_') {
        Some((stem, ending @ ("id" | "name"))) => (stem, ending),
        _ => (&*name, "name"),
    };
    let mut spellings = vec![name.clone()];
    if example.name.type_name.ends_with(&format!("_{stem}")) {
        spellings.push(ending.into());
    }
    spellings.extend([stem.into(), format!("{stem}_name"), format!("{stem}_id")]);
    let abbreviated = || {
        let mut longer = attributes.iter().filter(|(known, _)| known.starts_with(stem));
        longer.find(|(known, _)| {
            stem.len() >= MIN_ABBREVIATION && example.arguments.contains_key(*known)
        })
    };
    let exact = spellings.iter().find_map(|spelling| attributes.entry(spelling));
    let (name, attribute) = exact.or_else(abbreviated)?;
    match attribute.ty() {
        _ if attribute.sensitive => None,
        Type::List(_) | Type::Set(_) => Some(Piece::Elements(name.clone())),
        _ => Some(Piece::Attribute(name.clone())),
    }
}
