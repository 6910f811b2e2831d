//! `Cargo.toml`.

use std::collections::BTreeMap;

use domain::Scope;
use domain::inventory::FileLine;
use serde::Deserialize;
use toml::Spanned;

use crate::input::{Input, Unreadable};

type Table = BTreeMap<Spanned<String>, Entry>;

pub struct Manifest {
    pub name: Option<String>,
    /// None if inherited from the workspace.
    pub version: Option<String>,
    pub declared: Vec<Declared>,
    pub features: BTreeMap<String, Vec<String>>,
    /// What members may inherit; None unless it is a workspace's root.
    pub workspace: Option<BTreeMap<String, Source>>,
    /// The crates that `[patch]` or `[replace]` take from somewhere else.
    pub patched: Vec<String>,
}

pub struct Declared {
    pub key: String,
    pub source: Source,
    pub scope: Scope,
    pub at: FileLine,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Source {
    pub version: String,
    pub package: Option<String>,
    pub git: Option<String>,
    pub path: Option<String>,
    pub workspace: bool,
    pub optional: bool,
    pub features: Vec<String>,
    #[serde(alias = "default-features")]
    pub default_features: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Range(String),
    Detailed(Source),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    #[serde(alias = "project")]
    package: Option<Package>,
    dependencies: Table,
    #[serde(alias = "dev_dependencies")]
    dev_dependencies: Table,
    #[serde(alias = "build_dependencies")]
    build_dependencies: Table,
    target: BTreeMap<String, File>,
    workspace: Option<Workspace>,
    patch: BTreeMap<String, Table>,
    replace: Table,
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workspace {
    dependencies: Table,
}

pub fn read(input: &Input) -> Result<Manifest, Unreadable> {
    let file: File = input.toml()?;
    if file.package.is_none() && file.workspace.is_none() {
        return Err(Unreadable::new("it has neither a package nor a workspace"));
    }
    let mut declared = Vec::new();
    for tables in std::iter::once(&file).chain(file.target.values()) {
        // A build dependency can put code into the product, as the `-src` crates do.
        for (table, scope) in [
            (&tables.dependencies, Scope::Production),
            (&tables.build_dependencies, Scope::Production),
            (&tables.dev_dependencies, Scope::Development),
        ] {
            declared.extend(table.iter().map(|(key, entry)| Declared {
                key: key.get_ref().clone(),
                source: entry.source(),
                scope,
                at: input.at(key.span().start),
            }));
        }
    }
    let patches = file.patch.values().chain([&file.replace]).flatten();
    let patched = patches.map(|(key, entry)| {
        entry.source().package.unwrap_or_else(|| {
            key.get_ref().split([':', '@']).next().unwrap_or_default().to_owned()
        })
    });
    Ok(Manifest {
        declared,
        patched: patched.collect(),
        features: file.features,
        version: file
            .package
            .as_ref()
            .and_then(|package| Some(package.version.as_ref()?.as_str()?.to_owned())),
        name: file.package.map(|package| package.name),
        workspace: file.workspace.map(|workspace| {
            workspace
                .dependencies
                .into_iter()
                .map(|(key, entry)| (key.into_inner(), entry.source()))
                .collect()
        }),
    })
}

impl Entry {
    fn source(&self) -> Source {
        match self {
            Self::Range(range) => Source { version: range.clone(), ..Source::default() },
            Self::Detailed(source) => source.clone(),
        }
    }
}
