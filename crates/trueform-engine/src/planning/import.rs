//! Bringing existing objects under management.

use std::sync::Arc;

use trueform_contract::{ImportKey, Object};
use trueform_lang::{Expr, PathPart};
use trueform_state::{InstanceAddress, InstanceKey, Mode, ProviderAddress, State, Target};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Type, Value, convert};

use super::{Planner, generate, stored_output};
use crate::config::Import;
use crate::object::{Bookkeeping, visible_id};
use crate::program::ImportNode;
use crate::run::{Each, Outcome, Place, Subject, gather};
use crate::{Action, Change, Engine, Inputs, PlanMode, PlanOptions, Selection, Verb};

/// How to find an object, and the block that says so.
pub(super) type Request = (ImportKey, Option<Span>);

pub(crate) async fn import_one(
    engine: &Engine,
    inputs: Inputs<'_>,
    address: &InstanceAddress,
    id: &str,
    diagnostics: &mut Diagnostics,
) -> Option<State> {
    if address.resource.mode != Mode::Managed
        || inputs.state.objects.contains_key(&address.current())
    {
        let detail = format!(
            "{address} is not a managed resource, or already has an object. To import another in \
             its place, first use `trueform state rm`."
        );
        diagnostics.push(Diagnostic::error(Code::Import, "Cannot import here", detail));
        return None;
    }
    let options =
        PlanOptions { mode: PlanMode::RefreshOnly, skip_refresh: true, ..PlanOptions::default() };
    let plan = super::plan(engine, inputs, &options, Some((address, id)), diagnostics).await?;
    let mut state = inputs.state.clone();
    let imported = plan.prior_state.objects.get_key_value(&address.current());
    let data =
        plan.prior_state.objects.iter().filter(|(at, _)| at.instance.resource.mode == Mode::Data);
    state.objects.extend(data.chain(imported).map(|(at, record)| (at.clone(), record.clone())));
    for change in plan.outputs.iter().filter(|change| change.after.is_wholly_known()) {
        let declared = inputs.configuration.root().outputs.get(&change.name);
        let output = declared.and_then(|declared| stored_output(&change.after, declared.sensitive));
        state.outputs.extend(output.map(|output| (change.name.clone(), output)));
    }
    Some(state)
}

