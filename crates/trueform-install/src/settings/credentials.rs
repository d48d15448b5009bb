//! The token of each registry or mirror, and the passwords in `.netrc`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value as Json;
use trueform_os::path::executable_name;
use trueform_os::user::{netrc_file, plugin_folders};
use trueform_value::{Code, Diagnostic};

use super::syntax::{Fault, Item};
use crate::{Platform, environment};

/// It has no `Debug`, so that no token is printed by accident.
#[derive(Default)]
pub(crate) struct Credentials {
    tokens: BTreeMap<String, String>,
    /// A name, and arguments.
    helper: Option<(String, Vec<String>)>,
}

impl Credentials {
    /// Gives the settings that it does not know.
    pub(super) fn add_tokens<'a>(&mut self, block: &'a Item) -> Result<Vec<&'a Item>, Fault> {
        let mut unknown = Vec::new();
        for host in block.items()? {
            if let Some(token) = sole_setting(host, "token", &mut unknown)? {
                let host = host.name.to_lowercase();
                self.tokens.insert(host.trim_end_matches(":443").into(), token.text()?.into());
            }
        }
        Ok(unknown)
    }

    /// Gives the settings that it does not know.
    pub(super) fn set_helper<'a>(&mut self, block: &'a Item) -> Result<Vec<&'a Item>, Fault> {
        let mut unknown = Vec::new();
        for helper in block.items()? {
            let arguments = sole_setting(helper, "args", &mut unknown)?;
            let arguments = arguments.map(Item::texts).transpose()?.unwrap_or_default();
            if self.helper.replace((helper.name.clone(), arguments)).is_some() {
                return Err(block.fault("may appear only once"));
            }
        }
        Ok(unknown)
    }

    /// From the environment, or else a `credentials` block, or else the helper.
    pub(crate) fn token(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        let from_environment = std::env::vars_os().filter_map(|(name, token)| {
            let named = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-");
            named.replace('_', ".").eq_ignore_ascii_case(host).then(|| token.into_string().ok())?
        });
        match (from_environment.last().or_else(|| self.tokens.get(host).cloned()), &self.helper) {
            (None, Some((name, arguments))) => ask_helper(name, arguments, host).map_err(|cause| {
                let detail = format!("terraform-credentials-{name}, asked about {host}: {cause}.");
                Diagnostic::error(Code::Setting, "The credentials helper failed", detail)
            }),
            (token, _) => Ok(token),
        }
    }

    /// `USER:PASSWORD`, from the entry for `host` in the user's `.netrc`.
    pub(crate) fn login(host: &str) -> Option<String> {
        let path = environment("NETRC").map(PathBuf::from).or_else(netrc_file);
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

fn ask_helper(name: &str, arguments: &[String], host: &str) -> Result<Option<String>, String> {
    let (file, platform) =
        (executable_name(&format!("terraform-credentials-{name}")), Platform::current());
    let folders = plugin_folders().into_iter().flat_map(|it| [it.join(platform.to_string()), it]);
    let program = folders.map(|folder| folder.join(&file)).find(|program| program.is_file());
    let mut command = Command::new(program.ok_or("it is not in ~/.terraform.d/plugins")?);
    let output = command.args(arguments).args(["get", host]).stdin(Stdio::null()).output();
    let output = output.map_err(|cause| cause.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    let answer: Json = serde_json::from_slice(&output.stdout).map_err(|_| "it printed no JSON")?;
    Ok(answer["token"].as_str().map(str::to_owned))
}
