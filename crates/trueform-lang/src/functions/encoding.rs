//! Base64, URL encoding and CSV.

use std::collections::BTreeSet;

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use trueform_value::{Type, Value, normalize};

use super::charset::Charset;
use super::gzip::gzip;
use super::signature::Malformed;
use super::signature::{Call, Outcome, STRING, bad_argument};
use super::{Library, string};
use crate::bounded_text::BoundedText;
use crate::limits::{check_count, check_size};

pub(super) fn declare(library: &mut Library) {
    let mut unary = |name, body| {
        library.fixed(name, &[STRING], Type::String, body);
    };
    unary("base64encode", |call| base64(call.text(0).as_bytes()));
    unary("base64gzip", |call| base64(&gzip(call.text(0).as_bytes())));
    unary("base64decode", |call| {
        let text = String::from_utf8(base64_argument(call, 0)?);
        string(text.map_err(|_| bad_argument(0, "what it encodes is not UTF-8 text"))?)
    });
    unary("urlencode", urlencode);
    library.fixed("textencodebase64", &[STRING, STRING], Type::String, |call| {
        let bytes = charset(call)?.encode(call.text(0));
        base64(&bytes.ok_or_else(|| bad_argument(0, "the encoding lacks some of its characters"))?)
    });
    library.fixed("textdecodebase64", &[STRING, STRING], Type::String, |call| {
        let text = charset(call)?.decode(&base64_argument(call, 0)?);
        string(text.ok_or_else(|| bad_argument(0, "it is not valid in that encoding"))?)
    });
    library.fixed("csvdecode", &[STRING], Type::Dynamic, csvdecode);
}

pub(super) fn base64(bytes: &[u8]) -> Outcome {
    check_size(bytes.len().div_ceil(3) * 4)?;
    string(BASE64_STANDARD.encode(bytes))
}

/// Line endings and spare bits are ignored, but padding is required.
pub(super) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LENIENT.decode(text.replace(['\r', '\n'], "")).ok()
}

pub(super) fn base64_argument(call: &Call, at: usize) -> Outcome<Vec<u8>> {
    decode_base64(call.text(at)).ok_or_else(|| bad_argument(at, "it is not padded Base64"))
}

fn charset(call: &Call) -> Outcome<Charset> {
    Charset::named(call.text(1)).ok_or_else(|| {
        bad_argument(1, format!("{} is not the IANA name of a supported encoding", call.shown(1)))
    })
}

fn urlencode(call: &mut Call) -> Outcome {
    let mut encoded = BoundedText::default();
    for byte in call.text(0).bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => {
                encoded.push(byte.into())
            }
            _ => encoded.push_str(&format!("%{byte:02X}")),
        }
        encoded.check()?;
    }
    string(encoded.finish()?)
}

fn csvdecode(call: &mut Call) -> Outcome {
    let text = call.text(0).strip_suffix('\r').unwrap_or(call.text(0)).replace("\r\n", "\n");
    let invalid = |rest: &str, why: Malformed| {
        let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
        bad_argument(0, format!("on line {line}, {why}"))
    };
    let mut rest = text.trim_start_matches('\n');
    if rest.is_empty() {
        return Err(bad_argument(0, "it has no header line"));
    }
    check_count(count_csv_fields(rest))?;
    let header = csv_record(&mut rest).map_err(|why| invalid(rest, why))?;
    let header: Vec<_> = header.into_iter().map(normalize).collect();
    if header.iter().collect::<BTreeSet<_>>().len() < header.len() {
        return Err(bad_argument(0, "two columns have the same name"));
    }
    let mut rows = Vec::new();
    while !rest.trim_start_matches('\n').is_empty() {
        rest = rest.trim_start_matches('\n');
        let fields = csv_record(&mut rest).map_err(|why| invalid(rest, why))?;
        if fields.len() != header.len() {
            return Err(invalid(rest, Malformed("the number of fields is not the header's")));
        }
        rows.push(Value::object(header.iter().cloned().zip(fields.into_iter().map(Value::string))));
    }
    Ok(Value::list(&Type::object(header.into_iter().map(|name| (name, Type::String))), rows))
}

/// Counts the commas and line endings that are outside quotes.
fn count_csv_fields(text: &str) -> usize {
    let unquoted = text.split('"').step_by(2);
    unquoted.flat_map(str::bytes).filter(|byte| b",\n".contains(byte)).count()
}

/// Reads up to a line ending. Terraform refuses stray quotes, which CSV libraries let through.
fn csv_record(rest: &mut &str) -> Result<Vec<String>, Malformed> {
    let mut fields = Vec::new();
    loop {
        let mut field = String::new();
        if !rest.starts_with('"') {
            let plain;
            (plain, *rest) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
            field.push_str(plain);
        } else {
            while let Some(inside) = rest.strip_prefix('"') {
                let piece;
                (piece, *rest) =
                    inside.split_once('"').ok_or(Malformed("a quote is not closed"))?;
                field.push_str(piece);
                if rest.starts_with('"') {
                    field.push('"');
                }
            }
        }
        fields.push(field);
        match rest.chars().next() {
            Some(',') => *rest = &rest[1..],
            None | Some('\n') => return Ok(fields),
            Some(_) => return Err(Malformed("a quote is in the middle of a field")),
        }
    }
}
