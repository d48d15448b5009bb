//! Installing modules from registries, git and archives, and sharing them between the CLIs.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::harness::{Cli, Project};
use crate::registry::{Registry, Reply, sha256, zip_of};

/// A module whose output says which one it is.
fn module(name: &str) -> String {
    format!("output \"name\" {{ value = \"{name}\" }}\n")
}

fn shell(folder: &Path, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env_clear().env("HOME", folder);
    let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A git repository, archives of its first commit, and a web server.
struct Sources {
    folder: TempDir,
    registry: Registry,
}

impl Sources {
    fn new() -> Self {
        let this = Self { folder: tempfile::tempdir().unwrap(), registry: Registry::start() };
        shell(
            this.folder.path(),
            r#"git config --global user.name Tests; git config --global user.email tests@example.com
               git config --global protocol.allow never; git config --global protocol.file.allow always
               for url in https://github.com/acme/all.git https://bitbucket.org/acme/all.git \
                   ssh://git@github.com/acme/all.git https://example.com/all.git; do
                 git config --global --add "url.file://$PWD/all.insteadOf" $url
               done
               commit() {
                 echo "output \"name\" { value = \"$1\" }" > main.tf
                 echo "output \"name\" { value = \"$1 sub\" }" > sub/main.tf
                 git add .; git commit -qm "$1"
               }
               git init -qb main all; cd all; mkdir sub
               commit first; git tag v1; git rev-parse HEAD > ../first
               for format in zip tar tar.gz; do git archive -o ../all.$format HEAD; done
               git archive --prefix=all-1/ -o ../wrapped.tgz HEAD
               python3 -c "import bz2, lzma
tar = open('../all.tar', 'rb').read()
open('../all.tar.bz2', 'wb').write(bz2.compress(tar))
open('../all.tar.xz', 'wb').write(lzma.compress(tar))"
               git checkout -qb side/line; commit side
               git checkout -q main; commit newest"#,
        );
        for name in ["all.zip", "all.tar.gz", "all.tar.bz2", "all.tar.xz", "wrapped.tgz"] {
            let reply = Reply::bytes(fs::read(this.folder.path().join(name)).unwrap());
            this.registry.serve(&format!("https://files.example.com/{name}"), reply);
        }
        this
    }

    /// It calls each source, with the version that follows any space, and outputs their names.
    fn project(&self, cli: Cli, sources: &[&str]) -> Project {
        let mut config = String::new();
        for (at, source) in sources.iter().enumerate() {
            let source = source.replacen(' ', "\"\nversion = \"", 1);
            config += &format!("module \"m{at}\" {{\nsource = \"{source}\"\n}}\n");
        }
        let names: String = (0..sources.len()).map(|at| format!("module.m{at}.name, ")).collect();
        let mut project =
            Project::new(cli, &format!("{config}output \"names\" {{ value = [{names}] }}"));
        project.env = self.registry.env();
        let settings = self.folder.path().join(".gitconfig").display().to_string();
        project.env.push(("GIT_CONFIG_GLOBAL".into(), settings));
        project
    }

    /// Publishes a zip of these files.
    fn publish(&self, address: &str, version: &str, files: &[(&str, &str)]) {
        let url = format!("https://files.example.com/{address}/{version}.zip");
        self.registry.serve(&url, Reply::bytes(zip_of(files)));
        self.registry.publish_module(address, version, &url);
    }
}

fn manifest(project: &Project) -> Vec<Json> {
    let manifest: Json = project.read(".terraform/modules/modules.json").parse().unwrap();
    let mut modules = manifest["Modules"].as_array().unwrap().clone();
    modules.sort_by_key(|module| module["Key"].to_string());
    modules
}

fn names(project: &Project) -> Json {
    project.apply();
    project.output("names")
}

#[test]
fn every_kind_of_source_is_installed_as_terraform_installs_it() {
    let sources = Sources::new();
    let registry = &sources.registry;
    let folder = sources.folder.path().display().to_string();
    for host in ["registry.terraform.io", "registry.opentofu.org"] {
        for version in ["1.2.0", "1.10.0", "2.0.0", "3.0.0-rc1"] {
            sources.publish(
                &format!("{host}/acme/plain/any"),
                version,
                &[("main.tf", &module(version))],
            );
        }
    }
    let nested = r#"module "far" { source = "git::https://example.com/all.git?ref=v1" }
                    module "near" { source = ".././sub/" }
                    output "name" { value = "${module.far.name} ${module.near.name}" }"#;
    let files = [("top/main.tf", nested), ("sub/main.tf", &module("near"))];
    sources.publish("example.com/acme/nested/any", "1.0.0", &files);
    registry.publish_module(
        "example.com/acme/git/any",
        "1.0.0",
        "git::https://example.com/all.git?ref=v1",
    );
    let wrapped = "https://files.example.com/wrapped.tgz//*?archive=tar.gz";
    registry.publish_module(
        "example.com/acme/wrapped/any",
        "1.0.0",
        &wrapped.replace('*', "all-1"),
    );
    let zip = registry.served("https://files.example.com/all.zip").unwrap();
    let checked =
        format!("https://example.com/blob?archive=zip&checksum=sha256:{}", sha256(&zip.body));
    registry.serve("https://example.com/blob", zip);
    registry.publish_module("example.com/acme/relative/any", "1.0.0", "/blob?archive=zip");
    registry.serve("https://example.com/header", Reply::header(200, "X-Terraform-Get", wrapped));
    let page =
        r#"<html><head><meta name="terraform-get" content="git::https://example.com/all.git"/>"#;
    registry.serve("https://example.com/page", Reply::bytes(page));

    let commit = fs::read_to_string(sources.folder.path().join("first")).unwrap();
    let cases = [
        ("acme/plain/any", "2.0.0"),
        ("acme/plain/any ~> 1.1", "1.10.0"),
        ("acme/plain/any ~> 1", "2.0.0"),
        ("acme/plain/any 3.0.0-rc1", "3.0.0-rc1"),
        ("registry.terraform.io/acme/plain/any < 1.10", "1.2.0"),
        ("Example.com/acme/nested/any//top", "first near"),
        ("example.com/acme/git/any//sub 1.0.0", "first sub"),
        ("example.com/acme/wrapped/any//sub", "first sub"),
        ("example.com/acme/relative/any", "first"),
        ("github.com/acme/all", "newest"),
        ("github.com/acme/all/sub?ref=v1", "first sub"),
        ("github.com/acme/all.git//sub/?ref=side/line", "side sub"),
        ("git@github.com:acme/all.git//sub?ref=side/line&depth=1", "side sub"),
        ("git::https://example.com/all.git?ref=v1&depth=1", "first"),
        (&format!("git::https://example.com/all.git?ref={}", &commit[..10]), "first"),
        (&format!("git::{folder}/all//sub"), "newest sub"),
        (&format!("{folder}/all"), "newest"),
        (&format!("{folder}/all.zip//sub"), "first sub"),
        ("https://files.example.com/all.zip", "first"),
        ("https://files.example.com/all.tar.gz//sub", "first sub"),
        ("https://files.example.com/all.tar.bz2", "first"),
        ("https://files.example.com/all.tar.xz?any=1", "first"),
        (&checked, "first"),
        ("https://example.com/header//sub", "first sub"),
        ("https://example.com/page", "newest"),
    ];
    let expected = json!(cases.map(|(_, name)| name));
    let [theirs, ours] =
        [[Cli::Terraform, Cli::Trueform], [Cli::Trueform, Cli::Terraform]].map(|clis| {
            let mut project = sources.project(clis[0], &cases.map(|(source, _)| source));
            project.run(&["init"], 0);
            assert_eq!(names(&project), expected, "{clis:?}");
            let recorded = manifest(&project);
            let asked = registry.take_requests();
            assert_eq!(
                asked.iter().any(|it| it.url.contains("//registry.terraform.io")),
                clis[0] == Cli::Terraform
            );

            project.cli = clis[1];
            project.plans_nothing();
            project.run(&["init"], 0);
            assert_eq!((manifest(&project), registry.take_requests().len()), (recorded.clone(), 0));
            recorded
        });
    assert_eq!(theirs.len(), ours.len());
    theirs.iter().zip(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours));
}

