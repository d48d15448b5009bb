//! What `init` says when OpenTofu's build of a provider is locked under Terraform's address.

use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic};

use crate::LOCK_FILE;
use crate::hosts::{OPENTOFU_HOST, TERRAFORM_HOST};

/// For the providers that the lock file lists only by OpenTofu's checksums.
pub(super) fn stand_in_warning(sources: &[&ProviderSource]) -> Option<Diagnostic> {
    let detail = format!(
        "The checksums in {LOCK_FILE} for {} are those of {OPENTOFU_HOST}. Terraform can run what \
         is installed here, but on another machine it downloads from {TERRAFORM_HOST}, and refuses \
         a build that differs. If anyone uses Terraform with this file, add its checksums:\n\n  \
         terraform providers lock",
        names(sources)?
    );
    Some(Diagnostic::warning(Code::LockFile, "The lock file may not serve Terraform", detail))
}

/// For the providers that it now lists by OpenTofu's checksums too.
pub(super) fn widening_warning(sources: &[&ProviderSource]) -> Option<Diagnostic> {
    let detail = format!(
        "{OPENTOFU_HOST} has its own builds of the locked versions of {}, signed with OpenTofu's \
         release key. Their checksums are now in {LOCK_FILE}, beside the ones that it had. Commit \
         the file, so that `init -lockfile=readonly` works with either tool.",
        names(sources)?
    );
    Some(Diagnostic::warning(Code::LockFile, "Added OpenTofu's checksums to the lock file", detail))
}

fn names(sources: &[&ProviderSource]) -> Option<String> {
    let names: Vec<_> = sources.iter().map(|it| format!("{}/{}", it.namespace, it.name)).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
