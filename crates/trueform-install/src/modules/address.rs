//! What a module's `source` means, and the normal form in which the manifest records it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use trueform_http::Url;
use trueform_os::path::slashed;
use trueform_value::{Code, Diagnostic};

use super::bucket::{self, BucketSource};
use super::oci::Artifact;
use super::subdirectory::join;
use crate::archive::Format;

const SHORTHANDS: [&str; 2] = ["github.com/", "bitbucket.org/"];
/// With these, a source would be a command to run, or a file descriptor to use.
const FORBIDDEN_TRANSPORTS: [&str; 2] = ["ext", "fd"];
pub(super) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A source that is not a relative path: `[METHOD::]BASE[//SUBDIRECTORY][?QUERY]`, with any
/// shorthand spelt out. `Display` gives the form that Terraform compares.
#[derive(Clone)]
pub(super) struct Address {
    method: String,
    base: String,
    pub(super) subdirectory: String,
    query: String,
}

/// A module in a registry.
pub(super) struct RegistryModule<'a> {
    pub(super) host: &'a str,
    /// `NAMESPACE/NAME/SYSTEM`.
    pub(super) path: &'a str,
}

/// Something to download, which holds one module or several.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Package {
    Git { url: String, reference: Option<String>, depth: Option<u32> },
    Archive { url: Url, format: Format, checksum: Option<String> },
    BucketArchive { source: BucketSource, format: Format, checksum: Option<String> },
    BucketFolder(BucketSource),
    LocalArchive(PathBuf, Format),
    Folder(PathBuf),
    Oci(Artifact),
}

/// Where an address leads.
pub(super) enum Target {
    Package(Package),
    /// A web page that names another address.
    Page(Url),
}

impl Address {
    /// `default_host` is the registry of an address that names none.
    pub(super) fn new(source: &str, default_host: &str) -> Self {
        let is_word = |it: &str| it.chars().all(|c| c.is_ascii_alphanumeric());
        let forced = source.split_once("::").filter(|(method, _)| is_word(method));
        let (method, rest) = forced.unwrap_or(("", source));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let start = rest.find("://").map_or(0, |at| at + "://".len());
        let (base, subdirectory) = match rest[start..].find("//") {
            Some(at) => (&rest[..start + at], rest[start + at..].trim_matches('/')),
            None => (rest, ""),
        };
        let mut address = Self {
            method: method.into(),
            base: base.into(),
            subdirectory: subdirectory.into(),
            query: query.into(),
        };
        address.spell_out(default_host);
        address
    }

    fn spell_out(&mut self, default_host: &str) {
        let base = self.base.clone();
        let parts: Vec<_> = base.split('/').collect();
        let ssh = base.split_once(':').filter(|(login, _)| {
            let is_git = login.starts_with("git@") || (self.method == "git" && login.contains('@'));
            is_git && !login.contains('/')
        });
        if let [host, owner, repository, folders @ ..] = &parts[..]
            && SHORTHANDS.iter().any(|shorthand| base.starts_with(shorthand))
        {
            let repository = repository.trim_end_matches(".git");
            self.method = "git".into();
            self.base = format!("https://{host}/{owner}/{repository}.git");
            self.subdirectory = join(&folders.join("/"), &self.subdirectory);
        } else if let Some((login, path)) = ssh {
            let arguments = self.arguments().into_iter();
            let escaped = arguments
                .map(|(name, value)| format!("{name}={}", utf8_percent_encode(&value, RESERVED)));
            self.query = escaped.collect::<Vec<_>>().join("&");
            self.base = format!("ssh://{login}/{}", path.trim_start_matches('/'));
            self.method = "git".into();
        } else if Path::new(&base).has_root() {
            self.base = format!("file://{}", slashed(&base));
        } else if self.method.is_empty() && is_registry_path(&base) {
            self.base = format!("{default_host}/{base}");
        } else if let Some(RegistryModule { host, path }) = self.in_registry() {
            self.base = format!("{}/{path}", host.to_lowercase());
        } else if let Some((method, url)) = bucket::spelt_out(&base) {
            self.base = url;
            if self.method.is_empty() {
                self.method = method.into();
            }
        }
    }

