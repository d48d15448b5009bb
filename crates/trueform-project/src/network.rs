//! The user's registries and mirrors.

use trueform_install::{Network, Settings};
use trueform_value::Diagnostics;

use crate::frontend::Event;
use crate::project::Project;

/// Gives `work` the network that the CLI configuration describes, and reports its progress.
pub(crate) fn with_network<T>(
    project: &Project,
    work: impl FnOnce(&Network<'_>) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    let mut settings = Settings::load(&project.environment, project.folder.base())?;
    let remarks = std::mem::take(&mut settings.remarks);
    if remarks.has_errors() {
        return Err(remarks);
    }
    project.warn(remarks);
    let report = |event: trueform_install::Event<'_>| project.report(Event::Install(event));
    work(&Network::new(&settings, &report))
}
