//! Databases.

use std::time::Duration;

use trueform::{Created, Error, Found, Lifecycle, Local, Plan, Planned};
use trueform::{Resource, Result, Unreadable};

use crate::config::Server;
use crate::privileges::Step;
use crate::session::{Cx, Session, missing};
use crate::sql::{Name, demand, fits_a_name, has_no_nul, literal};

const PRISTINE: &str = "template0";

const DEFAULT: &str = "DEFAULT";

/// Those that a database can have, as the server spells them.
const ENCODINGS: &str = "UTF8 SQL_ASCII EUC_CN EUC_JIS_2004 EUC_JP EUC_KR EUC_TW ISO_8859_5 \
    ISO_8859_6 ISO_8859_7 ISO_8859_8 KOI8R KOI8U LATIN1 LATIN2 LATIN3 LATIN4 LATIN5 LATIN6 LATIN7 \
    LATIN8 LATIN9 LATIN10 MULE_INTERNAL WIN866 WIN874 WIN1250 WIN1251 WIN1252 WIN1253 WIN1254 \
    WIN1255 WIN1256 WIN1257 WIN1258";

/// A database. Destroying it ends the sessions that are connected to it.
///
/// An argument that takes `DEFAULT` also takes an empty string, for what a new database gets when
/// the argument is unset. Changing an encoding or a locale to either leaves the database as it is.
#[derive(Resource)]
#[tf(lag = Duration::ZERO)]
pub(crate) struct Database {
    /// A change renames the database, which needs it to have no sessions.
    #[tf(id)]
    name: Name,
    /// The role that owns it, by default the provider's user.
    #[tf(server_default, sentinel = DEFAULT, stable, distinct_empty, compare_by = owner_meaning)]
    owner: Name,
    /// The database that it is made as a copy of. `DEFAULT` means `template0`.
    #[tf(default = PRISTINE, sticky, replace, validate = fits_a_name)]
    #[tf(distinct_empty, compare_by = template_name)]
    template: Unreadable<String>,
    /// Its character set. `DEFAULT` means the template's. Unset, it is `UTF8`, or that of a
    /// `template` other than `template0`.
    #[tf(server_default, sentinel = DEFAULT, sticky, stable, replace_if = are_both_named)]
    #[tf(validate = is_encoding, distinct_empty, compare_by = encoding_meaning)]
    encoding: String,
    /// The locale that orders its text, by default the template's.
    #[tf(server_default, sentinel = DEFAULT, sticky, stable, replace_if = are_both_named)]
    #[tf(validate = has_no_nul, distinct_empty, compare_by = locale_meaning)]
    lc_collate: String,
    /// The locale that classifies its characters, by default the template's.
    #[tf(server_default, sentinel = DEFAULT, sticky, stable, replace_if = are_both_named)]
    #[tf(validate = has_no_nul, distinct_empty, compare_by = locale_meaning)]
    lc_ctype: String,
    /// Where its files are, by default where the template's are. A change moves them, which needs it
    /// to have no sessions.
    #[tf(server_default, sentinel = DEFAULT, stable)]
    #[tf(distinct_empty, compare_by = tablespace_meaning)]
    tablespace_name: Name,
    /// How many connections it may have at once. -1 sets no limit.
    #[tf(default = -1, range = -1..)]
    connection_limit: i32,
    /// Whether anyone can connect to it.
    #[tf(default = true)]
    allow_connections: bool,
    /// Whether any role that can create databases may copy it.
    #[tf(server_default, stable)]
    is_template: bool,
    /// Whether a new `owner` also gets what the old one owns inside the database.
    #[tf(default)]
    alter_object_ownership: Local<bool>,
    /// The name.
    #[tf(output, predict = Name::to_text(&name))]
    id: String,
}

fn asks_for_default(text: &str) -> bool {
    text.is_empty() || text.eq_ignore_ascii_case(DEFAULT)
}

/// `default` in lower case is a role's name, as it is for the Go provider.
fn owner_meaning(owner: &Name) -> String {
    if owner.text().is_empty() { DEFAULT.to_owned() } else { owner.to_text() }
}

fn tablespace_meaning(tablespace: &Name) -> String {
    if asks_for_default(tablespace.text()) { DEFAULT.to_owned() } else { tablespace.to_text() }
}

fn template_name(text: &str) -> Name {
    Name::new(if asks_for_default(text) { PRISTINE } else { text })
}

fn encoding_meaning(text: &str) -> String {
    if asks_for_default(text) { DEFAULT.to_owned() } else { letters_and_digits(text) }
}

fn are_both_named(old: &Option<String>, new: &Option<String>) -> bool {
    old.is_some() && new.is_some()
}

fn letters_and_digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_uppercase()).collect()
}

fn is_encoding(text: &str) -> Result<()> {
    let is_known =
        ENCODINGS.split(' ').any(|known| letters_and_digits(known) == letters_and_digits(text));
    demand(is_known, &format!("must be one of {}, or {DEFAULT}", ENCODINGS.replace(' ', ", ")))
}

