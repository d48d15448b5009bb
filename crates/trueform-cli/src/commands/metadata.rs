//! `metadata functions`: the signatures of the built-in functions, for editors.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Serialize, Serializer};
use trueform_lang::{NamedParameter, signatures};
use trueform_value::json::encode_type;
use trueform_value::{Diagnostics, Type};

use super::common;
use crate::context::Context;
use crate::flags::{flags, usage_error};

flags! {
    struct FunctionsFlags {
        json: bool = common::json(),
    }
}

#[derive(Serialize)]
struct Document {
    format_version: &'static str,
    function_signatures: BTreeMap<String, Function>,
}

#[derive(Clone, Serialize)]
struct Function {
    #[serde(serialize_with = "write_type")]
    return_type: Type,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variadic_parameter: Option<Parameter>,
}

#[derive(Clone, Serialize)]
struct Parameter {
    name: &'static str,
    #[serde(skip_serializing_if = "Not::not")]
    is_nullable: bool,
    #[serde(rename = "type", serialize_with = "write_type")]
    ty: Type,
}

pub(super) fn functions(context: &Context, flags: FunctionsFlags) -> Result<(), Diagnostics> {
    if !flags.json {
        return Err(usage_error("Signatures are printed only as JSON, so add -json.").into());
    }
    let mut function_signatures = BTreeMap::new();
    for (name, signature) in signatures() {
        let function = Function {
            return_type: signature.returns,
            parameters: signature.parameters.into_iter().map(parameter).collect(),
            variadic_parameter: signature.rest.map(parameter),
        };
        function_signatures.insert(format!("core::{name}"), function.clone());
        function_signatures.insert(name.to_owned(), function);
    }
    let document = Document { format_version: "1.0", function_signatures };
    context.ui.print_json(&serde_json::json!(document));
    Ok(())
}

fn parameter(NamedParameter { name, ty, takes_null }: NamedParameter) -> Parameter {
    Parameter { name, is_nullable: takes_null, ty }
}

fn write_type<S: Serializer>(ty: &Type, serializer: S) -> Result<S::Ok, S::Error> {
    encode_type(ty).serialize(serializer)
}
