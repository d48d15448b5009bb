//! One field of a declaration.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, Type, parse_quote};

use crate::mapping::{ApiNames, Conventions};
use crate::options::{self, Errors, Options, Spec};
use crate::specs::{Derive, FIELD_OPTIONS, OBJECT_OPTIONS, RESOURCE_OPTIONS};
use crate::types;

pub(crate) struct Field {
    pub(crate) ident: Ident,
    /// The attribute's name.
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) doc: String,
    pub(crate) options: Options,
    pub(crate) api: ApiNames,
    /// How its struct says that a field is cleared, if it says.
    pub(crate) cleared: Option<TokenStream>,
}

impl Field {
    pub(crate) fn parse(
        field: &syn::Field,
        derive: Derive,
        conventions: &Conventions,
        errors: &mut Errors,
    ) -> Option<Self> {
        let ident = field.ident.clone()?;
        let is_allowed = |(name, ..): &&Spec| match derive {
            Derive::Resource => !matches!(*name, "env" | "variadic"),
            Derive::Object => !matches!(*name, "id" | "sticky" | "parent"),
        };
        let specs: Vec<_> = FIELD_OPTIONS.iter().filter(is_allowed).copied().collect();
        let options = Options::parse(&field.attrs, &specs, elsewhere, errors);
        let name = ident.unraw().to_string();
        Some(Self::new(ident, name, field.ty.clone(), &field.attrs, options, conventions))
    }

    /// It is called `name` unless an option says otherwise.
    pub(crate) fn new(
        ident: Ident,
        name: String,
        ty: Type,
        attributes: &[Attribute],
        options: Options,
        conventions: &Conventions,
    ) -> Self {
        let name = options.text("name").unwrap_or(name);
        let api = conventions.names(&name, &options);
        let cleared = conventions.cleared.clone();
        Self { ident, name, ty, doc: options::doc(attributes), options, api, cleared }
    }

    pub(crate) fn is_flattened(&self) -> bool {
        self.options.has("flatten")
    }

    pub(crate) fn is_output(&self) -> bool {
        self.options.has("output")
    }

    /// Its type in the input struct.
    pub(crate) fn input_type(&self) -> Type {
        let view = types::input(&self.ty);
        if self.options.has("server_default") && types::name(&view) != "Option" {
            parse_quote!(::core::option::Option<#view>)
        } else {
            view
        }
    }
}

/// What to write for the words of other SDKs, and for options in the wrong place.
fn elsewhere(option: &str) -> Option<String> {
    let advice = match option {
        "computed" => "write `output`, or `server_default` if the user may set it too",
        "optional" => "make the type `Option<...>`, or give the field a `default`",
        "required" => "an input is required unless it is an `Option` or has a default; remove this",
        "sensitive" | "secret" => "make the type `Secret<...>`",
        "unreadable" => "make the type `Unreadable<...>`, which `read` can return without a value",
        "write_only" => "make the type `WriteOnly<...>`",
        "local" => "make the type `Local<...>`",
        "private" => "keep it with `cx.set_private`",
        "variadic" => return Some("`variadic` is for a function's last parameter".to_owned()),
        "sticky" | "parent" => return Some(format!("`{option}` is for a resource's own inputs")),
        "force_new" | "requires_replace" => "write `replace`",
        "rename" => "write `name = \"...\"` for users, or `api = \"...\"` for the API",
        "env" => return Some("`env` is for a provider's configuration, not a resource".to_owned()),
        "id" => {
            return Some(
                "only a `Resource` has an `id`; to tell elements apart, write `key = ...` on the \
                 field that holds them"
                    .to_owned(),
            );
        }
        _ if OBJECT_OPTIONS.iter().chain(RESOURCE_OPTIONS).any(|(name, ..)| *name == option) => {
            return Some(format!("`{option}` goes on the struct, not on a field"));
        }
        _ => return None,
    };
    Some(format!("there is no option `{option}`; {advice}"))
}
