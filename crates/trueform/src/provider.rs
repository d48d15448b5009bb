//! Putting a provider together.

use std::error::Error as StdError;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};

use crate::data::Uses;
use crate::lifecycle::is_written;
use crate::operation::checkpoints::remember_engine;
use crate::operation::{Client, logging};
use crate::runtime::{
    ActionType, Batch, Definition, EphemeralType, FunctionType, ListType, Logs, ResourceType,
    Router, Service, Typed, Whereabouts,
};
use crate::untyped::{Changes, Handler, Lookup, Schema};
use crate::{
    Action, Context, Data, DataSource, Ephemeral, ErrorKind, Function, Lifecycle, Listing, Object,
    Result, Value,
};

/// A provider whose resources talk to a client of type `C`.
///
/// ```no_run
/// # use trueform::{Object, Provider, Secret};
/// # struct Api;
/// # impl Api { fn new(_: &str, _: &str) -> Self { Api } }
/// #[derive(Object)]
/// struct Config {
///     #[tf(default = "https://api.example.com")]
///     endpoint: String,
///     #[tf(env = "ACME_TOKEN")]
///     token: Secret<String>,
/// }
///
/// fn main() -> std::process::ExitCode {
///     let connect = async |config: Config| Ok(Api::new(&config.endpoint, config.token.expose()));
///     Provider::new("example.com/acme/acme", connect).serve()
/// }
/// ```
#[must_use]
pub struct Provider<C> {
    pub(crate) definition: Definition,
    client: PhantomData<fn() -> C>,
}

