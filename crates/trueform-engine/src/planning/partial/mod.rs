//! What `-target` and `-exclude` add to a plan, so that it harms nothing that it leaves out.

mod in_use;
mod moves;
mod reuse;
mod unmatched;
mod users;

pub(super) use in_use::settle_targeted_deletes;
pub(super) use moves::{put_back, take_unrelated_moves};
pub(super) use unmatched::unmatched_addresses;
