//! Asks pip where it looks and what it finds there, and has it download wheels.
//!
//! pip runs a source distribution's build script to read its metadata, so it never gets one.

use pep440_rs::Version;
use url::Url;

use super::file::{IndexFile, Tags};
use crate::published::Unavailable;
use crate::published::client::{Client, Run};
use crate::published::http::is_http;

const DOWNLOAD: [&str; 9] = [
    "download",
    "--no-deps",
    "--only-binary=:all:",
    "--ignore-requires-python",
    "--no-input",
    "--disable-pip-version-check",
    "--no-color",
    "--retries=1",
    "--dest=.",
];
/// What pip logs in place of credentials.
const REDACTED: &str = "****";

pub(super) struct Pip(pub Client);

/// What pip's verbose log tells of a search.
pub(super) struct Search {
    /// The indexes that it read, if all of them can be read without it.
    pub indexes: Option<Vec<Url>>,
    pub files: Result<Vec<IndexFile>, Unavailable>,
}

impl Pip {
    /// Asks for a version that cannot exist, so that pip logs every link and downloads none.
    pub fn search(&self, name: &str) -> Result<Search, Unavailable> {
        let run = self.0.run(&[&DOWNLOAD[..], &["-vv", &format!("{name}<0")]].concat())?;
        let lines = || run.stdout.lines().map(str::trim);
        if !lines().any(|line| line.contains("location(s) to search")) {
            return Err(self.failed(&run));
        }

        let page = format!("{name}/");
        let locations = lines().filter_map(|line| line.strip_prefix("* ")?.strip_suffix(&page));
        let indexes = locations.map(|index| Url::parse(index).ok().filter(is_open)).collect();

        let links = lines().filter(|line| {
            ["Found link", "Skipping link", "Link requires"].iter().any(|is| line.starts_with(is))
        });
        let files: Vec<IndexFile> = links
            .filter_map(|line| line.split(' ').find(|word| word.contains("://")))
            .filter_map(|link| IndexFile::from_link(name, link.trim_end_matches(',').parse().ok()?))
            .collect();
        let failure = lines().filter_map(|line| line.strip_prefix("Could not fetch URL "));
        let files = match failure.into_iter().find(|why| !why.contains(" 404 ")) {
            Some(why) if files.is_empty() => Err(self.0.failed(why)),
            _ => Ok(files),
        };
        Ok(Search { indexes, files })
    }

    /// Downloads as if for the interpreter and platform that the wheel is for.
    pub fn wheel(
        &self,
        name: &str,
        version: &Version,
        tags: &Tags,
    ) -> Result<Vec<u8>, Unavailable> {
        let digits = tags.python.find(|c: char| c.is_ascii_digit()).unwrap_or(0);
        let (implementation, python) = tags.python.split_at(digits);
        let target = [
            format!("--implementation={implementation}"),
            format!("--python-version={python}"),
            format!("--abi={}", tags.abi),
            format!("--platform={}", tags.platform),
            format!("{name}=={version}"),
        ];
        let run = self.0.run(&[&DOWNLOAD[..], &target.each_ref().map(String::as_str)].concat())?;
        if run.succeeded { self.0.saved(&run, "whl") } else { Err(self.failed(&run)) }
    }

    fn failed(&self, run: &Run) -> Unavailable {
        let error = run.stderr.lines().find_map(|line| line.strip_prefix("ERROR: "));
        self.0.failed(error.or(run.stderr.trim().lines().last()).unwrap_or("it gave no reason"))
    }
}

/// Whether a URL from pip's log is HTTP and has no redacted credentials.
pub(super) fn is_open(url: &Url) -> bool {
    is_http(url) && url.username() != REDACTED && url.password() != Some(REDACTED)
}
