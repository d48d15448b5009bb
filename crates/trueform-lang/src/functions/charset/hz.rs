//! HZ (RFC 1843), which writes Chinese in seven bits, between `~{` and `~}`.

use encoding_rs::GBK;

/// What sets a byte of GB 2312 apart from the same byte in HZ.
const HIGH_BIT: u8 = 0x80;

/// As in Terraform, a text that ends in Chinese gets no last `~}`.
pub(super) fn encode(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut in_chinese = false;
    for c in text.chars() {
        if c == '~' {
            bytes.extend(b"~~");
            continue;
        }
        if c.is_ascii() == in_chinese {
            in_chinese = !in_chinese;
            bytes.extend(if in_chinese { b"~{" } else { b"~}" });
        }
        match *GBK.encode(c.encode_utf8(&mut [0; 4])).0 {
            [byte] if c.is_ascii() => bytes.push(byte),
            [first @ 0xa1..=0xfd, second @ 0xa1..=0xfe] => {
                bytes.extend([first ^ HIGH_BIT, second ^ HIGH_BIT]);
            }
            _ => return None,
        }
    }
    Some(bytes)
}

pub(super) fn decode(mut bytes: &[u8]) -> Option<String> {
    let mut gbk = Vec::new();
    let mut in_chinese = false;
    loop {
        bytes = match bytes {
            [] => return Some(GBK.decode_without_bom_handling(&gbk).0.into()),
            [b'~', escape, rest @ ..] => {
                match escape {
                    b'{' => in_chinese = true,
                    b'}' => in_chinese = false,
                    b'~' => gbk.push(b'~'),
                    b'\n' => {}
                    _ => return None,
                }
                rest
            }
            [first @ b'!'..=b'}', second @ b'!'..=b'~', rest @ ..] if in_chinese => {
                gbk.extend([first | HIGH_BIT, second | HIGH_BIT]);
                rest
            }
            [byte, rest @ ..] if !in_chinese && byte.is_ascii() && *byte != b'~' => {
                gbk.push(*byte);
                rest
            }
            _ => return None,
        };
    }
}
