//! An object that waits is left alone, and so is all that it depends on.

use super::{applied, keys, thing, users, waiting};

const CREATE_FIRST: &str = "lifecycle { create_before_destroy = true }";
const IN_POOL: &str = "parent = cloud_thing.pool.id";

#[test]
fn a_delete_is_put_off_with_the_deletes_behind_it() {
    let net = thing("net", "");
    let pool = thing("pool", "parent = cloud_thing.net.id");
    let project = applied(&(keys(&["a"]) + &users(IN_POOL) + &net + &pool + &thing("idle", "")));
    let text = keys(&[]) + &users("");
    let first = project.apply_one_round(&text).ok();
    assert_eq!(first.log, ["delete idle"]);
    assert_eq!(
        waiting(&first),
        [
            "cloud_user.user: ForEach",
            "the delete of cloud_thing.net: InUse",
            "the delete of cloud_thing.pool: InUse"
        ]
    );
    assert_eq!(project.apply(&text).ok().log, ["delete a", "delete pool", "delete net"]);
}

#[test]
fn a_replacement_that_deletes_first_waits_with_its_dependents() {
    let text = |names, zone| {
        let pool = thing("pool", &format!("zone = \"{zone}\""));
        keys(names) + &users(IN_POOL) + &pool + &thing("tag", "echo = cloud_thing.pool.id")
    };
    let run = applied(&text(&["a"], 1)).apply(&text(&[], 2)).ok();
    assert_eq!(
        waiting(&run),
        ["cloud_thing.pool: InUse", "cloud_thing.tag: Dependency", "cloud_user.user: ForEach"]
    );
    assert_eq!(run.log, ["delete a", "delete pool", "create pool", "update tag"]);
}

fn pool_of_members(zone: u8, lifecycle: &str) -> String {
    thing("pool", &format!("zone = \"{zone}\"\n{lifecycle}"))
        + &thing("other", &format!("zone = \"{zone}\""))
        + "resource \"cloud_user\" \"member\" {
             for_each = toset([cloud_thing.pool.id])
             name     = \"member\"
             parent   = each.key
           }"
}

#[test]
fn a_replacement_that_creates_first_keeps_its_old_object() {
    let project = applied(&pool_of_members(1, CREATE_FIRST));
    let text = pool_of_members(2, CREATE_FIRST);
    let first = project.apply_one_round(&text).ok();
    assert_eq!(first.plan.unwrap().tally().destroy, 1, "only that of the other");
    assert!(project.addresses().contains(&"cloud_thing.pool~".into()));
    assert_eq!(project.apply(&text).ok().log.last().unwrap(), "delete pool");
    assert_eq!(project.cloud.world().things.len(), 3);
}

#[test]
fn with_no_way_forward_nothing_is_done_and_the_advice_works() {
    let project = applied(&pool_of_members(1, ""));
    let advice = ["create_before_destroy on cloud_thing.pool", "-target=cloud_thing.pool"];
    assert!(project.apply(&pool_of_members(2, "")).fails(&advice).log.is_empty());
    assert_eq!(project.apply(&pool_of_members(2, CREATE_FIRST)).ok().rounds, 2);
}

#[test]
fn a_wait_that_can_end_does_not_hide_one_that_cannot() {
    let project = applied(&pool_of_members(1, ""));
    let text = keys(&["a"]) + &users("") + &pool_of_members(2, "");
    assert!(project.apply(&text).fails(&["No round can go first"]).log.is_empty());
    assert!(!project.addresses().contains(&"terraform_data.keys".into()));
}

#[test]
fn one_wait_may_hold_back_what_another_needs() {
    let text =
        |names, zone| keys(names) + &users(IN_POOL) + &thing("pool", &format!("zone = {zone}"));
    let new = "resource \"cloud_user\" \"new\" { for_each = toset([cloud_thing.pool.id]) }";
    let run = applied(&text(&["a"], 1)).apply(&(text(&[], 2) + new)).ok();
    assert_eq!(run.rounds, 3);
    assert_eq!(run.log, ["delete a", "delete pool", "create pool", "create "]);
}

#[test]
fn a_dependency_is_known_under_its_old_name_and_a_move_is_shown() {
    let project = applied(&(keys(&["a"]) + &users(IN_POOL) + &thing("pool", "")));
    let text = keys(&[])
        + &users("").replace("\"user\"", "\"member\"")
        + "moved {\nfrom = cloud_user.user\nto = cloud_user.member\n}
           moved {\nfrom = cloud_thing.pool\nto = cloud_thing.gone\n}";
    let first = project.apply_one_round(&text).ok();
    assert!(first.log.is_empty());
    let changes = first.plan.unwrap().changes;
    assert_eq!(changes.iter().filter(|change| change.previous_address.is_some()).count(), 2);
    assert_eq!(
        project.addresses(),
        ["cloud_thing.gone", "cloud_user.member[\"a\"]", "terraform_data.keys"]
    );
}

