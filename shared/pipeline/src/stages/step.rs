//! The inputs of one run of a stage, and the stage outputs that contain more than evidence.

use std::sync::Arc;

use domain::advisory::AffectedPackage;
use domain::cvss::Environment;
use domain::evidence::{Discovery, FoundCopy, Lookup, Presence, Relevance, Snapshot, Surveyed};
use domain::history::History;
use domain::{Advisory, Inventory, PackageId, Question};
use jobs::Outputs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use source::repos::Component;

use super::Stages;

use crate::codebase::{Codebase, CompletionId};
use crate::worker::{LogLine, Stage, StageContext, StageError, StageInput, StageOutput};

pub(super) type Result<T = StageOutput> = std::result::Result<T, StageError>;

/// The index of a copy in the tree, and the inventory index of a claim about the same version.
pub(super) type RepeatedClaim = (usize, (usize, usize));

/// The first stage to open the source records `snapshot`, and later stages use the same one.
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
    #[serde(default)]
    pub environment: Environment,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Scanned {
    pub presence: Presence,
    pub graph: CompletionId,
    #[serde(rename = "twins")]
    pub repeated_claims: Vec<RepeatedClaim>,
    /// Read in this stage, because `scan_code` needs it too.
    pub history: History,
}

/// One run of one stage: the question, the earlier outputs and the services.
#[derive(Clone)]
pub(super) struct Step {
    pub stages: Stages,
    pub question: Arc<Question>,
    pub outputs: Outputs,
    pub context: StageContext,
}

impl Step {
    pub fn new(stages: Stages, input: StageInput) -> Self {
        Self { stages, question: input.question, outputs: input.outputs, context: input.context }
    }

    pub async fn blocking<T: Send + 'static>(self, stage: fn(&Self) -> Result<T>) -> Result<T> {
        super::blocking(move || stage(&self)).await
    }

    pub fn output_of<T: DeserializeOwned>(&self, stage: Stage) -> Result<T> {
        Ok(self.outputs.require(stage)?)
    }

    pub fn advisory(&self) -> Result<Advisory> {
        let lookup: Lookup = self.output_of(Stage::FetchAdvisory)?;
        lookup.advisory.ok_or_else(ran_after_filter)
    }

    /// The advisory's packages that are looked for.
    pub fn wanted(&self) -> Result<Vec<PackageId>> {
        match self.output_of::<Filtered>(Stage::FilterAdvisory)?.relevance {
            Relevance::Relevant { packages } => Ok(packages),
            _ => Err(ran_after_filter()),
        }
    }

    pub fn codebase(&self) -> Result<Arc<Codebase>> {
        let filtered: Filtered = self.output_of(Stage::FilterAdvisory)?;
        self.reopen(&filtered.snapshot.ok_or_else(ran_after_filter)?)
    }

    pub fn reopen(&self, snapshot: &Snapshot) -> Result<Arc<Codebase>> {
        self.stages.codebases.reopen(&self.question, snapshot)
    }

    pub fn component(&self) -> Component {
        self.stages.services.repos.lookup_or_default(&self.question.component)
    }

    /// The inventory that [`FoundCopy::index`] points into.
    pub fn inventory(&self) -> Result<Arc<Inventory>> {
        Ok(self.extended(&*self.codebase()?, &self.inventory_as_read()?, &self.wanted()?).inventory)
    }

    pub fn inventory_as_read(&self) -> Result<Arc<Inventory>> {
        let scanned: Scanned = self.output_of(Stage::ScanDependencies)?;
        self.codebase()?.restore_inventory(&scanned.graph)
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

fn ran_after_filter() -> StageError {
    StageError::fatal("it ran although the filter had ended the assessment")
}
