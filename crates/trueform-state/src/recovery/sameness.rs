//! Whether a state holds an object, under any address.
//!
//! A type and an id do not show that, since providers reuse ids across regions, accounts and paths.
//! The provider configuration and the arguments must agree too.

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;
use trueform_value::Text;

use crate::{Attributes, Mode, ObjectAddress, ProviderAddress, Record, State};

/// The managed objects of a state.
pub(super) struct ObjectIndex<'a> {
    computed: &'a HashMap<Text, Vec<Text>>,
    objects: HashSet<(&'a str, &'a ProviderAddress, String)>,
    /// By type and [`normalize_id`] id.
    ids: HashMap<(&'a str, String), Vec<&'a ObjectAddress>>,
}

impl<'a> ObjectIndex<'a> {
    /// `computed` names the attributes to leave out of a comparison, for each type.
    pub(super) fn new(state: &'a State, computed: &'a HashMap<Text, Vec<Text>>) -> Self {
        let mut index = Self { computed, objects: HashSet::default(), ids: HashMap::default() };
        for (address, record) in &state.objects {
            let resource = &address.instance.resource;
            if resource.mode != Mode::Managed {
                continue;
            }
            let identifying_text = index.identifying_text(&resource.type_name, record);
            index.objects.insert((&resource.type_name, &record.provider, identifying_text));
            if let Some(id) = record.stored_id() {
                index
                    .ids
                    .entry((&resource.type_name, normalize_id(&id)))
                    .or_default()
                    .push(address);
            }
        }
        index
    }

    pub(super) fn has(&self, type_name: &str, record: &Record) -> bool {
        self.objects.contains(&(
            type_name,
            &record.provider,
            self.identifying_text(type_name, record),
        ))
    }

    /// An object at another address with the type and much the id of `record`. It may or may not be
    /// the same one.
    pub(super) fn same_id_as(
        &self,
        address: &'a ObjectAddress,
        record: &Record,
    ) -> Option<&'a ObjectAddress> {
        let key = (&*address.instance.resource.type_name, normalize_id(&record.stored_id()?));
        self.ids.get(&key)?.iter().copied().find(|other| *other != address)
    }

    /// The id, the arguments and the secrets. With no id, any attribute may be what names the object.
    fn identifying_text(&self, type_name: &str, record: &Record) -> String {
        let mut attributes = match &record.attributes {
            Attributes::Json(json) => match serde_json::from_str(json) {
                Ok(attributes) => attributes,
                Err(_) => return json.to_string(),
            },
            Attributes::Flat(flat) => serde_json::json!(flat),
        };
        if let (Json::Object(members), Some(computed)) =
            (&mut attributes, self.computed.get(type_name))
            && record.stored_id().is_some()
        {
            members.retain(|name, _| {
                name == "id" || !computed.iter().any(|computed| **computed == **name)
            });
        }
        drop_unset(&mut attributes);
        attributes.to_string()
    }
}

/// An id without its case and punctuation, both of which an API may ignore.
pub(super) fn normalize_id(id: &str) -> String {
    id.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A refresh often turns a null into an empty collection or string, or the reverse.
fn drop_unset(value: &mut Json) {
    match value {
        Json::Array(elements) => elements.iter_mut().for_each(drop_unset),
        Json::Object(members) => {
            members.values_mut().for_each(drop_unset);
            members.retain(|_, member| !is_unset(member));
        }
        _ => {}
    }
}

fn is_unset(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(elements) => elements.is_empty(),
        Json::Object(members) => members.is_empty(),
        Json::Bool(_) | Json::Number(_) => false,
    }
}
