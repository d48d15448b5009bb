//! JSON whose numbers keep every digit.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

/// As deep as `serde_json` lets a document nest.
const DEEPEST: usize = 128;

/// A JSON document whose numbers keep every digit. Only `serde_json` can read or write one.
///
/// `serde_json::Value` would need the `arbitrary_precision` feature for that, which breaks
/// `flatten` and `untagged` for every crate in a build, and so for the authors of providers.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[expect(missing_docs, reason = "these are JSON's own types")]
pub enum Document {
    Null,
    Bool(bool),
    Number(Box<RawValue>),
    String(String),
    Array(Vec<Document>),
    Object(BTreeMap<String, Document>),
}

impl Document {
    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Document::String(text) = self { Some(text) } else { None }
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let checked = Box::<RawValue>::deserialize(from)?;
        Checked(checked.get()).document(0).map_err(de::Error::custom)
    }
}

/// The rest of a text whose syntax `serde_json` has checked, so that one pass can split it up.
struct Checked<'a>(&'a str);

impl<'a> Checked<'a> {
    fn document(&mut self, depth: usize) -> serde_json::Result<Document> {
        Ok(match self.peek() {
            Some(b'[' | b'{') if depth == DEEPEST => {
                return Err(de::Error::custom(format!("it nests more than {DEEPEST} deep")));
            }
            Some(b'[') => {
                self.take(1);
                let mut items = Vec::new();
                while !self.closes() {
                    items.push(self.document(depth + 1)?);
                }
                Document::Array(items)
            }
            Some(b'{') => {
                self.take(1);
                let mut entries = BTreeMap::new();
                while !self.closes() {
                    entries.insert(self.string()?, self.document(depth + 1)?);
                }
                Document::Object(entries)
            }
            Some(b'"') => Document::String(self.string()?),
            _ => match self.take(self.span(|byte| !b",]} \t\r\n".contains(&byte))) {
                "null" => Document::Null,
                "true" => Document::Bool(true),
                "false" => Document::Bool(false),
                number => Document::Number(RawValue::from_string(number.to_owned())?),
            },
        })
    }

    fn string(&mut self) -> serde_json::Result<String> {
        let mut end = 1;
        let mut has_escape = false;
        while let Some(&byte) = self.0.as_bytes().get(end).filter(|&&byte| byte != b'"') {
            has_escape |= byte == b'\\';
            end += if byte == b'\\' { 2 } else { 1 };
        }
        let quoted = self.take(end + 1);
        if has_escape { serde_json::from_str(quoted) } else { Ok(quoted.trim_matches('"').into()) }
    }

    /// Takes the bracket that ends an array or an object, if that comes next.
    fn closes(&mut self) -> bool {
        let closes = matches!(self.peek(), Some(b']' | b'}') | None);
        self.take(closes.into());
        closes
    }

    /// Passes over spacing and punctuation, to the first byte of a value, a key or a bracket.
    fn peek(&mut self) -> Option<u8> {
        self.take(self.span(|byte| matches!(byte, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n')));
        self.0.bytes().next()
    }

    fn span(&self, test: impl Fn(u8) -> bool) -> usize {
        self.0.bytes().take_while(|&byte| test(byte)).count()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at_checked(length).unwrap_or((self.0, ""));
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::Document;

    fn rewritten(text: &str) -> serde_json::Result<String> {
        serde_json::to_string(&serde_json::from_str::<Document>(text)?)
    }

    #[test]
    fn numbers_keep_their_digits_and_strings_their_meaning() {
        let text = r#" { "b" : [ 0.10000000000000000000001 , -1e999,true,null , [ ] ,{ }],
            "a\"": "\\", "": "é\u00e9\ud83d\ude00,:]", "c": 18446744073709551617 } "#;
        let compact = r#"{"":"éé😀,:]","a\"":"\\","b":[0.10000000000000000000001,-1e999,true,null,[],{}],"c":18446744073709551617}"#;
        assert_eq!(rewritten(text).unwrap(), compact);
    }

    #[test]
    fn bad_syntax_and_deep_nesting_are_errors() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(rewritten(&nested(128)).unwrap(), nested(128));
        for text in ["[1 2]", "[1,]", r#"{"a"}"#, "01", r#""\ud83d""#, "", &nested(1_000_000)] {
            assert!(rewritten(text).is_err(), "{text:.20}");
        }
    }
}
