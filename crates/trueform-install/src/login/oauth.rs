//! OAuth's authorization code grant (RFC 6749), with a proof key (RFC 7636).

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use serde::Deserialize;
use serde_json::Value as Json;
use tiny_http::{Response, Server};
use trueform_http::Url;
use trueform_value::Diagnostic;

use super::{failed, secure};
use crate::Network;
use crate::network::Discovery;

/// What a host's `login.v1` says.
#[derive(Deserialize)]
struct Offer {
    client: String,
    grant_types: Option<Vec<String>>,
    authz: Option<String>,
    token: Option<String>,
    ports: Option<(u16, u16)>,
    #[serde(default)]
    scopes: Vec<String>,
}

/// How to ask one host for a token.
pub struct OAuthClient {
    offer: Offer,
    authorization_endpoint: Url,
    token_endpoint: Url,
}

/// A login that waits for the browser to come back.
pub struct Authorization<'a> {
    client: &'a OAuthClient,
    server: Server,
    redirect_uri: String,
    state: String,
    verifier: String,
}

impl OAuthClient {
    /// `None` if the host has no `login.v1`, or none with this kind of grant.
    pub(super) fn offered_by(discovery: &Discovery) -> Result<Option<Self>, Diagnostic> {
        let service = &discovery.services["login.v1"];
        if service.is_null() {
            return Ok(None);
        }
        let offer = Offer::deserialize(service)
            .map_err(|cause| failed(format!("The host's login.v1 is not valid: {cause}")))?;
        if offer.grant_types.as_ref().is_some_and(|all| !all.contains(&"authz_code".into())) {
            return Ok(None);
        }
        let endpoint = |name: &str, reference: Option<&str>| {
            let url = reference.and_then(|reference| discovery.url.join(reference));
            secure(url.ok_or_else(|| failed(format!("The host's login.v1 has no valid {name}")))?)
        };
        Ok(Some(Self {
            authorization_endpoint: endpoint("authz", offer.authz.as_deref())?,
            token_endpoint: endpoint("token", offer.token.as_deref())?,
            offer,
        }))
    }

    /// Starts to listen on loopback, at one of the ports that the host allows.
    pub fn begin(&self) -> Result<Authorization<'_>, Diagnostic> {
        // Port 0 has the system choose one.
        let (first, last) = self.offer.ports.unwrap_or((0, 0));
        let listen = |port| {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
            let port = listener.local_addr().ok()?.port();
            Some((port, Server::from_listener(listener, None).ok()?))
        };
        let (port, server) = (first..=last).find_map(listen).ok_or_else(|| {
            failed(format!(
                "No port from {first} to {last} is free for the browser to come back to"
            ))
        })?;
        Ok(Authorization {
            client: self,
            server,
            redirect_uri: format!("http://localhost:{port}/login"),
            state: random_text()?,
            verifier: random_text()?,
        })
    }
}

impl Authorization<'_> {
    /// The page that the user must visit.
    pub fn url(&self) -> String {
        let OAuthClient { offer, authorization_endpoint, .. } = self.client;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, self.verifier.as_bytes()));
        let query = form(&[
            ("client_id", &offer.client),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("redirect_uri", &self.redirect_uri),
            ("response_type", "code"),
            ("scope", &offer.scopes.join(" ")),
            ("state", &self.state),
        ]);
        let page = authorization_endpoint.target();
        format!("{page}{}{query}", if page.contains('?') { '&' } else { '?' })
    }

    /// Waits for the browser, and trades the code that it brings for a token.
    pub fn finish(self, network: &Network<'_>) -> Result<String, Diagnostic> {
        let code = self.wait_for_code()?;
        let request = form(&[
            ("client_id", &self.client.offer.client),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("grant_type", "authorization_code"),
            ("redirect_uri", &self.redirect_uri),
        ]);
        let url = &self.client.token_endpoint;
        let reply =
            network.post_form(url, &request).map_err(|cause| failed(format!("{url}: {cause}")))?;
        let answer: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
        match answer["access_token"].as_str() {
            Some(token) if reply.status().is_success() && !token.is_empty() => Ok(token.into()),
            _ => {
                let error = answer["error"].as_str().unwrap_or("no token");
                Err(failed(format!("{url} answered {}, with {error:?}", reply.status())))
            }
        }
    }

    fn wait_for_code(&self) -> Result<String, Diagnostic> {
        loop {
            let request = self.server.recv().map_err(failed)?;
            let query = request.url().strip_prefix("/login?").unwrap_or_default();
            let mut fields: HashMap<_, _> =
                form_urlencoded::parse(query.as_bytes()).into_owned().collect();
            // Any page can send the browser here, and must not be able to end this login.
            let is_ours = fields.get("state") == Some(&self.state);
            let (status, text) = match is_ours {
                true => (200, "Close this page, and go back to the terminal."),
                false => (400, "This is not the login that trueform is waiting for."),
            };
            // The outcome does not depend on whether the browser is still there.
            let _ = request.respond(Response::from_string(text).with_status_code(status));
            if is_ours {
                let error = fields.remove("error").unwrap_or("no code".into());
                let refusal = || failed(format!("The host answered with {error:?}"));
                return fields.remove("code").ok_or_else(refusal);
            }
        }
    }
}

/// Fields that are empty are left out.
fn form(fields: &[(&str, &str)]) -> String {
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

fn random_text() -> Result<String, Diagnostic> {
    let mut bytes = [0; 32];
    SystemRandom::new().fill(&mut bytes).map_err(|_| failed("The system gave no random bytes"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
