//! A server for the `remote` backend and the `cloud` block, from the published API of Terraform
//! Enterprise. It has one organization, and runs nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use super::{Service, Store};
use crate::messages::{Reply, Request};
use crate::relay::Relay;

pub(crate) const HOST: &str = "tfe.example.com";
pub(crate) const TOKEN_VARIABLE: &str = "TF_TOKEN_tfe_example_com";
/// It is given no token, and knows a state by a secret path.
const ARCHIVE: &str = "archive.example.net";
const LARGEST_PAGE: usize = 100;
const LARGEST_REQUEST: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Owner,
    /// May lock and write, but may force neither an unlock nor a deletion.
    Writer,
    /// May see workspaces, but not their states.
    Guest,
}

#[derive(Default)]
pub(crate) struct Organization {
    /// By token, which is also the user's ID.
    pub(crate) users: BTreeMap<String, Role>,
    pub(crate) workspaces: BTreeMap<String, Workspace>,
    pub(crate) projects: Vec<String>,
    pub(crate) versions: Vec<Version>,
    /// What a new workspace gets, unless its creator says otherwise.
    pub(crate) execution_mode: &'static str,
    pub(crate) hides_lock_reasons: bool,
    /// A version becomes current only when the lock ends, as in HCP Terraform.
    pub(crate) has_intermediate_versions: bool,
    pub(crate) snapshot_interval: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) execution_mode: String,
    /// A tag that is only a name has an empty value.
    pub(crate) tags: BTreeMap<String, String>,
    pub(crate) project: Option<String>,
    /// The user, and the reason.
    pub(crate) lock: Option<(String, String)>,
    current: Option<usize>,
}

pub(crate) struct Version {
    workspace: String,
    /// As they were sent.
    attributes: Json,
    /// `None` until it is uploaded.
    pub(crate) state: Option<Vec<u8>>,
}

pub(crate) struct Tfe {
    kind: &'static str,
    workspaces: &'static str,
    organization: Arc<Mutex<Organization>>,
    relay: Relay,
}

