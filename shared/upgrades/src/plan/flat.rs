//! Planning for Python, Go and Maven, which install one version of each package.
//!
//! The flawed packages move to their lowest fixed release. Each conflict that follows is solved by
//! raising one more package as little as possible. Versions only rise, so the search ends.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use domain::inventory::{Origin, Project, Version};
use domain::upgrade::{AlertPlan, NoUpgrade, VersionChange};
use domain::{Ecosystem, PackageId, Scope};
use indexmap::IndexMap;
use packages::release_requirements::{Required, When, python_minor};
use packages::version::{allows, compare};
use source::Tree;
use source::published::ReleaseInfo;

use super::goal::Wanted;
use crate::Catalog;
use crate::catalog::is_later;

/// Each step may cost a dozen downloads.
const MAX_STEPS: usize = 500;

pub(super) struct Flat<'a> {
    catalog: &'a Catalog,
    project: &'a Project,
    /// The lowest installed version of each package from a registry, preferring copies that ship.
    installed: BTreeMap<&'a PackageId, &'a str>,
    /// The installed dependants, each with a package that it requires.
    edges: HashSet<(&'a PackageId, &'a PackageId)>,
    pub python: Option<u64>,
    /// The Maven packages whose version the project states. The others keep their major version,
    /// because a parent POM or a dependant chose it.
    pub stated: BTreeSet<String>,
}

struct Search<'a> {
    flat: &'a Flat<'a>,
    wanted: &'a Wanted<'a>,
    /// Each new version, with the cause.
    raised: IndexMap<PackageId, (String, Option<String>)>,
    pending: VecDeque<PackageId>,
}

impl<'a> Flat<'a> {
    pub fn new(catalog: &'a Catalog, tree: &Tree, project: &'a Project) -> Self {
        let mut copies: Vec<_> = project.copies.iter().collect();
        copies.retain(|it| it.origin == Origin::Registry && !it.package.is_go_library());
        copies.sort_by_key(|copy| copy.scope != Scope::Production);
        let mut installed: BTreeMap<&PackageId, (&str, Scope)> = BTreeMap::new();
        let mut edges = HashSet::new();
        for copy in copies {
            let Some(version) = copy.version.resolved() else { continue };
            let known = installed.entry(&copy.package).or_insert((version, copy.scope));
            if known.1 == copy.scope && is_later(&copy.package, known.0, version) {
                known.0 = version;
            }
            let required = copy.dependencies.iter().flatten();
            edges.extend(required.map(|it| (&copy.package, &project.copies[it.copy].package)));
        }
        let is_python = project.ecosystem == Ecosystem::PyPI;
        Self {
            catalog,
            project,
            installed: installed.into_iter().map(|(package, it)| (package, it.0)).collect(),
            edges,
            python: is_python.then(|| python_minor(tree, &project.dir)).flatten(),
            stated: crate::apply::maven::stated_versions(tree, project),
        }
    }

    pub fn resolve(&self, wanted: &Wanted) -> AlertPlan {
        let mut search =
            Search { flat: self, wanted, raised: IndexMap::new(), pending: VecDeque::new() };
        for goal in wanted.goals {
            let copy = &self.project.copies[goal.copy];
            let (package, flawed) = (&copy.package, copy.version.to_string());
            let is_above = |version: &str| is_later(package, version, &flawed);
            if !search
                .version(package)
                .is_some_and(|it| is_above(it) && !wanted.rejects(package, it))
            {
                let fixed = search.candidates(package)?.into_iter().find(|it| is_above(it));
                let none = || self.no_release(package, "without the flaw");
                search.raise(package, fixed.ok_or_else(none)?, None);
            }
        }
        for _ in 0..MAX_STEPS {
            let Some(package) = search.pending.pop_front() else {
                return Ok(search.raised.into_iter().map(|it| self.change(it)).collect());
            };
            search.raise_requirements(&package)?;
            match self.project.ecosystem {
                Ecosystem::PyPI => {
                    search.raise_dependants(&package)?;
                    search.raise_importers(&package)?;
                }
                Ecosystem::Maven => search.raise_same_release(&package),
                // A Go module states only the lowest version that it needs.
                _ => {}
            }
        }
        Err(NoUpgrade::Unknown(format!("it takes more than {MAX_STEPS} upgrades")))
    }

