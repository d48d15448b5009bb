//! One page.

use std::path::Path;

use serde_json::Value as Json;
use trueform_contract::{Docs, Function, Parameter, Schema};
use trueform_value::{Diagnostic, Quoted};

use super::markdown::{fenced, joined};
use super::sources::{Examples, Sources};
use super::template::Fields;
use super::{MARK, members};
use crate::Name;

/// One kind of page.
pub(super) struct Section {
    /// Both in the tree and among the examples.
    pub(super) folder: &'static str,
    title: &'static str,
    example: &'static str,
    /// Its names begin with the provider's, which those of its files leave out.
    pub(super) is_prefixed: bool,
}

impl Section {
    pub(super) const RESOURCES: Self = Self::new("resources", "Resource", "resource.tf");
    pub(super) const DATA_SOURCES: Self =
        Self::new("data-sources", "Data Source", "data-source.tf");
    pub(super) const EPHEMERALS: Self =
        Self::new("ephemeral-resources", "Ephemeral Resource", "ephemeral-resource.tf");
    pub(super) const ACTIONS: Self = Self::new("actions", "Action", "action.tf");
    pub(super) const LISTS: Self =
        Self::new("list-resources", "List Resource", "list-resource.tfquery.hcl");
    pub(super) const FUNCTIONS: Self =
        Self { is_prefixed: false, ..Self::new("functions", "Function", "function.tf") };
    pub(super) const ALL: [Self; 6] = [
        Self::RESOURCES,
        Self::DATA_SOURCES,
        Self::EPHEMERALS,
        Self::ACTIONS,
        Self::LISTS,
        Self::FUNCTIONS,
    ];

    const fn new(folder: &'static str, title: &'static str, example: &'static str) -> Self {
        Self { folder, title, example, is_prefixed: true }
    }
}

/// The import examples, each with the fields that say whether it exists and where.
const IMPORT_FILES: [[&str; 3]; 3] = [
    ["import.sh", "HasImport", "ImportFile"],
    ["import-by-string-id.tf", "HasImportIDConfig", "ImportIDConfigFile"],
    ["import-by-identity.tf", "HasImportIdentityConfig", "ImportIdentityConfigFile"],
];

/// A page as it is without a template, and its parts for a template to use.
pub(super) struct Page {
    front_matter: String,
    paragraphs: Vec<String>,
    fields: Fields,
}

impl Page {
    pub(super) fn index(
        name: &Name,
        schema: &Schema,
        sources: &Sources,
    ) -> Result<Self, Diagnostic> {
        let title = format!("{name} Provider");
        let mut page = Self::new(name, &title, &title, schema.block.docs());
        page.example(&Examples::new(sources, "provider"), "provider.tf")?;
        page.part("SchemaMarkdown", members::describe(&schema.block, &schema.declared));
        Ok(page)
    }

    pub(super) fn of_type(
        provider: &Name,
        section: &Section,
        name: &str,
        schema: &Schema,
        sources: &Sources,
    ) -> Result<Self, Diagnostic> {
        let examples = Examples::new(sources, Path::new(section.folder).join(name));
        let mut page = Self::in_section(provider, section, name, schema.block.docs());
        page.example(&examples, section.example)?;
        page.part("SchemaMarkdown", members::describe(&schema.block, &schema.declared));
        page.import(name, schema, &examples)?;
        if !schema.declared.moves.is_empty() {
            let mut types: Vec<_> =
                schema.declared.moves.iter().map(|source| format!("`{source}`")).collect();
            types.dedup();
            let text = format!("A `moved` block can bring an object of {}.", types.join(" or "));
            page.paragraphs.extend(["## Moving from another type".to_owned(), text]);
        }
        Ok(page)
    }

    pub(super) fn of_function(
        provider: &Name,
        name: &str,
        function: &Function,
        sources: &Sources,
    ) -> Result<Self, Diagnostic> {
        let section = &Section::FUNCTIONS;
        let mut docs = function.docs.clone();
        if docs.description.is_empty() {
            docs.description.clone_from(&function.summary);
        }
        let mut page = Self::in_section(provider, section, name, &docs);
        let examples = Examples::new(sources, Path::new(section.folder).join(name));
        page.example(&examples, section.example)?;
        let mut signature = Vec::new();
        let mut items = Vec::new();
        for parameter in &function.parameters {
            signature.push(format!("{} {}", parameter.name, parameter.ty));
            items.push(argument_item(items.len() + 1, parameter, ""));
        }
        let mut variadic = String::new();
        if let Some(parameter) = &function.variadic {
            signature.push(format!("{} ...{}", parameter.name, parameter.ty));
            variadic = argument_item(items.len() + 1, parameter, ", any number of them");
        }
        let signature =
            format!("provider::{provider}::{name}({}) {}", signature.join(", "), function.returns);
        page.paragraphs.push("## Signature".to_owned());
        page.part("FunctionSignatureMarkdown", vec![fenced("text", &signature)]);
        let items = items.join("\n");
        if !items.is_empty() || !variadic.is_empty() {
            page.paragraphs.extend(["## Arguments".to_owned(), format!("{items}\n{variadic}")]);
        }
        page.fields.extend([
            ("Summary", function.summary.as_str().into()),
            ("FunctionArgumentsMarkdown", items.into()),
            ("HasVariadic", function.variadic.is_some().into()),
            ("FunctionVariadicArgumentMarkdown", variadic.into()),
        ]);
        Ok(page)
    }

