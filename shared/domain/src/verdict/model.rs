//! What a model's review may do: make an undecided copy Affected, propose to clear it, or reopen a
//! cleared one.

use super::{Finding, Rule};
use crate::code::Reach;
use crate::evidence::RangeStatus;
use crate::review::{Choice, Justification, Opinion, Review, Stance};
use crate::{Evidence, GapKind};

/// A model's reason for clearing a copy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proposal<'a> {
    Argued(&'a Opinion, Justification),
    /// No path leads to the functions that it chose.
    Unreached(&'a Choice),
}

impl<'a> Proposal<'a> {
    pub fn of(review: &'a Review, copy: usize) -> Option<Self> {
        let argued = review.about(copy).find_map(|opinion| match opinion.stance {
            Stance::DoesNotApply(why) if opinion.counts() => Some(Self::Argued(opinion, why)),
            _ => None,
        });
        let unreached = |choice: &&Choice| choice.search.reach == Reach::NoPath;
        argued.or(review.choice(copy).filter(unreached).map(Self::Unreached))
    }

    pub fn justification(self) -> Justification {
        match self {
            Self::Argued(_, justification) => justification,
            Self::Unreached(_) => Justification::CodeNotReachable,
        }
    }
}

pub(super) fn apply(evidence: &Evidence, finding: Finding) -> Finding {
    let Some(copy) = finding.copy else { return finding };
    let review = &evidence.review;
    let is_shown =
        review.about(copy).any(|opinion| opinion.stance == Stance::Applies && opinion.counts());
    if finding.rule.is_cleared_by_search() && is_shown {
        return Finding { rule: Rule::ModelDisputed, ..finding };
    } else if !finding.rule.is_open() {
        return finding;
    }
    let choice = review.choice(copy);
    let confirmed =
        choice.is_some_and(|choice| matches!(choice.search.reach, Reach::Resolved(_))) || is_shown;
    let in_range = evidence.range_of(copy).is_some_and(|c| c.status == RangeStatus::InRange);
    let decided = |rule| Finding { copy: Some(copy), rule, gaps: Vec::new() };

    let Some(proposal) = Proposal::of(review, copy) else {
        return if confirmed && in_range { decided(Rule::ModelConfirmed) } else { finding };
    };
    // The model's choice of functions closes only the gap that says they are unknown.
    let no_gap = match choice {
        Some(choice) => {
            choice.search.gaps.is_empty()
                && finding.gaps.iter().all(|gap| gap.kind == GapKind::UnknownFunction)
        }
        None => finding.gaps.is_empty() && finding.rule == Rule::PossiblePath,
    };
    let saw_all = !matches!(proposal, Proposal::Argued(opinion, _) if opinion.shortened);
    // If the model also said that the flaw applies, even with no citation, a person must decide.
    let disputed = confirmed || review.about(copy).any(|opinion| opinion.stance == Stance::Applies);
    match review.trusted && in_range && no_gap && saw_all && !disputed {
        true => decided(Rule::ModelCleared),
        false => Finding { rule: Rule::ModelProposal, ..finding },
    }
}

impl Rule {
    /// Whether an affected version is installed, and only the search of the code clears it.
    pub fn is_cleared_by_search(&self) -> bool {
        matches!(self, Self::NoPath | Self::NotImported | Self::DevelopmentOnly)
    }

    /// Whether a copy is installed and the static evidence neither proves nor excludes the flaw.
    pub fn is_open(&self) -> bool {
        matches!(
            self,
            Self::PossiblePath
                | Self::UnknownFunction
                | Self::UnknownVersion
                | Self::SearchIncomplete
        )
    }
}
