//! Telling objects apart by fresh reads.

use foldhash::HashMap;
use futures_util::{StreamExt, stream};
use trueform_contract::Object;
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::Value;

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

impl Applier<'_> {
    /// Reads each object through `provider`, and gives the readings in the same order.
    pub(super) async fn read_all(
        &self,
        provider: &ProviderAddress,
        objects: impl Iterator<Item = (&ObjectAddress, Option<&Value>)>,
    ) -> Vec<Reading> {
        let reads = objects.map(async |(address, value)| {
            match self.read_again(provider, address, value).await {
                Some(now) if now.is_null() => Reading::Gone,
                Some(now) => Reading::Traits(traits(&now, value.and_then(id_of))),
                None => Reading::Failed,
            }
        });
        stream::iter(reads).buffered(self.run.engine.parallelism.max(1)).collect().await
    }

    async fn read_again(
        &self,
        provider: &ProviderAddress,
        address: &ObjectAddress,
        value: Option<&Value>,
    ) -> Option<Value> {
        let _permit = self.run.permit().await.ok()?;
        let subject = Subject::new(self.run, address, provider).ok()?;
        let record = self.plan.prior_state.objects.get(address)?;
        let object = Object {
            value: value?.clone(),
            private: record.private.clone(),
            identity: decode_identity(&subject.schema, record),
        };
        Some(subject.refresh(&object).await.ok()?.value)
    }
}

/// An API may ignore case and punctuation in a name, so only the words of a text count.
fn traits(object: &Value, stored_id: Option<&str>) -> Texts {
    let ids: Vec<String> = id_of(object).into_iter().chain(stored_id).map(words).collect();
    leaves::texts(object, |_, leaf| {
        let text = words(leaf.text);
        let repeats_id = ids.iter().any(|id| text.contains(id) || id.contains(&text));
        (!repeats_id).then(|| text.replace(' ', ""))
    })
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
