//! Keeping secrets out of text that an API or an author wrote.

use std::sync::Mutex;

use trueform_value::Redaction;

use crate::Value;
use crate::schema::{Kind, Schema, Shape};
use crate::sync::lock;

pub(crate) use trueform_value::MASK;

/// The values seen in sensitive fields.
#[derive(Default)]
pub(crate) struct Secrets(Mutex<Redaction>);

impl Secrets {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Redaction::new()))
    }

    pub(crate) fn learn(&self, schema: &Schema, object: &Value) {
        for field in schema.fields.iter().filter(|field| field.shape.holds_secret()) {
            self.learn_from(&field.shape, object.get(&field.name));
        }
    }

    fn learn_from(&self, shape: &Shape, value: &Value) {
        match &shape.kind {
            _ if shape.sensitive => self.learn_all(value),
            Kind::Object(schema) => self.learn(schema, value),
            Kind::List(element, _) | Kind::Map(element) => {
                value.children().for_each(|item| self.learn_from(element, item));
            }
            _ => {}
        }
    }

    fn learn_all(&self, value: &Value) {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return value.children().for_each(|item| self.learn_all(item)),
        };
        self.add(&text);
    }

    pub(crate) fn add(&self, secret: &str) {
        lock(&self.0).add(secret);
    }

    /// `text` without any secret, whether that is written plainly or with escapes.
    pub(crate) fn mask(&self, text: &str) -> String {
        lock(&self.0).mask(text)
    }
}
