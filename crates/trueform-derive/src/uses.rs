//! The options that suit only some uses of a struct, as constants that rustc can check.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::field::Field;
use crate::types;

/// Each option, and its constant in the SDK's `Uses`.
const CONSTANTS: [(&str, &str); 6] = [
    ("output", "OUTPUT"),
    ("server_default", "OUTPUT"),
    ("env", "ENV"),
    ("variadic", "VARIADIC"),
    ("sticky", "OWN_INPUT"),
    ("parent", "OWN_INPUT"),
];

/// What `fields` use, at every depth.
pub(crate) fn of<'a>(fields: impl Iterator<Item = &'a Field>) -> TokenStream {
    let parts = fields.map(|field| {
        let own = CONSTANTS.iter().filter(|(option, _)| field.options.has(option));
        let own = own.map(|(_, constant)| format_ident!("{constant}"));
        let within = within(field, &field.ty);
        quote!(.and(#within) #(.and(::trueform::derive_support::Uses::#own))*)
    });
    quote!(::trueform::derive_support::Uses::NONE #(#parts)*)
}

/// Stops the build, at the field, if a struct that it holds has an option that cannot be there.
pub(crate) fn checks<'a>(
    fields: impl Iterator<Item = &'a Field>,
    is_resource: bool,
) -> TokenStream {
    let checks = fields.filter(|field| !types::is_scalar(types::leaf(&field.ty))).map(|field| {
        let leaf = types::leaf(&field.ty);
        let methods = [
            (!field.is_flattened(), "check_nested"),
            (field.is_output(), "check_output"),
            (is_resource, "check_resource"),
        ];
        let methods = methods.iter().filter(|(applies, _)| *applies);
        let methods = methods.map(|(_, method)| format_ident!("{method}", span = leaf.span()));
        let uses = within(field, leaf);
        quote_spanned!(leaf.span()=> #(const _: () = #uses.#methods();)*)
    });
    checks.collect()
}

/// What `ty`, which `field` holds, uses there.
fn within(field: &Field, ty: &Type) -> TokenStream {
    let in_output = field.options.get("output").map(|_| quote!(.in_output()));
    quote_spanned!(ty.span()=> <#ty as ::trueform::Data>::USES #in_output)
}
