//! The files of a designed provider. Whatever a document's text holds, it stays text in them.

mod examples;
mod library;
mod literal;
mod prose;
mod report;
mod resource;

use std::collections::HashMap;

use super::design::Design;
use crate::Name;
pub(super) use prose::printable;
pub(super) use report::summary;
use resource::Item;

/// The path and the text of each file.
pub(super) fn files(design: &Design, name: &Name, source: &str) -> Vec<(String, String)> {
    let items = Item::all(&design.resources);
    let by_name: HashMap<_, _> = design.resources.iter().map(|it| (it.name.as_str(), it)).collect();
    let mut files = vec![
        ("src/lib.rs".to_owned(), library::source(design, &items, name, source)),
        (report::FILE.to_owned(), report::page(design, name)),
    ];
    for (resource, item) in design.resources.iter().zip(&items) {
        let folder = format!("examples/resources/{name}_{}", resource.name);
        files.push((format!("src/{}.rs", item.module), resource::source(resource, item, name)));
        files.push((
            format!("{folder}/resource.tf"),
            examples::configuration(resource, &by_name, name),
        ));
        files.push((format!("{folder}/import.sh"), examples::import(resource, name)));
    }
    files
}
