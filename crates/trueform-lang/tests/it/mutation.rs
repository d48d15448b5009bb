//! Truncated and mutated files must give a value or an error: never a panic, a hang or a stack
//! overflow. `TRUEFORM_MUTATIONS` sets how many are tried, and `TRUEFORM_SEED` which.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use trueform_lang::{
    Body, Expect, Phase, TypeConstraint, display_value, evaluate, format_source, parse_file,
};
use trueform_value::{Diagnostics, Quoted, Source};

use crate::case_files::load;
use crate::support::{Module, suite};

const NATIVE: &str = include_str!("../formatting/untidy.tf");
const JSON: &str = r#"{"//": "note", "variable": {"a": [{"type": "list(object({b = optional(any, 1)}))"}]},
  "x": ["${upper(\"\u00e9\")}", -1.5e3, null, {"${local.u.str}": "%{ if true }\ud83d\ude00%{ endif }"}]}"#;

const YAML: &str = "%TAG !e! tag:e,1:\n---\na: &x [1, {b: 'c''d'}, \"e\\u00e9\n f\"] # g\n? h\n: !!str i\nj:\n- *x\n- |+2\n    k\n\n- >-\n  l\n  m\n";

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\"", "${", "%{", "}", "~}", "{", "[", "]", "(", ")", ",", ".", "...", "[*]", ".*", "?", ":",
    "::", "=", "=>", "\n", "\r\n", "\r", "\\", "\\u", "#", "/*", "*/", "<<-E\n", "\nE\n", "$", "%",
    "-", "!", "/", "*", "0", "-1", "0.5", "1e999", "9223372036854775808", "(1/0)", "null", "[]",
    "{}", "\"\"", " for ", " in ", " if ", "local.dyn", "local.u.set", "sensitive(", "é", "\u{301}",
    "\u{feff}", "\0", "👍",
];

#[test]
fn mutated_files_give_a_value_or_an_error() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let count = setting("TRUEFORM_MUTATIONS", 10_000);
    let mut random = Rng::with_seed(setting("TRUEFORM_SEED", 1));
    let cases: Vec<_> = load(&suite()).iter().map(|it| format!("x = {}", it.expression)).collect();
    let module = Module::new(Phase::Plan);
    let mut parsed = 0;
    for _ in 0..count {
        let mut any_case = || cases[random.usize(..cases.len())].as_str();
        let case = any_case();
        let donor = any_case();
        let (name, text) = match random.u8(..40) {
            0 => ("main.tf", NATIVE),
            1..4 => ("main.tf.json", JSON),
            4..8 => ("yaml.tf", YAML),
            _ => ("main.tf", case),
        };
        let mut text = mutate(text, donor, &mut random);
        if name == "yaml.tf" {
            text = format!("x = yamldecode({})", Quoted(&text));
        }
        match catch_unwind(AssertUnwindSafe(|| exercise(name, &text, &module))) {
            Ok(is_valid) => parsed += u64::from(is_valid),
            Err(_) => panic!("{name} holding {text:?} caused that panic"),
        }
    }
    eprintln!("{count} inputs, of which {parsed} parsed");
    assert!(parsed > count / 5, "too few inputs reach the evaluator");
}

fn mutate(text: &str, donor: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..=2) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..8));
        let fragment = FRAGMENTS[random.usize(..FRAGMENTS.len())];
        match random.u8(..10) {
            0 => text.truncate(start),
            1 => text.replace_range(start..end, ""),
            2 => text.replace_range(start..end, fragment),
            3 => text.insert_str(start, fragment),
            4 => text.insert_str(start, &text[start..end].repeat(random.usize(..400))),
            // Changing a whole operand or name keeps the syntax valid, and so reaches functions.
            kind => {
                let others = words(donor);
                let other = &donor[others[random.usize(..others.len())].clone()];
                if let Some(word) =
                    random.choice(words(&text).into_iter().skip(1).collect::<Vec<_>>())
                {
                    text.replace_range(word, if kind < 8 { other } else { fragment });
                }
            }
        }
    }
    text
}

fn words(text: &str) -> Vec<std::ops::Range<usize>> {
    let pieces = text.split(|c: char| c.is_whitespace() || "()[]{},=".contains(c));
    let offset = |piece: &str| piece.as_ptr().addr() - text.as_ptr().addr();
    pieces.filter(|it| !it.is_empty()).map(|it| offset(it)..offset(it) + it.len()).collect()
}

/// Whether the text parses.
fn exercise(name: &str, text: &str, module: &Module) -> bool {
    let source = Source::new(name, text);
    let mut errors = Diagnostics::new();
    let body = parse_file(&source, &mut errors);
    check_places(&errors);
    exercise_body(&body, module);
    if name.ends_with(".tf") {
        assert_eq!(format_source(&source).is_ok(), errors.is_empty());
    }
    errors.is_empty()
}

fn exercise_body(body: &Body, module: &Module) {
    let expect = |name: &str| match name {
        "variable" => Expect::Block { labels: 1 },
        _ => Expect::Attribute,
    };
    let mut errors = Diagnostics::new();
    let content = body.content(&expect, &mut errors);
    check_places(&errors);
    for attribute in &content.attributes {
        drop((attribute.value.references(), TypeConstraint::parse(&attribute.value)));
        match evaluate(&attribute.value, module) {
            Ok(value) => drop(display_value(&value)),
            Err(errors) => check_places(&errors),
        }
    }
    content.blocks.iter().for_each(|block| exercise_body(&block.body, module));
}

fn check_places(errors: &Diagnostics) {
    for span in errors.iter().filter_map(|error| error.span.as_ref()) {
        assert!(span.source().text().get(span.range()).is_some(), "{span:?} is not in its file");
    }
}
