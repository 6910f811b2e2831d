//! The files of one unit, parsed on demand and cached.

use std::any::Any;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::ops::Bound;
use std::sync::{Arc, LazyLock, OnceLock};

use flaws::Catalog;
use packages::layout::is_installed_path;
use regex::Regex;
use sha2::{Digest, Sha256};
use source::{Memo, Tree, paths};

use super::facts_cache::FactsCache;
use super::lines::Lines;
use crate::facts::FileFacts;
use crate::language::syntax::listed;
use crate::language::{self, Language};
use crate::templates::Templates;

/// A larger source file is not parsed; loading it is a gap.
const MAX_SOURCE_BYTES: u64 = 32 << 20;
const MAX_STUB_BYTES: u64 = 4 << 10;
const NATIVE: &str = "so pyd dylib dll node wasm pyx c cc cpp";

/// The files of one unit.
pub struct Code {
    pub language: &'static dyn Language,
    /// The release's version. Empty for a project's own code.
    pub version: String,
    tree: Tree,
    root: String,
    files: BTreeSet<String>,
    digest: OnceLock<String>,
    facts_cache: FactsCache,
    facts: Memo<String, Result<Arc<FileFacts>, String>>,
    lowered: Memo<String, Result<Arc<ir::Module>, String>>,
    /// The files that results quote.
    quoted: Memo<String, Option<Arc<Lines>>>,
    static_imports: OnceLock<HashSet<String>>,
    parsed: Memo<String, Arc<dyn Any + Send + Sync>>,
    holders: OnceLock<HashMap<String, Vec<String>>>,
    /// `None` if a file could not be read.
    imported_names: OnceLock<Option<HashSet<String>>>,
    templates: OnceLock<Templates>,
    damaged_manifest: OnceLock<Option<(String, String)>>,
    pub(crate) catalog: OnceLock<Arc<Catalog>>,
}

impl Code {
    pub(crate) fn new(
        language: &'static dyn Language,
        tree: Tree,
        (root, files): (String, BTreeSet<String>),
        facts_cache: FactsCache,
    ) -> Self {
        Self {
            language,
            version: String::new(),
            tree,
            root,
            files,
            digest: OnceLock::new(),
            facts_cache,
            facts: Memo::new(usize::MAX),
            lowered: Memo::new(usize::MAX),
            quoted: Memo::new(usize::MAX),
            static_imports: OnceLock::new(),
            parsed: Memo::new(usize::MAX),
            holders: OnceLock::new(),
            imported_names: OnceLock::new(),
            templates: OnceLock::new(),
            damaged_manifest: OnceLock::new(),
            catalog: OnceLock::new(),
        }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// A digest of the unit's files, which does not depend on other files of the tree.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| {
            if self.root.is_empty() {
                return self.tree.fingerprint().to_owned();
            }
            let mut digest = Sha256::new();
            for path in self.files() {
                let content = self.bytes(path).map(Sha256::digest).unwrap_or_default();
                digest.update([path.as_bytes(), b"\0", &content].concat());
            }
            hex::encode(digest.finalize())
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    pub fn files_starting<'c>(&'c self, prefix: &str) -> impl Iterator<Item = &'c str> + use<'c> {
        let from = self.files.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let prefix = prefix.to_owned();
        from.map(String::as_str).take_while(move |path| path.starts_with(&prefix))
    }

    pub fn is_source(&self, path: &str) -> bool {
        self.language.is_source(path)
    }

    /// The files, without those that are clearly tests or belong to another package.
    pub fn shipped_files(&self) -> impl Iterator<Item = &str> {
        self.files().filter(|path| !is_test(path) && !is_installed_path(path))
    }

    pub fn shipped_sources(&self) -> impl Iterator<Item = &str> {
        self.shipped_files().filter(|path| self.is_source(path))
    }

    pub fn is_shipped_source(&self, path: &str) -> bool {
        self.is_source(path) && !is_test(path) && !is_installed_path(path)
    }

    pub fn template_members(&self) -> &[String] {
        &self.templates().members
    }

    fn templates(&self) -> &Templates {
        self.templates.get_or_init(|| Templates::of(self))
    }

    /// A package's manifest and templates that cannot be read, each with the cause.
    pub fn unread_files(&self) -> impl Iterator<Item = &(String, String)> {
        let manifest = self.damaged_manifest.get_or_init(|| self.language.damaged_manifest(self));
        manifest.iter().chain(&self.templates().unread)
    }

    pub fn has_native_code(&self) -> bool {
        // A library's name may end in its version, as `libz.so.1` does.
        let is_native =
            |path: &str| listed(NATIVE, paths::extension(path)) || path.contains(".so.");
        self.files().any(is_native)
    }

    /// Whether the source is so small that it can only locate or load the package's other files.
    pub fn is_stub(&self) -> bool {
        let sizes = self.shipped_sources().filter_map(|path| self.tree.file(&self.in_tree(path)));
        sizes.map(|file| file.size).sum::<u64>() <= MAX_STUB_BYTES
    }

    fn in_tree(&self, path: &str) -> String {
        paths::join(&self.root, path).unwrap_or_default()
    }

