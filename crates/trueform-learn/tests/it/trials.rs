//! An edit stays only if a later round bears it out.

use trueform_learn::Scope;
use trueform_probe::Behaviour::{self, *};
use trueform_probe::{Coverage, Report};
use trueform_value::Value;

use crate::{Provider, report, thing};

fn with(clue: Behaviour, edit: impl Fn(&mut Coverage)) -> impl Fn() -> Report {
    move || {
        let mut report = report("thing", &[("a", clue.clone())]);
        edit(&mut report.coverage[0]);
        report
    }
}

#[test]
fn an_edit_is_tested_alone_and_then_with_everything() {
    let mut provider = Provider::thing("a: String, b: u8,");
    provider.round(&[("a", ChangesCase)]);
    assert_eq!(provider.notebook.next_round()["acme_thing"], Scope::Arguments(["a".into()].into()));
    provider.round(&[]);
    assert_eq!(provider.notebook.next_round()["acme_thing"], Scope::Whole);
    provider.round(&[]);
    assert!(provider.notebook.next_round().is_empty());
    assert!(provider.notebook.withdraw_untested().unwrap().is_empty());
    assert_eq!(provider.notebook.edits().unwrap().len(), 1);
}

#[test]
fn replace_is_the_last_resort() {
    let mut provider = Provider::thing("a: String,");
    provider.round(&[("a", IgnoresUpdate), ("a", ResistsClearing)]);
    assert_eq!(provider.source(), thing("a: String,").replace("}\")]", "}\", send_all)]"));
    provider.round(&[("a", RefusesUpdate)]);
    assert_eq!(provider.source(), thing("#[tf(replace)]\n    a: String,"));
}

#[test]
fn a_field_that_some_update_changes_never_replaces() {
    let mut provider = Provider::thing("a: String,");
    let notes = provider.finish(with(IgnoresUpdate, |it| it.updated = ["a".into()].into()));
    assert_eq!(notes, ["a: `send_all` on the struct was tried, but the fault stayed."]);
    assert_eq!(provider.source(), thing("a: String,"));
}

#[test]
fn a_lost_write_is_not_hidden() {
    // The API returns the field at other times, or returns it empty.
    let is_returned = with(Withholds, |it| it.read_back = ["a".into()].into());
    let is_empty = with(IgnoresInCreate, |_| {});
    for report in [&is_returned as &dyn Fn() -> Report, &is_empty] {
        let mut provider = Provider::thing("a: Option<String>,");
        assert_eq!(provider.finish(report).len(), 1);
        assert_eq!(provider.source(), thing("a: Option<String>,"));
    }
}

#[test]
fn a_clue_that_is_gone_because_the_api_now_refuses_proves_nothing() {
    let mut provider = Provider::thing("a: Option<String>,");
    provider.round(&[("a", IgnoresInCreate)]);
    provider.round(&[]);
    assert_eq!(provider.source(), thing("a: Option<String>,"));

    let mut provider = Provider::thing("a: Option<String>,");
    provider.round(&[("a", ResetsUnsent)]);
    let mut refused = report("thing", &[]);
    refused.coverage[0].failure = Some("the example failed".into());
    provider.take([("thing", refused)]);
    assert_eq!(provider.source(), thing("a: Option<String>,"));
}

#[test]
fn what_is_seen_under_a_wrong_edit_is_not_acted_on() {
    let mut provider = Provider::thing("a: String, b: String,");
    provider.round(&[("a", IgnoresUpdate)]);
    provider.round(&[("a", RefusesUpdate), ("b", RefusesUpdate)]);
    assert_eq!(provider.source(), thing("#[tf(replace)]\n    a: String, b: String,"));
}

#[test]
fn only_the_edit_that_does_not_compile_is_taken_out() {
    let mut provider = Provider::thing("a: String, b: Secret<String>, c: String,");
    provider.round(&[("a", ChangesCase), ("b", Withholds), ("c", ChangesCase)]);
    let file = provider.folder.path().join("src/lib.rs");
    let mut builds = || Ok(!std::fs::read_to_string(&file).unwrap().contains("Unreadable"));
    assert_eq!(provider.notebook.withdraw_what_breaks(&mut builds).unwrap().len(), 1);
    let expected =
        "#[tf(ignore_case)]\n    a: String, b: Secret<String>, #[tf(ignore_case)] c: String,";
    assert_eq!(provider.source(), thing(expected));
}

#[test]
fn a_child_is_probed_again_once_its_parent_has_been_edited() {
    let source = thing("a: String,") + "#[derive(Resource)] struct Child { b: u8 }";
    let mut provider = Provider::new(&source, &["thing", "child"]);
    let blocked = || {
        let coverage = Coverage { lacks_fixture: true, ..Coverage::default() };
        ("child", Report { coverage: vec![coverage], ..Report::default() })
    };
    provider.take([("thing", report("thing", &[("a", ChangesCase)])), blocked()]);
    assert_eq!(provider.notebook.next_round()["acme_child"], Scope::Whole);
    provider.take([("thing", report("thing", &[])), blocked()]);
    assert!(!provider.notebook.next_round().contains_key("acme_child"));
}

#[test]
fn a_block_whose_members_update_never_replaces() {
    let mut provider = Provider::thing("#[tf(ordered)] a: Vec<Rule>,");
    provider.finish(with(RefusesUpdate, |it| it.updated = ["a.port".into()].into()));
    assert!(!provider.source().contains("replace"));
}

