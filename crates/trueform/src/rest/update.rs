//! The declared update, and the rotation of a secret.

use trueform_value::Code;

use super::call::{Call, renewed_by};
use super::routes::Routed;
use crate::change::Patch;
use crate::http::Reply;
use crate::json::{Purpose, reply};
use crate::planning::{inputs, once};
use crate::schema::{Field, Stability};
use crate::{Context, Error, Result, Value};

const UNSENDABLE: &str = "\
no request can change this, so nothing was changed.

For the provider's author: an `in_url` input needs `replace`, `parent`, or an `update` of your own.";

/// Sends what has changed, or everything under `send_all`, and then any `rotate` that is due. It
/// keeps the `once` outputs of the replies. A change to an `in_url` input is left to the caller.
pub async fn update<R: Routed>(cx: &Context<R::Api>, id: &R::Id, change: R::Change) -> Result<()> {
    let call = Call::of::<R>(cx)?;
    call.update(call.identified(id)?, &R::patch(&change)).await
}

/// [`update()`], where there is no caller to leave anything to.
pub(super) async fn alone<R: Routed>(
    cx: &Context<R::Api>,
    id: &R::Id,
    change: R::Change,
) -> Result<()> {
    Call::of::<R>(cx)?.refuse_unsendable(&R::patch(&change))?;
    update::<R>(cx, id, change).await
}

impl Call<'_> {
    fn refuse_unsendable(self, patch: &Patch) -> Result<()> {
        let fields = || self.schema.fields.iter();
        // An input that something follows may be there only to make that change.
        let is_followed = |input: &Field| {
            fields().any(
                |it| matches!(&it.stability, Stability::Follows(it) if it.contains(&input.name)),
            )
        };
        let is_stuck = |field: &&Field| {
            let is_trigger = field.shape.unreadable && is_followed(field);
            patch.changed.contains(&field.name) && !self.is_sendable(field) && !is_trigger
        };
        match fields().find(is_stuck) {
            Some(field) => Err(Error::new(UNSENDABLE).with_code(Code::NotUpdated).at(&field.name)),
            None => Ok(()),
        }
    }

    async fn update(self, mut object: Value, patch: &Patch) -> Result<()> {
        let is_due =
            |output: &Field| renewed_by(output).iter().any(|it| patch.changed.contains(it));
        let changed = self.sendable(&patch.wanted, |field| patch.changed.contains(&field.name));
        let is_changed = |name: &str| changed.entries().contains_key(name);
        if !changed.entries().is_empty() {
            let reply = self.send_update(&object, &self.update_body(patch)).await?;
            self.keep_once(&reply, |output| self.routes.rotate.is_none() && is_due(output)).await?;
            for field in self.schema.ids().filter(|field| is_changed(&field.name)) {
                object.set(&field.name, changed.get(&field.name).clone());
            }
            self.keep_spellings(&object, &self.with_ids_of(&reply, &object, is_changed))?;
        }
        if let Some(route) = self.routes.rotate
            && self.schema.fields.iter().any(is_due)
        {
            let reply = self.request(route, &object)?.repeatable(false).send().await?;
            self.keep_once(&reply, is_due).await?;
        }
        Ok(())
    }

    /// An input that the path has is in the body only for a rename.
    pub(super) fn update_body(self, patch: &Patch) -> Value {
        self.sendable(&patch.body(self.schema), |Field { name, mapping, .. }| {
            let is_in_path = self.routes.update.is_some_and(|route| route.names(name));
            !is_in_path || mapping.always_send || patch.changed.contains(name)
        })
    }

    /// Sends `body` to the object that has the id of `object`.
    pub(super) async fn send_update(self, object: &Value, body: &Value) -> Result<Reply> {
        let route = self.routes.update.ok_or_else(|| Error::new("the resource has no update"))?;
        // It sets values, so that a second does nothing more, unless it also makes a secret.
        let may_rotate = self.routes.rotate.is_none() && self.has_once();
        let request = self.request(route, object)?.repeatable(!may_rotate);
        self.with_body(request, body, Purpose::Update).send().await
    }

    /// Hands over the `once` outputs of `reply` that are due, and those of new elements. For any
    /// other it has at most a mask. If it lacks one that is due, the SDK reports that.
    async fn keep_once(self, reply: &Reply, is_due: impl Fn(&Field) -> bool) -> Result<()> {
        let is_wanted = |field: &&Field| is_due(field) || field.shape.has_field(&|it| it.once);
        let wanted: Vec<_> = self.schema.fields.iter().filter(is_wanted).collect();
        let Some(stored) = self.operation.stored() else { return Ok(()) };
        if wanted.is_empty() {
            return Ok(());
        }
        let json = self.unwrap(reply)?;
        let mut shown = inputs::without(self.schema, stored, &|field| field.once);
        for field in wanted {
            shown.set(&field.name, reply::member(field, &json, &shown)?);
        }
        if once::is_shown(self.schema, &shown) {
            self.operation.keep_once(&shown).await?;
        }
        Ok(())
    }
}
