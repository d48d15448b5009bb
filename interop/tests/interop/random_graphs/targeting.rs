//! Terraform with repeated `-target`, as a person would drive it. The targets come from Terraform's
//! own errors and plans, and from the graph.

use std::collections::BTreeSet;

use super::graph::{Graph, Kind, Name, Shape, Use, block_of};
use super::site::Site;
use super::transcript::Transcript;

/// More applies than any graph needs.
const MOST_TRIES: usize = 60;

type Targets = BTreeSet<String>;

pub(super) enum Converged {
    /// With one plan, which refreshed no object through a provider whose login was unknown.
    AtOnce(Transcript),
    WithTargets,
    /// Terraform cannot order the changes.
    Never,
}

/// Applies until nothing is left. Whatever an apply lacks is targeted first.
pub(super) fn converge(site: &Site, graph: &Graph) -> Converged {
    // The targets of each apply that is still to be done. The first has none, and is done last.
    let mut pending = vec![Targets::new()];
    for tries in 0..MOST_TRIES {
        let transcript = match apply_last(site, graph, &pending) {
            Ok(transcript) => transcript,
            Err(login) => {
                pending.push(login);
                continue;
            }
        };
        if transcript.exit_code == Some(0) {
            if tries == 0 {
                return Converged::AtOnce(transcript);
            }
            pending.pop();
            if pending.is_empty() {
                return Converged::WithTargets;
            }
        } else if transcript.contains("Cycle") {
            return Converged::Never;
        } else if transcript.contains("Moved resource instances excluded by targeting") {
            make_implied_moves(site, graph);
        } else {
            pending.push(targets_for_errors(graph, &transcript));
        }
    }
    panic!("Terraform does not converge");
}

/// Tries the last of the pending applies, unless the login of a provider that has objects must be
/// targeted first. Terraform has no error for an unknown login, so a plan has to show that.
fn apply_last(site: &Site, graph: &Graph, pending: &[Targets]) -> Result<Transcript, Targets> {
    let flags: Vec<_> = pending.last().unwrap().iter().map(|it| format!("-target={it}")).collect();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let objects = site.objects();
    let mut plan = None;
    for (&provider, &source) in &graph.providers {
        let Some(source) = source else { continue };
        let login = Targets::from([graph.address(source)]);
        if pending.contains(&login) || !objects.iter().any(|object| object.is_of(provider)) {
            continue;
        }
        let changes = plan.get_or_insert_with(|| site.run("plan", &flags)).planned();
        if changes.iter().any(|(address, _)| address.starts_with(&graph.address(source))) {
            return Err(login);
        }
    }
    Ok(match plan {
        Some(failed) if failed.exit_code != Some(0) => failed,
        _ => site.apply(&flags),
    })
}

/// A count or for_each that Terraform complains of.
enum Unknown {
    Shape(Name),
    Tail(Name),
}

/// It fails on any other error.
fn unknowns(transcript: &Transcript) -> impl Iterator<Item = Unknown> {
    let diagnostics = transcript.events("diagnostic").map(|event| &event["diagnostic"]);
    diagnostics.filter(|diagnostic| diagnostic["severity"] == "error").map(move |error| {
        let summary = error["summary"].as_str().unwrap();
        let is_expected =
            ["Invalid count argument", "Invalid for_each argument"].contains(&summary);
        assert!(is_expected, "Terraform failed:\n{transcript}");
        if let Some((folder, _)) = error["range"]["filename"].as_str().unwrap().split_once('/') {
            return Unknown::Tail(block_of(&format!("module.{folder}")).unwrap());
        }
        // The context is the header of the block, such as `module "b3"`.
        let header = error["snippet"]["context"].as_str().unwrap();
        Unknown::Shape(block_of(&header.replace('"', ".")).unwrap())
    })
}

/// The targets that make known all that Terraform complains of.
fn targets_for_errors(graph: &Graph, transcript: &Transcript) -> Targets {
    let mut targets = Targets::new();
    for unknown in unknowns(transcript) {
        match unknown {
            Unknown::Shape(name) => {
                targets.insert(graph.address(graph.blocks[&name].shape.source().unwrap()));
            }
            // A target inside a module must name each instance of the module.
            Unknown::Tail(name) => targets.extend(written_heads(transcript, name)),
        }
    }
    targets
}

/// Whether Terraform meets a cycle in a single plan, once each unknown count or for_each has been
/// replaced by a constant. `-target` gets round some, as it stops `create_before_destroy` spreading.
pub(super) fn has_cycle_without_targets(site: &mut Site, graph: &Graph) -> bool {
    let mut graph = graph.clone();
    loop {
        site.configure(&graph);
        let transcript = site.apply(&[]);
        if transcript.exit_code == Some(0) || transcript.contains("Cycle") {
            return transcript.contains("Cycle");
        }
        for unknown in unknowns(&transcript) {
            let (Unknown::Shape(name) | Unknown::Tail(name)) = unknown;
            let block = graph.blocks.get_mut(&name).unwrap();
            if let Unknown::Tail(_) = unknown {
                block.kind = Kind::Module;
            } else if let Some(source) = block.shape.source() {
                block.uses.entry(source).or_insert(Use::DependsOn);
                block.shape = Shape::Count(1);
            }
        }
    }
}

/// The heads in a module whose outputs a plan does not know.
fn written_heads(plan: &Transcript, name: Name) -> impl Iterator<Item = String> {
    let is_write = |action: &str| ["create", "update", "replace"].contains(&action);
    let writes = plan.planned().into_iter().filter(move |(_, action)| is_write(action));
    let addresses = writes.map(|(address, _)| address);
    addresses.filter(move |address| block_of(address) == Some(name) && address.ends_with(".head"))
}

/// A resource that gains or loses `count` keeps its first object. Terraform will not make that move
/// unless the resource is targeted, which it cannot be while its count is unknown.
fn make_implied_moves(site: &Site, graph: &Graph) {
    let objects = site.objects();
    for (&name, block) in &graph.blocks {
        let single = graph.address(name);
        let first = format!("{single}[0]");
        let (from, to) = match (block.kind, block.shape) {
            (Kind::Module | Kind::ModuleWithTail, _) => continue,
            (_, Shape::Single) => (first, single),
            (_, shape) if shape.has_count() => (single, first),
            _ => continue,
        };
        let is_stored = |address: &str| objects.iter().any(|object| object.address == address);
        if is_stored(&from) && !is_stored(&to) {
            site.project.run(&["state", "mv", &from, &to], 0);
        }
    }
}
