//! What all projects share: published releases, their facts, and fix commits.

use std::sync::Arc;

use domain::PackageId;
use source::git::fixes::Commits;
use source::published::{Releases, Unavailable, Want};
use source::{Cache, Memo, Tree};

use crate::index::Code;
use crate::index::pack::Pack;
use crate::language::Language;

const PACKAGES_KEPT: usize = 512;

pub struct Shelf {
    releases: Arc<dyn Releases>,
    pub commits: Arc<dyn Commits>,
    pub cache: Arc<dyn Cache>,
    packages: Memo<(PackageId, String, Option<String>), Arc<Code>>,
}

impl Shelf {
    pub fn new(
        releases: Arc<dyn Releases>,
        commits: Arc<dyn Commits>,
        cache: Arc<dyn Cache>,
    ) -> Self {
        Self { releases, commits, cache, packages: Memo::new(PACKAGES_KEPT) }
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

    pub fn classified(
        &self,
        language: &'static dyn Language,
        package: &PackageId,
        version: &str,
        classifier: &str,
    ) -> Result<Arc<Code>, Unavailable> {
        let release = self.releases.classified(package, version, classifier)?;
        Ok(self.code(language, package, version, &release.tree, None))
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
                let files = language.package_files(tree, at, package);
                let mut code = Code::new(language, tree.clone(), files, pack);
                version.clone_into(&mut code.version);
                Arc::new(code)
            },
        )
    }
}
