//! Declarations: what the derives build, and the untyped layer builds by hand.

mod field;
mod mapping;
pub(crate) mod meaning;
mod rule;
mod shape;
mod timeouts;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::location::Location;
use crate::{Result, Value};

pub use field::Field;
pub(crate) use field::{Fallback, Replace, Role, Stability};
pub use mapping::Cleared;
pub(crate) use mapping::JsonPath;
pub use rule::Rule;
pub use shape::Shape;
pub(crate) use shape::{Arrangement, Kind};
pub use timeouts::Timeouts;
pub(crate) use timeouts::{Phase, TIMEOUTS};

/// The attributes of a resource, a data source, a provider's configuration or a nested object.
#[derive(Clone)]
#[must_use]
pub struct Schema {
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) fields: Vec<Field>,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) import: Option<String>,
    pub(crate) timeouts: Timeouts,
    pub(crate) lag: Duration,
    pub(crate) kept_while_referenced: bool,
    pub(crate) outlives_delete: bool,
    pub(crate) singleton: bool,
    /// The id is an object, even if it has only one attribute.
    pub(crate) has_flattened_id: bool,
    /// An update sends the inputs that have not changed, too.
    pub(crate) send_all: bool,
    /// The API merges a map with the one that it has, and removes a key that is null.
    pub(crate) merge_patch: bool,
    /// A refresh refuses an object whose `stable` outputs show it to be another one.
    pub(crate) refuses_namesakes: bool,
    pub(crate) deprecation: Option<String>,
    pub(crate) version: u64,
    /// By the version that each converts to the next.
    pub(crate) upgrades: BTreeMap<u64, Conversion>,
    /// By the type that each converts, and the version of that if it is another provider's.
    pub(crate) moves: BTreeMap<(String, u64), Conversion>,
}

/// From stored attributes to those of them that change.
pub(crate) type Conversion = Function<Result<Value>>;

/// A rule between the attributes of one object, or of those within it.
#[derive(Clone)]
pub(crate) struct Constraint {
    pub(crate) fields: Vec<String>,
    pub(crate) test: Test,
}

#[derive(Clone)]
pub(crate) enum Test {
    /// The first field excludes the others.
    Conflicts,
    /// The first field needs the others.
    Requires,
    ExactlyOne,
    AtLeastOne,
    Custom(Function<Result<()>>),
}

pub(crate) type Function<T> = Arc<dyn Fn(&Value) -> T + Send + Sync>;

