//! A whole declaration, checked.

use heck::ToSnakeCase;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Ident, Visibility};

use crate::field::Field;
use crate::field_checks;
use crate::options::{self, Entry, Errors, Options, Spec, suggest};
use crate::specs::{Derive, FIELD_OPTIONS, STRUCT_OPTIONS};

const KEYWORDS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

pub(crate) struct Model {
    pub(crate) derive: Derive,
    pub(crate) ident: Ident,
    pub(crate) vis: Visibility,
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) options: Options,
    pub(crate) fields: Vec<Field>,
}

impl Model {
    pub(crate) fn parse(input: &DeriveInput, derive: Derive, errors: &mut Errors) -> Option<Self> {
        let fields = match named_fields(input) {
            Ok(fields) => fields,
            Err(error) => {
                errors.add(error.span(), error);
                return None;
            }
        };
        let specs = if derive == Derive::Resource { STRUCT_OPTIONS } else { &STRUCT_OPTIONS[..5] };
        let options = Options::parse(&input.attrs, specs, elsewhere, errors);
        let mut model = Self {
            derive,
            ident: input.ident.clone(),
            vis: input.vis.clone(),
            name: options
                .text("name")
                .unwrap_or_else(|| input.ident.unraw().to_string().to_snake_case()),
            doc: options::doc(&input.attrs),
            options,
            fields: fields.iter().filter_map(|field| Field::parse(field, derive, errors)).collect(),
        };
        for at in 0..model.fields.len() {
            let field = &model.fields[at];
            let mut faulty = field_checks::check(field, &model.ident, errors);
            faulty.extend(model.check_references(&field.options, errors));
            model.fields[at].options.discard(&faulty);
        }
        let faulty = model.check_references(&model.options, errors);
        model.options.discard(&faulty);
        if derive == Derive::Resource {
            model.check_resource(errors);
        }
        Some(model)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| !field.is_output())
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.options.has("id"))
    }

    pub(crate) fn input(&self, ident: &Ident) -> Option<&Field> {
        self.inputs().find(|field| field.ident == *ident)
    }

    /// Checks the options that name inputs of this struct, and returns those at fault.
    fn check_references(&self, options: &Options, errors: &mut Errors) -> Vec<String> {
        let mut faulty = Vec::new();
        for entry in options.iter() {
            for ident in references(entry).into_iter().filter(|ident| self.input(ident).is_none()) {
                let problem = if self.fields.iter().any(|field| field.ident == *ident) {
                    format!("`{ident}` is an output, and `{}` can name only inputs", entry.name)
                } else {
                    format!("`{}` has no field `{ident}`", self.ident)
                };
                let inputs = self.inputs().map(|field| field.ident.to_string());
                errors.add(
                    ident.span(),
                    format!("{problem}; {}", suggest(&ident.to_string(), inputs, "inputs")),
                );
                faulty.push(entry.name.to_string());
            }
        }
        faulty
    }

    fn check_resource(&self, errors: &mut Errors) {
        if self.ids().next().is_none() {
            let mistake = "a resource needs an id; write `#[tf(output, id)]` on the field that the \
                           API assigns, or `#[tf(id)]` on the inputs that identify the object";
            errors.add(self.ident.span(), mistake);
        }
        for field in self.fields.iter().filter(|field| KEYWORDS.contains(&field.name.as_str())) {
            let mistake = format!(
                "Terraform reserves `{}` in a resource; choose another name with `#[tf(name = \"...\")]`",
                field.name
            );
            errors.add(field.ident.span(), mistake);
        }
        let version = match self.options.get("version").and_then(|entry| entry.value.as_ref()) {
            Some(version) => options::as_integer(version),
            None => Some(0),
        };
        if let Some(entry) = self.options.get("upgrade_from")
            && let Some(version) = version
            && let Some(last) = entry.upgrades().iter().map(|(from, _)| *from).max()
            && last >= version
        {
            let next = last.saturating_add(1);
            let mistake = format!("this makes states of version {next}; write `version = {next}`");
            errors.add(entry.span(), mistake);
        }
        if let Some(syntax) = self.options.get("import").and_then(Entry::text) {
            let ids: Vec<_> = self.ids().map(|field| format!("{{{}}}", field.name)).collect();
            let text = syntax.value();
            if text.matches('{').count() != ids.len() || !ids.iter().all(|id| text.contains(id)) {
                let mistake =
                    format!("name each id field once, as in `import = \"{}\"`", ids.join("/"));
                errors.add(syntax.span(), mistake);
            }
        }
    }
}

fn named_fields(input: &DeriveInput) -> syn::Result<&Fields> {
    let mistake = match &input.data {
        _ if !input.generics.params.is_empty() => "a schema is fixed, so this cannot be generic",
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => return Ok(&data.fields),
        Data::Enum(_) => "for an enum, write `#[derive(trueform::Enum)]`",
        _ => "attributes need names; write a struct with named fields",
    };
    Err(syn::Error::new(input.ident.span(), mistake))
}

fn references(entry: &Entry) -> Vec<&Ident> {
    match entry.name.to_string().as_str() {
        "follows" | "conflicts_with" | "requires" | "exactly_one_of" | "at_least_one_of" => {
            entry.names()
        }
        "predict" | "validate" => entry
            .call()
            .into_iter()
            .flat_map(|call| call.arguments)
            .map(|(ident, _)| ident)
            .collect(),
        _ => Vec::new(),
    }
}

fn elsewhere(option: &str) -> Option<String> {
    let is_among = |specs: &[Spec]| specs.iter().any(|(name, ..)| *name == option);
    if is_among(STRUCT_OPTIONS) {
        Some(format!("`{option}` is for a `Resource`, and this is an `Object`"))
    } else if is_among(FIELD_OPTIONS) {
        Some(format!("`{option}` goes on a field, not on the struct"))
    } else {
        None
    }
}
