//! Finding a storage account in Azure, and signing in to it.

mod access;
mod account;
mod certificate;
mod cli;
mod cloud;
mod federation;
mod options;
mod principal;
mod web;

pub use access::Access;
pub use account::Account;
pub use options::{AccountOptions, PrincipalOptions, Supplied};
