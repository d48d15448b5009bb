//! Writing numbers in decimal.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigUint;

use super::float::Float;
use super::{Number, Repr};

/// How [`Number::format`] lays out digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `%f`: the precision counts digits after the point.
    Plain,
    /// `%e`: the precision counts digits after the point.
    Scientific,
    /// `%g`: plain unless the exponent is large; the precision counts significant digits.
    General,
}

impl Number {
    /// At most `digits` significant digits, as `%.Ng` writes them.
    pub fn significant(&self, digits: usize) -> String {
        self.format(Notation::General, Some(digits))
    }

    /// The number in decimal. With no `precision`, it has the fewest digits that identify it.
    pub fn format(&self, notation: Notation, precision: Option<usize>) -> String {
        let sign = if self.is_sign_negative() { "-" } else { "" };
        let Some(float) = self.finite() else {
            return if sign.is_empty() { "+Inf" } else { "-Inf" }.to_owned();
        };
        let mut decimal = match precision {
            Some(_) => Decimal::exact(&float.mantissa, float.exponent),
            None => Decimal::shortest(&float),
        };
        let precision = precision.map(|digits| digits as i64);
        if let Some(digits) = precision {
            decimal.round(match notation {
                Notation::Plain => decimal.point + digits,
                Notation::Scientific => 1 + digits,
                Notation::General => digits.max(1),
            });
        }
        let plain_below = precision.map_or(6, |digits| digits.max(1));
        let text = match notation {
            Notation::Plain => decimal.plain(precision),
            Notation::Scientific => decimal.scientific(precision),
            Notation::General if (-4..plain_below).contains(&(decimal.point - 1)) => {
                decimal.plain(None)
            }
            Notation::General => decimal.scientific(None),
        };
        format!("{sign}{text}")
    }
}

/// The fewest digits that identify the number, and never an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Repr::Small { value, precision } if precision >= 64 || value.abs_diff(0) < 1 << 53 => {
                write!(f, "{value}")
            }
            _ => f.write_str(&self.format(Notation::Plain, None)),
        }
    }
}

/// Orders two numbers of one sign, neither zero, by their shortest decimals.
pub(super) fn compare_printed(a: &Float, b: &Float) -> Ordering {
    let order = Decimal::shortest(a).cmp(&Decimal::shortest(b));
    if a.negative { order.reverse() } else { order }
}

/// `0.DIGITS` times ten to the `point`. The digits are ASCII, and neither end is a zero.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Decimal {
    point: i64,
    digits: Vec<u8>,
}

impl Decimal {
    /// `mantissa` times 2 to the `exponent`.
    fn exact(mantissa: &BigUint, exponent: i64) -> Self {
        let scaled = match exponent {
            0.. => mantissa << exponent,
            _ => mantissa * BigUint::from(5u8).pow(exponent.unsigned_abs() as u32),
        };
        let digits = scaled.to_string().into_bytes();
        let mut decimal = Self { point: digits.len() as i64 + exponent.min(0), digits };
        decimal.trim();
        decimal
    }

    /// The fewest digits that lie within half a unit of the float's last place.
    fn shortest(float: &Float) -> Self {
        let mut decimal = Self::exact(&float.mantissa, float.exponent);
        if float.is_zero() {
            return decimal;
        }
        let shift = u64::from(float.precision) + 1 - float.mantissa.bits();
        let halves = &float.mantissa << shift;
        let exponent = float.exponent - shift as i64;
        let low = Self::exact(&(&halves - 1u8), exponent);
        let high = Self::exact(&(&halves + 1u8), exponent);
        // A bound itself reads back as this float only if ties round to it.
        let bounds_count = !halves.bit(1);
        for length in 1..=decimal.digits.len() {
            let at = length as i64 - 1;
            let below = low.digit(at);
            let digit = decimal.digit(at);
            let above = high.digit(at);
            let can_cut = below != digit || (bounds_count && length == low.digits.len());
            let can_raise =
                digit != above && (bounds_count || digit + 1 < above || length < high.digits.len());
            match (can_cut, can_raise) {
                (false, false) => continue,
                (true, true) => decimal.round(length as i64),
                (_, raise) => decimal.shorten(length, raise),
            }
            break;
        }
        decimal
    }

    fn digit(&self, at: i64) -> u8 {
        usize::try_from(at).ok().and_then(|at| self.digits.get(at)).map_or(b'0', |&digit| digit)
    }

    /// Keeps `length` digits, rounding half to even.
    fn round(&mut self, length: i64) {
        let Ok(kept) = usize::try_from(length) else { return };
        let next = self.digit(length);
        let tie = next == b'5' && kept + 1 == self.digits.len();
        self.shorten(kept, if tie { self.digit(length - 1) % 2 == 1 } else { next >= b'5' });
    }

    fn shorten(&mut self, length: usize, raise: bool) {
        if length >= self.digits.len() {
            return;
        }
        self.digits.truncate(length);
        if raise {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => *self = Self { point: self.point + 1, digits: vec![b'1'] },
            }
        }
        self.trim();
    }

    fn trim(&mut self) {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        if self.digits.is_empty() {
            self.point = 0;
        }
    }

    fn text(&self, places: std::ops::Range<i64>) -> String {
        places.map(|at| char::from(self.digit(at))).collect()
    }

    fn fraction(&self, from: i64, places: Option<i64>) -> String {
        match places.unwrap_or(self.digits.len() as i64 - from) {
            ..=0 => String::new(),
            places => format!(".{}", self.text(from..from + places)),
        }
    }

    fn plain(&self, places: Option<i64>) -> String {
        let whole = if self.point > 0 { self.text(0..self.point) } else { "0".to_owned() };
        whole + &self.fraction(self.point, places)
    }

    fn scientific(&self, places: Option<i64>) -> String {
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        format!("{}{}e{exponent:+03}", self.text(0..1), self.fraction(1, places))
    }
}