impl Schema {
    /// An object with no attributes yet. A provider puts its own name before `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            doc: String::new(),
            fields: Vec::new(),
            constraints: Vec::new(),
            import: None,
            timeouts: Timeouts::default(),
            lag: Duration::from_secs(10),
            kept_while_referenced: false,
            outlives_delete: false,
            singleton: false,
            has_flattened_id: false,
            send_all: false,
            merge_patch: false,
            refuses_namesakes: false,
            deprecation: None,
            version: 0,
            upgrades: BTreeMap::new(),
            moves: BTreeMap::new(),
        }
    }

    /// The description, in Markdown.
    pub fn doc(mut self, doc: impl Into<String>) -> Self {
        self.doc = doc.into();
        self
    }

    /// Adds an attribute or a block.
    pub fn field(mut self, field: Field) -> Self {
        self.refuses_namesakes |= field.parent;
        self.fields.push(field);
        self
    }

    /// Adds what `each` makes of every attribute of `shared`, and the rules between them.
    pub fn flatten(mut self, shared: Schema, each: impl Fn(Field) -> Field) -> Self {
        for field in shared.fields.into_iter().map(each) {
            self.has_flattened_id |= field.id;
            self = self.field(field);
        }
        self.constraints.extend(shared.constraints);
        self
    }

    /// If `field` is set, none of `others` may be. Here and in the next three, a name such as
    /// `network.subnet` is of a nested attribute, which is set if any element sets it.
    pub fn conflicts(self, field: &str, others: &[&str]) -> Self {
        self.constrain(&[&[field], others].concat(), Test::Conflicts)
    }

    /// If `field` is set, all of `others` must be.
    pub fn requires(self, field: &str, others: &[&str]) -> Self {
        self.constrain(&[&[field], others].concat(), Test::Requires)
    }

    /// Exactly one of `fields` must be set.
    pub fn exactly_one_of(self, fields: &[&str]) -> Self {
        self.constrain(fields, Test::ExactlyOne)
    }

    /// At least one of `fields` must be set.
    pub fn at_least_one_of(self, fields: &[&str]) -> Self {
        self.constrain(fields, Test::AtLeastOne)
    }

    /// Calls `check` with an object of `fields` once they are known and valid. An error that names
    /// no attribute points at the first of them.
    pub fn validate(
        self,
        fields: &[&str],
        check: impl Fn(&Value) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.constrain(fields, Test::Custom(Arc::new(check)))
    }

    fn constrain(mut self, fields: &[&str], test: Test) -> Self {
        self.constraints.push(Constraint { fields: owned(fields), test });
        self
    }

    /// How a resource is named in an import, such as `"{database}/{role}"`. Without this it is the
    /// id fields in order, with `/` between them.
    pub fn import(mut self, syntax: impl Into<String>) -> Self {
        self.import = Some(syntax.into());
        self
    }

    /// How long a read may go on missing a write before that is an error. Ten seconds by default.
    pub fn lag(mut self, lag: Duration) -> Self {
        self.lag = lag;
        self
    }

    /// The API refuses to delete the resource while another holds its id.
    pub fn kept_while_referenced(mut self) -> Self {
        self.kept_while_referenced = true;
        self
    }

    /// `read` still finds the resource after a delete, so there is nothing to wait for.
    pub fn outlives_delete(mut self) -> Self {
        self.outlives_delete = true;
        self
    }

    /// The API always has exactly one of this resource, which therefore has no id.
    pub fn singleton(mut self) -> Self {
        self.singleton = true;
        self.outlives_delete()
    }

    /// Users of this type are warned, with `advice`.
    pub fn deprecated(mut self, advice: impl Into<String>) -> Self {
        self.deprecation = Some(advice.into());
        self
    }

    /// The number that is stored with each object. It starts at 0.
    pub fn version(mut self, version: u64) -> Self {
        self.version = version;
        self
    }

    /// Takes a state of `version` to the next. `convert` is given the stored attributes, and returns
    /// an object of those to set; the others carry over.
    pub fn upgrade_from(
        mut self,
        version: u64,
        convert: impl Fn(&Value) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        self.upgrades.insert(version, Arc::new(convert));
        self
    }

    /// Lets a `moved` block bring an object of another type, converted as by
    /// [`upgrade_from`](Self::upgrade_from). A state of one of this provider's own types is first
    /// brought up to date, and `version` is then 0; any other must have that `version`.
    pub fn move_from(
        mut self,
        type_name: impl Into<String>,
        version: u64,
        convert: impl Fn(&Value) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        self.moves.insert((type_name.into(), version), Arc::new(convert));
        self
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The innermost field that `at` is in.
    pub(crate) fn field_at(&self, at: &Location) -> Option<&Field> {
        self.nested_field(at.field_names())
    }

    /// The field that `names` lead to, from the outermost inwards.
    pub(crate) fn nested_field<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
    ) -> Option<&Field> {
        let outermost = self.get(names.next()?)?;
        names.try_fold(outermost, |field, name| field.shape.leaf().schema()?.get(name))
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.id)
    }

    /// Whether any field, at any depth, passes `test`.
    pub(crate) fn has_field(&self, test: &impl Fn(&Field) -> bool) -> bool {
        self.fields.iter().any(|field| test(field) || field.shape.has_field(test))
    }

    /// An object with what `each` makes of every field of `object`. Null and unknown stay so.
    pub(crate) fn rebuild(
        &self,
        object: &Value,
        mut each: impl FnMut(&Field, &Value) -> Option<Value>,
    ) -> Value {
        if !matches!(object, Value::Map(_)) {
            return object.clone();
        }
        let member =
            |field: &Field| Some((field.name.clone(), each(field, object.get(&field.name))?));
        Value::Map(self.fields.iter().filter_map(member).collect())
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// What a schema describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Provider,
    Resource,
    /// Also an ephemeral resource.
    DataSource,
    Action,
    Function,
    /// A query, or a `provider_meta` block.
    Arguments,
}

impl Use {
    /// Whether the provider gives any of the values.
    pub(crate) fn has_outputs(self) -> bool {
        matches!(self, Self::Resource | Self::DataSource)
    }
}
