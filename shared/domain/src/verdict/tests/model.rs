//! The limits on a model.

use super::*;
use crate::review::*;

const CLEAR: Stance = Stance::DoesNotApply(Justification::CodeNotReachable);

fn claim(dropped: Option<Dropped>) -> Claim {
    let (statement, file, quote) = (String::new(), "app.js".into(), "run(x)".into());
    Claim { statement, package: None, file, line: 1, quote, dropped }
}

fn opinion(stance: Stance, claims: Vec<Claim>) -> Opinion {
    let (topic, summary) = (Topic::Reachability, String::new());
    Opinion { topic, copy: Some(0), stance, summary, claims, shortened: false }
}

fn cited(stance: Stance) -> Opinion {
    opinion(stance, vec![claim(None)])
}

fn trusting(opinions: Vec<Opinion>) -> Review {
    Review { trusted: true, opinions, ..Review::default() }
}

fn possible() -> CodeEvidence {
    code(Answer::Yes, Reach::Possible(path()))
}

fn reviewed(status: RangeStatus, code: CodeEvidence, review: Review) -> Rule {
    let evidence = evidence(ID, vec![(Scope::Production, status, Some(code))]);
    decide(&Evidence { review, ..evidence }).deciding.rule
}

fn in_range(code: CodeEvidence, review: Review) -> Rule {
    reviewed(RangeStatus::InRange, code, review)
}

#[test]
fn a_raising_needs_a_true_citation_of_the_projects_code() {
    let theirs = Claim { package: Some("left 1.0.0".into()), ..claim(None) };
    let wrong = claim(Some(Dropped::NotQuoted));
    for (claims, rule) in [
        (vec![claim(None), wrong.clone()], Rule::ModelConfirmed),
        (vec![wrong, theirs], Rule::PossiblePath),
        (vec![], Rule::PossiblePath),
    ] {
        assert_eq!(in_range(possible(), trusting(vec![opinion(Stance::Applies, claims)])), rule);
    }
    assert_eq!(Rule::ModelConfirmed.confidence(), Confidence::Medium);
}

#[test]
fn a_clearing_is_a_proposal_unless_it_is_trusted() {
    let review = trusting(vec![cited(CLEAR)]);
    assert_eq!(in_range(possible(), review.clone()), Rule::ModelCleared);
    assert_eq!(in_range(possible(), Review { trusted: false, ..review }), Rule::ModelProposal);
    assert_eq!(Rule::ModelProposal.verdict(), Verdict::ProbablyAffected);
    assert_eq!(Rule::ModelCleared.confidence(), Confidence::Medium);
}

#[test]
fn a_clearing_falls_with_any_of_its_claims() {
    for claims in [vec![], vec![claim(None), claim(Some(Dropped::Comment))]] {
        let review = trusting(vec![opinion(CLEAR, claims)]);
        assert_eq!(in_range(possible(), review), Rule::PossiblePath);
    }
}

#[test]
fn trust_goes_past_no_gap_no_resolved_path_and_no_doubt() {
    let review = || trusting(vec![cited(CLEAR)]);
    assert_eq!(in_range(code(Answer::Yes, Reach::Resolved(path())), review()), Rule::ResolvedPath);
    let whole = Targets::WholePackage { why: String::new() };
    for rule in [
        in_range(CodeEvidence { gaps: vec![gap()], ..possible() }, review()),
        in_range(CodeEvidence { targets: whole, ..possible() }, review()),
        reviewed(RangeStatus::Unknown(gap()), possible(), review()),
        in_range(possible(), trusting(vec![Opinion { shortened: true, ..cited(CLEAR) }])),
        in_range(possible(), trusting(vec![opinion(Stance::Applies, vec![]), cited(CLEAR)])),
    ] {
        assert_eq!(rule, Rule::ModelProposal);
    }
}

#[test]
fn a_model_changes_no_version_and_only_reopens_a_static_clearing() {
    let review = || trusting(vec![cited(Stance::Applies)]);
    assert_eq!(reviewed(RangeStatus::OutOfRange, possible(), review()), Rule::OutOfRange);
    assert_eq!(reviewed(RangeStatus::Unknown(gap()), possible(), review()), Rule::UnknownVersion);
    assert_eq!(in_range(code(Answer::Yes, Reach::NoPath), review()), Rule::ModelDisputed);
}

#[test]
fn chosen_functions_raise_by_a_resolved_path_and_clear_only_as_a_model() {
    let unknown = CodeEvidence {
        targets: Targets::WholePackage { why: String::new() },
        gaps: vec![Gap { kind: GapKind::UnknownFunction, ..gap() }],
        ..possible()
    };
    let unreached = code(Answer::Yes, Reach::NoPath);
    for (search, trusted, rule) in [
        (code(Answer::Yes, Reach::Resolved(path())), false, Rule::ModelConfirmed),
        (possible(), true, Rule::UnknownFunction),
        (unreached.clone(), false, Rule::ModelProposal),
        (unreached.clone(), true, Rule::ModelCleared),
        (CodeEvidence { gaps: vec![gap()], ..unreached }, true, Rule::ModelProposal),
    ] {
        let choice = Choice { copy: 0, functions: vec![], summary: String::new(), search };
        let review = Review { trusted, choices: vec![choice], ..Review::default() };
        assert_eq!(in_range(unknown.clone(), review), rule);
    }
}

#[test]
fn a_cleared_copy_does_not_clear_another() {
    let copy = (Scope::Production, RangeStatus::InRange, Some(possible()));
    let both = evidence(ID, vec![copy.clone(), copy]);
    let decision = decide(&Evidence { review: trusting(vec![cited(CLEAR)]), ..both });
    assert_eq!((decision.deciding.copy, decision.deciding.rule), (Some(1), Rule::PossiblePath));
}