    fn no_release(&self, package: &PackageId, that: &str) -> NoUpgrade {
        let (within, remedy) = match (self.python, self.keeps_major(package)) {
            (Some(minor), _) => (format!(" for Python 3.{minor}"), ""),
            (_, true) => (
                " in this major version".to_owned(),
                "; upgrade the parent POM or the dependency that chooses its version",
            ),
            _ => Default::default(),
        };
        NoUpgrade::Conflict(format!("{package} has no later release{within} {that}{remedy}"))
    }

    fn keeps_major(&self, package: &PackageId) -> bool {
        self.project.ecosystem == Ecosystem::Maven && !self.stated.contains(package.name())
    }

    fn change(
        &self,
        (package, (to, because)): (PackageId, (String, Option<String>)),
    ) -> VersionChange {
        let is_its =
            |it: &&domain::inventory::Dependency| self.project.copies[it.copy].package == package;
        let mut declared = self.project.direct().filter(is_its).peekable();
        let is_direct = declared.peek().is_some();
        let excludes = |asked: &Version| match asked {
            Version::Resolved(_) => true,
            Version::Unresolved { declared, .. } => self.excludes(declared, &to),
        };
        let edits_manifest = self.project.ecosystem != Ecosystem::PyPI
            || self.project.lock_files.is_empty()
            || declared.any(|it| it.asked.as_ref().is_some_and(excludes));
        let from = self.installed.get(&package).map(|it| (*it).to_owned());
        VersionChange { package, from, to, is_direct, edits_manifest, because }
    }

    fn excludes(&self, range: &str, version: &str) -> bool {
        let ecosystem = &self.project.ecosystem;
        match ecosystem {
            Ecosystem::PyPI => allows(ecosystem, range, version) == Some(false),
            _ => compare(ecosystem, version, range) == Some(Ordering::Less),
        }
    }

    fn is_usable(&self, release: &ReleaseInfo) -> bool {
        let is_too_new = |minor| self.excludes(&release.python, &format!("3.{minor}.99"));
        !release.is_avoided && !self.python.is_some_and(is_too_new)
    }

    /// The requirements that hold in this project. An extra's do if the extra seems to be in use.
    fn requirements(&self, package: &PackageId, version: &str) -> Result<Vec<Required>, NoUpgrade> {
        let holds = |it: &&Required| {
            it.when != When::WithAnExtra || self.edges.contains(&(package, &it.package))
        };
        let all = self.catalog.requirements(package, version, self.python)?;
        Ok(all.iter().filter(holds).cloned().collect())
    }
}

