//! The proxies between the providers and their API, one for each worker.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regex::Regex;
use tokio::runtime::Handle;
use trueform_engine::Host;
use trueform_intercept::{Exchange, Hooks, Interceptor, Origin, Proxy, Route};
use trueform_value::{Code, Diagnostic, Value};

use crate::examples::Folder;
use crate::options::Options;
use crate::report::Report;
use crate::secrets::{HIDDEN, Redactor, traffic};
use crate::term::Term;
use crate::words::pattern;

pub(crate) struct Interception {
    interceptor: Interceptor,
    route: Route,
    /// The providers' settings, and the URLs of the API that the user has given in any other way.
    settings: Vec<String>,
    /// Matches a URL of the API or of a proxy, with its `path` and its `query`.
    url: Regex,
    credentials: Arc<Credentials>,
}

/// The credentials that the proxies have seen.
#[derive(Default)]
struct Credentials(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    all: BTreeSet<String>,
    /// Those that no redactor has been taught yet.
    new: Vec<String>,
}

impl Credentials {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, credentials: Vec<String>) {
        let mut seen = self.seen();
        for credential in credentials {
            if seen.all.insert(credential.clone()) {
                seen.new.push(credential);
            }
        }
    }
}

impl Interception {
    /// Starts the proxies, if the options ask for them.
    pub(crate) fn start(
        options: &Options,
        folder: &Folder,
        stem: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(intercept) = &options.intercept else { return Ok(None) };
        let failed = |cause: trueform_intercept::Error| {
            Diagnostic::error(Code::Probe, "Cannot intercept", cause.to_string())
        };
        let origin: Origin = intercept.url.parse().map_err(failed)?;
        let terms = folder.blocks.values().flatten().flat_map(|example| example.settings.values());
        let mut settings: Vec<String> =
            terms.flat_map(Term::leaves).filter_map(Term::as_str).map(Into::into).collect();
        let variables = options.environment.iter().map(|(_, value)| value);
        settings.extend(variables.filter(|value| origin.is_in(value)).cloned());
        let is_given = settings.iter().any(|text| origin.is_in(text));
        let route = if is_given { Route::Rewriting } else { Route::ProxyVariables };
        settings.push(intercept.url.clone());

        let credentials = Arc::<Credentials>::default();
        for url in settings.iter().filter(|text| origin.is_in(text)) {
            credentials.add(traffic::in_api_url(url));
        }
        let workers = options.parallelism.min(folder.blocks.len());
        let hooks = hooks(credentials.clone(), stem.into());
        let interceptor = Interceptor::start(origin, workers, hooks).map_err(failed)?;
        let url = url_pattern(&interceptor);
        Ok(Some(Self { interceptor, route, settings, url, credentials }))
    }

    pub(crate) fn origin(&self) -> &Origin {
        self.interceptor.origin()
    }

    /// A worker's proxy, and a host whose providers are led to it by their environment.
    pub(crate) fn for_worker(
        &self,
        worker: usize,
        options: &Options,
    ) -> Option<(Arc<dyn Host>, Proxy)> {
        let proxy = self.interceptor.proxies().get(worker)?;
        let variables = proxy.variables(self.route, &options.environment);
        Some(((options.intercept.as_ref()?.host)(variables), proxy.clone()))
    }

    /// Whether a segment of a path comes from the user's settings, and so describes the account.
    pub(crate) fn is_from_settings(&self, segment: &str) -> bool {
        self.settings.iter().any(|text| text.split(['/', '?']).any(|part| part == segment))
    }

    /// Has `redactor` learn the credentials that have passed through since this was last called.
    pub(crate) fn teach(&self, redactor: &mut Redactor) {
        let new = std::mem::take(&mut self.credentials.seen().new);
        for credential in new {
            redactor.learn(&credential);
        }
    }

    /// `text` with the API's origin for each proxy's, and with no user or query in those URLs. An
    /// API may take a credential under any name there.
    pub(crate) fn with_api_urls(&self, text: &str) -> String {
        let replace = |url: &regex::Captures<'_>| {
            let query = url.name("query").map(|_| format!("?{HIDDEN}")).unwrap_or_default();
            format!("{}{}{query}", self.origin(), &url["path"])
        };
        self.url.replace_all(text, replace).into_owned()
    }

    /// Says in `report` if the proxies were not used, or have kept a provider from another server.
    pub(crate) fn account_for(&self, report: &mut Report) {
        report.is_intercepted = true;
        let origin = self.origin();
        let refused = self.interceptor.refused().join(", ");
        let mut aside = String::new();
        if !refused.is_empty() {
            let gap = format!("requests to {refused}: the proxy refuses any host not in NO_PROXY");
            report.coverage.iter_mut().for_each(|coverage| coverage.gap(&gap));
            aside = format!(" It refused requests to {refused}.");
        }
        if self.interceptor.has_had_requests() {
            return;
        }
        let how = match self.route {
            Route::Rewriting => "The provider did not use the setting or the variable that has it.",
            Route::ProxyVariables => {
                "No provider setting or environment variable has it, and the provider did not use \
                 the proxy variables, which most clients ignore for loopback and for NO_PROXY."
            }
        };
        let detail = format!(
            "No request for {origin} came through the proxy, so the API never misbehaved. \
             {how}{aside} Give the API's URL in the provider block, and the same one to intercept."
        );
        report.errors.push(Diagnostic::error(Code::Probe, "Nothing was intercepted", detail));
    }
}

fn hooks(credentials: Arc<Credentials>, stem: String) -> Hooks {
    // A provider in this process waits by this runtime's clock, which a test makes jump.
    let runtime = Handle::current();
    let clock = move || {
        let _entered = runtime.enter();
        tokio::time::Instant::now().into_std()
    };
    let watch = move |exchange: &Exchange| credentials.add(traffic::in_exchange(exchange, &stem));
    Hooks { clock: Box::new(clock), watch: Box::new(watch), ..Hooks::default() }
}

fn url_pattern(interceptor: &Interceptor) -> Regex {
    let origin = interceptor.origin().to_string();
    let servers = interceptor.proxies().iter().map(Proxy::address).chain(origin.rsplit('/').next());
    let servers = Vec::from_iter(servers.map(regex::escape)).join("|");
    pattern(&format!(
        r#"https?://(?:[^/\s"]*@)?(?:{servers})(?-u:\b)(?<path>[^\s"?]*)(?<query>\?[^\s"]+)?"#
    ))
}

/// A provider's settings, with `proxy` wherever they have the API.
pub(crate) fn rewritten(settings: &Value, proxy: &Proxy) -> Value {
    match settings.as_str() {
        Some(text) => Value::string(proxy.rewrite(text)).with_marks(settings.marks()),
        None => settings.map_children(|_, child| rewritten(child, proxy)),
    }
}
