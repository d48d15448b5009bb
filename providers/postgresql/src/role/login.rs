//! A role's password, and when it expires.

use jiff::SignedDuration;
use jiff::fmt::temporal::Pieces;
use postgres_protocol::password;
use trueform::{Result, Secret};

use crate::session::{Cx, Session};
use crate::sql::{Name, demand, has_no_nul, literal};

pub(super) fn is_password(password: &Secret<String>) -> Result<()> {
    has_no_nul(password.expose())
}

/// How a password gets to the server.
pub(super) enum Password {
    /// A clause of `CREATE ROLE` or `ALTER ROLE`, which holds a hash or `NULL`.
    Clause(String),
    /// The password itself, which no statement may hold.
    Plain(Secret<String>),
}

impl Password {
    /// Unless the provider is told otherwise, the password is hashed here, as psql does.
    pub(super) async fn new(
        cx: &Cx,
        session: &Session,
        role: &Name,
        password: Option<&Secret<String>>,
    ) -> Result<Self> {
        let hash = match password.map_or("", |password| password.expose()) {
            text if text.is_empty() || text.eq_ignore_ascii_case("NULL") => {
                return Ok(Self::Clause("PASSWORD NULL".to_owned()));
            }
            text if is_hash(text) => text.to_owned(),
            text if cx.sends_plain_passwords => return Ok(Self::Plain(text.to_owned().into())),
            text => match session.query_one("SHOW password_encryption", &[]).await?.try_get(0)? {
                "md5" => password::md5(text.as_bytes(), role.text()),
                _ => password::scram_sha_256(text.as_bytes()),
            },
        };
        Ok(Self::Clause(format!("PASSWORD {}", literal(&hash))))
    }

    pub(super) fn clause(&self) -> Option<String> {
        match self {
            Self::Clause(clause) => Some(clause.clone()),
            Self::Plain(_) => None,
        }
    }
}

fn is_hash(text: &str) -> bool {
    let is_digest = |digest: &str| {
        digest.len() == 32 && digest.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
    };
    text.strip_prefix("md5").is_some_and(is_digest)
        || text.starts_with("SCRAM-SHA-256$") && text.split(['$', ':']).count() == 5
}

pub(super) fn expiry_clause(time: &str) -> String {
    format!("VALID UNTIL {}", literal(&expiry_in_utc(time)))
}

/// A time with no offset would mean whatever the server's zone makes of it.
pub(super) fn is_expiry(time: &str) -> Result<()> {
    let form = "must be `infinity`, or a time with its offset and no finer than a microsecond, \
                such as \"2030-01-02 15:04:05+00\"";
    demand(parse_expiry(time).is_some(), form)
}

pub(super) fn expiry_in_utc(time: &str) -> String {
    parse_expiry(time).unwrap_or_else(|| time.to_owned())
}

/// By way of a civil time, because a `Timestamp` ends before the common `9999-12-31`.
fn parse_expiry(time: &str) -> Option<String> {
    match time.to_ascii_lowercase().as_str() {
        "infinity" | "null" | "" => return Some("infinity".to_owned()),
        "-infinity" => return Some("-infinity".to_owned()),
        _ => {}
    }
    let pieces = Pieces::parse(time).ok()?;
    let offset = SignedDuration::from_secs(pieces.to_numeric_offset()?.seconds().into());
    let utc = pieces.date().to_datetime(pieces.time()?).checked_sub(offset).ok()?;
    if utc.year() > 0 && utc.nanosecond() == 0 { Some(format!("{utc}Z")) } else { None }
}
