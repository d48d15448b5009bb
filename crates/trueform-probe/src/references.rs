//! Other expressions for the object that a reference means.

use std::sync::LazyLock;

use regex::Regex;
use trueform_value::{Text, Value};

use crate::hcl::Pins;
use crate::mark::RUN_WORD;
use crate::words::pattern;

/// The attributes by any of which an API may know an object.
const ALIASES: [&str; 8] = ["id", "name", "arn", "uid", "uuid", "slug", "full_name", "self_link"];

/// Another way to write a reference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    Upper,
    Lower,
    Padded,
    TrailingSlash,
    /// Without the schema, folder or the like that it begins with.
    Unqualified,
    /// Another attribute of the same object.
    Alias(&'static str),
}

impl Spelling {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let edits =
            [Self::Upper, Self::Lower, Self::Padded, Self::TrailingSlash, Self::Unqualified];
        edits.into_iter().chain(ALIASES.map(Self::Alias))
    }

    pub(crate) fn expression(self, of: &str) -> Text {
        match self {
            Self::Upper => format!("upper({of})"),
            Self::Lower => format!("lower({of})"),
            Self::Padded => format!("format(\"%s \", {of})"),
            Self::TrailingSlash => format!("format(\"%s/\", {of})"),
            Self::Unqualified => format!("regex(\"[^./:]*$\", {of})"),
            Self::Alias(attribute) => format!("{}.{attribute}", holder(of)),
        }
        .into()
    }

    /// What [`Spelling::expression`] gives for `text`. An alias does not follow from the text.
    pub(crate) fn of_text(self, text: &str) -> Option<String> {
        match self {
            Self::Upper => Some(text.to_ascii_uppercase()),
            Self::Lower => Some(text.to_ascii_lowercase()),
            Self::Padded => Some(format!("{text} ")),
            Self::TrailingSlash => Some(format!("{text}/")),
            Self::Unqualified => text.rsplit(['.', '/', ':']).next().map(Into::into),
            Self::Alias(_) => None,
        }
    }
}

/// The value of each other spelling of `expression`, whose own is `value`. `object_at` gives one of
/// the probe's objects by its address. A secret has no other spelling.
pub(crate) fn pins_of_spellings(
    expression: &str,
    value: &Value,
    object_at: impl Fn(&str) -> Option<Value>,
) -> Pins {
    let Some(text) = value.as_str().filter(|text| text.is_ascii()) else { return Pins::new() };
    // The end of a heredoc must have its line to itself, so no call can be put around one.
    if !value.marks().is_empty() || expression.contains("var.") || expression.contains("<<") {
        return Pins::new();
    }
    let is_alias = ALIASES.iter().any(|alias| expression.ends_with(&format!(".{alias}")));
    let object = if is_alias { object_at(holder(expression)) } else { None };
    let pin = |spelling: Spelling| {
        let value = match spelling {
            Spelling::Alias(attribute) => object.as_ref()?.get(attribute)?.clone(),
            _ => Value::string(spelling.of_text(text)?),
        };
        let is_plain = value.marks().is_empty() && value.as_str().is_some();
        if is_plain { Some((spelling.expression(expression), value)) } else { None }
    };
    Spelling::all().filter_map(pin).collect()
}

/// The address in an expression such as `acme_group.it.name`.
fn holder(expression: &str) -> &str {
    expression.rsplit_once('.').map_or(expression, |(address, _)| address)
}

/// Whether `text` is a name, or a path of names, each of which holds a word of the run. However it
/// is spelled, it means nothing that was there before.
pub(crate) fn is_own_name(text: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w.-]+$"));
    text.split('/').all(|step| NAME.is_match(step) && RUN_WORD.is_match(step))
}

pub(crate) fn is_uuid(text: &str) -> bool {
    static UUID: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"));
    UUID.is_match(text)
}
