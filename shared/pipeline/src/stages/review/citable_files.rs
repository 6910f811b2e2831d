//! The files that a model may read and cite: the project's, and its installed packages'.

use std::sync::Arc;

use domain::code::{CodeEvidence, Hop};
use domain::evidence::Fix;
use domain::inventory::{Installed, Origin, Version};
use domain::review::{Claim, Dropped};
use domain::{Advisory, Ecosystem, Evidence, Inventory};

use packages::layout::{is_development_path, is_installed_path};
use source::published::VersionRequest;
use source::{Tree, paths};

use super::answers::Citation;
use super::file_set::FileSet;
use crate::stages::Stages;
use crate::stages::step::{Result, Step};

const MAX_FILE_BYTES: u64 = 2 << 20;

/// The project's files and access to those of its packages. Its methods block.
pub(super) struct CitableFiles {
    pub stages: Stages,
    /// Empty when the source was never opened.
    tree: Tree,
    inventory: Arc<Inventory>,
    advisory: Option<Advisory>,
    /// The inventory index of the copy under review.
    subject: Option<(usize, usize)>,
    /// Files on the call path, which count as shipped whatever their names suggest.
    on_path: Vec<String>,
}

impl CitableFiles {
    pub fn open(step: &Step, evidence: &Evidence, copy: Option<usize>) -> Result<Self> {
        let tree = evidence.snapshot.as_ref().map(|snapshot| step.reopen(snapshot)).transpose()?;
        let subject = copy.map(|copy| evidence.copies()[copy].index);
        // The inventory in which `scan_code` searched this copy.
        let inventory = match evidence.presence.as_ref().map(|_| step.inventory_as_read()) {
            Some(Ok(read)) if subject.is_some_and(|(at, _)| at >= read.projects.len()) => {
                step.inventory()?
            }
            read => read.transpose()?.unwrap_or_default(),
        };
        let path = copy.and_then(|copy| search(evidence, copy)?.reach.path());
        let own = |hop: &Hop| hop.file.clone().filter(|_| hop.package.is_none());
        Ok(Self {
            stages: step.stages.clone(),
            tree: tree.map_or_else(|| Tree::from_files::<&str, &str>([]), |w| w.tree().clone()),
            inventory,
            advisory: evidence.lookup.advisory.clone(),
            subject,
            on_path: path.iter().flat_map(|path| &path.hops).filter_map(own).collect(),
        })
    }

    /// With no advisory and no packages.
    pub fn of_project(stages: Stages, tree: Tree) -> Self {
        let (inventory, advisory, subject, on_path) = Default::default();
        Self { stages, tree, inventory, advisory, subject, on_path }
    }

    pub fn project(&self) -> FileSet {
        FileSet::new(self.tree.clone(), MAX_FILE_BYTES)
    }

    pub fn advisory(&self) -> Option<&Advisory> {
        self.advisory.as_ref()
    }

    pub fn subject(&self) -> Option<&Installed> {
        self.subject.map(|index| self.installed(index))
    }

    fn installed(&self, (project, copy): (usize, usize)) -> &Installed {
        &self.inventory.projects[project].copies[copy]
    }

    /// Finds a copy by label, like `lodash 4.17.20`, or by name. The copy under review is tried
    /// first, and only packages of the same project are considered.
    pub fn find(&self, package: &str) -> std::result::Result<(usize, usize), String> {
        let projects = self.inventory.projects.iter().enumerate();
        let own = projects.filter(|(at, _)| self.subject.is_none_or(|(project, _)| project == *at));
        let all =
            own.flat_map(|(at, project)| (0..project.copies.len()).map(move |copy| (at, copy)));
        let is_it = |index: &(usize, usize)| {
            let copy = self.installed(*index);
            let pinned = format!("{}@{}", copy.package, copy.version);
            copy.label() == package || pinned == package || copy.package.is_named(package)
        };
        let found = self.subject.into_iter().chain(all).find(is_it);
        found.ok_or_else(|| "no package of that name and version is installed".into())
    }

    /// The project's files, or an installed package's.
    pub fn file_set(&self, package: Option<&str>) -> std::result::Result<FileSet, String> {
        let Some(package) = package else { return Ok(self.project()) };
        let copy = self.installed(self.find(package)?);
        if let Some(at) = &copy.files_at {
            let root =
                if *copy.package.ecosystem() == Ecosystem::PyPI { paths::parent(at) } else { at };
            return Ok(self.project().below(root));
        }
        let want = match &copy.version {
            _ if copy.origin != Origin::Registry => return Err("its source is not at hand".into()),
            Version::Resolved(version) => {
                VersionRequest::Exact { version: version.clone(), hashes: copy.hashes.clone() }
            }
            Version::Unresolved { declared, .. } => {
                VersionRequest::Newest { range: declared.clone() }
            }
        };
        let release = self.stages.services.releases.fetch(&copy.package, &want);
        Ok(FileSet::new(release.map_err(|error| error.cause)?.tree, MAX_FILE_BYTES))
    }

    /// Runs the call-path search for these functions instead of the advisory's.
    pub fn search_for(&self, index: (usize, usize), functions: &[String]) -> Option<CodeEvidence> {
        let mut advisory = self.advisory.clone()?;
        (advisory.summary, advisory.details) = Default::default();
        (advisory.references, advisory.range_ends) = Default::default();
        advisory.affected.truncate(1);
        let affected = advisory.affected.first_mut()?;
        (affected.package, affected.symbols) =
            (self.installed(index).package.clone(), functions.into());
        affected.stated.clear();
        Some(self.stages.analyzer.analyze(
            &self.tree,
            &self.inventory,
            index,
            &advisory,
            &Fix::NoFixPublished,
        ))
    }

    /// Compares a citation with the source.
    pub fn check(&self, cited: Citation, must_ship: bool) -> Claim {
        let package = cited.package.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let mut claim = Claim {
            package: package
                .map(|name| self.find(name).map_or(name.into(), |at| self.installed(at).label())),
            statement: cited.statement,
            file: cited.file,
            line: cited.line.try_into().unwrap_or(0),
            quote: cited.quote,
            dropped: Some(Dropped::NoSuchFile),
        };
        let Ok((file, text)) =
            self.file_set(package).and_then(|file_set| file_set.read(&claim.file))
        else {
            return claim;
        };
        let is_unshipped = is_development_path(&file) || is_installed_path(&file);
        let found = llm::citation::find(&file, &text, claim.line, &claim.quote);
        claim.dropped =
            match must_ship && package.is_none() && is_unshipped && !self.on_path.contains(&file) {
                true => Some(Dropped::NotShipped),
                false => found.err(),
            };
        Claim { file, line: found.unwrap_or(claim.line), ..claim }
    }
}

/// The copy's call-path search: for the functions that the model chose, or else for the advisory's.
pub(super) fn search(evidence: &Evidence, copy: usize) -> Option<&CodeEvidence> {
    evidence.review.choice(copy).map(|choice| &choice.search).or(evidence.code_of(copy))
}
