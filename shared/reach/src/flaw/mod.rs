//! Gets a flaw's record from the `flaws` crate, and maps its places to nodes of the call graph.

mod conditions;
mod flaw_nodes;
mod list_check;
mod outline;
mod release;
mod sources;

use domain::Advisory;
use domain::code::Excerpt;
use domain::evidence::Fix;
use domain::flaw::{FileDiff, Flaw, FlawedCode};
use flaws::{Derivation, Place, Record, Release, Subject};
use sha2::{Digest, Sha256};

pub use self::conditions::{platform, setting};
pub use self::flaw_nodes::{Confidence, FlawNodes};
use self::sources::{Published, Syntax};
use crate::downloads::Downloads;
use crate::index::{Code, Index, UnitId};

/// One advisory together with one installed copy that it may affect.
#[derive(Clone, Copy)]
pub struct Alert<'a> {
    pub index: &'a Index,
    pub unit: UnitId,
    pub advisory: &'a Advisory,
    pub fix: &'a Fix,
    pub downloads: &'a Downloads,
}

impl Alert<'_> {
    /// The flaw's record, and whether it comes from a list of functions.
    pub fn record(&self) -> (Record, bool) {
        let Ok(code) = self.index.code(self.unit) else {
            let (copy, is_exact) =
                (self.index.installed(self.unit), self.index.language.front_end().is_none());
            return (flaws::without_source(self.advisory, copy, is_exact), false);
        };
        self.with_subject(code, |subject, published| match flaws::from_list(&subject) {
            Some(record) => (record, true),
            // Go's advisories always have a reviewed list, and Go's releases and history are too
            // large to compare.
            None if subject.copy.package.is_go_library() => {
                let why = "the advisory lists no function of the parts that are read".to_owned();
                (Record { unplaced: Some(why), ..Record::default() }, false)
            }
            None => (self.derived(subject, published, code), false),
        })
    }

    /// The fix commits to show when a list of functions has already located the flaw.
    pub fn fix_commits(&self) -> Flaw {
        let is_library = self.index.installed(self.unit).package.is_go_library();
        let (Ok(code), false) = (self.index.code(self.unit), is_library) else {
            return Flaw::default();
        };
        self.with_subject(code, |subject, _| Derivation::new(subject, self.downloads).flaw())
    }

    fn with_subject<T>(&self, code: &Code, work: impl FnOnce(Subject, &Published) -> T) -> T {
        let Self { index, advisory, fix, downloads, .. } = *self;
        let (copy, language) = (index.installed(self.unit), &Syntax(index.language));
        // The record is cached together with the downloads that it depends on.
        let releases = &Published { index, downloads: &downloads.with_empty_log(), copy };
        let subject = Subject { advisory, fix, copy, installed: code, releases, language };
        let result = work(subject, releases);
        downloads.log().extend(releases.downloads.log().drain(..));
        result
    }

    fn derived(&self, subject: Subject, published: &Published, code: &Code) -> Record {
        let shared = &self.index.shared;
        let (derivation, copy) = (Derivation::new(subject, self.downloads), subject.copy);
        let Advisory { summary, details, affected, cwe_ids, .. } = self.advisory;
        let dependencies: Vec<&str> =
            copy.dependencies.iter().flatten().map(|it| &*it.name).collect();
        let installed = (copy.label(), code.digest(), dependencies);
        let inputs = format!(
            "{:?}",
            (summary, details, affected, cwe_ids, self.fix, installed, derivation.commits())
        );
        let key =
            format!("flaws/{}/{}", env!("ANALYSER_BUILD"), hex::encode(Sha256::digest(inputs)));
        if let Some(record) = published.downloads.kept(&*shared.cache, &key) {
            return record;
        }
        shared.report(format!("{}: Comparing {} with its fix", self.advisory.id, copy.label()));
        let record = derivation.record();
        if code.tree().is_as_listed() {
            published.downloads.keep(&*shared.cache, &key, &record);
        }
        record
    }
}

/// An excerpt of a place's source, around the first line that the fix changes.
pub fn code(release: &dyn Release, place: &Place, diff: &[FileDiff]) -> Option<FlawedCode> {
    const LINES_BEFORE: usize = 4;
    const MAX_LINES: usize = 12;
    let (file, line) = (place.file.clone()?, place.line?);
    let outline = release.functions(&file).ok().filter(|it| !it.is_minified)?;
    let entry =
        outline.entries.iter().skip(1).find(|it| it.line == line && it.name == place.name)?;
    let text = release.text(&file)?;
    let lines = text.lines().take(entry.lines.1 as usize).skip(line as usize - 1);
    let lines: Vec<String> = lines.map(crate::search::shortened).collect();
    let pairs = diff.iter().flat_map(|file| file.lines.windows(2));
    let changed = pairs
        .filter(|it| it[0].starts_with('-') || (it[0].starts_with(' ') && it[1].starts_with('+')));
    let mut changed =
        changed.map(|it| it[0][1..].trim()).filter(|it| it.contains(char::is_alphabetic));
    let at = changed.find_map(|changed| lines.iter().position(|line| line.trim() == changed));
    let start = at.unwrap_or_default().saturating_sub(LINES_BEFORE);
    let lines = lines.into_iter().skip(start).take(MAX_LINES).collect();
    let excerpt = Excerpt { first_line: line + start as u32, lines };
    Some(FlawedCode { function: place.name.clone(), file, excerpt })
}
