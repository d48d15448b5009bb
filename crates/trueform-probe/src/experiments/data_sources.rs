//! The one experiment on a data source, which reads it as it is written.

use trueform_contract::Presence;
use trueform_value::{Path, Type, Value};

use super::Suite;
use super::clues::attribute_at;
use super::run::ExperimentRun;
use crate::examples::Example;
use crate::report::{Kind, Severity};
use crate::trials::{Check, Config, Fixtures, Script, Slot};

impl Suite {
    pub(super) async fn read_data_source(&mut self, run: &mut ExperimentRun<'_>, made: &Fixtures) {
        self.queue.clear();
        let address = &run.example.name;
        let config = Config::from(&run.example.arguments);
        match run.trial.read(&config).await {
            Ok(read) => {
                let blank = |(block, object)| Some((block, blank_in(&read, block, &object)?));
                let Some((block, path)) = made.own_objects().find_map(blank) else { return };
                let summary = format!(
                    "A read of {address} gives the object of {}, but {path} is empty.",
                    block.name
                );
                let attribute = Some(attribute_at(&path));
                let script = Script::after(&[], Check::ReadsBlank(config, path));
                run.note_symptom(Kind::ReplyMisfit, Severity::Low, attribute, summary, script);
            }
            Err(failure) if failure.breach().is_some() => {
                let what = format!("A read of {address} fails");
                let check = |pattern| Check::PlanFails(Slot::Main, config, pattern);
                let script = |pattern| Script::after(&[], check(pattern));
                run.note_error(Kind::ReplyMisfit, Severity::High, what, &failure, script);
            }
            Err(failure) => {
                self.give_up(format!(
                    "its read failed: {}",
                    run.trial.publishable(&failure.text())
                ));
            }
        }
    }
}

/// Where `read` describes `object`, which `block` has made, and has `""` for a required argument.
fn blank_in(read: &Value, block: &Example, object: &Value) -> Option<Path> {
    let has_same = |part: &Value, name: &str| {
        object.get(name).is_some_and(|ours| !ours.is_null() && part.get(name) == Some(ours))
    };
    let mut parts = vec![(Path::root(), read)];
    while let Some((path, part)) = parts.pop() {
        if has_same(part, "id") && block.names().all(|name| has_same(part, name)) {
            let mut attributes = block.schema.block.attributes().iter();
            let blank = attributes.find(|(name, attribute)| {
                attribute.presence == Presence::Required
                    && part.get(name).and_then(Value::as_str) == Some("")
                    && !has_same(part, name)
                    && object.get(name).is_some_and(|ours| ours.marks().is_empty())
            });
            if let Some((name, _)) = blank {
                return Some(path.attr(name.clone()));
            }
        }
        // A script cannot name an element of a set, and the keys of a map may be secret.
        if !matches!(part.ty(), Type::Set(_) | Type::Map(_)) {
            let children = part.children().filter(|(step, _)| step.name().is_none_or(is_word));
            parts.extend(children.map(|(step, child)| (path.join(step), child)));
        }
    }
    None
}

/// The attributes of a dynamic value are the API's own text.
fn is_word(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_lowercase() || c == '_')
}
