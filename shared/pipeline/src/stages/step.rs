//! What one stage is given, and the outputs that hold more than evidence.

use std::sync::Arc;

use domain::advisory::AffectedPackage;
use domain::evidence::{Discovery, FoundCopy, Lookup, Presence, Relevance, Snapshot, Surveyed};
use domain::history::History;
use domain::{Advisory, Inventory, PackageId, Question};
use jobs::Outputs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use source::repos::Component;

use super::Stages;
use super::attributed::Twin;
use crate::worker::{Desk, LogLine, Stage, StageError, StageInput, StageOutput};
use crate::workspace::{GraphId, Workspace};

pub(super) type Result<T = StageOutput> = std::result::Result<T, StageError>;

/// Whichever stage first opens the source records it, and all later ones keep to that snapshot.
#[derive(Serialize, Deserialize)]
pub(super) struct Discovered {
    pub discovery: Discovery,
    /// The API reads this and `discovery` too.
    pub survey: Option<Surveyed>,
    pub snapshot: Option<Snapshot>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Filtered {
    pub relevance: Relevance,
    pub snapshot: Option<Snapshot>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Scanned {
    pub presence: Presence,
    pub graph: GraphId,
    pub twins: Vec<Twin>,
    /// Read here, because the code branch needs to know it too.
    pub history: History,
}

#[derive(Clone)]
pub(super) struct Step {
    pub stages: Stages,
    pub question: Arc<Question>,
    pub outputs: Outputs,
    pub desk: Desk,
}

impl Step {
    pub fn new(stages: Stages, input: StageInput) -> Self {
        Self { stages, question: input.question, outputs: input.outputs, desk: input.desk }
    }

    pub async fn blocking<T: Send + 'static>(self, stage: fn(&Self) -> Result<T>) -> Result<T> {
        super::blocking(move || stage(&self)).await
    }

    pub fn output_of<T: DeserializeOwned>(&self, stage: Stage) -> Result<T> {
        Ok(self.outputs.require(stage)?)
    }

    pub fn advisory(&self) -> Result<Advisory> {
        let lookup: Lookup = self.output_of(Stage::FetchAdvisory)?;
        lookup.advisory.ok_or_else(cut_short)
    }

    /// The advisory's packages that are looked for.
    pub fn wanted(&self) -> Result<Vec<PackageId>> {
        match self.output_of::<Filtered>(Stage::FilterAdvisory)?.relevance {
            Relevance::Relevant { packages } => Ok(packages),
            _ => Err(cut_short()),
        }
    }

    pub fn workspace(&self) -> Result<Arc<Workspace>> {
        let filtered: Filtered = self.output_of(Stage::FilterAdvisory)?;
        self.reopen(&filtered.snapshot.ok_or_else(cut_short)?)
    }

    pub fn reopen(&self, snapshot: &Snapshot) -> Result<Arc<Workspace>> {
        self.stages.workspaces.reopen(&self.question, snapshot)
    }

    pub fn copies(&self) -> Result<Vec<FoundCopy>> {
        Ok(self.output_of::<Scanned>(Stage::ScanDependencies)?.presence.copies)
    }

    pub fn component(&self) -> Component {
        self.stages.services.repos.lookup_or_default(&self.question.component)
    }

    /// The one that [`FoundCopy::index`] points into.
    pub fn inventory(&self) -> Result<Arc<Inventory>> {
        Ok(self
            .extended(&*self.workspace()?, &self.inventory_as_read()?, &self.wanted()?)
            .inventory)
    }

    pub fn inventory_as_read(&self) -> Result<Arc<Inventory>> {
        let scanned: Scanned = self.output_of(Stage::ScanDependencies)?;
        self.workspace()?.graph_again(&scanned.graph)
    }
}

/// What the advisory says about a copy's package.
pub(super) fn entry<'a>(advisory: &'a Advisory, copy: &FoundCopy) -> Result<&'a AffectedPackage> {
    let missing = || StageError::fatal(format!("{} does not name {}", advisory.id, copy.package));
    advisory.package(&copy.package).ok_or_else(missing)
}

pub(super) fn output(value: &impl Serialize, logs: impl IntoIterator<Item = LogLine>) -> Result {
    Ok(StageOutput { logs: logs.into_iter().collect(), ..StageOutput::new(value)? })
}

fn cut_short() -> StageError {
    StageError::fatal("it ran although the filter had ended the assessment")
}
