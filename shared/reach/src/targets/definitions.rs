//! A package's named functions, classes and constants.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::facts::{FileFacts, FunctionId, MODULE_BODY, Owner, Text};
use crate::index::Code;

#[derive(Clone)]
pub struct Definition {
    pub file: Arc<str>,
    pub facts: Arc<FileFacts>,
    pub owner: Owner,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.owner == other.owner && self.file == other.file
    }
}

impl Eq for Definition {}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.file, self.owner).hash(state);
    }
}

impl Definition {
    /// The error is a clause saying why the file could not be read.
    pub fn in_file(code: &Code, path: &str) -> Result<Vec<Self>, String> {
        code.outline(path).map(|facts| Self::all(path.into(), &facts))
    }

    pub fn all(file: Arc<str>, facts: &Arc<FileFacts>) -> Vec<Self> {
        let functions = (0..facts.functions.len() as FunctionId)
            .filter(|id| facts.function(*id).part_of.is_none());
        let owners =
            functions.map(Owner::Function).chain((0..facts.data.len() as u32).map(Owner::Datum));
        owners.map(|owner| Self { file: file.clone(), facts: facts.clone(), owner }).collect()
    }

    pub fn neighbours(&self) -> Vec<Self> {
        Self::all(self.file.clone(), &self.facts)
    }

    pub fn module(&self) -> Self {
        Self { owner: Owner::Function(MODULE_BODY), ..self.clone() }
    }

    fn parts(&self) -> (&str, u32, &Text) {
        match self.owner {
            Owner::Function(id) => {
                let function = self.facts.function(id);
                (&function.name, function.line, &function.text)
            }
            Owner::Datum(id) => {
                let datum = &self.facts.data[id as usize];
                (&datum.name, datum.line, &datum.text)
            }
        }
    }

    /// Qualified within its file.
    pub fn name(&self) -> &str {
        self.parts().0
    }

    pub fn short_name(&self) -> &str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    pub fn line(&self) -> u32 {
        self.parts().1
    }

    pub fn digest(&self) -> u64 {
        self.parts().2.digest
    }

    pub fn mentions(&self) -> impl Iterator<Item = &str> {
        self.parts().2.mentions.iter().map(|name| self.facts.name(*name))
    }

    pub fn is_module(&self) -> bool {
        self.owner == Owner::Function(MODULE_BODY)
    }

    pub fn is_class(&self) -> bool {
        matches!(self.owner, Owner::Datum(id) if self.facts.data[id as usize].is_class)
    }

    /// The functions that are this definition's own code: itself, or the anonymous ones in a value.
    pub fn functions(&self) -> Vec<FunctionId> {
        match self.owner {
            Owner::Function(id) => vec![id],
            Owner::Datum(_) => (0..self.facts.functions.len() as FunctionId)
                .filter(|id| self.facts.function(*id).part_of == Some(self.owner))
                .collect(),
        }
    }

    pub fn has_code(&self) -> bool {
        self.is_class() || !self.functions().is_empty()
    }

    pub fn is_inside(&self, outer: &Self) -> bool {
        self.file == outer.file
            && self.name().strip_prefix(outer.name()).is_some_and(|rest| rest.starts_with('.'))
    }

    /// The named definitions within it, such as a class's methods.
    pub fn inner(&self) -> Vec<Self> {
        self.neighbours().into_iter().filter(|other| other.is_inside(self)).collect()
    }

    /// What one pass over its file's definitions costs.
    pub fn file_size(&self) -> usize {
        self.facts.functions.len() + self.facts.data.len()
    }
}

/// Every definition of a package, by the last part of its name.
pub struct Catalog {
    by_name: HashMap<String, Vec<Definition>>,
    by_mention: OnceLock<HashMap<String, Vec<Definition>>>,
}

impl Catalog {
    pub fn of(code: &Code) -> Self {
        let sources: Vec<&str> = code.shipped_sources().collect();
        // A file that cannot be read is a gap if it is loaded, and otherwise cannot run.
        let read = |path: &&str| Definition::in_file(code, path).unwrap_or_default();
        let all: Vec<Definition> = sources.par_iter().flat_map_iter(read).collect();
        let mut by_name: HashMap<String, Vec<Definition>> = HashMap::new();
        for definition in all.into_iter().filter(|definition| !definition.facts.minified) {
            by_name.entry(definition.short_name().to_owned()).or_default().push(definition);
        }
        Self { by_name, by_mention: OnceLock::new() }
    }

    pub fn named(&self, short_name: &str) -> &[Definition] {
        self.by_name.get(short_name).map_or(&[], Vec::as_slice)
    }

    pub fn modules(&self) -> &[Definition] {
        self.named("<module>")
    }

    /// In the order of files and lines.
    pub fn mentioning(&self, name: &str) -> &[Definition] {
        let index = self.by_mention.get_or_init(|| {
            let mut all: Vec<&Definition> = self.by_name.values().flatten().collect();
            all.sort_by_key(|definition| (&definition.file, definition.line(), definition.name()));
            let mut index: HashMap<String, Vec<Definition>> = HashMap::new();
            for definition in all {
                for name in definition.mentions() {
                    index.entry(name.to_owned()).or_default().push(definition.clone());
                }
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }
}
