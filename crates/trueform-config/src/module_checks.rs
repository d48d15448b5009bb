//! The rules that hold between the blocks of one module.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::module::Module;
use crate::reader::duplicate;

pub(crate) fn check(module: &Module, diagnostics: &mut Diagnostics) {
    check_provider_names(module, diagnostics);
    check_repeated_imports(module, diagnostics);
}

/// Warns of a provider that has two local names, since each seems to have its own configuration.
fn check_provider_names(module: &Module, diagnostics: &mut Diagnostics) {
    let configured = module.providers.keys();
    let used = module.resources.values().map(|resource| &resource.provider);
    let undeclared: BTreeSet<_> = configured
        .chain(used)
        .map(|name| &name.local)
        .filter(|local| !module.requirements.contains_key(*local))
        .collect();
    let mut names: BTreeMap<_, _> =
        undeclared.into_iter().map(|local| (module.source_of(local), local)).collect();
    for (local, requirement) in &module.requirements {
        let source = &requirement.source;
        let Some(other) = names.insert(source.clone(), local) else { continue };
        let detail = format!("This module calls {source} both {local} and {other}. Use one name.");
        let warning = Diagnostic::warning(Code::Duplicate, "Provider has two names", detail);
        diagnostics.push(warning.at(&requirement.span));
    }
}

fn check_repeated_imports(module: &Module, diagnostics: &mut Diagnostics) {
    let mut earlier = HashMap::default();
    for import in &module.imports {
        let Some(address) = &import.fixed_address else { continue };
        if let Some(first) = earlier.insert(address, &import.span) {
            diagnostics.push(duplicate(&format!("import to {address}"), first, &import.span));
        }
    }
}
