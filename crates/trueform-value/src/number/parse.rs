//! Reading numbers from text.

use std::str::FromStr;

use num_bigint::BigUint;

use super::float::Float;
use super::{MAX_EXPONENT, Number, NumberError, Repr, TEXT_PRECISION};

/// Digits past this many are far below the last bit, and only break a tie.
const MAX_DIGITS: usize = 2000;

/// Accepts a sign, then `Inf`, `inf`, or decimal digits with an optional point and an optional
/// exponent of ten (`e`) or of two (`p`).
impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        let negative = text.starts_with('-');
        if let Ok(value) = text.parse::<i64>()
            && (value != 0 || !negative)
        {
            return Ok(Self(Repr::Small { value, precision: TEXT_PRECISION }));
        }
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if matches!(unsigned, "Inf" | "inf") {
            return Ok(Self::infinity(negative));
        }
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E', 'p', 'P']) {
            Some((mantissa, exponent)) => {
                (mantissa, exponent.parse::<i64>().map_err(|_| NumberError::Syntax)?)
            }
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(NumberError::Syntax);
        }
        let (integer, dropped) = leading_digits(digits.trim_start_matches('0'));
        if integer.bits() == 0 {
            return Ok(Self::pack(Float::new(negative, integer, 0, TEXT_PRECISION)));
        }
        let (twos, tens) =
            if unsigned.contains(['p', 'P']) { (exponent, 0) } else { (0, exponent) };
        let tens = tens.saturating_add(dropped as i64 - fraction.len() as i64);
        if tens.unsigned_abs().max(twos.unsigned_abs()) > 2 * MAX_EXPONENT.unsigned_abs() {
            return Err(NumberError::OutOfRange);
        }
        let exact = Float::new(negative, integer, twos + tens, u32::MAX);
        let fives = BigUint::from(5u8).pow(tens.unsigned_abs() as u32);
        let fives = Float::new(false, fives, 0, u32::MAX);
        Self::checked(match tens {
            ..0 => exact.divide(&fives, TEXT_PRECISION),
            _ => exact.multiply(&fives, TEXT_PRECISION),
        })
    }
}

/// The first digits as an integer, and how many were left off.
fn leading_digits(digits: &str) -> (BigUint, usize) {
    let significant = digits.trim_end_matches('0');
    let kept = &significant[..significant.len().min(MAX_DIGITS)];
    let integer = BigUint::parse_bytes(kept.as_bytes(), 10).unwrap_or_default();
    let dropped = digits.len() - kept.len();
    if kept.len() < significant.len() {
        (integer * 10u8 + 1u8, dropped - 1)
    } else {
        (integer, dropped)
    }
}
