//! Finite binary floats of any precision.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{ToPrimitive, Zero};

/// `mantissa` times 2 to the `exponent`. The mantissa is odd and at most `precision` bits long, or
/// else both it and the exponent are zero.
#[derive(Clone)]
pub(super) struct Float {
    pub(super) negative: bool,
    pub(super) mantissa: BigUint,
    pub(super) exponent: i64,
    pub(super) precision: u32,
}

impl Float {
    /// Rounds half to even.
    pub(super) fn new(negative: bool, mantissa: BigUint, exponent: i64, precision: u32) -> Self {
        let excess = mantissa.bits().saturating_sub(precision.into());
        let mantissa = shift_rounding(mantissa, excess);
        let Some(zeros) = mantissa.trailing_zeros() else {
            return Self { negative, mantissa, exponent: 0, precision };
        };
        let exponent = exponent + (excess + zeros) as i64;
        Self { negative, mantissa: mantissa >> zeros, exponent, precision }
    }

    pub(super) fn from_integer(value: BigInt, precision: u32) -> Self {
        let (sign, magnitude) = value.into_parts();
        Self::new(sign == Sign::Minus, magnitude, 0, precision)
    }

    pub(super) fn is_zero(&self) -> bool {
        self.mantissa.is_zero()
    }

    /// The least `n` for which the absolute value is below 2 to the `n`; 0 for zero.
    pub(super) fn magnitude(&self) -> i64 {
        self.exponent + self.mantissa.bits() as i64
    }

    pub(super) fn negated(&self) -> Self {
        Self { negative: !self.negative, ..self.clone() }
    }

    /// The integer part.
    pub(super) fn truncated(&self) -> BigInt {
        self.scaled(0)
    }

    /// The value in units of 2 to the `exponent`, rounded toward zero.
    fn scaled(&self, exponent: i64) -> BigInt {
        let shift = self.exponent - exponent;
        let magnitude = if shift >= 0 { &self.mantissa << shift } else { &self.mantissa >> -shift };
        BigInt::from_biguint(if self.negative { Sign::Minus } else { Sign::Plus }, magnitude)
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        self.scaled(exponent).cmp(&other.scaled(exponent))
    }

    pub(super) fn add(&self, other: &Self, precision: u32) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let (sign, sum) = (self.scaled(exponent) + other.scaled(exponent)).into_parts();
        let negative = sign == Sign::Minus || (self.negative && other.negative);
        Self::new(negative, sum, exponent, precision)
    }

    pub(super) fn multiply(&self, other: &Self, precision: u32) -> Self {
        let product = &self.mantissa * &other.mantissa;
        let exponent = self.exponent + other.exponent;
        Self::new(self.negative != other.negative, product, exponent, precision)
    }

    /// `other` must not be zero.
    pub(super) fn divide(&self, other: &Self, precision: u32) -> Self {
        let shift = u64::from(precision) + 2 + other.mantissa.bits();
        let dividend = &self.mantissa << shift;
        let quotient = &dividend / &other.mantissa;
        // A last bit that stands for the remainder keeps an inexact quotient from looking like a tie.
        let inexact = &quotient * &other.mantissa != dividend;
        let mantissa = (quotient << 1u8) + u8::from(inexact);
        let exponent = self.exponent - other.exponent - shift as i64 - 1;
        Self::new(self.negative != other.negative, mantissa, exponent, precision)
    }

    pub(super) fn to_f64(&self) -> f64 {
        const LEAST_EXPONENT: i64 = -1074;
        let unit = (self.magnitude() - i64::from(f64::MANTISSA_DIGITS)).max(LEAST_EXPONENT);
        let shift = unit - self.exponent;
        let units = match u64::try_from(shift) {
            Ok(excess) => shift_rounding(self.mantissa.clone(), excess),
            Err(_) => &self.mantissa << -shift,
        };
        // The mantissa's leading bit, or a carry out of it, adds itself to the exponent field.
        let field = (unit - LEAST_EXPONENT).min(0x7ff) as u64;
        let bits = (field << 52) + units.to_u64().unwrap_or(0);
        let magnitude =
            if self.is_zero() { 0.0 } else { f64::from_bits(bits.min(f64::INFINITY.to_bits())) };
        if self.negative { -magnitude } else { magnitude }
    }
}

/// `value` divided by 2 to the `bits`, rounded half to even.
fn shift_rounding(value: BigUint, bits: u64) -> BigUint {
    if bits == 0 {
        return value;
    }
    let tie = value.trailing_zeros() == Some(bits - 1);
    let up = value.bit(bits - 1) && (!tie || value.bit(bits));
    (value >> bits) + u8::from(up)
}
