//! Random configurations of a fleet.

use fastrand::Rng;
use serde_json::{Value as Json, json};

fn pick(rng: &mut Rng, choices: Json) -> Json {
    rng.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn many(rng: &mut Rng, each: fn(&mut Rng) -> Json) -> Json {
    (0..rng.usize(..4)).map(|_| each(rng)).collect()
}

fn disk(rng: &mut Rng) -> Json {
    json!({
        "kind": pick(rng, json!(["ssd", "SSD", "hdd"])),
        "gb": pick(rng, json!([null, 10, 20])),
        "iops": pick(rng, json!([null, null, 5, 6])),
        "password": pick(rng, json!([null, null, "p", "q"])),
    })
}

fn node(rng: &mut Rng) -> Json {
    let disks = if rng.bool() { many(rng, disk) } else { Json::Null };
    json!({ "zone": pick(rng, json!(["a", "A", "b", "c"])), "cores": pick(rng, json!([null, 0, 2, 4])), "disks": disks })
}

pub(super) fn fleet(rng: &mut Rng) -> Json {
    let pools: Json =
        ["p", "q"].into_iter().take(rng.usize(..3)).map(|key| (key, node(rng))).collect();
    let mut fleet = json!({
        "name": pick(rng, json!(["web", "WEB", "db"])),
        "region": pick(rng, json!([null, null, null, "eu", "us"])),
        "limit": pick(rng, json!([null, -1, 5, 1000])),
        "ports": many(rng, |rng| rng.u16(1..4).into()),
        "extra": pick(rng, json!(["text", [1, "two"], { "k": true }])),
        "node": many(rng, node), "rule": many(rng, disk), "steps": many(rng, disk),
        "pools": pools, "boot": disk(rng),
        "token": pick(rng, json!([null, "t1", "t2"])),
        "seed": pick(rng, json!([null, "s1", "s1", "s2"])),
        "quota": pick(rng, json!([1, 2, 2, 3])),
        "auth": { "user": pick(rng, json!(["ann", "bob"])), "password": pick(rng, json!(["a1", "a2"])) },
        "generation": rng.u8(1..4),
    });
    for optional in ["ports", "extra", "steps", "pools", "boot", "auth"] {
        if rng.u8(..4) == 0 {
            fleet[optional] = Json::Null;
        }
    }
    with_api_key(fleet)
}

/// A write-only value may change only when what it follows does.
fn with_api_key(mut fleet: Json) -> Json {
    fleet["api_key"] = format!("key-{}", fleet["generation"]).into();
    fleet
}

/// `config` with a few edits.
pub(super) fn edit(rng: &mut Rng, config: &Json) -> Json {
    let other = fleet(rng);
    with_api_key(mix(rng, config, &other))
}

/// Mostly `old`, with some parts from `new`, and lists edited rather than replaced.
fn mix(rng: &mut Rng, old: &Json, new: &Json) -> Json {
    match (old, new) {
        (Json::Object(a), Json::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter().map(|(key, old)| (key.clone(), mix(rng, old, &new[key]))).collect()
        }
        (Json::Array(old), Json::Array(new)) if !old.is_empty() && !new.is_empty() => {
            let mut items = old.clone();
            let at = rng.usize(..old.len());
            match rng.u8(..10) {
                0 => items.insert(at, new[0].clone()),
                1 => items.insert(rng.usize(..=at), old[at].clone()),
                2 => drop(items.remove(at)),
                3 => rng.shuffle(&mut items),
                4 | 5 => items[at] = mix(rng, &old[at], &new[0]),
                _ => {}
            }
            items.into()
        }
        _ => if rng.u8(..6) == 0 { new } else { old }.clone(),
    }
}

/// Any part may become unknown, but for one whole block, which the language cannot express.
pub(super) fn obscure(rng: &mut Rng, value: &Json, key: &str) -> Json {
    let mut part = |value: &Json, inner: &str| {
        let is_block = inner.is_empty() && ["node", "rule"].contains(&key);
        if !is_block && rng.u8(..14) == 0 { "?".into() } else { obscure(rng, value, inner) }
    };
    match value {
        _ if key == "extra" => value.clone(),
        Json::Object(members) => {
            members.iter().map(|(key, v)| (key.clone(), part(v, key))).collect()
        }
        Json::Array(items) => items.iter().map(|item| part(item, "")).collect(),
        _ => value.clone(),
    }
}
