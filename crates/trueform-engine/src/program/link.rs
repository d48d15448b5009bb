//! Turning each reference into an edge, and reporting those that lead nowhere.

use trueform_lang::{Expr, PathPart, Traversal};
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text};

use super::build::Builder;
use super::{Link, Program, Referent, ResourceNode, Task, Template};
use crate::config::{Condition, IgnoreChanges, Provisioner, Repetition};
use crate::suggest::did_you_mean;

/// Where an expression stands, which decides what it may refer to.
#[derive(Clone, Copy)]
struct Context<'a> {
    module: usize,
    has_count: bool,
    has_each: bool,
    /// `self` means something.
    has_self: bool,
    /// The object exists by then, so a reference to its own block is not a loop.
    is_provisioner: bool,
    /// The object may be all that is left, so nothing else can be relied on.
    is_destroying: bool,
    check: Option<&'a Text>,
}

impl Context<'_> {
    fn repeated(self, repetition: &Repetition) -> Self {
        let has_count = matches!(repetition, Repetition::Count(_));
        Self { has_count, has_each: matches!(repetition, Repetition::ForEach(_)), ..self }
    }
}

struct Linker<'a, 'c> {
    program: &'a Program<'c>,
    node: usize,
    edges: &'a mut Vec<(usize, usize, Link)>,
    diagnostics: &'a mut Diagnostics,
    /// It refers to a block that got no node.
    is_stranded: bool,
}

impl Builder<'_, '_> {
    pub(super) fn link(&mut self) {
        let mut edges = Vec::new();
        for node in 0..self.program.nodes.len() {
            let (said, diagnostics) = (self.diagnostics.len(), &mut self.diagnostics);
            let (program, edges) = (&self.program, &mut edges);
            let mut linker = Linker { program, node, edges, diagnostics, is_stranded: false };
            linker.link();
            if linker.is_stranded {
                self.program.faulty.get_or_insert_default().insert(node);
            }
            self.blame(node, said);
        }
        edges.into_iter().for_each(|(node, on, link)| self.program.graph.wait(node, on, link));
    }
}

impl Linker<'_, '_> {
    fn link(&mut self) {
        let program = self.program;
        let module = program.nodes[self.node].module;
        let here = Context {
            module,
            has_count: false,
            has_each: false,
            has_self: false,
            is_provisioner: false,
            is_destroying: false,
            check: None,
        };
        match &program.nodes[self.node].task {
            Task::Expand(call, _) => {
                call.repetition.expr().into_iter().for_each(|expr| self.expr(expr, here));
                self.depends_on(&call.depends_on, here);
            }
            Task::Gather(..) => {}
            Task::Variable(variable) => {
                if let Some((parent, call)) = &program.configuration.modules()[module].caller
                    && let Some(argument) = call.arguments.get(&variable.name)
                {
                    let caller = Context { module: *parent, ..here }.repeated(&call.repetition);
                    self.expr(&argument.value, caller);
                }
                self.conditions(&variable.validations, here);
                let node = self.node;
                let own = self.edges.iter().rposition(|edge| edge.0 != node).map_or(0, |at| at + 1);
                self.edges.extract_if(own.., |edge| edge.1 == node).for_each(drop);
            }
            Task::Local(local) => self.expr(&local.value, here),
            Task::Output(output) => {
                self.expr(&output.value, here);
                self.depends_on(&output.depends_on, here);
                self.conditions(&output.preconditions, here);
            }
            Task::Check(check) => {
                self.conditions(&check.assertions, Context { check: Some(&check.name), ..here });
            }
            Task::Import(import) => {
                let import = import.config;
                import.for_each.iter().for_each(|expr| self.expr(expr, here));
                let each = Context { has_each: import.for_each.is_some(), ..here };
                index_exprs(&import.to.1).chain([&import.key]).for_each(|e| self.expr(e, each));
            }
            Task::Provider(provider) => {
                provider.template.iter().for_each(|t| self.template(t, here))
            }
            Task::Resource(resource) => self.resource(resource, here),
            Task::Orphans(orphans) => {
                self.provisioners(
                    &orphans.provisioners,
                    Context { has_count: true, has_each: true, ..here },
                );
            }
        }
    }

