//! Roles.

mod login;
mod plain_password;
mod settings;

use std::collections::BTreeSet;
use std::time::Duration;

use tokio_postgres::error::SqlState;
use trueform::{Created, Error, ErrorKind, Found, Lifecycle, Local, Resource, Result};
use trueform::{Secret, Unreadable, WriteOnly};

use self::login::{Password, expiry_clause, expiry_in_utc, is_expiry, is_password};
use self::settings::{IDLE_TIMEOUT, ROLE, SEARCH_PATH, STATEMENT_TIMEOUT, Settings};
use crate::config::Server;
use crate::membership::memberships;
use crate::session::{Cx, Session};
use crate::sql::{Name, demand, fits_a_name};

/// The private record of `roles` as it was last applied. The state's own `roles` is refreshed, and so
/// has memberships that were granted elsewhere too.
const LISTED_ROLES: &str = "listed_roles";

/// A role: a user, a group, or both.
///
/// Before a role is dropped, what it owns in the provider's database passes to the provider's user,
/// as do its databases and tablespaces, and its privileges there are revoked.
#[derive(Resource)]
#[tf(lag = Duration::ZERO, outlives_delete)]
pub(crate) struct Role {
    /// A change renames the role.
    #[tf(id, validate = is_not_reserved)]
    name: Name,
    /// Whether it may log in.
    #[tf(default)]
    login: bool,
    /// Whether it overrides every restriction.
    #[tf(default)]
    superuser: bool,
    /// Whether it may create databases.
    #[tf(default)]
    create_database: bool,
    /// Whether it may create roles.
    #[tf(default)]
    create_role: bool,
    /// Whether it has the privileges of the roles that it is a member of.
    #[tf(default = true)]
    inherit: bool,
    /// Whether it may connect for replication.
    #[tf(default)]
    replication: bool,
    /// Whether row-level security does not apply to it.
    #[tf(default)]
    bypass_row_level_security: bool,
    /// How many connections it may have at once. -1 sets no limit.
    #[tf(default = -1, range = -1..)]
    connection_limit: i32,
    /// Its password, or an MD5 or SCRAM hash of that. The server is sent only a hash, unless the
    /// provider has `send_plain_passwords`. The state holds this as it is written. `NULL` means none.
    #[tf(conflicts_with(password_wo), validate = is_password)]
    password: Unreadable<Option<Secret<String>>>,
    /// Like `password`, but it reaches no plan or state.
    #[tf(follows(password_wo_version), requires(password_wo_version), validate = is_password)]
    password_wo: WriteOnly<Option<Secret<String>>>,
    /// Any text. A change sends `password_wo` again.
    #[tf(requires(password_wo))]
    password_wo_version: Unreadable<Option<String>>,
    /// When its password expires: `infinity`, or a time with its offset, such as
    /// `2030-01-02 15:04:05+00`.
    #[tf(default = "infinity", validate = is_expiry, distinct_empty, compare_by = expiry_in_utc)]
    valid_until: String,
    /// All the roles that it is a member of. While this is unset, its memberships are left alone.
    /// Removing the argument revokes only those that it listed.
    #[tf(server_default)]
    roles: BTreeSet<Name>,
    /// The schemas that its sessions search.
    #[tf(ordered, validate = are_names)]
    search_path: Option<Vec<String>>,
    /// How many milliseconds a statement may take. 0 leaves that to the server.
    #[tf(default, range = 0..)]
    statement_timeout: i32,
    /// How many milliseconds a session may idle in a transaction. 0 leaves that to the server.
    #[tf(default, range = 0..)]
    idle_in_transaction_session_timeout: i32,
    /// The role that its sessions switch to.
    #[tf(validate = fits_a_name)]
    assume_role: Option<String>,
    /// Whether destroying this leaves the role on the server. It still loses what it owns, and its
    /// privileges, so that a role can be cleared out of one database after another. To leave it
    /// untouched, set `skip_reassign_owned` too.
    #[tf(default)]
    skip_drop_role: Local<bool>,
    /// Whether destroying this leaves what the role owns, and its privileges, alone.
    #[tf(default)]
    skip_reassign_owned: Local<bool>,
    #[tf(default = true, deprecated = "Remove it. The server always stores a hash.")]
    encrypted_password: Local<bool>,
    /// The name.
    #[tf(output, predict = Name::to_text(&name))]
    id: String,
}

