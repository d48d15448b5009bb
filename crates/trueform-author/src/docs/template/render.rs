//! Filling a template in.

use std::path::Path;

use super::parse::{Branch, Command, Keyword, Node, Operand, Pipeline};
use super::{Datum, Fault, Fields, functions};

pub(super) fn text(nodes: &[Node], fields: &Fields, root: &Path) -> Result<String, Fault> {
    let variables = vec![("$", Datum::Page)];
    let mut renderer = Renderer { fields, root, variables, output: String::new() };
    renderer.nodes(nodes, &Datum::Page)?;
    Ok(renderer.output)
}

struct Renderer<'a> {
    fields: &'a Fields,
    root: &'a Path,
    /// Those in scope, with the innermost last.
    variables: Vec<(&'a str, Datum)>,
    output: String,
}

impl<'a> Renderer<'a> {
    fn nodes(&mut self, nodes: &'a [Node], dot: &Datum) -> Result<(), Fault> {
        for node in nodes {
            match node {
                Node::Text(text) => self.output.push_str(text),
                Node::Print(pipeline) => self.print(pipeline, dot)?,
                Node::Block { branches, otherwise } => {
                    let outer = self.variables.len();
                    self.block(branches, otherwise, dot)?;
                    self.variables.truncate(outer);
                }
            }
        }
        Ok(())
    }

    /// A pipeline that declares a variable prints nothing.
    fn print(&mut self, pipeline: &'a Pipeline, dot: &Datum) -> Result<(), Fault> {
        match (self.pipeline(pipeline, dot)?, pipeline.declared.first()) {
            (value, Some(name)) => self.variables.push((name, value)),
            (Datum::Page, None) => {
                let why = "this is the whole page. Name a field of it, such as `.ProviderName`";
                return Err(Fault { line: pipeline.line, why: why.into() });
            }
            (value, None) => self.output.push_str(&value.to_string()),
        }
        Ok(())
    }

    fn block(
        &mut self,
        branches: &'a [Branch],
        otherwise: &'a [Node],
        dot: &Datum,
    ) -> Result<(), Fault> {
        for branch in branches {
            let value = self.pipeline(&branch.pipeline, dot)?;
            if let Some(name) = branch.pipeline.declared.last() {
                self.variables.push((name, value.clone()));
            }
            match (branch.keyword, &value) {
                (Keyword::Range, Datum::List(items)) if items.is_empty() => {}
                (Keyword::Range, Datum::List(items)) => return self.repeat(branch, items),
                (Keyword::Range, _) => {
                    let why = "`range` takes a list, such as `.ExampleFiles`".into();
                    return Err(Fault { line: branch.pipeline.line, why });
                }
                _ if !value.is_true() => {}
                (Keyword::If, _) => return self.nodes(&branch.body, dot),
                (Keyword::With, _) => return self.nodes(&branch.body, &value),
            }
        }
        self.nodes(otherwise, dot)
    }

    fn repeat(&mut self, branch: &'a Branch, items: &[Datum]) -> Result<(), Fault> {
        let outer = self.variables.len();
        for (index, item) in (0..).zip(items) {
            // The last variable is the element, and one before it is the index.
            let names = branch.pipeline.declared.iter().rev().map(String::as_str);
            self.variables.extend(names.zip([item.clone(), Datum::Number(index)]));
            self.nodes(&branch.body, item)?;
            self.variables.truncate(outer);
        }
        Ok(())
    }

    fn pipeline(&self, pipeline: &Pipeline, dot: &Datum) -> Result<Datum, Fault> {
        self.commands(&pipeline.commands, dot).map_err(|why| Fault { line: pipeline.line, why })
    }

    fn commands(&self, commands: &[Command], dot: &Datum) -> Result<Datum, String> {
        let mut result = None;
        for command in commands {
            result = Some(match command {
                Command::Value(operand) => self.operand(operand, dot)?,
                Command::Call(name, operands) => {
                    let arguments = operands.iter().map(|operand| self.operand(operand, dot));
                    functions::call(name, arguments.chain(result.map(Ok)), self.root)?
                }
            });
        }
        result.ok_or_else(|| "a value is missing here".into())
    }

    fn operand(&self, operand: &Operand, dot: &Datum) -> Result<Datum, String> {
        let (variable, field) = match operand {
            Operand::Constant(value) => return Ok(value.clone()),
            Operand::Nested(commands) => return self.commands(commands, dot),
            Operand::Path { variable, field } => (variable, field),
        };
        let value = match self.variables.iter().rfind(|(name, _)| name == variable) {
            Some((_, value)) => value,
            None if variable.is_empty() => dot,
            None => return Err(format!("`{variable}` is not declared")),
        };
        let Some(field) = field else { return Ok(value.clone()) };
        if *value != Datum::Page {
            return Err(format!(
                "only the page has fields. Inside `range` or `with`, write `$.{field}`"
            ));
        }
        self.fields.get(field.as_str()).cloned().ok_or_else(|| {
            let known = Vec::from_iter(self.fields.keys().copied()).join(", .");
            format!("this kind of page has no `.{field}`. It has .{known}")
        })
    }
}
