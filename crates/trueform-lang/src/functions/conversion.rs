//! Functions that change a value's type or its marks.

use trueform_value::{Marks, Type, Value, convert};

use super::Library;
use super::signature::{ANY, Call, Failure, Outcome, bad_argument};

pub(super) fn declare(library: &mut Library) {
    let targets = [
        ("tobool", Type::Bool),
        ("tolist", Type::list(Type::Dynamic)),
        ("tomap", Type::map(Type::Dynamic)),
        ("tonumber", Type::Number),
        ("toset", Type::set(Type::Dynamic)),
        ("tostring", Type::String),
    ];
    for (name, ty) in targets {
        library.fixed(name, &[ANY.raw()], ty, convert_argument).may_be_null();
    }
    let mut marking = |name, body| {
        library.fixed(name, &[ANY.raw()], Type::Dynamic, body).may_be_null();
    };
    marking("sensitive", |call| Ok(call.values[0].clone().with_marks(Marks::SENSITIVE)));
    marking("nonsensitive", |call| {
        Ok(call.values[0].clone().without_marks(Marks::SENSITIVE | Marks::CONCEALED))
    });
    marking("ephemeralasnull", |call| Ok(ephemeral_as_null(&call.values[0])));
    library.fixed("issensitive", &[ANY.raw()], Type::Bool, issensitive).may_be_null();
}

fn convert_argument(call: &mut Call) -> Outcome {
    let converted = convert(&call.values[0], &call.ty).map_err(|why| {
        let ordinary = match call.values[0].ty() {
            Type::String => bad_argument(0, format!("cannot convert {}: {why}", call.shown(0))),
            _ => bad_argument(0, &why),
        };
        Failure::unless_past_limit(&why, ordinary)
    })?;
    // As in Terraform, nothing stays certain about an unknown: not even its elements' type.
    Ok(if call.values[0].is_unknown() {
        call.unknown().with_marks(converted.marks())
    } else {
        converted
    })
}

fn issensitive(call: &mut Call) -> Outcome {
    let value = &call.values[0];
    let marked = value.marks().is_sensitive();
    // What an unknown turns out to be may still be sensitive.
    Ok(if marked || !value.is_unknown() { Value::bool(marked) } else { call.unknown() })
}

fn ephemeral_as_null(value: &Value) -> Value {
    #[derive(PartialEq)]
    struct EphemeralAsNull;
    if value.marks().is_ephemeral() {
        let ty = value.ty().clone();
        let blank = if value.is_unknown() { Value::unknown(ty) } else { Value::null(ty) };
        blank.with_marks(value.marks().without(Marks::EPHEMERAL))
    } else if value.is_unknown() {
        // It may turn out to be ephemeral and so null, whatever else was certain.
        Value::unknown(value.ty().clone()).with_marks(value.marks())
    } else if value.is_wholly_known() && !value.deep_marks().is_ephemeral() {
        value.clone()
    } else {
        value.derive(EphemeralAsNull, || value.map_children(|_, part| ephemeral_as_null(part)))
    }
}
