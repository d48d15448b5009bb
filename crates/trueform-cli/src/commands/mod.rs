//! The table of commands and their flags.

mod apply;
mod author;
mod console;
mod fmt;
mod graph;
mod init;
mod inspect;
mod plan;
mod probe;
mod providers;
mod recover;
mod state;
mod workspace;

use std::ops::RangeInclusive;

use trueform_value::{Code, Diagnostic};

use self::author::{DOCS, NEW, PACKAGE};
use crate::flags::{Flag, asks_for_help, did_you_mean, name_of};
use crate::{Invocation, Outcome, help, usage_error};

pub(crate) struct Command {
    /// One word, or a group and a word.
    pub(crate) name: &'static str,
    /// As help shows them: `[OPTIONAL]`, `REPEATED...`.
    operands: &'static str,
    pub(crate) summary: &'static str,
    flags: &'static [&'static [Flag]],
    pub(crate) run: fn(&Invocation) -> Outcome,
}

impl Command {
    pub(crate) fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.name.split(' ')
    }

    pub(crate) fn flags(&self) -> impl Iterator<Item = &'static Flag> + use<> {
        self.flags.iter().copied().chain([NO_COLOR]).flatten()
    }

    pub(crate) fn usage(&self) -> String {
        format!("trueform {} [FLAGS] {}", self.name, self.operands).trim_end().into()
    }

    pub(crate) fn operand_counts(&self) -> RangeInclusive<usize> {
        let operands = || self.operands.split_whitespace();
        let most = if self.operands.contains("...") { usize::MAX } else { operands().count() };
        operands().filter(|operand| !operand.starts_with('[')).count()..=most
    }

    /// Whether `-json` turns all its output into a stream of events, rather than one document.
    pub(crate) fn streams_json(&self) -> bool {
        matches!(self.name, "init" | "plan" | "apply" | "destroy" | "refresh" | "probe")
    }
}

/// The command that `words` start with, and the words after its name. Where they only ask for
/// help there is no command, and the words returned are the group asked about, if any.
pub(crate) fn find(words: &[String]) -> Outcome<(Option<&'static Command>, &[String])> {
    let starts =
        |command: &&Command| command.words().eq(words.iter().take(command.words().count()));
    if let Some(command) = COMMANDS.iter().filter(starts).max_by_key(|it| it.name.len()) {
        return Ok((Some(command), &words[command.words().count()..]));
    }
    let is_group = |word: &String| COMMANDS.iter().any(|it| it.words().next() == Some(word));
    let (group, rest) = words.split_at(usize::from(words.first().is_some_and(is_group)));
    match rest.first() {
        None => Ok((None, group)),
        Some(word) if word == "help" || asks_for_help(word) => Ok((None, group)),
        Some(word) if matches!(name_of(word), Some("v" | "version")) => {
            Ok((COMMANDS.iter().find(|command| command.name == "version"), &rest[1..]))
        }
        Some(word) => {
            let group: String = group.iter().map(|group| format!("{group} ")).collect();
            let typed = format!("{group}{word}");
            if let Some((_, advice)) = NOT_BUILT.iter().find(|(name, _)| *name == typed) {
                let summary = format!("trueform does not support `{typed}`");
                return Err(Diagnostic::error(Code::Unsupported, summary, *advice).into());
            }
            let names =
                COMMANDS.iter().filter_map(|it| it.name.strip_prefix(&group)?.split(' ').next());
            let hint = did_you_mean(word, &group, names);
            let detail = format!(
                "There is no command `{typed}`.{hint} `trueform {group}-help` lists them all."
            );
            Err(usage_error(detail).into())
        }
    }
}

/// Terraform's other commands, and what to do instead.
const NOT_BUILT: &[(&str, &str)] = &[
    ("login", "Set TF_TOKEN_registry_example_com, or use the token that `terraform login` keeps."),
    ("logout", USE_TERRAFORM),
    ("metadata", USE_TERRAFORM),
    ("modules", USE_TERRAFORM),
    ("query", "Use Terraform for it. The `import` blocks that it writes work here."),
    ("stacks", USE_TERRAFORM),
    ("state identities", USE_TERRAFORM),
    ("test", USE_TERRAFORM),
];
const USE_TERRAFORM: &str = "Use Terraform for it.";

