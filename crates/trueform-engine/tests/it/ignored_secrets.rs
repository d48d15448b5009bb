//! `ignore_changes` on a part of a sensitive value.

use trueform_engine::Action;

use crate::project::{Project, Run};

/// A value with `@` for the part that changes, and the path to that part.
const SHAPES: [(&str, &str); 7] = [
    ("sensitive(tomap({ a = @, b = \"x\" }))", "input[\"a\"]"),
    ("sensitive({ a = @, b = \"x\" })", "input.a"),
    ("sensitive([@, 1])", "input[0]"),
    ("sensitive(tolist([@, \"x\"]))", "input[0]"),
    ("sensitive({ o = [tomap({ a = @ })] })", "input.o[0][\"a\"]"),
    ("{ o = sensitive([{ a = @ }]) }", "input.o[0].a"),
    ("sensitive({ o = sensitive({ a = sensitive(@) }) })", "input.o.a"),
];

fn resource(input: &str, path: &str) -> String {
    format!(
        "resource \"terraform_data\" \"a\" {{\n\
           input = {input}\n\
           lifecycle {{ ignore_changes = [{path}] }}\n\
         }}"
    )
}

fn action(run: Run) -> Action {
    run.ok().plan.unwrap().changes[0].action
}

#[test]
fn it_plans_no_update() {
    for (input, path) in SHAPES {
        let text = |part: &str| resource(&input.replace('@', part), path);
        let project = Project::default();
        project.apply(&text("\"old\"")).ok();
        for part in ["\"old\"", "\"new\""] {
            assert_eq!(action(project.plan(&text(part))), Action::NoOp, "{input} with {part}");
        }
    }
}

#[test]
fn it_plans_no_update_where_the_schema_makes_the_value_sensitive() {
    let text = |part: &str| {
        format!(
            "resource \"cloud_thing\" \"a\" {{\n\
               keys = {{ a = \"{part}\" }}\n\
               lifecycle {{ ignore_changes = [keys[\"a\"]] }}\n\
             }}"
        )
    };
    let project = Project::default();
    project.apply(&text("old")).ok();
    assert_eq!(action(project.plan(&text("new"))), Action::NoOp);
}

#[test]
fn the_stored_part_stays_hidden_when_the_rest_no_longer_is() {
    for (input, path) in SHAPES {
        let project = Project::default();
        project.apply(&resource(&input.replace('@', "\"hush\""), path)).ok();
        let open = resource(&input.replace("sensitive", "").replace('@', "\"new\""), path);
        let plan = project.apply(&open).ok().plan.unwrap();
        let after = plan.changes[0].after.get("input").unwrap();
        assert!(after.unmarked().to_string().contains("hush"), "{input}");
        assert!(!after.to_string().contains("hush"), "{input}");
        assert_eq!(action(project.plan(&open)), Action::NoOp, "{input}");
    }
}