impl Store {
    pub(crate) fn remote() -> Self {
        Self::tfe("remote", r#"name = "app""#)
    }

    pub(crate) fn cloud() -> Self {
        Self::tfe("cloud", r#"name = "app""#)
    }

    pub(crate) fn remote_prefix() -> Self {
        Self::tfe("remote", r#"prefix = "app-""#)
    }

    pub(crate) fn cloud_tags() -> Self {
        Self::tfe("cloud", r#"tags = ["web", "app"]"#)
    }

    pub(crate) fn cloud_project() -> Self {
        Self::tfe("cloud", "tags = { layer = \"web\" }\nproject = \"Web shop\"")
    }

    /// `workspaces` is the inside of that block.
    fn tfe(kind: &'static str, workspaces: &'static str) -> Self {
        let users = [("owner", Role::Owner), ("writer", Role::Writer), ("guest", Role::Guest)];
        let organization = Arc::new(Mutex::new(Organization {
            users: users.map(|(name, role)| (name.into(), role)).into(),
            execution_mode: "local",
            has_intermediate_versions: kind == "cloud",
            ..Organization::default()
        }));
        let served = organization.clone();
        let relay = Relay::start(move |request| served.lock().unwrap().answer(request));
        Self::Cloud(Arc::new(Tfe { kind, workspaces, organization, relay }))
    }
}

impl Tfe {
    pub(crate) fn organization(&self) -> MutexGuard<'_, Organization> {
        self.organization.lock().unwrap()
    }
}

impl Service for Tfe {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn settings(&self) -> (&'static str, String) {
        let workspaces = self.workspaces;
        (
            self.kind,
            format!(
                "hostname = {HOST:?}\norganization = \"acme\"\nworkspaces {{\n{workspaces}\n}}\n"
            ),
        )
    }

    fn env(&self) -> Vec<(String, String)> {
        [self.relay.env(), vec![(TOKEN_VARIABLE.into(), "owner".into())]].concat()
    }

    fn throttled(&self, _: &Request) -> Reply {
        error(429, "You have exceeded the API's rate limit.")
            .with_header("X-RateLimit-Reset", "0.1")
    }

    fn shorten_pages(&self, request: &mut Request) {
        request.url = request.url.replace("page%5Bsize%5D=100", "page%5Bsize%5D=2");
    }
}

impl Organization {
    fn answer(&mut self, request: &Request) -> Reply {
        let path = request.path();
        if request.host() == ARCHIVE {
            return self.archive(request, &path);
        }
        assert_eq!(request.host(), HOST);
        if path == "/.well-known/terraform.json" {
            let services = ["state.v2", "tfe.v2", "tfe.v2.1", "tfe.v2.2"];
            return Reply::json(&services.into_iter().map(|id| (id, "/api/v2/")).collect());
        }
        let token = request.header("Authorization").and_then(|it| it.strip_prefix("Bearer "));
        let reply = match token.filter(|token| self.users.contains_key(*token)) {
            None => error(401, "unauthorized"),
            Some(_) if request.body.len() > LARGEST_REQUEST => error(413, "too large"),
            Some(user) => {
                let parts: Vec<_> = path.trim_start_matches("/api/v2/").split('/').collect();
                self.route(request, user, &parts).unwrap_or_else(|| error(404, "not found"))
            }
        };
        reply.with_header("TFP-API-Version", "2.6")
    }

    /// `None` is for what does not exist, and also for what the user may not see or do.
    fn route(&mut self, request: &Request, user: &str, path: &[&str]) -> Option<Reply> {
        let attributes = &request.json()["data"]["attributes"];
        Some(match (request.method.as_str(), path) {
            ("GET", ["ping"]) => Reply::empty(204),
            ("GET", ["account", "details"]) => {
                data(resource("users", user, json!({ "username": user })))
            }
            ("GET", ["organizations", "acme", "entitlement-set"]) => {
                data(resource("entitlement-sets", "org-1", json!({ "operations": true })))
            }
            ("GET", ["organizations", "acme", "projects"]) => {
                let wanted = request.query("filter[names]");
                let names = self
                    .projects
                    .iter()
                    .filter(|it| wanted.as_ref().is_none_or(|name| name == *it));
                page(request, names.map(|name| project(name)).collect())
            }
            ("POST", ["organizations", "acme", "projects"]) => {
                let name = attributes["name"].as_str()?;
                if self.projects.iter().any(|it| it == name) {
                    return Some(error(422, "Name has already been taken"));
                }
                self.projects.push(name.into());
                data(project(name)).with_status(201)
            }
            ("GET", ["organizations", "acme", "workspaces"]) => {
                let listed = self.workspaces.iter().filter(|(name, it)| it.matches(name, request));
                page(request, listed.map(|(name, _)| self.describe(name, user)).collect())
            }
            ("POST", ["organizations", "acme", "workspaces"]) => self.create(request, user)?,
            (_, ["organizations", "acme", "workspaces", name, rest @ ..]) => {
                self.in_workspace(request, user, name, rest)?
            }
            (_, ["workspaces", id, rest @ ..]) => {
                self.in_workspace(request, user, id.strip_prefix("ws-")?, rest)?
            }
            (_, ["state-versions", ..]) if self.users[user] == Role::Guest => return None,
            ("GET", ["state-versions"]) => {
                let name = request.query("filter[workspace][name]")?;
                let status = request.query("filter[status]");
                let all = self.versions_of(&name).map(|at| self.describe_version(at));
                let has_status = |it: &Json| {
                    status.as_ref().is_none_or(|status| it["attributes"]["status"] == *status)
                };
                page(request, all.filter(has_status).collect())
            }
            ("GET", ["state-versions", id]) => data(self.describe_version(id.parse().ok()?)),
            ("GET", ["state-versions", id, "hosted_state"]) => {
                Reply::header(307, "Location", &format!("https://{ARCHIVE}/secret-path/{id}"))
            }
            _ => return None,
        })
    }

    fn create(&mut self, request: &Request, user: &str) -> Option<Reply> {
        let body = &request.json()["data"];
        let name = body["attributes"]["name"].as_str()?;
        if self.users[user] == Role::Guest {
            return None;
        }
        if !name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)) {
            return Some(error(422, "Name is invalid"));
        }
        if self.workspaces.contains_key(name) {
            return Some(error(422, "Name has already been taken"));
        }
        let mode = body["attributes"]["execution-mode"].as_str().unwrap_or(self.execution_mode);
        let related = &body["relationships"];
        let mut workspace = Workspace {
            execution_mode: mode.into(),
            project: related["project"]["data"]["id"].as_str().map(Into::into),
            ..Workspace::default()
        };
        workspace.add_tags(&related["tags"]);
        workspace.add_tags(&related["tag-bindings"]);
        self.workspaces.insert(name.into(), workspace);
        Some(data(self.describe(name, user)).with_status(201))
    }

    fn in_workspace(
        &mut self,
        request: &Request,
        user: &str,
        name: &str,
        path: &[&str],
    ) -> Option<Reply> {
        let role = self.users[user];
        let workspace = self.workspaces.get_mut(name)?;
        match (request.method.as_str(), path) {
            ("GET", []) => {}
            _ if role == Role::Guest => return None,
            ("PATCH", []) => {}
            ("DELETE", []) if role != Role::Owner => return Some(error(403, "forbidden")),
            ("DELETE", []) | ("POST", ["actions", "safe-delete"]) => {
                return Some(self.delete(name, path.is_empty()));
            }
            ("POST", ["relationships", "tags"]) => {
                workspace.add_tags(&request.json());
                return Some(Reply::empty(204));
            }
            ("GET" | "PATCH", ["tag-bindings"]) => {
                workspace.add_tags(&request.json());
                let tags = workspace.tags.iter();
                let tag = |(key, value): (&String, _)| {
                    resource("tag-bindings", key, json!({ "key": key, "value": value }))
                };
                return Some(data(tags.map(tag).collect()));
            }
            ("POST", ["actions", "lock"]) if workspace.lock.is_some() => {
                return Some(error(
                    409,
                    "Unable to lock workspace. The workspace is already locked.",
                ));
            }
            ("POST", ["actions", "lock"]) => {
                let reason = request.json()["reason"].as_str().unwrap_or_default().into();
                workspace.lock = Some((user.into(), reason));
            }
            ("POST", ["actions", "force-unlock"]) if role != Role::Owner => return None,
            ("POST", ["actions", action @ ("unlock" | "force-unlock")]) => {
                if let Err(refusal) = self.unlock(name, user, *action == "force-unlock") {
                    return Some(refusal);
                }
            }
            ("GET", ["current-state-version"]) => {
                let current = workspace.current?;
                return Some(data(self.describe_version(current)));
            }
            ("GET", ["current-state-version-outputs"]) => {
                let current = workspace.current?;
                return Some(page(request, self.versions[current].outputs()));
            }
            ("POST", ["state-versions"]) => return Some(self.add_version(request, user, name)),
            _ => return None,
        }
        Some(data(self.describe(name, user)))
    }

    fn delete(&mut self, name: &str, is_forced: bool) -> Reply {
        let workspace = &self.workspaces[name];
        let state = workspace.current.map(|at| self.versions[at].json()).unwrap_or_default();
        if !is_forced && (workspace.lock.is_some() || state["resources"].get(0).is_some()) {
            return error(409, "The workspace is locked, or is managing resources.");
        }
        self.workspaces.remove(name);
        for version in self.versions.iter_mut().filter(|it| it.workspace == name) {
            version.workspace.clear();
        }
        Reply::empty(204)
    }

    fn unlock(&mut self, name: &str, user: &str, is_forced: bool) -> Result<(), Reply> {
        let is_pending =
            self.versions_of(name).next().is_some_and(|at| self.versions[at].state.is_none());
        match &self.workspaces[name].lock {
            None => return Err(error(409, "Workspace already unlocked")),
            Some(_) if is_forced => {}
            Some((holder, _)) if holder != user => {
                return Err(error(409, "Locked by a different user"));
            }
            Some(_) if is_pending => {
                return Err(error(503, "The latest state version is still pending"));
            }
            Some(_) => {}
        }
        let current = self.newest_finalized(name);
        let workspace = self.workspaces.get_mut(name).unwrap();
        (workspace.lock, workspace.current) = (None, current);
        Ok(())
    }

    fn add_version(&mut self, request: &Request, user: &str, name: &str) -> Reply {
        let attributes = request.json()["data"]["attributes"].take();
        if self.workspaces[name].lock.as_ref().is_none_or(|(holder, _)| holder != user) {
            return error(409, "The workspace must be locked by the user creating a state version");
        }
        if let Some(last) = self.newest_finalized(name).map(|at| &self.versions[at].attributes)
            && attributes["force"] != true
            && attributes["md5"] != last["md5"]
            && (attributes["lineage"] != last["lineage"]
                || attributes["serial"].as_u64() <= last["serial"].as_u64())
        {
            return error(409, "The serial or the lineage does not follow the current state's");
        }
        let inline = attributes["state"].as_str().map(|it| BASE64_STANDARD.decode(it).unwrap());
        self.versions.push(Version { workspace: name.into(), attributes, state: None });
        let at = self.versions.len() - 1;
        if inline.is_some_and(|state| !self.finalize(at, state)) {
            return error(422, "The MD5 or the serial is not the state's");
        }
        let reply = data(self.describe_version(at)).with_status(201);
        match self.snapshot_interval {
            Some(seconds) => {
                reply.with_header("X-Terraform-Snapshot-Interval", &seconds.to_string())
            }
            None => reply,
        }
    }

    /// Gives a version its state, if that is the one which it describes.
    fn finalize(&mut self, at: usize, state: Vec<u8>) -> bool {
        let version = &mut self.versions[at];
        let serial = serde_json::from_slice::<Json>(&state).unwrap()["serial"].take();
        if version.attributes["md5"] != format!("{:x}", Md5::digest(&state))
            || version.attributes["serial"] != serial
        {
            return false;
        }
        version.state = Some(state);
        let workspace = self.workspaces.get_mut(&version.workspace).unwrap();
        if !self.has_intermediate_versions {
            workspace.current = Some(at);
        }
        true
    }

    fn archive(&mut self, request: &Request, path: &str) -> Reply {
        assert_eq!(request.header("Authorization"), None, "a token came to the archive");
        let Ok(at) = path.trim_start_matches("/secret-path/").parse::<usize>() else {
            // The state in the form of `show -json`, which is not kept.
            return Reply::empty(200);
        };
        match (request.method.as_str(), &self.versions[at].state) {
            ("GET", Some(state)) => Reply::bytes(state.clone()),
            ("PUT", None) if self.status(at) == "pending" => {
                Reply::empty(if self.finalize(at, request.body.clone()) { 200 } else { 422 })
            }
            _ => Reply::empty(404),
        }
    }

    /// From the newest to the oldest.
    fn versions_of(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.versions.len()).rev().filter(move |at| self.versions[*at].workspace == name)
    }

