//! One question's result.

use std::collections::HashSet;

use domain::advisory::IntervalEnd;
use domain::code::{CodeEvidence, Target, Targets};
use domain::cvss::{self, Rescoring};
use domain::evidence::{AttemptOutcome, Discovery, Fix, FoundCopy, Lookup, Obstacle, Relevance};
use domain::flaw::{Condition, ConditionSource};
use domain::untrusted::{listing, name};
use domain::verdict::{self, Rule};
use domain::{Advisory, Decision, Evidence, Gap, PackageId, Question, Verdict, VulnId};
use indexmap::IndexSet;

/// A question, the evidence gathered for it, and what follows from the two.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub question: Question,
    pub evidence: Evidence,
    pub decision: Decision,
    /// None without a usable CVSS vector.
    pub rescoring: Option<Rescoring>,
}

/// What the last stage stores, so that a finished job can be rendered in any format.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Concluded {
    /// None in a job of an earlier release.
    concluded: Option<(Evidence, Decision)>,
}

impl Concluded {
    pub fn of(assessment: &Assessment) -> Self {
        let mut evidence = assessment.evidence.clone();
        // The stages keep the transcripts, which are large and in no export.
        evidence.review.turns.clear();
        Self { concluded: Some((evidence, assessment.decision.clone())) }
    }

    /// With the verdict that the job gave, whatever the rules have become.
    pub fn restore(self, question: Question) -> Option<Assessment> {
        let (evidence, decision) = self.concluded?;
        let rescoring = cvss::rescore(question.cvss_vector.as_deref(), &evidence, &decision);
        Some(Assessment { question, evidence, decision, rescoring })
    }
}

/// Every gap in the evidence, each once.
pub struct Gaps<'a> {
    /// They prevent a definite verdict. The most important comes first.
    pub blocking: Vec<&'a Gap>,
    /// Closing them would not change the verdict.
    pub harmless: Vec<&'a Gap>,
}

impl Assessment {
    pub fn new(question: Question, evidence: Evidence) -> Self {
        let decision = verdict::decide(&evidence);
        let rescoring = cvss::rescore(question.cvss_vector.as_deref(), &evidence, &decision);
        Self { question, evidence, decision, rescoring }
    }

    /// An Inconclusive result for a question that the pipeline did not answer.
    pub fn unassessed(question: Question, gap: Gap) -> Self {
        let id = question.vuln_id.as_deref().and_then(|id| id.parse().ok());
        let evidence = Evidence {
            discovery: id.map_or_else(|| Discovery::Failed(gap.clone()), Discovery::Provided),
            lookup: Lookup::default(),
            relevance: Relevance::Unassessable(Obstacle::Blocked(gap)),
            snapshot: None,
            archives: None,
            presence: None,
            code: None,
            versions: None,
            remediation: None,
            chains: None,
            review: Default::default(),
            environment: Default::default(),
        };
        Self::new(question, evidence)
    }

    pub fn verdict(&self) -> Verdict {
        self.decision.verdict()
    }

    pub fn rule(&self) -> &Rule {
        &self.decision.deciding.rule
    }

    pub fn advisory(&self) -> Option<&Advisory> {
        self.evidence.lookup.advisory.as_ref()
    }

    /// The id that was asked about or discovered; as typed, if it is malformed.
    pub fn id(&self) -> Option<&str> {
        let typed = || self.question.vuln_id.as_deref().map(str::trim).filter(|id| !id.is_empty());
        self.evidence.discovery.id().map(VulnId::as_str).or_else(typed)
    }

    /// The flaw's ids other than [`Self::id`].
    pub fn aliases(&self) -> Vec<&str> {
        let ids = self.advisory().into_iter().flat_map(Advisory::ids).map(VulnId::as_str);
        ids.filter(|id| Some(*id) != self.id()).collect()
    }

    /// The packages that the question is about.
    pub fn packages(&self) -> Vec<&PackageId> {
        match &self.evidence.relevance {
            Relevance::Relevant { packages } | Relevance::ForeignEcosystem { packages } => {
                packages.iter().collect()
            }
            _ => (self.advisory().iter().flat_map(|advisory| &advisory.affected))
                .map(|affected| &affected.package)
                .collect(),
        }
    }

    pub fn copy(&self, index: Option<usize>) -> Option<&FoundCopy> {
        self.evidence.copies().get(index?)
    }

    /// The deciding copy, or else the packages in question; empty when there are none.
    pub fn subject(&self) -> String {
        let copy = self.copy(self.decision.deciding.copy);
        copy.map_or_else(|| listing(self.packages(), 3), |copy| name(copy.label()))
    }

