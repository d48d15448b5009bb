//! `faulty_ticket`, which is right for as long as its API is. It cannot be imported.
//!
//! The API's URL is the `url` setting, `FAULTY_URL`, or the file `url` in the provider's folder.
//! The words of the file `credentials` there are sent as a header, a query and a cookie, and every
//! error quotes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value as Json, json};
use trueform_value::Value;
use ureq::http::Request;

use crate::Fault::*;
use crate::api::{Result, set, text};

pub(crate) const TYPE: &str = "faulty_ticket";

/// While the file `hang` exists, a create hangs once it has this id or a later one, which it writes
/// to the file `hung`. A test can then kill the run.
const FIRST_TO_HANG: u64 = 5;
const POLLS: usize = 20;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct Tickets {
    dir: PathBuf,
    url: String,
    credentials: String,
}

impl Tickets {
    pub(crate) fn new(dir: &Path, url: Option<String>) -> Self {
        let file = |name| fs::read_to_string(dir.join(name)).unwrap_or_default();
        let url = url.or_else(|| std::env::var("FAULTY_URL").ok()).unwrap_or_else(|| file("url"));
        Self { dir: dir.into(), url, credentials: file("credentials") }
    }

    pub(crate) fn read(&self, known: &Value) -> Result<Value> {
        let gone = Value::null(known.ty().clone());
        match self.get(known) {
            Err(_) if LiveObjectForgotten.is_on() => Ok(gone),
            found => Ok(found?.unwrap_or(gone)),
        }
    }

    /// The new state, and whether the write worked.
    pub(crate) fn apply(&self, prior: &Value, planned: &Value) -> (Value, Result<()>) {
        match (prior.is_null(), planned.is_null()) {
            (_, true) => match self.call("DELETE", &path(prior), &Json::Null) {
                Err(error) if !FailedDeleteIgnored.is_on() => (prior.clone(), Err(error)),
                _ => (planned.clone(), Ok(())),
            },
            (true, _) => self.create(planned),
            _ => self.update(prior, planned),
        }
    }

    fn create(&self, planned: &Value) -> (Value, Result<()>) {
        let nothing = Value::null(planned.ty().clone());
        let post = || self.call("POST", "/tickets", &body(planned));
        let reply = match post() {
            Err(_) if RetryDuplicates.is_on() => post(),
            reply => reply,
        };
        let id = match reply.map(|reply| reply?["id"].as_u64()) {
            Ok(Some(id)) => id,
            Ok(None) if Crash.is_on() => {
                eprintln!("panic: interface conversion: interface {{}} is nil, not float64");
                std::process::exit(2);
            }
            Ok(None) => return (nothing, Err("the reply has no id".into())),
            Err(error) => return (nothing, Err(error)),
        };
        if id >= FIRST_TO_HANG && self.dir.join("hang").exists() {
            let _ = fs::write(self.dir.join("hung.draft"), id.to_string());
            let _ = fs::rename(self.dir.join("hung.draft"), self.dir.join("hung"));
            sleep(Duration::MAX);
        }
        let made = set(planned, "id", Value::string(id.to_string()));
        match self.read_back(&made) {
            Ok(found) => (found, Ok(())),
            Err(error) => (if IdLost.is_on() { nothing } else { made }, Err(error)),
        }
    }

    fn update(&self, prior: &Value, planned: &Value) -> (Value, Result<()>) {
        match self.call("PUT", &path(prior), &body(planned)).and_then(|_| self.read_back(planned)) {
            Ok(found) => (found, Ok(())),
            Err(error) if FailedWriteRecorded.is_on() => (planned.clone(), Err(error)),
            Err(error) => (prior.clone(), Err(error)),
        }
    }

    /// Reads the ticket until it is as it was `written`.
    fn read_back(&self, written: &Value) -> Result<Value> {
        let mut found = self.get(written)?;
        for _ in 0..POLLS {
            if ReplyPrecedesEffect.is_on() || found.as_ref() == Some(written) {
                break;
            }
            sleep(POLL_INTERVAL);
            found = self.get(written)?;
        }
        found.ok_or_else(|| "the ticket is not there".into())
    }

    fn get(&self, known: &Value) -> Result<Option<Value>> {
        let Some(reply) = self.call("GET", &path(known), &Json::Null)? else { return Ok(None) };
        let mut found = known.clone();
        for name in ["name", "subject"] {
            let value = reply[name].as_str().ok_or("the reply lacks a field")?;
            found = set(&found, name, Value::string(value));
        }
        Ok(Some(found))
    }

    /// It is `None` if the API says, in its own words, that there is no such ticket.
    fn call(&self, method: &str, path: &str, body: &Json) -> Result<Option<Json>> {
        let mut words = self.credentials.split_whitespace();
        let [token, key, session] = [(); 3].map(|()| words.next().unwrap_or("none"));
        let url = format!("{}{path}?k={key}", self.url);
        let send = || -> Result<Option<Json>> {
            let agent =
                ureq::Agent::config_builder().http_status_as_error(false).build().new_agent();
            loop {
                let request = Request::builder().method(method).uri(&url);
                let request =
                    request.header("X-Auth", token).header("Cookie", format!("s={session}"));
                let mut reply = agent.run(request.body(body.to_string())?)?;
                let text = reply.body_mut().read_to_string()?;
                match reply.status().as_u16() {
                    200 => return Ok(Some(text.parse()?)),
                    404 if text.contains("no_ticket") => return Ok(None),
                    429 if !Throttling.is_on() => {
                        let wait = reply.headers().get("Retry-After").ok_or("no Retry-After")?;
                        sleep(Duration::from_secs(wait.to_str()?.parse()?));
                    }
                    status => return Err(format!("the API answered {status}").into()),
                }
            }
        };
        send().map_err(|error| format!("{method} {url} as {token} in {session}: {error}").into())
    }
}

fn path(ticket: &Value) -> String {
    format!("/tickets/{}", text(ticket, "id").unwrap_or_default())
}

fn body(ticket: &Value) -> Json {
    let [name, subject, pin] = ["name", "subject", "pin"].map(|name| text(ticket, name));
    json!({ "name": name, "subject": subject, "pin": pin })
}
