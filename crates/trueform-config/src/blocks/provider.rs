//! `provider` blocks, `required_providers`, and the names that refer to them.

use std::fmt;

use trueform_lang::{Attribute, Block, Body, Expect, Expr, Traversal};
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text};

use crate::reader::{Reader, Shape, legacy_string, name_label};

/// A provider configuration as one module names it: `aws` or `aws.west`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName {
    /// The module's own name for the provider.
    pub local: Text,
    /// Absent for the default configuration.
    pub alias: Option<Text>,
}

impl ProviderName {
    /// The configuration that a resource type uses unless it names another.
    pub(crate) fn implied_by(type_name: &str) -> ProviderName {
        ProviderName { local: type_name.split('_').next().unwrap_or_default().into(), alias: None }
    }

    pub(crate) fn read(expr: &Expr, reader: &mut Reader<'_>) -> Option<ProviderName> {
        let traversal = reader.traversal(expr);
        reader.diagnostics.take(Self::new(traversal, expr))
    }

    /// `traversal` is what `expr` spells, if that is a plain reference.
    fn new(traversal: Option<Traversal>, expr: &Expr) -> Result<ProviderName, Diagnostic> {
        match traversal.as_ref().map(|it| (it.root.clone(), &it.steps[..])) {
            Some((local, [])) => Ok(ProviderName { local, alias: None }),
            Some((local, [Step::Attr(alias)])) => Ok(Self { local, alias: Some(alias.clone()) }),
            _ => {
                let detail = "Write NAME or NAME.ALIAS. OpenTofu's provider instances, chosen \
                              with a key, are not supported.";
                Err(Diagnostic::error(Code::InvalidReference, "Invalid provider reference", detail)
                    .at(expr.span()))
            }
        }
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

/// A `provider` block.
#[derive(Debug)]
pub struct ProviderBlock {
    /// Its label and alias.
    pub name: ProviderName,
    /// The older place for a version constraint.
    pub version: Option<(String, Span)>,
    /// The provider's own arguments.
    pub body: Body,
    /// Its header.
    pub span: Span,
}

impl ProviderBlock {
    pub(crate) fn read(block: &Block, diagnostics: &mut Diagnostics) -> Option<ProviderBlock> {
        const SHAPE: Shape = Shape {
            attributes: &["alias", "version", "for_each", "count", "depends_on", "source"],
            blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0)],
        };
        let local = name_label(block, 0, diagnostics)?;
        diagnostics.take(check_local_name(&local, &block.header))?;
        let (mut reader, body) = Reader::partial(block, &SHAPE, diagnostics);
        for name in ["for_each", "count", "depends_on", "source", "lifecycle", "locals"] {
            reader.refuse(name, "A provider block is one configuration, with only its settings.");
        }
        if let Some(version) = reader.expr("version") {
            let summary = "A provider block's version is deprecated";
            let detail = "Move the constraint to required_providers.";
            let warning = Diagnostic::warning(Code::Deprecated, summary, detail);
            reader.diagnostics.push(warning.at(version.span()));
        }
        let alias = reader.text("alias");
        if let Some((alias, span)) = &alias
            && !trueform_lang::is_identifier(alias)
        {
            reader.error("Invalid alias", "An alias must be a valid name.", span);
        }
        let name = ProviderName { local, alias: alias.map(|(alias, _)| alias.into()) };
        Some(Self { name, version: reader.text("version"), body, span: block.header.clone() })
    }

    /// Whether it sets anything. An empty block only says that the module needs the provider.
    pub fn has_settings(&self) -> bool {
        let content = self.body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
        !content.attributes.is_empty() || !content.blocks.is_empty()
    }
}

/// One entry of `required_providers`.
#[derive(Debug)]
pub struct Requirement {
    /// The provider.
    pub source: ProviderSource,
    /// Whether the entry spells out the source's host.
    pub names_host: bool,
    /// The versions allowed.
    pub version: Option<(String, Span)>,
    /// The aliased configurations that a caller must pass in.
    pub aliases: Vec<ProviderName>,
    /// The entry's name in the file.
    pub span: Span,
}

impl Requirement {
    pub(crate) fn parse(entry: &Attribute) -> Result<Requirement, Diagnostic> {
        let invalid = |expr: &Expr, detail: &str| {
            let summary = "Invalid required_providers entry";
            Diagnostic::error(Code::InvalidConfiguration, summary, detail).at(expr.span())
        };
        let text = |expr: &Expr| match legacy_string(expr) {
            Some(text) => Ok((text, expr.span().clone())),
            None => Err(invalid(expr, "A literal string is required here.")),
        };
        check_local_name(&entry.name, &entry.name_span)?;
        let mut requirement = Requirement {
            source: ProviderSource::implied(&entry.name),
            names_host: false,
            version: None,
            aliases: Vec::new(),
            span: entry.name_span.clone(),
        };
        let Some(members) = entry.value.as_map() else {
            return Ok(Requirement { version: Some(text(&entry.value)?), ..requirement });
        };
        for (key, value) in &members {
            match key.as_keyword().or_else(|| legacy_string(key).map(Into::into)).as_deref() {
                Some("version") => requirement.version = Some(text(value)?),
                Some("source") => {
                    let (source, _) = text(value)?;
                    requirement.names_host = source.matches('/').count() == 2;
                    requirement.source =
                        source.parse().map_err(|error| invalid(value, &format!("{error}.")))?;
                }
                Some("configuration_aliases") => {
                    let items = value.as_list().ok_or_else(|| invalid(value, "Write a list."))?;
                    for item in &items {
                        let alias = ProviderName::new(item.as_traversal(), item)?;
                        if alias.local != entry.name {
                            return Err(invalid(item, &format!("Write {}.ALIAS.", entry.name)));
                        }
                        requirement.aliases.push(alias);
                    }
                }
                _ => {
                    let detail = "An entry may have source, version and configuration_aliases.";
                    return Err(invalid(key, detail));
                }
            }
        }
        match &requirement.version {
            Some(_) if requirement.source == ProviderSource::builtin() => {
                Err(invalid(&entry.value, "The built-in provider has no versions. Remove version."))
            }
            Some((constraint, _)) if has_v_prefix(constraint) => {
                Err(invalid(&entry.value, "A provider's version has no \"v\" in front. Remove it."))
            }
            _ => Ok(requirement),
        }
    }
}

fn has_v_prefix(constraint: &str) -> bool {
    let is_operator = |c: char| "=!<>~ ".contains(c);
    constraint.split(',').any(|part| part.trim_start_matches(is_operator).starts_with('v'))
}

/// A module's own name for a provider is spelt as the last part of a source is.
fn check_local_name(name: &str, span: &Span) -> Result<(), Diagnostic> {
    if name.split('-').all(|word| !word.is_empty() && word.chars().all(is_lower_or_digit)) {
        return Ok(());
    }
    let detail = "A provider's name is made of lower-case letters and digits, with single dashes \
                  between them.";
    Err(Diagnostic::error(Code::InvalidConfiguration, "Invalid provider name", detail).at(span))
}

fn is_lower_or_digit(c: char) -> bool {
    c.is_alphanumeric() && !c.is_uppercase()
}
