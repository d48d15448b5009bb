//! Fresh reads of objects, reduced to what may tell them apart.

use foldhash::HashMap;
use futures_util::{StreamExt, stream};
use trueform_contract::Object;
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::Value;

use crate::Change;
use crate::applying::Applier;
use crate::applying::leaves::{self, Texts};
use crate::applying::release::id_of;
use crate::object::decode_identity;
use crate::run::Subject;

/// What a read shows of one object.
pub(super) enum Reading {
    /// Its values, but for the id and those that repeat it.
    Traits(Texts),
    Gone,
    Failed,
}

impl Reading {
    /// What two reads of one object agree on. A request's id or a clock tells nothing apart.
    pub(super) fn steady(self, again: Reading) -> Reading {
        match (self, again) {
            (Reading::Traits(mut first), Reading::Traits(second)) => {
                first.retain(|place, texts| second.get(place) == Some(texts));
                Reading::Traits(first)
            }
            (Reading::Gone, Reading::Gone) => Reading::Gone,
            _ => Reading::Failed,
        }
    }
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
        let reads = targets.map(|target| self.read_one(target));
        stream::iter(reads).buffered(self.run.engine.parallelism.max(1)).collect().await
    }

    pub(super) async fn read_one(&self, target: ReadTarget<'_>) -> Reading {
        match self.read_again(target).await {
            Some(now) if now.is_null() => Reading::Gone,
            Some(now) => Reading::Traits(traits(&now, target.value.and_then(id_of))),
            None => Reading::Failed,
        }
    }

    async fn read_again(&self, target: ReadTarget<'_>) -> Option<Value> {
        let _permit = self.run.permit().await.ok()?;
        let subject = Subject::new(self.run, target.address, target.provider).ok()?;
        let record = self.plan.prior_state.objects.get(target.address)?;
        let object = Object {
            value: target.value?.clone(),
            private: record.private.clone(),
            identity: decode_identity(&subject.schema, record),
        };
        Some(subject.refresh(&object).await.ok()?.value)
    }
}

/// The values of `object`, but for the id and those that repeat it. An API may ignore case and
/// punctuation in a name, so only the words of a text count.
pub(super) fn traits(object: &Value, stored_id: Option<&str>) -> Texts {
    let ids: Vec<String> = id_of(object).into_iter().chain(stored_id).map(words).collect();
    leaves::texts(object, |_, leaf| {
        let text = words(leaf.text);
        (!ids.iter().any(|id| repeats(&text, id))).then(|| text.replace(' ', ""))
    })
}

/// `other`, with the id of `object` and each of its strings that repeats that id.
pub(super) fn with_values_of(object: &Value, other: &Value) -> Value {
    let id = words(id_of(object).unwrap_or_default());
    object.map_children(|step, own| {
        let is_name = own.as_str().is_some_and(|text| repeats(&words(text), &id));
        let others = step.name().and_then(|name| other.get(name));
        others.filter(|_| !is_name).unwrap_or(own).clone()
    })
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

/// The traits of many objects, arranged so that comparing one with all of them is quick.
pub(super) struct Lineup<'a> {
    all: Vec<&'a Texts>,
    /// For each place that all of them have, which have which texts there.
    common: HashMap<&'a str, HashMap<&'a [String], Vec<usize>>>,
}

impl<'a> Lineup<'a> {
    pub(super) fn new(all: Vec<&'a Texts>) -> Self {
        let mut common: HashMap<&str, HashMap<&[String], Vec<usize>>> = HashMap::default();
        for (at, traits) in all.iter().enumerate() {
            for (place, texts) in *traits {
                common.entry(place).or_default().entry(texts).or_default().push(at);
            }
        }
        common.retain(|_, by_texts| by_texts.values().map(Vec::len).sum::<usize>() == all.len());
        Self { all, common }
    }

    /// The place of one that does not differ from `traits`.
    pub(super) fn find_alike(&self, traits: &Texts) -> Option<usize> {
        let matches = traits.iter().filter_map(|(place, texts)| {
            let by_texts = self.common.get(place.as_str())?;
            Some(by_texts.get(texts.as_slice()).map_or(&[][..], Vec::as_slice))
        });
        let is_alike = |at: &usize| !leaves::differ(traits, self.all[*at]);
        match matches.min_by_key(|matching| matching.len()) {
            Some(fewest) => fewest.iter().copied().find(is_alike),
            None => (0..self.all.len()).find(is_alike),
        }
    }
}
