//! The settings of `#[tf(rest)]`, checked.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Expr;
use syn::spanned::Spanned;

use crate::field::Field;
use crate::model::Model;
use crate::options::{Entry, Errors, as_ident, as_text, suggest};
use crate::types;

const SETTINGS: [&str; 13] = [
    "path",
    "create",
    "read",
    "update",
    "rotate",
    "delete",
    "body_in",
    "reply_in",
    "items_at",
    "paging",
    "create_type",
    "update_type",
    "client",
];
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

struct Route {
    method: String,
    path: String,
    span: Span,
}

pub(super) struct Routes<'a> {
    model: &'a Model,
    entry: &'a Entry,
    /// The path of one object.
    path: String,
    errors: &'a mut Errors,
}

impl<'a> Routes<'a> {
    pub(super) fn new(model: &'a Model, entry: &'a Entry, errors: &'a mut Errors) -> Self {
        let mut seen = HashSet::new();
        for (name, _) in entry.settings() {
            if !seen.insert(name) {
                errors.add(name.span(), format!("`{name}` is given twice; keep one"));
            } else if !SETTINGS.iter().any(|known| name == known) {
                let known = SETTINGS.iter().map(|known| (*known).to_owned());
                let advice = suggest(&name.to_string(), known, "settings");
                errors.add(name.span(), format!("`rest` has no setting `{name}`; {advice}"));
            }
        }
        let mut routes = Self { model, entry, path: String::new(), errors };
        match entry.text().map(syn::LitStr::value).or_else(|| routes.text("path")) {
            Some(path) if path.starts_with('/') => routes.path = path,
            _ => {
                let mistake = "give the path of one object, as in `rest = \"/things/{id}\"` or \
                               `rest(path = \"/things/{id}\", ...)`";
                routes.errors.add(entry.span(), mistake);
            }
        }
        routes
    }