    pub fn bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        self.tree.read(&self.in_tree(path))
    }

    pub fn text(&self, path: &str) -> io::Result<String> {
        language::text_of(self.language, &self.tree, &self.in_tree(path))
    }

    /// A file's lines. Returns `None` for a file that is compiled or cannot be read.
    pub fn lines(&self, path: &str) -> Option<Arc<Lines>> {
        let text = || self.language.compiled(path).is_none().then(|| self.text(path).ok())?;
        self.quoted.get_or(path.to_owned(), || Some(Arc::new(Lines::of(text()?))))
    }

    /// A file lowered for the solver, or a clause that says why it could not be read.
    pub fn facts(&self, path: &str) -> Result<Arc<FileFacts>, String> {
        self.facts.get_or(path.to_owned(), || {
            // Reading a compiled file costs no more than finding its facts in the cache would.
            if let Some(read) = self.language.compiled(path) {
                self.check_size(path)?;
                return read(&self.bytes(path).map_err(|error| error.to_string())?).map(Arc::new);
            }
            let text = self.source(path)?;
            let facts = self
                .facts_cache
                .get_or(paths::extension(path), &text, || self.language.facts(path, &text));
            Ok(Arc::new(facts))
        })
    }

    /// A file's facts, or a clause that says why it could not be read.
    pub fn lowered(&self, path: &str) -> Result<Arc<ir::Module>, String> {
        self.lowered.get_or(path.to_owned(), || {
            let front_end = self.language.front_end().ok_or("its language has no front end")?;
            front_end.lower(path, &self.source(path)?).map(Arc::new)
        })
    }

    /// Whether an import statement in the shipped source names the package.
    pub fn has_import_of(&self, name: &str) -> bool {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            crate::regex(r#"(?-u)(?:require\(|from|import\(?)\s*["']([@\w][\w./-]*)["']"#)
        });
        let read = || {
            let mut names = HashSet::new();
            for text in self.shipped_sources().filter_map(|path| self.text(path).ok()) {
                names.extend(
                    IMPORT
                        .captures_iter(&text)
                        .map(|it| self.language.import_name_of(&it[1]).to_owned()),
                );
            }
            names
        };
        self.static_imports.get_or_init(read).contains(name)
    }

    /// Facts by which a file's definitions can be listed and compared.
    pub fn outline(&self, path: &str) -> Result<Arc<FileFacts>, String> {
        let Some(outline) = self.language.outliner() else { return self.facts(path) };
        let text = self.source(path)?;
        Ok(Arc::new(self.facts_cache.get_or("outline", &text, || outline(&text))))
    }

    fn source(&self, path: &str) -> Result<String, String> {
        self.check_size(path)?;
        self.text(path).map_err(|error| error.to_string())
    }

    fn check_size(&self, path: &str) -> Result<(), String> {
        match self.tree.file(&self.in_tree(path)).is_some_and(|file| file.size > MAX_SOURCE_BYTES) {
            true => Err(format!("it is larger than {} MiB", MAX_SOURCE_BYTES >> 20)),
            false => Ok(()),
        }
    }

    /// Whether the shipped source seems to use this import name. An unreadable file may use any.
    pub fn may_import(&self, name: &str) -> bool {
        let read = || {
            let mut names = HashSet::new();
            for path in self.shipped_sources() {
                let text = self.text(path).ok()?;
                names.extend(self.language.imported_names(&text).into_iter().map(str::to_owned));
            }
            Some(names)
        };
        self.imported_names.get_or_init(read).as_ref().is_none_or(|names| names.contains(name))
    }

    /// Caches a value that is derived from the files, such as a folder's parsed manifest.
    pub fn parsed<T: Any + Default + Send + Sync>(
        &self,
        key: &str,
        parse: impl FnOnce() -> T,
    ) -> Arc<T> {
        self.parsed.get_or(key.to_owned(), || Arc::new(parse())).downcast().unwrap_or_default()
    }

    pub fn save_facts(&self) {
        self.facts_cache.save();
    }

    /// The folders that directly contain a source file or a folder of this name, shallowest first.
    pub fn folders_holding(&self, name: &str) -> &[String] {
        self.holders.get_or_init(|| self.list_holders()).get(name).map_or(&[], Vec::as_slice)
    }

    fn list_holders(&self) -> HashMap<String, Vec<String>> {
        let mut seen = BTreeSet::new();
        for path in self.shipped_sources() {
            let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
            for entry in paths::ancestors(stem).filter(|entry| !entry.is_empty()) {
                if !seen.insert((entry.matches('/').count(), entry)) {
                    break;
                }
            }
        }
        let mut holders: HashMap<String, Vec<String>> = HashMap::new();
        for (_, entry) in seen {
            holders
                .entry(paths::file_name(entry).to_owned())
                .or_default()
                .push(paths::parent(entry).to_owned());
        }
        holders
    }
}

/// Whether a package's file is a test. Narrower than the rules for a project, because `django/test`
/// and `botocore/docs` ship.
fn is_test(path: &str) -> bool {
    let mut folders = paths::parent(path).split('/');
    let name = paths::file_name(path);
    path.starts_with("test/")
        || name.starts_with("._")
        || folders.any(|folder| matches!(folder, "tests" | "__tests__" | "testdata"))
        || [".test.", ".spec.", "_test."].iter().any(|mark| name.contains(mark))
}
