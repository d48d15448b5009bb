//! Faults in a declaration. The derives catch most of them when compiling; these are the ones that
//! span several types, and the same ones for schemas that are built by hand.

use std::collections::BTreeSet;

use crate::planning::validate;
use crate::schema::{Fallback, Field, Kind, Schema, Shape, Stability, Test, Use};
use crate::wire::id::ImportSyntax;

/// Names that the language keeps for itself at the top of a block.
const RESOURCE_KEYWORDS: &[&str] =
    &["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];
const PROVIDER_KEYWORDS: &[&str] =
    &["alias", "count", "depends_on", "for_each", "source", "version"];

impl Schema {
    /// Each fault, as a sentence for the provider's author.
    pub(crate) fn faults(&self, usage: Use) -> Vec<String> {
        let mut faults = Vec::new();
        self.check_members(usage, &self.name, &mut faults);
        let keywords = match usage {
            Use::Provider => PROVIDER_KEYWORDS,
            Use::Resource | Use::DataSource => RESOURCE_KEYWORDS,
            Use::Action | Use::Function | Use::Arguments => &[],
        };
        for field in self.fields.iter().filter(|field| keywords.contains(&&*field.name)) {
            faults.push(format!("{}.{}: the language reserves this name", self.name, field.name));
        }
        let parameters = if usage == Use::Function { self.fields.len() } else { 0 };
        for (at, field) in self.fields.iter().enumerate().filter(|(_, field)| field.variadic) {
            if at + 1 != parameters || !matches!(field.shape.kind, Kind::List(..)) {
                let fault = "only a list that is a function's last parameter can be variadic";
                faults.push(format!("{}.{}: {fault}", self.name, field.name));
            }
        }
        if let Some((from, _)) = self.upgrades.range(self.version..).next() {
            let fault = format!("an upgrade from version {from} needs a `version` above that");
            faults.push(format!("{}: {fault}", self.name));
        }
        if usage == Use::Resource {
            if self.ids().next().is_none() != self.singleton {
                let fault = "a resource needs a field marked `id`, or else to be a singleton";
                faults.push(format!("{}: {fault}", self.name));
            } else if let Err(fault) = ImportSyntax::of(self) {
                faults.push(format!("{}: {fault}", self.name));
            }
        }
        faults
    }

    fn check_members(&self, usage: Use, at: &str, faults: &mut Vec<String>) {
        let mut names = BTreeSet::new();
        for field in &self.fields {
            let at = format!("{at}.{}", field.name);
            let fault = if names.insert(&field.name) {
                self.field_fault(field, usage).or_else(|| default_fault(field))
            } else {
                Some("two fields have this name".to_owned())
            };
            faults
                .extend(fault.or_else(|| shape_fault(&field.shape)).map(|f| format!("{at}: {f}")));
            if let Some(schema) = field.shape.leaf().schema() {
                schema.check_members(usage, &at, faults);
            }
        }
        for constraint in &self.constraints {
            let is_input = |path: &&String| match constraint.test {
                Test::Custom(_) => self.get(path).is_some_and(|field| !field.is_output()),
                _ => self.nested_field(path.split('.')).is_some_and(|field| !field.is_output()),
            };
            if let Some(path) = constraint.fields.iter().find(|path| !is_input(path)) {
                faults.push(format!("{at}: `{path}` is not an input of `{}`", self.name));
            }
        }
    }

    fn no_input_among<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Option<String> {
        let name = names.into_iter().find(|name| self.get(name).is_none_or(Field::is_output))?;
        Some(format!("`{name}` is not an input of `{}`", self.name))
    }

    fn field_fault(&self, field: &Field, usage: Use) -> Option<String> {
        if let Stability::Follows(inputs) | Stability::Predicted(inputs, _) = &field.stability
            && let Some(fault) = self.no_input_among(inputs)
        {
            return Some(fault);
        }
        let shape = &field.shape;
        let output = field.is_output();
        let is_write_only = |name: &String| self.get(name).is_some_and(|f| f.shape.write_only);
        let names_write_only = matches!(&field.stability,
            Stability::Follows(inputs) | Stability::Predicted(inputs, _)
                if inputs.iter().any(is_write_only));
        let holds_write_only = shape.has_field(&|field| field.shape.write_only);
        let is_set = matches!(&shape.kind, Kind::List(_, arrangement) if arrangement.set);
        let has_default = !matches!(field.fallback, Fallback::Null);
        let computed =
            |field: &Field| field.is_output() || !matches!(field.fallback, Fallback::Null);
        let is_identifier = field.name.starts_with(|c: char| !c.is_ascii_digit())
            && field.name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
        let faults = [
            (!is_identifier, "a name is made of lower-case letters, digits and underscores"),
            (
                output && (has_default || field.replaces() || shape.unreadable),
                "an output cannot have a default, replace the resource or be unreadable",
            ),
            (
                !output && (field.once || field.is_predicted()),
                "only an output can be predicted or returned once",
            ),
            (field.once && !shape.nullable, "an output that is returned once must be nullable"),
            (
                field.sentinel.is_some() && !field.has_server_default(),
                "a sentinel needs a server default",
            ),
            (
                field.sticky && (usage != Use::Resource || !has_default)
                    || shape.has_field(&|field| field.sticky),
                "only a resource's own input can be sticky, and it needs a default of either kind",
            ),
            (
                shape.unreadable && field.has_server_default(),
                "the server's default of an unreadable input could never be learnt",
            ),
            (
                shape.unreadable && shape.has_field(&|f| f.is_output() || f.has_server_default()),
                "an unreadable object cannot hold outputs or server defaults",
            ),
            (
                field.parent && (output || field.replaces() || shape.unreadable)
                    || shape.has_field(&|field| field.parent),
                "only a resource's own readable input can name its parent, and it cannot replace it",
            ),
            (field.id && (shape.unreadable || shape.holds_secret()), "an id cannot be hidden"),
            (
                field.block && (shape.nested().is_none() || computed(field)),
                "a block is an input with no default, and an object or one collection of objects",
            ),
            (
                !output && shape.nested().is_none() && shape.has_field(&computed),
                "objects in a collection of collections cannot have outputs or defaults; \
                 wrap the inner collection in an object",
            ),
            (field.env.is_some() && usage != Use::Provider, "`env` is for a provider's arguments"),
            (
                !usage.has_outputs() && (output || field.has_server_default()),
                "only resources and data sources have outputs or server defaults",
            ),
            (
                shape.write_only && !matches!(usage, Use::Resource | Use::Action),
                "only a resource or an action has write-only arguments",
            ),
            (
                shape.write_only && (field.replaces() || field.block),
                "a write-only input cannot be a block, and it is what it `follows` that replaces",
            ),
            (names_write_only, "a write-only input never changes; name what it `follows` instead"),
            (
                (holds_write_only || shape.write_only && shape.nested().is_some()) && is_set,
                "the objects of a set cannot be write-only or hold such inputs; use `unordered`",
            ),
            (
                holds_write_only && (output || has_default || shape.nested().is_none()),
                "a write-only input cannot be inside an output, anything with a default, or a \
                 collection of collections",
            ),
            (
                shape.local && (usage != Use::Resource || field.replaces())
                    || shape.has_field(&|field| field.shape.local),
                "only a resource's own input can be `Local`, and it cannot replace the resource",
            ),
        ];
        first(faults)
    }
}

fn default_fault(field: &Field) -> Option<String> {
    let (Fallback::Constant(default) | Fallback::Server(Some(default))) = &field.fallback else {
        return None;
    };
    let error = validate::alone(&field.shape, default).into_iter().next()?;
    Some(format!("the default breaks the field's own rule: {error}"))
}

fn shape_fault(shape: &Shape) -> Option<String> {
    if shape.meaning.is_some() && shape.leaf().schema().is_some() {
        return Some("objects are compared field by field, so `compare_by` goes on a field".into());
    }
    let element = shape.element()?;
    if let Kind::List(_, arrangement) = &shape.kind {
        let is_key = |field: &Field| {
            !field.is_output() && !field.has_server_default() && !field.shape.unreadable
        };
        let usable =
            |name: &&String| element.schema().and_then(|s| s.get(name)).is_some_and(is_key);
        if let Some(name) = arrangement.key.iter().find(|name| !usable(name)) {
            return Some(format!(
                "the key `{name}` must be a readable input of the elements, with no server default"
            ));
        }
    }
    let is_dynamic = |shape: &Shape| matches!(shape.leaf().kind, Kind::Dynamic);
    let faults = [
        (element.unreadable, "only a whole field can be unreadable"),
        (
            is_dynamic(element) || element.has_field(&|field| is_dynamic(&field.shape)),
            "a dynamic value cannot be inside a collection; make the whole field dynamic",
        ),
    ];
    first(faults).or_else(|| shape_fault(element))
}

fn first<'a>(faults: impl IntoIterator<Item = (bool, &'a str)>) -> Option<String> {
    faults.into_iter().find(|(found, _)| *found).map(|(_, fault)| fault.to_owned())
}
