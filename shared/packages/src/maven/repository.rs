//! Where POMs are found: in the tree, or else among published releases.

use std::collections::HashMap;
use std::rc::Rc;

use domain::inventory::Version;
use source::paths;
use source::published::Releases;

use super::pom::{self, Coordinates, Pom};
use crate::input::Input;

/// No real build needs this many.
const MAX_FETCHED: usize = 20_000;

pub struct Repository<'a> {
    by_path: HashMap<String, Rc<Pom>>,
    by_name: HashMap<String, Vec<Rc<Pom>>>,
    releases: Option<&'a dyn Releases>,
    fetched: HashMap<Coordinates, Result<Rc<Pom>, String>>,
}

impl<'a> Repository<'a> {
    pub fn new(own: &[Rc<Pom>], releases: Option<&'a dyn Releases>) -> Self {
        let mut by_name: HashMap<String, Vec<Rc<Pom>>> = HashMap::new();
        for pom in own {
            let same_name = by_name.entry(pom.id.name()).or_default();
            same_name.extend((same_name.len() < crate::lock::MAX_CANDIDATES).then(|| pom.clone()));
        }
        let by_path = own.iter().map(|pom| (pom.path.clone(), pom.clone())).collect();
        Self { by_path, by_name, releases, fetched: HashMap::new() }
    }

    /// The tree's module of this name, unless it is plainly another version.
    pub fn own(&self, id: &Coordinates) -> Option<Rc<Pom>> {
        self.by_name.get(&id.name())?.iter().find(|pom| may_be(pom, id)).cloned()
    }

    /// The error says why the POM is unavailable.
    pub fn get(&mut self, id: &Coordinates) -> Result<Rc<Pom>, String> {
        if let Some(pom) = self.own(id) {
            return Ok(pom);
        }
        if let Some(known) = self.fetched.get(id) {
            return known.clone();
        }
        let fetched = self.fetch(id);
        self.fetched.insert(id.clone(), fetched.clone());
        fetched
    }

    pub fn parent(&mut self, child: &Pom, id: &Coordinates) -> Result<Rc<Pom>, String> {
        let places = [child.parent_path.clone(), format!("{}/pom.xml", child.parent_path)];
        let mut near = places
            .iter()
            .filter_map(|place| self.by_path.get(&paths::join(paths::parent(&child.path), place)?));
        // Maven 4 lets a parent be named by its path alone.
        let is_parent = |pom: &&Rc<Pom>| {
            id.artifact.is_empty() || (pom.id.artifact == id.artifact && may_be(pom, id))
        };
        match near.find(is_parent).filter(|_| self.by_path.contains_key(&child.path)) {
            Some(pom) => Ok(pom.clone()),
            None => self.get(id),
        }
    }

    fn fetch(&self, id: &Coordinates) -> Result<Rc<Pom>, String> {
        let releases = self.releases.ok_or("it is not in the tree")?;
        let Version::Resolved(version) = super::version(&id.version) else {
            return Err("its version is not known".into());
        };
        if self.fetched.len() >= MAX_FETCHED {
            return Err(format!("more than {MAX_FETCHED} POMs are needed"));
        }
        let text = releases.pom(&super::package(&id.name()), &version).map_err(|why| why.cause)?;
        pom::read(&Input::new(&id.to_string(), text)).map(Rc::new).map_err(|why| why.cause)
    }
}

fn may_be(pom: &Pom, id: &Coordinates) -> bool {
    let is_open = |version: &str| super::version(version).resolved().is_none();
    pom.id.version == id.version || is_open(&pom.id.version) || is_open(&id.version)
}
