//! The `timeouts` block, whose attributes are durations.

use std::time::Duration;

use super::Data;
use crate::schema::{Field, Phase, Role, Schema, Shape, TIMEOUTS, Timeouts};

impl Schema {
    /// Gives a resource a `timeouts` block, and the limits that apply where the user sets none.
    pub fn timeouts(mut self, defaults: Timeouts) -> Self {
        self.timeouts = defaults;
        let limits = Phase::ALL.into_iter().fold(Schema::new(TIMEOUTS), |block, phase| {
            let default = defaults.of(phase).to_value();
            let doc =
                format!("How long to keep trying to {}. Defaults to {default}.", phase.name());
            block.field(Field::input(phase.name(), Option::<Duration>::shape()).doc(doc))
        });
        let mut block = Field::input(TIMEOUTS, Shape::object(limits).nullable()).block();
        block.role = Role::Local;
        self.field(block)
    }
}
