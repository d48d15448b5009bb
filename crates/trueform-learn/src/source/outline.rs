//! The types in one file that derive from the SDK.

use std::ops::Range;

use heck::ToSnakeCase;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Fields, GenericArgument, Ident, PathArguments, Type, Visibility};

use super::options::Options;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derive {
    Resource,
    Object,
    Enum,
}

/// A struct, an enum, or the fields of one variant.
pub(crate) struct Item {
    pub(crate) derive: Derive,
    /// A variant's is `Enum::Variant`.
    pub(crate) ident: String,
    pub(crate) options: Options,
    /// Where it begins, after its attributes.
    pub(super) start: usize,
    pub(crate) fields: Vec<Field>,
}

/// A field of a struct, or a variant of an enum.
pub(crate) struct Field {
    /// As the source spells it, with any `r#`.
    pub(crate) ident: String,
    /// The attribute's name.
    pub(crate) name: String,
    pub(crate) options: Options,
    /// Where it begins, after its attributes.
    pub(super) start: usize,
    /// The names in its type from the outside in, such as `Option`, `Vec` and `String`.
    pub(crate) layers: Vec<String>,
    /// The innermost of those, with the path that the source gives it.
    pub(crate) leaf_path: String,
    /// It is empty for a variant, which takes no declarations from here.
    pub(super) type_range: Range<usize>,
}

impl Item {
    /// A resource's name, after the provider's.
    pub(crate) fn name(&self) -> String {
        self.options.text("name").unwrap_or_else(|| self.ident.to_snake_case())
    }
}

impl Field {
    pub(crate) fn is_variant(&self) -> bool {
        self.type_range.is_empty()
    }

    pub(crate) fn has_layer(&self, name: &str) -> bool {
        self.layers.iter().any(|layer| layer == name)
    }

    pub(crate) fn leaf(&self) -> &str {
        self.layers.last().map_or("", String::as_str)
    }
}

/// The items of `text`, in an order that no edit changes.
pub(super) fn outline(text: &str) -> syn::Result<Vec<Item>> {
    let file: syn::File = syn::parse_str(text)?;
    let mut items = Vec::new();
    collect(&file.items, text, &mut items);
    Ok(items)
}

fn collect(parsed: &[syn::Item], text: &str, items: &mut Vec<Item>) {
    for item in parsed {
        match item {
            syn::Item::Mod(syn::ItemMod { content: Some((_, inner)), .. }) => {
                collect(inner, text, items);
            }
            syn::Item::Struct(item) if let Some(derive) = derive_in(&item.attrs) => {
                items.push(Item {
                    derive,
                    ident: item.ident.unraw().to_string(),
                    options: Options::read(&item.attrs, text),
                    start: start(&item.vis, &item.struct_token),
                    fields: fields(&item.fields, text),
                });
            }
            syn::Item::Enum(item) if let Some(derive) = derive_in(&item.attrs) => {
                collect_enum(item, derive, text, items);
            }
            _ => {}
        }
    }
}

fn collect_enum(item: &syn::ItemEnum, derive: Derive, text: &str, items: &mut Vec<Item>) {
    let ident = item.ident.unraw().to_string();
    let mut variants = Vec::new();
    for variant in &item.variants {
        let start = variant.ident.span().byte_range().start;
        let name = variant.ident.unraw().to_string().to_snake_case();
        let mut field = member(&variant.ident, name, &variant.attrs, start, text);
        if let Fields::Named(_) = &variant.fields {
            let ident = format!("{ident}::{}", variant.ident);
            field.layers = vec![ident.clone()];
            let fields = fields(&variant.fields, text);
            items.push(Item { derive, ident, options: Options::default(), start, fields });
        } else if let Some(only) = variant.fields.iter().next() {
            (field.layers, field.leaf_path) = layers(&only.ty);
        }
        variants.push(field);
    }
    let options = Options::read(&item.attrs, text);
    items.push(Item {
        derive,
        ident,
        options,
        start: start(&item.vis, &item.enum_token),
        fields: variants,
    });
}

fn fields(parsed: &Fields, text: &str) -> Vec<Field> {
    let field = |parsed: &syn::Field| {
        let ident = parsed.ident.as_ref()?;
        let name = ident.unraw().to_string();
        let mut field = member(ident, name, &parsed.attrs, start(&parsed.vis, ident), text);
        (field.layers, field.leaf_path) = layers(&parsed.ty);
        field.type_range = parsed.ty.span().byte_range();
        Some(field)
    };
    parsed.iter().filter_map(field).collect()
}

/// It is called `name` unless an option says otherwise.
fn member(
    ident: &Ident,
    name: String,
    attributes: &[Attribute],
    start: usize,
    text: &str,
) -> Field {
    let options = Options::read(attributes, text);
    Field {
        ident: ident.to_string(),
        name: options.text("name").unwrap_or(name),
        options,
        start,
        layers: Vec::new(),
        leaf_path: String::new(),
        type_range: 0..0,
    }
}

fn start(visibility: &Visibility, next: &impl Spanned) -> usize {
    match visibility {
        Visibility::Inherited => next.span().byte_range().start,
        _ => visibility.span().byte_range().start,
    }
}

fn derive_in(attributes: &[Attribute]) -> Option<Derive> {
    let mut found = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        // A list that does not parse is the compiler's to report.
        drop(attribute.parse_nested_meta(|derive| {
            match derive.path.segments.last().map(|last| last.ident.to_string()).as_deref() {
                Some("Resource") => found = Some(Derive::Resource),
                Some("Object") => found = Some(Derive::Object),
                Some("Enum") => found = Some(Derive::Enum),
                _ => {}
            }
            Ok(())
        }));
    }
    found
}

/// The names in `ty` from the outside in, and the whole path of the last. A map counts by its value.
fn layers(mut ty: &Type) -> (Vec<String>, String) {
    let mut names = Vec::new();
    let mut path = Vec::new();
    while let Type::Path(parsed) = ty
        && let Some(last) = parsed.path.segments.last()
    {
        names.push(last.ident.unraw().to_string());
        path = parsed.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let PathArguments::AngleBracketed(arguments) = &last.arguments else { break };
        let Some(GenericArgument::Type(inner)) = arguments.args.last() else { break };
        ty = inner;
    }
    (names, path.join("::"))
}
