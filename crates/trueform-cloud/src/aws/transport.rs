//! Our HTTP client, as the AWS SDK's.

use std::fmt;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;
use trueform_http::http::Request;
use trueform_http::{Client, Error, Exchange};

const LARGEST_REPLY: u64 = 1 << 20;
/// The one call that is made to the portal of IAM Identity Center.
const SSO_PATH: &str = "/federation/credentials?";

#[derive(Clone)]
pub(super) struct Transport {
    pub(super) client: Client,
    /// Where the portal is, if not at Amazon's address. The SDK's provider has no setting for it.
    pub(super) sso_url: Option<String>,
}

impl Transport {
    fn send(&self, request: &HttpRequest) -> Result<HttpResponse, Error> {
        let url = match (&self.sso_url, request.uri().split_once(SSO_PATH)) {
            (Some(portal), Some((_, query))) => format!("{portal}{SSO_PATH}{query}"),
            _ => request.uri().into(),
        };
        let make = || {
            let mut builder = Request::builder().method(request.method()).uri(&url);
            for (name, value) in request.headers() {
                builder = builder.header(name, value);
            }
            Ok(builder.body(request.body().bytes().unwrap_or_default())?)
        };
        let reply = self.client.send(Exchange::default(), make, |it| it.read(LARGEST_REPLY))?;
        reply.map(SdkBody::from).try_into().map_err(|_| Error::Malformed)
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let this = self.clone();
        HttpConnectorFuture::new(async move {
            match tokio::task::spawn_blocking(move || this.send(&request)).await {
                Ok(Ok(reply)) => Ok(reply),
                // The SDK tries again only after this kind of error.
                Ok(Err(error)) if error.is_transient() => Err(ConnectorError::io(error.into())),
                Ok(Err(error)) => Err(ConnectorError::other(error.into(), None)),
                Err(error) => Err(ConnectorError::other(error.into(), None)),
            }
        })
    }
}

impl HttpClient for Transport {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}
