//! The `remote` backend and the `cloud` block. Both use the API of Terraform Enterprise, for states,
//! locks and workspaces. Nothing is run on the server.

mod api;
mod holder;
mod organization;
mod store;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use trueform_value::Diagnostic;

use self::api::Api;
use self::organization::{Organization, Selection, Tags};
use crate::backend::{DEFAULT_WORKSPACE, Naming};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;

pub(crate) const REMOTE: Kind = Kind {
    name: "remote",
    settings: &[
        (Shape::Text, &["hostname", "organization", "token"]),
        (Shape::Block, &["workspaces"]),
        (Shape::Text, &["workspaces.name", "workspaces.prefix"]),
    ],
    only_in_opentofu: &[],
    unsupported: &[],
    open: |settings| Ok(Arc::new(organization(settings, &[], remote_selection)?)),
};

pub(crate) const CLOUD: Kind = Kind {
    name: "cloud",
    settings: &[
        (Shape::Text, &["hostname", "organization", "token"]),
        (Shape::Block, &["workspaces"]),
        (Shape::Text, &["workspaces.name", "workspaces.project"]),
        (Shape::Any, &["workspaces.tags"]),
    ],
    only_in_opentofu: &[],
    unsupported: &[],
    open: |settings| {
        Ok(Arc::new(organization(settings, &["TF_CLOUD_ORGANIZATION"], cloud_selection)?))
    },
};

/// `variables` stand in for the setting `organization`.
fn organization(
    settings: &Reader<'_>,
    variables: &[&str],
    select: fn(&Reader<'_>) -> Result<Selection, Diagnostic>,
) -> Result<Organization, Diagnostic> {
    let Some(host) = settings.text("hostname", &["TF_CLOUD_HOSTNAME"]) else {
        return Err(settings.invalid(
            "hostname is required, and has no default. Set it in the block, or set TF_CLOUD_HOSTNAME",
        ));
    };
    let host = trueform_install::parse_host(&host).ok_or_else(|| {
        settings.invalid("hostname must be a host's name in ASCII, with no scheme or path")
    })?;
    let name = settings.text("organization", variables).ok_or_else(|| {
        let others: String = variables.iter().map(|name| format!(", or set {name}")).collect();
        settings.invalid(format!("organization is required. Set it in the block{others}"))
    })?;
    Ok(Organization {
        name,
        selection: select(settings)?,
        api: Arc::new(Api::new(settings, host)?),
    })
}

fn remote_selection(settings: &Reader<'_>) -> Result<Selection, Diagnostic> {
    let name = settings.text("workspaces.name", &[]);
    let naming = match (name, settings.text("workspaces.prefix", &[])) {
        (Some(on_server), None) => Naming::One { workspace: DEFAULT_WORKSPACE.into(), on_server },
        (None, Some(prefix)) => Naming::Prefixed(prefix),
        _ => return Err(settings.invalid("Set either name or prefix in a workspaces block")),
    };
    Ok(Selection { naming, tags: None, project: None, may_create: true })
}

fn cloud_selection(settings: &Reader<'_>) -> Result<Selection, Diagnostic> {
    let name = settings.text("workspaces.name", &[]);
    let tags = tags(settings)?;
    let may_create = name.is_some() || tags.is_some();
    let naming = match (name, &tags) {
        (None, Some(_)) => Naming::Prefixed(String::new()),
        (Some(_), Some(_)) => return Err(settings.invalid("Set only one of name and tags")),
        (name, None) => {
            let name = name.or(settings.environment.get("TF_WORKSPACE")).ok_or_else(|| {
                settings.invalid("Set name or tags in a workspaces block, or set TF_WORKSPACE")
            })?;
            Naming::One { workspace: name.clone(), on_server: name }
        }
    };
    let project = settings.text("workspaces.project", &["TF_CLOUD_PROJECT"]);
    Ok(Selection { naming, tags, project, may_create })
}

/// `None` if there is no tag.
fn tags(settings: &Reader<'_>) -> Result<Option<Tags>, Diagnostic> {
    let recorded = settings.get("workspaces.tags");
    // OpenTofu has recorded a plain list, with no type beside it.
    let tags = if recorded.is_array() { recorded } else { &recorded["value"] };
    if let Ok(names) = Option::<Vec<String>>::deserialize(tags) {
        return Ok(names.filter(|names| !names.is_empty()).map(Tags::Names));
    }
    match BTreeMap::deserialize(tags) {
        Ok(pairs) if pairs.is_empty() => Ok(None),
        Ok(pairs) => Ok(Some(Tags::Pairs(pairs))),
        Err(_) => Err(settings.invalid("tags must be a list or a map of strings")),
    }
}
