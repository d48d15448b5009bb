//! Enums whose variants are the allowed strings.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields};

use crate::options::{Errors, Form, Options, suggest};

type Case = fn(&str) -> String;

const CASES: [(&str, Case); 7] = [
    ("snake_case", str::to_snake_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("kebab-case", str::to_kebab_case),
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("camelCase", str::to_lower_camel_case),
    ("PascalCase", str::to_upper_camel_case),
];

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let ident = &input.ident;
    let Data::Enum(data) = &input.data else {
        return Err(Error::new(ident.span(), "for a struct, write `#[derive(trueform::Object)]`"));
    };
    let mut errors = Errors::default();
    let case = case(input, &mut errors);
    let mut variants = Vec::new();
    let mut names = Vec::new();
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            let mistake = "a variant is a string, so it cannot hold data; for alternatives, write \
                           an `Object` of `Option`s with `exactly_one_of(...)`";
            return Err(Error::new(variant.ident.span(), mistake));
        }
        let specs = [("name", Form::Text, "name = \"spelling\"")];
        let name = Options::parse(&variant.attrs, &specs, |_| None, &mut errors).text("name");
        let name = name.unwrap_or_else(|| case(&variant.ident.unraw().to_string()));
        if names.contains(&name) {
            let mistake =
                format!("two variants are spelt {name:?}; give one `#[tf(name = \"...\")]`");
            return Err(Error::new(variant.ident.span(), mistake));
        }
        variants.push(&variant.ident);
        names.push(name);
    }
    let allowed: Vec<_> = names.iter().map(|name| format!("{name:?}")).collect();
    let refusal = format!("must be one of {}", allowed.join(", "));
    let errors = errors.into_tokens();
    Ok(quote! {
        #errors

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
                ::trueform::untyped::Shape::string().rule(::trueform::untyped::Rule::one_of(allowed))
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

fn case(input: &DeriveInput, errors: &mut Errors) -> Case {
    let specs = [("rename_all", Form::Text, "rename_all = \"SCREAMING_SNAKE_CASE\"")];
    let options = Options::parse(&input.attrs, &specs, |_| None, errors);
    let Some(chosen) = options.get("rename_all").and_then(|entry| entry.text()) else {
        return str::to_snake_case;
    };
    let found = CASES.iter().find(|(name, _)| *name == chosen.value());
    if found.is_none() {
        let advice =
            suggest(&chosen.value(), CASES.iter().map(|(name, _)| (*name).to_owned()), "cases");
        errors.add(chosen.span(), format!("there is no such case; {advice}"));
    }
    found.map_or(str::to_snake_case, |(_, case)| *case)
}
