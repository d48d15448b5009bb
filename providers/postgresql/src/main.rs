//! The provider's binary.

fn main() -> std::process::ExitCode {
    terraform_provider_postgresql::provider().serve()
}
