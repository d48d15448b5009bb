//! A scope like the module that the conformance cases run in.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use trueform_lang::{
    Environment, Phase, Scope, Traversal, call_terraform_function, evaluate, parse_expression,
};
use trueform_os::path::{canonicalize, slashed};
use trueform_value::{Code, Diagnostic, Diagnostics, Refinements, Source, Span, Type, Value};

pub(crate) fn suite() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance/expressions");
    canonicalize(folder).unwrap()
}

/// The value of an expression during a plan.
pub(crate) fn plan(text: &str) -> Result<Value, Diagnostics> {
    Module::new(Phase::Plan).evaluate(text)
}

pub(crate) struct Module {
    environment: Environment,
    names: Vec<(&'static str, &'static str, Value)>,
}

impl Module {
    pub(crate) fn new(phase: Phase) -> Self {
        let directory = suite().join("setup");
        let planned = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        let environment = Environment::new(directory.clone(), phase, Some(planned));
        let mut module = Self { environment, names: Vec::new() };
        let applied = r#"{
            str = "abc", num = 2, yes = true, no = false, nil = tostring(null), json = "{\"a\":[1,2]}"
            list = tolist(["x", "y"]), set = toset(["x", "y"]), map = tomap({ a = 1, b = 2 })
            tuple = ["t", 1], obj = { name = "n", size = 3 }
        }"#;
        let mut u = module.evaluate(applied).unwrap();
        let mut id = Value::string("id");
        match phase {
            Phase::Validate => {
                (u, id) = (Value::unknown(Type::Dynamic), Value::unknown(Type::String))
            }
            Phase::Plan => {
                u = Value::unknown(u.ty().clone());
                id = Value::refined(Type::String, Refinements::not_null());
            }
            _ => {}
        }
        module.names = vec![
            ("local", "u", u),
            ("terraform_data", "u", Value::object([("id", id)])),
            ("path", "module", Value::string(".")),
            ("path", "root", Value::string(".")),
            ("path", "cwd", Value::string(slashed(&directory))),
            ("terraform", "workspace", Value::string("default")),
        ];
        let decoded = module.evaluate("jsondecode(local.u.json)").unwrap();
        module.define("local", "dyn", decoded);
        module
    }

    pub(crate) fn define(&mut self, root: &'static str, name: &'static str, value: Value) {
        self.names.retain(|it| (it.0, it.1) != (root, name));
        self.names.push((root, name, value));
    }

    pub(crate) fn evaluate(&self, text: &str) -> Result<Value, Diagnostics> {
        evaluate(&parse_expression(&Source::new("test", text))?, self)
    }
}

impl Scope for Module {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let name = reference.steps.first().and_then(|step| step.name());
        let found = self.names.iter().find(|it| it.0 == &*reference.root && Some(it.1) == name);
        found
            .map(|it| (it.2.clone(), 1))
            .ok_or_else(|| Diagnostic::error(Code::InvalidReference, "Undeclared", "").into())
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn call_provider(
        &self,
        _: &str,
        name: &str,
        arguments: Vec<Value>,
        _: &Span,
    ) -> Result<Value, Diagnostics> {
        call_terraform_function(name, &arguments)
            .map_err(|cause| Diagnostic::error(cause.code(), name, cause.to_string()).into())
    }
}
