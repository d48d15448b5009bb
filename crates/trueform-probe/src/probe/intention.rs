//! Which examples a run will probe, and whether its flags fit them.

use std::fmt::Display;

use trueform_project::memory;
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::Probe;
use crate::examples::Example;
use crate::examples::naming::{Naming, as_written_advice, unnamed};
use crate::term::Member;

/// What a run will do with one example.
pub struct Intention {
    /// The example's address.
    pub example: String,
    /// The objects that are created for it first.
    pub needs: Vec<String>,
    /// Those of them, itself included, that get no name of their own.
    pub unnamed: Vec<String>,
    /// Why it is passed over.
    pub skipped: Option<String>,
}

impl Intention {
    fn skipping(example: String, why: impl Display) -> Self {
        Self { example, needs: Vec::new(), unnamed: Vec::new(), skipped: Some(why.to_string()) }
    }
}

impl Probe {
    /// What will be done with each example.
    pub fn intentions(&self) -> Vec<Intention> {
        self.picked().into_iter().map(|(intention, _)| intention).collect()
    }

    /// Each block that the options select, with its example if it can be used.
    pub(super) fn picked(&self) -> Vec<(Intention, Option<&Example>)> {
        let types = &self.options.types;
        let mut picked = Vec::new();
        for (name, block) in &self.folder.blocks {
            let is_built =
                block.as_ref().map_or(&*name.name == "probe", |example| example.is_built);
            let is_selected = if types.is_empty() {
                !is_built && &*name.type_name != "terraform_data"
            } else {
                types.iter().any(|type_name| *type_name == *name.type_name)
            };
            // A data source may run a program or make a write, so it must be asked for by its type.
            let is_example = match name.mode {
                Mode::Managed => true,
                Mode::Data => !types.is_empty(),
                Mode::Ephemeral => false,
            };
            if is_selected && is_example {
                let intention = match block {
                    Ok(example) => self.intention(example),
                    Err(why) => Intention::skipping(name.to_string(), why),
                };
                picked.push((intention, block.as_ref().ok()));
            }
        }
        if types.is_empty() {
            for name in &self.folder.modules {
                let why = "only the blocks of the root module are examples";
                picked.push((Intention::skipping(format!("module.{name}"), why), None));
            }
        }
        picked
    }

    fn intention(&self, example: &Example) -> Intention {
        let (mut objects, unusable) = match self.folder.closure(&example.needs) {
            Ok(needed) => (needed, None),
            Err(why) => (Vec::new(), Some(why.to_string())),
        };
        objects.retain(|needed| needed.name.mode == Mode::Managed);
        let as_written: Vec<_> = objects
            .iter()
            .copied()
            .chain([example])
            .filter(|object| object.is_as_written())
            .collect();
        let address = |object: &&Example| object.name.to_string();
        Intention {
            example: example.name.to_string(),
            needs: objects.iter().map(address).collect(),
            unnamed: as_written.iter().map(address).collect(),
            skipped: unusable.or_else(|| self.refusal(&as_written)),
        }
    }

    /// Why these objects, which get no name of their own, may not be made.
    fn refusal(&self, as_written: &[&Example]) -> Option<String> {
        let mut barred = as_written.to_vec();
        barred.retain(|example| !self.options.allows_as_written(example));
        if barred.is_empty() {
            return None;
        }
        let reason = |example: &&Example| match &example.naming {
            Naming::Fixed(risk) => unnamed(example, risk.as_ref()),
            _ => unnamed(example, None),
        };
        let reasons: Vec<_> = barred.iter().map(reason).collect();
        Some(format!("{}; {}", reasons.join(", and "), as_written_advice(barred)))
    }

    pub(crate) fn check_as_written(&self) -> Result<(), Diagnostic> {
        let is_known = |kind: &str| self.folder.blocks.keys().any(|name| &*name.type_name == kind);
        match self.options.as_written.iter().find(|kind| !is_known(kind)) {
            Some(stray) => {
                let detail = format!("{stray:?} is not the type of any example.");
                Err(Diagnostic::error(Code::Probe, "Nothing to make as written", detail))
            }
            None => Ok(()),
        }
    }

    /// A misspelled `-hold` would let the probe vary what the user meant to keep.
    pub(crate) fn check_held(&self) -> Result<(), Diagnostic> {
        for held in &self.options.held {
            let (type_name, path) = held.split_once('.').unwrap_or((held, ""));
            let mut examples = self.folder.blocks.values().flatten();
            let example = examples.find(|example| {
                example.name.mode == Mode::Managed && &*example.name.type_name == type_name
            });
            let found = path
                .split('.')
                .try_fold(example.map(|example| &example.schema.block), |block, name| {
                    Some(Member::find(block?, name)?.nested().map(|(_, inner)| inner))
                });
            if found.is_none() {
                let detail = format!("{held:?} is not TYPE.ATTRIBUTE for the type of any example.");
                return Err(Diagnostic::error(Code::Probe, "Nothing to hold", detail));
            }
        }
        Ok(())
    }

    pub(super) async fn check_previous(&self) -> Result<(), Diagnostics> {
        let Some(host) = &self.options.previous else { return Ok(()) };
        let examples: Vec<_> =
            self.picked().into_iter().filter_map(|(_, example)| example).collect();
        let Some(first) = examples.first() else { return Ok(()) };

        let provider = host.start_provider(&first.source).await?;
        let mut diagnostics = Diagnostics::new();
        let schema = provider.schema().await.report(&mut diagnostics);
        provider.close().await;
        let offered = memory::without_warnings(schema, diagnostics)?;
        if examples.iter().any(|example| offered.resources.get(&example.name.type_name).is_some()) {
            return Ok(());
        }
        let detail = "The binary of -previous has none of the types that are to be probed.";
        Err(Diagnostic::error(Code::Probe, "Not an older release", detail).into())
    }
}
