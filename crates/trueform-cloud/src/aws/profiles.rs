//! The shared files, `~/.aws/config` and `~/.aws/credentials`.
//!
//! `aws-config` has a parser, but it refuses indented settings and keeps the quotes around a value,
//! and Terraform takes both.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use trueform_os::Environment;

use super::options::Options;
use crate::sign_in::{SignInError, user_path};

/// A section's settings. One that is nested in another is `OUTER.INNER`.
#[derive(Default)]
pub(super) struct Section(HashMap<String, String>);

impl Section {
    /// An empty value counts as absent.
    pub(super) fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).filter(|value| !value.is_empty()).cloned()
    }
}

/// Where the files are.
#[derive(Clone)]
pub(super) struct Files {
    config: Vec<PathBuf>,
    credentials: Vec<PathBuf>,
}

impl Files {
    pub(super) fn new(options: &Options, folder: &Path, environment: &Environment) -> Self {
        let paths = |given: &[String], variable, usual: &str| {
            let default = [environment.get(variable).unwrap_or(usual.into())];
            let names = if given.is_empty() { &default } else { given };
            names.iter().map(|name| user_path(name, folder, environment)).collect()
        };
        Self {
            config: paths(&options.config_files, "AWS_CONFIG_FILE", "~/.aws/config"),
            credentials: paths(
                &options.credentials_files,
                "AWS_SHARED_CREDENTIALS_FILE",
                "~/.aws/credentials",
            ),
        }
    }

    /// What they hold now.
    pub(super) fn read(&self) -> Result<Profiles, SignInError> {
        let mut profiles = Profiles::default();
        for path in &self.config {
            profiles.add(&text_of(path)?, |title| match title {
                "default" => "profile default".into(),
                _ => title.into(),
            });
        }
        for path in &self.credentials {
            profiles.add(&text_of(path)?, |title| format!("profile {title}"));
        }
        Ok(profiles)
    }
}

/// A file that does not exist is empty. One that cannot be read may name another identity.
fn text_of(path: &Path) -> Result<String, SignInError> {
    match std::fs::read(path) {
        Ok(bytes) if bytes.contains(&0) => {
            Err(SignInError(format!("{} is not text in UTF-8. Save it so", path.display())))
        }
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(String::new())
        }
        Err(cause) => Err(SignInError(format!("{} cannot be read: {cause}", path.display()))),
    }
}

/// The sections of all the files, by titles such as `profile work` and `sso-session corp`.
#[derive(Default)]
pub(super) struct Profiles(HashMap<String, Section>);

impl Profiles {
    pub(super) fn section(&self, kind: &str, name: &str) -> Result<&Section, SignInError> {
        self.0.get(&format!("{kind} {name}")).ok_or_else(|| {
            SignInError(format!("The {kind} {name:?} is not in the shared AWS files"))
        })
    }

    /// Lines that are neither a title nor a setting are passed over, as Terraform does.
    fn add(&mut self, text: &str, full_title: impl Fn(&str) -> String) {
        let mut title = String::new();
        // The latest setting with no value, and its indent. Deeper lines are nested in it.
        let mut outer: Option<(String, usize)> = None;
        for line in text.lines() {
            let indent = line.len() - line.trim_start().len();
            let line = without_comment(line).trim();
            if let Some((written, _)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
                let words: Vec<_> = written.split_whitespace().collect();
                title = full_title(&words.join(" ").replace('"', ""));
                self.0.entry(title.clone()).or_default();
                outer = None;
            } else if let Some((name, value)) = line.split_once(['=', ':']) {
                let mut name = name.trim().to_lowercase();
                let value = unquoted(value.trim());
                match &outer {
                    Some((parent, depth)) if indent > *depth => name = format!("{parent}.{name}"),
                    _ if value.is_empty() => outer = Some((name.clone(), indent)),
                    _ => outer = None,
                }
                self.0.entry(title.clone()).or_default().0.insert(name, value.into());
            }
        }
    }
}

/// A comment starts a line, or follows a space.
fn without_comment(line: &str) -> &str {
    let mut starts = line.match_indices(['#', ';']).map(|(at, _)| &line[..at]);
    starts.find(|before| before.is_empty() || before.ends_with([' ', '\t'])).unwrap_or(line)
}

/// A command such as `"a b" "c"` keeps its quotes.
fn unquoted(value: &str) -> &str {
    let inside = |quote| {
        let inside = value.strip_prefix(quote)?.strip_suffix(quote)?;
        if inside.contains(quote) { None } else { Some(inside) }
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// The environment, and the profile that is in force.
pub(super) struct Context<'a> {
    pub(super) environment: &'a Environment,
    pub(super) profiles: &'a Profiles,
    pub(super) profile_name: String,
    /// Absent if no profile is named, and there is no default one.
    pub(super) profile: Option<&'a Section>,
}

impl<'a> Context<'a> {
    /// A profile that is named must exist, even if the credentials come from elsewhere.
    pub(super) fn new(
        options: &Options,
        environment: &'a Environment,
        profiles: &'a Profiles,
    ) -> Result<Self, SignInError> {
        let from_environment =
            environment.get("AWS_PROFILE").or_else(|| environment.get("AWS_DEFAULT_PROFILE"));
        let (profile, profile_name) = match options.profile.clone().or(from_environment) {
            Some(name) => (Some(profiles.section("profile", &name)?), name),
            None => (profiles.section("profile", "default").ok(), "default".into()),
        };
        Ok(Self { environment, profiles, profile_name, profile })
    }

    /// The variable `AWS_NAME`, or else the profile's setting `name`.
    pub(super) fn get(&self, name: &str) -> Option<String> {
        let variable = format!("AWS_{}", name.to_uppercase());
        self.environment.get(&variable).or_else(|| self.profile?.get(name))
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
