//! Matching the words of a command line to a command's parameters.

use std::fmt::Display;
use std::str::FromStr;

use trueform_value::Diagnostic;

use super::{Kind, Parameter, Syntax, usage_error};

/// A command line that fits a command's syntax. Its values have not been checked yet.
pub(crate) struct Arguments {
    syntax: Syntax,
    /// The switches that were given, in order.
    switches: Vec<(Parameter, bool)>,
    /// The other flags and the operands that were given, in order.
    values: Vec<(Parameter, String)>,
}

impl Arguments {
    /// Gives `None` if the words ask for help.
    pub(crate) fn parse(syntax: Syntax, words: Vec<String>) -> Result<Option<Self>, Diagnostic> {
        let mut arguments = Self { syntax, switches: Vec::new(), values: Vec::new() };
        let mut words = words.into_iter();
        let mut operands = Vec::new();
        while let Some(word) = words.next() {
            if word == "--" {
                break;
            }
            if asks_for_help(&word) {
                return Ok(None);
            }
            let Some(flag) = name_of(&word) else {
                operands.push(word);
                break;
            };
            arguments.add_flag(flag, &mut words)?;
        }
        operands.extend(words);
        arguments.add_operands(&operands)?;
        Ok(Some(arguments))
    }

    /// Adds `name` or `name=value`. A flag that needs a value and has none takes the next word.
    fn add_flag(
        &mut self,
        text: &str,
        next_words: &mut impl Iterator<Item = String>,
    ) -> Result<(), Diagnostic> {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        let Some(&flag) = self.syntax.flags().find(|flag| flag.name == name) else {
            let hint = match name {
                "chdir" => " It comes before the command.".to_owned(),
                _ => did_you_mean(name, "-", self.syntax.flags().map(|flag| flag.name)),
            };
            return Err(
                self.error(&format!("`{}` has no flag -{name}.{hint}", self.syntax.command))
            );
        };
        if let Kind::Value(placeholder) = flag.kind {
            let Some(value) = value.map(String::from).or_else(|| next_words.next()) else {
                return Err(self.error(&format!("Write it as -{name}={placeholder}.")));
            };
            self.values.push((flag, value));
        } else {
            let Some(is_on) = boolean(value.unwrap_or("true")) else {
                return Err(self.error(&format!("-{name} is true or false.")));
            };
            self.switches.push((flag, is_on));
        }
        Ok(())
    }

    fn add_operands(&mut self, words: &[String]) -> Result<(), Diagnostic> {
        let mut rest = words;
        let mut lacks_one = false;
        for &parameter in &self.syntax.parameters {
            let Kind::Operand { is_required, repeats } = parameter.kind else { continue };
            lacks_one |= is_required && rest.is_empty();
            let count = if repeats { rest.len() } else { rest.len().min(1) };
            self.values.extend(rest[..count].iter().map(|word| (parameter, word.clone())));
            rest = &rest[count..];
        }
        if rest.is_empty() && !lacks_one {
            return Ok(());
        }
        let has_late_flag = words.iter().any(|word| name_of(word).is_some());
        let hint = if has_late_flag { " Flags come before operands." } else { "" };
        Err(self.error(&format!("The form is `{}`.{hint}", self.syntax.usage())))
    }

    fn error(&self, sentence: &str) -> Diagnostic {
        usage_error(format!("{sentence} See `trueform {} -help`.", self.syntax.command))
    }

    /// Whether the command has this parameter at all.
    pub(crate) fn accepts(&self, parameter: Parameter) -> bool {
        self.syntax.parameters.contains(&parameter)
    }

    /// The last setting of a switch, or else its default.
    pub(crate) fn is_on(&self, switch: Parameter) -> bool {
        match self.switches.iter().rfind(|(given, _)| *given == switch) {
            Some((_, is_on)) => *is_on,
            None => switch.kind == Kind::Switch { default: true },
        }
    }

    /// Every value that was given, in order, with its parameter.
    pub(crate) fn values(&self) -> &[(Parameter, String)] {
        &self.values
    }

    pub(crate) fn last<T: FromStr<Err: Display>>(
        &self,
        parameter: Parameter,
    ) -> Result<Option<T>, Diagnostic> {
        Ok(self.all(parameter)?.pop())
    }

    pub(crate) fn all<T: FromStr<Err: Display>>(
        &self,
        parameter: Parameter,
    ) -> Result<Vec<T>, Diagnostic> {
        let invalid = |cause| match parameter.kind {
            Kind::Operand { .. } => usage_error(format!("{cause}.")),
            _ => usage_error(format!("The value of -{} is wrong: {cause}.", parameter.name)),
        };
        let values = self.values.iter().filter(|(given, _)| *given == parameter);
        values.map(|(_, value)| value.parse().map_err(invalid)).collect()
    }
}

/// What follows the dashes, if `word` is a flag.
pub(crate) fn name_of(word: &str) -> Option<&str> {
    let name = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    if name.is_empty() { None } else { Some(name) }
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

/// A boolean, as Go spells them.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
