//! Bringing existing objects under management.

use trueform_config::Import;
use trueform_contract::{ImportKey, Imported, Object, Provider};
use trueform_state::{InstanceKey, ProviderAddress};
use trueform_value::{Code, Diagnostic, Value};

use super::draft::change_of;
use super::{Planner, generate};
use crate::event::Verb;
use crate::plan::{Action, Change, PlanMode};
use crate::program::ImportNode;
use crate::record::{RecordMetadata, visible_id};
use crate::walk::{ImportRequest, Outcome, RemoteObject, import_requests};

impl Planner<'_> {
    /// Runs an `import` block. It only leaves requests, for the target's own block to take up.
    pub(super) async fn request_imports(&self, import: &ImportNode<'_>) -> Outcome {
        if self.options.mode != PlanMode::Normal || self.options.precedes_destroy {
            return Ok(());
        }
        if import.provider.is_some() && import.config.for_each.is_some() {
            let detail = format!("Write a resource block for {}.", import.config.block);
            let error = Diagnostic::error(Code::Import, "Import target is not declared", detail);
            return Err(error.at(&import.config.span).into());
        }
        for request in import_requests(self.walk, import)? {
            let address = &request.address;
            if self.imports.borrow().contains_key(address) {
                let detail = format!("More than one import is aimed at {address}.");
                let error = Diagnostic::error(Code::Duplicate, "Duplicate import", detail);
                return Err(error.at(&import.config.span).into());
            }
            match &import.provider {
                Some(provider) if self.options.generate_config => {
                    self.import_undeclared(import.config, provider, request).await?;
                }
                _ => {
                    let target = self.walk.program.node_of_instance(address);
                    self.import_targets.borrow_mut().extend(target);
                    self.imports.borrow_mut().insert(address.clone(), request);
                }
            }
        }
        Ok(())
    }

    /// Imports an object that has no block, and writes one for it.
    async fn import_undeclared(
        &self,
        config: &Import,
        provider: &ProviderAddress,
        request: ImportRequest,
    ) -> Outcome {
        let address = &request.address;
        if address.key != InstanceKey::None || self.state.objects.contains_key(&address.current()) {
            let detail =
                format!("{address} has a key, or is already in the state. Write its block.");
            let error = Diagnostic::error(Code::Import, "Cannot generate configuration", detail);
            return Err(error.at(&config.span).into());
        }
        let _permit = self.walk.permit().await?;
        let remote = RemoteObject::new(self.walk, &address.current(), provider)?;
        let object = import(&remote, &request).await?;
        let record = RecordMetadata::new(provider.clone()).record(&remote.schema, &object)?;
        self.keep(&remote.address, Some(record));

        let (text, warnings) = generate::resource_block(&remote, config, &object).await?;
        self.walk.reporter.report(warnings);
        let change = change_of(&remote, Action::NoOp, object.value.clone(), object.value);
        let mut draft = self.draft.borrow_mut();
        draft.changes.insert(Change { importing: Some(request.key), ..change });
        draft.generated.insert(request.address, text);
        Ok(())
    }
}

/// Finds the object that `request` names, and reads it. Errors point at the request's block.
pub(super) async fn import(remote: &RemoteObject<'_>, request: &ImportRequest) -> Outcome<Object> {
    let id = match &request.key {
        ImportKey::Id(id) => Some(id.as_str()),
        ImportKey::Identity(_) => None,
    };
    let find = find(remote, &request.key);
    let mut outcome = remote.announce(Verb::Import, id, find, |it| visible_id(&it.value)).await;
    if let (Err(errors), Some(block)) = (&mut outcome, &request.block) {
        for error in errors.iter_mut() {
            error.span = Some(block.clone());
        }
    }
    outcome
}

async fn find(remote: &RemoteObject<'_>, key: &ImportKey) -> Outcome<Object> {
    let missing = |detail: &str| Diagnostic::error(Code::Import, "Nothing to import", detail);
    let no_secrets = Value::empty_object();
    let import = async |it: &dyn Provider| it.import(remote.type_name(), key.clone()).await;
    let mut found = remote.ask(&no_secrets, import).await?;
    found.retain(|it| it.type_name == *remote.type_name() && !it.object.value.is_null());
    let Ok([Imported { object, .. }]) = <[_; 1]>::try_from(found) else {
        return Err(missing("The provider did not find exactly one such object.").into());
    };

    let value = remote.marked_like(&object.value.unknown_as_null(), &no_secrets);
    let object = remote.refresh(&Object { value, ..object }).await?;
    if object.value.is_null() {
        let detail = "The provider says that there is no such object. Check the id, and that the \
                      provider is configured for the right account or region.";
        return Err(missing(detail).into());
    }
    Ok(object)
}
