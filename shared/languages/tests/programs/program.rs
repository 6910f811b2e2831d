//! Files in memory as a program. `app` is the project's, and any other is a package's.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use agentyzer_languages::{javascript, python};
use ir::{Code, Entry, Import, Module, ModuleId, ObjectModel, PROJECT, Source};

/// Each with its path.
pub type Files = [(String, String)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
}

pub struct Program {
    language: Language,
    /// By the name that imports it, with its path.
    files: BTreeMap<String, (String, Code)>,
    /// By id.
    names: RefCell<Vec<String>>,
}

impl Language {
    pub fn extension(self) -> &'static str {
        if self == Self::Python { "py" } else { "js" }
    }
}

impl Program {
    pub fn new(language: Language, files: &Files) -> Self {
        let lower = |(path, text): &(String, String)| {
            let (stem, extension) = path.rsplit_once('.').unwrap();
            let (name, lowered) = match language {
                Language::Python => {
                    (stem.trim_end_matches("/__init__").replace('/', "."), python::lower(text))
                }
                Language::JavaScript => (stem.to_owned(), javascript::lower(extension, text)),
            };
            (
                name,
                (path.clone(), lowered.map(Arc::new).map_or_else(Code::Unreadable, Code::Lowered)),
            )
        };
        Self { language, files: files.iter().map(lower).collect(), names: RefCell::default() }
    }

    pub fn file(&self, module: ModuleId) -> Option<(String, Arc<Module>)> {
        match self.files.get(&self.name(module))? {
            (path, Code::Lowered(code)) => Some((path.clone(), code.clone())),
            _ => None,
        }
    }

    fn id(&self, name: &str) -> ModuleId {
        let mut names = self.names.borrow_mut();
        let known = names.iter().position(|it| it == name);
        names.extend(known.is_none().then(|| name.to_owned()));
        known.unwrap_or(names.len() - 1) as ModuleId
    }

    fn name(&self, module: ModuleId) -> String {
        self.names.borrow()[module as usize].clone()
    }

    fn model(&self, name: &str) -> Option<Arc<Module>> {
        match self.language {
            Language::Python => python::models::of_module(name),
            Language::JavaScript if name == "builtins" => {
                Some(javascript::models::BUILTINS.clone())
            }
            Language::JavaScript => javascript::models::of_module(name).map(|it| it.1),
        }
    }

    /// Python's relative names are taken from the package that the module is, or is in.
    fn absolute(&self, from: ModuleId, specifier: &str) -> String {
        let name = self.name(from);
        match (self.language, specifier.strip_prefix('.')) {
            (Language::Python, Some(rest)) => {
                let is_package =
                    self.files.get(&name).is_some_and(|it| it.0.ends_with("__init__.py"));
                let package =
                    if is_package { &name } else { name.rsplit_once('.').unwrap_or_default().0 };
                format!("{package}.{rest}").trim_end_matches('.').to_owned()
            }
            _ => specifier.trim_start_matches("./").trim_start_matches("node:").to_owned(),
        }
    }
}

impl ir::Program for Program {
    fn object_model(&self) -> ObjectModel {
        if self.language == Language::Python {
            ObjectModel::Classes
        } else {
            ObjectModel::Prototypes
        }
    }

    fn builtins(&self) -> ModuleId {
        self.id("builtins")
    }

    fn protocol_members(&self) -> Vec<&'static str> {
        match self.language {
            Language::Python => python::models::protocol_members(),
            Language::JavaScript => javascript::models::protocol_members(),
        }
    }

    fn entries(&self) -> Vec<Entry> {
        vec![Entry::Run(self.id("app"))]
    }

    fn source(&self, module: ModuleId) -> Source {
        let name = self.name(module);
        let file = self.files.get(&name);
        let parent = name.rsplit_once('.').map(|it| it.0).filter(|it| self.files.contains_key(*it));
        Source {
            code: file.map_or_else(|| Code::Lowered(self.model(&name).unwrap()), |it| it.1.clone()),
            package: file.map(|_| if name == "app" { PROJECT } else { 1 }),
            parent: parent.map(|it| self.id(it)),
            companions: Vec::new(),
            template_members: Vec::new(),
            exports_imports: false,
            name,
        }
    }

    fn resolve(&self, from: ModuleId, specifier: &str) -> Vec<Import> {
        let name = self.absolute(from, specifier);
        let is_platform = match self.language {
            Language::Python => {
                python::models::is_standard_library(name.split('.').next().unwrap())
            }
            Language::JavaScript => javascript::models::is_node_module(&name),
        };
        match self.files.contains_key(&name) || self.model(&name).is_some() {
            true => vec![Import::Found(self.id(&name))],
            false => Vec::from_iter(is_platform.then_some(Import::Platform)),
        }
    }

    fn matching(&self, from: ModuleId, pattern: &str) -> Vec<ModuleId> {
        let pattern = self.absolute(from, pattern);
        self.files
            .keys()
            .filter(|name| ir::matches(&pattern, name))
            .map(|name| self.id(name))
            .collect()
    }

    fn named_by(&self, from: ModuleId, string: &str) -> Vec<ModuleId> {
        let ends = string.match_indices(['.', ':']).map(|(end, _)| end).chain([string.len()]);
        let names = ends.map(|end| &string[..end]).filter(|name| !ir::is_unconstrained(name));
        names.flat_map(|name| self.matching(from, name)).collect()
    }

    fn definers(&self, _: ModuleId, _: &str) -> Vec<ModuleId> {
        Vec::new()
    }
}
