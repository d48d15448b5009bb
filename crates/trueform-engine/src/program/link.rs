//! Turning each reference into an edge, and reporting those that are not allowed where they stand.

use trueform_config::{
    Builtin, Caller, Condition, IgnoreChanges, Import, ModuleId, Repetition, Resolved, Variable,
};
use trueform_lang::{Expr, PathPart, Traversal};
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text, did_you_mean};

use super::{Link, NodeId, Program, ProvisionerNode, Referent, ResourceNode, Task, Template};

pub(super) fn link(program: &mut Program<'_>, diagnostics: &mut Diagnostics) {
    for node in program.nodes.keys() {
        let mut linker = Linker {
            program,
            node,
            edges: Vec::new(),
            diagnostics: Diagnostics::new(),
            names_broken_block: false,
        };
        linker.link_node();
        let Linker { edges, diagnostics: own, names_broken_block, .. } = linker;
        if names_broken_block || own.has_errors() {
            program.faulty.insert(node);
        }
        for (on, link) in edges {
            program.graph.add_wait(node, on, link);
        }
        diagnostics.extend(own);
    }
}

/// Where an expression stands, which decides what it may refer to.
#[derive(Clone, Copy)]
struct Position<'a> {
    module: ModuleId,
    has_count: bool,
    has_each: bool,
    part: Part,
    /// The `check` block around it.
    check: Option<&'a Text>,
}

/// The parts of a block that differ in what they may say of the block's own object.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// The object does not exist yet.
    Arguments,
    /// It has `self`.
    Postcondition,
    /// It has `self`, and a reference to its own block is not a loop.
    CreateProvisioner,
    /// The object may be all that is left, so nothing else can be relied on.
    DestroyProvisioner,
}

impl Position<'_> {
    fn new(module: ModuleId) -> Self {
        Self { module, has_count: false, has_each: false, part: Part::Arguments, check: None }
    }

    fn repeated(self, repetition: &Repetition) -> Self {
        Self {
            has_count: matches!(repetition, Repetition::Count(_)),
            has_each: matches!(repetition, Repetition::ForEach(_)),
            ..self
        }
    }
}

/// Finds the edges of one node.
struct Linker<'a, 'c> {
    program: &'a Program<'c>,
    node: NodeId,
    edges: Vec<(NodeId, Link)>,
    diagnostics: Diagnostics,
    names_broken_block: bool,
}

impl Linker<'_, '_> {
    fn link_node(&mut self) {
        let node = &self.program.nodes[self.node];
        let here = Position::new(node.module);
        match &node.task {
            Task::Expand(call, _) => {
                self.repetition(&call.repetition, here);
                self.depends_on(&call.depends_on, here);
            }
            Task::Gather(..) => {}
            Task::Variable(variable) => self.variable(variable, here),
            Task::Local(local) => self.expr(&local.value, here),
            Task::Output(output) => {
                self.expr(&output.value, here);
                self.depends_on(&output.depends_on, here);
                self.conditions(&output.preconditions, here);
            }
            Task::Check(check) => {
                self.conditions(&check.assertions, Position { check: Some(&check.name), ..here });
            }
            Task::Import(import) => self.import(import.config, here),
            Task::Provider(provider) => {
                if let Some(template) = &provider.template {
                    self.template(template, here);
                }
            }
            Task::Resource(resource) => self.resource(resource, here),
            Task::Orphans(orphans) => {
                // Nothing says how the block that is gone was repeated.
                let each = Position { has_count: true, has_each: true, ..here };
                self.provisioners(&orphans.provisioners, each);
            }
        }
    }

    fn variable(&mut self, variable: &Variable, here: Position<'_>) {
        let caller = &self.program.configuration.modules()[here.module].caller;
        if let Some(Caller { module, call }) = caller
            && let Some(argument) = call.arguments.get(&variable.name)
        {
            self.expr(&argument.value, Position::new(*module).repeated(&call.repetition));
        }
        self.conditions(&variable.validations, here);
        // A validation refers to its own variable, which is not a loop.
        self.edges.retain(|(on, _)| *on != self.node);
    }

