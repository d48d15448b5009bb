//! Noticing a pooler that lends each transaction another session. An advisory lock belongs to a
//! session, so behind such a pooler two runs could both hold it, or one could never release it.

use postgres::Client;
use trueform_state::StoreError;

use super::connect::{Server, store_error};

/// The number of the server process that answers `client` now.
pub(super) fn session_of(client: &mut Client) -> Result<i32, postgres::Error> {
    client.query_typed_one("SELECT pg_backend_pid()", &[])?.try_get(0)
}

/// Returns the session of `client`, unless it changes or a second client is given it too.
pub(super) fn own_session(server: &Server, client: &mut Client) -> Result<i32, StoreError> {
    let first = session_of(client).map_err(store_error)?;
    let second = session_of(client).map_err(store_error)?;
    // A server that has no room for a second client proves nothing by that.
    let others = server.connect_once().ok().and_then(|mut other| session_of(&mut other).ok());
    let third = session_of(client).map_err(store_error)?;
    if first == second && first == third && others != Some(first) {
        return Ok(first);
    }
    Err(StoreError::Other(
        "a pooler shares this connection's session with other clients, so no lock would hold. \
         Point conn_str at the server itself, or at a pool in session mode"
            .into(),
    ))
}
