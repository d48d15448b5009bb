//! Help and shell completions, both made from the table of commands.

use std::collections::BTreeMap;

use trueform_value::Diagnostics;

use super::{COMMANDS, Command};
use crate::context::Context;
use crate::flags::{Kind, Parameter, flags, operand, usage_error};

/// Every command, or those of one `group` such as `state`.
pub(super) fn overview(group: Option<&str>) -> String {
    let rows: Vec<_> = COMMANDS
        .iter()
        .filter(|command| group.is_none_or(|group| command.is_in_group(group)))
        .map(|command| (command.name.to_owned(), command.summary))
        .collect();
    format!(
        "Usage: trueform [-chdir=DIR] COMMAND [FLAGS] [OPERANDS]\n\nCommands:\n{}\n\
         `trueform COMMAND -help` lists a command's flags.\n",
        table(&rows)
    )
}

pub(super) fn command(command: &Command) -> String {
    let syntax = command.syntax();
    let rows: Vec<_> = syntax.flags().map(|flag| (spelling(flag), flag.help)).collect();
    format!("Usage: {}\n\n{}.\n\nFlags:\n{}", syntax.usage(), command.summary, table(&rows))
}

/// The flag as it is written to have an effect.
fn spelling(Parameter { name, kind, .. }: &Parameter) -> String {
    match kind {
        Kind::Switch { default: true } => format!("-{name}=false"),
        Kind::Value(placeholder) => format!("-{name}={placeholder}"),
        _ => format!("-{name}"),
    }
}

fn table(rows: &[(String, &str)]) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().map(|(name, help)| format!("  {name:width$}  {help}\n")).collect()
}

flags! {
    struct CompletionsFlags {
        shell: String = operand("SHELL"),
    }
}

pub(super) fn completions(context: &Context, flags: CompletionsFlags) -> Result<(), Diagnostics> {
    let script = match flags.shell.as_str() {
        "bash" => bash_script(),
        "zsh" => format!("autoload -U +X bashcompinit && bashcompinit\n{}", bash_script()),
        "fish" => fish_script(),
        _ => return Err(usage_error("The shell is bash, zsh or fish.").into()),
    };
    context.ui.print(&script);
    Ok(())
}

/// Each sequence of command words, with the words that may follow it. A sequence comes before its
/// own prefixes, so that it wins over them.
fn continuations() -> Vec<(String, String)> {
    let mut following: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for command in COMMANDS {
        let words: Vec<&str> = command.words().collect();
        for (index, word) in words.iter().enumerate() {
            let choices = following.entry(words[..index].join(" ")).or_default();
            choices.push((*word).into());
            choices.dedup();
        }
        let choices = following.entry(command.name.into()).or_default();
        choices.extend(command.syntax().flags().map(|flag| format!("-{}", flag.name)));
    }
    following.into_iter().rev().map(|(typed, choices)| (typed, choices.join(" "))).collect()
}

fn bash_script() -> String {
    let mut cases = String::new();
    for (typed, choices) in continuations() {
        let rest = if typed.is_empty() { "" } else { "*" };
        cases += &format!("    '{typed}'{rest}) choices='{choices}' ;;\n");
    }
    BASH.replace("CASES\n", &cases)
}

fn fish_script() -> String {
    let mut script = String::new();
    for (typed, choices) in continuations() {
        let condition = if typed.is_empty() {
            "__fish_use_subcommand".to_owned()
        } else {
            let seen = typed.split(' ').map(|word| format!("__fish_seen_subcommand_from {word}"));
            seen.collect::<Vec<_>>().join("; and ")
        };
        script += &format!("complete -c trueform -n '{condition}' -a '{choices}'\n");
    }
    script
}

const BASH: &str = r#"_trueform() {
  local choices typed="${COMP_LINE:0:$COMP_POINT}"
  typed="${typed% *} "
  typed="${typed#* }"
  case "${typed#-chdir=* }" in
CASES
  esac
  COMPREPLY=($(compgen -W "$choices" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _trueform trueform
"#;