    /// For a copy of Go's standard library: the release from which on none has the flaw.
    pub fn fixed_go_release(&self, copy: usize) -> Option<&str> {
        let package = Some(&self.copy(Some(copy))?.package).filter(|it| it.is_go_library())?;
        self.evidence.fix_of(copy).filter(|it| **it != Fix::NotNeeded)?;
        // An advisory gives its intervals in ascending order.
        match &self.advisory()?.package(package)?.intervals.last()?.end {
            IntervalEnd::Fixed(release) => Some(release),
            _ => None,
        }
    }

    /// The index of the worst copy, even when a gap, not that copy, decides the verdict.
    pub fn worst_copy(&self) -> Option<usize> {
        self.decision.findings().find_map(|finding| finding.copy)
    }

    /// Whether the deciding rule is one that takes a model.
    pub fn rests_on_model(&self) -> bool {
        matches!(
            self.rule(),
            Rule::ModelConfirmed | Rule::ModelProposal | Rule::ModelCleared | Rule::ModelDisputed
        )
    }

    /// What the search found out about the deciding copy: the search for a model's choice of
    /// functions, if the verdict rests on that. A mere proposal leaves the static search matched.
    pub fn code(&self) -> Option<&CodeEvidence> {
        let copy = self.decision.deciding.copy?;
        let stands = matches!(self.rule(), Rule::ModelConfirmed | Rule::ModelCleared);
        let choice = self.evidence.review.choice(copy).filter(|_| stands);
        choice.map(|choice| &choice.search).or(self.evidence.code_of(copy))
    }

    /// The deciding copy's vulnerable functions, the certain ones first.
    pub fn targets(&self) -> Vec<&Target> {
        let mut targets = match self.code().map(|code| &code.targets) {
            Some(Targets::Functions(targets)) => targets.iter().collect(),
            _ => Vec::new(),
        };
        targets.sort_by_key(|target| !target.certain);
        targets
    }

    /// Those of the deciding copy's flaw, and the one that a model worded for it.
    pub fn conditions(&self) -> IndexSet<&Condition> {
        let choice = self.decision.deciding.copy.and_then(|copy| self.evidence.review.choice(copy));
        let worded = choice.iter().flat_map(|it| &it.search.flaw.conditions);
        let worded: Vec<_> = worded.filter(|it| it.source == ConditionSource::Model).collect();
        self.code().into_iter().flat_map(|code| &code.flaw.conditions).chain(worded).collect()
    }

    /// The searches of every copy.
    pub fn searches(&self) -> impl Iterator<Item = &CodeEvidence> {
        self.evidence.code.iter().flat_map(|scan| scan.copies.iter().flatten())
    }

    pub fn assumptions(&self) -> IndexSet<String> {
        let excluded = self
            .question
            .exclude
            .iter()
            .map(|it| format!("Nothing in {it} ships, as --exclude says."));
        let picked = self.decision.rests_on_picks.then(|| {
            "With no lock file, what is installed is what an installer chose when the manifest \
             last changed, or chooses today."
                .to_owned()
        });
        let of_searches = self.searches().flat_map(|code| &code.assumptions).cloned();
        excluded.chain(picked).chain(of_searches).collect()
    }

    /// Whether a copy that matters, or a part of the advisory, may have gone unseen.
    pub fn may_miss_a_copy(&self) -> bool {
        let unseen = self.decision.findings().any(|finding| {
            matches!(finding.rule, Rule::InventoryIncomplete | Rule::Unassessable(_))
        });
        unseen || self.evidence.lookup.failures().next().is_some()
    }

    pub fn gaps(&self) -> Gaps<'_> {
        let evidence = &self.evidence;
        let of_findings = || self.decision.findings().flat_map(|finding| &finding.gaps);
        let mut seen = HashSet::new();
        let blocking = (of_findings().chain(evidence.lookup.failures()))
            .filter(|gap| !self.verdict().is_definite() && seen.insert(*gap))
            .collect();
        let of_inventory = evidence.presence.iter().flat_map(|p| &p.gaps).map(|gap| &gap.gap);
        let archives = evidence.archives.iter().flat_map(|all| &all.inspected);
        let of_lookup = evidence.lookup.attempts.iter().filter_map(|a| match &a.outcome {
            AttemptOutcome::Failed(gap) | AttemptOutcome::Degraded(gap) => Some(gap),
            AttemptOutcome::Found | AttemptOutcome::NotFound => None,
        });
        let harmless = (of_findings().chain(self.searches().flat_map(|code| &code.gaps)))
            .chain(of_inventory)
            .chain(archives.flat_map(|archive| &archive.gaps))
            .chain(of_lookup)
            .filter(|gap| seen.insert(*gap))
            .collect();
        Gaps { blocking, harmless }
    }
}
