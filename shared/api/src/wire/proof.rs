//! The secrets that DTVP attaches to a submission, and the proofs that return them.
//!
//! A secret is kept as it was received; the types here only check its shape.

use jobs::{Binding, RequestFields};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::error::{Error, Result};

const ASSESS_FIELD: &str = "dtvp_binding";
const FOLLOW_UP_FIELD: &str = "dtvp_follow_up";

#[derive(Deserialize, ToSchema)]
#[expect(dead_code, reason = "only the shape is checked")]
pub struct Correlation {
    format: String,
    job_id: String,
    nonce: String,
    input_receipt_sha256: String,
    issued_receipt_sha256: String,
    /// On `/assess`.
    request_sha256: Option<String>,
    /// On a follow-up.
    submission_sha256: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct FollowUpBinding {
    format: String,
    pub parent: Pins,
    correlation: Correlation,
}

/// Digests that tie a follow-up to exactly one parent.
#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    pub job_id: String,
    pub request_sha256: String,
    pub report_sha256: String,
    pub binding_sha256: String,
    pub scope_sha256: String,
}

/// The fields that a bound follow-up may not change.
#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PinnedScope {
    component_name: String,
    vuln_id: Option<String>,
    project_versions: Option<Vec<String>>,
    assessment_scope: Option<String>,
    source_commit: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Submission {
    pub question: String,
    pub user_guidance: Option<String>,
}

/// What is stored with a bound job.
#[derive(Serialize, Deserialize)]
pub struct Bound {
    pub binding: Value,
    /// Only a follow-up has one.
    pub submission: Option<Submission>,
}

#[derive(Serialize, ToSchema)]
pub struct BindingProof {
    pub format: &'static str,
    pub job_id: String,
    pub status: &'static str,
    /// As it was received.
    #[schema(value_type = Object)]
    pub binding: Value,
    #[schema(value_type = Object)]
    pub request: RequestFields,
    #[schema(value_type = report::dtvp::AssessResponse)]
    pub report: Box<RawValue>,
}

#[derive(Serialize, ToSchema)]
pub struct ParentProof {
    pub format: &'static str,
    pub parent: Pins,
    pub scope: PinnedScope,
}

#[derive(Serialize, ToSchema)]
pub struct FollowUpProof {
    #[serde(flatten)]
    pub proof: BindingProof,
    pub parent: Pins,
    pub submission: Submission,
}

impl Bound {
    pub fn open(binding: &Binding) -> Result<Self> {
        Self::deserialize(binding.expose()).map_err(Error::stored)
    }

    pub fn seal(&self) -> Result<Binding> {
        serde_json::to_value(self).map(Binding::new).map_err(Error::stored)
    }

    pub fn correlation(&self) -> &Value {
        if self.submission.is_some() { &self.binding["correlation"] } else { &self.binding }
    }
}

/// Removes all secrets from an assessment's body, and returns its `dtvp_binding`.
pub fn take_binding(body: &mut RequestFields) -> Result<Option<Value>> {
    let known = |binding: &Correlation| binding.format == "dtvp.analysis-correlation/1";
    Ok(take(body, ASSESS_FIELD, known)?.map(|(value, _)| value))
}

/// Removes all secrets from a follow-up's body, and returns its `dtvp_follow_up`.
pub fn take_follow_up_binding(
    body: &mut RequestFields,
) -> Result<Option<(Value, FollowUpBinding)>> {
    take(body, FOLLOW_UP_FIELD, |binding: &FollowUpBinding| {
        binding.format == "dtvp.follow-up-binding/1"
            && binding.correlation.format == "dtvp.analysis-followup-correlation/1"
    })
}

fn take<T: DeserializeOwned>(
    body: &mut RequestFields,
    field: &str,
    known: impl Fn(&T) -> bool,
) -> Result<Option<(Value, T)>> {
    let value = body.shift_remove(field).filter(|value| !value.is_null());
    body.retain(|key, _| key != ASSESS_FIELD && key != FOLLOW_UP_FIELD);
    let Some(value) = value else { return Ok(None) };
    // The parser's own message could quote the secret.
    let Some(typed) = T::deserialize(&value).ok().filter(|typed| value.is_object() && known(typed))
    else {
        let message = format!("{field} lacks a field, or has a format that is not known here");
        return Err(Error::invalid(&["body", field], "value_error", message));
    };
    Ok(Some((value, typed)))
}
