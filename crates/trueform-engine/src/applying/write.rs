//! Creating, updating or reading one instance.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use trueform_contract::{Applied, ApplyRequest, Object, Observer, Reply, Schema, Setback};
use trueform_contract::{async_trait, check_result, normalize_legacy};
use trueform_state::{Entry, InstanceAddress, ObjectAddress, Record, Recorder};
use trueform_value::{Code, Diagnostic, Diagnostics, Path, Value};

use super::triggers::{clear_after_failure, taint_at_start};
use super::{Applier, instances_differ};
use crate::object::{Bookkeeping, decode_identity, decode_record, visible_id};
use crate::run::{Outcome, OwnBlock, Proposal, Site, unmarked};
use crate::secrets::SecretPaths;
use crate::{Action, Change, Event, Host, Verb};

/// One create or update, ready to be sent.
struct Write<'w> {
    site: &'w Site<'w>,
    /// The change, and its place in the plan.
    change: &'w Change,
    at: usize,
    arguments: Value,
    /// Null for a create.
    prior: Object,
    proposal: Proposal,
    scribe: Arc<Scribe>,
}

/// Records the object of one write, for the engine and for the provider's checkpoints.
struct Scribe {
    host: Arc<dyn Host>,
    recorder: Recorder,
    address: ObjectAddress,
    schema: Arc<Schema>,
    secrets: SecretPaths,
    /// For an object that is not finished: it may still use what it did before, and it is tainted
    /// if it has provisioners to run, since resuming would skip them.
    unfinished: Bookkeeping,
    /// Moves the old object aside, in the same step that records the new one.
    depose: Option<Entry>,
    has_checkpoint: AtomicBool,
}

impl Scribe {
    fn entries(&self, object: &Object, bookkeeping: Bookkeeping) -> Result<Vec<Entry>, Diagnostic> {
        let value = self.schema.block.without_write_only(&object.value);
        let value = self.secrets.mark(&bookkeeping.provider, &self.schema, &value);
        let object = Object { value, ..object.clone() };
        let entry =
            Entry::Object(self.address.clone(), Some(bookkeeping.record(&self.schema, &object)?));
        Ok(self.depose.iter().cloned().chain([entry]).collect())
    }
}

#[async_trait]
impl Observer for Scribe {
    fn progress(&self, message: &str) {
        self.host.event(Event::Progress(&self.address, message));
    }

    async fn checkpoint(&self, object: Object) -> Result<(), Diagnostic> {
        let entries = self.entries(&object, self.unfinished.clone())?;
        self.has_checkpoint.store(true, Ordering::SeqCst);
        self.recorder.commit(entries).await
    }
}

/// The object that an update starts from.
pub(super) fn prior_object(site: &Site<'_>, change: &Change, record: &Record) -> Object {
    Object {
        value: change.before.clone(),
        private: record.private.clone(),
        identity: decode_identity(&site.schema, record),
    }
}

