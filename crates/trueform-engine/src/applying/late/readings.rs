//! Fresh reads of objects, reduced to what may tell them apart.

use futures_util::{StreamExt, stream};
use trueform_contract::Object;
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::{Text, Value};

use crate::Change;
use crate::applying::Applier;
use crate::applying::leaves::{self, Texts};
use crate::applying::release::id_of;
use crate::object::decode_identity;
use crate::run::{Outcome, Subject};

/// What a read shows of one object.
pub(super) enum Reading {
    /// Its values, but for the id and those that repeat it.
    Traits(Texts),
    Gone,
    Failed,
}

/// An object to read, and what its provider is given for that.
#[derive(Clone, Copy)]
pub(super) struct ReadTarget<'a> {
    pub(super) address: &'a ObjectAddress,
    pub(super) provider: &'a ProviderAddress,
    /// If it is absent, the read fails.
    pub(super) value: Option<&'a Value>,
}

impl<'a> ReadTarget<'a> {
    pub(super) fn before(change: &'a Change) -> Self {
        Self { address: &change.address, provider: &change.provider, value: Some(&change.before) }
    }
}

impl Applier<'_> {
    /// Reads each object, and gives the readings in the same order.
    pub(super) async fn read_all(
        &self,
        targets: impl Iterator<Item = ReadTarget<'_>>,
    ) -> Vec<Reading> {
        let reads = targets.map(|target| {
            self.reading(target, async |subject, object| subject.refresh(object).await)
        });
        stream::iter(reads).buffered(self.run.engine.parallelism.max(1)).collect().await
    }

    pub(super) async fn is_gone(&self, target: ReadTarget<'_>) -> bool {
        matches!(self.read_quietly(target).await, Reading::Gone)
    }

    /// A read that is not announced, since its failure is no fault.
    pub(super) async fn read_quietly(&self, target: ReadTarget<'_>) -> Reading {
        self.reading(target, async |subject, object| subject.read(object).await).await
    }

    async fn reading(
        &self,
        target: ReadTarget<'_>,
        read: impl AsyncFnOnce(&Subject<'_>, &Object) -> Outcome<Object>,
    ) -> Reading {
        let now = async {
            let _permit = self.run.permit().await.ok()?;
            let subject = Subject::new(self.run, target.address, target.provider).ok()?;
            let record = self.plan.prior_state.objects.get(target.address)?;
            let object = Object {
                value: target.value?.clone(),
                private: record.private.clone(),
                identity: decode_identity(&subject.schema, record),
            };
            Some(read(&subject, &object).await.ok()?.value)
        };
        let stored_id = target.value.and_then(id_of);
        match now.await {
            Some(now) if now.is_null() => Reading::Gone,
            // Some Go providers say that an object is gone only by emptying the id.
            Some(now) if stored_id.is_some() && id_of(&now).is_none() => Reading::Gone,
            Some(now) => Reading::Traits(traits(&now, stored_id)),
            None => Reading::Failed,
        }
    }
}

/// The values of `object`, but for each place at which one repeats the id. An API may ignore case
/// and punctuation in a name, so only the words of a text count.
pub(super) fn traits(object: &Value, stored_id: Option<&str>) -> Texts {
    let ids: Vec<String> = id_of(object).into_iter().chain(stored_id).map(words).collect();
    let repeats_id = |text: &String| ids.iter().any(|id| repeats(text, id));
    let mut traits = leaves::texts(object, |_, leaf| Some(words(leaf.text)));
    traits.retain(|_, texts| !texts.iter().any(repeats_id));
    for texts in traits.values_mut() {
        texts.iter_mut().for_each(|text| text.retain(|c| c != ' '));
        texts.sort_unstable();
    }
    traits
}

/// `object` with the `borrowed` attributes of `other`. It keeps each string that repeats its id.
pub(super) fn with_values_of(object: &Value, other: &Value, borrowed: &[&Text]) -> Value {
    let id = words(id_of(object).unwrap_or_default());
    object.map_children(|step, own| {
        let is_kept = own.as_str().is_some_and(|text| is_name(text, &id));
        let name = step.name().filter(|name| borrowed.iter().any(|it| &***it == *name));
        match name.and_then(|name| other.get(name)) {
            Some(others) if !is_kept => others.clone(),
            _ => own.clone(),
        }
    })
}

/// A JSON document is no name, though it may hold one.
fn is_name(text: &str, id: &str) -> bool {
    !leaves::is_document(text) && repeats(&words(text), id)
}

/// Both are [`words`].
fn repeats(text: &str, id: &str) -> bool {
    text.contains(id) || id.contains(text)
}

/// The runs of letters and digits in `text`, in lower case, each with a space on either side.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".into(), |all, word| all + &word.to_lowercase() + " ")
}
