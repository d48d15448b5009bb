//! Privileges on objects that are yet to be made.

use std::collections::BTreeSet;
use std::time::Duration;

use trueform::{Created, Enum, ErrorKind, Found, Lifecycle, Resource, Result};

use crate::config::Server;
use crate::privileges::{Held, Possible, Privilege, Privileges, Summary};
use crate::privileges::{abbreviated, always, grantee_oid, may_pass_on};
use crate::session::{Cx, Session, missing};
use crate::sql::{Name, demand, fits_a_name};

/// Exactly the privileges that one role gets on the objects that another creates from now on.
#[derive(Resource)]
#[tf(lag = Duration::ZERO, outlives_delete)]
#[tf(validate = fit_their_type(&privileges, object_type))]
#[tf(validate = can_hold(&schema, object_type))]
#[tf(validate = may_pass_on(with_grant_option, &role))]
pub(crate) struct DefaultPrivileges {
    /// Who gets the privileges. `public` is everyone.
    #[tf(id, replace)]
    role: Name,
    /// The database that the objects are made in.
    #[tf(id, replace)]
    database: Name,
    /// The role that makes them.
    #[tf(id, replace)]
    owner: Name,
    /// What they are. To the server, `function` and `routine` are the same.
    #[tf(id, replace)]
    object_type: Kind,
    /// The schema that they are made in, by default any. What is set for one schema adds to what is
    /// set for all.
    #[tf(id, replace, validate = fits_a_name)]
    schema: Option<String>,
    /// The privileges. With none, even those that the server gives by default are withheld.
    #[tf(compare_by = abbreviated)]
    privileges: BTreeSet<Privilege>,
    /// Whether the role may pass them on.
    #[tf(default)]
    with_grant_option: bool,
    /// Whether the role may pass on either all the privileges or none. If not, the next apply puts
    /// that right.
    #[tf(output, predict = always())]
    consistent: bool,
    /// A label.
    #[tf(output, stable)]
    id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Enum)]
pub(crate) enum Kind {
    Table,
    Sequence,
    Function,
    Routine,
    Type,
    Schema,
}

impl Kind {
    fn possible(self) -> Possible {
        match self {
            Self::Table => Possible::TABLE,
            Self::Sequence => Possible::SEQUENCE,
            Self::Function | Self::Routine => Possible::ROUTINE,
            Self::Type => Possible::USAGE,
            Self::Schema => Possible::SCHEMA,
        }
    }

    /// Its letter in `pg_default_acl`, and its letter for `acldefault`.
    fn codes(self) -> (char, char) {
        match self {
            Self::Table => ('r', 'r'),
            Self::Sequence => ('S', 's'),
            Self::Function | Self::Routine => ('f', 'f'),
            Self::Type => ('T', 'T'),
            Self::Schema => ('n', 'n'),
        }
    }
}

fn fit_their_type(privileges: &Privileges, kind: Kind) -> Result<()> {
    kind.possible().admit(privileges)
}

fn can_hold(schema: &Option<String>, kind: Kind) -> Result<()> {
    let is_given = Name::given(schema.as_deref()).is_some();
    demand(!is_given || kind != Kind::Schema, "cannot be set for schemas, which are in no schema")
}

impl Lifecycle for DefaultPrivileges {
    type Client = Server;

    async fn create(cx: &Cx, want: DefaultPrivilegesInput) -> Result<Created<Self>> {
        let DefaultPrivilegesInput { role, database, owner, object_type, schema, .. } = want;
        let id = DefaultPrivilegesId { role, database, owner, object_type, schema };
        converge(cx, &id, &want.privileges, want.with_grant_option).await?;
        Ok(Created::Accepted(id))
    }

    async fn read(cx: &Cx, id: &DefaultPrivilegesId) -> Result<Found<Self>> {
        let Some(session) = Session::open(cx, &id.database).await? else { return Ok(Found::Gone) };
        let Ok(held) = survey(&session, id).await? else { return Ok(Found::Gone) };
        let expected = Summary {
            privileges: cx.expected(Self::PRIVILEGES).unwrap_or_default(),
            grantable: cx.expected(Self::WITH_GRANT_OPTION).unwrap_or_default(),
            consistent: true,
        };
        let found = expected.found(&[&held], id.object_type.possible(), &session);
        let DefaultPrivilegesId { role, database, owner, object_type, schema } = id.clone();
        let place = schema.as_deref().filter(|schema| !schema.is_empty()).unwrap_or("noschema");
        let id =
            [role.text(), database.text(), place, owner.text(), object_type.as_str()].join("_");
        Ok(Found::from(found).map(|found| Self {
            role,
            database,
            owner,
            object_type,
            schema,
            privileges: found.privileges,
            with_grant_option: found.grantable,
            consistent: found.consistent,
            id,
        }))
    }

    async fn update(cx: &Cx, id: &DefaultPrivilegesId, change: Self::Change) -> Result<()> {
        converge(cx, id, change.privileges.wanted(), *change.with_grant_option.wanted()).await
    }

    async fn delete(cx: &Cx, id: &DefaultPrivilegesId) -> Result<()> {
        converge(cx, id, &Privileges::new(), false).await
    }
}

/// What the role gets. The inner error says that a role or the schema does not exist.
async fn survey(session: &Session, id: &DefaultPrivilegesId) -> Result<Result<Held>> {
    let Some(grantee) = grantee_oid(session, &id.role).await? else {
        return Ok(Err(missing("role", &id.role)));
    };
    if !session.has_role(&id.owner).await? {
        return Ok(Err(missing("role", &id.owner)));
    }
    let schema = Name::given(id.schema.as_deref());
    if let Some(schema) = &schema
        && session.schema_owner(schema).await?.is_none()
    {
        return Ok(Err(missing("schema", schema)));
    }
    let (stored, built_in) = id.object_type.codes();
    let sql = format!(
        "SELECT privilege_type, is_grantable FROM pg_roles r
         LEFT JOIN pg_namespace n ON n.nspname = $2
         LEFT JOIN pg_default_acl d ON defaclrole = r.oid AND defaclobjtype = '{stored}'
           AND defaclnamespace = coalesce(n.oid, 0)
         CROSS JOIN LATERAL aclexplode(coalesce(
           defaclacl, CASE WHEN n.oid IS NULL THEN acldefault('{built_in}', r.oid) END))
         WHERE r.rolname = $1 AND grantee = $3"
    );
    let mut held = Held::default();
    let schema = schema.as_ref().map(Name::text);
    for row in session.query(&sql, &[&id.owner.text(), &schema, &grantee]).await? {
        held.add(&row)?;
    }
    Ok(Ok(held))
}

async fn converge(
    cx: &Cx,
    id: &DefaultPrivilegesId,
    privileges: &Privileges,
    grantable: bool,
) -> Result<()> {
    let session = Session::writer(cx, &id.database).await?;
    let held = survey(&session, id).await?.map_err(|error| error.with_kind(ErrorKind::NotFound))?;
    let wanted = Held::new(&id.object_type.possible().expand(privileges, &session), grantable);
    let place = Name::given(id.schema.as_deref()).map(|schema| format!("IN SCHEMA {schema}"));
    let alter =
        format!("ALTER DEFAULT PRIVILEGES FOR ROLE {} {}", id.owner, place.unwrap_or_default());
    let statements = held.steps_to(&wanted).map(|(step, privilege)| {
        let what = format!("{} ON {}s", privilege.as_str(), id.object_type.as_str());
        format!("{alter} {}", step.statement(&what, &id.role))
    });
    session.transact(&[&id.owner], &Vec::from_iter(statements)).await
}
