//! Privileges on objects that exist.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use trueform::{
    Created, Enum, Error, ErrorKind, Found, Lifecycle, Plan, Planned, Resource, Result,
};

use crate::config::Server;
use crate::grant_targets::{Kind, Targets};
use crate::privileges::{Held, Privilege, Privileges, Summary, abbreviated, always, may_pass_on};
use crate::session::{Cx, Session};
use crate::sql::{Name, demand, fits_a_name, has_no_nul};

/// Exactly these privileges for one role on some objects. Any other that their owner has given it
/// there is revoked, except on columns, where a grant looks after only those that it names.
#[derive(Resource)]
#[tf(lag = Duration::ZERO, outlives_delete)]
#[tf(validate = fit_their_type(&privileges, object_type))]
#[tf(validate = is_given_if_needed(&schema, object_type))]
#[tf(validate = suit_their_type(&objects, &columns, object_type))]
#[tf(validate = may_pass_on(with_grant_option, &role))]
pub(crate) struct Grant {
    /// Who gets the privileges. `public` is everyone.
    #[tf(id, replace)]
    role: Name,
    /// The database that holds the objects, or that the privileges are on.
    #[tf(id, replace)]
    database: Name,
    /// What the privileges are on. `table` covers views and foreign tables too.
    #[tf(id, replace)]
    object_type: Kind,
    /// The schema that holds the objects, or that the privileges are on. Databases, foreign data
    /// wrappers and foreign servers have none.
    #[tf(id, replace, validate = fits_a_name)]
    schema: Option<String>,
    /// The objects' names, by default all of that type in the schema. A routine's name covers all its
    /// overloads, unless its arguments follow, as in `total(integer, shop.item)`. An empty list is
    /// refused, unless the grant exists and already covers them all.
    #[tf(id, validate = have_no_nul)]
    objects: Option<BTreeSet<String>>,
    /// For `column`: the columns of the one table in `objects`.
    #[tf(id)]
    columns: Option<BTreeSet<Name>>,
    /// The privileges. With none, the role is kept from having any.
    #[tf(compare_by = abbreviated)]
    privileges: BTreeSet<Privilege>,
    /// Whether the role may pass them on.
    #[tf(default)]
    with_grant_option: bool,
    /// Whether every object has just these privileges. If one does not, as when a table has been
    /// added, the next apply puts that right.
    #[tf(output, predict = always())]
    consistent: bool,
    /// A label, which is chosen at creation.
    #[tf(output, stable)]
    id: String,
}

fn have_no_nul(names: &BTreeSet<String>) -> Result<()> {
    names.iter().try_for_each(|name| has_no_nul(name))
}

fn fit_their_type(privileges: &Privileges, kind: Kind) -> Result<()> {
    kind.possible().admit(privileges)
}

fn is_given_if_needed(schema: &Option<String>, kind: Kind) -> Result<()> {
    let is_given = Name::given(schema.as_deref()).is_some();
    demand(is_given || !kind.needs_schema(), "must be set for this `object_type`")
}

fn suit_their_type(
    objects: &Option<BTreeSet<String>>,
    columns: &Option<BTreeSet<Name>>,
    kind: Kind,
) -> Result<()> {
    let objects = objects.iter().flatten().count();
    let columns = columns.iter().flatten().count();
    demand((columns > 0) == (kind == Kind::Column), "must be set for `column`, and only for that")
        .map_err(|error| error.at(Grant::COLUMNS))?;
    match kind {
        Kind::Database | Kind::Schema => {
            demand(objects == 0, "cannot be set for this `object_type`")
        }
        Kind::ForeignDataWrapper | Kind::ForeignServer => {
            demand(objects > 0, "must be set for this `object_type`")
        }
        Kind::Column => demand(objects == 1, "must name the one table that has the columns"),
        _ => Ok(()),
    }
}

impl GrantInput {
    fn id(&self) -> GrantId {
        let Self { role, database, object_type, schema, objects, columns, .. } = self.clone();
        GrantId { role, database, object_type, schema, objects, columns }
    }
}

impl GrantId {
    /// A database's own privileges are set from outside it, since it may allow no connections.
    fn reached_through<'a>(&'a self, cx: &'a Cx) -> &'a Name {
        if self.object_type == Kind::Database { &cx.database } else { &self.database }
    }

    fn label(&self) -> String {
        let mut parts = vec![self.role.text(), self.database.text()];
        if self.object_type.needs_schema() {
            parts.extend(self.schema.as_deref());
        }
        parts.push(self.object_type.as_str());
        parts.extend(self.objects.iter().flatten().map(String::as_str));
        parts.extend(self.columns.iter().flatten().map(Name::text));
        parts.join("_")
    }
}

impl Lifecycle for Grant {
    type Client = Server;

    /// To the Go provider an empty list means every object, which is seldom meant by a list that was
    /// computed. Its grants must go on working, so only a new or a wider one is refused.
    fn plan(plan: Plan<'_, Self>) -> Result<()> {
        let kind = plan.at(Self::OBJECT_TYPE);
        let objects = plan.at(Self::OBJECTS);
        let is_empty = objects.wanted() == Planned::Known(Some(BTreeSet::new()));
        if !is_empty || !matches!(kind.wanted(), Planned::Known(kind) if kind.defaults_to_all()) {
            return Ok(());
        }
        let advice = "Leave the argument out, or make it null, to cover them all. For none, give \
                      the grant `count = 0`";
        if kind.prior().is_none()
            || objects.prior().flatten().is_some_and(|objects| !objects.is_empty())
        {
            return Err(objects.error(format!("an empty list would cover every object. {advice}")));
        }
        objects.warn(format!("an empty list covers every object. {advice}"));
        Ok(())
    }

