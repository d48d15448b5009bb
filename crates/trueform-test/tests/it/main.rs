//! The kit and the probe, through their public interfaces.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod five_cases;
mod http;
mod ignored;
mod intercept;
mod kit;
mod not_found;
mod once;
mod probe;
mod probe_reach;
mod rest;
mod rest_hazards;
mod rest_renames;
mod server;
mod unreadable;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use trueform::Provider;
use trueform_test::Test;

/// What a pretend API holds, which a test shares with its provider.
struct Api<T>(Arc<Mutex<T>>);

impl<T> Api<T> {
    fn get(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A test of the provider `acme`, with the types that `register` gives it.
fn acme<T: Default + Send + 'static>(
    register: impl Fn(Provider<Api<T>>) -> Provider<Api<T>> + Send + Sync + 'static,
) -> (Test, Api<T>) {
    let data = Arc::<Mutex<T>>::default();
    let api = Api(data.clone());
    let test = Test::new(move || {
        let data = data.clone();
        let connect = move |(): ()| std::future::ready(Ok(Api(data.clone())));
        register(Provider::new("example.com/acme/acme", connect))
    });
    (test, api)
}

fn sandbox() -> Test {
    Test::new(terraform_provider_sandbox::provider)
        .with(r#"provider "sandbox" { dir = "${path.cwd}/cloud" }"#)
}

/// How many objects of one type the sandbox holds.
fn count(test: &Test, kind: &str) -> usize {
    test.dir().join("cloud").join(kind).read_dir().map_or(0, Iterator::count)
}

/// A resource block with one of `arguments` on each line.
fn block(address: &str, arguments: &[&str]) -> String {
    let (kind, name) = address.split_once('.').unwrap();
    format!("resource {kind:?} {name:?} {{\n{}\n}}\n", arguments.join("\n"))
}
