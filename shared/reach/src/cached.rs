//! Evidence that outlives the process, so that an unchanged project is not linked again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use source::Tree;
use source::git::fixes::Commits;

use crate::Analyzer;

impl Analyzer {
    /// What `work` gives. It may use only the tree, the analyser that it is handed and what `inputs`
    /// stands for. The result is kept with the downloads that failed or may change, and is used again
    /// only while each of those gives the same answer.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        tree: &Tree,
        inputs: &impl Serialize,
        work: impl FnOnce(&Self) -> T,
    ) -> T {
        let cache = &*self.shelf.cache;
        let mirrors = self.downloads.mirrors().map(|it| it.to_string_lossy());
        let Ok(inputs) = serde_json::to_vec(&(tree.digest(cache), mirrors, inputs)) else {
            return work(self);
        };
        let key =
            format!("evidence/{}/{}", env!("ANALYSER_BUILD"), hex::encode(Sha256::digest(inputs)));
        let own = Self { downloads: self.downloads.fresh().into(), ..self.clone() };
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
