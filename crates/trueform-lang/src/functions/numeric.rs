//! Functions on numbers.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use trueform_value::{Number, Type, Value, convert};

use super::signature::{ANY, Call, Failure, NUMBER, Outcome, bad_argument};
use super::{Library, is_sequence};
use crate::limits::Exceeded;

/// More digits than this, in any base, are out of a number's range.
const MOST_DIGITS: usize = 1 << 16;

pub(super) fn declare(library: &mut Library) {
    let mut unary = |name, body| {
        library.fixed(name, &[NUMBER], Type::Number, body);
    };
    unary("ceil", |call| Ok(Value::number(call.number(0)?.ceil())));
    unary("floor", |call| Ok(Value::number(call.number(0)?.floor())));
    unary("signum", |call| Ok(Value::number(call.integer(0)?.signum())));
    library.fixed("abs", &[NUMBER.marked()], Type::Number, |call| {
        Ok(Value::number(call.number(0)?.abs()).with_marks(call.values[0].marks()))
    });
    library.fixed("log", &[NUMBER, NUMBER], Type::Number, |call| {
        inexact(call, |number, base| ln(number) / ln(base))
    });
    library.fixed("pow", &[NUMBER, NUMBER], Type::Number, |call| inexact(call, power));
    library.fixed("max", &[], Type::Number, |call| extreme(call, Ordering::Greater)).rest(NUMBER);
    library.fixed("min", &[], Type::Number, |call| extreme(call, Ordering::Less)).rest(NUMBER);
    library.computed("parseint", &[ANY, NUMBER], parseint_type, parseint);
    library.fixed("sum", &[ANY], Type::Number, sum);
}

/// Computes in 64-bit floats, as Terraform does for these functions.
fn inexact(call: &Call, compute: fn(f64, f64) -> f64) -> Outcome {
    let float = |at| {
        let number = call.number(at)?;
        let fits = Some(number.to_f64()).filter(|float| float.is_finite() || number.is_infinite());
        fits.ok_or_else(|| bad_argument(at, "it is too large for a 64-bit float"))
    };
    let result = Number::from_f64(compute(float(0)?, float(1)?));
    Ok(Value::number(result.ok_or("the result is not a real number")?))
}

/// The platform's logarithm may differ in the last bit from one machine to the next.
fn ln(x: f64) -> f64 {
    libm::log(x)
}

/// The exponential, rounded as Terraform's is on x86-64: the Taylor series of a sixteenth of the
/// reduced argument, squared four times. `x` must not overflow it.
fn exp(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 0.693_147_180_559_663;
    const LN_2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    let twos = (x * std::f64::consts::LOG2_E).round_ties_even();
    let small = libm::fma(-twos, LN_2_LOW, libm::fma(-twos, LN_2_HIGH, x)) / 16.0;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let series =
        factorials.iter().fold(0.0, |sum, factorial| libm::fma(sum, small, 1.0 / factorial));
    let less_one = (0..3).fold(series * small, |term, _| term * (term + 2.0));
    libm::ldexp(libm::fma(less_one, less_one + 2.0, 1.0), twos as i32)
}

/// Terraform's result is not the correctly rounded power. It comes of repeated squaring for the
/// whole part of the exponent, with the binary exponent kept apart, and the digits show that.
fn power(base: f64, exponent: f64) -> f64 {
    let ordinary = base.is_finite() && base != 0.0 && exponent.abs() < 2f64.powi(63);
    if !ordinary || (base < 0.0 && exponent.fract() != 0.0) {
        return libm::pow(base, exponent);
    }
    if exponent.abs() == 0.5 {
        return if exponent > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    let mut whole = exponent.abs().trunc() as u64;
    let mut fraction = exponent.abs().fract();
    if fraction > 0.5 {
        whole += 1;
        fraction -= 1.0;
    }
    let mut result = if fraction == 0.0 { 1.0 } else { exp(fraction * ln(base)) };
    let mut scale = 0i32;
    let (mut square, mut square_scale) = libm::frexp(base);
    while whole != 0 {
        if whole & 1 == 1 {
            result *= square;
            scale = scale.saturating_add(square_scale);
        }
        let (mantissa, shift) = libm::frexp(square * square);
        square = mantissa;
        square_scale = square_scale.saturating_mul(2).saturating_add(shift);
        whole >>= 1;
    }
    if exponent < 0.0 {
        libm::ldexp(1.0 / result, scale.saturating_neg())
    } else {
        libm::ldexp(result, scale)
    }
}

fn extreme(call: &Call, beyond: Ordering) -> Outcome {
    let numbers = call.values.iter().filter_map(Value::as_number);
    let found =
        numbers.reduce(|best, next| if next.exact_cmp(best) == beyond { next } else { best });
    Ok(Value::number(found.ok_or("it needs at least one number")?.clone()))
}

fn parseint_type(arguments: &[Value]) -> Outcome<Type> {
    match arguments[0].ty() {
        Type::String => Ok(Type::Number),
        _ => Err(bad_argument(0, "a string is required")),
    }
}

fn parseint(call: &mut Call) -> Outcome {
    let base = u8::try_from(call.integer(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| bad_argument(1, "the base must be from 2 to 62"))?;
    let digit = |byte: u8| match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'a'..=b'z' => Some(byte - b'a' + 10),
        b'A'..=b'Z' => Some(byte - b'A' + if base > 36 { 36 } else { 10 }),
        _ => None,
    };
    let text = call.text(0);
    let sign = if text.starts_with('-') { Sign::Minus } else { Sign::Plus };
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if digits.len() > MOST_DIGITS {
        return Err(Exceeded::NumberRange.into());
    }
    let integer = (digits.bytes().map(digit).collect::<Option<Vec<_>>>())
        .filter(|digits| !digits.is_empty())
        .and_then(|digits| BigInt::from_radix_be(sign, &digits, base.into()))
        .ok_or_else(|| {
            bad_argument(0, format!("{} is not an integer in that base", call.shown(0)))
        })?;
    Ok(Value::number(Number::from_integer(integer)?))
}

fn sum(call: &mut Call) -> Outcome {
    let collection = &call.values[0];
    if !is_sequence(collection.ty()) || call.items(0).is_empty() {
        return Err(bad_argument(0, "a list, set or tuple with at least one number is required"));
    }
    if !collection.is_wholly_known() {
        return Ok(call.unknown());
    }
    let number = |item| {
        let unusable = || bad_argument(0, "every element must be a number");
        let number = convert(item, &Type::Number)
            .map_err(|why| Failure::unless_past_limit(&why, unusable()))?;
        number.as_number().cloned().ok_or_else(unusable)
    };
    let mut total = number(&call.items(0)[0])?;
    for item in &call.items(0)[1..] {
        total = total.plus(&number(item)?)?;
    }
    Ok(Value::number(total))
}
