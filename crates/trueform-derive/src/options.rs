//! Reading `#[tf(...)]`.

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Expr, ExprLit, Ident, Lit, LitStr, Member, Meta, Token, parenthesized, token,
};

/// Every mistake found so far.
#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn add(&mut self, span: Span, message: impl std::fmt::Display) {
        self.0.push(syn::Error::new(span, message));
    }

    pub(crate) fn into_tokens(self) -> TokenStream {
        self.0.into_iter().map(syn::Error::into_compile_error).collect()
    }
}

/// How an option is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Flag,
    Value,
    FlagOrValue,
    Text,
    /// `option(a, b)` or `option = a`, naming fields.
    Names,
    /// Likewise, where a name may go on to an attribute inside the field, as `a.b` does.
    Paths,
    /// `option = function(a, &b)`, naming fields.
    Call,
    /// `option` or `option(a = x, b = y)`.
    Settings,
    TextOrSettings,
    /// `option(0 = function, 1 = function)`.
    Upgrades,
    /// `option(a, b = function, c(2) = function)`, naming resource types and their versions.
    Moves,
}

/// An option's name, its form, and an example for messages.
pub(crate) type Spec = (&'static str, Form, &'static str);

/// One option, as it was written.
pub(crate) struct Entry {
    pub(crate) name: Ident,
    pub(crate) value: Option<Expr>,
    pub(crate) list: Vec<Expr>,
}

/// A function and the fields that it is called with, each by value or by reference.
pub(crate) struct Call<'a> {
    pub(crate) function: &'a Expr,
    pub(crate) arguments: Vec<(&'a Ident, bool)>,
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut entry = Self { name: Ident::parse_any(input)?, value: None, list: Vec::new() };
        if input.parse::<Option<Token![=]>>()?.is_some() {
            entry.value = Some(input.parse()?);
        } else if input.peek(token::Paren) {
            let list;
            parenthesized!(list in input);
            entry.list.extend(Punctuated::<Expr, Token![,]>::parse_terminated(&list)?);
        }
        Ok(entry)
    }
}

impl Entry {
    pub(crate) fn span(&self) -> Span {
        self.name.span()
    }

    pub(crate) fn text(&self) -> Option<&LitStr> {
        as_text(self.value.as_ref()?)
    }

    pub(crate) fn names(&self) -> Vec<&Ident> {
        self.value.iter().chain(&self.list).filter_map(as_ident).collect()
    }

    /// Each field that is named, with the attributes inside it that follow.
    pub(crate) fn paths(&self) -> Vec<(&Ident, Vec<String>)> {
        self.value.iter().chain(&self.list).filter_map(as_path).collect()
    }

    pub(crate) fn call(&self) -> Option<Call<'_>> {
        let Some(Expr::Call(call)) = &self.value else { return None };
        let arguments = call.args.iter().map(|argument| match argument {
            Expr::Reference(reference) => Some((as_ident(&reference.expr)?, true)),
            _ => Some((as_ident(argument)?, false)),
        });
        Some(Call { function: &call.func, arguments: arguments.collect::<Option<_>>()? })
    }

    pub(crate) fn settings(&self) -> Vec<(&Ident, &Expr)> {
        let settings = self.list.iter().filter_map(|item| match item {
            Expr::Assign(setting) => Some((as_ident(&setting.left)?, &*setting.right)),
            _ => None,
        });
        settings.collect()
    }

    pub(crate) fn upgrades(&self) -> Vec<(u64, &Expr)> {
        let upgrades = self.list.iter().filter_map(|item| match item {
            Expr::Assign(upgrade) => Some((as_integer(&upgrade.left)?, &*upgrade.right)),
            _ => None,
        });
        upgrades.collect()
    }

    /// Each type, with its version and any function that converts it.
    pub(crate) fn moves(&self) -> Vec<(String, u64, Option<&Expr>)> {
        let moves = self.list.iter().filter_map(|item| {
            let (source, function) = match item {
                Expr::Assign(assignment) => (&*assignment.left, Some(&*assignment.right)),
                _ => (item, None),
            };
            let (name, version) = match source {
                Expr::Call(call) if call.args.len() == 1 => {
                    (&*call.func, as_integer(&call.args[0])?)
                }
                _ => (source, 0),
            };
            Some((as_ident(name)?.unraw().to_string(), version, function))
        });
        moves.collect()
    }

    fn has_form(&self, form: Form) -> bool {
        let parts = usize::from(self.value.is_some()) + self.list.len();
        match form {
            Form::Flag => parts == 0,
            Form::Value => self.value.is_some(),
            Form::FlagOrValue => self.list.is_empty(),
            Form::Text => self.text().is_some(),
            Form::Names => parts > 0 && self.names().len() == parts,
            Form::Paths => parts > 0 && self.paths().len() == parts,
            Form::TextOrSettings => self.text().is_some() || self.settings().len() == parts,
            Form::Call => self.call().is_some(),
            Form::Settings => self.settings().len() == parts,
            Form::Upgrades => parts > 0 && self.upgrades().len() == parts,
            Form::Moves => parts > 0 && self.moves().len() == parts,
        }
    }
}

