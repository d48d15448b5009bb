//! Random configurations and edits, applied by Terraform and by trueform in Terraform's order.
//! After each step the two must have planned the same actions and reached the same state.
//!
//! `TRUEFORM_GRAPHS=300` sets how many seeds run, and `TRUEFORM_GRAPH=17` runs just one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::{Value as Json, json};

use crate::harness::{Cli, Project};

const BLOCKS: usize = 7;
const STEPS: usize = 4;

#[derive(Clone, Default)]
struct Block {
    count: Option<usize>,
    input: usize,
    trigger: usize,
    /// The blocks that it uses, and how.
    uses: BTreeMap<usize, Use>,
    create_before_destroy: bool,
    fault: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Input,
    InputThroughLocal,
    Trigger,
    DependsOn,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Create,
    Delete,
}

struct Generator {
    random: fastrand::Rng,
    /// A block may use only those before it here, which keeps the configuration valid.
    rank: Vec<usize>,
    blocks: BTreeMap<usize, Block>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let mut generator = Self { random, rank: (0..BLOCKS).collect(), blocks: BTreeMap::new() };
        (0..BLOCKS - 2).for_each(|name| generator.add(name));
        generator
    }

    fn add(&mut self, name: usize) {
        let count = (self.random.u8(..4) == 0).then(|| self.random.usize(..3));
        let create_before_destroy = self.random.u8(..5) == 0;
        self.blocks.insert(name, Block { count, create_before_destroy, ..Block::default() });
        self.rewire(name);
    }

    fn rewire(&mut self, name: usize) {
        let ways = [Use::Input, Use::InputThroughLocal, Use::Trigger, Use::DependsOn];
        let earlier = self.rank.iter().take_while(|other| **other != name);
        let uses = earlier.filter_map(|other| Some((*other, *ways.get(self.random.usize(..10))?)));
        self.blocks.get_mut(&name).unwrap().uses = uses.collect();
    }

    fn edit(&mut self) {
        self.blocks.values_mut().for_each(|block| block.fault = None);
        for _ in 0..self.random.usize(2..6) {
            let name = self.random.usize(..BLOCKS);
            let choice = self.random.u8(..12);
            let Some(block) = self.blocks.get_mut(&name) else {
                self.add(name);
                continue;
            };
            match choice {
                0 => block.input += 1,
                1..=3 => block.trigger += 1,
                4 => block.create_before_destroy ^= true,
                5 => block.count = self.random.bool().then(|| self.random.usize(..3)),
                6 => (block.fault, block.trigger) = (Some(Fault::Create), block.trigger + 1),
                7 => (block.fault, block.trigger) = (Some(Fault::Delete), block.trigger + 1),
                8 => self.rewire(name),
                9 => {
                    self.rank.swap(name, self.random.usize(..BLOCKS));
                    self.blocks.clone().into_keys().for_each(|name| self.rewire(name));
                }
                _ => drop(self.blocks.remove(&name)),
            }
        }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (name, block) in &self.blocks {
            let list = |way: Use, suffix: &str| -> String {
                let used = block
                    .uses
                    .iter()
                    .filter(|(other, how)| **how == way && self.blocks.contains_key(other));
                used.map(|(other, _)| format!("terraform_data.b{other}{suffix}, ")).collect()
            };
            let Block { input, trigger, create_before_destroy, .. } = block;
            let count = block.count.map(|count| format!("count = {count}")).unwrap_or_default();
            let fault = block.fault.map(|fault| {
                let when = if fault == Fault::Create { "create" } else { "destroy" };
                format!("provisioner \"local-exec\" {{\n    when = {when}\n    command = \"false\"\n  }}")
            });
            write!(
                text,
                "locals {{ l{name} = [{}] }}\nresource \"terraform_data\" \"b{name}\" {{\n  {count}\n  \
                 input = [{input}, local.l{name}, {}]\n  triggers_replace = [{trigger}, {}]\n  \
                 depends_on = [{}]\n  lifecycle {{ create_before_destroy = {create_before_destroy} }}\n  {}\n}}\n",
                list(Use::InputThroughLocal, "[*].id"),
                list(Use::Input, "[*].id"),
                list(Use::Trigger, "[*].id"),
                list(Use::DependsOn, ""),
                fault.unwrap_or_default(),
            )
            .unwrap();
        }
        text
    }
}

