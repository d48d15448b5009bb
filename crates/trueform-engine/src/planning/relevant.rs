//! The attributes of resources that a plan's changes are made from, however indirectly.
//!
//! The search reads the configuration, and evaluates nothing. It finds what Terraform finds, which
//! the scenarios `json-relevant-*` show: that is less than all, and may name an instance that does
//! not exist.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use trueform_config::{Builtin, ModuleId, Resolved};
use trueform_lang::{Expr, Traversal};
use trueform_state::{InstanceAddress, InstanceKey, ModuleAddress};
use trueform_value::{Path, Step, Text, Type};

use crate::plan::{Action, Change, OutputChange, RelevantAttribute};
use crate::program::{NodeId, Program, Referent, ResourceNode, Task};
use crate::walk::Walk;

/// In the order of the resources, and then of the paths.
pub(super) fn attributes(
    walk: &Walk<'_>,
    changes: &[Change],
    outputs: &[OutputChange],
) -> Vec<RelevantAttribute> {
    let program = walk.program;
    let mut search = Search::new(program);
    for change in changes.iter().filter(|change| change.action != Action::NoOp) {
        let instance = &change.address.instance;
        if let Some(node) = program.node_of_instance(instance) {
            search.follow(instance.module.clone(), Part::Whole(node));
        }
    }

    let changed = outputs.iter().filter(|output| output.action != Action::NoOp);
    let changed: HashSet<_> = changed.map(|output| &output.name).collect();
    for (node, block) in program.nodes.iter_enumerated() {
        let Task::Output(output) = &block.task else { continue };
        if block.module == ModuleId::ROOT {
            if changed.contains(&output.name) {
                search.follow(ModuleAddress::default(), Part::Whole(node));
            }
        } else if !output.ephemeral {
            // No state holds the outputs of a called module, so each is new unless it is null.
            for (module, value) in walk.evaluator.modules.values_of(program, node) {
                if !value.is_null() {
                    search.follow(module, Part::Whole(node));
                }
            }
        }
    }
    search.finish()
}

/// Some of the expressions of one node.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    /// The value of a variable, a local or an output, or all the arguments of a resource.
    Whole(NodeId),
    /// One argument of a resource, or its nested blocks of one type.
    Member(NodeId, Text),
    /// The `count` or `for_each` of a resource.
    Repetition(NodeId),
    /// Every output of the instance with this key of the call at this node.
    Outputs(NodeId, InstanceKey),
}

/// Where one reference leads. It holds for every instance of the module that it is written in.
enum Lead {
    /// To more expressions of the same module.
    Beside(Part),
    /// To an output of the instance with this key of the call of this name.
    Output(Text, InstanceKey, NodeId),
    /// To part of an instance of the resource at this node.
    Attribute(NodeId, InstanceKey, Path),
}

struct Search<'a> {
    program: &'a Program<'a>,
    pending: Vec<(ModuleAddress, Part)>,
    seen: HashSet<(ModuleAddress, Part)>,
    leads: HashMap<Part, Rc<[Lead]>>,
    found: Vec<RelevantAttribute>,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        Self {
            program,
            pending: Vec::new(),
            seen: HashSet::default(),
            leads: HashMap::default(),
            found: Vec::new(),
        }
    }

    fn follow(&mut self, module: ModuleAddress, part: Part) {
        if self.seen.insert((module.clone(), part.clone())) {
            self.pending.push((module, part));
        }
    }

    fn finish(mut self) -> Vec<RelevantAttribute> {
        while let Some((module, part)) = self.pending.pop() {
            self.visit(module, part);
        }
        self.found.sort_by(|a, b| a.resource.cmp(&b.resource).then_with(|| a.path.order(&b.path)));
        self.found.dedup();
        self.found
    }

    fn visit(&mut self, mut module: ModuleAddress, part: Part) {
        let program = self.program;
        // A variable's expression is an argument, and stands in the caller.
        if let Part::Whole(node) = part
            && let Task::Variable(_) = program.nodes[node].task
            && let Some((_, caller)) = module.steps().split_last()
        {
            module = caller.iter().cloned().collect();
        }
        let leads = self.leads.entry(part).or_insert_with_key(|part| leads(program, part)).clone();
        for lead in leads.iter() {
            match lead {
                Lead::Beside(part) => self.follow(module.clone(), part.clone()),
                Lead::Output(call, key, node) => {
                    self.follow(module.child(call.clone(), key.clone()), Part::Whole(*node));
                }
                Lead::Attribute(node, key, path) => {
                    let Some(block) = program.block(*node) else { continue };
                    let resource = InstanceAddress {
                        module: module.clone(),
                        resource: block.resource.clone(),
                        key: key.clone(),
                    };
                    self.found.push(RelevantAttribute { resource, path: path.clone() });
                }
            }
        }
    }
}

