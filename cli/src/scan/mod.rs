//! `agentyzer scan`: assessments with no server.

mod assess;
mod decision_files;
mod findings;
mod threshold;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use domain::untrusted::printable;
use domain::{Verdict, VulnId};
use jiff::Timestamp;
use report::export::{self, Format, RenderOptions};

pub use self::assess::{Inputs, Subject, assess_all, stages};
use crate::local::Output;
use crate::settings::Settings;

/// The exit status when `--fail-on` is met.
const THRESHOLD_MET: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,
    /// An advisory to assess, like CVE-2024-49766; may be repeated [default: all that match]
    #[arg(long = "vuln", short = 'v', value_name = "ID")]
    vulns: Vec<String>,
    /// Assess the alerts of a JSON report of Trivy, Grype, osv-scanner or Dependency-Track
    #[arg(long, value_name = "FILE", conflicts_with = "vulns")]
    findings: Option<PathBuf>,
    /// Show and gate on only what changed since this earlier `--format json` result
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Let decisions that the baseline lacks pass the gate
    #[arg(long)]
    trust_new_decisions: bool,
    #[arg(long, default_value = "text", help = Format::NAMES)]
    format: Format,
    /// Write the result to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write it in a further format too, like sarif=scan.sarif; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file)]
    also: Vec<(Format, PathBuf)>,
    /// Exit with 1 at this verdict or a worse one: affected, probably-affected or inconclusive
    #[arg(long, value_name = "VERDICT", value_parser = threshold::parse)]
    fail_on: Option<Verdict>,
}

pub async fn run(args: Args, settings: Settings) -> Result<ExitCode> {
    for typed in &args.vulns {
        typed.parse::<VulnId>()?;
    }
    let mut outputs = vec![(args.format, Output::to(args.output.as_deref())?)];
    for (format, file) in &args.also {
        outputs.push((*format, Output::to(Some(file))?));
    }
    let baseline = args.baseline.as_deref().map(decision_files::baseline).transpose()?;
    let subject = match &args.findings {
        Some(file) => Subject::Alerts(file.display().to_string(), findings::read(file)?),
        None if args.vulns.is_empty() => Subject::Project,
        None => Subject::Ids(args.vulns),
    };
    // For a named advisory, an unread record is only an Inconclusive result, unless a gate is set.
    let needs_all_advisories = args.fail_on.is_some() || !matches!(subject, Subject::Ids(_));
    let mut triage = args.inputs.triage(subject, settings).await?;
    if let Some(baseline) = &baseline {
        triage.compare(baseline, args.trust_new_decisions);
    }

    let options = RenderOptions { at: Timestamp::now(), colour: true };
    for (format, output) in outputs {
        output.write(&export::render(&triage, format, options))?;
    }
    if let Some(gap) = triage.unread_advisories().first().filter(|_| needs_all_advisories) {
        bail!("an advisory that may match could not be read: {}", printable(&gap.to_string()));
    }
    let met = args.fail_on.is_some_and(|threshold| triage.worst() >= Some(threshold));
    Ok(if met { ExitCode::from(THRESHOLD_MET) } else { ExitCode::SUCCESS })
}

fn format_and_file(typed: &str) -> Result<(Format, PathBuf), String> {
    let parts = typed.split_once('=').filter(|(_, file)| !file.is_empty());
    let (format, file) = parts.ok_or("write it like sarif=scan.sarif")?;
    Ok((format.parse()?, file.into()))
}
