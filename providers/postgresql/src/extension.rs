//! Extensions.

use std::time::Duration;

use trueform::{Created, Found, Lifecycle, Local, Resource, Result};

use crate::config::Server;
use crate::session::{Cx, Session};
use crate::sql::{Name, has_no_nul, literal};

/// An extension that is installed in a database. One that is already there is taken over.
#[derive(Resource)]
#[tf(import = "{database}.{name}", lag = Duration::ZERO)]
pub(crate) struct Extension {
    /// The database, by default the provider's.
    #[tf(id, server_default, sticky, replace)]
    database: Name,
    /// The extension's name.
    #[tf(id, replace)]
    name: Name,
    /// The schema that holds its objects. A change moves them, if the extension allows that.
    #[tf(server_default, sticky, stable)]
    schema: Name,
    /// Its version. A change runs the extension's update scripts.
    #[tf(server_default, stable, length = 1.., validate = has_no_nul)]
    version: String,
    /// Whether the extensions that it needs are installed with it.
    #[tf(default)]
    create_cascade: Local<bool>,
    /// Whether destroying it also drops whatever depends on it.
    #[tf(default)]
    drop_cascade: Local<bool>,
    /// The database and the name, with a dot between them.
    #[tf(output, stable)]
    id: String,
}

/// The schema and the version, if it is installed.
async fn installed(session: &Session, name: &Name) -> Result<Option<(Name, String)>> {
    let sql = "SELECT nspname, extversion FROM pg_extension e
               JOIN pg_namespace n ON n.oid = e.extnamespace WHERE extname = $1";
    let Some(row) = session.query_opt(sql, &[&name.text()]).await? else { return Ok(None) };
    Ok(Some((row.try_get(0)?, row.try_get(1)?)))
}

fn update_to(name: &Name, version: Option<&String>) -> String {
    let version = version.map(|version| format!("TO {}", literal(version)));
    format!("ALTER EXTENSION {name} UPDATE {}", version.unwrap_or_default())
}

fn move_to(name: &Name, schema: &Name) -> String {
    format!("ALTER EXTENSION {name} SET SCHEMA {schema}")
}

impl Lifecycle for Extension {
    type Client = Server;

    async fn create(cx: &Cx, want: ExtensionInput) -> Result<Created<Self>> {
        let ExtensionInput { name, schema, version, .. } = want;
        let database = want.database.unwrap_or(cx.database.clone());
        let session = Session::writer(cx, &database).await?;
        // The user's own search path says which schema is the default.
        let mut statements = vec!["SET LOCAL search_path TO DEFAULT".to_owned()];
        if let Some((its_schema, _)) = installed(&session, &name).await? {
            statements.extend(version.map(|version| update_to(&name, Some(&version))));
            if let Some(schema) = schema
                && schema != its_schema
            {
                statements.push(move_to(&name, &schema));
            }
        } else {
            let options = [
                schema.map(|schema| format!("SCHEMA {schema}")),
                version.map(|version| format!("VERSION {}", literal(&version))),
                if want.create_cascade { Some("CASCADE".to_owned()) } else { None },
            ];
            let options = Vec::from_iter(options.into_iter().flatten()).join(" ");
            statements.push(format!("CREATE EXTENSION {name} {options}"));
        }
        session.transact(&[], &statements).await?;
        Ok(Created::Accepted(ExtensionId { database, name }))
    }

    async fn read(cx: &Cx, id: &ExtensionId) -> Result<Found<Self>> {
        let ExtensionId { database, name } = id.clone();
        let Some(session) = Session::open(cx, &database).await? else { return Ok(Found::Gone) };
        Ok(Found::from(installed(&session, &name).await?).map(|(schema, version)| Self {
            id: format!("{}.{}", database.text(), name.text()),
            database,
            name,
            schema,
            version,
            create_cascade: Local::new(),
            drop_cascade: Local::new(),
        }))
    }

    async fn update(cx: &Cx, id: &ExtensionId, change: ExtensionChange) -> Result<()> {
        let statements = [
            change.version.changed().map(|version| update_to(&id.name, version.as_ref())),
            change
                .schema
                .changed()
                .and_then(Option::as_ref)
                .map(|schema| move_to(&id.name, schema)),
        ];
        let statements = Vec::from_iter(statements.into_iter().flatten());
        Session::writer(cx, &id.database).await?.transact(&[], &statements).await
    }

    async fn delete(cx: &Cx, id: &ExtensionId) -> Result<()> {
        let cascade = if cx.stored(Self::DROP_CASCADE) == Some(true) { "CASCADE" } else { "" };
        let statement = format!("DROP EXTENSION IF EXISTS {} {cascade}", id.name);
        Session::writer(cx, &id.database).await?.transact(&[], &[statement]).await
    }
}
