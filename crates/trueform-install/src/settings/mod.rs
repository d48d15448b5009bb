//! The CLI configuration, such as `~/.terraformrc`, and the variables that override it.

mod credentials;
mod helper;
mod keeping;
mod oci_blocks;
mod oci_logins;
mod rules;
mod syntax;
mod tuning;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use regex_lite::{Captures, Regex};
use trueform_os::{Environment, user};
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

pub(crate) use self::credentials::Credentials;
pub use self::credentials::token_variable_name;
pub use self::keeping::TokenKeeper;
pub(crate) use self::oci_logins::Login;
use self::oci_logins::Logins;
use self::rules::Pattern;
pub(crate) use self::rules::{Method, Rule};
use self::syntax::{Fault, Item};
use self::tuning::Tuning;
use crate::hosts::normal_host;

/// Each names the only file to read.
const CONFIG_VARIABLES: [&str; 2] = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"];
/// They turn off requests that trueform never makes.
const NEEDLESS: [&str; 2] = ["disable_checkpoint", "disable_checkpoint_signature"];

/// Where this user gets providers and modules.
#[derive(Default)]
pub struct Settings {
    pub(crate) environment: Environment,
    /// What `provider_installation` lists, if there is such a block.
    pub(crate) rules: Option<Vec<Rule>>,
    overrides: Vec<(Pattern, PathBuf)>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) cache_may_break_lock: bool,
    pub(crate) credentials: Credentials,
    pub(crate) oci_logins: Logins,
    pub(crate) tuning: Tuning,
    /// The URL of each service of the hosts that have a `host` block.
    pub(crate) services: BTreeMap<String, BTreeMap<String, String>>,
    /// What was found but cannot be used. Only a command that installs need report it, and an
    /// error here must stop that command.
    pub remarks: Diagnostics,
}

