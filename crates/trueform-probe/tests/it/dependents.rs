//! Faults that show only in another resource.

use trueform_contract::{Attribute, Block, Presence};
use trueform_probe::Kind;
use trueform_value::Type;

use crate::recorder::Recorder;

#[test]
fn an_argument_that_is_stored_respelled_fails_a_dependent() {
    let job = Block::of([("colour", Attribute::new(Type::String, Presence::Required))]);
    let mut recorder = Recorder::new(Block::default(), &[("acme_job", job)]);
    let config = r#"resource "acme_job" "it" { colour = "red" }"#;
    assert!(recorder.probe(config, recorder.options()).findings.is_empty());

    recorder.hides_lower_case = true;
    let findings = recorder.probe(config, recorder.options()).findings;
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!(finding.kind, Kind::Spelling);
    assert!(finding.summary.ends_with("a resource that uses it fails."), "{}", finding.summary);
}
