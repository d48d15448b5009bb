#![doc = include_str!("overview.md")]

mod change;
mod context;
mod data;
#[doc(hidden)]
pub mod derive_support;
mod error;
#[cfg(feature = "http")]
pub mod http;
mod json;
mod kinds;
mod lifecycle;
mod location;
mod lookup;
mod operation;
mod planning;
mod provider;
#[cfg(feature = "http")]
pub mod rest;
mod runtime;
mod schema;
mod secrets;
mod sync;
#[doc(hidden)]
pub mod test_support;
#[cfg(feature = "tls")]
pub mod tls;
pub mod untyped;
mod value;
mod wire;

pub use change::Change;
pub use context::{Context, Lock};
pub use data::{Base64, Email, Hostname, HttpUrl, MacAddress, Regex, Url, Uuid, validate};
pub use data::{
    Data, Enum, Input, Json, Local, Network, Object, Secret, Textual, Unreadable, WriteOnly,
};
pub use error::{Error, ErrorKind, Result};
pub use json::Exposed;
pub use kinds::{Action, DataSource, Ephemeral, Function, Listing, Page};
pub use lifecycle::{Created, Found, Lifecycle, Resource};
pub use planning::hook::{Attr, Plan, Planned};
pub use provider::Provider;
#[doc = include_str!("options.md")]
pub use trueform_derive::Resource;
pub use trueform_derive::{Enum, Object};
pub use value::{Number, Value};
