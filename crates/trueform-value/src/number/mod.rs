//! Numbers: binary floats that carry their own precision and round half to even.

mod arithmetic;
mod decimal;
mod float;
mod parse;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::ToPrimitive;

pub use decimal::Notation;
use float::Float;

/// Bits of mantissa in a number that was read from text.
const TEXT_PRECISION: u32 = 512;
/// Bits of mantissa in a number that was made from a machine integer.
const INTEGER_PRECISION: u32 = 64;
/// A finite number other than zero lies between 2 to the minus this and 2 to this, which bounds
/// the cost of printing it.
const MAX_EXPONENT: i64 = 1 << 16;

/// A number of the Terraform language. It may be infinite or minus zero, but is never NaN.
///
/// Two numbers are equal when they are the same integer or print alike, so the 53-bit `0.1` that a
/// provider sends equals the 512-bit `0.1` in a configuration. `Ord` agrees with that equality;
/// [`Number::exact_cmp`] does not.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// Every integer that fits, except minus zero. `value` is exact at `precision`.
    Small {
        value: i64,
        precision: u32,
    },
    Finite(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

/// Why a number could not be read or computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    /// The text is not a number.
    Syntax,
    /// The result is too far from 1 to be held.
    OutOfRange,
    /// The operation has no result, such as zero divided by zero.
    Undefined,
}

impl fmt::Display for NumberError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Syntax => "a number is required",
            Self::OutOfRange => "the number is outside the supported range, 1e-19728 to 1e19728",
            Self::Undefined => "the result is not a number",
        })
    }
}

impl std::error::Error for NumberError {}

impl Number {
    /// The same value with 53 bits of precision, or `None` for NaN.
    pub fn from_f64(value: f64) -> Option<Self> {
        if value.is_nan() {
            return None;
        }
        let negative = value.is_sign_negative();
        if value.is_infinite() {
            return Some(Self::infinity(negative));
        }
        let (mantissa, exponent, _) = num_traits::Float::integer_decode(value);
        let float = Float::new(negative, mantissa.into(), exponent.into(), f64::MANTISSA_DIGITS);
        Some(Self::pack(float))
    }

