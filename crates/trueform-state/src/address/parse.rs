//! Addresses from text, as state files and command lines hold them.

use std::str::FromStr;

use trueform_value::{Step, Value};

use super::target::split_module;
use super::{BlockAddress, InstanceAddress, ModuleAddress, ProviderAddress, Target};

/// Text that is not the kind of address wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid address: {rule}")]
pub struct AddressError {
    text: String,
    rule: &'static str,
}

impl AddressError {
    pub(super) fn new(text: &str, rule: &'static str) -> Self {
        Self { text: text.into(), rule }
    }
}

impl FromStr for Target {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, Target::from_steps)
    }
}

impl FromStr for InstanceAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, |steps| Target::from_steps(steps)?.instance().ok_or("a resource is required"))
    }
}

/// Keys are dropped: early releases of Terraform wrote them in dependencies.
impl FromStr for BlockAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        text.parse::<InstanceAddress>().map(|instance| instance.block())
    }
}

impl FromStr for ModuleAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text.is_empty() {
            return Ok(ModuleAddress::default());
        }
        parse(text, |steps| match split_module(steps)? {
            (module, []) => Ok(module),
            _ => Err("a module is written module.NAME"),
        })
    }
}

impl FromStr for ProviderAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        const RULE: &str = "a provider is written provider[\"HOST/NAMESPACE/NAME\"]";
        parse(text, |steps| {
            let (module, rest) = split_module(steps)?;
            let [Step::Attr(word), Step::Index(source), rest @ ..] = rest else { return Err(RULE) };
            if &**word != "provider" {
                return Err(RULE);
            }
            let source = source.as_str().ok_or(RULE)?;
            let alias = match rest {
                [] => None,
                [Step::Attr(alias)] => Some(alias.clone()),
                _ => return Err("a provider with an instance key is not supported"),
            };
            let source = source.parse().map_err(|_| RULE)?;
            Ok(ProviderAddress { module: module.path(), source, alias })
        })
    }
}

fn parse<T>(
    text: &str,
    build: impl Fn(&[Step]) -> Result<T, &'static str>,
) -> Result<T, AddressError> {
    steps(text.trim()).and_then(|steps| build(&steps)).map_err(|rule| AddressError::new(text, rule))
}

fn steps(mut rest: &str) -> Result<Vec<Step>, &'static str> {
    const KEY_RULE: &str = "a key is written [0] or [\"name\"]; the shell may have removed quotes";
    let mut steps = Vec::new();
    loop {
        let is_name =
            |c: char| !c.is_whitespace() && (!c.is_ascii_punctuation() || "_-".contains(c));
        let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
        if name.is_empty() {
            return Err("a name is missing");
        }
        steps.push(Step::Attr(name.into()));
        rest = after;
        while let Some(inside) = rest.strip_prefix('[') {
            let (key, after) = key(inside.trim_start()).ok_or(KEY_RULE)?;
            steps.push(Step::Index(key));
            rest = after.trim_start().strip_prefix(']').ok_or(KEY_RULE)?;
        }
        if rest.is_empty() {
            return Ok(steps);
        }
        rest = rest.strip_prefix('.').ok_or("names are separated by dots")?;
    }
}

/// The number or quoted string at the start of `text`, and what follows it.
fn key(text: &str) -> Option<(Value, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        return Some((Value::number(digits.parse::<u64>().ok()?), rest));
    };
    let mut key = String::new();
    loop {
        let code =
            |digits: usize| char::from_u32(u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?);
        let (c, length) = match rest.as_bytes() {
            [b'"', ..] => return Some((Value::string(key), &rest[1..])),
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'u', ..] => (code(4)?, 6),
            [b'\\', b'U', ..] => (code(8)?, 10),
            [b'\\', c @ (b'"' | b'\\'), ..] => (char::from(*c), 2),
            [b'\\', ..] => return None,
            [c @ (b'$' | b'%'), again, b'{', ..] if c == again => (char::from(*c), 2),
            _ => rest.chars().next().map(|c| (c, c.len_utf8()))?,
        };
        key.push(c);
        rest = &rest[length..];
    }
}
