//! An HTTP server on loopback whose answers a test writes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value as Json;
use tiny_http::{Header, Response};
use trueform::Provider;
use trueform::http::{Builder, Client};
use trueform_test::Test;

#[derive(Clone, Debug)]
pub(crate) struct Asked {
    /// Such as `GET /things?page=2`.
    pub(crate) line: String,
    pub(crate) body: Json,
    headers: Vec<Header>,
}

impl Asked {
    pub(crate) fn header(&self, name: &'static str) -> &str {
        let header = self.headers.iter().find(|header| header.field.equiv(name));
        header.map_or("", |header| header.value.as_str())
    }
}

pub(crate) struct Answer {
    status: u16,
    body: String,
    headers: Vec<Header>,
}

/// A null `body` is an empty one.
pub(crate) fn answer(status: u16, body: Json) -> Answer {
    text(status, &if body.is_null() { String::new() } else { body.to_string() })
}

pub(crate) fn text(status: u16, body: &str) -> Answer {
    Answer { status, body: body.to_owned(), headers: Vec::new() }
}

impl Answer {
    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push(Header::from_bytes(name, value).unwrap());
        self
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
    socket: Arc<tiny_http::Server>,
}

impl Server {
    pub(crate) fn start(mut respond: impl FnMut(&Asked) -> Answer + Send + 'static) -> Self {
        let socket = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let url = format!("http://{}", socket.server_addr());
        let this = Self { url, asked: Arc::default(), socket: socket.clone() };
        let log = this.asked.clone();
        thread::spawn(move || {
            for mut request in socket.incoming_requests() {
                let asked = Asked {
                    line: format!("{} {}", request.method(), request.url()),
                    body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
                    headers: request.headers().to_vec(),
                };
                let Answer { status, body, headers } = respond(&asked);
                log.lock().unwrap().push(asked);
                let response = Response::from_data(body).with_status_code(status);
                let _ = request.respond(headers.into_iter().fold(response, Response::with_header));
            }
        });
        this
    }

    /// Gives these answers in turn, and then 500.
    pub(crate) fn scripted<const N: usize>(answers: [Answer; N]) -> Self {
        let mut answers = answers.into_iter();
        Self::start(move |_| answers.next().unwrap_or(answer(500, Json::Null)))
    }

    pub(crate) fn builder(&self) -> Builder {
        Client::builder(&self.url)
    }

    /// The requests since this was last called.
    pub(crate) fn asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.asked().into_iter().map(|asked| asked.line).collect()
    }

    /// The lines and bodies of [those](Self::asked) that are not reads.
    pub(crate) fn writes(&self) -> Json {
        let writes = self.asked().into_iter().filter(|asked| !asked.line.starts_with("GET"));
        writes.flat_map(|asked| [asked.line.into(), asked.body]).collect()
    }

    /// A test of the provider `acme`, with the types that `register` gives it.
    pub(crate) fn test(
        &self,
        configure: fn(Builder) -> Builder,
        register: fn(Provider<Client>) -> Provider<Client>,
    ) -> Test {
        let url = self.url.clone();
        Test::new(move || {
            let url = url.clone();
            let connect =
                move |(): ()| std::future::ready(configure(Client::builder(&url)).build());
            register(Provider::new("example.com/acme/acme", connect))
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.socket.unblock();
    }
}

/// An API that stores what it is sent. A `POST` to a collection numbers the object.
#[derive(Default)]
pub(crate) struct Store {
    pub(crate) objects: BTreeMap<String, Json>,
    made: u64,
}

impl Store {
    pub(crate) fn respond(&mut self, asked: &Asked) -> Answer {
        let (method, path) = asked.line.split_once(' ').unwrap();
        let object = match (method, self.objects.get_mut(path)) {
            ("POST", _) => {
                self.made += 1;
                let mut object = asked.body.clone();
                object["id"] = self.made.into();
                self.objects.entry(format!("{path}/{}", self.made)).or_insert(object)
            }
            (_, None) => return answer(404, Json::Null),
            ("DELETE", _) => &mut self.objects.remove(path).unwrap(),
            (_, Some(object)) => {
                for (key, value) in asked.body.as_object().into_iter().flatten() {
                    object[key] = value.clone();
                }
                object
            }
        };
        answer(200, object.clone())
    }
}

/// A store, behind whatever `intercept` answers itself.
pub(crate) fn serve(
    mut intercept: impl FnMut(&Asked, &mut Store) -> Option<Answer> + Send + 'static,
) -> Server {
    let mut store = Store::default();
    Server::start(move |asked| intercept(asked, &mut store).unwrap_or_else(|| store.respond(asked)))
}
