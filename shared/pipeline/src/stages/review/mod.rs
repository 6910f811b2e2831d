//! The model's part of four stages: which questions are asked, and when.
//!
//! A model is asked only about copies that the static evidence leaves undecided, or about the one
//! with a resolved path. An analyst's guidance or follow-up question also has it look again at a
//! copy that the search cleared. `domain::verdict` decides what its answers may change.

mod allowed_urls;
mod answers;
mod citable_files;
mod file_set;
mod functions;
mod prompts;
mod retest_tools;
mod session;
mod tools;
mod web_tools;

use std::path::PathBuf;
use std::sync::Arc;

use domain::code::Reach;
use domain::review::{Opinion, Review, Stance, Topic};
use domain::verdict::{Proposal, Rule, decide};
use domain::{Advisory, Evidence, Question};
use jobs::Outputs;
use llm::Models;
use llm::prompts::Bundle;
use serde::{Deserialize, Serialize};

use self::answers::{Explanation, FollowUpAnswer, Judgement, RelevanceOpinion};
pub(crate) use self::retest_tools::RetestTools;
use self::session::Session;
use self::web_tools::WebTools;
use super::step::{Result, Step, output};
use crate::worker::{LogLine, Stage};

/// Further copies keep their static verdict.
const MAX_COPIES: usize = 3;
const STAGES: [Stage; 4] = [
    Stage::LlmAnalyzeCode,
    Stage::LlmDeepAnalyze,
    Stage::CheckTransitivePaths,
    Stage::AggregateVerdict,
];

/// The model to use, and the web tools that it may call.
#[derive(Clone)]
pub struct Reviewer {
    pub(crate) models: Models,
    web_tools: Arc<WebTools>,
}

/// A stage's own output, with its part of the review beside it.
#[derive(Serialize, Deserialize)]
pub(super) struct Reviewed<T> {
    #[serde(flatten)]
    pub output: T,
    #[serde(default)]
    pub review: Review,
}

impl Reviewer {
    /// Repositories that a model asks for are cloned below `clones_dir`.
    pub fn new(models: Models, clones_dir: PathBuf) -> reqwest::Result<Self> {
        Ok(Self { web_tools: Arc::new(WebTools::new(models.config(), clones_dir)?), models })
    }
}

/// Combines the parts of the review that the stages have stored so far.
pub(super) fn joined(outputs: &Outputs) -> jobs::Result<Review> {
    /// Reading a [`Reviewed`] would copy the stage's own output too.
    #[derive(Deserialize)]
    struct Part {
        #[serde(default)]
        review: Review,
    }
    let mut review = Review::default();
    for stage in STAGES {
        if let Some(Some(part)) = outputs.get::<Option<Part>>(stage)? {
            review.join(part.review);
        }
    }
    Ok(review)
}

/// A stage whose only output is its part of the review.
pub(super) async fn model_stage(step: Step, stage: Stage) -> Result {
    let review = part(&step, stage).await?;
    let mut logs = logs(&review);
    if review.model.is_none() {
        logs.push(LogLine::info(format!("{} skipped: no model was asked", stage.title())));
    }
    output(&Reviewed { output: (), review }, logs)
}

pub(super) fn logs(review: &Review) -> Vec<LogLine> {
    let failures = review.failures.iter();
    failures
        .map(|failure| LogLine::warning(format!("No answer from the model: {}", failure.cause)))
        .collect()
}

/// Empty when there is no model, or nothing to ask.
pub(super) async fn part(step: &Step, stage: Stage) -> Result<Review> {
    let Some(mut session) = Session::open(step).await? else { return Ok(Review::default()) };
    let copies = copies_to_review(&session.evidence);
    match stage {
        Stage::LlmAnalyzeCode => {
            check_reachability(&mut session, &copies).await?;
            check_clearings(&mut session).await?;
        }
        Stage::LlmDeepAnalyze => check_exploitability(&mut session, &copies).await?,
        Stage::CheckTransitivePaths => check_transitive(&mut session, &copies).await?,
        _ => conclude(&mut session).await?,
    }
    Ok(session.part)
}

/// The copies to ask about, the worst first. Earlier answers do not change the list.
fn copies_to_review(evidence: &Evidence) -> Vec<usize> {
    if evidence.lookup.advisory.as_ref().is_none_or(Advisory::is_malicious) {
        return Vec::new();
    }
    let decision = decide(&Evidence { review: Review::default(), ..evidence.clone() });
    if decision.deciding.rule == Rule::ResolvedPath {
        return decision.deciding.copy.into_iter().collect();
    }
    let open = decision.findings().filter(|finding| finding.rule.is_open());
    open.filter_map(|finding| finding.copy).take(MAX_COPIES).collect()
}

