//! The modules of a project and of its packages, which share one name space.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use ir::{Builder, Entry, Import, Module, ModuleId, PackageId, Program, Source, WILDCARD};

use super::models::{MODELS, is_standard_library};
use super::{Origin, lower};

const COMPILED: [&str; 2] = ["so", "pyd"];

/// Gives the text of a package's file.
type Read<'r> = Box<dyn Fn(PackageId, &str) -> io::Result<String> + 'r>;

pub struct Environment<'r> {
    modules: Vec<Listed>,
    by_name: BTreeMap<String, ModuleId>,
    entries: Vec<(ModuleId, bool)>,
    words: Vec<String>,
    read: Read<'r>,
}

struct Listed {
    name: String,
    package: Option<PackageId>,
    content: Content,
    code: OnceCell<Result<Arc<Module>, String>>,
}

/// Of two modules with one name, the earlier kind here is imported.
#[derive(PartialEq, PartialOrd)]
enum Content {
    Model,
    /// The `__init__.py` of a folder.
    Package(String),
    File(String),
    Compiled(String),
    /// A folder with no `__init__.py`.
    Namespace,
}

impl<'r> Environment<'r> {
    pub fn new(read: impl Fn(PackageId, &str) -> io::Result<String> + 'r) -> Self {
        let (modules, by_name, entries, words) = Default::default();
        let mut environment = Self { modules, by_name, entries, words, read: Box::new(read) };
        for name in MODELS.keys() {
            environment.list(name, None, Content::Model);
        }
        environment
    }

    /// The path is below the package's import root. None if it is no module.
    pub fn add_file(&mut self, package: PackageId, path: &str) -> Option<ModuleId> {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = (file.split('.').next()?, file.rsplit_once('.')?.1);
        let (name, content) = match (stem, extension) {
            ("__init__", "py") => (folder.to_owned(), Content::Package(path.to_owned())),
            (_, "py") => (format!("{folder}/{stem}"), Content::File(path.to_owned())),
            _ if COMPILED.contains(&extension) => {
                (format!("{folder}/{stem}"), Content::Compiled(path.to_owned()))
            }
            _ => return None,
        };
        let name = name.trim_start_matches('/').replace('/', ".");
        for (end, _) in name.match_indices('.') {
            if !self.by_name.contains_key(&name[..end]) {
                self.list(&name[..end], Some(package), Content::Namespace);
            }
        }
        Some(self.list(&name, Some(package), content))
    }

    fn list(&mut self, name: &str, package: Option<PackageId>, content: Content) -> ModuleId {
        let id = self.modules.len() as ModuleId;
        self.modules.push(Listed {
            name: name.to_owned(),
            package,
            content,
            code: OnceCell::new(),
        });
        // The project's own files come before those of its packages.
        let rank = |id: ModuleId| {
            let it = &self.modules[id as usize];
            (it.content == Content::Namespace, it.package, &it.content)
        };
        if self.by_name.get(name).is_none_or(|known| rank(id) < rank(*known)) {
            self.by_name.insert(name.to_owned(), id);
        }
        id
    }

    pub fn add_entry(&mut self, module: ModuleId, is_library: bool) {
        self.entries.push((module, is_library));
    }

    /// The text of a template or of settings, whose words may name code.
    pub fn add_words(&mut self, text: &str) {
        let words = text.split(|it: char| !it.is_alphanumeric() && !"_.".contains(it));
        self.words.extend(words.filter(|word| word.len() > 1).map(str::to_owned));
    }

    /// None for a model, and for a folder.
    pub fn file(&self, module: ModuleId) -> Option<(PackageId, &str)> {
        let listed = &self.modules[module as usize];
        match &listed.content {
            Content::Package(path) | Content::File(path) | Content::Compiled(path) => {
                Some((listed.package?, path))
            }
            Content::Model | Content::Namespace => None,
        }
    }

    fn code(&self, listed: &Listed) -> Result<Arc<Module>, String> {
        match (&listed.content, listed.package) {
            (Content::Package(path) | Content::File(path), Some(package)) => {
                let text = (self.read)(package, path).map_err(|error| error.to_string())?;
                lower(&text, Origin::Source).map(Arc::new)
            }
            (Content::Compiled(_), _) => Err("it is compiled".to_owned()),
            (Content::Model, _) => Ok(MODELS[listed.name.as_str()].clone()),
            _ => Ok(Arc::new(Builder::default().finish(Vec::new(), Vec::new()))),
        }
    }

    fn starting_with<'e>(&'e self, prefix: &'e str) -> impl Iterator<Item = (&'e str, ModuleId)> {
        let from = self.by_name.range(prefix.to_owned()..).map(|(name, id)| (name.as_str(), *id));
        let all = from.take_while(move |(name, _)| name.starts_with(prefix));
        all.filter(|(_, id)| self.modules[*id as usize].package.is_some())
    }
}

impl Program for Environment<'_> {
    fn builtins(&self) -> ModuleId {
        self.by_name["builtins"]
    }

    fn protocol_members(&self) -> Vec<&'static str> {
        include_str!("models/protocol_members.txt").split_whitespace().collect()
    }

    fn entries(&self) -> Vec<Entry> {
        self.entries.iter().map(|&(module, is_library)| Entry { module, is_library }).collect()
    }

    fn words(&self) -> Vec<String> {
        self.words.clone()
    }

    fn source(&self, module: ModuleId) -> Source {
        let listed = &self.modules[module as usize];
        let parent = listed.name.rsplit_once('.').and_then(|(parent, _)| self.by_name.get(parent));
        Source {
            code: listed.code.get_or_init(|| self.code(listed)).clone(),
            name: listed.name.clone(),
            package: listed.package,
            parent: parent.copied(),
        }
    }

    fn resolve(&self, from: ModuleId, specifier: &str) -> Import {
        let (from, relative) = (&self.modules[from as usize], specifier.trim_start_matches('.'));
        let mut name = relative.to_owned();
        if let level @ 1.. = specifier.len() - relative.len() {
            let mut parts: Vec<&str> = from.name.split('.').collect();
            let is_package = matches!(from.content, Content::Package(_));
            let Some(kept) = (parts.len() + usize::from(is_package)).checked_sub(level) else {
                return Import::Unresolved;
            };
            parts.truncate(kept);
            parts.extend(Some(relative).filter(|it| !it.is_empty()));
            name = parts.join(".");
        }
        let found = self.by_name.get(&name).map(|id| (*id, self.modules[*id as usize].package));
        match found {
            Some((module, None | Some(ir::PROJECT))) => Import::Found(module),
            _ if name.split('.').next().is_some_and(is_standard_library) => Import::Platform,
            Some((module, _)) => Import::Found(module),
            None => Import::Unresolved,
        }
    }

    fn matching(&self, pattern: &str) -> Vec<ModuleId> {
        let start = pattern.split(WILDCARD).next().unwrap_or_default();
        self.starting_with(start)
            .filter(|(name, _)| ir::matches(pattern, name))
            .map(|(_, id)| id)
            .collect()
    }

    fn children(&self, module: ModuleId) -> Vec<ModuleId> {
        let prefix = format!("{}.", self.modules[module as usize].name);
        let below = self.starting_with(&prefix);
        below.filter(|(name, _)| !name[prefix.len()..].contains('.')).map(|(_, id)| id).collect()
    }
}