#[test]
fn a_create_with_the_name_of_an_object_that_waits_waits_too() {
    let pool = thing("pool", "path = \"pools/main\"");
    let project = applied(&(keys(&["a"]) + &users(IN_POOL) + &pool));
    let renamed = pool.replace("\"pool\" {", "\"renamed\" {");
    let run = project.plan(&(keys(&[]) + &users("") + &renamed + &thing("unlike", ""))).ok();
    assert_eq!(
        waiting(&run),
        [
            "cloud_thing.renamed: Namesake",
            "cloud_user.user: ForEach",
            "the delete of cloud_thing.pool: InUse"
        ]
    );
}

#[test]
fn an_object_is_not_deleted_in_one_round_and_imported_in_another() {
    let refusal = ["would destroy an object that it imports"];
    let old = thing("old", "path = \"p\"");
    let new = "resource \"cloud_thing\" \"new\" {\nname = \"old\"\npath = \"p\"\n}\n";
    let import = |id| format!("import {{\nto = cloud_thing.new\nid = {id}\n}}\n");

    let import_waits = keys(&["p"]) + new + &import("terraform_data.keys.output[0]");
    assert!(applied(&old).apply(&import_waits).fails(&refusal).log.is_empty());

    let project = applied(&(keys(&["a"]) + &users("echo = cloud_thing.old.id") + &old));
    let delete_waits = keys(&[]) + &users("") + new + &import("\"p\"");
    assert!(project.apply(&delete_waits).fails(&refusal).log.is_empty());
}

#[test]
fn a_read_does_not_pass_the_delete_that_it_follows() {
    let text = |names, count| {
        keys(names)
            + &users("echo = cloud_thing.pool[0].id")
            + &thing("pool", &format!("count = {count}"))
            + "data \"cloud_setting\" \"pools\" {\nname = \"pools\"\ndepends_on = [cloud_thing.pool]\n}"
    };
    let project = super::project();
    project.cloud.world().settings.insert("pools", "some");
    project.apply(&text(&["a"], 2)).ok();
    let run = project.apply(&text(&["b"], 1)).ok();
    assert!(waiting(&run).contains(&"data.cloud_setting.pools: AfterDelete".into()));
}

/// `cloud_user.u`, whose parent is the thing `group`.
fn user(group: &str) -> String {
    format!("resource \"cloud_user\" \"u\" {{\nname = \"u\"\nparent = cloud_thing.{group}.id\n}}\n")
}

#[test]
fn a_delete_is_not_made_late_while_objects_of_its_type_are_unknown() {
    let project = applied(&(thing("old", "") + &user("old")));
    let moved = thing("new", "") + &user("new") + &keys(&["a"]);
    let alike = users("").replace("cloud_user", "cloud_thing");
    let run =
        project.apply(&(moved + &alike)).fails(&["cloud_thing.user", "waits for a later round"]);
    assert!(!run.log.contains(&"update u".into()));

    let project = applied(&(thing("old", "") + &user("old")));
    project.apply(&(thing("new", "") + &user("new") + &keys(&["a"]) + &users(""))).ok();
}

#[test]
fn old_objects_that_stay_can_be_deleted_although_their_dependency_is_reversed() {
    let text = |a: &str, b: &str, used| {
        thing("a", &format!("{a}\n{CREATE_FIRST}"))
            + &thing("b", &format!("{b}\n{CREATE_FIRST}"))
            + &format!(
                "resource \"cloud_user\" \"w\" {{ for_each = toset([cloud_thing.{used}.id]) }}"
            )
    };
    let project = applied(&text("", "parent = cloud_thing.a.id", "b"));
    let run = project.apply(&text("zone = cloud_thing.b.id", "zone = 2", "a")).ok();
    assert_eq!(run.log[run.log.len() - 2..], ["delete b", "delete a"]);
}

#[test]
fn the_advised_targets_name_each_instance_of_a_module() {
    let text = |zone| {
        "module \"m\" {\nsource = \"./m\"\nfor_each = { a = 1, b = 2 }\n}\n-- m/main.tf\n"
            .to_owned()
            + &pool_of_members(zone, "")
    };
    let flags =
        r#"-target='module.m["a"].cloud_thing.pool' -target='module.m["b"].cloud_thing.pool'"#;
    applied(&text(1)).apply(&text(2)).fails(&[flags]);
}

#[test]
fn the_advice_lists_the_moves_that_a_partial_plan_would_refuse() {
    let counted = pool_of_members(2, "").replace("name = \"other\"", "count = 1");
    let command = "trueform state mv cloud_thing.other 'cloud_thing.other[0]'";
    applied(&pool_of_members(1, "")).apply(&counted).fails(&[command]);
}

#[test]
fn a_delete_that_must_be_late_waits_for_the_objects_of_its_type() {
    let project = applied(&(thing("old", "") + &user("old")));
    project.cloud.world().declares_in_use = true;
    let alike = users("").replace("cloud_user", "cloud_thing");
    let run = project.apply(&(thing("new", "") + &user("new") + &keys(&[]) + &alike)).ok();
    assert!(waiting(&run).contains(&"cloud_user.u: LateDelete".into()));
    assert_eq!(run.log, ["create new", "update u", "delete old"]);
}

