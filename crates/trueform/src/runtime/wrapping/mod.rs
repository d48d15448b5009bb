//! A provider of two halves: our own types, and a wrapped binary that serves all the others.

mod arguments;
mod binary;
mod halves;
mod handover;
mod offer;
mod router;

pub(crate) use binary::{Logs, Whereabouts};
pub(crate) use router::Router;
