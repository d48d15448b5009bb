//! Past a limit there is an error that names it, and that `try` cannot hide.

use trueform_lang::{Phase, parse_valid_file};
use trueform_value::{Source, Value};

use crate::support::{Module, plan};

fn nested(open: &str, inner: &str, close: &str, levels: usize) -> String {
    format!("{}{inner}{}", open.repeat(levels), close.repeat(levels))
}

#[track_caller]
fn assert_refused(expression: &str, limit: &str) {
    let errors = plan(&format!("try({expression}, 0)")).unwrap_err().to_string();
    assert!(errors.contains(limit), "{errors}");
}

#[test]
fn syntax_nests_to_the_limit_and_no_further() {
    let forms = [
        ("(", ")"),
        ("[", "]"),
        ("{ a = ", "}"),
        ("-", ""),
        ("abs(", ")"),
        ("\"${", "}\""),
        ("false ? 0 : ", ""),
        ("[for x in [1] : ", "]"),
    ];
    for (open, close) in forms {
        assert!(plan(&nested(open, "1", close, 250)).is_ok(), "{open}");
        assert_refused(&nested(open, "1", close, 20_000), "256 levels");
    }
    assert_refused(&format!("\"{}\"", nested("%{ if true }", "", "%{ endif }", 300)), "256 levels");
    assert_refused(&format!("[]{}", "[*]".repeat(20_000)), "256 levels");
}

#[test]
fn files_are_limited_in_depth_and_size() {
    for (name, text, limit) in [
        ("a.tf", nested("a {\n", "", "}\n", 20_000), "256 levels"),
        ("a.tf.json", nested("{\"a\":", "1", "}", 20_000), "256 levels"),
        ("a.tf", " ".repeat((64 << 20) + 1), "64 MiB"),
    ] {
        let errors = parse_valid_file(&Source::new(name, text)).unwrap_err().to_string();
        assert!(errors.contains(limit), "{errors}");
    }
}

#[test]
fn long_chains_are_not_nesting() {
    assert_eq!(plan(&format!("0{}", " + 1".repeat(20_000))).unwrap(), Value::number(20_000));
}

#[test]
fn decoded_text_is_limited_in_depth() {
    assert_refused(&format!("jsondecode(\"{}\")", nested("[", "", "]", 20_000)), "256 levels");
    assert_refused(&format!("yamldecode(\"{}\")", nested("- ", "a", "", 20_000)), "256 levels");
    assert_refused(&format!("yamldecode(\"{}\")", nested("[", "", "]", 20_000)), "256 levels");
}

#[test]
fn short_text_cannot_make_a_vast_value() {
    let aliases: String = (0..40).map(|at| format!("- &a{} [*a{at}, *a{at}]\\n", at + 1)).collect();
    assert_refused(&format!("yamldecode(\"- &a0 x\\n{aliases}\")"), "1 GiB");
    assert_refused("format(\"%9999999999d\", 1)", "1 GiB");
    assert_refused("indent(9999999999, \"\\n\")", "1 GiB");
    assert_refused("setproduct(range(1000), range(1000), range(1000))", "20000000 elements");
    assert_refused("1e19000 * 1e19000", "1e19728");
    assert_refused("tonumber(\"1e99999\")", "1e19728");
}

#[test]
fn values_that_grow_step_by_step_are_stopped() {
    for (step, limit) in [("[local.x]", "256 levels"), ("[local.x, local.x]", "1 GiB")] {
        let mut module = Module::new(Phase::Plan);
        module.define("local", "x", Value::number(1));
        let failure = (0..300).find_map(|_| {
            module.evaluate(step).map(|value| module.define("local", "x", value)).err()
        });
        assert!(failure.unwrap().to_string().contains(limit));
    }
}
