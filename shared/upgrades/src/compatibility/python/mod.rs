//! Python: the names that each module defines, and the parameters of its functions.

mod parse;

use std::collections::{BTreeMap, BTreeSet};

use domain::PackageId;
use domain::upgrade::{BrokenUse, NoUpgrade};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use source::Tree;

use self::parse::{Call, Definition, Module, Parameters, Use};
use super::{Comparison, REMOVED, own_use};

/// Bounds chains of re-exports, which may be circular.
const MAX_DEPTH: usize = 8;

/// The modules of one release, by dotted name.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    modules: BTreeMap<String, Module>,
    /// The modules that load when a top-level one is imported.
    loaded: BTreeSet<String>,
}

enum Lookup<'a> {
    /// With its definition, if the release has that.
    Present(Option<&'a Definition>),
    Absent,
    Unknown,
}

impl Summary {
    pub fn of_release(tree: &Tree, package: &PackageId) -> Self {
        let (root, files) = reach::python_module_files(tree, None, package);
        let read = |path: &String| {
            let (stem, extension) = path.split_once('.')?;
            let is_test = stem
                .split('/')
                .any(|it| matches!(it, "tests" | "setup" | "conftest" | "docs" | "examples"));
            let name = stem.trim_end_matches("/__init__").replace('/', ".");
            let module = match extension.rsplit('.').next()? {
                _ if is_test => return None,
                "so" | "pyd" | "pyx" => Module { is_open: true, ..Module::default() },
                "py" => {
                    let text = tree.read_text(&source::paths::join(&root, path)?).ok()?;
                    let mut module =
                        Module::parse(&text, &source::paths::parent(path).replace('/', "."));
                    module.uses.retain(|it| it.is_needed_to_load);
                    module
                }
                _ => return None,
            };
            Some((name, module))
        };
        let mut modules: BTreeMap<_, _> =
            source::parallel(|| files.par_iter().filter_map(read).collect());
        // A folder is a package even without `__init__.py`.
        for name in modules.keys().cloned().collect::<Vec<_>>() {
            prefixes(&name).for_each(|parent| _ = modules.entry(parent.to_owned()).or_default());
        }
        let mut pending: Vec<&str> =
            modules.keys().map(String::as_str).filter(|it| !it.contains('.')).collect();
        let mut loaded = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some(module) = modules.get(name).filter(|_| loaded.insert(name.to_owned())) {
                pending.extend(module.uses.iter().flat_map(|it| prefixes(&it.path)));
            }
        }
        Self { modules, loaded }
    }

    /// A name that this release needs to load, which `old` has and `new` lacks. Of a package that it
    /// does not declare, only the imports of its main modules count, since the rest are optional.
    pub fn import_removed_between(
        &self,
        old: &Self,
        new: &Self,
        is_declared: bool,
    ) -> Option<String> {
        let modules =
            self.modules.iter().filter(|(name, _)| is_declared || self.loaded.contains(*name));
        let mut uses = modules.flat_map(|(_, module)| &module.uses);
        uses.find_map(|it| old.removed_prefix(new, &it.path)).map(str::to_owned)
    }

    /// The shortest start of a dotted path that this release has and `new` lacks.
    fn removed_prefix<'p>(&self, new: &Self, path: &'p str) -> Option<&'p str> {
        let present =
            prefixes(path).take_while(|it| matches!(self.find(it, 0), Lookup::Present(_)));
        present.into_iter().find(|it| matches!(new.find(it, 0), Lookup::Absent))
    }

    fn find(&self, path: &str, depth: usize) -> Lookup<'_> {
        if depth > MAX_DEPTH {
            return Lookup::Unknown;
        }
        let Some((parent, name)) = path.rsplit_once('.') else {
            return if self.modules.contains_key(path) {
                Lookup::Present(None)
            } else {
                Lookup::Absent
            };
        };
        let Some(module) = self.modules.get(parent) else {
            return match self.find(parent, depth + 1) {
                Lookup::Present(Some(Definition::Class(members))) => match members.get(name) {
                    None if self.has_member(name) => Lookup::Unknown,
                    None => Lookup::Absent,
                    member => Lookup::Present(member),
                },
                Lookup::Absent => Lookup::Absent,
                _ => Lookup::Unknown,
            };
        };
        match module.names.get(name) {
            Some(Definition::Import(target)) if target != path => {
                match self.find(target, depth + 1) {
                    Lookup::Present(definition) => Lookup::Present(definition),
                    _ => Lookup::Present(None),
                }
            }
            None if !self.modules.contains_key(path) => {
                let starred =
                    module.star_imports.iter().map(|from| match self.modules.contains_key(from) {
                        true => self.find(&format!("{from}.{name}"), depth + 1),
                        false => Lookup::Unknown,
                    });
                let found = starred.into_iter().find(|it| !matches!(it, Lookup::Absent));
                found.unwrap_or(if module.is_open { Lookup::Unknown } else { Lookup::Absent })
            }
            definition => Lookup::Present(definition),
        }
    }

    /// Whether any class defines the name, so that another may inherit it.
    fn has_member(&self, name: &str) -> bool {
        let mut definitions = self.modules.values().flat_map(|module| module.names.values());
        definitions.any(|it| matches!(it, Definition::Class(members) if members.contains_key(name)))
    }

    /// The parameters of a function, or of a class's own `__init__`.
    fn parameters(&self, path: &str) -> Option<&Parameters> {
        let definition = match self.find(path, 0) {
            Lookup::Present(Some(Definition::Class(members))) => members.get("__init__")?,
            Lookup::Present(definition) => definition?,
            _ => return None,
        };
        if let Definition::Function(parameters) = definition { Some(parameters) } else { None }
    }

    fn broken<'u>(&self, new: &Self, Use { path, call, .. }: &'u Use) -> Option<(&'u str, String)> {
        if let Some(removed) = self.removed_prefix(new, path) {
            return Some((removed, REMOVED.to_owned()));
        }
        let call = call
            .as_ref()
            .filter(|call| self.parameters(path).is_some_and(|it| it.misfit(call).is_none()))?;
        Some((path, new.parameters(path)?.misfit(call)?))
    }
}

