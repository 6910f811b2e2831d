//! What the three VEX formats say, and the mapping between their terms.

use std::collections::HashMap;

use domain::Verdict;
use domain::evidence::Fix;
use domain::untrusted::name;
use domain::verdict::Rule;
use sha2::{Digest, Sha256};

use super::product::Product;
use crate::Reason;
use crate::outline::Outline;
use crate::wording::rule;
use crate::wording::work_list;
use triage::{Entry, Justification, Triage};

/// Whom a VEX document is from, and what it is about.
#[derive(Clone, Default)]
pub struct Vex {
    /// With one, the packages are its subcomponents. Without, each package is a product, which is
    /// the form that scanners match.
    pub product: Option<Product>,
    pub author: Option<String>,
    /// Leaves out file paths, function names and the team's own words.
    pub hides_internals: bool,
}

pub(super) struct Statement<'a> {
    hides_internals: bool,
    pub entry: &'a Entry,
    /// Never empty.
    pub ids: Vec<&'a str>,
    pub products: Vec<Product>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Affected,
    NotAffected,
    Fixed,
    UnderInvestigation,
}

/// Consumers disagree on which of two statements counts, so for each id and product only the
/// worst entry gets a statement.
pub(super) fn all<'t>(triage: &'t Triage, vex: &Vex) -> Vec<Statement<'t>> {
    let mut statements: Vec<Statement> = (triage.entries.iter())
        .map(|entry| Statement {
            entry,
            ids: entry.ids().into_iter().collect(),
            products: Product::all_of(entry, vex.product.as_ref()),
            hides_internals: vex.hides_internals,
        })
        .collect();
    let mut worst: HashMap<(&str, String), (Verdict, usize)> = HashMap::new();
    for (index, Statement { entry, ids, products, .. }) in statements.iter().enumerate() {
        for (id, product) in ids.iter().flat_map(|id| products.iter().map(move |it| (*id, it))) {
            let own = (entry.verdict(), index);
            let kept = worst.entry((id, product.id.clone())).or_insert(own);
            if own.0 > kept.0 {
                *kept = own;
            }
        }
    }
    for (index, Statement { ids, products, .. }) in statements.iter_mut().enumerate() {
        let is_worst = |id, product: &Product| worst[&(id, product.id.clone())].1 == index;
        ids.retain(|id| is_worst(*id, &products[0]));
        products.retain(|product| ids.iter().all(|id| is_worst(*id, product)));
    }
    statements.retain(|statement| !statement.ids.is_empty());
    statements
}

