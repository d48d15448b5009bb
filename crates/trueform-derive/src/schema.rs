//! The code that builds a declaration's schema on the untyped layer.
//!
//! Each piece carries the span of the option that it comes from, so that rustc's errors do too.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Type};

use crate::field::Field;
use crate::mapping::cleared_keyword;
use crate::model::{Model, is_about_first};
use crate::options::Entry;
use crate::types;

pub(crate) fn expand(model: &Model) -> TokenStream {
    let Model { name, doc, .. } = model;
    let siblings = &model.fields[..];
    let fields = siblings.iter().map(|member| {
        let ty = &member.ty;
        if member.is_flattened() {
            let shared = member.options.iter().map(|entry| &entry.name).filter(|it| *it != "flatten" && *it != "renamable");
            let each = quote!(|field| field #(.#shared())*);
            return quote_spanned!(ty.span()=> .flatten(<#ty as ::trueform::Object>::schema(), #each));
        }
        let field = field(siblings, member, &shape_of(ty));
        quote!(.field(#field))
    });
    let between = siblings.iter().flat_map(|field| {
        let entries = field.options.iter().filter(|entry| is_about_first(entry));
        entries.map(|entry| rule_between(entry, &field.name, &attributes(siblings, entry.paths())))
    });
    let options = model.options.iter().filter_map(|entry| struct_option(siblings, entry));
    let blocks = model.fields.iter().filter(|field| field.options.has("block")).map(|field| {
        let leaf = types::leaf(&field.ty);
        quote_spanned!(leaf.span()=> ::trueform::derive_support::is_object::<#leaf>();)
    });
    quote! {
        #(#blocks)*
        ::trueform::untyped::Schema::new(#name).doc(#doc) #(#fields)* #(#between)* #(#options)*
    }
}

fn struct_option(siblings: &[Field], entry: &Entry) -> Option<TokenStream> {
    let Entry { name, value, .. } = entry;
    Some(match name.to_string().as_str() {
        "exactly_one_of" | "at_least_one_of" => {
            let names = attributes(siblings, entry.paths());
            quote!(.#name(&[#(#names),*]))
        }
        _ if is_about_first(entry) => {
            let names = attributes(siblings, entry.paths());
            let (first, others) = names.split_first()?;
            rule_between(entry, first, others)
        }
        "validate" => {
            let (names, call) = call(siblings, entry)?;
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
        "name" | "serde" | "api_case" | "cleared" => return None,
        "rest" => quote!(.refuse_namesakes()),
        _ => quote!(.#name(#value)),
    })
}

fn step(function: &Expr) -> TokenStream {
    quote_spanned!(function.span()=> ::trueform::derive_support::step(#function))
}

fn rule_between(entry: &Entry, subject: &str, others: &[String]) -> TokenStream {
    let method = if entry.name == "requires" { quote!(requires) } else { quote!(conflicts) };
    quote!(.#method(#subject, &[#(#others),*]))
}

pub(crate) fn shape_of(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::trueform::Data>::shape())
}

/// The SDK's `Field` for `field`, whose options may name its `siblings`.
pub(crate) fn field(siblings: &[Field], field: &Field, shape: &TokenStream) -> TokenStream {
    let Field { name, doc, .. } = field;
    let constructor = if field.is_output() { quote!(output) } else { quote!(input) };
    let shaping = field.options.iter().filter_map(|entry| shape_option(field, entry));
    let planning = field.options.iter().filter_map(|entry| field_option(siblings, field, entry));
    let mapping = mapping(field);
    quote!(::trueform::untyped::Field::#constructor(#name, #shape #(#shaping)*).doc(#doc) #mapping #(#planning)*)
}

/// Where `field` is in the API's JSON, and how its struct clears it, if not as by default.
fn mapping(field: &Field) -> TokenStream {
    let Field { name, api, options, cleared, .. } = field;
    let place = |path: &str, is_there| match is_there {
        true => quote!(::core::option::Option::Some(#path)),
        false => quote!(::core::option::Option::None),
    };
    let in_url = options.has("in_url");
    let mut calls: TokenStream = cleared.iter().map(|it| quote!(.cleared(#it))).collect();
    if in_url || api.send != *name || api.read != *name {
        let send = place(&api.send, !in_url);
        let read = place(&api.read, !in_url || options.has("read_as"));
        calls.extend(quote!(.api(#send, #read)));
    }
    calls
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

fn field_option(siblings: &[Field], field: &Field, entry: &Entry) -> Option<TokenStream> {
    let Entry { name, value, .. } = entry;
    let span = entry.value.as_ref().map_or(entry.span(), Spanned::span);
    let ty = &field.ty;
    let present = types::input(types::present(&field.ty));
    let given = value.as_ref().map(|value| literal(&present, value));
    Some(match name.to_string().as_str() {
        "id" | "replace" | "stable" | "sticky" | "once" | "env" | "block" | "deprecated"
        | "variadic" | "parent" | "unique" | "always_send" | "update_only" => {
            quote!(.#name(#value))
        }
        "cleared" => {
            let as_given = || quote!(::trueform::derive_support::Cleared::As(#given));
            let cleared = value.as_ref().and_then(cleared_keyword).unwrap_or_else(as_given);
            quote!(.cleared(#cleared))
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
            let names = attributes(siblings, entry.paths());
            quote!(.follows(&[#(#names),*]))
        }
        "predict" => {
            let (names, call) = call(siblings, entry)?;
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

fn sibling<'a>(siblings: &'a [Field], ident: &Ident) -> Option<&'a Field> {
    siblings.iter().find(|field| field.ident == *ident)
}

/// Each of `paths` as the SDK takes it, such as `network.subnet`.
fn attributes(siblings: &[Field], paths: Vec<(&Ident, Vec<String>)>) -> Vec<String> {
    let attribute = |(ident, mut names): (_, Vec<String>)| {
        let field = sibling(siblings, ident)?;
        if !field.is_flattened() {
            names.insert(0, field.name.clone());
        }
        Some(names.join("."))
    };
    paths.into_iter().filter_map(attribute).collect()
}

/// The attributes that a call names, and the call with each of them taken from `__object`.
fn call(siblings: &[Field], entry: &Entry) -> Option<(TokenStream, TokenStream)> {
    let call = entry.call()?;
    let mut names = Vec::new();
    let mut arguments = Vec::new();
    for &(ident, by_reference) in &call.arguments {
        let field = sibling(siblings, ident)?;
        let name = &field.name;
        let ty = field.input_type();
        let borrow = if by_reference { quote!(&) } else { quote!() };
        names.push(name);
        arguments.push(
            quote_spanned!(ident.span()=> #borrow ::trueform::derive_support::member::<#ty>(__object, #name)?),
        );
    }
    let function = call.function;
    Some((quote!(&[#(#names),*]), quote_spanned!(function.span()=> #function(#(#arguments),*))))
}