/// One CLI's copy of the project.
struct Side {
    project: Project,
    /// A name for each id: where and at which step it first appeared.
    names: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    planned: BTreeSet<String>,
    objects: BTreeSet<String>,
    exit_code: Option<i32>,
    has_cycle: bool,
}

impl Side {
    fn apply(&mut self, step: usize, text: &str) -> Outcome {
        self.project.write("main.tf", text);
        let mut args = vec!["apply", "-auto-approve", "-json"];
        args.extend((self.project.cli == Cli::Trueform).then_some("-terraform-order"));
        let (exit_code, output) = self.project.spawn(&args).wait();
        assert!(matches!(exit_code, Some(0 | 1)), "{}", output.0);
        let events = output.0.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
        let planned = events.filter(|event| event["type"] == "planned_change").map(|event| {
            format!("{} {}", event["change"]["action"], event["change"]["resource"]["addr"])
        });

        let state = self.project.state();
        let mut objects = Vec::new();
        for resource in state["resources"].as_array().into_iter().flatten() {
            for object in resource["instances"].as_array().unwrap() {
                let address = format!("{}{}", resource["name"], object["index_key"]);
                let id = object["attributes"]["id"].as_str().unwrap().to_owned();
                self.names.entry(id).or_insert(format!("{address}@{step}"));
                let mut dependencies =
                    object["dependencies"].as_array().cloned().unwrap_or_default();
                dependencies.sort_by_key(Json::to_string);
                let values = ["id", "input", "triggers_replace"].map(|name| {
                    let value = &object["attributes"][name];
                    value.get("value").unwrap_or(value)
                });
                let flags = json!([
                    object["status"],
                    object["deposed"].is_string(),
                    object["create_before_destroy"]
                ]);
                objects.push(json!([address, flags, dependencies, values]).to_string());
            }
        }
        let named =
            |text: String| self.names.iter().fold(text, |text, (id, name)| text.replace(id, name));
        let objects = objects.into_iter().map(named).collect();
        Outcome {
            planned: planned.collect(),
            objects,
            exit_code,
            has_cycle: output.contains("Cycle"),
        }
    }
}

/// How many steps were compared, or how they differed.
fn compare(seed: u64) -> Result<usize, String> {
    let side = |cli| Side { project: Project::new(cli, ""), names: BTreeMap::new() };
    let mut theirs = side(Cli::Terraform);
    let mut ours = side(Cli::Trueform);
    let mut generator = Generator::new(seed);
    let mut history = String::new();
    for step in 0..STEPS {
        let text = generator.text();
        write!(history, "\n# step {step}\n{text}").unwrap();
        let wanted = theirs.apply(step, &text);
        let found = ours.apply(step, &text);
        if wanted.has_cycle {
            // Terraform has given up, so there is nothing more to compare with.
            return Ok(step);
        }
        if wanted != found {
            let only = |a: &Outcome, b: &Outcome| -> String {
                let lines =
                    a.planned.difference(&b.planned).chain(a.objects.difference(&b.objects));
                lines.map(|line| format!("\n  {}", line.replace(['"', '\\'], ""))).collect()
            };
            let history = if std::env::var_os("TRUEFORM_GRAPH").is_some() { &history } else { "" };
            return Err(format!(
                "{history}seed {seed}, step {step}, cycle {}\nonly Terraform:{}\nonly trueform:{}",
                found.has_cycle,
                only(&wanted, &found),
                only(&found, &wanted)
            ));
        }
        generator.edit();
    }
    Ok(STEPS)
}

#[test]
fn terraform_and_trueform_agree() {
    let setting = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let seeds = match setting("TRUEFORM_GRAPH") {
        Some(seed) => seed..seed + 1,
        None => 0..setting("TRUEFORM_GRAPHS").unwrap_or(30),
    };
    let outcomes: Vec<_> = seeds.map(compare).collect();
    let differences: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    let compared: usize = outcomes.iter().flatten().sum();
    println!("{compared} applies compared over {} seeds", outcomes.len());
    assert!(compared * 2 > outcomes.len() * STEPS, "Terraform refused most of the steps");
}
