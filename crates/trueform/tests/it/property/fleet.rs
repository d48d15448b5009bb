//! A resource with every kind of field, and an API that knows only what it has been sent.

use std::collections::BTreeMap;

use fastrand::Rng;
use trueform::{Change, Context, Created, Error, Found, Lifecycle, Object, Resource, Result};
use trueform::{Secret, Unreadable, Value, WriteOnly};

use crate::mock::Shared;

#[derive(Resource)]
pub(super) struct Fleet {
    #[tf(output, id)]
    id: String,
    #[tf(ignore_case)]
    name: String,
    #[tf(replace, default = "eu")]
    region: String,
    #[tf(server_default, sentinel = -1)]
    limit: i64,
    #[tf(unordered)]
    ports: Option<Vec<u16>>,
    extra: Option<Value>,
    #[tf(block, key = zone)]
    node: Vec<Node>,
    #[tf(block, set)]
    rule: Vec<Disk>,
    #[tf(ordered)]
    steps: Option<Vec<Disk>>,
    pools: Option<BTreeMap<String, Node>>,
    boot: Option<Disk>,
    token: Unreadable<Option<Secret<String>>>,
    #[tf(replace)]
    seed: Unreadable<Option<String>>,
    #[tf(replace_if = |old, new| new < old)]
    quota: Unreadable<u8>,
    #[tf(replace_if = |old, new| old.is_some() != new.is_some())]
    auth: Option<Auth>,
    generation: u8,
    #[tf(follows(generation))]
    api_key: WriteOnly<String>,
    #[tf(output, once, follows(generation))]
    signing_key: Option<String>,
    #[tf(output)]
    access: Access,
    #[tf(output)]
    version: u32,
}

#[derive(Object)]
pub(super) struct Auth {
    user: String,
    password: Unreadable<Secret<String>>,
}

#[derive(Object)]
pub(super) struct Access {
    version: u32,
    #[tf(output, once)]
    key: Option<String>,
}

#[derive(Object)]
pub(super) struct Node {
    #[tf(ignore_case)]
    zone: String,
    #[tf(server_default = 2, sentinel = 0)]
    cores: u8,
    #[tf(unordered, default)]
    disks: Vec<Disk>,
    #[tf(output, stable)]
    name: String,
    #[tf(output, follows(cores))]
    load: u8,
    #[tf(output, once)]
    key: Option<String>,
}

#[derive(Object)]
pub(super) struct Disk {
    #[tf(ignore_case)]
    kind: String,
    #[tf(default = 10)]
    gb: u32,
    #[tf(server_default)]
    iops: u32,
    password: Unreadable<Option<String>>,
    #[tf(output, predict = double(gb))]
    price: u32,
    #[tf(output)]
    version: u32,
}

fn double(gb: u32) -> u32 {
    gb * 2
}

/// Where an update fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    BeforeSecrets,
    AtTheEnd,
}

/// It lower-cases, fills in, shuffles, and turns null into empty.
#[derive(Default)]
pub(super) struct Cloud {
    /// What the fleet has been sent.
    pub(super) record: Option<FleetInput>,
    /// The keys that work, by what they belong to: a node's name, "signing" or "access".
    pub(super) keys: BTreeMap<String, String>,
    pub(super) fault: Option<Fault>,
    /// The name of each of the record's nodes.
    node_names: Vec<String>,
    /// The keys that the reply to the write in progress shows.
    fresh: BTreeMap<String, String>,
    writes: u32,
    serial: u32,
}

impl Cloud {
    fn issue_key(&mut self, owner: &str) {
        self.serial += 1;
        self.keys.insert(owner.to_owned(), format!("k{}", self.serial));
        self.fresh.insert(owner.to_owned(), format!("k{}", self.serial));
    }

    fn add_node(&mut self) {
        let name = format!("n{}", self.serial);
        self.issue_key(&name);
        self.node_names.push(name);
    }

    fn position(&self, node: &Node) -> usize {
        self.node_names.iter().position(|name| *name == node.name).unwrap()
    }

    fn shuffled<T>(&self, mut items: Vec<T>) -> Vec<T> {
        Rng::with_seed(self.writes.into()).shuffle(&mut items);
        items
    }

    fn disk(&self, sent: &DiskInput) -> Disk {
        Disk {
            kind: sent.kind.to_lowercase(),
            gb: sent.gb,
            iops: sent.iops.unwrap_or(100),
            password: Unreadable::new(),
            price: double(sent.gb),
            version: self.writes,
        }
    }

    fn disks(&self, sent: &[DiskInput]) -> Vec<Disk> {
        sent.iter().map(|disk| self.disk(disk)).collect()
    }

