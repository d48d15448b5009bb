//! What a finding shows of the API itself, in the terms that the SDK has declarations for.

use trueform_value::Value;

/// One thing that the API was seen to do with one attribute.
#[derive(Clone, Debug)]
pub struct Clue {
    /// The type that it was seen in.
    pub resource_type: String,
    /// The attribute's path, such as `rule.port`.
    pub attribute: String,
    /// What the API does.
    pub behaviour: Behaviour,
    /// What happened, in a sentence with no secret in it.
    pub evidence: String,
}

/// What an API does with an attribute. A value here is never secret, nor particular to one run.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    /// It changes the case of text.
    ChangesCase,
    /// It takes the white space off the ends of text.
    Trims,
    /// It ends lines with a line feed alone.
    DropsCarriageReturns,
    /// It gives a list back in another order.
    Reorders,
    /// It chooses a value where none is given: this one, if that can be written down.
    FillsIn(Option<Value>),
    /// It takes a zero or a negative number as a request for a value of its own.
    TakesForDefault {
        /// What was sent.
        sentinel: Value,
        /// What came back, if that can be written down.
        default: Option<Value>,
    },
    /// Its replies leave out `false` and `0`.
    OmitsZero,
    /// Its replies have no place for the attribute, or hide it as a secret.
    Withholds,
    /// It gives an output in its reply to the create, and never again.
    ShowsOnce,
    /// A create succeeds, and the object has some other value.
    IgnoresInCreate,
    /// An update to another value leaves the old one.
    IgnoresUpdate,
    /// An update to nothing, or to a zero, leaves the old value or is refused.
    ResistsClearing,
    /// It refuses an update, in either direction, between two values that a create takes.
    RefusesUpdate,
    /// It resets the attribute in an update that is about something else.
    ResetsUnsent,
    /// With some value of the attribute, a delete is waited for in vain.
    OutlivesDelete,
    /// It changes an output in an update of this argument.
    ChangesWith(String),
    /// It kept an output that was planned unknown.
    Keeps,
}

impl Behaviour {
    /// Whether the two are the same but for their values.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The declaration that usually describes it.
    pub(super) fn advice(&self) -> &'static str {
        match self {
            Self::ChangesCase => "Declare `ignore_case`.",
            Self::Trims => "Declare `compare_by`, with a function that trims.",
            Self::DropsCarriageReturns => {
                "Declare `compare_by`, with a function that drops carriage returns."
            }
            Self::Reorders => "Declare the list `unordered`, or give it a `key`.",
            Self::FillsIn(_) => {
                "Declare `server_default`, with the value if it is always the same."
            }
            Self::TakesForDefault { .. } => {
                "Declare `server_default` and `sentinel`, or refuse the value with `range` or `length`."
            }
            Self::OmitsZero => "Declare `cleared = empty`.",
            Self::Withholds => {
                "Make the type `Unreadable<...>` if the API stores the value and never returns it, \
                 or give its name in the reply with `read_as`."
            }
            Self::ShowsOnce => "Declare the output `once`.",
            Self::IgnoresInCreate => {
                "Declare `update_only` if only an update takes it, or `compare_by` if the two mean \
                 the same. Otherwise send it in `create`, or refuse the value with `validate`."
            }
            Self::IgnoresUpdate | Self::RefusesUpdate => {
                "Declare `replace`, or `send_all` if the API needs the other fields too."
            }
            Self::ResistsClearing => {
                "Say how the API removes a value, with `cleared`. If it cannot, declare `replace_if`."
            }
            Self::ResetsUnsent => "Declare `always_send`, or `send_all` on the struct.",
            Self::OutlivesDelete => {
                "Declare `outlives_delete` on the struct if a read is meant to find it after a delete."
            }
            Self::ChangesWith(_) => "Name that input in `follows`, in place of `stable`.",
            Self::Keeps => "Declare the output `stable`.",
        }
    }
}
