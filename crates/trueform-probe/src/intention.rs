//! Which examples a run will probe, and whether its flags fit them.

use trueform_state::{Mode, ResourceName};
use trueform_value::{Code, Diagnostic, Diagnostics};

use crate::Probe;
use crate::examples::Example;
use crate::examples::naming::{Naming, as_written_advice, unnamed};
use crate::outcome::{Outcome, conclude};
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

impl Probe {
    /// What will be done with each example.
    pub fn intentions(&self) -> Vec<Intention> {
        self.picked().map(|(intention, _)| intention).collect()
    }

    pub(crate) fn picked(&self) -> impl Iterator<Item = (Intention, Option<&Example>)> {
        let types = &self.setting.types;
        let blocks = self.folder.blocks.iter().filter(move |(name, block)| {
            let is_built =
                block.as_ref().map_or(&*name.name == "probe", |example| example.is_built);
            let is_named = types.iter().any(|type_name| *type_name == *name.type_name);
            let is_example = !is_built && &*name.type_name != "terraform_data";
            name.mode == Mode::Managed && (is_named || (types.is_empty() && is_example))
        });
        let modules = self.folder.modules.iter().filter(|_| types.is_empty()).map(|name| {
            let skipped = Some("only the blocks of the root module are examples".into());
            let example = format!("module.{name}");
            (Intention { example, needs: Vec::new(), unnamed: Vec::new(), skipped }, None)
        });
        blocks
            .map(|(name, block)| (self.intention(name, block), block.as_ref().ok()))
            .chain(modules)
    }

    fn intention(&self, name: &ResourceName, block: &Result<Example, String>) -> Intention {
        let needed = block
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|example| self.folder.closure(&example.needs));
        let fixtures =
            needed.iter().flatten().copied().filter(|fixture| fixture.name.mode == Mode::Managed);
        let as_written =
            fixtures.clone().chain(block.as_ref().ok()).filter(|example| example.is_as_written());
        let barred: Vec<_> =
            as_written.clone().filter(|example| !self.setting.allows_as_written(example)).collect();
        let address = |example: &Example| example.name.to_string();
        let risk = (!barred.is_empty()).then(|| {
            let reason = |example: &&Example| match &example.naming {
                Naming::Fixed(risk) => unnamed(example, risk.as_ref()),
                _ => unnamed(example, None),
            };
            let reasons: Vec<_> = barred.iter().map(reason).collect();
            format!("{}; {}", reasons.join(", and "), as_written_advice(barred))
        });
        let needs = fixtures.map(address).collect();
        let unnamed = as_written.map(address).collect();
        Intention { example: name.to_string(), needs, unnamed, skipped: needed.err().or(risk) }
    }

    pub(crate) fn check_as_written(&self) -> Result<(), Diagnostic> {
        let is_known = |kind: &str| self.folder.blocks.keys().any(|name| &*name.type_name == kind);
        match self.setting.as_written.iter().find(|kind| !is_known(kind)) {
            Some(stray) => {
                let detail = format!("{stray:?} is not the type of any example.");
                Err(Diagnostic::error(Code::Probe, "Nothing to make as written", detail))
            }
            None => Ok(()),
        }
    }

    /// A misspelled `-hold` would let the probe vary what the user meant to keep.
    pub(crate) fn check_held(&self) -> Result<(), Diagnostic> {
        for held in &self.setting.held {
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

    pub(crate) async fn check_previous(&self) -> Outcome {
        let examples: Vec<_> = self.picked().filter_map(|(_, example)| example).collect();
        let Some((host, first)) = self.setting.previous.as_ref().zip(examples.first()) else {
            return Ok(());
        };
        let provider = host.start_provider(&first.source).await?;
        let mut said = Diagnostics::new();
        let schema = provider.schema().await.report(&mut said);
        provider.close().await;
        let offered = conclude(schema, said)?;
        if examples.iter().any(|example| offered.resources.get(&example.name.type_name).is_some()) {
            return Ok(());
        }
        let detail = "The binary of -previous has none of the types that are to be probed.";
        Err(Diagnostic::error(Code::Probe, "Not an older release", detail).into())
    }
}
