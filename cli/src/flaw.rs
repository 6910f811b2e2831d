//! `agentyzer flaw`: where an advisory's flaw lies in one release.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use domain::VulnId;
use domain::evidence::RangeStatus;
use domain::inventory::Version;
use pipeline::Stages;

use crate::local::{AdvisoryOptions, Format, Output, Progress};
use crate::settings::Settings;
use crate::wiring;

#[derive(clap::Args)]
pub struct Args {
    /// The advisory's id, or an alias
    vuln: VulnId,
    /// An affected release of the package
    release: String,
    /// Needed if the advisory is about several
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// Hide the advisory's list of functions, and compare what is derived with it
    #[arg(long)]
    check_list: bool,
    #[command(flatten)]
    advisories: AdvisoryOptions,
    /// Use only what is cached
    #[arg(long)]
    pub offline: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the result to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(args: Args, mut settings: Settings) -> Result<ExitCode> {
    args.advisories.apply(&mut settings);
    let (output, progress) = (Output::to(args.output.as_deref())?, Progress::start());
    let services = wiring::services_without_records(&settings).await?;
    let lookup = services.advisories.lookup(&args.vuln).await;
    if let Some(failure) = lookup.failures().next() {
        return Err(failure.clone().into());
    }
    let advisory =
        lookup.advisory.with_context(|| format!("no advisory has the id {}", args.vuln))?;
    let is_meant = |name: &str, package: &domain::PackageId| package.is_named(name.trim());
    let named = advisory
        .affected
        .iter()
        .filter(|it| args.package.as_ref().is_none_or(|name| is_meant(name, &it.package)));
    let [affected] = named.collect::<Vec<_>>()[..] else {
        let names: Vec<&str> = advisory.affected.iter().map(|it| it.package.name()).collect();
        bail!(
            "give one of the advisory's packages with --package: {}",
            domain::untrusted::printable(&names.join(", "))
        );
    };
    let (package, version) = (affected.package.clone(), args.release.trim().to_owned());
    let status = advisories::check(affected, &Version::Resolved(version.clone())).status;
    ensure!(
        status != RangeStatus::OutOfRange,
        "{package} {version} is outside the affected versions"
    );

    progress.doing("Reading the release and its fix");
    let found = Stages::new(services).locate(advisory, package, version, args.check_list).await?;
    drop(progress);
    output.write(&match args.format {
        Format::Text => report::flaw::text(&found),
        Format::Json => serde_json::to_string_pretty(&found)? + "\n",
    })?;
    Ok(ExitCode::SUCCESS)
}
