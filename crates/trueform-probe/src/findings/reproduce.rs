//! A finding as plain configurations, and a script that runs them.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use trueform_lang::write;
use trueform_os::path::slashed;
use trueform_state::Mode;
use trueform_value::{Source, Text, Value};

use super::conceal::Concealer;
use super::shell::quoted;
use super::{Fault, disturbed};
use crate::examples::{Example, Folder, Owner, used_variables};
use crate::hcl::Writer;
use crate::mark::MARK;
use crate::report::Finding;
use crate::trials::{
    Breach, Check, Config, Effect, ErrorPattern, PLAN_TRIES, Script, Session, Slot, Step,
};

const TEMPLATE: &str = include_str!("reproduce.sh");

const INTERRUPT: &str = r#"
# interrupt STEP SECONDS: applies, and stops the CLI that long after the create begins.
interrupt() {
  use "$1"
  : >log
  [ ! -f main.state ] || cp main.state terraform.tfstate
  "$cli" apply -no-color -auto-approve >log 2>&1 &
  until grep -q 'Creating\.\.\.' log || ! kill -0 $! 2>/dev/null; do sleep 0.02; done
  sleep "$2"
  kill -TERM $!
  wait $!
  status=$?
  [ ! -f terraform.tfstate ] || cp terraform.tfstate main.state
  cat log
  [ $status -ne 0 ]
}
"#;

const HANGS: &str = r#"
# hangs ADDRESS SECONDS: destroys the object, and gives it up if that takes so long.
hangs() {
  use start
  cp main.state terraform.tfstate
  "$cli" apply -no-color -auto-approve >log 2>&1 &
  until grep -q 'Destroying\.\.\.' log || ! kill -0 $! 2>/dev/null; do sleep 0.1; done
  waited=0
  while [ $waited -lt "$2" ] && kill -0 $! 2>/dev/null; do sleep 1 && waited=$((waited + 1)); done
  kill -TERM $! 2>/dev/null
  is_over=$?
  # The first signal only asks the provider to stop.
  sleep 3 && kill -TERM $! 2>/dev/null
  wait $!
  cp terraform.tfstate main.state
  cat log
  [ $is_over -eq 0 ] && { on main state rm "$1" || true; }
}
"#;

const RELEASES: &str = r#"
# reinstall INIT-ARGS...: installs the providers afresh.
reinstall() {
  rm -rf .terraform .terraform.lock.hcl terraform.tfstate
  "$cli" init -no-color "$@" >log 2>&1 || { cat log; give_up; }
}
# install_older NAMESPACE/NAME BINARY: installs BINARY in place of that provider.
install_older() {
  cp -RP .terraform/providers older || give_up
  for package in older/*/"$1"/*/*; do
    rm -rf "$package" && mkdir -p "$package" && cp "$2" "$package/terraform-provider-${1#*/}" || give_up
    [ ! -d "$(dirname "$2")/wrapped" ] || cp -RL "$(dirname "$2")/wrapped" "$package" || give_up
  done
  reinstall -plugin-dir="$work/older"
}
"#;

/// What one finding's folder holds.
pub(super) struct Files {
    /// The script, but for the lines that find its secrets.
    shell: String,
    /// The path and the text of each other file.
    pub(super) texts: Vec<(String, String)>,
    /// The variables that they use, whose values are in none of them.
    pub(super) variables: BTreeMap<Text, Value>,
}

impl Files {
    pub(super) fn of(fault: &Fault, session: &Session<'_>) -> io::Result<Self> {
        let example = &fault.example;
        if let Some(interception) = session.interception {
            interception.teach(&mut session.redactor.borrow_mut());
        }
        let redactor = &*session.redactor.borrow();
        let variables = session.folder.secrets.clone();
        let base_dir = &std::path::absolute(&session.options.base_dir)?;
        let mut concealer = Concealer { redactor, base_dir, variables };
        let mut folder = session.folder.rewritten(example, &mut |owner, schema, all| match owner {
            Owner::Provider(name) => concealer.settings(&name.to_string(), schema, all),
            Owner::Resource(name) => concealer.arguments(&name.to_string(), schema, all),
        });
        let mut script = fault.first.script.clone();
        for all in script.configs() {
            *all = concealer.arguments(&example.name.to_string(), &example.schema.block, all);
        }
        folder.secrets = concealer.variables;
        Reproduction { fault, script: &script, folder: &folder, session, configs: Vec::new() }
            .files()
    }

