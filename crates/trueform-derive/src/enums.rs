//! Enums whose variants are the allowed strings.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields};

use crate::case;
use crate::mapping::{self, ApiNames, Conventions};
use crate::options::{Errors, Options};
use crate::specs::{ENUM_OPTIONS, STRING_OPTIONS};

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let ident = &input.ident;
    let Data::Enum(data) = &input.data else {
        return Err(Error::new(ident.span(), "for a struct, write `#[derive(trueform::Object)]`"));
    };
    let mut errors = Errors::default();
    let options = Options::parse(&input.attrs, ENUM_OPTIONS, |_| None, &mut errors);
    let case = case::chosen(&options, "rename_all", &mut errors).unwrap_or(str::to_snake_case);
    let conventions = Conventions::parse(&options, &mut errors);
    let mut spellings = Vec::new();
    let mut variants = Vec::new();
    let mut names = Vec::new();
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            let mistake = "a variant is a string, so it cannot hold data; for alternatives, write \
                           `#[derive(trueform::Object)]` on this enum";
            return Err(Error::new(variant.ident.span(), mistake));
        }
        let own = Options::parse(&variant.attrs, STRING_OPTIONS, |_| None, &mut errors);
        let name = own.text("name").unwrap_or_else(|| case(&variant.ident.unraw().to_string()));
        if names.contains(&name) {
            let mistake =
                format!("two variants are spelt {name:?}; give one `#[tf(name = \"...\")]`");
            return Err(Error::new(variant.ident.span(), mistake));
        }
        let ApiNames { send, read } = conventions.names(&name, &own);
        if send != name || read != name {
            spellings.push(quote!([#name, #send, #read]));
        }
        variants.push(&variant.ident);
        names.push(name);
    }
    let allowed: Vec<_> = names.iter().map(|name| format!("{name:?}")).collect();
    let refusal = format!("must be one of {}", allowed.join(", "));
    let serde = options.get("serde").map(|_| mapping::string(ident));
    let errors = errors.into_tokens();
    Ok(quote! {
        #errors
        #serde

        #[automatically_derived]
        impl ::trueform::Enum for #ident {
            fn as_str(&self) -> &'static str {
                match *self { #(Self::#variants => #names),* }
            }
        }

        #[automatically_derived]
        impl ::trueform::Data for #ident {
            type Input = Self;

            fn shape() -> ::trueform::untyped::Shape {
                let allowed = [#(::trueform::Value::from(#names)),*];
                let rule = ::trueform::untyped::Rule::one_of(allowed);
                ::trueform::untyped::Shape::string().rule(rule).spelt(&[#(#spellings),*])
            }

            fn to_value(&self) -> ::trueform::Value {
                ::trueform::Value::from(::trueform::Enum::as_str(self))
            }

            fn from_value(value: &::trueform::Value) -> ::trueform::Result<Self> {
                match value.as_str() {
                    #(::core::option::Option::Some(#names) => ::core::result::Result::Ok(Self::#variants),)*
                    _ => ::core::result::Result::Err(::trueform::Error::new(#refusal)),
                }
            }
        }
    })
}