    pub(super) fn in_registry(&self) -> Option<RegistryModule<'_>> {
        let (host, path) = self.base.split_once('/')?;
        let is_host = host.starts_with(char::is_alphanumeric)
            && host.chars().all(|c| c.is_alphanumeric() || "-.:".contains(c));
        let is_plain = self.method.is_empty() && self.query.is_empty();
        if is_plain && is_host && is_registry_path(path) {
            Some(RegistryModule { host, path })
        } else {
            None
        }
    }

    /// Whether it is a folder, an archive or a repository on this machine.
    pub(super) fn is_local(&self) -> bool {
        self.base.starts_with("file://")
            || self.base.contains("::file://")
            || self.base.contains("::/")
    }

    /// For an address that is not a registry's.
    pub(super) fn target(&self) -> Result<Target, Diagnostic> {
        let scheme = self.base.split_once("://").map_or("", |(scheme, _)| scheme);
        match (if self.method.is_empty() { scheme } else { &self.method }, scheme) {
            _ if self.base.starts_with('-') => Err(like_an_option("This source")),
            ("git", _) => self.git().map(Target::Package),
            ("http" | "https", _) => self.web(),
            (method @ ("s3" | "gcs"), _) => self.bucket(method).map(Target::Package),
            ("file", "file") => self.file().map(Target::Package),
            ("oci", _) => {
                Ok(Target::Package(Package::Oci(Artifact::new(&self.base, &self.arguments())?)))
            }
            ("", _) => Err(invalid(
                "This is not the address of a module in a registry, a git repository or an \
                 archive. A relative path must begin with ./ or ../",
            )),
            (other, _) => {
                let detail = format!(
                    "trueform cannot fetch from {other} sources. It uses a module that `terraform \
                     get` has installed, and fetches from registries, git, HTTP and buckets."
                );
                Err(Diagnostic::error(Code::Unsupported, "Unsupported module source", detail))
            }
        }
    }

    fn git(&self) -> Result<Package, Diagnostic> {
        let mut arguments = self.arguments();
        let reference = arguments.remove("ref").filter(|it| !it.is_empty());
        let depth = arguments.remove("depth").map(|depth| depth.parse()).transpose();
        let depth = depth.map_err(|_| invalid("The depth must be a whole number."))?;
        let (transport, address) = git_transport(&self.base).unwrap_or_default();
        // git hands the user and the host to ssh as one argument.
        let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
        let server = percent_decode_str(rest.split('/').next().unwrap_or(rest)).decode_utf8_lossy();
        let mut parts = server.split('@').chain([address]);
        if transport != "https" && parts.any(|part| part.trim_start_matches('[').starts_with('-')) {
            Err(like_an_option("The host in this source"))
        } else if reference.as_ref().is_some_and(|reference| reference.starts_with('-')) {
            Err(like_an_option("The ref in this source"))
        } else if transport.is_empty() {
            Err(invalid("A git source is a URL, USER@HOST:PATH or HELPER::ADDRESS."))
        } else if FORBIDDEN_TRANSPORTS.iter().any(|it| it.eq_ignore_ascii_case(transport)) {
            Err(invalid(&format!("A git source may not use the transport {transport}.")))
        } else if let Some(name) = arguments.keys().next() {
            Err(invalid(&format!(
                "trueform takes ref and depth in a git source, but not {name:?}."
            )))
        } else {
            Ok(Package::Git {
                url: self.base.clone(),
                reference,
                depth: depth.filter(|it| *it > 0),
            })
        }
    }

    fn web(&self) -> Result<Target, Diagnostic> {
        let is_ours = |pair: &str| ["archive=", "checksum="].iter().any(|it| pair.starts_with(it));
        let mut pairs: Vec<_> =
            self.query.split('&').filter(|it| !it.is_empty() && !is_ours(it)).collect();
        let format = self.format_of(&self.base)?;
        let checksum = self.arguments().remove("checksum");
        if format.is_none() {
            pairs.push("terraform-get=1");
        }
        let url = Url::parse(format!("{}?{}", self.base, pairs.join("&")).trim_end_matches('?'));
        let url = url.ok_or_else(|| invalid("This is not a valid URL."))?;
        match (format, checksum) {
            (Some(format), checksum) => {
                Ok(Target::Package(Package::Archive { url, format, checksum }))
            }
            (None, None) => Ok(Target::Page(url)),
            (None, Some(_)) => Err(invalid("Only an archive can have a checksum.")),
        }
    }

    fn bucket(&self, method: &str) -> Result<Package, Diagnostic> {
        let mut arguments = self.arguments();
        arguments.remove("archive");
        let checksum = arguments.remove("checksum");
        let source = BucketSource::new(method, &self.base, arguments)?;
        match (self.format_of(&source.name)?, checksum) {
            (Some(format), checksum) => Ok(Package::BucketArchive { source, format, checksum }),
            (None, None) => Ok(Package::BucketFolder(source)),
            (None, Some(_)) => Err(invalid("Only an archive can have a checksum.")),
        }
    }

    fn file(&self) -> Result<Package, Diagnostic> {
        let path = percent_decode_str(self.base.trim_start_matches("file://")).decode_utf8_lossy();
        if self.arguments().keys().any(|name| name != "archive") {
            return Err(invalid("A path on this machine takes no argument but archive."));
        }
        // In `file:///C:/folder`, the third slash is no part of the path.
        let path = match path.strip_prefix('/') {
            Some(rest) if Path::new(rest).is_absolute() && !rest.starts_with('/') => rest,
            _ => &path,
        };
        let path = PathBuf::from(path);
        Ok(match self.format_of(&self.base)? {
            Some(format) => Package::LocalArchive(path, format),
            None => Package::Folder(path),
        })
    }

    fn format_of(&self, file: &str) -> Result<Option<Format>, Diagnostic> {
        match self.arguments().get("archive").map(String::as_str) {
            None => Ok(Format::of_file(file)),
            Some("false") => Ok(None),
            Some(name) => Format::of_file(&format!(".{name}")).map(Some).ok_or_else(|| {
                invalid("An archive is a zip, tar, tar.gz, tar.bz2 or tar.xz file.")
            }),
        }
    }

    fn arguments(&self) -> BTreeMap<String, String> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let pairs = self.query.split('&').filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.map(|(name, value)| (decode(name), decode(value))).collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, base, subdirectory, query } = self;
        let unless_empty = |part: &str, mark| if part.is_empty() { "" } else { mark };
        write!(f, "{method}{}{base}", unless_empty(method, "::"))?;
        write!(f, "{}{subdirectory}", unless_empty(subdirectory, "//"))?;
        write!(f, "{}{query}", unless_empty(query, "?"))
    }
}

