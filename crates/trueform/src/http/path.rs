//! Paths with placeholders, such as `/orgs/{org}/teams/{}`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use crate::{Error, Result};

/// All but the characters that RFC 3986 calls unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What is between each pair of braces.
pub(crate) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0))
}

/// `template` after `base`, with the next of `arguments` in each placeholder.
pub(super) fn fill(base: &Url, template: &str, arguments: &[String]) -> Result<Url> {
    let wanted = placeholders(template).count();
    if wanted != arguments.len() || !template.starts_with('/') {
        return Err(Error::new(format!(
            "the provider's path {template:?} must begin with `/`, and have a placeholder for each \
             of its {} arguments",
            arguments.len()
        )));
    }
    let mut url = base.as_str().trim_end_matches('/').to_owned();
    let mut rest = template;
    for argument in arguments {
        // However they are escaped, these would name another object.
        if matches!(argument.as_str(), "" | "." | "..") {
            return Err(Error::new(format!(
                "{argument:?} cannot be a part of the path {template}"
            )));
        }
        let (before, placeholder) = rest.split_once('{').unwrap_or_default();
        url.push_str(before);
        url.extend(utf8_percent_encode(argument, ESCAPED));
        rest = placeholder.split_once('}').unwrap_or_default().1;
    }
    Ok(Url::parse(&(url + rest))?)
}
