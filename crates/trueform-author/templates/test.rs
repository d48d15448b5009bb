#[path = "../examples/fake_api.rs"]
mod fake_api;

use trueform_test::{Action, Test};

const EXAMPLE: &str = include_str!("../examples/resources/__name___note/resource.tf");
const NOTE: &str = "__name___note.shopping";

/// The kit also checks that each apply leaves an empty plan, and that a destroy leaves nothing.
#[test]
fn a_note_is_created_changed_imported_and_repaired() {
    let url = fake_api::start("127.0.0.1:0");
    let provider = format!(
        r#"provider "__name__" {{
          url   = "{url}"
          token = "let-me-in"
        }}"#
    );
    let mut test = Test::new(__crate__::provider).with(&provider);
    test.apply(EXAMPLE);
    test.check(&format!("{NOTE}.is_pinned == false"));

    let shorter = EXAMPLE.replace("milk and coffee", "tea");
    test.plan(&shorter).expect(&[(NOTE, Action::Update)]);
    test.apply(&shorter);
    test.import(NOTE, &format!("{NOTE}.id")).expect(&[]);

    test.apply_outside("");
    test.plan(&shorter).expect(&[(NOTE, Action::Create)]);
}
