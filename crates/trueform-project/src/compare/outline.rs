//! What a JSON plan says will happen, in one shape for both tools.

use std::collections::{BTreeMap, BTreeSet};

use trueform_engine::{OutputChange, PlanMode};
use trueform_value::json::{self, Document};
use trueform_value::{Code, Data, Diagnostic, Marks, PathError, Redaction, Text, Type, Value};

/// One thing that a plan says about an object, an output or a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// What is done, such as `create`.
    Action,
    /// Why.
    Reason,
    /// The provider's source address.
    Provider,
    /// Where the object was, if it has moved.
    MovedFrom,
    /// How the object is found, if it is imported.
    Import,
    /// The attributes that force a replacement.
    ReplacePaths,
    /// The value now.
    Before,
    /// The value afterwards.
    After,
    /// An output's type.
    Type,
    /// What a data source gave during the plan.
    Read,
    /// What the refresh found to have happened, such as `delete`.
    Drift,
    /// The value that the refresh found.
    Refreshed,
    /// How its conditions stand, if any has failed.
    Conditions,
}

impl Aspect {
    /// Whether it is a value of the object or the output itself.
    fn is_value(self) -> bool {
        matches!(self, Self::Before | Self::After | Self::Read | Self::Refreshed)
    }
}

/// A step into a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Name(Text),
    Index(usize),
}

/// All that a plan says about one address.
#[derive(Default)]
pub(super) struct Entry {
    /// Each value has only tuples, objects and primitives, and its sensitive parts are marked.
    pub(super) aspects: BTreeMap<Aspect, Value>,
    /// The parts of its values that hold something concealed.
    concealed: BTreeSet<Vec<Key>>,
    /// The outermost sets in its values.
    sets: BTreeSet<Vec<Key>>,
}

impl Entry {
    /// How many steps of `path` lead to a part that holds something concealed, if it enters one.
    pub(super) fn concealed_depth(&self, aspect: Aspect, path: &[Key]) -> Option<usize> {
        // A type names the attributes of its value.
        if aspect.is_value() || aspect == Aspect::Type {
            return depth_in(&self.concealed, path);
        }
        None
    }

    /// How many steps of `path` lead to a set, if it enters one.
    pub(super) fn set_depth(&self, aspect: Aspect, path: &[Key]) -> Option<usize> {
        if aspect.is_value() { depth_in(&self.sets, path) } else { None }
    }

    fn note_sets(&mut self, value: &Value, path: &mut Vec<Key>) {
        if matches!(value.data(), Data::Set(_)) {
            self.sets.insert(path.clone());
            return;
        }
        for (key, part) in parts(value) {
            path.push(key);
            self.note_sets(part, path);
            path.pop();
        }
    }
}

fn depth_in(paths: &BTreeSet<Vec<Key>>, path: &[Key]) -> Option<usize> {
    (0..=path.len()).find(|depth| paths.contains(&path[..*depth]))
}

/// The direct parts of a value.
pub(super) fn parts(value: &Value) -> Vec<(Key, &Value)> {
    if let Some(entries) = value.as_entries() {
        return entries.iter().map(|(name, part)| (Key::Name(name.clone()), part)).collect();
    }
    let items = value.as_elements().unwrap_or_default();
    items.iter().enumerate().map(|(index, part)| (Key::Index(index), part)).collect()
}

/// A plan, by address. An output's address is `output.NAME`.
#[derive(Default)]
pub(super) struct Outline {
    pub(super) entries: BTreeMap<String, Entry>,
}

impl Outline {
    /// Reads what `show -json` of the program `tool` printed.
    pub(super) fn from_json(bytes: &[u8], tool: &str, mode: PlanMode) -> Result<Self, Diagnostic> {
        let unreadable = |cause: &str| {
            let detail = format!("What `{tool} show -json` printed is not a plan: {cause}.");
            Diagnostic::error(Code::PlanFile, "Cannot read the plan", detail)
        };
        let plan: Document = serde_json::from_slice(bytes)
            .map_err(|cause| unreadable(&json::describe_error(&cause)))?;
        let version = text(&plan, "format_version");
        if !version.starts_with("1.") || is_null(member(&plan, "planned_values")) {
            return Err(unreadable("it needs `planned_values`, and a `format_version` of 1"));
        }
        let mut outline = Self::default();
        outline.add_plan(&plan, mode).map_err(|cause| unreadable(&cause.message))?;
        Ok(outline)
    }

