//! The names that one module declares.

use foldhash::HashMap;
use trueform_state::ResourceName;
use trueform_value::Text;

crate::id_type! {
    /// A [`Symbol`] of one module. They are numbered from zero.
    pub struct SymbolId;
}

/// Something in a module that has a name and a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A `variable` block.
    Variable(Text),
    /// A member of a `locals` block.
    Local(Text),
    /// An `output` block.
    Output(Text),
    /// A `check` block.
    Check(Text),
    /// A `resource`, `data` or `ephemeral` block.
    Resource(ResourceName),
}

/// The symbol table of one module.
#[derive(Debug, Default)]
pub struct Symbols(HashMap<Symbol, SymbolId>);

impl Symbols {
    /// The id of `symbol`, if the module declares it.
    pub fn get(&self, symbol: &Symbol) -> Option<SymbolId> {
        self.0.get(symbol).copied()
    }

    /// How many symbols there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn declare(&mut self, symbol: Symbol) {
        let next = SymbolId::from(self.0.len());
        self.0.entry(symbol).or_insert(next);
    }
}
