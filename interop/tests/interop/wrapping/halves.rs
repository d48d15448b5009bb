//! What our half is given of the wrapped provider's configuration and states, under the test kit.

use serde_json::json;
use trueform::{Context, Created, DataSource, Error, Found, Lifecycle, Object, Provider};
use trueform::{Resource, Result, Value};
use trueform_test::Test;

use super::go_provider;
use crate::harness::{Cli, built};

/// The provider's configuration, as our half has it.
#[derive(Object)]
struct Echo {
    /// Whether to fail with it instead.
    #[tf(default)]
    fail: bool,
    #[tf(output)]
    text: String,
}

impl DataSource for Echo {
    type Client = String;

    async fn read(cx: &Context<String>, want: EchoInput) -> Result<Self> {
        let text = String::clone(cx);
        if want.fail { Err(Error::new(text)) } else { Ok(Self { fail: false, text }) }
    }
}

fn echoing<K: Object>(name: &str, show: fn(K) -> String) -> Provider<String> {
    Provider::new(&format!("example.com/me/{name}"), move |config| {
        std::future::ready(Ok(show(config)))
    })
    .data_source::<Echo>()
    .wrap_binary(go_provider(name))
}

#[derive(Object)]
struct Postgres {
    max_connections: u32,
    #[tf(default = "ours")]
    sslrootcert: String,
    #[tf(block)]
    clientcert: Option<ClientCert>,
}

#[derive(Object)]
struct ClientCert {
    cert: String,
}

#[test]
fn our_half_has_sdkv2s_defaults_and_single_blocks() {
    let show = |it: Postgres| {
        format!("{} {} {:?}", it.max_connections, it.sslrootcert, it.clientcert.map(|it| it.cert))
    };
    let mut test =
        Test::new(move || echoing("postgresql", show).ignore_arguments(&["clientcert.key"]));
    let config = |arguments: &str| {
        format!("provider \"postgresql\" {{\n{arguments}\n}}\ndata \"postgresql_echo\" \"it\" {{}}")
    };
    test.apply(&config(""));
    test.check(r#"data.postgresql_echo.it.text == "20 ours None""#);
    let written = "max_connections = 3\nclientcert {\ncert = \"c\"\nkey = \"k\"\n}";
    test.apply(&config(written));
    test.check(r#"data.postgresql_echo.it.text == "3 ours Some(\"c\")""#);
    let more = written.replace("key", "sslinline = true\nkey") + "\nport = 1";
    test.plan_fails(&config(&more), "sets `clientcert.sslinline`, `port`, which postgresql_echo");
    test.apply(&config(""));
}

#[derive(Object)]
struct Tls {
    #[tf(block)]
    proxy: Option<Proxy>,
}

#[derive(Object)]
struct Proxy {
    url: String,
    username: String,
    password: String,
}

#[test]
fn the_wrapped_providers_secrets_are_masked() {
    let show = |it: Tls| it.proxy.map(|it| [it.url, it.username, it.password].join(" ")).unwrap();
    let config = r#"
        provider "tls" {
          proxy {
            url      = "http://127.0.0.1:1"
            username = "ann"
            password = "hunter2"
          }
        }
        data "tls_echo" "it" { fail = true }
    "#;
    let mut test = Test::new(move || echoing("tls", show)).through(Cli::Terraform.program());
    test.plan_fails(config, "ann (sensitive value)");
}

#[derive(Object)]
struct Mistaken {
    hots: Option<String>,
    port: Option<String>,
}

#[test]
fn arguments_that_the_wrapped_provider_lacks_are_faults() {
    let mut test = Test::new(|| echoing("postgresql", |_: Mistaken| String::new()));
    let config = "data \"postgresql_echo\" \"it\" {}";
    test.plan_fails(config, "provider.hots: the wrapped provider has no such argument");
    test.plan_fails(config, "provider.port: the wrapped provider has number, and not string");
}

/// Resources with no API, which read as they were stored.
macro_rules! kept_in_the_state {
    ($($resource:ident $input:ident: $read:expr;)*) => {$(
        impl Lifecycle for $resource {
            type Client = ();

            async fn create(_: &Context<()>, _: $input) -> Result<Created<Self>> {
                Err(Error::new("these tests only take objects over"))
            }

            async fn read(_: &Context<()>, name: &String) -> Result<Found<Self>> {
                Ok(Found::Ready($read(name.clone())))
            }

            async fn delete(_: &Context<()>, _: &String) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

/// It knows only the latest of the lab's three versions, in which `title` has become `name`.
#[derive(Resource)]
#[tf(version = 2, outlives_delete)]
struct Record {
    #[tf(id)]
    name: String,
}

/// The lab's has the same version, and another identity.
#[derive(Resource)]
struct Disk {
    #[tf(id)]
    title: String,
}

kept_in_the_state! {
    Record RecordInput: |name| Self { name };
    Disk DiskInput: |title| Self { title };
}

fn lab<R: Lifecycle<Client = ()>>() -> Provider<()> {
    Provider::new("example.com/me/lab", async |()| Ok(()))
        .resource::<R>()
        .wrap_binary(built("terraform-provider-lab"))
}

fn state(kind: &str, attributes: serde_json::Value) -> String {
    let resource = json!({
        "mode": "managed", "type": kind, "name": "it",
        "provider": "provider[\"example.com/me/lab\"]",
        "instances": [{ "schema_version": 0, "attributes": attributes }],
    });
    let state = json!({
        "version": 4, "terraform_version": "1.15.0", "serial": 1, "lineage": "a",
        "outputs": {}, "resources": [resource],
    });
    state.to_string()
}

const RECORD: &str = "resource \"lab_record\" \"it\" { name = \"it\" }\n";

#[test]
fn the_wrapped_provider_upgrades_the_old_states_of_our_types() {
    let mut test = Test::new(lab::<Record>);
    test.start_from(&state("lab_record", json!({ "title": "it", "size_gb": 1 })));
    test.plan(RECORD).expect(&[]);
    test.apply(RECORD);
    assert_eq!(test.value("lab_record.it.name"), Value::from("it"));
}

#[test]
fn the_wrapped_providers_moves_lead_to_our_types_and_not_back() {
    let mut test = Test::new(lab::<Record>);
    test.start_from(&state("lab_disk", json!({ "name": "it", "size_gb": 1 })));
    test.apply(&format!("{RECORD}moved {{\nfrom = lab_disk.it\nto = lab_record.it\n}}"));
    let back = "resource \"lab_disk\" \"it\" {\nname = \"it\"\nsize_gb = 1\n}\n\
                moved {\nfrom = lab_record.it\nto = lab_disk.it\n}";
    test.plan_fails(back, "lab_disk cannot take over an object of lab_record");
    test.apply(RECORD);
}

#[test]
fn a_type_that_could_not_read_the_wrapped_providers_states_is_a_fault() {
    let config = "resource \"lab_disk\" \"it\" { title = \"it\" }";
    Test::new(lab::<Disk>).plan_fails(config, "it needs a `version` of at least 1");
}
