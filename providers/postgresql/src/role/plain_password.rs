//! Setting a password that is not hashed, so that the server does not log it.
//!
//! The server logs statements that fail, and may log all others and their parameters. It does not log
//! the rows of a `COPY`. So the password travels as a row, and the server quotes it.

use std::pin::pin;

use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::Type;
use trueform::{Result, Secret};

use crate::session::Session;
use crate::sql::Name;

const CREATE_TABLE: &str =
    "CREATE TEMPORARY TABLE new_password (role_name text, secret text) ON COMMIT DROP";

/// An error is raised anew, because its context quotes the statement that failed.
const ALTER_ROLE: &str = "DO $$
    DECLARE
      wanted record;
      detail text;
      hint text;
      reason text;
    BEGIN
      SELECT * INTO STRICT wanted FROM pg_temp.new_password;
      EXECUTE format('ALTER ROLE %I PASSWORD %L', wanted.role_name, wanted.secret);
    EXCEPTION WHEN OTHERS OR query_canceled THEN
      GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
      reason := concat_ws('; ', SQLERRM, nullif(detail, ''), nullif(hint, ''));
      IF strpos(reason, wanted.secret) > 0 OR strpos(reason, quote_literal(wanted.secret)) > 0 THEN
        reason := 'the server refused the password, for a reason that quotes it';
      END IF;
      RAISE EXCEPTION USING ERRCODE = SQLSTATE, MESSAGE = reason;
    END $$";

/// The first version that warns of MD5, with the statement as the warning's context.
const WARNS_OF_MD5: i32 = 18;

/// `session` must be in a transaction.
pub(super) async fn set(session: &Session, role: &Name, password: &Secret<String>) -> Result<()> {
    if session.version >= WARNS_OF_MD5 {
        session.batch_execute("SET LOCAL md5_password_warnings = off").await?;
    }
    session.batch_execute(CREATE_TABLE).await?;
    let sink = session.copy_in("COPY pg_temp.new_password FROM STDIN (FORMAT binary)").await?;
    let mut rows = pin!(BinaryCopyInWriter::new(sink, &[Type::TEXT, Type::TEXT]));
    rows.as_mut().write(&[&role.text(), password.expose()]).await?;
    rows.finish().await?;
    Ok(session.batch_execute(ALTER_ROLE).await?)
}