    fn add_plan(&mut self, plan: &Document, mode: PlanMode) -> Result<(), PathError> {
        for resource in items(member(plan, "resource_changes")) {
            self.add_resource_change(resource)?;
        }
        for resource in items(member(plan, "resource_drift")) {
            let change = member(resource, "change");
            let address = object_address(resource);
            self.set(&address, Aspect::Drift, actions(change));
            self.set(&address, Aspect::Refreshed, side(change, "after")?);
        }
        if let Document::Object(outputs) = member(plan, "output_changes") {
            let planned = member(member(plan, "planned_values"), "outputs");
            for (name, change) in outputs {
                self.add_output_change(name, change, member(planned, name))?;
            }
        }
        // To destroy, trueform evaluates only what providers and provisioners need.
        if mode == PlanMode::Destroy {
            return Ok(());
        }
        let prior_values = member(member(plan, "prior_state"), "values");
        self.add_data_sources(member(prior_values, "root_module"))?;
        for check in items(member(plan, "checks")) {
            for instance in items(member(check, "instances")) {
                if let status @ ("fail" | "error") = text(instance, "status") {
                    let address = text(member(instance, "address"), "to_display");
                    self.set(address, Aspect::Conditions, Value::string(status));
                }
            }
        }
        Ok(())
    }

    fn add_resource_change(&mut self, resource: &Document) -> Result<(), PathError> {
        let address = object_address(resource);
        let change = member(resource, "change");
        self.add_change(&address, change)?;
        let details = [
            (Aspect::Reason, member(resource, "action_reason")),
            (Aspect::Provider, member(resource, "provider_name")),
            (Aspect::MovedFrom, member(resource, "previous_address")),
            (Aspect::Import, member(change, "importing")),
        ];
        for (aspect, detail) in details {
            if !is_null(detail) {
                self.set(&address, aspect, json::infer(detail)?);
            }
        }
        // The paths come in no order. A deeper step may be a key of a secret, or a set's element.
        let paths = items(member(change, "replace_paths")).iter();
        let names: BTreeSet<_> = paths.filter_map(|path| items(path).first()?.as_str()).collect();
        if !names.is_empty() {
            let names = Vec::from_iter(names).join(", ");
            self.set(&address, Aspect::ReplacePaths, Value::string(names));
        }
        Ok(())
    }

    fn add_output_change(
        &mut self,
        name: &str,
        change: &Document,
        planned: &Document,
    ) -> Result<(), PathError> {
        let address = output_address(name);
        self.add_change(&address, change)?;
        let ty = member(planned, "type");
        if !is_null(ty) {
            let ty = Value::string(json::decode_type(ty)?.to_string());
            self.set(&address, Aspect::Type, mark(ty, member(planned, "sensitive")));
        }
        Ok(())
    }

    fn add_change(&mut self, address: &str, change: &Document) -> Result<(), PathError> {
        self.set(address, Aspect::Action, actions(change));
        self.set(address, Aspect::Before, side(change, "before")?);
        self.set(address, Aspect::After, side(change, "after")?);
        Ok(())
    }

    fn add_data_sources(&mut self, module: &Document) -> Result<(), PathError> {
        for resource in items(member(module, "resources")) {
            if text(resource, "mode") == "data" {
                let sensitive = member(resource, "sensitive_values");
                let value = masked(member(resource, "values"), &Document::Null, sensitive)?;
                self.set(text(resource, "address"), Aspect::Read, value);
            }
        }
        let children = items(member(module, "child_modules"));
        children.iter().try_for_each(|child| self.add_data_sources(child))
    }

    fn set(&mut self, address: &str, aspect: Aspect, value: Value) {
        self.entries.entry(address.to_owned()).or_default().aspects.insert(aspect, value);
    }

