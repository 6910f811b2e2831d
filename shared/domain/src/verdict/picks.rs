//! An unlocked project has two installs, and gets a definite verdict only if both give it.

use super::{Finding, Rule, Verdict};
use crate::evidence::FoundCopy;
use crate::inventory::Pick;
use crate::{Gap, GapKind};

/// `findings` are parallel to `copies`.
pub fn reconcile(copies: &[FoundCopy], findings: &mut [Finding]) {
    let verdicts: Vec<Verdict> = findings.iter().map(|it| it.rule.verdict()).collect();
    for (copy, finding) in copies.iter().zip(findings) {
        let Some(pick @ (Pick::Earlier(_) | Pick::Today)) = &copy.pick else { continue };
        let in_other = |(other, _): &(&FoundCopy, &Verdict)| {
            other.project_dir == copy.project_dir
                && other.package.ecosystem() == copy.package.ecosystem()
                && other.pick.as_ref().is_some_and(|it| it != pick)
        };
        let other = copies.iter().zip(&verdicts).filter(in_other).max_by_key(|it| it.1);
        if finding.rule.verdict() <= other.map_or(Verdict::NotAffected, |it| *it.1) {
            continue;
        }
        let other = match other {
            Some((FoundCopy { pick: Some(pick), version, .. }, verdict)) => {
                format!("{version} in {pick} is {verdict}")
            }
            _ if *pick == Pick::Today => "an earlier install has no copy".to_owned(),
            _ => format!("{} has no copy", Pick::Today),
        };
        let cause = format!("in {pick} it is {}, but {other}", finding.rule.verdict());
        let remedy = "commit a lock file, or scan a folder with the installed environment in it";
        finding.gaps.insert(0, Gap::new(GapKind::UnresolvedVersion, copy.label(), cause, remedy));
        finding.rule = Rule::UnknownVersion;
    }
}
