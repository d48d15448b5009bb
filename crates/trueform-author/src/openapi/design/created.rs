//! Whether the reply to a create is the new object, and not a job or the object's parent.
//!
//! An id from any other reply would name a stranger, which a destroy would then delete.

use super::attributes::is_secret;
use super::identity::{self, IDS};
use super::payloads::{Payloads, Shown};
use super::routes::Routes;
use super::{Source, payloads};
use crate::openapi::document::Schema;

/// Why the reply may be about something else, as a clause.
pub(super) fn doubt<'d>(
    source: &Source<'_, 'd>,
    routes: &Routes<'_, 'd>,
    payloads: &Payloads<'d>,
) -> Option<String> {
    let (create, created) = (routes.create?, payloads.created.as_deref()?);
    let read = match &payloads.read {
        Shown::As(read) => Some(&**read),
        Shown::AsSent | Shown::Nothing => None,
    };
    let keys = || created.properties.nodes.keys().copied();
    if read.is_some_and(|read| keys().eq(read.properties.nodes.keys().copied())) {
        return None;
    }
    if create.is_answered_early() {
        return Some("it is a 202, and is not what a read gives".into());
    }
    let whole = payloads::described(&source.schemas, create)?;
    if [created, &whole].iter().any(|it| source.addressable.contains(&it.identity())) {
        return Some("it is what another path gives".into());
    }
    let own = [read, payloads.create.as_deref(), payloads.update.as_deref()];
    let is_own = |key: &str| own.iter().flatten().any(|it| has(it, key));
    // A reply may add a secret that it shows only once.
    let others = keys().filter(|key| !IDS.contains(key) && !is_secret(key));
    let (shared, strange): (Vec<_>, Vec<_>) = others.partition(|key| is_own(key));
    let noun = routes.noun();
    let names_object =
        |key: &&&str| identity::is_noun(key, &noun) || identity::is_id_of(key, &noun);
    if let Some(key) = strange.iter().find(names_object) {
        return Some(format!("it has the object in {key}"));
    }
    // With no read to compare it with, any key may be one of the object's outputs.
    let is_mostly_strange = read.is_some() && strange.len() > shared.len();
    // A job may share outputs such as `status` with the object, but has none of what was sent.
    let is_input = |key: &&str| {
        let node = payloads.create.as_ref().and_then(|body| body.properties.nodes.get(key));
        node.is_some_and(|it| source.schemas.get(it).is_ok_and(|it| !it.has("readOnly")))
    };
    let is_unlike = is_mostly_strange || !shared.iter().any(is_input);
    let key = strange.first().filter(|_| is_unlike)?;
    Some(format!("it is unlike the object, which has no {key}"))
}

fn has(schema: &Schema, key: &str) -> bool {
    schema.properties.nodes.contains_key(key)
}
