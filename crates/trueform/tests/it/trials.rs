//! Three awkward resources, which the API was designed to make short: a role, a grant and a token.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::json;
use trueform::{Context, Created, Error, Found, Lifecycle, Resource, Result, Secret, Unreadable};

use crate::driver::{Driver, assert_fails};
use crate::mock::Shared;

type Db = Shared<Database>;

#[derive(Default)]
struct Database {
    roles: BTreeMap<String, (String, BTreeSet<String>)>,
    grants: BTreeMap<(String, String), BTreeSet<String>>,
    granting: bool,
    skips_checkpoint: bool,
    tokens: BTreeMap<(String, u32), (String, Option<String>)>,
    log: Vec<String>,
}

impl Database {
    fn set_password(&mut self, role: &str, password: &str) -> Result<()> {
        if password.len() < 6 {
            return Err(Error::new(format!("'{password}' is too short")).at(Role::PASSWORD));
        }
        self.roles.entry(role.to_owned()).or_default().0 = password.to_owned();
        Ok(())
    }
}

#[derive(Resource)]
struct Role {
    #[tf(id)]
    name: String,
    password: Unreadable<Secret<String>>,
    #[tf(default)]
    member_of: BTreeSet<String>,
}

impl Lifecycle for Role {
    type Client = Db;

    async fn create(cx: &Context<Db>, want: RoleInput) -> Result<Created<Self>> {
        cx.get().roles.insert(want.name.clone(), (String::new(), want.member_of));
        cx.checkpoint(&want.name).await?;
        cx.get().set_password(&want.name, want.password.expose())?;
        Ok(Created::Accepted(want.name))
    }

    async fn read(cx: &Context<Db>, name: &RoleId) -> Result<Found<Self>> {
        let Some((_, member_of)) = cx.get().roles.get(name).cloned() else {
            return Ok(Found::Gone);
        };
        Ok(Found::Ready(Self { name: name.clone(), password: Unreadable::new(), member_of }))
    }

    async fn update(cx: &Context<Db>, old: &RoleId, change: RoleChange) -> Result<()> {
        let name = change.name.wanted();
        if change.name.changed().is_some() {
            if cx.get().roles.contains_key(name) {
                return Err(Error::new("the name is taken"));
            }
            let role = cx.get().roles.remove(old).unwrap();
            cx.get().roles.insert(name.clone(), role);
            if !cx.get().skips_checkpoint {
                cx.checkpoint(name).await?;
            }
        }
        let mut db = cx.get();
        db.log.extend(change.member_of.added().map(|group| format!("grant {group}")));
        db.log.extend(change.member_of.removed().map(|group| format!("revoke {group}")));
        db.roles.get_mut(name).unwrap().1 = change.member_of.into_wanted();
        change
            .password
            .changed()
            .map_or(Ok(()), |password| db.set_password(name, password.expose()))
    }

