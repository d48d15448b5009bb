//! The provider configurations of one walk, and the replies that come from them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use trueform_contract::{Presence, Provider, Reply, Schema, Terms};
use trueform_lang::Phase;
use trueform_state::{ModuleAddress, ProviderAddress};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use super::redact::redact;
use super::{Evaluator, Outcome, Reporter, Sources};
use crate::log;
use crate::pool::Pool;
use crate::program::{NodeId, Program, ProviderNode};

pub(super) struct Providers<'a> {
    pool: &'a Pool,
    program: &'a Program<'a>,
    phase: Phase,
    reporter: Rc<Reporter>,
    configured: RefCell<HashMap<ProviderAddress, Arc<dyn Provider>>>,
    /// The settings of every configuration, marked. Any reply may quote their secrets.
    settings: RefCell<Vec<Value>>,
    /// In a plan: where the settings of each configuration come from, if they are not all known.
    pub(super) unknown: RefCell<HashMap<NodeId, Sources>>,
}

impl<'a> Providers<'a> {
    pub(super) fn new(
        pool: &'a Pool,
        program: &'a Program<'a>,
        phase: Phase,
        reporter: Rc<Reporter>,
    ) -> Self {
        Self {
            pool,
            program,
            phase,
            reporter,
            configured: RefCell::default(),
            settings: RefCell::default(),
            unknown: RefCell::default(),
        }
    }

    /// The provider to call about an object in `module`. The node of `address` must have run.
    /// Validation configures no provider, and gets one that is only started.
    pub(super) fn get(
        &self,
        address: &ProviderAddress,
        module: &ModuleAddress,
        may_defer: bool,
    ) -> Result<Arc<dyn Provider>, Diagnostic> {
        if self.phase == Phase::Validate {
            return Ok(self.pool.require(&address.source)?.provider);
        }
        let Some(provider) = self.configured.borrow().get(address).cloned() else {
            let summary = "Provider is not configured";
            let detail = format!("{address} is needed.");
            return Err(Diagnostic::error(Code::ProviderUnavailable, summary, detail));
        };
        let metas = self.program.metas.get(&address.source);
        let meta = metas.and_then(|metas| metas.get(&module.path())).cloned();
        if meta.is_none() && !may_defer {
            return Ok(provider);
        }
        Ok(provider.under(Terms { meta, may_defer }).unwrap_or(provider))
    }

    /// Runs the node of a provider configuration.
    pub(super) async fn configure(
        &self,
        evaluator: &Evaluator<'_>,
        node: NodeId,
        provider: &ProviderNode,
    ) -> Outcome {
        let ProviderNode { address, schema, template, .. } = provider;
        let locate = |diagnostic: &mut Diagnostic| locate(provider, diagnostic);
        let module = self.program.nodes[node].module;
        let Some(instance) = evaluator.modules.instances_of(module).pop() else { return Ok(()) };
        let settings = match template {
            Some(template) => {
                let scope = evaluator.context_in(&instance);
                let marked = evaluator.reading_for(node, || template.evaluate(&scope))?;
                self.settings.borrow_mut().push(schema.block.mark_sensitive(&marked));
                if self.phase == Phase::Plan && !marked.is_wholly_known() {
                    let mut sources = Sources::default();
                    template
                        .visit(&mut |expr, iterators| sources.add(scope, expr, iterators, None));
                    self.unknown.borrow_mut().insert(node, sources);
                }
                marked.unmarked()
            }
            None if self.phase == Phase::Validate => return Ok(()),
            None => self.accept(empty_settings(schema).into(), locate)?,
        };
        if self.phase == Phase::Validate {
            let started = log::calls(self.pool.require(&address.source)?.provider, address);
            self.accept(started.validate_provider(settings).await, locate)?;
            return Ok(());
        }
        let mut diagnostics = Diagnostics::new();
        let configured = self.pool.configure(address, settings, &mut diagnostics).await;
        let configured = self.accept(Reply::new(configured, diagnostics), locate)?;
        self.configured.borrow_mut().insert(address.clone(), configured);
        Ok(())
    }

    /// The value of a reply with no errors, whose warnings are reported. `locate` gives each
    /// diagnostic its place.
    pub(super) fn accept<T>(
        &self,
        mut reply: Reply<T>,
        locate: impl Fn(&mut Diagnostic),
    ) -> Outcome<T> {
        if !reply.diagnostics.is_empty() {
            redact(&mut reply.diagnostics, &Value::tuple(self.settings.borrow().clone()));
        }
        reply.diagnostics.iter_mut().for_each(&locate);
        if reply.diagnostics.has_errors() {
            return Err(reply.diagnostics);
        }
        self.reporter.report(reply.diagnostics);
        reply.value.ok_or_else(|| {
            let summary = "Provider gave no answer";
            let mut error =
                Diagnostic::error(Code::InvalidReply, summary, "It gave no error either.");
            locate(&mut error);
            error.into()
        })
    }
}

/// The settings of a provider that has no block.
fn empty_settings(schema: &Schema) -> Result<Value, Diagnostic> {
    let mut attributes = schema.block.attributes().iter();
    let Some((name, _)) = attributes.find(|(_, it)| it.presence == Presence::Required) else {
        return Ok(schema.block.empty_value());
    };
    let detail = format!("Add a provider block that sets {name:?}.");
    Err(Diagnostic::error(Code::InvalidConfiguration, "Provider needs configuration", detail))
}

fn locate(provider: &ProviderNode, diagnostic: &mut Diagnostic) {
    let path = diagnostic.path.clone().unwrap_or_default();
    diagnostic.span = match &provider.template {
        Some(template) => Some(template.span_of(path.steps()).clone()),
        None => provider.span.clone(),
    };
    diagnostic.address = Some(provider.address.to_string());
}
