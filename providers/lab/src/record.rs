//! The managed resources.

use std::num::NonZeroUsize;

use trueform::{
    Context, Created, Error, Found, Lifecycle, Listing, Local, Object, Page, Resource, Result,
};
use trueform::{Plan, Planned, Unreadable, WriteOnly};

use crate::Meta;
use crate::store::Store;

/// A record.
#[derive(Resource)]
#[tf(version = 2, upgrade_from(0 = title_to_name, 1 = size_in_mb))]
#[tf(move_from(lab_disk = size_in_mb, random_pet = from_pet))]
pub(crate) struct Record {
    /// A change renames it.
    #[tf(id, pattern = "[a-z0-9-]+")]
    name: String,
    /// Any text.
    note: Option<String>,
    #[tf(deprecated = "Use `note` instead.")]
    label: Option<String>,
    /// How large it is.
    #[tf(default = 1024, range = 1..=65536)]
    size_mb: u32,
    #[tf(block, set)]
    rule: Vec<Rule>,
    /// Only its length is kept.
    #[tf(follows(password_version))]
    password: WriteOnly<Option<String>>,
    password_version: Unreadable<Option<u32>>,
    /// Whether a delete is refused.
    #[tf(default)]
    protected: Local<bool>,
    /// Creating it waits until a token has been renewed this often.
    #[tf(default)]
    await_renewals: Local<usize>,
    /// The length of the password.
    #[tf(output, follows(password_version))]
    password_length: Option<usize>,
    /// The module that made it.
    #[tf(output, stable)]
    made_by: Option<String>,
}

/// An open port.
#[derive(Object)]
pub(crate) struct Rule {
    port: u16,
    #[tf(default = "tcp", one_of = ["tcp", "udp"])]
    protocol: String,
    /// Both in one.
    #[tf(output)]
    summary: String,
}

fn rules(wanted: &[RuleInput]) -> Vec<Rule> {
    let rule = |RuleInput { port, protocol }| Rule {
        summary: format!("{port}/{protocol}"),
        port,
        protocol,
    };
    wanted.iter().rev().cloned().map(rule).collect()
}

impl Lifecycle for Record {
    type Client = Store;

    async fn create(cx: &Context<Store>, want: RecordInput) -> Result<Created<Self>> {
        cx.call(&format!("create {}", want.name))?;
        if let Some(password) = want.password.as_ref().filter(|password| password.contains(' ')) {
            return Err(Error::new(format!("{password:?} has a space")).at(Self::PASSWORD));
        }
        let renewed = || async {
            let renewals = cx.calls()?.matches("renew").count();
            Ok(if renewals >= want.await_renewals { Some(()) } else { None })
        };
        cx.wait_for("renewals", renewed).await?;
        let record = Self {
            name: want.name,
            note: want.note,
            label: want.label,
            size_mb: want.size_mb,
            rule: rules(&want.rule),
            password: WriteOnly::new(),
            password_version: Unreadable::new(),
            protected: Local::new(),
            await_renewals: Local::new(),
            password_length: want.password.map(|password| password.len()),
            made_by: cx.meta::<Meta>()?.map(|meta| meta.module),
        };
        cx.put(&record.name, &record)?;
        cx.set_private("writes", &1);
        Ok(Created::Done(record))
    }

    async fn read(cx: &Context<Store>, name: &RecordId) -> Result<Found<Self>> {
        cx.call(&format!("read {name}"))?;
        Ok(cx.get(name)?.into())
    }

    async fn read_many(cx: &Context<Store>, names: &[RecordId]) -> Result<Vec<Self>> {
        cx.call(&format!("read-many {}", names.len()))?;
        names.iter().filter_map(|name| cx.get(name).transpose()).collect()
    }

    /// The size is written last and by a call of its own, so that an update can fail halfway.
    async fn update(cx: &Context<Store>, name: &RecordId, change: RecordChange) -> Result<()> {
        let writes = cx.private::<u32>("writes")?.unwrap_or(0) + 1;
        cx.call(&format!("update {name} write {writes}"))?;
        cx.set_private("writes", &writes);
        let mut record: Self = cx.get(name)?.ok_or_else(|| Error::new("it is gone"))?;
        if let Some(password) = change.password.changed() {
            record.password_length = password.as_ref().map(String::len);
        }
        let want = change.into_wanted();
        record.name = want.name;
        record.note = want.note;
        record.label = want.label;
        record.rule = rules(&want.rule);
        cx.remove(name)?;
        cx.put(&record.name, &record)?;
        cx.checkpoint(&record.name).await?;
        cx.call("resize")?;
        record.size_mb = want.size_mb;
        cx.put(&record.name, &record)
    }

