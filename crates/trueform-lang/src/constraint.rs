//! Type constraints as they are written, with the defaults of optional attributes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueform_value::{Code, Diagnostics, Fields, PathError, Type, Value, convert};

use crate::syntax::ast::Kind;
use crate::unknown::not_null;
use crate::{Constant, Expr, Text, error, evaluate, limits};

/// A type, and the values that its optional attributes take when they are absent or null.
#[derive(Clone, Debug)]
pub struct TypeConstraint {
    ty: Type,
    defaults: Defaults,
}

#[derive(Clone, Debug)]
enum Defaults {
    /// There are none at any depth.
    None,
    Collection(Arc<Defaults>),
    Tuple(Vec<Defaults>),
    /// For each attribute, its own default and those inside it.
    Object(Fields<(Option<Value>, Defaults)>),
}

impl TypeConstraint {
    /// The constraint that every value meets.
    pub fn any() -> Self {
        Self::plain(Type::Dynamic)
    }

    /// Reads the `type` of a variable. There, `list` and `map` alone have elements of any type.
    pub fn parse(expr: &Expr) -> Result<Self, Diagnostics> {
        match expr.as_keyword().as_deref() {
            Some("list") => Ok(Self::plain(Type::list(Type::Dynamic))),
            Some("map") => Ok(Self::plain(Type::map(Type::Dynamic))),
            _ => Self::parse_strictly(&expr.as_code().unwrap_or_else(|| expr.clone())),
        }
    }

    /// The type, with its optional attributes.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Fills in the defaults, then converts.
    pub fn convert(&self, value: &Value) -> Result<Value, PathError> {
        convert(&self.defaults.apply(value), &self.ty)
    }

    fn plain(ty: Type) -> Self {
        Self { ty, defaults: Defaults::None }
    }

    pub(crate) fn parse_strictly(expr: &Expr) -> Result<Self, Diagnostics> {
        let Kind::Call(call) = expr.kind() else {
            return Ok(Self::plain(match expr.as_keyword().as_deref() {
                Some("any") => Type::Dynamic,
                Some("bool") => Type::Bool,
                Some("number") => Type::Number,
                Some("string") => Type::String,
                _ => return Err(not_a_type(expr)),
            }));
        };
        let collection = |make: fn(Type) -> Type, element| {
            let Self { ty, defaults } = Self::parse_strictly(element)?;
            let defaults = defaults.or_none(|inner| Defaults::Collection(Arc::new(inner)));
            Ok(Self { ty: make(ty), defaults })
        };
        limits::with_stack(|| match (&*call.name, call.arguments.as_slice(), call.expand_last) {
            ("list", [element], false) => collection(Type::list, element),
            ("set", [element], false) => collection(Type::set, element),
            ("map", [element], false) => collection(Type::map, element),
            ("tuple", [items], false) => Self::tuple(&items.as_list().ok_or(not_a_type(expr))?),
            ("object", [items], false) => Self::object(&items.as_map().ok_or(not_a_type(expr))?),
            ("optional", ..) => {
                Err(invalid("Only an attribute of an object can be optional.", expr))
            }
            _ => Err(not_a_type(expr)),
        })
    }

    fn tuple(items: &[Expr]) -> Result<Self, Diagnostics> {
        let parts = items
            .iter()
            .map(|item| Self::parse_strictly(item).map(|parsed| (parsed.ty, parsed.defaults)));
        let (types, defaults): (Vec<_>, Vec<_>) = parts.collect::<Result<_, _>>()?;
        let any = defaults.iter().any(|default| !default.is_none());
        let defaults = if any { Defaults::Tuple(defaults) } else { Defaults::None };
        Ok(Self { ty: Type::tuple(types), defaults })
    }

