//! An author's declarations, as the extension service carries them.

use trueform_contract::declared::{Declarations, Declared, Measure, Replaces, Rule, Test};

use super::messages as pb;
use super::values::{decode_duration, encode_duration};

/// In the order of their numbers, which start at 1.
const MEASURES: [Measure; 3] = [Measure::Value, Measure::Length, Measure::Size];

pub(super) fn encode(declarations: &Declarations) -> pb::Declarations {
    let members = declarations.members.iter().map(|(path, member)| pb::Declared {
        path: path.clone(),
        default: member.default.clone(),
        env: member.env.clone(),
        may_replace: member.replaces != Replaces::Never,
        always_replaces: member.replaces == Replaces::Always,
        is_sticky: member.is_sticky,
        is_unreadable: member.is_unreadable,
        rules: member.rules.iter().map(encode_rule).collect(),
        notes: member.notes.clone(),
    });
    pb::Declarations {
        import: declarations.import.clone(),
        import_note: declarations.import_note.clone(),
        members: members.collect(),
        upgrades: declarations.upgrades.clone(),
        moves: declarations.moves.clone(),
        lag_ms: encode_duration(declarations.lag),
        outlives_delete: declarations.outlives_delete,
    }
}

fn encode_rule(rule: &Rule) -> pb::Rule {
    let mut wire = pb::Rule { text: rule.text.clone(), ..pb::Rule::default() };
    match &rule.test {
        Test::Between(measure, range) => {
            let found = (1..).zip(MEASURES).find(|(_, known)| known == measure);
            let (least, most) = range.clone().into_inner();
            wire.between = found.map(|(measure, _)| pb::Between { measure, least, most });
        }
        Test::Pattern(pattern) => wire.pattern = Some(pattern.clone()),
        Test::OneOf(allowed) => wire.one_of.clone_from(allowed),
        Test::Other => {}
    }
    wire
}

pub(super) fn decode(wire: pb::Declarations) -> Declarations {
    let members = wire.members.into_iter().map(|wire| {
        let replaces = match (wire.always_replaces, wire.may_replace) {
            (true, _) => Replaces::Always,
            (false, true) => Replaces::Sometimes,
            (false, false) => Replaces::Never,
        };
        let rules = wire.rules.into_iter().map(decode_rule).collect();
        let declared = Declared {
            default: wire.default,
            env: wire.env,
            replaces,
            is_sticky: wire.is_sticky,
            is_unreadable: wire.is_unreadable,
            rules,
            notes: wire.notes,
        };
        (wire.path, declared)
    });
    Declarations {
        import: wire.import,
        import_note: wire.import_note,
        members: members.collect(),
        upgrades: wire.upgrades,
        moves: wire.moves,
        lag: decode_duration(wire.lag_ms),
        outlives_delete: wire.outlives_delete,
    }
}

/// A test from a later release is known only by its text.
fn decode_rule(wire: pb::Rule) -> Rule {
    let between = wire.between.and_then(|between| {
        let (_, measure) = (1..).zip(MEASURES).find(|(number, _)| *number == between.measure)?;
        Some(Test::Between(measure, between.least..=between.most))
    });
    let test = match (between, wire.pattern) {
        (Some(between), _) => between,
        (None, Some(pattern)) => Test::Pattern(pattern),
        (None, None) if wire.one_of.is_empty() => Test::Other,
        (None, None) => Test::OneOf(wire.one_of),
    };
    Rule { text: wire.text, test }
}