impl Statement<'_> {
    pub fn status(&self) -> Status {
        match self.entry.verdict() {
            Verdict::Affected => Status::Affected,
            Verdict::NotAffected if self.entry.is_fixed => Status::Fixed,
            Verdict::NotAffected => Status::NotAffected,
            Verdict::ProbablyAffected | Verdict::Inconclusive => Status::UnderInvestigation,
        }
    }

    /// As OpenVEX and CSAF both spell it.
    pub fn justification(&self) -> Option<&'static str> {
        let is_absent = matches!(
            self.entry.assessment.rule(),
            Rule::Absent | Rule::ForeignEcosystem | Rule::NoAdvisoryApplies
        );
        Some(match self.entry.justification()? {
            Justification::CodeNotPresent if is_absent => "component_not_present",
            Justification::CodeNotPresent => "vulnerable_code_not_present",
            Justification::CodeNotReachable => "vulnerable_code_not_in_execute_path",
            Justification::RequiresConfiguration
            | Justification::RequiresDependency
            | Justification::RequiresEnvironment => {
                "vulnerable_code_cannot_be_controlled_by_adversary"
            }
            Justification::ProtectedByCompiler
            | Justification::ProtectedAtRuntime
            | Justification::ProtectedAtPerimeter
            | Justification::ProtectedByMitigatingControl => "inline_mitigations_already_exist",
        })
    }

    pub fn fix(&self) -> Option<String> {
        match self.hides_internals {
            true => {
                let (index, copy) = self.entry.copy()?;
                let Fix::Upgrade { to } = self.entry.assessment.evidence.fix_of(index)? else {
                    return None;
                };
                Some(format!("{} {} has the fix.", name(&copy.package), name(to)))
            }
            false => work_list::fix(self.entry),
        }
    }

    pub fn action(&self) -> String {
        self.fix().unwrap_or_else(|| "Read the advisory for a fix or a workaround.".into())
    }

    /// One sentence that says why.
    pub fn reason(&self) -> String {
        use Justification::*;
        let reason = match (self.status(), self.entry.justification()) {
            _ if !self.hides_internals => return self.entry.reason(),
            (Status::Affected, _) => "The product uses the vulnerable code.",
            (Status::Fixed, _) => "The product has the fix.",
            (Status::UnderInvestigation, _) => {
                "It is not yet known whether the product is affected."
            }
            (_, Some(CodeNotPresent)) => "The product does not contain the vulnerable code.",
            (_, Some(CodeNotReachable)) => "The product does not run the vulnerable code.",
            (_, Some(RequiresConfiguration)) => {
                "The flaw needs a configuration that the product does not use."
            }
            (_, Some(RequiresDependency)) => {
                "The flaw needs a dependency that the product does not have."
            }
            (_, Some(RequiresEnvironment)) => {
                "The flaw needs an environment that the product does not run in."
            }
            (
                _,
                Some(
                    ProtectedByCompiler
                    | ProtectedAtRuntime
                    | ProtectedAtPerimeter
                    | ProtectedByMitigatingControl,
                ),
            ) => "A protection in the product keeps an attacker from the flaw.",
            (_, None) => "The supplier has reviewed the flaw, and found that it does not apply.",
        };
        reason.to_owned()
    }

    pub fn detail(&self) -> String {
        if self.hides_internals { self.reason() } else { detail(self.entry) }
    }
}

/// The verdict with its proof, as plain lines.
pub fn detail(entry: &Entry) -> String {
    let is_fixed = entry.is_fixed && !entry.needs_action();
    let verdict = if is_fixed { "Fixed".to_owned() } else { entry.verdict().to_string() };
    let mut lines = vec![format!("{verdict}. {}", entry.reason())];
    if entry.decision_in_force().is_some() {
        return lines.concat();
    }
    let (assessment, outline) = (&entry.assessment, Outline::of(&entry.assessment));
    if let Some(path) = outline.path {
        let hops = path.hops.into_iter().map(|hop| match hop.place {
            Some(place) => format!("{} ({place})", hop.function),
            None => hop.function,
        });
        lines.push(format!("Path, {}: {}", path.heading, hops.collect::<Vec<_>>().join(" → ")));
    }
    lines.extend(rule::next_step(assessment).map(|step| format!("To decide: {step}")));
    lines.extend(work_list::fix(entry).filter(|_| entry.needs_action()));
    // Dependency-Track ignores a VEX's ratings.
    let rescored = assessment.rescoring.iter().filter(|it| it.adjusted != it.original);
    lines.extend(
        rescored.map(|it| format!("Rescored to {:.1}: {}", it.adjusted.score(), it.adjusted)),
    );
    lines.join("\n")
}

/// Follows from the content, so that rendering a stored result again gives the same document.
pub(super) fn document_id(triage: &Triage, vex: &Vex, at: &str) -> uuid::Uuid {
    let mut hash = Sha256::new_with_prefix(format!(
        "{} {at}",
        vex.product.as_ref().map_or(&triage.project, |it| &it.id)
    ));
    for entry in &triage.entries {
        hash.update(format!("\n{} {}", entry.key(), entry.verdict()));
    }
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&hash.finalize()[..16]);
    uuid::Builder::from_random_bytes(bytes).into_uuid()
}