    /// Learns from one of an object's values, with its marks and types. A whole attribute is
    /// concealed, since the other tool may have its parts in other places.
    pub(super) fn annotate_object(&mut self, address: &str, value: &Value) {
        let Some(entry) = self.entries.get_mut(address) else { return };
        entry.note_sets(value, &mut Vec::new());
        if value.marks().is_concealed() {
            entry.concealed.insert(Vec::new());
        }
        for (key, attribute) in parts(value) {
            if attribute.deep_marks().is_concealed() {
                entry.concealed.insert(vec![key]);
            }
        }
    }

    /// As [`Outline::annotate_object`], for an output.
    pub(super) fn annotate_output(&mut self, output: &OutputChange) {
        let Some(entry) = self.entries.get_mut(&output_address(&output.name)) else { return };
        entry.note_sets(&output.after, &mut Vec::new());
        if output.is_concealed {
            entry.concealed.insert(Vec::new());
        }
    }

    pub(super) fn add_secrets(&self, secrets: &mut Redaction) {
        for entry in self.entries.values() {
            let values = entry.aspects.iter().filter(|(aspect, _)| aspect.is_value());
            values.for_each(|(_, value)| secrets.add_marked(value));
        }
    }
}

fn object_address(resource: &Document) -> String {
    let address = text(resource, "address");
    match text(resource, "deposed") {
        "" => address.to_owned(),
        key => format!("{address} (deposed object {key})"),
    }
}

fn output_address(name: &str) -> String {
    format!("output.{name}")
}

fn actions(change: &Document) -> Value {
    let actions = items(member(change, "actions")).iter().filter_map(Document::as_str);
    Value::string(actions.collect::<Vec<_>>().join(", "))
}

/// The `before` or the `after` of a change.
fn side(change: &Document, name: &str) -> Result<Value, PathError> {
    let unknown = member(change, &format!("{name}_unknown"));
    masked(member(change, name), unknown, member(change, &format!("{name}_sensitive")))
}

/// A value, from its plain JSON and the two masks that have its shape.
fn masked(plain: &Document, unknown: &Document, sensitive: &Document) -> Result<Value, PathError> {
    let value = match (plain, unknown) {
        (_, Document::Bool(true)) => Value::unknown(Type::Dynamic),
        (Document::Array(elements), _) => {
            let elements = elements.iter().enumerate().map(|(index, element)| {
                masked(element, item(unknown, index), item(sensitive, index))
            });
            Value::tuple(elements.collect::<Result<Vec<_>, _>>()?)
        }
        (Document::Object(known), _) => {
            let mut names: BTreeSet<&String> = known.keys().collect();
            // An unknown member is only in its mask.
            if let Document::Object(masks) = unknown {
                names.extend(masks.keys());
            }
            let members = names.into_iter().map(|name| {
                let [plain, unknown, sensitive] =
                    [plain, unknown, sensitive].map(|object| member(object, name));
                Ok((name.as_str(), masked(plain, unknown, sensitive)?))
            });
            Value::object(members.collect::<Result<Vec<_>, PathError>>()?)
        }
        _ => json::infer(plain)?,
    };
    Ok(mark(value, sensitive))
}

fn mark(value: Value, sensitive: &Document) -> Value {
    match sensitive {
        Document::Bool(true) => value.with_marks(Marks::SENSITIVE),
        _ => value,
    }
}

/// Null, if there is no such member.
fn member<'a>(object: &'a Document, name: &str) -> &'a Document {
    match object {
        Document::Object(members) => members.get(name).unwrap_or(&Document::Null),
        _ => &Document::Null,
    }
}

/// Empty, if there is no such string.
fn text<'a>(object: &'a Document, name: &str) -> &'a str {
    member(object, name).as_str().unwrap_or_default()
}

fn items(array: &Document) -> &[Document] {
    if let Document::Array(items) = array { items } else { &[] }
}

fn item(array: &Document, index: usize) -> &Document {
    items(array).get(index).unwrap_or(&Document::Null)
}

fn is_null(document: &Document) -> bool {
    matches!(document, Document::Null)
}
