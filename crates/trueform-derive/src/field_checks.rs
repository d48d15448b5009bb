//! Options that contradict each other, or the type of their field.

use proc_macro2::Span;
use syn::Ident;
use syn::spanned::Spanned;

use crate::field::Field;
use crate::options::Errors;
use crate::types;

/// Options that mean nothing on an output.
const FOR_INPUTS: &[&str] = &[
    "block",
    "replace",
    "replace_if",
    "default",
    "server_default",
    "sentinel",
    "sticky",
    "env",
    "range",
    "length",
    "size",
    "pattern",
    "one_of",
    "validate",
    "conflicts_with",
    "requires",
    "parent",
    "renamable",
    "send_as",
    "always_send",
    "update_only",
];

/// Options that a flattened field may have. It passes them on to each of its attributes.
const FOR_FLATTENED: &[&str] = &["flatten", "id", "parent", "renamable", "replace"];

/// Pairs that cannot both hold, and what to do about it.
const CONTRADICTIONS: &[(&str, &str, &str)] = &[
    ("replace", "replace_if", "keep `replace_if` if only some changes replace"),
    (
        "default",
        "server_default",
        "keep `default` to send the value, or write `server_default = value`",
    ),
    ("stable", "follows", "keep `follows` if the value can change"),
    ("unique", "follows", "a `unique` output never changes; keep one"),
    ("unique", "predict", "a `unique` output never changes; keep one"),
    ("unique", "once", "every read must give a `unique` output; keep one"),
    ("stable", "predict", "keep `predict` if the value can change"),
    ("follows", "predict", "keep `predict`, which already follows its arguments"),
    ("once", "predict", "a value that can be predicted need not be kept; remove `once`"),
    ("ordered", "unordered", "keep `ordered` if the API honours the order"),
    ("ordered", "set", "a set has no order; keep one"),
    ("unordered", "set", "keep `set` for a Terraform set, or `unordered` for a list"),
    ("ignore_case", "compare_by", "fold the case inside the `compare_by` function"),
    ("block", "default", "a block that is left out is empty or `None`; remove one"),
    ("block", "server_default", "a block cannot be filled in by the server; remove `block`"),
    ("replace", "parent", "keep `parent` if the object outlives its parent's rename"),
    ("replace_if", "parent", "keep `parent` if the object outlives its parent's rename"),
    ("replace", "renamable", "keep `renamable` if an update can change this id"),
    ("api", "in_url", "if a reply has it, write `read_as` in place of `api`"),
    ("send_as", "in_url", "a field that is only in the URL has no name in a body"),
    ("always_send", "in_url", "a field that is only in the URL is in no body"),
    ("update_only", "in_url", "a field that is only in the URL is in no body"),
    ("id", "once", "an id is needed for every read; remove `once`"),
];

/// Reports each mistake, and returns the options at fault.
pub(crate) fn check(field: &Field, owner: &Ident, errors: &mut Errors) -> Vec<String> {
    let mut faulty = Vec::new();
    for entry in field.options.iter() {
        let option = entry.name.to_string();
        let mistake = role_mistake(field, &option).or_else(|| type_mistake(field, &option));
        if let Some(mistake) = mistake {
            errors.add(entry.span(), mistake);
            faulty.push(option);
        }
    }
    if faulty.is_empty()
        && let Some((span, mistake)) = declaration_mistake(field, owner)
    {
        errors.add(span, mistake);
    }
    faulty
}

fn role_mistake(field: &Field, option: &str) -> Option<String> {
    let has = |name| field.options.has(name);
    let clash = CONTRADICTIONS.iter().find(|(first, second, _)| *second == option && has(first));
    Some(match option {
        _ if field.is_flattened() && !FOR_FLATTENED.contains(&option) => {
            format!("`{option}` cannot go with `flatten`; put it on the fields of that struct")
        }
        "default" | "server_default" if field.is_output() => format!(
            "an `output` cannot have a `{option}`; if the user may set it, write `server_default` \
             without `output`"
        ),
        _ if field.is_output() && FOR_INPUTS.contains(&option) => {
            format!(
                "`{option}` is for inputs, and the user cannot set an `output`; remove one of them"
            )
        }
        "predict" | "once" | "unique" if !field.is_output() => {
            format!("`{option}` is for outputs; add `output`")
        }
        "follows" if types::name(&field.ty) == "WriteOnly" => return None,
        "stable" | "follows" if !field.is_output() && !has("server_default") => {
            format!(
                "`{option}` is for values that the server chooses; add `output` or `server_default`"
            )
        }
        "sticky" if !has("default") && !has("server_default") => {
            "`sticky` needs a value for a new object; add `default` or `server_default`".to_owned()
        }
        "renamable" if !has("id") => "`renamable` is for an `id`; remove it".to_owned(),
        "sentinel" if !has("server_default") => {
            "a `sentinel` asks for the server's default; add `server_default`".to_owned()
        }
        _ => {
            clash.map(|(first, _, advice)| format!("`{first}` contradicts `{option}`; {advice}"))?
        }
    })
}

