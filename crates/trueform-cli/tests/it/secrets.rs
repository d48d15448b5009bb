//! However a run goes wrong, it shows no secret, and stores no ephemeral one.

use std::fs;

use crate::{Project, SANDBOX};

/// Each is a configuration in which `S` is the secret `hunter2`, and `N` the secret `31337`.
const USES: &[&str] = &[
    "locals { a = tonumber(S) }",
    "locals { a = tobool(S) }",
    "locals { a = S + 1 }",
    "locals { a = { b = 1 }[S] }",
    "locals { a = [1][N] }",
    "locals { a = lookup({ b = 1 }, S) }",
    "locals { a = file(S) }",
    "locals { a = templatefile(S, {}) }",
    "locals { a = jsondecode(S) }",
    "locals { a = yamldecode(\"[${S}\") }",
    "locals { a = regex(\"(${S}\", \"\") }",
    "locals { a = base64decode(S) }",
    "locals { a = cidrhost(S, N) }",
    "locals { a = timeadd(S, S) }",
    "locals { a = parseint(S, 10) }",
    "locals { a = format(\"%d\", S) }",
    "locals { a = { for x in [S, S] : x => 1 } }",
    "locals { a = { (S) = 1 }.b }",
    "locals { a = true ? { (S) = 1 } : [1] }",
    "locals { a = [for k, v in { (S) = 1 } : k + 1] }",
    "output \"a\" { value = S }",
    "resource \"terraform_data\" \"a\" { count = -N }",
    "resource \"terraform_data\" \"a\" { for_each = toset([S]) }",
    "resource \"terraform_data\" \"a\" { for_each = { (S) = 1 } }",
    "resource \"terraform_data\" \"a\" { input = jsonencode({ (S) = [\"a\\n${S}\"] }) }",
    "resource \"terraform_data\" \"a\" {\nprovisioner \"local-exec\" { command = \"echo ${S}; false\" }\n}",
    "resource \"terraform_data\" \"a\" {\nprovisioner \"local-exec\" {\ncommand = \"env\"\nenvironment = { A = S }\n}\n}",
    "resource \"terraform_data\" \"a\" {\nprovisioner \"local-exec\" {\ncommand = \"true\"\nworking_dir = S\n}\n}",
    "resource \"terraform_data\" \"a\" {\nlifecycle {\nprecondition {\ncondition = S == \"\"\nerror_message = S\n}\n}\n}",
    "check \"a\" {\nassert {\ncondition = S == \"\"\nerror_message = \"It is ${S}.\"\n}\n}",
    "variable \"a\" {\ndefault = 1\nvalidation {\ncondition = S == var.a\nerror_message = S\n}\n}",
    "resource \"sandbox_server\" \"a\" {\nname = \"a\"\ndesired_power_action = S\n}",
    "resource \"sandbox_queue\" \"a\" {\nname = \"a\"\nlimit = S\n}",
    "resource \"sandbox_volume\" \"a\" {\nname = \"a\"\nvolume_group_id = S\n}",
    "resource \"sandbox_cluster\" \"a\" {\nname = \"a\"\ndynamic \"host\" {\nfor_each = [S]\ncontent { zone = host.value }\n}\n}",
    "resource \"sandbox_queue\" \"a\" { name = \"a\" }\nimport {\nto = sandbox_queue.a\nid = S\n}",
    "provider \"sandbox\" { dir = \"main.tf/${S}\" }\nresource \"sandbox_queue\" \"a\" { name = \"a\" }",
    "data \"terraform_remote_state\" \"a\" {\nbackend = \"local\"\nconfig = { path = S }\n}",
];

fn check(mark: &str) {
    let mut leaks = String::new();
    for text in USES {
        let project = Project::new();
        let declare = |name: &str, ty: &str| {
            format!("variable {name:?} {{\ntype = {ty}\n{mark} = true\n}}\n")
        };
        let text = text.replace('S', "var.s").replace('N', "var.n");
        project.write(
            "main.tf",
            &format!("{SANDBOX}\n{}{}{text}", declare("s", "string"), declare("n", "number")),
        );
        for line in ["plan -out=saved", "apply -auto-approve", "destroy -auto-approve -json"] {
            let mut command = project.command();
            let command = command
                .args(line.split(' '))
                .envs([("TF_VAR_s", "hunter2"), ("TF_VAR_n", "31337")]);
            let output = command.output().unwrap();
            let mut shown = [output.stdout, output.stderr].concat();
            if mark == "ephemeral" {
                let files = fs::read_dir(project.path("")).unwrap().flatten();
                shown.extend(files.flat_map(|file| fs::read(file.path()).unwrap_or_default()));
            }
            let shown = String::from_utf8_lossy(&shown);
            assert!(!shown.contains("Invalid syntax"), "{shown}");
            let mut words = shown.split(|c: char| !c.is_alphanumeric());
            if words.any(|word| word == "hunter2" || word == "31337") {
                leaks += &format!("\n{text}\n$ trueform {line}\n{shown}");
                break;
            }
        }
    }
    assert!(leaks.is_empty(), "{leaks}");
}

#[test]
fn a_sensitive_value_is_never_shown() {
    check("sensitive");
}

#[test]
fn a_saved_plan_is_private_even_in_place_of_a_file_that_was_not() {
    let project = Project::new();
    project.write("main.tf", r#"resource "terraform_data" "a" {}"#);
    project.write("saved", "");
    #[cfg(unix)]
    fs::set_permissions(project.path("saved"), std::os::unix::fs::PermissionsExt::from_mode(0o644))
        .unwrap();
    project.run("plan -out=saved");
    assert!(trueform_os::file::is_private(&project.path("saved")).unwrap());
}

#[test]
fn an_ephemeral_value_is_never_shown_or_stored() {
    check("ephemeral");
}
