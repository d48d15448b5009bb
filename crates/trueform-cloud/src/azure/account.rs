//! One storage account, with access to it that is renewed when need be.

use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use trueform_http::Client;
use trueform_os::Environment;

use super::access::{Access, Permit};
use super::cloud::Cloud;
use super::options::{AccountOptions, PrincipalOptions};
use super::principal::Principal;
use super::web::{self, Answer, Web};
use crate::sign_in::SignInError;

/// The resource that a token for storage names, in every cloud.
const STORAGE: &str = "https://storage.azure.com";
/// How long before its end a token is replaced.
const MARGIN_SECONDS: i64 = 120;

/// A storage account.
pub struct Account {
    options: AccountOptions,
    /// The one that `environment` names, which `metadata_host` overrides.
    cloud: Cloud,
    way: Way,
    web: Web,
    current: Mutex<Option<Arc<Access>>>,
}

/// How the Blob service is found and entered.
enum Way {
    /// With a key or a signature, at the usual address.
    Given(Permit),
    /// With a key or a signature, at the address that Resource Manager has.
    GivenAfterLookup(Permit, Principal),
    /// With a token from Entra ID.
    Token(Principal),
    /// With the key and the address that Resource Manager has.
    KeyLookup(Principal),
}

impl Account {
    /// Chooses the credentials, and contacts nothing.
    pub fn new(
        options: AccountOptions,
        principal: PrincipalOptions,
        environment: &Environment,
        client: Client,
    ) -> Result<Self, SignInError> {
        let web = Web(client);
        let principal = || Principal::new(principal, environment, web.clone());
        let given = match (&options.access_key, &options.sas_token) {
            (Some(key), _) => Some(Permit::key(&options.storage_account_name, key)?),
            (None, Some(sas)) => Some(Permit::Signature(sas.trim().trim_start_matches('?').into())),
            (None, None) => None,
        };
        let has_group = options.resource_group_name.is_some();
        if options.lookup_blob_endpoint && !has_group {
            return Err(SignInError("lookup_blob_endpoint needs resource_group_name".into()));
        }
        let way = match given {
            Some(it) if options.lookup_blob_endpoint => Way::GivenAfterLookup(it, principal()?),
            Some(it) => Way::Given(it),
            None if options.use_azuread_auth => Way::Token(principal()?),
            None if has_group => Way::KeyLookup(principal()?),
            None => {
                return Err(SignInError(
                    "Set one of use_azuread_auth, access_key, sas_token and resource_group_name"
                        .into(),
                ));
            }
        };
        let cloud = match (&options.environment, &options.metadata_host) {
            (Some(name), None) => Cloud::named(name)?,
            _ => Cloud::named("public")?,
        };
        Ok(Self { options, cloud, way, web, current: Mutex::default() })
    }

    /// Tells it from any other account, in any cloud.
    pub fn name(&self) -> String {
        let account = &self.options.storage_account_name;
        match &self.options.metadata_host {
            Some(host) => format!("{account}@{host}"),
            None => format!("{account}.blob.{}", self.cloud.storage_suffix),
        }
    }

    /// Signs in, unless that has been done and still holds.
    pub fn access(&self) -> Result<Arc<Access>, SignInError> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let lasting = |seconds: i64| {
            let then = Timestamp::now().as_second() + seconds;
            current.clone().filter(|access| access.expires > then)
        };
        if let Some(access) = lasting(MARGIN_SECONDS) {
            return Ok(access);
        }
        match self.sign_in() {
            Ok(access) => Ok(current.insert(Arc::new(access)).clone()),
            Err(error) => lasting(0).ok_or(error),
        }
    }

    /// Drops what the service has refused, and says whether signing in again could give another.
    pub fn forget(&self) -> bool {
        let is_renewable = matches!(self.way, Way::Token(_) | Way::KeyLookup(_));
        if is_renewable {
            *self.current.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
        is_renewable
    }

    fn sign_in(&self) -> Result<Access, SignInError> {
        let cloud = match &self.options.metadata_host {
            Some(host) => Cloud::described_by(host, &self.web)?,
            None => self.cloud.clone(),
        };
        let account = &self.options.storage_account_name;
        let mut endpoint = format!("https://{account}.blob.{}", cloud.storage_suffix);
        let mut expires = i64::MAX;
        let permit = match &self.way {
            Way::Given(permit) => permit.clone(),
            Way::GivenAfterLookup(permit, principal) => {
                endpoint = self.resource(&cloud, principal)?.blob_endpoint()?;
                permit.clone()
            }
            Way::Token(principal) => {
                if self.options.lookup_blob_endpoint {
                    endpoint = self.resource(&cloud, principal)?.blob_endpoint()?;
                }
                let token = principal.token(&cloud, STORAGE)?;
                expires = token.expires;
                Permit::Token(token.secret)
            }
            Way::KeyLookup(principal) => {
                let resource = self.resource(&cloud, principal)?;
                endpoint = resource.blob_endpoint()?;
                Permit::key(account, &resource.key()?)?
            }
        };
        Ok(Access { endpoint, permit, expires })
    }

    fn resource(&self, cloud: &Cloud, principal: &Principal) -> Result<Resource<'_>, SignInError> {
        let options = &self.options;
        let subscription = match &options.subscription_id {
            Some(given) => given.clone(),
            None => principal.default_subscription()?.ok_or_else(|| {
                SignInError("looking up the storage account needs subscription_id".into())
            })?,
        };
        let url = format!(
            "{}/subscriptions/{subscription}/resourceGroups/{}/providers/Microsoft.Storage/\
             storageAccounts/{}",
            cloud.resource_manager.trim_end_matches('/'),
            options.resource_group_name.as_deref().unwrap_or_default(),
            options.storage_account_name,
        );
        let token = principal.token(cloud, &cloud.resource_manager)?.secret;
        Ok(Resource { web: &self.web, url, authorization: format!("Bearer {token}") })
    }
}

/// The account in Resource Manager.
struct Resource<'a> {
    web: &'a Web,
    url: String,
    authorization: String,
}

impl Resource<'_> {
    fn blob_endpoint(&self) -> Result<String, SignInError> {
        let endpoint = self.ask("GET", "")?.text("/properties/primaryEndpoints/blob")?;
        Ok(endpoint.trim_end_matches('/').into())
    }

    fn key(&self) -> Result<String, SignInError> {
        let answer = self.ask("POST", "/listKeys")?;
        let mut keys = answer.json["keys"].as_array().into_iter().flatten();
        let full = keys.position(|key| {
            key["permissions"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("full"))
        });
        answer.text(&format!("/keys/{}/value", full.unwrap_or_default()))
    }

    fn ask(&self, method: &str, action: &str) -> Result<Answer, SignInError> {
        let url = format!("{}{action}", self.url);
        let url = web::url("Resource Manager's address", &url, &[("api-version", "2023-01-01")])?;
        self.web.ask(method, &url, &[("Authorization", &self.authorization)], &[])
    }
}