    async fn delete(cx: &Context<Db>, name: &RoleId) -> Result<()> {
        cx.get().roles.remove(name);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_rename_survives_a_later_failure_which_hides_no_pending_change() {
    let db = Db::new();
    let mut role = Driver::new(db.provider().resource::<Role>()).await;
    role.converge(json!({ "name": "ann", "password": "first-secret", "member_of": ["a", "b"] }))
        .await;
    let edit = json!({ "name": "anna", "password": "abcde", "member_of": ["b", "c"] });
    assert_fails(role.apply(edit).await, &["password: '(sensitive value)' is too short"]);
    assert_eq!(
        role.state(),
        json!({ "name": "anna", "password": "first-secret", "member_of": ["b", "c"] })
    );
    role.converge(json!({ "name": "anna", "password": "second-secret", "member_of": ["b", "c"] }))
        .await;
    assert_eq!(db.get().roles["anna"].0, "second-secret");
    assert_eq!(db.get().log, ["grant c", "revoke a"]);
}

#[tokio::test(start_paused = true)]
async fn a_rename_survives_a_later_failure_without_a_checkpoint() {
    let db = Db::new();
    db.get().skips_checkpoint = true;
    let mut role = Driver::new(db.provider().resource::<Role>()).await;
    role.converge(json!({ "name": "ann", "password": "first-secret" })).await;
    assert_fails(role.apply(json!({ "name": "anna", "password": "abcde" })).await, &["too short"]);
    role.refresh().await.unwrap();
    assert_eq!(role.state()["name"], "anna");
}

#[tokio::test(start_paused = true)]
async fn a_failed_rename_does_not_take_over_the_object_that_has_the_name() {
    let db = Db::new();
    let mut role = Driver::new(db.provider().resource::<Role>()).await;
    role.converge(json!({ "name": "ann", "password": "first-secret" })).await;
    db.get().roles = [("bob".into(), Default::default())].into();
    assert_fails(
        role.apply(json!({ "name": "bob", "password": "first-secret" })).await,
        &["taken"],
    );
    assert_eq!(role.state()["name"], "ann");
}

#[tokio::test(start_paused = true)]
async fn a_create_that_fails_after_its_checkpoint_is_saved_and_can_be_finished() {
    let db = Db::new();
    let mut role = Driver::new(db.provider().resource::<Role>()).await;
    assert_fails(
        role.apply(json!({ "name": "ann", "password": "abcde" })).await,
        &["too short", "untaint"],
    );
    role.refresh().await.unwrap();
    assert_eq!(role.state(), json!({ "name": "ann", "password": null, "member_of": [] }));
    role.converge(json!({ "name": "ann", "password": "long-enough" })).await;
    assert_eq!(db.get().roles["ann"].0, "long-enough");
}

#[derive(Resource)]
#[tf(import = "{role}@{schema}")]
struct Grant {
    #[tf(id)]
    schema: String,
    #[tf(id)]
    role: String,
    privileges: BTreeSet<String>,
    reason: Unreadable<Option<String>>,
}

impl Lifecycle for Grant {
    type Client = Db;

    async fn create(cx: &Context<Db>, want: GrantInput) -> Result<Created<Self>> {
        let _lock = cx.lock(&want.schema).await;
        assert!(!std::mem::replace(&mut cx.get().granting, true), "tuple concurrently updated");
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut db = cx.get();
        db.granting = false;
        db.log.push("grant".into());
        db.grants.insert((want.schema.clone(), want.role.clone()), want.privileges);
        Ok(Created::Accepted(GrantId { schema: want.schema, role: want.role }))
    }

    async fn read(cx: &Context<Db>, id: &GrantId) -> Result<Found<Self>> {
        let GrantId { schema, role } = id.clone();
        let privileges = cx.get().grants.get(&(schema.clone(), role.clone())).cloned();
        Ok(privileges
            .map(|privileges| Self { schema, role, privileges, reason: Unreadable::new() })
            .into())
    }

    async fn delete(cx: &Context<Db>, id: &GrantId) -> Result<()> {
        let _lock = cx.lock(&id.schema).await;
        cx.get().grants.remove(&(id.schema.clone(), id.role.clone()));
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn grants_take_turns_and_any_change_replaces_one() {
    let db = Db::new();
    let mut grant = Driver::new(db.provider().resource::<Grant>()).await;
    let config = |role: &str, privilege: &str| json!({ "schema": "app", "role": role, "privileges": [privilege] });
    let siblings = (0..20).map(|n| {
        let mut sibling = grant.clone();
        let config = config(&format!("r{n}"), "read");
        tokio::spawn(async move { sibling.apply(config).await })
    });
    for sibling in siblings.collect::<Vec<_>>() {
        sibling.await.unwrap().unwrap();
    }
    assert_fails(grant.import("r7").await, &["not of the form {role}@{schema}"]);
    grant.import("r7@app").await.unwrap();
    assert_eq!(grant.plan(config("r7", "read")).await, (grant.state(), vec![]));
    assert_eq!(grant.plan(config("r7", "write")).await.1, ["privileges"]);
}

#[tokio::test(start_paused = true)]
async fn after_an_import_an_unreadable_input_is_adopted_once_and_then_replaces() {
    let db = Db::new();
    let mut grant = Driver::new(db.provider().resource::<Grant>()).await;
    let config = |reason| json!({ "schema": "app", "role": "ann", "privileges": ["read"], "reason": reason });
    grant.converge(config("audit")).await;
    grant.import("ann@app").await.unwrap();
    grant.converge(config("audit")).await;
    assert_eq!(db.get().log.len(), 1);
    assert_eq!(grant.plan(config("other")).await.1, ["reason"]);
}

#[derive(Resource)]
struct Token {
    #[tf(id, replace)]
    account: String,
    #[tf(output, id)]
    number: u32,
    name: String,
    scope: Option<String>,
    #[tf(output, once)]
    secret: Option<Secret<String>>,
}

impl Lifecycle for Token {
    type Client = Db;

    async fn create(cx: &Context<Db>, want: TokenInput) -> Result<Created<Self>> {
        let TokenInput { account, name, scope } = want;
        cx.get().tokens.insert((account.clone(), 7), (name.clone(), scope.clone()));
        let secret = Some(Secret::new("shown-once".into()));
        Ok(Created::Started(Self { account, number: 7, name, scope, secret }))
    }

    async fn read(cx: &Context<Db>, id: &TokenId) -> Result<Found<Self>> {
        let TokenId { account, number } = id.clone();
        let found = cx.get().tokens.get(&(account.clone(), number)).cloned();
        Ok(found.map(|(name, scope)| Self { account, number, name, scope, secret: None }).into())
    }

    async fn update(cx: &Context<Db>, id: &TokenId, change: TokenChange) -> Result<()> {
        let mut db = cx.get();
        db.log.push(format!("PATCH {:?} {:?}", change.name.changed(), change.scope.changed()));
        let TokenInput { name, scope, .. } = change.into_wanted();
        db.tokens.insert((id.account.clone(), id.number), (name, scope));
        Ok(())
    }

    async fn delete(cx: &Context<Db>, id: &TokenId) -> Result<()> {
        cx.get().tokens.remove(&(id.account.clone(), id.number));
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_keeps_its_secret_and_patches_only_what_changed() {
    let db = Db::new();
    let mut token = Driver::new(db.provider().resource::<Token>()).await;
    token.converge(json!({ "account": "acme", "name": "ci", "scope": "read" })).await;
    token.converge(json!({ "account": "acme", "name": "cd", "scope": "read" })).await;
    let config = json!({ "account": "acme", "name": "cd" });
    token.converge(config.clone()).await;
    assert_eq!(token.state()["secret"], "shown-once");
    assert_eq!(db.get().log, ["PATCH Some(\"cd\") None", "PATCH None Some(None)"]);

    assert_fails(token.import("acme/-1").await, &["number: must be a whole number"]);
    token.import("acme/7").await.unwrap();
    assert!(token.state()["secret"].is_null());
    assert_eq!(token.plan(config).await.0, token.state());
}
