//! A request that is ready to be sent, as often as need be.

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};

#[derive(Clone)]
pub(super) struct Outgoing {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Vec<u8>>,
    pub(super) logged_body: Option<String>,
    pub(super) is_repeatable: bool,
}

impl Outgoing {
    pub(super) fn get(url: Url) -> Self {
        let headers = HeaderMap::new();
        Self {
            method: Method::GET,
            url,
            headers,
            body: None,
            logged_body: None,
            is_repeatable: true,
        }
    }
}
