//! trueform against Terraform, OpenTofu and released Go providers. Run with `interop/run`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[macro_use]
mod harness;
#[macro_use]
mod stores;

mod authoring;
mod aws_imports;
mod aws_logins;
mod aws_workload;
mod azure_blobs;
mod azure_logins;
mod backend_settings;
mod backends;
mod bucket_modules;
mod cloud;
mod coffee;
mod command_line;
mod comparing;
mod conftest;
mod corners;
mod diagnosis;
mod entra;
mod faults;
mod first_init;
mod gcs_service;
mod go_providers;
mod group_in_use;
mod histories;
mod json;
mod kills;
mod kit;
mod kubernetes_logins;
mod kubernetes_secrets;
mod lab;
mod lab_features;
mod lab_lifecycle;
mod late_deletes;
mod launching;
mod logins;
mod messages;
mod module_idioms;
mod module_installs;
mod moto;
mod nested_element;
mod oci;
mod outages;
mod pg_backend;
mod postgres;
mod postgres_provider;
mod postgres_provider_edges;
mod predictable_output;
mod probe_faulty;
mod probe_released;
mod probe_safety;
mod probing;
mod provider_installs;
mod provider_refusals;
mod provider_rounds;
mod quickstart;
mod random_graphs;
mod registry;
mod relay;
mod rest_api;
mod rounds_example;
mod s3_service;
mod saved_plans;
mod scenarios;
mod secrets;
mod server_default;
mod slow_create;
mod stale_journals;
mod terragrunt;
mod tfe;
mod twins;