fn is_not_reserved(name: &Name) -> Result<()> {
    let is_reserved = matches!(name.text(), "public" | "none") || name.text().starts_with("pg_");
    demand(!is_reserved, "PostgreSQL reserves `public`, `none` and names that begin with `pg_`")
}

fn are_names(names: &[String]) -> Result<()> {
    names.iter().try_for_each(|name| fits_a_name(name))
}

fn flag(is_on: bool, word: &str) -> String {
    if is_on { word.to_owned() } else { format!("NO{word}") }
}

impl Lifecycle for Role {
    type Client = Server;

    async fn create(cx: &Cx, want: RoleInput) -> Result<Created<Self>> {
        let session = Session::writer(cx, &cx.database).await?;
        let name = &want.name;
        let password = want.password.as_ref().or(want.password_wo.as_ref());
        let password = Password::new(cx, &session, name, password).await?;
        let mut options = vec![
            flag(want.login, "LOGIN"),
            flag(want.superuser, "SUPERUSER"),
            flag(want.create_database, "CREATEDB"),
            flag(want.create_role, "CREATEROLE"),
            flag(want.inherit, "INHERIT"),
            flag(want.replication, "REPLICATION"),
            flag(want.bypass_row_level_security, "BYPASSRLS"),
            format!("CONNECTION LIMIT {}", want.connection_limit),
            expiry_clause(&want.valid_until),
        ];
        options.extend(password.clause());
        let mut statements = vec![format!("CREATE ROLE {name} {}", options.join(" "))];
        statements.extend(Settings::default().changes_to(&settings_of(&want), name));
        statements
            .extend(want.roles.iter().flatten().map(|group| format!("GRANT {group} TO {name}")));
        write(&session, name, &statements, Some(password)).await?;
        cx.set_private(LISTED_ROLES, &want.roles);
        Ok(Created::Accepted(want.name))
    }

    async fn read(cx: &Cx, name: &Name) -> Result<Found<Self>> {
        let session = Session::shared(cx).await?;
        let sql = "SELECT *, coalesce(rolvaliduntil, 'infinity')::text AS expiry
                   FROM pg_roles WHERE rolname = $1";
        let Some(row) = session.query_opt(sql, &[&name.text()]).await? else {
            return Ok(Found::Gone);
        };
        let settings = Settings::of(&session, name).await?;
        Ok(Found::Ready(Self {
            name: name.clone(),
            login: row.try_get("rolcanlogin")?,
            superuser: row.try_get("rolsuper")?,
            create_database: row.try_get("rolcreatedb")?,
            create_role: row.try_get("rolcreaterole")?,
            inherit: row.try_get("rolinherit")?,
            replication: row.try_get("rolreplication")?,
            bypass_row_level_security: row.try_get("rolbypassrls")?,
            connection_limit: row.try_get("rolconnlimit")?,
            password: Unreadable::new(),
            password_wo: WriteOnly::new(),
            password_wo_version: Unreadable::new(),
            valid_until: row.try_get("expiry")?,
            roles: memberships(&session, name)
                .await?
                .into_iter()
                .map(|membership| membership.group)
                .collect(),
            search_path: settings.list(SEARCH_PATH),
            statement_timeout: settings.milliseconds(STATEMENT_TIMEOUT)?,
            idle_in_transaction_session_timeout: settings.milliseconds(IDLE_TIMEOUT)?,
            assume_role: settings.list(ROLE).and_then(|mut role| role.pop()),
            skip_drop_role: Local::new(),
            skip_reassign_owned: Local::new(),
            encrypted_password: Local::new(),
            id: name.to_text(),
        }))
    }

