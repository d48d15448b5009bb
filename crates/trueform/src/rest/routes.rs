//! What `#[tf(rest)]` declares.

use crate::Resource;
use crate::change::Patch;
use crate::http::{Client, Paging, path};
use crate::json::Mapped;

/// A resource that has `#[tf(rest)]`. Only the derive implements this.
pub trait Routed: Resource + Mapped {
    /// What the provider connects to.
    type Api: AsRef<Client> + Send + Sync + 'static;

    #[doc(hidden)]
    const ROUTES: Routes;

    #[doc(hidden)]
    fn patch(change: &Self::Change) -> Patch;
}

#[doc(hidden)]
pub struct Routes {
    /// A singleton has none: it is made as configured by an update.
    pub create: Option<Route>,
    pub read: Route,
    /// `read` gives a list, which has the object.
    pub is_listed: bool,
    pub update: Option<Route>,
    /// Gives the outputs that are shown once new values.
    pub rotate: Option<Route>,
    pub delete: Option<Route>,
    /// Where the object is in a request's body.
    pub body_in: &'static str,
    /// The media type of a create's body, if not `application/json`.
    pub create_type: Option<&'static str>,
    /// Likewise for an update's.
    pub update_type: Option<&'static str>,
    /// Where the object is in a reply.
    pub reply_in: &'static str,
    /// Where the items are in a page of the list, if not where the client's others have them.
    pub items_at: &'static str,
    /// How the list is split into pages, if not as the client's others are.
    pub paging: Option<fn() -> Paging>,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Route {
    pub method: &'static str,
    /// Its placeholders are the names of attributes.
    pub path: &'static str,
}

impl Route {
    pub(super) fn names(self, attribute: &str) -> bool {
        path::placeholders(self.path).any(|name| name == attribute)
    }
}
