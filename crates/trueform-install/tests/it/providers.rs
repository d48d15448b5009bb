use std::fs;
use std::io::Write;
use std::path::PathBuf;

use tempfile::TempDir;
use trueform_install::{
    Catalog, InstallOptions, Installation, LOCK_FILE, Network, Platform, Requirement, Settings,
};
use trueform_state::ProviderSource;

const PROGRAM: &str = "terraform-provider-demo_v1";

struct Project(TempDir);

fn demo() -> ProviderSource {
    "example.com/acme/demo".parse().unwrap()
}

fn platform() -> String {
    Platform::current().to_string()
}

impl Project {
    fn with_versions(versions: &[&str]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(project.mirrored("")).unwrap();
        for version in versions {
            let package = project.mirrored(version).join(platform());
            fs::create_dir_all(&package).unwrap();
            fs::write(package.join(PROGRAM), version).unwrap();
        }
        project
    }

    fn mirrored(&self, name: &str) -> PathBuf {
        self.0.path().join("mirror/example.com/acme/demo").join(name)
    }

    fn open(&self) -> Installation {
        Installation::open(self.0.path(), &self.0.path().join(".terraform")).unwrap()
    }

    /// The version chosen, or the error.
    fn init(&self, constraints: &str, options: &InstallOptions) -> String {
        let requirement =
            Requirement { constraints: constraints.parse().unwrap(), ..Requirement::default() };
        let settings = Settings::default();
        let mut installation = self.open();
        let network = Network::new(&settings, &|_| {});
        let catalog = Catalog::folders(&network, vec![self.0.path().join("mirror")]);
        let mut diagnostics = trueform_value::Diagnostics::new();
        match installation.install(
            &[(demo(), requirement)].into(),
            &catalog,
            options,
            &mut diagnostics,
        ) {
            Some(()) => installation.lock().providers[&demo()].version.to_string(),
            None => diagnostics[0].summary.clone(),
        }
    }

    fn lock_text(&self) -> String {
        fs::read_to_string(self.0.path().join(LOCK_FILE)).unwrap()
    }
}

#[test]
fn the_lock_file_holds_a_version_until_an_upgrade() {
    let project = Project::with_versions(&["1.2.0", "1.10.0", "2.0.0", "3.0.0-rc1"]);
    let plain = Default::default();
    let upgrade = InstallOptions { upgrade: true, ..Default::default() };
    let read_only = InstallOptions { read_only: true, ..Default::default() };
    assert_eq!(project.init("", &read_only), "The lock file is out of date");
    assert_eq!(project.init("> 2", &plain), "Provider is not available");
    assert_eq!(project.init("~> 1.0", &plain), "1.10.0");
    assert_eq!(project.init("", &InstallOptions::default()), "1.10.0");
    assert_eq!(project.init(">= 2", &plain), "Locked provider version does not match");
    assert_eq!(project.init(">= 2", &upgrade), "2.0.0");
    let program = project.open().program(&demo(), &Default::default()).unwrap();
    assert_eq!(fs::read_to_string(program.path).unwrap(), "2.0.0");
}

#[test]
#[cfg_attr(windows, ignore = "needs links")]
fn a_changed_package_is_neither_run_nor_installed() {
    let project = Project::with_versions(&["1.0.0"]);
    project.init("", &Default::default());
    let before = project.lock_text();
    // The change keeps the file's size, inode and time of modification.
    let program = project.mirrored("1.0.0").join(platform()).join(PROGRAM);
    let modified = program.metadata().unwrap().modified().unwrap();
    fs::write(&program, "6.6.6").unwrap();
    fs::File::open(&program).unwrap().set_modified(modified).unwrap();
    let error = project.open().program(&demo(), &Default::default()).unwrap_err();
    assert_eq!(error.summary, "Provider checksum does not match");
    assert_eq!(project.init("", &Default::default()), error.summary);
    assert_eq!(project.lock_text(), before);
}

#[test]
fn a_packed_package_has_the_checksum_of_its_contents() {
    let unpacked = Project::with_versions(&["1.0.0"]);
    let packed = Project::with_versions(&[]);
    let archive = packed.mirrored(&format!("terraform-provider-demo_1.0.0_{}.zip", platform()));
    let mut writer = zip::ZipWriter::new(fs::File::create(archive).unwrap());
    writer.start_file(PROGRAM, zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(b"1.0.0").unwrap();
    writer.finish().unwrap();
    for project in [&unpacked, &packed] {
        assert_eq!(project.init("", &Default::default()), "1.0.0");
    }
    assert_eq!(packed.lock_text(), unpacked.lock_text());
    assert!(packed.lock_text().contains("\"h1:"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a line break in a name")]
fn a_file_name_cannot_add_a_line_to_the_checksums_listing() {
    let project = Project::with_versions(&["1.0.0"]);
    fs::write(project.mirrored("1.0.0").join(platform()).join("a\nb"), "").unwrap();
    assert_eq!(project.init("", &Default::default()), "Cannot use a file");
    assert!(!project.0.path().join(LOCK_FILE).exists());
}

#[test]
fn init_gives_a_checksum_to_a_lock_entry_that_has_none() {
    let project = Project::with_versions(&["1.0.0", "2.0.0"]);
    let entry = format!("provider \"{}\" {{\n  version = \"1.0.0\"\n}}\n", demo());
    fs::write(project.0.path().join(LOCK_FILE), entry).unwrap();
    assert_eq!(project.init("", &Default::default()), "1.0.0");
    assert!(project.lock_text().contains("\"h1:"));
}

#[test]
fn a_damaged_lock_file_is_an_error_with_a_line() {
    let project = Project::with_versions(&[]);
    fs::write(project.0.path().join(LOCK_FILE), "provider \"a/b\" {\n  version = 1\n}\n").unwrap();
    let errors = Installation::open(project.0.path(), project.0.path()).unwrap_err().to_string();
    assert!(errors.starts_with(".terraform.lock.hcl:2: Invalid lock file"), "{errors}");
}

#[test]
fn a_source_without_a_host_takes_it_from_the_lock_file_and_then_the_state() {
    let [tf, tofu] = ["terraform.io", "opentofu.org"]
        .map(|host| format!("registry.{host}/acme/demo").parse::<ProviderSource>().unwrap());
    let tf = &tf;
    let tofu = &tofu;
    let private = &demo();
    let cases: [(&[_], &[_], &[_], bool); 8] = [
        (&[], &[], &[], false),
        (&[tofu], &[], &[], true),
        (&[], &[tofu], &[], true),
        (&[tf], &[tofu], &[], false),
        (&[tofu], &[tf], &[], true),
        (&[private], &[tofu], &[], true),
        (&[tf, tofu], &[tofu], &[tofu], false),
        (&[tf, tofu], &[tf], &[tf], true),
    ];
    for (locked, stored, spelt_out, expected) in cases {
        let records = [locked, stored].map(|known| known.iter().copied().collect());
        let spelt_out = spelt_out.iter().map(|&source| ProviderSource::clone(source)).collect();
        let actual = trueform_install::belongs_to_opentofu(tf, &spelt_out, &records);
        assert_eq!(actual, expected, "{locked:?} {stored:?} {spelt_out:?}");
    }
}