    fn resource(&mut self, resource: &ResourceNode<'_>, here: Context<'_>) {
        let (config, lifecycle) = (resource.config, &resource.config.lifecycle);
        config.repetition.expr().into_iter().for_each(|expr| self.expr(expr, here));
        self.depends_on(&config.depends_on, here);
        let each = here.repeated(&config.repetition);
        self.template(&resource.template, each);
        self.conditions(&lifecycle.preconditions, each);
        self.conditions(&lifecycle.postconditions, Context { has_self: true, ..each });
        self.provisioners(&resource.provisioners, each);
        lifecycle.replace_triggered_by.iter().for_each(|trigger| self.trigger(trigger, each));
        if let IgnoreChanges::Paths(paths) = &lifecycle.ignore_changes {
            for (path, span) in paths {
                self.check_attribute(resource, path.steps().first(), span);
            }
        }
    }

    fn trigger(&mut self, trigger: &Expr, context: Context<'_>) {
        let references = trigger.references();
        let mut referents =
            references.iter().flat_map(|found| self.program.lookup(context.module, found));
        let is_managed = |node| {
            self.program.resource(node).is_some_and(|found| found.config.name.mode == Mode::Managed)
        };
        let is_valid =
            trigger.as_path().is_some_and(|(root, _)| !["count", "each"].contains(&&*root))
                && referents.all(|(referent, _)| match referent {
                    Referent::Node(node) => is_managed(node),
                    other => matches!(other, Referent::CountIndex | Referent::EachKey),
                });
        if !is_valid {
            let detail = "Name a managed resource, or an instance or attribute of one. A key may \
                          use count.index or each.key. To follow a plain value, put it in a \
                          terraform_data resource.";
            self.error("Invalid replace_triggered_by", detail.into(), trigger.span());
        }
        self.expr(trigger, context);
    }

    fn provisioners(&mut self, all: &[(&Provisioner, Template)], context: Context<'_>) {
        for (provisioner, template) in all {
            let is_destroying = provisioner.on_destroy;
            self.template(
                template,
                Context { has_self: true, is_provisioner: true, is_destroying, ..context },
            );
        }
    }

    fn conditions(&mut self, conditions: &[Condition], context: Context<'_>) {
        for Condition { condition, message } in conditions {
            self.expr(condition, context);
            self.expr(message, context);
        }
    }

    fn template(&mut self, template: &Template, context: Context<'_>) {
        template.visit(&mut Vec::new(), &mut |expr, bound| self.expr_within(expr, bound, context));
    }

    fn expr(&mut self, expr: &Expr, context: Context<'_>) {
        self.expr_within(expr, &[], context);
    }

    /// `bound` holds the iterators of the `dynamic` blocks around `expr`.
    fn expr_within(&mut self, expr: &Expr, bound: &[Text], context: Context<'_>) {
        for reference in expr.references().iter().filter(|found| !bound.contains(&found.root)) {
            if let Some(on) = self.target(reference, context) {
                self.edges.push((self.node, on, Link::Reference(reference.span.clone())));
            }
        }
        let module = &self.program.configuration.modules()[context.module].module;
        for (provider, _, span) in expr.provider_calls() {
            if !module.requirements.contains_key(&provider) {
                let detail =
                    format!("To call its functions, add {provider:?} to required_providers.");
                self.error("Undeclared provider", detail, &span);
            }
        }
    }

    fn depends_on(&mut self, references: &[Traversal], context: Context<'_>) {
        for reference in references {
            let Some(on) = self.target(reference, context) else { continue };
            let names = reference.steps.iter().filter(|step| matches!(step, Step::Attr(_))).count();
            let own_names =
                if ["data", "ephemeral", "resource"].contains(&&*reference.root) { 2 } else { 1 };
            if self.program.resource(on).is_some() && names > own_names {
                let detail = "Name the whole resource here, not one of its attributes.";
                self.error("Invalid depends_on", detail.into(), &reference.span);
            }
            self.edges.push((self.node, on, Link::DependsOn(reference.span.clone())));
        }
    }

