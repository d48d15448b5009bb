//! Finding the command that a command line names.

use trueform_project::Environment;
use trueform_value::{Code, Diagnostic};

use super::{COMMANDS, Command, help};
use crate::flags::{Arguments, asks_for_help, did_you_mean, name_of, usage_error};

/// Terraform's other commands, and what to do instead.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("login", "Set TF_TOKEN_registry_example_com, or use the token that `terraform login` keeps."),
    ("logout", USE_TERRAFORM),
    ("query", "Use Terraform for it. The `import` blocks that it writes work here."),
    ("stacks", USE_TERRAFORM),
    ("test", USE_TERRAFORM),
];
const USE_TERRAFORM: &str = "Use Terraform for it.";

/// What a command line asks for.
pub(crate) enum Request {
    Run(&'static Command, Arguments),
    /// To print this text.
    Help(String),
}

/// Parses the words that follow the program's name and any `-chdir`.
pub(crate) fn parse(
    mut words: Vec<String>,
    environment: &Environment,
) -> Result<Request, Diagnostic> {
    // `help TOPIC` means `TOPIC -help`.
    if words.first().is_some_and(|word| is_help(word)) {
        words.remove(0);
        words.push("-help".into());
    }
    if let Some(command) = longest_match(&words) {
        return parse_flags(command, &words[command.words().count()..], environment);
    }
    let (group, rest) = match words.split_first() {
        Some((first, rest)) if COMMANDS.iter().any(|command| command.is_in_group(first)) => {
            (Some(first.as_str()), rest)
        }
        _ => (None, words.as_slice()),
    };
    let Some((word, rest)) = rest.split_first() else {
        return Ok(Request::Help(help::overview(group)));
    };
    if is_help(word) {
        return Ok(Request::Help(help::overview(group)));
    }
    if matches!(name_of(word), Some("v" | "version")) {
        return parse([&["version".to_owned()], rest].concat(), environment);
    }
    Err(unknown_command(group, word))
}

fn is_help(word: &str) -> bool {
    word == "help" || asks_for_help(word)
}

/// The command that `words` start with. `providers lock` wins over `providers`.
fn longest_match(words: &[String]) -> Option<&'static Command> {
    let matches =
        |command: &&Command| command.words().eq(words.iter().take(command.words().count()));
    COMMANDS.iter().filter(matches).max_by_key(|command| command.name.len())
}

fn parse_flags(
    command: &'static Command,
    typed: &[String],
    environment: &Environment,
) -> Result<Request, Diagnostic> {
    let mut words = words_from_environment(command, environment)?;
    words.extend_from_slice(typed);
    Ok(match Arguments::parse(command.syntax(), words)? {
        Some(arguments) => Request::Run(command, arguments),
        None => Request::Help(help::command(command)),
    })
}

/// The flags in `TF_CLI_ARGS` and `TF_CLI_ARGS_command`, which come before those that were typed.
fn words_from_environment(
    command: &Command,
    environment: &Environment,
) -> Result<Vec<String>, Diagnostic> {
    let own_variable = format!("TF_CLI_ARGS_{}", command.name.replace([' ', '-'], "_"));
    let mut names = vec!["TF_CLI_ARGS", &own_variable];
    // It must compare the plan that `plan` would make.
    if command.name == "compare" {
        names.insert(1, "TF_CLI_ARGS_plan");
    }
    // Those for every command are meant for the CLI that this one runs.
    if command.name == "intercept" {
        names.remove(0);
    }
    let mut words = Vec::new();
    for name in names {
        let split = shlex::split(&environment.get(name).unwrap_or_default());
        words.extend(split.ok_or_else(|| usage_error(format!("{name} has an unclosed quote.")))?);
    }
    Ok(words)
}

fn unknown_command(group: Option<&str>, word: &str) -> Diagnostic {
    let prefix = group.map(|group| format!("{group} ")).unwrap_or_default();
    let typed = format!("{prefix}{word}");
    if let Some((_, advice)) = UNSUPPORTED.iter().find(|(name, _)| *name == typed) {
        let summary = format!("trueform does not support `{typed}`");
        return Diagnostic::error(Code::Unsupported, summary, *advice);
    }
    let candidates =
        COMMANDS.iter().filter_map(|command| command.name.strip_prefix(&prefix)?.split(' ').next());
    let hint = did_you_mean(word, &prefix, candidates);
    usage_error(format!(
        "There is no command `{typed}`.{hint} `trueform {prefix}-help` lists them all."
    ))
}
