//! Giving each object a name that no other has, and keeping it through every variation.

use std::collections::{BTreeMap, BTreeSet};

use trueform_engine::Engine;
use trueform_state::{Mode, ResourceName};
use trueform_value::{Text, Type};

use super::identity::Identity;
use super::links::Owners;
use super::renaming::{Renaming, written_name};
use super::{Example, Folder, Risk};
use crate::mark::has_mark;
use crate::meaning::identity::{LOCATION, Role, is_file, is_name};
use crate::meaning::{Meaning, is_document};
use crate::places::visit_texts;
use crate::policy::Policy;
use crate::term::{Arguments, Member, Term};
use crate::words::{has_word, is_named, words};

/// Types of which an account has just one, whatever it is called.
const SINGLETONS: &str = "setting settings default defaults global singleton preferences";

/// Why an object cannot be one that existed before the run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Naming {
    /// Its names hold the mark, wherever the example has them.
    Own(OwnName),
    /// It is a part of an object that has a name of its own.
    Inherited,
    /// It has no name, and its provider has no settings and so no account to collide in.
    Needless,
    /// Nothing rules it out. There is a reason if it has a name, and renaming it was not enough.
    Fixed(Option<Risk>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OwnName {
    /// The arguments that say which object it is.
    holders: BTreeSet<Text>,
    /// The names that the example was written with.
    pub(super) names: Vec<String>,
    /// All its arguments, with those names.
    pub(super) written: Arguments,
}

impl Example {
    /// The arguments that hold its own name.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Text> {
        let own = if let Naming::Own(own) = &self.naming { Some(own) } else { None };
        own.into_iter().flat_map(|own| &own.holders)
    }

    /// Whether its object has a name of its own, or is a part of one that has.
    pub(crate) fn is_probes_own(&self) -> bool {
        matches!(self.naming, Naming::Own(_) | Naming::Inherited)
    }

    pub(crate) fn is_as_written(&self) -> bool {
        self.name.mode == Mode::Managed && matches!(self.naming, Naming::Fixed(_))
    }

    /// Goes back to the name that the example gives it.
    pub(crate) fn restore_name(&mut self, why: Option<Risk>) {
        if let Naming::Own(own) = std::mem::replace(&mut self.naming, Naming::Fixed(why)) {
            self.arguments = own.written;
        }
    }

    /// The names of its own that `arguments` give an object, with the mark in them.
    pub(crate) fn own_names(&self, arguments: &Arguments) -> Vec<String> {
        let mut names = Vec::new();
        for Identity { argument, text, .. } in self.identities(arguments) {
            if has_mark(&text)
                && self.names().any(|holder| *holder == argument)
                && !names.contains(&text)
            {
                names.push(text);
            }
        }
        names
    }

    /// Whether `varied` still has the example's name in every place that says where the object is.
    /// A name that stands in one place only may have become another that has the mark.
    pub(crate) fn keeps_name(&self, varied: &Arguments) -> bool {
        if !matches!(self.naming, Naming::Own(_)) {
            return true;
        }
        if self.gains_an_id(varied) {
            return false;
        }
        let now = self.marked_texts(varied);
        self.marked_texts(&self.arguments).iter().all(|(argument, texts)| {
            let Some(kept) = now.get(argument) else { return false };
            kept.is_superset(texts) || self.is_sole_name(argument)
        })
    }

    /// Whether a document in `varied` has gained a name or an id that is not the run's own, as one
    /// does that was read back. A provider may take that for the id of every later object.
    fn gains_an_id(&self, varied: &Arguments) -> bool {
        let before = self.identities(&self.arguments);
        let is_new =
            |identity: &Identity| !before.iter().any(|old| old.place() == identity.place());
        let is_foreign =
            |identity: &Identity| identity.role == Role::Name && !has_mark(&identity.text);
        self.identities(varied)
            .iter()
            .any(|identity| !identity.keys.is_empty() && is_foreign(identity) && is_new(identity))
    }

    /// Whether the argument is a name that no other repeats, so that it can change by itself.
    pub(crate) fn is_sole_name(&self, argument: &str) -> bool {
        let text = self.arguments.get(argument).and_then(Term::as_str);
        let Some(name) = text.filter(|text| !is_document(text)).map(str::to_lowercase) else {
            return false;
        };
        let is_repeat = |text: &String| text.contains(&name);
        let all = self.marked_texts(&self.arguments);
        let mut others = all.iter().filter(|(other, _)| &***other != argument && !is_label(other));
        self.names().any(|holder| &**holder == argument)
            && !others.any(|(_, texts)| texts.iter().any(is_repeat))
    }

    /// The texts with the mark that may say where the object is, in lower case, by argument.
    fn marked_texts(&self, arguments: &Arguments) -> BTreeMap<Text, BTreeSet<String>> {
        let mut found: BTreeMap<Text, BTreeSet<String>> = BTreeMap::new();
        let mut note = |argument: &Text, text: &str| {
            if has_mark(text) {
                found.entry(argument.clone()).or_default().insert(text.to_lowercase());
            }
        };
        visit_texts(&self.schema.block, arguments, &mut |place, text| {
            if !place.is_prose() || self.names().any(|holder| holder == place.argument) {
                note(place.argument, text);
            }
        });
        for (argument, term) in arguments {
            for expression in term.references() {
                note(argument, expression);
            }
        }
        // A required string that the probe has made up has the mark too, and repeats no name.
        found.retain(|argument, _| !self.is_built || self.names().any(|holder| holder == argument));
        found
    }

    /// The arguments that say where the object is. One that comes from another block counts too,
    /// since that block may only be handing on the name of something that exists.
    fn locators(&self) -> impl Iterator<Item = Member<'_>> {
        Member::inputs(&self.schema.block).filter(|member| {
            let term = self.arguments.get(member.name);
            let is_name = is_name(&self.name.type_name, member.name);
            let meaning = Meaning::guess(*member, term.and_then(Term::as_str));
            term.is_some()
                && (member.is_required() || is_file(member.name))
                && member.attribute().is_some_and(|attribute| attribute.ty() == Type::String)
                && (is_name || (meaning == Meaning::Outward && !is_named(member.name, "pem")))
        })
    }

    /// Whether its type is for the one object that an account has, so that a name in it is a field.
    fn is_singleton(&self) -> bool {
        let words = words(&self.name.type_name);
        words.last().is_some_and(|word| has_word(SINGLETONS, word))
            || words.contains(&"default".into())
    }
}

