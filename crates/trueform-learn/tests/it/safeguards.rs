//! No edit leaves an update to clear an unreadable input.

use trueform_probe::Behaviour::*;

use crate::{Provider, report};

const PATCH: &str = r#"rest = "/things/{id}""#;
const PUT: &str = r#"rest(path = "/things/{id}", update = "PUT")"#;
const GUARDED: &str = "#[tf(always_send)] a: trueform::Unreadable<String>";

fn provider(options: &str, fields: &str) -> Provider {
    let source = format!(
        "#[derive(Resource)]\n#[tf({options})]\nstruct Thing {{ {fields} }}\n\
         #[derive(Object)] struct Inner {{ a: String }}"
    );
    Provider::new(&source, &["thing"])
}

#[test]
fn an_unreadable_input_is_always_sent_where_to_omit_it_would_clear_it() {
    let (put, patch) = (format!("{PUT}, send_all"), format!("{PATCH}, send_all"));
    let omitted = format!("{patch}, cleared = omitted");
    for (options, fields, path, is_needed) in [
        (&*put, "a: String", "a", true),
        (&put, "#[tf(flatten)] inner: Inner", "a", true),
        (&omitted, "a: String", "a", true),
        (&patch, "a: String, #[tf(cleared = omitted)] b: Option<u8>", "a", true),
        (&patch, "a: String", "a", false),
        (&put, "#[tf(in_url)] a: String", "a", false),
        (&put, "#[tf(replace)] a: String", "a", false),
        (&put, "inner: Inner", "inner.a", false),
    ] {
        let mut provider = provider(options, fields);
        provider.round(&[(path, Withholds)]);
        assert_eq!(provider.source().contains("always_send"), is_needed, "{}", provider.source());
        let beside = if is_needed { " and `always_send`" } else { "" };
        let edits = provider.notebook.edits().unwrap();
        assert_eq!(edits[0].declaration, format!("`Unreadable<...>`{beside}"));
    }
}

#[test]
fn the_order_of_the_edits_makes_no_difference() {
    let (a, b) = (("a", Withholds), ("b", IgnoresUpdate));
    let both = [a, b];
    for rounds in [[&both[..1], &both[1..]], [&both[1..], &both[..1]], [&both[..], &[]]] {
        let mut provider = provider(PUT, "a: String, b: String");
        for clues in rounds {
            let mut found = report("thing", clues);
            found.coverage[0].updated.insert("b".into());
            provider.take([("thing", found)]);
        }
        assert!(provider.source().contains(GUARDED), "{}", provider.source());
    }
}

#[test]
fn the_authors_unreadable_input_is_guarded_for_as_long_as_the_edit_stays() {
    let fields = "a: trueform::Unreadable<String>, #[tf(cleared = empty)] b: Option<u8>";
    let mut provider = provider(PATCH, fields);
    let original = provider.source();
    provider.round(&[("b", ResistsClearing)]);
    provider.round(&[("b", ResistsClearing)]);
    assert!(provider.source().contains(GUARDED), "{}", provider.source());
    assert!(provider.notebook.edits().unwrap()[0].declaration.ends_with("`always_send` on `a`"));
    provider.round(&[("b", ResistsClearing)]);
    assert_eq!(provider.source(), original);
}
