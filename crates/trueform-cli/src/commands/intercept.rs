//! `intercept`: one command, run through a proxy that makes its API misbehave.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use tokio::process::Command;
use trueform_intercept::{Fault, FaultKind, Hooks, Interceptor, Origin, Pattern, Route};
use trueform_os::signal::{self, Signal, Signals};
use trueform_value::{Code, Diagnostic, Diagnostics, file_error};

use super::probe::provider_environment;
use crate::context::Context;
use crate::flags::{flags, operand, operands, usage_error, value, values};

flags! {
    struct InterceptFlags {
        kind: Option<FaultKind> =
            value("fault", "KIND", "403, 429, 500, 502, drop, garble, empty, stale or missing"),
        at: Option<Pattern> = value("at", "REQUEST", "The request to hit, such as 'GET /things/*'"),
        after: Vec<Pattern> = values("after", "REQUEST", "Let this request pass first"),
        rewrite: Option<PathBuf> =
            value("rewrite", "FILE", "Put the proxy's URL in this file while the command runs"),
        url: String = operand("URL"),
        command: Vec<String> = operands("COMMAND"),
    }
}

pub(super) fn intercept(context: &Context, flags: InterceptFlags) -> Result<(), Diagnostics> {
    let fault = match (flags.kind, flags.at) {
        (Some(kind), Some(at)) => Some(Fault { kind, after: flags.after, at }),
        (None, None) if flags.after.is_empty() => None,
        _ => return Err(usage_error("A fault needs both -fault and -at.").into()),
    };
    let origin: Origin = flags.url.parse().map_err(cannot_intercept)?;
    let interceptor = Interceptor::start(origin, 1, Hooks::default()).map_err(cannot_intercept)?;
    let (origin, proxy) = (interceptor.origin(), &interceptor.proxies()[0]);
    proxy.reset(fault);

    let inherited = provider_environment(&context.environment);
    let file = flags.rewrite.as_deref().map(read).transpose()?;
    let mut texts = inherited.iter().map(|(_, value)| value).chain(file.iter().map(|it| &it.1));
    let is_given = texts.any(|text| origin.is_in(text));
    let route = if is_given { Route::Rewriting } else { Route::ProxyVariables };
    let variables = proxy.variables(route, &inherited);

    let rewritten =
        file.map(|(path, text)| Rewritten::new(path, &text, proxy.rewrite(&text))).transpose()?;
    let status = run(&flags.command, variables);
    rewritten.map(Rewritten::restore).transpose()?;
    let status = status.map_err(|cause| {
        let detail = format!("{}: {cause}.", flags.command[0]);
        Diagnostic::error(Code::System, "Cannot run the command", detail)
    })?;

    context.ui.print_line(&format!("\nintercept: {}", proxy.tally()));
    if !interceptor.has_had_requests() {
        let why = format!("The command made no request for {origin} through the proxy.");
        return Err(Diagnostic::error(Code::Probe, "Nothing was intercepted", why).into());
    }
    context.ui.set_status(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1));
    Ok(())
}

/// The proxy outlasts an interrupt, so that the command can finish its requests and save.
fn run(words: &[String], variables: Vec<(String, String)>) -> std::io::Result<ExitStatus> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut signals = Signals::catch()?;
        let mut child = Command::new(&words[0]).args(&words[1..]).envs(variables).spawn()?;
        loop {
            tokio::select! {
                status = child.wait() => return status,
                // A terminal sends an interrupt to the command itself.
                signal = signals.next() => if let (Signal::Terminate, Some(id)) = (signal, child.id()) {
                    drop(signal::interrupt(id));
                },
            }
        }
    })
}

fn cannot_intercept(cause: trueform_intercept::Error) -> Diagnostic {
    Diagnostic::error(Code::Probe, "Cannot intercept", cause.to_string())
}

fn read(path: &Path) -> Result<(&Path, String), Diagnostic> {
    Ok((path, fs::read_to_string(path).map_err(|cause| file_error(path, cause))?))
}

/// A user's file that has the proxy's URL. The original is beside it, so that a kill loses nothing.
struct Rewritten<'a> {
    path: &'a Path,
    original: PathBuf,
    text: String,
}

impl<'a> Rewritten<'a> {
    /// Puts `text` in the file, in place of `before`.
    fn new(path: &'a Path, before: &str, text: String) -> Result<Self, Diagnostic> {
        let this = Self { path, original: path.with_added_extension("before-intercept"), text };
        if this.original.exists() {
            return Err(this.left_alone("may have the URL of an earlier run's proxy"));
        }
        let copied =
            fs::copy(path, &this.original).map_err(|cause| file_error(&this.original, cause));
        if let Err(error) = copied.and_then(|_| this.write(this.text.as_bytes())) {
            // A copy would stop the next run, and is needed only if the file has been harmed.
            if read(path).is_ok_and(|(_, now)| now == before) {
                drop(fs::remove_file(&this.original));
            }
            return Err(error);
        }
        Ok(this)
    }

    fn restore(self) -> Result<(), Diagnostic> {
        if read(self.path)?.1 != self.text {
            return Err(self.left_alone("was edited while it had the proxy's URL"));
        }
        self.write(read(&self.original)?.1.as_bytes())?;
        fs::remove_file(&self.original).map_err(|cause| file_error(&self.original, cause))
    }

    fn write(&self, contents: &[u8]) -> Result<(), Diagnostic> {
        trueform_os::atomic::rewrite(self.path, contents)
            .map_err(|cause| file_error(self.path, cause))
    }

    fn left_alone(&self, why: &str) -> Diagnostic {
        let (path, original) = (self.path.display(), self.original.display());
        let detail =
            format!("{path} {why}. Put the API's URL back from {original}, and delete that.");
        Diagnostic::error(Code::File, "A file has not been restored", detail)
    }
}
