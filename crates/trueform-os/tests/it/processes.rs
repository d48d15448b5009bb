//! The other processes in these tests are this program again, running [`role`].

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::tempdir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt};
use trueform_os::child::Child;
use trueform_os::file::{self, Access};
use trueform_os::process::Parent;
use trueform_os::signal::{self, Signal, Signals};
use trueform_os::socket::{self, Listener};
use trueform_os::{lock, shell};

/// A process that is not ended as it should be gives up after this long.
const LONG: Duration = Duration::from_secs(60);
const READY: &str = "ready";

fn playing(role: &str, folder: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["processes::role", "--exact", "--ignored", "--nocapture"]);
    command.env("ROLE", role).current_dir(folder).stdout(Stdio::piped());
    command
}

#[tokio::test]
#[ignore = "the other tests run it as a process"]
async fn role() {
    let here = Path::new(".");
    let lock_file = || {
        let file = file::open_or_create("lock".as_ref(), Access::Shared).unwrap();
        lock::advisory(&file).unwrap();
        file
    };
    match env::var("ROLE").unwrap_or_default().as_str() {
        "tied parent" => {
            let (_child, mut output, _) = Child::spawn(playing("sleeper", here)).await.unwrap();
            wait_until_ready(&mut output).await;
            println!("{READY}");
            thread::sleep(LONG);
        }
        "sleeper" => {
            let _lock = lock_file();
            println!("{READY}");
            thread::sleep(LONG);
            fs::write("outcome", "survived").unwrap();
        }
        "plain parent" => {
            playing("watcher", here).stdout(Stdio::inherit()).status().unwrap();
        }
        "watcher" => {
            let _lock = lock_file();
            let parent = Parent::current();
            assert!(!parent.has_ended());
            println!("{READY}");
            for _ in 0..LONG.as_millis() / 10 {
                if parent.has_ended() {
                    return fs::write("outcome", parent.id().to_string()).unwrap();
                }
                thread::sleep(Duration::from_millis(10));
            }
        }
        "listener" => {
            let mut signals = Signals::catch().unwrap();
            println!("{READY}");
            assert_eq!(signals.next().await, Signal::Interrupt);
        }
        _ => {}
    }
}

async fn wait_until_ready(output: &mut (impl AsyncRead + Unpin)) {
    let mut lines = tokio::io::BufReader::new(output).lines();
    while !lines.next_line().await.unwrap().unwrap().ends_with(READY) {}
}

/// Kills a parent, and waits for its child to end. Gives the parent's id and the child's outcome.
fn kill_parent(role: &str) -> (u32, Option<String>) {
    let folder = tempdir().unwrap();
    let mut parent = playing(role, folder.path()).spawn().unwrap();
    let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with(READY)));
    parent.kill().unwrap();
    parent.wait().unwrap();
    lock::advisory(&fs::File::open(folder.path().join("lock")).unwrap()).unwrap();
    (parent.id(), fs::read_to_string(folder.path().join("outcome")).ok())
}

#[test]
fn a_child_does_not_outlive_a_parent_that_is_killed() {
    assert_eq!(kill_parent("tied parent").1, None);
}

#[test]
fn a_process_notices_that_its_parent_was_killed() {
    let (parent, outcome) = kill_parent("plain parent");
    assert_eq!(outcome, Some(parent.to_string()));
}

#[tokio::test]
async fn an_interrupt_reaches_a_child_which_catches_it() {
    let folder = tempdir().unwrap();
    let mut command = tokio::process::Command::from(playing("listener", folder.path()));
    signal::make_interruptible(&mut command);
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    wait_until_ready(child.stdout.as_mut().unwrap()).await;
    signal::interrupt(child.id().unwrap()).unwrap();
    assert!(tokio::time::timeout(LONG, child.wait()).await.unwrap().unwrap().success());
}

#[tokio::test]
async fn a_shell_gives_its_output_and_errors_in_order() {
    let [program, flag] = shell::DEFAULT;
    let mut command = tokio::process::Command::new(program);
    command.args([flag, "echo one&& echo two 1>&2&& echo three&& exit 3"]);
    let (mut child, mut output) = shell::spawn_merged(command).unwrap();
    let mut text = String::new();
    output.read_to_string(&mut text).await.unwrap();
    assert_eq!(Vec::from_iter(text.split_whitespace()), ["one", "two", "three"]);
    assert_eq!(child.wait().await.unwrap().code(), Some(3));
}

#[tokio::test]
async fn a_listener_is_reached_at_its_address_and_leaves_nothing_behind() {
    let folder = tempdir().unwrap();
    let (listener, address) = Listener::bind(folder.path()).unwrap();
    let (near, far) =
        tokio::join!(socket::connect(Listener::NETWORK, address.as_str()), listener.accept());
    let mut near = near.unwrap();
    near.write_u8(7).await.unwrap();
    assert_eq!(far.unwrap().read_u8().await.unwrap(), 7);
    drop(address);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
