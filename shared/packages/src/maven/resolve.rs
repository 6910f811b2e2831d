//! Each module's class path as Maven picks it: breadth first, and the nearest version wins.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use domain::inventory::{FileLine, Installed, Origin, Project};
use domain::{Ecosystem, Scope};
use indexmap::IndexSet;
use source::paths;

use super::model::{Model, Models, Profiles};
use super::pom::{Coordinates, Declared, Pom};
use super::{package, version};
use crate::lock::{self, edge};
use crate::{gaps, scope};

/// How many of a module's profiles are tried, one at a time.
const MAX_PROFILES: usize = 64;

/// Fills a project that has no members or copies yet.
pub fn resolve(project: &mut Project, modules: &[Rc<Pom>], models: &mut Models) {
    let mut members = HashMap::new();
    for pom in modules {
        let dir = paths::parent(&pom.path);
        lock::add_member(project, lock::member(dir, Some(pom.id.name())));
        members.insert(
            pom.path.clone(),
            if dir == project.dir { 0 } else { project.members.len() - 1 },
        );
    }
    let mut resolver = Resolver {
        project,
        models,
        members,
        known: HashMap::new(),
        edges: HashSet::new(),
        failures: HashMap::new(),
        needed: HashSet::new(),
    };
    for pom in modules {
        for model in resolver.variants(pom) {
            resolver.walk(pom, &model);
        }
    }
    let Resolver { project, failures, needed, .. } = resolver;
    scope::demote_side_members(project, &needed);
    scope::derive(project, &[]);
    for &index in failures.keys() {
        project.copies[index].dependencies = None;
    }
    for scope in [Scope::Production, Scope::Development] {
        let of_scope = failures.iter().filter(|(index, _)| project.copies[**index].scope == scope);
        let Some((&first, why)) = of_scope.min() else { continue };
        let reason = format!("the POM of {}: {why}", project.copies[first].package);
        gaps::note_open(
            project,
            |index, copy| copy.scope == scope && failures.contains_key(&index),
            |names| format!("the dependencies of {names} are not known ({reason})"),
        );
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Member(usize),
    Copy(usize),
}

/// A dependency that is waiting to be looked at.
struct Step {
    from: Node,
    declared: Declared,
    /// The exclusions on the way here.
    excluded: Rc<Vec<Coordinates>>,
    /// The module's own declaration that leads here.
    at: FileLine,
    scope: Scope,
}

struct Resolver<'a, 'b> {
    project: &'a mut Project,
    models: &'a mut Models<'b>,
    /// By the POM's path.
    members: HashMap<String, usize>,
    known: HashMap<Coordinates, usize>,
    edges: HashSet<(Node, usize, Scope)>,
    /// Why a copy's dependencies are not known.
    failures: HashMap<usize, String>,
    /// The modules that another needs outside its tests.
    needed: HashSet<String>,
}

impl Resolver<'_, '_> {
    /// A module's model by default, and under each profile that changes it.
    fn variants(&mut self, pom: &Rc<Pom>) -> Vec<Model> {
        let (lineage, _) = self.models.lineage(pom);
        let own = lineage.iter().filter(|pom| self.members.contains_key(&pom.path));
        let sections = own.flat_map(|pom| &pom.sections).filter(|section| {
            !section.is_default
                && section.properties.len() + section.dependencies.len() + section.managed.len() > 0
        });
        let names: IndexSet<&str> =
            std::iter::once("").chain(sections.map(|section| section.profile.as_str())).collect();
        let mut variants: Vec<Model> = Vec::new();
        for name in names.iter().take(MAX_PROFILES) {
            let model = self.models.build(pom, Profiles::Named(name), 0);
            if !variants.contains(&model) {
                variants.push(model);
            }
        }
        if names.len() > MAX_PROFILES {
            let cause = format!("only {MAX_PROFILES} of its profiles are read");
            self.project.gaps.push(gaps::unsupported(
                &Ecosystem::Maven,
                &pom.path,
                &cause,
                Scope::Production,
            ));
        }
        if let Some(missing) = variants.iter().find_map(|model| model.missing.as_ref()) {
            self.project.gaps.push(gaps::unlocked(
                &Ecosystem::Maven,
                &pom.path,
                missing,
                Scope::Production,
            ));
        }
        variants
    }

    fn walk(&mut self, pom: &Pom, root: &Model) {
        let start = Node::Member(self.members[&pom.path]);
        let mut chosen: HashMap<(String, String), Node> = HashMap::new();
        let mut queue: VecDeque<Step> = (root.dependencies.iter())
            .map(|declared| Step {
                from: start,
                declared: declared.clone(),
                excluded: Rc::default(),
                at: declared.at.clone(),
                scope: lock::development_if(declared.scope == "test"),
            })
            .collect();
        let mut followed = HashSet::new();
        while let Some(step) = queue.pop_front() {
            let key = (step.declared.id.name(), step.declared.variant.clone());
            let is_nearest = !chosen.contains_key(&key);
            let node = *chosen.entry(key.clone()).or_insert_with(|| self.node(&step));
            self.link(&step, node);
            // A package first reached in test scope may also ship by a longer path with other
            // exclusions.
            let is_same = match node {
                Node::Copy(copy) => self.known.get(&step.declared.id) == Some(&copy),
                Node::Member(_) => true,
            };
            if (is_nearest || is_same) && followed.insert((key, step.scope)) {
                self.follow(&step, node, root, &mut queue);
            }
        }
    }

    fn node(&mut self, step: &Step) -> Node {
        let id = &step.declared.id;
        if let Some(&member) =
            self.models.repository.own(id).and_then(|pom| self.members.get(&pom.path))
        {
            self.needed.extend((step.scope == Scope::Production).then(|| id.name()));
            return Node::Member(member);
        }
        let copies = &mut self.project.copies;
        let index = *self.known.entry(id.clone()).or_insert_with(|| {
            let origin =
                if step.declared.scope == "system" { Origin::Path } else { Origin::Registry };
            let copy = lock::installed(package(&id.name()), version(&id.version), step.at.clone());
            let classifier = step.declared.variant.strip_prefix(':').filter(|it| !it.is_empty());
            let copy = Installed { classifier: classifier.map(str::to_owned), ..copy };
            copies.push(Installed { origin, dependencies: Some(Vec::new()), ..copy });
            copies.len() - 1
        });
        if step.declared.variant == ":" {
            copies[index].classifier = None;
        }
        if id.name().contains("${") && copies[index].listed_at.len() == 1 {
            let cause = "this dependency's name uses a property that is not defined";
            self.project.gaps.push(gaps::unsupported(
                &Ecosystem::Maven,
                &step.at.to_string(),
                cause,
                step.scope,
            ));
        }
        Node::Copy(index)
    }

    fn link(&mut self, step: &Step, node: Node) {
        let Node::Copy(copy) = node else { return };
        let scope =
            if matches!(step.from, Node::Member(_)) { step.scope } else { Scope::Production };
        if !self.edges.insert((step.from, copy, scope)) {
            return;
        }
        let edge = edge(&step.declared.id.name(), copy, scope);
        match step.from {
            Node::Member(member) => {
                let asked = Some(self.project.copies[copy].version.clone());
                self.project.members[member].dependencies.push(edge.asking(asked));
                let listed_at = &mut self.project.copies[copy].listed_at;
                if listed_at.last() != Some(&step.declared.at)
                    && self.members.contains_key(&step.declared.at.file)
                {
                    listed_at.push(step.declared.at.clone());
                }
            }
            Node::Copy(from) => {
                self.project.copies[from].dependencies.get_or_insert_default().push(edge)
            }
        }
    }

    fn follow(&mut self, step: &Step, node: Node, root: &Model, queue: &mut VecDeque<Step>) {
        let excluded = match &step.declared.exclusions[..] {
            [] => step.excluded.clone(),
            more => Rc::new([&step.excluded[..], more].concat()),
        };
        let excludes_all = excluded.iter().any(|rule| rule.group == "*" && rule.artifact == "*");
        if excludes_all || step.declared.scope == "system" {
            return;
        }
        let found = self.models.repository.get(&step.declared.id);
        let model = found.as_ref().ok().map(|pom| self.models.of_dependency(pom, 0));
        let why = found.as_ref().err().or(model.as_ref().and_then(|model| model.missing.as_ref()));
        if let (Node::Copy(copy), Some(why)) = (node, why) {
            self.failures.insert(copy, why.clone());
        }
        let (Ok(pom), Some(model)) = (&found, &model) else { return };
        // Advisories may use the old or the new coordinates, so both are listed.
        let moved = pom.relocation.as_ref().map(|to| {
            let id = to.or(&step.declared.id);
            let is_renamed = id.name() != step.declared.id.name();
            let variant = if is_renamed { step.declared.variant.clone() } else { "moved".into() };
            Declared { id, variant, ..step.declared.clone() }
        });
        for declared in model.dependencies.iter().chain(&moved) {
            if (moved.is_none() && declared.is_private()) || declared.is_excluded_by(&excluded) {
                continue;
            }
            let mut declared = declared.clone();
            if let Some(managed) = root.managed(&declared) {
                declared.id = managed.id.or(&declared.id);
                declared.exclusions.extend_from_slice(&managed.exclusions);
            }
            let at = if matches!(node, Node::Member(_)) { &declared.at } else { &step.at }.clone();
            queue.push_back(Step {
                from: node,
                declared,
                excluded: excluded.clone(),
                at,
                scope: step.scope,
            });
        }
    }
}
