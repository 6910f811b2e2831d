//! `agentyzer batch`: many assessments under one id.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{self, Line};
use super::server::{Server, Unavailable};
use super::wait::MAX_FAILED_POLLS;
use super::{Common, print};
use crate::local::Output;

const MAX_FILE_BYTES: u64 = 64 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Subcommand)]
pub enum Command {
    /// Submit a batch, wait for it, and print each verdict
    Submit(Submit),
    /// Print how each assessment of a batch stands
    Status {
        batch_id: String,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
pub struct Submit {
    /// JSON: a list of assessments, or an object with `assessments` and `idempotency_key`
    file: PathBuf,
    /// The idempotency key, which becomes the batch's id
    #[arg(long)]
    key: Option<String>,
    /// Print the batch's id and return at once
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Deserialize)]
struct Batch {
    batch_id: Line,
    status: Line,
    entries: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    index: Line,
    component_name: Line,
    vuln_id: Line,
    status: Line,
    job_id: Line,
    verdict: Line,
    error: Line,
}

impl Command {
    pub fn common(&self) -> &Common {
        match self {
            Self::Submit(Submit { common, .. }) | Self::Status { common, .. } => common,
        }
    }

    pub async fn execute(&self, server: &Server) -> Result<String> {
        let answer = match self {
            Self::Status { batch_id, .. } => server.batch(batch_id.trim()).await?,
            Self::Submit(Submit { file, key, no_wait, common }) => {
                let answer = server.submit_batch(&body(file, key.as_deref())?).await?;
                if *no_wait {
                    return common.show(answer, |batch: Batch| format!("{}\n", batch.batch_id));
                }
                let answer = until_finished(server, answer).await?;
                let Batch { entries, .. } = reply::read(answer.clone())?;
                let failed = entries.iter().filter(|entry| &*entry.status != "completed").count();
                if failed > 0 {
                    Output::to(None)?.write(&common.show(answer, |batch| table(&batch))?)?;
                    bail!("{failed} of the batch's {} assessments have no result", entries.len());
                }
                answer
            }
        };
        self.common().show(answer, |batch| table(&batch))
    }
}

fn body(file: &Path, key: Option<&str>) -> Result<Value> {
    let name = file.display();
    let text =
        source::read_text(file, MAX_FILE_BYTES).with_context(|| format!("cannot read {name}"))?;
    let json = serde_json::from_str(&text);
    let mut body = match json.with_context(|| format!("{name} is not JSON"))? {
        list @ Value::Array(_) => json!({ "assessments": list }),
        object @ Value::Object(_) => object,
        _ => bail!("{name} must hold a list of assessments, or an object with `assessments`"),
    };
    if let Some(key) = key {
        body["idempotency_key"] = key.into();
    }
    Ok(body)
}

async fn until_finished(server: &Server, mut answer: Value) -> Result<Value> {
    let (mut pause, mut failures, mut shown) = (FIRST_PAUSE, 0, String::new());
    loop {
        let batch: Batch = reply::read(answer.clone())?;
        if &*batch.status != "running" {
            return Ok(answer);
        }
        if shown != headline(&batch) {
            shown = headline(&batch);
            eprintln!("{shown}");
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
        match server.batch(&batch.batch_id).await {
            Ok(newer) => (answer, failures) = (newer, 0),
            Err(error) if error.is::<Unavailable>() && failures < MAX_FAILED_POLLS => failures += 1,
            Err(error) => bail!("{error}. Later, try `agentyzer batch status {}`", batch.batch_id),
        }
    }
}

fn headline(batch: &Batch) -> String {
    let counts = ["pending", "completed", "failed", "cancelled", "rejected"].map(|status| {
        (batch.entries.iter().filter(|entry| &*entry.status == status).count(), status)
    });
    let counts =
        counts.iter().filter(|(count, _)| *count > 0).map(|(n, word)| format!("{n} {word}"));
    format!("Batch {}: {}", batch.batch_id, counts.collect::<Vec<_>>().join(", "))
}

fn table(batch: &Batch) -> String {
    let mut rows = vec![["#", "JOB", "COMPONENT", "ADVISORY", "OUTCOME", ""].map(String::from)];
    for Entry { index, job_id, component_name, vuln_id, status, verdict, error } in &batch.entries {
        let outcome = if verdict.is_empty() { status } else { verdict };
        rows.push([index, job_id, component_name, vuln_id, outcome, error].map(Line::to_string));
    }
    format!("{}\n{}", headline(batch), print::table(&rows))
}