    fn newest_finalized(&self, name: &str) -> Option<usize> {
        self.versions_of(name).find(|at| self.versions[*at].state.is_some())
    }

    fn status(&self, at: usize) -> &'static str {
        let version = &self.versions[at];
        match version.state {
            Some(_) => "finalized",
            None if self.versions_of(&version.workspace).next() == Some(at) => "pending",
            None => "discarded",
        }
    }

    fn describe_version(&self, at: usize) -> Json {
        let status = self.status(at);
        let mut attributes =
            json!({ "status": status, "serial": self.versions[at].attributes["serial"] });
        if status == "pending" {
            let url = format!("https://{ARCHIVE}/secret-path/{at}");
            attributes["hosted-json-state-upload-url"] = format!("{url}.json").into();
            attributes["hosted-state-upload-url"] = url.into();
        } else {
            let url = format!("https://{HOST}/api/v2/state-versions/{at}/hosted_state");
            attributes["hosted-state-download-url"] = url.into();
        }
        resource("state-versions", &at.to_string(), attributes)
    }

    fn describe(&self, name: &str, user: &str) -> Json {
        let Workspace { execution_mode, tags, lock, current, .. } = &self.workspaces[name];
        let role = self.users[user];
        let mut described = resource(
            "workspaces",
            &format!("ws-{name}"),
            json!({
                "name": name,
                "execution-mode": execution_mode,
                "operations": execution_mode != "local",
                "terraform-version": "latest",
                "tag-names": tags.keys().collect::<Vec<_>>(),
                "locked": lock.is_some(),
                "permissions": {
                    "can-read-state-versions": role != Role::Guest,
                    "can-force-delete": role == Role::Owner,
                },
            }),
        );
        if let Some((holder, reason)) = lock {
            described["relationships"]["locked-by"]["data"] =
                json!({ "type": "users", "id": holder });
            if !self.hides_lock_reasons {
                described["attributes"]["locked-reason"] = reason.as_str().into();
            }
        }
        let current = current.map(|at| json!({ "type": "state-versions", "id": at.to_string() }));
        described["relationships"]["current-state-version"]["data"] = current.into();
        described
    }
}

