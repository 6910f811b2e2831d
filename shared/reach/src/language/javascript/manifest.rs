//! Reads the fields of `package.json` that say which files are loaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use source::paths;

use crate::index::Code;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    r#type: Target,
    main: Target,
    module: Target,
    browser: Target,
    exports: Target,
    imports: Target,
    bin: Target,
    scripts: Target,
}

/// A field's value: a path, or nested conditions and alternatives around paths.
#[derive(Deserialize)]
#[serde(untagged)]
enum Target {
    Path(String),
    Alternatives(Vec<Target>),
    Table(BTreeMap<String, Target>),
    Other(IgnoredAny),
}

/// What loads a package, which decides among its entry files.
#[derive(Clone, Copy, PartialEq)]
pub enum Loader {
    /// Possibly a bundler, whose conditions are not known.
    Any,
    /// Node.js, with this condition.
    Node(&'static str),
}

impl Default for Target {
    fn default() -> Self {
        Self::Other(IgnoredAny)
    }
}

impl Target {
    fn paths(&self) -> Vec<String> {
        self.paths_for(Loader::Any)
    }

    fn paths_for(&self, loader: Loader) -> Vec<String> {
        let table = match self {
            Self::Path(path) => return vec![path.clone()],
            Self::Alternatives(targets) => {
                return targets.iter().flat_map(|it| it.paths_for(loader)).collect();
            }
            Self::Other(_) => return Vec::new(),
            Self::Table(table) => table,
        };
        let under = |is_taken: &dyn Fn(&str) -> bool| -> Vec<String> {
            table
                .iter()
                .filter(|(key, _)| is_taken(key))
                .flat_map(|(_, it)| it.paths_for(loader))
                .collect()
        };
        let tiers: [&dyn Fn(&str) -> bool; 3] = [
            &|key| matches!(loader, Loader::Node(condition) if key == condition || key == "node"),
            &|key| loader != Loader::Any && ["default", "development", "production"].contains(&key),
            &|key| key != "types",
        ];
        tiers.into_iter().map(under).find(|paths| !paths.is_empty()).unwrap_or_default()
    }

    /// The paths under the keys that match the request. A key can contain one `*`.
    fn mapped(&self, request: &str, loader: Loader) -> Vec<String> {
        let Self::Table(table) = self else { return Vec::new() };
        let fitting = |(key, target): (&String, &Target)| {
            let define_field_constructor = match key.split_once('*') {
                Some((prefix, suffix)) => request.strip_prefix(prefix)?.strip_suffix(suffix)?,
                None => (key == request).then_some("")?,
            };
            Some(
                target
                    .paths_for(loader)
                    .iter()
                    .map(|path| path.replace('*', define_field_constructor))
                    .collect::<Vec<_>>(),
            )
        };
        table.iter().filter_map(fitting).flatten().collect()
    }

    fn has_subpaths(&self) -> bool {
        matches!(self, Self::Table(table) if table.keys().any(|key| key.starts_with('.')))
    }
}

impl Manifest {
    /// Reads a folder's manifest. Without a readable one, the default loads the folder's index
    /// file.
    pub fn read(code: &Code, dir: &str) -> Arc<Self> {
        code.parsed(dir, || {
            let text = paths::join(dir, "package.json")
                .filter(|path| code.has(path))
                .and_then(|path| code.text(&path).ok());
            text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
        })
    }

    /// The files that importing the package itself can load.
    pub fn mains(&self, loader: Loader) -> Vec<String> {
        let exported = self.exported_at_root(loader);
        if !exported.is_empty() {
            return exported;
        }
        let main = Some(self.main.paths())
            .filter(|paths| !paths.is_empty())
            .unwrap_or_else(|| vec!["index".into()]);
        if loader != Loader::Any {
            return main;
        }
        let browser =
            if matches!(self.browser, Target::Path(_)) { self.browser.paths() } else { Vec::new() };
        main.into_iter().chain(self.module.paths()).chain(browser).collect()
    }

    fn exported_at_root(&self, loader: Loader) -> Vec<String> {
        if self.exports.has_subpaths() {
            self.exports.mapped(".", loader)
        } else {
            self.exports.paths_for(loader)
        }
    }

    pub fn exported(&self, subpath: &str, loader: Loader) -> Vec<String> {
        self.exports.mapped(&format!("./{subpath}"), loader)
    }

    pub fn all_exported(&self) -> Vec<String> {
        self.exports.paths()
    }

    /// What a `#name` import means inside the package.
    pub fn internal(&self, specifier: &str, loader: Loader) -> Vec<String> {
        self.imports.mapped(specifier, loader)
    }

    /// Pairs of a file and what a browser build loads in its place.
    pub fn browser_swaps(&self, loader: Loader) -> Vec<(&str, String)> {
        let (Target::Table(table), Loader::Any) = (&self.browser, loader) else {
            return Vec::new();
        };
        table
            .iter()
            .flat_map(|(file, swap)| {
                swap.paths().into_iter().map(move |swap| (file.as_str(), swap))
            })
            .collect()
    }

    pub fn is_module(&self) -> bool {
        self.r#type.paths() == ["module"]
    }

    pub fn commands(&self) -> Vec<String> {
        self.bin.paths()
    }

    /// The main file and the commands that the manifest names explicitly.
    pub fn declared_files(&self) -> Vec<String> {
        let exported = self.exported_at_root(Loader::Any);
        [self.main.paths(), exported, self.bin.paths()].concat()
    }

    pub fn command_names(&self) -> Vec<String> {
        if let Target::Table(table) = &self.bin {
            table.keys().cloned().collect()
        } else {
            Vec::new()
        }
    }

    /// The words of the scripts that start the application.
    pub fn start_words(&self) -> Vec<String> {
        let scripts =
            ["start", "serve", "start:*", "prod*"].into_iter().flat_map(|name| self.script(name));
        scripts
            .flat_map(|script| script.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
            .collect()
    }

    fn script(&self, name: &str) -> Vec<String> {
        let Target::Table(table) = &self.scripts else { return Vec::new() };
        let fits = |key: &str| {
            name.strip_suffix('*').map_or(key == name, |prefix| key.starts_with(prefix))
        };
        table.iter().filter(|(key, _)| fits(key)).flat_map(|(_, script)| script.paths()).collect()
    }
}
