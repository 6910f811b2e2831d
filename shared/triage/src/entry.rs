//! One flaw in one version of one package.

use domain::advisory::Threat;
use domain::cvss;
use domain::evidence::{Fix, FoundCopy, Obstacle};
use domain::inventory::Version;
use domain::untrusted::name;
use domain::upgrade::AlertId;
use domain::verdict::{Finding, Proposal, Rule};
use domain::{Decision, Gap, GapKind, PackageId, Verdict, VulnId};
use indexmap::{IndexMap, IndexSet};

use crate::{Alert, Assessment, Change, DecidedAs, Justification, MatchedDecision, TeamDecision};

#[derive(Clone)]
pub struct Entry {
    /// Its decision holds only the findings about this entry.
    pub assessment: Assessment,
    /// None when the flaw has no copy here.
    copy: Option<usize>,
    pub alerts: Vec<Alert>,
    /// The team's decision on it, in force or not.
    pub matched: Option<MatchedDecision>,
    pub change: Option<Change>,
    /// If it is cleared, that is because the flaw was there and is gone.
    pub is_fixed: bool,
    /// The call sites that the baseline lacks.
    pub new_sites: Vec<String>,
    /// The baseline lacks the decision that clears it.
    pub has_new_decision: bool,
}

impl Entry {
    pub(crate) fn split(assessment: &Assessment, alerts: &[&Alert]) -> Vec<Self> {
        let mut versions: IndexMap<(&PackageId, &Version), (usize, Vec<Alert>)> = IndexMap::new();
        for index in assessment.decision.findings().filter_map(|finding| finding.copy) {
            if let Some(copy) = assessment.copy(Some(index)) {
                versions.entry((&copy.package, &copy.version)).or_insert((index, Vec::new()));
            }
        }
        let mut entries = Vec::new();
        for &alert in alerts {
            match versions.iter_mut().find(|((package, version), _)| alert.is(package, version)) {
                Some((_, (_, reported))) => reported.push(alert.clone()),
                None => entries.push(Self::unmatched(assessment, alert)),
            }
        }
        // A patched copy beside a flawed one is no alert, unless a scanner made it one.
        let is_patched = |copy: usize| {
            let mut findings = assessment.decision.findings();
            findings.any(|finding| finding.copy == Some(copy) && finding.rule == Rule::OutOfRange)
        };
        if versions.values().any(|(copy, _)| !is_patched(*copy)) {
            versions.retain(|_, (copy, reported)| !is_patched(*copy) || !reported.is_empty());
        }
        // The two installs of an unlocked project are one alert, under the worse of them.
        let mut picked = IndexSet::new();
        versions.retain(|(package, _), (copy, reported)| {
            let copy = &assessment.evidence.copies()[*copy];
            copy.pick.is_none()
                || picked.insert((*package, &copy.project_dir))
                || !reported.is_empty()
        });
        for (copy, reported) in versions.into_values() {
            entries.push(Self::new(
                assessment,
                findings_about(assessment, copy),
                Some(copy),
                reported,
            ));
        }
        if entries.is_empty() {
            let findings = assessment.decision.findings().cloned().collect();
            entries.push(Self::new(assessment, findings, None, Vec::new()));
        }
        entries
    }

    /// What was found out about other packages says nothing about the scanner's.
    fn unmatched(assessment: &Assessment, alert: &Alert) -> Self {
        let finding = match assessment.rule() {
            Rule::Unassessable(_) => assessment.decision.deciding.clone(),
            _ => {
                let cause = match &alert.package {
                    None => "it is not a package of an ecosystem that is read",
                    Some(package) if assessment.packages().contains(&package) => {
                        "the project shows no copy of this version"
                    }
                    Some(_) => "the advisory does not name this package",
                };
                let remedy = "check the alert by hand";
                let gap = Gap::new(GapKind::UnlistedCopy, alert.label(), cause, remedy);
                let rule = Rule::Unassessable(Obstacle::Blocked(gap.clone()));
                Finding { copy: None, rule, gaps: vec![gap] }
            }
        };
        Self::new(assessment, vec![finding], None, vec![alert.clone()])
    }

    /// The findings come worst first.
    fn new(
        whole: &Assessment,
        found: Vec<Finding>,
        copy: Option<usize>,
        reported: Vec<Alert>,
    ) -> Self {
        let (mut assessment, mut found) = (whole.clone(), found.into_iter());
        if let Some(deciding) = found.next() {
            assessment.decision = Decision::new(&whole.evidence, deciding, found.collect());
            let vector = whole.question.cvss_vector.as_deref();
            assessment.rescoring = cvss::rescore(vector, &whole.evidence, &assessment.decision);
        }
        Self {
            assessment,
            copy,
            alerts: reported,
            matched: None,
            change: None,
            is_fixed: false,
            new_sites: Vec::new(),
            has_new_decision: false,
        }
    }

    /// Puts an open finding before those that cleared it.
    pub(crate) fn reopen(&mut self, open_finding: Finding) {
        let found = [open_finding].into_iter().chain(self.assessment.decision.findings().cloned());
        *self = Self::new(&self.assessment, found.collect(), self.copy, self.alerts.clone());
    }

    /// The same whichever of the flaw's ids was asked for. A record that bundles several CVEs is a
    /// flaw of its own.
    pub fn key(&self) -> String {
        let ids = self.ids();
        let cves: Vec<&str> = ids.iter().copied().filter(|id| id.starts_with("CVE-")).collect();
        let flaw = match cves[..] {
            [] => ids.iter().copied().min().unwrap_or_default(),
            [only] => only,
            _ => self.id(),
        };
        let ecosystem = self.package().map_or("", |package| package.ecosystem().name());
        format!("{flaw} {ecosystem} {}", self.label())
    }

