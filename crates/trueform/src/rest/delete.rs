//! The declared delete.

use super::call::Call;
use super::routes::Routed;
use crate::{Context, Result};

/// Deletes the object, or does nothing under `delete = none`.
pub async fn delete<R: Routed>(cx: &Context<R::Api>, id: &R::Id) -> Result<()> {
    let call = Call::of::<R>(cx)?;
    let Some(route) = call.routes.delete else { return Ok(()) };
    call.request(route, &call.identified(id)?)?.repeatable(true).send().await.map(drop)
}
