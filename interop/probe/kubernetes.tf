# The server and the token come from KUBE_HOST and KUBE_TOKEN. The cluster needs no nodes.
provider "kubernetes" {
}

resource "kubernetes_namespace_v1" "example" {
  metadata {
    name = "shop"
  }
}

resource "kubernetes_config_map_v1" "example" {
  metadata {
    name = "palette"
  }
  data = { colour = "green" }
}

resource "kubernetes_secret_v1" "example" {
  metadata {
    name = "hidden"
  }
  data = { word = "swordfish" }
}

resource "kubernetes_service_account_v1" "example" {
  metadata {
    name = "runner"
  }
}

resource "kubernetes_service_v1" "example" {
  metadata {
    name = "front"
  }
  spec {
    selector = { app = "demo" }
    port {
      port        = 80
      target_port = 8080
    }
  }
}

resource "kubernetes_endpoints_v1" "example" {
  metadata {
    name = "outside"
  }
  subset {
    address {
      ip = "192.0.2.4"
    }
    port {
      port = 80
    }
  }
}

resource "kubernetes_endpoint_slice_v1" "example" {
  metadata {
    name = "slice"
  }
  address_type = "IPv4"
  endpoint {
    addresses = ["192.0.2.5"]
  }
  port {
    name         = "web"
    port         = "80"
    app_protocol = "http"
  }
}

resource "kubernetes_role_v1" "example" {
  metadata {
    name = "reader"
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get", "list"]
  }
}

resource "kubernetes_role_binding_v1" "example" {
  metadata {
    name = "readers"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = kubernetes_role_v1.example.metadata[0].name
  }
  subject {
    kind      = "ServiceAccount"
    name      = kubernetes_service_account_v1.example.metadata[0].name
    namespace = "default"
  }
}

resource "kubernetes_cluster_role_v1" "example" {
  metadata {
    name = "watcher"
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get", "list"]
  }
}

resource "kubernetes_cluster_role_binding_v1" "example" {
  metadata {
    name = "watchers"
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = kubernetes_cluster_role_v1.example.metadata[0].name
  }
  subject {
    kind      = "ServiceAccount"
    name      = kubernetes_service_account_v1.example.metadata[0].name
    namespace = "default"
  }
}

resource "kubernetes_limit_range_v1" "example" {
  metadata {
    name      = "modest"
    namespace = kubernetes_namespace_v1.example.metadata[0].name
  }
  spec {
    limit {
      type    = "Container"
      default = { memory = "1Gi" }
    }
  }
}

resource "kubernetes_resource_quota_v1" "example" {
  metadata {
    name      = "budget"
    namespace = kubernetes_namespace_v1.example.metadata[0].name
  }
  spec {
    hard = { "requests.memory" = "2Gi" }
  }
}

resource "kubernetes_network_policy_v1" "example" {
  metadata {
    name = "closed"
  }
  spec {
    policy_types = ["Ingress"]
    pod_selector {
      match_labels = { app = "demo" }
    }
  }
}

resource "kubernetes_ingress_v1" "example" {
  metadata {
    name = "door"
  }
  spec {
    default_backend {
      service {
        name = kubernetes_service_v1.example.metadata[0].name
        port {
          number = 80
        }
      }
    }
  }
}

resource "kubernetes_ingress_class_v1" "example" {
  metadata {
    name = "edge"
  }
  spec {
    controller = "example.com/ingress"
  }
}

resource "kubernetes_storage_class_v1" "example" {
  metadata {
    name = "slow"
  }
  storage_provisioner = "example.com/disks"
  parameters          = { speed = "low" }
}

resource "kubernetes_csi_driver_v1" "example" {
  metadata {
    name = "driver"
  }
  spec {
    attach_required = false
  }
}

resource "kubernetes_priority_class_v1" "example" {
  metadata {
    name = "urgent"
  }
  value = 100
}

resource "kubernetes_runtime_class_v1" "example" {
  metadata {
    name = "boxed"
  }
  handler = "runsc"
}

resource "kubernetes_pod_disruption_budget_v1" "example" {
  metadata {
    name = "steady"
  }
  spec {
    max_unavailable = "1"
    selector {
      match_labels = { app = "demo" }
    }
  }
}

resource "kubernetes_deployment_v1" "example" {
  metadata {
    name = "site"
  }
  wait_for_rollout = false
  spec {
    replicas = 1
    selector {
      match_labels = { app = "demo" }
    }
    template {
      metadata {
        labels = { app = "demo" }
      }
      spec {
        container {
          name  = "main"
          image = "registry.invalid/demo:1"
        }
      }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "example" {
  metadata {
    name = "elastic"
  }
  spec {
    min_replicas = 1
    max_replicas = 3
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = kubernetes_deployment_v1.example.metadata[0].name
    }
  }
}

resource "kubernetes_cron_job_v1" "example" {
  metadata {
    name = "nightly"
  }
  spec {
    schedule = "0 3 * * *"
    job_template {
      metadata {}
      spec {
        template {
          metadata {
            labels = { app = "demo" }
          }
          spec {
            restart_policy = "Never"
            container {
              name  = "main"
              image = "registry.invalid/demo:1"
            }
          }
        }
      }
    }
  }
}
