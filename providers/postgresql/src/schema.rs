//! Schemas.

use std::collections::BTreeSet;
use std::time::Duration;

use trueform::{Created, Found, Lifecycle, Local, Object, Resource, Result};

use crate::config::Server;
use crate::session::{Cx, Session, missing};
use crate::sql::{Name, demand, fits_a_name};

/// A schema.
#[derive(Resource)]
#[tf(import = "{database}.{name}", lag = Duration::ZERO)]
pub(crate) struct Schema {
    /// The database that it is in, by default the provider's.
    #[tf(id, server_default, sticky, replace)]
    database: Name,
    /// A change renames the schema.
    #[tf(id, validate = is_not_reserved)]
    name: Name,
    /// The role that owns it, by default the provider's user.
    #[tf(server_default, stable)]
    owner: Name,
    /// Whether a schema that already has this name is taken over.
    #[tf(default = true)]
    if_not_exists: Local<bool>,
    /// Whether destroying it also drops what is in it, and whatever depends on that.
    #[tf(default)]
    drop_cascade: Local<bool>,
    #[tf(block, set, deprecated = "Use `postgresql_grant`, with `object_type = \"schema\"`.")]
    policy: Vec<Policy>,
    /// The database and the name, with a dot between them.
    #[tf(output, follows(name))]
    id: String,
}

/// Privileges on the schema.
#[derive(Object)]
pub(crate) struct Policy {
    /// Who gets them, by default everyone.
    #[tf(validate = fits_a_name)]
    role: Option<String>,
    /// Whether it may create objects in the schema.
    #[tf(default)]
    create: bool,
    /// Likewise, and may let others.
    #[tf(default)]
    create_with_grant: bool,
    /// Whether it may use the objects in the schema.
    #[tf(default)]
    usage: bool,
    /// Likewise, and may let others.
    #[tf(default)]
    usage_with_grant: bool,
}

impl PolicyInput {
    fn grantee(&self) -> Name {
        Name::given(self.role.as_deref()).unwrap_or(Name::new("public"))
    }

    /// Each privilege, and the clause that follows its grant.
    fn privileges(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let all = [
            (self.create, "CREATE", ""),
            (self.create_with_grant, "CREATE", "WITH GRANT OPTION"),
            (self.usage, "USAGE", ""),
            (self.usage_with_grant, "USAGE", "WITH GRANT OPTION"),
        ];
        all.into_iter().filter(|(is_set, ..)| *is_set).map(|(_, what, option)| (what, option))
    }
}

fn grants(schema: &Name, policies: &[PolicyInput]) -> impl Iterator<Item = String> {
    policies.iter().flat_map(move |policy| {
        let grantee = policy.grantee();
        let grant =
            move |(what, how)| format!("GRANT {what} ON SCHEMA {schema} TO {grantee} {how}");
        policy.privileges().map(grant)
    })
}

/// The planned policies if they have taken effect, and else what is left of the stored ones. What no
/// policy gave is for `postgresql_grant` to look after.
async fn policies_in_force(cx: &Cx, session: &Session, schema: &Name) -> Result<Vec<Policy>> {
    let stored = cx.stored(Schema::POLICY).unwrap_or_default();
    let expected = cx.expected(Schema::POLICY).unwrap_or_default();
    let sql = "SELECT coalesce(rolname, 'public'), privilege_type, is_grantable
               FROM pg_namespace CROSS JOIN aclexplode(nspacl) LEFT JOIN pg_roles r ON r.oid = grantee
               WHERE nspname = $1 AND grantor = nspowner";
    let mut held = BTreeSet::<(Name, String, bool)>::new();
    for row in session.query(sql, &[&schema.text()]).await? {
        held.insert((row.try_get(0)?, row.try_get(1)?, false));
        held.insert((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?));
    }
    let given = |policies: &[PolicyInput]| -> BTreeSet<_> {
        let each = |policy: &PolicyInput| {
            let entry =
                |(what, how): (&str, &str)| (policy.grantee(), what.to_owned(), !how.is_empty());
            Vec::from_iter(policy.privileges().map(entry))
        };
        policies.iter().flat_map(each).collect()
    };
    let old = given(&stored);
    let new = given(&expected);
    let lingers = |grant: &(Name, String, bool)| {
        let (grantee, privilege, _) = grant.clone();
        held.contains(grant) && !new.contains(grant) && !new.contains(&(grantee, privilege, true))
    };
    let has_taken_effect = new.is_subset(&held) && !old.iter().any(lingers);
    let left_of = |policy: PolicyInput| {
        let holds =
            |what: &str, grantable| held.contains(&(policy.grantee(), what.into(), grantable));
        Policy {
            create: policy.create && holds("CREATE", false),
            create_with_grant: policy.create_with_grant && holds("CREATE", true),
            usage: policy.usage && holds("USAGE", false),
            usage_with_grant: policy.usage_with_grant && holds("USAGE", true),
            role: policy.role,
        }
    };
    Ok(if has_taken_effect { expected } else { stored }.into_iter().map(left_of).collect())
}

