//! One release of each Python package, such that all their requirements hold together.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::rc::Rc;

use domain::inventory::{Installed, Origin, Project, Version};
use domain::{Ecosystem, Scope};
use pubgrub::{Dependencies, DependencyProvider, PackageResolutionStatistics, Ranges};
use source::published::{ReleaseInfo, VersionRequest};

use super::marker::Need;
use super::requirement::Requirement;
use super::{metadata, names, package};
use crate::installs::{Installer, in_parallel};
use crate::version::allows;

/// Each release that is tried is a download.
const MAX_TRIED: usize = 600;

/// The versions that an install gives.
pub struct Choices<'a> {
    installer: &'a Installer<'a>,
    python: Option<u64>,
    /// Empty if the requirements conflict.
    solution: HashMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Project,
    /// With one of its extras.
    Package(String, Option<String>),
}

/// The solver sees each version as its index in the order of preference.
struct Provider<'a> {
    choices: &'a Choices<'a>,
    /// By name.
    declared: HashMap<&'a str, &'a Installed>,
    extras: &'a HashMap<String, BTreeSet<String>>,
    versions: RefCell<HashMap<String, Rc<[String]>>>,
    tried: Cell<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error("too many releases were tried")]
struct GaveUp;

impl<'a> Choices<'a> {
    /// `extras` are those that the project asks for, by package.
    pub fn new(
        installer: &'a Installer,
        project: &Project,
        extras: &HashMap<String, BTreeSet<String>>,
        python: Option<u64>,
    ) -> Self {
        let mut choices = Self { installer, python, solution: HashMap::new() };
        let shipped = project.copies.iter().rev().filter(|it| it.scope == Scope::Production);
        let declared = shipped.map(|it| (it.package.name(), it)).collect();
        let (versions, tried) = Default::default();
        let provider = Provider { choices: &choices, declared, extras, versions, tried };
        let solved = pubgrub::resolve(&provider, Node::Project, 0_u32).into_iter().flatten();
        let solution = solved.filter_map(|(node, place)| match node {
            Node::Package(name, None) => {
                Some((name.clone(), provider.versions(&name)[place as usize].clone()))
            }
            _ => None,
        });
        choices.solution = solution.collect();
        choices
    }

    /// A package outside the solution, such as another platform's dependency, is resolved on its
    /// own.
    pub fn version(&self, name: &str, range: &str, is_direct: bool) -> Option<Version> {
        // An environment comes with these, and an install leaves them as they are.
        (!names::is_installer(name)).then_some(())?;
        let solved =
            self.solution.get(name).filter(|it| allows(&Ecosystem::PyPI, range, it) != Some(false));
        let version =
            solved.cloned().or_else(|| self.candidates(name, range, is_direct).into_iter().next());
        Some(self.installer.chose(&version?))
    }

    fn candidates(&self, name: &str, range: &str, is_direct: bool) -> Vec<String> {
        let runs = |it: &ReleaseInfo| {
            let is_out = |minor| {
                allows(&Ecosystem::PyPI, &it.python, &format!("3.{minor}.99")) == Some(false)
            };
            !self.python.is_some_and(is_out)
        };
        let all = self.installer.candidates(&package(name), range, is_direct);
        all.iter().filter(|it| runs(it)).map(|it| it.version.clone()).collect()
    }

    /// Empty if they cannot be read, which completing the project then reports.
    fn requirements(&self, name: &str, version: &str) -> Vec<Requirement> {
        let request = VersionRequest::Exact { version: version.to_owned(), hashes: Vec::new() };
        let release = self.installer.releases.fetch(&package(name), &request).ok();
        release.and_then(|it| metadata::of_release(&it.tree).ok()).unwrap_or_default()
    }
}

fn versions_of(choices: &Choices, declared: Option<&Installed>, name: &str) -> Vec<String> {
    match declared.map(|it| (it.origin, &it.version)) {
        _ if names::is_installer(name) => Vec::new(),
        Some((Origin::Registry, Version::Resolved(version))) => vec![version.clone()],
        Some((Origin::Registry, Version::Unresolved { declared, .. })) => {
            choices.candidates(name, declared, true)
        }
        Some(_) => Vec::new(),
        None => choices.candidates(name, "", false),
    }
}

