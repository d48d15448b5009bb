//! What one `moved` block means.

use trueform_config::{Configuration, Moved, Repetition};
use trueform_state::{BlockAddress, InstanceAddress, InstanceKey, ModulePath, Target};
use trueform_value::{Code, Diagnostic, Text};

use super::patterns::{Pattern, PatternStep, overlap};

/// One block, in one use of its module. It applies in every instance of that module.
#[derive(Clone)]
pub(super) struct Move<'c> {
    module: &'c ModulePath,
    pub(super) block: &'c Moved,
    /// What `from` matches, as seen from the root.
    pub(super) source: Pattern,
    /// What `to` matches, likewise.
    pub(super) target: Pattern,
}

/// What a block moves in one piece.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Instance,
    /// Every instance of a resource, in one instance of its module.
    Resource,
    /// One instance of a module, without the modules that it calls.
    Module,
}

impl Unit {
    pub(super) fn holds_both(self, one: &InstanceAddress, other: &InstanceAddress) -> bool {
        match self {
            Self::Instance => one == other,
            Self::Resource => one.module == other.module && one.resource == other.resource,
            Self::Module => one.module == other.module,
        }
    }
}

impl<'c> Move<'c> {
    pub(super) fn new(module: &'c ModulePath, block: &'c Moved) -> Self {
        let source = pattern(module, block, &block.from);
        let target = pattern(module, block, &block.to);
        Self { module, block, source, target }
    }

    /// Whether both its ends lie inside what `outer` moves.
    pub(super) fn is_inside(&self, outer: &Move<'_>) -> bool {
        let meets_both_ends = |end| overlap(end, &outer.source) && overlap(end, &outer.target);
        self.source.len() > outer.source.len()
            && meets_both_ends(&self.source)
            && meets_both_ends(&self.target)
    }

    /// Where this move takes `instance`, if it applies to it.
    pub(super) fn destination(&self, instance: &InstanceAddress) -> Option<InstanceAddress> {
        let Moved { from, to, .. } = self.block;
        let is_whole = is_whole(self.block);
        let (outer, inner) = instance.module.steps().split_at_checked(self.module.names().len())?;
        if !outer.iter().map(|(name, _)| name).eq(self.module.names()) {
            return None;
        }
        let mut module: Vec<(Text, InstanceKey)> = [outer, to.module.steps()].concat();

        if let (Some((old_name, old_key)), Some((new_name, new_key))) =
            (&from.resource, &to.resource)
        {
            let is_same_block = *old_name == instance.resource && inner == from.module.steps();
            if !is_same_block || !(is_whole || *old_key == instance.key) {
                return None;
            }
            return Some(InstanceAddress {
                module: module.into_iter().collect(),
                resource: new_name.clone(),
                key: if is_whole { instance.key.clone() } else { new_key.clone() },
            });
        }

        let ((old_name, old_key), path) = from.module.steps().split_last()?;
        let ((name, key), deeper) = inner.strip_prefix(path)?.split_first()?;
        if name != old_name || !(is_whole || key == old_key) {
            return None;
        }
        if is_whole {
            let (_, new_key) = module.last_mut()?;
            *new_key = key.clone();
        }
        module.extend_from_slice(deeper);
        Some(InstanceAddress { module: module.into_iter().collect(), ..instance.clone() })
    }

    /// Whether the block that `from` names is still there, as far as that shows without keys.
    pub(super) fn source_is_declared(&self, configuration: &Configuration) -> bool {
        let from = &self.block.from;
        let Some(module) = configuration.find(&self.path_of(from)) else { return false };
        let used = &configuration.modules()[module];
        let repetition = match &from.resource {
            Some((name, _)) => used.module.resources.get(name).map(|block| &block.repetition),
            None => used.caller.as_ref().map(|caller| &caller.call.repetition),
        };
        let Some(repetition) = repetition else { return false };
        let has_module_key = from.module.steps().iter().any(|(_, key)| !key.is_none());
        let is_single = matches!(repetition, Repetition::Single) && last_key(from).is_none();
        !has_module_key && (is_whole(self.block) || is_single)
    }

    pub(super) fn unit(&self) -> Unit {
        match self.block.from.resource {
            None => Unit::Module,
            Some(_) if is_whole(self.block) => Unit::Resource,
            Some(_) => Unit::Instance,
        }
    }

    /// The resources at either end. A move of a module has none.
    pub(super) fn resources(&self) -> Vec<BlockAddress> {
        let block_of = |end: &Target| {
            let (resource, _) = end.resource.clone()?;
            Some(BlockAddress { module: self.path_of(end), resource })
        };
        [&self.block.from, &self.block.to].into_iter().filter_map(block_of).collect()
    }

    /// The module of one end, as seen from the root.
    fn path_of(&self, end: &Target) -> ModulePath {
        self.module.names().iter().chain(end.module.path().names()).cloned().collect()
    }

    pub(super) fn invalid(&self, detail: String) -> Diagnostic {
        Diagnostic::error(Code::Move, "Invalid move", detail).at(&self.block.span)
    }

    pub(super) fn still_declared(&self) -> Diagnostic {
        self.invalid(format!(
            "{} is still declared, so it would be created anew. Take it out of the configuration, \
             or delete this block.",
            self.block.from
        ))
    }
}

/// Whether a block moves every instance and keeps its key, rather than naming one instance.
fn is_whole(block: &Moved) -> bool {
    last_key(&block.from).is_none() && last_key(&block.to).is_none()
}

fn last_key(end: &Target) -> &InstanceKey {
    match (&end.resource, end.module.steps().last()) {
        (Some((_, key)), _) | (None, Some((_, key))) => key,
        (None, None) => &InstanceKey::None,
    }
}

/// What one `end` of a `block` in `module` matches.
fn pattern(module: &ModulePath, block: &Moved, end: &Target) -> Pattern {
    let outer = module.names().iter().map(|name| PatternStep { name: name.to_string(), key: None });
    let calls = end.module.steps().iter().map(|(name, key)| PatternStep::exact(name, key));
    let resource = end.resource.iter().map(|(name, key)| PatternStep::exact(name, key));
    let mut pattern: Pattern = outer.chain(calls).chain(resource).collect();
    if is_whole(block)
        && let Some(last) = pattern.last_mut()
    {
        last.key = None;
    }
    pattern
}