impl Settings {
    /// Reads the user's files and variables. The name of such a file starts from where the user is,
    /// and that of a cache or a mirror from `folder`, which is the root module's.
    pub fn load(environment: &Environment, folder: &Path) -> Result<Self, Diagnostic> {
        let mut settings = Self { environment: environment.clone(), ..Self::default() };
        for path in files(environment) {
            match fs::read_to_string(environment.working_dir.join(&path)) {
                Ok(text) => settings.add(&text, &path)?,
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    let detail = format!("{} does not exist.", path.display());
                    settings.warn("No CLI configuration", detail);
                }
                Err(error) => return Err(file_error(&path, error)),
            }
        }
        if let Some(cache) = environment.get("TF_PLUGIN_CACHE_DIR") {
            settings.cache = Some(cache.into());
        }
        settings.resolve_paths(folder);
        if let Some(absent) = settings.cache.take_if(|cache| !cache.is_dir()) {
            let detail = format!("{} is not a directory. Make it, to use it.", absent.display());
            settings.warn("The plugin cache is not used", detail);
        }
        if let Some(absent) = settings.credentials.helper.as_ref().filter(|it| it.program.is_none())
        {
            let detail =
                format!("{} gives no tokens, since {}.", absent.name, helper::NOT_INSTALLED);
            settings.warn("The credentials helper is not used", detail);
        }
        let may_break_lock = environment.get("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE");
        settings.cache_may_break_lock |= may_break_lock.is_some_and(|value| value != "0");
        settings.tuning = Tuning::from_environment(environment, &mut settings.remarks);
        Ok(settings)
    }

    /// Makes `token` that of `host`, in place of any other. It goes only where a host's token may.
    pub fn set_token(&mut self, host: &str, token: &str) {
        self.credentials.overrides.insert(normal_host(host), token.into());
    }

    fn resolve_paths(&mut self, folder: &Path) {
        if let Some(cache) = &mut self.cache {
            *cache = folder.join(&cache);
        }
        for rule in self.rules.iter_mut().flatten() {
            if let Method::FilesystemMirror(mirror) = &mut rule.method {
                *mirror = folder.join(&mirror);
            }
        }
    }

    fn warn(&mut self, summary: &str, detail: String) {
        self.remarks.push(Diagnostic::warning(Code::Setting, summary, detail));
    }

    /// The folder that `dev_overrides` names for a provider.
    pub fn development_override(&self, source: &ProviderSource) -> Option<&Path> {
        let mut overrides = self.overrides.iter();
        overrides.find(|(pattern, _)| pattern.matches(source)).map(|(_, folder)| folder.as_path())
    }

    fn add(&mut self, text: &str, path: &Path) -> Result<(), Diagnostic> {
        let explain = |Fault { line, cause }| format!("{}:{line}: {cause}.", path.display());
        let invalid =
            |fault| Diagnostic::error(Code::Setting, "Invalid CLI configuration", explain(fault));
        for item in syntax::parse(text).map_err(invalid)? {
            if item.name == "provider_installation" {
                let unusable = self.set_installation(&item).map_err(invalid)?;
                self.remarks.extend(unusable.into_iter().map(invalid));
                continue;
            }
            // The file is shared with other tools, which have settings of their own.
            for unknown in self.apply(&item, path).map_err(invalid)? {
                let detail = explain(unknown.fault("means nothing to trueform"));
                self.warn("Unused CLI setting", detail);
            }
        }
        Ok(())
    }

    /// Gives the settings that we do not know: `item` itself, or some inside it.
    fn apply<'a>(&mut self, item: &'a Item, path: &Path) -> Result<Vec<&'a Item>, Fault> {
        match item.name.as_str() {
            "plugin_cache_dir" => {
                self.cache = Some(expand_variables(&self.environment, item.text()?).into());
            }
            "plugin_cache_may_break_dependency_lock_file" => {
                self.cache_may_break_lock =
                    item.text()?.parse().map_err(|_| item.fault("must be true or false"))?;
            }
            "credentials" => return self.credentials.add_tokens(item, path),
            "credentials_helper" => return self.credentials.set_helper(item, &self.environment),
            "host" => item.items()?.into_iter().try_for_each(|host| self.add_host(host))?,
            "oci_credentials" => oci_blocks::add_logins(&mut self.oci_logins, item)?,
            "oci_default_credentials" => oci_blocks::set_defaults(&mut self.oci_logins, item)?,
            other if NEEDLESS.contains(&other) => {}
            _ => return Ok(vec![item]),
        }
        Ok(Vec::new())
    }

    fn add_host(&mut self, host: &Item) -> Result<(), Fault> {
        let services = self.services.entry(normal_host(&host.name)).or_default();
        for setting in host.items()? {
            if setting.name != "services" {
                return Err(setting.fault("is not a setting of a host"));
            }
            // The services that are described by an object, such as login, are not ours.
            let urls = setting.items()?.into_iter();
            services.extend(urls.filter_map(|it| Some((it.name.clone(), it.text().ok()?.into()))));
        }
        Ok(())
    }

    /// Gives the faults in its methods, which do not matter once everything is installed.
    fn set_installation(&mut self, block: &Item) -> Result<Vec<Fault>, Fault> {
        let mut rules = Vec::new();
        let mut faults = Vec::new();
        for method in block.items()? {
            if method.name != "dev_overrides" {
                match Rule::read(method) {
                    Ok(rule) => rules.push(rule),
                    Err(fault) => faults.push(fault),
                }
                continue;
            }
            for entry in method.items()? {
                self.overrides.push((Pattern::read(&entry.name, entry)?, entry.text()?.into()));
            }
        }
        if self.rules.is_some() {
            return Err(block.fault("may appear only once"));
        }
        self.rules = Some(rules);
        Ok(faults)
    }
}

/// The one file that the environment names, or else the user's own.
fn files(environment: &Environment) -> Vec<PathBuf> {
    if let Some(named) = CONFIG_VARIABLES.iter().find_map(|variable| environment.get(variable)) {
        return vec![named.into()];
    }
    let main = user::cli_config_files(environment);
    let folder = user::cli_config_folder(environment).and_then(|folder| fs::read_dir(folder).ok());
    let entries = folder.into_iter().flatten().flatten();
    let mut others: Vec<_> = entries.map(|entry| entry.path()).collect();
    others.retain(|path| path.to_string_lossy().trim_end_matches(".json").ends_with(".tfrc"));
    others.sort();
    main.into_iter().find(|path| path.exists()).into_iter().chain(others).collect()
}

/// Replaces `$NAME` and `${NAME}`.
fn expand_variables(environment: &Environment, text: &str) -> String {
    let value = |found: &Captures<'_>| {
        environment.get(found[0].trim_matches(['$', '{', '}'])).unwrap_or_default()
    };
    Regex::new(r"\$(\w+|\{\w+\})").map_or(text.into(), |it| it.replace_all(text, value).into())
}
