//! A release's archive as a tree in memory.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use zip::ZipArchive;

use super::digest::Hashes;
use super::{MAX_UNPACKED_BYTES, Unavailable};
use crate::sync::lock;
use crate::text::excerpt;
use crate::tree::{Contents, File, Skip, Skipped};
use crate::{Tree, paths};

pub(super) const MAX_ARCHIVE_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 200_000;
const MAX_PATH_BYTES: usize = 4096;

/// How the paths in an archive become those of its tree.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// The first folder of each path is dropped, whatever its name.
    InOneFolder,
    /// Each path starts with `<module>@<version>/`.
    GoModule,
    Unchanged,
    /// A wheel is laid out as installed; a source distribution loses its top folder.
    Python,
}

#[derive(Clone)]
pub(super) struct Unpacked {
    pub tree: Tree,
    pub archive: Arc<[u8]>,
    /// The approximate memory use in bytes.
    pub memory: usize,
    /// The key of the hashes that matched last, to avoid hashing the archive again.
    matched: Arc<Mutex<Option<String>>>,
}

impl Unpacked {
    pub fn matches(&self, hashes: &Hashes) -> bool {
        let (key, mut matched) = (Some(hashes.key()), lock(&self.matched));
        let matches = *matched == key || hashes.accept(&self.archive);
        if matches {
            *matched = key;
        }
        matches
    }
}

type Zip = ZipArchive<Cursor<Arc<[u8]>>>;

enum Entry {
    Bytes(Vec<u8>),
    Zipped { zip: Zip, index: usize, size: u64 },
    Skipped(Skip),
}

pub(super) fn unpack(archive: Arc<[u8]>, layout: Layout) -> Result<Unpacked, Unavailable> {
    let entries = match *archive {
        [b'P', b'K', ..] => list_zip(archive.clone()),
        [0x1f, 0x8b, ..] => read_tar(flate2::read::MultiGzDecoder::new(&*archive)),
        [b'B', b'Z', b'h', ..] => read_tar(bzip2::read::MultiBzDecoder::new(&*archive)),
        _ => Err(io::Error::other("it is neither a zip nor a compressed tar")),
    };
    let entries = entries.map_err(|error| unreadable(&error.to_string()))?;

    let (mut files, mut skipped, mut memory) = (Vec::new(), Vec::new(), archive.len());
    let entries = lay_out(entries, layout);
    for (path, entry) in &entries {
        let path = path.clone();
        memory += 2 * path.len() + 256;
        match entry {
            Entry::Bytes(bytes) => {
                memory += bytes.len();
                files.push(File { path, size: bytes.len() as u64 });
            }
            Entry::Zipped { size, .. } => files.push(File { path, size: *size }),
            Entry::Skipped(why) => skipped.push(Skipped { path, why: why.clone() }),
        }
    }
    if files.is_empty() {
        return Err(unreadable("it holds no files"));
    }
    let tree = Tree::new(files, skipped, hex::encode(Sha256::digest(&archive)), entries);
    Ok(Unpacked { tree, archive, memory, matched: Arc::default() })
}

pub(super) fn too_large() -> Unavailable {
    unreadable(&format!("it is larger than {} MiB", MAX_ARCHIVE_BYTES >> 20))
}

fn unreadable(why: &str) -> Unavailable {
    Unavailable::new(
        format!("its archive cannot be read: {}", excerpt(why)),
        "install the package into the project",
    )
}

fn too_many_entries() -> io::Error {
    io::Error::other(format!("it has more than {MAX_ENTRIES} entries"))
}

fn list_zip(bytes: Arc<[u8]>) -> io::Result<Vec<(String, Entry)>> {
    let zip = ZipArchive::new(Cursor::new(bytes))?;
    if zip.len() > MAX_ENTRIES {
        return Err(too_many_entries());
    }
    let (metadata, mut entries) = (zip.metadata(), Vec::new());
    for index in 0..zip.len() {
        let file = metadata.entry(index)?;
        let entry = if file.is_dir() {
            continue;
        } else if file.is_symlink() {
            Entry::Skipped(Skip::Symlink { target: None })
        } else {
            Entry::Zipped { zip: zip.clone(), index, size: file.size() }
        };
        entries.push((file.name()?.into_owned(), entry));
    }
    Ok(entries)
}

