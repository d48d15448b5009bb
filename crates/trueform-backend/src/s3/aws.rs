//! Signed requests to AWS, or to a service that speaks its protocols.

use std::sync::OnceLock;

use reqsign_aws_v4::{Credential, Profile, RequestSigner, SharedConfig};
use reqsign_core::Signer;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use trueform_http::Error;
use trueform_http::http::Request;
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::credentials::{self, Sts};
use super::endpoints::{self, Endpoint};
use crate::reader::Reader;
use crate::web::{self, Connection, Reply};

/// One identity in one region.
pub(super) struct Aws {
    pub(super) connection: Connection,
    signer: Signer<Credential>,
    profile: Profile,
    region: String,
    sts: Sts,
    allowed_accounts: Vec<String>,
    forbidden_accounts: Vec<String>,
    is_account_checked: OnceLock<()>,
}

/// One request, before it is signed.
pub(super) struct Call<'a> {
    pub(super) method: &'a str,
    pub(super) url: &'a str,
    pub(super) headers: &'a [(&'static str, String)],
    pub(super) body: &'a [u8],
}

impl Aws {
    pub(super) fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        for name in ["AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT"] {
            if settings.environment.get(name).as_deref() == Some("true") {
                let cause = format!("{name} is not supported. Unset it, and give `endpoints`");
                return Err(settings.invalid(cause));
            }
        }
        let connection = endpoints::connection(settings)?;
        let context = credentials::context(settings, &connection)?;
        let profile = pollster::block_on(SharedConfig::new().load(&context)).map_err(|cause| {
            settings.invalid(format!("The AWS profile cannot be read: {cause}"))
        })?;
        let Some(region) = settings.text("region", &[]).or(profile.region().map(Into::into)) else {
            return Err(settings.invalid("region is required. Set it, or AWS_REGION"));
        };

        let sts_region = settings.text("sts_region", &[]).unwrap_or(region.clone());
        let sts_endpoint = Endpoint::of(settings, &profile, "sts", &sts_region)?;
        if sts_endpoint.is_custom && credentials::follows_source_profile(settings, &profile) {
            let cause = "A profile with source_profile cannot be used with a custom STS endpoint. \
                         Name the source profile, and give the role in assume_role";
            return Err(settings.invalid(cause));
        }
        let sts = Sts { url: sts_endpoint.url, region: sts_region };
        Ok(Self {
            signer: credentials::signer(settings, context, &sts)?,
            connection,
            profile,
            region,
            sts,
            allowed_accounts: settings.list("allowed_account_ids"),
            forbidden_accounts: settings.list("forbidden_account_ids"),
            is_account_checked: OnceLock::new(),
        })
    }

    pub(super) fn endpoint(
        &self,
        settings: &Reader<'_>,
        service: &str,
    ) -> Result<Endpoint, Diagnostic> {
        Endpoint::of(settings, &self.profile, service, &self.region)
    }

    pub(super) fn call(&self, service: &str, call: &Call<'_>) -> Result<Reply, StoreError> {
        if self.is_account_checked.get().is_none() {
            self.check_account()?;
            self.is_account_checked.get_or_init(|| ());
        }
        self.send(RequestSigner::new(service, &self.region), call)
    }

    fn send(&self, scope: RequestSigner, call: &Call<'_>) -> Result<Reply, StoreError> {
        let signer = self.signer.clone().with_request_signer(scope);
        let digest = format!("{:x}", Sha256::digest(call.body));
        self.connection.send(|| {
            let mut request = Request::builder().method(call.method).uri(call.url);
            for (name, value) in call.headers {
                request = request.header(*name, value);
            }
            let request = request.header("x-amz-content-sha256", &digest).body(call.body)?;
            let (mut head, body) = request.into_parts();
            pollster::block_on(signer.sign(&mut head, None)).map_err(|cause| {
                let account = format!(
                    "there are no usable AWS credentials ({cause}). Set AWS_ACCESS_KEY_ID and \
                     AWS_SECRET_ACCESS_KEY, or name a profile"
                );
                Error::NotMade(account.into())
            })?;
            Ok(Request::from_parts(head, body))
        })
    }

    fn check_account(&self) -> Result<(), StoreError> {
        if self.allowed_accounts.is_empty() && self.forbidden_accounts.is_empty() {
            return Ok(());
        }
        let account = self.account()?;
        let is_allowed =
            self.allowed_accounts.is_empty() || self.allowed_accounts.contains(&account);
        if !is_allowed || self.forbidden_accounts.contains(&account) {
            return Err(StoreError::Denied(format!(
                "the credentials are for account {account}, which allowed_account_ids or \
                 forbidden_account_ids rules out"
            )));
        }
        Ok(())
    }

    /// Asks STS whose the credentials are.
    fn account(&self) -> Result<String, StoreError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            get_caller_identity_result: Identity,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Identity {
            account: String,
        }
        let call = Call {
            method: "POST",
            url: &format!("{}/", self.sts.url),
            headers: &[("Content-Type", "application/x-www-form-urlencoded".into())],
            body: b"Action=GetCallerIdentity&Version=2011-06-15",
        };
        let reply = self.send(RequestSigner::new("sts", &self.sts.region), &call)?;
        let status = reply.status();
        let answer: Answer = quick_xml::de::from_reader(&reply.body()[..]).map_err(|_| {
            web::refusal(status, format!("STS would not name the account: {status}"))
        })?;
        Ok(answer.get_caller_identity_result.account)
    }
}
