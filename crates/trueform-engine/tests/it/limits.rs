//! A configuration past a limit is refused with an error that names it.

use crate::project::Project;

fn data(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n")
}

fn call(name: &str, source: &str, body: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"{source}\"\n{body}\n}}\n")
}

/// Locals from `v0` to `vLENGTH`, each of which is `step` with the one before it in place of `@`.
fn chain(first: &str, step: &str, length: usize) -> String {
    let line =
        |at: usize| format!("v{} = {}\n", at + 1, step.replace('@', &format!("local.v{at}")));
    format!("locals {{\nv0 = {first}\n{}}}\n", (0..length).map(line).collect::<String>())
}

#[test]
fn instances_are_counted_in_all_modules_together() {
    let calls = call("m", "./m", "count = 10000");
    for body in ["count = 10000", "for_each = { for i in range(1000) : i => i }"] {
        let text = format!("{calls}\n-- m/main.tf\n{}", data("a", body));
        Project::default().plan(&text).fails(&["Too many instances", "1000000"]);
    }
}

#[test]
fn instances_are_counted_in_all_blocks_together() {
    let text =
        data("a", "count = 1") + &data("b", "count = 1000000\ndepends_on = [terraform_data.a]");
    let project = Project::default();
    project.apply(&text).fails(&["Too many instances"]);
    assert!(project.addresses().is_empty());
}

#[test]
fn dynamic_blocks_are_counted() {
    let text = r#"resource "cloud_thing" "a" {
      dynamic "rule" {
        for_each = split("", format("%1000001s", ""))
        content { to = rule.value }
      }
    }"#;
    Project::default().plan(text).fails(&["Too many blocks", "1000000"]);
}

#[test]
fn the_arguments_of_one_block_share_the_limit_on_size() {
    let over_half = chain("format(\"%600000s\", \"\")", "[@, @]", 10);
    let text = over_half + &data("a", "input = local.v10\ntriggers_replace = local.v10");
    Project::default().plan(&text).fails(&["1 GiB"]);
}

#[test]
fn size_is_limited_behind_an_unknown() {
    let step = "terraform_data.a.id == \"\" ? [@, @] : [@, @]";
    let text = data("a", "") + &chain("terraform_data.a.id", step, 45);
    Project::default().plan(&text).fails(&["1 GiB"]);
}

#[test]
fn module_calls_are_limited_in_depth_and_number() {
    let tree = |names: &[&str], depth: usize| {
        let mut text = call("top", "./m0", "");
        for level in 0..depth {
            text += &format!("\n-- m{level}/main.tf\n");
            text.extend(names.iter().map(|name| call(name, &format!("../m{}", level + 1), "")));
        }
        format!("{text}\n-- m{depth}/main.tf\n")
    };
    Project::default().plan(&tree(&["a"], 99)).ok();
    Project::default().plan(&tree(&["a"], 100)).fails(&["100 calls deep"]);
    Project::default().plan(&tree(&["a", "b", "c", "d"], 9)).fails(&["at most 100000 calls"]);
}

#[test]
fn the_source_of_a_module_rests_on_a_limited_chain() {
    let text = |length: usize| {
        let source = format!("${{local.v{length}}}");
        chain("\"./m\"", "@", length) + &call("m", &source, "") + "\n-- m/main.tf\n"
    };
    Project::default().plan(&text(150)).ok();
    Project::default().plan(&text(250)).fails(&["chain of over 200"]);
}

#[test]
fn try_does_not_hide_a_limit_that_a_provider_function_runs_into() {
    let plan = |argument: &str| {
        Project::default().plan(&format!(
            r#"terraform {{
              required_providers {{
                terraform = {{ source = "terraform.io/builtin/terraform" }}
              }}
            }}
            locals {{ a = try(provider::terraform::decode_tfvars({argument}), 0) }}"#
        ))
    };
    let deep = format!("\"a = {}\"", "[".repeat(300));
    plan(&deep).fails(&["Limit exceeded", "256 levels"]);
    plan(&format!("sensitive({deep})")).fails(&["Limit exceeded", "256 levels"]);
    // An ordinary error is caught, even one that quotes the words of a limit.
    plan(r#""a = {}[\"a value may be nested at most 256 levels deep\"]""#).ok();
}
