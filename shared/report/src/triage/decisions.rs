//! A team's own verdicts. Each is tied to the evidence that it was made on.

use std::cmp::Reverse;

use domain::code::{Reach, Targets};
use domain::evidence::RangeStatus;
use domain::verdict::{Finding, Rule};
use domain::{Evidence, Verdict, VulnId};
use jiff::civil::Date;
use serde::{Deserialize, Deserializer};
use sha2::{Digest, Sha256};

use super::sites::{Site, without_line};
use super::{Entry, Grounds, Triage};
use crate::foreign::{name, prose};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decisions {
    #[serde(default)]
    pub version: Option<u32>,
    #[serde(default)]
    decisions: Option<Vec<Ruling>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ruling {
    #[serde(deserialize_with = "id")]
    vuln: VulnId,
    package: String,
    #[serde(deserialize_with = "verdict")]
    verdict: Verdict,
    pub justification: Option<Grounds>,
    #[serde(deserialize_with = "filled")]
    pub reason: String,
    pub by: Option<String>,
    /// The last day on which it holds.
    pub until: Option<Date>,
    #[serde(deserialize_with = "filled")]
    evidence: String,
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub ruling: Ruling,
    /// None while it is in force.
    pub lapse: Option<Lapse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lapse {
    Expired(Date),
    EvidenceChanged,
    /// The change under review added it.
    NotInBaseline,
}

impl Ruling {
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    fn is_about(&self, entry: &Entry) -> bool {
        let is_package = match entry.package() {
            Some(package) => package.is_named(&self.package),
            None => entry.name().is_none_or(|name| name.eq_ignore_ascii_case(self.package.trim())),
        };
        is_package && entry.has_id(&self.vuln)
    }

    fn lapse(&self, digest: &str, today: Date) -> Option<Lapse> {
        let changed = !self.evidence.eq_ignore_ascii_case(digest);
        let expired = self.until.filter(|until| *until < today).map(Lapse::Expired);
        changed.then_some(Lapse::EvidenceChanged).or(expired)
    }
}

impl Standing {
    pub(crate) fn describe(&self) -> String {
        let Ruling { reason, until, .. } = &self.ruling;
        let was = format!("It was {}: {}", self.ruling.verdict(), prose(reason));
        match (self.lapse, until) {
            (Some(Lapse::Expired(day)), _) => format!("The decision lapsed after {day}. {was}"),
            (Some(Lapse::EvidenceChanged), _) => {
                format!("The decision lapsed, since the evidence changed. {was}")
            }
            (Some(Lapse::NotInBaseline), _) => format!(
                "The decision is new since the baseline, and counts only with \
                 --trust-new-decisions. It says {}: {}",
                self.ruling.verdict(),
                prose(reason)
            ),
            (None, Some(until)) => {
                format!("It holds until {until}, or until the evidence changes.")
            }
            (None, None) => "It holds until the evidence changes.".to_owned(),
        }
    }
}

impl Triage {
    pub fn decide(&mut self, decisions: &Decisions, today: Date) {
        let rulings = decisions.decisions.as_deref().unwrap_or_default();
        let mut unused = vec![true; rulings.len()];
        for entry in &mut self.entries {
            let digest = entry.digest();
            let about = rulings.iter().zip(&mut unused).filter(|(it, _)| it.is_about(entry));
            let standings = about.map(|(ruling, unused)| {
                *unused = false;
                Standing { ruling: ruling.clone(), lapse: ruling.lapse(&digest, today) }
            });
            // Of two in force that disagree, the one that hides nothing stands.
            entry.standing = standings.min_by_key(|it| (it.lapse, Reverse(it.ruling.verdict)));
        }
        let unused = rulings.iter().zip(unused).filter(|(_, unused)| *unused);
        let unused: Vec<String> =
            unused.map(|(it, _)| format!("{} in {}", it.vuln, name(&it.package))).collect();
        if !unused.is_empty() && self.checked().is_some() {
            let listed = crate::wording::listing(unused, 5);
            self.notes.push(format!("No alert matches the decisions on {listed}."));
        }
        self.sort();
    }
}

impl Entry {
    /// Puts in force a decision that is kept elsewhere than in a file.
    pub fn overrule(&mut self, verdict: Verdict, grounds: Option<Grounds>, why: &str, by: &str) {
        let Ok(vuln) = self.id().parse() else { return };
        let ruling = Ruling {
            vuln,
            package: self.name().unwrap_or_default().to_owned(),
            verdict,
            justification: grounds,
            reason: why.to_owned(),
            by: Some(by.to_owned()),
            until: None,
            evidence: self.digest(),
        };
        self.standing = Some(Standing { ruling, lapse: None });
    }

    /// Stands for the static evidence. Line numbers and a model's opinion are left out, so that
    /// moved code or a run with no model keeps a decision in force.
    pub(crate) fn digest(&self) -> String {
        self.digest_with(&self.calls())
    }

    pub(crate) fn digest_with(&self, calls: &[Site]) -> String {
        let (assessment, evidence) = (&self.assessment, &self.assessment.evidence);
        let mut facts = vec![self.label(), self.is_malicious().to_string()];
        facts.extend(calls.iter().map(|call| ["site ", &call.id].concat()));
        for finding in assessment.decision.findings() {
            let Some((index, copy)) = finding.copy.zip(assessment.copy(finding.copy)) else {
                facts.extend(without_copy(finding, evidence));
                continue;
            };
            let status = evidence.range_of(index).map(|check| &check.status);
            let in_range = status.map(|status| *status == RangeStatus::InRange);
            facts.push(format!("copy {} {:?} {in_range:?}", copy.project_dir, copy.scope));
            let Some(code) = evidence.code_of(index) else { continue };
            if let Targets::Functions(targets) = &code.targets {
                facts.extend(targets.iter().map(|target| format!("target {}", target.name)));
            }
            facts.extend(code.gaps.iter().map(|gap| format!("gap {}", without_line(&gap.subject))));
            facts.push(format!("resolved {}", matches!(code.reach, Reach::Resolved(_))));
            // A path may start in a package, with no line of the project on it.
            let path = code.reach.path().filter(|_| code.call_sites.is_empty());
            for hop in path.iter().flat_map(|path| &path.hops) {
                let (file, code) = (hop.file.as_deref(), hop.code.as_deref().map(str::trim));
                facts.push(format!("hop {} {file:?} {code:?}", hop.function));
            }
        }
        facts.sort_unstable();
        // The letter keeps YAML from reading it as a number.
        format!("ev-{}", hex::encode(&Sha256::digest(facts.join("\n"))[..6]))
    }
}

/// The facts of a finding that is about what could not be seen, or about earlier releases.
fn without_copy(finding: &Finding, evidence: &Evidence) -> Vec<String> {
    let mut facts = vec![crate::wording::rule::key(&finding.rule).to_owned()];
    for gap in &finding.gaps {
        let subject = without_line(&gap.subject);
        facts.push(format!("gap {} {subject}", serde_json::json!(gap.kind)));
    }
    if finding.rule == Rule::AffectedRelease {
        facts.extend(evidence.history().affected().map(|it| format!("release {}", it.name)));
    }
    facts
}

fn id<'de, D: Deserializer<'de>>(from: D) -> Result<VulnId, D::Error> {
    String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
}

fn verdict<'de, D: Deserializer<'de>>(from: D) -> Result<Verdict, D::Error> {
    match &*filled(from)?.to_ascii_lowercase().replace([' ', '_'], "-") {
        "not-affected" => Ok(Verdict::NotAffected),
        "affected" => Ok(Verdict::Affected),
        _ => Err(serde::de::Error::custom("a verdict is affected or not-affected")),
    }
}

fn filled<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?.trim().to_owned();
    if text.is_empty() { Err(serde::de::Error::custom("it must not be blank")) } else { Ok(text) }
}
