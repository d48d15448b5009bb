//! The trait implementations of a declaration, and the types that are derived from it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Type};

use crate::field::Field;
use crate::model::Model;
use crate::schema;
use crate::specs::Derive;

pub(crate) fn expand(model: &Model) -> TokenStream {
    let ident = &model.ident;
    let input = format_ident!("{ident}Input");
    let members: Vec<_> = model.fields.iter().map(|field| (field, field.ty.clone())).collect();
    let data = data(model, ident, &input, &members);
    let inputs: Vec<_> = model.inputs().map(|field| (field, field.input_type())).collect();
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
        Derive::Resource => resource(model, &input),
        Derive::Object => TokenStream::new(),
    };
    quote! {
        #data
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

fn data(model: &Model, ident: &Ident, input: &Ident, members: &[(&Field, Type)]) -> TokenStream {
    let owner = &model.ident;
    let encode = members.iter().map(|(Field { ident, name, .. }, ty)| {
        quote_spanned!(ty.span()=> (#name, <#ty as ::trueform::Data>::to_value(&self.#ident)))
    });
    let decode = members.iter().map(|(Field { ident, name, .. }, ty)| {
        quote_spanned!(ty.span()=> #ident: ::trueform::derive_support::member::<#ty>(__object, #name)?)
    });
    quote! {
        #[automatically_derived]
        impl ::trueform::Data for #ident {
            type Input = #input;

            fn shape() -> ::trueform::untyped::Shape {
                ::trueform::untyped::Shape::object(<#owner as ::trueform::Object>::schema())
            }

            fn to_value(&self) -> ::trueform::Value {
                ::trueform::Value::map::<&str>([#(#encode),*])
            }

            fn from_value(__object: &::trueform::Value) -> ::trueform::Result<Self> {
                ::core::result::Result::Ok(Self { #(#decode),* })
            }
        }
    }
}

/// A struct of some of the fields.
fn view(model: &Model, ident: &Ident, doc: &str, members: &[(&Field, Type)]) -> TokenStream {
    let definition = definition(model, ident, doc, members);
    let data = data(model, ident, ident, members);
    quote! {
        #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq)]
        #definition
        #data
    }
}

fn definition(model: &Model, ident: &Ident, doc: &str, members: &[(&Field, Type)]) -> TokenStream {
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
        let Field { name, ty, .. } = field;
        let constant = format_ident!("{}", field.ident.unraw().to_string().to_uppercase());
let input = field.input_type();
let doc = format!("Names `{name}` in a plan hook or an error.");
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

fn resource(model: &Model, input: &Ident) -> TokenStream {
    let Model { ident, vis, .. } = model;
    let id = format_ident!("{ident}Id");
    let change = format_ident!("{ident}Change");
    let ids: Vec<_> = model.ids().map(|field| (field, field.ty.clone())).collect();
    let id_doc = format!("What identifies a [`{ident}`].");
    let id_view = match &ids[..] {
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
    let names = model.inputs().map(|field| &field.name);
    let idents: Vec<_> = model.inputs().map(|field| &field.ident).collect();
    quote! {
        #id_view
        #[allow(clippy::type_complexity)]
        #change_view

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
                ::core::result::Result::Ok(#change { #(#idents: __changes.field(#names)?),* })
            }
        }
    }
}