#[test]
fn sources_that_opentofu_adds_work_too() {
    let sources = Sources::new();
    sources.registry.publish_module("example.com/acme/git/any", "1.0.0", "unused");
    let location = Reply::json(&json!({ "location": "git::https://example.com/all.git?ref=v1" }));
    sources.registry.serve("https://example.com/v1/modules/acme/git/any/1.0.0/download", location);
    let project =
        sources.project(Cli::Trueform, &["example.com/acme/git/any", "bitbucket.org/acme/all"]);
    project.run(&["get"], 0);
    assert_eq!(names(&project), json!(["first", "newest"]));
}

under!([terraform, tofu, trueform]: a_module_stays_until_its_call_changes_or_an_update,
    a_token_is_for_the_registry_and_netrc_for_archives);

fn a_module_stays_until_its_call_changes_or_an_update(cli: Cli) {
    let sources = Sources::new();
    let address = "example.com/acme/plain/any";
    sources.publish(address, "1.0.0", &[("main.tf", &module("one")), ("old.tf", "")]);
    let project =
        sources.project(cli, &[&format!("{address} ~> 1.0"), "github.com/acme/all?ref=v1"]);
    project.run(&["plan"], 1).has("not installed");
    project.run(&["get"], 0);
    sources.publish(address, "1.1.0", &[("main.tf", &module("two"))]);
    sources.publish(address, "2.0.0", &[("main.tf", &module("three"))]);
    project.run(&["init"], 0);
    assert_eq!(names(&project), json!(["one", "first"]));
    project.run(&["get", "-update"], 0);
    assert_eq!(names(&project), json!(["two", "first"]));
    assert!(!project.path(".terraform/modules/m0/old.tf").exists());

    for (from, to) in [("~> 1.0", "~> 2.0"), ("ref=v1", "ref=main")] {
        project.edit(from, to);
        project.run(&["plan"], 1);
        project.run(&["init", "-get=false"], 1);
        project.run(&["init"], 0);
    }
    assert_eq!(names(&project), json!(["three", "newest"]));
}

