//! The values that a description or a validation error suggests.

use std::sync::LazyLock;

use regex::Regex;

use crate::words::pattern;

/// The values that a description or a validation error offers.
pub(super) fn choices(text: &str) -> Vec<String> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?is)\b(?:one of|(?:valid|allowed|possible|accepted|supported) ",
            r"(?:\w+(?: are| is| include):?|\w+:|values?|options?)",
            r"|values are|either|must be (?-i:[`\x22']))(.*?)(?:\bgot\b|, but|, not|\.\s|\.?$)"
        ))
    });
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[`"']([\w./:+-]+)\\?[`"']"#));
    static BARE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w][\w./+-]*"));
    let listed = LIST.captures(text).and_then(|found| Some((found.get(0)?, found.get(1)?)));
    let only_quoted =
        || QUOTED.replace_all(text, "").split_whitespace().all(|word| word.len() <= 2);
    let (whole, list) = match listed {
        Some((whole, list)) => (whole.as_str(), list.as_str()),
        None if only_quoted() => (text, ""),
        None => return Vec::new(),
    };
    let quoted: Vec<String> = QUOTED.captures_iter(whole).map(|found| found[1].into()).collect();
    if !quoted.is_empty() {
        return quoted;
    }
    let bare = BARE.find_iter(list).map(|word| word.as_str());
    bare.filter(|word| !matches!(*word, "or" | "and" | "the" | "following"))
        .map(Into::into)
        .collect()
}

/// The words that a description gives a meaning of their own, or names as the default.
pub(super) fn keywords(text: &str) -> Vec<String> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"[`"']([\w.-]+)[`"'] means\b|(?i:defaults? (?:to|is):?) [`"']+([\w.-]+)[`"']"#)
    });
    KEYWORD.captures_iter(text).map(|found| found.extract::<1>().1[0].into()).collect()
}

/// Whether a description says what `value` means, as in "`0`, or no value, means no limit".
pub(crate) fn explains(description: &str, value: &str) -> bool {
    static EXPLAINED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"[`"']([\w.-]+)[`"'](?:,? or [\w ]+,?)? means\b"#));
    EXPLAINED.captures_iter(description).any(|found| found[1] == *value)
}

/// The whole numbers in an error, such as the ends of a range.
pub(super) fn bounds(text: &str) -> Vec<i64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"-?\b\d+\b"));
    let demand = text.split("got").next().unwrap_or_default();
    NUMBER.find_iter(demand).filter_map(|number| number.as_str().parse().ok()).collect()
}