    fn object(entries: &[(Expr, Expr)]) -> Result<Self, Diagnostics> {
        let mut types = BTreeMap::new();
        let mut optional = BTreeSet::new();
        let mut defaults = Vec::new();
        for (key, written) in entries {
            let name = key.as_keyword();
            let name = name.ok_or_else(|| invalid("An attribute's name takes no quotes.", key))?;
            let (attribute, default) = match written.kind() {
                Kind::Call(call) if &*call.name == "optional" => {
                    optional.insert(name.clone());
                    Self::optional(&call.arguments, written)?
                }
                _ => (Self::parse_strictly(written)?, None),
            };
            if types.insert(name.clone(), attribute.ty).is_some() {
                return Err(invalid("This attribute is already declared.", key));
            }
            if default.is_some() || !attribute.defaults.is_none() {
                defaults.push((name, (default, attribute.defaults)));
            }
        }
        let defaults = if defaults.is_empty() {
            Defaults::None
        } else {
            Defaults::Object(defaults.into_iter().collect())
        };
        Ok(Self { ty: Type::object_with_optional(types.into_iter().collect(), optional), defaults })
    }

    fn optional(arguments: &[Expr], call: &Expr) -> Result<(Self, Option<Value>), Diagnostics> {
        match arguments {
            [ty] => Ok((Self::parse_strictly(ty)?, None)),
            [ty, default] => {
                let constraint = Self::parse_strictly(ty)?;
                let value = convert(&evaluate(default, &Constant::default())?, &constraint.ty)
                    .map_err(|why| {
                        invalid(&format!("The default does not fit: {why}."), default)
                    })?;
                Ok((constraint, Some(value)))
            }
            _ => Err(invalid("Write optional(TYPE) or optional(TYPE, DEFAULT).", call)),
        }
    }
}

impl Defaults {
    fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    fn or_none(self, wrap: impl FnOnce(Self) -> Self) -> Self {
        if self.is_none() { self } else { wrap(self) }
    }

    /// Elements may now differ in type, so collections become tuples and objects.
    fn apply(&self, value: &Value) -> Value {
        let filled = match (self, value.as_elements(), value.as_entries()) {
            (Self::Collection(each), Some(items @ [_, ..]), _) => value
                .derive(EachFilledBy(each.clone()), || {
                    Value::tuple(items.iter().map(|item| each.apply(item)))
                }),
            (Self::Collection(each), _, Some(entries)) if !entries.is_empty() => value
                .derive(EachFilledBy(each.clone()), || {
                    Value::object(entries.map(|_, item| each.apply(item)))
                }),
            (Self::Tuple(parts), Some(items), _) if parts.len() == items.len() => {
                Value::tuple(parts.iter().zip(items).map(|(part, item)| part.apply(item)))
            }
            (Self::Object(attributes), _, Some(entries)) => {
                let given = entries.iter().map(|(name, item)| (name.clone(), item.clone()));
                let filled = attributes.iter().filter_map(|(name, (default, inner))| {
                    let value = match (entries.get(name), default) {
                        (Some(given), Some(default)) if given.is_null() => default.clone(),
                        (Some(given), Some(default)) if !default.is_null() => {
                            not_null(given.clone())
                        }
                        (given, default) => given.or(default.as_ref())?.clone(),
                    };
                    Some::<(Text, Value)>((name.clone(), inner.apply(&value)))
                });
                Value::object(given.chain(filled))
            }
            _ => return value.clone(),
        };
        filled.with_marks(value.marks())
    }
}

/// The key under which a collection keeps its elements with their defaults filled in.
struct EachFilledBy(Arc<Defaults>);

impl PartialEq for EachFilledBy {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn invalid(detail: &str, expr: &Expr) -> Diagnostics {
    error(Code::InvalidConfiguration, "Invalid type", detail, expr.span()).into()
}

fn not_a_type(expr: &Expr) -> Diagnostics {
    let detail = "A type is written without quotes, as string, number, bool, any, list(TYPE), \
                  set(TYPE), map(TYPE), tuple([TYPE, ...]) or object({ NAME = TYPE, ... }).";
    invalid(detail, expr)
}
