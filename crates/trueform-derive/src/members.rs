//! The code that converts a declaration to and from a value.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Type};

use crate::field::Field;

/// Some of the fields of a declaration, each with its type in one view of it.
pub(crate) type Members<'a> = Vec<(&'a Field, Type)>;

/// `Data` for `ident`, which is the declaration `owner` or a view of it.
pub(crate) struct DataImpl<'a> {
    pub(crate) owner: &'a Ident,
    pub(crate) ident: &'a Ident,
    pub(crate) input: &'a Ident,
    pub(crate) uses: TokenStream,
    /// The body of `to_value`.
    pub(crate) encode: TokenStream,
    /// The body of `from_value`, whose argument is `__object`.
    pub(crate) decode: TokenStream,
}

impl DataImpl<'_> {
    pub(crate) fn expand(self) -> TokenStream {
        let Self { owner, ident, input, uses, encode, decode } = self;
        quote! {
            #[automatically_derived]
            impl ::trueform::Data for #ident {
                type Input = #input;

                const USES: ::trueform::derive_support::Uses = #uses;

                fn shape() -> ::trueform::untyped::Shape {
                    ::trueform::untyped::Shape::object(<#owner as ::trueform::Object>::schema())
                }

                fn to_value(&self) -> ::trueform::Value {
                    #encode
                }

                fn from_value(__object: &::trueform::Value) -> ::trueform::Result<Self> {
                    #decode
                }
            }
        }
    }
}

/// An object of `members`. `borrow` gives a reference to one of them.
pub(crate) fn encode(members: &Members, borrow: impl Fn(&Ident) -> TokenStream) -> TokenStream {
    let mut own = Vec::new();
    let mut flattened = Vec::new();
    for (field, ty) in members {
        let member = borrow(&field.ident);
        let value = quote_spanned!(ty.span()=> <#ty as ::trueform::Data>::to_value(#member));
        let name = &field.name;
        if field.is_flattened() { flattened.push(value) } else { own.push(quote!((#name, #value))) }
    }
    quote!(::trueform::derive_support::object([#(#own),*], [#(#flattened),*]))
}

/// The initialisers of `members`, which are taken from a variable `__object`.
pub(crate) fn decode(members: &Members) -> TokenStream {
    let initialisers = members.iter().map(|(field, ty)| {
        let Field { ident, name, .. } = field;
        if field.is_flattened() {
            quote_spanned!(ty.span()=> #ident: <#ty as ::trueform::Data>::from_value(__object)?)
        } else {
            quote_spanned!(ty.span()=> #ident: ::trueform::derive_support::member::<#ty>(__object, #name)?)
        }
    });
    quote!(#(#initialisers),*)
}
