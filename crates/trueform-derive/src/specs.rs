//! The options that `#[tf(...)]` takes, on a struct and on a field.

use crate::options::{Form, Spec};

/// Which of the two derives for a struct is being expanded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derive {
    Resource,
    Object,
}

/// The first five are also for objects.
pub(crate) const STRUCT_OPTIONS: &[Spec] = &[
    ("name", Form::Text, "name = \"type_name\""),
    ("exactly_one_of", Form::Names, "exactly_one_of(input, other_input)"),
    ("at_least_one_of", Form::Names, "at_least_one_of(input, other_input)"),
    ("validate", Form::Call, "validate = function(input, &other_input)"),
    ("deprecated", Form::Text, "deprecated = \"What to use instead.\""),
    ("import", Form::Text, "import = \"{field}/{other_field}\""),
    ("timeouts", Form::Settings, "timeouts(create = Duration::from_mins(30))"),
    ("lag", Form::Value, "lag = Duration::from_secs(30)"),
    ("kept_while_referenced", Form::Flag, "kept_while_referenced"),
    ("outlives_delete", Form::Flag, "outlives_delete"),
    ("version", Form::Value, "version = 1"),
    ("upgrade_from", Form::Upgrades, "upgrade_from(0 = function, 1 = other_function)"),
    ("move_from", Form::Moves, "move_from(acme_old, acme_other = function, acme_versioned(2) = f)"),
];

pub(crate) const FIELD_OPTIONS: &[Spec] = &[
    ("output", Form::Flag, "output"),
    ("id", Form::Flag, "id"),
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
    ("follows", Form::Names, "follows(input, other_input)"),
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
    ("conflicts_with", Form::Names, "conflicts_with(input, other_input)"),
    ("requires", Form::Names, "requires(input, other_input)"),
    ("deprecated", Form::Text, "deprecated = \"What to use instead.\""),
    ("variadic", Form::Flag, "variadic"),
];
