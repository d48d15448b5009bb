//! The patterns of `fileset`.

use ::regex::Regex;

pub(super) struct Glob<'a> {
    /// The directories before the first wildcard, with their last slash.
    pub(super) directory: &'a str,
    /// How far below that directory a match can be.
    pub(super) depth: usize,
    rest: Regex,
}

impl<'a> Glob<'a> {
    pub(super) fn parse(pattern: &'a str) -> Option<Self> {
        let plain = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
        let (directory, rest) = pattern.split_at(plain.rfind('/').map_or(0, |at| at + 1));
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        let rest = Regex::new(&format!("(?s)^(?:{})$", translate(rest)?)).ok()?;
        Some(Self { directory, depth, rest })
    }

    /// Whether a path relative to the directory matches.
    pub(super) fn matches(&self, path: &str) -> bool {
        self.rest.is_match(path)
    }
}

fn translate(pattern: &str) -> Option<String> {
    let literal = |c: char| format!("\\x{{{:x}}}", u32::from(c));
    let mut regex = String::new();
    let mut braces = 0;
    let mut in_class = false;
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        let (before, rest) = pattern.split_at(at);
        let starts_part = before.is_empty() || before.ends_with(['/', '{', ',']);
        regex += &match c {
            '\\' => literal(chars.next()?.1),
            '^' if in_class && before.ends_with('[') => "^".into(),
            '-' if in_class => "-".into(),
            ']' if in_class => {
                in_class = false;
                "]]".into()
            }
            _ if in_class => literal(c),
            '[' => {
                in_class = true;
                "[[^/]&&[".into()
            }
            '*' if starts_part && rest.starts_with("**/") => {
                chars.nth(1);
                "(?:.*/)?".into()
            }
            '*' if starts_part
                && (rest == "**" || rest.starts_with("**}") || rest.starts_with("**,")) =>
            {
                ".*".into()
            }
            '*' => "[^/]*".into(),
            '?' => "[^/]".into(),
            '{' => {
                braces += 1;
                "(?:".into()
            }
            ',' if braces > 0 => "|".into(),
            '}' if braces > 0 => {
                braces -= 1;
                ")".into()
            }
            _ => literal(c),
        };
    }
    Some(regex)
}
