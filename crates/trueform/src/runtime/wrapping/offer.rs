//! The schemas of both halves, as one provider's.

use std::sync::Arc;

use trueform_contract::{Capabilities, Catalog, ProviderSchema, Schema};
use trueform_value::{Diagnostics, Text};

use super::arguments::Faults;
use crate::runtime::definition::{Definition, invalid_declarations};

/// One kind of thing that a provider offers, such as its data sources.
pub(super) type Kind<T> = fn(&ProviderSchema) -> &Catalog<T>;

/// The wrapped provider's schemas, with ours in place of those of the same name.
pub(super) fn merge(own: &Arc<ProviderSchema>, wrapped: &Arc<ProviderSchema>) -> ProviderSchema {
    let keep_all = |_: &Text| true;
    // The wrapped provider would list its own form of a type that we have taken over.
    let is_still_its_own = |name: &Text| own.resources.get(name).is_none();
    ProviderSchema {
        provider: wrapped.provider.clone(),
        meta: meta_of(wrapped).or(own.meta.as_ref()).or(wrapped.meta.as_ref()).cloned(),
        resources: overlay(own, wrapped, |all| &all.resources, keep_all),
        data_sources: overlay(own, wrapped, |all| &all.data_sources, keep_all),
        ephemeral_resources: overlay(own, wrapped, |all| &all.ephemeral_resources, keep_all),
        functions: overlay(own, wrapped, |all| &all.functions, keep_all),
        actions: overlay(own, wrapped, |all| &all.actions, keep_all),
        lists: overlay(own, wrapped, |all| &all.lists, is_still_its_own),
        capabilities: Capabilities {
            plan_destroy: own.capabilities.plan_destroy || wrapped.capabilities.plan_destroy,
            move_state: own.capabilities.move_state || wrapped.capabilities.move_state,
        },
    }
}

/// The `provider_meta` block of `wrapped`, unless it is the empty one that stands for none.
pub(super) fn meta_of(wrapped: &ProviderSchema) -> Option<&Arc<Schema>> {
    let has_members = |meta: &Schema| meta.block.ty() != Schema::default().block.ty();
    wrapped.meta.as_ref().filter(|meta| has_members(meta))
}

/// No entry is decoded until it is used.
fn overlay<T: Clone + Send + Sync + 'static>(
    own: &Arc<ProviderSchema>,
    wrapped: &Arc<ProviderSchema>,
    kind: Kind<T>,
    keep: impl Fn(&Text) -> bool,
) -> Catalog<T> {
    let kept = kind(wrapped).names().filter(|name| keep(name)).map(|name| (wrapped, name));
    let mut catalog = Catalog::default();
    for (half, name) in kept.chain(kind(own).names().map(|name| (own, name))) {
        let half = half.clone();
        let key = name.clone();
        catalog.insert_lazy(name.clone(), move || {
            let lost = || Err(invalid_declarations(format!("{key}: its schema is missing")));
            Ok(T::clone(&*kind(&half).get(&key).unwrap_or_else(lost)?))
        });
    }
    catalog
}

/// Fails unless our half can read the wrapped provider's configuration and states.
pub(super) fn check(
    definition: &Definition,
    own: &ProviderSchema,
    wrapped: &ProviderSchema,
) -> Result<(), Diagnostics> {
    let Definition { config, ignored_arguments, .. } = definition;
    let mut faults = Faults::of("provider", config, &wrapped.provider.block, ignored_arguments);
    if let (Some(own), Some(wrapped)) = (&definition.meta, meta_of(wrapped)) {
        faults.extend(Faults::of("provider_meta", own, &wrapped.block, &[]));
    }
    for name in own.resources.names() {
        if let (Some(own), Some(wrapped)) = (own.resources.get(name), wrapped.resources.get(name)) {
            let own = own?;
            let least = least_version(&own, &*wrapped?);
            if own.version < least {
                faults.push(format!(
                    "{name}: to read the wrapped provider's states, it needs a `version` of at \
                     least {least}"
                ));
            }
        }
    }
    faults.into_iter().map(invalid_declarations).collect::<Diagnostics>().into_result(())
}

/// Engines refuse a state or an identity of a later version. They decode an identity of the same
/// version themselves, so ours needs a later one if its attributes differ.
fn least_version(own: &Schema, wrapped: &Schema) -> u64 {
    let for_identity = match (&own.identity, &wrapped.identity) {
        (Some(ours), Some(theirs)) if ours.block.ty() == theirs.block.ty() => theirs.version,
        (Some(_), Some(theirs)) => theirs.version.saturating_add(1),
        _ => 0,
    };
    wrapped.version.max(for_identity)
}
