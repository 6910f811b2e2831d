//! `agentyzer scan`: assessments with no server.

mod assess;
pub mod decision_files;
mod findings;
mod selection;

use std::path::PathBuf;
use std::process::ExitCode;

use advisories::LocalDb;
use anyhow::{Result, ensure};
use domain::VulnId;
use jiff::Timestamp;
use report::export::{self, Format, Product, RenderOptions, Vex};

pub use self::assess::{
    Inputs, Scan, Scanner, Subject, assess_all, require_all_advisories, stages, today,
};
pub use self::selection::FilterOptions;
use self::selection::GateOptions;
use crate::local::Output;
use crate::settings::Settings;

/// The exit status when a gate is met.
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
    /// In text, show every alert with its evidence, and not the table by package
    #[arg(long)]
    details: bool,
    #[command(flatten, next_help_heading = "Filters")]
    filter: FilterOptions,
    #[command(flatten, next_help_heading = "Gates")]
    gate: GateOptions,
    /// Write VEX about this product, with the packages as its subcomponents
    #[arg(long, value_name = "PURL", help_heading = "VEX")]
    product: Option<Product>,
    /// Who issues the VEX
    #[arg(long, value_name = "NAME", help_heading = "VEX", value_parser = not_blank)]
    author: Option<String>,
    /// Whether VEX has file paths, function names and decisions' reasons [default: not with --product]
    #[arg(long, value_name = "true|false", help_heading = "VEX", hide_possible_values = true)]
    internal_details: Option<bool>,
}

pub async fn run(args: Args, settings: Settings) -> Result<ExitCode> {
    for typed in &args.vulns {
        typed.parse::<VulnId>()?;
    }
    let mut outputs = vec![(args.format, Output::to(args.output.as_deref())?)];
    for (format, file) in &args.also {
        outputs.push((*format, Output::to(Some(file))?));
    }
    let gate = args.gate.gate();
    let lacks_kev = || !matches!(settings.advisory_db().status(LocalDb::KEV), Ok(Some(_)));
    ensure!(
        !(gate.is_some_and(|it| it.only_exploited) && lacks_kev()),
        "--fail-on-exploited needs the list of exploited flaws; run `agentyzer db update`"
    );
    let baseline = args.baseline.as_deref().map(decision_files::baseline).transpose()?;
    let subject = match &args.findings {
        Some(file) => Subject::Alerts(file.display().to_string(), findings::read(file)?),
        None if args.vulns.is_empty() => Subject::Project,
        None => Subject::Ids(args.vulns),
    };
    // For a named advisory, an unread record is only an Inconclusive result, unless a gate is set.
    let needs_all_advisories = gate.is_some() || !matches!(subject, Subject::Ids(_));
    let mut triage = args.inputs.triage(subject, settings).await?;
    if let Some(baseline) = &baseline {
        triage.compare(baseline, args.trust_new_decisions);
    }
    triage.filter = args.filter.filter();

    let hides_internals = !args.internal_details.unwrap_or(args.product.is_none());
    let vex = Vex { product: args.product, author: args.author, hides_internals };
    let as_table = !args.details && !matches!(triage.scope, triage::Scope::Named);
    let options = RenderOptions { at: Timestamp::now(), colour: true, as_table, vex };
    for (format, output) in outputs {
        output.write(&export::render(&triage, format, &options))?;
    }
    if needs_all_advisories {
        require_all_advisories(&triage)?;
    }
    let met = gate.is_some_and(|gate| triage.fails(gate));
    Ok(if met { ExitCode::from(THRESHOLD_MET) } else { ExitCode::SUCCESS })
}

fn format_and_file(typed: &str) -> Result<(Format, PathBuf), String> {
    let parts = typed.split_once('=').filter(|(_, file)| !file.is_empty());
    let (format, file) = parts.ok_or("write it like sarif=scan.sarif")?;
    Ok((format.parse()?, file.into()))
}

pub fn not_blank(typed: &str) -> Result<String, &'static str> {
    Some(typed.trim().to_owned()).filter(|it| !it.is_empty()).ok_or("it must not be blank")
}
