//! A tree of labels, drawn with lines.

use super::printable;

/// A label, and what hangs from it.
pub(crate) struct Branch {
    pub(crate) label: String,
    pub(crate) branches: Vec<Branch>,
}

/// A root that is drawn as a dot, and its branches.
pub(crate) fn tree(branches: &[Branch]) -> String {
    let mut text = ".\n".to_owned();
    draw(branches, "", &mut text);
    text
}

fn draw(branches: &[Branch], indent: &str, text: &mut String) {
    for (index, Branch { label, branches: children }) in branches.iter().enumerate() {
        let is_last = index + 1 == branches.len();
        // As in Terraform, a trunk is followed by two spaces that do not break.
        let (fork, trunk) =
            if is_last { ("└── ", "    ") } else { ("├── ", "│\u{a0}\u{a0} ") };
        *text += &format!("{indent}{fork}{}\n", printable(label));
        draw(children, &format!("{indent}{trunk}"), text);
    }
}
