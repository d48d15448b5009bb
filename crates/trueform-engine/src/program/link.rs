//! Turning each reference into an edge.

use trueform_config::{Builtin, Caller, Condition, IgnoreChanges, Import, Repetition, Variable};
use trueform_lang::{Expr, PathPart, Traversal};
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics, Text};

use super::latent::LatentFaults;
use super::reference_rules::{self as rules, Fault, Part, Position};
use super::template::Nest;
use super::{Link, NodeId, Program, ProvisionerNode, Referent, ResourceNode, Task, Template};

pub(super) fn link(program: &mut Program<'_>, diagnostics: &mut Diagnostics) {
    let mut latent = LatentFaults::default();
    for node in program.nodes.keys() {
        let mut linker = Linker {
            program,
            node,
            edges: Vec::new(),
            diagnostics: Diagnostics::new(),
            latent: &mut latent,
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
    program.latent = latent;
}

/// Finds the edges of one node.
struct Linker<'a, 'c> {
    program: &'a Program<'c>,
    node: NodeId,
    edges: Vec<(NodeId, Link)>,
    diagnostics: Diagnostics,
    latent: &'a mut LatentFaults,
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
            let in_call = Position { part: Part::CallArgument, ..Position::new(*module) };
            self.expr(&argument.value, in_call.repeated(&call.repetition));
        }
        self.conditions(&variable.validations, Position { part: Part::Validation, ..here });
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
        self.conditions(&lifecycle.preconditions, Position { part: Part::Precondition, ..each });
        self.conditions(&lifecycle.postconditions, Position { part: Part::Postcondition, ..each });
        self.provisioners(&resource.provisioners, each);
        for trigger in &lifecycle.replace_triggered_by {
            self.trigger(trigger, each);
        }
        if let IgnoreChanges::Paths(paths) = &lifecycle.ignore_changes {
            for (path, span) in paths {
                self.diagnostics.extend(rules::ignored_path_fault(resource, path.steps(), span));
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
            let summary = "Invalid replace_triggered_by";
            let error = Diagnostic::error(Code::InvalidReference, summary, detail);
            self.diagnostics.push(error.at(trigger.span()));
        }
        self.expr(trigger, Position { may_be_skipped: true, ..position });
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
        self.latent.note(template.content_faults());
        template.visit_nested(&mut |expr, Nest { iterators, is_content }| {
            let position = Position { may_be_skipped: is_content, ..position };
            self.expr_within(expr, iterators, position);
        });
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
    }

    fn depends_on(&mut self, references: &[Traversal], position: Position<'_>) {
        for reference in references {
            let position = Position { part: Part::DependsOn, ..position };
            let Some(on) = self.target(reference, position) else { continue };
            self.diagnostics.take(rules::check_whole(self.program, reference, position));
            self.edges.push((on, Link::DependsOn(reference.span.clone())));
        }
    }

    /// The node that `reference` makes this one wait for.
    fn target(&mut self, reference: &Traversal, position: Position<'_>) -> Option<NodeId> {
        let span = &reference.span;
        let checked = rules::check(self.program, self.node, reference, position);
        let resolved = match checked {
            Ok(resolved) => resolved,
            Err(Fault { error, latent: None }) => {
                self.diagnostics.push(error);
                return None;
            }
            Err(Fault { error, latent: Some(fails) }) => {
                if error.code == Code::Cycle {
                    self.latent.self_references.insert(self.node, error.clone());
                }
                self.latent.add(position.module, span, error, fails);
                // What it names is waited for all the same, if that exists.
                return match self.program.resolve(position.module, reference).ok()?.referent {
                    Referent::Node(node) if node != self.node => Some(node),
                    _ => None,
                };
            }
        };
        self.diagnostics.extend(rules::deprecation(self.program, &resolved, span, position));
        match resolved.referent {
            Referent::Node(node) if node == self.node && position.may_name_own_block() => None,
            Referent::Node(node) | Referent::Output { node, .. } => Some(node),
            Referent::Builtin(_) => None,
            Referent::Broken => {
                self.names_broken_block = true;
                None
            }
        }
    }
}
