//! One page.

use std::path::Path;

use serde_json::Value as Json;
use trueform_contract::{Docs, Function, Parameter, Schema};
use trueform_value::{Diagnostic, Quoted};

use super::{MARK, members};
use crate::{Name, read_text};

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

/// Paragraphs of Markdown.
pub(super) struct Page(Vec<String>);

impl Page {
    pub(super) fn index(
        name: &Name,
        schema: &Schema,
        examples: &Path,
    ) -> Result<String, Diagnostic> {
        let title = format!("{name} Provider");
        let mut page = Self::new(&title, &title, schema.block.docs());
        page.example(&examples.join("provider/provider.tf"))?;
        page.0.extend(members::describe(&schema.block, &schema.declared));
        Ok(page.finish())
    }

    pub(super) fn of_type(
        provider: &Name,
        section: &Section,
        name: &str,
        schema: &Schema,
        examples: &Path,
    ) -> Result<String, Diagnostic> {
        let examples = examples.join(section.folder).join(name);
        let mut page = Self::in_section(provider, section, name, schema.block.docs());
        page.example(&examples.join(section.example))?;
        page.0.extend(members::describe(&schema.block, &schema.declared));
        page.import(name, schema, read_text(&examples.join("import.sh"))?);
        if !schema.declared.moves.is_empty() {
            let mut types: Vec<_> =
                schema.declared.moves.iter().map(|source| format!("`{source}`")).collect();
            types.dedup();
            let text = format!("A `moved` block can bring an object of {}.", types.join(" or "));
            page.0.extend(["## Moving from another type".to_owned(), text]);
        }
        Ok(page.finish())
    }

    pub(super) fn of_function(
        provider: &Name,
        name: &str,
        function: &Function,
        examples: &Path,
    ) -> Result<String, Diagnostic> {
        let section = &Section::FUNCTIONS;
        let mut docs = function.docs.clone();
        if docs.description.is_empty() {
            docs.description.clone_from(&function.summary);
        }
        let mut page = Self::in_section(provider, section, name, &docs);
        page.example(&examples.join(section.folder).join(name).join(section.example))?;
        let mut signature = Vec::new();
        let mut items = Vec::new();
        for parameter in &function.parameters {
            signature.push(format!("{} {}", parameter.name, parameter.ty));
            items.push(argument_item(items.len() + 1, parameter, ""));
        }
        if let Some(parameter) = &function.variadic {
            signature.push(format!("{} ...{}", parameter.name, parameter.ty));
            items.push(argument_item(items.len() + 1, parameter, ", any number of them"));
        }
        let signature =
            format!("provider::{provider}::{name}({}) {}", signature.join(", "), function.returns);
        page.0.extend(["## Signature".to_owned(), fenced("text", &signature)]);
        if !items.is_empty() {
            page.0.extend(["## Arguments".to_owned(), items.join("\n")]);
        }
        Ok(page.finish())
    }

    fn in_section(provider: &Name, section: &Section, name: &str, docs: &Docs) -> Self {
        let kind = section.title;
        Self::new(&format!("{name} {kind} - {provider}"), &format!("{name} ({kind})"), docs)
    }

    fn new(title: &str, heading: &str, docs: &Docs) -> Self {
        let summary = docs.description.split("\n\n").next().unwrap_or_default();
        // YAML reads a JSON string as it is.
        let title = Json::from(title);
        let summary = Json::from(summary.trim().replace('\n', " "));
        let front = format!("---\n{MARK}\npage_title: {title}\ndescription: {summary}\n---");
        let warning = docs.deprecation.iter().map(|advice| format!("~> **Deprecated.** {advice}"));
        let mut page = Self(vec![front, format!("# {heading}")]);
        page.0.extend(warning.chain([docs.description.clone()]));
        page
    }

    fn example(&mut self, path: &Path) -> Result<(), Diagnostic> {
        if let Some(text) = read_text(path)? {
            self.0.extend(["## Example".to_owned(), fenced("terraform", &text)]);
        }
        Ok(())
    }

    fn import(&mut self, name: &str, schema: &Schema, script: Option<String>) {
        let start = self.0.len();
        if let Some(syntax) = &schema.declared.import {
            let block = format!("import {{\n  to = {name}.example\n  id = {}\n}}", Quoted(syntax));
            let text = "Write each argument's value in place of its name and braces:";
            self.0.extend([text.to_owned(), fenced("terraform", &block)]);
        }
        self.0.extend(script.map(|script| fenced("shell", &script)));
        if let Some(identity) = &schema.identity {
            let text =
                "In place of `id`, an `import` block can have an `identity` with these attributes:";
            self.0.extend([text.to_owned(), members::identity(&identity.block)]);
        }
        if self.0.len() > start {
            self.0.insert(start, "## Import".to_owned());
        }
    }

    fn finish(self) -> String {
        let paragraphs = self.0.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
        (Vec::from_iter(paragraphs).join("\n\n") + "\n").replace("\r\n", "\n")
    }
}

/// An item of the numbered list of a function's arguments. `remark` ends its brackets.
fn argument_item(number: usize, parameter: &Parameter, remark: &str) -> String {
    let Parameter { name, ty, allow_null, docs, .. } = parameter;
    let nullable = if *allow_null { ", may be null" } else { "" };
    let text = members::continued(&docs.description, "   ");
    format!("{number}. `{name}` ({ty}{nullable}{remark}) {text}").trim_end().to_owned()
}

fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
