//! The `evidence` value that ties a decision to what it was made on. Teams keep these values in
//! their repositories, so the same evidence must keep its digest.

use domain::Evidence;
use domain::code::{Reach, Targets};
use domain::evidence::RangeStatus;
use domain::verdict::{Finding, Rule};
use sha2::{Digest, Sha256};

use crate::Entry;
use crate::scan_json::Site;
use crate::sites::without_line;

impl Entry {
    /// A hash of the static evidence. Line numbers and a model's opinion are left out, so that
    /// moved code or a run with no model keeps a decision in force.
    pub fn digest(&self) -> String {
        self.digest_with(&self.calls())
    }

    pub fn digest_with(&self, calls: &[Site]) -> String {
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
    let mut facts = vec![finding.rule.name().to_owned()];
    for gap in &finding.gaps {
        let subject = without_line(&gap.subject);
        facts.push(format!("gap {} {subject}", serde_json::json!(gap.kind)));
    }
    if finding.rule == Rule::AffectedRelease {
        facts.extend(evidence.history().affected().map(|it| format!("release {}", it.name)));
    }
    facts
}
