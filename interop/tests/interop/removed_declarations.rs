//! Takes each declaration that describes the server out of our own providers, one at a time, and
//! counts those that the probe then reports.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;
use walkdir::WalkDir;

use crate::cargo::{self, repository};
use crate::gitea::Gitea;
use crate::harness::{Cli, Project, SANDBOX};
use crate::postgres::Postgres;
use crate::probing::start_script;

/// What the server does with a value or a request. The other options are the provider's own
/// choices, or only make a plan say more, so that it is no fault to leave them out.
const ABOUT_THE_SERVER: &str = "always_send api cleared compare_by ignore_case key \
    once outlives_delete read_as replace replace_if replace_on_switch send_all send_as sentinel \
    server_default set unordered update_only";
/// These let a user write `DEFAULT` or `""` as the Go provider does. No server sees that spelling.
const CONVENTIONS: [&str; 4] = ["DEFAULT", "owner_meaning", "tablespace_meaning", "template_name"];
/// The probe mostly waits, for the SDK to give a write its time to show.
const AT_ONCE: usize = 3;

const SANDBOX_EXAMPLES: [(&str, &str); 3] = [
    ("provider", SANDBOX),
    (
        "sandbox_cluster",
        r#"resource "sandbox_cluster" "a" {
          name = "a"
          host { zone = "east" }
          host { zone = "west" }
        }
        "#,
    ),
    ("sandbox_queue", "resource \"sandbox_queue\" \"a\" { name = \"a\" }\n"),
];

/// The data sources, by the type whose example they go with.
const GITEA_DATA_SOURCES: [(&str, &str); 2] = [
    ("gitea_current_user", "data \"gitea_current_user\" \"it\" {}\n"),
    (
        "gitea_repository",
        "data \"gitea_repositories\" \"it\" { owner = gitea_repository.site.owner }\n",
    ),
];

/// One declaration, and what stands in its place.
struct Removal {
    file: PathBuf,
    range: Range<usize>,
    replacement: String,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    /// The provider's own code depends on it, so the probe is not needed.
    DoesNotCompile,
    Reported(String),
    /// It counts as missed, since Terraform does not show the finding.
    NotReproduced(String),
    Missed,
}

/// A copy of one of our providers, and a server to probe it on.
struct Bench<'a> {
    name: &'a str,
    /// The text of each type's example, and of the provider's settings under `provider`.
    examples: BTreeMap<String, String>,
    env: Vec<(String, String)>,
    /// The types whose examples can have no name of their own.
    as_written: &'a [&'a str],
    /// For a struct that is no resource, a type that has it.
    owners: &'a [(&'a str, &'a str)],
    copy: tempfile::TempDir,
}

