//! The trait implementations of a declaration, and the types that are derived from it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

use crate::field::Field;
use crate::members::{self, DataImpl, Members};
use crate::model::Model;
use crate::options::Errors;
use crate::specs::Derive;
use crate::{mapping, rest, schema, uses};

pub(crate) fn expand(model: &Model, errors: &mut Errors) -> TokenStream {
    let ident = &model.ident;
    let input = format_ident!("{ident}Input");
    let data = data(model, ident, &input, &model.members());
    let inputs = model.input_members();
    let input_view =
        view(model, &input, &format!("What the user writes for a [`{ident}`]."), &inputs);
    let schema = schema::expand(model);
    let constants = constants(model);
    let renamed = model.fields.iter().filter(|field| field.options.has("name")).map(|field| {
        let from = field.ident.unraw().to_string();
        let to = &field.name;
        quote!((#from, #to))
    });
    let resource = match model.derive {
        Derive::Resource => resource(model, &input, errors),
        Derive::Object => TokenStream::new(),
    };
    let checks = uses::checks(model.fields.iter(), model.derive == Derive::Resource);
    let mut serde = TokenStream::new();
    if model.has_serde() {
        serde.extend([mapping::reply(ident), mapping::create(ident, &input)]);
    }
    quote! {
        #data
        #checks
        #serde
        #input_view
        #constants
        #resource

        #[automatically_derived]
        #[allow(unused_parens, clippy::redundant_closure, clippy::redundant_closure_call)]
        impl ::trueform::Object for #ident {
            const RENAMED: &'static [(&'static str, &'static str)] = &[#(#renamed),*];

            fn schema() -> ::trueform::untyped::Schema {
                #schema
            }
        }
    }
}

fn data(model: &Model, ident: &Ident, input: &Ident, members: &Members) -> TokenStream {
    let encode = members::encode(members, |ident| quote!(&self.#ident));
    let initialisers = members::decode(members);
    let decode = quote!(::core::result::Result::Ok(Self { #initialisers }));
    let uses = uses::of(model.fields.iter());
    DataImpl { owner: &model.ident, ident, input, uses, encode, decode }.expand()
}

/// A struct of some of the fields.
fn view(model: &Model, ident: &Ident, doc: &str, members: &Members) -> TokenStream {
    let definition = definition(model, ident, doc, members);
    let data = data(model, ident, ident, members);
    quote! {
        #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq)]
        #definition
        #data
    }
}

fn definition(model: &Model, ident: &Ident, doc: &str, members: &Members) -> TokenStream {
    let vis = &model.vis;
    let fields = members.iter().map(|(field, ty)| {
        let ident = &field.ident;
        let doc = describe(field);
        quote!(#[doc = #doc] #vis #ident: #ty)
    });
    quote! {
        #[doc = #doc]
        #[allow(dead_code)]
        #vis struct #ident { #(#fields),* }
    }
}

fn describe(field: &Field) -> String {
    if field.doc.is_empty() {
        format!("The attribute `{}`.", field.name)
    } else {
        field.doc.clone()
    }
}

fn constants(model: &Model) -> TokenStream {
    let Model { ident, vis, .. } = model;
    let constants = model.fields.iter().map(|field| {
        let ty = &field.ty;
        // The SDK takes an empty name for the object that the attributes were flattened into.
        let name = if field.is_flattened() { "" } else { &field.name };
        let constant = format_ident!("{}", field.ident.unraw().to_string().to_uppercase());
        let input = field.input_type();
        let doc = format!("Names `{}` in a plan hook or an error.", field.name);
        quote! {
            #[doc = #doc]
            #vis const #constant: ::trueform::Attr<Self, #ty, #input> = ::trueform::Attr::new(#name);
        }
    });
    quote! {
        #[allow(dead_code, clippy::type_complexity)]
        impl #ident { #(#constants)* }
    }
}

fn resource(model: &Model, input: &Ident, errors: &mut Errors) -> TokenStream {
    let Model { ident, vis, .. } = model;
    let id = format_ident!("{ident}Id");
    let change = format_ident!("{ident}Change");
    let ids: Vec<_> = model.ids().map(|field| (field, field.ty.clone())).collect();
    let id_doc = format!("What identifies a [`{ident}`].");
    let id_view = match &ids[..] {
        [] => quote!(#[doc = #id_doc] #vis type #id = ();),
        [(_, ty)] => quote!(#[doc = #id_doc] #vis type #id = #ty;),
        _ => view(model, &id, &id_doc, &ids),
    };
    let changes = model.inputs().map(|field| {
        let ty = &field.ty;
        let input = field.input_type();
        (field, syn::parse_quote!(::trueform::Change<#ty, #input>))
    });
    let change_doc = format!("What an update is to change in a [`{ident}`].");
    let change_view = definition(model, &change, &change_doc, &changes.collect::<Vec<_>>());
    let changes = model.inputs().map(|field| match &field.name {
        _ if field.is_flattened() => quote!(flattened()),
        name => quote!(field(#name)),
    });
    let patch = patch(model);
    let serde = if model.has_serde() { mapping::update(ident, &change, &patch) } else { quote!() };
    let rest = rest::expand(model, &patch, errors);
    let idents: Vec<_> = model.inputs().map(|field| &field.ident).collect();
    quote! {
        #id_view
        #[allow(clippy::type_complexity)]
        #change_view
        #serde
        #rest

        #[allow(dead_code)]
        impl #change {
            /// All the inputs, changed or not, for an API that is sent the whole object.
            #vis fn into_wanted(self) -> #input {
                #input { #(#idents: self.#idents.into_wanted()),* }
            }
        }

        #[automatically_derived]
        impl ::trueform::Resource for #ident {
            type Id = #id;
            type Change = #change;

            fn change(__changes: &::trueform::untyped::Changes) -> ::trueform::Result<#change> {
                ::core::result::Result::Ok(#change { #(#idents: __changes.#changes?),* })
            }
        }
    }
}

/// An expression that makes the SDK's `Patch` of a variable `change`.
fn patch(model: &Model) -> TokenStream {
    let parts = model.inputs().map(|field| {
        let Field { ident, name, .. } = field;
        if field.is_flattened() {
            quote!(.with_flattened(&change.#ident))
        } else {
            quote!(.with(#name, &change.#ident))
        }
    });
    quote!(::trueform::derive_support::Patch::default() #(#parts)*)
}
