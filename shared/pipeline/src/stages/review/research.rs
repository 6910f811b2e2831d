//! The tools that a model is offered.

use std::sync::Arc;

use async_trait::async_trait;
use domain::PackageId;
use domain::code::Targets;
use domain::review::Claim;
use llm::tools::{Arguments, Tool, Tools};
use source::published::VersionRequest;

use super::addresses::Given;
use super::answers::Citation;
use super::brief;
use super::library::{Library, Shelf, excerpt};
use super::outside::Outside;
use crate::stages::blocking;

const READ_LINES: usize = 80;
const MAX_HITS: usize = 30;
const MAX_LISTED: usize = 80;
const MAX_PUBLISHED_FILE_BYTES: u64 = 1 << 20;

const READING: [Tool; 2] = [
    Tool::new(
        "read_file",
        &["path", "line", "package"],
        "80 lines of a file of the project, or of an installed package",
    ),
    Tool::new(
        "search_code",
        &["text", "package"],
        "Lines with this text in the project, or in an installed package",
    ),
];
const OF_PACKAGES: [Tool; 3] = [
    Tool::new(
        "find_path",
        &["function", "package"],
        "A call path from the project to a function of an installed package",
    ),
    Tool::new(
        "fetch_package",
        &["package"],
        "The metadata and file list of a published name@version",
    ),
    Tool::new(
        "fetch_source",
        &["package", "focus"],
        "A file, or the lines with these words, of a published name@version",
    ),
];

type Outcome = Result<String, String>;

pub(super) struct Research {
    pub library: Arc<Library>,
    /// None for a question whose answer is shared between projects. It sees the package alone.
    outside: Option<Arc<Outside>>,
}

impl Research {
    pub fn new(library: Library, outside: Arc<Outside>) -> Self {
        Self { library: Arc::new(library), outside: Some(outside) }
    }

    pub fn of_the_package_alone(self) -> Self {
        Self { outside: None, ..self }
    }

    pub async fn check(&self, citations: Vec<Citation>, must_ship: bool) -> Vec<Claim> {
        let library = self.library.clone();
        blocking(move || {
            citations.into_iter().map(|cited| library.check(cited, must_ship)).collect()
        })
        .await
    }
}

#[async_trait]
impl Tools for Research {
    fn list(&self) -> Vec<Tool> {
        let mut tools = READING.to_vec();
        if let Some(outside) = &self.outside {
            tools.extend(self.library.subject().into_iter().flat_map(|_| OF_PACKAGES));
            tools.extend(outside.list());
        }
        tools
    }

    async fn call(&self, name: &str, arguments: &Arguments) -> Outcome {
        if let Some(outside) =
            self.outside.as_ref().filter(|o| o.list().iter().any(|t| t.name == name))
        {
            let library = self.library.clone();
            return outside
                .call(name, arguments, &blocking(move || Given::by(&library)).await)
                .await;
        }
        // A package's name goes to a registry, or in Go to the host that it starts with.
        if name.starts_with("fetch_")
            && !self.outside.as_ref().is_some_and(|it| it.takes_any_address())
        {
            self.library
                .find(&split(arguments.required("package")).0)
                .map_err(|_| "only an installed package may be fetched")?;
        }
        let (library, name, arguments) = (self.library.clone(), name.to_owned(), arguments.clone());
        let package = match &self.outside {
            Some(_) => arguments.get("package").map(str::to_owned),
            None => library.subject().map(|copy| copy.label()),
        };
        blocking(move || run(&library, &name, &arguments, package.as_deref())).await
    }
}

pub(super) fn run(
    library: &Library,
    name: &str,
    arguments: &Arguments,
    package: Option<&str>,
) -> Outcome {
    match name {
        "read_file" => {
            let line =
                arguments.get("line").and_then(|line| line.split('-').next()?.trim().parse().ok());
            read(&library.shelf(package)?, arguments.required("path"), line.unwrap_or(1))
        }
        "search_code" => {
            Ok(library.shelf(package)?.search(&[arguments.required("text")], MAX_HITS, 0))
        }
        "find_path" => find_path(library, arguments.required("function"), package),
        _ => {
            let (version, shelf) = published(library, arguments.required("package"))?;
            let found = match arguments.get("focus") {
                Some(focus) => read(&shelf, focus, 1).unwrap_or_else(|_| matches(&shelf, focus)),
                None => overview(&shelf),
            };
            Ok(format!("Version {version}.\n{found}"))
        }
    }
}

fn read(shelf: &Shelf, path: &str, line: u32) -> Outcome {
    let (path, text) = shelf.read(path)?;
    let first = (line as usize).saturating_sub(READ_LINES / 8).max(1);
    Ok(format!(
        "{path} has {} lines.\n{}",
        text.lines().count(),
        excerpt(&text, first, first + READ_LINES - 1)
    ))
}

/// The places with any word of the focus, each with what follows it.
pub(super) fn matches(shelf: &Shelf, focus: &str) -> String {
    let words =
        focus.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.len() > 2);
    shelf.search(&words.take(8).collect::<Vec<_>>(), MAX_HITS / 2, 6)
}

pub(super) fn overview(shelf: &Shelf) -> String {
    let files = shelf.files();
    let is_metadata = |path: &&&str| {
        ["package.json", "PKG-INFO"].contains(path) || path.ends_with("-info/METADATA")
    };
    let metadata = files.iter().find(is_metadata).and_then(|path| read(shelf, path, 1).ok());
    let listed = files[..files.len().min(MAX_LISTED)].join("\n");
    format!("{} files:\n{listed}\n{}", files.len(), metadata.unwrap_or_default())
}

fn find_path(library: &Library, function: &str, package: Option<&str>) -> Outcome {
    let subject = library.subject().map(|copy| copy.label());
    let index = library.find(package.or(subject.as_deref()).unwrap_or_default())?;
    let search = library.search_for(index, &[function.to_owned()]).ok_or("there is no advisory")?;
    match &search.targets {
        Targets::WholePackage { .. } if search.reach.path().is_some() => {
            Err("the package has no function of that name".into())
        }
        _ => Ok(brief::findings(&search)),
    }
}

/// Of the ecosystem under review, through the same downloads as the analysis. A bare name means
/// the newest release.
fn published(library: &Library, spec: &str) -> Result<(String, Shelf), String> {
    let ecosystem = library.subject().ok_or("no package is under review")?.package.ecosystem();
    let (name, want) = split(spec);
    let release =
        library.stages.services.releases.fetch(&PackageId::new(ecosystem.clone(), &name), &want);
    let release = release.map_err(|error| error.cause)?;
    Ok((release.version, Shelf::new(release.tree, MAX_PUBLISHED_FILE_BYTES)))
}

fn split(spec: &str) -> (String, VersionRequest) {
    let spec = spec.replace("==", "@").replace(' ', "@");
    match spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
        Some((name, version)) => {
            (name.to_owned(), VersionRequest::Exact { version: version.into(), hashes: Vec::new() })
        }
        None => (spec, VersionRequest::Newest { range: String::new() }),
    }
}
