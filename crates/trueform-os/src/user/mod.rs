//! The user, and where Terraform and OpenTofu keep the user's files on this system.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

use std::path::PathBuf;

use crate::Environment;

/// Who is running this, as `user@host`. A part that is not known is empty.
pub fn name_at_host() -> String {
    sys::name_at_host()
}

/// The home folder, if the environment names one.
pub fn home(environment: &Environment) -> Option<PathBuf> {
    folder_in(environment, sys::HOME_VARIABLE)
}

/// Where the main CLI configuration may be. The first that exists is used.
pub fn cli_config_files(environment: &Environment) -> Vec<PathBuf> {
    sys::cli_config_files(environment)
}

/// The folder of further CLI configuration, credentials and plugins, such as `~/.terraform.d`.
pub fn cli_config_folder(environment: &Environment) -> Option<PathBuf> {
    sys::cli_config_folder(environment)
}

/// The folders that are searched for providers and credentials helpers, in order.
pub fn plugin_folders(environment: &Environment) -> Vec<PathBuf> {
    let own = cli_config_folder(environment).map(|folder| folder.join("plugins"));
    own.into_iter().chain(sys::other_plugin_folders(environment)).collect()
}

/// The usual place of the user's netrc file.
pub fn netrc_file(environment: &Environment) -> Option<PathBuf> {
    Some(home(environment)?.join(sys::NETRC_NAME))
}

/// The folder of the user's certificates for PostgreSQL.
pub fn postgres_folder(environment: &Environment) -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(folder_in(environment, "APPDATA")?.join("postgresql"));
    }
    Some(home(environment)?.join(".postgresql"))
}

/// The usual place of the user's passwords for PostgreSQL.
pub fn postgres_password_file(environment: &Environment) -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(postgres_folder(environment)?.join("pgpass.conf"));
    }
    Some(home(environment)?.join(".pgpass"))
}

/// The folder that an environment variable names, unless it is unset or empty.
fn folder_in(environment: &Environment, variable: &str) -> Option<PathBuf> {
    environment.get_os(variable).map(PathBuf::from)
}