const NO_COLOR: &[Flag] = &[Flag::off("no-color", "Use no colour")];
const INPUT: &[Flag] = &[Flag::on("input", "Fail instead of asking a question")];
const JSON: &[Flag] = &[Flag::off("json", "Print JSON")];
const APPROVE: &[Flag] = &[Flag::off("auto-approve", "Go ahead without asking")];
const DRY_RUN: &[Flag] = &[Flag::off("dry-run", "Only say what would change")];
const MISSING: &[Flag] = &[Flag::off("allow-missing", "Succeed if there is no such instance")];
const STATE: &[Flag] = &[Flag::value("state", "FILE", "Use this state file")];
const BACKUP: &[Flag] = &[Flag::value("backup", "FILE", "Keep the old state here; - keeps none")];
const PARALLELISM: &[Flag] = &[Flag::value("parallelism", "N", "Run N operations at once (10)")];
const LOCK: &[Flag] = &[
    Flag::on("lock", "Do not lock the state"),
    Flag::value("lock-timeout", "DURATION", "Wait this long for the lock, such as 5m"),
];
const VARIABLES: &[Flag] = &[
    Flag::value("var", "NAME=VALUE", "Set a variable"),
    Flag::value("var-file", "FILE", "Set variables from a file"),
];
const RUNNING: &[Flag] = &[
    Flag::value("target", "ADDRESS", "Cover only this, and what it needs"),
    Flag::value("exclude", "ADDRESS", "Leave out this, and what needs it"),
    Flag::off("compact-warnings", "Show each warning on one line"),
    Flag::off("json", "Print a stream of JSON events, and ask nothing"),
];
const REFRESH: &[Flag] = &[Flag::on("refresh", "Trust the state instead of reading each object")];
const MODES: &[Flag] = &[
    Flag::off("destroy", "Plan to delete every object"),
    Flag::off("refresh-only", "Plan only to bring the state up to date"),
    Flag::value("replace", "ADDRESS", "Replace this instance even if nothing calls for it"),
];
const ORDER: &[Flag] =
    &[Flag::off("terraform-order", "Never move a delete later than Terraform would run it")];
const PLAN: &[Flag] = &[
    Flag::value("out", "FILE", "Save the plan, for `apply FILE`"),
    Flag::off("detailed-exitcode", "Exit with 2 if there are changes"),
    Flag::value("generate-config-out", "FILE", "Write a resource block for each bare import"),
];
const INIT: &[Flag] = &[
    Flag::value("plugin-dir", "DIR", "Install providers from this filesystem mirror"),
    Flag::off("upgrade", "Choose the newest versions allowed, whatever is locked"),
    Flag::value("lockfile", "readonly", "Never change the lock file"),
    Flag::on("backend", "Leave the backend and the state alone"),
    Flag::on("get", "Install no modules"),
    Flag::value("from-module", "SOURCE", "First copy this module into the empty directory"),
    Flag::off("json", "Print a stream of JSON events, and ask nothing"),
    Flag::value("backend-config", "NAME=VALUE|FILE", "Add to the backend block's settings"),
    Flag::off("reconfigure", "Accept changed backend settings, and move no state"),
    Flag::off("migrate-state", "Copy the states to the backend that is now configured"),
    Flag::off("force-copy", "As -migrate-state, and overwrite states without asking"),
];
const UPDATE: &[Flag] = &[Flag::off("update", "Fetch every module again, at its newest version")];
const PLATFORM: &[Flag] =
    &[Flag::value("platform", "OS_ARCH", "Cover this platform, not this machine's")];
const MIRRORS: &[Flag] = &[
    Flag::value("fs-mirror", "DIR", "Ask this filesystem mirror instead of the registries"),
    Flag::value("net-mirror", "URL", "Ask this network mirror instead of the registries"),
];
const LOCK_FILE: &[Flag] = &[Flag::on("lock-file", "Take the newest versions, whatever is locked")];
const OUTPUT: &[Flag] = &[Flag::off("raw", "Print one string, number or bool as it is")];
const FMT: &[Flag] = &[
    Flag::off("check", "Change nothing, and exit with 3 if a file needs formatting"),
    Flag::off("diff", "Show the changes"),
    Flag::off("recursive", "Include subdirectories"),
    Flag::on("list", "Do not name the files that differ"),
    Flag::on("write", "Do not change any file"),
];
const PROBE: &[Flag] = probe::FLAGS;
const RECOVER: &[Flag] = recover::FLAGS;
const GRAPH: &[Flag] = &[Flag::value("format", "FORMAT", "dot (the default) or mermaid")];
const FORCE: &[Flag] = &[Flag::off("force", "Skip the safety checks")];
const ID: &[Flag] = &[Flag::value("id", "ID", "List only the objects with this id")];
const OR_CREATE: &[Flag] = &[Flag::off("or-create", "Create the workspace if there is none")];

macro_rules! commands {
    ($($name:literal $operands:literal $summary:literal [$($flags:ident)*] $run:path;)*) => {
        &[$(Command { name: $name, operands: $operands, summary: $summary, flags: &[$($flags),*], run: $run }),*]
    };
}

