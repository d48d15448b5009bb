//! What `intercept -rewrite` leaves of the user's file.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use crate::Project;

/// Makes `name` a file that can be read and not rewritten. Permissions would not stop root, so it is
/// a link to a file whose real path is too long to resolve.
fn write_unwritable(project: &Project, name: &str, text: &str) {
    let mut folder = ".".to_owned();
    for level in 0..20 {
        let inner = format!("{folder}/{}", "d".repeat(250));
        fs::create_dir(project.path(&inner)).unwrap();
        folder = format!("link{level}");
        symlink(inner, project.path(&folder)).unwrap();
    }
    project.write(&format!("{folder}/file"), text);
    symlink(format!("{folder}/file"), project.path(name)).unwrap();
}

#[test]
fn a_file_that_cannot_be_rewritten_is_left_with_no_copy() {
    let api = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", api.local_addr().unwrap());
    let text = format!("url = \"{url}\"\n");
    let project = Project::new();
    write_unwritable(&project, "api.tfvars", &text);

    let output = project
        .command()
        .args(["intercept", "-rewrite=api.tfvars", &url, "true"])
        .output()
        .unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(error.contains("api.tfvars: File name too long"), "{error}");
    assert_eq!(fs::read_to_string(project.path("api.tfvars")).unwrap(), text);
    assert!(!project.path("api.tfvars.before-intercept").exists());
}
