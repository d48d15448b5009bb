//! What names mean, with no provider in sight.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use trueform_config::{Configuration, ModuleId, Referent, Resolver, Snapshot};
use trueform_lang::parse_expression;
use trueform_value::{Code, Diagnostics, Source};

/// `text` is `main.tf`, followed by any other files, each after a line `-- NAME`.
fn load(text: &str) -> (Configuration, Diagnostics) {
    let text = format!("main.tf\n{text}\n");
    let files: Snapshot = text.split("\n-- ").filter_map(|file| file.split_once('\n')).collect();
    let mut diagnostics = Diagnostics::new();
    (Configuration::load(&files, &mut diagnostics), diagnostics)
}

const DECLARATIONS: &str = r#"
variable "size" {}
locals { name = 1 }
resource "a_b" "c" {}
data "a_b" "only_data" {}
module "one" { source = "./m" }
module "many" {
  source = "./m"
  count  = 2
}
-- m/main.tf
output "id" { value = 1 }"#;

#[test]
fn a_reference_splits_into_what_it_names_and_the_rest() {
    let (configuration, _) = load(DECLARATIONS);
    let resolver = Resolver::new(&configuration);
    for (text, expected) in [
        ("var.size.a", "a symbol, then .a"),
        ("local.name", "a symbol, then "),
        ("a_b.c[0].id", "a symbol, then [0].id"),
        ("resource.a_b.c.id", "a symbol, then .id"),
        ("data.a_b.only_data.id", "a symbol, then .id"),
        ("self.id", "SelfObject, then .id"),
        ("each.value.a", "EachValue, then .a"),
        ("path.cwd", "WorkingDirectory, then "),
        ("module.one", "a call, then "),
        ("module.one.id.a", "an output of , then .a"),
        ("module.many[1].id", "an output of [1], then "),
        // A key of the wrong kind is left for evaluation to refuse.
        (r#"module.many["a"].id"#, r#"a call, then ["a"].id"#),
        ("module.many.id", "a call, then .id"),
        ("var.sise", r#"The root module has no variable named "sise". Did you mean "size"?"#),
        ("module.one.ids", "a call, then .ids"),
        ("a_b.only_data", "Did you mean data.a_b.only_data?"),
        ("module.two", r#"no module block named "two""#),
        ("each.index", "Write each.key or each.value."),
        ("data.a_b", "Write data.TYPE.NAME."),
    ] {
        let reference = parse_expression(&Source::new("", text)).unwrap().as_traversal().unwrap();
        let found = match resolver.resolve(ModuleId::ROOT, &reference) {
            Err(error) => error.detail.clone(),
            Ok(resolved) => {
                let named = match resolved.referent {
                    Referent::Symbol(_) => "a symbol".into(),
                    Referent::Call(_) => "a call".into(),
                    Referent::Output { key, .. } => format!("an output of {key}"),
                    Referent::Builtin(builtin) => format!("{builtin:?}"),
                };
                let rest: String = resolved.rest.iter().map(ToString::to_string).collect();
                format!("{named}, then {rest}")
            }
        };
        let is_error = expected.ends_with(['.', '?', '"']);
        assert!(found == expected || (is_error && found.contains(expected)), "{text}: {found}");
    }
}

/// The `providers` argument of the root's call, the blocks of the called module, the `provider`
/// argument of its resource, and the configuration that this stands for.
const INHERITANCE: &[(&str, &str, &str, Option<&str>)] = &[
    ("{}", "", "a", Some("provider[A]")),
    ("{ a = a.west }", "", "a", Some("provider[A].west")),
    ("{ a.inner = a.west }", "", "a.inner", Some("provider[A].west")),
    ("{ a.inner = a }", "", "a.inner", Some("provider[A]")),
    // A module's own block wins over what it would inherit, but not over what it is passed.
    ("{}", r#"provider "a" {}"#, "a", Some("module.m.provider[A]")),
    ("{ a = a.west }", r#"provider "a" {}"#, "a", Some("provider[A].west")),
    // A provider is known by its source, whatever its local name.
    (
        "{ b = a.west }",
        "terraform {\nrequired_providers { b = { source = \"hashicorp/a\" } }\n}",
        "b",
        Some("provider[A].west"),
    ),
    // An alias is never inherited.
    ("{}", "", "a.west", None),
    ("{ a = a.east }", "", "a", None),
];

#[test]
fn a_module_gets_the_provider_that_it_is_passed_or_has_or_inherits() {
    for (passed, blocks, name, expected) in INHERITANCE {
        let (configuration, diagnostics) = load(&format!(
            "provider \"a\" {{ alias = \"west\" }}\n\
             module \"m\" {{\nsource = \"./m\"\nproviders = {passed}\n}}\n\
             -- m/main.tf\n{blocks}\nresource \"a_b\" \"c\" {{ provider = {name} }}"
        ));
        assert!(diagnostics.is_empty(), "{diagnostics}");
        let module = configuration.modules()[ModuleId::ROOT].children["m"];
        let resource = configuration.module(module).resources.values().next().unwrap();
        let slot = configuration.resolve_provider(module, &resource.provider, &resource.span).ok();
        let address = slot.map(|slot| configuration.provider_address(&slot).to_string());
        let address = address.map(|it| it.replace("\"registry.terraform.io/hashicorp/a\"", "A"));
        assert_eq!(address.as_deref(), *expected, "{passed} {blocks} {name}");
    }
}

#[test]
fn a_duplicate_points_at_both_declarations() {
    let (_, diagnostics) = load("variable \"a\" {}\n-- other.tf\nvariable \"a\" {}");
    let [duplicate] = &diagnostics[..] else { unreachable!("{diagnostics}") };
    assert_eq!(duplicate.code, Code::Duplicate);
    assert_eq!(duplicate.span.as_ref().unwrap().source().name(), "other.tf");
    assert_eq!(duplicate.related[0].span.source().name(), "main.tf");
}
