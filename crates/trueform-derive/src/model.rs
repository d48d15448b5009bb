//! A whole declaration, checked.

use heck::ToSnakeCase;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Ident, Variant, Visibility};

use crate::field::Field;
use crate::mapping::Conventions;
use crate::members::Members;
use crate::options::{self, Entry, Errors, Options, Spec, suggest};
use crate::specs::{Derive, FIELD_OPTIONS, OBJECT_OPTIONS, RESOURCE_OPTIONS};
use crate::{field_checks, types};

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
        let extra = if derive == Derive::Resource { RESOURCE_OPTIONS } else { &[] };
        let specs = [OBJECT_OPTIONS, extra].concat();
        let options = Options::parse(&input.attrs, &specs, elsewhere, errors);
        let conventions = Conventions::parse(&options, errors);
        let mut model = Self::with_fields(input, derive, fields, &conventions, errors);
        model.name = options.text("name").unwrap_or(model.name);
        model.options = options;
        for entry in model.options.iter().filter(|entry| is_about_first(entry)) {
            if entry.paths().len() < 2 {
                let mistake = format!("on a struct, write `{}(input, other_input)`", entry.name);
                errors.add(entry.span(), mistake);
            }
        }
        let faulty = model.check_references(&model.options, errors);
        model.options.discard(&faulty);
        if derive == Derive::Resource {
            model.check_resource(errors);
        }
        Some(model)
    }

    /// The named fields of one variant of the enum `owner`.
    pub(crate) fn of_variant(
        owner: &DeriveInput,
        variant: &Variant,
        conventions: &Conventions,
        errors: &mut Errors,
    ) -> Self {
        let model = Self::with_fields(owner, Derive::Object, &variant.fields, conventions, errors);
        let name = variant.ident.unraw().to_string().to_snake_case();
        Self { name, doc: options::doc(&variant.attrs), ..model }
    }

    /// A model with no options of its own.
    fn with_fields(
        input: &DeriveInput,
        derive: Derive,
        fields: &Fields,
        conventions: &Conventions,
        errors: &mut Errors,
    ) -> Self {
        let fields = fields.iter().filter_map(|it| Field::parse(it, derive, conventions, errors));
        let mut model = Self {
            derive,
            ident: input.ident.clone(),
            vis: input.vis.clone(),
            name: input.ident.unraw().to_string().to_snake_case(),
            doc: options::doc(&input.attrs),
            options: Options::default(),
            fields: fields.collect(),
        };
        for at in 0..model.fields.len() {
            let field = &model.fields[at];
            let mut faulty = field_checks::check(field, &model.ident, errors);
            faulty.extend(model.check_references(&field.options, errors));
            model.fields[at].options.discard(&faulty);
        }
        model
    }

    pub(crate) fn members(&self) -> Members<'_> {
        self.fields.iter().map(|field| (field, field.ty.clone())).collect()
    }

    pub(crate) fn input_members(&self) -> Members<'_> {
        self.inputs().map(|field| (field, field.input_type())).collect()
    }

    pub(crate) fn has_serde(&self) -> bool {
        self.options.has("serde") || self.options.has("rest")
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| !field.is_output())
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.options.has("id"))
    }

    fn input(&self, ident: &Ident) -> Option<&Field> {
        self.inputs().find(|field| field.ident == *ident)
    }

    /// Checks the options that name inputs of this struct, and returns those at fault.
    fn check_references(&self, options: &Options, errors: &mut Errors) -> Vec<String> {
        let mut faulty = Vec::new();
        for entry in options.iter() {
            for (ident, inside) in references(entry) {
                if let Some(mistake) = self.reference_mistake(entry, ident, &inside) {
                    errors.add(ident.span(), mistake);
                    faulty.push(entry.name.to_string());
                }
            }
        }
        faulty
    }

    fn reference_mistake(&self, entry: &Entry, ident: &Ident, inside: &[String]) -> Option<String> {
        let option = &entry.name;
        let Some(field) = self.input(ident) else {
            let problem = if self.fields.iter().any(|field| field.ident == *ident) {
                format!("`{ident}` is an output, and `{option}` can name only inputs")
            } else {
                format!("`{}` has no field `{ident}`", self.ident)
            };
            let inputs = self.inputs().map(|field| field.ident.to_string());
            return Some(format!("{problem}; {}", suggest(&ident.to_string(), inputs, "inputs")));
        };
        let own_depth = usize::from(field.is_flattened());
        if inside.len() < own_depth {
            let advice = match entry.call() {
                Some(_) => "put this on that struct".to_owned(),
                None => format!("name one of its attributes, as in `{ident}.name`"),
            };
            Some(format!("`{ident}` is flattened, and so is no attribute; {advice}"))
        } else if inside.len() > own_depth && option == "follows" {
            Some(format!("`follows` takes whole inputs; write `follows({ident})`"))
        } else if !inside.is_empty() && types::is_scalar(types::leaf(&field.ty)) {
            Some(format!("`{ident}` is not an object, so it has no attributes"))
        } else {
            None
        }
    }

    fn check_resource(&self, errors: &mut Errors) {
        match (self.ids().next(), self.options.get("singleton")) {
            (None, None) => {
                let mistake = "a resource needs an id; write `#[tf(output, id)]` on the field that \
                               the API assigns, `#[tf(id)]` on the inputs that identify the object, \
                               or `#[tf(singleton)]` on the struct if there is only ever one";
                errors.add(self.ident.span(), mistake);
            }
            (Some(_), Some(entry)) => {
                let mistake = "a `singleton` has no id; for one that each parent has, write \
                               `outlives_delete` instead";
                errors.add(entry.span(), mistake);
            }
            _ => {}
        }
        let is_reserved = |it: &&Field| !it.is_flattened() && KEYWORDS.contains(&it.name.as_str());
        for field in self.fields.iter().filter(is_reserved) {
            let mistake = format!(
                "Terraform reserves `{}` in a resource; choose another name with `#[tf(name = \"...\")]`",
                field.name
            );
            errors.add(field.ident.span(), mistake);
        }
        let all = self.fields.iter().map(|field| &field.options).chain([&self.options]);
        for entry in all.filter_map(|options| options.get("cleared")) {
            let is_omitted = entry.names().iter().any(|name| *name == "omitted");
            if is_omitted && !self.options.has("send_all") {
                let mistake = "an update of only the changes would clear nothing; add `send_all`";
                errors.add(entry.span(), mistake);
            }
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
        if let Some(syntax) = self.options.get("import").and_then(Entry::text)
            && !self.ids().any(Field::is_flattened)
        {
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
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => return Ok(&data.fields),
        Data::Enum(_) => {
            "a resource is a struct; give it this enum as a field with `#[tf(flatten)]`"
        }
        _ => "attributes need names; write a struct with named fields",
    };
    Err(syn::Error::new(input.ident.span(), mistake))
}

/// The fields that `entry` names, each with the attributes inside it that follow.
fn references(entry: &Entry) -> Vec<(&Ident, Vec<String>)> {
    match entry.name.to_string().as_str() {
        "follows" | "conflicts_with" | "requires" | "exactly_one_of" | "at_least_one_of" => {
            entry.paths()
        }
        "predict" | "validate" => {
            let arguments = entry.call().into_iter().flat_map(|call| call.arguments);
            arguments.map(|(ident, _)| (ident, Vec::new())).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether `entry`, on a struct, is a rule about the first input that it names.
pub(crate) fn is_about_first(entry: &Entry) -> bool {
    entry.name == "conflicts_with" || entry.name == "requires"
}

fn elsewhere(option: &str) -> Option<String> {
    let is_among = |specs: &[Spec]| specs.iter().any(|(name, ..)| *name == option);
    if is_among(RESOURCE_OPTIONS) {
        Some(format!("`{option}` is for a `Resource`, and this is an `Object`"))
    } else if is_among(FIELD_OPTIONS) {
        Some(format!("`{option}` goes on a field, not on the struct"))
    } else {
        None
    }
}
