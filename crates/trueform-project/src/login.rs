//! Getting a host's token and keeping it, and forgetting it again.

use trueform_install::{LoginMethod, Network, parse_host};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::frontend::{Event, Question};
use crate::network::with_network;
use crate::project::{Project, cancelled, usage_error};

/// Gets a token from `host` with the user's help, and gives the name of the place that now has it.
pub fn login(project: &Project, host: &str) -> Result<String, Diagnostics> {
    let host = &host_named(host)?;
    with_network(project, |network| {
        let keeper = network.settings().token_keeper(host)?;
        let method = network.login_method(host)?;
        if let Some(variable) = keeper.overridden_by(&project.environment) {
            let detail = format!("A token in {keeper} is not read while {variable} is set.");
            project.warn(Diagnostic::warning(Code::Setting, "The token will not be used", detail));
        }
        // Nothing is locked or running, so an interrupt is left to end the process.
        let question = Question::Login { host: host.clone(), place: keeper.to_string() };
        if !project.frontend.confirm(&question)? {
            return Err(cancelled().into());
        }
        keeper.store(&obtain_token(project, network, host, &method)?)?;
        Ok(keeper.to_string())
    })
}

/// Forgets the token of `host`, which stays valid there. It gives the name of the place that had
/// it, if any did.
pub fn logout(project: &Project, host: &str) -> Result<Option<String>, Diagnostics> {
    let host = &host_named(host)?;
    with_network(project, |network| {
        let keeper = network.settings().token_keeper(host)?;
        Ok(if keeper.forget()? { Some(keeper.to_string()) } else { None })
    })
}

fn obtain_token(
    project: &Project,
    network: &Network<'_>,
    host: &str,
    method: &LoginMethod,
) -> Result<String, Diagnostic> {
    match method {
        LoginMethod::OAuth(client) => {
            let authorization = client.begin()?;
            project.report(Event::VisitPage(&authorization.url()));
            authorization.finish(network)
        }
        LoginMethod::Page(page) => {
            project.report(Event::VisitPage(&page.url));
            let answer = project.frontend.ask_token(host).unwrap_or_default();
            let token = answer.trim();
            if token.is_empty() {
                return Err(cancelled());
            }
            page.check(network, token)?;
            Ok(token.into())
        }
    }
}

fn host_named(text: &str) -> Result<String, Diagnostic> {
    parse_host(text).ok_or_else(|| {
        usage_error("Give a host's name in ASCII, such as tfe.example.com, and not a URL.")
    })
}
