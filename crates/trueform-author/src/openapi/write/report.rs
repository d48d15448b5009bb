//! The list of what a provider leaves out of its document, and of what it assumes.

use super::prose::{code, markdown, printable};
use crate::Name;
use crate::openapi::design::{Design, Note};

pub(super) const FILE: &str = "NOT-EXPRESSED.md";
/// The notes that a terminal is shown. The file has them all.
const MAX_ON_SCREEN: usize = 200;
const MAX_LINE: usize = 400;

/// Each heading that has any notes.
fn sections<'d>(design: &'d Design, name: &Name) -> Vec<(String, &'d [Note])> {
    let mut sections = vec![("The provider".to_owned(), &design.notes[..])];
    sections
        .extend(design.resources.iter().map(|it| (format!("{name}_{}", it.name), &it.notes[..])));
    sections.push(("Operations that no resource makes".to_owned(), &design.unused));
    sections.retain(|(_, notes)| !notes.is_empty());
    sections
}

pub(super) fn page(design: &Design, name: &Name) -> String {
    let mut page = "# What the provider does not express\n\nThis is what `trueform new` left out of the \
                    API's document, and what it assumed. Nothing reads this file, so delete each line \
                    that you have dealt with.\n"
        .to_owned();
    for (heading, notes) in sections(design, name) {
        page += &format!("\n## {heading}\n\n");
        for Note { subject, text } in notes {
            let colon = if text.is_empty() { "" } else { ": " };
            page += &format!("- {}{colon}{}\n", code(subject), markdown(text));
        }
    }
    page
}

pub(in crate::openapi) fn summary(design: &Design, name: &Name) -> String {
    let mut lines = vec!["Resources:".to_owned()];
    lines.extend(design.resources.iter().map(|it| format!("  {name}_{}  {}", it.name, it.path)));
    lines.push("\nLeft out, or assumed:".to_owned());
    let (mut shown, mut total) = (0, 0);
    for (heading, notes) in sections(design, name) {
        total += notes.len();
        // An operation with no reason is simply not a part of any resource's life.
        let with_reason = notes.iter().filter(|note| !note.text.is_empty());
        for (at, Note { subject, text }) in with_reason.take(MAX_ON_SCREEN - shown).enumerate() {
            if at == 0 {
                lines.push(format!("  {heading}"));
            }
            let line = format!("{subject}: {text}").chars().take(MAX_LINE).collect::<String>();
            lines.push(format!("    {}", printable(&line)));
            shown += 1;
        }
    }
    lines.push(match total - shown {
        0 if total == 0 => "  nothing\n".to_owned(),
        0 => format!("This list is also in {FILE}.\n"),
        more => format!("{FILE} has this list, with {more} more.\n"),
    });
    lines.join("\n")
}
