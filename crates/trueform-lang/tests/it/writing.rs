//! What is written parses back to the same value.

use fastrand::Rng;
use trueform_lang::write::{self, Template};
use trueform_lang::{Expect, call_terraform_function, parse_file};
use trueform_value::Diagnostics;
use trueform_value::{Marks, Number, Source, Type, Value};

use crate::support::plan;

const CASES: u64 = 1000;
/// Keywords, the parts of escapes and templates, and characters that are awkward in a name.
const PIECES: [&str; 30] = [
    "for",
    "in",
    "if",
    "null",
    "true",
    "a",
    "_",
    "-",
    "7",
    ".",
    " ",
    "$",
    "%",
    "{",
    "}",
    "~",
    "\"",
    "\\",
    "n",
    "#",
    "\n",
    "\r",
    "\t",
    "\0",
    "é",
    "²",
    "\u{a0}",
    "\u{303}",
    "\u{feff}",
    "\u{e0001}",
];
const NUMBERS: [&str; 6] = ["0", "-1", "0.1", "1e40", "-2.5e-30", "9007199254740993"];

fn random_text(random: &mut Rng) -> String {
    (0..random.usize(..5)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn random_value(random: &mut Rng, depth: usize) -> Value {
    let length = random.usize(..4);
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => Value::null(Type::Dynamic),
        1 => Value::bool(random.bool()),
        2 => Value::number(random.choice(NUMBERS).unwrap().parse::<Number>().unwrap()),
        3 => Value::string(random_text(random)),
        4 => Value::tuple(Vec::from_iter((0..length).map(|_| random_value(random, depth - 1)))),
        _ => Value::object(
            (0..length).map(|_| (random_text(random), random_value(random, depth - 1))),
        ),
    }
}

#[track_caller]
fn assert_parses_to(text: &str, value: &Value) {
    assert_eq!(plan(text).as_ref(), Ok(value), "{text}");
}

#[test]
fn a_value_parses_back() {
    for seed in 0..CASES {
        let value = random_value(&mut Rng::with_seed(seed), 3);
        let text = write::value(&value);
        assert_parses_to(&text, &value);
        assert_eq!(value.to_string(), text, "a message spells it otherwise");

        // The function returns a string, and in a string the `n` of `\n` takes the accent after it.
        if text.contains('\u{303}') {
            continue;
        }
        let list = Value::tuple(vec![value]);
        let encoded = call_terraform_function("encode_expr", std::slice::from_ref(&list)).unwrap();
        assert_parses_to(encoded.as_str().unwrap(), &list);
    }
}

#[test]
fn a_template_keeps_its_text_apart_from_its_interpolations() {
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let mut template = Template::default();
        let mut meant = String::new();
        for _ in 0..4 {
            let text = random_text(&mut random);
            meant += &text;
            if random.bool() {
                template.push_text(&text);
            } else {
                template.push_expression(write::string(&text));
            }
        }
        assert_parses_to(&template.finish(), &Value::string(meant));
    }
}

#[test]
fn a_label_parses_back() {
    for seed in 0..CASES {
        let label = Value::string(random_text(&mut Rng::with_seed(seed)));
        let text = write::block_header("rule", label.as_str()) + " {}\n";
        let mut errors = Diagnostics::new();
        let body = parse_file(&Source::new("test", &*text), &mut errors);
        assert!(errors.is_empty(), "{text}{errors}");
        let content = body.content(&|_| Expect::Block { labels: 1 }, &mut Diagnostics::new());
        assert_eq!(Value::string(&*content.blocks[0].labels[0].text), label, "{text}");
    }
}

#[test]
fn a_first_key_called_for_is_quoted() {
    let value = plan(r#"{ "for" = { a = 1, for = 2 } }"#).unwrap();
    assert_eq!(write::value(&value), r#"{ "for" = { a = 1, for = 2 } }"#);
}

#[test]
fn infinity_parses_back() {
    let value = plan("[1 / 0, -1 / 0]").unwrap();
    assert_parses_to(&write::value(&value), &value);
}

#[test]
fn a_secret_or_an_unknown_is_not_written_as_any_value() {
    let secret = Value::tuple(vec![Value::string("hush")]).with_marks(Marks::SENSITIVE);
    for part in [secret, Value::unknown(Type::String)] {
        let text = write::value(&Value::object([("a", part)]));
        assert!(!text.contains("hush") && plan(&text).is_err(), "{text}");
    }
}
