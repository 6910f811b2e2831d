//! The model's part of four stages: which questions are asked, and when.
//!
//! A model is asked only about copies that the static evidence leaves open, or about the one with
//! a resolved path. What its answers may change is the business of `domain::verdict`.

mod addresses;
mod answers;
mod brief;
mod functions;
mod library;
mod outside;
mod reader;
mod research;
mod session;

use std::path::PathBuf;
use std::sync::Arc;

use domain::code::Reach;
use domain::review::{Opinion, Review, Stance, Topic};
use domain::verdict::{Proposal, Rule, decide};
use domain::{Advisory, Evidence};
use jobs::Outputs;
use llm::Models;
use llm::prompts::Bundle;
use serde::{Deserialize, Serialize};

use self::answers::{Explanation, FollowUpAnswer, Judgement, RelevanceOpinion};
use self::outside::Outside;
pub(super) use self::reader::Reader;
use self::session::Session;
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

/// The model switch, and what a model may look up.
#[derive(Clone)]
pub struct Reviewer {
    pub(super) models: Models,
    outside: Arc<Outside>,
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
        Ok(Self { outside: Arc::new(Outside::new(models.config(), clones_dir)?), models })
    }
}

/// The parts that the stages have stored so far.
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

/// A stage that is nothing but review.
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
    let copies = subjects(&session.evidence);
    match stage {
        Stage::LlmAnalyzeCode => analyze(&mut session, &copies).await?,
        Stage::LlmDeepAnalyze => deepen(&mut session, &copies).await?,
        Stage::CheckTransitivePaths => trace(&mut session, &copies).await?,
        _ => conclude(&mut session).await?,
    }
    Ok(session.part)
}

/// The copies to ask about, the worst first. Earlier answers do not change the list.
fn subjects(evidence: &Evidence) -> Vec<usize> {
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
    brief::search(evidence, copy).is_some_and(|code| code.reach != Reach::NoPath)
}

async fn analyze(session: &mut Session, copies: &[usize]) -> Result<()> {
    let Some(&first) = copies.first() else { return Ok(()) };
    let prompt = session.brief(move |brief| brief.relevance(first)).await;
    let asked = session.ask::<RelevanceOpinion>(
        Topic::Relevance,
        None,
        Bundle::AdvisoryRelevance,
        prompt,
        None,
    );
    if let Some((answer, _)) = asked.await? {
        session.note_words(Topic::Relevance, answer.stance(), answer.reason);
    }
    for &copy in copies {
        if is_open(&session.evidence, copy) {
            functions::choose(session, copy).await?;
        }
        // With no path to an indirect copy, the chains are all there is to look at.
        let is_direct = session.evidence.copies()[copy].direct;
        if is_open(&session.evidence, copy) && (is_direct || has_path(&session.evidence, copy)) {
            judge(session, Topic::Reachability, Bundle::CodeReachability, copy).await?;
        }
    }
    Ok(())
}

async fn deepen(session: &mut Session, copies: &[usize]) -> Result<()> {
    for &copy in copies {
        if has_path(&session.evidence, copy)
            && Proposal::of(&session.evidence.review, copy).is_none()
        {
            judge(session, Topic::Exploitability, Bundle::DeepAnalysis, copy).await?;
        }
    }
    Ok(())
}

async fn trace(session: &mut Session, copies: &[usize]) -> Result<()> {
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
    let prompt = session.brief(move |brief| brief.code(topic, copy)).await;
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
        let prompt = session.brief(|brief| brief.follow_up()).await;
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
        let prompt = session.brief(|brief| brief.wording()).await;
        let asked = session.ask::<Explanation>(Topic::Wording, None, Bundle::Verdict, prompt, None);
        match asked.await? {
            Some((answer, _))
                if answer.verdict == decide(&session.evidence).verdict().to_string() =>
            {
                session.note_words(Topic::Wording, Stance::Unsure, answer.explanation);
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
