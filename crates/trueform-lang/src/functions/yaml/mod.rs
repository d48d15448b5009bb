//! `yamlencode` and `yamldecode`.

mod decode;
mod encode;
mod events;
mod padding;

use trueform_value::Type;

use super::signature::{ANY, STRING};
use super::{Library, string};

pub(super) fn declare(library: &mut Library) {
    library.fixed("yamldecode", &[STRING], Type::Dynamic, decode::yamldecode).may_be_null();
    library
        .fixed("yamlencode", &[ANY.null()], Type::String, |call| match &call.values[0] {
            value if value.is_wholly_known() => string(encode::encode(value)?),
            _ => Ok(call.unknown()),
        })
        .may_be_null();
}
