//! Chooses the versions that remove flaws from one sub-project.

mod flat;
mod goal;
mod nested;

use domain::Ecosystem;
use domain::advisory::AffectedPackage;
use domain::inventory::Project;
use domain::upgrade::{AlertPlan, NoUpgrade, VersionChange};
use source::Tree;

use self::flat::Flat;
pub use self::goal::Goal;
use self::goal::Wanted;
use self::nested::Nested;
use crate::Catalog;

pub struct Planner<'a> {
    project: &'a Project,
    resolver: Resolver<'a>,
}

enum Resolver<'a> {
    Flat(Flat<'a>),
    Nested(Nested<'a>),
    Unsupported,
}

/// A plan for many goals.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Selection {
    pub changes: Vec<VersionChange>,
    /// For each goal, the index of the change that meets it.
    pub outcomes: Vec<Result<usize, NoUpgrade>>,
}

impl<'a> Planner<'a> {
    pub fn new(catalog: &'a Catalog, tree: &Tree, project: &'a Project) -> Self {
        let resolver = match project.ecosystem {
            Ecosystem::Npm | Ecosystem::CratesIo => {
                Resolver::Nested(Nested::new(catalog, tree, project))
            }
            Ecosystem::PyPI | Ecosystem::Go | Ecosystem::Maven => {
                Resolver::Flat(Flat::new(catalog, tree, project))
            }
            _ => Resolver::Unsupported,
        };
        Self { project, resolver }
    }

    /// What the plans depend on beyond the inventory and the registries, for a cache key.
    pub fn settings(&self) -> String {
        match &self.resolver {
            Resolver::Flat(flat) => format!("{:?}", (flat.python, &flat.stated)),
            Resolver::Nested(nested) => format!("{:?}", (&nested.overrides, &nested.features)),
            Resolver::Unsupported => String::new(),
        }
    }

    pub fn one(&self, goal: &Goal) -> AlertPlan {
        self.resolve(&Wanted { project: self.project, goals: &[goal], avoided: &[] })
    }

    /// Meets as many goals as fit together, the earlier ones first. It avoids releases with the
    /// `avoided` flaws where it can. `objection` may reject a set of changes with a clause.
    pub fn many(
        &self,
        goals: &[Goal],
        avoided: &[AffectedPackage],
        objection: impl Fn(&[VersionChange]) -> Option<String>,
    ) -> Selection {
        let attempt = |goals: &[&Goal]| {
            let resolve = |avoided| self.resolve(&Wanted { project: self.project, goals, avoided });
            let changes = resolve(avoided).or_else(|_| resolve(&[]))?;
            objection(&changes).map_or(Ok(changes), |why| Err(NoUpgrade::Conflict(why)))
        };
        let (mut accepted, mut changes, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for goal in goals {
            accepted.push(goal);
            let failure = attempt(&accepted).map(|all| changes = all).err();
            accepted.pop_if(|_| failure.is_some());
            failures.push(failure);
        }
        let outcome = |(goal, failure): (&Goal, Option<NoUpgrade>)| {
            failure.map_or_else(|| Ok(self.change_for(goal, &changes)), Err)
        };
        Selection { outcomes: goals.iter().zip(failures).map(outcome).collect(), changes }
    }

    fn resolve(&self, wanted: &Wanted) -> AlertPlan {
        wanted.goals.iter().try_for_each(|goal| goal.check(self.project))?;
        match &self.resolver {
            Resolver::Flat(flat) => flat.resolve(wanted),
            Resolver::Nested(nested) => nested.resolve(wanted),
            Resolver::Unsupported => Err(NoUpgrade::Unknown(format!(
                "upgrades are not planned for {} packages",
                self.project.ecosystem
            ))),
        }
    }

    /// The change of the flawed copy, or else of the nearest dependant, which then needs another.
    fn change_for(&self, goal: &Goal, changes: &[VersionChange]) -> usize {
        let moves = |copy: usize| {
            let copy = &self.project.copies[copy];
            let is_flat = matches!(self.resolver, Resolver::Flat(_));
            let is_its =
                |it: &VersionChange| is_flat || it.from.as_deref() == copy.version.resolved();
            changes.iter().position(|it| it.package == copy.package && is_its(it))
        };
        let chains = || packages::graph::chains(self.project, goal.copy, usize::MAX).into_iter();
        let of_dependant = || chains().find_map(|chain| chain.into_iter().rev().find_map(moves));
        moves(goal.copy).or_else(of_dependant).unwrap_or_default()
    }
}
