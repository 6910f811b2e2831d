//! Outcomes, their tally, and the gates on it.

use std::collections::BTreeMap;

use domain::Verdict;
use domain::evidence::Obstacle;
use domain::untrusted::printable;
use domain::verdict::Rule;
use findings::types::RetestResult;
use report::{Reason, dtvp};
use serde::Serialize;
use serde_json::{Value, json};
use triage::Assessment;

use super::cases::{Case, Truth};

/// A false clear or an error fails a run whatever these say.
#[derive(clap::Args)]
pub struct Gates {
    /// Fail below this share of correct verdicts
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    min_correct: u8,
    /// Fail if less than this share of the harmless alerts that are in range is cleared
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    min_noise_removed: u8,
    /// Fail above this many wrong Affected verdicts
    #[arg(long, value_name = "N")]
    max_false_alarms: Option<usize>,
    /// Fail if a target cannot be had
    #[arg(long)]
    require_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Correct,
    Inconclusive,
    FalseAlarm,
    FalseClear,
    Error,
    Unavailable,
}

const COLUMNS: [(Outcome, &str); 6] = [
    (Outcome::Correct, "correct"),
    (Outcome::Inconclusive, "inconclusive"),
    (Outcome::FalseAlarm, "false alarm"),
    (Outcome::FalseClear, "false clear"),
    (Outcome::Error, "error"),
    (Outcome::Unavailable, "unavailable"),
];

#[derive(Default)]
pub struct Score {
    rows: Vec<Row>,
    model: Option<Usage>,
}

#[derive(Serialize)]
struct Row {
    id: String,
    ecosystem: String,
    truth: Truth,
    is_noise: bool,
    outcome: Outcome,
    verdict: Option<dtvp::Verdict>,
    why: String,
}

#[derive(Default, Serialize)]
struct Usage {
    name: String,
    calls: usize,
    /// Their tokens are in neither sum.
    calls_without_usage: usize,
    failures: usize,
    prompt_tokens: u64,
    completion_tokens: u64,
    proposals: usize,
    /// Each would be a false clear if the model were trusted.
    wrong_proposals: usize,
}

impl Score {
    pub fn assessed(&mut self, case: &Case, assessment: &Assessment) {
        let (verdict, rule) = (assessment.verdict(), &assessment.decision.deciding.rule);
        let outcome = match rule {
            // Nothing was analysed, so this must not pass for an accepted Inconclusive.
            Rule::Unassessable(Obstacle::AdvisoryNotFound | Obstacle::Blocked(_)) => Outcome::Error,
            _ => judge(case.truth, case.accept.as_deref(), verdict),
        };
        self.add(case, outcome, Some(verdict), format!("{verdict}. {}", assessment.reason()));

        let review = &assessment.evidence.review;
        let Some(name) = &review.model else { return };
        let model =
            self.model.get_or_insert_with(|| Usage { name: name.clone(), ..Usage::default() });
        model.calls += review.turns.len();
        model.failures += review.failures.len();
        for usage in review.turns.iter().map(|turn| turn.usage.as_ref()) {
            model.calls_without_usage += usize::from(usage.is_none());
            model.prompt_tokens += usage.map_or(0, |usage| usage.prompt_tokens);
            model.completion_tokens += usage.map_or(0, |usage| usage.completion_tokens);
        }
        if *rule == Rule::ModelProposal {
            model.proposals += 1;
            model.wrong_proposals += usize::from(case.truth == Truth::Affected);
        }
    }

    /// A finding of an export, which is tallied under its report.
    pub fn retested(
        &mut self,
        id: &str,
        report: &str,
        truth: Truth,
        result: Result<&RetestResult, &str>,
    ) {
        let verdict = result.ok().map(|it| Verdict::from(it.verdict));
        self.rows.push(Row {
            id: id.to_owned(),
            ecosystem: report.to_owned(),
            truth,
            is_noise: truth == Truth::NotAffected,
            outcome: verdict.map_or(Outcome::Unavailable, |verdict| judge(truth, None, verdict)),
            verdict: verdict.map(Into::into),
            why: result.map_or_else(str::to_owned, |it| format!("{}. {}", it.verdict, it.reason)),
        });
    }

    pub fn failed(&mut self, case: &Case, error: &anyhow::Error) {
        self.add(case, Outcome::Error, None, format!("{error:#}"));
    }

    pub fn unavailable(&mut self, case: &Case, error: &anyhow::Error) {
        self.add(case, Outcome::Unavailable, None, format!("{error:#}"));
    }

    fn add(&mut self, case: &Case, outcome: Outcome, verdict: Option<Verdict>, why: String) {
        self.rows.push(Row {
            id: case.id.clone(),
            ecosystem: case.ecosystem.to_string(),
            truth: case.truth,
            is_noise: case.is_noise(),
            outcome,
            verdict: verdict.map(Into::into),
            why,
        });
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.rows.iter().filter(|row| row.outcome == outcome).count()
    }

