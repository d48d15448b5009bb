use std::env;
use std::path::PathBuf;

use super::folder_in;
use crate::Environment;

pub(super) const HOME_VARIABLE: &str = "USERPROFILE";
pub(super) const NETRC_NAME: &str = "_netrc";

pub(super) fn name_at_host() -> String {
    let variable = |name| env::var(name).unwrap_or_default();
    format!("{}@{}", variable("USERNAME"), variable("COMPUTERNAME"))
}

pub(super) fn cli_config_files(environment: &Environment) -> Vec<PathBuf> {
    let Some(data) = folder_in(environment, "APPDATA") else { return Vec::new() };
    vec![data.join("terraform.rc"), data.join("tofu.rc")]
}

pub(super) fn cli_config_folder(environment: &Environment) -> Option<PathBuf> {
    Some(folder_in(environment, "APPDATA")?.join("terraform.d"))
}

pub(super) fn other_plugin_folders(environment: &Environment) -> Vec<PathBuf> {
    Vec::from_iter(
        folder_in(environment, "APPDATA").map(|data| data.join(r"HashiCorp\Terraform\plugins")),
    )
}
