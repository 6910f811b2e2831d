//! `agentyzer doctor`: tries each thing that a scan or a server depends on.

mod checks;

use std::fmt::Display;
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::{Result, ensure};

use crate::local::{AdvisoryOptions, Output};
use crate::settings::{Env, Settings};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    advisories: AdvisoryOptions,
    /// Use no network
    #[arg(long)]
    offline: bool,
}

/// The text of anything but a pass ends with the remedy.
struct Check {
    outcome: Outcome,
    subject: String,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Pass,
    /// Everything runs, but fewer findings can be decided.
    Warning,
    Failure,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut settings = Settings::read(&Env::of_process())?;
    args.advisories.apply(&mut settings);
    settings.offline |= args.offline;

    let output = Output::to(None)?;
    output.write(&format!("Agentyzer {}, build {}\n", api::VERSION, api::BUILD))?;
    let mut failures = 0;
    let mut show = |title: &str, checks: Vec<Check>| {
        failures += checks.iter().filter(|check| check.outcome == Outcome::Failure).count();
        let lines: String = checks.iter().map(Check::line).collect();
        output.write(&format!("\n{title}\n{lines}"))
    };
    show("Configuration", checks::configuration(&settings))?;
    let storage = checks::storage(&settings);
    show("Storage", storage.into_iter().chain(checks::damage(&settings).await).collect())?;
    show("Advisories", checks::advisories(&settings).await)?;
    show("Dependency source", checks::downloads(&settings).await?)?;
    show("Model", vec![checks::model(&settings).await])?;
    ensure!(failures == 0, "{failures} of the checks failed");
    Ok(ExitCode::SUCCESS)
}

impl Check {
    fn new(outcome: Outcome, subject: impl ToString, text: impl Display) -> Self {
        Self { outcome, subject: subject.to_string(), text: format!("{text:#}") }
    }

    /// A pass, or else the `bad` outcome.
    fn of(subject: impl ToString, bad: Outcome, tried: Result<impl Display, impl Display>) -> Self {
        match tried {
            Ok(text) => Self::new(Outcome::Pass, subject, text),
            Err(text) => Self::new(bad, subject, text),
        }
    }

    fn line(&self) -> String {
        let (word, colour) = match self.outcome {
            Outcome::Pass => ("ok", AnsiColor::Green),
            Outcome::Warning => ("warn", AnsiColor::Yellow),
            Outcome::Failure => ("FAIL", AnsiColor::Red),
        };
        let style = colour.on_default();
        format!("  {style}{word:4}{style:#}  {}: {}\n", self.subject, self.text)
    }
}
