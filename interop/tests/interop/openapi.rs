//! Providers from `trueform new -openapi`: built, and run under Terraform against real servers.
//!
//! `interop/openapi/SERVER` has the `-resource` flags, and an example for each type. The block
//! `example` there is the one on trial, and to put `second` for `first` updates it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::cargo::{self, build_folder};
use crate::gitea::{Gitea, USER};
use crate::harness::{Cli, Output, Project, Running, eventually, peers};
use crate::learning::learn;
use crate::postgres::free_port;

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("openapi").join(path)
}

/// A provider's new folder. Each has a name of its own, since all are built into one folder.
struct Generated {
    name: &'static str,
    /// Its `env` is what users of the provider get.
    author: Project,
    summary: Output,
}

impl Generated {
    fn new(name: &'static str, document: &str, flags: &[&str]) -> Self {
        let author = Project::new(Cli::Trueform, "");
        author.write("document", document);
        let summary = author.run(&[&["new", "-openapi=document"], flags, &[name]].concat(), 0);
        let this = Self { name, author, summary };
        fs::copy(fixture("../../Cargo.lock"), this.path("Cargo.lock")).unwrap();
        this.cargo(&["fmt", "--check"]);
        this.build();
        this
    }

    /// With the `types` of `server`'s folder, or all of them, and the examples from there.
    fn for_server(name: &'static str, server: &str, document: &str, types: &[&str]) -> Self {
        let flags = fs::read_to_string(fixture(server).join("resources.txt")).unwrap();
        let is_wanted =
            |flag: &&str| types.is_empty() || types.contains(&flag.split('=').nth(1).unwrap());
        let this = Self::new(name, document, &Vec::from_iter(flags.lines().filter(is_wanted)));
        for ty in this.types() {
            let example = fs::read_to_string(fixture(server).join(format!("{server}_{ty}.tf")));
            let example = example.unwrap().replace(&format!("{server}_"), &format!("{name}_"));
            fs::write(this.example(&ty), example).unwrap();
        }
        this
    }

    fn signed_in(mut self, endpoint: &str, token: &str) -> Self {
        let variable = |suffix| format!("{}_{suffix}", self.name.to_uppercase());
        self.author.env =
            vec![(variable("ENDPOINT"), endpoint.into()), (variable("TOKEN"), token.into())];
        self
    }

    fn path(&self, file: &str) -> PathBuf {
        self.author.path(&format!("terraform-provider-{}", self.name)).join(file)
    }

    fn example(&self, ty: &str) -> PathBuf {
        self.path(&format!("examples/resources/{}_{ty}/resource.tf", self.name))
    }

    fn types(&self) -> Vec<String> {
        let folders = fs::read_dir(self.path("examples/resources")).unwrap();
        let names = folders.map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut types: Vec<_> = names.map(|it| it[self.name.len() + 1..].to_owned()).collect();
        types.sort();
        types
    }

    #[track_caller]
    fn cargo(&self, args: &[&str]) -> Output {
        let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(args)
            .current_dir(self.path(""))
            .envs(cargo::env())
            .output()
            .unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{printed}");
        Output(printed)
    }

    fn build(&self) {
        self.cargo(&["build", "--offline"]).lacks("warning");
    }

    /// An initialised Terraform project of `config`.
    fn user(&self, config: &str) -> Project {
        let mut user = Project::new(Cli::Terraform, config);
        user.env.clone_from(&self.author.env);
        fs::copy(self.path("examples/provider/provider.tf"), user.path("provider.tf")).unwrap();
        let binary = build_folder().join(format!("debug/terraform-provider-{}", self.name));
        user.mirror(
            &format!("example.com/me/{}", self.name),
            "0.1.0",
            &format!("'{}'", binary.display()),
        );
        user.init();
        user
    }

    /// The id by which `object` is imported: the attributes in its type's path.
    fn import_id(&self, ty: &str, object: &Json) -> String {
        let (_, rest) = self.summary.0.split_once(&format!("  {}_{ty}  ", self.name)).unwrap();
        let names = rest.lines().next().unwrap().split(['{', '}']).skip(1).step_by(2);
        let parts = names.map(|name| object[name].to_string().replace('"', ""));
        parts.collect::<Vec<_>>().join("/")
    }

