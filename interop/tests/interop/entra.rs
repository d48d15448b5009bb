//! Entra ID, Resource Manager and the issuers of ID tokens, as their documentation describes them.
//!
//! Each token says how its holder signed in, so a test can tell which identity a CLI chose.

use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RSA_PSS_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value as Json, json};

use crate::messages::{Reply, Request};

pub(crate) const ACCOUNT: &str = "account";
pub(crate) const ACCOUNT_KEY: &str = "a2V5IG9mIHRoZSBhY2NvdW50";
pub(crate) const STORAGE: &str = "https://storage.azure.com";
const ACCOUNT_PATH: &str =
    "/subscriptions/sub/resourceGroups/group/providers/Microsoft.Storage/storageAccounts/account";

#[derive(Default)]
pub(crate) struct Entra {
    /// The public key of the application's certificate, in DER.
    pub(crate) certified_key: Mutex<Vec<u8>>,
    /// How long a token lasts, if not an hour.
    pub(crate) lifetime: Mutex<Option<u64>>,
    /// How each token that it gave was earned.
    pub(crate) issued: Mutex<Vec<String>>,
}

impl Entra {
    pub(crate) fn answer(&self, request: &Request) -> Reply {
        let path = request.path();
        let is_pipeline = request.header("Authorization") == Some("Bearer request-token");
        match (&*request.method, &*path) {
            ("POST", "/tenant/oauth2/v2.0/token") => self.exchange(request),
            ("GET", "/identity") if request.header("Metadata") == Some("true") => {
                let who = format!("machine {}", request.query("client_id").unwrap_or_default());
                let resource = request.query("resource").unwrap();
                Reply::json(&json!({
                    "access_token": token(who.trim(), &resource, 3600),
                    "expires_in": "3600",
                    "expires_on": (now() + 3600).to_string(),
                    "token_type": "Bearer",
                }))
            }
            ("GET", "/github") if is_pipeline => {
                assert_eq!(request.query("audience").unwrap(), "api://AzureADTokenExchange");
                Reply::json(&json!({ "value": "id-github" }))
            }
            ("POST", "/devops") if is_pipeline => {
                let connection = request.query("serviceConnectionId").unwrap();
                Reply::json(&json!({ "oidcToken": format!("id-devops-{connection}") }))
            }
            ("GET", "/metadata/endpoints") => Reply::json(&json!({
                "name": "Private",
                "resourceManager": "https://management.private.test/",
                "microsoftGraphResourceId": "https://graph.private.test/",
                "authentication": { "loginEndpoint": "https://login.private.test" },
                "suffixes": { "storage": "private.test" },
            })),
            _ if path.starts_with(ACCOUNT_PATH) => manage(request),
            _ => Reply::json(&json!({ "message": "Not allowed." })).with_status(403),
        }
    }

    fn exchange(&self, request: &Request) -> Reply {
        let body = String::from_utf8_lossy(&request.body);
        let form = Request { url: format!("?{body}"), ..request.clone() };
        assert_eq!(form.query("grant_type").unwrap(), "client_credentials");
        let who = match (form.query("client_secret"), form.query("client_assertion")) {
            _ if form.query("client_id").unwrap() != "client" => None,
            (Some(secret), None) if secret == "s3cret+&" => Some("secret".into()),
            (None, Some(id)) if id.starts_with("id-") => Some(id),
            (None, Some(jwt)) if self.is_certified(&jwt, &request.url) => {
                Some("certificate".into())
            }
            _ => None,
        };
        let Some(who) = who else {
            let description = "AADSTS7000215: Invalid credentials.\r\nTrace ID: 1";
            let body = json!({ "error": "invalid_client", "error_description": description });
            return Reply::json(&body).with_status(401);
        };
        let scope = form.query("scope").unwrap();
        let lifetime = self.lifetime.lock().unwrap().unwrap_or(3600);
        let token = token(&who, scope.strip_suffix("/.default").unwrap(), lifetime);
        self.issued.lock().unwrap().push(who);
        Reply::json(
            &json!({ "token_type": "Bearer", "expires_in": lifetime, "access_token": token }),
        )
    }

    fn is_certified(&self, jwt: &str, endpoint: &str) -> bool {
        let Some((signed, signature)) = jwt.rsplit_once('.') else { return false };
        let algorithm = match jwt_part(jwt, 0)["alg"].as_str() {
            Some("PS256") => &RSA_PSS_2048_8192_SHA256,
            _ => &RSA_PKCS1_2048_8192_SHA256,
        };
        let key = UnparsedPublicKey::new(algorithm, self.certified_key.lock().unwrap().clone());
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap();
        let claims = jwt_part(jwt, 1);
        key.verify(signed.as_bytes(), &signature).is_ok()
            && claims["aud"] == endpoint
            && claims["iss"] == "client"
            && claims["sub"] == "client"
            && claims["exp"].as_u64() > Some(now())
    }
}

/// Resource Manager takes only a token that is meant for it.
fn manage(request: &Request) -> Reply {
    let audience = claims_of(request)["aud"].as_str().map(|it| it.trim_end_matches('/').to_owned());
    if audience != Some(format!("https://{}", request.host())) {
        return Reply::json(&json!({ "error": { "message": "Wrong audience." } })).with_status(401);
    }
    if request.method == "POST" && request.path().ends_with("/listKeys") {
        let key = json!({ "keyName": "key1", "permissions": "FULL", "value": ACCOUNT_KEY });
        return Reply::json(&json!({ "keys": [key] }));
    }
    let endpoints = json!({ "blob": format!("https://{ACCOUNT}.z1.blob.storage.azure.net/") });
    Reply::json(&json!({
        "id": ACCOUNT_PATH,
        "name": ACCOUNT,
        "kind": "StorageV2",
        "location": "here",
        "properties": { "primaryEndpoints": endpoints },
    }))
}

/// A token with the claims that Azurite checks. It does not check the signature.
pub(crate) fn token(who: &str, audience: &str, lifetime: u64) -> String {
    let claims = json!({
        "aud": audience,
        "iss": "https://sts.windows.net/tenant/",
        "iat": now() - 60,
        "nbf": now() - 60,
        "exp": now() + lifetime,
        "name": who,
    });
    let parts = [json!({ "alg": "RS256", "typ": "JWT" }), claims, json!("signature")];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

/// Null if the request has no token.
pub(crate) fn claims_of(request: &Request) -> Json {
    let token = request.header("Authorization").and_then(|it| it.strip_prefix("Bearer "));
    token.map_or(Json::Null, |token| jwt_part(token, 1))
}

fn jwt_part(jwt: &str, index: usize) -> Json {
    let part = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(index).unwrap()).unwrap();
    serde_json::from_slice(&part).unwrap()
}

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}
