//! The built-in functions. Each module declares one family.

mod catalog;
mod charset;
mod collection;
mod conversion;
mod crypto;
mod encoding;
mod file;
mod format;
mod glob;
mod gzip;
mod json;
mod mapping;
mod network;
mod numeric;
mod path;
mod re2;
mod regex;
mod search;
mod sequence;
mod set;
mod signature;
mod string;
mod terraform;
mod time;
mod yaml;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use catalog::{NamedParameter, Signature, signatures};
pub(crate) use file::{list_files, locate, read_made_by, reads_files};
pub(crate) use json::reencode_json;
use signature::{Body, Outcome, Parameter, Returns};
pub(crate) use signature::{Failure, Function};
pub use terraform::{TerraformFunctionError, call_terraform_function};
use trueform_value::{Text, Type, Value};

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library(HashMap::new());
    let families = [
        collection::declare,
        conversion::declare,
        crypto::declare,
        encoding::declare,
        file::declare,
        format::declare,
        json::declare,
        mapping::declare,
        network::declare,
        numeric::declare,
        path::declare,
        regex::declare,
        sequence::declare,
        set::declare,
        string::declare,
        time::declare,
        yaml::declare,
    ];
    families.iter().for_each(|declare| declare(&mut library));
    library
});

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    LIBRARY.0.get(name)
}

impl crate::Expr {
    /// Whether it calls a function, such as `timestamp`, whose result no plan knows.
    pub fn is_impure(&self) -> bool {
        let mut found = false;
        self.visit_calls(&mut |call, _| {
            found |= find(call.core_name()).is_some_and(Function::is_impure);
        });
        found
    }
}

/// The name of every function.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    LIBRARY.0.keys().copied()
}

struct Library(HashMap<&'static str, Function>);

impl Library {
    /// Declares a function whose result always has the type `ty`.
    fn fixed(
        &mut self,
        name: &'static str,
        takes: &[Parameter],
        ty: Type,
        body: Body,
    ) -> &mut Function {
        self.0.entry(name).or_insert(Function::new(name, takes.to_vec(), Returns::Fixed(ty), body))
    }

    /// Declares a function whose result's type depends on its arguments.
    fn computed(
        &mut self,
        name: &'static str,
        takes: &[Parameter],
        ty: fn(&[Value]) -> Outcome<Type>,
        body: Body,
    ) -> &mut Function {
        self.0.entry(name).or_insert(Function::new(
            name,
            takes.to_vec(),
            Returns::Computed(ty),
            body,
        ))
    }
}

fn string(text: impl AsRef<str> + Into<Text>) -> Outcome {
    crate::limits::check_size(text.as_ref().len())?;
    Ok(Value::string(text))
}

fn strings<T: Into<Text>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::list(&Type::String, items.into_iter().map(Value::string))
}

fn is_sequence(ty: &Type) -> bool {
    matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_))
}

/// A value in the form that orders and compares by content.
struct ByContent<'a>(&'a Value);

impl Ord for ByContent<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.order(other.0)
    }
}

impl PartialOrd for ByContent<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByContent<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ByContent<'_> {}
