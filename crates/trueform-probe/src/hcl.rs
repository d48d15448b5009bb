//! Writing arguments as HCL, for the engine and for a person.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use trueform_config::ProviderName;
use trueform_contract::{Block, Nesting};
use trueform_lang::parse_expression;
use trueform_lang::write::{self, Template};
use trueform_state::{Mode, ResourceName};
use trueform_value::{Source, Text, Value};

use crate::mark::{MARK, fill, has_mark};
use crate::term::{Arguments, Term};

/// The value of each [`Term::Reference`], once what it refers to exists.
pub(crate) type Pins = BTreeMap<Text, Value>;

const LATER: &str = "terraform_data.later.output";
/// How a finding's configurations get the word that its script has chosen.
const WORD: &str = "var.run";
const UPPER_WORD: &str = "upper(var.run)";

/// Writes the blocks of one configuration.
pub(crate) struct Writer<'a> {
    /// What [`MARK`] becomes. With none, it is left to `var.run`.
    word: Option<&'a str>,
    pins: Option<&'a Pins>,
    /// The value that has been written as [`LATER`].
    later: Option<String>,
}

impl<'a> Writer<'a> {
    /// References that have no pin are written as they are.
    pub(crate) fn pinned(word: &'a str, pins: &'a Pins) -> Self {
        Self { word: Some(word), pins: Some(pins), later: None }
    }

    pub(crate) fn portable() -> Self {
        Self { word: None, pins: None, later: None }
    }

    /// A resource block with these arguments, and then the lines of `extra`.
    pub(crate) fn block(
        &mut self,
        name: &ResourceName,
        provider: &ProviderName,
        schema: &Block,
        arguments: &Arguments,
        extra: &str,
    ) -> String {
        let keyword = match name.mode {
            Mode::Managed => "resource",
            Mode::Data => "data",
            Mode::Ephemeral => "ephemeral",
        };
        let mut text = write::block_header(keyword, [&*name.type_name, &*name.name]) + " {\n";
        if provider.alias.is_some() || name.type_name.split('_').next() != Some(&provider.local) {
            text += &format!("provider = {provider}\n");
        }
        text += &format!("{}{extra}}}\n\n", self.body(schema, arguments));
        if let Some(value) = self.later.take() {
            text += "# Its output is unknown until it has been created.\n";
            text += &format!("resource \"terraform_data\" \"later\" {{\ninput = {value}\n}}\n\n");
        }
        text
    }

    pub(crate) fn body(&mut self, schema: &Block, arguments: &Arguments) -> String {
        let mut attributes = String::new();
        let mut blocks = String::new();
        for (name, term) in arguments {
            let Some(nested) = schema.blocks().get(name) else {
                attributes += &format!("{name} = {}\n", self.expression(term));
                continue;
            };
            let each: Vec<_> = match term {
                Term::Later(inner) => {
                    blocks += &self.dynamic(name, inner);
                    continue;
                }
                Term::List(items) => items.iter().map(|item| (None, item)).collect(),
                Term::Map(labelled) if nested.nesting == Nesting::Map => {
                    labelled.iter().map(|(label, item)| (Some(&**label), item)).collect()
                }
                single => vec![(None, single)],
            };
            for (label, block) in each {
                let Some(members) = block.as_map() else { continue };
                let header = write::block_header(name, label);
                blocks += &format!("{header} {{\n{}}}\n", self.body(&nested.block, members));
            }
        }
        attributes + &blocks
    }

    /// Blocks whose number is unknown. They all set the same attributes, and hold no blocks.
    fn dynamic(&mut self, name: &str, blocks: &Term) -> String {
        let first = if let Term::List(items) = blocks { items.first() } else { None };
        let keys = first.and_then(Term::as_map).into_iter().flat_map(Arguments::keys);
        let content: String = keys.map(|key| format!("{key} = {name}.value.{key}\n")).collect();
        self.later = Some(self.expression(blocks));
        format!("dynamic \"{name}\" {{\nfor_each = {LATER}\ncontent {{\n{content}}}\n}}\n")
    }

    pub(crate) fn expression(&mut self, term: &Term) -> String {
        match term {
            Term::Plain(value) => match value.as_str() {
                Some(text) => self.string(text),
                None => write::value(value),
            },
            Term::List(items) => write::tuple(items.iter().map(|item| self.expression(item))),
            Term::Map(members) => {
                let entries = members.iter().enumerate().map(|(position, (key, term))| {
                    let key =
                        if has_mark(key) { self.string(key) } else { write::key(key, position) };
                    (key, self.expression(term))
                });
                write::object(entries)
            }
            Term::Reference(text) => match self.pins.and_then(|pins| pins.get(text)) {
                Some(value) => self.expression(&Term::of(value)),
                None => self.reference(text),
            },
            Term::Secret(name) => format!("var.{name}"),
            Term::Later(inner) => {
                self.later = Some(self.expression(inner));
                LATER.into()
            }
        }
    }

    /// A quoted string for `text`, with the run's word in place of each mark.
    fn string(&self, text: &str) -> String {
        if let Some(word) = self.word {
            return write::string(&fill(text, word));
        }
        let mut template = Template::default();
        for (number, part) in text.split(MARK).enumerate() {
            if number > 0 {
                template.push_expression(WORD);
            }
            for (number, part) in part.split(&MARK.to_uppercase()).enumerate() {
                if number > 0 {
                    template.push_expression(UPPER_WORD);
                }
                template.push_text(part);
            }
        }
        template.finish()
    }

    /// `expression` with the run's word in place of each mark, all of which are in its strings.
    fn reference(&self, expression: &str) -> String {
        match self.word {
            Some(word) => fill(expression, word),
            None => expression
                .replace(MARK, &format!("${{{WORD}}}"))
                .replace(&MARK.to_uppercase(), &format!("${{{UPPER_WORD}}}")),
        }
    }
}

/// For people, on one line.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pins = Pins::new();
        let text = Writer::pinned(MARK, &pins).expression(self);
        f.write_str(&text.replace(LATER, "(known after apply)"))
    }
}

/// Where an expression has its references, in order. It is `None` if `text` is no expression.
pub(crate) fn references_in(text: &str) -> Option<Vec<Range<usize>>> {
    let expression = parse_expression(&Source::new("<expression>", text)).ok()?;
    let mut ranges: Vec<_> =
        expression.references().iter().map(|reference| reference.span.range()).collect();
    ranges.sort_by_key(|range| range.start);
    Some(ranges)
}
