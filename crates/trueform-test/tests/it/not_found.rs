//! An API that answers with an error for an object that does not exist.

use std::io;

use trueform::{Context, Created, ErrorKind, Found, Lifecycle, Resource, Result};
use trueform_test::{Action, Test};

use crate::{Api, acme};

const TOPIC: &str = r#"resource "acme_topic" "it" { name = "orders" }"#;

#[derive(Default)]
struct Topics {
    name: Option<String>,
    /// `read` passes the error on, and so never says `Gone`.
    is_never_gone: bool,
}

fn fetch(topics: &Topics) -> Result<String> {
    Ok(topics.name.clone().ok_or(io::Error::from(io::ErrorKind::NotFound))?)
}

#[derive(Resource)]
struct Topic {
    #[tf(id, replace)]
    name: String,
}

impl Lifecycle for Topic {
    type Client = Api<Topics>;

    async fn create(cx: &Context<Api<Topics>>, want: TopicInput) -> Result<Created<Self>> {
        cx.get().name = Some(want.name.clone());
        Ok(Created::Accepted(want.name))
    }

    async fn read(cx: &Context<Api<Topics>>, _: &String) -> Result<Found<Self>> {
        let topics = cx.get();
        let error = match fetch(&topics) {
            Ok(name) => return Ok(Found::Ready(Self { name })),
            Err(error) => error,
        };
        // A blocking client looks at its errors on another thread.
        let elsewhere = std::thread::scope(|scope| scope.spawn(|| error.kind()).join().unwrap());
        assert_eq!((error.kind(), elsewhere), (ErrorKind::NotFound, ErrorKind::NotFound));
        if topics.is_never_gone { Err(error) } else { Ok(Found::Gone) }
    }

    async fn delete(cx: &Context<Api<Topics>>, _: &String) -> Result<()> {
        cx.get().name = None;
        Ok(())
    }
}

fn made() -> (Test, Api<Topics>) {
    let classify = |error: &io::Error| match error.kind() {
        io::ErrorKind::NotFound => ErrorKind::NotFound,
        _ => ErrorKind::Other,
    };
    let (mut test, api) = acme(move |provider| provider.classify(classify).resource::<Topic>());
    test.apply(TOPIC);
    (test, api)
}

#[test]
fn read_sees_a_classified_error_as_not_found() {
    let (mut test, api) = made();
    api.get().name = None;
    test.plan(TOPIC).expect(&[("acme_topic.it", Action::Create)]);
}

#[test]
#[should_panic(expected = "return `Found::Gone` from `read`")]
fn a_read_that_never_says_gone_fails_the_test() {
    let (_test, api) = made();
    api.get().is_never_gone = true;
}
