//! Writing a resource block that describes an imported object.
//!
//! A copy of the object's values is seldom valid: a provider reads back zeros that it would not
//! accept, and arguments that exclude each other. `edits` lists the ways in which a block can depart
//! from the object, `search` asks the provider which of them it needs, and `text` writes the result.

mod edits;
mod search;
mod text;

use std::collections::BTreeSet;

use trueform_config::Import;
use trueform_contract::Object;
use trueform_value::{Code, Diagnostic, Diagnostics};

use self::edits::Member;
use self::search::Trial;
use crate::walk::{Outcome, RemoteObject};

/// A block for `object`, and a warning for each reason why it will not plan as it stands.
pub(super) async fn resource_block(
    remote: &RemoteObject<'_>,
    import: &Import,
    object: &Object,
) -> Outcome<(String, Diagnostics)> {
    let best = search::best_arguments(remote, object).await?;
    let warning = |detail| {
        Diagnostic::warning(Code::Import, "Generated configuration needs editing", detail)
            .at(&import.span)
            .about(&remote.address)
    };
    let warnings = shortcomings(remote, &best).into_iter().map(warning).collect();
    let name = &remote.address.instance.resource;
    let schema = &remote.schema.block;
    Ok((text::resource(name, import.provider.as_ref(), schema, &best.arguments), warnings))
}

fn shortcomings(remote: &RemoteObject<'_>, best: &Trial) -> Vec<String> {
    let address = &remote.address;
    let mut found = Vec::new();
    let secrets = edits::secrets(&remote.schema.block, &best.arguments);
    if !secrets.is_empty() {
        let names = list(&secrets);
        found.push(format!("Secrets are not written. In the block for {address}, set {names}."));
    }
    let names =
        if best.suspects.is_empty() { "its arguments".into() } else { list(&best.suspects) };
    if best.faults.is_refused() {
        found.push(format!(
            "No block was found for {address} that the provider accepts. Check {names}. The next \
             plan shows the provider's errors."
        ));
    } else if !best.faults.is_clean() {
        found.push(format!(
            "No block was found for {address} that plans no change. The next plan changes {names}."
        ));
    }
    found
}

fn list(members: &BTreeSet<Member>) -> String {
    members.iter().map(|member| member.join(".")).collect::<Vec<_>>().join(", ")
}
