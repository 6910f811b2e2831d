//! `agentyzer batch`: many assessments under one id.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use api::BatchReport;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::server::{Server, Unavailable, typed};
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
                    return common.show(answer, |it: BatchReport| print::cell(&it.batch_id) + "\n");
                }
                let answer = until_finished(server, answer).await?;
                let BatchReport { counts, .. } = typed(&answer)?;
                let failed = counts.total.saturating_sub(counts.completed);
                if failed > 0 {
                    Output::to(None)?.write(&common.show(answer, |batch| print::batch(&batch))?)?;
                    bail!("{failed} of the batch's {} assessments have no result", counts.total);
                }
                answer
            }
        };
        self.common().show(answer, |batch| print::batch(&batch))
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
        let batch: BatchReport = typed(&answer)?;
        if batch.counts.pending == 0 {
            return Ok(answer);
        }
        if shown != print::batch_counts(&batch) {
            shown = print::batch_counts(&batch);
            eprintln!("{shown}");
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
        match server.batch(&batch.batch_id).await {
            Ok(newer) => (answer, failures) = (newer, 0),
            Err(error) if error.is::<Unavailable>() && failures < MAX_FAILED_POLLS => failures += 1,
            Err(error) => bail!(
                "{error}. Later, try `agentyzer batch status {}`",
                print::cell(&batch.batch_id)
            ),
        }
    }
}
