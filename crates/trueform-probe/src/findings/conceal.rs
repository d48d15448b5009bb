//! Moving whatever may not be published out of a finding's configurations, and into variables.
//!
//! Every argument passes through here on its way to a file, whichever step of the run made it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use trueform_contract::{Block, Nesting};
use trueform_os::path::{canonicalize, slashed};
use trueform_value::{Text, Type, Value};

use super::file_calls::{movable_calls, with_absolute_paths};
use crate::hcl::{Writer, references_in};
use crate::mark::has_mark;
use crate::meaning::identity::is_id_pointer;
use crate::places::{Form, Place, edit_leaves, visit_leaves};
use crate::secrets::Redactor;
use crate::term::{Arguments, Term, add_variable};
use crate::words::is_named;

/// Arguments that name a file to read. A `path` is as often that of an API.
const LOCAL_FILES: &str = "file filename dir directory folder source src";

pub(super) struct Concealer<'a> {
    pub(super) redactor: &'a Redactor,
    /// The absolute path that the configuration's relative paths start from.
    pub(super) base_dir: &'a Path,
    /// The value of each [`Term::Secret`], to which more are added.
    pub(super) variables: BTreeMap<Text, Value>,
}

impl Concealer<'_> {
    /// The arguments of the block `owner`, with no secret in them.
    pub(super) fn arguments(&mut self, owner: &str, schema: &Block, all: &Arguments) -> Arguments {
        let redactor = self.redactor;
        self.conceal(owner, schema, all, &|place, text| {
            // A password that the probe has made up is part of what shows the fault.
            let is_made_up = place.is_secret && !text.contains('"') && has_mark(text);
            !is_made_up && redactor.finds_any(text)
        })
    }

    /// The settings of a provider, with no text in them. They describe the user's account, and a
    /// schema does not mark a token in a header or a URL.
    pub(super) fn settings(&mut self, owner: &str, schema: &Block, all: &Arguments) -> Arguments {
        let redactor = self.redactor;
        self.conceal(owner, schema, all, &|place, text| {
            // These say how the API works, and nobody could guess them.
            let is_protocol =
                is_id_pointer(place.member.name) || place.member.name.ends_with("_method");
            (place.form == Form::Value && !is_protocol) || redactor.finds_any(text)
        })
    }

    fn conceal(
        &mut self,
        owner: &str,
        schema: &Block,
        arguments: &Arguments,
        is_private: &dyn Fn(Place<'_>, &str) -> bool,
    ) -> Arguments {
        let mut arguments = arguments.clone();
        self.conceal_keys(owner, schema, &mut arguments);
        edit_leaves(schema, &arguments, &mut |place, leaf| {
            let label = [owner, place.member.name].into_iter().chain(place.key);
            let label =
                label.filter(|part| !self.redactor.finds_any(part)).collect::<Vec<_>>().join(".");
            match (place.form, leaf) {
                (Form::Value, Term::Reference(text)) => {
                    let has_text = text.contains('"') || text.contains("<<");
                    let is_secret = place.is_secret || text.contains("sensitive(");
                    let is_private = has_text && (is_secret || is_private(place, text));
                    let leaf = Term::Reference(with_absolute_paths(text, self.base_dir).into());
                    let ty = place.member.attribute().map(|attribute| attribute.ty());
                    Some(if is_private { self.template(&label, &leaf, ty) } else { leaf })
                }
                (Form::Value, _) => self.value(&label, place, leaf, is_private),
                (Form::Key | Form::Rigid, _) => None,
            }
        })
    }

    /// A key cannot be a variable by itself, so an attribute with a secret key becomes one.
    fn conceal_keys(&mut self, owner: &str, schema: &Block, arguments: &mut Arguments) {
        for (name, term) in arguments {
            let label = format!("{owner}.{name}");
            if let Some(nested) = schema.blocks().get(name) {
                for block in blocks_in(term, nested.nesting) {
                    self.conceal_keys(&label, &nested.block, block);
                }
            } else if self.has_secret_key(schema, name, term) {
                let known = term.known();
                let whole = self.template(&label, &known, None);
                *term = if *term == known { whole } else { Term::Later(whole.into()) };
            }
        }
    }

    fn has_secret_key(&self, schema: &Block, name: &Text, term: &Term) -> bool {
        let mut is_found = false;
        visit_leaves(schema, &[(name.clone(), term.clone())].into(), &mut |place, leaf| {
            is_found |= place.form != Form::Value
                && leaf.as_str().is_some_and(|key| self.redactor.finds_any(key));
        });
        is_found
    }

    fn value(
        &mut self,
        label: &str,
        place: Place<'_>,
        leaf: &Term,
        is_private: &dyn Fn(Place<'_>, &str) -> bool,
    ) -> Option<Term> {
        let value = leaf.as_plain()?;
        let Some(text) = value.as_str() else {
            let number = value.as_number()?.to_string();
            let is_private = is_private(Place { form: Form::Rigid, ..place }, &number);
            return if is_private { Some(self.variable(label, value.clone())) } else { None };
        };
        if let Some(path) = self.local_file(place, text) {
            return Some(self.variable(label, Value::string(path)));
        }
        if text.is_empty() || !is_private(place, text) {
            return None;
        }
        Some(if has_mark(text) {
            self.template(label, leaf, Some(Type::String))
        } else {
            self.variable(label, value.clone())
        })
    }

    /// The absolute path of a file that is read, since a script works in a folder of its own.
    fn local_file(&self, place: Place<'_>, text: &str) -> Option<String> {
        let name = place.member.name;
        let is_file = is_named(name, LOCAL_FILES) || name.ends_with("config_path");
        if !is_file || place.key.is_some() || text.is_empty() || Path::new(text).is_absolute() {
            return None;
        }
        canonicalize(self.base_dir.join(text)).ok().map(slashed)
    }

    fn variable(&mut self, label: &str, value: Value) -> Term {
        Term::Secret(add_variable(&mut self.variables, label, value))
    }

    /// The parts of `expression` that stay outside its template, in order: references, so that a CLI
    /// can see what depends on what, and calls that read files, which no template may make.
    fn outer_parts(&self, expression: &str) -> Vec<Range<usize>> {
        let mut parts = references_in(expression).unwrap_or_default();
        let mut calls = movable_calls(expression, &parts);
        calls.retain(|range| {
            let call = &expression[range.clone()];
            !call.contains("sensitive(") && !self.redactor.finds_any(call)
        });
        parts.extend(calls);
        parts.sort_by_key(|range| (range.start, Reverse(range.end)));
        parts.dedup_by(|next, kept| next.start < kept.end);
        parts
    }

    /// Puts the expression for `term` in a variable, as a template.
    fn template(&mut self, label: &str, term: &Term, ty: Option<Type>) -> Term {
        let mut text = Writer::portable().expression(term);
        let mut inputs = Vec::new();
        for (number, range) in self.outer_parts(&text).into_iter().enumerate().rev() {
            inputs.push(format!("input_{number} = {}", &text[range.clone()]));
            text.replace_range(range, &format!("input_{number}"));
        }
        inputs.reverse();
        let is_string = ty == Some(Type::String);
        let text =
            if is_string { format!("${{{text}}}") } else { format!("${{jsonencode({text})}}") };
        let name = add_variable(&mut self.variables, label, Value::string(text));
        let rendered = format!("templatestring(var.{name}, {{ {} }})", inputs.join(", "));
        Term::Reference(if is_string { rendered } else { format!("jsondecode({rendered})") }.into())
    }
}

/// The arguments of each nested block that `term` stands for.
fn blocks_in(term: &mut Term, nesting: Nesting) -> Vec<&mut Arguments> {
    let each = |block| blocks_in(block, Nesting::Single);
    match term {
        Term::Later(inner) => blocks_in(inner, nesting),
        Term::List(blocks) => blocks.iter_mut().flat_map(each).collect(),
        Term::Map(members) => match nesting {
            Nesting::Map => members.values_mut().flat_map(each).collect(),
            _ => vec![members],
        },
        _ => Vec::new(),
    }
}
