//! A secret stays hidden however an API or an author spells it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use trueform::{Error, Resource, Secret};

use crate::mock::echo;

const SECRET: &str = "Zq \"é\\/&<'🔑+\tXw";

#[derive(Resource)]
struct Login {
    #[tf(output, id)]
    id: String,
    password: Secret<String>,
}

/// What the user is shown when a create with this `password` fails with `message`.
async fn shown(password: &str, message: &str) -> String {
    let (mut driver, store) = echo::<Login>(|_| {}).await;
    store.get().errors.push_back(Error::new(format!("begin {message} end")));
    let error = driver.apply(json!({ "password": password })).await.unwrap_err();
    error.split_once("begin ").unwrap().1.rsplit_once(" end").unwrap().0.to_owned()
}

#[tokio::test]
async fn an_escaped_secret_is_masked() {
    let url = "Zq%20%22%C3%A9%5C%2F%26%3C%27%F0%9F%94%91%2B%09Xw";
    let spellings = [
        SECRET.to_owned(),
        SECRET.escape_debug().to_string(),
        SECRET.escape_default().to_string(),
        SECRET.as_bytes().escape_ascii().to_string(),
        format!("{:?}", SECRET.as_bytes()),
        format!("{:?}", json!(json!(SECRET).to_string()).to_string()),
        r#"Zq \"\u00e9\\\/\u0026\u003c'\ud83d\udd11+\tXw"#.to_owned(),
        r#"Zq \"\u00e9\\/&<'\U0001f511+\tXw"#.to_owned(),
        url.to_owned(),
        url.replace("%20", "+").replace("%C3%A9", "%c3%a9"),
        url.replace('%', "%25"),
        "Zq &quot;&#233;\\/&amp;&lt;&#x27;🔑+&#9;Xw".to_owned(),
        SECRET.replace('\'', "''"),
        SECRET.replace('"', "\"\""),
        SECRET.replace('\'', r"'\''"),
    ];
    for spelling in spellings {
        let shown = shown(SECRET, &spelling).await;
        assert_eq!(shown.trim_matches(['"', '\\', '[', ']']), "(sensitive value)", "{spelling}");
    }
}

#[tokio::test]
async fn a_secret_in_basic_authentication_is_masked() {
    for user in ["a", "an", "ann"] {
        let header = BASE64_STANDARD.encode(format!("{user}:{SECRET}"));
        let shown = shown(SECRET, &header).await;
        let (before, after) = shown.split_once("(sensitive value)").unwrap();
        assert!(before.len() <= 6 && after.len() <= 3, "{shown}");
    }
}

#[tokio::test]
async fn one_line_of_a_secret_is_masked() {
    let shown = shown("first-line\nsecond-line\n", "cannot parse second-line").await;
    assert_eq!(shown, "cannot parse (sensitive value)");
}

#[tokio::test]
async fn a_short_secret_is_masked_only_where_it_stands_alone() {
    assert_eq!(shown("pin", "'pin' stops spinning").await, "'(sensitive value)' stops spinning");
}