/// The C library takes `en_US.UTF-8` for `en_US.utf8`, and `POSIX` for `C`.
fn locale_meaning(text: &str) -> String {
    match text.split_once('.') {
        None if asks_for_default(text) => DEFAULT.to_owned(),
        Some((language, encoding)) => format!("{language}.{}", letters_and_digits(encoding)),
        None => text.replace("POSIX", "C"),
    }
}

impl Lifecycle for Database {
    type Client = Server;

    fn plan(plan: Plan<'_, Self>) -> Result<()> {
        let template = plan.at(Self::TEMPLATE);
        if let Planned::Known(wanted) = template.wanted()
            && asks_for_default(&wanted)
            && template.is_changed()
            && plan.at(Self::NAME).prior().is_some()
        {
            return Err(template.error(
                "the database was made from another template. Remove the argument to keep the \
                 database, or write \"template0\" to replace it and lose its data",
            ));
        }
        Ok(())
    }

    async fn create(cx: &Cx, want: DatabaseInput) -> Result<Created<Self>> {
        let DatabaseInput { name, owner, connection_limit, allow_connections, .. } = want;
        let template = template_name(&want.template);
        // `want` has `None` both for an encoding that is unset and for `DEFAULT`.
        let as_written = cx.stored(Self::ENCODING).flatten().unwrap_or_default();
        let follows_template =
            as_written.eq_ignore_ascii_case(DEFAULT) || template.text() != PRISTINE;
        let encoding = match want.encoding {
            None if !follows_template => Some("UTF8".to_owned()),
            encoding => encoding,
        };
        let options = [
            owner.as_ref().map(|owner| format!("OWNER {owner}")),
            encoding.map(|encoding| format!("ENCODING {}", literal(&encoding))),
            want.lc_collate.map(|locale| format!("LC_COLLATE {}", literal(&locale))),
            want.lc_ctype.map(|locale| format!("LC_CTYPE {}", literal(&locale))),
            want.tablespace_name.map(|tablespace| format!("TABLESPACE {tablespace}")),
            want.is_template.map(|is_template| format!("IS_TEMPLATE {is_template}")),
        ];
        let statement = format!(
            "CREATE DATABASE {name} TEMPLATE {template} CONNECTION LIMIT {connection_limit} \
             ALLOW_CONNECTIONS {allow_connections} {}",
            Vec::from_iter(options.into_iter().flatten()).join(" ")
        );
        let session = Session::writer(cx, &cx.database).await?;
        session.run_alone(&Vec::from_iter(&owner), &statement).await?;
        Ok(Created::Accepted(name))
    }

    async fn read(cx: &Cx, name: &Name) -> Result<Found<Self>> {
        let sql = "SELECT pg_get_userbyid(datdba) AS owner, pg_encoding_to_char(encoding) AS encoding,
                     datcollate::text, datctype::text, spcname, datconnlimit, datallowconn, datistemplate
                   FROM pg_database d JOIN pg_tablespace t ON t.oid = d.dattablespace
                   WHERE datname = $1";
        let Some(row) = Session::shared(cx).await?.query_opt(sql, &[&name.text()]).await? else {
            return Ok(Found::Gone);
        };
        Ok(Found::Ready(Self {
            name: name.clone(),
            owner: row.try_get("owner")?,
            template: Unreadable::new(),
            encoding: row.try_get("encoding")?,
            lc_collate: row.try_get("datcollate")?,
            lc_ctype: row.try_get("datctype")?,
            tablespace_name: row.try_get("spcname")?,
            connection_limit: row.try_get("datconnlimit")?,
            allow_connections: row.try_get("datallowconn")?,
            is_template: row.try_get("datistemplate")?,
            alter_object_ownership: Local::new(),
            id: name.to_text(),
        }))
    }

    async fn update(cx: &Cx, name: &Name, change: DatabaseChange) -> Result<()> {
        check_encoding_and_locales(cx, name, &change).await?;
        if *change.alter_object_ownership.wanted()
            && let Some(new_owner) = change.owner.changed()
        {
            hand_over(cx, name, new_owner.as_ref()).await?;
        }
        let session = Session::writer(cx, &cx.database).await?;
        let owner = owner_of(&session, name).await?.ok_or_else(|| missing("database", name))?;
        let alter = |clause: String| format!("ALTER DATABASE {name} {clause}");
        if let Some(tablespace) = change.tablespace_name.changed() {
            let tablespace = match tablespace {
                Some(tablespace) => tablespace.clone(),
                None => {
                    let template = cx.stored(Self::TEMPLATE).unwrap_or_default();
                    tablespace_of(&session, &template_name(&template)).await?
                }
            };
            session.run_alone(&[&owner], &alter(format!("SET TABLESPACE {tablespace}"))).await?;
        }
        let new_owner =
            change.owner.changed().map(|new_owner| new_owner.as_ref().unwrap_or(&session.user));
        let clauses = [
            change.connection_limit.changed().map(|limit| format!("CONNECTION LIMIT {limit}")),
            change.allow_connections.changed().map(|allow| format!("ALLOW_CONNECTIONS {allow}")),
            change
                .is_template
                .changed()
                .map(|is_template| format!("IS_TEMPLATE {}", is_template.unwrap_or(false))),
            new_owner.map(|new_owner| format!("OWNER TO {new_owner}")),
            change.name.changed().map(|name| format!("RENAME TO {name}")),
        ];
        let statements: Vec<_> = clauses.into_iter().flatten().map(alter).collect();
        session.transact(&[&owner, new_owner.unwrap_or(&owner)], &statements).await
    }

