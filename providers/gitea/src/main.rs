//! The Gitea provider, as a plugin.

fn main() -> std::process::ExitCode {
    terraform_provider_gitea::provider().serve()
}
