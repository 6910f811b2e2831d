//! Caches evidence across runs, so that an unchanged project is not analysed again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use source::Tree;
use source::git::fixes::Commits;

use crate::Analyzer;

impl Analyzer {
    /// Returns the cached result of `work`, or runs it. `work` may depend only on the tree, on the
    /// analyser that it is given and on `inputs`. The result is stored with the downloads that
    /// failed or may change, and is reused only while each of those has the same outcome.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        tree: &Tree,
        inputs: &impl Serialize,
        work: impl FnOnce(&Self) -> T,
    ) -> T {
        let cache = &*self.shared.cache;
        let mirrors = self.downloads.mirrors().map(|it| it.to_string_lossy());
        let Ok(inputs) = serde_json::to_vec(&(tree.digest(cache), mirrors, inputs)) else {
            return work(self);
        };
        let key =
            format!("evidence/{}/{}", env!("ANALYSER_BUILD"), hex::encode(Sha256::digest(inputs)));
        let own = Self { downloads: self.downloads.with_empty_log().into(), ..self.clone() };
        if let Some(result) = own.downloads.kept(cache, &key) {
            return result;
        }
        let result = work(&own);
        if tree.is_as_listed() {
            own.downloads.keep(cache, &key, &result);
        }
        result
    }
}
