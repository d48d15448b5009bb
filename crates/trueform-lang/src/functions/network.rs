//! Functions on address prefixes in CIDR notation.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use num_bigint::BigInt;
use trueform_value::Type;

use super::signature::{Call, NUMBER, Outcome, STRING, bad_argument};
use super::{Library, string, strings};

/// Terraform's own limit on each extension in `cidrsubnets`.
const WIDEST_EXTENSION: i64 = 32;

pub(super) fn declare(library: &mut Library) {
    library.fixed("cidrhost", &[STRING, NUMBER], Type::String, cidrhost);
    library.fixed("cidrnetmask", &[STRING], Type::String, cidrnetmask);
    library.fixed("cidrsubnet", &[STRING, NUMBER, NUMBER], Type::String, cidrsubnet);
    library.fixed("cidrsubnets", &[STRING], Type::list(Type::String), cidrsubnets).rest(NUMBER);
}

struct Prefix {
    first: BigInt,
    /// 32 or 128.
    address_bits: u32,
    host_bits: u32,
}

impl Prefix {
    fn of(call: &Call) -> Outcome<Self> {
        Self::parse(call.text(0)).ok_or_else(|| {
            bad_argument(0, format!("{} is not a prefix like \"10.0.0.0/16\"", call.shown(0)))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        // Rust's integers would parse with a sign.
        if text.contains('+') {
            return None;
        }
        let (address, length) = text.split_once('/')?;
        // Leading zeros are allowed, and do not mean octal.
        let fields = address.split_inclusive(['.', ':']).map(|mut field| {
            while field.starts_with('0') && field[1..].starts_with(|c: char| c.is_ascii_hexdigit())
            {
                field = &field[1..];
            }
            field
        });
        let (bits, address_bits) = match fields.collect::<String>().parse().ok()? {
            IpAddr::V4(address) => (u128::from(address.to_bits()), 32u32),
            IpAddr::V6(address) => (address.to_bits(), 128),
        };
        let host_bits = address_bits.checked_sub(length.parse().ok()?)?;
        Some(Self { first: BigInt::from(bits) >> host_bits << host_bits, address_bits, host_bits })
    }

    fn size(&self) -> BigInt {
        BigInt::from(1) << self.host_bits
    }

    /// The host bits that are left after the prefix is extended by argument `at`.
    fn extended(&self, call: &Call, at: usize) -> Outcome<u32> {
        let left = u32::try_from(call.integer(at)?)
            .ok()
            .and_then(|extra_bits| self.host_bits.checked_sub(extra_bits));
        left.ok_or_else(|| bad_argument(at, "the address has no room for that many more bits"))
    }

    /// The address at `offset`, and the length of a prefix that leaves `host_bits`.
    fn at(&self, offset: BigInt, host_bits: u32) -> (IpAddr, u32) {
        let bits = u128::try_from(&self.first + offset).unwrap_or_default();
        let address = match self.address_bits {
            32 => IpAddr::V4(Ipv4Addr::from_bits(bits as u32)),
            _ => Ipv6Addr::from_bits(bits).to_canonical(),
        };
        (address, if address.is_ipv4() { 32u32 } else { 128 }.saturating_sub(host_bits))
    }

    fn subnet(&self, offset: BigInt, host_bits: u32) -> String {
        let (address, length) = self.at(offset, host_bits);
        format!("{address}/{length}")
    }
}

fn whole(call: &Call, at: usize) -> Outcome<BigInt> {
    call.number(at)?.to_integer().ok_or_else(|| bad_argument(at, "a whole number is required"))
}

fn cidrhost(call: &mut Call) -> Outcome {
    let prefix = Prefix::of(call)?;
    let number = whole(call, 1)?;
    let offset = if number < BigInt::ZERO { prefix.size() + number } else { number };
    if !(BigInt::ZERO..prefix.size()).contains(&offset) {
        return Err(bad_argument(1, format!("{} has no such host", call.shown(0))));
    }
    string(prefix.at(offset, 0).0.to_string())
}

fn cidrnetmask(call: &mut Call) -> Outcome {
    let prefix = Prefix::of(call)?;
    if prefix.address_bits != 32 {
        return Err(bad_argument(0, "only an IPv4 prefix has a netmask"));
    }
    string(Ipv4Addr::from_bits(u32::MAX.unbounded_shl(prefix.host_bits)).to_string())
}

fn cidrsubnet(call: &mut Call) -> Outcome {
    let prefix = Prefix::of(call)?;
    let host_bits = prefix.extended(call, 1)?;
    let offset = whole(call, 2)? << host_bits;
    if !(BigInt::ZERO..prefix.size()).contains(&offset) {
        return Err(bad_argument(2, format!("it does not fit in {} bits", call.shown(1))));
    }
    string(prefix.subnet(offset, host_bits))
}

fn cidrsubnets(call: &mut Call) -> Outcome {
    let prefix = Prefix::of(call)?;
    let mut subnets = Vec::new();
    let mut used = BigInt::ZERO;
    for at in 1..call.values.len() {
        if !(1..=WIDEST_EXTENSION).contains(&call.integer(at)?) {
            return Err(bad_argument(at, format!("it must be from 1 to {WIDEST_EXTENSION}")));
        }
        if prefix.first == BigInt::ZERO {
            return Err(bad_argument(0, "as in Terraform, the address cannot be all zeros"));
        }
        let host_bits = prefix.extended(call, at)?;
        let size = BigInt::from(1) << host_bits;
        let offset: BigInt = (used + &size - 1) >> host_bits << host_bits;
        used = &offset + size;
        if used > prefix.size() {
            return Err(bad_argument(at, "no room is left for a subnet of that size"));
        }
        subnets.push(prefix.subnet(offset, host_bits));
    }
    Ok(strings(subnets))
}