/// Where the references in `part` lead.
fn leads(program: &Program<'_>, part: &Part) -> Rc<[Lead]> {
    let (Part::Whole(node)
    | Part::Member(node, _)
    | Part::Repetition(node)
    | Part::Outputs(node, _)) = *part;
    let mut module = program.nodes[node].module;
    let mut references = Vec::new();
    let mut read = |expr: &Expr, iterators: &[Text]| {
        references.extend(expr.references().into_iter().filter(|it| !iterators.contains(&it.root)));
    };
    match (&program.nodes[node].task, part) {
        (Task::Resource(resource), Part::Whole(_)) => resource.template.visit(&mut read),
        (Task::Resource(resource), Part::Member(_, name)) => {
            resource.template.visit_member(name, &mut read);
        }
        (Task::Resource(resource), Part::Repetition(_)) => {
            if let Some(expr) = resource.config.repetition.expr() {
                read(expr, &[]);
            }
        }
        (Task::Gather(call, called), Part::Outputs(_, key)) => {
            let lead = |(_, output)| Lead::Output(call.name.clone(), key.clone(), output);
            return program.outputs(*called).map(lead).collect();
        }
        (Task::Local(local), _) => read(&local.value, &[]),
        (Task::Output(output), _) => read(&output.value, &[]),
        (Task::Variable(variable), _) => {
            if let Some(caller) = &program.configuration.modules()[module].caller
                && let Some(argument) = caller.call.arguments.get(&variable.name)
            {
                module = caller.module;
                read(&argument.value, &[]);
            }
        }
        _ => {}
    }
    references.iter().flat_map(|reference| leads_of(program, module, node, reference)).collect()
}

/// Where `reference` leads, which is written in `module` and belongs to `owner`.
fn leads_of(
    program: &Program<'_>,
    module: ModuleId,
    owner: NodeId,
    reference: &Traversal,
) -> Vec<Lead> {
    let Ok(Resolved { referent, rest }) = program.resolve(module, reference) else {
        return Vec::new();
    };
    match referent {
        Referent::Node(node) => match &program.nodes[node].task {
            Task::Resource(resource) => resource_leads(node, resource, rest),
            Task::Gather(..) => vec![Lead::Beside(Part::Outputs(node, split_key(rest).0))],
            _ => vec![Lead::Beside(Part::Whole(node))],
        },
        Referent::Output { module: called, key, node } => {
            let call = program.configuration.modules()[called].path.names().last();
            Vec::from_iter(call.map(|call| Lead::Output(call.clone(), key, node)))
        }
        Referent::Builtin(Builtin::CountIndex | Builtin::EachKey | Builtin::EachValue)
            if program.resource(owner).is_some() =>
        {
            vec![Lead::Beside(Part::Repetition(owner))]
        }
        _ => Vec::new(),
    }
}

/// The attribute that `steps` name in a resource, and the arguments that it may be made from.
fn resource_leads(node: NodeId, resource: &ResourceNode<'_>, steps: &[Step]) -> Vec<Lead> {
    let (key, steps) = split_key(steps);
    let schema = &resource.schema.block;
    let mut leads = vec![Lead::Attribute(node, key, typed_prefix(schema.ty(), steps))];
    let [Step::Attr(name), further @ ..] = steps else {
        leads.push(Lead::Beside(Part::Whole(node)));
        return leads;
    };
    match (schema.blocks().get(name), further) {
        // Terraform takes all the blocks of a type for the whole resource, and goes into none.
        (Some(_), []) => leads.push(Lead::Beside(Part::Whole(node))),
        (Some(_), [Step::Index(_), ..]) => {}
        _ => leads.push(Lead::Beside(Part::Member(node, name.clone()))),
    }
    leads
}

/// The instance key that `steps` begin with, if any, and the steps after it.
fn split_key(steps: &[Step]) -> (InstanceKey, &[Step]) {
    match steps {
        [Step::Index(key), rest @ ..] => (InstanceKey::from_value(key).unwrap_or_default(), rest),
        _ => (InstanceKey::None, steps),
    }
}

/// As many of `steps` as the type tells of. So a path ends at an attribute that can hold anything.
fn typed_prefix(mut ty: &Type, steps: &[Step]) -> Path {
    let mut known = Vec::new();
    for step in steps {
        let member = match (ty.attributes(), step.name()) {
            (Some(attributes), Some(name)) => attributes.get(name),
            _ => ty.element(),
        };
        let Some(member) = member else { break };
        known.push(step.clone());
        ty = member;
    }
    known.into_iter().collect()
}
