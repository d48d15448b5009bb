//! What `-target` leaves alone.

use trueform_engine::Selection;

use crate::blocks::{applied, expand, only, planned};
use crate::project::Project;

/// A disk in `zone` with `more` in its block, and two hosts that hold its id.
fn shared_disk(zone: u8, more: &str) -> String {
    format!(
        "disk: zone = {zone}; {more}\nweb: zone = cloud_thing.disk.id\nmail: zone = cloud_thing.disk.id"
    )
}

#[test]
fn a_replacement_under_a_user_that_is_left_out_is_refused() {
    let mut project = applied(&shared_disk(1, ""));
    let text = expand(&shared_disk(2, ""));
    project.plan_options.selection = only(&["web"]);
    let run = project.apply(&text).fails(&["-target=cloud_thing.mail", "-target=cloud_thing.disk"]);
    assert!(run.log.is_empty());

    for advised in ["mail", "disk"] {
        project.plan_options.selection = only(&["web", advised]);
        assert!(planned(&project.plan(&text).ok()).contains(&"DeleteThenCreate disk".into()));
    }
    project.plan_options.selection = only(&["web"]);
    project.as_terraform = true;
    project.plan(&text).ok();
}

#[test]
fn what_replace_names_counts_as_a_target() {
    let mut project = applied(&shared_disk(1, ""));
    project.plan_options.selection = only(&["web"]);
    project.plan_options.replace = vec!["cloud_thing.disk".parse().unwrap()];
    project.plan(&expand(&shared_disk(1, ""))).ok();
}

#[test]
fn the_old_object_of_a_replacement_that_creates_first_stays_for_its_user() {
    let mut project = applied(&shared_disk(1, "creates first"));
    let text = expand(&shared_disk(2, "creates first"));
    project.plan_options.selection = only(&["web"]);
    for log in [&["delete web", "create disk", "create web"][..], &[]] {
        assert_eq!(project.apply(&text).ok().log, log);
        assert!(project.addresses().contains(&"cloud_thing.disk~".into()));
    }
    project.plan_options.selection = Selection::All;
    assert_eq!(project.apply(&text).ok().log, ["delete mail", "create mail", "delete disk"]);
}

#[test]
fn a_user_that_holds_another_instance_is_no_obstacle() {
    let text = |first: u8| {
        format!(
            "disk: count = 2; zone = [{first}, 0][count.index]\n\
             host: count = 2; zone = cloud_thing.disk[count.index].id"
        )
    };
    let mut project = applied(&text(1));
    project.plan_options.selection = only(&["host[0]"]);
    project.plan(&expand(&text(2))).ok();
    project.plan_options.selection = only(&["host[1]"]);
    project.plan(&expand(&text(2))).fails(&["cloud_thing.host[0] still uses"]);
}

#[test]
fn a_user_that_holds_one_instance_may_use_another_too() {
    let text = |zone: u8, mail: &str| {
        format!(
            "disk: count = 2; name = \"disk${{count.index}}\"; zone = [0, {zone}][count.index]\n\
             web: uses disk\nmail: zone = cloud_thing.disk[0].id; {mail}"
        )
    };
    let by_name = "count = 1; echo = cloud_thing.disk[1].name";
    for mail in [by_name, "echo = upper(cloud_thing.disk[1].name)"] {
        let mut project = applied(&text(1, mail));
        project.plan_options.selection = only(&["web"]);
        project.plan(&expand(&text(2, mail))).fails(&["cloud_thing.mail"]);
    }
}

/// A network, a disk in it and a host with that disk, all with one key.
fn stack(key: &str, network: &str) -> String {
    let each = format!("for_each = toset([\"{key}\"])");
    format!(
        "net: {each}; {network}\n\
         disk: {each}; name = each.key; zone = cloud_thing.net[each.key].id\n\
         host: {each}; name = each.key; zone = cloud_thing.disk[each.key].id"
    )
}

#[test]
fn what_a_kept_object_uses_is_kept_too() {
    let mut project = applied(&stack("blue", "name = each.key"));
    project.plan_options.selection = only(&["host[\"green\"]"]);
    let run = project.apply(&expand(&stack("green", "name = each.key"))).ok();
    assert_eq!(run.says(&["Some old objects stay"]).log, ["create green"; 3]);
}

#[test]
fn an_object_in_use_cannot_give_up_its_name() {
    let mut project = applied(&stack("blue", "name = \"lan\""));
    project.plan_options.selection = only(&["host[\"green\"]"]);
    project.plan(&expand(&stack("green", "name = \"lan\""))).fails(&["delete of cloud_thing.net"]);
}

#[test]
fn one_that_is_not_in_use_does() {
    let text = |key: &str| format!("net: for_each = toset([\"{key}\"]); name = \"lan\"");
    let mut project = applied(&text("blue"));
    project.plan_options.selection = only(&["host"]);
    let run = project.apply(&expand(&(text("green") + "\nhost: uses net"))).ok();
    assert_eq!(run.log, ["delete lan", "create lan", "create host"]);
}

