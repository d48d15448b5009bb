//! YAML that is odd, or that the parser underneath cannot be given as it is.

use trueform_value::Quoted;

use crate::support::plan;

/// A text, and what Terraform's `jsonencode(yamldecode(text))` gives.
const ACCEPTED: &[(&str, &str)] = &[
    ("a: &x [1]\nb: *x", r#"{"a":[1],"b":[1]}"#),
    ("a: &x {k: 1}\nb: {<<: *x, j: 2}", r#"{"a":{"k":1},"b":{"j":2,"k":1}}"#),
    ("a: 1\na: 2", r#"{"a":2}"#),
    ("a:\t1", r#"{"a":1}"#),
    ("\u{feff}a: 1", r#"{"a":1}"#),
    ("\u{ff41}: 1", "{\"\u{ff41}\":1}"),
    ("a: |\r\n  x\r\n  y\r\n", r#"{"a":"x\ny\n"}"#),
    ("a: |\n  x", r#"{"a":"x"}"#),
    ("a: |+\n  x\n\n", r#"{"a":"x\n\n"}"#),
    ("a: >\n  x\n  y", r#"{"a":"x y"}"#),
    ("a: |\n  x\u{2029}", r#"{"a":"x\u2029"}"#),
    ("a: |\n  x\u{2028}", r#"{"a":"x\u2028"}"#),
    ("[!!str 1, !!int 2]", r#"["1",2]"#),
    ("[hi!, 'a!b,c'] # !!str,", r#"["hi!","a!b,c"]"#),
];

/// A text that Terraform refuses, and a part of our reason.
const REFUSED: &[(&str, &str)] = &[
    ("a: 1\n---\nb: 2", "on line 2, a second document starts"),
    ("a:\n\tb: 1", "on line 2, found character that cannot start any token"),
    ("a: *x", "on line 1, an alias names no finished anchor"),
    ("a: !mine 1", "on line 1, the tag is not supported"),
    ("a:\n  [!!str, b]", "on line 2, a comma follows a tag"),
    ("[!<tag:yaml.org,2002:str>, b]", "on line 1, a comma follows a tag"),
    ("[!, b]", "on line 1, a comma follows a tag"),
    ("a: 1\nb: \"x", "on line 2, found unexpected end of stream"),
    ("a: \"x\\", "on line 1, "),
    ("a: \u{7}", "control characters are not allowed"),
];

fn decode(text: &str) -> String {
    format!("jsonencode(yamldecode({}))", Quoted(text))
}

#[test]
fn odd_yaml_is_read_as_terraform_reads_it() {
    for (text, json) in ACCEPTED {
        assert_eq!(plan(&decode(text)).unwrap().as_str(), Some(*json), "{text:?}");
    }
}

#[test]
fn bad_yaml_is_refused_with_its_line() {
    for (text, reason) in REFUSED {
        let errors = plan(&decode(text)).unwrap_err().to_string();
        assert!(errors.contains(reason), "{text:?}: {errors}");
    }
}

#[test]
fn no_jumble_of_yaml_panics() {
    const PIECES: [&str; 32] = [
        "a", ": ", "- ", "? ", "\n", "\n  ", "\r\n", " ", "\t", "[", "]", "{", "}", ",", "\"", "'",
        "\\", "|", ">", "+", "&x", "*x", "!", "!!str", "!<", "#", "%", "%TAG ", "---", "\u{feff}",
        "\u{85}", "\u{2029}",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let length = random.usize(1..9);
        let text: String = (0..length).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        accepted += usize::from(plan(&decode(&text)).is_ok());
    }
    assert!(accepted > 1000, "only {accepted} texts were YAML");
}
