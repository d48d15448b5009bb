//! The messages of plugin protocols 5 and 6, which share every field number but a few in
//! [`Attribute`]. Fields that trueform neither sends nor reads are left out.

use std::collections::BTreeMap;

use bytes::Bytes;

/// Declares protobuf messages from `TAG name: kind` lines. A kind is a scalar, `(Message)`,
/// `[Message]`, `[scalar]`, `(scalar)` for explicit presence, or `{bytes}` for a map by name.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident { $($fields:tt)* })*) => {
        $(messages!(@fields [$(#[$doc])* $name] [] $($fields)*);)*
    };
    (@fields [$(#[$doc:meta])* $name:ident] [$($done:tt)*]) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub(crate) struct $name { $($done)* }
    };
    (@fields $head:tt $done:tt $tag:tt $field:ident: $kind:tt, $($rest:tt)*) => {
        messages!(@kind $kind [$head $done $tag $field $($rest)*]);
    };
    (@kind string $at:tt) => { messages!(@push [string] [String] $at); };
    (@kind bytes $at:tt) => { messages!(@push [bytes = "bytes"] [Bytes] $at); };
    (@kind bool $at:tt) => { messages!(@push [bool] [bool] $at); };
    (@kind int32 $at:tt) => { messages!(@push [int32] [i32] $at); };
    (@kind int64 $at:tt) => { messages!(@push [int64] [i64] $at); };
    (@kind double $at:tt) => { messages!(@push [double] [f64] $at); };
    (@kind [string] $at:tt) => { messages!(@push [string, repeated] [Vec<String>] $at); };
    (@kind [uint64] $at:tt) => { messages!(@push [uint64, repeated] [Vec<u64>] $at); };
    (@kind (string) $at:tt) => { messages!(@push [string, optional] [Option<String>] $at); };
    (@kind (int64) $at:tt) => { messages!(@push [int64, optional] [Option<i64>] $at); };
    (@kind [bytes] $at:tt) => { messages!(@push [bytes = "bytes", repeated] [Vec<Bytes>] $at); };
    (@kind {bytes} $at:tt) => {
        messages!(@push [btree_map = "string, bytes"] [BTreeMap<String, Bytes>] $at);
    };
    (@kind ($ty:ident) $at:tt) => { messages!(@push [message, optional] [Option<$ty>] $at); };
    (@kind [$ty:ident] $at:tt) => { messages!(@push [message, repeated] [Vec<$ty>] $at); };
    (@push [$($how:tt)*] [$($ty:tt)*] [$head:tt [$($done:tt)*] $tag:tt $field:ident $($rest:tt)*]) => {
        messages!(
            @fields $head
            [$($done)* #[prost($($how)*, tag = $tag)] pub(crate) $field: $($ty)*,]
            $($rest)*
        );
    };
}

messages! {
    Empty {}
    DynamicValue { 1 msgpack: bytes, 2 json: bytes, }
    Identity { 1 data: (DynamicValue), }
    RawState { 1 json: bytes, 2 flatmap: {bytes}, }
    Timestamp { 1 seconds: int64, 2 nanos: int32, }
    Deferred { 1 reason: int32, }
    /// `code` is ours, and other programs skip it. It is a `Code`'s name, or empty for the usual one.
    Diagnostic {
        1 severity: int32,
        2 summary: string,
        3 detail: string,
        4 path: (Path),
        7001 code: string,
    }
    Path { 1 steps: [Step], }
    /// Exactly one field is set.
    Step { 1 attribute: (string), 2 key: (string), 3 index: (int64), }
    ClientCapabilities { 1 deferral: bool, 2 write_only_attributes: bool, }
    ServerCapabilities { 1 plan_destroy: bool, 2 schema_optional: bool, 3 move_state: bool, }

    /// The maps hold encoded schemas and functions, to be decoded on first use.
    SchemaReply {
        1 provider: (Schema),
        2 resources: {bytes},
        3 data_sources: {bytes},
        4 diagnostics: [Diagnostic],
        5 meta: (Schema),
        6 capabilities: (ServerCapabilities),
        7 functions: {bytes},
        8 ephemeral_resources: {bytes},
        9 lists: {bytes},
        11 actions: {bytes},
    }
    ActionSchema { 1 schema: (Schema), }
    Schema { 1 version: int64, 2 block: (Block), }
    /// Each attribute is an encoded [`Attribute`] or [`Attribute5`], by protocol version.
    Block {
        2 attributes: [bytes],
        3 blocks: [NestedBlock],
        4 description: string,
        5 description_kind: int32,
        6 deprecated: bool,
        7 deprecation_message: string,
    }
    NestedBlock {
        1 name: string,
        2 block: (Block),
        3 nesting: int32,
        4 min_items: int64,
        5 max_items: int64,
    }
    Attribute {
        1 name: string,
        2 ty: bytes,
        3 description: string,
        4 required: bool,
        5 optional: bool,
        6 computed: bool,
        7 sensitive: bool,
        8 description_kind: int32,
        9 deprecated: bool,
        10 nested: (NestedAttributes),
        11 write_only: bool,
        12 deprecation_message: string,
    }
    Attribute5 {
        1 name: string,
        2 ty: bytes,
        3 description: string,
        4 required: bool,
        5 optional: bool,
        6 computed: bool,
        7 sensitive: bool,
        8 description_kind: int32,
        9 deprecated: bool,
        10 write_only: bool,
        11 deprecation_message: string,
    }
    NestedAttributes { 1 attributes: [Attribute], 3 nesting: int32, }

    /// The map holds encoded [`IdentitySchema`] messages.
    IdentitySchemasReply { 1 schemas: {bytes}, 2 diagnostics: [Diagnostic], }
    IdentitySchema { 1 version: int64, 2 attributes: [IdentityAttribute], }
    IdentityAttribute {
        1 name: string,
        2 ty: bytes,
        3 required_for_import: bool,
        4 optional_for_import: bool,
        5 description: string,
    }

    /// The map holds encoded [`Function`] messages.
    FunctionsReply { 1 functions: {bytes}, 2 diagnostics: [Diagnostic], }
    Function {
        1 parameters: [Parameter],
        2 variadic: (Parameter),
        3 result: (FunctionResult),
        4 summary: string,
        5 description: string,
        6 description_kind: int32,
        7 deprecation_message: string,
    }
    Parameter {
        1 name: string,
        2 ty: bytes,
        3 allow_null: bool,
        4 allow_unknown: bool,
        5 description: string,
    }
    FunctionResult { 1 ty: bytes, }
    CallRequest { 1 name: string, 2 arguments: [DynamicValue], }
    CallReply { 1 result: (DynamicValue), 2 error: (FunctionError), }
    FunctionError { 1 text: string, 2 argument: (int64), }

    ValidateProviderRequest { 1 config: (DynamicValue), }
    ValidateProviderReply { 1 prepared: (DynamicValue), 2 diagnostics: [Diagnostic], }
    ConfigureRequest {
        1 terraform_version: string,
        2 config: (DynamicValue),
        3 capabilities: (ClientCapabilities),
    }
    /// Validates a block of any kind, opens an ephemeral resource, and plans or runs an action.
    ConfigRequest {
        1 type_name: string,
        2 config: (DynamicValue),
        3 capabilities: (ClientCapabilities),
    }
    DiagnosticsReply { 1 diagnostics: [Diagnostic], }
    StopReply { 1 error: string, }

    /// Upgrades a state or an identity.
    UpgradeRequest { 1 type_name: string, 2 version: int64, 3 raw: (RawState), }
    UpgradeStateReply { 1 state: (DynamicValue), 2 diagnostics: [Diagnostic], }
    UpgradeIdentityReply { 1 identity: (Identity), 2 diagnostics: [Diagnostic], }

    ReadRequest {
        1 type_name: string,
        2 state: (DynamicValue),
        3 private: bytes,
        4 meta: (DynamicValue),
        5 capabilities: (ClientCapabilities),
        6 identity: (Identity),
    }
    ReadReply {
        1 state: (DynamicValue),
        2 diagnostics: [Diagnostic],
        3 private: bytes,
        4 deferred: (Deferred),
        5 identity: (Identity),
    }
    PlanRequest {
        1 type_name: string,
        2 prior: (DynamicValue),
        3 proposed: (DynamicValue),
        4 config: (DynamicValue),
        5 private: bytes,
        6 meta: (DynamicValue),
        7 capabilities: (ClientCapabilities),
        8 identity: (Identity),
    }
    PlanReply {
        1 planned: (DynamicValue),
        2 requires_replace: [Path],
        3 private: bytes,
        4 diagnostics: [Diagnostic],
        5 legacy_type_system: bool,
        6 deferred: (Deferred),
        7 identity: (Identity),
    }
    ApplyRequest {
        1 type_name: string,
        2 prior: (DynamicValue),
        3 planned: (DynamicValue),
        4 config: (DynamicValue),
        5 private: bytes,
        6 meta: (DynamicValue),
        7 identity: (Identity),
        7001 scrutiny: (Scrutiny),
    }
    Scrutiny {
        1 patience_ms: (int64),
    }
    ApplyReply {
        1 state: (DynamicValue),
        2 private: bytes,
        3 diagnostics: [Diagnostic],
        4 legacy_type_system: bool,
        5 identity: (Identity),
    }
    ImportRequest {
        1 type_name: string,
        2 id: string,
        3 capabilities: (ClientCapabilities),
        4 identity: (Identity),
    }
    ImportReply { 1 objects: [Imported], 2 diagnostics: [Diagnostic], 3 deferred: (Deferred), }
    Imported {
        1 type_name: string,
        2 state: (DynamicValue),
        3 private: bytes,
        4 identity: (Identity),
    }
    MoveRequest {
        1 source_provider: string,
        2 source_type: string,
        3 source_version: int64,
        4 source_state: (RawState),
        5 target_type: string,
        6 source_private: bytes,
        7 source_identity: (RawState),
        8 source_identity_version: int64,
    }
    MoveReply {
        1 state: (DynamicValue),
        2 diagnostics: [Diagnostic],
        3 private: bytes,
        4 identity: (Identity),
    }

    ReadDataRequest {
        1 type_name: string,
        2 config: (DynamicValue),
        3 meta: (DynamicValue),
        4 capabilities: (ClientCapabilities),
    }
    ReadDataReply { 1 state: (DynamicValue), 2 diagnostics: [Diagnostic], 3 deferred: (Deferred), }

    OpenReply {
        1 diagnostics: [Diagnostic],
        2 renew_at: (Timestamp),
        3 result: (DynamicValue),
        4 private: bytes,
        5 deferred: (Deferred),
    }
    /// Renews or closes an ephemeral resource.
    LeaseRequest { 1 type_name: string, 2 private: bytes, }
    RenewReply { 1 diagnostics: [Diagnostic], 2 renew_at: (Timestamp), 3 private: bytes, }

    /// Validates a query. Its further fields are not those of [`ConfigRequest`].
    ValidateListRequest { 1 type_name: string, 2 config: (DynamicValue), }
    ListRequest { 1 type_name: string, 2 config: (DynamicValue), 3 with_objects: bool, 4 limit: int64, }
    ListEvent {
        1 identity: (Identity),
        2 name: string,
        3 object: (DynamicValue),
        4 diagnostics: [Diagnostic],
    }

    PlanActionReply { 1 diagnostics: [Diagnostic], 2 deferred: (Deferred), }
    /// One field is set. The event with a completion is the last.
    ActionEvent { 1 progress: (Progress), 2 completed: (DiagnosticsReply), }
    Progress { 1 message: string, }

    Printed { 2 text: bytes, }

    /// This and the messages after it belong to the extension service.
    /// The maps hold encoded [`Declarations`].
    Description {
        1 kept_while_referenced: [bytes],
        2 provider: bytes,
        3 resources: {bytes},
        4 data_sources: {bytes},
        5 ephemeral_resources: {bytes},
        6 actions: {bytes},
        7 lists: {bytes},
        8 watches_engine: bool,
    }
    Declarations {
        1 import: (string),
        2 members: [Declared],
        3 upgrades: [uint64],
        4 moves: [string],
        5 import_note: (string),
        6 lag_ms: int64,
        7 outlives_delete: bool,
    }
    Declared {
        1 path: string,
        2 default: (string),
        3 env: (string),
        4 may_replace: bool,
        5 always_replaces: bool,
        6 rules: [Rule],
        7 notes: [string],
        8 is_sticky: bool,
        9 is_unreadable: bool,
    }
    /// At most one of `between`, `pattern` and `one_of` is set.
    Rule { 1 text: string, 2 between: (Between), 3 pattern: (string), 4 one_of: [string], }
    Between { 1 measure: int32, 2 least: double, 3 most: double, }
    /// One of the first three fields is set. The event with a reply is the last.
    ApplyEvent {
        1 progress: (string),
        2 checkpoint: (Checkpoint),
        3 reply: (ApplyReply),
        4 pending: bool,
        5 in_use: bool,
    }
    /// The provider waits until an [`Acknowledgement`] with the same id arrives.
    Checkpoint {
        1 id: int64,
        2 state: (DynamicValue),
        3 private: bytes,
        4 identity: (Identity),
    }
    Acknowledgement { 1 id: int64, 2 error: (Diagnostic), }
}