impl Planner<'_> {
    /// Works out what an `import` block asks for. The target's own block does the importing.
    pub(super) async fn request_imports(&self, import: &ImportNode<'_>) -> Outcome {
        if self.options.mode != PlanMode::Normal {
            return Ok(());
        }
        let (config, place) = (import.config, self.run.place(&self.run.root));
        let all =
            config.for_each.as_ref().map_or(Ok(vec![Each::default()]), |e| elements(place, e))?;
        let requests = gather(all.iter().map(|each| self.request(import, place.with_each(each))))?;
        for (address, key) in requests {
            let request = (key.clone(), Some(config.span.clone()));
            if self.imports.borrow_mut().insert(address.clone(), request).is_some() {
                let detail = format!("More than one import is aimed at {address}.");
                return Err(Diagnostic::error(Code::Duplicate, "Duplicate import", detail)
                    .at(&config.span)
                    .into());
            }
            if let Some(provider) =
                import.provider.as_ref().filter(|_| self.options.generate_config)
            {
                self.imports.borrow_mut().remove(&address);
                self.import_undeclared(config, provider, address, key).await?;
            }
        }
        Ok(())
    }

    fn request(
        &self,
        import: &ImportNode<'_>,
        place: Place<'_>,
    ) -> Outcome<(InstanceAddress, ImportKey)> {
        let Import { to: (root, parts), key, span, block, .. } = import.config;
        let mut steps = vec![Step::Attr(root.clone())];
        for part in parts {
            steps.push(match part {
                PathPart::Attr(name) => Step::Attr(name.clone()),
                PathPart::Index(expr) => Step::Index(plain(place, "an import's key", expr)?),
            });
        }
        let invalid = |detail: String, span| {
            Diagnostic::error(Code::Import, "Invalid import", detail).at(span)
        };
        let address =
            Target::from_steps(&steps).and_then(|t| t.instance().ok_or("name a resource"));
        let address = address.map_err(|rule| invalid(format!("In its address, {rule}."), span))?;
        let value = plain(place, "an import's id", key)?;
        if !import.config.is_identity {
            let id =
                convert(&value, &Type::String).ok().and_then(|id| id.as_str().map(String::from));
            let id = id.filter(|id| !id.is_empty());
            let id = id.ok_or_else(|| {
                invalid("The id must be a string, and not empty.".into(), key.span())
            })?;
            return Ok((address, ImportKey::Id(id)));
        }
        let program = self.run.program;
        let declared = program.blocks.get(block).and_then(|&node| program.resource(node));
        let provider = declared.map(|resource| &resource.provider).or(import.provider.as_ref());
        let schema =
            provider.and_then(|found| self.run.engine.schema(&found.source, &block.resource));
        let Some(identity) = schema.as_ref().and_then(|schema| schema.identity.as_ref()) else {
            let detail = format!("{} has no identity. Import it by id.", block.resource.type_name);
            return Err(invalid(detail, key.span()).into());
        };
        let members = identity.block.attributes();
        let optional =
            members.iter().filter(|(_, a)| a.presence != trueform_contract::Presence::Required);
        let ty = Type::object_with_optional(
            members.map(|_, a| a.ty()),
            optional.map(|(k, _)| k.clone()).collect(),
        );
        let value = convert(&value, &ty)
            .map_err(|e| invalid(format!("The identity is wrong: {e}."), key.span()))?;
        Ok((address, ImportKey::Identity(value)))
    }

    /// Finds the object that `key` names, and reads it.
    pub(super) async fn import(
        &self,
        subject: &Subject<'_>,
        key: &ImportKey,
        span: Option<&Span>,
    ) -> Outcome<Object> {
        let find = async {
            let reply = subject.provider()?.import(subject.type_name(), key.clone()).await;
            let mut found = subject.accept(reply, &Value::empty_object())?;
            found.retain(|found| {
                found.type_name == *subject.type_name() && !found.object.value.is_null()
            });
            let missing =
                |detail: &str| Diagnostic::error(Code::Import, "Nothing to import", detail);
            let (Some(found), true) = (found.pop(), found.is_empty()) else {
                return Err(missing("The provider did not find exactly one such object.").into());
            };
            let value =
                subject.marked_like(&found.object.value.unknown_as_null(), &Value::empty_object());
            let object = subject.refresh(&Object { value, ..found.object }).await?;
            if object.value.is_null() {
                let detail = "The provider says that there is no such object. Check the id, and \
                              that the provider is configured for the right account or region.";
                return Err(missing(detail).into());
            }
            Ok(object)
        };
        let id = if let ImportKey::Id(id) = key { Some(id.as_str()) } else { None };
        let outcome =
            self.run.announce(Verb::Import, &subject.address, id, find, |o| visible_id(&o.value));
        outcome.await.map_err(|mut errors| {
            errors
                .iter_mut()
                .filter(|_| span.is_some())
                .for_each(|error| error.span = span.cloned());
            errors
        })
    }

    /// Imports an object that has no block, and writes one for it.
    async fn import_undeclared(
        &self,
        config: &Import,
        provider: &ProviderAddress,
        address: InstanceAddress,
        key: ImportKey,
    ) -> Outcome {
        if address.key != InstanceKey::None || self.state.objects.contains_key(&address.current()) {
            let detail =
                format!("{address} has a key, or is already in the state. Write its block.");
            return Err(Diagnostic::error(Code::Import, "Cannot generate configuration", detail)
                .at(&config.span)
                .into());
        }
        let _permit = self.run.permit().await?;
        let subject = Subject::new(self.run, &address.current(), provider)?;
        let object = self.import(&subject, &key, Some(&config.span)).await?;
        let bookkeeping = Bookkeeping {
            provider: provider.clone(),
            dependencies: Arc::default(),
            create_before_destroy: false,
            tainted: false,
            is_triggered: false,
        };
        self.keep(&subject.address, Some(bookkeeping.record(&subject.schema, &object)?));
        let text = generate::resource_block(
            &address.resource,
            config.provider.as_ref(),
            &subject.schema.block,
            &object.value,
        );
        let change = Change::new(
            address.current(),
            provider.clone(),
            Action::NoOp,
            object.value.clone(),
            object.value,
        );
        let mut found = self.found.borrow_mut();
        found.changes.insert(Change { importing: Some(key), ..change });
        found.generated.insert(address, text);
        Ok(())
    }

    /// Reports each import that no instance took up, and each `-replace` that matched nothing.
    pub(super) fn report_unused_requests(&self) {
        let mut unused: Vec<_> = self.imports.take().into_iter().collect();
        unused.sort_by(|a, b| a.0.cmp(&b.0));
        for (address, (_, span)) in
            unused.into_iter().filter(|_| self.options.selection == Selection::All)
        {
            let detail = format!(
                "The configuration has no instance {address}. Write its resource block{}.",
                if span.is_some() {
                    ", or have one written with plan -generate-config-out=FILE"
                } else {
                    ""
                }
            );
            let mut error =
                Diagnostic::error(Code::Import, "Import target is not declared", detail);
            error.span = span;
            self.run.report(error);
        }
        let found = self.found.borrow();
        for address in
            self.options.replace.iter().filter(|at| found.changes.get(&at.current()).is_none())
        {
            let detail = format!("The plan has no instance {address}. Does it need a key?");
            self.run.report(Diagnostic::warning(Code::Usage, "Nothing to replace", detail));
        }
    }
}

/// The value of an expression that is shown and stored, and that the plan cannot wait for.
fn plain(place: Place<'_>, what: &str, expr: &Expr) -> Outcome<Value> {
    let value = place.evaluate(expr)?;
    if !value.is_wholly_known() {
        return Err(place.not_known_yet(what, expr).into());
    }
    if value.deep_marks().restricts_use() {
        let detail = format!("A plan shows {what}, so it must not be sensitive or ephemeral.");
        return Err(Diagnostic::error(Code::Import, "Invalid import", detail)
            .at(expr.span())
            .into());
    }
    Ok(value)
}

/// Unlike a resource, an import may be repeated over any collection.
fn elements(place: Place<'_>, for_each: &Expr) -> Outcome<Vec<Each>> {
    let collection = plain(place, "an import's for_each", for_each)?;
    if collection.depth() == 0 {
        let error = Diagnostic::error(
            Code::InvalidValue,
            "Invalid for_each",
            "It must be a collection, and not null.",
        );
        return Err(error.at(for_each.span()).into());
    }
    let all = collection.children().map(|(step, value)| {
        let key = match step {
            Step::Attr(name) => InstanceKey::Key(name),
            Step::Index(key) => InstanceKey::from_value(&key).unwrap_or_default(),
        };
        Each { key, value: Some(value.clone()) }
    });
    Ok(all.collect())
}
