//! The part of a script that runs one command through the proxy, and checks the harm.

use std::path::Path;

use trueform_intercept::Origin;
use trueform_os::path::slashed;

use super::shell::quoted;
use crate::trials::{Disturbance, Harm, Operation};

/// The shell functions that [`check`] uses. `program` is the `trueform` that ran the probe.
pub(super) fn helpers(disturbance: &Disturbance, api: &Origin, program: Option<&Path>) -> String {
    let fault = &disturbance.fault;
    let mut flags = format!("-fault={}", fault.kind.name());
    for request in &fault.after {
        flags += &format!(" -after={}", quoted(&request.to_string()));
    }
    flags += &format!(" -at={}", quoted(&fault.at.to_string()));
    let api = quoted(&api.to_string());
    let program = quoted(&program.map_or("trueform".into(), slashed));
    format!(
        r#"
api=${{PROBE_API:-{api}}} trueform={program}
[ -x "$trueform" ] || trueform=trueform
command -v "$trueform" >/dev/null || {{ echo "The proxy needs trueform on the PATH." >&2; exit 2; }}
through_proxy() {{
  [ ! -f secrets.auto.tfvars.json ] || rewrite=-rewrite=secrets.auto.tfvars.json
  "$trueform" intercept {flags} ${{rewrite:-}} "$api" "$real_cli" "$@"
}}
# disturbed COMMAND...: runs one of the functions above while the API misbehaves.
disturbed() {{
  real_cli=$cli cli=through_proxy
  "$@"
  outcome=$? cli=$real_cli
  grep '^intercept: .* disturbed=[1-9]' log >tally || give_up
  return $outcome
}}
counted() {{ grep -Eq " $1( |$)" tally; }}
"#
    )
}

/// What a check needs to be told, as shell.
pub(super) struct Parts {
    /// The folder of the disturbance's configuration.
    pub(super) step: String,
    /// Succeeds if the last plan creates the object.
    pub(super) creates: String,
    /// Succeeds if the last plan changes the object in any way.
    pub(super) changes: String,
    /// Succeeds if the last command printed that the provider crashed.
    pub(super) crashed: String,
}

/// Commands that succeed if `operation` does `harm`. `differs` gives one that succeeds if an
/// attribute is not the same in the main state as in the copy.
pub(super) fn check(
    operation: &Operation,
    harm: &Harm,
    parts: &Parts,
    differs: impl Fn(&str) -> String,
) -> String {
    let Parts { step, creates, changes, crashed } = parts;
    let attempt = match operation {
        Operation::Create | Operation::Update(_) => format!("disturbed apply main {step}"),
        Operation::Read => format!("disturbed plan main {step}"),
        Operation::Delete => "{ cp main.state copy.state && disturbed apply copy start; }".into(),
    };
    let plan = format!("plan main {step}");
    match (harm, operation) {
        (Harm::Crashes, _) => format!("! {attempt} && {crashed}"),
        (Harm::GivesUp, _) => format!("! {attempt}"),
        (Harm::Duplicates, _) => format!("{attempt}\n  ! counted 'ids=[01]' && counted deleted=0"),
        (Harm::LosesId, _) => format!("{attempt}\n  counted deleted=0 && {plan} && {creates}"),
        (Harm::Forgets, Operation::Read) => format!("{attempt} && {creates}"),
        (Harm::Forgets, Operation::Delete) => {
            format!("{attempt} && {plan} && ! {creates} && latest=main")
        }
        (Harm::Forgets, _) => format!("{attempt}\n  {plan} && {creates}"),
        (Harm::HidesRefusal, _) => format!("{attempt} && counted written=0"),
        (Harm::RecordsRefusal, _) => {
            format!("! {attempt} && counted written=0 && {plan} && ! {changes}")
        }
        (Harm::StoresStale(member), _) => format!(
            "{attempt} && cp main.state copy.state &&\n  \
             on copy apply -refresh-only -auto-approve &&\n  {}",
            differs(member)
        ),
        (Harm::BlocksPlan, _) => format!("{attempt}\n  ! {plan}"),
    }
}
