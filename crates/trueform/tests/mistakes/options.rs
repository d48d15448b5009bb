use trueform::{Enum, Local, Object, Resource, Secret, Unreadable, WriteOnly};

#[derive(Resource)]
struct Misspelt {
    #[tf(output, id)]
    id: String,
    #[tf(replcae)]
    //~ there is no option `replcae`; did you mean `replace`?
    name: String,
    #[tf(computed)]
    //~ write `output`, or `server_default` if the user may set it too
    state: String,
    #[tf(sensitive)]
    //~ make the type `Secret<...>`
    token: String,
    #[tf(timeouts)]
    //~ `timeouts` goes on the struct, not on a field
    size: u32,
    #[tf(output, predict = price)]
    //~ write this option as `predict = function(input, &other_input)`
    price: u32,
    #[tf(output, follows(nmae))]
    //~ `Misspelt` has no field `nmae`; did you mean `name`?
    url: String,
    #[tf(output, follows(url))]
    //~ `url` is an output, and `follows` can name only inputs
    link: String,
}

#[derive(Object)]
struct Contradictory {
    #[tf(output, default = 1)]
    //~ an `output` cannot have a `default`; if the user may set it, write `server_default` without `output`
    a: u32,
    #[tf(output, replace)]
    //~ `replace` is for inputs, and the user cannot set an `output`
    b: u32,
    #[tf(default = 1, server_default)]
    //~ `default` contradicts `server_default`; keep `default` to send the value, or write `server_default = value`
    c: u32,
    #[tf(ordered, unordered)]
    //~ `ordered` contradicts `unordered`; keep `ordered` if the API honours the order
    d: Vec<u32>,
    #[tf(output, stable, follows(c))]
    //~ `stable` contradicts `follows`
    e: u32,
    #[tf(stable)]
    //~ add `output` or `server_default`
    f: u32,
    #[tf(sentinel = -1)]
    //~ add `server_default`
    g: i32,
    #[tf(default = 1)]
    //~ with a `default` this is never `None`; remove the `Option`
    h: Option<u32>,
    #[tf(output, once)]
    //~ make the type `Option<...>`
    i: Secret<String>,
    #[tf(length = 1..)]
    //~ `length` is for strings; write `range` for a number
    j: u32,
    #[tf(pattern = "[a-")]
    //~ unclosed character class
    k: String,
    #[tf(range = 1..=5)]
    //~ write `length` for a string, or `size` for a collection
    note: String,
    l: Vec<String>,
    //~ say what the order of this list means: `#[tf(ordered)]` if the API honours it
    m: Option<Unreadable<String>>,
    //~ `Unreadable` goes outermost
}

#[derive(Resource)]
struct Anonymous {
    //~ a resource needs an id; write `#[tf(output, id)]`
    count: u32,
    //~ Terraform reserves `count` in a resource
}

#[derive(Resource)]
#[tf(import = "{role}")]
//~ name each id field once, as in `import = "{schema}/{role}"`
struct Grant {
    #[tf(id)]
    schema: String,
    #[tf(id)]
    role: String,
}

#[derive(Enum)]
enum Source {
    Image(String),
    //~ write `#[derive(trueform::Object)]` on this enum
}

#[derive(Resource)]
#[tf(upgrade_from(0 = Ok::<(), _>))]
//~ this makes states of version 1; write `version = 1`
struct Account {
    #[tf(output, id)]
    id: String,
    #[tf(write_only)]
    //~ make the type `WriteOnly<...>`
    token: String,
    #[tf(replace)]
    //~ write `follows(version)` on it, and `replace` on that field
    password: WriteOnly<String>,
    #[tf(replace)]
    //~ a change to a `Local` only updates the state
    force: Local<bool>,
}
