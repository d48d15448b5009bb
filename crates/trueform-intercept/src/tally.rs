//! What came of a fault, in numbers that give nothing away.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::{Exchange, Pattern};

/// What a proxy has seen since it was last reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// All requests.
    pub requests: usize,
    /// Those that the fault hit.
    pub disturbed: usize,
    /// How often the API carried out the write that was hit, that time or later.
    pub written: usize,
    /// How many different ids it gave in answer to those.
    pub ids: usize,
    /// All the `DELETE`s that it carried out.
    pub deleted: usize,
}

impl Tally {
    pub(crate) fn of(exchanges: &[Arc<Exchange>], target: Option<&Pattern>) -> Self {
        let count = |is_it: fn(&Exchange) -> bool| exchanges.iter().filter(|it| is_it(it)).count();
        let since_hit = exchanges.iter().skip_while(|it| !it.is_disturbed);
        let repeats = since_hit
            .filter(|it| it.has_written() && target.is_some_and(|at| at.matches(&it.request)));
        Self {
            requests: exchanges.len(),
            disturbed: count(|it| it.is_disturbed),
            written: repeats.clone().count(),
            ids: repeats.filter_map(|it| it.id()).collect::<BTreeSet<_>>().len(),
            deleted: count(Exchange::has_deleted),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requests, disturbed, written, ids, deleted } = self;
        write!(
            f,
            "requests={requests} disturbed={disturbed} written={written} ids={ids} deleted={deleted}"
        )
    }
}
