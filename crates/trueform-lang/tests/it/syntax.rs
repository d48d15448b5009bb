//! Files as people save them are read, or refused with the cause.

use trueform_lang::{Expect, parse_valid_file};
use trueform_value::Diagnostics;
use trueform_value::Source;

#[test]
fn a_byte_order_mark_and_crlf_are_read() {
    for (name, text) in [
        ("a.tf", "\u{feff}# note\r\na = 1\r\nb = 2 # last\r"),
        ("a.tf.json", "\u{feff}{\r\n\"a\": 1, \"b\": 2}\r\n"),
    ] {
        let body = parse_valid_file(&Source::new(name, text)).unwrap();
        assert_eq!(
            body.content(&|_| Expect::Attribute, &mut Diagnostics::new()).attributes.len(),
            2
        );
    }
}

#[test]
fn an_error_names_the_slip() {
    for (text, cause) in [
        ("# note\ra = 1\r", "not in CR alone"),
        ("a = <<EOT \nx\nEOT\n", "not even a space"),
        ("a = “x”\n", "straight double quotes"),
        ("a =\u{a0}1\n", "U+00A0"),
    ] {
        let errors = parse_valid_file(&Source::new("a.tf", text)).unwrap_err().to_string();
        assert!(errors.contains(cause), "{errors}");
    }
}