    /// Creates, updates, imports and destroys the example of `ty`, with an empty plan after each.
    /// The error is what Terraform said at the first step that failed.
    fn life(&self, ty: &str) -> Result<(), String> {
        let user = self.user(&fs::read_to_string(self.example(ty)).unwrap());
        let address = format!("{}_{ty}.example", self.name);
        let run = |args: &[&str]| match user.spawn(args).wait() {
            (Some(0), output) => Ok(output),
            (_, output) => Err(format!("{ty}: terraform {}\n{}", args[0], output.0)),
        };
        let settle = |args: &[&str]| {
            let output = run(args)?;
            run(&["plan", "-detailed-exitcode"]).map(|_| output)
        };
        let steps = || {
            settle(&["apply", "-auto-approve"])?;
            user.edit("first", "second");
            settle(&["apply", "-auto-approve"])?.has("0 added").lacks(" 0 changed");
            let id = self.import_id(ty, &user.instance(&address)["attributes"]);
            run(&["state", "rm", &address])?;
            settle(&["import", &address, &id]).map(drop)
        };
        let lived = steps();
        lived.and(run(&["destroy", "-auto-approve"]).map(drop))
    }

    /// Has `learn` edit the source, and then gives the types that live.
    fn living_types(&mut self) -> Vec<String> {
        self.author.env.extend(cargo::env());
        let folder = format!("terraform-provider-{}", self.name);
        let (status, output) = learn(&self.author, &folder, &["-time=90s", "-parallelism=18"]);
        println!("{}\nlearn exited with {status:?}", output.0);
        self.build();
        let mut types = self.types();
        types.retain(|ty| self.life(ty).inspect_err(|error| println!("{error}")).is_ok());
        println!("{} of {} lived", types.len(), self.types().len());
        types
    }
}

fn download(url: &str, token: &str) -> Result<String, ureq::Error> {
    let request = ureq::get(url).header("Authorization", format!("Bearer {token}"));
    request.call()?.body_mut().read_to_string()
}

fn for_gitea(name: &'static str, gitea: &Gitea, types: &[&str]) -> Generated {
    let wanted = json!({ "name": "provider", "scopes": ["all"] });
    let token = gitea.call("POST", &format!("/users/{USER}/tokens"), &wanted);
    let token = token["sha1"].as_str().unwrap();
    let document = download(&format!("{}/swagger.v1.json", gitea.url), token).unwrap();
    Generated::for_server(name, "gitea", &document, types).signed_in(&gitea.url, token)
}

/// A Vault in development mode, whose token is `root`, and its API's URL.
fn start_vault(folder: &Project) -> (Running, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let flags =
        ["server", "-dev", "-dev-root-token-id=root", &format!("-dev-listen-address={address}")];
    let server = folder.spawn_program(&peers().join("vault/bin/vault"), &flags);
    let url = format!("http://{address}/v1");
    // This is the last thing that it sets up.
    eventually("Vault starts", || download(&format!("{url}/secret/config"), "root").is_ok());
    (server, url)
}

#[test]
fn a_provider_from_giteas_document_manages_its_own_objects_and_no_others() {
    let gitea = Gitea::start();
    let provider = for_gitea("smallforge", &gitea, &["user_variable", "user_hook"]);
    for ty in provider.types() {
        provider.life(&ty).unwrap_or_else(|error| panic!("{error}"));
    }
    assert_eq!(gitea.get("/user/hooks"), json!([]));

    let theirs = "/user/actions/variables/REGION";
    gitea.call("POST", theirs, &json!({ "value": "theirs" }));
    let user = provider.user(&fs::read_to_string(provider.example("user_variable")).unwrap());
    user.apply_fails().has("it already exists");
    user.destroy();
    assert_eq!(gitea.get(theirs)["data"], "theirs");
}

#[test]
fn whatever_a_document_holds_the_provider_compiles_and_its_examples_are_valid() {
    let document = fs::read_to_string(fixture("awkward.yaml")).unwrap();
    let provider = Generated::new("awkward", &document, &[]);
    provider.cargo(&["test", "--offline", "--doc"]).has("running 0 tests");
    provider.author.run(&["fmt", "-check", "-recursive"], 0);
    provider.author.run(&["new", "-resource=a=/a/{id}", "other"], 1).has("needs -openapi");
    assert_eq!(provider.types().len(), 12);
    // Each of these has parents or values of its own kind.
    let examples =
        ["name", "self", "key"].map(|ty| fs::read_to_string(provider.example(ty)).unwrap());
    provider.user(&examples.concat()).run(&["validate"], 0);
}

#[test]
#[ignore = "takes minutes"]
fn every_type_from_giteas_document() {
    let gitea = Gitea::start();
    assert!(for_gitea("forge", &gitea, &[]).living_types().len() >= 12);
}

#[test]
#[ignore = "takes minutes"]
fn every_type_from_vaults_document() {
    let folder = Project::new(Cli::Trueform, "");
    let (_server, url) = start_vault(&folder);
    let document = download(&format!("{url}/sys/internal/specs/openapi"), "root").unwrap();
    let mut provider =
        Generated::for_server("safe", "vault", &document, &[]).signed_in(&url, "root");
    assert!(provider.living_types().len() >= 8);
}
