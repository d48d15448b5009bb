//! Enums with data: an object with an attribute for each variant, of which exactly one is set.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{DataEnum, DeriveInput, Fields, Ident, Type, parse_quote};

use crate::field::Field;
use crate::mapping::{self, Conventions};
use crate::members::DataImpl;
use crate::model::Model;
use crate::options::{self, Errors, Options};
use crate::specs::{FIELD_OPTIONS, FOR_VALUES, VARIANT_OPTIONS, VARIANTS_OPTIONS};
use crate::{field_checks, members, schema, types, uses};

struct Variant {
    ident: Ident,
    /// The attribute that holds it.
    field: Field,
    payload: Payload,
}

enum Payload {
    /// It has the type of the attribute.
    One,
    /// Named fields, or none.
    Members(Box<Model>),
}

pub(crate) fn expand(input: &DeriveInput, data: &DataEnum, errors: &mut Errors) -> TokenStream {
    let ident = &input.ident;
    let options = Options::parse(&input.attrs, VARIANTS_OPTIONS, |_| None, errors);
    if let Some(entry) = options.get("content")
        && !options.has("tag")
    {
        errors.add(entry.span(), "`content` needs a `tag`, which says where the variant is named");
    }
    let conventions = Conventions::parse(&options, errors);
    let variants = data.variants.iter().map(|it| Variant::parse(input, it, &conventions, errors));
    let variants: Vec<_> = variants.flatten().collect();
    if variants.is_empty() {
        errors.add(ident.span(), "an enum needs a variant");
    }
    for variant in &variants {
        variant.check_inline(&options, errors);
    }
    if variants.len() < data.variants.len() {
        return TokenStream::new();
    }
    let input_ident = format_ident!("{ident}Input");
    let vis = &input.vis;
    let doc = format!("What the user writes for a [`{ident}`].");
    let input_variants = variants.iter().map(Variant::input_definition);
    let whole = data_impl(ident, ident, &input_ident, &variants);
    let inputs = data_impl(ident, &input_ident, &input_ident, &variants);
    let schema = schema_of(input, &options, &variants);
    let checks = uses::checks(variants.iter().flat_map(Variant::fields), false);
    let serde =
        options.get("serde").map(|_| [mapping::reply(ident), mapping::create(ident, &input_ident)]);
    let serde = serde.into_iter().flatten();
    quote! {
        #[doc = #doc]
        #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq)]
        #[allow(dead_code, missing_docs)]
        #vis enum #input_ident { #(#input_variants),* }

        #whole
        #inputs
        #checks
        #(#serde)*

        #[automatically_derived]
        #[allow(unused_parens, clippy::redundant_closure, clippy::redundant_closure_call)]
        impl ::trueform::Object for #ident {
            fn schema() -> ::trueform::untyped::Schema {
                #schema
            }
        }
    }
}