impl Parameters {
    /// A clause that says why the call would fail.
    fn misfit(&self, call: &Call) -> Option<String> {
        let is_known = |keyword: &&String| {
            self.takes_any_keyword || self.named.iter().any(|it| it.0 == **keyword)
        };
        if let Some(keyword) = call.keywords.iter().find(|it| !is_known(it)) {
            return Some(format!("no longer takes the argument {keyword}"));
        } else if self.most_positional.is_some_and(|most| call.positional > most) {
            return Some(format!("no longer takes {} positional arguments", call.positional));
        }
        let given = call.positional.min(self.positional);
        let mut required = self.named.iter().skip(given).filter(|(_, is_required)| *is_required);
        let missing =
            required.find(|(name, _)| !call.is_unpacked && !call.keywords.contains(name))?;
        Some(format!("now needs the argument {}", missing.0))
    }
}

/// `a`, `a.b` and `a.b.c` for `a.b.c`.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(at, _)| &path[..at]).chain([path])
}

pub(super) fn broken_uses(comparison: &Comparison) -> Result<Vec<BrokenUse>, NoUpgrade> {
    let summary = |version| comparison.catalog.summary(&comparison.change.package, version);
    let (old, new) = (summary(comparison.from)?, summary(&comparison.change.to)?);
    let top_level: Vec<&String> = old.modules.keys().filter(|it| !it.contains('.')).collect();
    let mut files = comparison.own_files(&["py"]);
    files.retain(|(_, text)| top_level.iter().any(|it| text.contains(*it)));
    let check = |(path, text): &(String, String)| {
        // The project's relative imports must not look like a package's.
        let uses = Module::parse(text, "<project>").uses;
        let broken = uses.iter().filter_map(|it| Some((it.line, old.broken(&new, it)?)));
        broken
            .map(|(line, (name, problem))| own_use(path, line, name, &problem))
            .collect::<Vec<_>>()
    };
    let is_removed = |name: &str| old.has_member(name) && !new.has_member(name);
    Ok(files.par_iter().flat_map(check).chain(comparison.removed_calls(is_removed)).collect())
}
