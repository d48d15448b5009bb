//! An engine for one resource, which holds every plan and result to the contract.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value as Json;
use tempfile::TempDir;
use trueform_contract::{ApplyRequest, Block, ImportKey, Mode, Object, Observer, PlanRequest};
use trueform_contract::{Planned, Provider, Reply, Setback, check_plan, check_result, propose};
use trueform_value::{Data, Diagnostics, Type, Value, convert, json};

/// In a configuration or a plan, this string stands for an unknown.
const UNKNOWN: &str = "?";

#[derive(Clone)]
pub(crate) struct Driver {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) block: Block,
    pub(crate) object: Object,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    /// From the last apply.
    pub(crate) setback: Option<Setback>,
    pub(crate) warnings: String,
    name: String,
    data_dir: Arc<TempDir>,
}

impl Driver {
    /// Drives the provider's first resource type.
    pub(crate) async fn new<C: Send + Sync + 'static>(provider: trueform::Provider<C>) -> Self {
        let data_dir = Arc::new(tempfile::tempdir().unwrap());
        let provider = provider.in_process(Some(data_dir.path().to_owned()));
        let schema = provider.schema().await;
        let schema = schema.value.unwrap_or_else(|| panic!("{}", schema.diagnostics));
        let name = schema.resources.names().next().unwrap().to_string();
        let block = schema.resources.get(&name).unwrap().unwrap().block.clone();
        assert!(
            provider.configure(schema.provider.block.empty_value()).await.diagnostics.is_empty()
        );
        let object = Object::new(block.null());
        let warnings = String::new();
        Self { provider, block, object, observer: None, setback: None, warnings, name, data_dir }
    }

    pub(crate) fn state(&self) -> Json {
        to_json(&self.object.value)
    }

    /// A checkpoint names its run by a process id, which all the runs of a test share.
    pub(crate) fn pretend_another_run_wrote_the_checkpoints(&self) {
        let this_run = format!(r#""run":{},"#, std::process::id());
        let entries = |dir: PathBuf| dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let scopes = entries(self.data_dir.path().join("trueform-checkpoints"));
        for file in scopes.flat_map(entries).flat_map(entries) {
            let text = fs::read_to_string(&file).unwrap();
            fs::write(file, text.replace(&this_run, r#""run":0,"#)).unwrap();
        }
    }

    /// Each error, after the path that it points at.
    pub(crate) async fn validate(&self, config: Json) -> Vec<String> {
        let reply =
            self.provider.validate(Mode::Managed, &self.name, decode(&self.block, &config)).await;
        let at = |error: &trueform_value::Diagnostic| error.path.as_ref().unwrap().to_string();
        reply.diagnostics.iter().map(|error| format!("{} | {}", at(error), error.detail)).collect()
    }

    pub(crate) async fn plan(&mut self, config: Json) -> (Json, Vec<String>) {
        let planned = self.plan_raw(&decode(&self.block, &config)).await.unwrap();
        (
            to_json(&planned.object.value),
            planned.requires_replace.iter().map(ToString::to_string).collect(),
        )
    }

    pub(crate) async fn plan_raw(&mut self, config: &Value) -> Result<Planned, String> {
        self.take(self.provider.validate(Mode::Managed, &self.name, config.clone()).await)?;
        let type_name = self.name.as_str().into();
        let prior = self.object.clone();
        let proposed = propose(&self.block, &prior.value, config);
        let request = PlanRequest { type_name, prior, config: config.clone(), proposed };
        let planned = self.take(self.provider.plan(request).await)?;
        let violations = check_plan(&self.block, &self.object.value, config, &planned.object.value);
        assert!(violations.is_empty(), "{violations:?}");
        Ok(planned)
    }

    /// Plans and applies, with no refresh, and replaces if the plan says so.
    pub(crate) async fn apply(&mut self, config: Json) -> Result<(), String> {
        let config = decode(&self.block, &config);
        let mut planned = self.plan_raw(&config).await?;
        if !planned.requires_replace.is_empty() {
            self.destroy().await?;
            planned = self.plan_raw(&config).await?;
        }
        self.apply_raw(&config, planned.object).await
    }

    pub(crate) async fn apply_raw(
        &mut self,
        config: &Value,
        planned: Object,
    ) -> Result<(), String> {
        if planned.value == self.object.value {
            return Ok(());
        }
        let request = ApplyRequest {
            type_name: self.name.as_str().into(),
            prior: self.object.value.clone(),
            planned: planned.clone(),
            config: config.clone(),
            observer: self.observer.clone(),
            scrutiny: None,
        };
        let reply = self.provider.apply(request).await;
        let applied = reply.value.clone().unwrap();
        assert!(applied.object.value.is_wholly_known());
        (self.object, self.setback) = (applied.object, applied.setback);
        self.take(reply)?;
        let violations = check_result(&self.block, &planned.value, &self.object.value);
        assert!(violations.is_empty() || applied.legacy_type_system, "{violations:?}");
        Ok(())
    }

    pub(crate) async fn destroy(&mut self) -> Result<(), String> {
        let nothing = Object { value: self.block.null(), ..self.object.clone() };
        self.apply_raw(&self.block.null(), nothing).await
    }

    pub(crate) async fn refresh(&mut self) -> Result<(), String> {
        self.object = self.take(self.provider.read(&self.name, self.object.clone()).await)?;
        Ok(())
    }

    pub(crate) async fn import(&mut self, id: &str) -> Result<(), String> {
        let mut found =
            self.take(self.provider.import(&self.name, ImportKey::Id(id.into())).await)?;
        self.object = found.remove(0).object;
        self.refresh().await
    }

    /// Applies, and checks that a refresh finds no drift and a plan nothing to do.
    pub(crate) async fn converge(&mut self, config: Json) {
        self.apply(config.clone()).await.unwrap();
        let applied = self.state();
        self.refresh().await.unwrap();
        assert_eq!(self.state(), applied);
        assert_eq!(self.plan(config).await, (applied, vec![]));
    }

    fn take<T>(&mut self, reply: Reply<T>) -> Result<T, String> {
        let mut diagnostics = Diagnostics::new();
        let value = reply.report(&mut diagnostics);
        self.warnings.extend(diagnostics.iter().filter(|d| !d.is_error()).map(ToString::to_string));
        value.ok_or_else(|| diagnostics.to_string())
    }
}

pub(crate) fn decode(block: &Block, config: &Json) -> Value {
    let mut members: Vec<_> = block
        .attributes()
        .iter()
        .map(|(name, attribute)| (name.clone(), typed(&config[&**name], &attribute.ty())))
        .collect();
    members.extend(block.blocks().iter().map(|(name, nested)| match &config[&**name] {
        Json::Null => (name.clone(), nested.empty_value()),
        blocks => (name.clone(), typed(blocks, &nested.ty())),
    }));
    Value::object(members)
}

fn typed(json: &Json, ty: &Type) -> Value {
    match (json, ty.element(), ty.attributes()) {
        _ if json == UNKNOWN => Value::unknown(ty.clone()),
        (Json::Object(_), _, Some(members)) => {
            Value::object(members.map(|k, ty| typed(&json[&**k], ty)))
        }
        (Json::Object(entries), Some(element), _) => {
            Value::map(element, entries.iter().map(|(key, v)| (key.as_str(), typed(v, element))))
        }
        (Json::Array(items), Some(element), _) => {
            convert(&Value::list(element, items.iter().map(|item| typed(item, element))), ty)
                .unwrap()
        }
        _ => convert(&json::infer(&serde_json::from_value(json.clone()).unwrap()).unwrap(), ty)
            .unwrap(),
    }
}

pub(crate) fn to_json(value: &Value) -> Json {
    match (value.data(), value.as_elements(), value.as_entries()) {
        (Data::Unknown(_), ..) => UNKNOWN.into(),
        (_, Some(items), _) => items.iter().map(to_json).collect(),
        (.., Some(entries)) => {
            entries.iter().map(|(key, item)| (key.to_string(), to_json(item))).collect()
        }
        (Data::Null(_), ..) => Json::Null,
        _ => serde_json::to_value(json::encode(value, value.ty()).unwrap()).unwrap(),
    }
}

/// Asserts that a result is an error that says each of these things.
#[track_caller]
pub(crate) fn assert_fails(result: Result<(), String>, parts: &[&str]) -> String {
    let error = result.expect_err("it should have failed");
    assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} are not all in: {error}");
    error
}
