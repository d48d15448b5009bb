//! The engine's first guess at a new object, which the provider then refines.

use trueform_value::Value;

use crate::pairing::SetIndex;
use crate::{Attribute, Block, Nesting, Presence};

/// `config`, with each computed attribute that it leaves unset taken from `prior`.
///
/// Nested objects are paired by position in a list, by key in a map, and by their configured
/// attributes in a set. One with no partner keeps its nulls. Each part keeps its own marks.
pub fn propose(schema: &Block, prior: &Value, config: &Value) -> Value {
    if prior.as_entries().is_none() {
        return config.clone();
    }
    config.map_children(|step, configured| {
        let Some((name, before)) = step.name().and_then(|name| Some((name, prior.get(name)?)))
        else {
            return configured.clone();
        };
        match (schema.attributes().get(name), schema.nested_in(name)) {
            (Some(attribute), _) if attribute.presence.is_computed() && configured.is_null() => {
                if was_configured(attribute, before) {
                    configured.clone()
                } else {
                    before.clone().with_marks(prior.marks())
                }
            }
            (_, Some((nesting, block))) => propose_nested(
                nesting,
                block,
                &before.clone().with_marks(prior.marks()),
                configured,
            ),
            _ => configured.clone(),
        }
    })
}

/// Whether `prior` holds a nested attribute that only a configuration can have set. If so, the
/// user has removed the argument, and it must not live on as if the provider had computed it.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    fn holds_argument(nesting: Nesting, block: &Block, value: &Value) -> bool {
        nesting.objects(value).any(|object| {
            block.attributes().iter().any(|(name, attribute)| {
                object.get(name).is_some_and(|member| {
                    let inside = |(nesting, block)| holds_argument(nesting, block, member);
                    !member.is_null()
                        && (!attribute.presence.is_computed()
                            || attribute.nested().is_some_and(inside))
                })
            })
        })
    }
    attribute.presence == Presence::OptionalComputed
        && attribute.nested().is_some_and(|(nesting, block)| holds_argument(nesting, block, prior))
}

fn propose_nested(nesting: Nesting, block: &Block, prior: &Value, config: &Value) -> Value {
    let merge = |before: Option<&Value>, element: &Value| match before {
        Some(before) => propose(block, &before.clone().with_marks(prior.marks()), element),
        None => element.clone(),
    };
    match nesting {
        Nesting::Single | Nesting::Group => propose(block, prior, config),
        Nesting::List | Nesting::Map => config
            .map_children(|step, element| merge(prior.at(std::slice::from_ref(step)), element)),
        Nesting::Set => {
            let before = prior.as_elements().unwrap_or_default();
            let mut partners =
                pair(block, before, config.as_elements().unwrap_or_default()).into_iter();
            config.map_children(|_, element| merge(partners.next().flatten(), element))
        }
    }
}

/// For each configured element, a prior one of its own that it could have produced.
fn pair<'a>(block: &Block, prior: &'a [Value], config: &[Value]) -> Vec<Option<&'a Value>> {
    let fixed = |name: &str, member: &Value| match block.nested_in(name) {
        Some((_, inner)) if inner.has_attribute(&|a| a.presence.is_computed()) => false,
        _ => !(member.is_null() && is_computed(block, name)),
    };
    let mut index = SetIndex::new(prior);
    let mut taken = vec![false; prior.len()];
    let partner = |element: &Value| {
        if !element.is_wholly_known() {
            return None;
        }
        let mut free = index.candidates(element, fixed).iter().copied().filter(|&at| !taken[at]);
        let at = free.find(|&at| could_produce(block, element, &prior[at]))?;
        taken[at] = true;
        Some(&prior[at])
    };
    config.iter().map(partner).collect()
}

/// Whether `prior` is `config` with computed attributes filled in.
fn could_produce(block: &Block, config: &Value, prior: &Value) -> bool {
    propose(block, prior, config).same_known(prior)
}

fn is_computed(block: &Block, name: &str) -> bool {
    block.attributes().get(name).is_some_and(|attribute| attribute.presence.is_computed())
}

/// What is certain of a data source that cannot be read until apply: `config`, with each computed
/// attribute that it leaves unset unknown.
pub fn propose_unknown_read(schema: &Block, config: &Value) -> Value {
    config.map_children(|step, configured| {
        let name = step.name().unwrap_or_default();
        match (schema.attributes().get(name), schema.nested_in(name)) {
            (Some(attribute), _) if attribute.presence.is_computed() && configured.is_null() => {
                Value::unknown(attribute.ty()).with_marks(configured.marks())
            }
            (_, Some((nesting, block))) => {
                nesting.map_objects(configured, |object| propose_unknown_read(block, object))
            }
            _ => configured.clone(),
        }
    })
}
