"""The configurations and commands whose growth `growth.py` measures."""

from dataclasses import dataclass, field

APPLY = "apply -auto-approve"


@dataclass(frozen=True)
class Shape:
    """Files and commands, in which @n is the size and «TEXT» stands for N copies of TEXT.

    In a copy, @i counts from 0, @j is one more, and @h is half of @i. After `get` and the `setup`
    commands, the `changed` files are written and `command` is measured.
    """

    size: int
    main: str
    command: str = "plan"
    files: dict[str, str] = field(default_factory=dict)
    setup: tuple[str, ...] = ()
    changed: dict[str, str] = field(default_factory=dict)
    status: int = 0


def block(name: str, *lines: str) -> str:
    return f'resource "terraform_data" "{name}" {{\n' + "".join(f"{line}\n" for line in lines) + "}\n"


def call(name: str, *lines: str) -> str:
    return f'module "{name}" {{\nsource = "./child"\n' + "".join(f"{line}\n" for line in lines) + "}\n"


def condition(kind: str, test: str) -> str:
    return f'{kind} {{\ncondition = {test}\nerror_message = "Wrong result."\n}}\n'


BLOCKS = f"«{block('r@i')}»"
COUNTED = block("a", "count = @n")
SITES = '{ «k@i = { name = "n@i", tags = { t0 = "v", t1 = "v", t2 = "v", t3 = "v", t4 = "v" } }\n» }'
SITE_TYPE = "map(object({ name = string, tags = map(string), size = optional(number, 1) }))"
SITE = {"child/main.tf": f'variable "sites" {{ type = {SITE_TYPE} }}\nvariable "key" {{}}\n'
                         + block("it", "input = var.sites[var.key]")}
SHARED = f"""locals {{
  names   = [«"k@i",»]
  list    = tolist(local.names)
  sites   = {SITES}
  secrets = {{ for name in local.names : name => sensitive(name) }}
  csv     = join(",", local.names)
  json    = jsonencode(local.sites)
}}
"""
ALL_IDS = "locals { ids = [«terraform_data.r@i.id,»] }\n"
TAGS = "input = tomap({ «k@i = \"OLD\"\n» })"


def per_instance(expression: str, size: int = 2000) -> Shape:
    """Each of N instances evaluates an expression on collections of N elements that all share."""
    return Shape(size, SHARED + block("b", "count = @n", f"input = {expression}"))


def per_module(argument: str, body: str) -> Shape:
    """Each of N module instances is given a value that holds a shared collection."""
    calls = call("m", "for_each = local.sites", "key = each.key", f"given = {argument}")
    return Shape(1000, SHARED + calls, files={"child/main.tf": f'variable "key" {{}}\n{body}'})


def collection(expression: str) -> Shape:
    """One expression that makes a collection of N elements out of others."""
    return Shape(10_000, f"""locals {{
      numbers = flatten([for a in range(ceil(@n / 1000)) : [
        for b in range(1000) : (a * 1000 + b) * 7919 % @n if a * 1000 + b < @n
      ]])
      names   = [for n in local.numbers : "name-${{n}}"]
    }}
    output "checked" {{
      value = true
      {condition("precondition", f"length({expression}) == @n")}}}""")


def changed_value(template: str, command: str = "plan") -> Shape:
    """A resource whose large argument changes wherever the template says OLD."""
    return Shape(3000, block("a", template), command, setup=(APPLY,),
                 changed={"main.tf": block("a", template.replace("OLD", "new"))})


OBJECTS = "[for n in local.numbers : { id = n, tags = [n % 7] }]"
KEYED_BY_IDS = (block("a") + 'locals { names = [«"${terraform_data.a.id}-@i",»] }\n'
                + block("b", "count = @n", "triggers_replace = element(local.names, count.index)"))
PAIRS = (block("a", "count = @n", 'triggers_replace = "OLD"', "lifecycle { create_before_destroy = true }")
         + block("b", "count = @n", "lifecycle { replace_triggered_by = [terraform_data.a[count.index]] }"))
CLUSTER = """terraform {
  required_providers {
    sandbox = { source = "trueform.local/examples/sandbox" }
  }
}
resource "sandbox_cluster" "a" {
  name = "a"
  dynamic "host" {
    for_each = [«"OLD-@i",»]
    content { zone = host.value }
  }
}
"""
FAULTY_JSON = '{"locals": {«"v@i": "${local.gone@i}", »"last": 0}}'

