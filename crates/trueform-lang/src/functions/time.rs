//! Functions on RFC 3339 timestamps.

use std::fmt;
use std::time::SystemTime;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use trueform_value::{Type, Value};

use super::signature::{Call, Outcome, STRING, bad_argument};
use super::{Library, string};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub(super) fn declare(library: &mut Library) {
    library.fixed("formatdate", &[STRING, STRING], Type::String, formatdate);
    library.fixed("timeadd", &[STRING, STRING], Type::String, timeadd);
    library.fixed("timecmp", &[STRING, STRING], Type::Number, |call| {
        let a = argument(call, 0)?;
        let b = argument(call, 1)?;
        Ok(Value::number(a.since_epoch().cmp(&b.since_epoch()) as i32))
    });
    library.fixed("timestamp", &[], Type::String, |_| in_utc(SystemTime::now())).impure();
    library.fixed("plantimestamp", &[], Type::String, |call| {
        call.environment().plan_time.map_or_else(|| Ok(call.unknown()), in_utc)
    });
}

/// A time as the clock shows it in some zone.
pub(super) struct Timestamp {
    local: DateTime,
    offset_minutes: i64,
}

impl Timestamp {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let fits = |text: &str, shape: &str| {
            let fits = |(byte, wanted): (u8, u8)| {
                byte == wanted || (wanted == b'0' && byte.is_ascii_digit())
            };
            text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
        };
        let (local, zone) = text.split_at(text.rfind(['Z', '+', '-'])?);
        let (whole, fraction) = local.split_once('.').unwrap_or((local, "0"));
        let has_fraction =
            !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
        if !fits(whole, "0000-00-00T00:00:00") || !has_fraction || whole.ends_with("60") {
            return None;
        }
        let offset_minutes = if zone == "Z" {
            0
        } else {
            let (hours, minutes) =
                zone.get(1..).filter(|offset| fits(offset, "00:00"))?.split_once(':')?;
            let hours = hours.parse::<i64>().ok()?;
            let minutes = minutes.parse::<i64>().ok()?;
            let sign = if zone.starts_with('-') { -1 } else { 1 };
            if hours >= 24 || minutes >= 60 || zone.starts_with('Z') {
                return None;
            }
            sign * (hours * 60 + minutes)
        };
        Some(Self { local: format!("{whole}.{fraction:.9}").parse().ok()?, offset_minutes })
    }

    fn since_epoch(&self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset_minutes)
    }

    /// `utc` is what a zero offset is written as, if not in digits.
    fn zone(&self, separator: &str, utc: Option<&str>) -> String {
        let sign = if self.offset_minutes < 0 { '-' } else { '+' };
        let minutes = self.offset_minutes.abs();
        match utc {
            Some(name) if minutes == 0 => name.to_owned(),
            _ => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
        }
    }

    fn field(&self, verb: &str) -> Option<String> {
        let time = self.local;
        let month = MONTHS[time.month() as usize - 1];
        let weekday = WEEKDAYS[time.weekday().to_monday_zero_offset() as usize];
        let padded = |number: i16| format!("{number:0width$}", width = verb.len());
        Some(match verb {
            "YYYY" => padded(time.year()),
            "YY" => padded(time.year() % 100),
            "MMMM" => month.into(),
            "MMM" => month[..3].into(),
            "MM" | "M" => padded(time.month().into()),
            "DD" | "D" => padded(time.day().into()),
            "EEEE" => weekday.into(),
            "EEE" => weekday[..3].into(),
            "hh" | "h" => padded(time.hour().into()),
            "HH" | "H" => padded(((time.hour() + 11) % 12 + 1).into()),
            "AA" => if time.hour() < 12 { "AM" } else { "PM" }.into(),
            "aa" => if time.hour() < 12 { "am" } else { "pm" }.into(),
            "mm" | "m" => padded(time.minute().into()),
            "ss" | "s" => padded(time.second().into()),
            "ZZZZZ" => self.zone(":", None),
            "ZZZZ" => self.zone("", None),
            "ZZZ" => self.zone("", Some("UTC")),
            "Z" => self.zone(":", Some("Z")),
            _ => return None,
        })
    }
}

/// To the second.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let year = self.local.year();
        let rest = self.local.strftime("%m-%dT%H:%M:%S");
        let sign = if year < 0 { "-" } else { "" };
        write!(f, "{sign}{:04}-{rest}{}", year.abs(), self.zone(":", Some("Z")))
    }
}

fn argument(call: &Call, at: usize) -> Outcome<Timestamp> {
    Timestamp::parse(call.text(at)).ok_or_else(|| {
        bad_argument(at, format!("{} is not a time like \"2024-01-31T15:04:05Z\"", call.shown(at)))
    })
}

fn in_utc(time: SystemTime) -> Outcome {
    let instant = jiff::Timestamp::try_from(time).map_err(|_| "the clock is out of range")?;
    let local = jiff::tz::Offset::UTC.to_datetime(instant);
    string(Timestamp { local, offset_minutes: 0 }.to_string())
}

fn formatdate(call: &mut Call) -> Outcome {
    let time = argument(call, 1)?;
    let mut text = String::new();
    let mut rest = call.text(0);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("''") {
            text.push('\'');
            2
        } else if first == '\'' {
            let length =
                quoted_length(rest).ok_or_else(|| bad_argument(0, "a `'` is not closed"))?;
            text += &rest[1..length - 1].replace("''", "'");
            length
        } else if first.is_ascii_alphabetic() {
            let verb = &rest[..rest.len() - rest.trim_start_matches(first).len()];
            text += &time.field(verb).ok_or_else(|| {
                let why =
                    format!("{verb} is not a part of a date; put plain text in single quotes");
                bad_argument(0, call.reveal(0, why))
            })?;
            verb.len()
        } else {
            text.push(first);
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    string(text)
}

/// The length of the quoted text at the start of `text`. A doubled quote is inside it.
fn quoted_length(text: &str) -> Option<usize> {
    let mut at = 1;
    loop {
        at += text[at..].find('\'')? + 1;
        if !text[at..].starts_with('\'') {
            return Some(at);
        }
        at += 1;
    }
}

fn timeadd(call: &mut Call) -> Outcome {
    let time = argument(call, 0)?;
    let nanoseconds = duration(call.text(1)).ok_or_else(|| {
        let units = "ns, us, ms, s, m and h, of at most 292 years";
        bad_argument(1, format!("{} is not a duration like \"1h30m\" in {units}", call.shown(1)))
    })?;
    let local = time.local.checked_add(SignedDuration::from_nanos(nanoseconds));
    string(
        Timestamp { local: local.map_err(|_| "the result is past the year 9999")?, ..time }
            .to_string(),
    )
}

/// The nanoseconds in a duration such as `-1h30.5m`.
fn duration(text: &str) -> Option<i64> {
    let is_numeric = |c: char| c == '.' || c.is_ascii_digit();
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    match rest {
        "" => return None,
        "0" => return Some(0),
        _ => {}
    }
    let mut total = 0i128;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit: i128 = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if !number.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let whole = format!("0{whole}");
        let fraction = format!("0{fraction:.18}");
        let part = fraction.parse::<i128>().ok()? * unit / 10i128.pow(fraction.len() as u32 - 1);
        total += i128::from(whole.parse::<u64>().ok()?) * unit + part;
    }
    i64::try_from(if text.starts_with('-') { -total } else { total }).ok()
}