    async fn create(cx: &Cx, want: GrantInput) -> Result<Created<Self>> {
        converge(cx, &want.id(), Some(&want)).await?;
        Ok(Created::Accepted(want.id()))
    }

    async fn read(cx: &Cx, id: &GrantId) -> Result<Found<Self>> {
        let session = match id.object_type {
            Kind::Database => Some(Session::shared(cx).await?),
            _ => Session::open(cx, &id.database).await?,
        };
        let Some(session) = session else { return Ok(Found::Gone) };
        let Ok(targets) = survey(cx, &session, id).await? else { return Ok(Found::Gone) };
        if targets.found.is_empty() && targets.missing.is_some() {
            return Ok(Found::Gone);
        }
        let expected = Summary {
            privileges: cx.expected(Self::PRIVILEGES).unwrap_or_default(),
            grantable: cx.expected(Self::WITH_GRANT_OPTION).unwrap_or_default(),
            consistent: true,
        };
        let held: Vec<_> = targets.found.values().map(|target| &target.held).collect();
        let found = expected.found(&held, id.object_type.possible(), &session);
        let GrantId { role, database, object_type, schema, objects, columns } = id.clone();
        Ok(Found::from(found).map(|found| Self {
            role,
            database,
            object_type,
            schema,
            objects,
            columns,
            privileges: found.privileges,
            with_grant_option: found.grantable,
            consistent: found.consistent && targets.missing.is_none(),
            id: cx.stored(Self::ID).unwrap_or_else(|| id.label()),
        }))
    }

    async fn update(cx: &Cx, id: &GrantId, change: GrantChange) -> Result<()> {
        converge(cx, id, Some(&change.into_wanted())).await
    }

    async fn delete(cx: &Cx, id: &GrantId) -> Result<()> {
        converge(cx, id, None).await
    }
}

/// The objects of `id` with what this resource looks after on each, or why there can be none.
async fn survey(cx: &Cx, session: &Session, id: &GrantId) -> Result<Result<Targets>> {
    let mut targets = Targets::of(session, id).await?;
    if let (Ok(targets), Kind::Column, Some(mut ours)) =
        (&mut targets, id.object_type, cx.stored(Grant::PRIVILEGES))
    {
        ours.extend(cx.expected(Grant::PRIVILEGES).unwrap_or_default());
        let ours = id.object_type.possible().expand(&ours, session);
        targets.found.values_mut().for_each(|target| target.held.keep_only(&ours));
    }
    Ok(targets)
}

/// In one transaction, gives what is wanted and takes away the rest of what `old` covers.
async fn converge(cx: &Cx, old: &GrantId, want: Option<&GrantInput>) -> Result<()> {
    let session = Session::writer(cx, old.reached_through(cx)).await?;
    let (owners, statements) = work_left(cx, &session, old, want).await?;
    session.batch_execute("BEGIN").await?;
    session.run_as(&Vec::from_iter(&owners), &statements).await?;
    // Without the right to grant or revoke, the server only warns.
    let (undone, _) = work_left(cx, &session, old, want).await?;
    if let Some(owner) = owners.intersection(&undone).next() {
        return Err(Error::new(format!(
            "the server did not let {} change these privileges; make it a member of {owner}, which \
             owns the objects",
            session.user
        )));
    }
    Ok(session.batch_execute("COMMIT").await?)
}

/// The statements that [`converge`] needs, and the owners of the objects that they name.
async fn work_left(
    cx: &Cx,
    session: &Session,
    old: &GrantId,
    want: Option<&GrantInput>,
) -> Result<(BTreeSet<Name>, Vec<String>)> {
    let kind = old.object_type;
    let gone = |error: Error| error.with_kind(ErrorKind::NotFound);
    let before = survey(cx, session, old).await?.map_err(gone)?.found;
    let mut goals: BTreeMap<_, _> =
        before.into_iter().map(|(place, target)| (place, (target, Held::default()))).collect();
    if let Some(want) = want {
        let Targets { found, missing } = survey(cx, session, &want.id()).await??;
        if let Some(error) = missing {
            return Err(error);
        }
        let privileges = kind.possible().expand(&want.privileges, session);
        let wanted = Held::new(&privileges, want.with_grant_option);
        goals.extend(found.into_iter().map(|(place, target)| (place, (target, wanted.clone()))));
    }

    let mut steps = BTreeMap::<_, Vec<&str>>::new();
    let mut owners = BTreeSet::new();
    for (place, (target, wanted)) in &goals {
        for (step, privilege) in target.held.steps_to(wanted) {
            steps.entry((step, privilege, &place.column)).or_default().push(&place.object);
            owners.insert(target.owner.clone());
        }
    }
    let statements = steps.into_iter().map(|((step, privilege, column), objects)| {
        let column = column.as_ref().map(|column| format!("({column})")).unwrap_or_default();
        let privilege = privilege.as_str();
        let objects = objects.join(", ");
        step.statement(&format!("{privilege} {column} ON {} {objects}", kind.keyword()), &old.role)
    });
    Ok((owners, statements.collect()))
}
