//! The command on a terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::pty::openpty;

use crate::Project;

#[test]
fn the_console_edits_lines_and_keeps_those_typed_ahead() {
    let project = Project::new();
    let terminal = openpty(None, None).unwrap();
    let mut console = project
        .command()
        .arg("console")
        .env("TERM", "xterm")
        .stdin(terminal.slave.try_clone().unwrap())
        .stdout(terminal.slave)
        .spawn()
        .unwrap();
    let mut screen = BufReader::new(File::from(terminal.master));
    screen.read_until(b'>', &mut Vec::new()).unwrap();

    // The up arrow recalls a line, and Ctrl-A goes to its start.
    let keys = "600 + 66\r\x1b[A\x017 * \rsum([\r40, 2\r])\rexit\r";
    screen.get_mut().write_all(keys.as_bytes()).unwrap();
    let (sender, printed) = mpsc::channel::<Vec<String>>();
    thread::spawn(move || sender.send(screen.lines().map_while(Result::ok).collect()));
    let lines = printed.recv_timeout(Duration::from_mins(2));
    if lines.is_err() {
        console.kill().unwrap();
    }
    let status = console.wait().unwrap();
    let lines = lines.unwrap();
    let results: Vec<u32> = lines.iter().filter_map(|line| line.trim().parse().ok()).collect();
    assert_eq!(results, [666, 4266, 42], "{lines:?}");
    assert!(status.success());
}
