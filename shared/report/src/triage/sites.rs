//! The places in the project that an entry is about. A decision and a baseline cover these, and no
//! place that is added later.

use domain::GapKind;
use domain::code::CallSite;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Entry;

#[derive(Serialize)]
pub(crate) struct Site {
    /// Like `src/app.py:12`.
    pub at: String,
    /// The same wherever in its function the line is.
    pub id: String,
}

impl Site {
    pub(super) fn of_call(call: &CallSite) -> Self {
        Self::new(format!("{}:{}", call.file, call.line), &[&call.file, &call.function, &call.code])
    }

    fn new(at: String, identity: &[&str]) -> Self {
        let words: Vec<&str> = identity.iter().flat_map(|it| it.split_whitespace()).collect();
        Self { at, id: hex::encode(&Sha256::digest(words.join(" "))[..6]) }
    }
}

impl Entry {
    /// The calls that lead to the flaw, and the imports of packages that no manifest lists.
    pub(crate) fn sites(&self) -> Vec<Site> {
        let mut sites = Vec::new();
        for finding in self.assessment.decision.findings() {
            let code = finding.copy.and_then(|copy| self.assessment.evidence.code_of(copy));
            sites.extend(code.iter().flat_map(|code| &code.call_sites).map(Site::of_call));
            let unlisted = finding.gaps.iter().filter(|gap| gap.kind == GapKind::UnlistedCopy);
            sites.extend(
                unlisted.map(|gap| Site::new(gap.subject.clone(), &[without_line(&gap.subject)])),
            );
        }
        sites
    }
}

/// A gap's subject, which may be a file with a line.
pub(super) fn without_line(subject: &str) -> &str {
    let place = subject.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
    place.map_or(subject, |(file, _)| file)
}
