//! The token of each registry or mirror, and the passwords in `.netrc`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trueform_os::Environment;
use trueform_os::user::netrc_file;
use trueform_value::Diagnostic;

use super::helper::Helper;
use super::syntax::{Fault, Item};
use crate::hosts::normal_host;

/// It has no `Debug`, so that no token is printed by accident.
#[derive(Default)]
pub(crate) struct Credentials {
    /// Tokens that the caller has given, which come before any other.
    pub(super) overrides: BTreeMap<String, String>,
    tokens: BTreeMap<String, String>,
    /// The files that have a `credentials` block for each host.
    files: BTreeMap<String, Vec<PathBuf>>,
    pub(super) helper: Option<Helper>,
}

impl Credentials {
    /// Gives the settings that it does not know.
    pub(super) fn add_tokens<'a>(
        &mut self,
        block: &'a Item,
        file: &Path,
    ) -> Result<Vec<&'a Item>, Fault> {
        let mut unknown = Vec::new();
        for host in block.items()? {
            if let Some(token) = sole_setting(host, "token", &mut unknown)? {
                let host = normal_host(&host.name);
                self.files.entry(host.clone()).or_default().push(file.into());
                self.tokens.insert(host, token.text()?.into());
            }
        }
        Ok(unknown)
    }

    /// Gives the settings that it does not know.
    pub(super) fn set_helper<'a>(
        &mut self,
        block: &'a Item,
        environment: &Environment,
    ) -> Result<Vec<&'a Item>, Fault> {
        let mut unknown = Vec::new();
        for helper in block.items()? {
            let arguments = sole_setting(helper, "args", &mut unknown)?;
            let arguments = arguments.map(Item::texts).transpose()?.unwrap_or_default();
            if self.helper.replace(Helper::find(environment, &helper.name, arguments)).is_some() {
                return Err(block.fault("may appear only once"));
            }
        }
        Ok(unknown)
    }

    /// An override, or else from the environment, or else a `credentials` block, or else the helper.
    pub(crate) fn token(
        &self,
        environment: &Environment,
        host: &str,
    ) -> Result<Option<String>, Diagnostic> {
        let token = self.overrides.get(host).cloned().or_else(|| token_variable(environment, host));
        if let Some(token) = token.or(self.tokens.get(host).cloned()) {
            return Ok(Some(token));
        }
        match &self.helper {
            Some(helper) if helper.program.is_some() => helper.get(host),
            _ => Ok(None),
        }
    }

    pub(super) fn files_with(&self, host: &str) -> &[PathBuf] {
        self.files.get(host).map_or(&[], Vec::as_slice)
    }

    /// `USER:PASSWORD`, from the entry for `host` in the user's `.netrc`.
    pub(crate) fn login(environment: &Environment, host: &str) -> Option<String> {
        let path = environment.get("NETRC").map(PathBuf::from).or_else(|| netrc_file(environment));
        let text = std::fs::read_to_string(path?).ok()?;
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        let start = words.windows(2).position(|pair| pair == ["machine", host])? + 2;
        let entry = words[start..]
            .chunks_exact(2)
            .take_while(|it| !["machine", "default"].contains(&it[0]));
        let field = |name| entry.clone().find(|pair| pair[0] == name).map(|pair| pair[1]);
        Some(format!("{}:{}", field("login").unwrap_or_default(), field("password")?))
    }
}

/// The setting `name` of a block. Those with other names are added to `others`.
fn sole_setting<'a>(
    block: &'a Item,
    name: &str,
    others: &mut Vec<&'a Item>,
) -> Result<Option<&'a Item>, Fault> {
    let settings = block.items()?;
    others.extend(settings.iter().copied().filter(|setting| setting.name != name));
    Ok(settings.into_iter().find(|setting| setting.name == name))
}

/// The value of `TF_TOKEN_` and the host's name, with `_` for a dot and `__` for a dash.
pub(super) fn token_variable(environment: &Environment, host: &str) -> Option<String> {
    let is_for_host = |name: &str| {
        let Some(spelt) = name.strip_prefix("TF_TOKEN_") else { return false };
        spelt.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host)
    };
    let variables = environment.variables.iter();
    let mut texts = variables.filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
    texts.rfind(|(name, _)| is_for_host(name)).map(|(_, token)| token.into())
}

/// The name of the variable that holds the token of `host`.
pub fn token_variable_name(host: &str) -> String {
    format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"))
}
