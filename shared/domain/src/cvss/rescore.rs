//! What the evidence and the stated environment do to the score. A lack of evidence never lowers it.

use super::metrics::{Pairs, join};
use super::{Environment, Vector, Version};
use crate::{Decision, Evidence, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub struct Rescoring {
    pub source: VectorSource,
    /// The base metrics and nothing else.
    pub original: Vector,
    /// The same base metrics, with the caller's other metrics and what the evidence adds.
    pub adjusted: Vector,
    /// A sentence for each change, or for there being none.
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorSource {
    Caller,
    Advisory,
}

/// None without a usable vector. The caller's wins, and the advisory's does not stand in for a
/// malformed one.
pub fn rescore(
    callers_vector: Option<&str>,
    evidence: &Evidence,
    decision: &Decision,
) -> Option<Rescoring> {
    let (source, given) = match callers_vector.filter(|typed| !typed.trim().is_empty()) {
        Some(typed) => (VectorSource::Caller, Vector::parse(typed).ok()?),
        None => {
            let published = &evidence.lookup.advisory.as_ref()?.cvss_vectors;
            (VectorSource::Advisory, published.iter().find_map(|text| Vector::parse(text).ok())?)
        }
    };
    adjust(source, &given, decision.verdict(), &evidence.environment)
}

pub(super) fn adjust(
    source: VectorSource,
    given: &Vector,
    verdict: Verdict,
    environment: &Environment,
) -> Option<Rescoring> {
    let version = given.version;
    let (base, rest) = given.split();
    // A publisher's temporal and environmental metrics describe another time and place.
    let kept = if source == VectorSource::Caller { rest } else { &[] };
    let added = if verdict == Verdict::NotAffected { no_impact(version) } else { &[] };
    let original = Vector::new(version, base).ok()?;
    let mut stated = environment.adjustments(&original);
    stated.retain(|it| added.is_empty() && !kept.iter().any(|(name, _)| *name == it.metric.0));
    let of_environment: Vec<_> = stated.iter().map(|it| it.metric).collect();
    let adjusted = Vector::new(version, &[base, &of_environment, kept, added].concat()).ok()?;

    let mut reasons = vec![match verdict {
        Verdict::NotAffected => {
            format!("The evidence shows that the flaw has no impact here: {}.", join(added))
        }
        Verdict::Affected => "The flaw applies here, so no evidence lowers the score.".to_owned(),
        Verdict::ProbablyAffected | Verdict::Inconclusive => {
            "The verdict is undecided, and a lack of evidence does not lower the score.".to_owned()
        }
    }];
    reasons.extend(stated.into_iter().map(|it| it.reason));
    let surviving: Vec<_> =
        kept.iter().filter(|metric| adjusted.metrics.contains(metric)).copied().collect();
    if !surviving.is_empty() {
        reasons.push(format!("The caller's own metrics are kept: {}.", join(&surviving)));
    }
    if added.is_empty() && original.score != original.base_score {
        reasons.push(format!(
            "The adjusted score uses the environmental formula of CVSS {version}, which gives \
             {:.1} for these base metrics where the base formula gives {:.1}.",
            original.score, original.base_score
        ));
    }
    Some(Rescoring { source, original, adjusted, reasons })
}

/// The metrics that say "this does no harm here", and so score zero.
fn no_impact(version: Version) -> &'static Pairs {
    match version {
        Version::V2 => &[("TD", "N")],
        Version::V3_0 | Version::V3_1 => &[("MC", "N"), ("MI", "N"), ("MA", "N")],
        Version::V4 => {
            &[("MVC", "N"), ("MVI", "N"), ("MVA", "N"), ("MSC", "N"), ("MSI", "N"), ("MSA", "N")]
        }
    }
}
