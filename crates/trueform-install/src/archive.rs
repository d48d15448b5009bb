//! Unpacking archives that nobody vouches for: nothing is written, or linked to, outside the folder.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tar::EntryType;
use trueform_os::file::{self, Access};
use trueform_os::link::symlink;
use trueform_os::path::is_valid_name;
use trueform_value::{Code, Diagnostic};

use crate::files::make_parent;
use crate::paths::{names, stays_inside};

const MAX_BYTES: u64 = 8 << 30;
const MAX_ENTRIES: usize = 200_000;
const MAX_LINK_LENGTH: u64 = 4096;
const XZ_MEMORY_KIB: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGzip,
    TarBzip2,
    TarXz,
}

impl Format {
    /// The format that a file's extension stands for.
    pub(crate) fn of_file(name: &str) -> Option<Self> {
        let extensions = [
            (".zip", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGzip),
            (".tgz", Self::TarGzip),
            (".tar.bz2", Self::TarBzip2),
            (".tbz2", Self::TarBzip2),
            (".tar.tbz2", Self::TarBzip2),
            (".tar.xz", Self::TarXz),
            (".txz", Self::TarXz),
        ];
        extensions.into_iter().find(|(it, _)| name.ends_with(it)).map(|(_, format)| format)
    }
}

/// Unpacks `archive` as the new folder `root`. Messages say that it came from `origin`.
pub(crate) fn unpack(
    archive: &Path,
    format: Format,
    root: &Path,
    origin: &str,
) -> Result<(), Diagnostic> {
    let unpack = || {
        fs::create_dir(root)?;
        let file = BufReader::new(File::open(archive)?);
        let mut tree = Tree { root, bytes: 0, entries: 0, links: Vec::new() };
        match format {
            Format::Zip => tree.add_zip(file),
            Format::Tar => tree.add_tar(file),
            Format::TarGzip => tree.add_tar(flate2::bufread::MultiGzDecoder::new(file)),
            Format::TarBzip2 => tree.add_tar(bzip2::bufread::MultiBzDecoder::new(file)),
            Format::TarXz => {
                tree.add_tar(lzma_rust2::XzReader::new_mem_limit(file, true, XZ_MEMORY_KIB))
            }
        }?;
        // Links come last, so that no entry is written through one.
        tree.links.iter().try_for_each(|(target, link)| symlink(target, link))
    };
    unpack().map_err(|cause| {
        let detail = format!("{origin}: {cause}. Nothing from it has been installed.");
        Diagnostic::error(Code::InvalidPackage, "Cannot unpack an archive", detail)
    })
}

struct Tree<'a> {
    root: &'a Path,
    bytes: u64,
    entries: usize,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Tree<'_> {
    fn add_zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let name = PathBuf::from(entry.name()?.replace('\\', "/"));
            if entry.is_dir() {
                fs::create_dir_all(self.place(&name)?)?;
            } else if entry.is_symlink() {
                let target = io::read_to_string(entry.by_ref().take(MAX_LINK_LENGTH))?;
                self.add_link(&name, Path::new(&target))?;
            } else {
                self.add_file(&name, entry.unix_mode().unwrap_or(0), entry)?;
            }
        }
        Ok(())
    }

    fn add_tar(&mut self, stream: impl Read) -> io::Result<()> {
        let mut archive = tar::Archive::new(stream.take(MAX_BYTES * 2));
        for entry in archive.entries()? {
            let entry = entry?;
            let name = entry.path()?.into_owned();
            let mode = entry.header().mode().unwrap_or(0);
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::XGlobalHeader => {}
                EntryType::Directory => fs::create_dir_all(self.place(&name)?)?,
                EntryType::Regular | EntryType::GNUSparse => self.add_file(&name, mode, entry)?,
                EntryType::Symlink => self.add_link(&name, &target)?,
                EntryType::Link => {
                    let original = File::open(self.place(&target)?)?;
                    self.add_file(&name, mode, original)?;
                }
                _ => {
                    return Err(io::Error::other(format!(
                        "the entry {name:?} is not a file or a folder"
                    )));
                }
            }
        }
        // The compression's own checksum comes after the last entry.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
    }

    /// Where the entry `name` goes. Its parent is made.
    fn place(&mut self, name: &Path) -> io::Result<PathBuf> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        let relative = names(name.components()).ok_or_else(|| leaves(name))?;
        if !relative.iter().all(is_valid_name) {
            return Err(io::Error::other(format!("this system does not allow the name {name:?}")));
        }
        let place = self.root.join(relative);
        make_parent(&place)?;
        Ok(place)
    }

    fn add_file(&mut self, name: &Path, mode: u32, contents: impl Read) -> io::Result<()> {
        let access = if mode & 0o111 == 0 { Access::Shared } else { Access::Executable };
        let file = file::create(&self.place(name)?, access)?;
        let mut file = BufWriter::with_capacity(1 << 18, file);
        self.bytes += io::copy(&mut contents.take(MAX_BYTES - self.bytes + 1), &mut file)?;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!("it holds more than {} GiB", MAX_BYTES >> 30)));
        }
        file.flush()
    }

    fn add_link(&mut self, name: &Path, target: &Path) -> io::Result<()> {
        let link = self.place(name)?;
        let depth = link.components().count() - self.root.components().count();
        if !stays_inside(depth, target) {
            return Err(leaves(name));
        }
        self.links.push((target.into(), link));
        Ok(())
    }
}

fn leaves(name: &Path) -> io::Error {
    io::Error::other(format!("the entry {name:?} leads out of the archive's folder"))
}
