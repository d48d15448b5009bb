//! The declarations that could explain what an API does, the narrowest first.

use std::collections::BTreeSet;
use std::fmt;

use heck::ToSnakeCase;
use trueform_probe::Behaviour;
use trueform_value::{Data, Value};

use crate::source::{Change, Derive, Field, Index, Item, Place};

const CONSTANT: &str = "server_default = ";
const TRIM: &str = "compare_by = |text: &str| text.trim().to_owned()";
const LINE_FEEDS: &str = r#"compare_by = |text: &str| text.replace("\r\n", "\n")"#;
/// Outputs whose names say that they last. Any other may change for a reason that no experiment has.
const LASTING: &[&str] =
    &["id", "uid", "uuid", "guid", "created", "created_at", "created_on", "creation_time"];

/// One thing to say about a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Declaration {
    pub(crate) changes: Vec<Change>,
    pub(crate) proof: Proof,
}

/// What shows that a declaration has helped, besides that its clue is gone. One that changes the
/// requests could also get rid of the clue by making the API refuse them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    /// The example works.
    Works,
    /// The attribute is read back with a value.
    ReadBack,
    /// An update changes the attribute.
    Updated,
    /// The example works, though the requests are others.
    StillWorks,
}

/// What all the rounds so far have shown of one type.
#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) read_back: BTreeSet<String>,
    pub(crate) updated: BTreeSet<String>,
}

/// One field, with all that is known of it.
pub(crate) struct Subject<'a> {
    pub(crate) index: &'a Index,
    pub(crate) place: Place,
    pub(crate) attribute: &'a str,
    /// A read has given it back, at any path of any type.
    pub(crate) is_read_back: bool,
    /// An update has changed it, likewise.
    pub(crate) is_updated: bool,
}

impl Seen {
    /// Whether an update has changed `attribute`, or anything inside it.
    pub(crate) fn has_updated(&self, attribute: &str) -> bool {
        let within = format!("{attribute}.");
        self.updated.iter().any(|path| path == attribute || path.starts_with(&within))
    }
}

impl Declaration {
    /// Whether to try this would be to try `other` again. A server that fills in a counter has
    /// another constant for every round.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self == other || self.sets(CONSTANT) && other.sets(CONSTANT)
    }

    /// Whether this needs `other`, which is on the same field, in order to compile.
    pub(crate) fn builds_on(&self, other: &Self) -> bool {
        let optional = Change::Wrap("Option");
        self.sets("sentinel") && other.sets("server_default")
            || self.sets("once")
                && !self.changes.contains(&optional)
                && other.changes.contains(&optional)
    }

    /// Whether it gives the field an option that begins with `start`.
    fn sets(&self, start: &str) -> bool {
        let is_it =
            |it: &Change| matches!(it, Change::Set { option, .. } if option.starts_with(start));
        self.changes.iter().any(is_it)
    }

    /// Whether it edits the field, and so counts wherever the field's struct is used.
    pub(crate) fn changes_field(&self) -> bool {
        self.changes.iter().any(|change| !matches!(change, Change::SetOnResource(_)))
    }

    fn of(change: Change) -> Self {
        Self::sending(change, Proof::Works)
    }

    fn sending(change: Change, proof: Proof) -> Self {
        Self { changes: vec![change], proof }
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelt = self.changes.iter().map(|change| match change {
            Change::Set { option, .. } => format!("`{option}`"),
            Change::SetOnResource(option) => format!("`{option}` on the struct"),
            Change::Wrap(wrapper) => format!("`{wrapper}<...>`"),
        });
        f.write_str(&spelt.collect::<Vec<_>>().join(" and "))
    }
}

/// Of several clues about one attribute, the one with the lowest rank is taken first. A later one is
/// often only its consequence: a value that is never updated is also never cleared.
pub(crate) fn rank(behaviour: &Behaviour) -> u8 {
    match behaviour {
        Behaviour::Withholds | Behaviour::ShowsOnce => 0,
        Behaviour::FillsIn(_) => 1,
        Behaviour::ChangesCase | Behaviour::Reorders => 2,
        Behaviour::IgnoresUpdate | Behaviour::RefusesUpdate => 3,
        Behaviour::Trims | Behaviour::DropsCarriageReturns | Behaviour::OmitsZero => 4,
        Behaviour::IgnoresInCreate | Behaviour::ResetsUnsent => 5,
        Behaviour::TakesForDefault { .. } | Behaviour::ResistsClearing => 6,
        Behaviour::ChangesWith(_) | Behaviour::Keeps | Behaviour::OutlivesDelete => 7,
    }
}

