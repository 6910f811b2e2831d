//! The tools that a model is offered.

use std::sync::Arc;

use async_trait::async_trait;
use domain::PackageId;
use domain::code::Targets;
use domain::review::Claim;
use llm::tools::{Arguments, Tool, Tools};
use source::published::VersionRequest;

use super::allowed_urls::AllowedUrls;
use super::answers::Citation;
use super::citable_files::CitableFiles;
use super::file_set::{FileSet, MAX_HITS, matches, overview, read};
use super::prompts;
use super::web_tools::WebTools;
use crate::stages::blocking;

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

pub(super) struct ReviewTools {
    pub citable: Arc<CitableFiles>,
    /// None if the answer is shared between projects. The model then sees only the package.
    web_tools: Option<Arc<WebTools>>,
    earlier_clones: usize,
}

impl ReviewTools {
    pub fn new(citable: CitableFiles, web_tools: Arc<WebTools>, earlier_clones: usize) -> Self {
        Self { citable: Arc::new(citable), web_tools: Some(web_tools), earlier_clones }
    }

    pub fn package_only(self) -> Self {
        Self { web_tools: None, ..self }
    }

    pub async fn check(&self, citations: Vec<Citation>, must_ship: bool) -> Vec<Claim> {
        let citable = self.citable.clone();
        blocking(move || {
            citations.into_iter().map(|cited| citable.check(cited, must_ship)).collect()
        })
        .await
    }
}

#[async_trait]
impl Tools for ReviewTools {
    fn list(&self) -> Vec<Tool> {
        let mut tools = READING.to_vec();
        if let Some(web_tools) = &self.web_tools {
            tools.extend(self.citable.subject().into_iter().flat_map(|_| OF_PACKAGES));
            tools.extend(web_tools.list(self.earlier_clones));
        }
        tools
    }

    async fn call(&self, name: &str, arguments: &Arguments) -> Outcome {
        if let Some(web_tools) = self
            .web_tools
            .as_ref()
            .filter(|o| o.list(self.earlier_clones).iter().any(|t| t.name == name))
        {
            let citable = self.citable.clone();
            return web_tools
                .call(name, arguments, &blocking(move || AllowedUrls::collect(&citable)).await)
                .await;
        }
        // An invented name could leak source code to a registry, or for Go to any host.
        if name.starts_with("fetch_")
            && !self.web_tools.as_ref().is_some_and(|it| it.takes_any_address())
        {
            self.citable
                .find(&split(arguments.required("package")).0)
                .map_err(|_| "only an installed package may be fetched")?;
        }
        let (citable, name, arguments) = (self.citable.clone(), name.to_owned(), arguments.clone());
        let package = match &self.web_tools {
            Some(_) => arguments.get("package").map(str::to_owned),
            None => citable.subject().map(|copy| copy.label()),
        };
        blocking(move || run(&citable, &name, &arguments, package.as_deref())).await
    }
}

pub(super) fn run(
    citable: &CitableFiles,
    name: &str,
    arguments: &Arguments,
    package: Option<&str>,
) -> Outcome {
    match name {
        "read_file" => {
            let line =
                arguments.get("line").and_then(|line| line.split('-').next()?.trim().parse().ok());
            read(&citable.file_set(package)?, arguments.required("path"), line.unwrap_or(1))
        }
        "search_code" => {
            Ok(citable.file_set(package)?.search(&[arguments.required("text")], MAX_HITS, 0))
        }
        "find_path" => find_path(citable, arguments.required("function"), package),
        _ => {
            let (version, file_set) = published(citable, arguments.required("package"))?;
            let found = match arguments.get("focus") {
                Some(focus) => {
                    read(&file_set, focus, 1).unwrap_or_else(|_| matches(&file_set, focus))
                }
                None => overview(&file_set),
            };
            Ok(format!("Version {version}.\n{found}"))
        }
    }
}

fn find_path(citable: &CitableFiles, function: &str, package: Option<&str>) -> Outcome {
    let subject = citable.subject().map(|copy| copy.label());
    let index = citable.find(package.or(subject.as_deref()).unwrap_or_default())?;
    let search = citable.search_for(index, &[function.to_owned()]).ok_or("there is no advisory")?;
    match &search.targets {
        Targets::WholePackage { .. } if search.reach.path().is_some() => {
            Err("the package has no function of that name".into())
        }
        _ => Ok(prompts::findings(&search)),
    }
}

/// Downloads a release from the ecosystem under review. A name without a version means the newest.
fn published(citable: &CitableFiles, spec: &str) -> Result<(String, FileSet), String> {
    let ecosystem = citable.subject().ok_or("no package is under review")?.package.ecosystem();
    let (name, want) = split(spec);
    let release =
        citable.stages.services.releases.fetch(&PackageId::new(ecosystem.clone(), &name), &want);
    let release = release.map_err(|error| error.cause)?;
    Ok((release.version, FileSet::new(release.tree, MAX_PUBLISHED_FILE_BYTES)))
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