    /// The script, which reads its variables from the file `secrets` or from the environment.
    pub(super) fn script(&self, secrets: Option<&Path>) -> String {
        let mut lines = Vec::new();
        if let Some(path) = secrets {
            lines.push(format!("secrets=${{PROBE_SECRETS:-{}}}", quoted(&slashed(path))));
            lines.push(
                "(cd \"$origin\" && cat \"$secrets\") >secrets.auto.tfvars.json 2>/dev/null ||"
                    .into(),
            );
            lines.push("  rm secrets.auto.tfvars.json".into());
        }
        lines.extend(self.variables.keys().map(|name| format!("need {name}")));
        self.shell.replacen("@SECRETS@", &lines.join("\n"), 1)
    }
}

struct Reproduction<'a> {
    fault: &'a Fault,
    /// The finding's steps, and what they need of the folder, with no secret in either.
    script: &'a Script,
    folder: &'a Folder,
    session: &'a Session<'a>,
    configs: Vec<&'a Config>,
}

impl<'a> Reproduction<'a> {
    fn files(mut self) -> io::Result<Files> {
        let example = &self.fault.example;
        let fixtures = self.folder.closure(&example.needs).map_err(io::Error::other)?;
        let finding = self.fault.finding(None);
        let shell = self.shell(&finding, &fixtures);

        let mut files =
            vec![("start/main.tf".to_owned(), "# Only what common.tf has.\n".to_owned())];
        for (config, number) in self.configs.iter().zip(1..) {
            let text = config.to_hcl(example, Writer::portable());
            files.push((format!("step-{number}/main.tf"), with_dependencies(text, example)));
        }
        let common = self.common(&fixtures);
        let all = files.iter().fold(common.clone(), |all, (_, text)| all + text);
        let variables = used_variables(&self.folder.secrets, &all);
        let declarations: String = variables.iter().map(declaration).collect();
        files.push(("common.tf".into(), common + &declarations));
        for (name, text) in &mut files {
            let source = Source::new(&*name, text.trim_end().to_owned() + "\n");
            *text = trueform_lang::format_source(&source).map_err(io::Error::other)?;
        }
        files.push(("README.md".into(), readme(&finding, &self.script.check, &variables)));
        Ok(Files { shell, texts: files, variables })
    }

    /// What every step's configuration has: the providers, the run's word and the fixtures.
    fn common(&self, fixtures: &[&Example]) -> String {
        let mut common =
            self.folder.preamble(fixtures.iter().copied().chain([&self.fault.example]));
        common += &format!(
            "# The script sets a new word each time, so that no two runs share a name.\n\
             variable \"run\" {{\ndefault = \"{MARK}\"\n}}\n\n"
        );
        for fixture in fixtures {
            let mut extra = String::new();
            if !fixture.needs.is_empty() {
                let needs = write::tuple(fixture.needs.iter().map(ToString::to_string));
                extra += &format!("depends_on = {needs}\n");
            }
            if fixture.name.mode == Mode::Managed {
                extra += "lifecycle {\nignore_changes = all\n}\n";
            }
            if !self.folder.is_in_preamble(&common, fixture) {
                common += &fixture.block_with(Writer::portable(), &fixture.arguments, &extra);
            }
        }
        common
    }

    /// The script. Each configuration that it uses is added to `configs`.
    fn shell(&mut self, finding: &Finding, fixtures: &[&Example]) -> String {
        let script = self.script;
        let mut steps = Vec::new();
        let is_upgrade = matches!(script.steps.first(), Some(Step::ApplyPrevious(_)));
        if is_upgrade && let Some(binary) = &self.session.options.previous_path {
            let source = &self.fault.example.source;
            let provider = format!("{}/{}", source.namespace, source.name);
            steps.push(format!("older=${{PREVIOUS:-{}}}", quoted(&slashed(binary))));
            steps.push(format!("install_older {} \"$older\"", quoted(&provider)));
        }
        if !fixtures.is_empty() {
            steps.push("apply main start || give_up".into());
        }
        for step in &script.steps {
            steps.push(self.step(step));
        }
        let helpers = if is_upgrade {
            RELEASES.into()
        } else if script.steps.iter().any(|step| matches!(step, Step::Interrupt(..))) {
            INTERRUPT.into()
        } else if matches!(script.check, Check::DestroyHangs(_)) {
            HANGS.into()
        } else if let Check::Disturbed(disturbance, _) = &script.check
            && let Some(interception) = self.session.interception
        {
            let intercept = self.session.options.intercept.as_ref();
            let program = intercept.and_then(|intercept| intercept.program.as_deref());
            disturbed::helpers(disturbance, interception.origin(), program)
        } else {
            String::new()
        };
        TEMPLATE
            .replace("@HEADING@", &finding.heading())
            .replace("@HELPERS@", &helpers)
            .replace("@STEPS@", &steps.join("\n"))
            .replace("@CHECK@", &self.check(&script.check))
    }

