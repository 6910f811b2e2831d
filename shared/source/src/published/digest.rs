//! The hashes that lock files and registries give for archives.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::MAX_UNPACKED_BYTES;
use crate::text::read_within;

/// From weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Algorithm {
    Sha1,
    Sha256,
    Sha384,
    Sha512,
    /// `go.sum`'s `h1`, which covers the files in a zip.
    GoFiles,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Hash(Algorithm, Vec<u8>);

/// The acceptable hashes of an archive. Unsupported algorithms, such as MD5, are ignored.
#[derive(Clone, Debug, Default)]
pub(super) struct Hashes(BTreeSet<Hash>);

impl Hashes {
    /// Reads `sha256:<hex>`, `sha256=<hex>` `sha512-<base64>` and `h1:<base64>`, several to a string.
    pub fn parse(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut hashes = BTreeSet::new();
        for text in texts {
            hashes.extend(text.as_ref().split_whitespace().filter_map(Hash::parse));
        }
        Self(hashes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn intersects(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    /// Whether there is no hash, or one by the strongest algorithm given is that of `bytes`.
    pub fn accept(&self, bytes: &[u8]) -> bool {
        self.0.last().is_none_or(|Hash(algorithm, _)| self.0.contains(&Hash::of(*algorithm, bytes)))
    }

    /// In hex.
    pub fn sha256(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|it| it.0 == Algorithm::Sha256).map(|it| hex::encode(&it.1))
    }

    /// Names this set in a cache key.
    pub fn key(&self) -> String {
        let each: Vec<String> = self.0.iter().map(|Hash(_, value)| hex::encode(value)).collect();
        short_digest(&each.join(" "))
    }
}

impl Hash {
    fn parse(text: &str) -> Option<Self> {
        if let Some(base64) = text.strip_prefix("h1:") {
            return Some(Self(
                Algorithm::GoFiles,
                BASE64_STANDARD.decode(base64).unwrap_or_default(),
            ));
        }
        let (name, rest) = text.split_at(text.find([':', '=', '-'])?);
        let algorithm = match name.to_ascii_lowercase().as_str() {
            "sha1" => Algorithm::Sha1,
            "sha256" => Algorithm::Sha256,
            "sha384" => Algorithm::Sha384,
            "sha512" => Algorithm::Sha512,
            _ => return None,
        };
        let value = match rest.strip_prefix('-') {
            Some(base64) => BASE64_STANDARD.decode(base64.split('?').next()?).ok(),
            None => hex::decode(&rest[1..]).ok(),
        };
        // A malformed hash is kept, and matches nothing.
        Some(Self(algorithm, value.unwrap_or_default()))
    }

    fn of(algorithm: Algorithm, bytes: &[u8]) -> Self {
        let value = match algorithm {
            Algorithm::Sha1 => Sha1::digest(bytes).to_vec(),
            Algorithm::Sha256 => Sha256::digest(bytes).to_vec(),
            Algorithm::Sha384 => Sha384::digest(bytes).to_vec(),
            Algorithm::Sha512 => Sha512::digest(bytes).to_vec(),
            // No hash is one byte long, so a broken zip does not match even a garbled one.
            Algorithm::GoFiles => go_files(bytes).unwrap_or_else(|_| vec![0]),
        };
        Self(algorithm, value)
    }
}

/// The digest of a list of each file's digest and name, in order of name.
fn go_files(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut zip = zip::ZipArchive::new(io::Cursor::new(bytes))?;
    let (mut digests, mut room) = (BTreeMap::new(), MAX_UNPACKED_BYTES);
    for index in 0..zip.len() {
        let file = zip.by_index(index)?;
        let name = file.name()?.into_owned();
        let content = read_within(file, room)?.ok_or(io::ErrorKind::FileTooLarge)?;
        room -= content.len() as u64;
        digests.insert(name, hex::encode(Sha256::digest(content)));
    }
    let mut list = Sha256::new();
    digests.iter().for_each(|(name, digest)| list.update(format!("{digest}  {name}\n")));
    Ok(list.finalize().to_vec())
}

pub(super) fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
