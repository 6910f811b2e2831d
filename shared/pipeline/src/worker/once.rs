//! Runs one question to completion, without a job, a store or a queue.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use domain::Question;
use futures::FutureExt;
use jobs::{Failure, Outputs, Stage};

use super::{StageContext, StageError, StageInput, StageRunner};

#[derive(Clone, Debug, Default)]
pub struct Finished {
    /// The result that the last stage rendered.
    pub result: Vec<u8>,
    pub outputs: Outputs,
}

/// Runs the stages in order, without retries.
pub async fn run_once(
    runner: Arc<dyn StageRunner>,
    question: Question,
    on_start: impl Fn(Stage),
) -> Result<Finished, Failure> {
    let (question, mut finished) = (Arc::new(question), Finished::default());
    let mut is_cut_short = false;
    for stage in Stage::ALL {
        if is_cut_short && !Stage::SHORT_CUT.contains(&stage) {
            continue;
        }
        on_start(stage);
        let (question, outputs) = (question.clone(), finished.outputs.before(stage));
        let input = StageInput { stage, question, outputs, context: StageContext::default() };
        let outcome = AssertUnwindSafe(runner.run(input)).catch_unwind().await;
        let output = (outcome.unwrap_or_else(|panic| Err(StageError::panicked(&*panic))))
            .map_err(|error| Failure::new(stage, error.kind, &error.message))?;
        is_cut_short |= stage == Stage::FilterAdvisory && output.short_cut;
        finished.outputs.insert(stage, output.json);
        finished.result = output.result.unwrap_or_default();
    }
    Ok(finished)
}