    fn import(&mut self, import: &Import, here: Position<'_>) {
        if let Some(for_each) = &import.for_each {
            self.expr(for_each, here);
        }
        let each = Position { has_each: import.for_each.is_some(), ..here };
        let (_, parts) = &import.to;
        for part in parts {
            if let PathPart::Index(key) = part {
                self.expr(key, each);
            }
        }
        self.expr(&import.key, each);
    }

    fn resource(&mut self, resource: &ResourceNode<'_>, here: Position<'_>) {
        let config = resource.config;
        self.repetition(&config.repetition, here);
        self.depends_on(&config.depends_on, here);

        let lifecycle = &config.lifecycle;
        let each = here.repeated(&config.repetition);
        self.template(&resource.template, each);
        self.conditions(&lifecycle.preconditions, each);
        self.conditions(&lifecycle.postconditions, Position { part: Part::Postcondition, ..each });
        self.provisioners(&resource.provisioners, each);
        for trigger in &lifecycle.replace_triggered_by {
            self.trigger(trigger, each);
        }
        if let IgnoreChanges::Paths(paths) = &lifecycle.ignore_changes {
            for (path, span) in paths {
                self.check_attribute(resource, path.steps(), span);
            }
        }
    }

    fn repetition(&mut self, repetition: &Repetition, position: Position<'_>) {
        if let Some(expr) = repetition.expr() {
            self.expr(expr, position);
        }
    }

    fn trigger(&mut self, trigger: &Expr, position: Position<'_>) {
        let is_allowed = |reference: &Traversal| {
            // A name that leads nowhere is reported with the edges.
            let Ok(resolved) = self.program.resolve(position.module, reference) else {
                return true;
            };
            match resolved.referent {
                Referent::Node(node) => self.program.mode(node) == Some(Mode::Managed),
                Referent::Builtin(Builtin::CountIndex | Builtin::EachKey) | Referent::Broken => {
                    true
                }
                Referent::Builtin(_) | Referent::Output { .. } => false,
            }
        };
        let is_path =
            trigger.as_path().is_some_and(|(root, _)| !matches!(&*root, "count" | "each"));
        if !is_path || !trigger.references().iter().all(is_allowed) {
            let detail = "Name a managed resource, or an instance or attribute of one. A key may \
                          use count.index or each.key. To follow a plain value, put it in a \
                          terraform_data resource.";
            self.error("Invalid replace_triggered_by", detail, trigger.span());
        }
        self.expr(trigger, position);
    }