fn schema_of(input: &DeriveInput, options: &Options, variants: &[Variant]) -> TokenStream {
    let name = input.ident.unraw().to_string().to_snake_case();
    let doc = options::doc(&input.attrs);
    let fields = variants.iter().map(|variant| {
        let shape = match &variant.payload {
            Payload::One => schema::shape_of(&variant.field.ty),
            Payload::Members(model) => {
                let schema = schema::expand(model);
                quote!(::trueform::untyped::Shape::object({ #schema }))
            }
        };
        let field = schema::field(&[], &variant.field, &shape);
        let replace = options.get("replace_on_switch").map(|_| quote!(.replace_on_switch()));
        let tag = options.text("tag").map(|tag| {
            let name = &variant.field.api.send;
            let content = options.text("content").unwrap_or_default();
            let content = quote!(::core::option::Option::Some(#content));
            quote!(.api(#content, #content).tagged(#tag, #name))
        });
        quote!(#field.variant() #replace #tag)
    });
    let names = variants.iter().map(|variant| &variant.field.name);
    quote! {
        ::trueform::untyped::Schema::new(#name).doc(#doc) #(.field(#fields))*.exactly_one_of(&[#(#names),*])
    }
}

/// `Data` for `ident`, which is the enum `owner` or its `input`.
fn data_impl(owner: &Ident, ident: &Ident, input: &Ident, variants: &[Variant]) -> TokenStream {
    let names: Vec<_> = variants.iter().map(|variant| variant.field.name.as_str()).collect();
    let conversions = variants.iter().map(|variant| variant.conversions(ident == input));
    let (arms, constructors): (Vec<_>, Vec<_>) = conversions.unzip();
    let encode =
        quote!(::trueform::derive_support::variant(&[#(#names),*], match self { #(#arms),* }));
    let refusal = format!("must be one of `{}`", names.join("`, `"));
    let decode = quote! {
        #(
            if !__object.get(#names).is_null() {
                let __object = __object.get(#names);
                let decode = || ::trueform::Result::Ok(#constructors);
                return decode().map_err(|error: ::trueform::Error| error.at(#names));
            }
        )*
        ::core::result::Result::Err(::trueform::Error::new(#refusal))
    };
    let uses = uses::of(variants.iter().flat_map(Variant::fields));
    DataImpl { owner, ident, input, uses, encode, decode }.expand()
}

impl Variant {
    fn parse(
        owner: &DeriveInput,
        variant: &syn::Variant,
        conventions: &Conventions,
        errors: &mut Errors,
    ) -> Option<Self> {
        let ident = variant.ident.clone();
        if matches!(&variant.fields, Fields::Unnamed(fields) if fields.unnamed.len() != 1) {
            errors.add(ident.span(), "attributes need names; write a variant with named fields");
            return None;
        }
        let (ty, payload): (Type, _) = match &variant.fields {
            Fields::Unnamed(fields) => {
                let ty = fields.unnamed.first().map(|field| field.ty.clone());
                (ty?, Payload::One)
            }
            _ => {
                let model = Model::of_variant(owner, variant, conventions, errors);
                (parse_quote!(()), Payload::Members(Box::new(model)))
            }
        };
        if types::is_optional(&ty) || types::is_stand_in(&ty) {
            let mistake = "a variant is known by having a value; put this in a named field";
            errors.add(ident.span(), mistake);
        }
        let mut specs = VARIANT_OPTIONS.to_vec();
        if matches!(payload, Payload::One) {
            specs.extend(FIELD_OPTIONS.iter().filter(|(name, ..)| FOR_VALUES.contains(name)));
        }
        let options = Options::parse(&variant.attrs, &specs, |_| None, errors);
        let name = ident.unraw().to_string().to_snake_case();
        let mut field = Field::new(ident.clone(), name, ty, &variant.attrs, options, conventions);
        let faulty = field_checks::check(&field, &owner.ident, errors);
        field.options.discard(&faulty);
        Some(Self { ident, field, payload })
    }

    /// A plain value cannot share an object with its tag.
    fn check_inline(&self, options: &Options, errors: &mut Errors) {
        let ty = &self.field.ty;
        let is_plain = types::is_scalar(types::leaf(ty)) || types::is_collection(ty);
        if is_plain && options.has("tag") && !options.has("content") {
            let mistake = "this value needs a place beside the tag; give the enum a `content`";
            errors.add(self.ident.span(), mistake);
        }
    }

    fn fields(&self) -> Vec<&Field> {
        match &self.payload {
            Payload::One => vec![&self.field],
            Payload::Members(model) => model.fields.iter().collect(),
        }
    }

    fn input_definition(&self) -> TokenStream {
        let Self { ident, field, payload } = self;
        let doc = &field.doc;
        let body = match payload {
            Payload::One => {
                let ty = field.input_type();
                quote!((#ty))
            }
            Payload::Members(model) if model.fields.is_empty() => quote!(),
            Payload::Members(model) => {
                let members = model.input_members();
                let fields = members.iter().map(|(Field { ident, .. }, ty)| quote!(#ident: #ty));
                quote!({ #(#fields),* })
            }
        };
        quote!(#[doc = #doc] #ident #body)
    }

    /// The arm of a `match` that gives this variant's name and value, and an expression that makes
    /// the variant of `__object`.
    fn conversions(&self, is_input: bool) -> (TokenStream, TokenStream) {
        let ident = &self.ident;
        let name = &self.field.name;
        let Payload::Members(model) = &self.payload else {
            return (
                quote!(Self::#ident(value) => (#name, ::trueform::Data::to_value(value))),
                quote!(Self::#ident(::trueform::Data::from_value(__object)?)),
            );
        };
        let members = if is_input { model.input_members() } else { model.members() };
        let bound = members.iter().map(|(field, _)| &field.ident);
        let encode = members::encode(&members, |ident| quote!(#ident));
        let decode = members::decode(&members);
        (quote!(Self::#ident { #(#bound),* } => (#name, #encode)), quote!(Self::#ident { #decode }))
    }
}
