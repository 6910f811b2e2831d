//! A zip of OSV records with a cached index, so that a scan reads only the records that it needs.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use domain::{Advisory, PackageId, VulnId};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use source::{Cache, Checksummed};
use zip::ZipArchive;

use super::files::{Contents, Unreadable};

/// Increase this when the index or the parsing of records changes.
const FORMAT: u32 = 1;

pub struct IndexedZip {
    name: String,
    zip: Mutex<ZipArchive<BufReader<File>>>,
    pub index: Index,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// Sorted pairs of a key and the index of a zip entry that contains it.
    keys: Vec<(Key, u32)>,
    pub unreadable: Vec<Unreadable>,
    /// In seconds since 1970.
    pub newest: Option<i64>,
}

/// The hash of an id or of a package. A collision only costs reading a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key([u8; 8]);

impl Key {
    pub fn of_id(id: &VulnId) -> Self {
        Self::of(id.as_str())
    }

    pub fn of_package(package: &PackageId) -> Self {
        Self::of(&format!("{} {}", package.ecosystem(), package.folded()))
    }

    fn of(text: &str) -> Self {
        let digest = Sha256::digest(text);
        Self(std::array::from_fn(|at| digest[at]))
    }
}

impl Index {
    fn build(name: &str, zip: &mut ZipArchive<BufReader<File>>) -> io::Result<Self> {
        let mut index = Self::default();
        for number in 0..zip.len() {
            let mut contents = Contents::default();
            contents.add_entry(name, zip, number)?;
            for record in &contents.records {
                let packages = record.affected.iter().map(|it| Key::of_package(&it.package));
                let keys = record.ids().map(Key::of_id).chain(packages);
                index.keys.extend(keys.map(|key| (key, number as u32)));
                index.newest = index.newest.max(super::revision(record).map(|it| it.as_second()));
            }
            index.unreadable.extend(contents.unreadable);
        }
        index.keys.sort_unstable();
        index.keys.dedup();
        Ok(index)
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn entries(&self, key: Key) -> impl Iterator<Item = u32> {
        let from = self.keys.partition_point(|it| it.0 < key);
        self.keys[from..].iter().take_while(move |it| it.0 == key).map(|it| it.1)
    }
}

impl IndexedZip {
    pub fn open(path: &Path, cache: &dyn Cache) -> io::Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let mut zip = ZipArchive::new(BufReader::new(File::open(path)?))?;
        let mut digest = Sha256::new_with_prefix(&name);
        for number in 0..zip.len() {
            let entry = zip.by_index_data(number)?;
            digest.update(entry.name_raw());
            digest
                .update([entry.size(), entry.crc32().into()].map(u64::to_le_bytes).as_flattened());
        }
        let version = env!("CARGO_PKG_VERSION");
        let key = format!("advisory-indexes/{version}-{FORMAT}/{}", hex::encode(digest.finalize()));
        let index = match cache.get_checksummed(&key).and_then(|it| postcard::from_bytes(&it).ok())
        {
            Some(index) => index,
            None => {
                let index = Index::build(&name, &mut zip)?;
                // A damaged zip has the same cache key as the intact one, so its index is not
                // cached.
                if index.unreadable.iter().all(|it| it.is_complete) {
                    postcard::to_stdvec(&index).inspect(|it| cache.put_checksummed(&key, it)).ok();
                }
                index
            }
        };
        Ok(Self { name, zip: Mutex::new(zip), index })
    }

    /// The records of a zip entry, or the error if none can be read any more.
    pub fn read(&self, number: u32) -> (Vec<Advisory>, Option<Unreadable>) {
        let mut zip = self.zip.lock().unwrap_or_else(PoisonError::into_inner);
        let mut contents = Contents::default();
        if let Err(error) = contents.add_entry(&self.name, &mut zip, number as usize) {
            contents.reject(&self.name, &error, None);
        }
        let fault = contents.unreadable.pop().filter(|_| contents.records.is_empty());
        (contents.records, fault)
    }
}
