//! The last stage: from stored outputs to the result.

use domain::{Evidence, Question, Verdict};
use jobs::Outputs;
use triage::{Assessment, Concluded};

use super::review::{self, Reviewed};
use super::step::{Discovered, Filtered, Result, Scanned, Step, output};
use crate::worker::{LogLine, Stage, StageOutput};

/// Derives a job's verdict from its stages' outputs alone.
pub fn assessment(question: Question, outputs: &Outputs) -> jobs::Result<Assessment> {
    let Discovered { discovery, .. } = outputs.require(Stage::DiscoverVuln)?;
    let Filtered { relevance, snapshot, environment } = outputs.require(Stage::FilterAdvisory)?;
    let evidence = Evidence {
        discovery,
        lookup: outputs.require(Stage::FetchAdvisory)?,
        relevance,
        snapshot,
        archives: outputs.get(Stage::InspectArchives)?,
        presence: outputs.get::<Scanned>(Stage::ScanDependencies)?.map(|scanned| scanned.presence),
        code: outputs.get(Stage::ScanCode)?,
        versions: outputs.get(Stage::AnalyzeVersions)?,
        remediation: outputs.get(Stage::WhatIfRemediation)?,
        chains: outputs.get(Stage::CheckTransitivePaths)?,
        review: review::joined(outputs)?,
        environment,
    };
    Ok(Assessment::new(question, evidence))
}

pub(super) async fn aggregate_verdict(mut step: Step) -> Result {
    let review = review::part(&step, Stage::AggregateVerdict).await?;
    let logs = review::logs(&review);
    let own = output(&Reviewed { output: (), review: review.clone() }, [])?;
    if !step.stages.renders {
        return Ok(StageOutput { result: Some(Vec::new()), logs, ..own });
    }
    step.outputs.insert(Stage::AggregateVerdict, own.json);
    let (verdict, result, concluded) = step.blocking(render).await?;
    let mut done = output(&Reviewed { output: concluded, review }, logs)?;
    done.logs.push(LogLine::info(format!("Verdict: {verdict}")));
    Ok(StageOutput { result: Some(result), verdict: Some(verdict), ..done })
}

fn render(step: &Step) -> Result<(Verdict, Vec<u8>, Concluded)> {
    let assessment = assessment(Question::clone(&step.question), &step.outputs)?;
    let result = serde_json::to_vec(&report::dtvp::result(&assessment))?;
    Ok((assessment.verdict(), result, Concluded::of(&assessment)))
}