    async fn delete(cx: &Context<Store>, name: &RecordId) -> Result<()> {
        if cx.stored(Self::PROTECTED) == Some(true) {
            return Err(Error::new("set this to false and apply first").at(Self::PROTECTED));
        }
        cx.call(&format!("delete {name} after {:?} writes", cx.private::<u32>("writes")?))?;
        cx.remove(name)
    }
}

/// Which records to list.
#[derive(Object)]
pub(crate) struct Query {
    /// How their names begin.
    #[tf(default)]
    prefix: String,
}

impl Listing for Record {
    type Query = Query;

    /// Each page has one record, and its name is the cursor.
    async fn list_page(
        cx: &Context<Store>,
        query: Query,
        cursor: Option<String>,
        _: usize,
    ) -> Result<Page<Self>> {
        let after = cursor.unwrap_or_default();
        cx.call(&format!("list after {after:?}"))?;
        let is_wanted = |name: &String| name.starts_with(&query.prefix) && *name > after;
        let next = cx.names()?.into_iter().find(is_wanted);
        let Some(name) = &next else { return Ok(Page { objects: Vec::new(), next }) };
        let released = || async { Ok(if cx.is_held(name) { None } else { Some(()) }) };
        cx.wait_for("the page", released).await?;
        Ok(Page { objects: Vec::from_iter(cx.get(name)?), next })
    }
}

#[derive(Object)]
struct Titled {
    title: String,
}

#[derive(Object)]
struct Named {
    name: String,
}

#[derive(Object)]
struct InGb {
    size_gb: u32,
}

#[derive(Object)]
struct InMb {
    size_mb: u32,
}

#[derive(Object)]
struct Pet {
    id: String,
}

fn title_to_name(old: Titled) -> Result<Named> {
    Ok(Named { name: old.title })
}

fn size_in_mb(old: InGb) -> Result<InMb> {
    Ok(InMb { size_mb: old.size_gb.saturating_mul(1024) })
}

fn from_pet(old: Pet) -> Result<Named> {
    Ok(Named { name: old.id })
}

/// An older view of a record.
#[derive(Resource)]
#[tf(deprecated = "Use `lab_record`, with a `moved` block.")]
pub(crate) struct Disk {
    #[tf(id)]
    name: String,
    #[tf(range = 1..=64)]
    size_gb: u32,
}

impl Lifecycle for Disk {
    type Client = Store;

    const IMPORT_DOC: &str = "`#1` is the first disk in the order of their names.";

    async fn resolve_import(cx: &Context<Store>, text: &str) -> Result<Option<DiskId>> {
        let Some(number) = text.strip_prefix('#') else { return Ok(None) };
        let name = cx.names()?.into_iter().nth(number.parse::<NonZeroUsize>()?.get() - 1);
        name.map(Some).ok_or_else(|| Error::new("there are not that many disks"))
    }

    async fn review_plan(cx: &Context<Store>, plan: Plan<'_, Self>) -> Result<()> {
        let size = plan.at(Self::SIZE_GB);
        match (size.wanted(), cx.quota_gb()?) {
            (Planned::Known(wanted), Some(quota)) if wanted > quota => {
                Err(size.error(format!("exceeds the quota of {quota}")))
            }
            _ => Ok(()),
        }
    }

    async fn create(cx: &Context<Store>, want: DiskInput) -> Result<Created<Self>> {
        let record =
            format!(r#"{{"name":{:?},"size_mb":{},"rule":[]}}"#, want.name, want.size_gb * 1024);
        cx.put(&want.name, &trueform::Value::from_json(&record)?)?;
        Ok(Created::Accepted(want.name))
    }

    async fn read(cx: &Context<Store>, name: &DiskId) -> Result<Found<Self>> {
        let found = cx.get::<InMb>(name)?;
        Ok(found.map(|record| Self { name: name.clone(), size_gb: record.size_mb / 1024 }).into())
    }

    async fn delete(cx: &Context<Store>, name: &DiskId) -> Result<()> {
        cx.remove(name)
    }
}
