//! Implements the `flaws` crate's traits for a package's code, releases and language.

use std::sync::Arc;

use domain::PackageId;
use domain::inventory::Installed;
use flaws::{Catalog, Outline, Release, Releases};
use source::paths;
use source::published::{Unavailable, VersionRequest};

use super::outline;
use crate::downloads::Downloads;
use crate::index::{Code, Index, unit_for};
use crate::language::{Language, syntax};

pub struct Syntax(pub &'static dyn Language);

pub struct Published<'p> {
    pub index: &'p Index,
    pub downloads: &'p Downloads,
    pub copy: &'p Installed,
}

impl flaws::Language for Syntax {
    fn is_source(&self, path: &str) -> bool {
        self.0.is_source(path)
    }

    fn outline(&self, path: &str, text: &str) -> Outline {
        outline::of(&self.0.outliner().map_or_else(|| self.0.facts(path, text), |read| read(text)))
    }

    fn syntax(&self, path: &str, text: &str) -> Option<tree_sitter::Tree> {
        syntax::parse(&syntax::grammar(paths::extension(path))?, text)
    }

    fn is_private(&self, member: &str) -> bool {
        self.0.is_private(member)
    }

    fn is_protocol(&self, member: &str) -> bool {
        self.0.is_protocol(member)
            || self.0.front_end().is_some_and(|it| {
                it.protocol_members().contains(&member)
                    || solver::IMPLICIT_METHODS.contains(&member)
            })
    }

    fn locate<'s>(&self, package: &PackageId, symbol: &'s str) -> Option<(&'s str, &'s str)> {
        self.0.locate(package, symbol)
    }
}

impl Release for Code {
    fn files(&self) -> Vec<&str> {
        self.shipped_files().collect()
    }

    fn has(&self, path: &str) -> bool {
        Code::has(self, path)
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        Code::has(self, path).then(|| Code::bytes(self, path).ok())?
    }

    fn text(&self, path: &str) -> Option<String> {
        self.language.compiled(path).is_none().then(|| Code::text(self, path).ok())?
    }

    fn outline(&self, path: &str) -> Result<Arc<Outline>, String> {
        Code::outline(self, path).map(|facts| Arc::new(outline::of(&facts)))
    }

    fn functions(&self, path: &str) -> Result<Arc<Outline>, String> {
        self.facts(path).map(|facts| Arc::new(outline::of(&facts)))
    }

    fn catalog(&self) -> Arc<Catalog> {
        let read = || {
            let catalog = source::parallel(|| Catalog::of(&Syntax(self.language), self));
            self.save_facts();
            Arc::new(catalog)
        };
        self.catalog.get_or_init(read).clone()
    }
}

impl Releases for Published<'_> {
    fn fetch(&self, want: &VersionRequest) -> Result<(String, Arc<dyn Release>), Unavailable> {
        let (Index { shared, language, .. }, package) = (self.index, &self.copy.package);
        let fetched = self.downloads.compared(package, want);
        let code =
            fetched.map(|it| shared.code(*language, package, &it.version, &it.tree, None))?;
        Ok((code.version.clone(), code))
    }

    fn import_names(&self, dependency: &str) -> Vec<String> {
        let edges = self.copy.dependencies.iter().flatten().filter(|edge| edge.name == dependency);
        edges.flat_map(|edge| self.index.import_names(unit_for(edge.copy))).collect()
    }
}
