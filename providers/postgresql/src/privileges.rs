//! What grants and default privileges share: which privileges there are, and how what a role holds
//! is compared with what it should.

use std::collections::{BTreeMap, BTreeSet};

use tokio_postgres::Row;
use trueform::{Enum, Result};

use self::Privilege::{
    All, Connect, Create, Delete, Execute, Insert, Maintain, References, Select,
};
use self::Privilege::{Temporary, Trigger, Truncate, Update, Usage};
use crate::session::Session;
use crate::sql::{Name, demand};

/// The grantee that stands for everyone. The server knows it also in quotes.
const PUBLIC: &str = "public";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Enum)]
#[tf(rename_all = "UPPERCASE")]
pub(crate) enum Privilege {
    All,
    Select,
    Insert,
    Update,
    Delete,
    Truncate,
    References,
    Trigger,
    Maintain,
    Create,
    Connect,
    Temporary,
    Execute,
    Usage,
}

pub(crate) type Privileges = BTreeSet<Privilege>;

/// The privileges that one kind of object has.
#[derive(Clone, Copy)]
pub(crate) struct Possible(&'static [Privilege]);

impl Possible {
    pub(crate) const DATABASE: Self = Self(&[Create, Connect, Temporary]);
    pub(crate) const SCHEMA: Self = Self(&[Create, Usage]);
    pub(crate) const TABLE: Self =
        Self(&[Select, Insert, Update, Delete, Truncate, References, Trigger, Maintain]);
    pub(crate) const COLUMN: Self = Self(&[Select, Insert, Update, References]);
    pub(crate) const SEQUENCE: Self = Self(&[Select, Update, Usage]);
    pub(crate) const ROUTINE: Self = Self(&[Execute]);
    pub(crate) const USAGE: Self = Self(&[Usage]);

    pub(crate) fn admit(self, privileges: &Privileges) -> Result<()> {
        let names: Vec<_> = self.0.iter().map(Enum::as_str).collect();
        let fit =
            privileges.iter().all(|privilege| *privilege == All || self.0.contains(privilege));
        demand(fit, &format!("this `object_type` has only {} and ALL", names.join(", ")))
    }

    /// `privileges` with what this server means by `ALL` in place of that.
    pub(crate) fn expand(self, privileges: &Privileges, session: &Session) -> Privileges {
        let exists = |privilege: &Privilege| *privilege != Maintain || session.version >= 17;
        let all = self.0.iter().copied().filter(exists);
        if privileges.contains(&All) { all.collect() } else { privileges.clone() }
    }
}

/// `ALL` for a list that can only mean that. What the others mean depends on the kind of object or on
/// the server's version, and is left to [`Summary::found`].
pub(crate) fn abbreviated(privileges: &Privileges) -> Privileges {
    let unmistakable = [
        Possible::DATABASE,
        Possible::SCHEMA,
        Possible::TABLE,
        Possible::SEQUENCE,
        Possible::ROUTINE,
    ];
    let is_whole =
        |Possible(all): Possible| *privileges == Privileges::from_iter(all.iter().copied());
    if privileges.contains(&All) || unmistakable.into_iter().any(is_whole) {
        [All].into()
    } else {
        privileges.clone()
    }
}

pub(crate) fn may_pass_on(with_grant_option: bool, role: &Name) -> Result<()> {
    demand(!with_grant_option || role.text() != PUBLIC, "cannot be given to `public`")
}

/// The grantee as access lists name it, if it exists.
pub(crate) async fn grantee_oid(session: &Session, role: &Name) -> Result<Option<u32>> {
    if role.text() == PUBLIC {
        return Ok(Some(0));
    }
    let row =
        session.query_opt("SELECT oid FROM pg_roles WHERE rolname = $1", &[&role.text()]).await?;
    Ok(row.map(|row| row.try_get(0)).transpose()?)
}

/// What one role has on one object, and whether it may pass each on.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Held(BTreeMap<Privilege, bool>);

impl Held {
    pub(crate) fn new(privileges: &Privileges, grantable: bool) -> Self {
        Self(privileges.iter().map(|&privilege| (privilege, grantable)).collect())
    }

    /// Takes in a row of `aclexplode`, which is null after an outer join that found none.
    pub(crate) fn add(&mut self, row: &Row) -> Result<()> {
        let name: Option<&str> = row.try_get("privilege_type")?;
        // A privilege of a later server is none of our business.
        if let Some(privilege) = name.and_then(|name| Privilege::parse(name).ok()) {
            *self.0.entry(privilege).or_default() |= row.try_get::<_, bool>("is_grantable")?;
        }
        Ok(())
    }

    pub(crate) fn keep_only(&mut self, privileges: &Privileges) {
        self.0.retain(|privilege, _| privileges.contains(privilege));
    }

    /// The least that turns this into `wanted`, so that what stays is never lost for a moment.
    pub(crate) fn steps_to(&self, wanted: &Self) -> impl Iterator<Item = (Step, Privilege)> {
        let excess = self.0.keys().filter(|privilege| !wanted.0.contains_key(privilege));
        let others = wanted.0.iter().filter_map(|(privilege, grantable)| {
            let step = match (self.0.get(privilege), grantable) {
                (None, false) => Step::Grant,
                (None | Some(false), true) => Step::GrantWithOption,
                (Some(true), false) => Step::RevokeOption,
                _ => return None,
            };
            Some((step, *privilege))
        });
        excess.map(|privilege| (Step::Revoke, *privilege)).chain(others)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Revoke,
    RevokeOption,
    Grant,
    GrantWithOption,
}

impl Step {
    /// `what` is such as `SELECT ON TABLE t`.
    pub(crate) fn statement(self, what: &str, role: &Name) -> String {
        match self {
            Self::Revoke => format!("REVOKE {what} FROM {role}"),
            Self::RevokeOption => format!("REVOKE GRANT OPTION FOR {what} FROM {role}"),
            Self::Grant => format!("GRANT {what} TO {role}"),
            Self::GrantWithOption => format!("GRANT {what} TO {role} WITH GRANT OPTION"),
        }
    }
}

/// What a role has on several objects, as a resource's attributes.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) privileges: Privileges,
    pub(crate) grantable: bool,
    pub(crate) consistent: bool,
}

impl Summary {
    /// What all of `held` have in common, spelt as this expected summary is if that means the same.
    /// There is none if privileges were expected and every one is gone.
    pub(crate) fn found(
        self,
        held: &[&Held],
        possible: Possible,
        session: &Session,
    ) -> Option<Self> {
        let Some(first) = held.first() else { return Some(Self { consistent: true, ..self }) };
        if !self.privileges.is_empty() && held.iter().all(|object| object.0.is_empty()) {
            return None;
        }
        let is_common =
            |privilege: &Privilege| held.iter().all(|object| object.0.contains_key(privilege));
        let common: Privileges = first.0.keys().copied().filter(is_common).collect();
        let options = held.iter().flat_map(|object| object.0.values().copied());
        let grantable = options.min().unwrap_or(self.grantable);
        let norm = Held::new(&common, grantable);
        let is_as_expected = possible.expand(&self.privileges, session) == common;
        Some(Self {
            privileges: if is_as_expected { self.privileges } else { common },
            grantable,
            consistent: held.iter().all(|object| **object == norm),
        })
    }
}

/// What `consistent` is after any apply.
pub(crate) fn always() -> bool {
    true
}