impl Subject<'_> {
    pub(crate) fn candidates(&self, behaviour: &Behaviour) -> Vec<Declaration> {
        let field = self.field();
        if field.is_variant() {
            return Vec::new();
        }
        let candidates = if field.options.has("output") {
            self.for_output(behaviour)
        } else {
            self.for_input(behaviour)
        };
        candidates.into_iter().flatten().collect()
    }

    fn for_input(&self, behaviour: &Behaviour) -> Vec<Option<Declaration>> {
        let has_default = self.field().options.has("default");
        match behaviour {
            Behaviour::ChangesCase => vec![self.equivalence("ignore_case")],
            Behaviour::Trims => vec![self.text_equivalence(TRIM)],
            Behaviour::DropsCarriageReturns => vec![self.text_equivalence(LINE_FEEDS)],
            Behaviour::Reorders => vec![self.unordered()],
            // The provider sends a default of its own, so the server has ignored that.
            Behaviour::FillsIn(_) if has_default => vec![self.update_only(Proof::StillWorks)],
            Behaviour::FillsIn(value) => {
                vec![self.constant_default(value.as_ref()), self.open_default()]
            }
            Behaviour::TakesForDefault { sentinel, default } => {
                vec![self.sentinel(sentinel, default.as_ref())]
            }
            Behaviour::OmitsZero => vec![self.cleared("empty")],
            Behaviour::Withholds if self.is_read_back => vec![self.cleared("empty")],
            Behaviour::Withholds => vec![self.update_only(Proof::ReadBack), self.unreadable()],
            Behaviour::IgnoresInCreate => vec![self.update_only(Proof::Updated)],
            Behaviour::IgnoresUpdate | Behaviour::RefusesUpdate => {
                vec![self.send_all(), self.replace()]
            }
            Behaviour::ResistsClearing => {
                vec![self.cleared("empty"), self.cleared("null"), self.cleared_by_omission()]
            }
            Behaviour::ResetsUnsent => vec![self.always_send()],
            // To stop waiting would hide a delete that does nothing.
            Behaviour::OutlivesDelete => Vec::new(),
            Behaviour::ShowsOnce | Behaviour::ChangesWith(_) | Behaviour::Keeps => Vec::new(),
        }
    }

    fn for_output(&self, behaviour: &Behaviour) -> Vec<Option<Declaration>> {
        if self.field().options.has_any(&["id", "unique", "predict"]) {
            return Vec::new();
        }
        match behaviour {
            Behaviour::ShowsOnce => vec![self.once()],
            Behaviour::Withholds => vec![self.optional().map(Declaration::of)],
            Behaviour::ChangesWith(input) => vec![self.follows(input)],
            Behaviour::Keeps => vec![self.stable()],
            _ => Vec::new(),
        }
    }

    fn field(&self) -> &Field {
        self.index.field(self.place)
    }

    fn resource(&self) -> &Item {
        self.index.item(self.place.resource)
    }

    /// Whether the declarations decide what the field's requests hold.
    fn is_serialised(&self) -> bool {
        self.resource().options.has_any(&["rest", "serde"]) && !self.field().options.has("in_url")
    }

    fn equivalence(&self, option: &str) -> Option<Declaration> {
        if self.field().options.has_any(&["ignore_case", "compare_by"]) {
            return None;
        }
        Some(Declaration::of(Change::set(option)))
    }

    /// `option` has a function of one string.
    fn text_equivalence(&self, option: &str) -> Option<Declaration> {
        match &self.field().layers[..] {
            [only] if only == "String" => self.equivalence(option),
            [outer, inner] if outer == "Option" && inner == "String" => self.equivalence(option),
            _ => None,
        }
    }

    fn unordered(&self) -> Option<Declaration> {
        self.field().options.get("ordered")?;
        Some(Declaration::of(Change::replace("ordered", "unordered")))
    }

    /// Once one value has been declared and another seen, there is no constant.
    fn constant_default(&self, value: Option<&Value>) -> Option<Declaration> {
        if self.field().options.has("server_default") {
            return None;
        }
        let option = format!("{CONSTANT}{}", self.literal(value?)?);
        Some(Declaration::of(Change::set(option)))
    }

    fn open_default(&self) -> Option<Declaration> {
        let options = &self.field().options;
        if options.has("block")
            || options.get("server_default").is_some_and(|it| it.value.is_empty())
        {
            return None;
        }
        Some(Declaration::of(Change::set("server_default")))
    }

    /// A value that turns into anything but the declared default has been lost or clamped.
    fn sentinel(&self, sentinel: &Value, default: Option<&Value>) -> Option<Declaration> {
        let options = &self.field().options;
        let declared = &options.get("server_default")?.value;
        let got = default.and_then(|default| self.literal(default));
        let is_default = match got.as_deref() {
            // A negative number that comes back as zero has been clamped.
            got if declared.is_empty() => !matches!(got, Some("0" | "0.0")),
            got => got == Some(declared),
        };
        if options.has("sentinel") || !is_default {
            return None;
        }
        Some(Declaration::of(Change::set(format!("sentinel = {}", self.literal(sentinel)?))))
    }

    /// A required input is one that the API wants in the create.
    fn update_only(&self, proof: Proof) -> Option<Declaration> {
        let field = self.field();
        let can_be_late = self.resource().options.has("rest")
            && (field.has_layer("Option") || field.options.has_any(&["default", "server_default"]))
            && !field.has_layer("Secret")
            && !field.options.has_any(&["update_only", "replace", "id", "parent", "in_url"]);
        if can_be_late {
            Some(Declaration::sending(Change::set("update_only"), proof))
        } else {
            None
        }
    }

    /// Only for a field that the API has never been seen to return. For any other, a missing value
    /// is a lost write, which this would hide.
    fn unreadable(&self) -> Option<Declaration> {
        let field = self.field();
        let is_barred = self.is_read_back
            || field.options.has_any(&["id", "parent", "server_default"])
            || field.has_layer("Unreadable");
        if is_barred { None } else { Some(Declaration::of(Change::Wrap("Unreadable"))) }
    }

    fn send_all(&self) -> Option<Declaration> {
        if !self.is_serialised() || self.resource().options.has("send_all") {
            return None;
        }
        Some(Declaration::sending(Change::SetOnResource("send_all"), Proof::Updated))
    }

    /// Only if no update has changed the field, since a replacement destroys the object.
    fn replace(&self) -> Option<Declaration> {
        let is_barred = self.is_updated
            || self.field().options.has_any(&["replace", "replace_if", "parent", "update_only"])
            || self.resource().options.has("singleton");
        if is_barred {
            None
        } else {
            Some(Declaration::of(Change::replace("renamable", "replace")))
        }
    }

    fn always_send(&self) -> Option<Declaration> {
        if !self.is_serialised() || self.field().options.has("always_send") {
            return None;
        }
        Some(Declaration::sending(Change::set("always_send"), Proof::StillWorks))
    }

    fn cleared(&self, how: &str) -> Option<Declaration> {
        let owner = self.index.item(self.place.owner);
        let declared = self.field().options.get("cleared").or(owner.options.get("cleared"));
        if !self.is_serialised() || declared.map_or("null", |entry| &entry.value) == how {
            return None;
        }
        Some(Declaration::sending(Change::set(format!("cleared = {how}")), Proof::StillWorks))
    }

    fn cleared_by_omission(&self) -> Option<Declaration> {
        let mut declaration = self.cleared("omitted")?;
        // Even if the struct has it, since that may be by an edit that is later withdrawn.
        declaration.changes.push(Change::SetOnResource("send_all"));
        Some(declaration)
    }

    fn optional(&self) -> Option<Change> {
        if self.field().has_layer("Option") { None } else { Some(Change::Wrap("Option")) }
    }

    /// An output that reads sometimes give has only changed.
    fn once(&self) -> Option<Declaration> {
        if self.field().options.has("once") || self.is_read_back {
            return None;
        }
        let changes = [Change::set("once")].into_iter().chain(self.optional()).collect();
        Some(Declaration { changes, proof: Proof::Works })
    }

    fn follows(&self, input: &str) -> Option<Declaration> {
        let options = &self.field().options;
        let siblings = &self.index.item(self.place.owner).fields;
        let input = &siblings.iter().find(|sibling| sibling.name == input)?.ident;
        let option = match options.get("follows") {
            Some(old) => {
                format!("follows{}, {input})", old.value.trim_end_matches([')', ',', ' ']))
            }
            None if options.has("stable") => format!("follows({input})"),
            None => return None,
        };
        Some(Declaration::of(Change::replace("stable", option)))
    }

    fn stable(&self) -> Option<Declaration> {
        if !LASTING.contains(&self.attribute)
            || self.field().options.has_any(&["stable", "follows"])
        {
            return None;
        }
        Some(Declaration::of(Change::set("stable")))
    }

    /// `value` as a Rust expression of the field's type. The server's text stays a string literal.
    fn literal(&self, value: &Value) -> Option<String> {
        let field = self.field();
        match value.data() {
            Data::Bool(flag) => Some(flag.to_string()),
            Data::Number(number) if matches!(field.leaf(), "f32" | "f64") => {
                Some(format!("{:?}", number.to_exact_f64()?))
            }
            Data::Number(number) => Some(number.to_i128()?.to_string()),
            Data::String(text) => {
                match self.index.type_of(self.place).map(|id| self.index.item(id)) {
                    Some(item) if item.derive == Derive::Enum => {
                        let exact = item.fields.iter().find(|variant| *variant.name == **text);
                        let recased =
                            || item.fields.iter().find(|it| it.name == text.to_snake_case());
                        Some(format!("{}::{}", field.leaf_path, exact.or_else(recased)?.ident))
                    }
                    _ => Some(format!("{:?}", &**text)),
                }
            }
            _ => None,
        }
    }
}
