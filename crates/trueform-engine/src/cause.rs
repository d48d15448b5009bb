//! Where a replacement, or an unknown value, comes from.

use std::fmt;

use trueform_state::Target;
use trueform_value::Text;

/// Another resource, or one of its attributes, as the origin of something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// The resource; it has no key where the reference computes one.
    pub resource: Target,
    /// The attribute, if one is singled out.
    pub attribute: Option<Text>,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.attribute {
            Some(attribute) => write!(f, "{}.{attribute}", self.resource),
            None => write!(f, "{}", self.resource),
        }
    }
}
