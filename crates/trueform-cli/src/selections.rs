//! Holding a saved plan to the provider packages that made it.

use std::collections::BTreeMap;

use trueform_engine::{Plan, ProviderPackage};
use trueform_value::{Code, Diagnostic};

use crate::{Outcome, project};

/// What the lock file now selects for each provider that `plan` needs.
pub(crate) fn current(plan: &Plan) -> Outcome<BTreeMap<String, Option<ProviderPackage>>> {
    let installation = project::installation()?;
    let needed = project::requirements(&plan.configuration, &plan.prior_state)?;
    let selections = needed.keys().map(|source| {
        let package = installation.lock().providers.get(source).map(|locked| ProviderPackage {
            version: locked.version.to_string(),
            checksums: locked.hashes.clone(),
        });
        (source.to_string(), package)
    });
    Ok(selections.collect())
}

/// Fails if the lock file no longer selects what `plan` recorded.
pub(crate) fn check(plan: &Plan) -> Outcome {
    let mut differences = String::new();
    for (source, now) in current(plan)? {
        let Some(planned) = plan.providers.get(&source) else { continue };
        let difference = match (planned, &now) {
            _ if *planned == now => continue,
            (Some(was), Some(now)) if was.version == now.version => {
                format!("{} has other checksums", now.version)
            }
            _ => format!("was {}, and is now {}", describe(planned), describe(&now)),
        };
        differences += &format!("\n  {source} {difference}");
    }
    if differences.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "The lock file differs from the one that it was made with:{differences}\nPut that lock \
         file back and run `trueform init`, or make a new plan."
    );
    Err(Diagnostic::error(Code::StalePlan, "The plan was made with other providers", detail).into())
}

fn describe(package: &Option<ProviderPackage>) -> String {
    package.as_ref().map_or("not locked".into(), |package| format!("at {}", package.version))
}
