//! One resource, moved through random configurations, imports, failed updates and ignored arguments,
//! with random parts unknown.
//!
//! The driver checks each plan and result against the contract. After each step the API's own record
//! must be as configured, the state must have every key that the API showed once, and a plan must be
//! empty. `TRUEFORM_SEEDS` sets how many histories are tried.

mod configs;
mod fleet;

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value as Json, json};
use trueform::Data;
use trueform_contract::check_result;

use self::fleet::{Cloud, Fault, Fleet};
use crate::driver::{Driver, decode};
use crate::mock::Shared;

const STEPS: usize = 10;

#[tokio::test(start_paused = true)]
async fn every_history_obeys_the_contract_and_leaves_the_api_as_configured() {
    let seeds = std::env::var("TRUEFORM_SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let mut failed = Vec::new();
    for seed in 0..seeds {
        if tokio::spawn(play(seed)).await.is_err() {
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
}

async fn play(seed: u64) {
    let cloud = Shared::<Cloud>::new();
    let mut history = History {
        driver: Driver::new(cloud.provider().resource::<Fleet>()).await,
        cloud,
        rng: Rng::with_seed(seed),
        config: Json::Null,
        written: None,
        unknowable: BTreeSet::new(),
        forgotten_keys: BTreeSet::new(),
        log: format!("seed {seed}"),
    };
    for step in 0..STEPS {
        let next = history.next_config().await;
        match history.rng.u8(..6) {
            0 if step > 0 => history.import_and_apply(next).await,
            1 if step > 0 => history.fail_and_apply(next).await,
            2 if step > 0 => history.edit_but_ignore_one(next).await,
            _ => history.edit(next).await,
        }
    }
}

struct History {
    driver: Driver,
    cloud: Shared<Cloud>,
    rng: Rng,
    /// What was last applied.
    config: Json,
    /// What the next update is given, if that is not what it was planned from.
    written: Option<Json>,
    /// Fields whose value at the API no provider could know, because of an import.
    unknowable: BTreeSet<&'static str>,
    /// Keys that were shown before an import.
    forgotten_keys: BTreeSet<String>,
    log: String,
}

/// Tells how a history that failed had gone.
impl Drop for History {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.log);
        }
    }
}

impl History {
    async fn next_config(&mut self) -> Json {
        loop {
            let next = match self.config {
                Json::Null => configs::fleet(&mut self.rng),
                _ => configs::edit(&mut self.rng, &self.config),
            };
            let errors = self.driver.validate(next.clone()).await;
            if errors.is_empty() {
                return next;
            }
            assert!(errors.iter().all(|error| error.contains("mean the same")), "{errors:?}");
        }
    }

    async fn edit(&mut self, next: Json) {
        if !self.config.is_null() {
            let old = &self.config;
            let new = &next;
            let shrinks = new["quota"].as_u64() < old["quota"].as_u64();
            let replaces = is_another_fleet(old, new) || new["seed"] != old["seed"] || shrinks;
            self.check_replacement(&next, replaces).await;
        }
        let obscured =
            if self.rng.bool() { configs::obscure(&mut self.rng, &next, "") } else { next.clone() };
        self.apply(&obscured, next).await;
    }

    /// Edits as under `ignore_changes`, where only the apply is given the ignored argument.
    async fn edit_but_ignore_one(&mut self, written: Json) {
        let names = ["name", "limit", "ports", "node", "rule", "steps", "pools", "boot", "token"];
        let ignored = self.rng.choice(names).unwrap();
        self.log += &format!("\n  ignore {ignored} = {}", written[ignored]);
        let mut next = written.clone();
        next[ignored] = self.config[ignored].clone();
        self.written = Some(written);
        self.edit(next).await;
    }

    /// Imports, and then applies either the configuration that the fleet has or `other`.
    async fn import_and_apply(&mut self, other: Json) {
        self.log += "\n  import";
        self.driver.import("x").await.unwrap();
        self.forgotten_keys.extend(self.cloud.get().keys.values().cloned());
        // The server's choice cannot be told from the user's.
        self.unknowable.extend(["limit", "iops"]);
        let next = if self.rng.bool() { self.config.clone() } else { other };
        if next != self.config {
            // These may have been removed unseen, or be past sending.
            self.unknowable.extend(["token", "disk password", "seed", "api_key"]);
        }
        self.check_replacement(&next, is_another_fleet(&self.config, &next)).await;
        self.apply(&next.clone(), next).await;
    }

    /// Has an update to `other` fail, and then either tries again or goes back.
    async fn fail_and_apply(&mut self, other: Json) {
        let fault = self.rng.choice([Fault::BeforeSecrets, Fault::AtTheEnd]);
        if !self.driver.plan(other.clone()).await.1.is_empty() {
            return self.edit(other).await;
        }
        self.log += &format!("\n  {fault:?} in {other}");
        self.cloud.get().fault = fault;
        let result = self.driver.apply(other.clone()).await;
        if self.cloud.get().fault.take().is_some() {
            result.unwrap();
            return self.apply(&other.clone(), other).await;
        }
        assert!(result.unwrap_err().contains("the API gave up"));
        self.driver.refresh().await.unwrap();
        let next = if self.rng.bool() { self.config.clone() } else { other };
        self.check_replacement(&next, false).await;
        self.apply(&next.clone(), next).await;
    }