#[test]
fn a_moved_dependency_is_kept_in_every_round() {
    let project = applied(&(keys(&["a"]) + &users(IN_POOL) + &thing("pool", "")));
    let text = keys(&["b"])
        + &thing("middle", "for_each = toset(terraform_data.keys.output)")
        + "resource \"cloud_user\" \"user\" { for_each = { for it in cloud_thing.middle : it.id => 1 if it.id == \"\" } }
           moved {\nfrom = cloud_thing.pool\nto = cloud_thing.gone\n}";
    let run = project.apply(&text).ok();
    assert_eq!(run.rounds, 3);
    assert_eq!(run.log, ["create middle", "delete a", "delete pool"]);
}

#[test]
fn the_end_of_a_move_out_of_a_block_that_waits_waits_too() {
    let project = applied(&(keys(&["a"]) + &users("")));
    let text = keys(&["a", "b"])
        + &users("")
        + "resource \"cloud_user\" \"other\" { zone = 2 }
           moved {\nfrom = cloud_user.user[\"a\"]\nto = cloud_user.other\n}";
    let undo = "state mv cloud_user.other 'cloud_user.user[\"a\"]'";
    assert!(project.apply(&text).fails(&["still declared", undo]).log.is_empty());
}

#[test]
fn an_import_that_waits_holds_back_a_replacement_of_its_type() {
    let old = |zone| thing("old", &format!("path = \"p\"\nzone = {zone}"));
    let import = "resource \"cloud_thing\" \"new\" {}
                  import {\nto = cloud_thing.new\nid = terraform_data.keys.output[0]\n}\n";
    let run = applied(&old(1)).apply(&(old(2) + &keys(&["p"]) + import));
    assert!(run.fails(&["would destroy an object that it imports"]).log.is_empty());
}

#[test]
fn an_old_object_that_stays_is_deleted_under_a_target_too() {
    let mut project = applied(&pool_of_members(1, CREATE_FIRST));
    let target = "cloud_user.member".parse().unwrap();
    project.plan_options.selection = trueform_engine::Selection::Only(vec![target]);
    project.apply(&pool_of_members(2, CREATE_FIRST).replace("parent ", "echo ")).ok();
    assert!(!project.addresses().contains(&"cloud_thing.pool~".into()));
}

#[test]
fn an_old_object_that_stays_is_deleted_before_what_it_used() {
    let tail = "resource \"cloud_user\" \"tail\" {
                  count  = cloud_thing.head.id == \"\" ? 0 : 1
                  name   = \"tail\"
                  parent = cloud_thing.head.id
                }\n";
    let project =
        applied(&(thing("old", "") + &thing("head", "parent = cloud_thing.old.id") + tail));
    let run = project.apply(&(thing("head", &format!("zone = 2\n{CREATE_FIRST}")) + tail)).ok();
    assert_eq!(run.log, ["create head", "update tail", "delete head", "delete old"]);
}

#[test]
fn an_old_object_that_stays_is_deleted_before_one_that_now_depends_on_its_successor() {
    let p = |body: &str| thing("p", &format!("{body}\n{CREATE_FIRST}"));
    let project = applied(&(thing("q", "count = 1") + &p("parent = cloud_thing.q[0].id")));
    let q = thing("q", "count = cloud_thing.p.id == \"\" ? 0 : 1\nzone = cloud_thing.p.id");
    let run = project.apply(&(q + &p("zone = 2"))).ok();
    assert_eq!(run.log, ["create p", "delete p", "delete q", "create q"]);
}

#[test]
fn an_import_lets_through_what_the_replacement_that_it_waits_for_forces() {
    let text = |zone| {
        thing("head", &format!("zone = {zone}")) + &thing("other", "zone = cloud_thing.head.id")
    };
    let import = "resource \"cloud_thing\" \"new\" {}
                  import {\nto = cloud_thing.new\nid = \"x-${cloud_thing.head.id}\"\n}\n";
    let run = applied(&text(1)).plan(&(text(2) + import)).ok();
    assert_eq!(waiting(&run), ["cloud_thing.new: Import"]);
}

#[test]
fn a_delete_that_is_put_off_for_a_user_that_creates_first_comes_last() {
    let project = applied(&(keys(&["a"]) + &users(IN_POOL) + &thing("pool", "")));
    let text = keys(&["a", "a"]) + &users(&format!("zone = 2\n{CREATE_FIRST}"));
    assert_eq!(project.apply(&text).ok().log, ["create a", "delete a", "delete pool"]);
}

#[test]
fn a_leftover_is_deleted_before_an_object_that_now_depends_on_its_block() {
    let project = applied(
        &(thing("q", "") + &thing("p", "for_each = { old = 1 }\nparent = cloud_thing.q.id")),
    );
    let text = thing("p", "count = 1") + &thing("q", "zone = cloud_thing.p[0].id");
    let run = project.apply(&text).ok();
    let position = |line: &str| run.log.iter().position(|it| it == line).unwrap();
    assert!(position("delete p") < position("delete q"), "{:?}", run.log);
}
