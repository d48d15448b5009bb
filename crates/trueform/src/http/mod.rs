//! A client for a JSON API, with the feature `http`.
//!
//! ```
//! use trueform::http::{Client, Paging};
//! use trueform::{Found, Result, Secret, Value};
//!
//! fn connect(token: &Secret<String>) -> Result<Client> {
//!     let api = Client::builder("https://api.example.com/v1").bearer(token);
//!     api.paging(Paging::numbered("page")).concurrency(4).build()
//! }
//!
//! async fn queue(api: &Client, name: &str) -> Result<Found<Value>> {
//!     api.get("/queues/{}").arg(name).found().await
//! }
//! ```
//!
//! The client repeats a request itself where that is safe, and no error of its own makes the SDK
//! repeat a whole create. [`rest`](crate::rest) makes the requests of an ordinary resource.

mod client;
mod credentials;
mod error;
mod exchange;
mod outgoing;
mod pace;
mod paging;
pub(crate) mod path;
mod reply;
mod request;
mod tries;

pub use client::{Builder, Client};
pub use error::HttpError;
pub use paging::{Pages, Paging};
pub use reply::Reply;
pub use request::Request;
