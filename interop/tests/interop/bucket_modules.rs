//! Modules from S3 and from Cloud Storage, installed by each CLI and used by the other.

use serde_json::json;

use crate::harness::{Cli, Project};
use crate::registry::{sha256, zip_of};
use crate::stores::{Gcs, GcsObject, S3, Store};

fn module(name: &str) -> String {
    format!("output \"name\" {{ value = \"{name}\" }}\n")
}

fn archive() -> Vec<u8> {
    zip_of(&[("main.tf", &module("archive")), ("sub/main.tf", &module("sub"))])
}

/// An archive, a folder with a module inside it, and a folder whose object's name climbs out.
fn objects() -> Vec<(&'static str, Vec<u8>)> {
    let outer =
        "module \"inner\" { source = \"./inner\" }\noutput \"name\" { value = module.inner.name }";
    vec![
        ("m/all.zip", archive()),
        ("m/latest", archive()),
        ("folder/README.md", "Read me.".into()),
        ("folder/main.tf", outer.into()),
        ("folder/inner/main.tf", module("folder").into()),
        ("climbing/../../main.tf", module("climbing").into()),
    ]
}

/// A project that calls each source, and whose environment leads every host to `store`.
fn calling(store: &Store, cli: Cli, sources: &[&str]) -> Project {
    let mut config = String::new();
    for (at, source) in sources.iter().enumerate() {
        config += &format!("module \"m{at}\" {{ source = {source:?} }}\n");
    }
    let names: Vec<_> = (0..sources.len()).map(|at| format!("module.m{at}.name")).collect();
    config += &format!("output \"names\" {{ value = [{}] }}", names.join(", "));
    let mut project = Project::new(cli, &config);
    project.env = store.env();
    project.env.retain(|(name, _)| name != "AWS_ENDPOINT_URL");
    project.env.extend(store.service().relay().env());
    project
}

/// Each case is a source, and the name of its module.
fn installed_by(store: &Store, installer: Cli, user: Cli, cases: &[(&str, &str)]) {
    let (sources, names): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    let mut project = calling(store, installer, &sources);
    project.init().lacks(if installer == Cli::Trueform { "hunter2" } else { "Error" });
    project.cli = user;
    project.apply();
    assert_eq!(project.output("names"), json!(names));
}

fn shared(store: &Store, cases: &[(&str, &str)]) {
    installed_by(store, Cli::Terraform, Cli::Trueform, cases);
    installed_by(store, Cli::Trueform, Cli::Terraform, cases);
}

/// Has every listing come in pages.
fn shorten_pages(store: &Store) {
    let service = std::sync::Arc::downgrade(&store.service());
    store.service().relay().intercept(move |mut request, handler| {
        service.upgrade()?.shorten_pages(&mut request);
        Some(handler(&request))
    });
}

#[test]
fn modules_come_from_s3() {
    let store = Store::s3();
    let mut script = String::from(
        "s3 = client('s3')
s3.put_bucket_versioning(Bucket='states', VersioningConfiguration={'Status': 'Enabled'})
put = lambda key, body: s3.put_object(Bucket='states', Key=key, Body=bytes(body))['VersionId']\n",
    );
    for (key, body) in objects() {
        script += &format!("put({key:?}, {body:?})\n");
    }
    let old = zip_of(&[("main.tf", &module("old"))]);
    script += &format!("print(put('v.zip', {old:?}))\nput('v.zip', {:?})", archive());
    let version = store.server::<S3>().moto.python(&script);
    shorten_pages(&store);

    let own = format!("s3::{}/states", store.service().relay().url());
    let keys = "aws_access_key_id=id&aws_access_key_secret=hunter2&region=eu-west-1";
    shared(
        &store,
        &[
            ("s3::https://s3-eu-west-1.amazonaws.com/states/m/all.zip//sub", "sub"),
            ("s3.amazonaws.com/states/m/all.zip", "archive"),
            ("s3::https://s3.amazonaws.com/states/folder", "folder"),
            ("states.s3-eu-west-1.amazonaws.com/m/all.zip", "archive"),
            (
                &format!("{own}/m/latest?archive=zip&checksum=sha256:{}", sha256(&archive())),
                "archive",
            ),
            (&format!("{own}/v.zip?version={version}"), "old"),
            (&format!("{own}/v.zip?{keys}"), "archive"),
        ],
    );
    // Terraform asks for the wrong object for these.
    let cases = [
        ("states.s3.eu-west-1.amazonaws.com/m/all.zip", "archive"),
        ("s3::https://s3.eu-west-1.amazonaws.com/states/m/all.zip", "archive"),
    ];
    installed_by(&store, Cli::Trueform, Cli::Terraform, &cases);

    for (source, words) in [
        (format!("{own}/absent.zip?{keys}"), "NoSuchKey"),
        (format!("{own}/absent"), "no objects are under it"),
        (format!("{own}/climbing"), "leads out of the folder"),
        (format!("{own}/m/all.zip?checksum=sha256:00"), "checksum does not match"),
        (format!("{own}/m/all.zip?aws_profile=absent"), "profile \"absent\" is not in"),
        (format!("{own}/m/all.zip?colour=red"), "takes no argument \"colour\""),
        ("s3://states".into(), "s3::https://HOST/BUCKET/KEY"),
    ] {
        calling(&store, Cli::Trueform, &[&source]).init_with(&[], 1).has(words);
    }
}

#[test]
fn modules_come_from_gcs() {
    const BUCKET: &str = "gcs::https://www.googleapis.com/storage/v1/states";
    let store = Store::gcs();
    let gcs = store.server::<Gcs>();
    for (name, bytes) in objects() {
        gcs.bucket().insert(name, GcsObject { bytes, ..GcsObject::default() });
    }
    let generation = gcs.bucket().objects["m/all.zip"].generation;
    shorten_pages(&store);
    shared(
        &store,
        &[
            (&format!("{BUCKET}/m/all.zip//sub"), "sub"),
            ("www.googleapis.com/storage/v1/states/m/all.zip", "archive"),
            (&format!("{BUCKET}/m/all.zip#{generation}"), "archive"),
            (&format!("{BUCKET}/m/latest?archive=zip"), "archive"),
            (&format!("{BUCKET}/folder"), "folder"),
        ],
    );
    for (source, words) in [
        (format!("{BUCKET}/m/all.zip#1"), "No such object"),
        (format!("{BUCKET}/climbing"), "leads out of the folder"),
        ("gcs::https://example.com/storage/v1/states/m/all.zip".into(), "www.googleapis.com"),
    ] {
        calling(&store, Cli::Trueform, &[&source]).init_with(&[], 1).has(words);
    }
}
