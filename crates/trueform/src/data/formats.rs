//! Strings that compare by what they mean: documents, times, addresses and networks.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use ipnet::IpNet;
use jiff::fmt::friendly::{Spacing, SpanPrinter};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Data, must_be};
use crate::schema::Shape;
use crate::{Error, Result, Value};

/// A string that holds a JSON document. Spacing, the order of keys and the spelling of numbers
/// make no difference.
#[derive(Clone, Debug)]
pub struct Json {
    text: String,
    meaning: Value,
}

impl Json {
    /// The document that `value` serialises to.
    pub fn new(value: &impl Serialize) -> Result<Self> {
        serde_json::to_string(value)?.parse()
    }

    /// The document, deserialised.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.text)?)
    }

    /// The text, as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.meaning == other.meaning
    }
}

impl Eq for Json {}

impl FromStr for Json {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self { meaning: Value::from_json(text)?, text: text.to_owned() })
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Data for Json {
    type Input = Self;

    fn shape() -> Shape {
        let meaning = |value: &Value| match Self::from_value(value) {
            Ok(json) => Value::List(vec![json.meaning]),
            Err(_) => value.clone(),
        };
        Shape::string().spelt_as::<Self>("JSON").compare_by(meaning)
    }

    fn to_value(&self) -> Value {
        self.text.to_value()
    }

    fn from_value(value: &Value) -> Result<Self> {
        String::from_value(value)?.parse()
    }
}

/// An IPv4 or IPv6 network in CIDR notation, such as `10.0.0.0/16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Network(IpNet);

impl Network {
    /// The network of `address` with a prefix of that many bits.
    pub fn new(address: IpAddr, prefix_len: u8) -> Result<Self> {
        Ok(Self(IpNet::new(address, prefix_len)?))
    }

    /// The address as given, with any bits beyond the prefix.
    pub fn address(&self) -> IpAddr {
        self.0.addr()
    }

    /// The number of bits in the prefix.
    pub fn prefix_len(&self) -> u8 {
        self.0.prefix_len()
    }
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self(text.parse()?))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

fn parse<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.parse().ok()
}

macro_rules! parsed_strings {
    ($($ty:ty: $what:literal),*) => {$(
        impl Data for $ty {
            type Input = Self;

            fn shape() -> Shape {
                Shape::string().spelt_as::<Self>($what)
            }

            fn to_value(&self) -> Value {
                self.to_string().into()
            }

            fn from_value(value: &Value) -> Result<Self> {
                parse(value).ok_or_else(|| must_be($what))
            }
        }
    )*};
}

parsed_strings!(
    IpAddr: "an IP address, such as \"192.0.2.1\" or \"2001:db8::1\"",
    Ipv4Addr: "an IPv4 address, such as \"192.0.2.1\"",
    Ipv6Addr: "an IPv6 address, such as \"2001:db8::1\"",
    Network: "a network in CIDR notation, such as \"10.0.0.0/16\""
);

const TIMESTAMP: &str = "an RFC 3339 timestamp, such as \"2030-01-02T15:04:05Z\"";
const DURATION: &str = "a duration in h, m, s or ms, such as \"90s\" or \"1h30m\"";

/// An RFC 3339 timestamp, such as `2030-01-02T15:04:05Z`. Equal instants are the same.
impl Data for SystemTime {
    type Input = Self;

    fn shape() -> Shape {
        Shape::string().spelt_as::<Self>(TIMESTAMP)
    }

    fn to_value(&self) -> Value {
        Timestamp::try_from(*self).map_or(Value::Null, |time| time.to_string().into())
    }

    fn from_value(value: &Value) -> Result<Self> {
        let time = parse::<Timestamp>(value).and_then(|time| time.try_into().ok());
        time.ok_or_else(|| must_be(TIMESTAMP))
    }
}

/// A duration such as `90s` or `1h30m`. Equal lengths are the same.
impl Data for Duration {
    type Input = Self;

    fn shape() -> Shape {
        Shape::string().spelt_as::<Self>(DURATION)
    }

    fn to_value(&self) -> Value {
        let printer = SpanPrinter::new().spacing(Spacing::None);
        SignedDuration::try_from(*self)
            .map_or(Value::Null, |length| printer.duration_to_string(&length).into())
    }

    fn from_value(value: &Value) -> Result<Self> {
        parse::<SignedDuration>(value)
            .and_then(|length| length.try_into().ok())
            .ok_or_else(|| must_be(DURATION))
    }
}