fn a_token_is_for_the_registry_and_netrc_for_archives(cli: Cli) {
    let sources = Sources::new();
    sources.publish("example.com/acme/plain/any", "1.0.0", &[("main.tf", &module("one"))]);
    let mut project = sources.project(cli, &["example.com/acme/plain/any"]);
    project.env.push(("TF_TOKEN_example_com".into(), "secret".into()));
    let netrc = "machine other.example.com login a password b\nmachine files.example.com\n login me\n password pw\n";
    project.write("../.netrc", netrc);
    project.run(&["get"], 0);
    for request in sources.registry.take_requests() {
        let expected =
            if request.url.contains("//files.") { "Basic bWU6cHc=" } else { "Bearer secret" };
        assert_eq!(request.header("Authorization"), Some(expected), "{}", request.url);
    }
}

#[test]
fn a_bad_source_is_refused_and_nothing_is_installed() {
    let sources = Sources::new();
    let registry = &sources.registry;
    let archive = "https://files.example.com/all.zip";
    let cut_off = Reply { cut_off: Some(Duration::ZERO), ..registry.served(archive).unwrap() };
    registry.serve("https://example.com/cut.zip", cut_off);
    registry.serve("https://example.com/out.zip", Reply::bytes(zip_of(&[("../../../out.tf", "")])));
    registry.publish_module("example.com/acme/option/any", "1.0.0", "git::--upload-pack=false");
    let cases = [
        ("git::-u./payload", "would take it for an option"),
        ("git::ssh://-oProxyCommand=false/all.git", "would take it for an option"),
        ("git::ssh://%2DoProxyCommand=false@example.com/all.git", "would take it for an option"),
        ("git::-oProxyCommand=false@example.com:all.git", "would take it for an option"),
        ("github.com/acme/all?ref=--detach", "would take it for an option"),
        ("github.com/acme/all?ref=%2Db&depth=1", "would take it for an option"),
        ("example.com/acme/option/any", "would take it for an option"),
        ("github.com/acme/all?ref=sub", "git could not fetch"),
        (
            "git::https://me:hunter2@example.com/all.git",
            "git could not fetch https://example.com/all",
        ),
        ("git::file://me:hunter2@/absent.git", "git could not fetch file:///absent.git"),
        ("github.com/acme/all//../..", "leads out of the module's package"),
        ("github.com/acme/all//absent", "does not name one folder"),
        ("https://example.com/out.zip", "leads out of the archive's folder"),
        ("https://example.com/cut.zip", "it was cut off"),
        ("https://files.example.com/all.zip?checksum=sha256:00", "checksum does not match"),
        ("localterraform.com/acme/absent/any", "for the backend's host"),
        ("example.com/acme/absent/any", "has no module acme/absent/any"),
        ("example.com/acme/option/any > 1", "Its newest is 1.0.0"),
    ];
    for (source, message) in cases {
        let project = sources.project(Cli::Trueform, &[archive, source]);
        let printed = project.run(&["init"], 1);
        // A password appears only in the quoted line of the user's own file.
        assert!(printed.has(message).has("main.tf line 5").0.matches("hunter2").count() <= 1);
        assert_eq!(project.path(".terraform").read_dir().map_or(0, Iterator::count), 0, "{source}");
    }
}

