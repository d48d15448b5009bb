//! `.terraform.lock.hcl`: the chosen version of each provider, and its trusted checksums.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use semver::Version;
use trueform_lang::{Block, Expect, Expr};
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, Quoted, Span};

use crate::Constraints;

/// The lock file's name, in the root module's directory.
pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// The contents of a lock file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LockFile {
    /// What is chosen for each provider.
    pub providers: BTreeMap<ProviderSource, Locked>,
}

/// What is chosen for one provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locked {
    /// The version.
    pub version: Version,
    /// What the configuration asked for when it was chosen.
    pub constraints: Constraints,
    /// A package is trusted if it has any one of these checksums, or if there are none.
    pub hashes: BTreeSet<String>,
}

impl LockFile {
    /// Reads the file at `path`. An absent file is an empty one.
    pub(crate) fn read(path: &Path) -> Result<Self, Diagnostics> {
        let mut file = Self::default();
        if !path.exists() {
            return Ok(file);
        }
        let body = trueform_lang::parse_valid_file(&trueform_lang::read_source(path, LOCK_FILE)?)?;
        let mut errors = Diagnostics::new();
        let content = body.content(&|_| Expect::Attribute, &mut errors);
        if let Some(stray) = content.attributes.first() {
            errors.push(invalid("Only provider blocks belong here.", &stray.name_span));
        }
        for block in &content.blocks {
            if let Some((source, locked)) = errors.take(entry(block))
                && file.providers.insert(source, locked).is_some()
            {
                errors.push(invalid("This provider is locked twice.", &block.header));
            }
        }
        errors.into_result(file)
    }
}

fn entry(block: &Block) -> Result<(ProviderSource, Locked), Diagnostics> {
    let ("provider", [label]) = (&*block.kind, &block.labels[..]) else {
        return Err(
            invalid("Only provider blocks, with one label, belong here.", &block.header).into()
        );
    };
    let source = label.text.parse().map_err(|cause| invalid(&format!("{cause}."), &label.span))?;
    let mut errors = Diagnostics::new();
    let content = block.body.content(&|_| Expect::Attribute, &mut errors);
    if let Some(stray) = content.blocks.first() {
        return Err(invalid("No block belongs here.", &stray.header).into());
    }
    let mut version = None;
    let mut constraints = Constraints::default();
    let mut hashes = BTreeSet::new();
    for attribute in errors.into_result(content.attributes)? {
        let value = &attribute.value;
        match &*attribute.name {
            "version" => version = Some(parse(value)?),
            "constraints" => constraints = parse(value)?,
            "hashes" => {
                let items =
                    value.as_list().ok_or_else(|| invalid("This must be a list.", value.span()))?;
                hashes = items.iter().map(parse).collect::<Result<_, _>>()?;
            }
            _ => return Err(invalid("There is no such argument.", &attribute.name_span).into()),
        }
    }
    let version = version.ok_or_else(|| invalid("The version is missing.", &block.header))?;
    Ok((source, Locked { version, constraints, hashes }))
}

/// What the string `expr` spells.
fn parse<T: std::str::FromStr<Err: fmt::Display>>(expr: &Expr) -> Result<T, Diagnostics> {
    let value = trueform_lang::evaluate(expr, &trueform_lang::Constant::default())?;
    let text = value.as_str().ok_or_else(|| invalid("This must be a string.", expr.span()))?;
    Ok(text.parse().map_err(|cause| invalid(&format!("{cause}."), expr.span()))?)
}

fn invalid(cause: &str, span: &Span) -> Diagnostic {
    let detail = format!("{cause} Correct the file, or delete it and run `trueform init`.");
    Diagnostic::error(Code::LockFile, "Invalid lock file", detail).at(span)
}

/// The text of the file.
impl fmt::Display for LockFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Written by `init`, which may overwrite edits. Keep it in version control.")?;
        for (source, Locked { version, constraints, hashes }) in &self.providers {
            writeln!(f, "\nprovider \"{source}\" {{")?;
            if constraints.is_empty() {
                writeln!(f, "  version = \"{version}\"")?;
            } else {
                writeln!(f, "  version     = \"{version}\"\n  constraints = \"{constraints}\"")?;
            }
            if !hashes.is_empty() {
                writeln!(f, "  hashes = [")?;
                hashes.iter().try_for_each(|hash| writeln!(f, "    {},", Quoted(hash)))?;
                writeln!(f, "  ]")?;
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}
