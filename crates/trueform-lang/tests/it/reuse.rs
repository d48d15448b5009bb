//! What earlier evaluations left behind never changes a result.

use std::collections::BTreeSet;

use trueform_lang::{Phase, evaluate, parse_expression};
use trueform_value::{Marks, Source, Value};

use crate::support::{Module, plan};

/// Collections that are large enough to be remembered, and that differ as little as they can.
const COLLECTIONS: [&str; 12] = [
    "[for i in range(300) : { id = i }]",
    "[for i in range(300) : { id = tostring(i) }]",
    "[for i in range(300) : { id = i == 0 ? -0 : i }]",
    "[for i in range(300) : { id = i == 7 ? sensitive(i) : i }]",
    "[for i in range(300) : { id = i == 7 ? local.u.num : i }]",
    "[for i in range(300) : { name = i }]",
    "tolist([for i in range(300) : { id = i }])",
    "toset([for i in range(300) : { id = i }])",
    "{ for i in range(300) : i => { id = i } }",
    "[for i in range(300) : i % 100]",
    "[for i in range(300) : i == 7 ? local.u.num : i]",
    "[for i in range(300) : i == 7 ? null : tostring(i)]",
];

const KEYS: [&str; 6] = ["7", "8", "\"8\"", "sensitive(8)", "local.u.num", "{ id = 8 }"];

const EXPRESSIONS: [&str; 14] = [
    "local.all[*].id",
    "element(local.all[*].id, local.key)",
    "contains(local.all, local.key)",
    "index(local.all, local.key)",
    "matchkeys(local.all, local.all, [local.key])",
    "setintersection(local.all, [local.key])",
    "jsonencode(local.all)",
    "ephemeralasnull(local.all)",
    "convert(local.all, list(object({ id = string, size = optional(number, 1) })))",
    "local.key == 7 ? local.all : []",
    "local.all == [for it in local.all : it]",
    "[for it in local.all : try(it.id, local.key.id, local.key)]",
    "[for key in [7, 7, 8] : [for it in local.all : it == key]]",
    "\"%{ for it in local.all }${it.id}${local.key}%{ endfor }\"",
];

/// The same content, with no part that has been evaluated before.
fn copy(value: &Value) -> Value {
    value.map_children(|_, part| copy(part))
}

#[test]
fn a_repeated_evaluation_gives_what_a_first_one_would() {
    let mut collections = Vec::from(COLLECTIONS.map(|text| plan(text).unwrap()));
    // These share all their parts with the first, and so all that it remembers.
    for marks in [Marks::SENSITIVE, Marks::EPHEMERAL] {
        collections.push(collections[0].clone().with_marks(marks));
    }
    let keys = KEYS.map(|text| plan(text).unwrap());
    for text in EXPRESSIONS {
        let expr = parse_expression(&Source::new("test", text)).unwrap();
        let mut shared = Module::new(Phase::Plan);
        for (at, all) in collections.iter().enumerate() {
            for key in &keys {
                let mut fresh = Module::new(Phase::Plan);
                fresh.define("local", "all", copy(all));
                fresh.define("local", "key", key.clone());
                let wanted = evaluate(&expr, &fresh);
                shared.define("local", "all", all.clone());
                shared.define("local", "key", key.clone());
                // The fourth is the first that an expression can have from the memo.
                for _ in 0..4 {
                    let found = evaluate(&expr, &shared);
                    assert_eq!(found, wanted, "{text}, collection {at}, key {key}");
                }
            }
        }
    }
}

/// The values of one costly expression that holds `call`, with `before` run ahead of each.
fn evaluate_often(call: &str, before: impl Fn(usize)) -> BTreeSet<String> {
    let text = format!("[[for i in range(1000) : i], {call}][1]");
    let expr = parse_expression(&Source::new("test", text)).unwrap();
    let mut module = Module::new(Phase::Apply);
    module.define("local", "large", plan("{ all = range(1000) }").unwrap());
    module.define("local", "template", Value::string("${uuid()}"));
    let values = (0..6).map(|turn| {
        before(turn);
        evaluate(&expr, &module).unwrap().to_string()
    });
    values.collect()
}

#[test]
fn an_impure_function_is_called_every_time() {
    for call in ["uuid()", "try(upper(uuid()))", "templatestring(local.template, local.large)"] {
        assert_eq!(evaluate_often(call, |_| {}).len(), 6, "{call}");
    }
}

#[test]
fn a_file_is_read_every_time() {
    let path = format!("{}/changing-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    for call in ["file(PATH)", "filemd5(PATH)", "templatefile(PATH, local.large)"] {
        let call = call.replace("PATH", &format!("{path:?}"));
        let rewrite = |turn: usize| std::fs::write(&path, turn.to_string()).unwrap();
        assert_eq!(evaluate_often(&call, rewrite).len(), 6, "{call}");
    }
    std::fs::remove_file(path).unwrap();
}

#[test]
fn instances_share_one_copy_of_a_costly_result() {
    let mut module = Module::new(Phase::Plan);
    module.define("local", "all", plan(COLLECTIONS[0]).unwrap());
    for text in ["local.all[*].id", "reverse(local.all)", "[for it in local.all : it.id]"] {
        let expr = parse_expression(&Source::new("test", text)).unwrap();
        let results: Vec<_> = (0..5).map(|_| evaluate(&expr, &module).unwrap()).collect();
        assert!(results[3].is_large() && results[3].is_identical(&results[4]), "{text}");
    }
}