    /// How many of the scored rows of some kind are correct, and how many there are.
    fn share(&self, counts: fn(&Row) -> bool) -> (usize, usize) {
        let scored =
            || self.rows.iter().filter(|it| it.outcome != Outcome::Unavailable && counts(it));
        (scored().filter(|row| row.outcome == Outcome::Correct).count(), scored().count())
    }

    fn by_ecosystem(&self) -> BTreeMap<&str, BTreeMap<Outcome, usize>> {
        let mut table = BTreeMap::new();
        for row in &self.rows {
            let zeros = || BTreeMap::from(COLUMNS.map(|(outcome, _)| (outcome, 0)));
            *table.entry(&*row.ecosystem).or_insert_with(zeros).entry(row.outcome).or_default() +=
                1;
        }
        table
    }

    /// The gates that do not hold.
    pub fn missed(&self, gates: &Gates) -> Vec<&'static str> {
        let below = |(part, whole): (usize, usize), least: u8| {
            part * 100 < usize::from(least) * whole.max(1)
        };
        let (all, alarms) = (self.share(|_| true), self.count(Outcome::FalseAlarm));
        let checks = [
            (self.count(Outcome::FalseClear) > 0, "an affected project was cleared"),
            (self.count(Outcome::Error) > 0, "a case could not be assessed"),
            (all.1 == 0, "no target could be had"),
            (gates.require_all && self.count(Outcome::Unavailable) > 0, "--require-all"),
            (below(all, gates.min_correct), "--min-correct"),
            (below(self.share(|row| row.is_noise), gates.min_noise_removed), "--min-noise-removed"),
            (gates.max_false_alarms.is_some_and(|most| alarms > most), "--max-false-alarms"),
        ];
        checks.into_iter().filter_map(|(is_missed, gate)| is_missed.then_some(gate)).collect()
    }

    pub fn text(&self, missed: &[&str]) -> String {
        let mut lines = Vec::new();
        for (outcome, name) in &COLUMNS[1..] {
            let rows = self.rows.iter().filter(|row| row.outcome == *outcome);
            lines.extend(rows.map(|row| printable(&format!("{name}: {}: {}", row.id, row.why))));
        }
        lines.extend((!lines.is_empty()).then(String::new));
        let line = |label: &str, cells: [String; 6]| {
            format!("{:12}{}", printable(label), cells.map(|cell| format!("{cell:>14}")).concat())
        };
        lines.push(line("", COLUMNS.map(|(_, name)| name.to_owned())));
        for (ecosystem, counts) in self.by_ecosystem() {
            lines.push(line(ecosystem, COLUMNS.map(|(outcome, _)| counts[&outcome].to_string())));
        }
        lines.push(line("All", COLUMNS.map(|(outcome, _)| self.count(outcome).to_string())));
        let [correct, removed] = [self.share(|_| true), self.share(|row| row.is_noise)]
            .map(|(part, whole)| format!("{part} of {whole} ({}%)", part * 100 / whole.max(1)));
        lines.push(format!("\nCorrect: {correct}. Noise removed: {removed}."));
        lines.push(
            self.model.as_ref().map_or_else(|| "No model was asked.".into(), Usage::describe),
        );
        lines.extend((!missed.is_empty()).then(|| format!("Failed: {}.", missed.join("; "))));
        lines.join("\n") + "\n"
    }

    pub fn json(&self, missed: &[&str]) -> Value {
        json!({
            "passed": missed.is_empty(),
            "missed": missed,
            "ecosystems": self.by_ecosystem(),
            "model": self.model,
            "cases": self.rows,
        })
    }
}

impl Usage {
    fn describe(&self) -> String {
        let Self { calls, calls_without_usage, failures, proposals, wrong_proposals, .. } = self;
        format!(
            "Model {}: {calls} calls, {failures} failed questions; {} prompt and {} completion \
             tokens, and {calls_without_usage} calls that reported none; {proposals} proposed \
             clearings, {wrong_proposals} of them wrong.",
            printable(&self.name),
            self.prompt_tokens,
            self.completion_tokens
        )
    }
}

fn judge(truth: Truth, accept: Option<&[dtvp::Verdict]>, verdict: Verdict) -> Outcome {
    match (verdict, truth, accept) {
        (Verdict::NotAffected, Truth::Affected, _) => Outcome::FalseClear,
        (Verdict::NotAffected, Truth::NotAffected, _) => Outcome::Correct,
        (_, _, Some(accept)) if accept.contains(&verdict.into()) => Outcome::Correct,
        (Verdict::Affected, Truth::NotAffected, _) => Outcome::FalseAlarm,
        (Verdict::Affected, Truth::Affected, None) => Outcome::Correct,
        _ => Outcome::Inconclusive,
    }
}
