//! Queries, through the plugin's server and client.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::{Notify, mpsc};
use trueform::{Context, Created, Error, ErrorKind, Found, Lifecycle, Listing, Page};
use trueform::{Resource, Result};
use trueform_contract::{self as contract, ListRequest, ListSink, Listed};
use trueform_plugin::{DebugServer, Reattach};
use trueform_value::Diagnostic;

use crate::driver::decode;
use crate::mock::{SOURCE, Shared};

#[derive(Default)]
struct Api {
    /// The names on each page, and its cursor. A page beyond these never comes.
    pages: Vec<(Vec<&'static str>, Option<&'static str>)>,
    asked: Vec<usize>,
    /// This call fails with an error of this kind.
    failure: Option<(usize, ErrorKind)>,
    waiting: Arc<Notify>,
    abandoned: Arc<Notify>,
}

struct NotifyOnDrop(Arc<Notify>);

impl Drop for NotifyOnDrop {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

macro_rules! resources {
    ($($name:ident)*) => {$(
        #[derive(Resource)]
        struct $name {
            #[tf(id)]
            name: String,
        }

        impl Lifecycle for $name {
            type Client = Shared<Api>;

            async fn create(_: &Context<Shared<Api>>, want: Self::Input) -> Result<Created<Self>> {
                Ok(Created::Accepted(want.name))
            }

            async fn read(_: &Context<Shared<Api>>, _: &String) -> Result<Found<Self>> {
                Ok(Found::Gone)
            }

            async fn delete(_: &Context<Shared<Api>>, _: &String) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

resources!(Paged Whole Empty);

impl Listing for Paged {
    type Query = ();

    async fn list_page(
        cx: &Context<Shared<Api>>,
        (): (),
        cursor: Option<String>,
        _: usize,
    ) -> Result<Page<Self>> {
        let number = cursor.map_or(Ok(0), |cursor| cursor.parse())?;
        cx.get().asked.push(number);
        let failure = cx.get().failure;
        if let Some((call, kind)) = failure
            && call == cx.get().asked.len()
        {
            return Err(Error::new("the API is busy").with_kind(kind));
        }
        let Some((names, next)) = cx.get().pages.get(number).cloned() else {
            let _abandoned = NotifyOnDrop(cx.get().abandoned.clone());
            cx.get().waiting.notify_one();
            return std::future::pending().await;
        };
        let objects = names.into_iter().map(|name| Self { name: name.into() }).collect();
        Ok(Page { objects, next: next.map(Into::into) })
    }
}

impl Listing for Whole {
    type Query = ();

    async fn list(_: &Context<Shared<Api>>, (): (), _: usize) -> Result<Vec<Self>> {
        Ok(["a", "b", "c"].map(|name| Self { name: name.into() }).into())
    }
}

impl Listing for Empty {
    type Query = ();
}

struct Names(mpsc::UnboundedSender<String>);

impl ListSink for Names {
    fn send(&self, listed: Listed) -> Result<(), Diagnostic> {
        self.0.send(listed.name).unwrap();
        Ok(())
    }
}

struct Served {
    _server: DebugServer,
    client: Arc<dyn contract::Provider>,
    api: Shared<Api>,
}

impl Served {
    async fn new(pages: &[(&[&'static str], Option<&'static str>)]) -> Self {
        let api = Shared::<Api>::new();
        api.get().pages = pages.iter().map(|(names, next)| (names.to_vec(), *next)).collect();
        let provider = api.provider().resource::<Paged>().listing::<Paged>();
        let provider = provider.resource::<Whole>().listing::<Whole>().in_process(None);
        let server = DebugServer::start(provider, &tokio::runtime::Handle::current()).unwrap();
        let reattach = Reattach::parse(&server.reattach_value(SOURCE)).unwrap();
        let client = reattach[SOURCE].connect().await.unwrap();
        let config = client.schema().await.value.unwrap().provider.block.empty_value();
        assert!(client.configure(config).await.diagnostics.is_empty());
        Self { _server: server, client, api }
    }

    async fn request(&self, type_name: &str, limit: usize) -> ListRequest {
        let schema = self.client.schema().await.value.unwrap();
        let config = decode(&schema.lists.get(type_name).unwrap().unwrap().block, &json!({}));
        ListRequest { type_name: type_name.into(), config, limit, sink: None }
    }

    /// The names that were found, run together, and the diagnostics.
    async fn list(&self, type_name: &str, limit: usize) -> (String, String) {
        let reply = self.client.list(self.request(type_name, limit).await).await;
        let names = reply.value.unwrap().into_iter().map(|listed| listed.name);
        (names.collect(), reply.diagnostics.to_string())
    }
}

const PAGES: [(&[&str], Option<&str>); 3] =
    [(&["a", "b"], Some("1")), (&[], Some("2")), (&["b", "c", "d"], Some(""))];

#[tokio::test]
async fn pages_are_asked_for_only_until_the_limit() {
    for (limit, names, asked) in
        [(2, "ab", &[0][..]), (3, "abc", &[0, 1, 2]), (9, "abcd", &[0, 1, 2])]
    {
        let served = Served::new(&PAGES).await;
        assert_eq!(served.list("test_paged", limit).await, (names.into(), String::new()));
        assert_eq!(served.api.get().asked, asked);
    }
}

#[tokio::test]
async fn a_list_with_no_pages_is_cut_at_the_limit() {
    assert_eq!(Served::new(&[]).await.list("test_whole", 2).await, ("ab".into(), String::new()));
}

#[tokio::test]
async fn a_listing_with_no_method_stops_the_provider_from_starting() {
    let provider = Shared::<Api>::new().provider().resource::<Empty>().listing::<Empty>();
    let errors = provider.in_process(None).schema().await.diagnostics.to_string();
    assert!(errors.contains("test_empty: its `Listing` needs `list` or `list_page`"), "{errors}");
}

#[tokio::test]
async fn a_retry_repeats_one_page_and_an_error_follows_the_pages_before_it() {
    let served = Served::new(&PAGES).await;
    served.api.get().failure = Some((2, ErrorKind::Retryable));
    assert_eq!(served.list("test_paged", 9).await, ("abcd".into(), String::new()));
    assert_eq!(served.api.get().asked, [0, 1, 1, 2]);

    served.api.get().failure = Some((6, ErrorKind::Other));
    let (names, errors) = served.list("test_paged", 9).await;
    assert!(names == "ab" && errors.contains("the API is busy"), "{names} {errors}");
}

#[tokio::test]
async fn cursors_that_go_in_a_circle_are_an_error() {
    let served = Served::new(&[(&["a"], Some("1")), (&["b"], Some("0"))]).await;
    assert!(served.list("test_paged", 9).await.1.contains("would never end"));
}

#[tokio::test]
async fn objects_arrive_before_the_list_ends_and_hanging_up_ends_it() {
    // With no first page, the caller hangs up before any reply has begun.
    for pages in [&PAGES[..1], &[]] {
        let served = Served::new(pages).await;
        let (sender, mut names) = mpsc::unbounded_channel();
        let mut request = served.request("test_paged", 9).await;
        request.sink = Some(Arc::new(Names(sender)));
        let client = served.client.clone();
        let query = tokio::spawn(async move { client.list(request).await });
        for name in pages.iter().flat_map(|(names, _)| *names) {
            assert_eq!(names.recv().await.unwrap(), *name);
        }
        let waiting = served.api.get().waiting.clone();
        waiting.notified().await;
        query.abort();
        let abandoned = served.api.get().abandoned.clone();
        // The read timeout would also end the call, but only after this.
        let patience = std::time::Duration::from_mins(1);
        tokio::time::timeout(patience, abandoned.notified()).await.unwrap();
    }
}
