//! Appliances, servers and clusters.

use std::net::Ipv4Addr;
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{Cloud, Result, digits, record};

#[derive(Serialize, Deserialize)]
pub(crate) struct Appliance {
    pub(crate) name: String,
    pub(crate) boot_seconds: f64,
    #[serde(default)]
    pub(crate) fail_boot: bool,
    #[serde(default)]
    pub(crate) status: Status,
    pub(crate) address: Option<Ipv4Addr>,
    /// In seconds since 1970.
    #[serde(default)]
    created_at: f64,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Booting,
    Active,
    Terminated,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Server {
    pub(crate) name: String,
    /// The last action that was asked for.
    pub(crate) desired_power_action: PowerAction,
    pub(crate) power_state: PowerState,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum PowerAction {
    On,
    ForceOff,
    Restart,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PowerState {
    On,
    Off,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Cluster {
    pub(crate) name: String,
    /// The newest first.
    #[serde(default)]
    pub(crate) host: Vec<Host>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Host {
    pub(crate) zone: String,
    pub(crate) name: String,
    pub(crate) role: String,
}

record!(Appliance, "sandbox_appliance", "app");
record!(Server, "sandbox_server", "srv");
record!(Cluster, "sandbox_cluster", "cls");

/// Appliances return an id at once, and boot in their own time.
impl Cloud {
    pub(crate) fn launch_appliance(
        &self,
        key: &str,
        name: String,
        boot_seconds: f64,
        fail_boot: bool,
    ) -> Result<String> {
        let status = Status::Booting;
        let created_at = now();
        self.insert(
            &Appliance { name, boot_seconds, fail_boot, status, address: None, created_at },
            Some(key),
        )
    }

    pub(crate) fn appliance(&self, id: &str) -> Result<Option<Appliance>> {
        let Some(mut appliance) = self.get::<Appliance>(id)? else { return Ok(None) };
        if appliance.status == Status::Booting
            && now() >= appliance.created_at + appliance.boot_seconds
        {
            if appliance.fail_boot {
                appliance.status = Status::Terminated;
                appliance.address = None;
            } else {
                let lease = Sha256::digest(id);
                appliance.status = Status::Active;
                appliance.address = Some(Ipv4Addr::new(10, lease[0], lease[1], lease[2]));
            }
            self.put(id, &appliance)?;
        }
        Ok(Some(appliance))
    }

    /// These take effect only if it is still booting.
    pub(crate) fn set_boot_options(
        &self,
        id: &str,
        boot_seconds: f64,
        fail_boot: bool,
    ) -> Result<()> {
        self.edit(id, |appliance: &mut Appliance| {
            appliance.boot_seconds = boot_seconds;
            appliance.fail_boot = fail_boot;
        })
    }

    pub(crate) fn delete_appliance(&self, id: &str) -> Result<()> {
        self.remove::<Appliance>(id)
    }
}

/// Wall time, plus however far a test has moved tokio's clock ahead of it.
fn now() -> f64 {
    let skipped = tokio::time::Instant::now().into_std().saturating_duration_since(Instant::now());
    (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + skipped).as_secs_f64()
}

/// Servers take an action, and report a state in other words.
impl Cloud {
    pub(crate) fn create_server(&self, name: String, action: PowerAction) -> Result<String> {
        self.insert(
            &Server { name, desired_power_action: action, power_state: after(action) },
            None,
        )
    }

    pub(crate) fn press_power(&self, id: &str, action: PowerAction) -> Result<()> {
        self.edit(id, |server: &mut Server| {
            server.desired_power_action = action;
            server.power_state = after(action);
        })
    }

    pub(crate) fn delete_server(&self, id: &str) -> Result<()> {
        self.remove::<Server>(id)
    }
}

fn after(action: PowerAction) -> PowerState {
    if action == PowerAction::ForceOff { PowerState::Off } else { PowerState::On }
}

/// Clusters name their hosts, choose their roles, and list them in an order of their own.
impl Cloud {
    pub(crate) fn create_cluster(
        &self,
        name: String,
        zones: impl IntoIterator<Item = String>,
    ) -> Result<String> {
        let mut cluster = Cluster { name, host: Vec::new() };
        for zone in zones {
            cluster.add(zone);
        }
        self.insert(&cluster, None)
    }

    pub(crate) fn add_host(&self, id: &str, zone: &str) -> Result<()> {
        self.edit(id, |cluster: &mut Cluster| cluster.add(zone.to_owned()))
    }

    pub(crate) fn remove_host(&self, id: &str, name: &str) -> Result<()> {
        self.edit(id, |cluster: &mut Cluster| {
            cluster.host.retain(|host| host.name != name);
            cluster.elect();
        })
    }

    pub(crate) fn delete_cluster(&self, id: &str) -> Result<()> {
        self.remove::<Cluster>(id)
    }
}

impl Cluster {
    fn add(&mut self, zone: String) {
        let name = format!("host-{}", digits(&Uuid::new_v4().to_string(), 10));
        self.host.insert(0, Host { zone, name, role: "replica".into() });
        self.elect();
    }

    /// The oldest host leads.
    fn elect(&mut self) {
        if let Some(oldest) = self.host.last_mut() {
            oldest.role = "primary".into();
        }
    }
}
