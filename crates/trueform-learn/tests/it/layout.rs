//! An edit changes nothing around it.

use std::fs;

use trueform_learn::Notebook;
use trueform_probe::Behaviour::{ChangesCase, Withholds};

use crate::{Provider, report, thing};

const BEFORE: &str = "\u{feff}//! Сервер, 名前.\r
use trueform::{Resource, Unreadable};\r
\r
#[derive(Resource)]\r
struct Thing {\r
\t/// Ünïcode. #[tf(not_this)]\r
\t// A remark.\r
\tpub(crate) a: String, // Another.\r
\t#[tf(pattern = \"é, [a-z]+\" /* why */,)] // And this.\r
\tb: String,\r
\t#[tf(\r
\t\tlength = 1..,\r
\t)]\r
\tc: String,\r
\td: Option< Secret<String> >,\r
}\r
";

#[test]
fn comments_line_endings_and_a_byte_order_mark_are_kept() {
    let mut provider = Provider::new(BEFORE, &["thing"]);
    provider.round(&[("a", ChangesCase), ("b", ChangesCase), ("c", ChangesCase), ("d", Withholds)]);
    let expected = BEFORE
        .replace("pub(crate) a", "#[tf(ignore_case)]\r\n\tpub(crate) a")
        .replace("+\" /*", "+\", ignore_case /*")
        .replace("\tc: ", "\t#[tf(ignore_case)]\r\n\tc: ")
        .replace("Option< Secret<String> >", "Unreadable<Option< Secret<String> >>");
    assert_eq!(provider.source(), expected);
    let edits = provider.notebook.edits().unwrap();
    assert_eq!(edits[0].location, "src/lib.rs:9");

    provider.notebook.withdraw_untested().unwrap();
    assert_eq!(provider.source(), BEFORE);
}

#[test]
fn an_option_that_would_make_a_line_too_long_gets_its_own() {
    let long = format!("#[tf(pattern = \"{}\")]", "x".repeat(70));
    let mut provider = Provider::thing(&format!("{long}\n    a: String,"));
    provider.round(&[("a", ChangesCase)]);
    assert_eq!(
        provider.source(),
        thing(&format!("{long}\n    #[tf(ignore_case)]\n    a: String,"))
    );
}

#[test]
fn a_file_that_its_author_has_changed_meanwhile_is_left_alone() {
    let mut provider = Provider::thing("a: String,");
    let theirs = thing("a: String, b: u8,");
    fs::write(provider.folder.path().join("src/lib.rs"), &theirs).unwrap();
    let reports = [("acme_thing".to_owned(), report("thing", &[("a", ChangesCase)]))].into();
    let error = provider.notebook.take(&reports).unwrap_err();
    assert!(error.detail.contains("has been changed since"), "{}", error.detail);
    assert_eq!(provider.source(), theirs);
}

#[test]
fn a_file_that_is_not_rust_is_named_with_its_line() {
    let provider = Provider::thing("");
    fs::write(provider.folder.path().join("src/old.rs"), "\n#[derive(Object)] struct ;").unwrap();
    let error = Notebook::open(provider.folder.path(), "acme", &[]).err().unwrap();
    assert!(error.detail.contains("old.rs:2"), "{}", error.detail);
}
