use std::env;
use std::path::PathBuf;

use nix::unistd::{Uid, User, gethostname};

use super::{folder_in, home};
use crate::Environment;

pub(super) const HOME_VARIABLE: &str = "HOME";
pub(super) const NETRC_NAME: &str = ".netrc";

pub(super) fn name_at_host() -> String {
    let user = User::from_uid(Uid::current()).ok().flatten().map(|user| user.name);
    let host = gethostname().unwrap_or_default();
    format!("{}@{}", user.unwrap_or_default(), host.display())
}

pub(super) fn cli_config_files(environment: &Environment) -> Vec<PathBuf> {
    let Some(home) = home(environment) else { return Vec::new() };
    let config = folder_in(environment, "XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    vec![home.join(".terraformrc"), home.join(".tofurc"), config.join("opentofu/tofurc")]
}

pub(super) fn cli_config_folder(environment: &Environment) -> Option<PathBuf> {
    Some(home(environment)?.join(".terraform.d"))
}

pub(super) fn other_plugin_folders(environment: &Environment) -> Vec<PathBuf> {
    if cfg!(target_os = "macos") {
        macos_plugin_folders(environment)
    } else {
        xdg_plugin_folders(environment)
    }
}

fn macos_plugin_folders(environment: &Environment) -> Vec<PathBuf> {
    let roots = home(environment).into_iter().chain([PathBuf::from("/")]);
    roots.map(|root| root.join("Library/Application Support/io.terraform/plugins")).collect()
}

fn xdg_plugin_folders(environment: &Environment) -> Vec<PathBuf> {
    let own = folder_in(environment, "XDG_DATA_HOME")
        .or_else(|| Some(home(environment)?.join(".local/share")));
    let shared =
        folder_in(environment, "XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
    let mut folders = Vec::new();
    for data in own.into_iter().chain(env::split_paths(&shared)) {
        folders.push(data.join("terraform/plugins"));
        folders.push(data.join("opentofu/plugins"));
    }
    folders
}
