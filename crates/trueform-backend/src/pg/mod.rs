//! The `pg` backend: a row for each workspace, under an advisory lock on the row's id.

mod conn_str;
mod connect;
mod password_file;
mod pooler;
mod store;
mod tls;

use std::sync::Arc;

use postgres::Client;
use postgres::error::SqlState;
use postgres::types::Type;
use trueform_state::{StateStore, StoreError};
use trueform_value::Diagnostic;

use connect::{Server, store_error};
use store::PgStore;

use crate::backend::{Backend, DEFAULT_WORKSPACE, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;

pub(crate) const KIND: Kind = Kind {
    name: "pg",
    settings: &[
        (Shape::Text, &["conn_str", "schema_name", "table_name", "index_name"]),
        (Shape::Flag, &["skip_schema_creation", "skip_table_creation", "skip_index_creation"]),
    ],
    only_in_opentofu: &["table_name", "index_name"],
    unsupported: &[],
    open: |settings| Ok(Arc::new(Pg(Arc::new(Table::new(settings)?)))),
};

const SKIP_INDEX: &str = "skip_index_creation";

struct Table {
    server: Server,
    /// The schema and the table, quoted for SQL.
    name: String,
    /// What to run if the table is missing.
    definition: Vec<Creation>,
    /// Terraform's and OpenTofu's keys for the lock that guards the creation of a row.
    creation_keys: [i64; 2],
}

/// One of the things that a table needs.
struct Creation {
    /// The setting that leaves it to an administrator.
    flag: &'static str,
    /// The function that looks it up, and its name. Even `IF NOT EXISTS` needs the right to create.
    lookup: (&'static str, String),
    statement: String,
    is_skipped: bool,
}

impl Creation {
    fn is_missing(&self, client: &mut Client) -> Result<bool, postgres::Error> {
        let (function, name) = &self.lookup;
        let sql = format!("SELECT {function}($1) IS NULL");
        client.query_typed_one(&sql, &[(name, Type::TEXT)])?.try_get(0)
    }
}

impl Table {
    fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let variable = |name: &str| format!("PG_{}", name.to_uppercase());
        let text =
            |name, default: &str| settings.text(name, &[&variable(name)]).unwrap_or(default.into());
        let schema = text("schema_name", "terraform_remote_state");
        let table = text("table_name", "states");
        let name = format!("{}.{}", quoted(&schema), quoted(&table));
        let index = quoted(&text("index_name", "states_by_name"));
        let is_skipped = |name: &str| match settings.get(name).as_bool() {
            Some(is_on) => is_on,
            None => {
                matches!(settings.environment.get(&variable(name)).as_deref(), Some("1" | "true"))
            }
        };
        Ok(Self {
            server: Server::new(settings, &text("conn_str", ""))?,
            definition: definition(&quoted(&schema), &name, &index, is_skipped),
            creation_keys: [-1, -i64::from(fnv1(format!("{schema}\0{table}").as_bytes()))],
            name,
        })
    }

    /// Makes what is missing of the table.
    fn create(&self, client: &mut Client) -> Result<(), postgres::Error> {
        for creation in &self.definition {
            if !creation.is_skipped && creation.is_missing(client)? {
                client.batch_execute(&creation.statement)?;
            }
        }
        Ok(())
    }

    /// Whether nothing is missing that was left to an administrator. If it is, a name is wrong.
    fn may_create(&self, client: &mut Client) -> Result<bool, postgres::Error> {
        for creation in &self.definition {
            if creation.is_skipped && creation.flag != SKIP_INDEX && creation.is_missing(client)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first column of a query's rows. There are none if the first write is still to make
    /// the table.
    fn select<T: postgres::types::FromSqlOwned>(
        &self,
        client: &mut Client,
        column: &str,
        comparison: &str,
        workspace: &str,
    ) -> Result<Vec<T>, postgres::Error> {
        let sql = format!("SELECT {column} FROM {} WHERE name {comparison} $1", self.name);
        match client.query_typed(&sql, &[(&workspace, Type::TEXT)]) {
            Err(error)
                if error.code() == Some(&SqlState::UNDEFINED_TABLE)
                    && self.may_create(client)? =>
            {
                Ok(Vec::new())
            }
            rows => rows?.iter().map(|row| row.try_get(0)).collect(),
        }
    }
}

struct Pg(Arc<Table>);

impl Backend for Pg {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(Arc::new(PgStore::new(self.0.clone(), workspace, files)))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        self.0
            .select(&mut self.0.server.connect()?, "name", "<>", DEFAULT_WORKSPACE)
            .map_err(store_error)
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        let sql = format!("DELETE FROM {} WHERE name = $1", self.0.name);
        let deleted = self.0.server.connect()?.execute_typed(&sql, &[(&workspace, Type::TEXT)]);
        deleted.map(drop).map_err(store_error)
    }
}

/// The names are quoted for SQL. `is_skipped` tells whether a flag is set.
fn definition(
    schema: &str,
    table: &str,
    index: &str,
    is_skipped: impl Fn(&str) -> bool,
) -> Vec<Creation> {
    const SEQUENCE: &str = "public.global_states_id_seq";
    let columns =
        format!("id bigint PRIMARY KEY DEFAULT nextval('{SEQUENCE}'), name text UNIQUE, data text");
    let creation = |flag, function, name: &str, statement| Creation {
        flag,
        lookup: (function, name.into()),
        statement,
        is_skipped: is_skipped(flag),
    };
    vec![
        creation(
            "skip_schema_creation",
            "to_regnamespace",
            schema,
            format!("CREATE SCHEMA IF NOT EXISTS {schema}"),
        ),
        creation(
            "skip_table_creation",
            "to_regclass",
            SEQUENCE,
            format!("CREATE SEQUENCE IF NOT EXISTS {SEQUENCE} AS bigint"),
        ),
        creation(
            "skip_table_creation",
            "to_regclass",
            table,
            format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"),
        ),
        creation(
            SKIP_INDEX,
            "to_regclass",
            &format!("{schema}.{index}"),
            format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)"),
        ),
    ]
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

fn fnv1(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, &byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte))
}