    pub(super) fn into_text(self) -> String {
        format!("{}\n\n{}\n", self.front_matter, joined(&self.paragraphs))
    }

    pub(super) fn into_fields(mut self) -> Fields {
        self.fields.insert("BodyMarkdown", joined(&self.paragraphs).into());
        self.fields
    }

    fn in_section(provider: &Name, section: &Section, name: &str, docs: &Docs) -> Self {
        let kind = section.title;
        let title = format!("{name} {kind} - {provider}");
        let mut page = Self::new(provider, &title, &format!("{name} ({kind})"), docs);
        page.fields.extend([("Name", name.into()), ("Type", kind.into())]);
        page
    }

    fn new(provider: &Name, title: &str, heading: &str, docs: &Docs) -> Self {
        let summary = docs.description.split("\n\n").next().unwrap_or_default();
        // YAML reads a JSON string as it is.
        let title = Json::from(title);
        let summary = Json::from(summary.trim().replace('\n', " "));
        let front_matter = format!("---\n{MARK}\npage_title: {title}\ndescription: {summary}\n---");
        let warning = docs.deprecation.iter().map(|advice| format!("~> **Deprecated.** {advice}"));
        let mut paragraphs = vec![format!("# {heading}")];
        paragraphs.extend(warning.chain([docs.description.clone()]));
        let mut fields = provider_fields(provider);
        fields.insert("Description", docs.description.as_str().into());
        Self { front_matter, paragraphs, fields }
    }

    /// Adds `paragraphs`, which a template has as `field`.
    fn part(&mut self, field: &'static str, paragraphs: Vec<String>) {
        self.fields.insert(field, joined(&paragraphs).into());
        self.paragraphs.extend(paragraphs);
    }

    fn example(&mut self, examples: &Examples, file: &str) -> Result<(), Diagnostic> {
        if let Some(text) = examples.read(file)? {
            self.paragraphs.extend(["## Example".to_owned(), fenced("terraform", &text)]);
        }
        self.fields.extend(examples.fields(file)?);
        Ok(())
    }

    fn import(
        &mut self,
        name: &str,
        schema: &Schema,
        examples: &Examples,
    ) -> Result<(), Diagnostic> {
        let mut paragraphs = Vec::new();
        if let Some(syntax) = &schema.declared.import {
            let block = format!("import {{\n  to = {name}.example\n  id = {}\n}}", Quoted(syntax));
            let text = "Write each argument's value in place of its name and braces:";
            paragraphs.extend([text.to_owned(), fenced("terraform", &block)]);
        }
        paragraphs.extend(schema.declared.import_note.clone());
        paragraphs.extend(examples.read("import.sh")?.map(|script| fenced("shell", &script)));
        let identity = schema.identity.as_ref().map(|identity| members::identity(&identity.block));
        if let Some(identity) = &identity {
            let text =
                "In place of `id`, an `import` block can have an `identity` with these attributes:";
            paragraphs.extend([text.to_owned(), identity.clone()]);
        }
        if !paragraphs.is_empty() {
            paragraphs.insert(0, "## Import".to_owned());
        }
        self.part("ImportMarkdown", paragraphs);
        self.fields.insert("IdentitySchemaMarkdown", identity.unwrap_or_default().into());
        for [file, has, path] in IMPORT_FILES {
            self.fields.extend(examples.file_fields(file, has, path));
        }
        Ok(())
    }
}

/// The fields that every template has.
pub(super) fn provider_fields(name: &Name) -> Fields {
    Fields::from([
        ("ProviderName", name.binary().into()),
        ("RenderedProviderName", name.binary().into()),
        ("ProviderShortName", name.to_string().into()),
    ])
}

/// An item of the numbered list of a function's arguments. `remark` ends its brackets.
fn argument_item(number: usize, parameter: &Parameter, remark: &str) -> String {
    let Parameter { name, ty, allow_null, docs, .. } = parameter;
    let nullable = if *allow_null { ", may be null" } else { "" };
    let text = members::continued(&docs.description, "   ");
    format!("{number}. `{name}` ({ty}{nullable}{remark}) {text}").trim_end().to_owned()
}
