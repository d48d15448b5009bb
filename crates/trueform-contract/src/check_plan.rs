//! What a provider may plan, given a configuration and a prior object.

use trueform_value::{Path, Type, Value};

use crate::violation::{Breach, Rule, describe};
use crate::{Attribute, Block, Nesting, Violation};

/// Where `planned` departs from `config`.
///
/// A configured attribute must be planned as configured, or keep its `prior` value to say that the
/// two mean the same. An unset one must stay null unless it is computed. Lists and maps of nested
/// objects must keep their elements. The elements of a set cannot be told apart once a provider
/// has filled them in, so they go unchecked, as they do under Terraform.
pub fn check_plan(
    schema: &Block,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Vec<Violation> {
    let mut breaches = Vec::new();
    let whole = Part { path: Path::root(), prior, config, planned };
    whole.check_object(schema, &mut breaches);
    describe(schema, breaches, &[prior, config, planned])
}

/// The same part of all three objects.
struct Part<'a> {
    path: Path,
    prior: &'a Value,
    config: &'a Value,
    planned: &'a Value,
}

impl Part<'_> {
    fn breach(&self, rule: Rule) -> Breach {
        let expected = self.config.clone();
        let found = self.planned.clone();
        Breach { path: self.path.clone(), rule, expected, found }
    }

    fn is_as_configured(&self) -> bool {
        self.planned.order(self.config).is_eq()
    }

    /// Calls `check` on each direct part, if both sides have the same ones.
    fn each_child(&self, out: &mut Vec<Breach>, check: impl Fn(&str, &Part<'_>, &mut Vec<Breach>)) {
        let config = self.config;
        let planned = self.planned;
        let same_shape = match (config.as_entries(), planned.as_entries()) {
            (Some(a), Some(b)) => a.keys().eq(b.keys()),
            _ => config
                .as_elements()
                .zip(planned.as_elements())
                .is_some_and(|(a, b)| a.len() == b.len()),
        };
        if !same_shape {
            if !self.is_as_configured() {
                out.push(self.breach(Rule::KeepsConfiguration));
            }
            return;
        }
        let absent = Value::null(Type::Dynamic);
        for ((step, config), (_, planned)) in config.children().zip(planned.children()) {
            let prior = self.prior.at(std::slice::from_ref(&step)).unwrap_or(&absent);
            let part = Part { path: self.path.join(step.clone()), prior, config, planned };
            check(step.name().unwrap_or_default(), &part, out);
        }
    }

    fn check_object(&self, block: &Block, out: &mut Vec<Breach>) {
        self.each_child(out, |name, member, out| {
            if let Some(attribute) = block.attributes().get(name) {
                member.check_attribute(attribute, out);
            } else if let Some(nested) = block.blocks().get(name) {
                member.check_nested(nested.nesting, &nested.block, out);
                let elements = member.planned.as_elements().unwrap_or_default();
                if nested.nesting == Nesting::Set
                    && elements.iter().any(Value::is_unknown)
                    && !member.is_as_configured()
                {
                    out.push(member.breach(Rule::KeepsConfiguration));
                }
            }
        });
    }

    fn check_attribute(&self, attribute: &Attribute, out: &mut Vec<Breach>) {
        if attribute.write_only {
            if !self.planned.is_null() {
                out.push(self.breach(Rule::DropsWriteOnly));
            }
        } else if self.config.is_null() || !attribute.presence.is_configurable() {
            let allowed = attribute.presence.is_computed() || self.planned.is_null();
            if !allowed {
                out.push(self.breach(Rule::LeavesUnset));
            }
        } else if !self.prior.is_null() && self.planned.same_known(self.prior) {
            // The provider holds the configured value to be another spelling of the prior one.
        } else if let Some((nesting, block)) = attribute.nested() {
            self.check_nested(nesting, block, out);
        } else if !self.is_as_configured() {
            out.push(self.breach(Rule::KeepsConfiguration));
        }
    }

    fn check_nested(&self, nesting: Nesting, block: &Block, out: &mut Vec<Breach>) {
        match nesting {
            Nesting::Single | Nesting::Group => self.check_object(block, out),
            Nesting::List | Nesting::Map => {
                self.each_child(out, |_, element, out| element.check_object(block, out));
            }
            Nesting::Set => {
                let both_known =
                    self.config.as_elements().and(self.planned.as_elements()).is_some();
                if !both_known && !self.is_as_configured() {
                    out.push(self.breach(Rule::KeepsConfiguration));
                }
            }
        }
    }
}
