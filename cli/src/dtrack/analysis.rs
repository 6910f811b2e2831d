//! A finding's analysis, and whose it is.
//!
//! Ours end in a checksum of their content, which shows whether a person has changed them.

use std::fmt;

use domain::Verdict;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use triage::Entry;

const NOT_SET: &str = "NOT_SET";
/// How the name starts under which a vulnerability policy writes audit comments.
const POLICY: &str = "[Policy{";
const CHECKSUM_LABEL: &str = "Assessed by Agentyzer, seal ";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Analysis {
    #[serde(rename = "analysisState")]
    state: Option<String>,
    #[serde(rename = "analysisJustification")]
    justification: Option<String>,
    #[serde(rename = "analysisResponse", skip_serializing)]
    response: Option<String>,
    #[serde(rename = "analysisDetails")]
    details: Option<String>,
    #[serde(rename = "isSuppressed")]
    suppressed: bool,
    #[serde(rename = "analysisComments", skip_serializing)]
    comments: Option<Vec<Comment>>,
}

#[derive(Deserialize)]
struct Comment {
    comment: String,
    commenter: Option<String>,
}

impl Analysis {
    pub fn of(entry: &Entry) -> Self {
        let state = match entry.verdict() {
            Verdict::Affected => "EXPLOITABLE",
            Verdict::NotAffected => "NOT_AFFECTED",
            Verdict::ProbablyAffected | Verdict::Inconclusive => "IN_TRIAGE",
        };
        let justification = serde_json::json!(entry.justification());
        let mut analysis = Self {
            state: Some(state.to_owned()),
            justification: Some(justification.as_str().unwrap_or(NOT_SET).to_ascii_uppercase()),
            suppressed: !entry.needs_action(),
            ..Self::default()
        };
        // The server refuses invisible characters.
        let is_taken = |c: char| c.is_ascii_graphic() || c.is_alphanumeric() || " \n→…".contains(c);
        let text = report::export::detail(entry).replace(|c| !is_taken(c), "?") + "\n\n";
        analysis.details = Some(format!("{text}{CHECKSUM_LABEL}{}", analysis.checksum(&text)));
        analysis
    }

    pub fn says(&self, other: &Self) -> bool {
        self.details == other.details
    }

    pub fn is_set_by_a_person(&self) -> bool {
        let details = self.details.as_deref().unwrap_or_default();
        let is_ours = details
            .rsplit_once(CHECKSUM_LABEL)
            .is_some_and(|(text, stated)| self.checksum(text) == stated);
        // Setting a state back is a decision too, and only the audit comments show it.
        let is_policys =
            |it: &&Comment| it.commenter.as_ref().is_some_and(|by| by.starts_with(POLICY));
        let mut by_people = self.comments.iter().flatten().filter(|it| !is_policys(it));
        let was_set = by_people.any(|it| it.comment.starts_with("Analysis: "));
        let is_untouched = [&self.state, &self.justification].iter().all(|it| set(it) == NOT_SET)
            && details.trim().is_empty()
            && !(self.suppressed || was_set);
        set(&self.response) != NOT_SET || !(is_ours || is_untouched)
    }

    fn checksum(&self, text: &str) -> String {
        let (state, why) = (set(&self.state), set(&self.justification));
        hex::encode(&Sha256::digest(format!("{state} {why} {} {text}", self.suppressed))[..6])
    }
}

fn set(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or(NOT_SET)
}

impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suppressed = if self.suppressed { " (suppressed)" } else { "" };
        write!(f, "{}{suppressed}", domain::untrusted::printable(set(&self.state)))
    }
}
