//! Strings that are checked, and reach the API as they were written.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use fluent_uri::Iri;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Data, Textual, must_be};
use crate::schema::Shape;
use crate::{Error, Result, Value};

/// Declares each type from what messages call it, and from a function that gives the one spelling
/// of a valid text's meaning.
macro_rules! texts {
    ($($(#[$doc:meta])* $name:ident: $what:literal, $meaning:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name {
            text: String,
            meaning: String,
        }

        impl $name {
            /// The text, as it was written.
            pub fn as_str(&self) -> &str {
                &self.text
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let meaning = $meaning(text).ok_or_else(|| must_be($what))?;
                Ok(Self { text: text.to_owned(), meaning })
            }
        }

        impl Data for $name {
            type Input = Self;

            fn shape() -> Shape {
                let meaning = |value: &Value| match Self::from_value(value) {
                    Ok(parsed) => parsed.meaning.into(),
                    Err(_) => value.clone(),
                };
                Shape::string().spelt_as::<Self>($what).compare_by(meaning)
            }

            fn to_value(&self) -> Value {
                self.text.to_value()
            }

            fn from_value(value: &Value) -> Result<Self> {
                value.as_str().ok_or_else(|| must_be($what))?.parse()
            }
        }

        impl Textual for $name {}

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.text
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.text)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.text, f)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.meaning == other.meaning
            }
        }

        impl Eq for $name {}

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                self.meaning.cmp(&other.meaning)
            }
        }

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.meaning.hash(state);
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.text)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

texts! {
    /// A URL with any scheme, and a host. The case of those two makes no difference.
    ///
    /// All else is compared as text, since a server may tell `/a` from `/a/`. If it can hold a
    /// password, declare a `Secret<Url>`.
    Url: "a URL with a scheme and a host, such as \"https://example.com/path\"", url;

    /// A [`Url`] whose scheme is `http` or `https`.
    HttpUrl: "an HTTP or HTTPS URL, such as \"https://example.com/path\"", http_url;

    /// A UUID of any version, with its hyphens. Case makes no difference.
    Uuid: "a UUID, such as \"123e4567-e89b-42d3-a456-426614174000\"", uuid;

    /// A hardware address of 6, 8 or 20 bytes: `00:00:5e:00:53:01`, `00-00-5E-00-53-01` or
    /// `0000.5e00.5301`. Those three are the same.
    MacAddress: "a MAC address, such as \"00:00:5e:00:53:01\"", mac_address;

    /// A host name of ASCII letters, digits and hyphens, as in RFC 1123, and not an IP address.
    ///
    /// Case makes no difference. A final dot does, since it can make a relative name absolute.
    Hostname: "a host name, such as \"www.example.com\"", hostname;

    /// An e-mail address, with no display name or quotes. Only the case of its domain makes no
    /// difference; add `ignore_case` if the API ignores that of the rest too.
    Email: "an e-mail address, such as \"name@example.com\"", email;

    /// Bytes in standard, padded base64. Line breaks make no difference.
    Base64: "base64, such as \"aGVsbG8=\"", base64;

    /// A regular expression in the syntax of the `regex` crate, which is close to that of Go and
    /// RE2: it has no look-around or backreferences. It is compared as text.
    Regex: "a regular expression, such as \"^[a-z]+$\"", regex;
}

impl Base64 {
    /// The text that stands for `bytes`.
    pub fn encode(bytes: impl AsRef<[u8]>) -> Self {
        let text = BASE64_STANDARD.encode(bytes);
        Self { meaning: text.clone(), text }
    }

    /// The bytes that this stands for.
    pub fn decode(&self) -> Vec<u8> {
        // Every way to make one has checked that it decodes.
        BASE64_STANDARD.decode(&self.meaning).unwrap_or_default()
    }
}

fn url(text: &str) -> Option<String> {
    let url = Iri::parse(text).ok()?;
    let authority = url.authority()?;
    let host = authority.host();
    if host.is_empty() || authority.port_to_u16().is_err() {
        return None;
    }
    let scheme_end = url.scheme().as_str().len();
    let user_length = authority.userinfo().map_or(0, |user| user.as_str().len() + "@".len());
    let host_start = scheme_end + "://".len() + user_length;
    let mut meaning = text.to_owned();
    meaning.get_mut(..scheme_end)?.make_ascii_lowercase();
    meaning.get_mut(host_start..host_start + host.len())?.make_ascii_lowercase();
    Some(meaning)
}

fn http_url(text: &str) -> Option<String> {
    let meaning = url(text)?;
    if matches!(meaning.split_once(':')?, ("http" | "https", _)) { Some(meaning) } else { None }
}

fn uuid(text: &str) -> Option<String> {
    Some(text.parse::<uuid::fmt::Hyphenated>().ok()?.to_string())
}

fn mac_address(text: &str) -> Option<String> {
    let separator = text.chars().find(|c| matches!(c, ':' | '-' | '.'))?;
    let width = if separator == '.' { 4 } else { 2 };
    let is_group =
        |group: &str| group.len() == width && group.chars().all(|c| c.is_ascii_hexdigit());
    let digits = text.replace(separator, "").to_ascii_lowercase();
    let is_valid = text.split(separator).all(is_group) && matches!(digits.len() / 2, 6 | 8 | 20);
    if is_valid { Some(digits) } else { None }
}

fn hostname(text: &str) -> Option<String> {
    let name = text.strip_suffix('.').unwrap_or(text);
    if name.is_ascii() && is_domain(name) { Some(text.to_ascii_lowercase()) } else { None }
}

fn email(text: &str) -> Option<String> {
    let (local, domain) = text.split_once('@')?;
    let is_allowed = |c: char| {
        c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c) || is_foreign_letter(c)
    };
    let is_atom = |atom: &str| !atom.is_empty() && atom.chars().all(is_allowed);
    if local.len() > 64 || !local.split('.').all(is_atom) || !is_domain(domain) {
        return None;
    }
    Some(format!("{local}@{}", domain.to_ascii_lowercase()))
}

/// Whether `name` is labels with dots between them, in any script.
fn is_domain(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.chars().count())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || is_foreign_letter(c))
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    let last = name.rsplit('.').next().unwrap_or_default();
    let is_address = last.chars().all(|c| c.is_ascii_digit());
    name.chars().count() <= 253 && name.split('.').all(is_label) && !is_address
}

/// Many scripts write words with marks that are not alphanumeric, so this allows those too.
fn is_foreign_letter(c: char) -> bool {
    !c.is_ascii() && !c.is_whitespace() && !c.is_control()
}

fn base64(text: &str) -> Option<String> {
    let unbroken = text.replace(['\r', '\n'], "");
    BASE64_STANDARD.decode(&unbroken).ok()?;
    Some(unbroken)
}

fn regex(text: &str) -> Option<String> {
    regex_syntax::parse(text).ok()?;
    Some(text.to_owned())
}
