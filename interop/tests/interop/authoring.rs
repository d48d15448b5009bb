//! From `trueform new` to a release that each CLI installs, and the tools on the way.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::cargo::repository;
use crate::harness::{Cli, Project, Running, built, peers};
use crate::registry::{Registry, Release};

const SECRET_KEY: &str = include_str!("../keys/secret.asc");
const PUBLIC_KEY: &str = include_str!("../keys/public.asc");
const PASSPHRASE: &str = "for-tests-only";

fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().display().to_string()
}

fn go_provider(name: &str) -> String {
    let files = WalkDir::new(peers().join("plugins")).into_iter().map(Result::unwrap);
    let prefix = format!("terraform-provider-{name}");
    let mut found = files.filter(|it| it.file_name().to_string_lossy().starts_with(&prefix));
    text(found.next().unwrap().path())
}

/// It shares the workspace's build folder and profile, so that few crates are built again.
/// It must need no crate in two forms, as it would if a macro and the SDK asked for other features.
fn cargo_test(package: &Path) -> String {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["test", "--offline", "--message-format=json-render-diagnostics"])
        .current_dir(package)
        .env("CARGO_TARGET_DIR", std::env::current_exe().unwrap().ancestors().nth(3).unwrap())
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let (messages, lines): (Vec<_>, Vec<_>) = printed.lines().partition(|it| it.starts_with('{'));
    let printed = lines.join("\n");
    assert!(output.status.success(), "{printed}");
    let mut libraries = BTreeSet::new();
    for message in messages.into_iter().map(|line| line.parse::<serde_json::Value>().unwrap()) {
        if message["target"]["kind"][0] == "lib" && message["profile"]["test"] == false {
            let package = message["package_id"].to_string();
            assert!(libraries.insert(package.clone()), "{package} is built twice");
        }
    }
    assert!(libraries.len() > 100);
    printed
}

/// A program that [`cargo_test`] has built.
fn in_build_folder(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(name)
}

/// Starts a new provider's fake API, and gives `config` with its URL.
fn with_fake_api(project: &Project, config: &str) -> (Running, String) {
    let api = project.spawn_program(&in_build_folder("examples/fake_api"), &["127.0.0.1:0"]);
    api.wait_until("said where it listens", || api.output().0.ends_with('\n'));
    let config = config.replace("http://127.0.0.1:8642", api.output().0.trim());
    (api, config)
}

