//! Which import ids the probe finds.

use trueform_contract::{Attribute, Block, Presence};
use trueform_value::Type;

use crate::recorder::{Importer, Recorder, show};

const CONFIG: &str = r#"
    resource "acme_hook" "it" {
      owner      = "ann"
      repository = "site"
      zone       = "east"
      name       = "ci"
      events     = ["a", "b"]
    }
"#;

/// Each is the id that the importer takes, and the error that it gives for any other.
const IMPORTERS: [(&str, &str); 12] = [
    ("{owner}/{repository}/{id}", "not found"),
    ("{repository}:{owner}:{name}", "not found"),
    ("{zone}/{owner}/{repository}/{number}", "not found"),
    ("{name}/{zone}", "not found"),
    ("{zone},{id}", "not found"),
    ("{owner}@{number}", "the id is not of the form {owner}@{number}"),
    ("{owner}+{repository}+{name}", "expected \"<owner name>+<repo>+<hook_name>\"."),
    ("{owner}#{id}", "use OWNER#ID, please"),
    ("users/{owner}/hooks/{name}/main", "it must be `users/{{owner}}/hooks/{{name}}/main`"),
    ("z/{zone}/h/{name}", "it matches none of [ ^z/(?P<zone>[^/]+)/h/(?P<name>[^/]+)$ ]"),
    ("{name}={events}", "the id is not of the form {name}={events}"),
    ("{owner}~{name}", "the id is not of the form {owner}~{name}~{comment}"),
];

fn recorder(importer: Importer) -> Recorder {
    let text = |presence| Attribute::new(Type::String, presence);
    let hook = Block::of([
        ("id", text(Presence::Computed)),
        ("number", Attribute::new(Type::Number, Presence::Computed)),
        ("owner", text(Presence::Required)),
        ("repository", text(Presence::Required)),
        ("zone", text(Presence::Required)),
        ("name", text(Presence::Required)),
        ("comment", text(Presence::Optional)),
        ("events", Attribute::new(Type::list(Type::String), Presence::Required)),
    ]);
    let mut recorder = Recorder::new(Block::default(), &[("acme_hook", hook)]);
    recorder.importer = Some(importer);
    recorder
}

/// Whether a run that varies nothing finds an id.
fn finds_id(recorder: &Recorder) -> bool {
    let mut options = recorder.options();
    let inputs = ["owner", "repository", "zone", "comment", "events"];
    options.held.extend(inputs.map(|name| format!("acme_hook.{name}")));
    let report = recorder.probe(CONFIG, options);
    assert!(report.coverage[0].experiments > 1, "{:?}", report.coverage);
    !report.coverage[0].gaps.iter().any(|gap| gap.starts_with("import"))
}

#[test]
fn ids_of_several_parts_are_found() {
    for (form, error) in IMPORTERS {
        assert!(finds_id(&recorder(Importer { form, error })), "{form}");
    }
}

#[test]
fn every_guess_holds_the_objects_own_id_or_name() {
    let recorder = recorder(Importer { form: "never", error: "not found" });
    assert!(!finds_id(&recorder));
    for id in recorder.imported() {
        let id = show(&id);
        assert!(id.contains("ci*") || id.contains("made") || id.contains("700"), "{id}");
    }
}