    fn node(&self, sent: &NodeInput, name: &str) -> Node {
        let cores = sent.cores.unwrap_or(2);
        Node {
            zone: sent.zone.to_lowercase(),
            cores,
            disks: self.shuffled(self.disks(&sent.disks)),
            name: name.to_owned(),
            load: cores + 1,
            key: self.fresh.get(name).cloned(),
        }
    }

    fn show(&self) -> Option<Fleet> {
        let sent = self.record.clone()?;
        let nodes = sent.node.iter().zip(&self.node_names).map(|(it, name)| self.node(it, name));
        let pools = sent.pools.iter().flatten().map(|(key, it)| (key.clone(), self.node(it, key)));
        Some(Fleet {
            id: "x".into(),
            name: sent.name.to_lowercase(),
            region: sent.region,
            limit: sent.limit.unwrap_or(1000),
            ports: Some(self.shuffled(sent.ports.unwrap_or_default())),
            extra: sent.extra,
            node: self.shuffled(nodes.collect()),
            rule: self.shuffled(self.disks(&sent.rule)),
            steps: Some(self.disks(&sent.steps.unwrap_or_default())),
            pools: Some(pools.collect()),
            boot: sent.boot.map(|boot| self.disk(&boot)),
            token: Unreadable::new(),
            seed: Unreadable::new(),
            quota: Unreadable::new(),
            auth: sent.auth.map(|auth| Auth { user: auth.user, password: Unreadable::new() }),
            generation: sent.generation,
            api_key: WriteOnly::new(),
            signing_key: self.fresh.get("signing").cloned(),
            access: Access { version: self.writes, key: self.fresh.get("access").cloned() },
            version: self.writes,
        })
    }

    /// Ends a write, and returns the one reply that shows its keys.
    fn commit(&mut self, record: FleetInput) -> Fleet {
        let old_pools = self.record.take().and_then(|old| old.pools).unwrap_or_default();
        for pool in record.pools.iter().flat_map(BTreeMap::keys) {
            if !old_pools.contains_key(pool) {
                self.issue_key(pool);
            }
        }
        self.record = Some(record);
        self.writes += 1;
        let reply = self.show().unwrap();
        self.fresh.clear();
        reply
    }

    /// Takes only what `change` says has changed. A `replace` field is never taken.
    fn update(&mut self, change: &FleetChange, fault: Option<Fault>) -> Fleet {
        let mut record = self.record.clone().unwrap();
        patch(&mut record.name, &change.name);
        patch(&mut record.limit, &change.limit);
        patch(&mut record.ports, &change.ports);
        patch(&mut record.extra, &change.extra);
        patch(&mut record.rule, &change.rule);
        patch(&mut record.steps, &change.steps);
        patch(&mut record.pools, &change.pools);
        patch(&mut record.boot, &change.boot);
        patch(&mut record.generation, &change.generation);
        if Some(record.generation) != self.record.as_ref().map(|old| old.generation) {
            self.issue_key("signing");
        }
        for old in change.node.removed() {
            let at = self.position(old);
            record.node.remove(at);
            self.node_names.remove(at);
        }
        for (old, want) in change.node.altered() {
            record.node[self.position(old)] = want.clone();
        }
        for want in change.node.added() {
            record.node.push(want.clone());
            self.add_node();
        }
        if fault != Some(Fault::BeforeSecrets) {
            patch(&mut record.token, &change.token);
            patch(&mut record.quota, &change.quota);
            patch(&mut record.auth, &change.auth);
            patch(&mut record.api_key, &change.api_key);
        }
        self.commit(record)
    }
}

fn patch<T, I: Clone>(held: &mut I, change: &Change<T, I>) {
    if let Some(wanted) = change.changed() {
        held.clone_from(wanted);
    }
}

impl Lifecycle for Fleet {
    type Client = Shared<Cloud>;

    async fn create(cx: &Context<Self::Client>, want: FleetInput) -> Result<Created<Self>> {
        let mut cloud = cx.get();
        cloud.issue_key("signing");
        cloud.issue_key("access");
        want.node.iter().for_each(|_| cloud.add_node());
        Ok(Created::Started(cloud.commit(want)))
    }

    async fn read(cx: &Context<Self::Client>, _: &FleetId) -> Result<Found<Self>> {
        Ok(cx.get().show().into())
    }

    async fn update(cx: &Context<Self::Client>, _: &FleetId, change: FleetChange) -> Result<()> {
        let fault = cx.get().fault.take();
        let reply = cx.get().update(&change, fault);
        Context::keep_once(cx, &reply).await?;
        fault.map_or(Ok(()), |_| Err(Error::new("the API gave up")))
    }

    async fn delete(cx: &Context<Self::Client>, _: &FleetId) -> Result<()> {
        let mut cloud = cx.get();
        *cloud = Cloud { serial: cloud.serial, ..Cloud::default() };
        Ok(())
    }
}