impl Workspace {
    /// `tags` is a document of tags, or of tag bindings.
    fn add_tags(&mut self, tags: &Json) {
        for tag in tags["data"].as_array().into_iter().flatten() {
            let text = |name| tag["attributes"][name].as_str().map(String::from);
            self.tags
                .insert(text("name").or(text("key")).unwrap(), text("value").unwrap_or_default());
        }
    }

    fn matches(&self, name: &str, request: &Request) -> bool {
        let names = request.query("search[tags]").unwrap_or_default();
        let filter = |at, part| request.query(&format!("filter[tagged][{at}][{part}]"));
        let mut pairs = (0..).map_while(|at| Some((filter(at, "key")?, filter(at, "value"))));
        name.contains(&request.query("search[name]").unwrap_or_default())
            && names.split_terminator(',').all(|tag| self.tags.contains_key(tag))
            && pairs.all(|(key, value)| {
                self.tags.get(&key).is_some_and(|it| value.is_none_or(|value| value == *it))
            })
            && request.query("filter[project][id]").is_none_or(|id| self.project == Some(id))
    }
}

impl Version {
    fn json(&self) -> Json {
        serde_json::from_slice(self.state.as_ref().unwrap()).unwrap()
    }

    fn outputs(&self) -> Vec<Json> {
        let sent = BASE64_STANDARD.decode(self.attributes["json-state-outputs"].as_str().unwrap());
        let outputs: BTreeMap<String, Json> = serde_json::from_slice(&sent.unwrap()).unwrap();
        let describe = |(name, it): (&String, &Json)| {
            let attributes = json!({
                "name": name, "sensitive": it["sensitive"], "value": it["value"], "detailed-type": it["type"],
            });
            resource("state-version-outputs", name, attributes)
        };
        outputs.iter().map(describe).collect()
    }
}