fn as_path(expr: &Expr) -> Option<(&Ident, Vec<String>)> {
    let Expr::Field(access) = expr else { return Some((as_ident(expr)?, Vec::new())) };
    let Member::Named(name) = &access.member else { return None };
    let (field, mut inside) = as_path(&access.base)?;
    inside.push(name.unraw().to_string());
    Some((field, inside))
}

pub(crate) fn as_text(expr: &Expr) -> Option<&LitStr> {
    if let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = expr { Some(text) } else { None }
}

pub(crate) fn as_ident(expr: &Expr) -> Option<&Ident> {
    if let Expr::Path(path) = expr { path.path.get_ident() } else { None }
}

pub(crate) fn as_integer(expr: &Expr) -> Option<u64> {
    let Expr::Lit(ExprLit { lit: Lit::Int(integer), .. }) = expr else { return None };
    integer.base10_parse().ok()
}

/// The well-formed options of one item.
#[derive(Default)]
pub(crate) struct Options(Vec<Entry>);

/// These may be given several times.
const REPEATABLE: [&str; 5] =
    ["validate", "exactly_one_of", "at_least_one_of", "conflicts_with", "requires"];

impl Options {
    /// `elsewhere` says what to write for an option that exists, but not in this place or spelling.
    pub(crate) fn parse(
        attributes: &[Attribute],
        specs: &[Spec],
        elsewhere: impl Fn(&str) -> Option<String>,
        errors: &mut Errors,
    ) -> Self {
        let mut options = Self(Vec::new());
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("tf")) {
            let entries =
                attribute.parse_args_with(Punctuated::<Entry, Token![,]>::parse_terminated);
            let entries = match entries {
                Ok(entries) => entries,
                Err(error) => {
                    errors.0.push(error);
                    continue;
                }
            };
            for entry in entries {
                let name = entry.name.to_string();
                let mistake = match specs.iter().find(|(known, ..)| *known == name) {
                    None => elsewhere(&name).unwrap_or_else(|| {
                        let known = specs.iter().map(|(known, ..)| (*known).to_owned());
                        format!("there is no option `{name}`; {}", suggest(&name, known, "options"))
                    }),
                    Some((_, form, example)) if !entry.has_form(*form) => {
                        format!("write this option as `{example}`")
                    }
                    Some(_) if options.has(&name) && !REPEATABLE.contains(&name.as_str()) => {
                        format!("`{name}` is given twice; keep one")
                    }
                    Some(_) => {
                        options.0.push(entry);
                        continue;
                    }
                };
                errors.add(entry.span(), mistake);
            }
        }
        options
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        self.iter().find(|entry| entry.name == name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.text().map(LitStr::value)
    }

    /// Drops an option that has been reported, so that the code for it adds no second error.
    pub(crate) fn discard(&mut self, names: &[String]) {
        self.0.retain(|entry| !names.iter().any(|name| entry.name == name));
    }
}

/// The nearest of `known` to `name`, or all of them.
pub(crate) fn suggest(name: &str, known: impl Iterator<Item = String>, plural: &str) -> String {
    let known: Vec<_> = known.collect();
    // `trueform-value` has this too, but a macro that used it would have it built a second time.
    let most_edits = (name.len() / 3).clamp(1, 3);
    let distances = known.iter().map(|known| (strsim::osa_distance(name, known), known));
    match distances.filter(|(edits, _)| (1..=most_edits).contains(edits)).min() {
        Some((_, nearest)) => format!("did you mean `{nearest}`?"),
        None => format!("the {plural} are `{}`", known.join("`, `")),
    }
}

/// The doc comment, as Markdown.
pub(crate) fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => {
            as_text(&pair.value).map(LitStr::value)
        }
        _ => None,
    });
    let lines: Vec<_> =
        lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect();
    lines.join("\n").trim().to_owned()
}