    /// The folder of a configuration.
    fn place(&mut self, config: &'a Config) -> String {
        let at = self.configs.iter().position(|known| *known == config).unwrap_or_else(|| {
            self.configs.push(config);
            self.configs.len() - 1
        });
        format!("step-{}", at + 1)
    }

    fn step(&mut self, step: &'a Step) -> String {
        let address = self.fault.example.name.to_string();
        let command = match step {
            Step::Apply(slot, config) => format!("apply {} {}", name(*slot), self.place(config)),
            Step::ApplyPrevious(config) => {
                return format!("apply main {} || give_up\nreinstall \"$@\"", self.place(config));
            }
            Step::ApplyFails(config) => format!("! apply main {}", self.place(config)),
            Step::Interrupt(config, delay) => {
                format!("interrupt {} {:.2}", self.place(config), delay.as_secs_f64())
            }
            Step::Refresh(slot) => format!("on {} apply -refresh-only -auto-approve", name(*slot)),
            Step::Destroy(slot) => format!("apply {} start", name(*slot)),
            Step::Copy(from) => format!("cp {}.state copy.state", name(*from)),
            Step::Import(form) => format!(
                "id=$(value main {} | base64 -d)\ncp main.state imported.state\n\
                 on imported state rm {address} && on imported import -- {address} \"$id\"",
                quoted(&form.expression(&address))
            ),
        };
        format!("{command} || give_up")
    }

