//! Internal to trueform: the SDK's derive macros, which the `trueform` crate exports and documents.

mod case;
mod enums;
mod field;
mod field_checks;
mod mapping;
mod members;
mod model;
mod options;
mod rest;
mod schema;
mod specs;
mod types;
mod uses;
mod variants;
mod views;

use proc_macro::TokenStream;
use syn::{Data, DeriveInput, parse_macro_input};

use model::Model;
use specs::Derive;

#[proc_macro_derive(Resource, attributes(tf))]
#[expect(missing_docs, reason = "documented where it is exported, so that its examples are tested")]
pub fn resource(input: TokenStream) -> TokenStream {
    expand(&parse_macro_input!(input), Derive::Resource)
}

/// Declares any struct but a managed resource: a nested object, a data source, an ephemeral resource,
/// or the arguments of a provider, a function, an action or a query.
///
/// It takes the same `#[tf]` options as `Resource`, but for those about ids and a resource's life,
/// and makes the same input struct and constants.
///
/// On an enum, it declares an object with an attribute for each variant, of which users set exactly
/// one. `Resource` lists the options for that too.
#[proc_macro_derive(Object, attributes(tf))]
pub fn object(input: TokenStream) -> TokenStream {
    expand(&parse_macro_input!(input), Derive::Object)
}

/// Makes an enum a string whose allowed values are its variants, in `snake_case`.
///
/// The enum must also be `Clone`, `Debug` and `PartialEq`. On the enum,
/// `#[tf(rename_all = "...")]` chooses `"SCREAMING_SNAKE_CASE"`, `"kebab-case"`, `"lowercase"`,
/// `"UPPERCASE"`, `"camelCase"` or `"PascalCase"` instead. On a variant, `#[tf(name = "...")]` gives
/// its spelling. `Resource` lists the options for how an API spells it.
#[proc_macro_derive(Enum, attributes(tf))]
pub fn enumeration(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input);
    enums::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The code is generated even beside an error in an option, so that one mistake gives one message.
fn expand(input: &DeriveInput, derive: Derive) -> TokenStream {
    let mut errors = options::Errors::default();
    let code = match &input.data {
        _ if !input.generics.params.is_empty() => {
            errors.add(input.ident.span(), "a schema is fixed, so this cannot be generic");
            None
        }
        Data::Enum(data) if derive == Derive::Object => {
            Some(variants::expand(input, data, &mut errors))
        }
        _ => Model::parse(input, derive, &mut errors).map(|it| views::expand(&it, &mut errors)),
    };
    let errors = errors.into_tokens();
    quote::quote!(#errors #code).into()
}
