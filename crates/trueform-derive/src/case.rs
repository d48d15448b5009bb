//! The cases in which a name can be spelt.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::options::{Errors, Options, suggest};

pub(crate) type Case = fn(&str) -> String;

const CASES: [(&str, Case); 7] = [
    ("snake_case", str::to_snake_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("kebab-case", str::to_kebab_case),
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("camelCase", str::to_lower_camel_case),
    ("PascalCase", str::to_upper_camel_case),
];

/// The case that `option` names, if it is given.
pub(crate) fn chosen(options: &Options, option: &str, errors: &mut Errors) -> Option<Case> {
    let chosen = options.get(option)?.text()?;
    let found = CASES.iter().find(|(name, _)| *name == chosen.value());
    if found.is_none() {
        let advice =
            suggest(&chosen.value(), CASES.iter().map(|(name, _)| (*name).to_owned()), "cases");
        errors.add(chosen.span(), format!("there is no such case; {advice}"));
    }
    found.map(|(_, case)| *case)
}