#[test]
fn no_link_may_lead_out_of_a_repository() {
    let project = Project::new(Cli::Trueform, "");
    shell(
        &project.path(""),
        "mkdir outside repository && touch outside/main.tf && cd repository && git init -q
         commit() { git add . && git -c user.name=test -c user.email=test@example.com commit -qm $1 && git tag $1; }
         mkdir real && touch real/main.tf && ln -s real inner && commit sound
         ln -s \"$PWD/../outside\" outer && commit folder
         rm outer && ln -s ../../main.tf real/more.tf && commit file",
    );
    let repository = project.path("repository");
    for (rest, status) in [("inner?ref=sound", 0), ("outer?ref=folder", 1), ("real?ref=file", 1)] {
        let source = format!("git::file://{}//{rest}", repository.display());
        project.write("main.tf", &format!("module \"it\" {{ source = {source:?} }}"));
        let printed = project.init_with(&[], status);
        assert_eq!(
            printed.contains("A link leads out of the package"),
            status == 1,
            "{}",
            printed.0
        );
    }
}

#[test]
fn a_server_may_not_refer_to_this_machine() {
    let sources = Sources::new();
    let registry = &sources.registry;
    let folder = sources.folder.path().display();
    for local in [
        format!("file://{folder}/all"),
        format!("file::{folder}/all.zip"),
        format!("git::file://{folder}/all"),
        format!("git::{folder}/all"),
    ] {
        registry.publish_module("example.com/acme/local/any", "1.0.0", &local);
        registry.serve("https://example.com/page", Reply::header(200, "X-Terraform-Get", &local));
        for source in ["example.com/acme/local/any", "https://example.com/page"] {
            let project = sources.project(Cli::Trueform, &[source]);
            project.run(&["get"], 1).has("refers to a path on this machine");
        }
    }
}

#[test]
fn a_module_that_calls_itself_is_refused() {
    let sources = Sources::new();
    let address = "example.com/acme/endless/any";
    let calls = format!("module \"again\" {{ source = \"{address}\" }}");
    sources.publish(address, "1.0.0", &[("main.tf", &calls)]);
    sources.project(Cli::Trueform, &[address]).run(&["init"], 1).has("Endless module calls");
}

#[test]
fn a_package_is_downloaded_once_for_all_its_calls() {
    let sources = Sources::new();
    let archive = "https://files.example.com/all.zip";
    let project = sources.project(Cli::Trueform, &[archive, &format!("{archive}//sub"), archive]);
    project.run(&["get"], 0);
    assert_eq!(names(&project), json!(["first", "first sub", "first"]));
    assert_eq!(sources.registry.take_requests().len(), 1);
}

under!([terraform, trueform]: a_source_may_use_const_variables);

