//! The signatures of the built-in functions, for editors and other tools.

use std::collections::BTreeMap;

use trueform_value::{Type, Value};

use super::LIBRARY;
use super::signature::{ANY, Function, Parameter, Returns};

/// The names of the parameters, as Terraform reports them, and the functions that have those.
const PARAMETER_NAMES: &[(&str, &str)] = &[
    ("a b", "setsubtract"),
    ("ciphertext privatekey", "rsadecrypt"),
    ("expression", "can"),
    ("expressions", "try"),
    ("first_set other_sets", "setintersection setunion"),
    ("format args", "format formatlist"),
    ("format time", "formatdate"),
    ("inputMap", "keys"),
    ("inputMap key default", "lookup"),
    ("keys values", "zipmap"),
    ("list", "alltrue anytrue compact distinct flatten one reverse sort sum"),
    ("list index", "element"),
    ("list size", "chunklist"),
    ("list start_index end_index", "slice"),
    ("list value", "contains index"),
    ("mapping", "values"),
    ("maps", "merge"),
    ("namespace name", "uuidv5"),
    ("num", "abs ceil floor signum"),
    ("num base", "log"),
    ("num power", "pow"),
    ("number base", "parseint"),
    ("numbers", "max min"),
    ("params", "range"),
    ("path", "abspath basename dirname file filebase64 filebase64sha256"),
    ("path", "filebase64sha512 fileexists filemd5 filesha1 filesha256 filesha512"),
    ("path", "pathexpand"),
    ("path pattern", "fileset"),
    ("path vars", "templatefile"),
    ("pattern string", "regex regexall"),
    ("prefix", "cidrnetmask"),
    ("prefix hostnum", "cidrhost"),
    ("prefix newbits", "cidrsubnets"),
    ("prefix newbits netnum", "cidrsubnet"),
    ("separator lists", "join"),
    ("separator str", "split"),
    ("seqs", "concat"),
    ("sets", "setproduct"),
    ("source encoding", "textdecodebase64"),
    ("spaces str", "indent"),
    ("src", "yamldecode"),
    ("str", "base64decode base64encode base64gzip base64sha256 base64sha512 chomp"),
    ("str", "csvdecode jsondecode lower md5 sha1 sha256 sha512 strrev title"),
    ("str", "trimspace upper urlencode"),
    ("str cost", "bcrypt"),
    ("str cutset", "trim"),
    ("str offset length", "substr"),
    ("str prefix", "startswith trimprefix"),
    ("str substr", "strcontains"),
    ("str substr replace", "replace"),
    ("str suffix", "endswith trimsuffix"),
    ("string encoding", "textencodebase64"),
    ("template vars", "templatestring"),
    ("timestamp duration", "timeadd"),
    ("timestamp_a timestamp_b", "timecmp"),
    ("v", "tobool tolist tomap tonumber toset tostring"),
    ("val", "jsonencode"),
    ("vals", "coalesce coalescelist"),
    ("value", "ephemeralasnull issensitive length nonsensitive sensitive yamlencode"),
    ("value type", "convert"),
    ("values", "transpose"),
    ("values keys searchset", "matchkeys"),
];

/// Terraform reports no type for their results, although each always has one.
const UNTYPED_RESULTS: [&str; 3] = ["contains", "index", "sum"];

/// What a function takes and gives.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The parameters that every call must fill.
    pub parameters: Vec<NamedParameter>,
    /// The one that takes any further arguments.
    pub rest: Option<NamedParameter>,
    /// The type of the result, as far as the parameters' types decide it.
    pub returns: Type,
}

/// One parameter of a [`Signature`].
#[derive(Clone, Debug)]
pub struct NamedParameter {
    /// What to call it.
    pub name: &'static str,
    /// What its argument is converted to.
    pub ty: Type,
    /// Whether that may be null.
    pub takes_null: bool,
}

/// Every built-in function, by its name without `core::`.
pub fn signatures() -> BTreeMap<&'static str, Signature> {
    let functions = LIBRARY.0.iter().map(|(name, function)| (*name, of_function(function)));
    let mut all: BTreeMap<_, _> = functions.collect();
    // These take expressions and not values, so the evaluator has them, and not the library.
    all.insert("can", named("can", &[ANY], None, Type::Bool));
    all.insert("try", named("try", &[], Some(&ANY), Type::Dynamic));
    all.insert("convert", named("convert", &[ANY.null(), ANY], None, Type::Dynamic));
    all
}

fn of_function(function: &Function) -> Signature {
    let returns = match &function.returns {
        _ if UNTYPED_RESULTS.contains(&function.name()) => Type::Dynamic,
        Returns::Fixed(ty) => ty.clone(),
        Returns::Computed(compute) => {
            let parameters = function.parameters.iter().chain(&function.rest);
            let arguments: Vec<_> = parameters.map(|it| Value::unknown(it.ty.clone())).collect();
            compute(&arguments).unwrap_or(Type::Dynamic)
        }
    };
    named(function.name(), &function.parameters, function.rest.as_ref(), returns)
}

fn named(
    function: &str,
    parameters: &[Parameter],
    rest: Option<&Parameter>,
    returns: Type,
) -> Signature {
    let row = PARAMETER_NAMES.iter().find(|(_, all)| all.split(' ').any(|name| name == function));
    let mut names = row.into_iter().flat_map(|(names, _)| names.split(' '));
    let mut with_name = |parameter: &Parameter| NamedParameter {
        name: names.next().unwrap_or("value"),
        ty: parameter.ty.clone(),
        takes_null: parameter.null,
    };
    let parameters = parameters.iter().map(&mut with_name).collect();
    Signature { parameters, rest: rest.map(with_name), returns }
}
