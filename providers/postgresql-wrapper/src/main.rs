//! The Go provider for PostgreSQL, with `postgresql_database` taken over.

use std::process::ExitCode;

fn main() -> ExitCode {
    // An ordinary provider, with one resource type.
    terraform_provider_postgresql::databases_only()
        .wrap()
        // Our half asks the server who its user is.
        .ignore_arguments(&["database_username"])
        // Only our roles use this, and the Go provider has no such argument.
        .ignore_arguments(&["send_plain_passwords"])
        // These count only with a cloud's login, which our half refuses.
        .ignore_arguments(&[
            "aws_rds_iam_profile",
            "aws_rds_iam_provider_role_arn",
            "aws_rds_iam_region",
            "azure_tenant_id",
            "gcp_iam_impersonate_service_account",
        ])
        .serve()
}
