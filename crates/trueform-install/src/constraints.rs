//! Version constraints, such as `>= 1.2, != 1.4.0`. They are not Cargo's: a bare version is exact.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use semver::Version;

/// Conditions that a version must all meet. With none, any release will do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints(BTreeSet<(Version, Operator)>);

/// In the order in which a lock file must list the conditions on one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Above,
    AtLeast,
    Exactly,
    SameMinor,
    SameMajor,
    AtMost,
    Below,
    Not,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [(&str, Operator); 8] = [
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("!=", Operator::Not),
    ("~>", Operator::SameMinor),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Exactly),
    ("", Operator::Exactly),
];

impl Constraints {
    /// Reads a module's `version` or a `required_version`. There, unlike for a provider, Terraform
    /// lets `~> 1` allow 2.0.0.
    pub fn of_module(text: &str) -> Result<Self, ConstraintError> {
        let widen =
            |part: &str| if part.contains('.') { part.into() } else { part.replace("~>", ">=") };
        text.split(',').map(widen).collect::<Vec<String>>().join(",").parse()
    }

    /// Whether `version` meets every condition. A pre-release must be asked for exactly.
    pub fn allows(&self, version: &Version) -> bool {
        let meets = |(bound, operator): &(Version, Operator)| {
            let order = version.cmp_precedence(bound);
            let same_major = order.is_ge() && version.major == bound.major;
            match operator {
                Operator::Above => order.is_gt(),
                Operator::AtLeast => order.is_ge(),
                Operator::Exactly => order.is_eq(),
                Operator::SameMinor => same_major && version.minor == bound.minor,
                Operator::SameMajor => same_major,
                Operator::AtMost => order.is_le(),
                Operator::Below => order.is_lt(),
                Operator::Not => order.is_ne(),
            }
        };
        (self.is_exact() || version.pre.is_empty()) && self.0.iter().all(meets)
    }

    /// Whether it names one version.
    pub(crate) fn is_exact(&self) -> bool {
        self.0.iter().any(|(_, operator)| *operator == Operator::Exactly)
    }

    /// Adds the conditions of `other`.
    pub fn merge(&mut self, other: Constraints) {
        self.0.extend(other.0);
    }

    /// Whether there is no condition.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A condition that could not be read.
#[derive(Debug)]
pub struct ConstraintError(String);

impl fmt::Display for ConstraintError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not a version constraint such as \"1.2.3\" or \"~> 1.2\"", self.0)
    }
}

impl std::error::Error for ConstraintError {}

impl FromStr for Constraints {
    type Err = ConstraintError;

    fn from_str(text: &str) -> Result<Self, ConstraintError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let parse = |part| condition(part).ok_or_else(|| ConstraintError(part.to_owned()));
        text.split(',').map(str::trim).map(parse).collect::<Result<_, _>>().map(Self)
    }
}

fn condition(text: &str) -> Option<(Version, Operator)> {
    let (rest, operator) = SYMBOLS
        .iter()
        .find_map(|&(symbol, operator)| Some((text.strip_prefix(symbol)?, operator)))?;
    let rest = rest.trim_start();
    let rest = rest.strip_prefix('v').unwrap_or(rest);
    let (numbers, suffix) = rest.split_at(rest.find(['-', '+']).unwrap_or(rest.len()));
    let numbers: Vec<u64> = numbers.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
    let full = match numbers[..] {
        [major] => format!("{major}.0.0{suffix}"),
        [major, minor] => format!("{major}.{minor}.0{suffix}"),
        [major, minor, patch] => format!("{major}.{minor}.{patch}{suffix}"),
        _ => return None,
    };
    let loose = operator == Operator::SameMinor && numbers.len() < 3;
    Some((full.parse().ok()?, if loose { Operator::SameMajor } else { operator }))
}

/// The normal form, which is the only one that Terraform accepts in a lock file.
impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, (version, operator)) in self.0.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { ", " })?;
            match (operator, SYMBOLS.iter().find(|(_, known)| known == operator)) {
                (Operator::Exactly, _) => write!(f, "{version}")?,
                (_, Some((symbol, _))) => write!(f, "{symbol} {version}")?,
                (_, None) => {
                    let dash = if version.pre.is_empty() { "" } else { "-" };
                    write!(f, "~> {}.{}{dash}{}", version.major, version.minor, version.pre)?;
                }
            }
        }
        Ok(())
    }
}

/// A version as people tag them, such as `v1.2`, `1.02.3` or `2.0rc1`. Parts after the third must
/// be zero.
pub(crate) fn loose_version(text: &str) -> Option<Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (numbers, suffix) = text.split_at(end);
    let mut numbers: Vec<u64> =
        numbers.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
    numbers.resize(numbers.len().max(3), 0);
    let [major, minor, patch, rest @ ..] = &numbers[..] else { return None };
    if rest.iter().any(|part| *part != 0) {
        return None;
    }
    let dash = if suffix.starts_with(char::is_alphabetic) { "-" } else { "" };
    format!("{major}.{minor}.{patch}{dash}{suffix}").parse().ok()
}
