//! `compare`, against a script that runs trueform and can be made to plan something else.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::Project;

const TRUEFORM: &str = env!("CARGO_BIN_EXE_trueform");

struct Fixture {
    project: Project,
    /// Holds the other tool, its notes, and the temporary folder of both tools.
    outside: TempDir,
}

impl Fixture {
    /// The other tool runs `prelude` in `sh`, and then trueform. `$NOTES` is a file to write to.
    fn new(config: &str, prelude: &str) -> Self {
        let fixture = Self { project: Project::new(), outside: tempfile::tempdir().unwrap() };
        fixture.project.write("main.tf", config);
        let script = format!("#!/bin/sh\n{prelude}\nexec '{TRUEFORM}' \"$@\"\n");
        fs::write(fixture.outside("other"), script).unwrap();
        fs::set_permissions(fixture.outside("other"), fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(fixture.outside("tmp")).unwrap();
        fixture
    }

    fn outside(&self, name: &str) -> PathBuf {
        self.outside.path().join(name)
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.project.command();
        command.env("TMPDIR", self.outside("tmp")).env("NOTES", self.outside("notes"));
        command.arg("compare").args(flags).arg(self.outside("other"));
        command
    }

    /// What a comparison prints after the times. It must have this status, and leave nothing.
    #[track_caller]
    fn compare(&self, flags: &[&str], status: i32) -> String {
        self.finish(self.command(flags), status)
    }

    #[track_caller]
    fn finish(&self, mut command: Command, status: i32) -> String {
        let before = self.files();
        let output = command.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{printed}");
        assert_eq!(self.files(), before);
        match printed.split_once("s\n\n") {
            Some((times, rest)) if times.starts_with("trueform  ") => rest.to_owned(),
            _ => printed,
        }
    }

    /// All that is in the project and in the temporary folder.
    fn files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let folders = [self.project.path(""), self.outside("tmp")];
        let paths = folders.iter().flat_map(WalkDir::new).map(|entry| entry.unwrap().into_path());
        paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
    }
}

const SIZED: &str = r#"
variable "size" {
  type    = number
  default = 1
}
resource "terraform_data" "a" {
  count = var.size
  input = { size = var.size, "the same" = true }
}
output "size" { value = var.size }
"#;

#[test]
fn the_same_plans_are_the_same_with_and_without_a_state() {
    let fixture = Fixture::new(SIZED, "");
    assert_eq!(fixture.compare(&[], 0), "The plans are the same.\n");
    fixture.project.run("apply -auto-approve");
    for flags in [&["-var", "size=2"][..], &["-destroy"], &["-replace=terraform_data.a[0]"]] {
        assert_eq!(fixture.compare(flags, 0), "The plans are the same.\n");
    }
}

#[test]
fn each_difference_has_its_address_and_attribute() {
    let expected = r#"output.size
  (value)
    trueform  1
    other     2

terraform_data.a[0]
  input.size
    trueform  1
    other     2

terraform_data.a[1]
  (action)
    trueform  (absent)
    other     "create"

The plans have 3 differences.
"#;
    assert_eq!(Fixture::new(SIZED, "export TF_VAR_size=2").compare(&[], 2), expected);
}

