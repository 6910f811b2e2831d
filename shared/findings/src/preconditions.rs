//! Checks that a caller can request before a change is made.

use std::sync::Arc;

use crate::event_log::{FindingState, Outdates};
use crate::text::count;
use crate::types::Event;
use crate::{Error, Result};

#[derive(Clone, Copy, Default)]
pub struct Preconditions {
    /// The number of the last event that the caller has seen.
    pub seen: Option<usize>,
    /// Refuse a change that would outdate a verdict or end a decision.
    pub warn: bool,
}

impl Preconditions {
    /// Fails if somebody has made a change of one of these kinds since.
    pub(crate) fn check_unchanged(self, events: &[Arc<Event>], kinds: &[&str]) -> Result<()> {
        let mut unseen = events.iter().filter(|it| self.seen.is_some_and(|seen| it.number > seen));
        unseen.rfind(|it| kinds.contains(&it.kind)).map_or(Ok(()), |it| {
            Err(Error::conflict(format!("{} has changed this since you opened it", it.actor)))
        })
    }

    pub(crate) fn check_confirmed<'a>(
        self,
        findings: impl IntoIterator<Item = &'a FindingState>,
        outdates: Outdates,
    ) -> Result<()> {
        let (mut verdicts, mut decisions) = (0, 0);
        for finding in findings.into_iter().filter(|it| self.warn && it.is_invalidated_by(outdates))
        {
            verdicts += usize::from(finding.conclusion().is_some());
            decisions += usize::from(finding.decision().is_some_and(|it| outdates.ends(it)));
        }
        let effects = [
            (verdicts, format!("outdates {} until the next retest", count(verdicts, "verdict"))),
            (decisions, format!("ends {}, which you can renew", count(decisions, "decision"))),
        ];
        let effects: Vec<String> =
            effects.into_iter().filter(|it| it.0 > 0).map(|it| it.1).collect();
        match effects.is_empty() {
            true => Ok(()),
            false => Err(Error::Unconfirmed(format!("This change {}.", effects.join(", and ")))),
        }
    }
}
