//! The probe, from one line of a test.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use trueform::untyped::{Field, Handler, Schema, Shape};
use trueform::{Context, Created, Found, Provider, Result, Value};
use trueform_test::Test;

use crate::kit::{Behaviour, note, test_of};
use crate::{block, count, sandbox};

const EXAMPLES: &str = r#"
resource "sandbox_appliance" "a" {
  name         = "a"
  boot_seconds = 600
}
resource "sandbox_cluster" "a" {
  name = "a"
  host { zone = "east" }
  host { zone = "west" }
}
resource "sandbox_queue" "a" { name = "a" }
resource "sandbox_server" "a" {
  name                 = "a"
  desired_power_action = "ON"
}
resource "sandbox_volume_group" "a" { name = "a" }
resource "sandbox_volume" "a" {
  name            = "a"
  volume_group_id = sandbox_volume_group.a.id
}"#;

#[test]
fn the_sandbox_has_no_fault() {
    let test = sandbox();
    test.probe(EXAMPLES);
    for kind in ["appliance", "cluster", "queue", "server", "volume", "volume_group"] {
        let kind = format!("sandbox_{kind}");
        assert!(test.dir().join("cloud").join(&kind).exists(), "no {kind} was made");
        assert_eq!(count(&test, &kind), 0);
    }
}

#[test]
#[should_panic(expected = "[high] acme_note (text): spelling_normalised")]
fn a_finding_fails_the_test() {
    test_of(Behaviour::UpperCases).probe(&note());
}

#[test]
#[should_panic(expected = "[medium] acme_note (text): spelling_normalised")]
fn a_breach_that_the_sdk_reports_is_a_finding_and_no_refusal() {
    test_of(Behaviour::UpperCasesAtOnce).probe(&note());
}

#[test]
#[should_panic(expected = "[high] acme_note: crash")]
fn a_panic_that_the_sdk_catches_is_a_crash() {
    test_of(Behaviour::Panics).probe(&note());
}

#[test]
fn a_finding_can_be_waived() {
    test_of(Behaviour::UpperCases).waive("acme_note * text").probe(&note());
}

#[test]
#[should_panic(expected = "acme_note.n was not probed: it makes objects that cannot be destroyed")]
fn an_object_that_stays_fails_the_test() {
    test_of(Behaviour::NeverDeletes).probe(&note());
}

/// An API that remembers every job that it was asked for.
#[derive(Clone, Default)]
struct Jobs {
    live: Arc<Mutex<BTreeMap<Value, Value>>>,
    asked: Arc<Mutex<Vec<Value>>>,
}

impl Handler for Jobs {
    type Client = ();

    async fn create(&self, _: &Context<()>, want: Value) -> Result<Created<Value, Value>> {
        self.asked.lock().unwrap().push(want.clone());
        self.live.lock().unwrap().insert(want.get("name").clone(), want.clone());
        Ok(Created::Done(want))
    }

    async fn read(&self, _: &Context<()>, id: &Value) -> Result<Found<Value>> {
        Ok(self.live.lock().unwrap().get(id).cloned().into())
    }

    async fn delete(&self, _: &Context<()>, id: &Value) -> Result<()> {
        self.live.lock().unwrap().remove(id);
        Ok(())
    }
}

#[test]
fn nothing_that_leads_elsewhere_or_protects_is_varied() {
    let kept = [
        ("callback", Some("https://hooks.invalid/done")),
        ("command", Some("make all")),
        ("where", Some("/srv/jobs")),
        ("peer", Some("db.invalid:5432")),
        ("owner_id", Some("u-17")),
        ("retention", Some("short")),
        ("host", None),
        ("log_path", None),
        ("parent_id", None),
        ("deletion_protection", None),
    ];
    let jobs = Jobs::default();
    let api = jobs.clone();
    let test = Test::new(move || {
        let texts = kept.iter().map(|(name, _)| *name).chain(["comment"]);
        let schema = Schema::new("job").field(Field::input("name", Shape::string()).id());
        let schema = texts.fold(schema, |schema, name| {
            schema.field(Field::input(name, Shape::string().nullable()))
        });
        let schema = schema.field(Field::input("replicas", Shape::number().nullable()));
        Provider::new("example.com/acme/acme", async |(): ()| Ok(()))
            .untyped_resource(schema, api.clone())
    });
    let set = kept.iter().filter_map(|(name, value)| Some(format!("{name} = {:?}\n", (*value)?)));
    test.probe(&block("acme_job.a", &["name = \"nightly\"", &set.collect::<String>()]));

    let asked = jobs.asked.lock().unwrap();
    let values = |name| asked.iter().map(|job| job.get(name).clone()).collect::<BTreeSet<_>>();
    for (name, value) in kept {
        let mut expected = BTreeSet::from([value.map_or(Value::Null, Value::from)]);
        // Another case means the same, and so reaches nothing new.
        match name {
            "callback" => expected.extend(["https://HOOKS.INVALID/done".into()]),
            "retention" => expected.extend(["SHORT".into()]),
            _ => {}
        }
        assert_eq!(values(name), expected, "{name}");
    }
    assert!(values("comment").len() > 5 && values("replicas").len() > 3);
    assert!(
        values("replicas")
            .iter()
            .all(|count| !matches!(count, Value::Number(n) if n.to_f64() > 16.0))
    );
    let is_own = |name: &Value| name.as_str().unwrap().to_lowercase().starts_with("nightlytfp");
    assert!(values("name").iter().all(is_own));
    assert!(jobs.live.lock().unwrap().is_empty());
}
