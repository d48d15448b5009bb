//! The workspaces of one organization that the settings select.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use trueform_http::http::Method;
use trueform_state::{StateStore, StoreError};

use super::api::Api;
use super::store::{Workspace, WorkspaceStore};
use crate::backend::{Backend, LocalFiles, Membership, Naming};
use crate::web::escaped;

pub(super) struct Organization {
    pub(super) api: Arc<Api>,
    pub(super) name: String,
    pub(super) selection: Selection,
}

pub(super) struct Selection {
    pub(super) naming: Naming,
    pub(super) tags: Option<Tags>,
    pub(super) project: Option<String>,
    /// Terraform creates no workspace that only a variable names.
    pub(super) may_create: bool,
}

/// A workspace must have all of them.
pub(super) enum Tags {
    Names(Vec<String>),
    Pairs(BTreeMap<String, String>),
}

impl Organization {
    fn path(&self, rest: &str) -> String {
        format!("organizations/{}/{rest}", escaped(&self.name))
    }

    fn workspace(&self, name: &str) -> Result<Workspace, StoreError> {
        let naming = &self.selection.naming;
        let Some(on_server) = naming.on_server(name) else {
            return Err(StoreError::Other(match naming {
                Naming::One { workspace: only, .. } => format!(
                    "it has only the workspace {only:?}, and not {name:?}. To select it, unset \
                     TF_WORKSPACE and run `trueform init`"
                ),
                _ => "it has no default workspace. Choose another with `trueform workspace \
                      select`, or make one with `trueform workspace new`"
                    .into(),
            }));
        };
        Ok(Workspace { api: self.api.clone(), organization: self.name.clone(), name: on_server })
    }

    fn unseen(&self) -> StoreError {
        let Self { api, name, .. } = self;
        let host = &api.host;
        StoreError::Denied(format!(
            "the host {host} has no organization {name:?} that the token can see"
        ))
    }

    /// The ID of the project with this name, if there is one.
    fn find_project(&self, name: &str) -> Result<Option<String>, StoreError> {
        let path = self.path(&format!("projects?filter%5Bnames%5D={}", escaped(name)));
        let projects = self.api.list(&path)?.ok_or_else(|| self.unseen())?;
        let found = projects.iter().find(|project| project["attributes"]["name"] == name);
        found.map(|project| self.api.id_of(project)).transpose()
    }

    fn find_or_create_project(&self, name: &str) -> Result<String, StoreError> {
        if let Some(id) = self.find_project(name)? {
            return Ok(id);
        }
        let body = json!({ "data": { "type": "projects", "attributes": { "name": name } } });
        let reply = self.api.send(&Method::POST, &self.path("projects"), &body)?;
        // It may be refused because an earlier try, or another run, has made it.
        match self.find_project(name)? {
            Some(id) => Ok(id),
            None => self.api.id_of(&self.api.document(&reply)?["data"]),
        }
    }

    /// Creates a workspace that runs locally, whatever the organization's default is.
    fn create(&self, workspace: &Workspace) -> Result<Json, StoreError> {
        let attributes = json!({ "name": workspace.name, "execution-mode": "local" });
        let mut data = json!({ "type": "workspaces", "attributes": attributes });
        if let Some(project) = &self.selection.project {
            let id = self.find_or_create_project(project)?;
            data["relationships"] =
                json!({ "project": { "data": { "type": "projects", "id": id } } });
        }
        let reply =
            self.api.send(&Method::POST, &self.path("workspaces"), &json!({ "data": data }))?;
        match workspace.find()? {
            Some(found) => Ok(found),
            None if reply.status() == 404 => Err(StoreError::Denied(format!(
                "the token can neither see nor create the workspace {workspace}. Check the \
                 organization's name, and the token's permissions"
            ))),
            None => Ok(self.api.document(&reply)?["data"].take()),
        }
    }

    fn add_tags(&self, id: &str, tags: &Tags) -> Result<(), StoreError> {
        let (method, path, data): (_, _, Json) = match tags {
            Tags::Names(names) => {
                let tag = |name| json!({ "type": "tags", "attributes": { "name": name } });
                (Method::POST, "relationships/tags", names.iter().map(tag).collect())
            }
            Tags::Pairs(pairs) => {
                let tag = |(key, value)| json!({ "type": "tag-bindings", "attributes": { "key": key, "value": value } });
                (Method::PATCH, "tag-bindings", pairs.iter().map(tag).collect())
            }
        };
        let path = format!("workspaces/{id}/{path}");
        self.api.check(&self.api.send(&method, &path, &json!({ "data": data }))?)
    }