#[test]
fn an_unrelated_move_is_left_for_a_later_plan_with_all_that_depends_on_it() {
    let module = |name: &str| format!("module \"{name}\" {{ source = \"./m\" }}\n");
    let inside = "-- m/main.tf\nprovider \"cloud\" { endpoint = \"own\" }\na:";
    let mut project = applied(&format!(
        "{}web: echo = 1\nuser: depends_on = [module.old]\n{inside}",
        module("old")
    ));
    let before = project.state();
    let text = expand(&format!(
        "{}web: echo = 2\nuser: depends_on = [module.new]\n\
         moved {{\nfrom = module.old\nto = module.new\n}}\n{inside}",
        module("new")
    ));
    project.plan_options.selection = only(&["web"]);
    assert_eq!(project.apply(&text).ok().log, ["update web"]);
    let mut untouched = before.objects.iter().filter(|(at, _)| at.to_string() != "cloud_thing.web");
    assert!(untouched.all(|(at, record)| project.state().objects.get(at) == Some(record)));

    project.plan_options.selection = Selection::All;
    assert!(project.apply(&text).ok().log.is_empty());
    assert!(project.addresses().contains(&"module.new.cloud_thing.a".into()));
}

#[test]
fn the_move_of_something_that_a_target_needs_is_made_and_shown() {
    let mut project = applied("old: name = \"net\"\nweb: echo = 1; uses old");
    project.plan_options.selection = only(&["web"]);
    let text = "new: name = \"net\"\nweb: echo = 2; uses new\n\
                moved {\nfrom = cloud_thing.old\nto = cloud_thing.new\n}";
    let run = project.apply(&expand(text)).ok();
    assert!(run.plan.unwrap().changes[0].previous_address.is_some());
    assert_eq!(run.log, ["update web"]);
    assert_eq!(project.addresses(), ["cloud_thing.new", "cloud_thing.web"]);
}

#[test]
fn so_is_a_move_in_another_instance_of_the_targets_module() {
    let cells = |inside: &str| {
        format!("module \"cell\" {{\nsource = \"./m\"\ncount = 2\n}}\n-- m/main.tf\n{inside}")
    };
    let mut project = applied(&cells("old: name = \"a\""));
    project.plan_options.selection = Selection::Only(vec!["module.cell[0]".parse().unwrap()]);
    let moved = "new: name = \"a\"\nmoved {\nfrom = cloud_thing.old\nto = cloud_thing.new\n}";
    let run = project.apply(&expand(&cells(moved))).ok();
    let changes = run.plan.unwrap().changes;
    assert_eq!(changes.iter().filter(|change| change.previous_address.is_some()).count(), 2);
    assert!(run.log.is_empty() && project.addresses().iter().all(|it| it.ends_with("new")));
}

#[test]
fn a_move_from_an_instance_that_is_still_declared_is_refused() {
    let mut project = applied("a: count = 2\nweb: uses a");
    project.plan_options.selection = only(&["web"]);
    let text =
        "a: count = 2\nb:\nweb: uses a\nmoved {\nfrom = cloud_thing.a[1]\nto = cloud_thing.b\n}";
    assert!(project.apply(&expand(text)).fails(&["cloud_thing.a[1]"]).log.is_empty());
}

#[test]
fn an_object_in_use_is_not_kept_beside_one_whose_name_is_unknown() {
    let source = |key| {
        format!(
            "resource \"terraform_data\" \"name\" {{\ninput = \"lan\"\ntriggers_replace = \"{key}\"\n}}\n"
        )
    };
    let text = |key| source(key) + &stack(key, "name = terraform_data.name.output");
    let mut project = applied(&text("blue"));
    let targets = ["cloud_thing.host[\"green\"]", "terraform_data.name"];
    project.plan_options.selection = Selection::Only(targets.map(|it| it.parse().unwrap()).into());
    project.plan(&expand(&text("green"))).fails(&["delete of cloud_thing.net"]);
}

#[test]
fn a_user_by_way_of_the_target_counts_only_if_it_holds_the_id() {
    let chain = |zone: u8, held: &str| {
        format!("a: zone = {zone}\nb: echo = cloud_thing.a.id\nc: echo = cloud_thing.b.{held}")
    };
    for (held, is_refused) in [("id", false), ("echo", true)] {
        let mut project = applied(&chain(1, held));
        project.plan_options.selection = only(&["b"]);
        assert_eq!(project.plan(&expand(&chain(2, held))).diagnostics.has_errors(), is_refused);
    }
}

#[test]
fn a_user_in_another_instance_of_the_module_does_not_count() {
    let cells = |zone: u8| {
        format!(
            "module \"cell\" {{\nsource = \"./cell\"\ncount = 2\nzone = [{zone}, 0][count.index]\n}}\n\
             -- cell/main.tf\nvariable \"zone\" {{}}\na: zone = var.zone\n\
             module \"inner\" {{\nsource = \"../inner\"\ndepends_on = [cloud_thing.a]\n}}\n\
             -- inner/main.tf\nb:"
        )
    };
    let mut project = applied(&cells(1));
    let inner = |cell| format!("module.cell[{cell}].module.inner").parse().unwrap();
    project.plan_options.selection = Selection::Only(vec![inner(0)]);
    project.plan(&expand(&cells(2))).ok();
    project.plan_options.selection = Selection::Only(vec![inner(1)]);
    project.plan(&expand(&cells(2))).fails(&["module.cell[0].module.inner.cloud_thing.b"]);
}