fn project(name: &str) -> Json {
    resource("projects", &format!("prj-{}", name.replace(' ', "")), json!({ "name": name }))
}

fn resource(kind: &str, id: &str, attributes: Json) -> Json {
    Json::from_iter([("type", kind.into()), ("id", id.into()), ("attributes", attributes)])
}

fn data(data: Json) -> Reply {
    Reply::json(&Json::from_iter([("data", data)]))
}

fn page(request: &Request, items: Vec<Json>) -> Reply {
    let number = |name| request.query(name).map(|it| it.parse::<usize>().unwrap());
    let size = number("page[size]").unwrap_or(20).min(LARGEST_PAGE);
    let current = number("page[number]").unwrap_or(1);
    let total = items.len().div_ceil(size).max(1);
    let next = if current < total { Some(current + 1) } else { None };
    let items: Json = items.into_iter().skip((current - 1) * size).take(size).collect();
    let pagination = json!({ "current-page": current, "next-page": next, "total-pages": total });
    Reply::json(&json!({ "data": items, "meta": { "pagination": pagination } }))
}

fn error(status: u16, detail: &str) -> Reply {
    let error = json!({ "status": status.to_string(), "title": "error", "detail": detail });
    Reply::json(&json!({ "errors": [error] })).with_status(status)
}
