//! Which operation waits for which: a row for each rule of the apply's order.
//!
//! Timing would show an order only by luck. So each row is applied once for each of its
//! operations, with that one failing, and exactly those that wait for it must then be left undone.

use std::collections::BTreeSet;

use trueform_engine::PlanMode;
use trueform_state::OnMove;

use crate::blocks::{applied, expand};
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
        name: "a reversed dependency orders the deletes by the state, and the creates anew",
        before: "a: zone = 1\nb: zone = 1; uses a",
        after: "a: zone = 2; uses b\nb: zone = 2",
        chains: &["delete b < delete a < create b < create a"],
    },
    Rule {
        name: "so do two new dependencies that close a circle with two old ones",
        before: "a: zone = 1; uses b\nb: zone = 1\nc: zone = 1; uses d\nd: zone = 1",
        after: "a: zone = 2\nb: zone = 2; uses c\nc: zone = 2\nd: zone = 2; uses a",
        chains: &[
            "delete a < delete b < create b",
            "delete a < delete b < create a < create d",
            "delete c < delete d < create d",
            "delete c < delete d < create c < create b",
        ],
    },
    Rule {
        name: "a dependency that is reversed under create_before_destroy is no cycle",
        before: "a: zone = 1\nb: zone = 1; uses a",
        after: "a: zone = 2; uses b\nb: zone = 2; creates first\nc: depends_on = [cloud_thing.a]",
        chains: &["create b < delete b < delete a < create a < create c"],
    },
    Rule {
        name: "nor is create_before_destroy on the former user of a replaced object",
        before: "a: zone = 1\nb: zone = 1; uses a",
        after: "a: zone = 2\nb: zone = 2; creates first",
        chains: &["create b < delete b < delete a < create a"],
    },
    Rule {
        name: "a dependency follows a move",
        before: "a: zone = 1\nb: uses a",
        after: "c: zone = 2\nmoved {\nfrom = cloud_thing.a\nto = cloud_thing.c\n}",
        chains: &["delete b < delete a < create c"],
    },
    Rule {
        name: "it follows one key of a block only if the user holds that object's id",
        before: "a: count = 3; name = \"a${count.index}\"\nb: echo = cloud_thing.a[1].id",
        after: "moved {\nfrom = cloud_thing.a[1]\nto = cloud_thing.c\n}\n\
                moved {\nfrom = cloud_thing.a[2]\nto = cloud_thing.d\n}",
        chains: &["delete b < delete a0", "delete b < delete a1", "delete a2"],
    },
    Rule {
        name: "a cycle costs no wait between two providers' deletes if it can do without another",
        before: "provider \"cloud\" { alias = \"other\" }\n\
                 a: zone = 1\nb: zone = 1; provider = cloud.other; uses a",
        after: "provider \"cloud\" { alias = \"other\" }\n\
                a: zone = 2\nb: zone = 2; provider = cloud.other; creates first",
        chains: &["create b < delete b < delete a < create a"],
    },
    Rule {
        name: "two merges leave no longer circle",
        before: "a:\nb: uses a\nc: uses b\nd:\ne: uses d\nf: uses e",
        after: "moved {\nfrom = cloud_thing.a\nto = cloud_thing.p[0]\n}\n\
                moved {\nfrom = cloud_thing.f\nto = cloud_thing.p[1]\n}\n\
                moved {\nfrom = cloud_thing.c\nto = cloud_thing.q[0]\n}\n\
                moved {\nfrom = cloud_thing.d\nto = cloud_thing.q[1]\n}",
        chains: &[
            "delete f < delete e < delete c < delete b",
            "delete f < delete e < delete d",
            "delete a",
        ],
    },
    Rule {
        name: "two blocks that are merged by moves do not depend on each other",
        before: "a: zone = 1\nb: uses a\nc: zone = 1; uses b",
        after: "moved {\nfrom = cloud_thing.a\nto = cloud_thing.d[0]\n}\n\
                moved {\nfrom = cloud_thing.c\nto = cloud_thing.d[1]\n}",
        chains: &["delete c < delete b", "delete a"],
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
fn an_old_object_gains_no_dependency_by_way_of_a_reversed_one() {
    let project = applied(
        "a: zone = 1; creates first\nb: zone = 1\nc: zone = cloud_thing.a.id; uses b; creates first",
    );
    let reversed = "a: zone = 2; creates first\nb: zone = 2; uses c\nc: zone = cloud_thing.a.id; creates first";
    let log = project.apply(&expand(reversed)).ok().log;
    let place = |operation| log.iter().position(|it| it == operation).unwrap();
    assert!(place("create c") < place("delete c") && place("delete c") < place("delete b"));
    assert!(place("delete c") < place("delete a") && place("delete b") < place("create b"));
}

#[test]
fn a_refresh_stores_no_circle_and_one_that_terraform_has_stored_is_no_cycle() {
    for (as_terraform, stored) in [(false, 1), (true, 2)] {
        let mut project = applied("a:\nb: uses a");
        let reversed = expand("a: uses b\nb:");
        project.plan_options.mode = PlanMode::RefreshOnly;
        project.as_terraform = as_terraform;
        project.apply(&reversed).ok();
        let records = project.state().objects.into_values();
        assert_eq!(records.map(|record| record.dependencies.len()).sum::<usize>(), stored);

        project.as_terraform = false;
        project.plan_options.mode = PlanMode::Destroy;
        project.cloud.world().slow = Some("delete b".into());
        assert_eq!(project.apply(&reversed).ok().log, ["delete b", "delete a"]);
    }
}

#[test]
fn a_new_dependency_orders_a_destroy_unless_the_state_has_the_reverse() {
    for (before, first, second) in [("a:\nb:", "b", "a"), ("a: uses b\nb:", "a", "b")] {
        let mut project = applied(before);
        project.plan_options.mode = PlanMode::Destroy;
        project.cloud.world().slow = Some(format!("delete {first}"));
        let run = project.apply(&expand("a:\nb: uses a")).ok();
        assert_eq!(run.log, [format!("delete {first}"), format!("delete {second}")]);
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

#[test]
fn a_dependency_follows_the_part_of_a_split_block_of_which_it_holds_a_value() {
    let project = applied(
        "group: count = 3; name = \"group${count.index}\"\nuser: echo = cloud_thing.group[1].name",
    );
    let mut state = project.state();
    for (from, to) in [("group[1]", "used"), ("group[2]", "unused")] {
        let [from, to] = [from, to].map(|it| format!("cloud_thing.{it}").parse().unwrap());
        state.rename(&from, &to, OnMove::Follow).unwrap();
    }
    let dependencies = state.objects.values().flat_map(|record| record.dependencies.iter());
    let dependencies: Vec<_> = dependencies.map(ToString::to_string).collect();
    assert_eq!(dependencies, ["cloud_thing.group", "cloud_thing.used"]);
}
