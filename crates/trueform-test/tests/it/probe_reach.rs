//! Faults that no other value of one argument shows: in a move, a data source, or a delete.

use std::collections::BTreeMap;
use std::convert::identity;

use serde_json::json;
use trueform::http::Client;
use trueform::rest::Rest;
use trueform::{Context, Created, DataSource, Error, Found, Lifecycle, Object, Resource};
use trueform::{Provider, Result, Unreadable};

use crate::server::{answer, serve};
use crate::{Api, acme, block};

#[derive(Resource)]
#[tf(rest(path = "/teams/{name}", create = "PUT", update = none))]
struct Team {
    #[tf(id)]
    name: String,
}

impl Rest for Team {}

/// The API cannot move one, and nothing says so.
#[derive(Resource)]
#[tf(rest = "/seats/{id}")]
struct Seat {
    #[tf(output, id)]
    id: u64,
    team: String,
}

impl Rest for Seat {}

#[derive(Resource)]
#[tf(rest = "/teams/{team}/keys/{id}")]
struct Key {
    #[tf(id, parent)]
    team: String,
    #[tf(output, id, unique)]
    id: u64,
}

impl Rest for Key {}

#[derive(Object)]
#[tf(serde)]
struct Me {
    #[tf(output)]
    name: String,
}

impl DataSource for Me {
    type Client = Client;

    async fn read(cx: &Context<Client>, _: MeInput) -> Result<Self> {
        cx.get("/me").fetch().await
    }
}

/// A seat, as a data source lists it.
#[derive(Object)]
struct Listed {
    id: u64,
    team: String,
}

/// It forgets to say which team each seat is in.
#[derive(Object)]
struct Seats {
    seat_id: u64,
    #[tf(output)]
    seats: Vec<Listed>,
}

impl DataSource for Seats {
    type Client = Client;

    async fn read(_: &Context<Client>, SeatsInput { seat_id }: SeatsInput) -> Result<Self> {
        Ok(Self { seat_id, seats: vec![Listed { id: seat_id, team: String::new() }] })
    }
}

/// Probes `example` beside a team, on an API that refuses every update.
fn probe_with_team(example: &str) {
    let server = serve(|asked, store| match asked.line.split_once(' ')? {
        ("PUT", path) => {
            store.objects.insert(path.into(), json!({}));
            Some(answer(201, json!({})))
        }
        ("PATCH", _) => Some(answer(422, json!({ "message": "a seat cannot change teams" }))),
        ("GET", "/me") => Some(answer(200, json!({ "login": "ann" }))),
        _ => None,
    });
    let register = |acme: Provider<Client>| {
        let acme = acme.resource::<Team>().resource::<Seat>().resource::<Key>();
        acme.data_source::<Me>().data_source::<Seats>()
    };
    let test = server.test(identity, register);
    test.probe(&(block("acme_team.it", &["name = \"core\""]) + example));
}

#[test]
#[should_panic(expected = "acme_seat (team): update_fails")]
fn an_object_is_moved_to_a_second_parent() {
    probe_with_team(&block("acme_seat.it", &["team = acme_team.it.name"]));
}

#[test]
fn a_declared_parent_may_refuse_a_move() {
    probe_with_team(&block("acme_key.it", &["team = acme_team.it.name"]));
}

#[test]
#[should_panic(expected = "acme_me: reply_does_not_fit\n  A read of data.acme_me.it fails")]
fn a_data_source_is_read() {
    probe_with_team("data \"acme_me\" \"it\" {}");
}

#[test]
#[should_panic(expected = "gives the object of acme_seat.it, but seats[0].team is empty")]
fn a_data_source_is_compared_with_the_objects_that_it_describes() {
    let seat = block("acme_seat.it", &["team = acme_team.it.name"]);
    probe_with_team(&(seat + "data \"acme_seats\" \"it\" { seat_id = acme_seat.it.id }"));
}

/// Whether each disk is kept after its delete, by its name.
type Disks = BTreeMap<String, bool>;

/// No update sends `template`, a delete may leave the disk, and `quota` refuses what it offers.
#[derive(Resource)]
struct Disk {
    #[tf(id, replace)]
    name: String,
    template: Unreadable<Option<String>>,
    #[tf(default, replace)]
    pinned: bool,
    /// `0` means no limit.
    #[tf(range = 1..)]
    quota: Unreadable<Option<u32>>,
}

impl Lifecycle for Disk {
    type Client = Api<Disks>;

    async fn create(cx: &Context<Api<Disks>>, want: DiskInput) -> Result<Created<Self>> {
        if want.template.as_ref().is_some_and(|template| template != "blank") {
            return Err(Error::new("there is no such template"));
        }
        cx.get().insert(want.name.clone(), want.pinned);
        Ok(Created::Accepted(want.name))
    }

    async fn read(cx: &Context<Api<Disks>>, name: &String) -> Result<Found<Self>> {
        let disk = |&pinned| Self {
            name: name.clone(),
            template: Unreadable::new(),
            pinned,
            quota: Unreadable::new(),
        };
        Ok(cx.get().get(name).map(disk).into())
    }

    async fn update(_: &Context<Api<Disks>>, _: &String, _: DiskChange) -> Result<()> {
        Ok(())
    }

    async fn delete(cx: &Context<Api<Disks>>, name: &String) -> Result<()> {
        cx.get().retain(|other, pinned| other != name || *pinned);
        Ok(())
    }
}

fn probe_a_disk() {
    let (test, _) = acme(Provider::resource::<Disk>);
    test.probe(&block("acme_disk.it", &["name = \"data\"", "template = \"blank\""]));
}

#[test]
#[should_panic(expected = "[low] acme_disk (template): immutable_field_updated")]
fn an_update_that_takes_what_a_create_refuses_has_sent_nothing() {
    probe_a_disk();
}

#[test]
#[should_panic(expected = "pinned = true, the destroy has not ended after")]
fn a_destroy_that_never_ends_is_a_finding() {
    probe_a_disk();
}

#[test]
#[should_panic(expected = "[low] acme_disk (quota): documented_value_refused")]
fn a_value_that_the_description_explains_must_be_taken() {
    probe_a_disk();
}
