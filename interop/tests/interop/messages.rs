//! The requests and replies of HTTP, as the tests' own servers see them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::LazyLock;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;
use ureq::Agent;
use ureq::tls::TlsConfig;

type Headers = Vec<(String, String)>;

/// These are about one connection, and so are not passed on to another.
const HOP_HEADERS: [&str; 4] = ["connection", "expect", "keep-alive", "transfer-encoding"];

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// With its scheme, host and query, as it was sent.
    pub(crate) url: String,
    pub(crate) headers: Headers,
    pub(crate) body: Vec<u8>,
}

impl Request {
    /// Fails if the client hangs up before it has sent all of it.
    pub(crate) fn read(
        scheme: &str,
        stream: &mut BufReader<impl Read + Write>,
    ) -> io::Result<Self> {
        let first = read_line(stream)?;
        let [method, target, _version] = first.split(' ').collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let mut headers = Headers::new();
        while let Some((name, value)) = read_line(stream)?.split_once(':') {
            headers.push((name.into(), value.trim().into()));
        }
        let url = match find(&headers, "Host") {
            Some(host) if target.starts_with('/') => {
                format!("{scheme}://{}{target}", host.trim_end_matches(":443"))
            }
            _ => target.into(),
        };
        if find(&headers, "Expect").is_some() {
            stream.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        let body = match find(&headers, "Content-Length") {
            Some(length) => read_bytes(stream, length.parse().unwrap())?,
            None if find(&headers, "Transfer-Encoding").is_some() => read_chunks(stream)?,
            None => Vec::new(),
        };
        Ok(Self { method: method.into(), url, headers, body })
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// With its port, if it names one.
    pub(crate) fn host(&self) -> &str {
        self.url.split('/').nth(2).unwrap_or_default()
    }

    /// The path and the query, as they were sent.
    pub(crate) fn target(&self) -> &str {
        self.url.match_indices('/').nth(2).map_or("/", |(at, _)| &self.url[at..])
    }

    /// Without the query, and decoded.
    pub(crate) fn path(&self) -> String {
        decode(self.target().split('?').next().unwrap())
    }

    /// One parameter of the query, decoded.
    pub(crate) fn query(&self, name: &str) -> Option<String> {
        let query = self.url.split_once('?')?.1.replace('+', " ");
        let mut pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.find(|(key, _)| decode(key) == name).map(|(_, value)| decode(value))
    }

    /// Null if the body is not JSON.
    pub(crate) fn json(&self) -> Json {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// What the server at `origin`, which is on loopback, answers. Its `Host` stays as it is.
    pub(crate) fn forward(&self, origin: &str) -> Reply {
        static AGENT: LazyLock<Agent> = LazyLock::new(|| {
            let tls = TlsConfig::builder()
                .unversioned_rustls_crypto_provider(trueform_http::cryptography())
                .disable_verification(true);
            let config = Agent::config_builder().tls_config(tls.build()).proxy(None);
            config
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections(0)
                .build()
                .into()
        });
        let url = format!("{origin}{}", self.target());
        let mut request = ureq::http::Request::builder().method(&*self.method).uri(url);
        for (name, value) in self.headers.iter().filter(|(name, _)| is_passed_on(name)) {
            request = request.header(name, value);
        }
        let answer = if self.body.is_empty() && self.header("Content-Length").is_none() {
            AGENT.run(request.body(()).unwrap())
        } else {
            AGENT.run(request.body(&self.body).unwrap())
        };
        let (head, body) = answer.unwrap().into_parts();
        let headers = head.headers.iter().filter(|(name, _)| is_passed_on(name.as_str()));
        Reply {
            status: head.status.as_u16(),
            headers: headers.map(|(k, v)| (k.to_string(), v.to_str().unwrap().into())).collect(),
            body: body.into_with_config().read_to_vec().unwrap(),
            cut_off: None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Headers,
    pub(crate) body: Vec<u8>,
    /// Only half of the promised body is sent. Then the server waits this long, and hangs up.
    pub(crate) cut_off: Option<Duration>,
}

impl Reply {
    pub(crate) fn empty(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub(crate) fn bytes(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::empty(200) }
    }

    pub(crate) fn json(body: &Json) -> Self {
        Self::bytes(body.to_string()).with_header("Content-Type", "application/json")
    }

    pub(crate) fn header(status: u16, name: &str, value: &str) -> Self {
        Self::empty(status).with_header(name, value)
    }

    pub(crate) fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(crate) fn write(&self, is_head: bool, stream: &mut impl Write) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} -\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        if find(&self.headers, "Content-Length").is_none() {
            head += &format!("Content-Length: {}\r\n", self.body.len());
        }
        let sent = match self.cut_off {
            _ if is_head => 0,
            Some(_) => self.body.len() / 2,
            None => self.body.len(),
        };
        stream.write_all(&[head.as_bytes(), b"\r\n", &self.body[..sent]].concat())?;
        stream.flush()
    }
}

fn find<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    let found = headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}

fn is_passed_on(header: &str) -> bool {
    !HOP_HEADERS.contains(&header.to_lowercase().as_str())
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn read_line(stream: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    stream.read_line(&mut line)?;
    Ok(line.strip_suffix("\r\n").ok_or(io::ErrorKind::UnexpectedEof)?.into())
}

fn read_bytes(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_chunks(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let length = usize::from_str_radix(&read_line(stream)?, 16).unwrap();
        body.extend(read_bytes(stream, length)?);
        read_line(stream)?;
        if length == 0 {
            return Ok(body);
        }
    }
}
