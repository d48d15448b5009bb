//! What each arrangement of Secrets comes to. The notice is a stored format, and so is frozen.

use serde_json::json;
use trueform_backend::LocalFiles;

use crate::open;

/// The gzip stream of `old state`, and that of `new state` in two parts.
const OLD: &str = "H4sIAAAAAAACA8vPSVEoLkksSQUACadz/wkAAAA=";
const NEW: [&str; 2] = ["H4sIAAAAAAACA8tLLVco", "LkksSQUAMi5xoQkAAAA="];
/// Notices of the versions 1 and 2, which name the copy `1d`.
const NOTICE: &str = "H4sIAAAAAAACA02MQQqAMAwEvxJy9lLw1M9I0ag9mEiaClL6d6ugeJzd2S1opBpm0W04SFMURo8sTB4CmGa6K9DMEBMkE428gK0PBCPs8JXQFxxlP9veTS3/7lz9QV8vl0PGuHMAAAA=";
const LATER_NOTICE: &str = "H4sIAAAAAAACA02MQQqAMAwEvxJy9qJ46mekaNQeTCRNBSn9u1VQPM7u7GY0UvWz6DYcpDEIo0MWJgceTBPdFWhiCBGiiQZewNYHvBE2+EroMo6yn3XfTjX/7rryg75c7im7qXMAAAA=";

/// The state in Secrets that each have an ending for their name, and data.
fn read(secrets: &[(&str, &str)]) -> Result<String, String> {
    let items = secrets.iter().map(|(ending, data)| {
        let name = format!("tfstate-default-s{ending}");
        json!({ "metadata": { "name": name }, "data": { "tfstate": data } })
    });
    let listing = json!({ "items": items.collect::<Vec<_>>() }).to_string();
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let host = format!("KUBE_HOST=http://{}", server.server_addr());
    let backend = open("kubernetes", r#"{"secret_suffix": "s"}"#, &host).unwrap();
    let answering = std::thread::spawn(move || {
        server.recv().unwrap().respond(tiny_http::Response::from_string(listing)).unwrap();
    });
    let outcome = backend.store("default", &LocalFiles::default()).unwrap().read();
    answering.join().unwrap();
    outcome.map(|state| String::from_utf8(state.unwrap()).unwrap()).map_err(|it| it.to_string())
}

#[test]
fn parts_are_joined_up_to_the_end_of_their_stream() {
    assert_eq!(read(&[("", NEW[0]), ("-part-1", NEW[1])]).unwrap(), "new state");
    assert_eq!(read(&[("", OLD), ("-part-1", NEW[1])]).unwrap(), "old state");
    for torn in [&[("", NEW[0])][..], &[("", NEW[0]), ("-part-2", NEW[1])], &[("", "")]] {
        assert!(read(torn).unwrap_err().contains("do not make a whole state"));
    }
}

#[test]
fn a_copy_counts_only_when_a_notice_names_it() {
    let with_head = |head| read(&[("", head), ("-copy-1d-0", NEW[0]), ("-copy-1d-1", NEW[1])]);
    assert_eq!(with_head(OLD).unwrap(), "old state");
    assert_eq!(with_head(NOTICE).unwrap(), "new state");
    assert!(with_head(LATER_NOTICE).unwrap_err().contains("a later trueform"));
    assert!(read(&[("", NOTICE)]).unwrap_err().contains("do not make a whole state"));
}
