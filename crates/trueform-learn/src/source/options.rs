//! The `#[tf(...)]` attributes of one field or struct, and where each option is in its file.

use std::ops::Range;

use proc_macro2::{Group, TokenTree};
use syn::spanned::Spanned;
use syn::{Attribute, LitStr, Meta};

/// One option, such as `range = 1..=5`.
pub(crate) struct Entry {
    pub(crate) name: String,
    /// What follows the name, less any `=`, such as `1..=5` or `(a, b)`.
    pub(crate) value: String,
    pub(super) range: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Options {
    entries: Vec<Entry>,
    /// The last `#[tf(...)]`.
    pub(super) last_attribute: Range<usize>,
}

impl Options {
    /// `text` is the file that `attributes` were parsed from.
    pub(super) fn read(attributes: &[Attribute], text: &str) -> Self {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("tf")) {
            let Meta::List(list) = &attribute.meta else { continue };
            let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
            let is_comma = |token: &_| matches!(token, TokenTree::Punct(it) if it.as_char() == ',');
            options.entries.extend(tokens.split(is_comma).filter_map(|it| Entry::read(it, text)));
            options.last_attribute = attribute.span().byte_range();
        }
        options
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// The value of an option that is a string.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let literal: LitStr = syn::parse_str(&self.get(name)?.value).ok()?;
        Some(literal.value())
    }

    /// The string that `key` has inside an option, as `update` has in `rest(update = "PUT")`.
    pub(crate) fn setting(&self, name: &str, key: &str) -> Option<String> {
        let group: Group = syn::parse_str(&self.get(name)?.value).ok()?;
        let tokens: Vec<_> = group.stream().into_iter().collect();
        tokens.windows(3).find_map(|window| match window {
            [TokenTree::Ident(ident), _, TokenTree::Literal(literal)] if ident == key => {
                syn::parse_str::<LitStr>(&literal.to_string()).ok().map(|text| text.value())
            }
            _ => None,
        })
    }

    pub(super) fn last(&self) -> Option<&Entry> {
        self.entries.last()
    }
}

impl Entry {
    fn read(tokens: &[TokenTree], text: &str) -> Option<Self> {
        let name = tokens.first()?;
        let name_range = name.span().byte_range();
        let end = tokens.last()?.span().byte_range().end;
        let value = text.get(name_range.end..end)?.trim_start().trim_start_matches('=').trim();
        Some(Self { name: name.to_string(), value: value.into(), range: name_range.start..end })
    }
}
