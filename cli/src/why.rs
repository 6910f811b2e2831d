//! `agentyzer why`: the evidence on one advisory, or the use of one package.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use domain::VulnId;
use domain::evidence::Obstacle;
use domain::untrusted::name;
use domain::verdict::Rule;
use triage::{Entry, Explanation};

use crate::local::{Format, Output};
use crate::scan::{self, Inputs, Scan, Subject};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// An advisory's id, or an installed package as NAME or NAME@VERSION
    #[arg(value_name = "ID|PACKAGE", value_parser = scan::not_blank)]
    subject: String,
    #[command(flatten)]
    pub inputs: Inputs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the result to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(args: Args, settings: Settings) -> Result<ExitCode> {
    let output = Output::to(args.output.as_deref())?;
    let scanner = args.inputs.scanner(settings, None).await?;
    let explanation = explain(&scanner.open().await?, &args.subject).await?;
    output.write(&match args.format {
        Format::Text => report::why::text(&explanation, true, usize::MAX),
        Format::Json => report::why::json(&explanation),
    })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn explain(scan: &Scan, subject: &str) -> Result<Explanation> {
    // A package's name can look like an id, so packages are tried first.
    let is_id = subject.parse::<VulnId>().is_ok_and(|it| it.is_cve() || it.is_ghsa());
    let copies =
        if is_id { Vec::new() } else { scan.stages.usage(&scan.question, subject).await? };
    if copies.is_empty() {
        return Ok(Explanation { entries: assess(scan, subject).await?, copies });
    }
    let triage = scan.triage(Subject::Project).await?;
    scan::require_all_advisories(&triage)?;
    let entries = triage.entries.into_iter().filter(|it| it.is_of_package(subject)).collect();
    Ok(Explanation { entries, copies })
}

/// The entries of one advisory. An id that no source knows is an error.
pub async fn assess(scan: &Scan, id: &str) -> Result<Vec<Entry>> {
    let is_unknown =
        |it: &Entry| *it.assessment.rule() == Rule::Unassessable(Obstacle::AdvisoryNotFound);
    if id.parse::<VulnId>().is_ok() {
        let entries = scan.triage(Subject::Ids(vec![id.to_owned()])).await?.entries;
        if !entries.iter().any(is_unknown) {
            return Ok(entries);
        }
    }
    bail!("{} is neither a known advisory nor an installed package", name(id))
}
