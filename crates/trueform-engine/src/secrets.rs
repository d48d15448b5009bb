//! Which parts of an object are secret, and marking them.

use trueform_contract::Schema;
use trueform_state::{ProviderAddress, ProviderSource, Record};
use trueform_value::{Marks, Path, Step, Value};

/// Each argument that the built-in provider copies, and the attribute that gets the copy.
/// Terraform does not take the copy for sensitive, and configurations rely on that.
const COPIES: [(&str, &str); 2] = [("input", "output"), ("defaults", "outputs")];

/// The secret parts of one object.
#[derive(Clone, Default)]
pub(crate) struct SecretPaths {
    pub(crate) sensitive: Vec<Path>,
    pub(crate) concealed: Vec<Path>,
}

impl SecretPaths {
    pub(crate) fn of(value: &Value) -> Self {
        Self {
            sensitive: value.marked_paths(Marks::SENSITIVE),
            concealed: value.marked_paths(Marks::CONCEALED),
        }
    }

    pub(crate) fn stored_in(record: &Record) -> Self {
        Self { sensitive: record.sensitive.clone(), concealed: record.notes.concealed.clone() }
    }

    /// The paths for the record of `value`, in order, without those that follow from the rest.
    pub(crate) fn to_store(provider: &ProviderAddress, value: &Value) -> Self {
        let mut paths = Self::of(value);
        if is_builtin(provider) {
            let output = Path::root().attr("output");
            paths.concealed.retain(|path| !path.starts_with(&output));
        }
        paths.sensitive.sort_by(Path::order);
        paths.concealed.sort_by(Path::order);
        paths
    }

    /// `value` marked at these paths, wherever its schema says, and wherever it copies a secret.
    pub(crate) fn mark(&self, provider: &ProviderAddress, schema: &Schema, value: &Value) -> Value {
        let value = value.mark_paths(&self.sensitive, Marks::SENSITIVE);
        let value = value.mark_paths(&self.concealed, Marks::CONCEALED);
        let value = schema.block.mark_sensitive(&value);
        if value.deep_marks().is_empty() || !is_builtin(provider) {
            return value;
        }
        value.mark_paths(&copied_secrets(&value), Marks::CONCEALED)
    }
}

/// The part of `value` at `steps`, with the marks of all that holds it.
pub(crate) fn part_at(value: &Value, steps: &[Step]) -> Option<Value> {
    steps.iter().try_fold(value.clone(), |holder, step| {
        Some(holder.at(std::slice::from_ref(step))?.clone().with_marks(holder.marks()))
    })
}

/// Whether the same parts of two values are sensitive.
pub(crate) fn is_equally_sensitive(one: &Value, other: &Value) -> bool {
    one.marked_paths(Marks::SENSITIVE) == other.marked_paths(Marks::SENSITIVE)
}

fn is_builtin(provider: &ProviderAddress) -> bool {
    provider.source == ProviderSource::builtin()
}

fn copied_secrets(object: &Value) -> Vec<Path> {
    let mut paths = Vec::new();
    for (argument, copy) in COPIES {
        let Some(argument) = object.get(argument) else { continue };
        for secret in argument.marked_paths(Marks::SENSITIVE | Marks::CONCEALED) {
            let steps = [Step::Attr(copy.into())].into_iter().chain(secret.steps().iter().cloned());
            paths.push(steps.collect());
        }
    }
    paths
}
