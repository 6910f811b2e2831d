//! `agentyzer eval`: scores verdicts against known answers.

mod cases;
mod export;
mod score;
mod target;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use domain::Ecosystem;
use indexmap::IndexMap;

use self::cases::{Case, Source};
use self::score::{Gates, Score};
use self::target::Targets;
use crate::local::{AdvisoryOptions, Format, Output, Progress};
use crate::settings::Settings;
use crate::{scan, wiring};

#[derive(clap::Args)]
pub struct Args {
    /// Files with one case on each line
    #[arg(value_name = "CASES.jsonl", required = true)]
    files: Vec<PathBuf>,
    /// Assess nothing, and score the verdicts in this document of /api/export
    #[arg(long, value_name = "FILE", conflicts_with_all = ["mirrors", "ecosystems"])]
    export: Option<PathBuf>,
    #[command(flatten)]
    advisories: AdvisoryOptions,
    /// Take Git targets from this folder alone, which holds repositories as OWNER+NAME
    #[arg(long, value_name = "DIR")]
    mirrors: Option<PathBuf>,
    /// Only this ecosystem's cases; may be repeated
    #[arg(long = "ecosystem", value_name = "NAME", value_parser = crate::db::ecosystem)]
    ecosystems: Vec<Ecosystem>,
    /// Use no network: only local advisories, mirrors and caches
    #[arg(long)]
    pub offline: bool,
    /// Use no model, even if one is configured
    #[arg(long)]
    no_llm: bool,
    #[command(flatten)]
    gates: Gates,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the result to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(args: Args, mut settings: Settings) -> Result<ExitCode> {
    args.advisories.apply(&mut settings);
    settings.fix_mirrors = settings.fix_mirrors.or(args.mirrors.clone());
    let output = Output::to(args.output.as_deref())?;
    let score = match &args.export {
        Some(export) => export::score(export, &args.files)?,
        None => assess(&args, &settings).await?,
    };
    let missed = score.missed(&args.gates);
    output.write(&match args.format {
        Format::Text => score.text(&missed),
        Format::Json => format!("{:#}\n", score.json(&missed)),
    })?;
    Ok(if missed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn assess(args: &Args, settings: &Settings) -> Result<Score> {
    let mut groups: IndexMap<Source, Vec<Case>> = IndexMap::new();
    for case in cases::read(&args.files)? {
        if args.ecosystems.is_empty() || args.ecosystems.contains(&case.ecosystem) {
            groups.entry(case.source.clone()).or_default().push(case);
        }
    }
    ensure!(!groups.is_empty(), "there is no case to score; check the files and --ecosystem");
    let services = wiring::services_without_records(settings).await?;
    let targets = Targets::new(settings, services, args.mirrors.clone())?;

    let mut score = Score::default();
    for (source, cases) in groups {
        let progress = Progress::start();
        progress.status()(format!("Opening the target of {}", cases[0].id));
        let opened = match targets.open(source).await {
            Ok(target) => {
                let stages = scan::stages(target.services.clone(), settings, args.no_llm)?;
                let pinned = stages.pinned_to(&target.question).await;
                pinned.map(|stages| (target, stages)).map_err(Into::into)
            }
            Err(error) => Err(error),
        };
        let (target, stages) = match opened {
            Ok(opened) => opened,
            Err(error) => {
                cases.iter().for_each(|case| score.unavailable(case, &error));
                continue;
            }
        };
        let ids = cases.iter().map(|case| case.vuln_id.clone()).collect();
        match scan::assess_all(stages, &target.question, ids, &progress).await {
            Ok(all) => cases.iter().zip(&all).for_each(|(case, it)| score.assessed(case, it)),
            Err(error) => cases.iter().for_each(|case| score.failed(case, &error)),
        }
    }
    Ok(score)
}
