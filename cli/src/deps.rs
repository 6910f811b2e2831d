//! `agentyzer deps`: what a code base installs.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use pipeline::Stages;

use crate::local::{Format, Output, Progress, Target};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub target: Target,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the result to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(args: Args, settings: Settings) -> Result<ExitCode> {
    let output = Output::to(args.output.as_deref())?;
    let progress = Progress::start();
    // No advisory is asked for, so no database is read.
    let settings = Settings { advisories: Vec::new(), ..settings };
    let (services, question) = args.target.prepare(settings).await?;
    progress.doing("Reading manifests and lock files");
    let inventory =
        Stages::new(services).with_sboms(&args.target.sboms()?).inventory(&question).await?;
    drop(progress);

    output.write(&match args.format {
        Format::Text => report::deps::text(&inventory),
        Format::Json => serde_json::to_string_pretty(&report::deps::json(&inventory))? + "\n",
    })?;
    Ok(ExitCode::SUCCESS)
}
