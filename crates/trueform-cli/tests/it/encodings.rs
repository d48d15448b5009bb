//! Files with bytes that are not UTF-8.

use std::fs;

use crate::Project;

#[test]
fn comments_may_hold_any_bytes() {
    let project = Project::new();
    let main = b"# caf\xe9\nvariable \"size\" {} // \x92\noutput \"size\" { value = /* \xff */ var.size }\n";
    fs::write(project.path("main.tf"), main).unwrap();
    fs::write(project.path("terraform.tfvars"), b"size = 3 # \xf0\n").unwrap();
    project.run("apply -auto-approve");
    assert_eq!(project.json("output -json size"), 3);
}

#[test]
fn fmt_keeps_them_and_aligns_as_terraform_does() {
    let project = Project::new();
    let untidy = b"locals {\na= /* \xe9\xe9 */ 1 # \x1a\xe9\nb=22222222222 # \xc3\xa9\n}\n";
    let tidy = b"locals {\n  a = /* \xe9\xe9 */ 1  # \x1a\xe9\n  b = 22222222222 # \xc3\xa9\n}\n";
    fs::write(project.path("main.tf"), untidy).unwrap();
    let input = fs::File::open(project.path("main.tf")).unwrap();
    assert_eq!(project.command().args(["fmt", "-"]).stdin(input).output().unwrap().stdout, tidy);
    project.run("fmt");
    assert_eq!(fs::read(project.path("main.tf")).unwrap(), tidy);
    project.run("fmt -check");
}

#[test]
fn elsewhere_they_are_refused_by_cause() {
    let cases: [(&str, &str, &[u8], &str); 6] = [
        ("validate", "a.tf", b"# \xe9\nlocals { a = \"# \xe9\" }\n", "Line 2 of a.tf is not valid"),
        ("validate", "a.tf", b"locals {\na = <<E\n# \xe9\nE\n}\n", "Line 3 of a.tf is not valid"),
        ("fmt", "a.tf", b"locals { caf\xe9 = 1 }\n", "Line 1 of a.tf is not valid"),
        ("fmt", "a.tf", b"data a /* \xe9 */ b {}\n", "would drop a comment"),
        ("validate", "a.tf", b"\xff\xfe#\0\n\0", "a.tf is in UTF-16"),
        ("validate", "a.tf.json", b"{\"locals\": {\"a\": \"\xe9\"}}", "Line 1 of a.tf.json is not"),
    ];
    for (command, name, bytes, cause) in cases {
        let project = Project::new();
        fs::write(project.path(name), bytes).unwrap();
        let output = project.command().arg(command).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && stderr.contains(cause), "wanted {cause:?}: {stderr}");
        assert_eq!(fs::read(project.path(name)).unwrap(), bytes);
    }
}
