//! Five resource types, with a few faults in each.

use trueform_contract::Presence::{Computed, Optional, OptionalComputed, Required};
use trueform_contract::{Attribute, Block, NestedBlock, Nesting, Presence, ProviderSchema, Schema};
use trueform_value::{Fields, Type};

use crate::{Fault, is_old_release};

pub(crate) fn block(type_name: &str) -> Block {
    let text = |presence| Attribute::new(Type::String, presence);
    let number = |presence: Presence| Attribute::new(Type::Number, presence);
    let texts = || Attribute::new(Type::list(Type::String), Optional);
    let secret = || Attribute { sensitive: true, ..text(Optional) };
    let mut attributes = vec![("id", text(Computed)), ("name", text(Required))];
    let mut blocks = Vec::new();
    match type_name {
        "faulty_site" => attributes.extend([
            ("slogan", text(Optional)),
            ("colours", texts()),
            ("document", text(Optional)),
            ("opens_at", text(Optional)),
            ("notes", texts()),
            (
                "weight",
                number(if Fault::ServerDefault.is_on() { Optional } else { OptionalComputed }),
            ),
            ("password", secret()),
        ]),
        "faulty_cluster" => {
            attributes.extend([
                ("motd", text(Optional)),
                ("revision", number(Computed)),
                ("replicas", number(Optional)),
            ]);
            let block = Block::of([("cores", number(Required)), ("badge", text(Computed))]);
            let node = NestedBlock { nesting: Nesting::List, block, min_items: 0, max_items: None };
            blocks.push(("node", node));
        }
        "faulty_queue" => attributes.extend([
            ("priority", number(OptionalComputed)),
            ("batch", number(Optional)),
            ("engine", text(Optional)),
            ("passphrase", secret()),
            ("shards", number(Optional)),
        ]),
        "faulty_ticket" => attributes.extend([("subject", text(Required)), ("pin", secret())]),
        _ => attributes.extend([
            ("capacity", number(Required)),
            ("format", text(Optional)),
            ("warmup_ms", number(Optional)),
        ]),
    }
    Block::new(Fields::from_iter(attributes), Fields::from_iter(blocks), Default::default())
}

pub(crate) fn provider() -> ProviderSchema {
    let settings = Block::of([
        ("dir", Attribute::new(Type::String, Required)),
        ("url", Attribute::new(Type::String, Optional)),
    ]);
    let provider = Schema { block: settings, ..Schema::default() }.into();
    let mut schema = ProviderSchema { provider, ..ProviderSchema::default() };
    for name in ["faulty_site", "faulty_cluster", "faulty_queue", "faulty_volume", "faulty_ticket"]
    {
        let version = u64::from(!is_old_release());
        schema.resources.insert(name, Schema { version, block: block(name), ..Schema::default() });
    }
    schema
}
