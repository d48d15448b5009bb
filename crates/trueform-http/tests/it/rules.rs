//! The rules that need no server. A request that shuns its proxy would leave the machine.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use trueform_http::http::{HeaderMap, header::RETRY_AFTER};
use trueform_http::{ProxyRules, Retries};
use trueform_os::Environment;

fn environment(variables: &str) -> Environment {
    let pairs = variables.split(';').filter_map(|pair| pair.split_once('='));
    let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    Environment { variables, ..Environment::default() }
}

#[test]
fn each_scheme_has_its_own_proxy() {
    for (variables, url, is_proxied) in [
        ("HTTPS_PROXY=http://p.test", "https://a.test/", true),
        ("https_proxy=http://p.test", "https://a.test/", true),
        ("HTTPS_PROXY=http://p.test", "http://a.test/", false),
        ("HTTP_PROXY=http://p.test", "http://a.test/", true),
        ("HTTP_PROXY=http://p.test", "https://a.test/", false),
        ("HTTPS_PROXY=", "https://a.test/", false),
        ("ALL_PROXY=http://p.test", "https://a.test/", false),
        // A proxy that cannot be used is never passed by.
        ("HTTPS_PROXY=socks4://p.test", "https://a.test/", true),
        ("HTTPS_PROXY=not a URL", "https://a.test/", true),
    ] {
        let rules = ProxyRules::from_environment(&environment(variables));
        assert_eq!(rules.is_proxied(&url.parse().unwrap()), is_proxied, "{variables} {url}");
    }
}

#[test]
fn no_proxy_covers_subdomains_ports_and_networks() {
    let variables = "HTTPS_PROXY=http://p.test;\
                     NO_PROXY=Corp.test, .inner.test,ports.test:8443,usual.test:443,10.0.0.0/8,";
    let rules = ProxyRules::from_environment(&environment(variables));
    for (host, is_proxied) in [
        ("corp.TEST", false),
        ("a.corp.test:1", false),
        ("notcorp.test", true),
        ("corp.test.other.test", true),
        ("a.inner.test", false),
        ("inner.test", true),
        ("ports.test:8443", false),
        ("ports.test", true),
        ("usual.test", false),
        ("10.1.2.3", false),
        ("11.1.2.3", true),
        ("localhost", false),
        ("127.0.0.9", false),
        ("[::1]", false),
    ] {
        let uri = format!("https://{host}/").parse().unwrap();
        assert_eq!(rules.is_proxied(&uri), is_proxied, "{host}");
    }
}

fn wait(earlier: u32, retry_after: &str) -> Duration {
    let retries = Retries {
        count: u32::MAX,
        first_wait: Duration::from_secs(1),
        longest_wait: Duration::from_secs(600),
    };
    retries.wait(earlier, &HeaderMap::from_iter([(RETRY_AFTER, retry_after.parse().unwrap())]))
}

#[test]
fn waits_double_and_retry_after_lengthens_them_up_to_the_limit() {
    for (earlier, retry_after, seconds) in [
        (0, "", 1),
        (3, "", 8),
        (1000, "", 600),
        (0, "7", 7),
        (4, "7", 16),
        (0, "86400", 600),
        (0, "-5", 1),
        (0, "soon", 1),
        (0, "Sun, 06 Nov 1994 08:49:37 GMT", 1),
    ] {
        assert_eq!(wait(earlier, retry_after).as_secs(), seconds, "{earlier} {retry_after}");
    }
}

#[test]
fn retry_after_may_be_a_date() {
    let tomorrow = Timestamp::now() + SignedDuration::from_hours(24);
    let printer = jiff::fmt::rfc2822::DateTimePrinter::new();
    let date = printer.timestamp_to_rfc9110_string(&tomorrow).unwrap();
    assert_eq!(wait(0, &date).as_secs(), 600);
}