fn is_not_reserved(name: &Name) -> Result<()> {
    demand(!name.text().starts_with("pg_"), "PostgreSQL reserves names that begin with `pg_`")
}

impl Lifecycle for Schema {
    type Client = Server;

    async fn create(cx: &Cx, want: SchemaInput) -> Result<Created<Self>> {
        let database = want.database.unwrap_or(cx.database.clone());
        let name = want.name;
        let session = Session::writer(cx, &database).await?;
        let existing = if want.if_not_exists { session.schema_owner(&name).await? } else { None };
        let owner = want.owner.as_ref().or(existing.as_ref()).unwrap_or(&session.user);
        let mut statements = vec![match existing {
            Some(_) => format!("ALTER SCHEMA {name} OWNER TO {owner}"),
            None => format!("CREATE SCHEMA {name} AUTHORIZATION {owner}"),
        }];
        statements.extend(grants(&name, &want.policy));
        let database_owner = Name::new("pg_database_owner");
        let owners = [owner, existing.as_ref().unwrap_or(owner), &database_owner];
        session.transact(&owners, &statements).await?;
        Ok(Created::Accepted(SchemaId { database, name }))
    }

    async fn read(cx: &Cx, id: &SchemaId) -> Result<Found<Self>> {
        let SchemaId { database, name } = id.clone();
        let Some(session) = Session::open(cx, &database).await? else { return Ok(Found::Gone) };
        let Some(owner) = session.schema_owner(&name).await? else { return Ok(Found::Gone) };
        let policy = policies_in_force(cx, &session, &name).await?;
        Ok(Found::Ready(Self {
            id: format!("{}.{}", database.text(), name.text()),
            database,
            name,
            owner,
            if_not_exists: Local::new(),
            drop_cascade: Local::new(),
            policy,
        }))
    }

    async fn update(cx: &Cx, id: &SchemaId, change: SchemaChange) -> Result<()> {
        let session = Session::writer(cx, &id.database).await?;
        let name = &id.name;
        let owner = session.schema_owner(name).await?.ok_or_else(|| missing("schema", name))?;
        let mut statements = Vec::new();
        if change.policy.changed().is_some() {
            for old in cx.stored(Self::POLICY).unwrap_or_default() {
                let grantee = old.grantee();
                if grantee.text() == "public" || session.has_role(&grantee).await? {
                    let revoke =
                        |(what, _)| format!("REVOKE {what} ON SCHEMA {name} FROM {grantee}");
                    statements.extend(old.privileges().map(revoke));
                }
            }
        }
        let new_owner =
            change.owner.changed().map(|new_owner| new_owner.as_ref().unwrap_or(&session.user));
        statements
            .extend(new_owner.map(|new_owner| format!("ALTER SCHEMA {name} OWNER TO {new_owner}")));
        // After the change of owner, which takes along whatever the old one had.
        statements.extend(grants(name, change.policy.wanted()));
        let renamed = change.name.changed();
        statements.extend(renamed.map(|new| format!("ALTER SCHEMA {name} RENAME TO {new}")));
        let database_owner = Name::new("pg_database_owner");
        session.transact(&[&owner, new_owner.unwrap_or(&owner), &database_owner], &statements).await
    }

    async fn delete(cx: &Cx, id: &SchemaId) -> Result<()> {
        let session = Session::writer(cx, &id.database).await?;
        let Some(owner) = session.schema_owner(&id.name).await? else { return Ok(()) };
        let cascade = if cx.stored(Self::DROP_CASCADE) == Some(true) { "CASCADE" } else { "" };
        session.transact(&[&owner], &[format!("DROP SCHEMA {} {cascade}", id.name)]).await
    }
}