fn read_tar(stream: impl Read) -> io::Result<Vec<(String, Entry)>> {
    let too_large =
        || io::Error::other(format!("it unpacks to more than {} MiB", MAX_UNPACKED_BYTES >> 20));
    let mut tar = tar::Archive::new(stream.take(MAX_UNPACKED_BYTES));
    let mut entries = Vec::new();
    for (count, member) in tar.entries()?.enumerate() {
        let mut member = member?;
        if count >= MAX_ENTRIES {
            return Err(too_many_entries());
        }
        if member.raw_file_position().saturating_add(member.size()) > MAX_UNPACKED_BYTES {
            return Err(too_large());
        }
        if member.path_bytes().len() > MAX_PATH_BYTES {
            return Err(io::Error::other(format!("a path is longer than {MAX_PATH_BYTES} bytes")));
        }
        let path = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let kind = member.header().entry_type();
        let entry = if kind.is_dir() || kind.is_pax_global_extensions() || path.ends_with('/') {
            continue;
        } else if kind.is_file() || kind.is_contiguous() {
            let mut bytes = Vec::with_capacity(member.size().min(1 << 20) as usize);
            if member.read_to_end(&mut bytes)? as u64 != member.size() {
                return Err(io::Error::other("it is cut short"));
            }
            bytes.shrink_to_fit();
            Entry::Bytes(bytes)
        } else if kind.is_symlink() {
            Entry::Skipped(Skip::Symlink { target: None })
        } else {
            Entry::Skipped(Skip::Unreadable("it is not a plain file".into()))
        };
        entries.push((path, entry));
    }
    // At the limit the stream just ends, which would read as a shorter archive.
    if tar.into_inner().limit() == 0 { Err(too_large()) } else { Ok(entries) }
}

/// Of two entries with one path the later counts, as it does in an install.
fn lay_out(entries: Vec<(String, Entry)>, layout: Layout) -> BTreeMap<String, Entry> {
    let mut laid_out = BTreeMap::new();
    let mut inside = Vec::new();
    for (name, entry) in entries {
        match paths::join("", &name.replace('\\', "/")) {
            Some(path) => inside.push((path, entry)),
            None => {
                let why = Skip::Unreadable("its path leads out of the archive".into());
                laid_out.insert(name, Entry::Skipped(why));
            }
        }
    }
    let is_wheel = matches!(layout, Layout::Python)
        && inside.iter().any(|(path, _)| top(path).is_some_and(|top| top.ends_with(".dist-info")));
    let first_top = inside.first().and_then(|(path, _)| top(path));
    let drop_top = matches!(layout, Layout::InOneFolder)
        || inside.iter().all(|(path, _)| top(path) == first_top);
    for (path, entry) in inside {
        let moved = match path.split_once('/') {
            Some((top, rest)) if is_wheel && top.ends_with(".data") => {
                rest.strip_prefix("purelib/").or(rest.strip_prefix("platlib/"))
            }
            Some(_) if matches!(layout, Layout::Unchanged) => None,
            Some(_) if matches!(layout, Layout::GoModule) => {
                path.split_once('@').and_then(|(_, rest)| Some(rest.split_once('/')?.1))
            }
            Some((_, rest)) if !is_wheel && drop_top => Some(rest),
            _ => None,
        };
        laid_out.insert(moved.unwrap_or(&path).to_owned(), entry);
    }
    laid_out
}

fn top(path: &str) -> Option<&str> {
    path.split_once('/').map(|(top, _)| top)
}

impl Contents for BTreeMap<String, Entry> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        match self.get(path) {
            Some(Entry::Bytes(bytes)) => Ok(bytes.clone()),
            Some(Entry::Zipped { zip, index, size }) => {
                let mut bytes = Vec::new();
                let read = zip.clone().by_index(*index)?.take(size + 1).read_to_end(&mut bytes)?;
                if read as u64 != *size {
                    return Err(io::Error::other(
                        "its size is not the one that the archive states",
                    ));
                }
                Ok(bytes)
            }
            Some(Entry::Skipped(_)) | None => Err(io::ErrorKind::NotFound.into()),
        }
    }
}