    async fn check_replacement(&mut self, next: &Json, replaces: bool) {
        let causes = self.driver.plan(next.clone()).await.1;
        assert_eq!(!causes.is_empty(), replaces, "the wrong replacement: {causes:?} for {next}");
    }

    /// Plans with unknowns and again without, as an engine does, and applies the second plan.
    async fn apply(&mut self, obscured: &Json, config: Json) {
        let driver = &mut self.driver;
        self.log += &format!("\n  state {}\n  first {obscured}\n  then  {config}", driver.state());
        let obscured = decode(&driver.block, obscured);
        let known = decode(&driver.block, &config);
        let mut first = driver.plan_raw(&obscured).await.unwrap();
        if !first.requires_replace.is_empty() {
            driver.destroy().await.unwrap();
            self.unknowable.clear();
            self.written = None;
            first = driver.plan_raw(&obscured).await.unwrap();
        }
        let second = driver.plan_raw(&known).await.unwrap();
        let violations = check_result(&driver.block, &first.object.value, &second.object.value);
        assert!(violations.is_empty(), "the second plan contradicts the first: {violations:?}");
        assert!(second.requires_replace.is_empty(), "only the second plan replaces");
        let written = self.written.take().map_or(known, |it| decode(&driver.block, &it));
        driver.apply_raw(&written, second.object).await.unwrap();

        let applied = driver.state();
        assert_eq!(
            driver.plan(config.clone()).await,
            (applied.clone(), vec![]),
            "before a refresh"
        );
        driver.refresh().await.unwrap();
        assert_eq!(driver.state(), applied, "the refresh found drift");
        assert_eq!(driver.plan(config.clone()).await, (applied, vec![]));
        self.config = config;
        self.check_record();
        self.check_keys();
    }

    fn check_record(&self) {
        let record = self.cloud.get().record.as_ref().unwrap().to_value().to_string();
        let record = self.canonical(&serde_json::from_str(&record).unwrap(), "");
        let mut config = self.config.clone();
        // A set holds equal elements once.
        let mut rules = BTreeSet::new();
        config["rule"].as_array_mut().unwrap().retain(|rule| rules.insert(rule.to_string()));
        for (name, configured) in self.canonical(&config, "").as_object().unwrap() {
            assert_eq!(record[name], *configured, "the API's {name} is not as configured");
        }
    }

    fn check_keys(&self) {
        let state = self.driver.state();
        let pools = state["pools"].as_object().into_iter().flat_map(|pools| pools.values());
        let nodes = state["node"].as_array().unwrap().iter().chain(pools);
        let held = nodes.map(|node| (node["name"].as_str().unwrap(), &node["key"]));
        let own = [("signing", &state["signing_key"]), ("access", &state["access"]["key"])];
        for (owner, held) in held.chain(own) {
            let key = self.cloud.get().keys[owner].clone();
            let is_excused = held.is_null() && self.forgotten_keys.contains(&key);
            assert!(
                *held == key || is_excused,
                "the state's key is not the API's: {owner} has {held}"
            );
        }
    }

    /// What the API makes of the `value` of the field `name`, leaving out what is unknowable.
    fn canonical(&self, value: &Json, name: &str) -> Json {
        match (name, value) {
            _ if self.unknowable.contains(name) => Json::Null,
            ("extra" | "auth", _) => value.clone(),
            ("password", _) if self.unknowable.contains("disk password") => Json::Null,
            ("name" | "zone" | "kind", Json::String(text)) => text.to_lowercase().into(),
            ("region", Json::Null) => json!("eu"),
            ("gb", Json::Null) => json!(10),
            ("limit", _) if value.is_null() || *value == -1 => json!(1000),
            ("cores", _) if value.is_null() || *value == 0 => json!(2),
            ("ports" | "steps" | "disks", Json::Null) => json!([]),
            ("pools", Json::Null) => json!({}),
            (_, Json::Object(members)) => {
                members.iter().map(|(key, it)| (key.clone(), self.canonical(it, key))).collect()
            }
            (_, Json::Array(items)) => {
                let mut items: Vec<_> = items.iter().map(|it| self.canonical(it, "")).collect();
                if name != "steps" {
                    items.sort_by_key(Json::to_string);
                }
                items.into()
            }
            _ => value.clone(),
        }
    }
}

/// Whether two configurations differ in something that a read shows and no update can change.
fn is_another_fleet(old: &Json, new: &Json) -> bool {
    let is_us = |config: &Json| config["region"] == "us";
    is_us(old) != is_us(new) || old["auth"].is_null() != new["auth"].is_null()
}