    async fn delete(cx: &Cx, name: &Name) -> Result<()> {
        if *name == cx.database {
            return Err(Error::new(
                "the provider connects to it; give the provider another `database`",
            ));
        }
        let session = Session::writer(cx, &cx.database).await?;
        let Some(owner) = owner_of(&session, name).await? else { return Ok(()) };
        if cx.stored(Self::IS_TEMPLATE) == Some(Some(true)) {
            session
                .transact(&[&owner], &[format!("ALTER DATABASE {name} IS_TEMPLATE false")])
                .await?;
        }
        session.run_alone(&[&owner], &format!("DROP DATABASE {name} WITH (FORCE)")).await
    }
}

/// A state that holds `DEFAULT` does not say what that stood for, so the plan could not tell whether
/// a name that takes its place is a change.
async fn check_encoding_and_locales(cx: &Cx, name: &Name, change: &DatabaseChange) -> Result<()> {
    let changes = [&change.encoding, &change.lc_collate, &change.lc_ctype];
    if changes.iter().all(|change| change.changed().is_none()) {
        return Ok(());
    }
    let Found::Ready(actual) = Database::read(cx, name).await? else {
        return Err(missing("database", name));
    };
    let check =
        |argument, new: Option<&Option<String>>, actual, meaning: fn(&str) -> String| match new {
            Some(Some(new)) if meaning(new) != meaning(actual) => Err(is_fixed(argument, actual)),
            _ => Ok(()),
        };
    check("encoding", change.encoding.changed(), &actual.encoding, encoding_meaning)?;
    check("lc_collate", change.lc_collate.changed(), &actual.lc_collate, locale_meaning)?;
    check("lc_ctype", change.lc_ctype.changed(), &actual.lc_ctype, locale_meaning)
}

fn is_fixed(argument: &str, actual: &str) -> Error {
    let remedy = "write that, or replace the database and lose its data";
    Error::new(format!("the database was made with {actual:?}, which cannot change; {remedy}"))
        .at(argument)
}

/// `pg_default` if the database is gone, as a template may be.
async fn tablespace_of(session: &Session, database: &Name) -> Result<Name> {
    let sql = "SELECT spcname FROM pg_database d JOIN pg_tablespace t ON t.oid = d.dattablespace
               WHERE datname = $1";
    Ok(session.look_up(sql, database).await?.unwrap_or(Name::new("pg_default")))
}

async fn owner_of(session: &Session, name: &Name) -> Result<Option<Name>> {
    session
        .look_up("SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = $1", name)
        .await
}

/// Gives the database, and what its owner has inside it, to `new_owner`.
async fn hand_over(cx: &Cx, name: &Name, new_owner: Option<&Name>) -> Result<()> {
    let session = Session::writer(cx, name).await?;
    let owner = owner_of(&session, name).await?.ok_or_else(|| missing("database", name))?;
    let new_owner = new_owner.unwrap_or(&session.user);
    let mut statements = vec![format!("REASSIGN OWNED BY {owner} TO {new_owner}")];
    // That also takes the owner's other databases and its tablespaces, so those are put back.
    let others = "SELECT 'DATABASE', datname FROM pg_database
                  WHERE pg_get_userbyid(datdba) = $1 AND datname <> current_database()
                  UNION ALL
                  SELECT 'TABLESPACE', spcname FROM pg_tablespace WHERE pg_get_userbyid(spcowner) = $1";
    for row in session.query(others, &[&owner.text()]).await? {
        let (kind, other): (&str, Name) = (row.try_get(0)?, row.try_get(1)?);
        statements.push(format!("ALTER {kind} {other} OWNER TO {owner}"));
    }
    // On the way there and back, the heir's own privileges on them merge into the owner's.
    let merged = "SELECT kind, name, privilege_type, is_grantable
                  FROM (SELECT 'DATABASE', datname, datdba, datacl FROM pg_database
                        WHERE datname <> current_database()
                        UNION ALL
                        SELECT 'TABLESPACE', spcname, spcowner, spcacl FROM pg_tablespace)
                    o (kind, name, owner, acl), aclexplode(acl)
                  WHERE pg_get_userbyid(owner) = $1 AND pg_get_userbyid(grantee) = $2";
    for row in session.query(merged, &[&owner.text(), &new_owner.text()]).await? {
        let (kind, other): (&str, Name) = (row.try_get(0)?, row.try_get(1)?);
        let privilege: &str = row.try_get(2)?;
        let step = if row.try_get(3)? { Step::GrantWithOption } else { Step::Grant };
        statements.push(step.statement(&format!("{privilege} ON {kind} {other}"), new_owner));
    }
    if *new_owner == owner {
        Ok(())
    } else {
        session.transact(&[&owner, new_owner], &statements).await
    }
}
