//! Character encodings, by their IANA names.
//!
//! `encoding_rs` follows the web's standard, which takes some of those names for other encodings.

mod code_page;
mod hz;

use encoding_rs::{
    EUC_JP, Encoding, GB18030, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252,
    WINDOWS_1254,
};

use self::code_page::CodePage;

/// A line for each encoding that Terraform has: its name, and then its aliases.
const NAMES: &str = include_str!("names.txt");
const C1_CONTROLS: std::ops::RangeInclusive<char> = '\u{80}'..='\u{9f}';

pub(super) enum Charset {
    Ascii,
    /// Big-endian after a byte order mark, or when reading as the mark says.
    Utf16,
    /// An ISO 8859 part that is this Windows code page with controls from 0x80 to 0x9F.
    WithControls(&'static Encoding),
    Web(&'static Encoding),
    Page(CodePage),
    Hz,
}

impl Charset {
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let names = NAMES.lines().find(|names| names.split(' ').any(|known| known == name))?;
        Some(match names.split(' ').next()? {
            "us-ascii" => Self::Ascii,
            "utf-16" => Self::Utf16,
            "hz-gb-2312" => Self::Hz,
            "iso-8859-1" => Self::WithControls(WINDOWS_1252),
            "iso-8859-9" => Self::WithControls(WINDOWS_1254),
            name if let Some(page) = CodePage::named(name) => Self::Page(page),
            name => Self::Web(Encoding::for_label(name.as_bytes())?),
        })
    }

    pub(super) fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match *self {
            Self::Ascii if text.is_ascii() => Some(text.into()),
            Self::Ascii => None,
            Self::Page(ref page) => page.encode(text),
            Self::Hz => hz::encode(text),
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
                let is_inexact = has_gaps(encoding, text) || has_lookalikes(encoding, text);
                if lacking || is_inexact { None } else { Some(bytes.into()) }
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
            Self::Page(ref page) => page.decode(bytes),
            Self::Hz => hz::decode(bytes)?,
            Self::Utf16 if bytes.starts_with(b"\xff\xfe") => {
                UTF_16LE.decode_with_bom_removal(bytes).0.into()
            }
            Self::Utf16 => UTF_16BE.decode_with_bom_removal(bytes).0.into(),
            Self::Web(encoding) => {
                let (text, _) = encoding.decode_without_bom_handling(bytes);
                // In Terraform, Shift JIS reads one control that it does not write.
                if encoding != SHIFT_JIS && has_gaps(encoding, &text) {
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
    let has_controls = [UTF_8, UTF_16BE, UTF_16LE, GB18030].contains(&encoding);
    !has_controls && text.contains(|c| C1_CONTROLS.contains(&c))
}

/// Whether the web would write a character of `text` as another that looks like it.
fn has_lookalikes(encoding: &'static Encoding, text: &str) -> bool {
    let is_japanese = [EUC_JP, ISO_2022_JP, SHIFT_JIS].contains(&encoding);
    let is_half_width = |c| ('\u{ff61}'..='\u{ff9f}').contains(&c);
    (is_japanese && text.contains(['¥', '‾', '−']))
        || (encoding == ISO_2022_JP && text.contains(is_half_width))
}
