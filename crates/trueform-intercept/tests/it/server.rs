//! A server and a client that speak just enough HTTP to show what passes between them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use trueform_intercept::Proxy;

pub(crate) struct Server {
    /// Its host and port.
    pub(crate) address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `respond` is given a method and a path, and gives a status, any more header lines and a body.
    pub(crate) fn start(
        tls: Option<Arc<ServerConfig>>,
        mut respond: impl FnMut(&str) -> (u16, String, String) + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let heads = Arc::<Mutex<Vec<_>>>::default();
        let log = heads.clone();
        let mut answer = move |stream: &mut dyn Stream| {
            let head = read_head(stream);
            let Some((line, _)) = head.split_once(" HTTP/") else { return };
            let (status, headers, body) = respond(line);
            log.lock().unwrap().push(head.clone());
            let length = body.len();
            let reply = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n");
            stream.write_all((reply + &body).as_bytes()).unwrap();
        };
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                match tls.clone().map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(connection) => answer(&mut StreamOwned::new(connection, stream)),
                    None => answer(&mut stream),
                }
            }
        });
        Self { address, heads }
    }

    pub(crate) fn saying(body: &'static str) -> Self {
        Self::start(None, move |_| (200, String::new(), body.into()))
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The head of each request that it has had.
    pub(crate) fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

pub(crate) trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub(crate) fn read_head(stream: &mut dyn Stream) -> String {
    let lines = BufReader::with_capacity(1, stream).lines().map_while(Result::ok);
    Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n")
}

/// The whole reply to a request for `host`, which is empty if there is none.
pub(crate) fn exchange(stream: &mut dyn Stream, line: &str, host: &str) -> String {
    let request = format!("{line} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut reply = Vec::new();
    drop(stream.read_to_end(&mut reply));
    String::from_utf8(reply).unwrap()
}

pub(crate) fn connect(proxy: &Proxy) -> TcpStream {
    TcpStream::connect(proxy.address()).unwrap()
}

/// The status and the body that a client gets which takes `proxy` for the API.
pub(crate) fn ask(proxy: &Proxy, line: &str) -> String {
    let reply = exchange(&mut connect(proxy), line, proxy.address());
    let Some((head, body)) = reply.split_once("\r\n\r\n") else { return reply };
    format!("{} {body}", &head[9..12])
}
