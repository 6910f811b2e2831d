//! What a background task needs from its worker.

use async_trait::async_trait;
use domain::evidence::Snapshot;
use domain::review::Claim;
use domain::{CommitId, Question};
use llm::tools::Tools;
use llm::{Model, Models};
use store::LeaseLock;

use crate::{Error, Result};

/// Worker-only operations: PDF parsing, source access and model slots.
#[async_trait]
pub trait TaskServices: Send + Sync {
    fn models(&self) -> Result<&Models>;

    /// None while every slot is taken.
    async fn model_slot(&self) -> Result<Option<LeaseLock>>;

    async fn read_pdf(&self, pdf: Vec<u8>) -> Result<PdfText>;

    /// Resolves a revision to a commit. None for a plain folder.
    async fn resolve(
        &self,
        question: &Question,
        revision: Option<&str>,
    ) -> Result<Option<CommitId>>;

    /// Opens the current source, or the snapshot `at`.
    async fn open(
        &self,
        question: &Question,
        at: Option<&Snapshot>,
    ) -> Result<Box<dyn SourceReader>>;
}

/// One snapshot of a project, with the tools that read it.
#[async_trait]
pub trait SourceReader: Tools {
    fn snapshot(&self) -> &Snapshot;

    /// Compares each claim with the source.
    async fn check(&self, claims: Vec<Claim>) -> Vec<Claim>;
}

pub struct PdfText {
    pub markdown: String,
    pub pages: usize,
    pub pages_without_text: Vec<usize>,
}

/// The configured model.
pub(crate) async fn current_model(models: &Models) -> Result<Model> {
    match models.model(None).await {
        Ok(model) => model.ok_or(Error::NoModel),
        Err(llm::SwitchError::Store(error)) => Err(error.into()),
        Err(error) => Err(Error::conflict(error)),
    }
}
