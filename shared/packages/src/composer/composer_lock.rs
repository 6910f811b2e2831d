//! `composer.lock`, and `vendor/composer/installed.json`, which lists packages the same way.

use std::collections::{BTreeMap, HashSet};

use domain::inventory::{Installed, Origin};
use domain::{Ecosystem, Scope};
use serde::Deserialize;
use serde_json::value::RawValue;
use source::paths;

use super::{SAME_VERSION, package};
use crate::input::{Input, Unreadable, object};
use crate::lock::{self, Lock, edge};

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File<'a> {
    #[serde(borrow)]
    packages: Vec<&'a RawValue>,
    #[serde(borrow)]
    packages_dev: Option<Vec<&'a RawValue>>,
    #[serde(default)]
    dev_package_names: HashSet<String>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    #[serde(default, deserialize_with = "object")]
    dist: Dist,
    #[serde(default, deserialize_with = "object")]
    require: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "object")]
    replace: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "object")]
    provide: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dist {
    r#type: String,
    url: String,
    shasum: Option<String>,
}

pub fn read(input: &Input) -> Result<Lock, Unreadable> {
    // Composer 1 writes `installed.json` as a bare list.
    let is_list = input.text.trim_start().starts_with('[');
    let file =
        if is_list { File { packages: input.json()?, ..File::default() } } else { input.json()? };
    let shipped = file.packages.iter().map(|raw| (raw, false));
    let mut lock = Lock::default();
    let mut requires = Vec::new();
    for (raw, is_dev) in shipped.chain(file.packages_dev.iter().flatten().map(|raw| (raw, true))) {
        let at = input.at_slice(raw.get());
        let entry: Package = serde_json::from_str(raw.get()).map_err(|_| {
            input.error_in(raw.get(), format!("the entry at {at} has an unexpected shape"))
        })?;
        let scope = lock::development_if(is_dev || file.dev_package_names.contains(&entry.name));
        let is_local = entry.dist.r#type == "path";
        let version = lock::version(&Ecosystem::Packagist, &entry.version);
        let origin = match version.resolved() {
            _ if is_local => Origin::Path,
            Some(_) => Origin::Registry,
            None => Origin::Git,
        };
        let copy = lock.add_named(Installed {
            scope,
            origin,
            files_at: paths::join(input.dir(), &entry.dist.url).filter(|_| is_local),
            hashes: entry
                .dist
                .shasum
                .iter()
                .filter(|sum| !sum.is_empty())
                .map(|sum| format!("sha1:{sum}"))
                .collect(),
            ..lock::installed(package(&entry.name), version, at.clone())
        });
        let mut parts = Vec::new();
        for (name, range) in &entry.replace {
            if range == SAME_VERSION {
                let part =
                    lock::installed(package(name), lock::unresolved(SAME_VERSION), at.clone());
                let dependencies = Some(vec![edge(&entry.name, copy, Scope::Production)]);
                let part =
                    lock.add_named(Installed { scope, origin: Origin::Path, dependencies, ..part });
                parts.push(edge(name, part, Scope::Production));
            }
        }
        let stands_in =
            entry.replace.iter().filter(|(_, range)| *range != SAME_VERSION).chain(&entry.provide);
        stands_in.for_each(|(name, _)| lock.register(&name.to_ascii_lowercase(), copy));
        lock.copies[copy].dependencies = Some(parts);
        requires.push((copy, entry.require));
    }
    // A name that is not listed is the platform, or something that the project itself replaces.
    for (from, names) in requires {
        for name in names.keys() {
            let edges = lock
                .matching(&name.to_ascii_lowercase(), "")
                .into_iter()
                .map(|copy| edge(name, copy, Scope::Production));
            lock.copies[from].dependencies.get_or_insert_default().extend(edges);
        }
    }
    Ok(lock)
}
