//! The caches that all projects share: the parsed code of published releases, and the persistent
//! cache.

use std::sync::{Arc, Mutex, OnceLock};

use domain::PackageId;
use source::{Cache, Memo, Tree};

use crate::index::Code;
use crate::index::facts_cache::FactsCache;
use crate::language::Language;

const PACKAGES_KEPT: usize = 512;

pub struct SharedCaches {
    pub cache: Arc<dyn Cache>,
    pub listener: OnceLock<Box<dyn Fn(String) + Send + Sync>>,
    packages: Memo<(PackageId, String, Option<String>), Arc<Code>>,
    /// One lock for each tree, by its fingerprint.
    linking: Memo<String, Arc<Mutex<()>>>,
}

impl SharedCaches {
    pub fn new(cache: Arc<dyn Cache>) -> Self {
        let (packages, linking) = (Memo::new(PACKAGES_KEPT), Memo::new(crate::INDEXES_KEPT));
        Self { cache, listener: OnceLock::new(), packages, linking }
    }

    /// Runs `link` under the tree's lock. Linking takes much memory, so a tree's graphs are built
    /// one at a time.
    pub fn linking<T>(&self, tree: &Tree, link: impl FnOnce() -> T) -> T {
        let lock = self.linking.get_or(tree.fingerprint().to_owned(), Arc::default);
        let _held = lock.lock();
        link()
    }

    /// Tells the listener that a long step is starting.
    pub fn report(&self, activity: String) {
        if let Some(listener) = self.listener.get() {
            listener(activity);
        }
    }

    pub fn code(
        &self,
        language: &'static dyn Language,
        package: &PackageId,
        version: &str,
        tree: &Tree,
        at: Option<&str>,
    ) -> Arc<Code> {
        self.packages.get_or(
            (package.clone(), tree.fingerprint().to_owned(), at.map(str::to_owned)),
            || {
                let facts_cache = FactsCache::of_package(
                    self.cache.clone(),
                    package.ecosystem(),
                    &format!("{package} {version}"),
                );
                let files = language.package_files(tree, at, package);
                let mut code = Code::new(language, tree.clone(), files, facts_cache);
                version.clone_into(&mut code.version);
                Arc::new(code)
            },
        )
    }
}
