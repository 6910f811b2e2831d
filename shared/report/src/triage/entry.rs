//! One flaw in one version of one package.

use domain::advisory::Threat;
use domain::cvss;
use domain::evidence::{Fix, FoundCopy, Obstacle};
use domain::inventory::Version;
use domain::verdict::{Finding, Proposal, Rule};
use domain::{Decision, Gap, GapKind, PackageId, Verdict, VulnId, review};
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use super::{Change, Ruling, Standing};
use crate::Assessment;
use crate::foreign::{name, prose};
use crate::wording::facts;

/// What a scanner reported.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alert {
    pub id: String,
    /// The database of the id, as Dependency-Track spells it.
    pub source: Option<String>,
    pub purl: Option<String>,
    /// None for a package of an ecosystem that is not read.
    pub package: Option<PackageId>,
    pub name: String,
    pub version: String,
}

#[derive(Clone)]
pub struct Entry {
    /// Its decision holds only the findings that bear on this entry.
    pub assessment: Assessment,
    /// None when the flaw has no copy here.
    copy: Option<usize>,
    pub alerts: Vec<Alert>,
    /// The team's decision on it, in force or not.
    pub standing: Option<Standing>,
    pub change: Option<Change>,
    /// If it is cleared, that is because the flaw was there and is gone.
    pub is_fixed: bool,
    /// The call sites that the baseline lacks.
    pub(crate) new_sites: Vec<String>,
    /// The baseline lacks the decision that clears it.
    pub(crate) has_new_decision: bool,
}

/// Why a flaw does not apply, in CycloneDX's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = VexJustification)]
pub enum Grounds {
    CodeNotPresent,
    CodeNotReachable,
    RequiresConfiguration,
    RequiresDependency,
    RequiresEnvironment,
    ProtectedByCompiler,
    ProtectedAtRuntime,
    ProtectedAtPerimeter,
    ProtectedByMitigatingControl,
}

impl Entry {
    pub(super) fn split(assessment: &Assessment, alerts: &[&Alert]) -> Vec<Self> {
        let mut versions: IndexMap<(&PackageId, &Version), (usize, Vec<Alert>)> = IndexMap::new();
        for index in assessment.decision.findings().filter_map(|finding| finding.copy) {
            if let Some(copy) = assessment.copy(Some(index)) {
                versions.entry((&copy.package, &copy.version)).or_insert((index, Vec::new()));
            }
        }
        let mut entries = Vec::new();
        for &alert in alerts {
            match versions.iter_mut().find(|((package, version), _)| alert.is(package, version)) {
                Some((_, (_, raised))) => raised.push(alert.clone()),
                None => entries.push(Self::unmatched(assessment, alert)),
            }
        }
        // A patched copy beside a flawed one is no alert, unless a scanner made it one.
        let is_patched = |copy: usize| {
            let mut findings = assessment.decision.findings();
            findings.any(|finding| finding.copy == Some(copy) && finding.rule == Rule::OutOfRange)
        };
        if versions.values().any(|(copy, _)| !is_patched(*copy)) {
            versions.retain(|_, (copy, raised)| !is_patched(*copy) || !raised.is_empty());
        }
        // The two installs of an unlocked project are one alert, under the worse of them.
        let mut picked = IndexSet::new();
        versions.retain(|(package, _), (copy, raised)| {
            let copy = &assessment.evidence.copies()[*copy];
            copy.pick.is_none()
                || picked.insert((*package, &copy.project_dir))
                || !raised.is_empty()
        });
        for (copy, raised) in versions.into_values() {
            entries.push(Self::new(assessment, bearing_on(assessment, copy), Some(copy), raised));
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
        raised: Vec<Alert>,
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
            alerts: raised,
            standing: None,
            change: None,
            is_fixed: false,
            new_sites: Vec::new(),
            has_new_decision: false,
        }
    }

    /// Puts an open finding before those that cleared it.
    pub(super) fn reopen(&mut self, doubt: Finding) {
        let found = [doubt].into_iter().chain(self.assessment.decision.findings().cloned());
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

    pub(super) fn absorb(&mut self, mut twin: Self) {
        if twin.verdict() > self.verdict() {
            std::mem::swap(self, &mut twin);
        }
        self.alerts.extend(twin.alerts);
    }

    pub fn id(&self) -> &str {
        self.assessment.id().unwrap_or_default()
    }

    /// Its own id first.
    pub fn ids(&self) -> IndexSet<&str> {
        let raised = self.alerts.iter().map(|alert| alert.id.as_str());
        self.assessment.id().into_iter().chain(self.assessment.aliases()).chain(raised).collect()
    }

    pub(crate) fn has_id(&self, id: &VulnId) -> bool {
        self.ids().contains(id.as_str())
    }

    pub(crate) fn copy(&self) -> Option<(usize, &FoundCopy)> {
        Some((self.copy?, self.assessment.copy(self.copy)?))
    }

    pub fn package(&self) -> Option<&PackageId> {
        let raised = || self.alerts.first()?.package.as_ref();
        self.copy().map(|(_, copy)| &copy.package).or_else(raised)
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.package().map(PackageId::name).or(self.alerts.first().map(|alert| &*alert.name))
    }

    /// None unless it is resolved.
    pub(crate) fn version(&self) -> Option<&str> {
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
            (None, None) => facts::subject(&self.assessment),
        }
    }

