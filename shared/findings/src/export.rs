//! The workspace as one versioned document, and that document's schema.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

use crate::event_log::ReportState;
use crate::queries::Queries;
use crate::retest::rules_version;
use crate::types::{Event, RetestKind};
use crate::view::{FindingDetail, Report, RetestSession};
use crate::{Caller, Result, blocking};

/// A new field raises the minor version, and any other change the major version.
pub const SCHEMA_VERSION: &str = "1.2";

#[derive(Serialize, ToSchema)]
pub struct Export {
    schema_version: &'static str,
    exported_at: Timestamp,
    rules_version: &'static str,
    /// Newest first.
    reports: Vec<ExportedReport>,
}

#[derive(Serialize, ToSchema)]
struct ExportedReport {
    report: Report,
    findings: Vec<FindingDetail>,
    sessions: Vec<RetestSession>,
    events: Vec<Event>,
}

/// JSON Schema 2020-12, made from the types that write the document.
pub fn schema() -> serde_json::Result<Value> {
    let mut parts = Vec::new();
    <Export as ToSchema>::schemas(&mut parts);
    let mut schema = serde_json::to_value(Export::schema())?;
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["title"] = json!(format!("Agentyzer findings export {SCHEMA_VERSION}"));
    schema["$defs"] = json!(parts.into_iter().collect::<std::collections::BTreeMap<_, _>>());
    serde_json::from_str(&schema.to_string().replace("#/components/schemas/", "#/$defs/"))
}

fn exported(state: &ReportState) -> Result<ExportedReport> {
    let (mut findings, mut sessions) = (Vec::new(), Vec::new());
    for (index, finding) in state.findings.iter().enumerate() {
        findings.push(state.detail(index)?);
        for (number, retest) in finding.retests.iter().enumerate() {
            if retest.kind == RetestKind::Session {
                sessions.push(state.session(index, number)?);
            }
        }
    }
    let events = state.events.iter().map(|event| (**event).clone()).collect();
    Ok(ExportedReport { report: state.view(), findings, sessions, events })
}

impl Queries {
    pub async fn export(&self, caller: &Caller, only: Option<&str>) -> Result<Export> {
        let states = self.log.states(caller, only).await?;
        let reports =
            blocking(move || states.iter().map(|it| exported(it)).collect::<Result<_>>()).await?;
        let (schema_version, rules_version) = (SCHEMA_VERSION, rules_version());
        Ok(Export { schema_version, exported_at: Timestamp::now(), rules_version, reports })
    }
}
