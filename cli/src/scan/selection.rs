//! The options that choose which alerts are shown, and which fail the scan.

use domain::Verdict;
use domain::advisory::Severity;
use triage::{Filter, Gate};

#[derive(clap::Args)]
pub struct FilterOptions {
    /// Only alerts with one of these verdicts, like affected,probably-affected
    #[arg(long = "verdict", value_name = "VERDICT", value_delimiter = ',', value_parser = verdict)]
    verdicts: Vec<Verdict>,
    /// Only the alerts of this package; may be repeated
    #[arg(long = "package", value_name = "NAME[@VERSION]", value_delimiter = ',')]
    packages: Vec<String>,
    /// Only alerts of at least this severity, or with no score: low, medium, high or critical
    #[arg(long, value_parser = severity)]
    severity: Option<Severity>,
}

/// An alert fails the scan if it meets all the options that are given.
#[derive(clap::Args)]
pub struct GateOptions {
    /// Exit with 1 at this verdict or a worse one: affected, probably-affected or inconclusive
    #[arg(long, value_name = "VERDICT", value_parser = failing_verdict)]
    fail_on: Option<Verdict>,
    /// Exit with 1 only for alerts of at least this severity, or with no score
    #[arg(long, value_name = "SEVERITY", value_parser = severity)]
    fail_on_severity: Option<Severity>,
    /// Exit with 1 only for flaws that are known to be exploited; needs `db update`
    #[arg(long)]
    fail_on_exploited: bool,
    /// Exit with 1 only for flaws that have a fixed release
    #[arg(long)]
    fail_on_fixable: bool,
}

impl FilterOptions {
    pub fn filter(self) -> Filter {
        Filter { verdicts: self.verdicts, packages: self.packages, severity: self.severity }
    }
}

impl GateOptions {
    pub fn gate(&self) -> Option<Gate> {
        let (only_exploited, only_fixable) = (self.fail_on_exploited, self.fail_on_fixable);
        let is_set = self.fail_on.is_some()
            || self.fail_on_severity.is_some()
            || only_exploited
            || only_fixable;
        let verdict = self.fail_on.unwrap_or(Verdict::Inconclusive);
        is_set.then_some(Gate {
            verdict,
            severity: self.fail_on_severity,
            only_exploited,
            only_fixable,
        })
    }
}

/// Takes a verdict as results print it, too.
fn verdict(typed: &str) -> Result<Verdict, &'static str> {
    let typed = typed.trim().replace(['-', '_'], " ");
    let found = Verdict::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(&typed));
    found.ok_or("give affected, probably-affected, inconclusive or not-affected")
}

fn failing_verdict(typed: &str) -> Result<Verdict, &'static str> {
    let found = verdict(typed).ok().filter(|it| *it != Verdict::NotAffected);
    found.ok_or("give affected, probably-affected or inconclusive")
}

fn severity(typed: &str) -> Result<Severity, &'static str> {
    let all = [Severity::Low, Severity::Medium, Severity::High, Severity::Critical];
    all.into_iter()
        .find(|it| it.name().eq_ignore_ascii_case(typed.trim()))
        .ok_or("give low, medium, high or critical")
}
