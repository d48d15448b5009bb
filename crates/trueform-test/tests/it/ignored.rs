//! An update sends nothing that `ignore_changes` kept out of its plan.

use trueform_test::Action;

use crate::{block, sandbox};

#[test]
fn an_ignored_argument_keeps_the_value_that_it_was_given_outside() {
    let queue = |name: &str, limit: &str, lifecycle: &str| {
        block("sandbox_queue.q", &[&format!("name = {name:?}"), limit, lifecycle])
    };
    let ignored = "lifecycle { ignore_changes = [limit] }";
    let mut test = sandbox();
    test.apply(&queue("a", "limit = 5", ignored));
    test.apply_outside(&queue("a", "limit = 7", ""));
    test.apply(&queue("b", "limit = 5", ignored));
    test.check(r#"sandbox_queue.q.name == "b" && sandbox_queue.q.limit == 7"#);
    test.plan(&queue("b", "limit = 5", "")).expect(&[("sandbox_queue.q", Action::Update)]);
}

#[test]
fn ignored_blocks_are_neither_added_nor_removed() {
    let cluster = |name: &str, zone: &str| {
        let name = format!("name = {name:?}");
        let host = format!("host {{ zone = {zone:?} }}");
        block("sandbox_cluster.c", &[&name, &host, "lifecycle { ignore_changes = [host] }"])
    };
    let mut test = sandbox();
    test.apply(&cluster("first", "a"));
    let hosts = test.value("sandbox_cluster.c.host[*].name");
    test.apply(&cluster("second", "b"));
    assert_eq!(test.value("sandbox_cluster.c.host[*].name"), hosts);
    test.check(r#"sandbox_cluster.c.host[0].zone == "a""#);
}
