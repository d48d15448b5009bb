//! An output that the API shows only once never becomes null in silence.

use trueform::{Context, Created, Error, ErrorKind, Found, Lifecycle, Resource, Result, Secret};
use trueform_test::{Action, Test};

use crate::{Api, acme, block};

const KEY: &str = "acme_key.it";

/// The API's one key, and what the provider does with its secret.
#[derive(Default)]
struct Record {
    generation: Option<i64>,
    behaviour: Behaviour,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Behaviour {
    #[default]
    Returns,
    Drops,
    /// The key has no secret.
    Unsigned,
    /// The first reply to a create is lost, and a second one has no secret.
    Repeats,
}

#[derive(Resource)]
struct Key {
    #[tf(id, replace)]
    name: String,
    generation: i64,
    #[tf(output, once, follows(generation))]
    signing_secret: Option<Secret<String>>,
}

fn signed(KeyInput { name, generation }: KeyInput) -> Key {
    Key { name, generation, signing_secret: Some(format!("secret-{generation}").into()) }
}

impl Lifecycle for Key {
    type Client = Api<Record>;

    async fn create(cx: &Context<Api<Record>>, want: KeyInput) -> Result<Created<Self>> {
        cx.idempotency_key().await?;
        let mut record = cx.get();
        let is_new = record.generation.replace(want.generation).is_none();
        Ok(match record.behaviour {
            Behaviour::Returns => Created::Done(signed(want)),
            Behaviour::Drops => Created::Accepted(want.name),
            Behaviour::Repeats if is_new => {
                return Err(Error::new("no answer").with_kind(ErrorKind::Retryable));
            }
            Behaviour::Unsigned | Behaviour::Repeats => {
                Created::Done(Self { signing_secret: None, ..signed(want) })
            }
        })
    }

    async fn read(cx: &Context<Api<Record>>, name: &String) -> Result<Found<Self>> {
        let key = |generation| Self { name: name.clone(), generation, signing_secret: None };
        Ok(cx.get().generation.map(key).into())
    }

    async fn update(cx: &Context<Api<Record>>, _: &String, change: KeyChange) -> Result<()> {
        let reply = signed(change.into_wanted());
        cx.get().generation = Some(reply.generation);
        let behaviour = cx.get().behaviour;
        match behaviour {
            Behaviour::Returns => Context::keep_once(cx, &reply).await,
            Behaviour::Unsigned => {
                Context::keep_once(cx, &Self { signing_secret: None, ..reply }).await
            }
            Behaviour::Drops | Behaviour::Repeats => Ok(()),
        }
    }

    async fn delete(cx: &Context<Api<Record>>, _: &String) -> Result<()> {
        cx.get().generation = None;
        Ok(())
    }
}

fn key(generation: i64) -> String {
    block(KEY, &[r#"name = "releases""#, &format!("generation = {generation}")])
}

fn keys(behaviour: Behaviour) -> (Test, Api<Record>) {
    let (test, api) = acme(|provider| provider.resource::<Key>());
    api.get().behaviour = behaviour;
    (test, api)
}

#[test]
fn the_secrets_that_create_and_update_return_are_kept() {
    let (mut test, _) = keys(Behaviour::Returns);
    test.apply(&key(1));
    test.check(r#"acme_key.it.signing_secret == "secret-1""#);
    test.apply(&key(2));
    test.check(r#"acme_key.it.signing_secret == "secret-2""#);
}

#[test]
fn create_may_say_that_there_is_no_secret() {
    let (mut test, _) = keys(Behaviour::Unsigned);
    test.apply(&key(1));
    test.check("acme_key.it.signing_secret == null");
}

#[test]
fn a_secret_that_create_left_out_is_an_error() {
    let (mut test, _) = keys(Behaviour::Drops);
    test.apply_fails(&key(1), "signing_secret: the API shows this only once");
    test.plan(&key(1)).expect(&[(KEY, Action::Replace)]);
}

#[test]
fn a_secret_that_a_repeated_create_lacks_is_an_error() {
    let (mut test, _) = keys(Behaviour::Repeats);
    test.apply_fails(&key(1), "a create that was sent again does not have it");
    test.plan(&key(1)).expect(&[(KEY, Action::Replace)]);
}

#[test]
fn a_secret_that_update_left_out_is_an_error_and_the_old_one_stays() {
    let (mut test, api) = keys(Behaviour::Returns);
    test.apply(&key(1));
    api.get().behaviour = Behaviour::Drops;
    test.apply_fails(&key(2), "signing_secret: this update gave it a new value");
    test.check(r#"acme_key.it.signing_secret == "secret-1""#);
}

#[test]
fn a_reply_to_an_update_that_has_no_secret_keeps_the_old_one() {
    let (mut test, api) = keys(Behaviour::Returns);
    test.apply(&key(1));
    api.get().behaviour = Behaviour::Unsigned;
    test.apply(&key(2));
    test.check(r#"acme_key.it.signing_secret == "secret-1""#);
}
