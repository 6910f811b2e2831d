//! The parts of a report's state.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use domain::Question;
use domain::question::{AssessmentScope, Location};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportStatus {
    #[default]
    Extracting,
    Ready,
    Failed,
    Cancelled,
}

/// The code that a report's findings are retested against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportTarget {
    /// A repository of `repos.yaml`, or any label when `focus_path` is given.
    pub component: String,
    /// A commit, a branch or a tag. Without one, the latest.
    pub revision: Option<String>,
    /// The absolute path of a checkout on the server.
    #[schema(value_type = Option<String>)]
    pub focus_path: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DocumentMetadata {
    #[schema(required)]
    pub title: Option<String>,
    #[schema(required)]
    pub author: Option<String>,
    /// As the document writes it.
    #[schema(required)]
    pub date: Option<String>,
    pub pages: usize,
    /// Blank or scanned, counted from 1. A finding on such a page was not read.
    pub pages_without_text: Vec<usize>,
}

/// Counts parts of the document.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct ExtractionProgress {
    pub done: usize,
    pub total: usize,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = TrailEvent)]
pub struct Event {
    /// The event's position in the report's trail, from 1.
    pub number: usize,
    pub at: Timestamp,
    pub actor: Arc<str>,
    /// Like `retest_started` or `decided`.
    pub kind: &'static str,
    pub summary: String,
}

impl fmt::Display for ReportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {}",
            self.component,
            self.revision.as_deref().unwrap_or("its latest revision")
        )
    }
}

impl ReportTarget {
    /// A retest asks about one revision, so earlier releases are left out.
    pub(crate) fn question(&self) -> Question {
        Question {
            component: self.component.clone(),
            component_is_label: true,
            location: self.focus_path.clone().map(Location::Folder),
            scope: AssessmentScope::Repository,
            working_tree_only: true,
            ..Question::default()
        }
    }
}

pub(crate) fn time(event: Option<&Arc<Event>>) -> Timestamp {
    event.map(|event| event.at).unwrap_or_default()
}
