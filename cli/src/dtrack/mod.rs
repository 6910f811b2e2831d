//! `agentyzer dtrack`: assesses a Dependency-Track project's findings, and writes the analyses back.

mod analysis;
mod client;

use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use domain::untrusted::printable;
use report::Reason;
use triage::{Alert, Entry};

use self::analysis::Analysis;
use self::client::Client;
use crate::local::Output;
use crate::scan::{Inputs, Subject};
use crate::settings::{Env, Settings};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Dependency-Track's API server; the key is read from AGENTYZER_DTRACK_API_KEY
    #[arg(long, value_name = "URL", env = "AGENTYZER_DTRACK_URL", hide_env_values = true)]
    server: String,
    /// The project's UUID, or its name
    #[arg(long, value_name = "UUID|NAME")]
    project: String,
    /// The version of a project that is given by name
    #[arg(long, value_name = "VERSION")]
    project_version: Option<String>,
    /// Write the changes; without this they are only shown
    #[arg(long)]
    apply: bool,
}

pub async fn run(args: Args, settings: Settings) -> Result<ExitCode> {
    ensure!(
        !(settings.offline || args.inputs.is_offline()),
        "network use is off, and dtrack needs it; use `scan --findings` on an exported report"
    );
    let key = Env::of_process().secret("AGENTYZER_DTRACK_API_KEY")?;
    let key = key.context("set AGENTYZER_DTRACK_API_KEY to a team's API key")?;
    let client = Client::new(&args.server, &key)?;
    let project = client.project(args.project.trim(), args.project_version.as_deref()).await?;
    let findings = client.findings(&project).await?;
    let alerts = findings.iter().map(|finding| finding.alert.clone()).collect();
    let triage = args.inputs.triage(Subject::Alerts("Dependency-Track".into(), alerts), settings);
    let triage = triage.await?;
    let entries: HashMap<&Alert, &Entry> = (triage.entries.iter())
        .flat_map(|entry| entry.alerts.iter().map(move |alert| (alert, entry)))
        .collect();

    let (output, mut changes, mut kept) = (Output::to(None)?, Vec::new(), 0);
    for finding in &findings {
        let alert = &finding.alert;
        let entry = entries.get(alert).with_context(|| format!("{} was not assessed", alert.id))?;
        let (now, wanted) = (client.analysis(&project, finding).await?, Analysis::of(entry));
        let label = printable(&format!("{} in {}", alert.id, entry.label()));
        if now.is_set_by_a_person() {
            kept += 1;
            let verdict = entry.verdict();
            output
                .write(&format!("keep    {label}: a person left it {now}; we find {verdict}\n"))?;
        } else if !now.says(&wanted) {
            output.write(&format!("change  {label}: {now} → {wanted}. {}\n", entry.reason()))?;
            changes.push((finding, label, wanted));
        }
    }
    let (total, changed) = (findings.len(), changes.len());
    let same = total - changed - kept;
    output.write(&format!(
        "Findings: {total}. To change: {changed}. Up to date: {same}. Decided by a person: {kept}.\n"
    ))?;
    if !args.apply {
        output.write(if changed > 0 { "Nothing was written; add --apply.\n" } else { "" })?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut written = 0;
    for (finding, label, wanted) in changes {
        let stopped =
            || format!("stopped at {label}, with {written} written; run it again to go on");
        // The API has no conditional write, so look again just before each.
        if client.analysis(&project, finding).await.with_context(stopped)?.is_set_by_a_person() {
            output.write(&format!("keep    {label}: a person has just decided it\n"))?;
            continue;
        }
        client.record(&project, finding, &wanted).await.with_context(stopped)?;
        written += 1;
    }
    output.write(&format!("Written: {written}.\n"))?;
    Ok(ExitCode::SUCCESS)
}