    /// Keeps the worse of two entries with the same key, with the alerts of both.
    pub(crate) fn merge(&mut self, mut other: Self) {
        if other.verdict() > self.verdict() {
            std::mem::swap(self, &mut other);
        }
        self.alerts.extend(other.alerts);
    }

    pub fn id(&self) -> &str {
        self.assessment.id().unwrap_or_default()
    }

    /// Its own id first.
    pub fn ids(&self) -> IndexSet<&str> {
        let reported = self.alerts.iter().map(|alert| alert.id.as_str());
        self.assessment.id().into_iter().chain(self.assessment.aliases()).chain(reported).collect()
    }

    pub fn has_id(&self, id: &VulnId) -> bool {
        self.ids().contains(id.as_str())
    }

    pub fn copy(&self) -> Option<(usize, &FoundCopy)> {
        Some((self.copy?, self.assessment.copy(self.copy)?))
    }

    pub fn package(&self) -> Option<&PackageId> {
        let reported = || self.alerts.first()?.package.as_ref();
        self.copy().map(|(_, copy)| &copy.package).or_else(reported)
    }

    pub fn name(&self) -> Option<&str> {
        self.package().map(PackageId::name).or(self.alerts.first().map(|alert| &*alert.name))
    }

    /// None unless it is resolved.
    pub fn version(&self) -> Option<&str> {
        match self.copy() {
            Some((_, copy)) => copy.version.resolved(),
            None => self.alerts.first().map(|alert| &*alert.version).filter(|v| !v.is_empty()),
        }
    }

    /// Like `lodash 4.17.20`.
    pub fn label(&self) -> String {
        match (self.copy(), self.alerts.first()) {
            (Some((_, copy)), _) => name(copy.label()),
            (None, Some(alert)) => name(alert.label()),
            (None, None) => self.assessment.subject(),
        }
    }

    pub fn decision_in_force(&self) -> Option<&TeamDecision> {
        self.matched.as_ref().filter(|it| it.lapse.is_none()).map(|matched| &matched.decision)
    }

    /// The team's, where a decision is in force.
    pub fn verdict(&self) -> Verdict {
        let decided = self.decision_in_force().filter(|it| it.verdict != DecidedAs::AcceptedRisk);
        decided.map_or(self.assessment.verdict(), TeamDecision::verdict)
    }

    pub fn is_accepted_risk(&self) -> bool {
        self.decision_in_force().is_some_and(|it| it.verdict == DecidedAs::AcceptedRisk)
    }

    pub fn needs_action(&self) -> bool {
        self.verdict() != Verdict::NotAffected && !self.is_accepted_risk()
    }

    /// True without a baseline.
    pub fn has_changed(&self) -> bool {
        self.change != Some(Change::Unchanged) || self.has_new_decision
    }

    pub fn alert_id(&self) -> AlertId {
        let (vuln_id, package) = (self.id().to_owned(), self.name().unwrap_or_default().to_owned());
        AlertId { vuln_id, package, version: self.version().map(str::to_owned) }
    }

    /// None unless it is cleared. An entry that was fixed needs none.
    pub fn justification(&self) -> Option<Justification> {
        if self.verdict() != Verdict::NotAffected || self.is_fixed {
            return None;
        }
        let stated = match self.decision_in_force() {
            Some(decision) => decision.justification,
            None => Justification::of_rule(self.assessment.rule()),
        };
        let proposal = || Proposal::of(&self.assessment.evidence.review, self.copy?);
        stated.or_else(|| Some(proposal()?.justification().into()))
    }

    /// See [`Assessment::fixed_go_release`].
    pub fn fixed_go_release(&self) -> Option<&str> {
        self.assessment.fixed_go_release(self.copy?)
    }

    pub fn has_fixed_release(&self) -> bool {
        let fix = self.copy.and_then(|copy| self.assessment.evidence.fix_of(copy));
        matches!(fix, Some(Fix::Upgrade { .. } | Fix::PinOneOf { .. }))
    }

    pub fn threat(&self) -> Threat {
        self.assessment.advisory().map(|advisory| advisory.threat).unwrap_or_default()
    }

    /// Whether it is known to be exploited, or the package is malicious.
    pub fn is_exploited(&self) -> bool {
        self.threat().exploited || self.is_malicious()
    }

    pub fn is_malicious(&self) -> bool {
        self.assessment.advisory().is_some_and(domain::Advisory::is_malicious)
    }

    /// From 0 to 10, as published.
    pub fn score(&self) -> Option<f64> {
        self.assessment.advisory()?.score()
    }
}

/// The findings of this version's copies, and of whatever could be one more of them. Worst first.
fn findings_about(assessment: &Assessment, copy: usize) -> Vec<Finding> {
    let own = &assessment.evidence.copies()[copy];
    let applies = |finding: &&Finding| match assessment.copy(finding.copy) {
        None => true,
        Some(other) if other.package != own.package => false,
        Some(other) if other.version == own.version => true,
        Some(other) if own.pick.is_some() && other.pick.is_some() => {
            other.project_dir == own.project_dir
        }
        Some(other) => {
            other.version.resolved().is_none() && finding.rule.verdict() != Verdict::NotAffected
        }
    };
    let mut findings: Vec<Finding> =
        assessment.decision.findings().filter(applies).cloned().collect();
    let gaps: Vec<Gap> = assessment.evidence.lookup.failures().cloned().collect();
    if !gaps.is_empty() && findings.iter().all(|it| it.rule.verdict() == Verdict::NotAffected) {
        findings.insert(0, Finding { copy: None, rule: Rule::AdvisoryIncomplete, gaps });
    }
    findings
}
