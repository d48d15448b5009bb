//! The commands for a provider's author: `new`, `docs`, `schema-check` and `package`.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use trueform_author::docs::Tree;
use trueform_author::release::Release;
use trueform_author::scaffold::{self, Sdk};
use trueform_author::{Name, SigningKey, compatibility};
use trueform_contract::ProviderSchema;
use trueform_plugin::Binary;
use trueform_state::ProviderSource;
use trueform_value::Diagnostic;

use crate::flags::Flag;
use crate::{Invocation, Outcome, environment, file_error, usage_error};

pub(super) const NEW: &[Flag] = &[
    Flag::value("namespace", "[HOST/]NAME", "Where it will be published (example.com/me)"),
    Flag::value(
        "sdk",
        "PATH|URL",
        "A checkout of trueform, or its git URL (the one that built this)",
    ),
];
pub(super) const DOCS: &[Flag] = &[
    Flag::off("check", "Change nothing, and exit with 3 if a page is stale"),
    Flag::value("examples", "DIR", "Take the examples from here (examples)"),
    Flag::value("out", "DIR", "Write the pages here (docs)"),
];
pub(super) const PACKAGE: &[Flag] = &[
    Flag::value("key", "FILE", "Sign with this secret key ($TRUEFORM_SIGNING_KEY holds one)"),
    Flag::value("protocol", "5|6", "The plugin protocol that the provider speaks (6)"),
    Flag::value("out", "DIR", "Write the files here (dist)"),
];

const BREAKS: u8 = 2;
const STALE: u8 = 3;

pub(super) fn new(run: &Invocation) -> Outcome {
    let name: Name = run.args.required(0)?;
    let namespace = run.args.text("namespace").unwrap_or("example.com/me");
    let source = format!("{namespace}/{name}").parse::<ProviderSource>();
    source.map_err(|cause| usage_error(format!("The value of -namespace is wrong: {cause}.")))?;
    let sdk =
        Sdk::at(run.args.text("sdk").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")))?;
    let folder = scaffold::create(Path::new(""), &name, namespace, &sdk)?;
    run.ui.say(&format!("Created {0}. Next: cd {0} && cargo test", folder.display()));
    Ok(())
}

pub(super) fn docs(run: &Invocation) -> Outcome {
    let (args, binary) = (&run.args, Path::new(run.args.operand(0).unwrap_or_default()));
    let examples = Path::new(args.text("examples").unwrap_or("examples"));
    if args.text("examples").is_some() && !examples.is_dir() {
        return Err(file_error(examples, "there is no such folder").into());
    }
    let tree = Tree::of(&Name::of_binary(binary)?, &*schema_of(run, binary)?, examples)?;
    let folder = Path::new(args.text("out").unwrap_or("docs"));
    let stale = if args.is_on("check") { tree.compare(folder)? } else { tree.write(folder)? };
    stale.iter().for_each(|page| run.ui.say(&page.to_string()));
    if args.is_on("check") && !stale.is_empty() {
        run.ui.say("These pages are stale. Run the command without -check to write them.");
        run.ui.set_status(STALE);
    } else {
        run.ui.say(&format!("The pages in {} are up to date.", folder.display()));
    }
    Ok(())
}

pub(super) fn schema_check(run: &Invocation) -> Outcome {
    let schema = |at| schema_of(run, Path::new(run.args.operand(at).unwrap_or_default()));
    let breaks = compatibility::check(&*schema(0)?, &*schema(1)?)?;
    breaks.iter().for_each(|found| run.ui.say(&found.to_string()));
    if breaks.is_empty() {
        run.ui.say("The new schemas break nothing.");
    } else {
        run.ui.set_status(BREAKS);
    }
    Ok(())
}

pub(super) fn package(run: &Invocation) -> Outcome {
    let args = &run.args;
    let release = Release {
        version: args.required(0)?,
        protocol: match args.last("protocol")?.unwrap_or(6) {
            protocol @ (5 | 6) => protocol,
            _ => return Err(usage_error("-protocol is 5 or 6.").into()),
        },
        builds: (1..args.operands.len()).map(|at| args.required(at)).collect::<Outcome<_>>()?,
    };
    let exported = match args.text("key") {
        Some(file) => fs::read(file).map_err(|cause| file_error(file, cause))?,
        None => environment("TRUEFORM_SIGNING_KEY").map(Vec::from).ok_or_else(|| {
            usage_error(
                "A release must be signed. Give -key the file that `gpg --armor \
                 --export-secret-keys KEY_ID` wrote, or put its text in TRUEFORM_SIGNING_KEY.",
            )
        })?,
    };
    let passphrase = environment("TRUEFORM_SIGNING_PASSPHRASE").unwrap_or_default();
    let key = SigningKey::parse(&exported, &passphrase)?;
    key.objection().into_iter().for_each(|warning| run.ui.defer(warning));
    for file in release.write(&key, Path::new(args.text("out").unwrap_or("dist")))? {
        run.ui.say(&file.to_string_lossy());
    }
    Ok(())
}

fn schema_of(run: &Invocation, path: &Path) -> Outcome<Arc<ProviderSchema>> {
    let program = trueform_os::path::canonicalize(path).map_err(|cause| file_error(path, cause))?;
    let binary = Binary::new(path.file_name().unwrap_or_default().to_string_lossy(), program);
    let signals = run.catch_signals()?;
    let reply = signals.runtime.block_on(async {
        let provider = binary.launch().await?;
        let reply = provider.schema().await;
        provider.close().await;
        Ok::<_, Diagnostic>(reply)
    })?;
    run.ui.attempt(|said| reply.report(said))
}
