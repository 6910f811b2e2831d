//! Scores the verdicts in an export of the findings workspace. People's decisions do not count.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use findings::export::SCHEMA_VERSION;
use findings::types::RetestResult;
use scanners::FindingContent;
use serde::Deserialize;

use super::cases::{Truth, lines};
use super::score::Score;

const MAX_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
struct Versioned {
    schema_version: String,
}

#[derive(Deserialize)]
struct Export {
    reports: Vec<Report>,
}

#[derive(Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    id: String,
    report_name: String,
    content: FindingContent,
    result: Option<RetestResult>,
}

/// The truth about every finding that has all the given fields.
#[derive(Deserialize)]
struct Known {
    finding_id: Option<String>,
    vuln_id: Option<String>,
    title: Option<String>,
    package: Option<String>,
    report: Option<String>,
    truth: Truth,
}

impl Known {
    fn name(&self) -> Option<&String> {
        self.finding_id.as_ref().or(self.vuln_id.as_ref()).or(self.title.as_ref())
    }

    fn is_about(&self, finding: &Finding) -> bool {
        let has = |wanted: &Option<String>, values: &[&String]| {
            wanted
                .as_ref()
                .is_none_or(|wanted| values.iter().any(|it| it.eq_ignore_ascii_case(wanted.trim())))
        };
        let content = &finding.content;
        has(&self.finding_id, &[&finding.id])
            && has(&self.title, &[&content.title])
            && has(&self.report, &[&finding.report_name])
            && has(&self.vuln_id, &Vec::from_iter(&content.vuln_ids))
            && has(&self.package, &Vec::from_iter(content.package.iter().map(|it| &it.name)))
    }
}

pub fn score(export: &Path, truths: &[PathBuf]) -> Result<Score> {
    let unreadable = || format!("cannot read {} as a document of /api/export", export.display());
    let findings = read(export).with_context(unreadable)?;
    let truths = lines(truths, |line, _| {
        let known: Known = serde_json::from_str(line)?;
        ensure!(known.name().is_some(), "give finding_id, vuln_id or title");
        Ok(known)
    })?;
    ensure!(!truths.is_empty(), "there is no case to score; check the files");
    let mut score = Score::default();
    for known in &truths {
        let name = known.name().map_or("", String::as_str);
        let found: Vec<_> = findings.iter().filter(|finding| known.is_about(finding)).collect();
        if found.is_empty() {
            score.retested(name, "", known.truth, Err("the export has no such finding"));
        }
        for it in found {
            let result = it.result.as_ref().ok_or("it was not retested");
            score.retested(&format!("{name} ({})", it.id), &it.report_name, known.truth, result);
        }
    }
    Ok(score)
}

fn read(path: &Path) -> Result<Vec<Finding>> {
    let text = source::read_text(path, MAX_BYTES)?;
    let found = serde_json::from_str::<Versioned>(&text)?.schema_version;
    ensure!(
        found.split('.').next() == SCHEMA_VERSION.split('.').next(),
        "its schema_version is {found:?}, and this release reads {SCHEMA_VERSION}"
    );
    let export: Export = serde_json::from_str(&text)?;
    Ok(export.reports.into_iter().flat_map(|report| report.findings).collect())
}
