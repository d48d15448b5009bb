use trueform::untyped::Schema;
use trueform::{Function, Object, Resource, Result, Secret};
use trueform_author::compatibility::check;

use crate::{acme, schema_of};

#[derive(Resource)]
#[tf(name = "queue")]
struct First {
    #[tf(output, id)]
    id: String,
    name: String,
    note: Option<String>,
    #[tf(default = 10, range = 1..=100)]
    limit: u32,
    #[tf(one_of = ["a", "b"])]
    tier: String,
    #[tf(block, ordered)]
    rule: Vec<Port>,
    #[tf(output)]
    url: String,
}

#[derive(Object)]
struct Port {
    port: String,
}

#[derive(Resource)]
#[tf(name = "queue")]
struct Wider {
    #[tf(output, id)]
    id: String,
    #[tf(default = "main", deprecated = "Leave it out.")]
    name: String,
    note: Option<String>,
    #[tf(default = 10, range = 0..=500)]
    limit: u64,
    #[tf(one_of = ["a", "b", "c"])]
    tier: String,
    #[tf(block, ordered)]
    rule: Vec<Port>,
    #[tf(output)]
    url: String,
    label: Option<String>,
}

#[derive(Resource)]
#[tf(name = "queue", import = "queues/{id}")]
struct Narrower {
    #[tf(output, id)]
    id: String,
    #[tf(replace)]
    name: String,
    #[tf(default = 20, range = 1..=50)]
    limit: u32,
    #[tf(one_of = ["a"])]
    tier: String,
    #[tf(block, set)]
    rule: Vec<Ports>,
    #[tf(output)]
    url: Secret<String>,
    zone: String,
}

#[derive(Object)]
struct Ports {
    #[tf(ordered)]
    port: Vec<String>,
}

fn breaks(old: impl Into<Vec<Schema>>, new: impl Into<Vec<Schema>>) -> Vec<String> {
    let old = schema_of(acme::<()>(old.into()));
    let new = schema_of(acme::<()>(new.into()));
    check(&old, &new).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn additions_and_looser_rules_break_nothing() {
    assert_eq!(breaks([First::schema()], [First::schema()]), [""; 0]);
    assert_eq!(breaks([First::schema()], [Wider::schema()]), [""; 0]);
}

#[test]
fn each_break_is_named_with_its_harm() {
    let expected = [
        ": is imported as queues/{id} in place of {id} (breaks configurations)",
        ", limit: defaults to 20 in place of 10 (changes plans)",
        ", limit: has a stricter rule: must be at least 1 and at most 50 (breaks configurations)",
        ", name: replaces the object on changes that were made in place (changes plans)",
        ", note: was removed (breaks configurations)",
        ", rule: is nested as set in place of list (breaks configurations)",
        ", rule.port: is list(string) in place of string (breaks configurations)",
        ", rule.port: a stored string is not a list(string), and no upgrade converts it (breaks states)",
        ", tier: has a stricter rule: must be one of \"a\" (breaks configurations)",
        ", url: became sensitive, and so must outputs that use it (breaks configurations)",
        ", zone: is new, and required (breaks configurations)",
    ];
    let expected = expected.map(|line| format!("resource acme_queue{line}"));
    assert_eq!(breaks([First::schema()], [Narrower::schema()]), expected);
}

#[test]
fn only_an_upgrade_or_a_move_saves_a_state() {
    let harms_states = |old, new| breaks([old], [new]).iter().any(|it| it.ends_with("states)"));
    let upgraded = || Narrower::schema().version(1).upgrade_from(0, |old| Ok(old.clone()));
    assert!(!harms_states(First::schema(), upgraded()));
    assert!(harms_states(First::schema(), Narrower::schema().version(1)));
    assert!(harms_states(upgraded(), Narrower::schema().version(1)));
    assert!(harms_states(First::schema().version(1), First::schema()));

    #[derive(Resource)]
    struct Topic {
        #[tf(output, id)]
        id: String,
    }
    assert!(harms_states(First::schema(), Topic::schema()));
    let heir = Topic::schema().move_from("acme_queue", 0, |old| Ok(old.clone()));
    assert_eq!(
        breaks([First::schema()], [heir]),
        ["resource acme_queue: was removed (breaks configurations)"]
    );
}

#[derive(Object)]
struct Token {
    #[tf(env = "ACME_TOKEN")]
    token: Option<String>,
}

#[derive(Object)]
#[tf(name = "echo")]
struct Lenient {
    token: Option<String>,
}

impl Function for Lenient {
    type Output = bool;

    fn call(self) -> Result<bool> {
        Ok(self.token.is_some())
    }
}

#[derive(Object)]
#[tf(name = "echo")]
struct Strict {
    token: String,
}

impl Function for Strict {
    type Output = String;

    fn call(self) -> Result<String> {
        Ok(self.token)
    }
}

#[test]
fn functions_and_the_providers_arguments_count_too() {
    let old = schema_of(acme::<Token>([]).function::<Lenient>());
    let found = check(&old, &schema_of(acme::<Strict>([]).function::<Strict>())).unwrap();
    let expected = [
        "returns string in place of bool",
        "no longer takes null for `token`",
        "became required",
        "is no longer set by ACME_TOKEN",
    ];
    assert_eq!(Vec::from_iter(found.iter().map(|it| &*it.change)), expected);
}
