//! A replacement that rests only on data which has not been read.

use super::{project, thing};
use crate::project::Run;

/// Applies an update that puts off the read of `data.cloud_setting.region`, with `blocks` after it.
/// In them, `EDIT` changes with the update. The region then reads as `region`.
fn after_update(blocks: &str, region: &'static str) -> Run {
    let text = |edit| {
        (thing("network", "echo = EDIT")
            + "data \"cloud_setting\" \"region\" {
                 name       = \"region\"
                 depends_on = [cloud_thing.network]
               }
               locals { region = data.cloud_setting.region.value }\n"
            + blocks)
            .replace("EDIT", edit)
    };
    let project = project();
    project.cloud.world().settings.insert("region", "north");
    project.apply(&text("1")).ok();
    project.cloud.world().settings.insert("region", region);
    project.apply(&text("2"))
}

fn replaces(run: &Run) -> bool {
    run.log.contains(&"delete db".into())
}

#[test]
fn it_waits_and_is_made_only_if_the_data_has_changed() {
    let copy = "resource \"terraform_data\" \"copy\" { input = local.region }\n".to_owned();
    for blocks in [
        thing("db", "zone = local.region"),
        thing("db", "zone = \"${local.region}-a\"\necho = EDIT"),
        thing("db", "for_each = { only = local.region }\nzone = each.value"),
        copy.clone() + &thing("db", "zone = terraform_data.copy.output"),
        copy + &thing("db", "lifecycle { replace_triggered_by = [terraform_data.copy] }"),
        thing("db", "zone = values(module.m)[0].out")
            + "module \"m\" {\nsource = \"./m\"\nfor_each = { only = local.region }\nin = each.value\n}
-- m/main.tf\nvariable \"in\" {}\noutput \"out\" { value = var.in }",
    ] {
        let same = after_update(&blocks, "north").ok();
        assert!(same.rounds == 2 && !replaces(&same), "{blocks}");
        assert!(replaces(&after_update(&blocks, "south").ok()), "{blocks}");
    }
}

#[test]
fn one_with_any_other_cause_is_planned_at_once() {
    let copy = "resource \"terraform_data\" \"copy\" { input = [EDIT, local.region] }\n".to_owned();
    for blocks in [
        thing("db", "zone = \"EDIT-${local.region}\""),
        thing("db", "zone = \"${local.region}${uuid()}\""),
        copy.clone() + &thing("db", "zone = terraform_data.copy.output[1]"),
        copy + &thing("db", "lifecycle { replace_triggered_by = [terraform_data.copy] }"),
    ] {
        let run = after_update(&blocks, "north").ok();
        assert!(run.rounds == 1 && replaces(&run), "{blocks}");
    }
}

#[test]
fn prevent_destroy_is_judged_once_the_data_is_read() {
    let blocks = thing("db", "zone = local.region\nlifecycle { prevent_destroy = true }");
    after_update(&blocks, "north").ok();
    assert!(!replaces(&after_update(&blocks, "south").fails(&["prevent_destroy"])));
}