fn a_source_may_use_const_variables(cli: Cli) {
    let sources = Sources::new();
    let project = sources.project(cli, &["./inner"]);
    project.edit("source =", "reference = lower(var.release)\nsource =");
    project.write(
        "variables.tf",
        "variable \"release\" { const = true }\nvariable \"other\" { default = 1 }",
    );
    let inner = r#"variable "reference" { const = true }
                   locals { source = "github.com/acme/all?ref=${var.reference}" }
                   module "far" { source = local.source }
                   output "name" { value = module.far.name }"#;
    project.write("inner/main.tf", inner);
    project.run(&["init"], 1).has("No value for");
    project.run(&["init", "-var=release=V1"], 0);
    project.run(&["plan", "-var=release=main"], 1).has("init");
    project.run(&["plan", "-var=release=V1", "-out=saved"], 0);
    project.run(&["apply", "saved"], 0);
    project.run(&["output", "-json", "names"], 0).has(r#"["first"]"#);

    project.edit("var.release", "var.other");
    project.run(&["init", "-var=release=V1"], 1).has("const");
    project.write(
        "inner/main.tf",
        &inner.replace("${var.reference}", "${local.source}${local.source}"),
    );
    project.run(&["init", "-var=release=V1"], 1);
}

#[test]
fn loosely_written_versions_are_chosen_as_terraform_chooses() {
    const ADDRESS: &str = "example.com/acme/loose/any";
    let sources = Sources::new();
    for (listed, full) in
        [("1", "1.0.0"), ("v1.2", "1.2.0"), ("1.03.0", "1.3.0"), ("2.0rc1", "2.0.0-rc1")]
    {
        sources.publish(ADDRESS, listed, &[("main.tf", &module(full))]);
        // Terraform asks for a module by its full version.
        let download =
            |version| format!("https://example.com/v1/modules/acme/loose/any/{version}/download");
        sources
            .registry
            .serve(&download(full), sources.registry.served(&download(listed)).unwrap());
    }
    let calls = ["< 1.1", "1.2", ">= 1", "2.0.0-rc1"].map(|wanted| format!("{ADDRESS} {wanted}"));
    for cli in [Cli::Terraform, Cli::Trueform] {
        let project = sources.project(cli, &calls.each_ref().map(String::as_str));
        project.init();
        assert_eq!(names(&project), json!(["1.0.0", "1.2.0", "1.3.0", "2.0.0-rc1"]), "{cli:?}");
    }

    sources.publish(ADDRESS, "1.4", &[("main.tf", &module("as listed"))]);
    let project = sources.project(Cli::Trueform, &[ADDRESS]);
    project.init();
    assert_eq!(names(&project), json!(["as listed"]));
    sources.publish(ADDRESS, "1.4.0.1", &[]);
    project.init_with(&["-upgrade"], 1).has("more than three parts");
}

#[test]
fn git_runs_the_users_remote_helper() {
    let sources = Sources::new();
    shell(
        sources.folder.path(),
        r#"git config --global protocol.vendor.allow always; mkdir bin
           printf '#!/bin/sh\nread _\nprintf "connect\\n\\n"\nread _\necho\nexec git upload-pack %s/all' $PWD > bin/git-remote-vendor
           chmod +x bin/git-remote-vendor"#,
    );
    let calls = ["git::vendor://team@all?ref=v1", "git::vendor::eu-west-1://all//sub"];
    let path =
        format!("{}/bin:{}", sources.folder.path().display(), std::env::var("PATH").unwrap());
    for cli in [Cli::Terraform, Cli::Trueform] {
        let mut project = sources.project(cli, &calls);
        project.env.push(("PATH".into(), path.clone()));
        project.init();
        assert_eq!(names(&project), json!(["first", "newest sub"]), "{cli:?}");
    }
}

#[test]
fn a_registry_on_another_host_gets_the_token_or_names_the_setting() {
    for (server, is_trusted) in [("app.example.com", true), ("notexample.com", false)] {
        let sources = Sources::new();
        let registry = &sources.registry;
        sources.publish(
            &format!("{server}/acme/plain/any"),
            "1.0.0",
            &[("main.tf", &module("it"))],
        );
        let services = json!({ "modules.v1": format!("https://{server}/v1/modules/") });
        registry.serve("https://example.com/.well-known/terraform.json", Reply::json(&services));
        let mut project = sources.project(Cli::Trueform, &["example.com/acme/plain/any"]);
        project.env.push(("TF_TOKEN_example_com".into(), "secret".into()));
        project.write("../.terraformrc", r#"credentials_helper "absent" {}"#);
        project.init().has("The credentials helper is not used");
        for request in registry.take_requests() {
            let may_have_it =
                request.host() == "example.com" || (is_trusted && request.host() == server);
            assert_eq!(request.header("Authorization").is_some(), may_have_it, "{}", request.url);
        }
        if !is_trusted {
            let versions = format!("https://{server}/v1/modules/acme/plain/any/versions");
            for status in [401, 404] {
                registry.serve(&versions, Reply::empty(status));
                project.init_with(&["-upgrade"], 1).has("set TF_TOKEN_notexample_com");
            }
        }
    }
}
