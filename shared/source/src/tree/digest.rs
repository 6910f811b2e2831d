//! A digest of a tree's content, which is the same in every checkout of the same files.

use std::io;
use std::sync::atomic::Ordering;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{File, Tree};
use crate::{Cache, Checksummed};

impl Tree {
    /// For a folder this reads every file, unless the digest is cached for its current state.
    pub fn digest(&self, cache: &dyn Cache) -> &str {
        let Some(folder) = self.0.contents.folder() else { return self.fingerprint() };
        self.0.digest.get_or_init(|| {
            let key = format!("digests/v1/{}", self.fingerprint());
            if let Some(known) = cache.get_checksummed(&key) {
                return hex::encode(known);
            }
            let of_file = |file: &File| self.open(&file.path).and_then(sha256).unwrap_or_default();
            let files: Vec<String> =
                crate::parallel(|| self.files().par_iter().map(of_file).collect());
            let mut digest = Sha256::new_with_prefix(format!("{:?}", self.skipped()));
            for (file, content) in self.files().iter().zip(files) {
                digest.update([&file.path, "\0", &content, "\0"].concat());
            }
            let digest = digest.finalize();
            if !folder.is_recent && self.is_as_listed() {
                cache.put_checksummed(&key, &digest);
            }
            hex::encode(digest)
        })
    }

    /// False once a read has failed or found a changed file. Results from the tree must then not be
    /// cached under its digest.
    pub fn is_as_listed(&self) -> bool {
        let has_changed = self.0.contents.folder().map(|it| &it.has_changed);
        !has_changed
            .into_iter()
            .chain([&self.0.has_failed_read])
            .any(|it| it.load(Ordering::Relaxed))
    }
}

pub(crate) fn sha256(mut input: impl io::Read) -> io::Result<String> {
    let (mut digest, mut buffer) = (Sha256::new(), [0; 32 << 10]);
    loop {
        match input.read(&mut buffer)? {
            0 => return Ok(hex::encode(digest.finalize())),
            read => digest.update(&buffer[..read]),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::NoCache;

    fn checkout(text: &str) -> (tempfile::TempDir, Tree) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.py"), text).unwrap();
        let tree = Tree::folder(folder.path()).unwrap();
        (folder, tree)
    }

    #[test]
    fn checkouts_share_a_digest_only_if_their_content_is_the_same() {
        let [one, same, other] = ["a", "a", "b"].map(checkout);
        assert_eq!(one.1.digest(&NoCache), same.1.digest(&NoCache));
        assert_ne!(one.1.digest(&NoCache), other.1.digest(&NoCache));
        assert_ne!(one.1.digest(&NoCache), one.1.filtered("none", |_| false).digest(&NoCache));
    }

    #[test]
    fn reading_a_file_that_has_changed_or_gone_is_noticed() {
        let (folder, tree) = checkout("a");
        let narrowed = tree.filtered("all", |_| true);
        assert!(narrowed.read("a.py").is_ok() && narrowed.is_as_listed());
        fs::write(folder.path().join("a.py"), "longer").unwrap();
        assert!(narrowed.read("a.py").is_ok() && !narrowed.is_as_listed());

        let (folder, tree) = checkout("a");
        drop(folder);
        assert!(tree.read("a.py").is_err() && !tree.is_as_listed());
    }
}
