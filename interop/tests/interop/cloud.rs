//! A pretend API for the restapi provider.
//!
//! Groups and users are made by an upsert, under names that ignore case and take `_` for `-`. A
//! group that a user names cannot be deleted. A disk gets its id from the server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value as Json;

pub(crate) struct Cloud {
    url: String,
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// By canonical path.
    pub(crate) objects: BTreeMap<String, Json>,
    pub(crate) deleted: Vec<(String, Json)>,
    pub(crate) stall: Option<Stall>,
    /// The connection that [`Contents::stall`] has left unanswered.
    pub(crate) stalled: Option<TcpStream>,
    /// The servers that take turns to answer for groups, and name themselves in each reply.
    pub(crate) servers: Vec<&'static str>,
    disks_made: usize,
}

/// A write that will get no reply, so that a run can be killed just there.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    pub(crate) writes_before: usize,
    pub(crate) takes_effect: bool,
}

pub(crate) fn canonical(path: &str) -> String {
    path.to_lowercase().replace('_', "-")
}

/// A resource that is made by an upsert. `data` is an expression.
pub(crate) fn named_object(label: &str, collection: &str, name: &str, data: &str) -> String {
    let naming = format!(
        "object_id = {name:?}\ncreate_method = \"PUT\"\ncreate_path = \"{collection}/{{id}}\"\n"
    );
    resource(label, collection, &naming, data)
}

/// A resource that gets its id from the server.
pub(crate) fn disk(label: &str, data: &str) -> String {
    resource(label, "/disks", "", data)
}

/// Without `ignore_server_additions`, the provider fails to read an object that is gone.
fn resource(label: &str, collection: &str, naming: &str, data: &str) -> String {
    format!(
        "resource \"restapi_object\" {label:?} {{\npath = {collection:?}\n{naming}\
         ignore_server_additions = true\ndata = jsonencode({data})\n}}\n"
    )
}

impl Cloud {
    /// It runs until the tests end. Each connection gets a thread, since the pool of `tiny_http` can
    /// leave one of a burst waiting for ever.
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let contents = Arc::<Mutex<Contents>>::default();
        let served = contents.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let served = served.clone();
                std::thread::spawn(move || {
                    if let Some(request) = Request::read(&connection) {
                        served.lock().unwrap().serve(request, connection);
                    }
                });
            }
        });
        Self { url, contents }
    }

    /// The `provider` block that reaches it.
    pub(crate) fn provider(&self) -> String {
        format!("provider \"restapi\" {{\nuri = {:?}\ncreate_returns_object = true\n}}\n", self.url)
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }
}

struct Request {
    method: String,
    path: String,
    body: Json,
}

impl Request {
    /// `None` if the client was killed part-way.
    fn read(connection: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(connection);
        let lines = (&mut reader).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let mut words = head.first()?.split(' ');
        let method = words.next()?.into();
        let path = canonical(words.next()?);
        Some(Self { method, path, body: serde_json::from_slice(&body).unwrap_or_default() })
    }
}

impl Contents {
    fn serve(&mut self, request: Request, mut connection: TcpStream) {
        if request.method != "GET"
            && let Some(mut stall) = self.stall.take()
        {
            if stall.writes_before == 0 {
                if stall.takes_effect {
                    self.answer(request);
                }
                self.stalled = Some(connection);
                return;
            }
            stall.writes_before -= 1;
            self.stall = Some(stall);
        }
        let (status, body) = self.answer(request);
        let head =
            format!("HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {}", body.len());
        let _client_gone = connection.write_all(format!("{head}\r\n\r\n{body}").as_bytes());
    }

    fn answer(&mut self, Request { method, mut path, mut body }: Request) -> (u16, String) {
        if method == "POST" {
            self.disks_made += 1;
            path = format!("{path}/disk-{}", self.disks_made);
        }
        if method == "PUT" || method == "POST" {
            if let Some(id) = path.strip_prefix("/disks/") {
                body["id"] = id.into();
            }
            self.objects.insert(path.clone(), body);
        }
        let Some(mut object) = self.objects.get(&path).cloned() else { return (404, "{}".into()) };
        if method == "DELETE" {
            if self.is_in_use(&path) {
                return (409, r#"{"error": "in use"}"#.into());
            }
            self.objects.remove(&path);
            self.deleted.push((path.clone(), object.clone()));
        }
        if path.starts_with("/groups/")
            && let Some(&server) = self.servers.first()
        {
            object["served_by"] = server.into();
            self.servers.rotate_left(1);
        }
        (200, object.to_string())
    }

    fn is_in_use(&self, path: &str) -> bool {
        let mut groups = self.objects.values().filter_map(|user| user["group"].as_str());
        groups.any(|group| canonical(&format!("/groups/{group}")) == path)
    }
}
