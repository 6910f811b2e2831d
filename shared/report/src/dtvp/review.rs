//! A model's review and conversation, cut to fit DTVP's limits.

use domain::review::{self, Claim, Stance, Topic};
use domain::verdict::{self, Rule};

use super::text::{defuse, label, texts};
use super::{
    Citation, FunctionCall, Justification, Message, ModelReview, Opinion, Proposal, ReviewUsage,
    Text, ToolCall, Turn, TurnRequest, Usage,
};
use crate::wording::{self, sentence};
use domain::untrusted::{clip, prose};
use triage::Assessment;

const MAX_TURNS: usize = 60;
const MAX_MESSAGES: usize = 30;
const MAX_CALLS: usize = 8;
/// For the text of all messages together.
const MAX_CONVERSATION_BYTES: usize = 400_000;

pub(super) fn model_review(assessment: &Assessment) -> Option<ModelReview> {
    let review = &assessment.evidence.review;
    let sum = |count: fn(&review::Usage) -> u64| {
        review.turns.iter().flat_map(|turn| &turn.usage).map(count).fold(0, u64::saturating_add)
    };
    let reported = usage(review::Usage {
        prompt_tokens: sum(|usage| usage.prompt_tokens),
        completion_tokens: sum(|usage| usage.completion_tokens),
    });
    let topics: Vec<Topic> = review.failures.iter().map(|failure| failure.topic).collect();
    let opinions = review.opinions.iter().filter(|opinion| opinion.topic != Topic::Wording);
    Some(ModelReview {
        model: label(review.model.as_ref()?),
        usage: ReviewUsage {
            calls: review.turns.len(),
            reported,
            estimated_prompt_tokens: review.turns.iter().map(|t| t.estimated_prompt_tokens).sum(),
        },
        proposal: proposal(assessment),
        opinions: opinions.map(|one| opinion(assessment, one)).collect(),
        explanation: wording::review::said(assessment, Topic::Wording).map(Text::from),
        follow_up_answer: wording::review::said(assessment, Topic::FollowUp).map(Text::from),
        failures: texts(wording::review::failures(assessment, &topics)),
    })
}

pub(super) fn proposal(assessment: &Assessment) -> Option<Proposal> {
    let proposal = wording::review::proposal(assessment, &assessment.decision.deciding)?;
    Some(Proposal {
        justification: match proposal.justification() {
            review::Justification::CodeNotReachable => Justification::CodeNotReachable,
            review::Justification::RequiresConfiguration => Justification::RequiresConfiguration,
            review::Justification::RequiresEnvironment => Justification::RequiresEnvironment,
            review::Justification::ProtectedByMitigatingControl => {
                Justification::ProtectedByMitigatingControl
            }
        },
        reason: sentence(&wording::review::why_cleared(proposal)).into(),
        citations: match proposal {
            verdict::Proposal::Argued(opinion, _) => opinion.claims.iter().map(citation).collect(),
            verdict::Proposal::Unreached(_) => Vec::new(),
        },
        stands: *assessment.rule() == Rule::ModelCleared,
    })
}

fn opinion(assessment: &Assessment, opinion: &review::Opinion) -> Opinion {
    Opinion {
        topic: opinion.topic,
        copy: assessment.copy(opinion.copy).map(|copy| label(copy.label())),
        applies: (opinion.stance != Stance::Unsure).then_some(opinion.stance == Stance::Applies),
        counted: opinion.copy.is_some() && opinion.counts(),
        summary: prose(&opinion.summary).into(),
        citations: opinion.claims.iter().map(citation).collect(),
    }
}

fn citation(claim: &Claim) -> Citation {
    Citation {
        statement: label(&claim.statement),
        package: claim.package.as_ref().map(label),
        file: label(&claim.file),
        line: claim.line,
        quote: label(&claim.quote),
        dropped: claim.dropped,
    }
}

fn usage(review::Usage { prompt_tokens, completion_tokens }: review::Usage) -> Usage {
    let total_tokens = prompt_tokens.saturating_add(completion_tokens);
    Usage { prompt_tokens, completion_tokens, total_tokens }
}

pub(super) fn conversation(assessment: &Assessment) -> Vec<Turn> {
    let turns = assessment.evidence.review.turns.iter().take(MAX_TURNS);
    let all = turns.clone().flat_map(|t| t.messages.iter().take(MAX_MESSAGES).chain(&t.response));
    let (count, bytes) = all.fold((0, 0), |(n, bytes), m| (n + 1, bytes + m.content.len()));
    let share = if bytes > MAX_CONVERSATION_BYTES { MAX_CONVERSATION_BYTES / count } else { bytes };
    turns
        .map(|turn| Turn {
            schema_version: "agentyzer.llm-conversation-turn/v1".into(),
            started_at: label(&turn.started_at),
            finished_at: label(&turn.finished_at),
            provider: label(&turn.provider),
            backend: label(&turn.provider),
            host: label(&turn.host),
            model: label(&turn.model),
            request: TurnRequest {
                attempts: turn.attempts,
                context_adaptations: texts(turn.context_adaptations.iter().cloned()),
                estimated_prompt_tokens: turn.estimated_prompt_tokens,
            },
            messages: turn.messages.iter().take(MAX_MESSAGES).map(|m| message(m, share)).collect(),
            response: turn.response.as_ref().map(|response| message(response, share)),
            usage: turn.usage.map(usage),
            metrics: turn.durations,
            status: if turn.error.is_some() { "failed" } else { "completed" }.into(),
            error: turn.error.as_deref().map(|error| prose(error).into()),
        })
        .collect()
}

fn message(message: &review::Message, bytes: usize) -> Message {
    let call = |call: &review::ToolCall| ToolCall {
        id: label(&call.id),
        r#type: "function".into(),
        function: FunctionCall {
            name: label(&call.name),
            arguments: prose(&call.arguments).into(),
        },
    };
    Message {
        role: message.role,
        content: defuse(&clip(&message.content, bytes)),
        tool_calls: message.tool_calls.iter().take(MAX_CALLS).map(call).collect(),
        tool_call_id: message.tool_call_id.as_ref().map(label),
    }
}