    /// The integer exactly, with as much precision as that takes.
    pub fn from_integer(value: BigInt) -> Result<Self, NumberError> {
        let (sign, magnitude) = value.into_parts();
        let bits = u32::try_from(magnitude.bits()).map_err(|_| NumberError::OutOfRange)?;
        Self::checked(Float::new(sign == Sign::Minus, magnitude, 0, bits.max(INTEGER_PRECISION)))
    }

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small { value, .. } => Some(value),
            _ => self.to_integer()?.to_i64(),
        }
    }

    /// The value, if it is an integer that fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.to_i128()?.try_into().ok()
    }

    /// The value, if it is an integer that fits.
    pub fn to_i128(&self) -> Option<i128> {
        match self.0 {
            Repr::Small { value, .. } => Some(value.into()),
            _ => self.to_integer()?.to_i128(),
        }
    }

    /// The value, if it is an integer that fits.
    pub fn to_u128(&self) -> Option<u128> {
        self.to_integer()?.to_u128()
    }

    /// The value, if it is an integer.
    pub fn to_integer(&self) -> Option<BigInt> {
        if !self.is_integer() {
            return None;
        }
        Some(self.finite()?.truncated())
    }

    /// The nearest `f64`, which is infinite if the number is too large.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Finite(float) => float.to_f64(),
            Repr::Infinite { negative: false } => f64::INFINITY,
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
        }
    }

    /// The value, if an `f64` holds it without rounding.
    pub fn to_exact_f64(&self) -> Option<f64> {
        let nearest = self.to_f64();
        Self::from_f64(nearest)?.exact_cmp(self).is_eq().then_some(nearest)
    }

    /// Whether the number is finite and has no fraction.
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small { .. } => true,
            Repr::Finite(float) => float.exponent >= 0,
            Repr::Infinite { .. } => false,
        }
    }

    /// Whether the number is one of the two infinities.
    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    /// Whether the number is zero or minus zero.
    pub fn is_zero(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value == 0,
            Repr::Finite(float) => float.is_zero(),
            Repr::Infinite { .. } => false,
        }
    }

    /// Whether the number prints with a minus sign, as minus zero does.
    pub fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value < 0,
            Repr::Finite(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    /// Compares the binary values, as `<` and `>` do in the language.
    pub fn exact_cmp(&self, other: &Self) -> Ordering {
        if let (Some(a), Some(b)) = (self.small(), other.small()) {
            return a.cmp(&b);
        }
        let rank = |number: &Self| match number.0 {
            Repr::Infinite { negative: true } => -1,
            Repr::Infinite { negative: false } => 1,
            _ => 0,
        };
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => rank(self).cmp(&rank(other)),
        }
    }

    /// Whether the two have the same bits and precision, and so act alike in every calculation.
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        self.precision() == other.precision()
            && self.is_sign_negative() == other.is_sign_negative()
            && self.exact_cmp(other).is_eq()
    }

    /// Roughly the digits that the exponent adds to the number when it is written out.
    pub(crate) fn excess_digits(&self) -> u64 {
        match &self.0 {
            Repr::Finite(float) => float.magnitude().unsigned_abs() * 3 / 10,
            Repr::Small { .. } | Repr::Infinite { .. } => 0,
        }
    }

    fn infinity(negative: bool) -> Self {
        Self(Repr::Infinite { negative })
    }

    fn checked(float: Float) -> Result<Self, NumberError> {
        if float.magnitude().abs() > MAX_EXPONENT {
            return Err(NumberError::OutOfRange);
        }
        Ok(Self::pack(float))
    }

    fn pack(float: Float) -> Self {
        let minus_zero = float.negative && float.is_zero();
        let short_integer = float.exponent >= 0 && float.magnitude() <= 64 && !minus_zero;
        match short_integer.then(|| float.truncated().to_i64()).flatten() {
            Some(value) => Self(Repr::Small { value, precision: float.precision }),
            None => Self(Repr::Finite(Arc::new(float))),
        }
    }

    fn small(&self) -> Option<i64> {
        match self.0 {
            Repr::Small { value, .. } => Some(value),
            _ => None,
        }
    }

    fn finite(&self) -> Option<Arc<Float>> {
        match &self.0 {
            Repr::Small { value, precision } => {
                Some(Arc::new(Float::new(*value < 0, value.unsigned_abs().into(), 0, *precision)))
            }
            Repr::Finite(float) => Some(Arc::clone(float)),
            Repr::Infinite { .. } => None,
        }
    }

    fn precision(&self) -> u32 {
        match &self.0 {
            Repr::Small { precision, .. } => *precision,
            Repr::Finite(float) => float.precision,
            Repr::Infinite { .. } => f64::MANTISSA_DIGITS,
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        // Printing keeps the order of numbers of one precision, and their order among integers.
        let comparable =
            self.precision() == other.precision() || self.is_integer() || other.is_integer();
        match (&self.0, &other.0) {
            (Repr::Finite(a), Repr::Finite(b)) if !comparable && a.negative == b.negative => {
                decimal::compare_printed(a, b)
            }
            _ => self.exact_cmp(other),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.to_i64() {
            Some(integer) => integer.hash(state),
            None if self.is_integer() => self.to_f64().to_bits().hash(state),
            None => self.to_string().hash(state),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(Repr::Small { value, precision: INTEGER_PRECISION })
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Self {
        i64::from(value).into()
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(
            |_| Self::pack(Float::new(false, value.into(), 0, INTEGER_PRECISION)),
            Self::from,
        )
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<i128> for Number {
    fn from(value: i128) -> Self {
        Self::pack(Float::new(value < 0, BigUint::from(value.unsigned_abs()), 0, TEXT_PRECISION))
    }
}

impl From<u128> for Number {
    fn from(value: u128) -> Self {
        Self::pack(Float::new(false, value.into(), 0, TEXT_PRECISION))
    }
}
