use std::sync::Arc;

use jiff::Timestamp;
use scanners::{FindingContent, MAX_LINE_BYTES, ReportFormat, filled};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::event_log::Action;
use crate::text::required;
use crate::types::ReportTarget;
use crate::{Error, Result};

/// A report's name and target. `focus_path` must be checked against the access rules before use.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReportChange)]
pub struct ReportSettings {
    pub name: Option<String>,
    pub target: Option<ReportTarget>,
}

impl ReportSettings {
    pub(super) fn checked(self) -> Result<Self> {
        let target = |it: ReportTarget| {
            let component = required("component", &it.component, MAX_LINE_BYTES)?;
            Ok::<_, Error>(ReportTarget {
                component,
                revision: it.revision.as_deref().and_then(filled),
                ..it
            })
        };
        Ok(Self {
            name: self.name.as_deref().and_then(filled),
            target: self.target.map(target).transpose()?,
        })
    }

    pub(super) fn creation(
        self,
        default_name: &str,
        format: ReportFormat,
        of_image: bool,
        findings: Vec<FindingContent>,
    ) -> Result<Action> {
        let Self { name, target } = self.checked()?;
        let name = name.or_else(|| filled(default_name));
        let name =
            name.unwrap_or_else(|| Timestamp::now().strftime("Report of %Y-%m-%d").to_string());
        let findings = findings.into_iter().map(Arc::new).collect();
        Ok(Action::Created { name, format, target, of_image, findings })
    }
}
