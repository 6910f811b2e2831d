//! Extracts findings from a PDF with a model. Each step of the task reads one part of the text. The
//! findings are added when all parts are read.

use jobs::{Jobs, Next};
use llm::prompts::Bundle;
use llm::{Conversation, Prompt, Task};
use scanners::{FindingContent, filled};
use serde::{Deserialize, Serialize};

use super::extracted::{ExtractedPart, merged};
use crate::encoding::{decode, encode};
use crate::event_log::{Action, EventLog};
use crate::tasks::kind::{CONTINUE, TaskKind, WAIT_FOR_MODEL};
use crate::tasks::services::{TaskServices, current_model};
use crate::types::{DocumentMetadata, ExtractionProgress, ReportStatus};
use crate::view::Report;
use crate::{Caller, Error, Result};

const FOLDER: &str = "extraction";
pub(super) const PDF: &str = "extraction/document.pdf";
const DRAFT: &str = "extraction/draft";
/// The part of the model's context that the instructions and the schema need.
const RESERVED_BYTES: usize = 4_500;
/// A part that fails is split again, down to this size.
const MIN_PART_BYTES: usize = 2_000;

/// The extraction's progress, stored between steps.
#[derive(Serialize, Deserialize)]
struct Draft {
    metadata: DocumentMetadata,
    /// The remaining parts, in reverse order.
    unread: Vec<String>,
    done: usize,
    findings: Vec<FindingContent>,
}

/// Splits text into parts of at most `bytes`, preferably before a heading or at the end of a line.
fn parts(mut text: &str, bytes: usize) -> Vec<String> {
    let mut parts = Vec::new();
    // A prompt prefixes each line with `|`, so each line costs one more byte.
    while text.len() + text.bytes().take(bytes).filter(|&byte| byte == b'\n').count() > bytes {
        let lines = text.bytes().take(bytes).filter(|&byte| byte == b'\n').count();
        let most = &text[..text.floor_char_boundary(bytes - lines.min(bytes / 2))];
        let late = |mark| most.rfind(mark).filter(|&at| at > most.len() / 2);
        let cut = ["\n#", "\n\n", "\n", " "].into_iter().find_map(late).unwrap_or(most.len());
        parts.push(text[..cut].to_owned());
        text = &text[cut..];
    }
    parts.extend((!text.trim().is_empty()).then(|| text.to_owned()));
    parts
}

/// Runs the extraction of a PDF.
#[derive(Clone)]
pub(crate) struct Extraction {
    pub(crate) log: EventLog,
    pub(crate) jobs: Jobs,
}

impl Extraction {
    pub(crate) async fn extract(&self, id: &str, services: &dyn TaskServices) -> Result<Next> {
        let worker = Caller::worker();
        if self.log.state(&worker, id).await?.status != ReportStatus::Extracting {
            return self.delete_draft(id).await.map(|()| Next::Done);
        }
        let mut draft = match self.log.blobs.get(id, DRAFT).await? {
            Some(bytes) => decode("An extraction", &bytes)?,
            None => self.first_draft(id, services).await?,
        };
        if let Some(part) = draft.unread.pop() {
            let model = current_model(services.models()?).await?;
            let Some(_slot) = services.model_slot().await? else { return Ok(WAIT_FOR_MODEL) };
            let mut conversation = Conversation::new(Prompt::default().quote("the report", &part));
            let task = Task { model: &model, bundle: Bundle::Extraction, tools: None };
            let can_halve = part.len() > MIN_PART_BYTES;
            match conversation.finish::<ExtractedPart>(&task).await {
                Ok(extracted) if !conversation.shortened => draft.add(extracted, &part),
                Err(error) if error.is_outage() || !can_halve => return Err(error.into()),
                Ok(_) if !can_halve => {
                    return Err(Error::conflict("The model's context is too small"));
                }
                // The part or its answer did not fit in the model's context.
                _ => draft.unread.extend(parts(&part, part.len() * 2 / 3).into_iter().rev()),
            }
        }
        if draft.unread.is_empty() {
            let (metadata, findings) = (&draft.metadata, &draft.findings);
            let extracted =
                || Action::Extracted { metadata: metadata.clone(), findings: merged(findings) };
            return self.end(&worker, id, extracted).await.map(|_| Next::Done);
        }
        self.save_draft(id, &draft).await?;
        Ok(CONTINUE)
    }

    async fn first_draft(&self, id: &str, services: &dyn TaskServices) -> Result<Draft> {
        let pdf = self
            .log
            .blobs
            .get(id, PDF)
            .await?
            .ok_or_else(|| Error::damaged("The PDF", "it is missing"))?;
        let document = services.read_pdf(pdf).await?;
        let room = current_model(services.models()?).await?.room();
        let mut unread =
            parts(&document.markdown, room.saturating_sub(RESERVED_BYTES).max(MIN_PART_BYTES));
        unread.reverse();
        let metadata = DocumentMetadata {
            pages: document.pages,
            pages_without_text: document.pages_without_text,
            ..DocumentMetadata::default()
        };
        let draft = Draft { metadata, unread, done: 0, findings: Vec::new() };
        self.save_draft(id, &draft).await?;
        Ok(draft)
    }

    async fn save_draft(&self, id: &str, draft: &Draft) -> Result<()> {
        self.log.blobs.put(id, DRAFT, encode(draft)?).await?;
        let progress =
            ExtractionProgress { done: draft.done, total: draft.done + draft.unread.len() };
        let worker = Caller::worker();
        let noted = self.log.append(&worker, id, |state| {
            Ok((state.status == ReportStatus::Extracting).then_some(Action::PartRead(progress)))
        });
        match noted.await?.status {
            ReportStatus::Extracting => Ok(()),
            _ => self.delete_draft(id).await,
        }
    }

    async fn delete_draft(&self, id: &str) -> Result<()> {
        self.log.blobs.delete_folder(id, FOLDER).await
    }

    /// Records the end of the extraction, unless it has already ended.
    pub(crate) async fn end(
        &self,
        caller: &Caller,
        id: &str,
        end: impl Fn() -> Action,
    ) -> Result<Report> {
        let state = self
            .log
            .append(caller, id, |it| Ok((it.status == ReportStatus::Extracting).then(&end)))
            .await?;
        if state.status == ReportStatus::Cancelled {
            self.jobs.tasks().cancel(&TaskKind::Extract.task(id)).await?;
        }
        self.delete_draft(id).await?;
        Ok(state.view())
    }
}

impl Draft {
    fn add(&mut self, extracted: ExtractedPart, part: &str) {
        let DocumentMetadata { title, author, date, .. } = &mut self.metadata;
        for (known, stated) in
            [(title, extracted.title), (author, extracted.author), (date, extracted.date)]
        {
            *known = known.take().or_else(|| filled(stated.as_str()?));
        }
        self.findings.extend(extracted.findings.into_iter().map(|found| found.content(part)));
        self.done += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_lose_nothing_and_fit_with_their_bars() {
        for unit in ["é", "word ", "\n", "a\n", "\n# Heading\nSome text.\n\nMore of it."] {
            let text = format!("{}end", unit.repeat(3000));
            let parts = parts(&text, 2000);
            assert_eq!(parts.concat(), text);
            assert!(parts.iter().all(|it| it.len() + it.matches('\n').count() <= 2000), "{unit:?}");
        }
    }
}
