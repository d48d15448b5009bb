//! Writes a graph as HCL. An object keeps the ids that it holds in strings, with commas between them.

use super::graph::{Block, Fault, Graph, Kind, Name, Provider, Shape, Use};

/// The text of each file, by its path. The module of the block `b3` is in the folder `b3`.
pub(super) fn files(graph: &Graph) -> Vec<(String, String)> {
    let mut root = providers(graph);
    let mut files = Vec::new();
    for (&name, block) in &graph.blocks {
        root += &root_block(graph, name, block);
        if block.kind.is_module() {
            files.push((format!("b{name}/main.tf"), module(graph, name, block)));
        }
    }
    files.push(("main.tf".into(), root));
    files
}

fn providers(graph: &Graph) -> String {
    let mut required = String::new();
    let mut blocks = String::new();
    for (provider, source) in &graph.providers {
        let name = provider.name();
        let logins = source.map_or("[]".into(), |source| each(graph, source, "output.login"));
        let dir = format!(r#""logins/{name}${{join("", distinct({logins}))}}""#);
        required += &format!("    {name} = {{ source = \"trueform.local/examples/{name}\" }}\n");
        blocks += &format!("provider \"{name}\" {{ dir = {dir} }}\n");
    }
    format!("terraform {{\n  required_providers {{\n{required}  }}\n}}\n{blocks}")
}

fn root_block(graph: &Graph, name: Name, block: &Block) -> String {
    let used = |way: Use| {
        let uses = block.uses.iter().filter(move |(_, how)| **how == way);
        uses.map(|(other, _)| *other).filter(|other| graph.blocks.contains_key(other))
    };
    let ids = |way| used(way).map(|other| each(graph, other, "id") + ", ").collect::<String>();
    let joined = |items: String| format!(r#"join(",", flatten([{items}]))"#);
    let input = joined(format!("{}, local.l{name}, {}", block.input, ids(Use::Input)));
    let trigger = joined(format!("{}, {}", block.trigger, ids(Use::Trigger)));
    let (header, body) = match block.kind {
        Kind::Data => {
            (r#"resource "terraform_data""#.into(), data_body(graph, name, &input, &trigger))
        }
        Kind::Module | Kind::ModuleWithTail => (
            "module".into(),
            format!("source = \"./b{name}\"\n  input = {input}\n  trigger = {trigger}"),
        ),
        Kind::Remote(provider) => (
            format!(r#"resource "{}""#, provider.resource_type()),
            remote_body(provider, name, block, &input, &trigger),
        ),
    };
    let through_local = ids(Use::InputThroughLocal);
    let repetition = repetition(graph, block.shape);
    let depends_on: String = used(Use::DependsOn).map(|it| graph.address(it) + ", ").collect();
    format!(
        r#"locals {{ l{name} = [{through_local}] }}
{header} "b{name}" {{
  {repetition}
  depends_on = [{depends_on}]
  {body}
}}
"#
    )
}

fn module(graph: &Graph, name: Name, block: &Block) -> String {
    let head = data_body(graph, name, "var.input", "var.trigger");
    let mut text = format!(
        r#"variable "input" {{}}
variable "trigger" {{}}
output "id" {{ value = terraform_data.head.id }}
output "output" {{ value = terraform_data.head.output }}
resource "terraform_data" "head" {{
  {head}
}}
"#
    );
    if block.kind == Kind::ModuleWithTail {
        text += &format!(
            r#"resource "terraform_data" "tail" {{
  count = terraform_data.head.output.size
  input = {{ holds = "${{terraform_data.head.id}},${{var.input}}" }}
  lifecycle {{ create_before_destroy = {} }}
}}
"#,
            block.create_before_destroy
        );
    }
    text
}

fn data_body(graph: &Graph, name: Name, input: &str, trigger: &str) -> String {
    let block = &graph.blocks[&name];
    format!(
        r#"input = {{ holds = {input}, size = {}, login = "{}" }}
  triggers_replace = {trigger}
  {}"#,
        block.size,
        graph.login(name),
        lifecycle(block, "")
    )
}

fn remote_body(
    provider: Provider,
    name: Name,
    block: &Block,
    input: &str,
    trigger: &str,
) -> String {
    match provider {
        // Nothing replaces this one. Its name begins with its address, so that no other has it.
        Provider::Sandbox => {
            let key = match block.shape {
                Shape::Single => "0",
                Shape::Count(_) | Shape::CountFrom(_) => "count.index",
                Shape::KeysFrom(_) | Shape::IdsOf(_) => "each.key",
            };
            let parts = format!(r#"["b{name}-${{{key}}}", {input}, {trigger}]"#);
            format!("name = join(\",\", {parts})\n  {}", lifecycle(block, ""))
        }
        // No two of these may have the same name.
        Provider::Faulty => format!(
            "name = uuid()\n  passphrase = {input}\n  engine = {trigger}\n  {}",
            lifecycle(block, "name")
        ),
    }
}

/// The `lifecycle` block, and the provisioner if there is one.
fn lifecycle(block: &Block, ignored: &str) -> String {
    let mut text = format!(
        "lifecycle {{\n    create_before_destroy = {}\n    ignore_changes = [{ignored}]\n  }}",
        block.create_before_destroy
    );
    if let Some(fault) = block.fault {
        let when = if fault == Fault::Create { "create" } else { "destroy" };
        text += &format!(
            r#"
  provisioner "local-exec" {{
    when = {when}
    command = "test ! -e fail"
  }}"#
        );
    }
    text
}

fn repetition(graph: &Graph, shape: Shape) -> String {
    let size = |source| format!("max(0, {}...)", each(graph, source, "output.size"));
    match shape {
        Shape::Single => String::new(),
        Shape::Count(count) => format!("count = {count}"),
        Shape::CountFrom(source) => format!("count = {}", size(source)),
        Shape::KeysFrom(source) => {
            format!(r#"for_each = toset([for n in range({}) : "k${{n}}"])"#, size(source))
        }
        Shape::IdsOf(source) => format!("for_each = toset({})", each(graph, source, "id")),
    }
}

/// An expression for the list of one attribute of every instance of a block.
fn each(graph: &Graph, name: Name, attribute: &str) -> String {
    let address = graph.address(name);
    match graph.blocks[&name].shape {
        Shape::KeysFrom(_) | Shape::IdsOf(_) => format!("values({address})[*].{attribute}"),
        _ => format!("{address}[*].{attribute}"),
    }
}
