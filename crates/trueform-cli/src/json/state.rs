//! A state, as `show -json` prints it, and as a JSON plan holds it.

use serde::Serialize;
use trueform_project::Session;
use trueform_state::{ObjectAddress, Record, State, TERRAFORM_VERSION};
use trueform_value::{Diagnostic, Value};

use super::checks::{self, Check};
use super::value::OutputValue;
use super::values::{Identity, Instance, Outputs, Resource, Values};

/// An empty state has only its format's version.
#[derive(Serialize)]
pub(crate) struct StateDocument<'a> {
    format_version: &'static str,
    #[serde(flatten)]
    contents: Option<Contents<'a>>,
}

#[derive(Serialize)]
struct Contents<'a> {
    terraform_version: &'static str,
    values: Values<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check<'a>>,
}

/// `session` must have loaded the schemas of the state's providers.
pub(crate) fn document<'a>(
    state: &'a State,
    session: &Session<'_>,
) -> Result<StateDocument<'a>, Diagnostic> {
    let checks = state.checks.iter().map(checks::check).collect();
    let resources = state.objects.iter().map(|(address, record)| {
        let (_, value) = session.decode(address, record)?;
        Ok(resource(address, record, &value))
    });
    let resources = resources.collect::<Result<_, Diagnostic>>()?;
    Ok(StateDocument::new(outputs(state), resources, checks))
}

impl<'a> StateDocument<'a> {
    pub(super) fn new(
        outputs: Outputs<'a>,
        resources: Vec<Resource<'a>>,
        checks: Vec<Check<'a>>,
    ) -> Self {
        let mut document = Self { format_version: "1.0", contents: None };
        if !outputs.is_empty() || !resources.is_empty() {
            let values = Values::new(outputs, resources);
            document.contents =
                Some(Contents { terraform_version: TERRAFORM_VERSION, values, checks });
        }
        document
    }

    pub(super) fn is_empty(&self) -> bool {
        self.contents.is_none()
    }
}

pub(super) fn outputs(state: &State) -> Outputs<'_> {
    state.outputs.iter().map(|(name, output)| (name, OutputValue::stored(output))).collect()
}

pub(super) fn resource<'a>(
    address: &'a ObjectAddress,
    record: &'a Record,
    value: &Value,
) -> Resource<'a> {
    let mut depends_on: Vec<_> = record.dependencies.iter().map(ToString::to_string).collect();
    depends_on.sort_unstable();
    let identity = record.identity.as_ref();
    let identity_json = identity.and_then(|identity| serde_json::from_str(&identity.json).ok());
    let instance = Instance::new(&address.instance, &record.provider.source);
    Resource {
        depends_on,
        tainted: record.tainted,
        deposed_key: address.deposed.as_deref(),
        identity_schema_version: identity.map(|identity| identity.version),
        identity: identity_json.map(Identity::Stored),
        ..Resource::new(instance, record.schema_version, value)
    }
}
