//! What all projects share: published releases, their facts, and the threads that read them.

use std::sync::Arc;

use domain::PackageId;
use rayon::{ThreadPool, ThreadPoolBuilder};
use source::published::{Releases, Unavailable, Want};
use source::{Cache, Memo, Tree};

use crate::index::Code;
use crate::index::pack::Pack;
use crate::language::Language;
use crate::targets::Catalog;

/// Lowering recurses as deep as the syntax, up to its limit.
pub const STACK_BYTES: usize = 64 << 20;
/// Downloads wait more than they work.
const MIN_THREADS: usize = 4;
const PACKAGES_KEPT: usize = 512;

pub struct Shelf {
    releases: Arc<dyn Releases>,
    pub cache: Arc<dyn Cache>,
    packages: Memo<(PackageId, String, Option<String>), Arc<Code>>,
    pool: Option<ThreadPool>,
}

impl Shelf {
    pub fn new(releases: Arc<dyn Releases>, cache: Arc<dyn Cache>) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).max(MIN_THREADS);
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok();
        Self { releases, cache, packages: Memo::new(PACKAGES_KEPT), pool }
    }

    pub fn parallel<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    pub fn catalog(&self, code: &Code) -> Arc<Catalog> {
        let catalog =
            code.catalog.get_or_init(|| Arc::new(self.parallel(|| Catalog::of(code)))).clone();
        code.save_facts();
        catalog
    }

    /// The release's version and its files.
    pub fn published(
        &self,
        language: &'static dyn Language,
        package: &PackageId,
        want: &Want,
    ) -> Result<(String, Arc<Code>), Unavailable> {
        let release = self.releases.fetch(package, want)?;
        let code = self.code(language, package, &release.version, &release.tree, None);
        Ok((release.version, code))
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
                let pack = Pack::of_package(
                    self.cache.clone(),
                    package.ecosystem(),
                    &format!("{package} {version}"),
                );
                Arc::new(Code::new(
                    language,
                    tree.clone(),
                    language.package_files(tree, at, package),
                    pack,
                ))
            },
        )
    }
}
