//! `provider` blocks, `required_providers`, and the names that refer to them.

use std::fmt;

use trueform_lang::{Attribute, Block, Body, Expect, Expr};
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text};

use crate::reader::{Reader, Shape, legacy_string, name_label, quoted_traversal};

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
        reader.diagnostics.take(Self::parse(expr))
    }

    fn parse(expr: &Expr) -> Result<ProviderName, Diagnostic> {
        let traversal = expr.as_traversal().or_else(|| quoted_traversal(expr));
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
            blocks: &[],
        };
        let local = name_label(block, 0, diagnostics)?;
        let (mut reader, body) = Reader::partial(block, &SHAPE, diagnostics);
        for name in ["for_each", "count", "depends_on", "source"] {
            reader.refuse(name, "A provider block is one configuration, with only its settings.");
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
                    requirement.aliases =
                        items.iter().map(ProviderName::parse).collect::<Result<_, _>>()?;
                }
                _ => {
                    let detail = "An entry may have source, version and configuration_aliases.";
                    return Err(invalid(key, detail));
                }
            }
        }
        Ok(requirement)
    }
}
