//! One role's membership of another.

use std::time::Duration;

use trueform::{Created, Found, Lifecycle, Resource, Result};

use crate::config::Server;
use crate::session::{Cx, Session};
use crate::sql::Name;

/// Makes one role a member of another.
///
/// Leave `roles` unset on the member's `postgresql_role`, or the two undo each other.
#[derive(Resource)]
#[tf(lag = Duration::ZERO)]
pub(crate) struct GrantRole {
    /// The member.
    #[tf(id, replace)]
    role: Name,
    /// The role that it is a member of.
    #[tf(id, replace)]
    grant_role: Name,
    /// Whether the member may add others.
    #[tf(default)]
    with_admin_option: bool,
    /// The three arguments, joined with underscores.
    #[tf(output, predict = label(&role, &grant_role, with_admin_option))]
    id: String,
}

fn label(role: &Name, group: &Name, is_admin: bool) -> String {
    format!("{}_{}_{is_admin}", role.text(), group.text())
}

impl Lifecycle for GrantRole {
    type Client = Server;

    async fn create(cx: &Cx, want: GrantRoleInput) -> Result<Created<Self>> {
        let id = GrantRoleId { role: want.role, grant_role: want.grant_role };
        join(cx, &id, want.with_admin_option).await?;
        Ok(Created::Accepted(id))
    }

    async fn read(cx: &Cx, id: &GrantRoleId) -> Result<Found<Self>> {
        let grants = grants(&Session::shared(cx).await?, id).await?;
        let GrantRoleId { role, grant_role } = id.clone();
        let found = grants.iter().map(|grant| grant.is_admin).max().map(|with_admin_option| {
            let id = label(&role, &grant_role, with_admin_option);
            Self { role, grant_role, with_admin_option, id }
        });
        Ok(found.into())
    }

    async fn update(cx: &Cx, id: &GrantRoleId, change: GrantRoleChange) -> Result<()> {
        join(cx, id, *change.with_admin_option.wanted()).await
    }

    async fn delete(cx: &Cx, id: &GrantRoleId) -> Result<()> {
        let session = Session::writer(cx, &cx.database).await?;
        let grants = grants(&session, id).await?;
        let statements: Vec<_> = grants.iter().map(|grant| grant.revoke("", &id.role)).collect();
        session.transact(&[], &statements).await
    }
}

async fn join(cx: &Cx, id: &GrantRoleId, is_admin: bool) -> Result<()> {
    let session = Session::writer(cx, &cx.database).await?;
    let excess =
        grants(&session, id).await?.into_iter().filter(|grant| grant.is_admin && !is_admin);
    let mut statements: Vec<_> =
        excess.map(|grant| grant.revoke("ADMIN OPTION FOR", &id.role)).collect();
    let option = if is_admin { "WITH ADMIN OPTION" } else { "" };
    statements.push(format!("GRANT {} TO {} {option}", id.grant_role, id.role));
    session.transact(&[], &statements).await
}

async fn grants(session: &Session, id: &GrantRoleId) -> Result<Vec<Membership>> {
    let all = memberships(session, &id.role).await?;
    Ok(all.into_iter().filter(|membership| membership.group == id.grant_role).collect())
}

/// From PostgreSQL 16, each grantor makes one of its own.
pub(crate) struct Membership {
    pub(crate) group: Name,
    grantor: Option<Name>,
    is_admin: bool,
}

impl Membership {
    /// The statement that takes `part` of it from `member`, or all of it if that is empty.
    pub(crate) fn revoke(&self, part: &str, member: &Name) -> String {
        let grantor = self.grantor.as_ref().map(|grantor| format!("GRANTED BY {grantor}"));
        format!("REVOKE {part} {} FROM {member} {}", self.group, grantor.unwrap_or_default())
    }
}

/// These leave out the bare right to administer a role, which the server gives to its creator.
pub(crate) async fn memberships(session: &Session, member: &Name) -> Result<Vec<Membership>> {
    let (grantor, counts) = match session.version {
        ..16 => ("NULL::name", "true"),
        _ => ("pg_get_userbyid(m.grantor)", "(m.inherit_option OR m.set_option)"),
    };
    let sql = format!(
        "SELECT pg_get_userbyid(m.roleid), {grantor}, m.admin_option
         FROM pg_auth_members m JOIN pg_roles r ON r.oid = m.member
         WHERE r.rolname = $1 AND {counts}"
    );
    let membership = |row: tokio_postgres::Row| {
        Ok(Membership {
            group: row.try_get(0)?,
            grantor: row.try_get(1)?,
            is_admin: row.try_get(2)?,
        })
    };
    session.query(&sql, &[&member.text()]).await?.into_iter().map(membership).collect()
}
