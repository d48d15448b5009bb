//! Internal to trueform: finding and fetching providers and modules, and the files that record
//! what is installed.
//!
//! The data directory, the plugin cache, the CLI configuration and the lock file are shared with
//! Terraform and OpenTofu. Nothing here plans.

mod archive;
mod constraints;
mod files;
mod hash;
mod hosts;
mod lock_file;
mod login;
mod modules;
mod network;
mod oci;
mod parallel;
mod paths;
mod platform;
mod providers;
mod settings;

pub use constraints::{ConstraintError, Constraints};
pub use hosts::{OPENTOFU_HOST, belongs_to_opentofu, parse_host};
pub use lock_file::{LOCK_FILE, LockFile, Locked};
pub use login::{Authorization, LoginMethod, OAuthClient, TokenPage};
pub use modules::{ModuleInstaller, ModuleManifest, ModuleRecord, ModuleRequest, copy_module};
pub use network::{Event, Network, Service};
pub use platform::{Platform, PlatformError};
pub use providers::{Catalog, InstallOptions, Installation, Program, Requirement, Requirements};
pub use semver::Version;
pub use settings::{Settings, TokenKeeper, token_variable_name};