    /// Only what changed is named, since naming `NOSUPERUSER` at all takes a superuser.
    async fn update(cx: &Cx, old_name: &Name, change: RoleChange) -> Result<()> {
        let session = Session::writer(cx, &cx.database).await?;
        let name = change.name.wanted().clone();
        let flags = [
            (&change.login, "LOGIN"),
            (&change.superuser, "SUPERUSER"),
            (&change.create_database, "CREATEDB"),
            (&change.create_role, "CREATEROLE"),
            (&change.inherit, "INHERIT"),
            (&change.replication, "REPLICATION"),
            (&change.bypass_row_level_security, "BYPASSRLS"),
        ];
        let mut options: Vec<_> = flags
            .iter()
            .filter_map(|(change, word)| Some(flag(*change.changed()?, word)))
            .collect();
        options.extend(
            change.connection_limit.changed().map(|limit| format!("CONNECTION LIMIT {limit}")),
        );
        options.extend(change.valid_until.changed().map(|time| expiry_clause(time)));
        let password = change.password.wanted().as_ref().or(change.password_wo.wanted().as_ref());
        // An MD5 hash is salted with the name, so the server drops it in a rename.
        let is_lost = name != *old_name && password.is_some();
        let mut new_password = None;
        if is_lost || change.password.changed().or(change.password_wo.changed()).is_some() {
            new_password = Some(Password::new(cx, &session, &name, password).await?);
        }
        options.extend(new_password.as_ref().and_then(Password::clause));

        let mut statements = Vec::new();
        if name != *old_name {
            statements.push(format!("ALTER ROLE {old_name} RENAME TO {name}"));
        }
        if !options.is_empty() {
            statements.push(format!("ALTER ROLE {name} {}", options.join(" ")));
        }
        if let Some(roles) = change.roles.changed() {
            let listed: BTreeSet<Name> = cx.private(LISTED_ROLES)?.unwrap_or_default();
            let mut lacking = roles.clone().unwrap_or_default();
            for membership in memberships(&session, old_name).await? {
                lacking.remove(&membership.group);
                let is_unwanted = match roles {
                    Some(roles) => !roles.contains(&membership.group),
                    None => listed.contains(&membership.group),
                };
                if is_unwanted {
                    statements.push(membership.revoke("", &name));
                }
            }
            statements.extend(lacking.iter().map(|group| format!("GRANT {group} TO {name}")));
        }
        let want = change.into_wanted();
        let settings = Settings::of(&session, old_name).await?;
        statements.extend(settings.changes_to(&settings_of(&want), &name));
        write(&session, &name, &statements, new_password).await?;
        cx.set_private(LISTED_ROLES, &want.roles);
        Ok(())
    }

    async fn delete(cx: &Cx, name: &Name) -> Result<()> {
        let session = Session::writer(cx, &cx.database).await?;
        if !session.has_role(name).await? {
            return Ok(());
        }
        // One transaction, so that a role which cannot be dropped keeps what it has.
        session.batch_execute("BEGIN").await?;
        // What our own user owns would stay its own, and then be dropped.
        if cx.stored(Self::SKIP_REASSIGN_OWNED) != Some(true) && *name != session.user {
            let sql = format!("REASSIGN OWNED BY {name} TO CURRENT_USER; DROP OWNED BY {name}");
            session.run_as(&[name], &[sql]).await?;
        }
        if cx.stored(Self::SKIP_DROP_ROLE) != Some(true) {
            session.batch_execute(&format!("DROP ROLE {name}")).await.map_err(in_use)?;
        }
        Ok(session.batch_execute("COMMIT").await?)
    }
}

/// Runs `statements`, and then sets a plain password, all in one transaction.
async fn write(
    session: &Session,
    role: &Name,
    statements: &[String],
    password: Option<Password>,
) -> Result<()> {
    session.batch_execute("BEGIN").await?;
    session.run_as(&[], statements).await?;
    if let Some(Password::Plain(password)) = password {
        plain_password::set(session, role, &password).await?;
    }
    Ok(session.batch_execute("COMMIT").await?)
}

fn in_use(error: tokio_postgres::Error) -> Error {
    if error.code() == Some(&SqlState::DEPENDENT_OBJECTS_STILL_EXIST) {
        Error::from(error).with_kind(ErrorKind::InUse)
    } else {
        error.into()
    }
}

fn settings_of(want: &RoleInput) -> Settings {
    let timeout = |limit: i32| if limit == 0 { None } else { Some(limit.to_string()) };
    Settings::default()
        .with(SEARCH_PATH, want.search_path.iter().flatten().cloned())
        .with(STATEMENT_TIMEOUT, timeout(want.statement_timeout))
        .with(IDLE_TIMEOUT, timeout(want.idle_in_transaction_session_timeout))
        .with(ROLE, want.assume_role.clone().filter(|role| !role.is_empty()))
}