/// The code in the first block of the guide after `words`.
fn from_guide(words: &str) -> String {
    let guide = fs::read_to_string(repository().join("docs/sdk-guide.md")).unwrap();
    let block = guide.split_once(words).unwrap().1.split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// Does what the guide says to `package`, the provider `my-notes`, and runs the result.
fn follow_the_guide(package: &Path, config: &str) {
    let source = |name: &str| package.join("src").join(name);
    assert_eq!(fs::read_to_string(source("note.rs")).unwrap(), from_guide("`src/note.rs`"));
    for name in ["key.rs", "reminder.rs", "search.rs"] {
        fs::write(source(name), from_guide(&format!("`src/{name}`"))).unwrap();
    }
    let first = ".resource::<note::Note>()";
    let library = fs::read_to_string(source("lib.rs")).unwrap();
    let library = library.replace(first, &format!("{first}{}", from_guide(&format!("`{first}`"))));
    fs::write(source("lib.rs"), library + "mod key; mod reminder; mod search;").unwrap();
    assert!(!cargo_test(package).contains("warning"));

    let mut user = Project::new(Cli::Terraform, "");
    let overrides = format!("\"registry.example.com/me/my-notes\" = {:?}", in_build_folder(""));
    user.write(
        "dev.tfrc",
        &format!("provider_installation {{\ndev_overrides {{ {overrides} }}\n}}"),
    );
    user.env.push(("TF_CLI_CONFIG_FILE".into(), text(user.path("dev.tfrc"))));
    let more = from_guide("`main.tf`").replace("notes_", "my-notes_");
    let (_api, config) = with_fake_api(&user, &(config.to_owned() + &more));
    user.write("main.tf", &config);
    user.apply().has("3 added").has("text = \"milk and coffee\"");
    user.edit("kitchen", "hall");
    user.apply().has("0 added, 1 changed");
    user.edit("chat    = { room", "mail = { address");
    user.apply().has("1 added, 0 changed, 1 destroyed");
    let secret = &user.instance("my-notes_key.robot")["attributes"]["secret"];
    assert!(secret.as_str().unwrap().starts_with("secret-"));
}

#[test]
fn a_new_provider_is_tested_released_and_installed() {
    let mut author = Project::new(Cli::Trueform, "");
    author.run(&["new", "-namespace=registry.example.com/me", "my-notes"], 0);
    let package = author.path("terraform-provider-my-notes");
    let printed = cargo_test(&package);
    assert!(printed.contains("1 passed") && !printed.contains("warning"), "{printed}");

    let binary = text(in_build_folder("terraform-provider-my-notes"));
    let inside = format!("-chdir={}", package.display());
    author.run(&[&inside, "docs", "-check", &binary], 3).has("+ resources/note.md");
    author.run(&[&inside, "docs", &binary], 0);
    author.run(&[&inside, "docs", "-check", &binary], 0);
    author.run(&[&inside, "fmt", "-check", "-recursive", "examples"], 0);

    author.env.push(("TRUEFORM_SIGNING_KEY".into(), SECRET_KEY.into()));
    author.env.push(("TRUEFORM_SIGNING_PASSPHRASE".into(), PASSPHRASE.into()));
    author.run(&[&inside, "package", "v0.1.0", &binary], 0);
    let files = fs::read_dir(package.join("dist")).unwrap().map(Result::unwrap);
    let files = files.map(|it| (text(it.file_name()), fs::read(it.path()).unwrap()));
    let release = Release { files: files.collect(), public_key: PUBLIC_KEY.into() };
    let forged =
        Release { public_key: Release::signed("a", "1", &[]).public_key, ..release.clone() };

    let example = |name| fs::read_to_string(package.join("examples").join(name)).unwrap();
    let config = example("provider/provider.tf") + &example("resources/my-notes_note/resource.tf");
    for cli in [Cli::Terraform, Cli::Tofu, Cli::Trueform] {
        let mut user = Project::new(cli, "");
        let (_api, config) = with_fake_api(&user, &config);
        user.write("main.tf", &config);
        for (release, exit_code) in [(&forged, 1), (&release, 0)] {
            let registry = Registry::start();
            registry.publish("registry.example.com/me/my-notes", "0.1.0", release);
            user.env = registry.env();
            user.run(&["init"], exit_code).has("sign");
        }
        user.apply().has("1 added");
        user.plans_nothing();
    }
    follow_the_guide(&package, &config);
}

#[test]
fn a_release_has_the_registries_layout_and_the_same_checksums_each_time() {
    let mut author = Project::new(Cli::Trueform, "");
    author.write("key.asc", SECRET_KEY);
    author.write("public.asc", PUBLIC_KEY);
    author.write("terraform-provider-acme", "a program");
    let builds = ["linux_arm64=terraform-provider-acme", "windows_386=terraform-provider-acme"];
    let package = |author: &Project, words: &[&str], code| {
        author.run(&[&["package"], words, &builds].concat(), code)
    };
    package(&author, &["1.0.0"], 1).has("must be signed");
    package(&author, &["-key=public.asc", "1.0.0"], 1).has("Cannot use the signing key");
    package(&author, &["-key=key.asc", "1.0.0"], 1).has("passphrase");
    author.env.push(("TRUEFORM_SIGNING_PASSPHRASE".into(), PASSPHRASE.into()));
    package(&author, &["-key=key.asc", "1.0"], 1).has("not a version");
    package(&author, &["-key=key.asc", "1.0.0", builds[0]], 1)
        .has("Two binaries are for linux_arm64");
    package(&author, &["-key=key.asc", "1.0.0", "linux_x64=a"], 1).has("not a platform");
    assert!(!author.path("dist").exists());

    package(&author, &["-key=key.asc", "1.0.0"], 0).lacks("Warning");
    package(&author, &["-key=key.asc", "-out=again", "1.0.0"], 0);
    let stem = "terraform-provider-acme_1.0.0";
    let sums = author.read(&format!("dist/{stem}_SHA256SUMS"));
    assert_eq!(sums, author.read(&format!("again/{stem}_SHA256SUMS")));
    let named =
        ["linux_arm64.zip", "manifest.json", "windows_386.zip"].map(|it| format!("{stem}_{it}"));
    assert_eq!(Vec::from_iter(sums.lines().map(|line| &line[66..])), named);
    let manifest: serde_json::Value = author.read(&format!("dist/{}", named[1])).parse().unwrap();
    assert_eq!(manifest["metadata"]["protocol_versions"][0], "6.0");
    let zip = zip::ZipArchive::new(fs::File::open(author.path("dist").join(&named[2])).unwrap());
    assert!(zip.unwrap().index_for_name("terraform-provider-acme_v1.0.0.exe").is_some());
}

#[test]
fn new_overwrites_nothing_and_can_name_a_git_url() {
    let author = Project::new(Cli::Trueform, "");
    author.run(&["new", "My_Notes"], 1).has("cannot name a provider");
    author.run(&["new", "-sdk=.", "acme"], 1).has("not a checkout of trueform");
    author.run(&["new", "-sdk=https://example.com/trueform.git", "acme"], 0);
    let manifest = author.read("terraform-provider-acme/Cargo.toml");
    assert!(manifest.contains("trueform = { git = \"https://example.com/trueform.git\", features"));
    author.run(&["new", "acme"], 1).has("acme already exists").has("Choose another name");
    assert_eq!(author.read("terraform-provider-acme/Cargo.toml"), manifest);
}

#[test]
fn docs_cover_every_kind_of_type_and_any_provider() {
    let author = Project::new(Cli::Trueform, "");
    let pages = author.run(&["docs", &text(built("terraform-provider-lab"))], 0);
    for page in [
        "data-sources/lookup",
        "ephemeral-resources/token",
        "actions/notify",
        "list-resources/record",
    ] {
        pages.has(&format!("+ {page}.md"));
    }
    assert!(author.read("docs/functions/join_path.md").contains("parts ...string) string"));
    assert!(author.read("docs/resources/record.md").contains("also change `password_version`"));

    author.run(&["docs", &go_provider("tls")], 0).has("- resources/record.md");
    let page = author.read("docs/resources/self_signed_cert.md");
    assert!(
        page.contains("- `allowed_uses` (list(string))") && page.contains("## In `subject`"),
        "{page}"
    );
}

#[test]
fn the_example_providers_docs_are_current() {
    for name in ["gitea", "postgresql"] {
        let inside = format!("-chdir={}", repository().join("providers").join(name).display());
        let binary = text(built(&format!("terraform-provider-{name}")));
        Project::new(Cli::Trueform, "").run(&[&inside, "docs", "-check", &binary], 0);
    }
}

#[test]
fn the_schema_check_says_what_leaving_the_go_provider_costs() {
    let author = Project::new(Cli::Trueform, "");
    let theirs = go_provider("postgresql");
    let ours = text(built("terraform-provider-postgresql"));
    for same in [&theirs, &ours] {
        author.run(&["schema-check", same, same], 0).has("break nothing");
    }
    let breaks = author.run(&["schema-check", &theirs, &ours], 2);
    breaks
        .has("resource postgresql_publication: was removed")
        .has("provider, aws_rds_iam_auth: was removed");
    for kept in ["grant", "grant_role", "database", "schema", "extension", "default_privileges"] {
        breaks.lacks(&format!("postgresql_{kept},")).lacks(&format!("postgresql_{kept}:"));
    }
}
