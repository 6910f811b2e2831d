//! From a code base and a choice of advisories to its work list.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use domain::Question;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use packages::sbom::Sbom;
use pipeline::worker::{Stage, run_once};
use pipeline::{Services, Stages};
use triage::Assessment;
use triage::{Alert, Checked, Scope, Triage};

use super::decision_files;
use crate::local::{AdvisoryOptions, Progress, Target};
use crate::settings::{Env, Settings};
use crate::wiring;

/// Assessments mostly wait for downloads or share one index, so a few at once is enough.
const PARALLEL: usize = 4;

#[derive(clap::Args)]
pub struct Inputs {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    advisories: AdvisoryOptions,
    /// The team's own verdicts [default: .agentyzer-decisions.yaml in the scanned folder]
    #[arg(long, value_name = "FILE")]
    decisions: Option<PathBuf>,
    /// Read no decisions file, as for code that is not yours
    #[arg(long, conflicts_with = "decisions")]
    no_decisions: bool,
    /// Also check the version in every tag and release branch
    #[arg(long)]
    releases: bool,
    /// Use no model
    #[arg(long)]
    no_llm: bool,
}

pub enum Subject {
    /// Every advisory that matches an installed version.
    Project,
    Ids(Vec<String>),
    /// Who raised them, and the alerts.
    Alerts(String, Vec<Alert>),
}

impl Inputs {
    pub fn is_offline(&self) -> bool {
        self.target.offline
    }

    pub async fn triage(&self, subject: Subject, mut settings: Settings) -> Result<Triage> {
        self.advisories.apply(&mut settings);
        settings.offline |= self.target.offline;
        let found = || self.target.file(decision_files::DECISIONS).filter(|_| !self.no_decisions);
        let decisions = self.decisions.clone().or_else(found);
        let decisions = decisions.as_deref().map(decision_files::decisions).transpose()?;
        let progress = Progress::start();
        let mut sboms = self.target.sboms()?;
        let (mut services, mut question) = self.target.prepare(settings.clone()).await?;
        question.working_tree_only = !self.releases;
        if !matches!(subject, Subject::Ids(_)) {
            services.advisories = services.advisories.osv_only();
        }
        // A scanner may have seen a build that holds more than the source shows.
        if let Subject::Alerts(label, alerts) = &subject {
            let purls = alerts.iter().filter_map(|it| Some((it.purl.as_deref()?, &*it.name)));
            sboms.push(Sbom::of_purls(label, purls));
        }
        let now = Timestamp::now();
        let notes = services.advisories.age(now);
        progress.doing("Opening the source");
        let stages = stages(services, &settings, self.no_llm)?;
        let stages = stages.with_sboms(&sboms).pinned_to(&question).await?;

        let (ids, scope) = match subject {
            Subject::Ids(ids) => (ids, Scope::Named),
            Subject::Alerts(_, alerts) => {
                let ids: BTreeSet<String> = alerts.iter().map(|alert| alert.id.clone()).collect();
                (ids.into_iter().collect(), Scope::Reported(alerts))
            }
            Subject::Project => {
                progress.doing("Matching the installed packages against advisories");
                let survey = stages.survey(&question).await?;
                let checked = Checked { packages: survey.packages, gaps: survey.gaps };
                (survey.ids.iter().map(ToString::to_string).collect(), Scope::Surveyed(checked))
            }
        };
        let assessments = assess_all(stages, &question, ids, &progress).await?;
        let mut triage = Triage::new(&question.component, assessments, scope);
        triage.notes = notes;
        if let Some(decisions) = &decisions {
            triage.decide(decisions, now.to_zoned(TimeZone::UTC).date());
        }
        Ok(triage)
    }
}

/// A scan keeps no records, so only the environment picks its model.
pub fn stages(services: Services, settings: &Settings, no_llm: bool) -> Result<Stages> {
    let stages = Stages::new(services);
    if no_llm {
        return Ok(stages);
    }
    // The default `config` may be the scanned project's, whose text must not become instructions.
    let named = Env::of_process().path("AGENTYZER_CONFIG_DIR");
    let (models, reviewer) =
        wiring::review(settings, named.as_deref(), None, store::Stores::throwaway()?.records)?;
    Ok(if models.config().environment.is_some() { stages.reviewed_by(reviewer) } else { stages })
}

/// In the order of `ids`.
pub async fn assess_all(
    stages: Stages,
    question: &Question,
    ids: Vec<String>,
    progress: &Progress,
) -> Result<Vec<Assessment>> {
    progress.count_to(ids.len());
    stages.report_to(progress.status());
    let stages = Arc::new(stages.without_results());
    let assess = async |(place, id): (usize, String)| {
        let question = Question { vuln_id: Some(id.clone()), ..question.clone() };
        let (status, label) = (progress.status(), id.clone());
        let show = move |stage: Stage| status(format!("{label}: {}", stage.activity()));
        let finished = run_once(stages.clone(), question.clone(), show).await;
        let outputs = finished.with_context(|| format!("cannot assess {id}"))?.outputs;
        progress.advance();
        anyhow::Ok((place, pipeline::assessment(question, &outputs)?))
    };
    let running = stream::iter(ids.into_iter().enumerate()).map(assess).buffer_unordered(PARALLEL);
    let mut assessed: Vec<(usize, Assessment)> = running.try_collect().await?;
    assessed.sort_by_key(|(place, _)| *place);
    Ok(assessed.into_iter().map(|(_, assessment)| assessment).collect())
}
