//! Accepts a batch from a request or from a queue message.

use jobs::{Batch, BatchKey, Jobs, RequestFields};
use serde::Deserialize;
use serde_json::Value;

use crate::FocusPaths;
use crate::access::{DEFAULT_OWNER, owner_name};
use crate::digest::digest;
use crate::error::{Error, Result};
use crate::json::{json_object, typed};
use crate::wire::batch::BatchRequest;
use crate::wire::request::read_assessment;

const MAX_ENTRIES: usize = 5_000;

/// What a queue message has beyond the body of `POST /batches`.
#[derive(Deserialize)]
struct Envelope {
    /// Required, since a queue may deliver the message twice.
    #[expect(dead_code, reason = "only its presence is checked")]
    idempotency_key: String,
    owner: Option<String>,
}

/// Accepts the body of a message on the public queue, or says what is wrong with it.
pub async fn submit_batch_message(jobs: &Jobs, body: &str) -> std::result::Result<(), String> {
    let accept = async {
        let fields = json_object(body.as_bytes())?;
        let owner = typed::<Envelope>(&fields)?.owner;
        let owner = owner_name(owner.as_deref().unwrap_or(DEFAULT_OWNER))?;
        submit(jobs, &FocusPaths::Below(Vec::new()), owner, &fields).await
    };
    accept.await.map(drop).map_err(|error| error.to_string())
}

pub async fn submit(
    jobs: &Jobs,
    focus: &FocusPaths,
    owner: &str,
    body: &RequestFields,
) -> Result<Batch> {
    let BatchRequest { idempotency_key, assessments } = typed(body)?;
    let key = match idempotency_key {
        None => BatchKey::random(owner),
        Some(id) => BatchKey::new(owner, id.trim()).ok_or_else(|| {
            let rule = "write 1 to 100 letters, digits and _-.: and start with a letter or digit";
            Error::invalid(&["body", "idempotency_key"], "string_pattern_mismatch", rule)
        })?,
    };
    if !(1..=MAX_ENTRIES).contains(&assessments.len()) {
        let rule = format!("a batch has 1 to {MAX_ENTRIES} assessments, not {}", assessments.len());
        return Err(Error::invalid(&["body", "assessments"], "value_error", rule));
    }
    let digest = digest(&assessments).map_err(Error::stored)?;
    let mut entries = Vec::new();
    for assessment in assessments {
        entries.push(match assessment {
            Value::Object(fields) => {
                read_assessment(fields, focus).await.map_err(|e| e.to_string())
            }
            _ => Err("An assessment must be a JSON object, like the body of /assess".into()),
        });
    }
    let batch = jobs.batches().submit(key, digest, &entries).await?;
    let rejected = entries.iter().filter(|entry| entry.is_err()).count();
    tracing::info!(batch_id = batch.key.id, entries = entries.len(), rejected, "accepted");
    Ok(batch)
}