#[test]
fn only_one_constant_is_tried_for_a_default() {
    let mut provider = Provider::thing("a: Option<Counter>,");
    let counted = |count| [("a", FillsIn(Some(Value::number(count))))];
    provider.round(&counted(1));
    provider.notebook.withdraw_what_breaks(&mut || Ok(false)).unwrap();
    provider.round(&counted(2));
    assert_eq!(provider.source(), thing("#[tf(server_default)]\n    a: Option<Counter>,"));
}

/// A round that finds nothing before its time is up.
fn hurried() -> Report {
    let mut hurried = report("thing", &[]);
    hurried.coverage[0].untried = 5;
    hurried
}

fn confirmed(provider: &Provider) -> Vec<bool> {
    provider.notebook.edits().unwrap().iter().map(|edit| edit.is_confirmed).collect()
}

#[test]
fn a_round_that_runs_out_of_time_settles_nothing() {
    for behaviour in [IgnoresInCreate, ChangesCase, ResistsClearing] {
        let mut provider = Provider::thing("a: Option<String>, b: u8,");
        provider.round(&[("a", behaviour), ("b", Reorders)]);
        let notes = provider.finish(hurried);
        assert!(notes[0].ends_with("is declared, but no round could confirm that it helps."));
        assert_eq!(provider.notebook.unexplained().unwrap().len(), 2);
        assert_eq!(confirmed(&provider), [false]);
    }
}

#[test]
fn an_edit_that_a_hurried_round_has_worked_with_outlasts_an_interrupt() {
    let mut provider = Provider::thing("a: String,");
    provider.round(&[("a", ChangesCase)]);
    provider.take([("thing", hurried())]);
    provider.notebook.withdraw_untested().unwrap();
    assert_eq!(confirmed(&provider), [false]);
    provider.round(&[]);
    assert_eq!(confirmed(&provider), [true]);
}

#[test]
fn a_round_on_other_arguments_confirms_nothing() {
    let mut provider = Provider::thing("a: String, b: String, c: String,");
    provider.round(&[("a", ChangesCase)]);
    provider.take([("thing", hurried())]);
    // Only an update of another argument shows that `c` is reset.
    let mut found = report("thing", &[("b", ChangesCase), ("c", ResetsUnsent)]);
    found.coverage[0].untried = 5;
    provider.take([("thing", found)]);
    provider.round(&[]);
    assert_eq!(confirmed(&provider), [false, true, false]);
}

#[test]
fn a_confirmed_edit_clears_only_the_finding_that_it_answers() {
    let mut provider = Provider::thing("a: String,");
    let mut found = report("thing", &[("a", ChangesCase), ("a", IgnoresInCreate), ("a", Trims)]);
    found.findings[2].clues.clear();
    provider.take([("thing", found)]);
    provider.round(&[]);
    provider.finish(hurried);
    assert_eq!(confirmed(&provider), [true]);
    let left = provider.notebook.unexplained().unwrap();
    assert_eq!(left.len(), 2);
    assert_eq!(left[0].finding.clues[0].behaviour, IgnoresInCreate);
}

fn fills(default: i64) -> (&'static str, Behaviour) {
    ("a", FillsIn(Some(Value::number(default))))
}

fn swaps(default: i64) -> (&'static str, Behaviour) {
    ("a", TakesForDefault { sentinel: Value::number(-1), default: Some(Value::number(default)) })
}

#[test]
fn an_edit_goes_with_the_one_that_it_needs() {
    let mut provider = Provider::thing("a: Option<i8>,");
    for clues in [&[fills(5)][..], &[swaps(5)], &[]] {
        provider.round(clues);
    }
    assert!(provider.source().contains("server_default = 5, sentinel = -1"));
    provider.round(&[fills(6)]);
    provider.notebook.withdraw_untested().unwrap();
    assert_eq!(provider.source(), thing("a: Option<i8>,"));

    let mut provider = Provider::thing("#[tf(output)] a: u8,");
    for clues in [&[("a", Withholds)][..], &[("a", ShowsOnce)], &[], &[("a", Withholds)]] {
        provider.round(clues);
    }
    assert_eq!(provider.source(), thing("#[tf(output)] a: u8,"));
}

#[test]
fn an_edit_is_tried_again_on_top_of_a_new_prerequisite() {
    let mut provider = Provider::thing("a: Option<i8>,");
    for clues in [&[fills(5)][..], &[swaps(5)], &[], &[fills(5), fills(6)]] {
        provider.round(clues);
    }
    assert_eq!(provider.source(), thing("#[tf(server_default)]\n    a: Option<i8>,"));
    provider.round(&[swaps(6)]);
    assert!(provider.source().contains("#[tf(server_default, sentinel = -1)]"));
}

#[test]
fn clearing_by_omission_keeps_its_own_send_all() {
    let mut provider = Provider::thing("a: Option<u8>, b: u8,");
    provider.round(&[("a", ResistsClearing), ("b", IgnoresUpdate)]);
    let mut found = report("thing", &[("a", ResistsClearing)]);
    found.coverage[0].updated.insert("b".into());
    provider.take([("thing", found)]);
    provider.round(&[]);
    provider.round(&[("b", IgnoresUpdate)]);
    let source = provider.source();
    assert!(source.contains("cleared = omitted") && source.contains("send_all"), "{source}");
    assert_eq!(provider.notebook.edits().unwrap().len(), 1);
}
