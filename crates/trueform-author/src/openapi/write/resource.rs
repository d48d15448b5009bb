//! The source file of one resource.

use std::collections::BTreeSet;

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::literal::{self, WIDTH};
use super::prose::doc_comment;
use crate::Name;
use crate::openapi::design::{Attribute, Declaration, Resource, Type};
use crate::openapi::names::{Scope, singular};

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield";
/// Modules that would hide a crate or overwrite a file, and what Windows allows no file to be called.
const UNFIT_MODULES: &str = "alloc core lib main mimalloc std trueform aux con nul prn com0 com1 \
    com2 com3 com4 com5 com6 com7 com8 com9 lpt0 lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9";
/// Names that the file or the derives use for something else.
const UNFIT_TYPES: &str = "BTreeMap BTreeSet Base64 Box D Duration Email Err HashMap HashSet \
    Hostname IpAddr Ipv4Addr Ipv6Addr Local None Number Object Ok Option Paging Resource Rest \
    Result S Secret Self Some String SystemTime Unreadable Url Uuid Value Vec WriteOnly";
/// What the derives add to a struct's name, for the types that they make of it.
const DERIVED: [&str; 3] = ["Input", "Id", "Change"];
const MAX_TYPE_LENGTH: usize = 40;

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|other| other == word)
}

/// What a resource is called in Rust.
pub(super) struct Item {
    pub(super) module: String,
    pub(super) name: String,
}

impl Item {
    pub(super) fn all(resources: &[Resource]) -> Vec<Self> {
        let mut modules = Scope::default();
        let item = |resource: &Resource| {
            let mut module = resource.name.clone();
            module.truncate(MAX_TYPE_LENGTH - 4);
            let mut module = module.trim_end_matches('_').to_owned();
            if is_among(KEYWORDS, &module) || is_among(UNFIT_MODULES, &module) {
                module += "_resource";
            }
            Self { module: modules.claim(&module, "_"), name: type_name(&resource.name) }
        };
        resources.iter().map(item).collect()
    }
}

fn type_name(name: &str) -> String {
    let mut name = name.to_upper_camel_case();
    name.truncate(MAX_TYPE_LENGTH - 4);
    // Clippy takes a name of capitals alone for an acronym.
    let is_unfit = is_among(UNFIT_TYPES, &name) || !name.contains(|c: char| c.is_ascii_lowercase());
    if is_unfit || DERIVED.iter().any(|suffix| name.ends_with(suffix)) {
        name + "Object"
    } else {
        name
    }
}

#[derive(Default)]
struct File {
    /// The types that it names, besides its own.
    uses: BTreeSet<&'static str>,
    types: Scope,
    /// What its nested structs declare, since they inherit nothing.
    conventions: String,
    /// The structs after the resource's.
    nested: Vec<String>,
}

pub(super) fn source(resource: &Resource, item: &Item, provider: &Name) -> String {
    let is_cleared = |it: &&Declaration| matches!(it, Declaration::Expression("cleared", _));
    let cleared = resource.declarations.iter().find(is_cleared).map(std::slice::from_ref);
    let conventions = literal::attributes(cleared.unwrap_or_default(), "");
    let mut file = File { conventions, ..File::default() };
    let name = file.types.claim(&item.name, "");
    let fields = file.fields(&resource.attributes);
    let is_paged = |it: &Declaration| matches!(it, Declaration::Expression("paging", _));
    file.uses.extend(resource.settings.iter().find(|it| is_paged(it)).map(|_| "Paging"));
    let mut attributes = literal::rest(&resource.path, &resource.settings);
    attributes += &literal::attributes(&resource.declarations, "");
    if name.to_snake_case() != resource.name {
        attributes +=
            &literal::attributes(&[Declaration::Literal("name", (*resource.name).into())], "");
    }
    let mut doc = doc_comment(&resource.doc, "");
    if doc.is_empty() {
        doc = doc_comment(&format!("The object at `{}`.", resource.path), "");
    }
    format!(
        "//! `{provider}_{}`.\n\n{}\n{doc}#[derive(Resource)]\n{attributes}pub(crate) struct {name} {}\n\
         \nimpl Rest for {name} {{}}\n{}",
        resource.name,
        file.imports(),
        fields,
        file.nested.concat(),
    )
}

