//! Addresses from text, as state files and command lines hold them.

use std::str::FromStr;

use trueform_value::{Step, Value};

use super::target::split_module;
use super::{
    AddressError, AddressFault, BlockAddress, InstanceAddress, ModuleAddress, ProviderAddress,
    Target,
};

impl FromStr for Target {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, Target::from_steps)
    }
}

impl FromStr for InstanceAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, |steps| Target::from_steps(steps)?.instance().ok_or(AddressFault::NotAResource))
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
            _ => Err(AddressFault::Module),
        })
    }
}

impl FromStr for ProviderAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, |steps| {
            let (module, rest) = split_module(steps)?;
            let [Step::Attr(word), Step::Index(source), rest @ ..] = rest else {
                return Err(AddressFault::Provider);
            };
            if &**word != "provider" {
                return Err(AddressFault::Provider);
            }
            let source = source.as_str().ok_or(AddressFault::Provider)?;
            let alias = match rest {
                [] => None,
                [Step::Attr(alias)] => Some(alias.clone()),
                _ => return Err(AddressFault::ProviderKey),
            };
            let source = source.parse().map_err(|_| AddressFault::Provider)?;
            Ok(ProviderAddress { module: module.path(), source, alias })
        })
    }
}

fn parse<T>(
    text: &str,
    build: impl Fn(&[Step]) -> Result<T, AddressFault>,
) -> Result<T, AddressError> {
    steps(text.trim())
        .and_then(|steps| build(&steps))
        .map_err(|fault| AddressError::new(text, fault))
}

fn steps(mut rest: &str) -> Result<Vec<Step>, AddressFault> {
    let mut steps = Vec::new();
    loop {
        let is_name =
            |c: char| !c.is_whitespace() && (!c.is_ascii_punctuation() || "_-".contains(c));
        let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
        if name.is_empty() {
            return Err(AddressFault::MissingName);
        }
        steps.push(Step::Attr(name.into()));
        rest = after;
        while let Some(inside) = rest.strip_prefix('[') {
            let (key, after) = key(inside.trim_start()).ok_or(AddressFault::KeySyntax)?;
            steps.push(Step::Index(key));
            rest = after.trim_start().strip_prefix(']').ok_or(AddressFault::KeySyntax)?;
        }
        if rest.is_empty() {
            return Ok(steps);
        }
        rest = rest.strip_prefix('.').ok_or(AddressFault::Separator)?;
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