/// Where it is, without any password or query.
impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { url, .. } => match Url::parse(url) {
                Some(web) => web.fmt(f),
                None if url.starts_with("http") => f.write_str("its repository"),
                None => match (url.split_once("://"), url.rsplit_once('@')) {
                    (Some((scheme, _)), Some((login, place))) if login.matches(':').count() > 1 => {
                        write!(f, "{scheme}://{place}")
                    }
                    _ => f.write_str(url),
                },
            },
            Self::Archive { url, .. } => url.fmt(f),
            Self::BucketArchive { source, .. } | Self::BucketFolder(source) => source.fmt(f),
            Self::LocalArchive(path, _) | Self::Folder(path) => path.display().fmt(f),
            Self::Oci(artifact) => artifact.fmt(f),
        }
    }
}

/// The two halves of `SCHEME://ADDRESS` or `HELPER::ADDRESS`. For a name that git does not know
/// itself, it runs the user's `git-remote-NAME`.
fn git_transport(url: &str) -> Option<(&str, &str)> {
    let (name, rest) = url.split_once(':')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    let address = rest.strip_prefix("//").or(rest.strip_prefix(':'))?;
    if is_name { Some((name, address)) } else { None }
}

fn is_registry_path(text: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    text.split('/').count() == 3 && text.split('/').all(is_name)
}

fn like_an_option(what: &str) -> Diagnostic {
    invalid(&format!("{what} begins with a dash, so git would take it for an option."))
}

pub(super) fn invalid(detail: &str) -> Diagnostic {
    Diagnostic::error(Code::InvalidConfiguration, "Invalid module source", detail)
}