impl<C: Send + Sync + 'static> Provider<C> {
    /// A provider with this source address, whose last part begins the name of each of its types.
    ///
    /// `connect` turns its configuration, an [`Object`](derive@crate::Object) or `()`, into the
    /// client. It is called when an operation first needs one, so validating and planning a create
    /// need no credentials.
    ///
    /// Here and in the other methods, a struct with an option that does not suit its use stops the
    /// build:
    ///
    /// ```compile_fail,E0080
    /// #[derive(trueform::Object)]
    /// struct Config {
    ///     #[tf(output)]
    ///     account: String,
    /// }
    ///
    /// let provider = trueform::Provider::new("example.com/acme/acme", async |_: Config| Ok(()));
    /// ```
    pub fn new<K: Object, F>(source: &str, connect: impl Fn(K) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<C>> + Send + 'static,
    {
        const { K::USES.allow(Uses::ENV) };
        Self::untyped(source, K::schema(), move |config| {
            let connecting = K::from_value(&config).map(&connect);
            async { connecting?.await }
        })
    }

    /// Adds a resource type.
    pub fn resource<R: Lifecycle<Client = C>>(mut self) -> Self {
        let updatable = is_written(|(cx, id, change): (&'static Context<C>, &'static R::Id, _)| {
            R::update(cx, id, change)
        });
        let reads_many =
            is_written(|(cx, ids): (&'static Context<C>, &'static [R::Id])| R::read_many(cx, ids));
        let batch = if reads_many { Some(Batch::of::<R>()) } else { None };
        let handler = Box::new(Typed::<R>::new());
        self.definition.add_resource(R::schema(), |schema| ResourceType {
            schema,
            handler,
            batch,
            updatable,
        });
        self
    }

    /// Adds a data source.
    pub fn data_source<D: DataSource<Client = C>>(self) -> Self {
        const { D::USES.allow(Uses::OUTPUT) };
        self.untyped_data_source(D::schema(), Typed::<D>::new())
    }

    /// Adds an ephemeral resource type.
    pub fn ephemeral<E: Ephemeral<Client = C>>(mut self) -> Self {
        const { E::USES.allow(Uses::OUTPUT) };
        self.definition.add(E::schema(), EphemeralType::of::<E>(), |all| &mut all.ephemerals);
        self
    }

    /// Adds a function.
    pub fn function<F: Function>(mut self) -> Self {
        const { F::USES.allow(Uses::VARIADIC) };
        self.definition.add_function(F::schema(), FunctionType::of::<F>());
        self
    }

    /// Adds an action.
    pub fn action<A: Action<Client = C>>(mut self) -> Self {
        const { A::USES.allow(Uses::WRITE_ONLY) };
        let mut schema = A::schema();
        schema.timeouts.update = A::TIMEOUT;
        self.definition.add(schema, ActionType::of::<A>(), |all| &mut all.actions);
        self
    }

    /// Lets users list the objects of a type that is also added as a [resource](Self::resource).
    pub fn listing<R: Listing<Client = C>>(mut self) -> Self {
        const { R::Query::USES.allow(Uses::NONE) };
        let query = Schema { name: R::schema().name, ..R::Query::schema() };
        self.definition.add(query, ListType::of::<R>(), |all| &mut all.lists);
        self
    }

    /// Lets a module say something to this provider, such as its own name and version, in a
    /// `provider_meta` block with the fields of `M`. See [`Context::meta`].
    pub fn meta<M: Object>(mut self) -> Self {
        const { M::USES.allow(Uses::NONE) };
        self.definition.meta = Some(Arc::new(M::schema()));
        self
    }

    /// Says what the errors of type `E` mean, wherever `?` has converted one or an error that it
    /// caused.
    pub fn classify<E: StdError + 'static>(
        mut self,
        classify: impl Fn(&E) -> ErrorKind + Send + Sync + 'static,
    ) -> Self {
        self.definition
            .classifiers
            .push(Box::new(move |error| error.downcast_ref().map(&classify)));
        self
    }

    /// Passes every type that is not added here to another provider, of protocol 5 or 6. Its
    /// release is unpacked in the folder `wrapped`, beside this provider's binary.
    ///
    /// The `provider` block is then the wrapped provider's, and the configuration that `connect`
    /// takes has some of its arguments. If a user sets any other, the types that are added here
    /// refuse to work, unless it is [ignored](Self::ignore_arguments).
    ///
    /// ```no_run
    /// # use trueform::{Object, Provider};
    /// #[derive(Object)]
    /// struct Config {
    ///     endpoint: String,
    /// }
    ///
    /// fn main() -> std::process::ExitCode {
    ///     Provider::new("example.com/acme/acme", async |config: Config| Ok(config.endpoint))
    ///         .wrap()
    ///         .ignore_arguments(&["max_retries"])
    ///         .serve()
    /// }
    /// ```
    pub fn wrap(self) -> Self {
        self.wrapping(Whereabouts::Packaged)
    }

    /// [`wrap`](Self::wrap), for a test, whose executable has no such folder beside it. It takes
    /// the place of an earlier `wrap`.
    pub fn wrap_binary(self, path: impl Into<PathBuf>) -> Self {
        self.wrapping(Whereabouts::At(path.into()))
    }

    fn wrapping(mut self, whereabouts: Whereabouts) -> Self {
        // This method is generic, so the mark is only in a binary that calls it.
        std::hint::black_box(trueform_contract::wrapping::MARK);
        self.definition.wrapped = Some(whereabouts);
        self
    }

    /// Names provider arguments that make no difference to the types that are added here, so that
    /// either this configuration or the [wrapped](Self::wrap) provider's may lack them. One inside a
    /// block is written as `"block.argument"`.
    pub fn ignore_arguments(mut self, names: &[&str]) -> Self {
        self.definition.ignored_arguments.extend(names.iter().map(|&name| name.to_owned()));
        self
    }

    /// Runs as the plugin that an engine has started, and returns what `main` should.
    ///
    /// Given the argument `-debug`, it instead keeps running and prints the `TF_REATTACH_PROVIDERS`
    /// with which engines use this process, so that a debugger can be attached to it.
    pub fn serve(self) -> ExitCode {
        logging::install();
        let debug = std::env::args_os().skip(1).any(|arg| arg == "-debug" || arg == "--debug");
        let source = self.definition.source.clone();
        let provider = self.assemble(Logs::Relayed, None);
        let served = Runtime::new().and_then(|runtime| {
            let served = if debug {
                runtime.block_on(trueform_plugin::serve_debug(provider, &source))
            } else {
                remember_engine();
                let transport =
                    Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
                let served = runtime.block_on(trueform_plugin::serve(provider, transport.handle()));
                transport.shutdown_background();
                served
            };
            // Long enough for a checkpoint on its way to disk, but not for a call that hangs.
            runtime.shutdown_timeout(Duration::from_secs(1));
            served
        });
        match served {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("{error}");
                ExitCode::FAILURE
            }
        }
    }

    /// [`new`](Self::new), for a configuration whose schema is built at run time.
    pub fn untyped<F>(
        source: &str,
        config: Schema,
        connect: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<C>> + Send + 'static,
    {
        let connect = Box::new(move |config| {
            connect(config).map(|client| Ok(Arc::new(client?) as Client)).boxed()
        });
        Self { definition: Definition::new(source, config, connect), client: PhantomData }
    }

    /// Adds a resource type whose schema is built at run time.
    pub fn untyped_resource<H: Handler<Client = C>>(mut self, schema: Schema, handler: H) -> Self {
        type Arguments<H, C> = (&'static H, &'static Context<C>, &'static Value, Changes);
        let updatable = is_written(|(handler, cx, id, changes): Arguments<H, C>| {
            handler.update(cx, id, changes)
        });
        let handler = Box::new(handler);
        self.definition.add_resource(schema, |schema| ResourceType {
            schema,
            handler,
            batch: None,
            updatable,
        });
        self
    }

    /// Adds a data source whose schema is built at run time.
    pub fn untyped_data_source(mut self, schema: Schema, lookup: impl Lookup<Client = C>) -> Self {
        self.definition.add_data_source(schema, Box::new(lookup));
        self
    }

    /// The provider as an engine in this process sees it. Checkpoint files go under `data_dir`, or
    /// where the engine's environment says. Not part of the public API.
    #[doc(hidden)]
    pub fn in_process(self, data_dir: Option<PathBuf>) -> Arc<dyn trueform_contract::Provider> {
        logging::install_in_process(&self.definition.source);
        self.assemble(Logs::Written, data_dir)
    }

    fn assemble(
        self,
        logs: Logs,
        data_dir: Option<PathBuf>,
    ) -> Arc<dyn trueform_contract::Provider> {
        match self.definition.wrapped.clone() {
            Some(wrapped) => Arc::new(Router::new(self.definition, wrapped, logs, data_dir)),
            None => Arc::new(Service::new(self.definition, data_dir)),
        }
    }
}
