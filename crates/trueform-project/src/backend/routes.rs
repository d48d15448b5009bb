//! Which workspace of a new backend takes each state of the old one.

use trueform_backend::{DEFAULT_WORKSPACE, Naming};
use trueform_value::{Code, Diagnostic};

/// The names that one workspace has before and after a migration.
pub(super) struct Route {
    pub(super) from: String,
    pub(super) to: String,
}

/// The two backends of a migration.
pub(super) struct Router {
    pub(super) old: Naming,
    pub(super) new: Naming,
    /// The name for the default workspace, if the new backend has none.
    pub(super) chosen: Option<String>,
}

impl Router {
    /// Fails unless each workspace gets a place of its own.
    pub(super) fn routes(&self, workspaces: Vec<String>) -> Result<Vec<Route>, Diagnostic> {
        let mut routes: Vec<Route> = Vec::new();
        for from in workspaces {
            let Some(to) = self.destination(&from) else {
                return Err(refusal(
                    "The new backend has no default workspace. Set TF_WORKSPACE to the name that \
                     this state should have there, and run `init` again. To leave it behind, add \
                     -reconfigure."
                        .into(),
                ));
            };
            if let Some(Route { from: other, .. }) = routes.iter().find(|route| route.to == to) {
                return Err(refusal(format!(
                    "The workspaces {other:?} and {from:?} would both become {to:?}. Give the new \
                     backend room for each, or move one with `state pull`, `init -reconfigure` and \
                     `state push`."
                )));
            }
            routes.push(Route { from, to });
        }
        Ok(routes)
    }

    pub(super) fn destination(&self, workspace: &str) -> Option<String> {
        match (&self.old, &self.new) {
            (_, Naming::One { workspace: only, .. }) => Some(only.clone()),
            (Naming::One { .. }, Naming::Usual) => Some(DEFAULT_WORKSPACE.into()),
            (_, Naming::Usual) => Some(workspace.into()),
            (_, Naming::Prefixed(prefix)) => {
                // A workspace keeps the name that it has on the server, if it can.
                let on_server = self.old.on_server(workspace);
                let kept = on_server.as_deref().and_then(|name| name.strip_prefix(prefix));
                let names = [kept, Some(workspace), self.chosen.as_deref()].into_iter().flatten();
                names.map(String::from).find(|name| !name.is_empty() && name != DEFAULT_WORKSPACE)
            }
        }
    }
}

fn refusal(detail: String) -> Diagnostic {
    Diagnostic::error(Code::Backend, "Cannot copy the states", detail)
}
