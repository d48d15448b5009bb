//! The released Kubernetes provider, on a real API server.

use serde_json::Value as Json;

use crate::harness::{Cli, Project, peers};
use crate::stores::Kubernetes;

const KNOWN_TOKEN: &str = "var.token";
const UNKNOWN_TOKEN: &str = "terraform_data.token.output";

const WAIT: &str = r#"
    wait {
      condition {
        type   = "Established"
        status = "True"
      }
    }
"#;
const DEPENDS_ON: &str = "depends_on = [kubernetes_manifest.definition]";

const DEFINITION: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com";
const WIDGET: &str = "/apis/example.com/v1/namespaces/default/widgets/first";

const NO_SUCH_KIND: &str = r#"no matches for kind "Widget""#;

#[test]
fn a_definition_and_its_object_take_one_apply() {
    let cluster = Kubernetes::start();
    let project = project(&cluster, KNOWN_TOKEN, &widgets());
    project.terraform_refuses().has(NO_SUCH_KIND);
    project.plans_changes().has("2 to add").has("kubernetes_manifest.widget").has("-target");

    project.apply().took_rounds(2).has("3 added, 0 changed, 0 destroyed");
    assert_eq!(get(&cluster, WIDGET)["size"], "small");
    project.has_converged();

    project.destroy().has("3 destroyed");
    assert_eq!([get(&cluster, DEFINITION), get(&cluster, WIDGET)], [Json::Null, Json::Null]);
}

