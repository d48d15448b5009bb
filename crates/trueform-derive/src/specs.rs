//! The options that `#[tf(...)]` takes, on each kind of item.

use crate::options::{Form, Spec};

/// Which of the two derives for a struct is being expanded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derive {
    Resource,
    Object,
}

const SERDE: Spec = ("serde", Form::Flag, "serde");
const API_CASE: Spec = ("api_case", Form::Text, "api_case = \"camelCase\"");
const CLEARED: Spec = ("cleared", Form::Value, "cleared = empty");
const DEPRECATED: Spec = ("deprecated", Form::Text, "deprecated = \"What to use instead.\"");
const API: Spec = ("api", Form::Text, "api = \"name\"");
const SEND_AS: Spec = ("send_as", Form::Text, "send_as = \"name\"");
const READ_AS: Spec = ("read_as", Form::Text, "read_as = \"name\"");
const CONFLICTS_WITH: Spec = ("conflicts_with", Form::Paths, "conflicts_with(input, other.input)");
const REQUIRES: Spec = ("requires", Form::Paths, "requires(input, other.input)");

/// For any struct.
pub(crate) const OBJECT_OPTIONS: &[Spec] = &[
    ("name", Form::Text, "name = \"type_name\""),
    ("exactly_one_of", Form::Paths, "exactly_one_of(input, other.input)"),
    ("at_least_one_of", Form::Paths, "at_least_one_of(input, other.input)"),
    CONFLICTS_WITH,
    REQUIRES,
    ("validate", Form::Call, "validate = function(input, &other_input)"),
    DEPRECATED,
    SERDE,
    API_CASE,
    CLEARED,
];

/// For a resource, besides those.
pub(crate) const RESOURCE_OPTIONS: &[Spec] = &[
    ("import", Form::Text, "import = \"{field}/{other_field}\""),
    ("timeouts", Form::Settings, "timeouts(create = Duration::from_mins(30))"),
    ("lag", Form::Value, "lag = Duration::from_secs(30)"),
    ("kept_while_referenced", Form::Flag, "kept_while_referenced"),
    ("outlives_delete", Form::Flag, "outlives_delete"),
    ("singleton", Form::Flag, "singleton"),
    ("version", Form::Value, "version = 1"),
    ("upgrade_from", Form::Upgrades, "upgrade_from(0 = function, 1 = other_function)"),
    ("move_from", Form::Moves, "move_from(acme_old, acme_other = function, acme_versioned(2) = f)"),
    ("send_all", Form::Flag, "send_all"),
    ("merge_patch", Form::Flag, "merge_patch"),
    ("rest", Form::TextOrSettings, "rest(path = \"/things/{id}\", update = \"PUT\")"),
];

/// For an enum of strings.
pub(crate) const ENUM_OPTIONS: &[Spec] =
    &[("rename_all", Form::Text, "rename_all = \"SCREAMING_SNAKE_CASE\""), SERDE, API_CASE];

/// For one of its variants.
pub(crate) const STRING_OPTIONS: &[Spec] =
    &[("name", Form::Text, "name = \"spelling\""), API, SEND_AS, READ_AS];

/// For an enum with data.
pub(crate) const VARIANTS_OPTIONS: &[Spec] = &[
    ("replace_on_switch", Form::Flag, "replace_on_switch"),
    ("tag", Form::Text, "tag = \"type\""),
    ("content", Form::Text, "content = \"config\""),
    SERDE,
    API_CASE,
    CLEARED,
];

/// For one of its variants.
pub(crate) const VARIANT_OPTIONS: &[Spec] = &[
    ("name", Form::Text, "name = \"attribute_name\""),
    ("block", Form::Flag, "block"),
    DEPRECATED,
    API,
];

/// Those of a field's options that are also for a variant which holds one value.
pub(crate) const FOR_VALUES: &[&str] = &[
    "ordered",
    "unordered",
    "set",
    "key",
    "ignore_case",
    "compare_by",
    "range",
    "length",
    "size",
    "pattern",
    "one_of",
    "validate",
];

pub(crate) const FIELD_OPTIONS: &[Spec] = &[
    ("output", Form::Flag, "output"),
    ("id", Form::Flag, "id"),
    ("parent", Form::Flag, "parent"),
    ("renamable", Form::Flag, "renamable"),
    ("flatten", Form::Flag, "flatten"),
    ("name", Form::Text, "name = \"attribute_name\""),
    ("block", Form::Flag, "block"),
    ("replace", Form::Flag, "replace"),
    ("replace_if", Form::Value, "replace_if = function"),
    ("default", Form::FlagOrValue, "default = value"),
    ("server_default", Form::FlagOrValue, "server_default"),
    ("sentinel", Form::Value, "sentinel = value"),
    ("sticky", Form::Flag, "sticky"),
    ("env", Form::Text, "env = \"VARIABLE\""),
    ("stable", Form::Flag, "stable"),
    ("unique", Form::Flag, "unique"),
    ("follows", Form::Paths, "follows(input, other_input)"),
    ("predict", Form::Call, "predict = function(input, &other_input)"),
    ("once", Form::Flag, "once"),
    ("ordered", Form::Flag, "ordered"),
    ("unordered", Form::Flag, "unordered"),
    ("set", Form::Flag, "set"),
    ("key", Form::Names, "key = field"),
    ("ignore_case", Form::Flag, "ignore_case"),
    ("compare_by", Form::Value, "compare_by = function"),
    ("distinct_empty", Form::Flag, "distinct_empty"),
    ("range", Form::Value, "range = 1..=10"),
    ("length", Form::Value, "length = 1..=10"),
    ("size", Form::Value, "size = 1..=10"),
    ("pattern", Form::Text, "pattern = \"[a-z]+\""),
    ("one_of", Form::Value, "one_of = [first, second]"),
    ("validate", Form::Value, "validate = function"),
    CONFLICTS_WITH,
    REQUIRES,
    DEPRECATED,
    ("variadic", Form::Flag, "variadic"),
    API,
    SEND_AS,
    READ_AS,
    ("in_url", Form::Flag, "in_url"),
    ("cleared", Form::Value, "cleared = value"),
    ("always_send", Form::Flag, "always_send"),
    ("update_only", Form::Flag, "update_only"),
];
