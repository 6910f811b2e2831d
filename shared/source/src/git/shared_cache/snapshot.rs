//! One commit's files in one zip, so that a worker needs neither the history nor the remote.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{SharedGitCache, beside};
use crate::Tree;
use crate::sync::lock;
use crate::tree::{Contents, File, MAX_FILE_BYTES, Skipped};

/// The zip's index. Other members are named by their position in `files`, since a path can be any
/// text.
const LISTING: &str = "listing.json";

#[derive(Serialize, Deserialize)]
struct Listing {
    files: Vec<File>,
    skipped: Vec<Skipped>,
    fingerprint: String,
}

struct Members {
    zip: Mutex<ZipArchive<fs::File>>,
    places: HashMap<String, usize>,
}

impl SharedGitCache {
    /// Opens the snapshot at `path`, downloading it first if it is missing.
    pub fn snapshot(&self, name: &str, path: &Path) -> Option<Tree> {
        if !path.exists() {
            self.download(&self.get(&key(name))?, path).ok()?;
        }
        open(path).ok()
    }

    pub fn store_snapshot(&self, name: &str, tree: &Tree, path: &Path) -> io::Result<()> {
        let file = beside(path)?;
        let mut zip = ZipWriter::new(BufWriter::new(file.as_file()));
        let options = SimpleFileOptions::default().compression_level(Some(1));
        let listing = Listing {
            files: tree.files().to_vec(),
            skipped: tree.skipped().to_vec(),
            fingerprint: tree.fingerprint().to_owned(),
        };
        zip.start_file(LISTING, options)?;
        zip.write_all(&serde_json::to_vec(&listing)?)?;
        for (place, file) in tree.files().iter().enumerate() {
            // A tree refuses to read a larger file anyway.
            if file.size <= MAX_FILE_BYTES {
                zip.start_file(place.to_string(), options)?;
                zip.write_all(&tree.read(&file.path)?)?;
            }
        }
        zip.finish()?.flush()?;
        file.persist(path)?;
        self.put(&key(name), &self.upload(path)?)
    }
}

fn key(name: &str) -> String {
    format!("snapshots/{name}")
}

fn open(path: &Path) -> io::Result<Tree> {
    let mut zip = ZipArchive::new(fs::File::open(path)?)?;
    let Listing { files, skipped, fingerprint } =
        serde_json::from_slice(&read(&mut zip, LISTING)?)?;
    let places = files.iter().enumerate().map(|(place, file)| (file.path.clone(), place)).collect();
    Ok(Tree::new(files, skipped, fingerprint, Members { zip: Mutex::new(zip), places }))
}

fn read(zip: &mut ZipArchive<fs::File>, member: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zip.by_name(member)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Contents for Members {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let place = self.places.get(path).ok_or(io::ErrorKind::NotFound)?;
        read(&mut lock(&self.zip), &place.to_string())
    }
}
