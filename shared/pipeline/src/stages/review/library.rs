//! The files that a model may read and cite: the project's, and its installed packages'.

use std::sync::Arc;

use domain::code::{CodeEvidence, Hop};
use domain::evidence::Fix;
use domain::inventory::{Installed, Origin, Version};
use domain::review::{Claim, Dropped};
use domain::{Advisory, Ecosystem, Evidence, Inventory};
use llm::secrets::withheld;
use packages::layout::{is_development_path, is_installed_path};
use source::published::VersionRequest;
use source::{Tree, paths};

use super::answers::Citation;
use super::brief;
use crate::stages::Stages;
use crate::stages::step::{Result, Step};

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_SEARCHED_BYTES: u64 = 128 << 20;
const MAX_LINE_BYTES: usize = 200;
const HITS_PER_FILE: usize = 4;

/// Its calls block.
pub(super) struct Library {
    pub stages: Stages,
    /// Empty when the source was never opened.
    tree: Tree,
    inventory: Arc<Inventory>,
    advisory: Option<Advisory>,
    /// The copy under review, as the inventory has it.
    subject: Option<(usize, usize)>,
    /// Files on the search's path ship, whatever their names suggest.
    on_path: Vec<String>,
}

/// The files below one folder of a tree.
pub(super) struct Shelf {
    tree: Tree,
    root: String,
    max_file_bytes: u64,
}

impl Library {
    pub fn open(step: &Step, evidence: &Evidence, copy: Option<usize>) -> Result<Self> {
        let tree = evidence.snapshot.as_ref().map(|snapshot| step.reopen(snapshot)).transpose()?;
        let subject = copy.map(|copy| evidence.copies()[copy].index);
        // The one that the code scan searched this copy in.
        let inventory = match evidence.presence.as_ref().map(|_| step.inventory_as_read()) {
            Some(Ok(read)) if subject.is_some_and(|(at, _)| at >= read.projects.len()) => {
                step.inventory()?
            }
            read => read.transpose()?.unwrap_or_default(),
        };
        let path = copy.and_then(|copy| brief::search(evidence, copy)?.reach.path());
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

    pub fn project(&self) -> Shelf {
        Shelf::new(self.tree.clone(), MAX_FILE_BYTES)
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

    /// By its label, like `lodash 4.17.20`, or by its name. The copy under review comes first, and
    /// only its own project's packages count.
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
    pub fn shelf(&self, package: Option<&str>) -> std::result::Result<Shelf, String> {
        let Some(package) = package else { return Ok(self.project()) };
        let copy = self.installed(self.find(package)?);
        if let Some(at) = &copy.files_at {
            let root =
                if *copy.package.ecosystem() == Ecosystem::PyPI { paths::parent(at) } else { at };
            return Ok(Shelf { root: root.to_owned(), ..self.project() });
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
        Ok(Shelf::new(release.map_err(|error| error.cause)?.tree, MAX_FILE_BYTES))
    }

    /// The static search, for these functions of a copy in place of the advisory's.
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
        let Ok((file, text)) = self.shelf(package).and_then(|shelf| shelf.read(&claim.file)) else {
            return claim;
        };
        let is_aside = is_development_path(&file) || is_installed_path(&file);
        let found = llm::citation::find(&file, &text, claim.line, &claim.quote);
        claim.dropped =
            match must_ship && package.is_none() && is_aside && !self.on_path.contains(&file) {
                true => Some(Dropped::NotShipped),
                false => found.err(),
            };
        Claim { file, line: found.unwrap_or(claim.line), ..claim }
    }
}

impl Shelf {
    pub fn new(tree: Tree, max_file_bytes: u64) -> Self {
        Self { tree, root: String::new(), max_file_bytes }
    }

    /// Those that may be shown, the shipped ones first.
    pub fn files(&self) -> Vec<&str> {
        let small =
            self.tree.files_in(&self.root).iter().filter(|file| file.size <= self.max_file_bytes);
        let paths = small.filter_map(|file| paths::below(&self.root, &file.path));
        let mut paths: Vec<&str> =
            paths.filter(|path| !is_installed_path(path) && !is_secret(path)).collect();
        paths.sort_by_cached_key(|path| is_development_path(path));
        paths
    }

    /// The file's path in normal form, and its text. A source distribution may have it below `src`.
    pub fn read(&self, path: &str) -> std::result::Result<(String, String), String> {
        let missing = || "there is no such file".to_owned();
        let path =
            paths::join("", path.trim()).filter(|path| !is_secret(path)).ok_or_else(missing)?;
        let is_sdist = self.tree.contains("PKG-INFO");
        let folders = ["", "src", "lib3", "lib"].into_iter().take(if is_sdist { 4 } else { 1 });
        let file = (folders.filter_map(|dir| paths::join(&paths::join(&self.root, dir)?, &path)))
            .find_map(|whole| self.tree.file(&whole))
            .ok_or_else(missing)?;
        if file.size > self.max_file_bytes {
            return Err("the file is too large".into());
        }
        let text = self.tree.read_text(&file.path).map_err(|error| error.to_string())?;
        if text.contains('\0') {
            Err("the file is not text".into())
        } else {
            Ok((path, withheld(text)))
        }
    }

    /// Each readable file with its text, until enough has been read.
    pub fn texts(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (String, String)> {
        let mut bytes = 0;
        let texts = self.files().into_iter().filter(move |path| wanted(path));
        texts.filter_map(|path| self.read(path).ok()).take_while(move |(_, text)| {
            bytes += text.len() as u64;
            bytes <= MAX_SEARCHED_BYTES
        })
    }

    /// Lines with any of the words, whatever their case, each with `context` lines after it.
    pub fn search(&self, words: &[&str], most: usize, context: usize) -> String {
        let words: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let has_one = |line: &str| words.iter().any(|word| line.contains(word));
        let hits = self.texts(|path| !is_generated(path)).flat_map(|(path, text)| {
            let lower = text.to_lowercase();
            let found = lower.lines().enumerate().filter(|(_, line)| has_one(line));
            let show = |(at, _)| format!("{path}\n{}", excerpt(&text, at + 1, at + 1 + context));
            found.take(HITS_PER_FILE).map(show).collect::<Vec<_>>()
        });
        hits.take(most).reduce(|all, hit| all + &hit).unwrap_or_else(|| "No line matches.".into())
    }
}

/// The lines from `first` to `last`, each behind its number.
pub(super) fn excerpt(text: &str, first: usize, last: usize) -> String {
    let lines =
        text.lines().zip(1..).skip(first.saturating_sub(1)).take_while(|(_, at)| *at <= last);
    let show = |(line, at): (&str, usize)| {
        format!("{at}: {}\n", &line[..line.floor_char_boundary(MAX_LINE_BYTES)])
    };
    lines.filter(|(line, _)| !line.trim().is_empty()).map(show).collect()
}

/// Files that commonly hold credentials. A model's server has no need of them.
fn is_secret(path: &str) -> bool {
    let name = paths::file_name(path).to_lowercase();
    let starts = [
        ".env",
        ".npmrc",
        ".pypirc",
        ".netrc",
        ".git-credentials",
        "id_rsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    starts.iter().any(|start| name.starts_with(start))
        || ["env", "pem", "key", "p12", "pfx", "tfstate", "tfvars"]
            .contains(&paths::extension(&name))
        || path.split('/').any(|part| [".git", ".aws", ".ssh"].contains(&part))
}

fn is_generated(path: &str) -> bool {
    [".lock", "-lock.json", "-lock.yaml", ".min.js", ".map", "/RECORD"]
        .iter()
        .any(|end| path.ends_with(end))
}
