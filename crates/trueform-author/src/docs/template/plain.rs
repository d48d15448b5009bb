//! Markdown as plain text, for the description in a page's front matter.

/// `markdown` without its code marks, emphasis, heading marks and the targets of its links.
pub(super) fn without_markup(markdown: &str) -> String {
    let mut lines = Vec::new();
    let mut is_in_code = false;
    for line in markdown.lines() {
        if line.trim_start().starts_with("```") {
            is_in_code = !is_in_code;
        } else if is_in_code {
            lines.push(line.to_owned());
        } else {
            let heading = line
                .strip_prefix('#')
                .and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
            lines.push(inline(heading.unwrap_or(line)));
        }
    }
    lines.join("\n")
}

fn inline(line: &str) -> String {
    // A mark stays among the parts until what closes it is found.
    let mut parts: Vec<&str> = Vec::new();
    let mut open_link = None;
    let mut open_emphases: Vec<usize> = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let is_run = matches!(first, '`' | '*' | '_');
        let length = match first {
            _ if is_run => rest.len() - rest.trim_start_matches(first).len(),
            '!' if rest.starts_with("![") => 2,
            _ => first.len_utf8(),
        };
        let before = line[..line.len() - rest.len()].chars().next_back();
        let mut part;
        (part, rest) = rest.split_at(length);
        let after = rest.chars().next();
        match first {
            '\\' if after.is_some_and(|c| c.is_ascii_punctuation()) => {
                (part, rest) = rest.split_at(1)
            }
            '`' => (part, rest) = rest.split_once(part).unwrap_or((part, rest)),
            '[' | '!' if part.ends_with('[') => open_link = Some(parts.len()),
            ']' => {
                if let Some(start) = open_link.take()
                    && let Some((_, past)) =
                        rest.strip_prefix('(').and_then(|it| it.split_once(')'))
                {
                    parts[start] = "";
                    (part, rest) = ("", past);
                }
            }
            '*' | '_' => match open_emphases.last() {
                Some(&start) if parts[start] == part && is_edge(before, after) => {
                    open_emphases.pop();
                    parts[start] = "";
                    part = "";
                }
                _ if is_edge(after, before) => open_emphases.push(parts.len()),
                _ => {}
            },
            _ => {}
        }
        parts.push(part);
    }
    parts.concat()
}

/// Whether a mark between these characters is at the edge of a word, and not inside one or alone.
fn is_edge(inside: Option<char>, outside: Option<char>) -> bool {
    inside.is_some_and(|c| !c.is_whitespace()) && !outside.is_some_and(char::is_alphanumeric)
}