#[test]
fn the_other_tool_gets_the_flags_of_plan_once_and_takes_no_lock() {
    let fixture = Fixture::new(SIZED, r#"echo "$* [$TF_CLI_ARGS$TF_CLI_ARGS_plan]" >> "$NOTES""#);
    fixture.project.write("more.tfvars", "size = 3");
    let mut command = fixture.command(&["-var-file=more.tfvars", "-refresh=false"]);
    command.env("TF_CLI_ARGS", "-lock-timeout=5s -parallelism=2");
    command.env("TF_CLI_ARGS_plan", "-var size=2 -target=terraform_data.a[0]");
    fixture.finish(command, 0);
    let notes = fs::read_to_string(fixture.outside("notes")).unwrap();
    let flags = "plan -json -no-color -input=false -lock=false -refresh=false \
                 -target=terraform_data.a[0] -var=size=2 -var-file=more.tfvars -parallelism=2 -out=";
    assert!(notes.starts_with(flags), "{notes}");
    assert!(notes.lines().all(|line| line.ends_with(" []")), "{notes}");
}

#[test]
fn a_variable_is_asked_for_once_and_kept_off_the_command_line() {
    let config = "variable \"word\" {}\noutput \"word\" { value = var.word }";
    let fixture = Fixture::new(config, r#"echo "$*" >> "$NOTES""#);
    fs::write(fixture.outside("answers"), "swordfish\n").unwrap();
    let mut command = fixture.command(&[]);
    command.stdin(fs::File::open(fixture.outside("answers")).unwrap());
    assert_eq!(fixture.finish(command, 0).matches("var.word").count(), 1);
    assert!(!fs::read_to_string(fixture.outside("notes")).unwrap().contains("swordfish"));
}

#[test]
fn no_secret_is_shown_even_if_only_trueform_knows_it_for_one() {
    let config = r#"
      variable "secret" { sensitive = true }
      resource "terraform_data" "source" { input = "Correct horse${substr(var.secret, 0, 0)}" }
      resource "terraform_data" "direct" { input = { (var.secret) = "x" } }
      variable "suffix" { default = "" }
      resource "terraform_data" "copy" {
        input = ["${upper(terraform_data.source.output)}${var.suffix}"]
      }
      output "copy" { value = terraform_data.copy.input[0] }
    "#;
    let fixture = Fixture::new(config, "export TF_VAR_secret=hunter2 TF_VAR_suffix=!");
    fixture.project.run("apply -auto-approve -var secret=s -target=terraform_data.source");
    let mut command = fixture.command(&[]);
    command.env("TF_VAR_secret", "hunter1");
    let hidden = "    trueform  (sensitive value)\n    other     (sensitive value)\n\n";
    let expected = format!(
        "output.copy\n  (value)\n{hidden}terraform_data.copy\n  input\n{hidden}\
         terraform_data.direct\n  input\n{hidden}The plans have 3 differences.\n"
    );
    assert_eq!(fixture.finish(command, 2), expected);
}

const CLOCK: &str = r#"
variable "size" { default = 1 }
variable "stamp" { default = null }
resource "terraform_data" "a" {
  input = { at = coalesce(var.stamp, plantimestamp()), later = [uuid(), timestamp()], size = var.size }
}
"#;

#[test]
fn a_value_that_differs_on_every_run_does_not_count_and_hides_no_other() {
    let noise = "These differ on every run of either tool, and do not count:\n  \
                 terraform_data.a: input.at\n\n";
    let slow = r#"if [ "$1" = show ]; then sleep 1; fi"#;
    assert_eq!(
        Fixture::new(CLOCK, slow).compare(&[], 0),
        format!("{noise}The plans are the same.\n")
    );
    let printed = Fixture::new(CLOCK, &format!("{slow}; export TF_VAR_size=2")).compare(&[], 2);
    assert!(printed.contains("  input.size\n"), "{printed}");
    assert!(printed.ends_with(&format!("{noise}The plans have 1 difference.\n")), "{printed}");
}

#[test]
fn keys_instances_and_sets_may_vary_too() {
    let config = r#"
      resource "terraform_data" "each" { for_each = toset([plantimestamp()]) }
      resource "terraform_data" "keyed" { input = { (plantimestamp()) = true } }
      resource "terraform_data" "set" {
        input = toset([for name in ["a", "b"] : { at = sha1("${name}${plantimestamp()}"), name = name }])
      }
    "#;
    let printed = Fixture::new(config, r#"if [ "$1" = show ]; then sleep 1; fi"#).compare(&[], 0);
    for varying in ["terraform_data.each[", "keyed: input[", "set: input[0].at"] {
        assert!(printed.contains(varying), "{printed}");
    }
}

#[test]
fn a_value_that_varies_under_only_one_tool_is_a_difference() {
    let printed = Fixture::new(CLOCK, "export TF_VAR_stamp=fixed").compare(&[], 2);
    assert!(printed.starts_with("terraform_data.a\n  input.at\n"), "{printed}");
    let printed = Fixture::new(SIZED, "export TF_VAR_size=$(echo >> $NOTES; wc -c < $NOTES)0")
        .compare(&["-target=terraform_data.a[0]"], 2);
    assert!(printed.contains("  input.size\n"), "{printed}");
}

#[test]
fn one_refusal_is_a_difference_and_two_are_an_error() {
    let config = r#"variable "size" { type = number }"#;
    let printed = Fixture::new(config, "export TF_VAR_size=1").compare(&["-input=false"], 2);
    assert!(printed.starts_with("other made a plan, but trueform refuses to."), "{printed}");
    assert!(printed.contains("No value for variable"), "{printed}");

    let fixture = Fixture::new(config, "unset TF_VAR_size");
    let mut command = fixture.command(&[]);
    command.env("TF_VAR_size", "1");
    let printed = fixture.finish(command, 2);
    assert!(printed.contains("other refuses to:\n  main.tf:1: No value"), "{printed}");
    assert!(fixture.compare(&["-input=false"], 1).starts_with("Both tools refuse to plan."));
}

#[test]
fn a_program_that_gives_no_plan_is_an_error() {
    assert!(Fixture::new(SIZED, "echo {}; exit").compare(&[], 1).contains("is not a plan"));
    let fixture = Fixture::new(SIZED, "");
    fs::remove_file(fixture.outside("other")).unwrap();
    assert!(fixture.compare(&[], 1).contains("Cannot run the other tool"));
}

#[test]
fn a_journal_is_not_recovered() {
    let fixture = Fixture::new("", "");
    fixture.project.copy_sample("journal-2");
    assert!(fixture.compare(&[], 1).contains("trueform recover"));
}

#[test]
fn an_apply_between_the_plans_is_noticed() {
    let apply = format!(r#"if [ "$1" = show ]; then '{TRUEFORM}' apply -auto-approve >&2; fi"#);
    let fixture = Fixture::new(SIZED, &apply);
    let output = fixture.command(&[]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("The state changed"));
}

#[test]
fn an_interrupt_kills_the_other_tool_unawares_and_removes_its_plan() {
    let wait = r#"if [ "$1" = show ]; then
      trap 'echo told > "$NOTES"; exit 1' TERM INT
      ls -ld "$(dirname "$4")" > "$NOTES.new"; mv "$NOTES.new" "$NOTES"
      while :; do sleep 0.05; done
    fi"#;
    let fixture = Fixture::new(SIZED, wait);
    let before = fixture.files();
    let mut child =
        fixture.command(&[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !fixture.outside("notes").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    let listing = fs::read_to_string(fixture.outside("notes")).unwrap();
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(listing.starts_with("drwx------"), "{listing}");
    assert_eq!(fs::read_to_string(fixture.outside("notes")).unwrap(), listing);
    assert_eq!(fixture.files(), before);
}
