//! No error quotes a sensitive or ephemeral value, or a key of one.

use std::collections::BTreeSet;

use trueform_lang::{Phase, is_identifier};
use trueform_value::Marks;

use crate::case_files::load;
use crate::support::{Module, suite};

const SECRETS: [&str; 8] = [
    r#""hunter2""#,
    r#""%q $${hunter2( [""#,
    r#""a: *hunter2""#,
    "-7654321.5",
    r#"["hunter2", "hunter2"]"#,
    r#"{ hunter2 = ["hunter2"], b = 1 }"#,
    r#"{ a = { hunter2 = [[]] }, b = { hunter2 = 1 } }"#,
    r#"[{ hunter2 = [] }, { hunter2 = "hunter2" }]"#,
];

/// `@` stands for the secret.
const USES: &[&str] = &[
    "@ + 1",
    "!@",
    "@.absent",
    "@[9]",
    "{ a = 1 }[@]",
    "[1][@]",
    "@[*].absent",
    "\"a${@}\"",
    "@ ? 1 : 2",
    "true ? @ : { a = { b = [] }, b = true }",
    "{ for v in [1, 2] : (@) => v }",
    "{ for v in @ : v => 1 }",
    "[for k, v in @ : tonumber(k)]",
    "[for v in @ : tonumber(v)]",
    "[for v in @ : {}[v]]",
    "[for v in @ : [for w in v : file(w)]]",
    "[for v in @ : try(tobool(v), tonumber(v))]",
    "\"%{ for v in @ }${cidrnetmask(v)}%{ endfor }\"",
    "convert(@, map(map(string)))",
    "convert(@, list(map(number)))",
    "convert(@, object({ a = map(bool) }))",
    "tonumber(@...)",
    "provider::terraform::decode_tfvars(@)",
    "provider::terraform::encode_tfvars(@)",
];

#[test]
fn errors_hide_marked_values() {
    let cases = load(&suite());
    let before_parentheses = cases.iter().flat_map(|case| case.expression.split_inclusive('('));
    let functions: BTreeSet<_> = before_parentheses
        .filter_map(|text| text.strip_suffix('(')?.rsplit(|c: char| !c.is_alphanumeric()).next())
        .filter(|name| is_identifier(name) && *name != "nonsensitive")
        .collect();
    assert!(functions.len() > 100);
    let arguments = ["@", "@, @", "@, 1", "@, {}", "\"a\", @", "{}, @", "@, 1, 1", "\"a\", @, @"];
    let calls = functions.iter().flat_map(|name| arguments.map(|it| format!("{name}({it})")));
    let uses: Vec<_> = calls.chain(USES.iter().map(ToString::to_string)).collect();

    let mut module = Module::new(Phase::Plan);
    let mut leaks = Vec::new();
    for (secret, mark) in SECRETS.iter().zip([Marks::SENSITIVE, Marks::EPHEMERAL].iter().cycle()) {
        let secret = module.evaluate(secret).unwrap().with_marks(*mark);
        module.define("var", "it", secret);
        for text in &uses {
            let Err(errors) = module.evaluate(&text.replace('@', "var.it")) else { continue };
            if ["hunter", "7654321"].iter().any(|it| errors.to_string().contains(it)) {
                leaks.push(format!("{text}: {errors}"));
            }
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.concat());
}
