//! What the kit checks by itself, and how its steps fail.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use trueform::untyped::{Field, Handler, Schema, Shape};
use trueform::{Context, Created, Found, Provider, Result, Value};
use trueform_test::{Action, Test};

use crate::{block, sandbox};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Behaviour {
    Correct,
    /// Reads the text back in upper case.
    UpperCases,
    NeverDeletes,
    /// Answers a create with the text in upper case, which the SDK reports as a breach of the plan.
    UpperCasesAtOnce,
    Panics,
    /// Takes a while to answer, on a thread that the runtime knows nothing of.
    Slow,
}

#[derive(Clone)]
struct Notes {
    behaviour: Behaviour,
    /// Each note's text, by its name.
    texts: Arc<Mutex<BTreeMap<Value, Value>>>,
}

impl Handler for Notes {
    type Client = ();

    async fn create(&self, _: &Context<()>, want: Value) -> Result<Created<Value, Value>> {
        if self.behaviour == Behaviour::Slow {
            let (reply, answer) = tokio::sync::oneshot::channel();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(20));
                reply.send(())
            });
            answer.await?;
        }
        assert!(self.behaviour != Behaviour::Panics, "out of paper");
        self.texts.lock().unwrap().insert(want.get("name").clone(), want.get("text").clone());
        if self.behaviour == Behaviour::UpperCasesAtOnce {
            let text = want.get("text").as_str().unwrap().to_uppercase();
            return Ok(Created::Done(Value::map([
                ("name", want.get("name").clone()),
                ("text", text.into()),
            ])));
        }
        Ok(Created::Done(want))
    }

    async fn read(&self, _: &Context<()>, id: &Value) -> Result<Found<Value>> {
        let text = self.texts.lock().unwrap().get(id).cloned().map(|text| match self.behaviour {
            Behaviour::UpperCases => text.as_str().unwrap().to_uppercase().into(),
            _ => text,
        });
        Ok(text.map(|text| Value::map([("name", id.clone()), ("text", text)])).into())
    }

    async fn delete(&self, _: &Context<()>, id: &Value) -> Result<()> {
        if self.behaviour != Behaviour::NeverDeletes {
            self.texts.lock().unwrap().remove(id);
        }
        Ok(())
    }
}

fn provider(notes: Notes) -> impl Fn() -> Provider<()> {
    move || {
        let schema = Schema::new("note")
            .field(Field::input("name", Shape::string()).id())
            .field(Field::input("text", Shape::string()));
        Provider::new("example.com/acme/acme", async |(): ()| Ok(()))
            .untyped_resource(schema, notes.clone())
    }
}

pub(crate) fn test_of(behaviour: Behaviour) -> Test {
    let (test, _) = notes(behaviour);
    test
}

fn notes(behaviour: Behaviour) -> (Test, Notes) {
    let notes = Notes { behaviour, texts: Arc::default() };
    (Test::new(provider(notes.clone())), notes)
}

pub(crate) fn note() -> String {
    block("acme_note.n", &[r#"name = "n""#, r#"text = "hello""#])
}

#[test]
#[should_panic(expected = "not empty:\nacme_note.n: Replace\n  text: \"HELLO\" -> \"hello\"")]
fn an_apply_must_settle() {
    test_of(Behaviour::UpperCases).apply(&note());
}

#[test]
#[should_panic(expected = "while waiting for \"n\" to be gone")]
fn everything_must_be_gone_at_the_end() {
    test_of(Behaviour::NeverDeletes).apply(&note());
}

#[test]
fn a_failed_test_still_destroys_its_objects() {
    let (mut test, notes) = notes(Behaviour::Correct);
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
        test.apply(&note());
        test.check(r#"acme_note.n.text == "bye""#);
    }));
    let message = *panic.unwrap_err().downcast::<String>().unwrap();
    assert!(message.ends_with(r#"acme_note.n.text is "hello""#), "{message}");
    assert!(notes.texts.lock().unwrap().is_empty());
}

#[test]
fn time_is_not_skipped_while_the_api_is_at_work() {
    test_of(Behaviour::Slow).apply(&note());
}

#[test]
fn an_older_state_and_an_older_release_can_be_taken_over() {
    let (mut test, notes) = notes(Behaviour::Correct);
    notes.texts.lock().unwrap().insert("n".into(), "hello".into());
    test.start_from(
        r#"{ "version": 4, "resources": [{
          "mode": "managed", "type": "acme_note", "name": "n",
          "provider": "provider[\"example.com/acme/acme\"]",
          "instances": [{ "schema_version": 0, "attributes": { "name": "n", "text": "hello" } }]
        }] }"#,
    );
    test.plan(&note()).expect(&[]);
    test.upgrade(provider(Notes { behaviour: Behaviour::UpperCases, ..notes }));
    test.plan(&note()).expect(&[("acme_note.n", Action::Replace)]);
}

#[test]
fn an_object_that_was_made_outside_is_imported_by_its_id() {
    let (mut test, notes) = notes(Behaviour::Correct);
    notes.texts.lock().unwrap().insert("n".into(), "hello".into());
    test.plan(&note()).expect(&[("acme_note.n", Action::Create)]);
    test.import("acme_note.n", r#""n""#).expect(&[]);
    test.apply_outside("");
    test.plan(&note()).expect(&[("acme_note.n", Action::Create)]);
}

#[test]
#[should_panic(expected = "plan failed, but its error lacks \"too long\"")]
fn an_expected_error_must_be_the_right_one() {
    let mut test = sandbox();
    let queue = block("sandbox_queue.q", &[r#"name = "q""#, "limit = -7"]);
    test.plan_fails(&queue, "at least 0");
    test.plan_fails(&queue, "too long");
}

#[test]
#[should_panic(expected = "ended without waiting")]
fn an_interrupt_that_comes_too_late_is_a_failure() {
    test_of(Behaviour::Correct).interrupt(&note());
}

#[test]
fn in_real_time_the_clock_does_not_jump() {
    let mut test = sandbox().in_real_time();
    test.apply(&block("sandbox_appliance.a", &[r#"name = "a""#, "boot_seconds = 0.2"]));
    let on_its_clock = test.block_on(async { tokio::time::Instant::now() });
    assert!(on_its_clock.into_std() <= Instant::now());
}
