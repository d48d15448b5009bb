//! A schema's attributes and blocks, with what their author declared.

use std::collections::VecDeque;

use trueform_contract::declared::{Declarations, Declared, Measure, Replaces, Rule, Test};
use trueform_contract::{Attribute, Block, Docs, NestedBlock, Nesting, Presence};

/// The lists of a page, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Required,
    Optional,
    ReadOnly,
}

impl Group {
    fn heading(self) -> &'static str {
        match self {
            Self::Required => "### Required",
            Self::Optional => "### Optional",
            Self::ReadOnly => "### Read-only",
        }
    }
}

/// One item of a list.
struct Member<'a> {
    name: &'a str,
    group: Group,
    /// Its type, and then anything else that goes in the brackets.
    traits: Vec<String>,
    is_collection: bool,
    docs: &'a Docs,
    inner: Option<&'a Block>,
}

/// The paragraphs for `root`, and then those for each object inside it.
pub(super) fn describe(root: &Block, declarations: &Declarations) -> Vec<String> {
    let mut paragraphs = Vec::new();
    let mut queue = VecDeque::from([(String::new(), root)]);
    while let Some((path, block)) = queue.pop_front() {
        let attributes =
            block.attributes().iter().map(|(name, member)| Member::attribute(name, member));
        let blocks = block.blocks().iter().map(|(name, member)| Member::block(name, member));
        let mut members: Vec<_> = attributes.chain(blocks).collect();
        members.sort_by_key(|member| (member.group, member.name));
        if !path.is_empty() {
            paragraphs.push(format!("<a id=\"{}\"></a>\n## In `{path}`", anchor(&path)));
        } else if !members.is_empty() {
            paragraphs.push("## Schema".to_owned());
        }
        for group in members.chunk_by(|a, b| a.group == b.group) {
            let mut items = Vec::new();
            for member in group {
                let path = format!("{path}.{}", member.name).trim_start_matches('.').to_owned();
                items.push(member.item(&path, declarations.members.get(&path)));
                queue.extend(member.inner.map(|inner| (path, inner)));
            }
            paragraphs.extend([group[0].group.heading().to_owned(), items.join("\n")]);
        }
    }
    paragraphs
}

pub(super) fn identity(block: &Block) -> String {
    let items = block.attributes().iter().map(|(name, attribute)| {
        let optional = if attribute.presence == Presence::Required { "" } else { ", optional" };
        format!("- `{name}` ({}{optional})", attribute.ty())
    });
    Vec::from_iter(items).join("\n")
}

/// `text` with its later lines indented, so that they stay inside a list's item.
pub(super) fn continued(text: &str, indent: &str) -> String {
    let indented = |line: &str| format!("{indent}{line}").trim_end().to_owned();
    Vec::from_iter(text.trim().lines().map(indented)).join("\n").trim_start().to_owned()
}

fn anchor(path: &str) -> String {
    format!("in-{}", path.replace('.', "--"))
}

fn collection(nesting: Nesting, of: &str) -> String {
    match nesting {
        Nesting::Single | Nesting::Group => of.to_owned(),
        Nesting::List => format!("list of {of}s"),
        Nesting::Set => format!("set of {of}s"),
        Nesting::Map => format!("map of {of}s"),
    }
}

impl<'a> Member<'a> {
    fn attribute(name: &'a str, attribute: &'a Attribute) -> Self {
        let (ty, inner) = match attribute.nested() {
            Some((nesting, block)) => (collection(nesting, "object"), Some(block)),
            None => (attribute.ty().to_string(), None),
        };
        let mut traits = vec![ty];
        if attribute.sensitive {
            traits.push("sensitive".into());
        }
        if attribute.write_only {
            traits.push("write-only".into());
        }
        let group = match attribute.presence {
            Presence::Required => Group::Required,
            Presence::Optional | Presence::OptionalComputed => Group::Optional,
            Presence::Computed => Group::ReadOnly,
        };
        let is_collection = attribute.ty().element().is_some();
        Self { name, group, traits, is_collection, docs: &attribute.docs, inner }
    }

    fn block(name: &'a str, nested: &'a NestedBlock) -> Self {
        let mut traits = vec![collection(nested.nesting, "block")];
        if nested.min_items > 0 {
            traits.push(format!("at least {}", nested.min_items));
        }
        if let Some(most) = nested.max_items {
            traits.push(format!("at most {most}"));
        }
        Self {
            name,
            group: if nested.min_items > 0 { Group::Required } else { Group::Optional },
            traits,
            is_collection: !nested.nesting.is_single(),
            docs: nested.block.docs(),
            inner: Some(&nested.block),
        }
    }

    fn item(&self, path: &str, declared: Option<&Declared>) -> String {
        let mut sentences = Vec::new();
        if let Some(advice) = &self.docs.deprecation {
            sentences.push(format!("**Deprecated.** {advice}"));
        }
        sentences.push(self.docs.description.clone());
        if let Some(declared) = declared {
            sentences.extend(self.facts(declared));
        }
        if self.inner.is_some() {
            sentences.push(format!("See [below](#{}).", anchor(path)));
        }
        let sentences = sentences.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
        let text = continued(&Vec::from_iter(sentences).join(" "), "  ");
        format!("- `{}` ({}) {text}", self.name, self.traits.join(", ")).trim_end().to_owned()
    }

    /// What the protocol's schema does not say, in sentences.
    fn facts(&self, declared: &Declared) -> Vec<String> {
        let mut facts = Vec::from_iter(match (&declared.env, &declared.default) {
            (Some(variable), Some(value)) => {
                Some(format!("Defaults to `${variable}`, or else `{value}`."))
            }
            (Some(variable), None) => Some(format!("Defaults to `${variable}`.")),
            (None, value) => value.as_ref().map(|value| format!("Defaults to `{value}`.")),
        });
        if self.group != Group::ReadOnly {
            facts.extend(declared.rules.iter().map(|rule| self.sentence_on(rule)));
        }
        facts.extend(declared.notes.iter().cloned());
        facts.extend(match declared.replaces {
            Replaces::Never => None,
            Replaces::Sometimes => Some("**Some changes replace the object.**".to_owned()),
            Replaces::Always => Some("**A change replaces the object.**".to_owned()),
        });
        facts
    }

    fn sentence_on(&self, rule: &Rule) -> String {
        let is_on_whole = matches!(rule.test, Test::Between(Measure::Size, _) | Test::Other);
        if self.is_collection && !is_on_whole {
            return format!("Each {}.", rule.text);
        }
        let mut characters = rule.text.chars();
        let first = characters.next().into_iter().flat_map(char::to_uppercase);
        first.chain(characters).chain(['.']).collect()
    }
}
