//! What can be read from an expression without evaluating it.

use trueform_value::{Span, Step};

use super::ast::{Accessor, Call, Expr, Kind, Loop, Part, Traversal};
use super::parser::{Origin, parse_expression_text};
use crate::{Text, limits};

/// A step of an address whose keys may be computed.
#[derive(Clone, Debug)]
pub enum PathPart {
    /// `.NAME`
    Attr(Text),
    /// `[KEY]`
    Index(Expr),
}

impl Expr {
    /// The references to anything but the variables of `for`, each with its static steps.
    pub fn references(&self) -> Vec<Traversal> {
        let mut found = Vec::new();
        walk(self, &mut Vec::new(), &mut |expr, bound| {
            if let Kind::Reference(reference) = expr.kind()
                && !bound.contains(&reference.root)
            {
                found.push(reference.clone());
            }
        });
        found
    }

    /// Visits each call, with the variables of the loops around it.
    pub(crate) fn visit_calls(&self, visit: &mut dyn FnMut(&Call, &[Text])) {
        walk(self, &mut Vec::new(), &mut |expr, bound| {
            if let Kind::Call(call) = expr.kind() {
                visit(call, bound);
            }
        });
    }

    /// Whether it calls any function.
    pub fn has_calls(&self) -> bool {
        let mut found = false;
        self.visit_calls(&mut |_, _| found = true);
        found
    }

    /// The calls to provider functions: the provider's local name, the function's, and where.
    pub fn provider_calls(&self) -> Vec<(Text, Text, Span)> {
        let mut found = Vec::new();
        self.visit_calls(&mut |call, _| {
            if let Some((provider, function)) = call.provider_function() {
                found.push((provider.into(), function.into(), call.name_span.clone()));
            }
        });
        found
    }

    /// The expression as a name with static steps. `true`, `false` and `null` count as names.
    pub fn as_traversal(&self) -> Option<Traversal> {
        match self.as_code()?.kind() {
            Kind::Reference(traversal) | Kind::BareKey(traversal) => Some(traversal.clone()),
            Kind::Literal(value) => {
                let root = match value.as_bool() {
                    Some(true) => "true",
                    Some(false) => "false",
                    None if value.is_null() => "null",
                    None => return None,
                };
                Some(Traversal { root: root.into(), steps: Vec::new(), span: self.span().clone() })
            }
            // The parser leaves the steps after a keyword, as in `null.east`, apart from it.
            Kind::Access(base, accessors) if matches!(base.kind(), Kind::Literal(_)) => {
                let steps = accessors.iter().map(|accessor| match accessor {
                    Accessor::Step(step, _) => Some(step.clone()),
                    Accessor::Index(..) | Accessor::Splat(..) => None,
                });
                let root = base.as_keyword()?;
                let steps = steps.collect::<Option<_>>()?;
                Some(Traversal { root, steps, span: self.span().clone() })
            }
            _ => None,
        }
    }

    /// The expression as one name.
    pub fn as_keyword(&self) -> Option<Text> {
        self.as_traversal().filter(|name| name.steps.is_empty()).map(|name| name.root)
    }

    /// The items, if the expression is written as a list.
    pub fn as_list(&self) -> Option<Vec<Expr>> {
        match self.kind() {
            Kind::Tuple(items) => Some(items.clone()),
            _ => None,
        }
    }

    /// The keys and values, if the expression is written as an object. A bare key can be
    /// evaluated, or read with [`Expr::as_traversal`].
    pub fn as_map(&self) -> Option<Vec<(Expr, Expr)>> {
        match self.kind() {
            Kind::Object(entries) | Kind::JsonObject(entries) => Some(entries.clone()),
            _ => None,
        }
    }