impl File {
    /// A struct's braces, and what is between them.
    fn fields(&mut self, attributes: &[Attribute]) -> String {
        if attributes.is_empty() {
            return "{}".to_owned();
        }
        format!("{{\n{}}}", attributes.iter().map(|it| self.field(it)).collect::<String>())
    }

    fn field(&mut self, attribute: &Attribute) -> String {
        const INDENT: &str = "    ";
        let mut ty = self.ty(&attribute.ty, &attribute.name);
        let wrappers = [
            ("Secret", attribute.is_secret),
            ("Option", attribute.is_optional),
            ("Unreadable", attribute.is_unreadable),
        ];
        for (wrapper, _) in wrappers.into_iter().filter(|(_, is_needed)| *is_needed) {
            self.uses.insert(wrapper);
            ty = format!("{wrapper}<{ty}>");
        }
        let raw = if is_among(KEYWORDS, &attribute.name) { "r#" } else { "" };
        let start = format!("{INDENT}{raw}{}:", attribute.name);
        let space = if start.len() + ty.len() + " ,".len() > WIDTH { "\n        " } else { " " };
        let doc = doc_comment(&attribute.doc, INDENT);
        format!(
            "{doc}{}{start}{space}{ty},\n",
            literal::attributes(&attribute.declarations, INDENT)
        )
    }

    /// Any struct that it needs is named after the attribute `name`.
    fn ty(&mut self, ty: &Type, name: &str) -> String {
        let (used, text) = match ty {
            Type::Plain(plain) => (*plain, (*plain).to_owned()),
            Type::Dynamic => ("Value", "Value".to_owned()),
            Type::List(element) => ("Vec", format!("Vec<{}>", self.ty(element, &singular(name)))),
            Type::Map(element) => {
                ("BTreeMap", format!("BTreeMap<String, {}>", self.ty(element, &singular(name))))
            }
            Type::Object(attributes) => {
                let name = self.types.claim(&type_name(name), "");
                let at = self.nested.len();
                let fields = self.fields(attributes);
                let is_sent = attributes.iter().any(|it| !it.has("output"));
                let conventions = if is_sent { &self.conventions } else { "" };
                let text = format!(
                    "\n#[derive(Object)]\n{conventions}pub(crate) struct {name} {fields}\n"
                );
                self.nested.insert(at, text);
                ("Object", name)
            }
        };
        self.uses.insert(used);
        text
    }

    fn imports(&self) -> String {
        let import = |module: &str, names: &[&'static str]| {
            let names = names
                .iter()
                .copied()
                .filter(|it| self.uses.contains(it) || matches!(*it, "Resource" | "Rest"));
            match names.collect::<Vec<_>>()[..] {
                [] => String::new(),
                [only] => format!("use {module}::{only};\n"),
                ref all => format!("use {module}::{{{}}};\n", all.join(", ")),
            }
        };
        let from_std = import("std::collections", &["BTreeMap"])
            + &import("std::net", &["Ipv4Addr", "Ipv6Addr"])
            + &import("std::time", &["SystemTime"]);
        let names = [
            "Base64",
            "Email",
            "Hostname",
            "Object",
            "Resource",
            "Secret",
            "Unreadable",
            "Url",
            "Uuid",
            "Value",
        ];
        let mut from_sdk = [
            import("trueform::http", &["Paging"]),
            import("trueform::rest", &["Rest"]),
            import("trueform", &names),
        ];
        // One name sorts before the modules, and a list of them after.
        if !from_sdk[2].contains('{') {
            from_sdk.rotate_right(1);
        }
        let gap = if from_std.is_empty() { "" } else { "\n" };
        format!("{from_std}{gap}{}", from_sdk.concat())
    }
}
