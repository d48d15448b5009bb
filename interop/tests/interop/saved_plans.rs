//! A saved plan is applied with the providers that made it.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{Cli, Project, peers};

#[test]
fn a_plan_is_refused_once_another_version_of_its_provider_is_selected() {
    let project = Project::new(Cli::Trueform, r#"resource "random_pet" "it" {}"#);
    let only_child = |folder| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let package =
        only_child(only_child(peers().join("plugins/registry.terraform.io/hashicorp/random")));
    let select = |version: &str| {
        let folder =
            project.path(&format!("{version}/registry.terraform.io/hashicorp/random/{version}"));
        fs::create_dir_all(&folder).unwrap();
        symlink(&package, folder.join(package.file_name().unwrap())).unwrap();
        project.run(&["init", "-upgrade", &format!("-plugin-dir={version}")], 0);
    };
    select("3.0.0");
    project.run(&["plan", "-out=saved.plan"], 0);
    let lock = project.read(".terraform.lock.hcl");
    select("4.0.0");
    project
        .run(&["apply", "saved.plan"], 1)
        .has("hashicorp/random was at 3.0.0, and is now at 4.0.0");
    assert!(project.instances("random_pet.it").is_empty());

    project.write(".terraform.lock.hcl", &lock);
    project.run(&["init", "-plugin-dir=3.0.0"], 0);
    project.write(".terraform.lock.hcl", &lock.replace("\"h1:", "\"h1:other=\",\n\"h1:"));
    project.run(&["apply", "saved.plan"], 1).has("has other checksums");
    project.write(".terraform.lock.hcl", &lock);
    project.run(&["apply", "saved.plan"], 0).has("1 added");
}
