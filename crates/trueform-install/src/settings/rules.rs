//! The methods of a `provider_installation` block, and the providers that each is for.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use trueform_http::Url;
use trueform_state::ProviderSource;

use super::syntax::{Fault, Item};
use crate::hosts::PUBLIC_HOSTS;

#[derive(Clone)]
pub(crate) enum Method {
    /// The provider's registry.
    Direct,
    FilesystemMirror(PathBuf),
    NetworkMirror(Url),
    /// The template of a repository's address.
    OciMirror(String),
}

impl Method {
    pub(crate) fn network_mirror(url: &str) -> Option<Self> {
        Url::parse(url).filter(Url::is_secure).map(|url| Self::NetworkMirror(url.as_folder()))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Direct => f.write_str("its registry"),
            Self::FilesystemMirror(path) => path.display().fmt(f),
            Self::NetworkMirror(url) => url.fmt(f),
            Self::OciMirror(template) => template.fmt(f),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) method: Method,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

impl From<Method> for Rule {
    fn from(method: Method) -> Self {
        Self { method, include: Vec::new(), exclude: Vec::new() }
    }
}

impl Rule {
    pub(super) fn read(block: &Item) -> Result<Self, Fault> {
        let settings = block.items()?;
        let place = |name: &str| {
            let found = settings.iter().find(|setting| setting.name == name);
            found.ok_or_else(|| block.fault(&format!("needs a {name}")))?.text()
        };
        let mut rule = Self::from(match block.name.as_str() {
            "direct" => Method::Direct,
            "filesystem_mirror" => Method::FilesystemMirror(place("path")?.into()),
            "network_mirror" => Method::network_mirror(place("url")?)
                .ok_or_else(|| block.fault("needs an https URL"))?,
            "oci_mirror" => Method::OciMirror(place("repository_template")?.into()),
            _ => return Err(block.fault("is not an installation method that trueform has")),
        });
        for setting in &settings {
            let patterns = match (setting.name.as_str(), &rule.method) {
                ("include", _) => &mut rule.include,
                ("exclude", _) => &mut rule.exclude,
                ("path", Method::FilesystemMirror(_))
                | ("url", Method::NetworkMirror(_))
                | ("repository_template", Method::OciMirror(_)) => {
                    continue;
                }
                _ => return Err(setting.fault("is not a setting that trueform has")),
            };
            for text in setting.texts()? {
                patterns.push(Pattern::read(&text, setting)?);
            }
        }
        match rule.part_left_out() {
            Some(part) => Err(block.fault(&format!(
                "needs ${{{part}}} in its repository_template, or one {part} in its include"
            ))),
            None => Ok(rule),
        }
    }

    /// A part of an address that differs among the providers of an OCI mirror, and that its
    /// template lacks. Two providers would then be one.
    fn part_left_out(&self) -> Option<&'static str> {
        let Method::OciMirror(template) = &self.method else { return None };
        let is_missing = |&(index, name): &(usize, &str)| {
            let values: BTreeSet<_> = self.include.iter().map(|it| it.parts()[index]).collect();
            let is_fixed = values.len() == 1 && !values.contains("*");
            !is_fixed && !template.contains(&format!("${{{name}}}"))
        };
        let names = ["hostname", "namespace", "type"];
        names.into_iter().enumerate().find(is_missing).map(|(_, name)| name)
    }

    pub(crate) fn covers(&self, source: &ProviderSource) -> bool {
        let is_included = self.include.iter().any(|pattern| pattern.matches(source));
        (is_included || self.include.is_empty()) && !self.excludes(source)
    }

    pub(crate) fn excludes(&self, source: &ProviderSource) -> bool {
        self.exclude.iter().any(|pattern| pattern.matches(source))
    }
}

/// `[HOST/]NAMESPACE/NAME`, where any part may be `*`. No host means either public registry.
#[derive(Clone)]
pub(super) struct Pattern {
    host: Option<String>,
    namespace: String,
    name: String,
}

impl Pattern {
    pub(super) fn read(text: &str, within: &Item) -> Result<Self, Fault> {
        let lower = text.to_lowercase();
        let (host, namespace, name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => (None, namespace, name),
            [host, namespace, name] => (Some(host.into()), namespace, name),
            _ => {
                let cause = format!("{text:?} is not [HOST/]NAMESPACE/NAME");
                return Err(Fault { line: within.line, cause });
            }
        };
        Ok(Self { host, namespace: namespace.into(), name: name.into() })
    }

    fn parts(&self) -> [&str; 3] {
        [self.host.as_deref().unwrap_or_default(), &self.namespace, &self.name]
    }

    pub(super) fn matches(&self, source: &ProviderSource) -> bool {
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        let is_public = PUBLIC_HOSTS.contains(&&*source.host);
        self.host.as_ref().map_or(is_public, |host| fits(host, &source.host))
            && fits(&self.namespace, &source.namespace)
            && fits(&self.name, &source.name)
    }
}
