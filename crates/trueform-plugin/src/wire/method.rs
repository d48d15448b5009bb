//! The gRPC methods, and their paths in each protocol version.

use crate::handshake::Protocol;

/// Asks a provider process to exit.
pub(crate) const SHUTDOWN: &str = "/plugin.GRPCController/Shutdown";
/// Streams what a Go provider prints after its handshake.
pub(crate) const STDIO: &str = "/plugin.GRPCStdio/StreamStdio";

/// Our own service, which stock CLIs never call and Go providers do not offer.
pub(crate) mod extension {
    /// `Empty` to `Description`.
    pub(crate) const DESCRIBE: &str = "/trueform.v1.Extensions/Describe";
    /// `ApplyRequest` to a stream of `ApplyEvent`.
    pub(crate) const APPLY: &str = "/trueform.v1.Extensions/Apply";
    /// `Acknowledgement` to `Empty`.
    pub(crate) const ACKNOWLEDGE: &str = "/trueform.v1.Extensions/Acknowledge";
}

macro_rules! methods {
    ($($name:ident $(= $v5:ident)?,)*) => {
        /// A method of the provider service, by its name in protocol 6.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Method { $($name,)* }

        impl Method {
            const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn path(self, protocol: Protocol) -> &'static str {
                match (self, protocol) {
                    $(
                        (Self::$name, Protocol::V5) => methods!(@path "5" $($v5)? $name),
                        (Self::$name, Protocol::V6) => methods!(@path "6" $name),
                    )*
                }
            }
        }
    };
    (@path $version:literal $name:ident $($shadowed:ident)?) => {
        concat!("/tfplugin", $version, ".Provider/", stringify!($name))
    };
}

methods! {
    GetProviderSchema = GetSchema,
    GetResourceIdentitySchemas,
    GetFunctions,
    ValidateProviderConfig = PrepareProviderConfig,
    ValidateResourceConfig = ValidateResourceTypeConfig,
    ValidateDataResourceConfig = ValidateDataSourceConfig,
    ValidateEphemeralResourceConfig,
    ConfigureProvider = Configure,
    UpgradeResourceState,
    UpgradeResourceIdentity,
    ReadResource,
    PlanResourceChange,
    ApplyResourceChange,
    ImportResourceState,
    MoveResourceState,
    ReadDataSource,
    OpenEphemeralResource,
    RenewEphemeralResource,
    CloseEphemeralResource,
    CallFunction,
    ValidateActionConfig,
    PlanAction,
    InvokeAction,
    ValidateListResourceConfig,
    ListResource,
    StopProvider = Stop,
}

impl Method {
    /// The protocol 6 method at `path`.
    pub(crate) fn at(path: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|method| method.path(Protocol::V6) == path)
    }
}
