//! Everything that an author registered.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use trueform_contract::{self as contract, Capabilities, Catalog, ProviderSchema};
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::erased::{AnyHandler, AnyLookup};
use super::{ActionType, Batch, EphemeralType, FunctionType, ListType, Whereabouts, declarations};
use crate::error::caught;
use crate::error::classify::Classifier;
use crate::operation::Client;
use crate::planning::memo::Memo;
use crate::planning::plan::{Draft, Planner};
use crate::schema::{Schema, Use};
use crate::wire::{self, identity};
use crate::{Result, Value};

type Connect = Box<dyn Fn(Value) -> BoxFuture<'static, Result<Client>> + Send + Sync>;

/// The schema and the code of each type of one kind, by its full name.
pub(crate) type Types<T> = BTreeMap<String, (Arc<Schema>, T)>;

pub(crate) struct Definition {
    pub(crate) source: String,
    pub(crate) classifiers: Vec<Classifier>,
    pub(crate) meta: Option<Arc<Schema>>,
    /// The test kit is running the provider, so a delete also checks `read`.
    pub(crate) is_under_test: bool,
    /// What a test has in place of environment variables of these names.
    pub(crate) variables: Vec<(String, String)>,
    /// The binary that serves every other type.
    pub(crate) wrapped: Option<Whereabouts>,
    /// The provider arguments that make no difference to our types, where there is such a binary.
    pub(crate) ignored_arguments: Vec<String>,
    pub(super) config: Arc<Schema>,
    pub(super) connect: Connect,
    pub(super) resources: BTreeMap<String, ResourceType>,
    pub(super) data_sources: Types<Box<dyn AnyLookup>>,
    pub(crate) ephemerals: Types<EphemeralType>,
    pub(crate) actions: Types<ActionType>,
    pub(crate) lists: Types<ListType>,
    pub(super) functions: Types<FunctionType>,
    duplicates: Vec<String>,
}

pub(crate) struct ResourceType {
    pub(crate) schema: Arc<Schema>,
    pub(crate) handler: Box<dyn AnyHandler>,
    pub(crate) batch: Option<Batch>,
    /// The author has written `update`.
    pub(crate) updatable: bool,
}

impl ResourceType {
    pub(super) fn plan(&self, config: &Value, prior: &Value, memo: &Memo) -> Result<Draft> {
        let hook = &|plan: crate::Plan<'_, Value>| self.handler.plan(plan);
        let planner = Planner { schema: &self.schema, updatable: self.updatable, hook };
        caught(|| planner.plan(config, prior, memo))
    }

    fn describe(&self) -> contract::Schema {
        contract::Schema {
            identity: identity::schema(&self.schema),
            declared: declarations::of_resource(self),
            ..wire::schema::describe(&self.schema, Use::Resource)
        }
    }
}

impl Definition {
    pub(crate) fn new(source: &str, config: Schema, connect: Connect) -> Self {
        Self {
            source: source.to_owned(),
            classifiers: Vec::new(),
            meta: None,
            is_under_test: false,
            variables: Vec::new(),
            wrapped: None,
            ignored_arguments: Vec::new(),
            config: Arc::new(config),
            connect,
            resources: BTreeMap::new(),
            data_sources: Types::new(),
            ephemerals: Types::new(),
            actions: Types::new(),
            lists: Types::new(),
            functions: Types::new(),
            duplicates: Vec::new(),
        }
    }

    /// `make` is given the schema under its full name.
    pub(crate) fn add_resource(
        &mut self,
        schema: Schema,
        make: impl FnOnce(Arc<Schema>) -> ResourceType,
    ) {
        let schema = self.prefixed(schema);
        if let Some(earlier) = self.resources.insert(schema.name.clone(), make(schema)) {
            self.duplicates.push(earlier.schema.name.clone());
        }
    }

    pub(crate) fn add_data_source(&mut self, schema: Schema, lookup: Box<dyn AnyLookup>) {
        self.add(schema, lookup, |all| &mut all.data_sources);
    }

    pub(crate) fn add_function(&mut self, schema: Schema, code: FunctionType) {
        let earlier = self.functions.insert(schema.name.clone(), (Arc::new(schema), code));
        self.duplicates.extend(earlier.map(|(schema, _)| schema.name.clone()));
    }

    pub(crate) fn add<T>(&mut self, schema: Schema, code: T, kind: fn(&mut Self) -> &mut Types<T>) {
        let schema = self.prefixed(schema);
        let earlier = kind(self).insert(schema.name.clone(), (schema, code));
        self.duplicates.extend(earlier.map(|(schema, _)| schema.name.clone()));
    }

    fn prefixed(&self, mut schema: Schema) -> Arc<Schema> {
        let provider = self.source.rsplit('/').next().unwrap_or_default();
        schema.name = format!("{provider}_{}", schema.name);
        Arc::new(schema)
    }

    /// The schemas as an engine sees them, or each fault in them.
    pub(super) fn describe(&self) -> Result<ProviderSchema, Diagnostics> {
        let twice = |name| format!("{name}: two types have this name");
        let mut faults: Vec<_> = self.duplicates.iter().map(twice).collect();
        let moves = |kind: &ResourceType| !kind.schema.moves.is_empty();
        let mut described = ProviderSchema {
            provider: checked(&self.config, Use::Provider, &mut faults),
            meta: self.meta.as_ref().map(|meta| checked(meta, Use::Arguments, &mut faults)),
            data_sources: catalog(&self.data_sources, Use::DataSource, &mut faults),
            ephemeral_resources: catalog(&self.ephemerals, Use::DataSource, &mut faults),
            actions: catalog(&self.actions, Use::Action, &mut faults),
            lists: catalog(&self.lists, Use::Arguments, &mut faults),
            capabilities: Capabilities {
                plan_destroy: false,
                move_state: self.resources.values().any(moves),
            },
            ..ProviderSchema::default()
        };
        for (name, kind) in &self.resources {
            faults.extend(kind.schema.faults(Use::Resource));
            described.resources.insert(name.as_str(), kind.describe());
        }
        for (name, (schema, code)) in &self.functions {
            faults.extend(schema.faults(Use::Function));
            described.functions.insert(name.as_str(), code.describe(schema));
        }
        for (name, (_, code)) in &self.lists {
            if !code.is_written {
                faults.push(format!("{name}: its `Listing` needs `list` or `list_page`"));
            }
            if self
                .resources
                .get(name)
                .is_none_or(|resource| identity::schema(&resource.schema).is_none())
            {
                let fault =
                    "to be listed, it must be added as a resource, with an id of plain values";
                faults.push(format!("{name}: {fault}"));
            }
        }
        faults.into_iter().map(invalid_declarations).collect::<Diagnostics>().into_result(described)
    }
}

pub(super) fn invalid_declarations(fault: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidSchema, "The provider's declarations are invalid", fault)
}

fn checked(schema: &Schema, usage: Use, faults: &mut Vec<String>) -> Arc<contract::Schema> {
    faults.extend(schema.faults(usage));
    let declared = declarations::of(schema);
    Arc::new(contract::Schema { declared, ..wire::schema::describe(schema, usage) })
}

fn catalog<T>(types: &Types<T>, usage: Use, faults: &mut Vec<String>) -> Catalog<contract::Schema> {
    let mut catalog = Catalog::default();
    for (name, (schema, _)) in types {
        catalog.insert(name.as_str(), checked(schema, usage, faults));
    }
    catalog
}
