//! The PDF door. Each step of its errand reads one part; findings appear only when all are read.

use std::time::Duration;

use jobs::Next;
use llm::prompts::Bundle;
use llm::{Conversation, Prompt, Task};
use serde::{Deserialize, Serialize};

use super::listed::{Listed, merged};
use super::{DocumentMetadata, ExtractionProgress, Label, ReportFormat};
use crate::content::{FindingContent, filled};
use crate::errands::{Chore, WAIT_FOR_MODEL};
use crate::trail::{Action, decode, encode, place};
use crate::view::{Report, ReportStatus};
use crate::{Asker, Error, Findings, Result, Workshop};

const FOLDER: &str = "extraction";
const PDF: &str = "extraction/document.pdf";
const DRAFT: &str = "extraction/draft";
/// For the instructions and the schema.
const RESERVED_BYTES: usize = 4_500;
/// A part that fails is halved, down to this size.
const LEAST_PART_BYTES: usize = 2_000;

/// How far the extraction has come.
#[derive(Serialize, Deserialize)]
struct Draft {
    metadata: DocumentMetadata,
    /// The next one last.
    unread: Vec<String>,
    done: usize,
    findings: Vec<FindingContent>,
}

/// Each at most `bytes` long, and cut before a heading or else at a line's end where there is one.
fn parts(mut text: &str, bytes: usize) -> Vec<String> {
    let mut parts = Vec::new();
    // A prompt puts a bar before each line, hence the count of lines.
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

impl Findings {
    pub async fn upload(&self, asker: &Asker, label: Label, pdf: Vec<u8>) -> Result<Report> {
        // Readers accept a header anywhere in the first kilobyte.
        if !pdf[..pdf.len().min(1024)].windows(5).any(|bytes| bytes == b"%PDF-") {
            return Err(Error::invalid(
                "The file is not a PDF; send a JSON report to /api/findings/import",
            ));
        }
        let created = label.creation("", ReportFormat::Pdf, false, Vec::new())?;
        let head = Self::new_head(asker);
        let errand = Chore::Extract.errand(&head.id);
        self.put(&head.id, PDF, pdf).await?;
        let state = self.begin(asker, head, (created, vec![errand.creation()?])).await?;
        self.jobs.start_errand(&errand).await;
        Ok(state.view())
    }

    pub(crate) async fn extract(&self, id: &str, workshop: &dyn Workshop) -> Result<Next> {
        let worker = Asker::worker();
        if self.state(&worker, id).await?.status != ReportStatus::Extracting {
            return self.drop_draft(id).await.map(|()| Next::Done);
        }
        let mut draft = match self.get(id, DRAFT).await? {
            Some(bytes) => decode("An extraction", &bytes)?,
            None => self.first_draft(id, workshop).await?,
        };
        if let Some(part) = draft.unread.pop() {
            let model = crate::model(workshop.models()?).await?;
            let Some(_slot) = workshop.model_slot().await? else { return Ok(WAIT_FOR_MODEL) };
            let mut conversation = Conversation::new(Prompt::default().quote("the report", &part));
            let task = Task { model: &model, bundle: Bundle::Extraction, tools: None };
            let can_halve = part.len() > LEAST_PART_BYTES;
            match conversation.finish::<Listed>(&task).await {
                Ok(listed) if !conversation.shortened => draft.add(listed, &part),
                Err(error) if error.is_outage() || !can_halve => return Err(error.into()),
                Ok(_) if !can_halve => {
                    return Err(Error::conflict("The model's context is too small"));
                }
                // The part did not fit, or its answer did not.
                _ => draft.unread.extend(parts(&part, part.len() * 2 / 3).into_iter().rev()),
            }
        }
        if draft.unread.is_empty() {
            let (metadata, findings) = (&draft.metadata, &draft.findings);
            let extracted =
                || Action::Extracted { metadata: metadata.clone(), findings: merged(findings) };
            return self.end_extraction(&worker, id, extracted).await.map(|_| Next::Done);
        }
        self.keep_draft(id, &draft).await?;
        Ok(Next::After(Duration::ZERO))
    }

    async fn first_draft(&self, id: &str, workshop: &dyn Workshop) -> Result<Draft> {
        let pdf =
            self.get(id, PDF).await?.ok_or_else(|| Error::damaged("The PDF", "it is missing"))?;
        let document = workshop.read_pdf(pdf).await?;
        let room = crate::model(workshop.models()?).await?.room();
        let mut unread =
            parts(&document.markdown, room.saturating_sub(RESERVED_BYTES).max(LEAST_PART_BYTES));
        unread.reverse();
        let metadata = DocumentMetadata {
            pages: document.pages,
            pages_without_text: document.pages_without_text,
            ..DocumentMetadata::default()
        };
        let draft = Draft { metadata, unread, done: 0, findings: Vec::new() };
        self.keep_draft(id, &draft).await?;
        Ok(draft)
    }

    async fn keep_draft(&self, id: &str, draft: &Draft) -> Result<()> {
        self.put(id, DRAFT, encode(draft)?).await?;
        let progress =
            ExtractionProgress { done: draft.done, total: draft.done + draft.unread.len() };
        let worker = Asker::worker();
        let noted = self.append(&worker, id, |state| {
            Ok((state.status == ReportStatus::Extracting).then_some(Action::PartRead(progress)))
        });
        match noted.await?.status {
            ReportStatus::Extracting => Ok(()),
            _ => self.drop_draft(id).await,
        }
    }

    async fn drop_draft(&self, id: &str) -> Result<()> {
        Ok(self.jobs.stores().blobs.delete_prefix(&place(id, FOLDER)?).await?)
    }

    /// The first end stands.
    pub(crate) async fn end_extraction(
        &self,
        asker: &Asker,
        id: &str,
        end: impl Fn() -> Action,
    ) -> Result<Report> {
        let state = self
            .append(asker, id, |it| Ok((it.status == ReportStatus::Extracting).then(&end)))
            .await?;
        if state.status == ReportStatus::Cancelled {
            self.jobs.cancel_errand(&Chore::Extract.errand(id)).await?;
        }
        self.drop_draft(id).await?;
        Ok(state.view())
    }
}

impl Draft {
    fn add(&mut self, listed: Listed, part: &str) {
        let DocumentMetadata { title, author, date, .. } = &mut self.metadata;
        for (known, said) in [(title, listed.title), (author, listed.author), (date, listed.date)] {
            *known = known.take().or_else(|| filled(said.as_str()?));
        }
        self.findings.extend(listed.findings.into_iter().map(|found| found.content(part)));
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
