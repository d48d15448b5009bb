//! How an import id is made from an object.

use trueform_lang::write::Template;
use trueform_value::{Text, Type, Value, convert};

/// The pieces of an import id, in order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ImportForm(pub(crate) Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Literal(String),
    /// A string, a number or a bool.
    Attribute(Text),
    /// The elements of a list or a set, with commas between them.
    Elements(Text),
}

impl ImportForm {
    /// The id of `object`, unless it has no value for some piece.
    pub(crate) fn fill(&self, object: &Value) -> Option<String> {
        let text = |value: &Value| Some(convert(value, &Type::String).ok()?.as_str()?.to_owned());
        let piece = |piece: &Piece| match piece {
            Piece::Literal(literal) => Some(literal.clone()),
            Piece::Attribute(name) => text(object.get(name)?),
            Piece::Elements(name) => {
                let elements = object.get(name)?.as_elements()?.iter().map(text);
                Some(elements.collect::<Option<Vec<_>>>()?.join(","))
            }
        };
        self.0.iter().map(|each| piece(each).filter(|text| !text.is_empty())).collect()
    }

    /// An expression for the id of the object at `address`.
    pub(crate) fn expression(&self, address: &str) -> String {
        let mut template = Template::default();
        for piece in &self.0 {
            match piece {
                Piece::Literal(literal) => template.push_text(literal),
                Piece::Attribute(name) => {
                    template.push_expression(format_args!("{address}.{name}"));
                }
                Piece::Elements(name) => {
                    template.push_expression(format_args!("join(\",\", {address}.{name})"));
                }
            }
        }
        template.finish()
    }
}
