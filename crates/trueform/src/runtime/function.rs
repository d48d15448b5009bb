//! Describing and calling a function.

use trueform_contract::{self as contract, FunctionError, Parameter};
use trueform_value::{Step, Value as Raw};

use crate::error::caught;
use crate::operation::logging;
use crate::planning::{inputs, validate};
use crate::schema::{Field, Schema, Shape};
use crate::secrets::Secrets;
use crate::wire::schema::{docs, ty};
use crate::wire::value::{Syntax, conform_part, part};
use crate::{Data, Error, Function, Result, Value};

pub(crate) struct FunctionType {
    returns: Shape,
    call: fn(&Value) -> Result<Value>,
}

impl FunctionType {
    pub(crate) fn of<F: Function>() -> Self {
        let call = |arguments: &Value| Ok(F::from_value(arguments)?.call()?.to_value());
        Self { returns: F::Output::shape(), call }
    }

    pub(super) fn describe(&self, schema: &Schema) -> contract::Function {
        let parameter = |field: &Field| {
            let element = if field.variadic { field.shape.element() } else { None };
            Parameter {
                name: field.name.clone(),
                ty: ty(element.unwrap_or(&field.shape)),
                allow_null: element.map_or(!field.is_required(), |element| element.nullable),
                allow_unknown: false,
                docs: docs(&field.doc, None),
            }
        };
        let summary = schema.doc.split("\n\n").next().unwrap_or_default().replace('\n', " ");
        contract::Function {
            parameters: schema
                .fields
                .iter()
                .filter(|field| !field.variadic)
                .map(parameter)
                .collect(),
            variadic: schema.fields.iter().find(|field| field.variadic).map(parameter),
            returns: ty(&self.returns),
            summary,
            docs: docs(&schema.doc, schema.deprecation.as_ref()),
        }
    }

    pub(super) fn call(&self, schema: &Schema, arguments: &[Raw]) -> Result<Raw, FunctionError> {
        let mut rest = arguments.iter().map(Value::from_raw);
        let given = Value::map(schema.fields.iter().map(|field| {
            if field.variadic {
                (&field.name, Value::List(rest.by_ref().collect()))
            } else {
                (&field.name, rest.next().unwrap_or_default())
            }
        }));
        if !given.is_known() {
            return Ok(Raw::unknown(ty(&self.returns)));
        }
        logging::learn_secrets(schema, &given);
        let result = caught(|| match validate::config(schema, &given).into_iter().next() {
            Some(error) => Err(error),
            None => {
                conform_part(&self.returns, &(self.call)(&inputs::with_defaults(schema, &given))?)
            }
        });
        result.map(|value| part(&self.returns, &value, &[], Syntax::Attribute)).map_err(|error| {
            let secrets = Secrets::new();
            secrets.learn(schema, &given);
            FunctionError {
                argument: argument_at_fault(schema, &error),
                ..FunctionError::new(secrets.mask(&error.to_string()))
            }
        })
    }
}

/// The position of the argument that `error` is about.
fn argument_at_fault(schema: &Schema, error: &Error) -> Option<usize> {
    let path = error.to_diagnostic("").path.clone()?;
    let (first, rest) = path.steps().split_first()?;
    let at = schema.fields.iter().position(|field| first.name() == Some(&field.name))?;
    match rest.first() {
        _ if !schema.fields[at].variadic => Some(at),
        Some(Step::Index(index)) => Some(at + usize::try_from(index.as_number()?.to_i64()?).ok()?),
        _ => None,
    }
}
