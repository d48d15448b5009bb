use std::fs;
use std::io::{Cursor, Write};

use tar::EntryType::{self, Fifo, Link, Regular, Symlink};
use tempfile::TempDir;
use trueform_install::{Network, Settings, copy_module};
use zip::write::SimpleFileOptions;

/// A kind, a name, and the contents or the target.
type Entry<'a> = (EntryType, &'a str, &'a str);

/// Written byte by byte, since the library refuses to make the bad ones.
fn tar(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let mut header = tar::Header::new_old();
        let contents = if kind == Regular { text } else { "" };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(if kind == Regular { "" } else { text }).unwrap();
        header.set_entry_type(kind);
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for &(kind, name, text) in entries {
        if kind == Symlink {
            writer.add_symlink(name, text, SimpleFileOptions::default()).unwrap();
        } else {
            writer.start_file(name, SimpleFileOptions::default()).unwrap();
            writer.write_all(text.as_bytes()).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A folder that holds the module as `module`, or the error.
fn unpack(name: &str, bytes: &[u8]) -> Result<TempDir, String> {
    let root = tempfile::tempdir().unwrap();
    let settings = Settings::default();
    let archive = root.path().join(name);
    let module = root.path().join("module");
    fs::write(&archive, bytes).unwrap();
    let outcome =
        copy_module(&Network::new(&settings, &|_| {}), archive.to_str().unwrap(), &module);
    assert_eq!(module.exists(), outcome.is_ok());
    outcome.map(|()| root).map_err(|error| error.to_string())
}

#[test]
#[cfg_attr(windows, ignore = "needs links")]
fn links_within_the_folder_are_kept() {
    let entries = [(Symlink, "a/b/link.tf", "../../main.tf"), (Regular, "./main.tf", "# é")];
    let plain = tar(&entries);
    for (name, bytes) in [("m.zip", zip(&entries)), ("m.tgz", gzip(&plain)), ("m.tar", plain)] {
        let root = unpack(name, &bytes).unwrap();
        assert_eq!(fs::read_to_string(root.path().join("module/a/b/link.tf")).unwrap(), "# é");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs links")]
fn a_copy_of_one_folder_keeps_no_link_to_the_rest() {
    let root = tempfile::tempdir().unwrap();
    let settings = Settings::default();
    let archive = root.path().join("m.tar");
    let entries = [(Symlink, "a/b/link.tf", "../main.tf"), (Regular, "a/main.tf", "")];
    fs::write(&archive, tar(&entries)).unwrap();
    let copy = |folder: &str, to: &str| {
        let source = format!("{}//{folder}", archive.display());
        copy_module(&Network::new(&settings, &|_| {}), &source, &root.path().join(to))
    };
    copy("a", "whole").unwrap();
    assert_eq!(copy("a/b", "part").unwrap_err().summary, "A link leads out of the package");
    assert!(root.path().join("whole/b/link.tf").exists() && !root.path().join("part").exists());
}

#[test]
fn no_entry_leads_out_of_the_folder() {
    let outside = tempfile::tempdir().unwrap();
    let folder = outside.path().to_str().unwrap();
    let file = outside.path().join("x");
    let climb = format!("../../../../../../..{}", file.display());
    let cases: [&[Entry<'_>]; 7] = [
        &[(Regular, &climb, "")],
        &[(Regular, file.to_str().unwrap(), "")],
        &[(Regular, "a/../../x", "")],
        &[(Symlink, "link", folder), (Regular, "link/x", "")],
        &[(Symlink, "a/link", "../..")],
        &[(Symlink, "here", "."), (Symlink, "link", "here/..")],
        &[(Symlink, "./link", "..")],
    ];
    for entries in cases {
        for (name, bytes) in [("m.zip", zip(entries)), ("m.tar", tar(entries))] {
            let error = unpack(name, &bytes).unwrap_err();
            assert!(error.contains("leads out of the archive's folder"), "{entries:?}: {error}");
        }
    }
    assert!(
        unpack("m.tar", &tar(&[(Link, "copy", "../m.tar")])).unwrap_err().contains("leads out")
    );
    // The second link would be made through the first, one level higher than its name says.
    unpack("m.tar", &tar(&[(Symlink, "a", "."), (Symlink, "a/b", "..")])).unwrap_err();
    assert!(unpack("m.tar", &tar(&[(Fifo, "pipe", "")])).unwrap_err().contains("not a file"));
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_archive_that_is_cut_off_anywhere_is_refused() {
    let entries = [(Regular, "main.tf", "locals {}"), (Regular, "more.tf", "locals {}")];
    for (name, bytes) in [("m.zip", zip(&entries)), ("m.tar.gz", gzip(&tar(&entries)))] {
        for length in 0..bytes.len() {
            assert!(unpack(name, &bytes[..length]).is_err(), "{name} at {length}");
        }
    }
}
