//! Extractions in the cache, by the digest of the archive: an index, and the bytes in chunks.

use super::sink::Extracted;
use super::spool::{Span, Spool};
use crate::Cache;
use crate::published::Checksummed;

/// A new layout, or a change in what is refused, gets a new version.
const FORMAT: &str = "archives/v1";
const CHUNK_BYTES: u64 = 8 << 20;
const FASTEST: i32 = 1;

pub(super) fn index(cache: &dyn Cache, digest: &str) -> Option<Extracted> {
    serde_json::from_slice(&cache.get_checksummed(&key(digest, "index"))?).ok()
}

/// Appends the bytes to the spool. None if some are lost.
pub(super) fn load(
    cache: &dyn Cache,
    digest: &str,
    index: &Extracted,
    spool: &Spool,
) -> Option<()> {
    chunks(index.bytes()).try_for_each(|chunk| {
        let packed = cache.get_checksummed(&key(digest, chunk.start))?;
        let bytes = zstd::bulk::decompress(&packed, chunk.size as usize).ok()?;
        (bytes.len() as u64 == chunk.size).then(|| spool.append(&bytes).ok())?
    })
}

/// The extracted files are the last bytes of the spool.
pub(super) fn save(cache: &dyn Cache, digest: &str, index: &Extracted, spool: &Spool) {
    let first = spool.len() - index.bytes();
    for chunk in chunks(index.bytes()) {
        let bytes = spool.read(Span { start: first + chunk.start, ..chunk });
        let Ok(packed) = bytes.and_then(|bytes| zstd::bulk::compress(&bytes, FASTEST)) else {
            return;
        };
        cache.put_checksummed(&key(digest, chunk.start), &packed);
    }
    if let Ok(json) = serde_json::to_vec(index) {
        cache.put_checksummed(&key(digest, "index"), &json);
    }
}

fn chunks(bytes: u64) -> impl Iterator<Item = Span> {
    let starts = (0..bytes).step_by(CHUNK_BYTES as usize);
    starts.map(move |start| Span { start, size: CHUNK_BYTES.min(bytes - start) })
}

fn key(digest: &str, part: impl std::fmt::Display) -> String {
    format!("{FORMAT}/{digest}/{part}")
}