impl Applier<'_> {
    pub(super) async fn write(&self, node: usize, at: usize) -> Outcome {
        let (change, sites) = (&self.plan.changes[at], self.sites_of(node)?);
        let site = sites
            .find(&change.address.instance)
            .ok_or_else(|| instances_differ(&change.address))?;
        let written = match change.action {
            Action::Read => self.read(site, change).await,
            _ => self.create_or_update(site, at).await,
        };
        let value = written.map_err(|errors| site.locate_all(errors))?;
        site.postconditions(&value)?;
        self.results.borrow_mut().insert(change.address.instance.clone(), value);
        Ok(())
    }

    fn known_arguments(&self, site: &Site<'_>) -> Outcome<Value> {
        site.preconditions()?;
        let arguments = site.arguments()?;
        if !arguments.is_wholly_known() {
            let detail = "It refers to an instance that this apply leaves out. Plan again, and \
                          include that instance.";
            return Err(Diagnostic::error(
                Code::UnknownValue,
                "An argument is still unknown",
                detail,
            )
            .into());
        }
        Ok(arguments)
    }

    async fn read(&self, site: &Site<'_>, change: &Change) -> Outcome<Value> {
        let permit = self.permit().await?;
        let read = async { site.read_data(&self.known_arguments(site)?).await }.await;
        let value = site.tolerate_in_check(read)?.unwrap_or_else(|| change.after.clone());
        drop(permit);
        self.commit(vec![Entry::Object(site.address.clone(), Some(site.data_record(&value)?))])
            .await?;
        Ok(value)
    }

    async fn create_or_update(&self, site: &Site<'_>, at: usize) -> Outcome<Value> {
        let permit = self.permit().await?;
        let write = self.prepare_write(site, at).await?;
        let creates = write.change.action.creates();
        let id = visible_id(&write.prior.value);
        let work = async {
            let reply = self.send(&write).await?;
            let provisions =
                creates && site.resource.provisioners.iter().any(|(p, _)| !p.on_destroy);
            // The turn passes on while the journal syncs, unless a command is about to use it.
            let _permit = provisions.then_some(permit);
            let object = self.record(&write, reply).await?;
            if provisions {
                let own =
                    OwnBlock::new(site, &object.value, |other| self.applied_value(site, other));
                let scope = site.place().with_this(&object.value).with_own_block(&own);
                self.provision(site, &site.resource.provisioners, false, scope).await?;
                self.commit(write.scribe.entries(&object, site.bookkeeping())?).await?;
            }
            Ok(object.value)
        };
        let verb = if creates { Verb::Create } else { Verb::Update };
        let value = self.run.announce(verb, &site.address, id, work, visible_id).await?;
        self.count(|tally| if creates { &mut tally.add } else { &mut tally.change });
        Ok(value)
    }

    /// The object of another instance of the block of `site`, once any work on that is done.
    fn applied_value(&self, site: &Site<'_>, instance: &InstanceAddress) -> Option<Value> {
        self.sites_of(site.node).ok()?.find(instance)?;
        let applied = self.results.borrow().get(instance).cloned();
        let stored = self.plan.prior_state.objects.get(&instance.current());
        applied.or_else(|| decode_record(&site.schema, stored?).ok())
    }

    /// Plans the instance again with everything known, and holds the result to the plan.
    async fn prepare_write<'w>(&'w self, site: &'w Site<'w>, at: usize) -> Outcome<Write<'w>> {
        let change = &self.plan.changes[at];
        let record: Option<&Arc<Record>> = self.plan.prior_state.objects.get(&change.address);
        let updated = record.filter(|_| change.action == Action::Update);
        let prior = match updated {
            Some(record) => prior_object(site, change, record),
            None => Object::new(site.schema.block.null()),
        };
        let arguments = self.known_arguments(site)?;
        site.validate(&*site.provider()?, &arguments).await?;
        let proposal = site.propose(&prior, &arguments).await?;
        self.hold_to_plan(site, change, &arguments, &proposal)?;

        let mut unfinished = site.bookkeeping();
        match updated {
            Some(record) => unfinished = unfinished.also_depending_on(&record.dependencies),
            None => {
                unfinished.tainted = site.resource.provisioners.iter().any(|(p, _)| !p.on_destroy)
            }
        }
        let scribe = Arc::new(Scribe {
            host: self.run.engine.host.clone(),
            recorder: self.recorder.clone(),
            address: site.address.clone(),
            schema: site.schema.clone(),
            secrets: SecretPaths::of(&proposal.object.value),
            unfinished,
            depose: self
                .deposed
                .get(&at)
                .map(|aside| Entry::Object(aside.clone(), record.cloned())),
            has_checkpoint: AtomicBool::new(false),
        });
        Ok(Write { site, change, at, arguments, prior, proposal, scribe })
    }

    fn hold_to_plan(
        &self,
        site: &Site<'_>,
        change: &Change,
        arguments: &Value,
        now: &Proposal,
    ) -> Outcome {
        if !now.replace_paths.is_empty() && !now.leaves(&change.before) {
            return Err(site
                .fault(
                    Code::InconsistentPlan,
                    "planned an update, and now wants a replacement for",
                    &now.replace_paths,
                )
                .into());
        }
        let violations = check_result(&site.schema.block, &change.after, &now.object.value);
        let Some(first) = violations.first() else { return Ok(()) };
        let attribute = &first.path.steps()[..first.path.steps().len().min(1)];
        let given = arguments.at(first.path.steps()).or_else(|| arguments.at(attribute));
        if given.is_none_or(Value::is_null) {
            return Err(site
                .fault(Code::InconsistentPlan, "changed its plan during the apply", &violations)
                .into());
        }
        // The provider is only passing on an argument, so the fault lies with where that came from.
        let strayed = self.strayed.borrow();
        let source = self.run.program.upstream[site.node].iter().find_map(|node| strayed.get(node));
        let cause =
            source.map_or("A file or other outside value that it reads may have changed.", |s| s);
        let list: String = violations.iter().map(|violation| format!("\n  {violation}")).collect();
        let detail = format!("Nothing was done to this instance:{list}\n{cause} Plan again.");
        Err(Diagnostic::error(Code::ArgumentChanged, "An argument differs from the plan", detail)
            .at_path(first.path.clone())
            .into())
    }

    async fn send(&self, write: &Write<'_>) -> Outcome<Reply<Applied>> {
        let Write { site, change, arguments, prior, proposal, scribe, .. } = write;
        if proposal.leaves(&prior.value) {
            return Ok(Reply::ok(Applied {
                object: unmarked(prior),
                legacy_type_system: false,
                setback: None,
            }));
        }
        let provider = site.provider()?;
        let verb = if change.action.creates() { "create" } else { "update" };
        let taint = taint_at_start(self.plan, change);
        self.begin(change, verb, &site.address, taint).await?;
        let request = ApplyRequest {
            type_name: site.type_name().clone(),
            prior: prior.value.unmarked(),
            planned: unmarked(&proposal.object),
            config: arguments.unmarked(),
            observer: Some(scribe.clone()),
        };
        Ok(provider.apply(request).await)
    }

    /// Records whatever the provider left behind. It succeeds only if the object is finished.
    async fn record(&self, write: &Write<'_>, reply: Reply<Applied>) -> Outcome<Object> {
        let Write { site, change, arguments, proposal, scribe, .. } = write;
        let said = Reply::with((), reply.diagnostics);
        let mut errors = site.accept(said, arguments).err().unwrap_or_default();
        let mut entries = vec![Entry::End(site.address.clone())];
        // With no object in the reply, what was recorded before is all that is known, and it stays.
        let Some(applied) =
            reply.value.filter(|applied| applied.object.value.as_entries().is_some())
        else {
            if !errors.has_errors() {
                errors.push(site.fault(
                    Code::MissingResult,
                    "returned no object and no error",
                    [""; 0],
                ));
            }
            if !scribe.has_checkpoint.load(Ordering::SeqCst) {
                entries.extend(clear_after_failure(self.plan, change));
            }
            errors.extend(self.commit(entries).await.err().unwrap_or_default());
            return Err(errors);
        };

        let is_pending = applied.setback == Some(Setback::Pending);
        let mut object = applied.object;
        if applied.legacy_type_system {
            object.value = normalize_legacy(&site.schema.block, &object.value);
        }
        if is_pending && !errors.has_errors() {
            let detail = "It exists and is recorded. The next apply will go on waiting for it.";
            errors.push(Diagnostic::error(Code::Pending, "The object is not ready yet", detail));
        }
        if !errors.has_errors() {
            errors.extend(self.check(
                write,
                &object.value,
                applied.legacy_type_system || proposal.is_legacy,
            ));
        }
        object.value = site.marked_like(&object.value, &proposal.object.value);
        object.identity = object.identity.or_else(|| write.prior.identity.clone());
        let bookkeeping = match (errors.has_errors(), change.action.creates()) {
            (true, true) if !is_pending => Bookkeeping { tainted: true, ..site.bookkeeping() },
            (false, false) => site.bookkeeping(),
            _ => scribe.unfinished.clone(),
        };
        self.late.borrow_mut().note_written(write.at, &object.value);
        entries.extend(errors.take(scribe.entries(&object, bookkeeping)).unwrap_or_default());
        // An update that failed and changed nothing will set its triggers off again.
        if object.value.unmarked() != write.prior.value.unmarked() || !errors.has_errors() {
            entries.extend(self.triggers.borrow_mut().fire(&change.address.instance));
        }
        match self.commit(entries).await {
            Ok(()) => errors.into_result(object),
            Err(more) => Err(errors.into_iter().chain(more).collect()),
        }
    }

    /// Holds a result to its plan. The older Go SDK is known to stray, and is let off.
    fn check(&self, write: &Write<'_>, result: &Value, is_legacy: bool) -> Diagnostics {
        let (site, planned) = (write.site, &write.proposal.object.value);
        if !result.is_wholly_known() {
            return site
                .fault(Code::UnknownResult, "left values unknown after applying", [""; 0])
                .into();
        }
        let violations = check_result(&site.schema.block, planned, result);
        if violations.is_empty() {
            return Diagnostics::new();
        }
        let mut fault = site.fault(
            Code::InconsistentResult,
            "returned something other than it planned",
            &violations,
        );
        if !is_legacy {
            return fault.into();
        }
        let cause = format!("The cause may be {}: {}", site.address, fault.detail);
        self.strayed.borrow_mut().entry(site.node).or_insert(cause);
        // Most such differences are "" or 0 for null. A value in a new nested element is not.
        let is_surprise = |path: &Path| {
            path.steps().len() > 2
                && planned.at(path.steps()).is_some_and(Value::is_null)
                && result
                    .at(path.steps())
                    .and_then(Value::as_str)
                    .is_some_and(|text| !text.is_empty())
        };
        if violations.iter().any(|violation| is_surprise(&violation.path)) {
            fault.severity = trueform_value::Severity::Warning;
            fault.detail += " The state and the outputs hold the real values.";
            self.run.report(fault);
        }
        Diagnostics::new()
    }
}