    fn check(&mut self, check: &'a Check) -> String {
        let address = self.fault.example.name.to_string();
        let listed =
            |what: &str| format!("printed -E {}", quoted(&format!("# {address} ({what})")));
        let value = |slot, member: &str| {
            format!("\"$(value {} 'jsonencode({address}.{member})')\"", name(slot))
        };
        let differs = |slot, member: &str| {
            format!(
                "one={} other={} &&\n  [ -n \"$one\" ] && [ -n \"$other\" ] && [ \"$one\" != \"$other\" ]",
                value(slot, member),
                value(Slot::Copy, member),
            )
        };
        match check {
            Check::ApplyFails(config, error_pattern) => {
                format!("! apply main {} && {}", self.place(config), printed(error_pattern))
            }
            Check::PlanFails(slot, config, error_pattern) => {
                format!(
                    "! plan {} {} && {}",
                    name(*slot),
                    self.place(config),
                    printed(error_pattern)
                )
            }
            Check::DestroyFails(error_pattern) => {
                format!("! apply main start && {}", printed(error_pattern))
            }
            Check::DestroyHangs(limit) => format!("hangs {address} {}", limit.as_secs()),
            Check::Updates(config) => {
                format!("apply main {} && {}", self.place(config), listed("will be updated"))
            }
            Check::Changes(slot, config, member, effect) => {
                let slot = name(*slot);
                let step = self.place(config);
                let listed = listed(match effect {
                    Effect::Updates => "will be updated",
                    Effect::Replaces => "must be replaced",
                });
                let once = format!("{{ plan {slot} {step} && {listed} && changes {member}; }}");
                vec![once; PLAN_TRIES].join(" ||\n  ")
            }
            Check::Creates(config) => {
                format!("plan main {} && {}", self.place(config), listed("will be created"))
            }
            Check::PlansNothing(config) => {
                format!(
                    "plan main {} && ! {}",
                    self.place(config),
                    listed("will be|must be|is tainted")
                )
            }
            Check::NeedlessUnknown(config, member) => format!(
                "cp main.state copy.state && apply main {} && {} &&\n  \
                 grep -Eq '~ {member} +=.*known after apply' log &&\n  [ {} = {} ]",
                self.place(config),
                listed("will be updated"),
                value(Slot::Main, member),
                value(Slot::Copy, member),
            ),
            Check::Differs(slot, member) => differs(*slot, member),
            Check::Lacks(member) => format!(
                "echo {} | base64 -d | grep -Eq {}",
                value(Slot::Main, member),
                quoted(r#"^(null|""|0|false|\[\]|\{\})$|\*\*\*"#),
            ),
            Check::ReadsBlank(config, path) => format!(
                "apply main {} && [ \"$(echo {} | base64 -d)\" = '\"\"' ]",
                self.place(config),
                value(Slot::Main, &path.to_string()),
            ),
            Check::Disturbed(disturbance, harm) => {
                let parts = disturbed::Parts {
                    step: self.place(&disturbance.config),
                    creates: listed("will be created"),
                    changes: listed("will be|must be|is tainted"),
                    crashed: printed(&ErrorPattern::Breach(Breach::Crash)),
                };
                let differs = |member: &str| differs(Slot::Main, member);
                disturbed::check(&disturbance.operation, harm, &parts, differs)
            }
            Check::Untracked => format!("! {{ on main state list && grep -Fqx {address} log; }}"),
        }
    }
}

/// The probe keeps what an example depends on alive, and a CLI needs to be told to.
fn with_dependencies(text: String, example: &Example) -> String {
    let unwritten =
        example.needs.iter().map(ToString::to_string).filter(|address| !text.contains(address));
    let unwritten = unwritten.collect::<Vec<_>>().join(", ");
    if unwritten.is_empty() {
        text
    } else {
        text.replacen("{\n", &format!("{{\ndepends_on = [{unwritten}]\n"), 1)
    }
}

fn declaration((name, value): (&Text, &Value)) -> String {
    // Without a type, a `TF_VAR_` variable is taken for a string.
    let ty = if value.ty().is_primitive() { "" } else { "type = any\n" };
    format!("variable \"{name}\" {{\n{ty}sensitive = true\n}}\n\n")
}

fn readme(finding: &Finding, check: &Check, variables: &BTreeMap<Text, Value>) -> String {
    let lines =
        finding.explanation().into_iter().map(|(label, text)| format!("**{label}.** {text}\n\n"));
    let mut text = format!("# {}\n\n{}", finding.heading(), lines.collect::<String>());
    text += "To see it, run `./reproduce terraform`, with any arguments for `init` after that. It \
             makes real objects, so use a test account. Each step is `common.tf` with the `main.tf` \
             of one folder.\n";
    if matches!(check, Check::Disturbed(..)) {
        text += "\nOne step goes through a proxy that makes the API misbehave, so the script needs \
                 `trueform` too. If your test API is at another URL, name that in `PROBE_API`.\n";
    }
    if !variables.is_empty() {
        text += "\nSecrets and provider settings are not in this folder. On the machine that ran \
                 the probe, the script finds all but the ephemeral ones by itself. \
                 Elsewhere, name a `.tfvars.json` file in `PROBE_SECRETS`, or set these:\n\n";
        text.extend(variables.keys().map(|name| format!("- `TF_VAR_{name}`\n")));
    }
    text
}

fn name(slot: Slot) -> &'static str {
    match slot {
        Slot::Main => "main",
        Slot::Copy => "copy",
        Slot::Imported => "imported",
    }
}

/// A command that succeeds if the last CLI command printed this error.
fn printed(error_pattern: &ErrorPattern) -> String {
    match error_pattern {
        ErrorPattern::Breach(breach) => {
            let phrases = [trueform_phrases(*breach), breach.terraform_phrases()].concat();
            format!("printed -E {}", quoted(&phrases.join("|")))
        }
        ErrorPattern::Phrase(phrase) => format!("printed -F -- {}", quoted(phrase)),
    }
}

/// What trueform and its SDK print for a breach. A script has only a CLI's output to go by.
fn trueform_phrases(breach: Breach) -> &'static [&'static str] {
    match breach {
        Breach::Crash => &["Provider crashed", "the provider panicked"],
        Breach::InvalidPlan => &[
            "planned what the configuration rules out",
            "planned no object",
            "planned an object for a delete",
        ],
        Breach::ChangedPlan => {
            &["changed its plan during", "now wants a replacement", "differs from the plan"]
        }
        Breach::InconsistentResult => &["other than it planned", "The API did not make"],
        Breach::LeftUnknown => &["left values unknown"],
        Breach::NoObject => &["returned no object and no error", "the API cannot find"],
        Breach::Mismatch => &[],
        Breach::InvalidReply => &["Provider broke the contract", "Provider gave no answer"],
    }
}