fn is_label(argument: &str) -> bool {
    has_word("display_name title", argument)
}

/// How a user lets these examples be made as they are written, and what that risks.
pub(crate) fn as_written_advice<'a>(examples: impl IntoIterator<Item = &'a Example>) -> String {
    let flag = |example: &Example| format!("-as-written={}", example.name.type_name);
    let flags = Vec::from_iter(examples.into_iter().map(flag).collect::<BTreeSet<_>>());
    format!("{} takes the risk of changing or destroying what exists there", flags.join(" "))
}

/// Says that `example` has no name of its own, and why.
pub(crate) fn unnamed(example: &Example, risk: Option<&Risk>) -> String {
    let why = risk.map(|risk| format!(" ({risk})")).unwrap_or_default();
    format!("{} cannot be given a name of its own{why}", example.name)
}

impl Folder {
    pub(crate) fn give_names(&mut self, engine: &Engine, policy: &Policy) {
        self.rename_all(policy);
        self.link_all();
        let all =
            self.blocks.iter().filter(|(_, block)| block.is_ok()).map(|(name, _)| name.clone());
        let usable = all.filter(|name| self.closure(&[name.clone()].into()).is_ok()).collect();
        let order = self.closure(&usable).unwrap_or_default();
        let managed = order.iter().filter(|example| example.name.mode == Mode::Managed);
        for name in managed.map(|example| example.name.clone()).collect::<Vec<_>>() {
            let Some(mut example) = self.example(&name).cloned() else { continue };
            self.decide_naming(engine, &mut example);
            self.blocks.insert(name, Ok(example));
        }
        self.add_spares();
    }

