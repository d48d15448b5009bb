//! An input that the API never shows reaches it all the same.

use trueform::{Context, Created, Error, Found, Lifecycle, Object, Resource, Result};
use trueform::{Secret, Unreadable};
use trueform_test::{Action, Test};

use crate::{Api, acme, block};

const HOOK: &str = "acme_hook.it";

/// The API's record of its one hook.
#[derive(Default)]
struct Record {
    exists: bool,
    note: String,
    password: String,
    token: Option<String>,
    /// The next update is carried out, and then reported as failed.
    times_out: bool,
}

#[derive(Object)]
struct Auth {
    user: String,
    password: Unreadable<Secret<String>>,
}

#[derive(Resource)]
struct Hook {
    #[tf(id, replace)]
    name: String,
    note: String,
    #[tf(replace_if = |old, new| old.is_some() != new.is_some())]
    auth: Option<Auth>,
    token: Unreadable<Option<String>>,
}

impl Lifecycle for Hook {
    type Client = Api<Record>;

    async fn create(cx: &Context<Api<Record>>, want: HookInput) -> Result<Created<Self>> {
        let HookInput { name, note, auth, token } = want;
        let password = auth.unwrap().password.into_exposed();
        *cx.get() = Record { exists: true, note, password, token, times_out: false };
        Ok(Created::Accepted(name))
    }

    async fn read(cx: &Context<Api<Record>>, name: &String) -> Result<Found<Self>> {
        let record = cx.get();
        if !record.exists {
            return Ok(Found::Gone);
        }
        let auth = Some(Auth { user: "deploy".into(), password: Unreadable::new() });
        Ok(Found::Ready(Self {
            name: name.clone(),
            note: record.note.clone(),
            auth,
            token: Unreadable::new(),
        }))
    }

    async fn update(cx: &Context<Api<Record>>, _: &String, change: HookChange) -> Result<()> {
        let mut record = cx.get();
        if let Some(note) = change.note.changed() {
            record.note = note.clone();
        }
        if let Some(Some(auth)) = change.auth.changed() {
            record.password = auth.password.expose().clone();
        }
        if let Some(token) = change.token.changed() {
            record.token = token.clone();
        }
        if std::mem::take(&mut record.times_out) {
            return Err(Error::new("gateway timeout"));
        }
        Ok(())
    }

    async fn delete(cx: &Context<Api<Record>>, _: &String) -> Result<()> {
        cx.get().exists = false;
        Ok(())
    }
}

fn hook(note: &str, password: &str, more: &str) -> String {
    let auth = format!(r#"auth = {{ user = "deploy", password = {password:?} }}"#);
    block(HOOK, &[r#"name = "builds""#, &format!("note = {note:?}"), &auth, more])
}

fn made() -> (Test, Api<Record>) {
    let (mut test, api) = acme(|provider| provider.resource::<Hook>());
    test.apply(&hook("first", "old", ""));
    (test, api)
}

fn imported() -> (Test, Api<Record>) {
    let (mut test, api) = made();
    test.import(HOOK, r#""builds""#).expect(&[(HOOK, Action::Update)]);
    (test, api)
}

#[test]
fn a_rotation_is_sent() {
    let (mut test, api) = made();
    test.apply(&hook("first", "new", ""));
    assert_eq!(api.get().password, "new");
}

#[test]
fn a_rotation_after_an_import_is_sent() {
    let (mut test, api) = imported();
    test.apply(&hook("first", "old", ""));
    test.apply(&hook("first", "new", ""));
    assert_eq!(api.get().password, "new");
}

#[test]
fn the_first_apply_after_an_import_sends_the_configured_value() {
    let (mut test, api) = imported();
    test.apply(&hook("first", "new", ""));
    assert_eq!(api.get().password, "new");
}

#[test]
fn another_update_does_not_record_a_password_that_was_never_sent() {
    let (mut test, api) = imported();
    test.apply(&hook("first", "old", ""));
    test.apply(&hook("second", "new", ""));
    assert_eq!(api.get().password, "new");
}

#[test]
fn going_back_after_a_failed_update_sends_the_old_value_again() {
    let (mut test, api) = made();
    api.get().times_out = true;
    test.apply_fails(&hook("first", "new", r#"token = "t""#), "gateway timeout");
    test.apply(&hook("first", "old", ""));
    let record = api.get();
    assert_eq!((record.password.as_str(), &record.token), ("old", &None));
}

#[test]
fn an_ignored_password_is_not_sent_after_an_import() {
    let (mut test, api) = imported();
    test.apply(&hook("second", "new", "lifecycle { ignore_changes = [auth] }"));
    let record = api.get();
    assert_eq!((record.note.as_str(), record.password.as_str()), ("second", "old"));
}

#[test]
fn ignoring_a_value_after_its_update_failed_does_not_clear_it() {
    let (mut test, api) = made();
    api.get().times_out = true;
    test.apply_fails(&hook("first", "old", r#"token = "t""#), "gateway timeout");
    test.apply(&hook("second", "old", "token = \"t\"\nlifecycle { ignore_changes = [token] }"));
    assert_eq!(api.get().token.as_deref(), Some("t"));
}
