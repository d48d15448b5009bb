//! A document's words, as Markdown and as doc comments.

use trueform_value::is_printable;

const WIDTH: usize = 100;

/// `text` on one line, without control characters, those that reorder text, or any that is invisible.
pub(in crate::openapi) fn printable(text: &str) -> String {
    let text = text.replace(|c: char| !is_printable(c), " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One line of Markdown that shows `text`. Its code spans stay, and it has no link, image or HTML.
pub(super) fn markdown(text: &str) -> String {
    let text = printable(text);
    let pieces: Vec<_> = text.split('`').collect();
    let has_plain_spans = pieces.len() % 2 == 1 && !text.contains("``");
    if !has_plain_spans {
        return escaped(&text);
    }
    let piece = |(at, piece): (usize, &&str)| {
        if at % 2 == 1 { format!("`{piece}`") } else { escaped(piece) }
    };
    pieces.iter().enumerate().map(piece).collect()
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`<[]~".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` as a code span.
pub(super) fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

/// Whether a line that began with `word` would be a heading, a list, a quotation, a rule or a fence.
fn starts_block(word: &str) -> bool {
    let after_digits = word.trim_start_matches(|c: char| c.is_ascii_digit());
    word.starts_with(['#', '-', '+', '*', '>', '=', '_', '|', '~', '<', '['])
        || after_digits.len() < word.len() && matches!(after_digits, "." | ")")
}

/// `text` as one paragraph of doc comment, with `indent` before each line. It is empty if `text` is.
pub(super) fn doc_comment(text: &str, indent: &str) -> String {
    let text = markdown(text);
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let room = WIDTH - indent.len() - "/// ".len();
        match lines.last_mut() {
            Some(line)
                if line.chars().count() + word.chars().count() < room || starts_block(word) =>
            {
                *line += &format!(" {word}");
            }
            None if starts_block(word) => {
                let (digits, marker) =
                    word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
                lines.push(format!("{digits}\\{marker}"));
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| format!("{indent}/// {line}\n")).collect()
}
