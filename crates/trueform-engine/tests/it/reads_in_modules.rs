//! Which instances of a module have their reads put off by a change in one of them.

use crate::blocks::{expand, planned};
use crate::project::Project;

/// Two cells, of which the second has `revision`. `peer` is what each is given of the others.
fn cells(revision: u8, peer: &str) -> String {
    expand(&format!(
        "module \"cell\" {{\nsource = \"./cell\"\ncount = 2\nrevision = [1, {revision}][count.index]\n\
         peer = {peer}\n}}\n\
         -- cell/main.tf\nvariable \"revision\" {{}}\nvariable \"peer\" {{}}\n\
         setting: parent = var.revision\nlink: echo = var.peer\n\
         output \"id\" {{ value = cloud_thing.setting.id }}\n\
         module \"reader\" {{\nsource = \"../reader\"\n\
         depends_on = [cloud_thing.setting, cloud_thing.link]\n}}\n\
         -- reader/main.tf\ndata \"cloud_setting\" \"region\" {{ name = \"region\" }}"
    ))
}

/// How many of the two reads are put off.
fn reads_put_off(peer: &str, as_terraform: bool) -> usize {
    let mut project = Project::default();
    project.as_terraform = as_terraform;
    project.cloud.world().settings.insert("region", "north");
    project.apply(&cells(1, peer)).ok();
    let changes = planned(&project.plan(&cells(2, peer)).ok());
    assert!(
        changes.contains(&"Read module.cell[1].module.reader.data.cloud_setting.region".into())
    );
    changes.iter().filter(|change| change.starts_with("Read")).count()
}

#[test]
fn a_sibling_is_read_at_once_unless_as_terraform() {
    assert_eq!(reads_put_off("null", false), 1);
    assert_eq!(reads_put_off("null", true), 2);
}

#[test]
fn a_sibling_that_is_fed_by_the_changed_instance_waits() {
    assert_eq!(reads_put_off("module.cell[1].id", false), 2);
}
