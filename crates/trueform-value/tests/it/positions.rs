//! Lines and columns.

use trueform_value::Source;

#[test]
fn columns_count_characters_however_long_the_line() {
    let line = "a名é😀".repeat(200);
    let text = format!("{line}\n{line}");
    let source = Source::new("test", text.as_str());
    for byte in (0..=text.len()).filter(|&byte| text.is_char_boundary(byte)) {
        let before = text[..byte].rsplit('\n').next().unwrap();
        assert_eq!(source.position(byte).column, before.chars().count() + 1);
    }
}