impl Bench<'_> {
    fn source(&self) -> PathBuf {
        repository().join("providers").join(self.name)
    }

    fn removals(&self) -> Vec<Removal> {
        let files = WalkDir::new(self.source().join("src")).sort_by_file_name();
        let files = files.into_iter().map(|it| it.unwrap().into_path()).filter(|it| it.is_file());
        files.flat_map(|file| removals_in(&file)).collect()
    }

    /// Builds the provider without the declaration, and gives a project that uses it.
    fn project_without(&self, removal: Option<&Removal>, examples: &str) -> Option<Project> {
        // Every build of one provider writes the same binary.
        static BUILDING: Mutex<()> = Mutex::new(());
        let _alone = BUILDING.lock().unwrap();
        let copy = self.copy.path();
        cargo::copy_provider(self.name, copy);
        if let Some(Removal { file, range, replacement }) = removal {
            let mut text = fs::read_to_string(file).unwrap();
            text.replace_range(range.clone(), replacement);
            let within = file.strip_prefix(self.source()).unwrap();
            fs::write(copy.join("provider").join(within), text).unwrap();
        }
        let built = cargo::build(copy, &format!("copy-of-{}", self.name));
        assert!(removal.is_some() || built.is_ok(), "{built:?}");
        let mut project = Project::new(Cli::Trueform, examples);
        fs::copy(built.ok()?, project.path("provider")).unwrap();
        let command = format!("'{}'", project.path("provider").display());
        project.mirror(&format!("trueform.local/examples/{}", self.name), "0.1.0", &command);
        project.env = self.env.clone();
        project.init();
        Some(project)
    }

    /// Probes until the first finding, or to the end.
    fn probe(&self, project: &Project, types: &[&str]) -> Verdict {
        let mut args = vec!["probe".to_owned(), "-auto-approve".into(), "-aggressive".into()];
        let as_written =
            self.as_written.iter().filter(|name| project.read("main.tf").contains(**name));
        args.extend(as_written.map(|name| format!("-as-written={name}")));
        args.extend(types.iter().map(|name| format!("-type={name}")));
        let mut running = project.spawn(&args.iter().map(String::as_str).collect::<Vec<_>>());
        let mut is_stopping = false;
        while running.is_running() {
            let output = running.output().0;
            let is_progress = |line: &&str| line.contains(" waiting, ");
            let has_found =
                output.lines().filter(is_progress).any(|it| !it.ends_with(" 0 findings"));
            if has_found && !std::mem::replace(&mut is_stopping, true) {
                running.signal(Signal::SIGINT);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        let output = running.output().0;
        let is_report =
            |line: &&str| line.starts_with('[') || line.contains("stopped: the example failed");
        match output.lines().find(is_report) {
            Some(line) if line.starts_with('[') && !terraform_shows_the_first(project) => {
                Verdict::NotReproduced(line.into())
            }
            Some(line) => Verdict::Reported(line.trim().chars().take(100).collect()),
            None => {
                assert!(output.contains("No findings") && !output.contains("Error"), "{output}");
                println!("{}", &output[output.rfind("No findings").unwrap()..]);
                Verdict::Missed
            }
        }
    }

    fn judge(&self, removal: &Removal) -> Verdict {
        let text = fs::read_to_string(&removal.file).unwrap();
        let item = item_at(&text, removal.range.start);
        let owner = self.owners.iter().find(|(name, _)| *name == item).map_or(item, |it| it.1);
        let type_name = format!("{}{}", self.name, snake_case(owner));
        // Two runs on one object would report each other's writes.
        static AS_WRITTEN: Mutex<()> = Mutex::new(());
        let _alone = self.as_written.contains(&&*type_name).then(|| AS_WRITTEN.lock().unwrap());
        let example = &self.examples[&type_name];
        let project =
            self.project_without(Some(removal), &(self.examples["provider"].clone() + example));
        let data_sources = example.lines().filter_map(|line| line.strip_prefix("data \""));
        let mut types = Vec::from_iter(data_sources.filter_map(|it| it.split('"').next()));
        types.push(&type_name);
        let verdict = project.map_or(Verdict::DoesNotCompile, |it| self.probe(&it, &types));
        let line = text[..removal.range.start].matches('\n').count() + 1;
        let file = removal.file.strip_prefix(repository()).unwrap().display();
        println!(
            "{file}:{line}: {}: {verdict:?}",
            text[removal.range.clone()].trim_matches([' ', ','])
        );
        verdict
    }

    /// How many removals are reported, and how many missed. `TRUEFORM_REMOVALS` keeps only those
    /// whose `FILE:LINE` has one of its words.
    fn score(&self) -> (usize, usize) {
        let mut removals = self.removals();
        if let Ok(wanted) = std::env::var("TRUEFORM_REMOVALS") {
            removals.retain(|removal| {
                let text = fs::read_to_string(&removal.file).unwrap();
                let line = text[..removal.range.start].matches('\n').count() + 1;
                let place = format!("{}:{line}", removal.file.display());
                wanted.split_whitespace().any(|word| place.contains(word))
            });
        }
        let waiting = Mutex::new(removals.iter());
        let verdicts = Mutex::new(Vec::new());
        let next = || waiting.lock().unwrap().next();
        std::thread::scope(|scope| {
            for _ in 0..AT_ONCE {
                scope.spawn(|| {
                    while let Some(removal) = next() {
                        let verdict = self.judge(removal);
                        verdicts.lock().unwrap().push(verdict);
                    }
                });
            }
        });
        let verdicts = verdicts.into_inner().unwrap();
        let reported = verdicts.iter().filter(|it| matches!(it, Verdict::Reported(_))).count();
        let compiled = verdicts.iter().filter(|it| **it != Verdict::DoesNotCompile).count();
        let missed = compiled - reported;
        println!("{}: {reported} reported, {missed} missed", self.name);
        (reported, missed)
    }

    fn finds_nothing(&self) {
        let examples: String = self.examples.values().map(String::as_str).collect();
        assert_eq!(
            self.probe(&self.project_without(None, &examples).unwrap(), &[]),
            Verdict::Missed
        );
    }
}

fn terraform_shows_the_first(project: &Project) -> bool {
    let folders = fs::read_dir(project.path("probe-findings")).unwrap();
    let first = folders.map(|entry| entry.unwrap().path()).min().unwrap();
    let finding = json!({ "reproduction": first });
    let mut script = start_script(project, &finding, Cli::Terraform);
    while script.is_running() {
        std::thread::sleep(Duration::from_millis(200));
    }
    let output = script.output().0;
    let is_shown = output.contains("The fault shows.");
    if !is_shown {
        println!("{output}");
    }
    is_shown
}

fn removals_in(file: &Path) -> Vec<Removal> {
    let text = fs::read_to_string(file).unwrap();
    let removal = |range, replacement: &str| Removal {
        file: file.into(),
        range,
        replacement: replacement.into(),
    };
    let mut removals = Vec::new();
    for (at, opening) in text.match_indices("#[tf(") {
        for range in options(&text, at + opening.len()) {
            let name = text[range.clone()].trim_start().split([' ', '(', ',']).next().unwrap();
            match name {
                _ if CONVENTIONS.iter().any(|it| text[range.clone()].contains(it)) => {}
                // A list must say what its order means.
                "key" | "set" | "unordered" => removals.push(removal(range, "ordered,")),
                _ if ABOUT_THE_SERVER.split_whitespace().any(|it| it == name) => {
                    removals.push(removal(range, ""))
                }
                _ => {}
            }
        }
    }
    for (at, opening) in text.match_indices(": Unreadable<") {
        let end = at + text[at..].find(">,\n").unwrap();
        removals.push(removal(at + 2..end + 1, &text[at + opening.len()..end]));
    }
    removals
}

/// Each option of the attribute whose list begins at `start`, with the comma after it.
fn options(text: &str, start: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let (mut begun, mut depth, mut is_quoted) = (start, 0, false);
    for (at, character) in text[start..].char_indices().map(|(at, it)| (start + at, it)) {
        match character {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' => depth += 1,
            ')' if depth == 0 => {
                ranges.push(begun..at);
                break;
            }
            ')' | ']' => depth -= 1,
            ',' if depth == 0 => ranges.push(std::mem::replace(&mut begun, at + 1)..at + 1),
            _ => {}
        }
    }
    ranges
}

/// The struct or enum that the declaration at `at` belongs to.
fn item_at(text: &str, at: usize) -> &str {
    let item = &text[text[..at].rfind("#[derive(").unwrap()..];
    let line = item.lines().find(|line| !line.starts_with('/') && line.ends_with(" {")).unwrap();
    line.split_whitespace().nth_back(1).unwrap()
}

/// `TeamMembership` is `_team_membership`.
fn snake_case(name: &str) -> String {
    let part =
        |it: char| if it.is_uppercase() { format!("_{}", it.to_lowercase()) } else { it.into() };
    name.chars().map(part).collect()
}

fn examples_of(name: &str) -> BTreeMap<String, String> {
    let files = WalkDir::new(repository().join("providers").join(name).join("examples"));
    let is_used = |path: &PathBuf| path.ends_with("provider.tf") || path.ends_with("resource.tf");
    let files = files.sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
    let folder = |file: &Path| file.iter().nth_back(1).unwrap().to_str().unwrap().to_owned();
    files.filter(is_used).map(|file| (folder(&file), fs::read_to_string(file).unwrap())).collect()
}

fn with_benches(work: impl FnOnce(&[Bench<'_>])) {
    let (gitea, postgres) = (Gitea::start(), Postgres::start());
    let mut gitea_examples = examples_of("gitea");
    for (name, text) in GITEA_DATA_SOURCES {
        *gitea_examples.entry(name.into()).or_default() += text;
    }
    let bench = |name, examples, env, as_written, owners| {
        let copy = tempfile::tempdir().unwrap();
        Bench { name, examples, env, as_written, owners, copy }
    };
    work(&[
        bench(
            "sandbox",
            SANDBOX_EXAMPLES.map(|(name, text)| (name.into(), text.into())).into(),
            Vec::new(),
            &[],
            &[],
        ),
        bench(
            "postgresql",
            examples_of("postgresql"),
            postgres.env(),
            &["postgresql_extension"],
            &[],
        ),
        bench(
            "gitea",
            gitea_examples,
            gitea.env(),
            &["gitea_user_settings"],
            &[
                ("Event", "Webhook"),
                ("Format", "Webhook"),
                ("InRepository", "Variable"),
                ("Profile", "UserSettings"),
                ("Rights", "Team"),
            ],
        ),
    ]);
}

#[test]
#[ignore = "it builds and probes each provider dozens of times"]
fn nine_in_ten_are_reported() {
    with_benches(|benches| {
        let scores: Vec<_> = benches.iter().rev().map(Bench::score).collect();
        let reported: usize = scores.iter().map(|(reported, _)| reported).sum();
        let missed: usize = scores.iter().map(|(_, missed)| missed).sum();
        assert!(reported >= 9 * missed, "{reported} are reported, and {missed} missed");
    });
}

#[test]
#[ignore = "it runs every experiment on every type"]
fn with_all_in_place_nothing_is() {
    with_benches(|benches| benches.iter().for_each(Bench::finds_nothing));
}
