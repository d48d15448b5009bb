//! Flags in Go's style: one dash or two, `-name=value` or `-name value`, and all before the operands.

use std::fmt::Display;
use std::str::FromStr;

use crate::commands::Command;
use crate::{Outcome, usage_error};

/// A flag that a command accepts.
pub(crate) struct Flag {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) help: &'static str,
}

pub(crate) enum Kind {
    /// True or false, with this default.
    Switch(bool),
    /// Takes a value, which help calls by this name. It may be repeated.
    Value(&'static str),
}

impl Flag {
    pub(crate) const fn off(name: &'static str, help: &'static str) -> Self {
        Self { name, kind: Kind::Switch(false), help }
    }

    pub(crate) const fn on(name: &'static str, help: &'static str) -> Self {
        Self { name, kind: Kind::Switch(true), help }
    }

    pub(crate) const fn value(name: &'static str, value: &'static str, help: &'static str) -> Self {
        Self { name, kind: Kind::Value(value), help }
    }
}

/// What follows the dashes, if `word` is a flag.
pub(crate) fn name_of(word: &str) -> Option<&str> {
    word.strip_prefix("--").or_else(|| word.strip_prefix('-')).filter(|name| !name.is_empty())
}

pub(crate) fn asks_for_help(word: &str) -> bool {
    matches!(name_of(word), Some("h" | "help"))
}

/// A sentence that offers the name closest to `typed`, with a leading space; or nothing.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    prefix: &str,
    names: impl Iterator<Item = &'a str>,
) -> String {
    match trueform_value::closest(typed, names) {
        Some(name) => format!(" Did you mean `{prefix}{name}`?"),
        None => String::new(),
    }
}

/// A command's flags, in the order given, and its operands.
#[derive(Default)]
pub(crate) struct Arguments {
    values: Vec<(&'static str, String)>,
    /// The defaults, and then each setting.
    switches: Vec<(&'static str, bool)>,
    pub(crate) operands: Vec<String>,
}

impl Arguments {
    /// Nothing, if the words ask for help.
    pub(crate) fn parse<'a>(
        command: &Command,
        mut words: impl Iterator<Item = &'a String>,
    ) -> Outcome<Option<Self>> {
        let wrong =
            |what: String| usage_error(format!("{what} See `trueform {} -help`.", command.name));
        let mut args = Self::default();
        args.switches.extend(command.flags().filter_map(|flag| match flag.kind {
            Kind::Switch(default) => Some((flag.name, default)),
            Kind::Value(_) => None,
        }));
        while let Some(word) = words.next().filter(|word| *word != "--") {
            let Some(text) = name_of(word) else {
                args.operands.push(word.clone());
                break;
            };
            let (name, value) = text.split_once('=').map_or((text, None), |(n, v)| (n, Some(v)));
            let Some(flag) = command.flags().find(|flag| flag.name == name) else {
                if asks_for_help(word) {
                    return Ok(None);
                }
                let hint = match name {
                    "chdir" => " It comes before the command.".to_owned(),
                    _ => did_you_mean(name, "-", command.flags().map(|flag| flag.name)),
                };
                return Err(wrong(format!("`{}` has no flag -{name}.{hint}", command.name)).into());
            };
            match flag.kind {
                Kind::Switch(_) => {
                    let is_on = value.map_or(Some(true), boolean);
                    let is_on = is_on.ok_or_else(|| wrong(format!("-{name} is true or false.")))?;
                    args.switches.push((flag.name, is_on));
                }
                Kind::Value(what) => {
                    let value = value.or_else(|| words.next().map(String::as_str));
                    let value =
                        value.ok_or_else(|| wrong(format!("Write it as -{name}={what}.")))?;
                    args.values.push((flag.name, value.to_owned()));
                }
            }
        }
        args.operands.extend(words.cloned());
        if command.operand_counts().contains(&args.operands.len()) {
            return Ok(Some(args));
        }
        let late = args.operands.iter().any(|word| name_of(word).is_some());
        let order = if late { " Flags come before operands." } else { "" };
        Err(wrong(format!("The form is `{}`.{order}", command.usage())).into())
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.switches.iter().rfind(|(flag, _)| *flag == name).is_some_and(|(_, is_on)| *is_on)
    }

    /// Whether the command has this switch at all.
    pub(crate) fn accepts(&self, name: &str) -> bool {
        self.switches.iter().any(|(flag, _)| *flag == name)
    }

    /// Every flag that has a value, with it.
    pub(crate) fn values(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// The last value of a flag.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values().rfind(|(flag, _)| *flag == name).map(|(_, value)| value)
    }

    pub(crate) fn last<T: FromStr<Err: Display>>(&self, name: &str) -> Outcome<Option<T>> {
        Ok(self.all(name)?.pop())
    }

    pub(crate) fn all<T: FromStr<Err: Display>>(&self, name: &str) -> Outcome<Vec<T>> {
        let values = self.values().filter(|(flag, _)| *flag == name);
        let invalid =
            |cause| usage_error(format!("The value of -{name} is wrong: {cause}.")).into();
        values.map(|(_, value)| value.parse().map_err(invalid)).collect()
    }

    pub(crate) fn operand(&self, at: usize) -> Option<&str> {
        self.operands.get(at).map(String::as_str)
    }

    /// An operand that the command's form requires.
    pub(crate) fn required<T: FromStr<Err: Display>>(&self, at: usize) -> Outcome<T> {
        let parsed = self.operand(at).unwrap_or_default().parse();
        Ok(parsed.map_err(|cause| usage_error(format!("{cause}.")))?)
    }

    pub(crate) fn all_operands<T: FromStr<Err: Display>>(&self) -> Outcome<Vec<T>> {
        (0..self.operands.len()).map(|at| self.required(at)).collect()
    }
}

pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
