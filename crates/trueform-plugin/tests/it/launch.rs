//! Programs that fail to be providers.

use std::fs;

use trueform_plugin::Binary;

/// The error from launching a shell script.
async fn failure(script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source");
    let program = folder.path().join("provider");
    fs::write(&source, format!("#!/bin/sh\n{script}\n")).unwrap();
    // Copied by another process: a file that this one held open could be busy when it is run.
    let copy = std::process::Command::new("install").arg(&source).arg(&program).status();
    assert!(copy.unwrap().success());
    Binary::new("example", program).launch().await.err().unwrap().detail.clone()
}

#[tokio::test]
async fn says_why_a_provider_did_not_start() {
    let cases = [
        ("echo 'no such region' >&2; exit 3", "exit status: 3, after writing:\n\nno such region"),
        ("echo hello; exec sleep 60", "not a plugin handshake: \"hello\""),
        ("echo '1|4|unix|s|grpc|'; exec sleep 60", "plugin protocol 4"),
        ("echo before >&2; echo 'panic: nil map' >&2; exit 2", "writing:\n\npanic: nil map"),
    ];
    for (script, expected) in cases {
        let detail = failure(script).await;
        assert!(detail.contains(expected), "{detail}");
    }
}

#[tokio::test]
async fn a_crash_report_leaves_out_log_records() {
    let script = r#"echo '{"@level":"debug","token":"hunter2"}' >&2; echo '[INFO] hunter2' >&2"#;
    assert!(!failure(script).await.contains("hunter2"));
}
