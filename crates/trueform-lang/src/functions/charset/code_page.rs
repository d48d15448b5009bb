//! IBM's code pages for DOS and for EBCDIC, which the web does not use.

use foldhash::HashMap;
use yore::code_pages::{CP437, CP850, CP852, CP855, CP860, CP862, CP863, CP865};

/// The Latin-1 character for each byte of code page 37.
const EBCDIC_37: &[u8; 256] = b"\
    \x00\x01\x02\x03\x9c\x09\x86\x7f\x97\x8d\x8e\x0b\x0c\x0d\x0e\x0f\
    \x10\x11\x12\x13\x9d\x85\x08\x87\x18\x19\x92\x8f\x1c\x1d\x1e\x1f\
    \x80\x81\x82\x83\x84\x0a\x17\x1b\x88\x89\x8a\x8b\x8c\x05\x06\x07\
    \x90\x91\x16\x93\x94\x95\x96\x04\x98\x99\x9a\x9b\x14\x15\x9e\x1a\
    \x20\xa0\xe2\xe4\xe0\xe1\xe3\xe5\xe7\xf1\xa2\x2e\x3c\x28\x2b\x7c\
    \x26\xe9\xea\xeb\xe8\xed\xee\xef\xec\xdf\x21\x24\x2a\x29\x3b\xac\
    \x2d\x2f\xc2\xc4\xc0\xc1\xc3\xc5\xc7\xd1\xa6\x2c\x25\x5f\x3e\x3f\
    \xf8\xc9\xca\xcb\xc8\xcd\xce\xcf\xcc\x60\x3a\x23\x40\x27\x3d\x22\
    \xd8\x61\x62\x63\x64\x65\x66\x67\x68\x69\xab\xbb\xf0\xfd\xfe\xb1\
    \xb0\x6a\x6b\x6c\x6d\x6e\x6f\x70\x71\x72\xaa\xba\xe6\xb8\xc6\xa4\
    \xb5\x7e\x73\x74\x75\x76\x77\x78\x79\x7a\xa1\xbf\xd0\xdd\xde\xae\
    \x5e\xa3\xa5\xb7\xa9\xa7\xb6\xbc\xbd\xbe\x5b\x5d\xaf\xa8\xb4\xd7\
    \x7b\x41\x42\x43\x44\x45\x46\x47\x48\x49\xad\xf4\xf6\xf2\xf3\xf5\
    \x7d\x4a\x4b\x4c\x4d\x4e\x4f\x50\x51\x52\xb9\xfb\xfc\xf9\xfa\xff\
    \x5c\xf7\x53\x54\x55\x56\x57\x58\x59\x5a\xb2\xd4\xd6\xd2\xd3\xd5\
    \x30\x31\x32\x33\x34\x35\x36\x37\x38\x39\xb3\xdb\xdc\xd9\xda\x9f";

/// The pairs of bytes whose characters change places between code pages 37 and 1047.
const SWAPS_IN_1047: [(usize, usize); 3] = [(0x5f, 0xb0), (0xad, 0xba), (0xbb, 0xbd)];

/// A character for each of the 256 bytes.
pub(in crate::functions) struct CodePage(Vec<char>);

impl CodePage {
    pub(super) fn named(name: &str) -> Option<Self> {
        let bytes = Vec::from_iter(0..=u8::MAX);
        let ebcdic = || Self(EBCDIC_37.map(char::from).into());
        Some(match name {
            "ibm437" => Self::of(&CP437.decode(&bytes)),
            "ibm850" => Self::of(&CP850.decode(&bytes)),
            "ibm852" => Self::of(&CP852.decode(&bytes)),
            "ibm855" => Self::of(&CP855.decode(&bytes)),
            "ibm860" => Self::of(&CP860.decode(&bytes)),
            "ibm862" => Self::of(&CP862.decode(&bytes)),
            "ibm863" => Self::of(&CP863.decode(&bytes)),
            "ibm865" => Self::of(&CP865.decode(&bytes)),
            "ibm00858" => Self::of(&CP850.decode(&bytes)).with_euro_at(0xd5),
            "ibm037" => ebcdic(),
            "ibm01140" => ebcdic().with_euro_at(0x9f),
            "ibm1047" => ebcdic().with_swaps(&SWAPS_IN_1047),
            _ => return None,
        })
    }

    fn of(characters: &str) -> Self {
        Self(characters.chars().collect())
    }

    fn with_euro_at(mut self, byte: usize) -> Self {
        self.0[byte] = '€';
        self
    }

    fn with_swaps(mut self, swaps: &[(usize, usize)]) -> Self {
        for &(first, second) in swaps {
            self.0.swap(first, second);
        }
        self
    }

    pub(super) fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let bytes: HashMap<char, u8> = self.0.iter().copied().zip(0..=u8::MAX).collect();
        text.chars().map(|c| bytes.get(&c).copied()).collect()
    }

    pub(super) fn decode(&self, bytes: &[u8]) -> String {
        bytes.iter().map(|&byte| self.0[usize::from(byte)]).collect()
    }
}