    /// The SDK's `Routes`, and whether they have an update.
    pub(super) fn expand(&mut self) -> (TokenStream, bool) {
        let is_singleton = self.model.options.has("singleton");
        let create = if is_singleton {
            self.refuse("create", "a singleton is made as configured by its `update`; remove this");
            None
        } else {
            Some(self.route("create", "POST", &collection(&self.path)))
        };
        let is_listed = self.is("read", "listed");
        let read = if is_listed {
            Route {
                method: "GET".to_owned(),
                path: collection(&self.path),
                span: self.entry.span(),
            }
        } else {
            self.refuse("items_at", "`items_at` is for `read = listed`");
            self.refuse("paging", "`paging` is for `read = listed`");
            self.route("read", "GET", &self.path.clone())
        };
        let update = self.optional("update", "PATCH", true);
        let rotate = self.optional("rotate", "POST", false);
        let delete = self.optional("delete", "DELETE", !is_singleton);
        let is_updatable = update.is_some();
        self.check_fields(is_updatable);
        self.check_needs(is_updatable, rotate.is_some(), delete.is_some());

        let create = some(create.map(|it| self.emit(it, "an input", |field| !field.is_output())));
        let mut by_id = |route| self.emit(route, "an id", |field| field.options.has("id"));
        let read = by_id(read);
        let [update, rotate, delete] = [update, rotate, delete].map(|it| some(it.map(&mut by_id)));
        let [body_in, reply_in, items_at] =
            ["body_in", "reply_in", "items_at"].map(|name| self.text(name).unwrap_or_default());
        let [create_type, update_type] = ["create_type", "update_type"]
            .map(|name| some(self.text(name).map(|text| quote!(#text))));
        let paging = some(self.setting("paging").map(|paging| quote!(|| #paging)));
        let routes = quote!(::trueform::derive_support::Routes {
            create: #create,
            read: #read,
            is_listed: #is_listed,
            update: #update,
            rotate: #rotate,
            delete: #delete,
            body_in: #body_in,
            create_type: #create_type,
            update_type: #update_type,
            reply_in: #reply_in,
            items_at: #items_at,
            paging: #paging,
        });
        (routes, is_updatable)
    }

    /// The type of the provider's client.
    pub(super) fn client(&self) -> TokenStream {
        self.setting("client").map_or(quote!(::trueform::http::Client), |client| quote!(#client))
    }

    fn is(&self, name: &str, keyword: &str) -> bool {
        self.setting(name).and_then(as_ident).is_some_and(|ident| ident == keyword)
    }

    fn setting(&self, name: &str) -> Option<&'a Expr> {
        let mut settings = self.entry.settings().into_iter();
        settings.find(|(setting, _)| *setting == name).map(|(_, value)| value)
    }

    fn text(&mut self, name: &str) -> Option<String> {
        let text = as_text(self.setting(name)?).map(syn::LitStr::value);
        if text.is_none() {
            self.refuse(name, "write this as a string");
        }
        text
    }

    fn refuse(&mut self, name: &str, mistake: &str) {
        if let Some(value) = self.setting(name) {
            self.errors.add(value.span(), mistake);
        }
    }

    /// The route of an operation that may be `none`.
    fn optional(&mut self, name: &str, method: &str, is_there_by_default: bool) -> Option<Route> {
        if self.is(name, "none") || !is_there_by_default && self.setting(name).is_none() {
            return None;
        }
        Some(self.route(name, method, &self.path.clone()))
    }

    /// The setting `name`, which has a method, a path, or both. A method alone has the object's path.
    fn route(&mut self, name: &str, method: &str, path: &str) -> Route {
        let span = self.setting(name).map_or(self.entry.span(), Spanned::span);
        let text = self.text(name);
        let (method, path) = match text.as_deref() {
            None => (method, path),
            Some(path) if path.starts_with('/') => (method, path),
            Some(text) => text.split_once(' ').unwrap_or((text, &self.path)),
        };
        let route = Route { method: method.to_owned(), path: path.to_owned(), span };
        if !METHODS.contains(&method) || text.is_some() && !path.starts_with('/') {
            self.refuse(name, "write a method, a path or both, as in \"PUT\" or \"POST /things\"");
        }
        route
    }

    /// A read must be able to give each field, and an update must know what a new id means.
    fn check_fields(&mut self, has_update: bool) {
        for field in &self.model.fields {
            let has = |option| field.options.has(option);
            if has("in_url") && !has("id") && !has("read_as") && !types::is_stand_in(&field.ty) {
                let mistake = "no read could give this; say where a reply has it with `read_as`, or \
                               make the type `Unreadable<...>`";
                self.errors.add(field.ident.span(), mistake);
            }
            let is_settled = ["output", "replace", "replace_if", "parent", "renamable"].map(has);
            if has_update && has("id") && !is_settled.contains(&true) {
                let mistake = "say what a change to this id means: `replace`, `parent` if it names a \
                               parent that can be renamed, or `renamable` if an update can change it";
                self.errors.add(field.ident.span(), mistake);
            }
        }
    }

    /// Checks the options that need a route, or the lack of one.
    fn check_needs(&mut self, has_update: bool, has_rotate: bool, has_delete: bool) {
        let Model { options, fields, .. } = self.model;
        let any_field = |test: &dyn Fn(&Field) -> bool| fields.iter().any(test);
        let needs_update =
            options.has("singleton") || any_field(&|field| field.options.has("update_only"));
        if !has_update && (needs_update || has_rotate) {
            self.refuse("update", "`singleton`, `update_only` and `rotate` need an `update`");
        }
        if has_rotate && !any_field(&|it| it.options.has("once") && it.options.has("follows")) {
            self.refuse("rotate", "`rotate` needs an output with `once` and `follows(input)`");
        }
        if !has_delete && !options.has("singleton") && !options.has("outlives_delete") {
            self.refuse("delete", "with no `delete` the object stays; add `outlives_delete`");
        }
    }

    /// The SDK's `Route`. Each placeholder must name a field that passes `test`, and so has `role`.
    fn emit(&mut self, route: Route, role: &str, test: impl Fn(&Field) -> bool) -> TokenStream {
        let Route { method, path, span } = route;
        let fields = self.model.fields.iter().filter(|field| test(field));
        // A macro cannot see into another struct.
        let may_be_flattened = fields.clone().any(Field::is_flattened);
        let choices: Vec<_> = fields.map(|field| field.name.clone()).collect();
        for piece in path.split('{').skip(1) {
            let name = piece.split_once('}').map_or("", |(name, _)| name);
            if !may_be_flattened && !choices.iter().any(|choice| choice == name) {
                let advice = suggest(name, choices.iter().cloned(), "choices");
                let mistake = format!("`{{{name}}}` in {method} {path} is not {role}; {advice}");
                self.errors.add(span, mistake);
            }
        }
        quote!(::trueform::derive_support::Route { method: #method, path: #path })
    }
}

/// `path` without its last segment, and with any query.
fn collection(path: &str) -> String {
    let (path, query) = path.split_at(path.find('?').unwrap_or(path.len()));
    let collection = match path.trim_end_matches('/').rsplit_once('/') {
        // An API that ends its paths with a slash does so throughout.
        Some((start, _)) if path.ends_with('/') || start.is_empty() => &path[..=start.len()],
        Some((start, _)) => start,
        None => path,
    };
    format!("{collection}{query}")
}

/// An expression of type `Option`.
fn some(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
