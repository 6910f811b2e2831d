//! A POM with what it inherits, its properties filled in and its managed versions applied.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::pom::{Coordinates, Declared, Pom, Section};
use super::repository::Repository;
use crate::placeholders;

/// Bounds chains of parents and of imports, which may be circular.
const MAX_DEPTH: usize = 24;

/// A name and a variant.
type Key = (String, String);

#[derive(Default, PartialEq)]
pub struct Model {
    pub dependencies: Vec<Declared>,
    managed: HashMap<Key, Declared>,
    /// The error for a parent or bill of materials that could not be fetched.
    pub missing: Option<String>,
}

/// Which profiles are on, beside those that are on by default.
#[derive(Clone, Copy)]
pub enum Profiles<'a> {
    /// For the project's own POM: the profile with this name.
    Named(&'a str),
    /// For a dependency's POM: the dependencies of every profile that some JDK or system would
    /// activate.
    Conditional,
}

pub struct Models<'a> {
    pub repository: Repository<'a>,
    /// By the POM's path.
    built: HashMap<String, Rc<Model>>,
}

impl<'a> Models<'a> {
    pub fn new(repository: Repository<'a>) -> Self {
        Self { repository, built: HashMap::new() }
    }

    /// The model of something that is depended on or imported.
    pub fn of_dependency(&mut self, pom: &Rc<Pom>, depth: usize) -> Rc<Model> {
        if let Some(model) = self.built.get(&pom.path) {
            return model.clone();
        }
        let circular = Model {
            missing: Some(format!("the imports of {} do not end", pom.id)),
            ..Model::default()
        };
        if depth > MAX_DEPTH {
            return Rc::new(circular);
        }
        self.built.insert(pom.path.clone(), Rc::new(circular));
        let model = Rc::new(self.build(pom, Profiles::Conditional, depth));
        self.built.insert(pom.path.clone(), model.clone());
        model
    }

    /// The POM and its ancestors, with the error if an ancestor could not be fetched.
    pub fn lineage(&mut self, pom: &Rc<Pom>) -> (Vec<Rc<Pom>>, Option<String>) {
        let mut lineage = vec![pom.clone()];
        let mut child = pom.clone();
        while let Some(id) = child.parent.clone() {
            let parent = if lineage.len() > MAX_DEPTH {
                Err("the parents do not end".into())
            } else {
                self.repository.parent(&child, &id)
            };
            match parent {
                Ok(parent) => child = parent,
                Err(why) => {
                    return (lineage, Some(format!("the parent {id} cannot be read: {why}")));
                }
            }
            lineage.push(child.clone());
        }
        (lineage, None)
    }

    pub fn build(&mut self, pom: &Rc<Pom>, profiles: Profiles, depth: usize) -> Model {
        let (lineage, missing) = self.lineage(pom);
        let is_on = |section: &&Section| {
            section.is_default
                || matches!(profiles, Profiles::Named(name) if name == section.profile)
        };
        // In ascending order of precedence.
        let sections = || lineage.iter().rev().flat_map(|pom| &pom.sections);
        let properties = sections().filter(is_on).flat_map(|section| &section.properties);
        let properties: HashMap<&str, &str> =
            properties.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let fill = |text: &str| {
            placeholders::expand(text, ("${", '}'), |name| {
                built_in(pom, name).or_else(|| properties.get(name).copied())
            })
        };
        let merge = |all: Vec<&Declared>| -> IndexMap<Key, Declared> {
            let filled = all.into_iter().map(|declared| filled(declared, &fill));
            filled.map(|declared| (key(&declared), declared)).collect()
        };

        let mut model = Model { missing, ..Model::default() };
        let managed =
            merge(sections().filter(is_on).flat_map(|section| &section.managed).collect());
        let (imports, managed): (Vec<_>, Vec<_>) =
            managed.into_iter().partition(|(_, declared)| declared.scope == "import");
        model.managed.extend(managed);
        for (_, import) in imports {
            // The first import to manage a package wins, so none counts after one that is missing.
            if let Some(missing) = self.import(&import, &mut model, depth) {
                model.missing.get_or_insert(missing);
                break;
            }
        }
        let may_be_on = |section: &&Section| {
            is_on(section) || (section.is_conditional && matches!(profiles, Profiles::Conditional))
        };
        let dependencies =
            merge(sections().filter(may_be_on).flat_map(|section| &section.dependencies).collect());
        model.dependencies =
            dependencies.into_values().map(|declared| model.with_defaults(declared)).collect();
        model
    }

    /// Returns what is missing.
    fn import(&mut self, import: &Declared, model: &mut Model, depth: usize) -> Option<String> {
        let bill = match self.repository.get(&import.id) {
            Ok(pom) => self.of_dependency(&pom, depth + 1),
            Err(why) => return Some(format!("the imported {} cannot be read: {why}", import.id)),
        };
        for (key, declared) in &bill.managed {
            model
                .managed
                .entry(key.clone())
                .or_insert_with(|| Declared { at: import.at.clone(), ..declared.clone() });
        }
        bill.missing.clone()
    }
}

impl Model {
    pub fn managed(&self, declared: &Declared) -> Option<&Declared> {
        self.managed.get(&key(declared))
    }

    fn with_defaults(&self, mut declared: Declared) -> Declared {
        if let Some(managed) = self.managed(&declared) {
            declared.id = declared.id.or(&managed.id);
            if declared.scope.is_empty() {
                declared.scope.clone_from(&managed.scope);
            }
            if declared.exclusions.is_empty() {
                declared.exclusions.clone_from(&managed.exclusions);
            }
        }
        declared
    }
}

fn key(declared: &Declared) -> Key {
    (declared.id.name(), declared.variant.clone())
}

fn filled(declared: &Declared, fill: &impl Fn(&str) -> String) -> Declared {
    Declared {
        id: declared.id.map(fill),
        variant: fill(&declared.variant),
        scope: fill(&declared.scope),
        optional: fill(&declared.optional),
        exclusions: declared.exclusions.iter().map(|excluded| excluded.map(fill)).collect(),
        at: declared.at.clone(),
    }
}

/// Built-in properties such as `project.version`.
fn built_in<'a>(pom: &'a Pom, name: &str) -> Option<&'a str> {
    let own = name.strip_prefix("project.").or_else(|| name.strip_prefix("pom."));
    let (id, field): (&Coordinates, &str) = match own.unwrap_or(name).strip_prefix("parent.") {
        Some(field) => (pom.parent.as_ref()?, field),
        None => (&pom.id, own?),
    };
    let value = match field {
        "groupId" => &id.group,
        "artifactId" => &id.artifact,
        "version" => &id.version,
        _ => return None,
    };
    Some(value.as_str()).filter(|value| !value.is_empty())
}
