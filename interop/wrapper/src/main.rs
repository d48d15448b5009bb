//! A provider that passes every call on. Its first argument is the binary to wrap.

use std::process::ExitCode;

use trueform::Provider;

fn main() -> ExitCode {
    let wrapped = std::env::args_os().nth(1).unwrap_or_default();
    Provider::new("trueform.local/examples/wrapper", async |()| Ok(())).wrap_binary(wrapped).serve()
}
