//! The two kinds of package checksum that lock files hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{Algorithm, Context, Digest, SHA256};
use trueform_os::path::slashed;
use walkdir::WalkDir;

/// The `h1:` checksum of an unpacked package: that of a sorted listing of its files' checksums.
pub(crate) fn of_directory(root: &Path) -> io::Result<String> {
    let mut listing = Context::new(&SHA256);
    for (name, path) in files_in(root)? {
        // Such a name could pass for two lines, and so one package for another.
        if name.contains('\n') {
            return Err(io::Error::other(format!("the file name {name:?} holds a line break")));
        }
        listing.update(format!("{}  {name}\n", of_file(&path, &SHA256)?).as_bytes());
    }
    Ok(format!("h1:{}", STANDARD.encode(listing.finish())))
}

/// The relative name and the path of each file in a package, in the order of the names.
pub(crate) fn files_in(root: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(root).follow_links(true) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(root).map_err(io::Error::other)?;
            files.push((slashed(name), entry.into_path()));
        }
    }
    files.sort();
    Ok(files)
}

/// The `zh:` checksum of a packed package.
pub(crate) fn of_archive(path: &Path) -> io::Result<String> {
    Ok(format!("zh:{}", of_file(path, &SHA256)?))
}

/// In hexadecimal.
pub(crate) fn of_file(path: &Path, algorithm: &'static Algorithm) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut digest = Context::new(algorithm);
    while let chunk @ [_, ..] = file.fill_buf()? {
        digest.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex(digest.finish()))
}

pub(crate) fn hex(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
