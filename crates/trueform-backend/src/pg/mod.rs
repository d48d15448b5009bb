//! The `pg` backend: a row for each workspace, under an advisory lock on the row's id.

mod conn_str;
mod connect;
mod store;
mod tls;

use std::sync::Arc;

use postgres::Client;
use postgres::error::SqlState;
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

struct Table {
    server: Server,
    /// The schema and the table, quoted for SQL.
    name: String,
    /// What to run if the table is missing.
    definition: String,
    /// Terraform's and OpenTofu's keys for the lock that guards the creation of a row.
    creation_keys: [i64; 2],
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
        let mut steps = vec![
            ("skip_schema_creation", format!("CREATE SCHEMA IF NOT EXISTS {};", quoted(&schema))),
            (
                "skip_table_creation",
                format!(
                    "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint; \
                     CREATE TABLE IF NOT EXISTS {name} (id bigint PRIMARY KEY DEFAULT \
                     nextval('public.global_states_id_seq'), name text UNIQUE, data text);"
                ),
            ),
            (
                "skip_index_creation",
                format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {name} (name);"),
            ),
        ];
        let is_skipped = |name: &str| match settings.get(name).as_bool() {
            Some(is_on) => is_on,
            None => {
                matches!(settings.environment.get(&variable(name)).as_deref(), Some("1" | "true"))
            }
        };
        steps.retain(|(flag, _)| !is_skipped(flag));
        Ok(Self {
            server: Server::new(settings, &text("conn_str", ""))?,
            definition: steps.into_iter().map(|(_, sql)| sql).collect(),
            creation_keys: [-1, -i64::from(fnv1(format!("{schema}\0{table}").as_bytes()))],
            name,
        })
    }

    /// The first column of a query's rows. There are none if the table does not exist yet.
    fn select<T: postgres::types::FromSqlOwned>(
        &self,
        client: &mut Client,
        column: &str,
        comparison: &str,
        workspace: &str,
    ) -> Result<Vec<T>, postgres::Error> {
        let sql = format!("SELECT {column} FROM {} WHERE name {comparison} $1", self.name);
        match client.query(&sql, &[&workspace]) {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(Vec::new()),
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
        self.0.server.connect()?.execute(&sql, &[&workspace]).map(drop).map_err(store_error)
    }
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

fn fnv1(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, &byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte))
}