    fn provisioners(&mut self, provisioners: &[ProvisionerNode<'_>], position: Position<'_>) {
        for ProvisionerNode { config, template } in provisioners {
            let part =
                if config.on_destroy { Part::DestroyProvisioner } else { Part::CreateProvisioner };
            self.template(template, Position { part, ..position });
        }
    }

    fn conditions(&mut self, conditions: &[Condition], position: Position<'_>) {
        for Condition { condition, message } in conditions {
            self.expr(condition, position);
            self.expr(message, position);
        }
    }

    fn template(&mut self, template: &Template, position: Position<'_>) {
        template.visit(&mut |expr, iterators| self.expr_within(expr, iterators, position));
    }

    fn expr(&mut self, expr: &Expr, position: Position<'_>) {
        self.expr_within(expr, &[], position);
    }

    /// `iterators` are those of the `dynamic` blocks around `expr`.
    fn expr_within(&mut self, expr: &Expr, iterators: &[Text], position: Position<'_>) {
        for reference in expr.references().iter().filter(|it| !iterators.contains(&it.root)) {
            if let Some(on) = self.target(reference, position) {
                self.edges.push((on, Link::Reference(reference.span.clone())));
            }
        }
        let module = self.program.configuration.module(position.module);
        for (provider, _, span) in expr.provider_calls() {
            if !module.requirements.contains_key(&provider) {
                let detail =
                    format!("To call its functions, add {provider:?} to required_providers.");
                self.error("Undeclared provider", detail, &span);
            }
        }
    }

    fn depends_on(&mut self, references: &[Traversal], position: Position<'_>) {
        for reference in references {
            let Some(on) = self.target(reference, position) else { continue };
            let names_attribute =
                self.program.resolve(position.module, reference).is_ok_and(|resolved| {
                    resolved.rest.iter().any(|step| matches!(step, Step::Attr(_)))
                });
            if names_attribute && self.program.resource(on).is_some() {
                let detail = "Name the whole resource here, not one of its attributes.";
                self.error("Invalid depends_on", detail, &reference.span);
            }
            self.edges.push((on, Link::DependsOn(reference.span.clone())));
        }
    }

    /// The node that `reference` makes this one wait for.
    fn target(&mut self, reference: &Traversal, position: Position<'_>) -> Option<NodeId> {
        let program = self.program;
        let span = &reference.span;
        let Resolved { referent, rest } =
            self.diagnostics.take(program.resolve(position.module, reference))?;
        if let Some(detail) = self.misuse(&referent, position) {
            self.error("Invalid reference", detail, span);
            return None;
        }
        match referent {
            Referent::Node(node) => {
                if let Some(resource) = program.resource(node) {
                    self.check_use(resource, rest, span, position);
                }
                let is_own_block = node == self.node && position.part == Part::CreateProvisioner;
                if is_own_block { None } else { Some(node) }
            }
            Referent::Output { node, .. } => {
                if let Task::Output(output) = &program.nodes[node].task
                    && let Some(advice) = &output.deprecated
                {
                    let summary = format!("Output {:?} is deprecated", output.name);
                    let warning = Diagnostic::warning(Code::Deprecated, summary, advice);
                    self.diagnostics.push(warning.at(span));
                }
                Some(node)
            }
            Referent::Builtin(_) => None,
            Referent::Broken => {
                self.names_broken_block = true;
                None
            }
        }
    }

    /// Why `referent` may not be named at `position`, if it may not.
    fn misuse(&self, referent: &Referent, position: Position<'_>) -> Option<&'static str> {
        match referent {
            Referent::Node(_) | Referent::Output { .. } | Referent::Builtin(Builtin::EachValue)
                if position.part == Part::DestroyProvisioner =>
            {
                Some(
                    "A destroy provisioner may refer only to self, count.index, each.key and path.",
                )
            }
            Referent::Builtin(Builtin::CountIndex) if !position.has_count => {
                Some("This block has no count.")
            }
            Referent::Builtin(Builtin::EachKey | Builtin::EachValue) if !position.has_each => {
                Some("This block has no for_each.")
            }
            Referent::Builtin(Builtin::SelfObject) if position.part == Part::Arguments => {
                Some("Only provisioners and postconditions have self.")
            }
            Referent::Node(node) if *node == self.node && position.part == Part::Postcondition => {
                Some("A postcondition cannot name its own resource. Write self.")
            }
            _ => None,
        }
    }

    /// Checks a reference to the resource `used`. `rest` are the steps after its name.
    fn check_use(
        &mut self,
        used: &ResourceNode<'_>,
        rest: &[Step],
        span: &Span,
        position: Position<'_>,
    ) {
        let name = &used.config.name;
        if let Some(check) = &used.config.check
            && position.check != Some(check)
        {
            let detail = format!("{name} belongs to check {check:?}, and is visible only there.");
            return self.error("Invalid reference", detail, span);
        }
        match (&used.config.repetition, rest) {
            (Repetition::Single, [Step::Attr(_), ..]) => self.check_attribute(used, rest, span),
            (Repetition::Count(_) | Repetition::ForEach(_), [Step::Attr(attribute), ..]) => {
                let detail = format!(
                    "{name} has many instances. Choose one, as in {name}[KEY].{attribute}."
                );
                self.error("Missing instance key", detail, span);
            }
            (Repetition::Count(_) | Repetition::ForEach(_), [_, Step::Attr(_), ..]) => {
                self.check_attribute(used, &rest[1..], span);
            }
            _ => {}
        }
    }

    /// Checks that the first step of `path` is an attribute of `resource`.
    fn check_attribute(&mut self, resource: &ResourceNode<'_>, path: &[Step], span: &Span) {
        if let Some(members) = resource.schema.block.ty().attributes()
            && let Some(name) = path.first().and_then(Step::name)
            && !members.contains(name)
        {
            let type_name = &resource.config.name.type_name;
            let hint = did_you_mean(name, members.keys());
            let detail = format!("{type_name} has no attribute named {name:?}.{hint}");
            self.error("Unsupported attribute", detail, span);
        }
    }

    fn error(&mut self, summary: &str, detail: impl Into<String>, span: &Span) {
        self.diagnostics.push(Diagnostic::error(Code::InvalidReference, summary, detail).at(span));
    }
}
