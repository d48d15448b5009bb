//! An HTTP API of tickets that does nothing wrong. It numbers them, lets names repeat, and never
//! gives a `pin` back.

use std::collections::BTreeMap;
use std::io;

use serde_json::{Value as Json, json};
use tiny_http::{Method, Response, Server};

/// Prints its URL, and serves until it is killed.
pub(crate) fn serve() -> io::Result<()> {
    let server = Server::http("127.0.0.1:0").map_err(io::Error::other)?;
    println!("http://{}", server.server_addr());
    let mut tickets = Tickets::default();
    for mut request in server.incoming_requests() {
        let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let path = request.url().split('?').next().unwrap_or_default();
        let response = match tickets.answer(request.method(), path, body) {
            Some(body) => Response::from_string(body.to_string()),
            None => Response::from_string(r#"{"code":"no_ticket"}"#).with_status_code(404),
        };
        // The client may have been killed.
        let _ = request.respond(response);
    }
    Ok(())
}

#[derive(Default)]
struct Tickets {
    all: BTreeMap<u64, Json>,
    made: u64,
}

impl Tickets {
    fn answer(&mut self, method: &Method, path: &str, body: Json) -> Option<Json> {
        let id = match (method, path) {
            (Method::Get, "/tickets") => return Some(self.all.values().cloned().collect()),
            (Method::Post, "/tickets") => {
                self.made += 1;
                self.all.insert(self.made, Json::Null);
                self.made
            }
            _ => path.strip_prefix("/tickets/")?.parse().ok()?,
        };
        match method {
            Method::Delete => return self.all.remove(&id),
            Method::Post | Method::Put => {
                let ticket = json!({ "id": id, "name": body["name"], "subject": body["subject"] });
                *self.all.get_mut(&id)? = ticket;
            }
            _ => {}
        }
        self.all.get(&id).cloned()
    }
}
