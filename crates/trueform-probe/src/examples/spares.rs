//! A second object like one that an example refers to, so that the example can move to it.

use trueform_state::{Mode, ResourceName};

use super::{Example, Folder};
use crate::mark::MARK;
use crate::term::{Arguments, Term};

/// An example's arguments, once they refer to a spare in place of its original.
pub(crate) struct Reparented<'a> {
    pub(crate) spare: &'a Example,
    pub(crate) arguments: Arguments,
}

impl Folder {
    /// Copies each block whose name is the run's own, and can change by itself.
    pub(super) fn add_spares(&mut self) {
        let spares = self.blocks.values().flatten().filter_map(spare_of);
        let spares = spares.filter(|spare| !self.blocks.contains_key(&spare.name));
        self.spares = spares.map(|spare| (spare.name.clone(), spare)).collect();
    }

    /// One move for each block that `example` refers to, and that has a spare.
    pub(crate) fn reparentings(&self, example: &Example) -> Vec<Reparented<'_>> {
        let reparented = |parent: &ResourceName| {
            let spare = self.spares.get(&spare_name(parent))?;
            let arguments = redirected(&example.arguments, parent, &spare.name)?;
            Some(Reparented { spare, arguments })
        };
        example.needs.iter().filter_map(reparented).collect()
    }

    /// `example`, with the spares that any of `configs` refers to among its needs.
    pub(crate) fn with_spares(&self, example: &Example, configs: &[&mut Arguments]) -> Example {
        let terms = || configs.iter().flat_map(|arguments| arguments.values());
        let is_used =
            |spare: &&ResourceName| terms().any(|term| attribute_of(term, spare).is_some());
        let spares = self.reparentings(example).into_iter().map(|moved| &moved.spare.name);
        let mut example = example.clone();
        example.needs.extend(spares.filter(is_used).cloned());
        example
    }
}

fn spare_name(original: &ResourceName) -> ResourceName {
    ResourceName { name: format!("{}_spare", original.name).into(), ..original.clone() }
}

/// Its names are longer, since a reproduction has one word for all its objects.
fn spare_of(original: &Example) -> Option<Example> {
    if original.name.mode != Mode::Managed || original.names().next().is_none() {
        return None;
    }
    let mut spare = Example { name: spare_name(&original.name), ..original.clone() };
    for holder in original.names() {
        let name = original.arguments.get(holder)?.as_str()?;
        if !name.contains(MARK) || !original.is_sole_name(holder) {
            return None;
        }
        spare.arguments.insert(holder.clone(), Term::text(name.replace(MARK, &format!("{MARK}s"))));
    }
    Some(spare)
}

/// It is `None` unless `from` is referred to, and only by arguments that are one of its attributes.
fn redirected(arguments: &Arguments, from: &ResourceName, to: &ResourceName) -> Option<Arguments> {
    let address = format!("{from}.");
    let mut moved = arguments.clone();
    for term in moved.values_mut() {
        if let Some(attribute) = attribute_of(term, from) {
            *term = Term::Reference(format!("{to}.{attribute}").into());
        } else if term.references().iter().any(|expression| expression.contains(&address)) {
            return None;
        }
    }
    Some(moved).filter(|moved| moved != arguments)
}

/// The attribute of `block` that `term` is, if it is no more than that.
fn attribute_of<'a>(term: &'a Term, block: &ResourceName) -> Option<&'a str> {
    let Term::Reference(expression) = term else { return None };
    let attribute = expression.strip_prefix(&format!("{block}."))?;
    Some(attribute).filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}
