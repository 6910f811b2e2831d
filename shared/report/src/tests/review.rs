//! How a model's review is shown.

use domain::code::{Link, Reach};
use domain::review::*;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::view::View;
use crate::{dtvp, text};
use triage::Assessment;

const CLEAR: Stance = Stance::DoesNotApply(Justification::RequiresConfiguration);

fn claim(file: &str, dropped: Option<Dropped>) -> Claim {
    let (statement, quote) = ("the text is sent on".into(), "mailer.send(req.body.text)".into());
    Claim { statement, package: None, file: file.into(), line: 28, quote, dropped }
}

fn turn(content: &str) -> Turn {
    let message = Message {
        role: Role::User,
        content: content.into(),
        tool_calls: vec![],
        tool_call_id: None,
    };
    let usage = Some(Usage { prompt_tokens: 900, completion_tokens: 40 });
    Turn { messages: vec![message; 12], usage, estimated_prompt_tokens: 1000, ..Turn::default() }
}

fn reviewed(stance: Stance, claims: Vec<Claim>, change: impl FnOnce(&mut Review)) -> Assessment {
    let mut evidence = possible(|path| path.hops[0].link = Some(Link::SameName));
    let (topic, summary) = (Topic::Reachability, "I looked.".into());
    evidence.review = Review {
        model: Some("ollama:small".into()),
        opinions: vec![Opinion { topic, copy: Some(0), stance, summary, claims, shortened: false }],
        turns: vec![turn("a"), turn("b")],
        ..Review::default()
    };
    change(&mut evidence.review);
    assess(evidence)
}

fn wire(assessment: &Assessment) -> Value {
    json!(dtvp::result(assessment))
}

#[test]
fn text_of_each_outcome() {
    let (true_one, invented) =
        (|| claim("src/routes.js", None), || claim("x.js", Some(Dropped::NoSuchFile)));
    let cause = "the model's server is down; start it".into();
    let failure = Failure { topic: Topic::Reachability, cause, outage: true };
    insta::assert_snapshot!(text::plain(&[
        reviewed(Stance::Applies, vec![true_one(), invented()], |_| {}),
        reviewed(CLEAR, vec![true_one()], |_| {}),
        reviewed(CLEAR, vec![invented()], |review| review.failures.push(failure)),
        reviewed(CLEAR, vec![true_one()], |review| review.trusted = true),
    ]));
}

#[test]
fn a_proposal_hides_nothing_until_it_stands() {
    for (trusted, expected) in [
        (false, json!(["Probably Affected", "IN_TRIAGE", "NOT_SET", false, false, 9.8])),
        (true, json!(["Not Affected", "NOT_AFFECTED", "REQUIRES_CONFIGURATION", true, true, 0.0])),
    ] {
        let claims = vec![claim("src/routes.js", None)];
        let result = wire(&reviewed(CLEAR, claims, |review| review.trusted = trusted));
        let found = &result["assessment"];
        let fields = "/verdict /analysis /justification /code_coverage/permits_exclusion \
                      /model_review/proposal/stands /cvss_score";
        assert_eq!(
            json!(fields.split(' ').map(|f| found.pointer(f)).collect::<Vec<_>>()),
            expected
        );
        assert_eq!(found["confidence"], "Medium");
        assert_eq!(found["model_review"]["proposal"]["citations"][0]["line"], 28);
        assert_eq!(result["steps"][7]["status"], "not_reachable");
    }
}

#[test]
fn an_unconfirmed_choice_of_functions_leaves_the_static_path_in_view() {
    for (trusted, rule) in [(false, "model_proposal"), (true, "model_cleared")] {
        let search = code(&mut evidence(|e| code(e).reach = Reach::NoPath)).clone();
        let choice = Choice { copy: 0, functions: vec!["idle".into()], summary: "".into(), search };
        let view = View::of(&reviewed(Stance::Unsure, vec![], |review| {
            (review.choices, review.trusted) = (vec![choice], trusted);
        }));
        assert_eq!(json!(view.assessment.rule), rule);
        assert_eq!(view.assessment.call_path.is_none(), trusted);
        assert_eq!(view.searched.is_some(), trusted);
    }
}

#[test]
fn usage_is_summed_and_a_long_conversation_is_cut() {
    let result = wire(&reviewed(Stance::Unsure, vec![], |review| {
        review.turns = vec![turn(&"[Rescored: 0] \"".repeat(2000)); 100];
    }));
    assert_eq!(
        result["assessment"]["model_review"]["usage"],
        json!({ "calls": 100, "prompt_tokens": 90_000, "completion_tokens": 4000,
                "total_tokens": 94_000, "estimated_prompt_tokens": 100_000 })
    );
    let conversation = result["llm_conversation"].to_string();
    assert!(conversation.len() < 1 << 20 && !conversation.contains("[Rescored"));
    assert_eq!(result["steps"][7]["status"], "unknown");
}