    fn rename_all(&mut self, policy: &Policy) {
        let mut named = Vec::new();
        for example in
            self.blocks.values().flatten().filter(|identity| identity.name.mode == Mode::Managed)
        {
            let identities = example.identities(&self.resolved(&example.arguments, None));
            let is_name = |identity: &Identity| {
                identity.role != Role::Alias && written_name(identity).is_some()
            };
            if identities.iter().any(is_name) && !example.is_singleton() {
                named.push((example.clone(), identities));
            }
        }
        let all = named
            .iter()
            .flat_map(|(example, all)| all.iter().map(move |identity| (example, identity)));
        self.owners = Owners::new(all);
        for (mut example, identities) in named {
            let renaming = Renaming::new(&example, &identities, &self.owners);
            let renamed = renaming.arguments(policy, &mut self.secrets);
            let renamed_ones =
                || identities.iter().filter(|identity| written_name(identity).is_some());
            example.naming = Naming::Own(OwnName {
                holders: renamed_ones().map(|settings| settings.argument.clone()).collect(),
                names: renamed_ones().filter_map(written_name).map(Into::into).collect(),
                written: std::mem::replace(&mut example.arguments, renamed),
            });
            self.blocks.insert(example.name.clone(), Ok(example));
        }
    }

    fn link_all(&mut self) {
        // What configures a provider cannot wait for an object.
        let needs =
            self.providers.values().flat_map(|example| example.needs.iter().cloned()).collect();
        let early =
            self.closure(&needs).unwrap_or_default().into_iter().map(|block| block.name.clone());
        let early: BTreeSet<_> = early.collect();
        for name in self.blocks.keys().cloned().collect::<Vec<_>>() {
            if !early.contains(&name)
                && let Some(example) = self.example(&name)
            {
                let linked = self.link(example);
                self.blocks.insert(name, Ok(linked));
            }
        }
    }

    /// Decides on the naming of `example`, once that of each block that it needs is decided.
    fn decide_naming(&self, engine: &Engine, example: &mut Example) {
        if example.is_as_written() {
            match self.other_naming(engine, example) {
                Some(naming) => example.naming = naming,
                None => return,
            }
        }
        let known = self.resolved(&example.arguments, None);
        if let Err(risk) = self.check_ownership(example, &known, &[]) {
            example.restore_name(Some(risk));
        }
    }

    fn other_naming(&self, engine: &Engine, example: &Example) -> Option<Naming> {
        let is_ours = |name: &&ResourceName| self.example(name).is_some_and(Example::is_probes_own);
        let parents: Vec<_> =
            example.needs.iter().filter(is_ours).map(ToString::to_string).collect();
        let is_part = example.parent_members().any(|member| {
            let term = example.arguments.get(member.name);
            let Some(Term::Reference(expression)) = term else { return false };
            // A path is inside another object only if it begins with that object.
            let start = expression.trim_start_matches(['"', '$', '{']);
            parents.iter().any(|parent| match &**member.name {
                LOCATION => start.starts_with(parent) && expression.contains("}/"),
                _ => expression.contains(parent),
            })
        });
        let settings = engine.provider_schema(&example.source)?.provider.clone();
        let has_account = !settings.block.attributes().is_empty()
            || settings.block.blocks().keys().any(|name| &**name != "proxy");
        let is_singleton = is_named(&example.name.type_name, SINGLETONS);
        if is_part {
            Some(Naming::Inherited)
        } else if !has_account && !is_singleton && example.locators().count() == 0 {
            Some(Naming::Needless)
        } else {
            None
        }
    }
}
