//! PostgreSQL's password file, whose lines are `HOST:PORT:DATABASE:USER:PASSWORD`.

/// The password on the first line that is for `wanted`. A field of `*` is for anything.
pub(super) fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
    lines.map(fields).find_map(|fields| {
        let [keys @ .., password] = fields.first_chunk::<5>()?;
        let is_match = keys.iter().zip(wanted).all(|(key, wanted)| key == "*" || key == wanted);
        is_match.then(|| password.clone())
    })
}

/// A backslash takes the next character as it is.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
