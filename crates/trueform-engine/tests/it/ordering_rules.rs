//! Which operation waits for which: a row for each rule of the apply's order.
//!
//! Timing would show an order only by luck. So each row is applied once for each of its
//! operations, with that one failing, and exactly those that wait for it must then be left undone.

use std::collections::BTreeSet;

use crate::project::Project;

struct Rule {
    name: &'static str,
    /// The configuration that was applied first, in the form that [`expand`] reads.
    before: &'static str,
    after: &'static str,
    /// Every operation, in chains. Each waits for those to the left of it, and for no other.
    chains: &'static [&'static str],
}

const RULES: &[Rule] = &[
    Rule {
        name: "creates follow references",
        before: "",
        after: "a:\nb: echo = cloud_thing.a.id\nc:",
        chains: &["create a < create b", "create c"],
    },
    Rule {
        name: "a reference counts through a local value",
        before: "",
        after: "a:\nlocals { id = cloud_thing.a.id }\nb: echo = local.id",
        chains: &["create a < create b"],
    },
    Rule {
        name: "updates follow depends_on",
        before: "a: echo = 1\nb: echo = 1; uses a",
        after: "a: echo = 2\nb: echo = 2; uses a",
        chains: &["update a < update b"],
    },
    Rule {
        name: "a dependency counts through an object that does not change",
        before: "a: echo = 1\nb: uses a\nc: echo = 1; uses b",
        after: "a: echo = 2\nb: uses a\nc: echo = 2; uses b",
        chains: &["update a < update c"],
    },
    Rule {
        name: "an object is deleted after its users, as the state remembers them",
        before: "a:\nb: uses a\nc: uses b\nd:",
        after: "",
        chains: &["delete c < delete b < delete a", "delete d"],
    },
    Rule {
        name: "a replacement deletes first",
        before: "a: zone = 1\nb: zone = 1; uses a",
        after: "a: zone = 2\nb: zone = 2; uses a",
        chains: &["delete b < delete a < create a < create b"],
    },
    Rule {
        name: "an object is written after its users are deleted",
        before: "a: echo = 1\nb: uses a",
        after: "a: echo = 2",
        chains: &["delete b < update a"],
    },
    Rule {
        name: "an object is written after what it used is deleted",
        before: "a:\nb: echo = 1; uses a",
        after: "b: echo = 2",
        chains: &["delete a < update b"],
    },
    Rule {
        name: "create_before_destroy deletes after the users are written",
        before: "a: zone = 1; creates first\nb: echo = 1; uses a",
        after: "a: zone = 2; creates first\nb: echo = 2; uses a",
        chains: &["create a < update b < delete a"],
    },
    Rule {
        name: "create_before_destroy deletes after what it used is written",
        before: "a: echo = 1\nb: uses a; creates first",
        after: "a: echo = 2",
        chains: &["update a < delete b"],
    },
    Rule {
        name: "create_before_destroy is remembered once the block is gone",
        before: "a: creates first\nb: echo = 1; uses a",
        after: "b: echo = 2",
        chains: &["update b < delete a"],
    },
    Rule {
        name: "create_before_destroy spreads to what an object uses",
        before: "a: zone = 1\nb: zone = 1; uses a; creates first",
        after: "a: zone = 2\nb: zone = 2; uses a; creates first",
        chains: &["create a < create b < delete b < delete a"],
    },
    Rule {
        name: "create_before_destroy does not spread to an object's users",
        before: "a: zone = 1; creates first\nb: zone = 1; uses a",
        after: "a: zone = 2; creates first\nb: zone = 2; uses a",
        chains: &["delete b < create a < create b < delete a"],
    },
    Rule {
        name: "the instances of one block do not wait for each other",
        before: "a: count = 2; name = \"a${count.index}\"; zone = 1",
        after: "a: count = 2; name = \"a${count.index}\"; zone = 2",
        chains: &["delete a0 < create a0", "delete a1 < create a1"],
    },
    Rule {
        name: "deletes in a module wait only within their own instance of it",
        before: "module \"m\" {\nsource = \"./m\"\ncount = 2\nn = count.index\n}\n\
                 -- m/main.tf\nvariable \"n\" {}\n\
                 a: name = \"a${var.n}\"\nb: name = \"b${var.n}\"; uses a",
        after: "",
        chains: &["delete b0 < delete a0", "delete b1 < delete a1"],
    },
    Rule {
        name: "depends_on a module waits for everything in it",
        before: "",
        after: "module \"m\" { source = \"./m\" }\nc: depends_on = [module.m]\n\
                -- m/main.tf\na:\nb:",
        chains: &["create a < create c", "create b < create c"],
    },
    Rule {
        name: "a provisioner that names a sibling waits for it",
        before: "",
        after: "a: count = 2; name = \"a${count.index}\"; provisioner \"local-exec\" {; \
                command = \"echo ${cloud_thing.a[1].id}\"; }",
        chains: &["create a1 < create a0"],
    },
];

/// Expands each line of the form `NAME: ITEM; ITEM` to a resource block. An item is a line of the
/// block, `uses NAME`, or `creates first`. Other lines stay as they are.
fn expand(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let Some((name, items)) = line.split_once(':') else {
            lines.push(line.to_owned());
            continue;
        };
        lines.push(format!("resource \"cloud_thing\" \"{name}\" {{"));
        if !items.contains("name = ") {
            lines.push(format!("name = \"{name}\""));
        }
        for item in items.split(';').map(str::trim) {
            lines.push(match item.split_once(' ') {
                Some(("uses", used)) => format!("depends_on = [cloud_thing.{used}]"),
                Some(("creates", "first")) => "lifecycle { create_before_destroy = true }".into(),
                _ => item.to_owned(),
            });
        }
        lines.push("}".into());
    }
    lines.join("\n") + "\n"
}

impl Rule {
    /// The operations that reach the API when `failing` fails.
    fn attempted(&self, failing: Option<&str>) -> BTreeSet<String> {
        let mut project = Project::default();
        project.apply_options.terraform_order = true;
        project.apply(&expand(self.before)).ok();
        project.cloud.world().failing = failing.map(String::from);
        let run = project.apply(&expand(self.after));
        assert_eq!(run.diagnostics.has_errors(), failing.is_some(), "{}", run.diagnostics);
        run.log.into_iter().collect()
    }

    fn operations(&self) -> BTreeSet<String> {
        self.chains.iter().flat_map(|chain| chain.split(" < ")).map(String::from).collect()
    }

    fn waiting_for(&self, operation: &str) -> BTreeSet<String> {
        let later = |chain: &&'static str| {
            chain.split(" < ").skip_while(move |link| *link != operation).skip(1)
        };
        self.chains.iter().flat_map(later).map(String::from).collect()
    }
}

#[test]
fn each_operation_waits_for_exactly_what_its_rule_says() {
    for rule in RULES {
        let all = rule.operations();
        assert_eq!(rule.attempted(None), all, "{}", rule.name);
        for failing in &all {
            let undone = &all - &rule.attempted(Some(failing));
            assert_eq!(undone, rule.waiting_for(failing), "{}: after {failing}", rule.name);
        }
    }
}
