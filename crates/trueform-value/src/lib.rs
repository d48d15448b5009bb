//! Internal to trueform: the types and values of the Terraform language, and diagnostics.
//!
//! Nothing here does I/O or knows about schemas.

mod code;
mod compound;
mod convert;
mod derived;
mod diagnostic;
mod display;
mod document;
mod fields;
mod identity;
pub mod json;
mod literal;
mod marks;
pub mod msgpack;
mod number;
mod order;
mod path;
mod printable;
mod redaction;
mod shape;
mod source;
mod structure;
mod suggest;
mod types;
mod unify;
mod unknown;
mod used_value;
mod value;

pub use code::Code;
pub use compound::{Compound, Elements, Entries};
pub use convert::{can_convert, convert};
pub use diagnostic::{Diagnostic, Diagnostics, Related, Report, Severity, file_error};
pub use fields::{Fields, Text, normalize};
pub use literal::{Quoted, identifier_length, is_bare_key, is_identifier};
pub use marks::Marks;
pub use number::{Notation, Number, NumberError};
pub use path::{Path, PathError, Step};
pub use printable::{is_printable, write_go_quoted};
pub use redaction::{MASK, Redaction};
pub use source::{BlockExtent, Position, Source, Span};
pub use structure::{Attributes, ObjectType, Structure, TupleType};
pub use suggest::{closest, did_you_mean};
pub use types::Type;
pub use unify::unify;
pub use unknown::{Bound, Refinements, Unknown};
pub use used_value::UsedValue;
pub use value::{Data, Value};