    /// The selected workspaces, among which are all that have `search` in their names.
    fn list(&self, search: &str) -> Result<Vec<Json>, StoreError> {
        let mut filters = Vec::new();
        if !search.is_empty() {
            filters.push(("search[name]".to_owned(), search.to_owned()));
        }
        match &self.selection.tags {
            Some(Tags::Names(names)) => filters.push(("search[tags]".into(), names.join(","))),
            Some(Tags::Pairs(pairs)) => {
                for (at, (key, value)) in pairs.iter().enumerate() {
                    filters.push((format!("filter[tagged][{at}][key]"), key.clone()));
                    filters.push((format!("filter[tagged][{at}][value]"), value.clone()));
                }
            }
            None => {}
        }
        // As in Terraform, a project that does not exist yet leaves out nothing.
        if let Some(project) = &self.selection.project
            && let Some(id) = self.find_project(project)?
        {
            filters.push(("filter[project][id]".into(), id));
        }
        let pairs =
            filters.iter().map(|(name, value)| format!("{}={}", escaped(name), escaped(value)));
        let path = self.path(&format!("workspaces?{}", pairs.collect::<Vec<_>>().join("&")));
        let found = self.api.list(&path)?.ok_or_else(|| self.unseen())?;
        if let (Some(Tags::Pairs(_)), Some(first)) = (&self.selection.tags, found.first()) {
            self.check_has_tag_values(first)?;
        }
        Ok(found)
    }

    /// Whether the settings' tags leave out the workspace that `found` describes.
    fn leaves_out(&self, workspace: &Workspace, found: &Json) -> Result<bool, StoreError> {
        if self.selection.tags.is_none() {
            return Ok(false);
        }
        Ok(!self.list(&workspace.name)?.iter().any(|listed| listed["id"] == found["id"]))
    }

    /// A server that knows no tags with values ignores the filter, and lists every workspace.
    fn check_has_tag_values(&self, workspace: &Json) -> Result<(), StoreError> {
        let path = format!("workspaces/{}/tag-bindings", self.api.id_of(workspace)?);
        if self.api.get(&path)?.is_some() {
            return Ok(());
        }
        Err(StoreError::Other("the server has no tags with values. Write tags as a list".into()))
    }
}

impl Backend for Organization {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(Arc::new(WorkspaceStore::new(self.workspace(workspace)?, files)))
    }

    fn naming(&self) -> Naming {
        self.selection.naming.clone()
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        let Naming::Prefixed(prefix) = &self.selection.naming else { return Ok(Vec::new()) };
        let found = self.list(prefix)?;
        let names =
            found.iter().filter_map(|it| it["attributes"]["name"].as_str()?.strip_prefix(prefix));
        Ok(names.filter(|name| !name.is_empty()).map(Into::into).collect())
    }

    fn membership(&self, name: &str) -> Result<Membership, StoreError> {
        let workspace = self.workspace(name)?;
        Ok(match workspace.find()? {
            None => Membership::Absent,
            Some(found) if self.leaves_out(&workspace, &found)? => Membership::Outside,
            Some(_) => Membership::Member,
        })
    }

    fn add_workspace(&self, name: &str) -> Result<(), StoreError> {
        let workspace = self.workspace(name)?;
        let found = match workspace.find()? {
            Some(found) => found,
            None if self.selection.may_create => self.create(&workspace)?,
            None => return Err(workspace.unseen()),
        };
        let Some(tags) = &self.selection.tags else { return Ok(()) };
        // Adding tags takes more permission than using a workspace that has them.
        if !self.leaves_out(&workspace, &found)? {
            return Ok(());
        }
        self.add_tags(&self.api.id_of(&found)?, tags)
    }

    fn check_runs_here(&self, name: &str) -> Result<(), StoreError> {
        let workspace = self.workspace(name)?;
        let attributes = &workspace.fetch()?["attributes"];
        // Older servers have only the flag.
        let by_flag = if attributes["operations"] == true { "remote" } else { "local" };
        let mode = attributes["execution-mode"].as_str().unwrap_or(by_flag);
        if mode == "local" {
            return Ok(());
        }
        // An organization may be unable to run anything, whatever its workspaces say.
        let entitlements = self.api.get(&self.path("entitlement-set"))?.unwrap_or_default();
        if entitlements["data"]["attributes"]["operations"] == false {
            return Ok(());
        }
        Err(StoreError::Other(format!(
            "the workspace {workspace} has the execution mode {mode:?}, and trueform runs only on \
             this machine, without the server's variables and policies. Set the workspace's \
             execution mode to local, or use Terraform"
        )))
    }

    fn delete_workspace(&self, name: &str) -> Result<(), StoreError> {
        let workspace = self.workspace(name)?;
        let mut reply = self.api.send(&Method::DELETE, &workspace.path(), &Json::Null)?;
        if reply.status() == 403 {
            // Others than owners may delete only a workspace that is empty and unlocked.
            let path = format!("{}/actions/safe-delete", workspace.path());
            reply = self.api.send(&Method::POST, &path, &Json::Null)?;
        }
        if reply.status().is_success() {
            return Ok(());
        }
        match workspace.find()? {
            None => Ok(()),
            Some(found) if reply.status() == 409 && found["attributes"]["locked"] == true => {
                Err(StoreError::Locked(None))
            }
            Some(_) => self.api.check(&reply),
        }
    }
}
