//! The commands for a provider's author: `new`, `docs`, `schema-check` and `package`.

use std::fs;
use std::path::{Path, PathBuf};

use trueform_author::docs::{Sources, Tree};
use trueform_author::openapi::{Api, Pick};
use trueform_author::release::{Build, Release};
use trueform_author::scaffold::{self, Sdk};
use trueform_author::{Name, SigningKey, compatibility};
use trueform_project::Environment;
use trueform_project::providers::schema_of_binary;
use trueform_state::ProviderSource;
use trueform_value::{Diagnostic, Diagnostics, file_error};

use crate::context::Context;
use crate::flags::{flags, off, operand, operands, usage_error, value, values};

/// The exit status of `schema-check` when something would break.
const BREAKS: u8 = 2;
/// The exit status of `docs -check` when a page is stale.
const STALE: u8 = 3;
/// The checkout that this program was built from.
const OWN_CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

flags! {
    struct NewFlags {
        name: Name = operand("NAME"),
        namespace: Option<String> =
            value("namespace", "[HOST/]NAME", "Where it will be published (example.com/me)"),
        openapi: Option<PathBuf> =
            value("openapi", "FILE", "Write a provider for the API that this document describes"),
        resources: Vec<Pick> = values(
            "resource",
            "TYPE=ITEM_PATH",
            "With -openapi: make only the resources that are named so; repeat it",
        ),
        sdk: Option<String> = value(
            "sdk",
            "PATH|URL",
            "A checkout of trueform, or its git URL (the one that built this)",
        ),
    }

    struct DocsFlags {
        binary: PathBuf = operand("BINARY"),
        check: bool = off("check", "Change nothing, and exit with 3 if a page is stale"),
        examples: Option<PathBuf> = value("examples", "DIR", "Take the examples from here (examples)"),
        templates: Option<PathBuf> =
            value("templates", "DIR", "Take the templates and guides from here (templates)"),
        out: Option<PathBuf> = value("out", "DIR", "Write the pages here (docs)"),
    }

    struct SchemaCheckFlags {
        old: PathBuf = operand("OLD"),
        new: PathBuf = operand("NEW"),
    }

    struct PackageFlags {
        version: String = operand("VERSION"),
        builds: Vec<Build> = operands("BINARY"),
        key: Option<PathBuf> =
            value("key", "FILE", "Sign with this secret key ($TRUEFORM_SIGNING_KEY holds one)"),
        protocol: Option<u8> =
            value("protocol", "5|6", "The plugin protocol that the provider speaks (6)"),
        out: Option<PathBuf> = value("out", "DIR", "Write the files here (dist)"),
    }
}

pub(super) fn new(context: &Context, flags: NewFlags) -> Result<(), Diagnostics> {
    let namespace = flags.namespace.as_deref().unwrap_or("example.com/me");
    if let Err(cause) = format!("{namespace}/{}", flags.name).parse::<ProviderSource>() {
        return Err(usage_error(format!("The value of -namespace is wrong: {cause}.")).into());
    }
    let sdk = Sdk::at(flags.sdk.as_deref().unwrap_or(OWN_CHECKOUT))?;
    let api = match &flags.openapi {
        Some(document) => Some(Api::read(document, &flags.name, &flags.resources)?),
        None if flags.resources.is_empty() => None,
        None => return Err(usage_error("-resource needs -openapi=FILE.").into()),
    };
    let folder = scaffold::create(Path::new(""), &flags.name, namespace, &sdk, api.as_ref())?;
    let mut next = "cargo test";
    if let Some(api) = api {
        context.ui.print_line(&api.summary(&flags.name));
        next = "cargo build";
    }
    context.ui.print_line(&format!("Created {0}. Next: cd {0} && {next}", folder.display()));
    Ok(())
}

pub(super) fn docs(context: &Context, flags: DocsFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    for folder in flags.examples.iter().chain(&flags.templates) {
        if !folder.is_dir() {
            return Err(file_error(folder, "there is no such folder").into());
        }
    }
    let mut sources = Sources::in_folder("");
    sources.examples = flags.examples.unwrap_or(sources.examples);
    sources.templates = flags.templates.unwrap_or(sources.templates);
    let name = Name::of_binary(&flags.binary)?;
    let schema = schema_of_binary(&context.project, &flags.binary)?;
    let tree = Tree::of(&name, &schema, &sources)?;
    let folder = flags.out.unwrap_or("docs".into());
    let stale = if flags.check { tree.compare(&folder)? } else { tree.write(&folder)? };
    for page in &stale {
        ui.print_line(&page.to_string());
    }
    if flags.check && !stale.is_empty() {
        ui.print_line("These pages are stale. Run the command without -check to write them.");
        ui.set_status(STALE);
    } else {
        ui.print_line(&format!("The pages in {} are up to date.", folder.display()));
    }
    Ok(())
}

pub(super) fn schema_check(context: &Context, flags: SchemaCheckFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    let old = schema_of_binary(&context.project, &flags.old)?;
    let new = schema_of_binary(&context.project, &flags.new)?;
    let breaks = compatibility::check(&old, &new)?;
    for found in &breaks {
        ui.print_line(&found.to_string());
    }
    if breaks.is_empty() {
        ui.print_line("The new schemas break nothing.");
    } else {
        ui.set_status(BREAKS);
    }
    Ok(())
}

pub(super) fn package(context: &Context, flags: PackageFlags) -> Result<(), Diagnostics> {
    let protocol = flags.protocol.unwrap_or(6);
    if !matches!(protocol, 5 | 6) {
        return Err(usage_error("-protocol is 5 or 6.").into());
    }
    let release = Release { version: flags.version, protocol, builds: flags.builds };
    let key = signing_key(flags.key.as_deref(), &context.environment)?;
    if let Some(warning) = key.objection() {
        context.ui.defer(warning);
    }
    for file in release.write(&key, &flags.out.unwrap_or("dist".into()))? {
        context.ui.print_line(&file.to_string_lossy());
    }
    Ok(())
}

fn signing_key(file: Option<&Path>, environment: &Environment) -> Result<SigningKey, Diagnostic> {
    let exported = if let Some(file) = file {
        fs::read(file).map_err(|cause| file_error(file, cause))?
    } else if let Some(text) = environment.get("TRUEFORM_SIGNING_KEY") {
        text.into_bytes()
    } else {
        return Err(usage_error(
            "A release must be signed. Give -key the file that `gpg --armor --export-secret-keys \
             KEY_ID` wrote, or put its text in TRUEFORM_SIGNING_KEY.",
        ));
    };
    let passphrase = environment.get("TRUEFORM_SIGNING_PASSPHRASE").unwrap_or_default();
    SigningKey::parse(&exported, &passphrase)
}