impl Search<'_> {
    fn version(&self, package: &PackageId) -> Option<&str> {
        self.raised.get(package).map(|it| &*it.0).or(self.flat.installed.get(package).copied())
    }

    fn label(&self, package: &PackageId) -> String {
        format!("{package} {}", self.version(package).unwrap_or_default())
    }

    fn raise(&mut self, package: &PackageId, to: String, because: Option<String>) {
        // The first cause is kept, so that a flawed package has none.
        self.raised.entry(package.clone()).or_insert((String::new(), because)).0 = to;
        if !self.pending.contains(package) {
            self.pending.push_back(package.clone());
        }
    }

    /// The acceptable releases above the package's present version, in ascending order.
    fn candidates(&self, package: &PackageId) -> Result<Vec<String>, NoUpgrade> {
        let Flat { catalog, project, .. } = self.flat;
        let listed = (project.ecosystem != Ecosystem::Go).then(|| catalog.listing(package));
        let mut all = match listed {
            Some(Ok(listed)) => {
                let usable = listed.iter().filter(|it| self.flat.is_usable(it));
                usable.map(|it| it.version.clone()).collect()
            }
            Some(Err(why)) if project.ecosystem == Ecosystem::PyPI => return Err(why),
            // Go's fixes are often untagged commits, and a Maven mirror may list nothing.
            _ => self.wanted.fixed_releases(package),
        };
        all.retain(|version| self.accepts(package, version));
        all.sort_by(|a, b| compare(&project.ecosystem, a, b).unwrap_or(Ordering::Equal));
        Ok(all)
    }

    fn accepts(&self, package: &PackageId, version: &str) -> bool {
        let major = |version: &str| version.split('.').next().map(str::to_owned);
        let is_upgrade = |present: &str| {
            is_later(package, version, present)
                && (!self.flat.keeps_major(package) || major(present) == major(version))
        };
        self.version(package).is_none_or(is_upgrade) && !self.wanted.rejects(package, version)
    }

    /// Raises or adds the packages that a new release requires.
    fn raise_requirements(&mut self, package: &PackageId) -> Result<(), NoUpgrade> {
        let (label, version) = (self.label(package), self.version(package).unwrap_or_default());
        let is_python = self.flat.project.ecosystem == Ecosystem::PyPI;
        for Required { package: other, range, when } in self.flat.requirements(package, version)? {
            let fits = |version: &String| !self.flat.excludes(&range, version);
            let to = match self.version(&other) {
                Some(present) if !self.flat.excludes(&range, present) => continue,
                // The other ecosystems' tools add what is missing.
                None if !is_python || when != When::Always || is_installer(&other) => continue,
                None => self.added_version(package, &other, fits)?,
                Some(_) if !is_python && self.accepts(&other, &range) => Some(range.clone()),
                Some(_) => self.candidates(&other)?.into_iter().find(fits),
            };
            match to {
                Some(to) => self.raise(&other, to, Some(format!("{label} requires it"))),
                // The range ends below the other package's version.
                None if is_python && self.version(&other).is_some() => {
                    return self.raise_to_allow(package, &other);
                }
                None => return Err(self.flat.no_release(&other, &format!("that {label} can use"))),
            }
        }
        Ok(())
    }

    /// The newest release that existed when its dependant was published, since later ones tend to
    /// need more upgrades.
    fn added_version(
        &self,
        dependant: &PackageId,
        package: &PackageId,
        fits: impl Fn(&String) -> bool,
    ) -> Result<Option<String>, NoUpgrade> {
        let day = |package, version: &str| {
            let listed = self.flat.catalog.listing(package).ok()?;
            listed.iter().find(|it| it.version == version)?.day.clone()
        };
        let published = day(dependant, self.version(dependant).unwrap_or_default());
        let all: Vec<String> = self.candidates(package)?.into_iter().filter(fits).collect();
        Ok(all.iter().rfind(|it| day(package, it) <= published).or(all.first()).cloned())
    }

    /// Raises the packages whose declared range excludes a new release.
    fn raise_dependants(&mut self, package: &PackageId) -> Result<(), NoUpgrade> {
        let installed = self.flat.installed.keys().copied();
        let dependants = installed.filter(|it| self.flat.edges.contains(&(*it, package)));
        for dependant in dependants.cloned().chain(self.raised.keys().cloned()).collect::<Vec<_>>()
        {
            if !self.allows(&dependant, self.version(&dependant).unwrap_or_default(), package)? {
                self.raise_to_allow(&dependant, package)?;
            }
        }
        Ok(())
    }

    /// Whether a release of `dependant` allows the present version of `package`, or a later one.
    fn allows(
        &self,
        dependant: &PackageId,
        version: &str,
        package: &PackageId,
    ) -> Result<bool, NoUpgrade> {
        let present = self.version(package).unwrap_or_default();
        for required in self.flat.requirements(dependant, version)? {
            let fits = |version: &str| !self.flat.excludes(&required.range, version);
            if required.package == *package
                && !fits(present)
                && !self.candidates(package)?.iter().any(|it| fits(it))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn raise_to_allow(
        &mut self,
        dependant: &PackageId,
        package: &PackageId,
    ) -> Result<(), NoUpgrade> {
        let target = self.label(package);
        let found = lowest(self.candidates(dependant)?, |it| self.allows(dependant, it, package))?;
        let to = found
            .ok_or_else(|| self.flat.no_release(dependant, &format!("that allows {target}")))?;
        self.raise(
            dependant,
            to,
            Some(format!("{} does not allow {target}", self.label(dependant))),
        );
        Ok(())
    }

    /// Raises the packages that import a name which a new release removes. Many Python packages
    /// declare no upper bound, so their ranges do not show this.
    fn raise_importers(&mut self, package: &PackageId) -> Result<(), NoUpgrade> {
        let mut all: Vec<PackageId> = self.flat.installed.keys().map(|it| (*it).clone()).collect();
        all.extend(self.raised.keys().filter(|it| !self.flat.installed.contains_key(it)).cloned());
        // A raised package is also checked against those that were raised before it.
        let users = all.into_iter().map(|user| (user, package.clone()));
        let used = self.raised.keys().map(|used| (package.clone(), used.clone()));
        for (user, used) in users.chain(used).collect::<Vec<_>>() {
            let version = self.version(&user).unwrap_or_default();
            let Some(name) = self.removed_import(&user, version, &used)? else { continue };
            let cause = format!(
                "{} imports {name}, which {} removes",
                self.label(&user),
                self.label(&used)
            );
            let works = |it: &str| Ok(self.removed_import(&user, it, &used)?.is_none());
            let Some(to) = lowest(self.candidates(&user)?, works)? else {
                let none = self.flat.no_release(&user, "without that import");
                return Err(NoUpgrade::Conflict(format!("{cause}, and {none}")));
            };
            self.raise(&user, to, Some(cause));
        }
        Ok(())
    }

    fn removed_import(
        &self,
        user: &PackageId,
        version: &str,
        used: &PackageId,
    ) -> Result<Option<String>, NoUpgrade> {
        let (catalog, installed) = (self.flat.catalog, self.flat.installed.get(used));
        let (Some(from), Some(to), true) = (installed, self.version(used), user != used) else {
            return Ok(None);
        };
        let is_declared = self.flat.edges.contains(&(user, used));
        let summary = match catalog.summary(user, version) {
            Err(_) if !is_declared => return Ok(None),
            summary => summary?,
        };
        let (old, new) = (catalog.summary(used, from)?, catalog.summary(used, to)?);
        Ok(summary.import_removed_between(&old, &new, is_declared))
    }

    /// Maven libraries of one group and version are one release, and work only together.
    fn raise_same_release(&mut self, package: &PackageId) {
        let flat = self.flat;
        let group = |package: &PackageId| package.name().split(':').next().map(str::to_owned);
        let (label, to) =
            (self.label(package), self.version(package).unwrap_or_default().to_owned());
        for (other, version) in &flat.installed {
            if group(other) == group(package)
                && flat.installed.get(package) == Some(version)
                && self.version(other).is_some_and(|present| is_later(other, &to, present))
                && flat.requirements(other, &to).is_ok()
            {
                self.raise(
                    other,
                    to.clone(),
                    Some(format!("it is released together with {label}")),
                );
            }
        }
    }
}

/// An environment comes with these.
fn is_installer(package: &PackageId) -> bool {
    matches!(package.name(), "pip" | "setuptools" | "wheel")
}

/// The lowest version that passes a test which later versions are assumed to pass too. Each test may
/// be a download, so this is a binary search.
fn lowest(
    versions: Vec<String>,
    passes: impl Fn(&str) -> Result<bool, NoUpgrade>,
) -> Result<Option<String>, NoUpgrade> {
    let Some(last) = versions.last() else { return Ok(None) };
    if !passes(last)? {
        return Ok(None);
    }
    let first = versions[..versions.len() - 1].partition_point(|it| passes(it) != Ok(true));
    Ok(versions.into_iter().nth(first))
}
