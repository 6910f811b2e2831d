//! A model's review in words. What the model wrote is always marked as its own.

use domain::review::{Claim, Dropped, Justification, Opinion, Stance, Topic};
use domain::verdict::{Finding, Proposal, Rule};

use super::{at_most, listing, sentence};
use domain::untrusted::{clip, name, printable, prose};
use triage::Assessment;

const MAX_CLAIMS: usize = 8;

pub(crate) fn proposal<'a>(assessment: &'a Assessment, finding: &Finding) -> Option<Proposal<'a>> {
    Proposal::of(&assessment.evidence.review, finding.copy?)
}

/// What part a model had in the verdict.
pub(crate) fn part(assessment: &Assessment) -> String {
    let review = &assessment.evidence.review;
    let model = review.model.as_ref().map(name).unwrap_or_default();
    let answered = !(review.opinions.is_empty() && review.choices.is_empty());
    match (assessment.rule(), review.failures.first()) {
        (Rule::ModelConfirmed | Rule::ModelCleared | Rule::ModelDisputed, _) => {
            format!("The verdict rests on the review by {model}, checked against the source.")
        }
        _ if answered => format!("The review by {model} did not change the static verdict."),
        (_, Some(failure)) => format!(
            "The model review failed ({}); the verdict rests on static evidence.",
            prose(&failure.cause)
        ),
        _ => "No model review ran; the verdict rests on static evidence.".to_owned(),
    }
}

/// Why the model would clear a copy, as a clause.
pub(crate) fn why_cleared(proposal: Proposal) -> String {
    match proposal {
        Proposal::Argued(_, why) => justification(why).to_owned(),
        Proposal::Unreached(choice) => {
            format!(
                "no path leads to {}, which it takes for the flaw",
                listing(&choice.functions, 3)
            )
        }
    }
}

fn justification(why: Justification) -> &'static str {
    match why {
        Justification::CodeNotReachable => "the vulnerable code does not run",
        Justification::RequiresConfiguration => "the flaw needs a configuration that is not used",
        Justification::RequiresEnvironment => "the flaw needs another environment",
        Justification::ProtectedByMitigatingControl => "a guard keeps an attacker from the flaw",
    }
}

pub(crate) fn topic(topic: Topic) -> &'static str {
    match topic {
        Topic::Relevance => "relevance",
        Topic::Functions => "vulnerable functions",
        Topic::Reachability => "reachability",
        Topic::Exploitability => "exploitability",
        Topic::Transitive => "transitive path",
        Topic::Wording => "wording",
        Topic::FollowUp => "follow-up",
    }
}

pub(crate) fn dropped(why: Dropped) -> &'static str {
    match why {
        Dropped::NoSuchFile => "there is no such file",
        Dropped::NoSuchLine => "the file has no such line",
        Dropped::NotQuoted => "the source does not say that there",
        Dropped::TooShort => "the quotation is too short to check",
        Dropped::NotShipped => "the file is not part of the project's shipped code",
        Dropped::Comment => "it quotes a comment",
    }
}

fn claim(claim: &Claim) -> String {
    let within = claim.package.as_ref().map(|p| format!(" in {}", name(p))).unwrap_or_default();
    let place = format!("{}:{}{within}", name(&claim.file), claim.line);
    match claim.dropped {
        None => format!("{place}: {} ({})", name(&claim.quote), name(&claim.statement)),
        Some(why) => format!("Dropped a claim about {place}: {}", dropped(why)),
    }
}

/// The opinion, then its claims.
fn opinion(opinion: &Opinion) -> Vec<String> {
    let stance = match opinion.stance {
        Stance::Applies => "the flaw applies",
        Stance::DoesNotApply(_) if opinion.topic == Topic::Relevance => "the flaw does not apply",
        Stance::DoesNotApply(why) => justification(why),
        Stance::Unsure => "unsure",
    };
    let weight = match opinion.stance {
        _ if opinion.copy.is_none() => " (an opinion only)",
        Stance::Unsure => "",
        _ if opinion.counts() => "",
        _ => " (not counted: its citations do not carry it)",
    };
    let (topic, words) = (topic(opinion.topic), prose(&opinion.summary));
    let heading = format!("On {topic}: {stance}{weight}. In its words: {words}");
    [heading].into_iter().chain(at_most(MAX_CLAIMS, opinion.claims.iter().map(claim))).collect()
}

/// All that the model said, or failed to say, on these topics.
pub(crate) fn lines(assessment: &Assessment, topics: &[Topic]) -> Vec<String> {
    let review = &assessment.evidence.review;
    let choices = review.choices.iter().filter(|_| topics.contains(&Topic::Functions));
    let choices = choices.map(|choice| {
        let (functions, words) = (listing(&choice.functions, 5), prose(&choice.summary));
        format!("On vulnerable functions: it chose {functions}. In its words: {words}")
    });
    let opinions = review.opinions.iter().filter(|opinion| topics.contains(&opinion.topic));
    choices.chain(opinions.flat_map(opinion)).chain(failures(assessment, topics)).collect()
}

pub(crate) fn failures(assessment: &Assessment, topics: &[Topic]) -> Vec<String> {
    let failures = assessment.evidence.review.failures.iter();
    (failures.filter(|failure| topics.contains(&failure.topic)))
        .map(|f| sentence(&format!("no answer on {}: {}", topic(f.topic), prose(&f.cause))))
        .collect()
}

/// The lines that a person is shown. An answer to a follow-up has a place of its own.
pub(crate) fn overview(assessment: &Assessment) -> Vec<String> {
    use Topic::*;
    let mut all = lines(assessment, &[Functions, Reachability, Exploitability, Transitive]);
    let mut relevance = assessment.evidence.review.on(Relevance);
    all.extend(
        relevance
            .find(|o| matches!(o.stance, Stance::DoesNotApply(_)))
            .into_iter()
            .flat_map(opinion),
    );
    all.extend(said(assessment, Wording).map(|words| format!("Its summary, unchecked: {words}")));
    all.extend(failures(assessment, &[Relevance, Wording, FollowUp]));
    at_most(30, all)
}

/// The model's free text on a topic.
pub(crate) fn said(assessment: &Assessment, topic: Topic) -> Option<String> {
    let opinion = assessment.evidence.review.on(topic).next()?;
    Some(printable(&clip(&opinion.summary, 3000)))
}

/// The answer to a follow-up question, then its claims.
pub(crate) fn answer(assessment: &Assessment) -> Vec<String> {
    let claims = assessment.evidence.review.on(Topic::FollowUp).flat_map(|answer| &answer.claims);
    let claims = at_most(MAX_CLAIMS, claims.map(claim));
    said(assessment, Topic::FollowUp).into_iter().chain(claims).collect()
}
