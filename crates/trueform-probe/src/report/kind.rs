//! The kinds of fault: why each matters, and how it is usually fixed.

/// How much harm a fault does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// An object or a write is lost, an object is replaced for ever, or no plan can be made.
    High,
    /// An apply fails, or a plan never settles.
    Medium,
    /// Terraform carries on, but a plan says less than it should.
    Low,
}

impl Severity {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

/// What to tell a person about one kind of fault.
pub struct Advice {
    /// Why it matters.
    pub harm: &'static str,
    /// The usual fix in the Go SDKs.
    pub in_go: &'static str,
    /// The usual fix in trueform's SDK.
    pub in_trueform: &'static str,
}

macro_rules! kinds {
    ($($variant:ident $name:literal $harm:literal $in_go:literal $in_trueform:literal;)*) => {
        /// A kind of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $(#[doc = $harm] $variant),* }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// As reports and waivers spell it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// Why it matters, and what to do.
            pub fn advice(self) -> Advice {
                match self {
                    $(Self::$variant => Advice { harm: $harm, in_go: $in_go, in_trueform: $in_trueform }),*
                }
            }
        }
    };
}

kinds! {
    Spelling "spelling_normalised"
        "The server's spelling is compared with the user's as text, so the two never agree."
        "SDKv2: DiffSuppressFunc. Framework: a custom type with semantic equality. Or refuse the spelling in a validator."
        "Declare `ignore_case` or `compare_by`, or refuse the spelling with `pattern`.";
    Reordered "list_reordered"
        "The API keeps no order, so users see elements swap places, or an apply fails."
        "Use a set, or put what is read back in the order of the prior value."
        "Use a set, or declare the list `unordered` or give it a `key`.";
    Reformatted "document_reformatted"
        "Equal documents are compared as text, so the plan shows a change that never settles."
        "SDKv2: structure.SuppressJsonDiff. Framework: jsontypes.Normalized."
        "Give the field the type `Json`.";
    Rewritten "time_or_number_rewritten"
        "Format or precision is lost on the way back, so the value never matches the configuration."
        "Compare at the API's precision (DiffSuppressFunc, or semantic equality), or refuse what the API cannot hold."
        "Give the field the type `SystemTime` or `Duration`, or round it in `compare_by`.";
    NullOrEmpty "null_versus_empty"
        "The provider has one value where Terraform has two, so an apply fails or never settles."
        "When the API returns nothing or an empty value, keep whichever the plan or prior state had."
        "Declare `cleared = empty` or `server_default`, or remove `distinct_empty`.";
    ServerDefault "server_default"
        "The server picks a value that the schema does not allow for, so every plan tries to undo it."
        "Make the attribute Optional and Computed, or give it a Default. Keep a sentinel in state as it was written."
        "Declare `server_default`, with `sentinel` if there is one.";
    SecretLost "secret_not_returned"
        "Read stores a mask or nothing over a secret, so it is lost or is set again on every apply."
        "Leave the attribute alone in Read."
        "Make an input's type `Unreadable<...>`, or declare an output `once`.";
    PlannedNull "computed_planned_null"
        "The plan says null for a value that the apply fills in, so the apply or a dependent fails."
        "Framework: UseStateForUnknown copies null into new elements; use UseNonNullStateForUnknown. SDKv2: SetNewComputed in CustomizeDiff."
        "Give the collection a `key`, so that new elements are planned unknown.";
    PlannedStale "computed_planned_stale"
        "An output changes though the plan said it would not, so dependents fail or get the old value."
        "Mark it unknown when its inputs change (SetNewComputed, or ModifyPlan), and set it in Update."
        "Take `stable` off the output, or say what it `follows`.";
    NeedlessUnknown "needless_unknown"
        "A value that never changes is planned unknown, so a small update replaces whatever depends on it."
        "Framework: the UseStateForUnknown plan modifier."
        "Declare the output `stable`.";
    UnknownMishandled "unknown_mishandled"
        "The resource cannot take a value from another resource in the same apply, or leaves one unknown."
        "Hold it in a framework type, test IsUnknown before using it, and set every computed attribute."
        "Only `plan` and `review_plan` see unknowns: have them return early on one.";
    Sticky "sticky_after_unsetting"
        "Removing the argument changes nothing, so two objects with one configuration differ."
        "Give the attribute a Default, or reset it in ModifyPlan or CustomizeDiff when its configuration is null."
        "Give `server_default` its value, or reset the field in `update` when it is removed.";
    ZeroNotSent "zero_value_not_sent"
        "A value can be set but not cleared, though the apply may report success."
        "Drop omitempty or use pointers, and do not test with GetOk, which takes zero for unset."
        "Say how the API removes a value, with `cleared`, or send the removal in `update`.";
    UpdateIgnored "immutable_field_updated"
        "An update is planned and applied, but the object keeps its old value."
        "Send the field in Update, or mark it ForceNew or RequiresReplace."
        "Send the field in `update`, or declare it `replace`.";
    OutsideMissed "outside_change_missed"
        "A change made outside Terraform is never repaired, or stops every plan."
        "In Read, set every readable attribute, and on not-found remove the resource from state."
        "Return what the API said from `read`, and `Found::Gone` on not-found.";
    ImportDiffers "import_differs"
        "The first apply after an import changes or replaces the object that was to be kept."
        "Set the attribute in Read or the importer, or do not force replacement when its prior value is null."
        "Return the field from `read`, or make its type `Unreadable<...>`.";
    UpgradeBreaks "upgrade_breaks_state"
        "Users who only upgrade the provider get errors, or changes to objects that they did not touch."
        "Raise the schema version and add a state upgrader, and keep old defaults."
        "Raise `version`, add a step to `upgrade_from`, and keep old defaults.";
    IdLost "id_lost"
        "The object exists but no state holds it, so the next apply collides with it or makes another."
        "Save the id (SetId, or State.Set) as soon as the API gives it, before any wait or further call."
        "Return `Created::Accepted` as soon as there is an id, or give it to `checkpoint`.";
    FailedWriteRecorded "failed_write_recorded"
        "The apply fails, but the state takes the new value, so the next plan is empty and the change is lost."
        "SDKv2: call d.Partial(true) before returning an error. Framework: set the state only after success."
        "The SDK keeps the prior state on an error; make sure that `read` returns only what the API said.";
    Crash "crash"
        "Every operation in flight dies with the process, and the ids of new objects are lost."
        "Check the value in a validator, and check for nil and length before using it."
        "Return an error instead of unwrapping, or refuse the value with `validate`.";
    ObjectLost "live_object_forgotten"
        "The object that was just written is taken for gone, so every apply makes another."
        "Build the id so that Read can take it apart again, update it on a rename, or refuse such values."
        "Return the id that the API gave, declare a longer `lag`, or refuse the value with `validate`.";
    ReplyPrecedesEffect "reply_precedes_effect"
        "The provider trusts a read that lags behind a write, so an apply fails or a new object is forgotten."
        "After a write, poll until it shows (retry.StateChangeConf), and take not-found for a new object as not yet."
        "Declare a longer `lag`, and return `Found::Gone` from `read` so that the SDK can wait.";
    RetryDuplicates "retry_duplicates"
        "A create is sent again after a reply is lost, so one apply makes two objects and tracks one."
        "Do not retry a POST that may have worked, unless it has an idempotency key or a lookup comes first."
        "Do not mark the request `repeatable` or its error as one to retry, unless the client has an `idempotency_header`.";
    Throttling "throttling"
        "One 429 fails the apply, so large applies fail at random."
        "Wait as Retry-After says and try again, as go-retryablehttp does."
        "Use `trueform::http::Client`, which waits, or give the error a kind that is retried.";
    PlanBlocked "plan_blocked"
        "After an apply that succeeded, no plan can be made until the state is edited by hand."
        "Make Read cope with whatever Create accepts, or refuse the value in a validator."
        "Make `read` cope with whatever `create` accepts, or refuse the value with `validate`.";
    UpdateFails "update_fails"
        "A configuration that works on a new object cannot be reached from an existing one."
        "Fix the request that Update builds, or mark the attribute ForceNew or RequiresReplace."
        "Fix the request that `update` builds, or declare the field `replace`.";
    DocumentedRefused "documented_value_refused"
        "The documentation says what a value means, and no plan takes that value."
        "Let the validator pass the value, or correct the description."
        "Declare the value a `sentinel`, widen the rule that refuses it, or correct the doc comment.";
    DeleteFails "delete_fails"
        "An object that the provider made cannot be destroyed with it."
        "Make Delete cope with whatever Create accepts, or refuse the value in a validator."
        "Make `delete` cope with whatever `create` accepts, or refuse the value with `validate`.";
    InvalidPlan "invalid_plan"
        "Terraform rejects the provider's plan, so a valid configuration cannot be applied."
        "Plan a configured attribute only as its configured or prior value, and the same way each time."
        "Make `plan` and each `predict` function depend on their inputs alone.";
    ReplyMisfit "reply_does_not_fit"
        "The API's reply lacks a field, or has a value that the provider cannot hold, so it cannot be read."
        "Decode the field into a pointer or a wider type."
        "Make the type an `Option` or a `String`, or say where the reply has it with `read_as` or `reply_in`.";
    NeverSettles "never_settles"
        "What is read back is not what was asked for, so the apply fails or every plan shows a change."
        "Make Read the inverse of Create, or refuse the value in a validator."
        "Declare `compare_by` if the two mean the same. Otherwise make `read` the inverse of `create`, or refuse the value with `validate`.";
}
