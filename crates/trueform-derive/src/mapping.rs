//! Where the fields are in an API's JSON, and the serde implementations that follow from that.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use crate::case::{self, Case};
use crate::options::{Errors, Options, as_ident};

/// What the options of a struct or an enum say of all its members.
#[derive(Clone, Default)]
pub(crate) struct Conventions {
    case: Option<Case>,
    /// A variant of the SDK's `Cleared`.
    pub(crate) cleared: Option<TokenStream>,
}

/// What requests and replies call one member.
pub(crate) struct ApiNames {
    pub(crate) send: String,
    pub(crate) read: String,
}

impl Conventions {
    pub(crate) fn parse(options: &Options, errors: &mut Errors) -> Self {
        let cleared = options.get("cleared").and_then(|entry| {
            let spelling = entry.value.as_ref().and_then(cleared_keyword);
            if spelling.is_none() {
                errors.add(entry.span(), "write `cleared = null`, `empty` or `omitted`");
            }
            spelling
        });
        Self { case: case::chosen(options, "api_case", errors), cleared }
    }

    /// For a member with these `options`, which users call `name`.
    pub(crate) fn names(&self, name: &str, options: &Options) -> ApiNames {
        let by_convention = || self.case.map_or_else(|| name.to_owned(), |case| case(name));
        let both = options.text("api").unwrap_or_else(by_convention);
        ApiNames {
            send: options.text("send_as").unwrap_or_else(|| both.clone()),
            read: options.text("read_as").unwrap_or(both),
        }
    }
}

/// The variant of the SDK's `Cleared` that `expression` names, if it names one.
pub(crate) fn cleared_keyword(expression: &syn::Expr) -> Option<TokenStream> {
    let variant = match as_ident(expression)?.to_string().as_str() {
        "null" => quote!(Null),
        "empty" => quote!(Empty),
        "omitted" => quote!(Omitted),
        _ => return None,
    };
    Some(quote!(::trueform::derive_support::Cleared::#variant))
}

/// Serde for `ident`, in the form of a reply.
pub(crate) fn reply(ident: &Ident) -> TokenStream {
    both_ways(ident, &quote!(serialize_reply(self, serializer)))
}

/// Serde for an enum of strings, which is written as requests spell it and read as replies do.
pub(crate) fn string(ident: &Ident) -> TokenStream {
    both_ways(ident, &quote!(serialize_create::<Self, S>(self, serializer)))
}

fn both_ways(ident: &Ident, call: &TokenStream) -> TokenStream {
    let serialize = serialize(ident, call);
    quote! {
        #serialize

        #[automatically_derived]
        impl ::trueform::derive_support::Mapped for #ident {
            fn mapped() -> &'static ::trueform::untyped::Shape {
                static SHAPE: ::std::sync::LazyLock<::trueform::untyped::Shape> =
                    ::std::sync::LazyLock::new(<#ident as ::trueform::Data>::shape);
                &SHAPE
            }
        }

        #[automatically_derived]
        impl<'de> ::trueform::derive_support::serde::Deserialize<'de> for #ident {
            fn deserialize<D>(deserializer: D) -> ::core::result::Result<Self, D::Error>
            where
                D: ::trueform::derive_support::serde::Deserializer<'de>,
            {
                ::trueform::derive_support::deserialize_reply(deserializer)
            }
        }
    }
}

/// Serialises `input`, which holds the inputs of `owner`, as the body of a create.
pub(crate) fn create(owner: &Ident, input: &Ident) -> TokenStream {
    serialize(input, &quote!(serialize_create::<#owner, S>(self, serializer)))
}

/// Serialises `change`, which is the change to an `owner`, as the body of an update.
pub(crate) fn update(owner: &Ident, change: &Ident, patch: &TokenStream) -> TokenStream {
    let call = quote!(serialize_update::<#owner, S>(&{ let change = self; #patch }, serializer));
    serialize(change, &call)
}

fn serialize(ident: &Ident, call: &TokenStream) -> TokenStream {
    quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl ::trueform::derive_support::serde::Serialize for #ident {
            fn serialize<S>(&self, serializer: S) -> ::core::result::Result<S::Ok, S::Error>
            where
                S: ::trueform::derive_support::serde::Serializer,
            {
                ::trueform::derive_support::#call
            }
        }
    }
}
