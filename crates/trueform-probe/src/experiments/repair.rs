//! Learning from the provider's validation what would make a configuration acceptable.

use trueform_value::Text;

use crate::examples::Example;
use crate::inputs::{VariationKind, Varier};
use crate::policy::Policy;
use crate::term::{Arguments, Member, mentioned, with};
use crate::trials::Failure;

/// `refused` without the arguments that the error says conflict with `varied`, or else with one
/// that the error says it needs.
pub(super) fn companions(
    example: &Example,
    policy: &Policy,
    refused: &Arguments,
    varied: &str,
    failure: &Failure,
) -> Option<Arguments> {
    let varier = Varier::new(example, policy);
    let error = failure.text();
    let is_free = |member: &Member<'_>| {
        &**member.name != varied
            && member.presence().is_configurable()
            && !member.is_required()
            && varier.restraint(*member, member.name).is_none()
            && !example.names().any(|name| name == member.name)
    };
    let (set, unset): (Vec<_>, Vec<_>) = mentioned(&example.schema.block, &error)
        .filter(is_free)
        .partition(|member| refused.contains_key(member.name));
    if !set.is_empty() && refused.contains_key(varied) {
        return Some(set.iter().fold(refused.clone(), |all, member| with(&all, member.name, None)));
    }
    unset
        .into_iter()
        .find_map(|member| Some(with(refused, member.name, Some(varier.required(member)?))))
}

/// The next thing to try for an example that was built from the schema.
pub(super) fn amend(
    example: &Example,
    policy: &Policy,
    failure: &Failure,
    attempt: usize,
) -> Option<Arguments> {
    let arguments = &example.arguments;
    let error = failure.text();
    let named = failure
        .diagnostics
        .iter()
        .find_map(|diagnostic| diagnostic.path.as_ref()?.steps().first()?.name());
    let blamed = named.filter(|name| arguments.contains_key(*name)).map(Text::from).or_else(|| {
        mentioned(&example.schema.block, &error)
            .map(|member| member.name.clone())
            .find(|name| arguments.contains_key(name))
    });
    let revalued = blamed.as_ref().and_then(|name| {
        let mut values = Varier::new(example, policy).suggested_by(name, &error);
        if values.is_empty() {
            values = Varier::new(example, policy).all();
            values.retain(|variation| {
                variation.member == *name && variation.kind == VariationKind::Other
            });
        }
        let value = values.get(attempt % values.len().max(1))?;
        Some(with(arguments, name, value.term.clone()))
    });
    companions(example, policy, arguments, "", failure).or(revalued)
}