fn type_mistake(field: &Field, option: &str) -> Option<String> {
    let ty = &field.ty;
    let leaf = types::leaf(&field.ty);
    let mistake = match option {
        "default" if types::is_optional(ty) => {
            "with a `default` this is never `None`; remove the `Option`"
        }
        "once" if !types::is_optional(ty) => {
            "`read` cannot return an output that is shown only `once`; make the type `Option<...>`"
        }
        "ordered" | "unordered" | "set" if !types::has_layer(ty, &["Vec"]) => {
            return Some(format!("`{option}` is for a `Vec`; remove it"));
        }
        "key" if !types::has_layer(ty, &["Vec"]) || types::is_scalar(leaf) => {
            "`key` is for a `Vec` of objects; for plain values write `ordered`, `unordered` or `set`"
        }
        "block" if types::is_scalar(leaf) => "only objects can be blocks; remove `block`",
        "size" if !types::is_collection(ty) => {
            "`size` is for collections; write `length` for a string, or `range` for a number"
        }
        "range" if types::name(leaf) == "String" => {
            "`range` is for numbers; write `length` for a string, or `size` for a collection"
        }
        "length" | "pattern" | "ignore_case" if types::is_number_or_bool(leaf) => {
            return Some(format!(
                "`{option}` is for strings; write `range` for a number, or `size` for a collection"
            ));
        }
        "output" | "server_default" if types::is_stand_in(ty) => {
            return Some(format!(
                "`{}` is for what the user alone sets; for a secret that only create returns, write \
                 `#[tf(output, once)]` on an `Option<Secret<...>>`",
                types::name(ty)
            ));
        }
        "id" if types::is_stand_in(ty) || types::has_layer(ty, &["Secret"]) => {
            "an id is read back and shown, so it cannot be `Secret` or a type that holds nothing"
        }
        "replace" | "replace_if" if types::name(ty) == "WriteOnly" => {
            "nothing is kept to compare a `WriteOnly` with; write `follows(version)` on it, and \
             `replace` on that field"
        }
        "replace" | "replace_if" if types::is_stand_in(ty) && types::name(ty) == "Local" => {
            "a change to a `Local` only updates the state; make the type `Unreadable<...>`"
        }
        "flatten" if types::layers(ty).count() > 1 || types::is_scalar(ty) => {
            "only a struct or an enum that derives `Object` can be flattened, with nothing around it"
        }
        "unique" if types::is_collection(ty) => "a `unique` output is one string or number",
        "parent" if types::is_stand_in(ty) || types::is_collection(ty) => {
            "a `parent` is one name, which `read` returns"
        }
        "variadic" if types::name(ty) != "Vec" => "the further arguments are a `Vec`; make it one",
        "pattern" => {
            let error = regex_syntax::parse(&field.options.text("pattern")?).err()?;
            return Some(error.to_string());
        }
        _ => return None,
    };
    Some(mistake.to_owned())
}

fn declaration_mistake(field: &Field, owner: &Ident) -> Option<(Span, String)> {
    let ty = &field.ty;
    let is_arranged =
        ["ordered", "unordered", "set", "key", "variadic"].iter().any(|o| field.options.has(o));
    if let Some(layer) = types::layers(ty).skip(1).find(|layer| types::is_stand_in(layer)) {
        let name = types::name(layer);
        return Some((
            ty.span(),
            format!("`{name}` goes outermost, as in `{name}<Option<String>>`"),
        ));
    }
    let mistake =
        if *owner == types::name(types::leaf(ty)) || types::name(types::leaf(ty)) == "Self" {
            "a Terraform type cannot contain itself; declare a struct for each level, or use `Json`"
        } else if types::has_layer(ty, &["Vec"]) && !is_arranged && !field.is_output() {
            "say what the order of this list means: `#[tf(ordered)]` if the API honours it, \
         `#[tf(unordered)]` or `#[tf(set)]` if not, or `#[tf(key = field)]` if a field tells the \
         elements apart"
        } else {
            return None;
        };
    Some((ty.span(), mistake.to_owned()))
}
