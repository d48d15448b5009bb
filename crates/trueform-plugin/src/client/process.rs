//! A provider's process: starting it, reading its output, and ending it.

use std::collections::VecDeque;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use trueform_os::child::Child;
use trueform_os::socket;

use crate::engine::{self, Engine};
use crate::handshake::{self, Handshake, HandshakeError};
use crate::log::{Log, level_of};

const DISABLE_TLS: &str = "TF_DISABLE_PLUGIN_TLS";
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a process may take to exit by itself.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer lines are split, so that a provider's output takes bounded memory.
const LINE_LIMIT: u64 = 64 << 10;
const TAIL_LINES: usize = 60;

/// Why a process did not become a provider, as a phrase about it.
#[derive(Debug, thiserror::Error)]
pub(super) enum StartError {
    #[error(transparent)]
    Spawn(#[from] io::Error),
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
    #[error("{report}")]
    Exited { report: String },
    #[error("it closed its output")]
    ClosedOutput,
    #[error("it said nothing for {} s", HANDSHAKE_TIMEOUT.as_secs())]
    Silent,
}

/// A running provider binary. Dropping it kills the process.
pub(super) struct Process {
    child: Child,
    stderr: Option<JoinHandle<String>>,
    /// What [`Process::exit_report`] found, for the calls that fail after the first.
    exit_report: Option<String>,
    /// Removed with the process, even if that was killed before it could unlink its socket.
    _sockets: TempDir,
}

impl Process {
    /// Starts `command` and waits until it says where it listens. `engine` is that of this process,
    /// if it wraps the program.
    pub(super) async fn start(
        mut command: Command,
        certificate: String,
        engine: Option<&Engine>,
        log: Log,
    ) -> Result<(Self, Handshake), StartError> {
        let sockets = socket::private_folder(&handshake::socket_folder())?;
        command
            .env(handshake::COOKIE.0, handshake::COOKIE.1)
            .env(handshake::VERSIONS_VARIABLE, "6,5")
            .env(handshake::SOCKET_DIR_VARIABLE, sockets.path())
            .env_remove(handshake::MULTIPLEX_VARIABLE);
        if let Some(engine) = engine {
            command.env(engine::VARIABLE, engine.for_wrapped());
        }
        // A provider that is given no certificate announces none, and listens without TLS.
        if env::var_os(DISABLE_TLS).is_some_and(|value| !value.is_empty()) {
            command.env_remove(handshake::CERTIFICATE_VARIABLE);
        } else {
            command.env(handshake::CERTIFICATE_VARIABLE, certificate);
        }
        // Go providers otherwise format kilobytes of trace log per call, which halves their speed.
        let has_own_setting =
            env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("TF_LOG_SDK"));
        if !log.is_enabled() && !has_own_setting {
            for name in ["TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"] {
                command.env(name, "off");
            }
        }
        let (child, stdout, stderr) = Child::spawn(command).await?;
        let stderr = Some(tokio::spawn(drain(stderr, log.clone())));
        let mut process = Self { child, stderr, exit_report: None, _sockets: sockets };

        let mut stdout = BufReader::new(stdout);
        let announced = match timeout(HANDSHAKE_TIMEOUT, next_line(&mut stdout)).await {
            Ok(Some(line)) => line.parse().map_err(StartError::Handshake),
            Ok(None) => match process.exit_report().await {
                Some(report) => Err(StartError::Exited { report }),
                None => Err(StartError::ClosedOutput),
            },
            Err(_) => Err(StartError::Silent),
        };
        tokio::spawn(drain(stdout, log));
        match announced {
            Ok(handshake) => Ok((process, handshake)),
            Err(cause) => {
                process.kill().await;
                Err(cause)
            }
        }
    }

    /// How the process ended and its last lines of errors, or nothing if it still runs.
    pub(super) async fn exit_report(&mut self) -> Option<String> {
        if self.exit_report.is_none() {
            let status = timeout(EXIT_TIMEOUT, self.child.wait()).await.ok()?.ok()?;
            let mut text = format!("it ended with {status}");
            // A grandchild may hold the pipe open, so the end of it is not awaited for long.
            if let Ok(Ok(tail)) = timeout(EXIT_TIMEOUT, self.stderr.take()?).await
                && !tail.is_empty()
            {
                text += &format!(", after writing:\n\n{tail}");
            }
            self.exit_report = Some(text);
        }
        self.exit_report.clone()
    }

    /// Lets `request_exit` ask the process to exit, and kills it if it does not do so promptly.
    pub(super) async fn end(mut self, request_exit: impl Future<Output = ()>) {
        let exit = async { tokio::join!(request_exit, self.child.wait()) };
        if timeout(EXIT_TIMEOUT, exit).await.is_err() {
            self.kill().await;
        }
    }

    pub(super) async fn kill(mut self) {
        // This fails only if the process has already been reaped.
        let _ = self.child.kill().await;
    }
}

/// Reads `pipe` to its end, and returns what a crash report should show: the start of a panic, or
/// else the last lines. Log records are left out, because they may hold secrets.
async fn drain(pipe: impl AsyncRead + Unpin, log: Log) -> String {
    let mut pipe = BufReader::new(pipe);
    let mut tail = VecDeque::new();
    let mut panicked = false;
    while let Some(line) = next_line(&mut pipe).await {
        log.write(&line);
        if !panicked && (line.starts_with("panic: ") || line.starts_with("fatal error: ")) {
            panicked = true;
            tail.clear();
        }
        let is_full = tail.len() == TAIL_LINES;
        if level_of(&line).is_some() || (panicked && is_full) {
            continue;
        }
        if is_full {
            tail.pop_front();
        }
        tail.push_back(line);
    }
    Vec::from(tail).join("\n")
}

async fn next_line(pipe: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut line = Vec::new();
    let length = pipe.take(LINE_LIMIT).read_until(b'\n', &mut line).await.ok()?;
    if length == 0 {
        return None;
    }
    Some(String::from_utf8_lossy(&line).trim_end().to_owned())
}