    /// The expression as an address whose keys may be computed, such as `a.b[each.key].c`.
    pub fn as_path(&self) -> Option<(Text, Vec<PathPart>)> {
        let part = |step: &Step, span: &Span| match step {
            Step::Attr(name) => PathPart::Attr(name.clone()),
            Step::Index(key) => {
                PathPart::Index(Expr::new(Kind::Literal(key.clone()), span.clone()))
            }
        };
        match self.as_code()?.kind() {
            Kind::Reference(Traversal { root, steps, span }) => {
                Some((root.clone(), steps.iter().map(|step| part(step, span)).collect()))
            }
            Kind::Access(base, accessors) => {
                let (root, mut parts) = base.as_path()?;
                for accessor in accessors {
                    parts.push(match accessor {
                        Accessor::Step(step, span) => part(step, span),
                        Accessor::Index(key, _) => PathPart::Index(key.clone()),
                        Accessor::Splat(..) => return None,
                    });
                }
                Some((root, parts))
            }
            _ => None,
        }
    }

    /// The expression itself, or the native expression that a JSON string spells.
    pub fn as_code(&self) -> Option<Expr> {
        match self.kind() {
            Kind::JsonString(string) => {
                parse_expression_text(&string.text, Origin::Within(self.span())).ok()
            }
            _ => Some(self.clone()),
        }
    }
}

type Visit<'a> = dyn FnMut(&Expr, &[Text]) + 'a;

/// Visits every expression in the order written, with the `for` variables in scope there.
fn walk(expr: &Expr, bound: &mut Vec<Text>, visit: &mut Visit<'_>) {
    visit(expr, bound);
    limits::with_stack(|| match expr.kind() {
        Kind::Literal(_) | Kind::Reference(_) | Kind::BareKey(_) => {}
        Kind::Access(base, accessors) => {
            walk(base, bound, visit);
            walk_accessors(accessors, bound, visit);
        }
        Kind::Parenthesized(inner)
        | Kind::Negate(inner)
        | Kind::Not(inner)
        | Kind::Interpolation(inner) => walk(inner, bound, visit),
        Kind::Binary(first, rest) => {
            walk(first, bound, visit);
            walk_all(rest.iter().map(|(_, operand)| operand), bound, visit);
        }
        Kind::Conditional { condition, then, otherwise } => {
            walk_all([condition, then, otherwise], bound, visit);
        }
        Kind::Tuple(items) => walk_all(items, bound, visit),
        Kind::Object(entries) | Kind::JsonObject(entries) => {
            walk_all(entries.iter().flat_map(|(key, value)| [key, value]), bound, visit);
        }
        Kind::For(expression) => {
            walk_loop(
                &expression.each,
                expression.key.iter().chain([&expression.value]).chain(&expression.condition),
                bound,
                visit,
            );
        }
        // The second argument is a type, whose keywords refer to nothing.
        Kind::Call(call) if matches!(&*call.name, "convert" | "core::convert") => {
            walk_all(call.arguments.first(), bound, visit);
        }
        Kind::Call(call) => walk_all(&call.arguments, bound, visit),
        Kind::Template(parts) => parts.iter().for_each(|part| match part {
            Part::Text(_) => {}
            Part::Value(value) => walk(value, bound, visit),
            Part::Repeat(each, body) => walk_loop(each, [body], bound, visit),
        }),
        Kind::JsonString(string) => {
            walk_all(string.template(expr.span()).into_iter().flatten(), bound, visit);
        }
    });
}

fn walk_all<'a>(
    exprs: impl IntoIterator<Item = &'a Expr>,
    bound: &mut Vec<Text>,
    visit: &mut Visit<'_>,
) {
    exprs.into_iter().for_each(|expr| walk(expr, bound, visit));
}

fn walk_accessors(accessors: &[Accessor], bound: &mut Vec<Text>, visit: &mut Visit<'_>) {
    for accessor in accessors {
        match accessor {
            Accessor::Step(..) => {}
            Accessor::Index(key, _) => walk(key, bound, visit),
            Accessor::Splat(each, _) => walk_accessors(each, bound, visit),
        }
    }
}

fn walk_loop<'a>(
    each: &Loop,
    body: impl IntoIterator<Item = &'a Expr>,
    bound: &mut Vec<Text>,
    visit: &mut Visit<'_>,
) {
    walk(&each.collection, bound, visit);
    let outer = bound.len();
    bound.extend(each.key.iter().chain([&each.value]).cloned());
    walk_all(body, bound, visit);
    bound.truncate(outer);
}
