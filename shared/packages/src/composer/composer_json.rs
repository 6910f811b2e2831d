//! `composer.json`.

use std::collections::BTreeMap;

use domain::{Ecosystem, Scope};
use indexmap::IndexMap;
use serde::Deserialize;

use super::package;
use crate::input::{Input, Key, Unreadable, object};
use crate::lock;
use crate::requirements::Requirement;

#[derive(Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub requirements: Vec<Requirement>,
    pub vendor_dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File<'a> {
    name: Option<String>,
    #[serde(borrow, deserialize_with = "object")]
    require: IndexMap<Key<'a>, String>,
    #[serde(borrow, deserialize_with = "object")]
    require_dev: IndexMap<Key<'a>, String>,
    #[serde(deserialize_with = "object")]
    replace: BTreeMap<String, String>,
    #[serde(deserialize_with = "object")]
    config: Config,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Config {
    vendor_dir: Option<String>,
}

pub fn read(input: &Input) -> Result<Manifest, Unreadable> {
    let file: File = input.json()?;
    let mut requirements = Vec::new();
    for (list, scope) in
        [(&file.require, Scope::Production), (&file.require_dev, Scope::Development)]
    {
        // A name without a vendor is PHP or one of its extensions.
        for (Key(name), range) in list
            .iter()
            .filter(|(Key(name), _)| name.contains('/') && !file.replace.contains_key(&**name))
        {
            let version = lock::pin_or_range(&Ecosystem::Packagist, range, range);
            requirements.push(Requirement::new(
                package(name),
                version,
                scope,
                input.at_slice(name),
            ));
        }
    }
    Ok(Manifest { name: file.name, requirements, vendor_dir: file.config.vendor_dir })
}
