//! The interface between the worker loop and the stages.

use std::sync::Arc;

use async_trait::async_trait;
use domain::Question;
use jobs::{Outputs, Stage, StageOutput};

use super::context::StageContext;
use super::error::StageError;

/// Runs one stage. A stage may be run again, on any worker, and its future is dropped when the job
/// is cancelled. Blocking work belongs in `spawn_blocking`.
#[async_trait]
pub trait StageRunner: Send + Sync {
    async fn run(&self, input: StageInput) -> Result<StageOutput, StageError>;
}

#[derive(Clone)]
pub struct StageInput {
    pub stage: Stage,
    pub question: Arc<Question>,
    /// The outputs of the stages that precede this one.
    pub outputs: Outputs,
    pub context: StageContext,
}