pub(crate) const COMMANDS: &[Command] = commands! {
    "init" "" "Install modules and providers, and set up the backend" [INIT VARIABLES INPUT LOCK] init::run;
    "get" "" "Install only the modules" [UPDATE VARIABLES] init::get;
    "validate" "" "Check the configuration" [JSON VARIABLES] inspect::validate;
    "plan" "" "Show what an apply would do"
        [PLAN MODES REFRESH VARIABLES RUNNING PARALLELISM INPUT LOCK STATE] plan::run;
    "apply" "[PLAN]" "Make the objects match the configuration, or carry out a saved plan"
        [APPROVE MODES REFRESH VARIABLES RUNNING ORDER PARALLELISM INPUT LOCK STATE BACKUP]
        apply::apply;
    "destroy" "" "Delete every object"
        [APPROVE REFRESH VARIABLES RUNNING ORDER PARALLELISM INPUT LOCK STATE BACKUP]
        apply::destroy;
    "refresh" "" "Bring the state up to date with the objects"
        [VARIABLES RUNNING PARALLELISM INPUT LOCK STATE BACKUP] apply::refresh;
    "import" "ADDRESS ID" "Start managing an existing object"
        [VARIABLES PARALLELISM INPUT LOCK STATE BACKUP] apply::import;
    "output" "[NAME]" "Print outputs from the state" [JSON OUTPUT STATE] inspect::output;
    "show" "[FILE]" "Print the state, or a saved plan or state file" [JSON] inspect::show;
    "console" "" "Evaluate expressions" [VARIABLES STATE] console::run;
    "fmt" "[PATH...]" "Format configuration files; - is standard input" [FMT] fmt::run;
    "graph" "" "Print which resources depend on which" [GRAPH VARIABLES] graph::run;
    "probe" "" "Look for faults in a provider, by making real objects"
        [PROBE APPROVE VARIABLES INPUT] probe::run;
    "taint" "ADDRESS" "Have the next apply replace an instance"
        [MISSING LOCK STATE BACKUP] state::taint;
    "untaint" "ADDRESS" "Keep an instance that is marked for replacement" [MISSING LOCK STATE BACKUP] state::untaint;
    "state list" "[ADDRESS...]" "List the instances in the state" [ID STATE] state::list;
    "state show" "ADDRESS" "Print one instance" [STATE] state::show;
    "state mv" "FROM TO" "Give objects another address" [DRY_RUN LOCK STATE BACKUP] state::rename;
    "state rm" "ADDRESS..." "Stop managing objects, without deleting them"
        [DRY_RUN LOCK STATE BACKUP] state::forget;
    "state pull" "" "Print the state file" [] state::pull;
    "state push" "FILE" "Overwrite the state; - is standard input" [FORCE LOCK] state::push;
    "state replace-provider" "FROM TO" "Hand objects to another provider"
        [APPROVE INPUT LOCK STATE BACKUP] state::replace_provider;
    "workspace list" "" "List the workspaces" [] workspace::list;
    "workspace show" "" "Print the current workspace's name" [] workspace::show;
    "workspace new" "NAME" "Create a workspace and switch to it" [LOCK] workspace::new;
    "workspace select" "NAME" "Switch to a workspace" [OR_CREATE] workspace::select;
    "workspace delete" "NAME" "Delete a workspace and its state" [FORCE LOCK] workspace::delete;
    "providers" "" "List the providers that are needed" [VARIABLES] providers::list;
    "providers lock" "[PROVIDER...]" "Add providers' checksums to the lock file"
        [PLATFORM MIRRORS VARIABLES] providers::lock;
    "providers mirror" "DIR" "Save the providers' packages as a mirror"
        [PLATFORM LOCK_FILE VARIABLES] providers::mirror;
    "providers schema" "" "Print the providers' schemas" [JSON VARIABLES] inspect::schemas;
    "recover" "[ADDRESS...]" "Bring the state up to date after a run was killed"
        [RECOVER LOCK STATE BACKUP] recover::run;
    "force-unlock" "ID" "Release the lock that a killed run left" [FORCE INPUT] state::force_unlock;
    "new" "NAME" "Start a provider, with a test, an example and a release workflow" [NEW] author::new;
    "docs" "BINARY" "Write a provider's pages for the registries" [DOCS] author::docs;
    "schema-check" "OLD NEW" "Say what a provider's new binary would break" [] author::schema_check;
    "package" "VERSION BINARY..." "Zip and sign a provider's binaries, each as [OS_ARCH=]PATH"
        [PACKAGE] author::package;
    "completions" "SHELL" "Print completions for bash, zsh or fish" [] help::completions;
    "version" "" "Print the version" [JSON] inspect::version;
};