impl Provider<'_> {
    fn versions(&self, name: &str) -> Rc<[String]> {
        let list = || versions_of(self.choices, self.declared.get(name).copied(), name).into();
        self.versions.borrow_mut().entry(name.to_owned()).or_insert_with(list).clone()
    }

    fn is_pinned(&self, name: &str) -> bool {
        self.declared.get(name).is_some_and(|it| it.version.resolved().is_some())
    }

    /// Downloads in parallel what the solver will request one by one.
    fn prefetch(&self, requirements: &[Requirement]) {
        let (choices, declared) = (self.choices, &self.declared);
        let is_new = |it: &&Requirement| !self.versions.borrow().contains_key(&it.name);
        in_parallel(&requirements.iter().filter(is_new).collect::<Vec<_>>(), |it| {
            let all = versions_of(choices, declared.get(&*it.name).copied(), &it.name);
            let first = all
                .iter()
                .find(|version| allows(&Ecosystem::PyPI, &it.range, version) != Some(false));
            drop(first.map(|version| choices.requirements(&it.name, version)));
        });
    }

    fn requirements(&self, node: &Node, place: u32) -> Vec<Requirement> {
        let Node::Package(name, extra) = node else {
            let names: BTreeSet<&str> = self.declared.keys().copied().collect();
            let extras =
                |name: &str| self.extras.get(name).into_iter().flatten().cloned().collect();
            return names
                .into_iter()
                .map(|it| Requirement { extras: extras(it), ..Requirement::new(it, "") })
                .collect();
        };
        let mut all = self.choices.requirements(name, &self.versions(name)[place as usize]);
        let asked = extra.iter().cloned().collect();
        all.retain(|it| {
            it.origin == Origin::Registry && it.need(&asked, self.choices.python) == Need::Always
        });
        // Two pinned packages are installed together even if their requirements conflict.
        for other in all.iter_mut().filter(|it| self.is_pinned(name) && self.is_pinned(&it.name)) {
            other.range.clear();
        }
        all
    }
}

impl DependencyProvider for Provider<'_> {
    type P = Node;
    type V = u32;
    type VS = Ranges<u32>;
    type M = String;
    type Priority = (u32, bool, Reverse<String>);
    type Err = GaveUp;

    fn prioritize(
        &self,
        node: &Node,
        _: &Ranges<u32>,
        statistics: &PackageResolutionStatistics,
    ) -> Self::Priority {
        let is_declared =
            matches!(node, Node::Package(name, _) if self.declared.contains_key(&**name));
        (statistics.conflict_count(), is_declared, Reverse(node.to_string()))
    }

    fn choose_version(&self, node: &Node, range: &Ranges<u32>) -> Result<Option<u32>, GaveUp> {
        let count = match node {
            Node::Project => 1,
            Node::Package(name, _) => self.versions(name).len() as u32,
        };
        Ok((0..count).find(|place| range.contains(place)))
    }

    fn get_dependencies(
        &self,
        node: &Node,
        place: &u32,
    ) -> Result<Dependencies<Node, Ranges<u32>, String>, GaveUp> {
        if self.tried.replace(self.tried.get() + 1) > MAX_TRIED + self.declared.len() {
            return Err(GaveUp);
        }
        let requirements = self.requirements(node, *place);
        self.prefetch(&requirements);
        let mut all: indexmap::IndexMap<Node, Ranges<u32>> = indexmap::IndexMap::new();
        if let Node::Package(name, Some(_)) = node {
            all.insert(Node::Package(name.clone(), None), Ranges::singleton(*place));
        }
        for Requirement { name, range, extras, .. } in requirements {
            let versions = self.versions(&name);
            let fits = |place: &u32| {
                allows(&Ecosystem::PyPI, &range, &versions[*place as usize]) != Some(false)
            };
            let fitting = (0..versions.len() as u32).filter(fits);
            let fitting =
                fitting.fold(Ranges::empty(), |all, it| all.union(&Ranges::between(it, it + 1)));
            let nodes = extras
                .into_iter()
                .map(Some)
                .chain([None])
                .map(|it| Node::Package(name.clone(), it));
            // One with no known release is left open, and constrains nothing.
            for other in nodes.filter(|it| it != node && !versions.is_empty()) {
                let known = all.entry(other).or_insert_with(Ranges::full);
                *known = known.intersection(&fitting);
            }
        }
        Ok(Dependencies::Available(all.into_iter().collect()))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project => f.write_str("the project"),
            Self::Package(name, None) => f.write_str(name),
            Self::Package(name, Some(extra)) => write!(f, "{name}[{extra}]"),
        }
    }
}