    pub(crate) fn ruling(&self) -> Option<&Ruling> {
        self.standing.as_ref().filter(|it| it.lapse.is_none()).map(|standing| &standing.ruling)
    }

    /// The team's, where a decision is in force.
    pub fn verdict(&self) -> Verdict {
        self.ruling().map_or(self.assessment.verdict(), Ruling::verdict)
    }

    pub fn needs_action(&self) -> bool {
        self.verdict() != Verdict::NotAffected
    }

    /// None unless it is cleared. A fix needs none.
    pub fn grounds(&self) -> Option<Grounds> {
        if self.needs_action() || self.is_fixed {
            return None;
        }
        Some(match (self.ruling(), self.assessment.rule()) {
            (Some(ruling), _) => return ruling.justification.or(self.proposed()),
            (_, Rule::ModelCleared) => return self.proposed(),
            (_, Rule::DevelopmentOnly | Rule::NotImported | Rule::NoPath) => {
                Grounds::CodeNotReachable
            }
            _ => Grounds::CodeNotPresent,
        })
    }

    fn proposed(&self) -> Option<Grounds> {
        let proposal = Proposal::of(&self.assessment.evidence.review, self.copy?)?;
        Some(proposal.justification().into())
    }

    pub fn reason(&self) -> String {
        match self.ruling() {
            Some(Ruling { by: Some(by), reason, .. }) => {
                format!("Decided by {}: {}", name(by), prose(reason))
            }
            Some(ruling) => format!("Decided by the team: {}", prose(&ruling.reason)),
            None => self.assessment.reason(),
        }
    }

    pub(crate) fn fix(&self) -> Option<String> {
        facts::fix(&self.assessment, self.copy?)
    }

    /// See [`facts::go_release`].
    pub(crate) fn go_release(&self) -> Option<&str> {
        facts::go_release(&self.assessment, self.copy?)
    }

    pub(crate) fn has_fixed_release(&self) -> bool {
        let fix = self.copy.and_then(|copy| self.assessment.evidence.fix_of(copy));
        matches!(fix, Some(Fix::Upgrade { .. } | Fix::PinOneOf { .. }))
    }

    pub(crate) fn threat(&self) -> Threat {
        self.assessment.advisory().map(|advisory| advisory.threat).unwrap_or_default()
    }

    pub(crate) fn is_malicious(&self) -> bool {
        self.assessment.advisory().is_some_and(domain::Advisory::is_malicious)
    }

    /// From 0 to 10, as published.
    pub(crate) fn score(&self) -> Option<f64> {
        self.assessment.advisory()?.score()
    }
}

impl From<review::Justification> for Grounds {
    fn from(justification: review::Justification) -> Self {
        use review::Justification::*;
        match justification {
            CodeNotReachable => Self::CodeNotReachable,
            RequiresConfiguration => Self::RequiresConfiguration,
            RequiresEnvironment => Self::RequiresEnvironment,
            ProtectedByMitigatingControl => Self::ProtectedByMitigatingControl,
        }
    }
}

impl Alert {
    fn label(&self) -> String {
        format!("{} {}", self.name, self.version).trim_end().to_owned()
    }

    fn is(&self, package: &PackageId, version: &Version) -> bool {
        let is_package = self.package.as_ref().is_some_and(|own| {
            own.ecosystem() == package.ecosystem() && package.is_named(own.name())
        });
        let plain = |version: &str| version.trim_start_matches('v').to_ascii_lowercase();
        is_package && version.resolved().is_some_and(|it| plain(it) == plain(&self.version))
    }
}

/// The findings of this version's copies, and of whatever could be one more of them. Worst first.
fn bearing_on(assessment: &Assessment, copy: usize) -> Vec<Finding> {
    let own = &assessment.evidence.copies()[copy];
    let bears = |finding: &&Finding| match assessment.copy(finding.copy) {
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
        assessment.decision.findings().filter(bears).cloned().collect();
    let gaps: Vec<Gap> = assessment.evidence.lookup.failures().cloned().collect();
    if !gaps.is_empty() && findings.iter().all(|it| it.rule.verdict() == Verdict::NotAffected) {
        findings.insert(0, Finding { copy: None, rule: Rule::AdvisoryIncomplete, gaps });
    }
    findings
}