#[test]
fn the_token_can_come_from_the_same_run() {
    let cluster = Kubernetes::start();
    let project = project(&cluster, UNKNOWN_TOKEN, &widgets());
    project.terraform_refuses().has("system:anonymous");

    project.apply().took_rounds(3).has("3 added, 0 changed, 0 destroyed");
    assert_eq!(get(&cluster, WIDGET)["size"], "small");
    project.has_converged();

    project.write("terraform.tfvars", r#"token = "second""#);
    project.edit("small", "large");
    project.terraform_refuses().has("kubernetes_manifest.definition");
    project.apply().took_rounds(2).has("0 added, 2 changed, 0 destroyed");
    assert_eq!(get(&cluster, WIDGET)["size"], "large");
    project.has_converged();

    project.destroy().has("3 destroyed");
    assert_eq!([get(&cluster, DEFINITION), get(&cluster, WIDGET)], [Json::Null, Json::Null]);
}

#[test]
fn an_ephemeral_token_can_be_of_an_account_from_the_same_run() {
    let account = r#"
        resource "kubernetes_service_account_v1" "deployer" {
          metadata { name = "deployer" }
        }
        resource "kubernetes_cluster_role_binding_v1" "deployer" {
          metadata { name = "deployer" }
          role_ref {
            api_group = "rbac.authorization.k8s.io"
            kind      = "ClusterRole"
            name      = "cluster-admin"
          }
          subject {
            kind = "ServiceAccount"
            name = kubernetes_service_account_v1.deployer.metadata[0].name
          }
        }
        ephemeral "kubernetes_token_request_v1" "deployer" {
          metadata {
            name      = kubernetes_cluster_role_binding_v1.deployer.subject[0].name
            namespace = "default"
          }
        }
        # Its host comes from KUBE_HOST.
        provider "kubernetes" {
          alias                  = "deployer"
          cluster_ca_certificate = file("authority.pem")
          token                  = ephemeral.kubernetes_token_request_v1.deployer.token
        }
    "#;
    let widgets = widgets().replace("manifest = {", "provider = kubernetes.deployer\nmanifest = {");
    let cluster = Kubernetes::start();
    let project = project(&cluster, KNOWN_TOKEN, &format!("{account}{widgets}"));
    project.terraform_refuses().has(r#"serviceaccounts "deployer" not found"#);

    project.apply().took_rounds(3).has("5 added, 0 changed, 0 destroyed");
    assert_eq!(get(&cluster, WIDGET)["size"], "small");
    project.has_converged();

    project.destroy().has("5 destroyed");
    assert_eq!([get(&cluster, DEFINITION), get(&cluster, WIDGET)], [Json::Null, Json::Null]);
}

#[test]
fn the_object_needs_neither_depends_on_nor_a_wait_block() {
    let cluster = Kubernetes::start();
    for (group, left_out) in [("unordered.test", DEPENDS_ON), ("hasty.test", WAIT)] {
        let config = widgets().replace(left_out, "").replace("example.com", group);
        let project = project(&cluster, KNOWN_TOKEN, &config);
        project.terraform_refuses().has(NO_SUCH_KIND);
        project.apply().took_rounds(2).has("3 added");
        assert_eq!(get(&cluster, &WIDGET.replace("example.com", group))["size"], "small");
        project.has_converged();
    }
}

#[test]
fn a_kind_that_never_comes_to_exist_is_an_error() {
    let cluster = Kubernetes::start();
    let config = widgets().replace(r#"kind = "Widget" }"#, r#"kind = "Gadget" }"#);
    let project = project(&cluster, KNOWN_TOKEN, &config);
    let first = project.apply_fails();
    first.has("Round 1 complete").has(NO_SUCH_KIND).has("kubernetes_manifest.widget");
    first.lacks("Round 2 complete").lacks("Apply complete");
    project.instance("kubernetes_manifest.definition");

    project.run(&["plan"], 1).has(NO_SUCH_KIND);
    project.apply_fails().has(NO_SUCH_KIND).lacks("Round 1 complete");
    project.destroy().has("2 destroyed");
    assert_eq!(get(&cluster, DEFINITION), Json::Null);
}

#[test]
fn what_terraform_plans_with_an_unknown_token_takes_one_round() {
    let config = r#"
        resource "kubernetes_namespace_v1" "team" {
          metadata { name = "team" }
        }
        resource "kubernetes_config_map_v1" "limits" {
          metadata {
            name      = "limits"
            namespace = kubernetes_namespace_v1.team.id
          }
          data = { workers = "4" }
        }
    "#;
    let cluster = Kubernetes::start();
    let project = project(&cluster, UNKNOWN_TOKEN, config);
    project.terraform_plan(2).has("3 to add");

    // A manifest cannot be planned without the token, and holds up nothing else.
    project.write("widgets.tf", &widgets());
    project.plans_changes().has("3 to add").has("Waiting for a later round");
    project.write("widgets.tf", "");
    project.apply().took_rounds(1).has("3 added");
    assert_eq!(get(&cluster, "/api/v1/namespaces/team/configmaps/limits")["data"]["workers"], "4");
    project.has_converged();
}

/// A custom resource definition, and an object of that kind.
fn widgets() -> String {
    format!(
        r#"
        resource "kubernetes_manifest" "definition" {{
          manifest = {{
            apiVersion = "apiextensions.k8s.io/v1"
            kind       = "CustomResourceDefinition"
            metadata   = {{ name = "widgets.example.com" }}
            spec = {{
              group = "example.com"
              scope = "Namespaced"
              names = {{ plural = "widgets", kind = "Widget" }}
              versions = [{{
                name    = "v1"
                served  = true
                storage = true
                schema = {{
                  openAPIV3Schema = {{ type = "object", properties = {{ size = {{ type = "string" }} }} }}
                }}
              }}]
            }}
          }}
          {WAIT}
        }}
        resource "kubernetes_manifest" "widget" {{
          {DEPENDS_ON}
          manifest = {{
            apiVersion = "example.com/v1"
            kind       = "Widget"
            metadata   = {{ name = "first", namespace = "default" }}
            size       = "small"
          }}
        }}
        "#
    )
}

/// An initialised project whose provider signs in with the expression `token`.
fn project(cluster: &Kubernetes, token: &str, config: &str) -> Project {
    let provider = format!(
        r#"
        variable "token" {{ default = "first" }}
        resource "terraform_data" "token" {{ input = var.token }}
        provider "kubernetes" {{
          host                   = "{}"
          cluster_ca_certificate = file("authority.pem")
          token                  = {token}
        }}
        "#,
        cluster.origin
    );
    let mut project = Project::new(Cli::Trueform, config);
    project.write("provider.tf", &provider);
    project.write("authority.pem", &cluster.authority.pem());
    // A provider with unknown settings may turn to its defaults.
    project.env.push(("KUBE_HOST".into(), cluster.origin.clone()));
    let plugins = peers().join("kubernetes-provider/plugins");
    project.run(&["init", &format!("-plugin-dir={}", plugins.display())], 0);
    project
}

/// The object that the server has at `path`; null if there is none.
fn get(cluster: &Kubernetes, path: &str) -> Json {
    let reply = cluster.call("GET", path, &Json::Null);
    match reply.status {
        200 => serde_json::from_slice(&reply.body).unwrap(),
        404 => Json::Null,
        status => panic!("{path}: status {status}"),
    }
}
