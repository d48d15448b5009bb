use trueform::rest::Rest;
use trueform::{Local, Object, Resource, WriteOnly};

#[derive(Resource)]
#[tf(rest(path = "/teams/{name}", create = "PSOT", updaet = "PUT"))]
//~ `{name}` in GET /teams/{name} is not an id; the choices are `id`
//~ write a method, a path or both
//~ `rest` has no setting `updaet`; did you mean `update`?
struct Team {
    #[tf(output, id)]
    id: u64,
    #[tf(cleared = omitted)]
    //~ add `send_all`
    name: String,
    #[tf(id)]
    region: String,
    //~ say what a change to this id means
    #[tf(in_url, replace)]
    organization: String,
    //~ no read could give this
}

impl Rest for Team {}

#[derive(Resource)]
#[tf(singleton)]
//~ a `singleton` has no id
struct Settings {
    #[tf(id, replace, parent)]
    //~ keep `parent` if the object outlives its parent's rename
    owner: String,
    #[tf(flatten)]
    //~ only a struct or an enum that derives `Object` can be flattened
    maybe: Option<Common>,
    #[tf(flatten, default)]
    //~ `default` cannot go with `flatten`
    common: Common,
    #[tf(conflicts_with(common))]
    //~ name one of its attributes, as in `common.name`
    other: Option<String>,
}

#[derive(Object)]
struct Common {
    note: Option<String>,
}

#[derive(Object)]
#[tf(tag = "type")]
enum Source {
    Image(String),
    //~ give the enum a `content`
    Pair(u32, u32),
    //~ attributes need names
}

#[derive(Object)]
struct Login {
    #[tf(env = "PASSWORD")]
    password: String,
}

#[derive(Object)]
struct Flags {
    force: Local<bool>,
}

#[derive(Object)]
struct Key {
    text: WriteOnly<String>,
}

#[derive(Resource)]
struct Reuser {
    #[tf(id)]
    id: String,
    login: Option<Login>,
    //~ this struct has an `env`, which only a provider's configuration can
    flags: Flags,
    //~ this struct has a `Local`, which only a resource's own input can be
    #[tf(flatten)]
    own_flags: Flags,
    #[tf(output)]
    key: Key,
    //~ this struct has a `WriteOnly`
}
