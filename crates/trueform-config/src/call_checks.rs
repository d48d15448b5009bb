//! Holding a `module` block to what the called module declares.

use trueform_value::{Code, Diagnostic, Diagnostics, Span};

use crate::blocks::{ModuleCall, ProviderBlock, ProviderName};
use crate::configuration::{Caller, Configuration, ModuleId, ModuleUse};
use crate::module::Module;
use crate::speller::Speller;

pub(crate) fn check(
    configuration: &Configuration,
    called: ModuleId,
    speller: &Speller,
    diagnostics: &mut Diagnostics,
) {
    let Some(caller) = &configuration.modules()[called].caller else { return };
    let module = configuration.module(called);
    check_arguments(&caller.call, module, speller, diagnostics);
    check_passed_providers(configuration, caller, module, diagnostics);
    check_required_aliases(&caller.call, module, diagnostics);
    check_passed_names(configuration, caller, module, diagnostics);
    check_empty_providers(module, diagnostics);
    diagnostics.take(check_own_providers(configuration, called));
}

fn check_arguments(
    call: &ModuleCall,
    module: &Module,
    speller: &Speller,
    diagnostics: &mut Diagnostics,
) {
    for (name, argument) in &call.arguments {
        let Some(variable) = module.variables.get(name) else {
            let hint = speller.did_you_mean(name, module.variables.keys());
            let detail = format!("The module has no variable named {name:?}.{hint}");
            diagnostics.push(invalid("Unsupported argument", detail, &argument.name_span));
            continue;
        };
        if let Some(warning) = variable.deprecation_warning() {
            diagnostics.push(warning.at(&argument.name_span));
        }
    }
    for (name, variable) in &module.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            let detail = format!("The module's variable {name:?} has no default, so set it.");
            diagnostics.push(invalid("Missing required argument", detail, &call.span));
        }
    }
}

fn check_passed_providers(
    configuration: &Configuration,
    caller: &Caller,
    module: &Module,
    diagnostics: &mut Diagnostics,
) {
    for (inner, (outer, span)) in &caller.call.providers {
        let wanted = module.source_of(&inner.local);
        let given = configuration.module(caller.module).source_of(&outer.local);
        if wanted != given {
            let detail = format!(
                "In the module, {inner} is {wanted}; here, {outer} is {given}. Give both modules \
                 the same source in required_providers."
            );
            diagnostics.push(invalid("Wrong provider passed", detail, span));
        } else if module.providers.get(inner).is_some_and(ProviderBlock::has_settings) {
            let detail = format!("The module configures {inner} itself, so it cannot take one.");
            diagnostics.push(invalid("Provider cannot be passed", detail, span));
        } else {
            let resolved = configuration.resolve_provider(caller.module, outer, span);
            diagnostics.take(
                resolved.and_then(|_| check_passable(configuration, caller.module, outer, span)),
            );
        }
    }
}

/// Each side of an entry in `providers` should be declared, since its source is otherwise a guess.
fn check_passed_names(
    configuration: &Configuration,
    caller: &Caller,
    module: &Module,
    diagnostics: &mut Diagnostics,
) {
    let calling = configuration.module(caller.module);
    for (inner, (outer, span)) in &caller.call.providers {
        let undeclared = |detail: String| {
            let summary = "Undeclared provider";
            Diagnostic::warning(Code::InvalidConfiguration, summary, detail).at(span)
        };
        let is_expected = module.providers.contains_key(inner)
            || module.requirements.get(&inner.local).is_some_and(|requirement| {
                inner.alias.is_none() || requirement.aliases.contains(inner)
            });
        if !is_expected {
            let detail = format!("Declare {inner} in the called module's required_providers.");
            diagnostics.push(undeclared(detail));
        }
        if !calling.requirements.contains_key(&outer.local) {
            let detail = format!("Declare {} in this module's required_providers.", outer.local);
            diagnostics.push(undeclared(detail));
        }
    }
}

/// As in Terraform, a module cannot pass on a default configuration that it only inherits.
fn check_passable(
    configuration: &Configuration,
    module: ModuleId,
    name: &ProviderName,
    span: &Span,
) -> Result<(), Diagnostic> {
    let ModuleUse { module, caller, .. } = &configuration.modules()[module];
    let (is_given, remedy) = match caller {
        None => (module.requirements.contains_key(&name.local), "Add it to required_providers"),
        Some(Caller { call, .. }) => (
            call.providers.contains_key(name),
            "Pass it to this module too, through the providers argument of its call",
        ),
    };
    if is_given || module.providers.contains_key(name) {
        return Ok(());
    }
    let detail = format!("This module has no {name} of its own to pass on. {remedy}.");
    Err(invalid("Provider configuration is missing", detail, span))
}

fn check_empty_providers(module: &Module, diagnostics: &mut Diagnostics) {
    for block in module.providers.values().filter(|block| !block.has_settings()) {
        let summary = "Empty provider block in a called module";
        let detail = "Remove it. Name the provider, and any aliases, in required_providers.";
        diagnostics.push(Diagnostic::warning(Code::Deprecated, summary, detail).at(&block.span));
    }
}

fn check_required_aliases(call: &ModuleCall, module: &Module, diagnostics: &mut Diagnostics) {
    for alias in module.requirements.values().flat_map(|requirement| &requirement.aliases) {
        if !call.providers.contains_key(alias) && !module.providers.contains_key(alias) {
            let detail = format!("The module needs {alias} in this block's providers argument.");
            diagnostics.push(invalid("Provider configuration is missing", detail, &call.span));
        }
    }
}

/// A provider is configured once, so a module that configures one must have exactly one instance.
fn check_own_providers(configuration: &Configuration, called: ModuleId) -> Result<(), Diagnostic> {
    let used = &configuration.modules()[called];
    let Some(block) = used.module.providers.values().find(|block| block.has_settings()) else {
        return Ok(());
    };
    for Caller { call, .. } in configuration.callers(called) {
        if call.repetition.expr().is_some() || !call.depends_on.is_empty() {
            let detail = format!(
                "{} has a provider block of its own, at {}, so no call that leads to it may have \
                 count, for_each or depends_on. Configure the provider in the caller instead.",
                used.path, block.span
            );
            let summary = "Module with its own provider cannot be repeated";
            return Err(invalid(summary, detail, &call.span));
        }
    }
    Ok(())
}

fn invalid(summary: &str, detail: String, span: &Span) -> Diagnostic {
    Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(span)
}
