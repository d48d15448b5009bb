//! The defaults of a role's sessions. Any that has no argument is left alone.

use std::collections::BTreeMap;

use trueform::{Error, Result};

use crate::session::Session;
use crate::sql::{Name, literal};

pub(super) const SEARCH_PATH: &str = "search_path";
pub(super) const STATEMENT_TIMEOUT: &str = "statement_timeout";
pub(super) const IDLE_TIMEOUT: &str = "idle_in_transaction_session_timeout";
pub(super) const ROLE: &str = "role";

/// Each value as a list, which but for the search path has one element.
#[derive(Default)]
pub(super) struct Settings(BTreeMap<String, Vec<String>>);

impl Settings {
    pub(super) async fn of(session: &Session, role: &Name) -> Result<Self> {
        let sql = "SELECT unnest(rolconfig) FROM pg_roles WHERE rolname = $1";
        let mut settings = Self::default();
        for row in session.query(sql, &[&role.text()]).await? {
            settings = match row.try_get::<_, &str>(0)?.split_once('=').unwrap_or_default() {
                (SEARCH_PATH, list) => settings.with(SEARCH_PATH, split_names(list)),
                (name, value) => settings.with(name, [value.to_owned()]),
            };
        }
        Ok(settings)
    }

    /// With no `values`, the setting is unset.
    pub(super) fn with(mut self, name: &str, values: impl IntoIterator<Item = String>) -> Self {
        let values = Vec::from_iter(values);
        if !values.is_empty() {
            self.0.insert(name.to_owned(), values);
        }
        self
    }

    pub(super) fn list(&self, name: &str) -> Option<Vec<String>> {
        self.0.get(name).cloned()
    }

    /// The server keeps a length of time as it was written, with any unit.
    pub(super) fn milliseconds(&self, name: &str) -> Result<i32> {
        let Some(text) = self.0.get(name).and_then(|values| values.first()) else { return Ok(0) };
        let number = text.trim_end().trim_end_matches(char::is_alphabetic);
        let unit = match text[number.len()..].trim_end() {
            "us" => 1e-3,
            "s" => 1e3,
            "min" => 60e3,
            "h" => 3_600e3,
            "d" => 86_400e3,
            _ => 1.0,
        };
        let odd =
            |_| Error::new(format!("the server has {text:?}, which is not a decimal")).at(name);
        Ok((number.trim().parse::<f64>().map_err(odd)? * unit).round() as i32)
    }

    /// The statements that turn these into `wanted`.
    pub(super) fn changes_to(&self, wanted: &Self, role: &Name) -> Vec<String> {
        let managed = [SEARCH_PATH, STATEMENT_TIMEOUT, IDLE_TIMEOUT, ROLE].into_iter();
        let changed = managed.filter(|name| self.0.get(*name) != wanted.0.get(*name));
        let statement = |name| match wanted.0.get(name) {
            None => format!("ALTER ROLE {role} RESET {name}"),
            Some(values) => {
                let values: Vec<_> = values.iter().map(|value| literal(value)).collect();
                format!("ALTER ROLE {role} SET {name} = {}", values.join(", "))
            }
        };
        changed.map(statement).collect()
    }
}

/// The names in a list such as `"$user", public, "a ""b"""`.
fn split_names(list: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut name = String::new();
    let mut is_quoted = false;
    let mut characters = list.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => name.push(character),
            ',' => names.push(std::mem::take(&mut name)),
            ' ' => {}
            _ => name.push(character.to_ascii_lowercase()),
        }
    }
    names.push(name);
    names
}
