//! `#[tf(rest)]`: a resource's routes, and the `Lifecycle` that uses them.

mod routes;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

use crate::model::Model;
use crate::options::Errors;
use routes::Routes;

/// `patch` makes the SDK's `Patch` of a variable `change`.
pub(crate) fn expand(
    model: &Model,
    patch: &TokenStream,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let mut settings = Routes::new(model, model.options.get("rest")?, errors);
    let (routes, is_updatable) = settings.expand();
    let client = settings.client();
    let ident = &model.ident;
    let lifecycle = lifecycle(model, &client, is_updatable);
    Some(quote! {
        ::trueform::with_http! {
            #[automatically_derived]
            #[allow(unused_variables)]
            impl ::trueform::rest::Routed for #ident {
                type Api = #client;

                const ROUTES: ::trueform::derive_support::Routes = #routes;

                fn patch(change: &Self::Change) -> ::trueform::derive_support::Patch {
                    #patch
                }
            }

            #lifecycle
        }
    })
}

/// Each method returns the very future of `Rest`'s, by whose type the SDK knows if it is written.
fn lifecycle(model: &Model, client: &TokenStream, is_updatable: bool) -> TokenStream {
    let ident = &model.ident;
    let rest = quote_spanned!(ident.span()=> <#ident as ::trueform::rest::Rest>);
    let method = |name: &str, parameters: &[TokenStream], output: TokenStream| {
        let name = format_ident!("{name}");
        let names: Vec<_> = (0..parameters.len()).map(|at| format_ident!("argument{at}")).collect();
        quote! {
            fn #name(cx: &::trueform::Context<#client>, #(#names: #parameters),*)
                -> impl ::core::future::Future<Output = ::trueform::Result<#output>> + ::core::marker::Send
            {
                #rest::#name(cx, #(#names),*)
            }
        }
    };
    let id = || quote!(&Self::Id);
    let mut methods = vec![
        method("create", &[quote!(Self::Input)], quote!(::trueform::Created<Self>)),
        method("read", &[id()], quote!(::trueform::Found<Self>)),
        method("read_many", &[quote!(&[Self::Id])], quote!(::std::vec::Vec<Self>)),
        method("delete", &[id()], quote!(())),
        method("review_plan", &[quote!(::trueform::Plan<'_, Self>)], quote!(())),
        method("resolve_import", &[quote!(&str)], quote!(::core::option::Option<Self::Id>)),
    ];
    if is_updatable {
        methods.push(method("update", &[id(), quote!(Self::Change)], quote!(())));
    }
    quote! {
        #[automatically_derived]
        impl ::trueform::Lifecycle for #ident {
            type Client = #client;

            const IMPORT_DOC: &'static str = #rest::IMPORT_DOC;

            #(#methods)*

            fn plan(plan: ::trueform::Plan<'_, Self>) -> ::trueform::Result<()> {
                #rest::plan(plan)
            }
        }
    }
}
