//! Which provider configuration a JSON plan names for a resource in a module. The expected keys are
//! those that Terraform gives.

use crate::Project;

struct Case {
    /// The root's local names for the sandbox provider.
    root_names: &'static [&'static str],
    root_block: &'static str,
    passed: &'static str,
    child_name: &'static str,
    child_block: &'static str,
    key: &'static str,
}

const INHERITED: Case = Case {
    root_names: &["main"],
    root_block: r#"provider "main" {}"#,
    passed: "",
    child_name: "main",
    child_block: "",
    key: "main",
};

const CASES: &[Case] = &[
    INHERITED,
    Case { root_names: &["also", "main"], ..INHERITED },
    Case { root_names: &["also", "main"], passed: "providers = { main = main }", ..INHERITED },
    Case { child_name: "other", key: "module.m:other", ..INHERITED },
    Case { child_name: "other", passed: "providers = { other = main }", ..INHERITED },
    Case { child_block: r#"provider "main" {}"#, key: "module.m:main", ..INHERITED },
    Case {
        root_block: r#"provider "main" { alias = "west" }"#,
        passed: "providers = { main = main.west }",
        child_block: r#"provider "main" {}"#,
        key: "module.m:main",
        ..INHERITED
    },
];

fn requirements(names: &[&str]) -> String {
    let entry = |name| format!("{name} = {{ source = \"trueform.local/examples/sandbox\" }}\n");
    let entries: String = names.iter().map(entry).collect();
    format!("terraform {{\nrequired_providers {{\n{entries}}}\n}}\n")
}

#[test]
fn a_resource_names_a_configuration_that_the_plan_lists() {
    for case in CASES {
        let Case { root_block, passed, child_name, child_block, .. } = case;
        let call = format!("module \"m\" {{\nsource = \"./m\"\n{passed}\n}}");
        let root = format!("{}{root_block}\n{call}", requirements(case.root_names));
        let queue = format!(
            "resource \"sandbox_queue\" \"g\" {{\nprovider = {child_name}\nname = \"g\"\n}}"
        );
        let child = format!("{}{child_block}\n{queue}", requirements(&[child_name]));
        let project = Project::new();
        project.write("main.tf", &root);
        project.write("m/main.tf", &child);
        project.run("plan -out=saved");

        let configuration = &project.json("show -json saved")["configuration"];
        let resource = &configuration["root_module"]["module_calls"]["m"]["module"]["resources"][0];
        assert_eq!(resource["provider_config_key"], case.key, "{root}\n{child}");
        assert!(configuration["provider_config"].get(case.key).is_some(), "{root}\n{child}");
    }
}
