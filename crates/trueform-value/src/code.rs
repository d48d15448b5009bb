//! The kinds of diagnostic.

/// Declares [`Code`], and the name of each of its variants.
macro_rules! codes {
    ($($(#[$docs:meta])* $variant:ident,)*) => {
        /// What kind of thing a diagnostic reports. Programs decide by this, and never by the
        /// wording, which is for people.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$docs])* $variant,)*
        }

        impl Code {
            /// The variant's name, which is how a code passes between processes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($variant),)*
                }
            }

            /// The code with this [name](Self::name). A later release may have more.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($variant) => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    // Anywhere.

    /// A file or a folder cannot be read or written.
    File,
    /// The operating system refused something other than a file.
    System,
    /// The input is past a limit of size or nesting that has no code of its own.
    LimitExceeded,
    /// Valid for Terraform, perhaps, but not something that trueform does.
    Unsupported,
    /// The run was asked to stop.
    Interrupted,
    /// The flags or operands of a command are wrong, or do not apply here.
    Usage,
    /// A setting in the environment or the CLI configuration is wrong, or has an effect to know of.
    Setting,
    /// A question was not answered with "yes".
    NotApproved,

    // The configuration.

    /// Text does not parse.
    Syntax,
    /// A block or an argument is missing, misplaced or malformed.
    InvalidConfiguration,
    /// One thing is declared twice.
    Duplicate,
    /// A reference is malformed, or names what is not declared.
    InvalidReference,
    /// An expression has no value, or a value is not one that its place accepts.
    InvalidValue,
    /// Text or a value is nested past the limit.
    NestedTooDeeply,
    /// A value is past the limit on size.
    ValueTooLarge,
    /// An expression loops over, or generates, more elements than the limit.
    TooManyElements,
    /// A number is too large or too small to hold.
    NumberOutOfRange,
    /// A template is past the limit on size or nesting.
    TemplateTooLarge,
    /// Text in the language's syntax is past the limit on size.
    SourceTooLarge,
    /// A value is needed before it can be known.
    UnknownValue,
    /// A sensitive or ephemeral value would be shown or stored.
    SecretValue,
    /// A root variable has no value or a wrong one, or a value has no variable.
    InvalidVariable,
    /// Something in use is marked as deprecated.
    Deprecated,
    /// A validation, a precondition, a postcondition or an assertion does not hold.
    ConditionFailed,
    /// Things depend on each other in a circle.
    Cycle,
    /// A version constraint is malformed or is not met.
    Version,

    // Installing.

    /// A module or a provider has not been installed.
    NotInstalled,
    /// No source offers a module or a provider.
    NotAvailable,
    /// A request failed, or its answer is malformed.
    Download,
    /// A package does not match its checksum or signature, or is unsafe to unpack.
    InvalidPackage,
    /// The dependency lock file is malformed, or does not cover what is needed.
    LockFile,

    // The state.

    /// A backend's settings are wrong, or differ from those that were initialised.
    Backend,
    /// The state cannot be locked or unlocked.
    StateLock,
    /// The state, or an object in it, cannot be read.
    StateUnreadable,
    /// The state, its journal or an object in it cannot be written.
    StateNotSaved,
    /// A change to the state, asked for by a command, is refused.
    StateEdit,
    /// A run that did not finish was recovered, or cannot be.
    Recovery,

    // Planning and applying.

    /// An import is malformed, or cannot be done.
    Import,
    /// A move is malformed, or cannot be done.
    Move,
    /// The plan would destroy an object that must stay.
    DestroyPrevented,
    /// A delete goes ahead without its `prevent_destroy` or its destroy provisioner.
    Unguarded,
    /// A change would only repeat one that its object did not take.
    Repeat,
    /// A `replace_triggered_by` does not fire where it may have been meant to.
    Trigger,
    /// The plan leaves part of the configuration out.
    PartialPlan,
    /// Something has to wait for a later round, and cannot.
    Waiting,
    /// The plan drops objects from the state, and leaves them in place.
    Forgotten,
    /// A saved plan cannot be read or written.
    PlanFile,
    /// Something that a plan was made from has changed since.
    StalePlan,
    /// An argument's value at apply is not the one that was planned with.
    ArgumentChanged,
    /// A delete is refused or in doubt, because the object may be in use or have another address.
    DeleteInDoubt,
    /// An object exists, but the operation on it has not finished.
    Pending,
    /// A provisioner failed.
    Provisioner,

    // Providers.

    /// A provider's own error or warning.
    Provider,
    /// A provider did not start, or is no longer running.
    ProviderUnavailable,
    /// A provider's process ended, or its code panicked, during a call.
    ProviderCrashed,
    /// A call did not reach a provider, or its reply is malformed.
    ProviderCallFailed,
    /// A provider's declarations contradict each other.
    InvalidSchema,
    /// A provider planned what the configuration rules out.
    InvalidPlan,
    /// A provider's plan at apply differs from its first one.
    InconsistentPlan,
    /// A provider returned something other than it planned.
    InconsistentResult,
    /// A provider returned unknown values from an apply.
    UnknownResult,
    /// A provider returned no object and no error from a create or an update.
    MissingResult,
    /// A provider broke the contract in a read or a delete, or gave no answer.
    InvalidReply,
    /// An API's answer does not fit what its provider declares.
    ApiMismatch,
    /// An update that was planned cannot change an input.
    NotUpdated,
    /// A changed `parent` was no rename, and the update refuses by design to move the object.
    NotMoved,
    /// A remark for the probe: the API's reply has no place for an attribute.
    NotReturned,
    /// A remark for the probe: the reply to a create had an output that a read does not give.
    ShownOnce,
    /// A remark for the probe: no reply has an output that is declared `once` or `unique`.
    OutputMissing,
    /// A remark for the probe: the API itself refused the request that was to make the object.
    CreateRefused,

    // Tools for providers' authors.

    /// A provider cannot be scaffolded, documented, packaged or signed.
    Authoring,
    /// The probe cannot do as it was asked.
    Probe,
    /// An example was skipped or failed, so nothing is known of it.
    NotProbed,
    /// The probe cut a call off, so its outcome says nothing of the provider.
    CutOff,
}
