//! Faults in code that may never be evaluated, such as the content of an empty `dynamic` block.
//!
//! Terraform lets them pass until it evaluates that code, and released modules have some. So
//! `validate` only warns of them, and each becomes an error when a walk comes to it.

use std::sync::Arc;

use foldhash::HashMap;
use trueform_config::ModuleId;
use trueform_value::{Diagnostic, Diagnostics, Severity, Span};

use super::NodeId;

/// The walks in which evaluating a faulty reference is an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fails {
    InAnyWalk,
    /// Validation evaluates the code even if it has no instances, and must take it as unknown.
    AfterValidation,
}

#[derive(Default)]
pub(crate) struct LatentFaults {
    by_reference: HashMap<Place, (Diagnostic, Fails)>,
    all: Vec<Diagnostic>,
    /// The error for each resource that names itself. Any instance has it, evaluated or not.
    pub(crate) self_references: HashMap<NodeId, Diagnostic>,
}

/// Where a reference starts, in one use of a module.
#[derive(PartialEq, Eq, Hash)]
struct Place {
    module: ModuleId,
    source: usize,
    start: usize,
}

impl Place {
    fn new(module: ModuleId, span: &Span) -> Self {
        Self { module, source: Arc::as_ptr(span.source()).addr(), start: span.range().start }
    }
}

impl LatentFaults {
    /// Adds the fault of the reference at `span`.
    pub(super) fn add(&mut self, module: ModuleId, span: &Span, fault: Diagnostic, fails: Fails) {
        self.all.push(fault.clone());
        self.by_reference.insert(Place::new(module, span), (fault, fails));
    }

    /// Adds faults that evaluation finds for itself.
    pub(super) fn note(&mut self, faults: Vec<Diagnostic>) {
        self.all.extend(faults);
    }

    /// The fault of the reference at `span`, if it has one.
    pub(crate) fn at(&self, module: ModuleId, span: &Span) -> Option<&(Diagnostic, Fails)> {
        if self.by_reference.is_empty() {
            return None;
        }
        self.by_reference.get(&Place::new(module, span))
    }

    /// A warning for each fault that is not among the `reported` errors.
    pub(crate) fn warnings(&self, reported: &[Diagnostic]) -> Diagnostics {
        let place = |fault: &Diagnostic| Some(Place::new(ModuleId::ROOT, fault.span.as_ref()?));
        let errors = reported.iter().filter(|diagnostic| diagnostic.is_error());
        let mut seen: foldhash::HashSet<_> = errors.map(place).collect();
        let mut warnings = Diagnostics::new();
        for fault in self.all.iter().filter(|fault| seen.insert(place(fault))) {
            let mut warning = fault.clone();
            warning.severity = Severity::Warning;
            warning.detail += " This is an error in any run that evaluates it.";
            warnings.push(warning);
        }
        warnings
    }
}
