//! Tests of values through their public interface. Conversion and unification are also held to
//! Terraform's results by the language's conformance cases.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod codecs;
mod conversion;
mod marks;
mod numbers;
mod positions;
