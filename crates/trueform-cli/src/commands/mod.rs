//! The table of commands. Each command's module declares its flags.

mod apply;
mod author;
mod common;
mod compare;
mod console;
mod fmt;
mod graph;
mod help;
mod init;
mod inspect;
mod intercept;
mod learn;
mod login;
mod metadata;
mod modules;
mod plan;
mod probe;
mod providers;
mod recover;
mod select;
mod state;
mod workspace;

use trueform_value::Diagnostics;

pub(crate) use self::select::{Request, parse};
use crate::context::Context;
use crate::flags::{Arguments, Flags, Parameter, Syntax};
use crate::shared_flags::NO_COLOR;

pub(crate) struct Command {
    /// One word, or a group and a word.
    pub(crate) name: &'static str,
    summary: &'static str,
    parameters: fn() -> Vec<Parameter>,
    pub(crate) run: fn(&Context, &Arguments) -> Result<(), Diagnostics>,
}

impl Command {
    fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.name.split(' ')
    }

    fn is_in_group(&self, group: &str) -> bool {
        self.words().next() == Some(group)
    }

    fn syntax(&self) -> Syntax {
        let mut parameters = (self.parameters)();
        parameters.push(NO_COLOR);
        Syntax { command: self.name, parameters }
    }
}

/// The parameters of the struct that a command's function takes.
fn parameters_of<F: Flags>(_: fn(&Context, F) -> Result<(), Diagnostics>) -> Vec<Parameter> {
    F::parameters()
}

macro_rules! commands {
    ($($name:literal $summary:literal $run:path;)*) => {
        &[$(Command {
            name: $name,
            summary: $summary,
            parameters: || parameters_of($run),
            run: |context, arguments| $run(context, Flags::read(arguments)?),
        }),*]
    };
}

const COMMANDS: &[Command] = commands! {
    "init" "Install modules and providers, and set up the backend" init::init;
    "get" "Install only the modules" init::get;
    "validate" "Check the configuration" inspect::validate;
    "plan" "Show what an apply would do" plan::plan;
    "apply" "Make the objects match the configuration, or carry out a saved plan" apply::apply;
    "compare" "Plan with another tool and with trueform, and change nothing" compare::compare;
    "destroy" "Delete every object" apply::destroy;
    "refresh" "Bring the state up to date with the objects" apply::refresh;
    "import" "Start managing an existing object" apply::import;
    "output" "Print outputs from the state" inspect::output;
    "show" "Print the state, or a saved plan or state file" inspect::show;
    "console" "Evaluate expressions" console::console;
    "fmt" "Format configuration files; - is standard input" fmt::fmt;
    "graph" "Print which resources depend on which" graph::graph;
    "modules" "List the modules that are called" modules::modules;
    "metadata functions" "Print the built-in functions' signatures" metadata::functions;
    "probe" "Look for faults in a provider, by making real objects" probe::probe;
    "intercept" "Run a command while its API misbehaves, as the probe's scripts do" intercept::intercept;
    "taint" "Have the next apply replace an instance" state::taint;
    "untaint" "Keep an instance that is marked for replacement" state::untaint;
    "state list" "List the instances in the state" state::list;
    "state show" "Print one instance" state::show;
    "state identities" "Print the instances' identities" state::identities;
    "state mv" "Give objects another address" state::rename;
    "state rm" "Stop managing objects, without deleting them" state::forget;
    "state pull" "Print the state file" state::pull;
    "state push" "Overwrite the state; - is standard input" state::push;
    "state replace-provider" "Hand objects to another provider" state::replace_provider;
    "workspace list" "List the workspaces" workspace::list;
    "workspace show" "Print the current workspace's name" workspace::show;
    "workspace new" "Create a workspace and switch to it" workspace::new;
    "workspace select" "Switch to a workspace" workspace::select;
    "workspace delete" "Delete a workspace and its state" workspace::delete;
    "providers" "List the providers that are needed" providers::list;
    "providers lock" "Add providers' checksums to the lock file" providers::lock;
    "providers mirror" "Save the providers' packages as a mirror" providers::mirror;
    "providers schema" "Print the providers' schemas" providers::schema;
    "recover" "Bring the state up to date after a run was killed" recover::recover;
    "force-unlock" "Release the lock that a killed run left" state::force_unlock;
    "login" "Get a host's token, and store it" login::login;
    "logout" "Remove a host's stored token" login::logout;
    "new" "Start a provider, with a test, an example and a release workflow" author::new;
    "learn" "Make a provider's declarations fit its server, by making real objects" learn::learn;
    "docs" "Write a provider's pages for the registries" author::docs;
    "schema-check" "Say what a provider's new binary would break" author::schema_check;
    "package" "Zip and sign a provider's binaries, each as [OS_ARCH=]PATH" author::package;
    "completions" "Print completions for bash, zsh or fish" help::completions;
    "version" "Print the version" inspect::version;
};
