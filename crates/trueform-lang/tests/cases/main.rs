//! The cases recorded from Terraform, run in this process. `conformance/expressions.md` gives
//! their format.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers fail by panicking")]

#[path = "../it/case_files.rs"]
mod case_files;
#[allow(dead_code, reason = "each test binary uses a part")]
#[path = "../it/support.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use trueform_lang::{Constant, Expect, Phase, Scope, TypeConstraint, evaluate, parse_file};
use trueform_value::{Code, Data, Diagnostic, Diagnostics, Marks, Source, Type, Value, msgpack};

use crate::case_files::Case;
use crate::support::{Module, suite};

/// Runs the project's cases, or those in the directory that `TRUEFORM_CASES` names.
fn main() -> ExitCode {
    // Some cases read from the home directory, which a process cannot safely change for itself.
    let home = suite().join("setup");
    if std::env::home_dir().as_ref() != Some(&home) {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(std::env::args_os().skip(1)).env("HOME", &home).env("USERPROFILE", &home);
        let status = again.status().unwrap();
        return if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let directory = std::env::var_os("TRUEFORM_CASES").map_or_else(suite, PathBuf::from);
    let mut trials = Vec::new();
    for path in case_files::list(&directory) {
        let name = format!("expressions::{}", path.file_stem().unwrap().display());
        trials.push(Trial::test(name, move || check_file(&path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check_file(path: &Path) -> Result<(), Failed> {
    let cases = case_files::read(path);
    assert!(!cases.is_empty(), "the file has no cases");
    let mut modules = [Phase::Validate, Phase::Plan, Phase::Apply].map(Module::new);
    let mut failures = String::new();
    for case in &cases {
        let (result, detail) = observe(case, &mut modules);
        if !is_expected(case, &result) {
            let Case { label, expression, expected, .. } = case;
            failures +=
                &format!("{label}: {expression}  want {expected}\n  got  {result} {detail}\n");
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.into()) }
}

/// The cases were recorded on Linux. On Windows these end otherwise: by Terraform's documentation
/// of the path functions, and because a path that leads through a file is merely not found.
const ENDINGS_ON_WINDOWS: [(&str, &str); 7] = [
    (r#"abspath("/a/./b/../c//")"#, r#":/a/c" :: string"#),
    (r#"basename("/")"#, r#""\\" :: string"#),
    (r#"dirname("a/b/c.txt")"#, r#""a\\b" :: string"#),
    (r#"dirname("a/b/")"#, r#""a\\b" :: string"#),
    (r#"dirname("/a//b/../c/d")"#, r#""\\a\\c" :: string"#),
    (r#"pathexpand("~/x") == "${path.cwd}/x""#, "false :: bool"),
    (r#"fileexists("files/hello.txt/x")"#, "false :: bool"),
];

fn is_expected(case: &Case, result: &str) -> bool {
    let mut endings = ENDINGS_ON_WINDOWS.iter();
    match endings.find(|(expression, _)| *expression == case.expression.trim()) {
        Some((_, ending)) if cfg!(windows) => result.ends_with(ending),
        _ => result == case.expected,
    }
}

fn observe(case: &Case, [validate, plan, apply]: &mut [Module; 3]) -> (String, String) {
    let planned = match run(case, validate).and_then(|_| run(case, plan)).map(|it| as_planned(&it))
    {
        Ok(value) if value.is_wholly_known() => {
            return (format!("{} :: {}", show(&value), show_type(value.ty())), String::new());
        }
        Ok(value) => show(&value),
        Err(errors) => return ("error".into(), errors[0].to_string()),
    };
    match run(case, apply).map(|value| value.unmarked()) {
        Ok(value) => {
            (format!("{planned} -> {} :: {}", show(&value), show_type(value.ty())), String::new())
        }
        Err(errors) => (format!("{planned} -> error"), errors[0].to_string()),
    }
}

fn run(case: &Case, module: &mut Module) -> Result<Value, Diagnostics> {
    let attributes = |text: &str| {
        let mut errors = Diagnostics::new();
        let body = parse_file(&Source::new("case.tf", text), &mut errors);
        let content = body.content(&|_| Expect::Attribute, &mut errors);
        errors.into_result(content.attributes)
    };
    let mut ty = TypeConstraint::any();
    let mut default = Value::null(Type::Dynamic);
    let mut marks = Marks::NONE;
    for setting in attributes(&case.variable)? {
        match &*setting.name {
            "type" => ty = TypeConstraint::parse(&setting.value)?,
            "default" => default = evaluate(&setting.value, &Constant::default())?,
            "sensitive" => marks |= Marks::SENSITIVE,
            "ephemeral" => marks |= Marks::EPHEMERAL,
            other => panic!("{}: a variable has no {other}", case.label),
        }
    }
    let variable = ty
        .convert(&default)
        .map_err(|why| Diagnostic::error(Code::InvalidValue, "Default", why.to_string()))?;
    module.define("var", "it", variable.with_marks(marks));
    let expression = &attributes(&format!("it = {}", case.expression))?[0].value;
    for reference in expression.references() {
        module.resolve(&reference)?;
    }
    evaluate(expression, module)
}

/// A plan holds numbers in MessagePack, where one that fits a float is stored as one.
fn as_planned(value: &Value) -> Value {
    if value.as_number().is_none() {
        return value.map_children(|_, part| as_planned(part));
    }
    let packed = msgpack::encode(value, &Type::Number).unwrap();
    msgpack::decode(&packed, &Type::Number).unwrap().with_marks(value.marks())
}

fn quoted(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ (b'"' | b'\\')) => format!("\\{}", char::from(byte)),
        Ok(byte @ (8..=10 | 12 | 13)) => {
            format!("\\{}", char::from(b"btn fr"[usize::from(byte) - 8]))
        }
        Ok(byte @ b' '..=b'~') => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(escape).collect::<String>())
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn show(value: &Value) -> String {
    match value.data() {
        _ if value.marks().is_sensitive() => format!("sensitive({})", show(&value.unmarked())),
        Data::Unknown(_) => "unknown".into(),
        Data::String(text) => quoted(text),
        Data::Number(number) if number.is_zero() => "0".into(),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            format!("[{}]", joined(items.iter().map(show)))
        }
        Data::Map(entries) | Data::Object(entries) => {
            let entries = entries.iter().map(|(key, it)| format!("{}: {}", quoted(key), show(it)));
            format!("{{{}}}", joined(entries))
        }
        _ => value.to_string(),
    }
}

fn show_type(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "dynamic".into(),
        Type::List(element) => format!("list({})", show_type(element)),
        Type::Set(element) => format!("set({})", show_type(element)),
        Type::Map(element) => format!("map({})", show_type(element)),
        Type::Tuple(types) => format!("[{}]", joined(types.iter().map(show_type))),
        Type::Object(object) => {
            let attributes = object.attributes.iter();
            format!(
                "{{{}}}",
                joined(attributes.map(|(name, it)| format!("{}: {}", quoted(name), show_type(it))))
            )
        }
        _ => ty.to_string(),
    }
}
