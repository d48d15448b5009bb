//! What is listed as possibly left behind.

use trueform_contract::{Attribute, Block, Presence};
use trueform_value::Type;

use crate::recorder::Recorder;

#[test]
fn a_refused_create_has_left_nothing_once_its_name_is_overwritten_and_deleted() {
    let text = || Attribute::new(Type::String, Presence::Required);
    let job = Block::of([("name", text()), ("colour", text())]);
    let mut recorder = Recorder::new(Block::default(), &[("acme_job", job)]);
    recorder.refused_colour = Some("RED");
    let config = "resource \"acme_job\" \"it\" {\nname = \"a\"\ncolour = \"red\"\n}";
    let report = recorder.probe(config, recorder.options());
    assert!(report.coverage[0].refused.contains("colour"), "{:#?}", report.coverage);
    assert_eq!(report.leftovers, []);
}
