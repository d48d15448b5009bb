//! The five problems that the sandbox provider exists to show.

use trueform::Value;
use trueform_test::Action::{Create, Delete, Replace, Update};

use crate::{block, count, sandbox};

const APPLIANCE: &str = "sandbox_appliance.a";

fn appliance(more: &str) -> String {
    block(APPLIANCE, &[r#"name = "a""#, "boot_seconds = 600", more])
}

#[test]
fn an_interrupted_create_resumes_with_the_same_object() {
    let mut test = sandbox();
    test.interrupt(&appliance(""));
    let id = test.value("sandbox_appliance.a.id");
    test.plan(&appliance("")).expect(&[(APPLIANCE, Update)]);
    test.apply(&appliance(""));
    test.check(&format!(r#"{APPLIANCE}.id == {id} && startswith({APPLIANCE}.address, "10.")"#));
    assert_eq!(count(&test, "sandbox_appliance"), 1);
}

#[test]
fn a_create_that_times_out_resumes() {
    let mut test = sandbox();
    let config = appliance(r#"timeouts { create = "7m" }"#);
    test.apply_fails(&config, "timeout");
    test.plan(&config).expect(&[(APPLIANCE, Update)]);
    test.apply(&config);
    assert_eq!(count(&test, "sandbox_appliance"), 1);
}

#[test]
fn a_create_that_the_api_fails_is_replaced() {
    let mut test = sandbox();
    test.apply_fails(&appliance("fail_boot = true"), "terminated");
    test.plan(&appliance("")).expect(&[(APPLIANCE, Replace)]);
}

#[test]
fn a_predictable_output_is_known_in_the_plan() {
    let server = |action| {
        block("sandbox_server.s", &[r#"name = "s""#, &format!("desired_power_action = {action:?}")])
    };
    let mut test = sandbox();
    test.apply(&server("ON"));
    let planned = test.plan(&server("FORCE_OFF")).after("sandbox_server.s");
    assert_eq!(*planned.get("power_state"), "off".into());
    test.apply(&server("FORCE_OFF"));
    test.apply_outside(&server("ON"));
    test.plan(&server("FORCE_OFF")).expect(&[("sandbox_server.s", Update)]);
}

#[test]
fn a_volume_leaves_its_group_before_that_is_deleted() {
    let config = |group: &str| {
        let member = format!("volume_group_id = sandbox_volume_group.{group}.id");
        block(&format!("sandbox_volume_group.{group}"), &[&format!("name = {group:?}")])
            + &block("sandbox_volume.v", &[r#"name = "v""#, &member])
    };
    let mut test = sandbox();
    test.apply(&config("b1"));
    test.plan(&config("b2")).expect(&[
        ("sandbox_volume_group.b1", Delete),
        ("sandbox_volume_group.b2", Create),
        ("sandbox_volume.v", Update),
    ]);
    test.apply(&config("b2"));
    assert_eq!(count(&test, "sandbox_volume_group"), 1);
}

#[test]
fn the_servers_default_settles_and_comes_back() {
    let queue = |limit| block("sandbox_queue.q", &[r#"name = "q""#, limit]);
    let mut test = sandbox();
    test.apply(&queue("limit = -1"));
    test.check("sandbox_queue.q.limit == -1");
    test.apply(&queue("limit = 5"));
    test.apply(&queue(""));
    test.check("sandbox_queue.q.limit == 1000");
    test.import("sandbox_queue.q", "sandbox_queue.q.id").expect(&[]);
}

#[test]
fn a_new_nested_element_is_unknown_and_the_old_ones_keep_their_values() {
    let cluster = |zones: &[&str]| {
        let hosts: String =
            zones.iter().map(|zone| format!("host {{ zone = {zone:?} }}\n")).collect();
        block("sandbox_cluster.c", &[r#"name = "c""#, &hosts])
            + r#"output "names" { value = sandbox_cluster.c.host[*].name }"#
    };
    let mut test = sandbox();
    test.apply(&cluster(&["a", "b"]));
    let old = test.output("names");
    let planned = test.plan(&cluster(&["a", "a", "b"])).after("sandbox_cluster.c");
    let names: Vec<_> = planned.get("host").items().iter().map(|host| host.get("name")).collect();
    assert_eq!(names, [&old.items()[0], &Value::Unknown, &old.items()[1]]);
    test.apply(&cluster(&["a", "a", "b"]));
    assert!(test.output("names").items().iter().all(|name| name.as_str().is_some()));
}
