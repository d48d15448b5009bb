//! Where a result differs from the recorded one.

use std::collections::HashMap;

use serde_json::Value as Json;

/// Separates the steps of a place in a result.
const STEP: &str = " > ";

/// A sentence for each place where `got` differs from `want`, unless it is at or under one of the
/// `excused` places. A place is written as `plan > resource_changes > ADDRESS`.
pub fn differences(want: &Json, got: &Json, excused: &[String]) -> Vec<String> {
    let mut comparison = Comparison { excused, faults: Vec::new() };
    comparison.compare(Some(want), Some(got), "");
    comparison.faults
}

struct Comparison<'a> {
    excused: &'a [String],
    faults: Vec<String>,
}

impl Comparison<'_> {
    fn compare(&mut self, want: Option<&Json>, got: Option<&Json>, place: &str) {
        if want == got || self.excused.iter().any(|excused| excused == place) {
            return;
        }
        let fault = match (want, got) {
            (Some(want), Some(got)) if want.is_object() && got.is_object() => {
                return self.compare_members(&members(want), &members(got), place);
            }
            (Some(want), Some(got)) if is_list_of_objects(want) && is_list_of_objects(got) => {
                return self.compare_members(&members(want), &members(got), place);
            }
            (Some(want), Some(got)) => format!("want {want}, got {got}"),
            (Some(want), None) => format!("missing, want {want}"),
            (None, Some(got)) => format!("unexpected {got}"),
            (None, None) => return,
        };
        self.faults.push(format!("{place}: {fault}"));
    }

    fn compare_members(&mut self, want: &[Member<'_>], got: &[Member<'_>], place: &str) {
        let inside = |name: &str| match place {
            "" => name.to_owned(),
            _ => format!("{place}{STEP}{name}"),
        };
        let wanted: HashMap<_, _> = want.iter().map(|(name, member)| (name, *member)).collect();
        let found: HashMap<_, _> = got.iter().map(|(name, member)| (name, *member)).collect();
        for (name, member) in want {
            self.compare(Some(member), found.get(name).copied(), &inside(name));
        }
        for (name, member) in got.iter().filter(|(name, _)| !wanted.contains_key(name)) {
            self.compare(None, Some(member), &inside(name));
        }

        let wanted_order = names_in_both(want, &found);
        let found_order = names_in_both(got, &wanted);
        if wanted_order != found_order {
            self.faults
                .push(format!("{place}: want the order {wanted_order:?}, got {found_order:?}"));
        }
    }
}

/// An entry of an object or an item of a list, with its name.
type Member<'a> = (String, &'a Json);

fn names_in_both<'a>(
    members: &'a [Member<'_>],
    others: &HashMap<&String, &Json>,
) -> Vec<&'a String> {
    members.iter().map(|(name, _)| name).filter(|name| others.contains_key(name)).collect()
}

fn is_list_of_objects(value: &Json) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(Json::is_object))
}

/// The second item with some name is called `NAME #2`, and so on.
fn members(container: &Json) -> Vec<Member<'_>> {
    if let Some(entries) = container.as_object() {
        return entries.iter().map(|(key, entry)| (key.clone(), entry)).collect();
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut members = Vec::new();
    for item in container.as_array().into_iter().flatten() {
        let name = item_name(item);
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        members.push((if *count == 1 { name } else { format!("{name} #{count}") }, item));
    }
    members
}

/// An object or a check goes by its address, and an event by its type and what it is about.
fn item_name(item: &Json) -> String {
    let address = &item["address"];
    if let Some(address) = address.as_str().or(address["to_display"].as_str()) {
        return address.to_owned();
    }
    match (item["type"].as_str(), crate::stream::address(item)) {
        (Some(kind), Some(address)) => format!("{kind} {address}"),
        (Some(kind), None) => kind.to_owned(),
        (None, _) => "item".to_owned(),
    }
}
