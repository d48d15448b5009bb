//! Character encodings, by their IANA names.
//!
//! `encoding_rs` follows the web's standard, which takes some of those names for other encodings.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252, WINDOWS_1254};

const C1_CONTROLS: std::ops::RangeInclusive<char> = '\u{80}'..='\u{9f}';

pub(super) enum Charset {
    Ascii,
    /// Big-endian after a byte order mark, or when reading as the mark says.
    Utf16,
    /// An ISO 8859 part that is this Windows code page with controls from 0x80 to 0x9F.
    WithControls(&'static Encoding),
    Web(&'static Encoding),
}

impl Charset {
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let found = match name.as_str() {
            "us-ascii" | "us" | "csascii" | "ansi_x3.4-1968" | "iso646-us" => {
                return Some(Self::Ascii);
            }
            "utf-16" | "csutf16" => return Some(Self::Utf16),
            _ => Encoding::for_label_no_replacement(name.as_bytes())?,
        };
        let is_alias =
            ["iso-", "iso_", "l", "cs", "ms_kanji"].iter().any(|prefix| name.starts_with(prefix));
        match found.name() {
            own if own.eq_ignore_ascii_case(&name) => Some(Self::Web(found)),
            _ if !is_alias => None,
            "UTF-16LE" | "GBK" | "windows-874" => None,
            _ if [WINDOWS_1252, WINDOWS_1254].contains(&found) => Some(Self::WithControls(found)),
            _ => Some(Self::Web(found)),
        }
    }

    pub(super) fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match *self {
            Self::Ascii if text.is_ascii() => Some(text.into()),
            Self::Ascii => None,
            Self::Utf16 => {
                Some([0xfeff].into_iter().chain(units).flat_map(u16::to_be_bytes).collect())
            }
            Self::Web(encoding) if encoding == UTF_16BE => {
                Some(units.flat_map(u16::to_be_bytes).collect())
            }
            Self::Web(encoding) if encoding == UTF_16LE => {
                Some(units.flat_map(u16::to_le_bytes).collect())
            }
            Self::Web(encoding) => {
                let (bytes, _, lacking) = encoding.encode(text);
                if lacking || has_gaps(encoding, text) { None } else { Some(bytes.into()) }
            }
            Self::WithControls(page) => {
                let byte = |c: char| match *page.encode(c.encode_utf8(&mut [0; 4])).0 {
                    _ if C1_CONTROLS.contains(&c) => u8::try_from(c).ok(),
                    [byte] if !C1_CONTROLS.contains(&byte.into()) => Some(byte),
                    _ => None,
                };
                text.chars().map(byte).collect()
            }
        }
    }

    pub(super) fn decode(&self, bytes: &[u8]) -> Option<String> {
        let text: String = match *self {
            Self::Ascii if bytes.is_ascii() => String::from_utf8_lossy(bytes).into(),
            Self::Ascii => return None,
            Self::Utf16 if bytes.starts_with(b"\xff\xfe") => {
                UTF_16LE.decode_with_bom_removal(bytes).0.into()
            }
            Self::Utf16 => UTF_16BE.decode_with_bom_removal(bytes).0.into(),
            Self::Web(encoding) => {
                let (text, _) = encoding.decode_without_bom_handling(bytes);
                if has_gaps(encoding, &text) {
                    return None;
                }
                text.into()
            }
            Self::WithControls(page) => {
                let (text, _) = page.decode_without_bom_handling(bytes);
                let pairs = bytes.iter().map(|&byte| char::from(byte)).zip(text.chars());
                pairs
                    .map(|(plain, c)| if C1_CONTROLS.contains(&plain) { plain } else { c })
                    .collect()
            }
        };
        if text.contains(char::REPLACEMENT_CHARACTER) { None } else { Some(text) }
    }
}

/// Whether `text` uses a byte that the code page leaves unassigned, which the web reads as a control.
fn has_gaps(encoding: &'static Encoding, text: &str) -> bool {
    encoding.name().starts_with("windows-") && text.contains(|c| C1_CONTROLS.contains(&c))
}