/// Whether neither the search nor an earlier answer has settled the copy.
fn is_open(evidence: &Evidence, copy: usize) -> bool {
    decide(evidence).findings().any(|finding| finding.copy == Some(copy) && finding.rule.is_open())
}

fn has_path(evidence: &Evidence, copy: usize) -> bool {
    citable_files::search(evidence, copy).is_some_and(|code| code.reach != Reach::NoPath)
}

async fn check_reachability(session: &mut Session, copies: &[usize]) -> Result<()> {
    let Some(&first) = copies.first() else { return Ok(()) };
    let prompt = session.build_prompt(move |context| context.relevance(first)).await;
    let asked = session.ask::<RelevanceOpinion>(
        Topic::Relevance,
        None,
        Bundle::AdvisoryRelevance,
        prompt,
        None,
    );
    if let Some((answer, _)) = asked.await? {
        session.note_remark(Topic::Relevance, answer.stance(), answer.reason);
    }
    for &copy in copies {
        if is_open(&session.evidence, copy) {
            functions::choose(session, copy).await?;
        }
        // An indirect copy without a call path is left to `check_transitive`.
        let is_direct = session.evidence.copies()[copy].direct;
        if is_open(&session.evidence, copy) && (is_direct || has_path(&session.evidence, copy)) {
            judge(session, Topic::Reachability, Bundle::CodeReachability, copy).await?;
        }
    }
    Ok(())
}

async fn check_clearings(session: &mut Session) -> Result<()> {
    let Question { guidance, follow_up, .. } = &*session.step.question;
    let is_asked = follow_up.is_some() || guidance.as_ref().is_some_and(|it| !it.trim().is_empty());
    if !is_asked {
        return Ok(());
    }
    let decision = decide(&Evidence { review: Review::default(), ..session.evidence.clone() });
    if decision.permits_exclusion() {
        let cleared = decision.findings().filter(|finding| finding.rule.is_cleared_by_search());
        for copy in cleared.filter_map(|finding| finding.copy).take(MAX_COPIES) {
            judge(session, Topic::Reachability, Bundle::CodeReachability, copy).await?;
        }
    }
    Ok(())
}

async fn check_exploitability(session: &mut Session, copies: &[usize]) -> Result<()> {
    for &copy in copies {
        if has_path(&session.evidence, copy)
            && Proposal::of(&session.evidence.review, copy).is_none()
        {
            judge(session, Topic::Exploitability, Bundle::DeepAnalysis, copy).await?;
        }
    }
    Ok(())
}

async fn check_transitive(session: &mut Session, copies: &[usize]) -> Result<()> {
    for &copy in copies {
        if !session.evidence.copies()[copy].direct && is_open(&session.evidence, copy) {
            judge(session, Topic::Transitive, Bundle::TransitiveAnalysis, copy).await?;
        }
    }
    Ok(())
}

async fn judge(session: &mut Session, topic: Topic, bundle: Bundle, copy: usize) -> Result<()> {
    if session.has_outage() {
        return Ok(());
    }
    let prompt = session.build_prompt(move |context| context.code(topic, copy)).await;
    let tools = session.research(Some(copy)).await?;
    if let Some((answer, shortened)) =
        session.ask::<Judgement>(topic, Some(copy), bundle, prompt, Some(&tools)).await?
    {
        let stance = answer.stance();
        let claims = tools.check(answer.claims, true).await;
        session.note(Opinion {
            topic,
            copy: Some(copy),
            stance,
            summary: answer.reason,
            claims,
            shortened,
        });
    }
    Ok(())
}

async fn conclude(session: &mut Session) -> Result<()> {
    if session.step.question.follow_up.is_some() {
        let prompt = session.build_prompt(|context| context.follow_up()).await;
        let tools = session.research(decide(&session.evidence).deciding.copy).await?;
        let topic = Topic::FollowUp;
        let asked =
            session.ask::<FollowUpAnswer>(topic, None, Bundle::FollowUp, prompt, Some(&tools));
        if let Some((answer, shortened)) = asked.await? {
            let claims = tools.check(answer.claims, false).await;
            let (stance, summary) = (Stance::Unsure, answer.answer);
            session.note(Opinion { topic, copy: None, stance, summary, claims, shortened });
        }
    } else if !session.evidence.review.opinions.is_empty() {
        let prompt = session.build_prompt(|context| context.wording()).await;
        let asked = session.ask::<Explanation>(Topic::Wording, None, Bundle::Verdict, prompt, None);
        match asked.await? {
            Some((answer, _))
                if answer.verdict == decide(&session.evidence).verdict().to_string() =>
            {
                session.note_remark(Topic::Wording, Stance::Unsure, answer.explanation);
            }
            Some(_) => session.fail(
                Topic::Wording,
                "it explained another verdict, so its words are left out".into(),
                false,
            ),
            None => {}
        }
    }
    Ok(())
}