SHAPES: dict[str, Shape] = {
    # Many blocks
    "blocks/resources": Shape(1000, block("r0") + f"«{block('r@j', 'input = terraform_data.r@h.id')}»", APPLY),
    "blocks/by index": Shape(
        1000, COUNTED + block("b", "count = @n", "input = terraform_data.a[count.index].id"),
        APPLY),
    "blocks/destroyed": Shape(
        1000, COUNTED + block("b", "count = @n", "depends_on = [terraform_data.a]"),
        "destroy -auto-approve", setup=(APPLY,)),
    "blocks/variables": Shape(3000, '«variable "v@i" { default = @i }\n»locals { all = [«var.v@i,»] }'),
    "blocks/const variables": Shape(
        3000, '«variable "v@i" { const = true }\n»',
        files={"terraform.tfvars": "«v@i = @i\n»"}),
    "blocks/chain of locals": Shape(5000, "locals {\nv0 = 0\n«v@j = local.v@i + 1\n»}"),
    "blocks/large file": Shape(
        5000, '«locals {\nv@i = { id = @i, name = upper("host-${@i % 7}"), ports = [80] }\n}\n»'),
    "blocks/outputs": Shape(3000, '«output "o@i" { value = @i }\n»', APPLY),
    "blocks/outputs of all": Shape(
        1000, BLOCKS + ALL_IDS + f"«{block('s@i')}»"
        + "locals { more = [«terraform_data.s@i.id,»] }\n"
        + '«output "o@i" { value = [local.ids[@i], local.more[@i]] }\n»'),
    "blocks/module calls": Shape(1000, f"«{call('m@i')}»", APPLY, {"child/main.tf": block("it")}),
    "blocks/installed modules": Shape(
        1000, '«module "m@i" { source = "@here/child" }\n»', files={"child/main.tf": ""}),
    "blocks/module arguments": Shape(
        3000, call("m", "«v@i = @i\n»"),
        files={"child/main.tf": '«variable "v@i" {}\noutput "o@i" { value = var.v@i }\n»'}),
    "blocks/moved": Shape(1000, BLOCKS, setup=(APPLY,), changed={
        "main.tf": f"«{block('s@i')}moved {{\nfrom = terraform_data.r@i\nto = terraform_data.s@i\n}}\n»"}),
    "blocks/moved by key": Shape(1000, COUNTED, setup=(APPLY,), changed={
        "main.tf": block("a", 'for_each = toset([«"k@i",»])')
        + '«moved {\nfrom = terraform_data.a[@i]\nto = terraform_data.a["k@i"]\n}\n»'}),
    "blocks/moved in a chain": Shape(1000, block("r0"), setup=(APPLY,), changed={
        "main.tf": block("r@n") + "«moved {\nfrom = terraform_data.r@i\nto = terraform_data.r@j\n}\n»"}),
    "blocks/import": Shape(1000, COUNTED + '«import {\nto = terraform_data.a[@i]\nid = "i@i"\n}\n»', APPLY),
    "blocks/removed": Shape(1000, BLOCKS, setup=(APPLY,), changed={
        "main.tf": "«removed {\nfrom = terraform_data.r@i\nlifecycle { destroy = false }\n}\n»"}),
    "blocks/check": Shape(
        2000, f'locals {{ a = 1 }}\n«check "c@i" {{\n{condition("assert", "local.a < @i")}}}\n»',
        APPLY),
    "blocks/overrides": Shape(1000, BLOCKS, files={"override.tf": f"«{block('r@i', 'input = @i')}»"}),
    "blocks/in many modules": Shape(100, call("m", "count = @n"), files={"child/main.tf": block("it", "count = 20")}),
    "blocks/moved modules": Shape(
        500, f"«{call('m@i')}»", files={"child/main.tf": block("it")}, setup=(APPLY,), changed={
        "main.tf": f"«{call('n@i')}moved {{\nfrom = module.m@i\nto = module.n@i\n}}\n»"}),
    "blocks/import for_each": Shape(
        1000, COUNTED + 'import {\nfor_each = [«"i@i",»]\n'
        "to = terraform_data.a[each.key]\nid = each.value\n}"),
    "blocks/provider aliases": Shape(
        500, '«provider "terraform" { alias = "p@i" }\n'
        + block("r@i", "provider = terraform.p@i") + "»", APPLY),
    "blocks/after a module": Shape(
        500, call("m", "count = @n") + call("n", "count = @n", "depends_on = [module.m]"),
        APPLY, {"child/main.tf": block("it")}),
    "blocks/orphans": Shape(1000, BLOCKS, APPLY, setup=(APPLY,), changed={"main.tf": ""}),
    "blocks/replaced in pairs": Shape(
        500, PAIRS, APPLY, setup=(APPLY,), changed={"main.tf": PAIRS.replace("OLD", "new")}),
    "blocks/in JSON": Shape(3000, "", "validate", {"main.tf.json": '{"locals": [«{"v@i": @i},»{}]}'}),

    # Long lists in one block
    "lists/depends_on": Shape(1000, BLOCKS + block("last", "depends_on = [«terraform_data.r@i,»]"), APPLY),
    "lists/ignore_changes": changed_value(TAGS + '\nlifecycle { ignore_changes = [«input["k@i"],»] }'),
    "lists/ignore_changes inside": changed_value(
        'input = [«{ name = "OLD" },»]\nlifecycle { ignore_changes = [«input[@i].name,»] }'),
    "lists/replace_triggered_by": Shape(1000, BLOCKS + block(
        "last", "lifecycle { replace_triggered_by = [«terraform_data.r@i,»] }"), setup=(APPLY,)),
    "lists/conditions": Shape(2000, 'variable "v" {\ndefault = -1\n«' + condition("validation", "var.v < @i") + "»}"),
    "lists/sensitive paths": changed_value('input = { «k@i = sensitive("OLD")\n» }', APPLY),
    "lists/causes of replacement": Shape(1000, KEYED_BY_IDS, "plan -replace=terraform_data.a", setup=(APPLY,)),
    "lists/template variables": Shape(
        3000, 'output "o" { value = md5(templatefile("t", { «v@i = @i\n» })) }',
        files={"t": "«${v@i}\n»"}),
    "lists/provisioners": Shape(1000, block("a", '«provisioner "local-exec" { command = "echo @i" }\n»')),
    "lists/behind an unknown": Shape(5000, block("a") + 'locals { names = [«"k@i",»] }\n' + block(
        "b", 'input = terraform_data.a.id == "" ? [local.names, local.names] : [local.names, local.names]')),
    "lists/long string": Shape(
        1000, 'locals { line = format("%4000s", "") }\n'
        'output "o" { value = md5("«${local.line}»") }'),
    "lists/dynamic blocks": Shape(1000, CLUSTER, setup=(APPLY,), changed={"main.tf": CLUSTER.replace("OLD", "new")}),
    "lists/heredoc": Shape(10_000, 'output "o" {\nvalue = md5(<<-END\n«  line ${@i}\n»END\n)\n}'),

    # One collection that many instances share
    "shared/typed map": Shape(
        250, f'variable "sites" {{ type = {SITE_TYPE.replace(", size = optional(number, 1)", "")} }}\n'
        + call("m", "for_each = var.sites", "key = each.key", "sites = var.sites"),
        files={**SITE, "terraform.tfvars": f"sites = {SITES}"}),
    "shared/typed map, many calls": Shape(
        250, SHARED + "«" + call("m@i", 'key = "k@i"', "sites = local.sites") + "»",
        files=SITE),
    "shared/literal map": Shape(
        250, call("m", "count = @n", 'key = "k${count.index}"', f"sites = {SITES}"),
        files=SITE),
    "shared/inside an object": per_module(
        "{ own = each.key, all = local.sites }",
        f'variable "given" {{ type = object({{ own = string, all = {SITE_TYPE} }}) }}'),
    "shared/validated": per_module(
        "local.sites", f'variable "given" {{\ntype = {SITE_TYPE}\n'
        + condition("validation", 'alltrue([for s in var.given : s.name != ""])') + "}"),
    "shared/local in a module": per_module(
        "local.sites", 'variable "given" {}\n'
        "locals { names = { for k, s in var.given : s.name => k } }"),
    "shared/typed output": per_module(
        "local.sites", f'variable "given" {{}}\n'
        f'output "o" {{\nvalue = var.given\ntype = {SITE_TYPE}\n}}'),
    "shared/splat": Shape(
        1000, COUNTED + block("b", "count = @n",
        "input = element(terraform_data.a[*].id, count.index)"), APPLY),
    "shared/splat, many blocks": Shape(
        1000, COUNTED + f"«{block('b@i', 'input = element(terraform_data.a[*].id, @i)')}»",
        APPLY),
    "shared/splat of modules": Shape(1000, call("m", "count = @n") + block(
        "b", "count = @n", 'input = element(concat(module.m[*].id, [""]), count.index)'), APPLY,
        {"child/main.tf": block("it") + 'output "id" { value = terraform_data.it.id }'}),
    "shared/contains unknowns": Shape(1000, COUNTED + block(
        "b", "count = @n", 'input = contains(terraform_data.a[*].id, "k${count.index}")'), APPLY),
    "shared/lookup": per_instance('lookup(local.sites, "k${count.index}", null)'),
    "shared/length": per_instance("length(local.sites) + length(local.csv)"),
    "shared/keys": per_instance("keys(local.sites)[count.index]"),
    "shared/values": per_instance("values(local.sites)[count.index].name"),
    "shared/contains": per_instance('contains(keys(local.sites), "k${count.index * 2}")'),
    "shared/index": per_instance('index(local.list, "k${count.index}")'),
    "shared/matchkeys": per_instance('matchkeys(local.list, local.list, ["k${count.index}"])'),
    "shared/set functions": per_instance(
        '[setintersection(local.names, ["k${count.index}"]), setsubtract(["k${count.index}"], local.names)]'),
    "shared/try": per_instance(
        'try(tolist([local.sites, local.names]), local.sites["x"], sort(local.names)[count.index])'),
    "shared/for": per_instance("[for site in local.sites : upper(site.name)][count.index]"),
    "shared/for, by group": per_instance(
        "[for g in [count.index % 4] : [for at, name in local.names : name if at % 4 == g][0]]"),
    "shared/conditional": per_instance("length(count.index % 2 == 0 ? local.names : [])"),
    "shared/equality": per_instance("local.list == tolist(local.names) ? count.index : 0"),
    "shared/conversion": per_instance('tomap(local.sites)["k${count.index}"]'),
    "shared/merge": per_instance('merge(local.sites, { extra = null })["k${count.index}"]'),
    "shared/sensitive parts": per_instance('contains(values(local.secrets), "k${count.index}")'),
    "shared/sensitive whole": per_instance('nonsensitive(sensitive(local.sites))["k${count.index}"]'),
    "shared/coalescelist": per_instance("coalescelist(count.index == 0 ? [] : local.names, [0])[count.index]"),
    "shared/slice": per_instance("slice(local.names, count.index, count.index + 1)"),
    "shared/can": per_instance('can(local.sites["x${count.index}"]) ? 0 : try(local.names[count.index + @n], 1)'),
    "shared/in a tuple": per_instance('[count.index, local.sites][1]["k${count.index}"]'),
    "shared/in a template": Shape(1000, SHARED + block(
        "b", "count = @n", 'input = templatefile("t", { all = local.sites, key = "k${count.index}" })'),
        files={"t": "${all[key].name}"}),
    "shared/precondition": Shape(1000, COUNTED + block("b", "count = @n", "lifecycle {", condition(
        "precondition", 'alltrue([for a in terraform_data.a : a.id != ""])'), "}"), APPLY),
    "shared/for_each of a resource": Shape(
        1000, block("a", 'for_each = toset([«"k@i",»])')
        + block("b", "for_each = terraform_data.a", "input = each.value.id"), APPLY),
    "shared/resource to a module": Shape(
        1000, COUNTED + call("m", "count = @n", "at = count.index", "all = terraform_data.a"),
        APPLY, {"child/main.tf": 'variable "at" {}\n'
        'variable "all" { type = list(object({ id = string })) }\n'
        + block("it", "input = var.all[var.at].id")}),
    "shared/split": per_instance('element(split(",", local.csv), count.index)'),
    "shared/jsondecode": per_instance('jsondecode(local.json)["k${count.index}"]'),

    # One expression on large collections
    "functions/for": collection("{ for i, name in local.names : name => local.numbers[i] if i >= 0 }"),
    "functions/distinct": collection("distinct(concat(local.names, local.names))"),
    "functions/distinct objects": collection(f"distinct({OBJECTS})"),
    "functions/merge": collection("merge([for name in local.names : { (name) = 1 }]...)"),
    "functions/flatten": collection("flatten([for name in local.names : [[name], []]])"),
    "functions/toset": collection("toset(local.names)"),
    "functions/toset objects": collection(f"toset({OBJECTS})"),
    "functions/setunion": collection("setunion([for name in local.names : [name]]...)"),
    "functions/setintersection": collection("setintersection(local.names, reverse(local.names))"),
    "functions/setsubtract": collection("setsubtract(local.names, local.numbers)"),
    "functions/setproduct": collection('setproduct(toset(local.names), ["a"])'),
    "functions/unlike objects": collection("tolist([for name in local.names : { (name) = 1 }])"),
    "functions/yaml": collection(f"yamldecode(yamlencode({OBJECTS}))"),
    "functions/lookup in a loop": collection("[for k in local.names : lookup(zipmap(local.names, local.numbers), k)]"),
    "functions/contains in a loop": collection("[for k in local.names : k if contains(local.names, k)]"),
    "functions/index in a loop": collection("[for k in local.names : index(local.names, k)]"),

    # Many faults
    "faults/undeclared references": Shape(
        500, f"«{block('r@i', 'input = terraform_data.gone@i.id')}»", "validate",
        status=1),
    "faults/module arguments": Shape(
        500, call("m", "«wrong@i = 1\n»"), "validate",
        {"child/main.tf": '«variable "right@i" {}\n»'}, status=1),
    "faults/undeclared variables": Shape(
        500, '«variable "right@i" { default = 1 }\n»',
        files={"terraform.tfvars": "«wrong@i = 1\n»"}),
    "faults/on one line": Shape(3000, "", "validate", {"main.tf.json": FAULTY_JSON}, status=1),
    "faults/on one line, as JSON": Shape(1000, "", "validate -json", {"main.tf.json": FAULTY_JSON}, status=1),
    "faults/in every instance": Shape(2000, block("a", "count = @n", 'input = tonumber("x${count.index}")'), status=1),
    "faults/failed checks": Shape(1000, COUNTED + '«check "c@i" {\n' + condition(
        "assert", 'terraform_data.a[@i].id == ""') + "}\n»", APPLY),
    "faults/unknown counts": Shape(
        500, BLOCKS + ALL_IDS + f"«{block('s@i', 'count = length(local.ids[@i])')}»", status=1),
    "faults/cycles": Shape(2000, "locals {\n«a@i = local.b@i\nb@i = local.a@i\n»}", "validate", status=1),

    # Many flags and operands
    "flags/-target": Shape(1000, BLOCKS + COUNTED, f"{APPLY} «-target=terraform_data.a[@i] »"),
    "flags/-target with outputs": Shape(
        1000, BLOCKS + ALL_IDS + '«output "o@i" { value = local.ids[@i] }\n»',
        "plan «-target=terraform_data.r@i »"),
    "flags/-target in a destroy": Shape(
        1000, COUNTED, "plan -destroy «-target=terraform_data.a[@i] »", setup=(APPLY,)),
    "flags/-exclude": Shape(1000, BLOCKS + COUNTED, "plan «-exclude=terraform_data.a[@i] »"),
    "flags/-replace": Shape(2000, COUNTED, "plan «-replace=terraform_data.a[@i] »", setup=(APPLY,)),
    "flags/-var-file": Shape(3000, 'variable "v" {}', "plan «-var-file=values »", {"values": "v = 1"}),
    "flags/-var": Shape(3000, '«variable "v@i" {}\n»', "plan «-var=v@i=@i »"),
    "flags/state list": Shape(2000, COUNTED, "state list «terraform_data.a[@i] »", setup=(APPLY,)),
    "flags/state rm": Shape(2000, COUNTED, "state rm «terraform_data.a[@i] »", setup=(APPLY,)),
    "flags/state mv": Shape(2000, COUNTED, "state mv terraform_data.a terraform_data.b", setup=(APPLY,)),

    # Large output
    "output/changed map": changed_value(TAGS),
    "output/changed list": changed_value('input = [«"OLD-@i",»]'),
    "output/changed set": changed_value('input = toset([«{ name = "OLD-@i" },»])'),
    "output/changed text": changed_value("input = <<END\n«OLD @i\n»END"),
    "output/plan -json": Shape(2000, COUNTED, "plan -json"),
    "output/show -json": Shape(
        1000, BLOCKS + f"«{call('m@i')}»", "show -json saved",
        {"child/main.tf": 'terraform {\nrequired_providers {\nother = '
        '{ source = "terraform.io/builtin/terraform" }\n}\n}'},
        setup=("plan -out=saved",)),
    "output/show": Shape(2000, COUNTED, "show", setup=(APPLY,)),
    "output/output -json": Shape(3000, '«output "o@i" { value = @i }\n»', "output -json", setup=(APPLY,)),
    "output/graph": Shape(1000, BLOCKS + ALL_IDS + '«output "o@i" { value = local.ids[@i] }\n»', "graph"),
    "output/fmt -diff": Shape(5000, "locals {\n«v@i=@i\n»}\n", "fmt -diff -write=false"),
}
