//! Evidence that outlives the process, so that an unchanged project is not linked again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use source::git::fixes::Commits;
use source::{Sealed, Tree};

use crate::Analyzer;
use crate::downloads::Answered;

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
        let stored = cache.get_sealed(&key).and_then(|json| serde_json::from_slice(&json).ok());
        let is_valid =
            |(log, _): &(Vec<Answered>, T)| log.iter().all(|it| self.downloads.still_gives(it));
        if let Some((_, result)) = stored.filter(is_valid) {
            return result;
        }
        let own = Self { downloads: self.downloads.fresh().into(), ..self.clone() };
        let result = work(&own);
        let json = serde_json::to_vec(&(&*own.downloads.log(), &result));
        if let (Ok(json), true) = (json, tree.is_as_listed()) {
            cache.put_sealed(&key, &json);
        }
        result
    }
}