    /// The node that `reference` makes this one wait for.
    fn target(&mut self, reference: &Traversal, context: Context<'_>) -> Option<usize> {
        let (program, span) = (self.program, &reference.span);
        let found = program.lookup(context.module, reference);
        if found.is_err() && self.is_broken_resource(reference, context) {
            self.is_stranded = true;
            return None;
        }
        let (referent, used) = self.diagnostics.take(found)?;
        let misplaced = match referent {
            Referent::Node(_) | Referent::Output { .. } | Referent::EachValue
                if context.is_destroying =>
            {
                "A destroy provisioner may refer only to self, count.index, each.key and path."
            }
            Referent::CountIndex if !context.has_count => "This block has no count.",
            Referent::EachKey | Referent::EachValue if !context.has_each => {
                "This block has no for_each."
            }
            Referent::This if !context.has_self => {
                "Only provisioners and postconditions have self."
            }
            Referent::Node(node)
                if node == self.node && context.has_self && !context.is_provisioner =>
            {
                "A postcondition cannot name its own resource. Write self."
            }
            Referent::Node(node) => {
                if let Some(resource) = program.resource(node) {
                    self.check_use(resource, &reference.steps[used..], span, context);
                }
                return Some(node).filter(|_| !(context.is_provisioner && node == self.node));
            }
            Referent::Output { node, .. } => {
                if let Task::Output(output) = &program.nodes[node].task
                    && let Some(why) = &output.deprecated
                {
                    let summary = format!("Output {:?} is deprecated", output.name);
                    self.diagnostics
                        .push(Diagnostic::warning(Code::Deprecated, summary, why).at(span));
                }
                return Some(node);
            }
            _ => return None,
        };
        self.error("Invalid reference", misplaced.into(), span);
        None
    }

    /// Whether `reference` names a block that got no node, and so has been reported already.
    fn is_broken_resource(&self, reference: &Traversal, context: Context<'_>) -> bool {
        let steps = [Step::Attr(reference.root.clone())].into_iter().chain(reference.steps.clone());
        let steps: Vec<_> = steps.collect();
        let declared = &self.program.configuration.modules()[context.module].module.resources;
        [2, 3].into_iter().any(|length| {
            let target =
                steps.get(..length).and_then(|s| trueform_state::Target::from_steps(s).ok());
            target
                .and_then(|target| target.resource)
                .is_some_and(|(name, _)| declared.contains_key(&name))
        })
    }

    fn check_use(&mut self, used: &ResourceNode<'_>, rest: &[Step], span: &Span, at: Context<'_>) {
        let name = &used.config.name;
        if let Some(check) = used.config.check.as_ref().filter(|check| at.check != Some(check)) {
            let detail = format!("{name} belongs to check {check:?}, and is visible only there.");
            return self.error("Invalid reference", detail, span);
        }
        match (&used.config.repetition, rest) {
            (Repetition::Single, [step @ Step::Attr(_), ..]) => {
                self.check_attribute(used, Some(step), span);
            }
            (Repetition::Count(_) | Repetition::ForEach(_), [Step::Attr(attribute), ..]) => {
                let detail = format!(
                    "{name} has many instances. Choose one, as in {name}[KEY].{attribute}."
                );
                self.error("Missing instance key", detail, span);
            }
            (Repetition::Count(_) | Repetition::ForEach(_), [_, step @ Step::Attr(_), ..]) => {
                self.check_attribute(used, Some(step), span);
            }
            _ => {}
        }
    }

    fn check_attribute(&mut self, resource: &ResourceNode<'_>, step: Option<&Step>, span: &Span) {
        if let Some(members) = resource.schema.block.ty().attributes()
            && let Some(name) = step.and_then(Step::name).filter(|name| !members.contains(name))
        {
            let (kind, hint) =
                (&resource.config.name.type_name, did_you_mean(name, members.keys()));
            let detail = format!("{kind} has no attribute named {name:?}.{hint}");
            self.error("Unsupported attribute", detail, span);
        }
    }

    fn error(&mut self, summary: &str, detail: String, span: &Span) {
        self.diagnostics.push(Diagnostic::error(Code::InvalidReference, summary, detail).at(span));
    }
}

fn index_exprs(parts: &[PathPart]) -> impl Iterator<Item = &Expr> {
    parts.iter().filter_map(|part| match part {
        PathPart::Index(expr) => Some(expr),
        PathPart::Attr(_) => None,
    })
}
