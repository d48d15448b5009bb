//! The code that builds a declaration's schema on the untyped layer.
//!
//! Each piece carries the span of the option that it comes from, so that rustc's errors do too.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Type};

use crate::field::Field;
use crate::model::Model;
use crate::options::Entry;
use crate::types;

pub(crate) fn expand(model: &Model) -> TokenStream {
    let Model { name, doc, .. } = model;
    let fields = model.fields.iter().map(|field| expand_field(model, field));
    let between = model.fields.iter().flat_map(|field| {
        field.options.iter().filter_map(move |entry| rule_between(model, field, entry))
    });
    let options = model.options.iter().filter_map(|entry| struct_option(model, entry));
    let blocks = model.fields.iter().filter(|field| field.options.has("block")).map(|field| {
        let leaf = types::leaf(&field.ty);
        quote_spanned!(leaf.span()=> ::trueform::derive_support::is_object::<#leaf>();)
    });
    quote! {
        #(#blocks)*
        ::trueform::untyped::Schema::new(#name).doc(#doc) #(.field(#fields))* #(#between)* #(#options)*
    }
}

fn struct_option(model: &Model, entry: &Entry) -> Option<TokenStream> {
    let Entry { name, value, .. } = entry;
    Some(match name.to_string().as_str() {
        "exactly_one_of" | "at_least_one_of" => {
            let names = attributes(model, entry.names());
            quote!(.#name(#names))
        }
        "validate" => {
            let (names, call) = call(model, entry)?;
            quote_spanned!(entry.span()=> .validate(#names, |__object| #call))
        }
        "timeouts" => {
            let settings = entry
                .settings()
                .into_iter()
                .map(|(phase, limit)| quote!(timeouts.#phase = #limit;));
            quote!(.timeouts({
                #[allow(unused_mut)]
                let mut timeouts = ::trueform::untyped::Timeouts::default();
                #(#settings)*
                timeouts
            }))
        }
        "upgrade_from" => {
            let (versions, functions): (Vec<_>, Vec<_>) = entry.upgrades().into_iter().unzip();
            let steps = functions.into_iter().map(step);
            quote!(#(.upgrade_from(#versions, #steps))*)
        }
        "move_from" => {
            let moves = entry.moves().into_iter().map(|(source, version, function)| {
                let unchanged = || {
                    quote!(::trueform::derive_support::step(
                        |(): ()| ::core::result::Result::Ok(())
                    ))
                };
                let step = function.map_or_else(unchanged, step);
                quote!(.move_from(#source, #version, #step))
            });
            moves.collect()
        }
        "name" => return None,
        _ => quote!(.#name(#value)),
    })
}

fn step(function: &Expr) -> TokenStream {
    quote_spanned!(function.span()=> ::trueform::derive_support::step(#function))
}

fn rule_between(model: &Model, field: &Field, entry: &Entry) -> Option<TokenStream> {
    let name = &field.name;
    let others = attributes(model, entry.names());
    match entry.name.to_string().as_str() {
        "conflicts_with" => Some(quote!(.conflicts(#name, #others))),
        "requires" => Some(quote!(.requires(#name, #others))),
        _ => None,
    }
}

fn expand_field(model: &Model, field: &Field) -> TokenStream {
    let Field { name, ty, doc, .. } = field;
    let constructor = if field.is_output() { quote!(output) } else { quote!(input) };
    let shape = quote_spanned!(ty.span()=> <#ty as ::trueform::Data>::shape());
    let shaping = field.options.iter().filter_map(|entry| shape_option(field, entry));
    let planning = field.options.iter().filter_map(|entry| field_option(model, field, entry));
    quote!(::trueform::untyped::Field::#constructor(#name, #shape #(#shaping)*).doc(#doc) #(#planning)*)
}

fn shape_option(field: &Field, entry: &Entry) -> Option<TokenStream> {
    let Entry { name, value, .. } = entry;
    let span = entry.value.as_ref().map_or(entry.span(), Spanned::span);
    let leaf = types::leaf(&field.ty);
    let present = types::input(types::present(&field.ty));
    Some(match name.to_string().as_str() {
        "unordered" | "ignore_case" | "distinct_empty" => quote!(.#name()),
        "set" => quote!(.into_set()),
        "key" => {
            // The closure is never called: it is there to have rustc check the name.
            let keys = entry.names().into_iter().map(|key| {
                let text = key.unraw().to_string();
                quote_spanned!(key.span()=> {
                    let _ = |element: &::trueform::Input<#leaf>| { let _ = &element.#key; };
                    ::trueform::derive_support::attribute::<#leaf>(#text)
                })
            });
            let order = if field.options.has("ordered") { quote!() } else { quote!(.unordered()) };
            quote!(#order.keyed(&[#(#keys),*]))
        }
        "compare_by" => quote_spanned!(span=> .compare_by(
            ::trueform::derive_support::compare_by(|value: &#present| (#value)(value))
        )),
        "validate" => quote_spanned!(span=> .rule(
            ::trueform::derive_support::validate(|value: &#present| (#value)(value))
        )),
        "range" => quote_spanned!(span=> .each(::trueform::derive_support::range::<#leaf>(#value))),
        "length" | "pattern" => {
            quote_spanned!(span=> .each(::trueform::untyped::Rule::#name(#value)))
        }
        "size" => quote_spanned!(span=> .rule(::trueform::untyped::Rule::size(#value))),
        "one_of" => quote_spanned!(span=> .each(::trueform::untyped::Rule::one_of(
            ::core::iter::IntoIterator::into_iter(#value).map(::trueform::derive_support::literal::<#leaf, _>)
        ))),
        _ => return None,
    })
}

fn field_option(model: &Model, field: &Field, entry: &Entry) -> Option<TokenStream> {
    let Entry { name, value, .. } = entry;
    let span = entry.value.as_ref().map_or(entry.span(), Spanned::span);
    let ty = &field.ty;
    let present = types::input(types::present(&field.ty));
    let given = value.as_ref().map(|value| literal(&present, value));
    Some(match name.to_string().as_str() {
        "id" | "replace" | "stable" | "sticky" | "once" | "env" | "block" | "deprecated"
        | "variadic" => {
            quote!(.#name(#value))
        }
        "default" => {
            let implied = quote_spanned!(span=> ::trueform::Data::to_value(&<#present as ::core::default::Default>::default()));
            let given = given.unwrap_or(implied);
            quote!(.default(#given))
        }
        "server_default" => match given {
            Some(given) => quote!(.server_default(::core::option::Option::Some(#given))),
            None => quote!(.server_default(::core::option::Option::None)),
        },
        "sentinel" => quote!(.sentinel(#given)),
        "replace_if" => {
            let input = field.input_type();
            quote_spanned!(span=> .replace_if(::trueform::derive_support::replace_if::<#input>(#value)))
        }
        "follows" => {
            let names = attributes(model, entry.names());
            quote!(.follows(#names))
        }
        "predict" => {
            let (names, call) = call(model, entry)?;
            quote_spanned!(span=> .predict(#names, |__object| {
                let predicted: #ty = #call;
                ::core::result::Result::Ok(::trueform::Data::to_value(&predicted))
            }))
        }
        _ => return None,
    })
}

fn literal(ty: &Type, value: &Expr) -> TokenStream {
    quote_spanned!(value.span()=> ::trueform::derive_support::literal::<#ty, _>(#value))
}

fn attributes<'a>(model: &Model, idents: impl IntoIterator<Item = &'a syn::Ident>) -> TokenStream {
    let names = idents.into_iter().filter_map(|ident| model.input(ident)).map(|field| &field.name);
    quote!(&[#(#names),*])
}

/// The attributes that a call names, and the call with each of them taken from `__object`.
fn call(model: &Model, entry: &Entry) -> Option<(TokenStream, TokenStream)> {
    let call = entry.call()?;
    let arguments = call.arguments.iter().filter_map(|&(ident, by_reference)| {
        let field = model.input(ident)?;
let name = &field.name;
let ty = field.input_type();
let borrow = if by_reference { quote!(&) } else { quote!() };
        Some(quote_spanned!(ident.span()=> #borrow ::trueform::derive_support::member::<#ty>(__object, #name)?))
    });
    let names = attributes(model, call.arguments.iter().map(|&(ident, _)| ident));
    let function = call.function;
    Some((names, quote_spanned!(function.span()=> #function(#(#arguments),*))))
}
