//! What the engine mends for released Go providers, which know nothing of it.

mod notes;
mod races;
mod repeats;
mod unfinished;

use crate::harness::{Cli, Project};
use crate::postgres::Postgres;

/// An initialised project for the Go provider, on `server`.
fn on_postgres(cli: Cli, server: &Postgres, config: &str) -> Project {
    let mut project = Project::new(cli, config);
    project.env = server.env();
    project.init();
    project
}

const DATABASE: &str = r#"
resource "postgresql_database" "shop" {
  name             = "shop"
  encoding         = "utf8"
  connection_limit = 5
}
"#;