#[test]
fn a_delete_that_was_put_off_is_refused_once_another_address_has_the_object() {
    let text = |key, more| expand(&(stack(key, "name = each.key; path = each.key") + more));
    let taken = "\nother: name = \"blue\"; path = \"blue\"";
    for is_put_off in [true, false] {
        let mut project = applied(&stack("blue", "name = each.key; path = each.key"));
        if is_put_off {
            project.plan_options.selection = only(&["host[\"green\"]"]);
            project.apply(&text("green", taken)).ok();
        }
        project.plan_options.selection = only(&["other"]);
        project.apply(&text("green", taken)).ok();
        project.plan_options.selection = Selection::All;
        let run =
            project.plan(&text("green", taken)).says(&["state rm 'cloud_thing.net[\"blue\"]'"]);
        assert_eq!(run.diagnostics.has_errors(), is_put_off);
    }
}

/// A project in which the delete of the blue network has been put off, and in which a resource of
/// `other_type` has since taken its name. The text is its configuration.
fn taken_over(other_type: &str) -> (Project, String) {
    let network = "name = each.key; path = each.key";
    let mut project = applied(&stack("blue", network));
    let text = expand(&stack("green", network))
        + &format!("resource \"{other_type}\" \"other\" {{\nname = \"blue\"\npath = \"blue\"\n}}");
    for target in ["cloud_thing.host[\"green\"]", &format!("{other_type}.other")] {
        project.plan_options.selection = Selection::Only(vec![target.parse().unwrap()]);
        project.apply(&text).ok();
    }
    (project, text)
}

#[test]
fn it_is_refused_too_if_that_address_is_left_out_or_of_a_kindred_type() {
    for other_type in ["cloud_thing", "cloud_thing_v1"] {
        let (mut project, text) = taken_over(other_type);
        for selection in [Selection::All, only(&["net", "disk", "host"])] {
            project.plan_options.selection = selection;
            project.plan(&text).fails(&[&format!("{other_type}.other has the id")]);
        }
    }
}

#[test]
fn a_target_that_names_the_old_instance_deletes_it_regardless() {
    let (mut project, text) = taken_over("cloud_thing");
    project.plan_options.selection = Selection::All;
    project.plan(&text).fails(&["-target='cloud_thing.net[\"blue\"]'"]);
    project.plan_options.selection = only(&["net[\"blue\"]"]);
    let run = project.plan(&text).ok().says(&["may share one object"]);
    assert!(planned(&run).contains(&"Delete net[\"blue\"]".into()));
}

#[test]
fn a_user_that_another_instance_of_its_module_feeds_counts() {
    let cells = |zone: u8, peer: &str| {
        format!(
            "module \"cell\" {{\nsource = \"./cell\"\ncount = 2\nzone = [{zone}, 0][count.index]\n\
             peer = [\"none\", {peer}][count.index]\n}}\nweb: echo = module.cell[0].id\n\
             -- cell/main.tf\nvariable \"zone\" {{}}\nvariable \"peer\" {{}}\n\
             net: zone = var.zone\nlink: echo = var.peer\n\
             output \"id\" {{ value = cloud_thing.net.id }}"
        )
    };
    let id = "module.cell[0].id";
    let changed = "upper(module.cell[0].id)";
    // In the last, only the state still shows that one feeds the other.
    for (before, after) in [(id, id), (changed, changed), (id, "\"none\"")] {
        let mut project = applied(&cells(1, before));
        let targets = ["cloud_thing.web", "module.cell[0].cloud_thing.link"];
        project.plan_options.selection =
            Selection::Only(targets.map(|it| it.parse().unwrap()).into());
        project.plan(&expand(&cells(2, after))).fails(&["module.cell[1].cloud_thing.link"]);
    }
}

#[test]
fn neither_a_shared_key_nor_an_id_inside_a_longer_text_hides_a_user() {
    let text = |zone: u8, user: &str| {
        format!(
            "group: for_each = {{ a = 0, b = {zone} }}; name = each.key; zone = each.value\n\
             web: uses group\nuser: for_each = toset([\"a\"]); name = each.key; {user}"
        )
    };
    let by_key = "echo = upper(cloud_thing.group[\"b\"].id)";
    let in_text =
        "tier = cloud_thing.group[\"a\"].id; echo = \"groups/${cloud_thing.group[\"b\"].id}/all\"";
    for user in [by_key, in_text] {
        let mut project = applied(&text(1, user));
        project.plan_options.selection = only(&["web"]);
        project.plan(&expand(&text(2, user))).fails(&["cloud_thing.user[\"a\"] still uses"]);
    }
}
