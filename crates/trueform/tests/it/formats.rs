//! The ready-made string types and rules.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use trueform::{Base64, Data, Email, Hostname, HttpUrl, MacAddress, Regex, Resource, Secret};
use trueform::{Url, Uuid, validate};

use crate::mock::{echo, put};

/// The texts in each of `groups` mean the same, and differ from those of the other groups.
#[track_caller]
fn check<T: Data + PartialEq>(groups: &[&[&str]], invalid: &[&str]) {
    let parse = |text: &str| T::from_value(&text.into());
    let all =
        groups.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |it| (at, it)));
    for (group, text) in all.clone() {
        assert_eq!(parse(text).expect(text).to_value().as_str(), Some(*text));
        for (other_group, other) in all.clone() {
            assert_eq!(
                parse(text).ok() == parse(other).ok(),
                group == other_group,
                "{text} {other}"
            );
        }
    }
    for text in invalid {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn each_type_accepts_its_format_and_equates_only_what_is_certain() {
    check::<Url>(
        &[
            &["pg://u:P@db:5432/x", "PG://u:P@DB:5432/x"],
            &["pg://u:p@db:5432/x"],
            &["ftp://[::1]/é"],
        ],
        &["", "db/x", "mailto:a@b", "file:///x", "http://a b", "http://a:99999", " http://a"],
    );
    check::<HttpUrl>(&[&["https://a", "HTTPS://A"], &["https://a/"], &["http://a/"]], &["ftp://a"]);
    check::<Uuid>(
        &[&["123e4567-e89b-42d3-a456-426614174000", "123E4567-E89B-42D3-A456-426614174000"]],
        &["123e4567e89b42d3a456426614174000", "{123e4567-e89b-42d3-a456-426614174000}", "é"],
    );
    check::<MacAddress>(
        &[
            &["00:00:5e:00:53:01", "00-00-5E-00-53-01", "0000.5e00.5301"],
            &["02:00:5e:10:00:00:00:01"],
        ],
        &["00:00:5e:00:53", "00:00-5e:00:53:01", "0:0:5e:0:53:1", "00005e005301", "é0:00:00:00:00"],
    );
    check::<Hostname>(
        &[&["a.example", "A.Example"], &["a.example."], &["3com"]],
        &["", ".", "a..b", "-a", "a_b", "192.0.2.1", "bücher.example", &"a".repeat(64)],
    );
    check::<Email>(
        &[&["a+b@example.com", "a+b@EXAMPLE.com"], &["A+b@example.com"], &["é@bücher.example"]],
        &["a", "@b", "a@", "a@b@c", "a b@c", "a..b@c", "A <a@b.c>"],
    );
    check::<Base64>(&[&["aGVsbG8=", "aGVs\r\nbG8=\n"], &[""]], &["aGVsbG8", "a-_b", "aGVs bG8="]);
    check::<Regex>(&[&["a+"], &["aa*"]], &["(", "(?=a)"]);
    assert_eq!(Base64::encode("hello").as_str(), "aGVsbG8=");
    assert_eq!("aGVs\nbG8=".parse::<Base64>().unwrap().decode(), b"hello");
}

#[derive(Resource)]
struct Site {
    #[tf(output, id)]
    id: String,
    #[tf(default = "www.example.com", validate = validate::none_of(["localhost"]))]
    host: Hostname,
    #[tf(pattern = "https://.*")]
    hook: Option<HttpUrl>,
    database: Option<Secret<Url>>,
    cards: Option<BTreeSet<MacAddress>>,
    #[tf(ordered, validate = validate::unique)]
    aliases: Option<Vec<Hostname>>,
    #[tf(ordered, validate = validate::none_of([22, 23]))]
    ports: Option<Vec<u16>>,
    #[tf(validate = validate::not_blank)]
    title: Option<String>,
    #[tf(validate = validate::multiple_of(64))]
    memory: Option<u32>,
    #[tf(validate = validate::keys_match("[a-z]+"))]
    labels: Option<BTreeMap<String, String>>,
}

#[tokio::test(start_paused = true)]
async fn an_apis_respelling_is_no_drift() {
    let respell =
        |site: &mut _| put(site, json!({ "host": "a.example", "cards": ["00:00:5e:00:53:01"] }));
    let (mut driver, _) = echo::<Site>(respell).await;
    let config = json!({
        "host": "A.Example", "cards": ["0000.5E00.5301"], "aliases": ["a", "b"], "ports": [80],
        "hook": "https://a", "title": " a", "memory": 128, "labels": { "a": "B" },
    });
    driver.converge(config).await;
    assert_eq!(driver.state()["host"], "A.Example");
}

#[tokio::test]
async fn a_message_names_the_place_and_the_rule() {
    let (driver, _) = echo::<Site>(|_| {}).await;
    let cases = [
        (json!({ "host": "a b" }), r#"host: must be a host name, such as "www.example.com""#),
        (json!({ "host": "LocalHost" }), r#"host: must not be "localhost""#),
        (json!({ "hook": "http://a" }), "hook: must match the pattern https://.*"),
        (json!({ "database": "u:p@db" }), "database: must be a URL with a scheme and a host"),
        (json!({ "aliases": ["a", "b", "A"] }), "aliases[2]: must not repeat element 0"),
        (json!({ "ports": [80, 23] }), "ports[1]: must not be 22 or 23"),
        (json!({ "title": " \t" }), "title: must not be blank"),
        (json!({ "memory": 100 }), "memory: must be a multiple of 64"),
        (json!({ "labels": { "a1": "" } }), r#"labels["a1"]: the key must match the pattern"#),
    ];
    for (config, message) in cases {
        let errors = driver.validate(config).await;
        assert!(errors.len() == 1 && errors[0].contains(message), "{errors:?}");
    }
}

#[tokio::test]
async fn documentation_is_told_the_format() {
    let (driver, _) = echo::<Site>(|_| {}).await;
    let schema = driver.provider.schema().await.value.unwrap();
    let site = schema.resources.get("test_site").unwrap().unwrap();
    assert!(site.declared.members["cards"].rules[0].text.starts_with("must be a MAC address"));
}
