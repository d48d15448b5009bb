//! A value that would pass a limit is refused before it is built, even if it is not known yet.

use trueform_lang::Phase;
use trueform_value::Value;

use crate::support::Module;

#[track_caller]
fn assert_refused(module: &Module, expression: &str, limit: &str) {
    let Err(errors) = module.evaluate(&format!("try({expression}, 0)")) else {
        panic!("{expression} has a value");
    };
    assert!(errors.to_string().contains(limit), "{expression}: {errors}");
}

fn with_text(text: String) -> Module {
    let mut module = Module::new(Phase::Plan);
    module.define("local", "text", Value::string(text));
    module
}

#[test]
fn a_string_is_measured_before_it_is_built() {
    let module = with_text("a".repeat(1 << 20));
    for expression in [
        &format!("\"{}\"", "${local.text}".repeat(1025)),
        "join(local.text, concat(range(1000), range(1000)))",
        "replace(format(\"%2000s\", \"\"), \" \", local.text)",
        "indent(1000000, join(\"\\n\", concat(range(1000), range(1000))))",
        "[for i in concat(range(1000), range(1000)) : { (local.text) = i }]",
        "setproduct([local.text], range(1000), range(2))",
    ] {
        assert_refused(&module, expression, "1 GiB");
    }
}

#[test]
fn a_collection_is_refused_at_the_part_that_takes_it_past_the_limit() {
    let mut module = with_text("a".repeat(1 << 20));
    let over_half = module.evaluate("[for i in range(600) : local.text]").unwrap();
    module.define("local", "half", over_half);
    for expression in [
        "[local.half, local.half, local.absent]",
        "{ a = local.half, b = local.half, c = local.absent }",
    ] {
        let errors = module.evaluate(expression).map(drop).unwrap_err().to_string();
        assert!(errors.contains("1 GiB") && !errors.contains("Undeclared"), "{errors}");
    }
}

#[test]
fn elements_are_counted_before_they_are_made() {
    let module = with_text(",".repeat(20_000_001));
    let often =
        |value: &str| format!("[for one in [{value}] : [for i in range(1000) : one]][0]...");
    let list = "split(\"\", format(\"%20001s\", \"\"))";
    for expression in [
        "split(\"\", local.text)".to_owned(),
        "csvdecode(local.text)".to_owned(),
        format!("concat({})", often(list)),
        format!("merge({})", often(&format!("{{ for at, _ in {list} : at => 1 }}"))),
        format!("setunion({})", often(&format!("toset([for at, _ in {list} : at])"))),
    ] {
        assert_refused(&module, &expression, "20000000 elements");
    }
}

#[test]
fn the_type_of_an_unknown_or_a_null_is_held_to_the_limits() {
    for (step, limit) in [
        ("local.u.yes ? [local.x, local.x] : [local.x, local.x]", "1 GiB"),
        ("local.u.yes ? { a = local.x, b = local.x } : null", "1 GiB"),
        ("true ? null : [local.x, local.x]", "1 GiB"),
        ("local.u.yes ? [local.x] : [local.x]", "256 levels"),
    ] {
        let mut module = Module::new(Phase::Plan);
        module.define("local", "x", Value::number(1));
        let failure = (0..300).find_map(|_| {
            module.evaluate(step).map(|value| module.define("local", "x", value)).err()
        });
        assert!(failure.unwrap().to_string().contains(limit), "{step}");
    }
}

#[test]
fn a_number_out_of_range_is_never_an_ordinary_error() {
    let module = with_text("1e99999".to_owned());
    for expression in [
        "local.text + 1",
        "-local.text",
        "abs(local.text)",
        "sum([local.text])",
        "format(\"%d\", local.text)",
        "convert(local.text, number)",
        "jsondecode(local.text)",
        "provider::terraform::decode_tfvars(\"a = ${local.text}\")",
    ] {
        assert_refused(&module, expression, "1e19728");
    }
}

#[test]
fn text_in_the_syntax_of_the_language_is_limited_like_a_file() {
    let module = with_text(" ".repeat((64 << 20) + 1));
    for expression in [
        "provider::terraform::encode_expr(local.text)",
        "provider::terraform::decode_tfvars(local.text)",
        "templatestring(local.text, {})",
    ] {
        assert_refused(&module, expression, "64 MiB");
    }
}
