//! A server for the `http` backend, in this process.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value as Json;

use super::Service;
use crate::messages::{Reply, Request};
use crate::relay::Relay;

#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) state: Vec<u8>,
    pub(crate) lock: Option<Json>,
    /// How many of the next writes fail.
    pub(crate) failing_writes: usize,
    /// Reads fail while the state is locked.
    pub(crate) is_stalled: bool,
    /// The `Authorization` header that every request needs.
    pub(crate) authorization: Option<String>,
}

pub(crate) struct StateServer {
    pub(crate) url: String,
    contents: Arc<Mutex<Contents>>,
    relay: Relay,
}

impl StateServer {
    pub(crate) fn start() -> Self {
        let contents = Arc::<Mutex<Contents>>::default();
        let served = contents.clone();
        let relay = Relay::start(move |request| {
            let (status, body) = served.lock().unwrap().answer(request);
            Reply::bytes(body).with_status(status)
        });
        Self { url: format!("{}/state", relay.url()), contents, relay }
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }
}

impl Service for StateServer {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn settings(&self) -> (&'static str, String) {
        let url = &self.url;
        ("http", format!("address = {url:?}\nlock_address = {url:?}\nunlock_address = {url:?}"))
    }

    fn env(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// It has no listings.
    fn shorten_pages(&self, _: &mut Request) {}
}

impl Contents {
    fn answer(&mut self, request: &Request) -> (u16, Vec<u8>) {
        if request.header("Authorization") != self.authorization.as_deref() {
            return (401, Vec::new());
        }
        let holder = self.lock.as_ref().and_then(|lock| lock["ID"].as_str());
        let conflict = (409, self.lock.clone().unwrap_or_default().to_string().into_bytes());
        let info = request.json();
        match request.method.as_str() {
            "GET" if self.is_stalled && holder.is_some() => return (503, Vec::new()),
            "GET" if self.state.is_empty() => return (404, Vec::new()),
            "GET" => return (200, self.state.clone()),
            "POST" if request.query("ID").as_deref() != holder => return conflict,
            "POST" if self.failing_writes > 0 => {
                self.failing_writes -= 1;
                return (503, Vec::new());
            }
            "POST" => self.state.clone_from(&request.body),
            "LOCK" if holder.is_some() => return conflict,
            "LOCK" => self.lock = Some(info),
            // Terraform's force-unlock sends no description.
            "UNLOCK" if holder.zip(info["ID"].as_str()).is_some_and(|(a, b)| a != b) => {
                return conflict;
            }
            "UNLOCK" => self.lock = None,
            _ => return (405, Vec::new()),
        }
        (200, Vec::new())
    }
}
