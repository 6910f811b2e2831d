//! Where given packages are in an inventory, and where a further copy could hide.

use std::collections::HashSet;

use domain::evidence::{FoundCopy, Presence};
use domain::inventory::{
    Candidates, Installed, Inventory, InventoryGap, Origin, Project, Unlisted,
};
use domain::{Ecosystem, GapKind, PackageId, Scope};
use source::Tree;

use crate::unlisted::{own_copies, vendored_copy};
use crate::{actions, composer, layout, lock, maven, packaged, standard_library, unsupported};

/// Whether the tree contains, or may contain, any package of this ecosystem.
pub fn holds_any(inventory: &Inventory, ecosystem: &Ecosystem) -> bool {
    !inventory.gaps.is_empty()
        || !unsupported::is_recognised(ecosystem)
        || inventory.projects.iter().any(|project| project.ecosystem == *ecosystem)
        || inventory.unlisted.iter().any(|unlisted| unlisted.ecosystem == *ecosystem)
}

/// Every copy of the wanted packages, and only those gaps that could hide another.
pub fn presence(inventory: &Inventory, tree: &Tree, wanted: &[PackageId]) -> Presence {
    let mut presence = Presence::default();
    for (index, project) in inventory.projects.iter().enumerate() {
        let wanted: Vec<&PackageId> =
            wanted.iter().filter(|package| *package.ecosystem() == project.ecosystem).collect();
        if wanted.is_empty() {
            continue;
        }
        let mut settled = true;
        for package in &wanted {
            let copies = copies(project, index, package);
            settled &= rules_out_more_copies(project, &copies);
            // A development copy says nothing of what shipped code gets from the runtime.
            if !copies.iter().any(|copy| copy.scope == project.scope) {
                presence.gaps.extend(standard_library::gap(project, package));
                presence.gaps.extend(actions::gap(project, package));
            }
            presence.copies.extend(copies);
        }
        let gaps =
            project.gaps.iter().filter(|gap| !(settled && gap.gap.kind == GapKind::Unlocked));
        presence.gaps.extend(gaps.cloned());
        presence.gaps.extend(wanted.iter().flat_map(|package| own_copies(tree, project, package)));
        presence.has_picks |= project.pick.is_some();
        presence.manifests.extend_from_slice(&project.manifests);
        presence.lock_files.extend_from_slice(&project.lock_files);
    }
    presence.gaps.extend(inventory.gaps.iter().map(|gap| InventoryGap {
        scope: lock::development_if(layout::is_development_path(&gap.subject)),
        gap: gap.clone(),
    }));
    presence
        .gaps
        .extend(wanted.iter().filter_map(|package| vendored_copy(inventory, tree, package)));

    let unlisted = inventory.unlisted.iter().filter(|it| may_hide(it, wanted, &presence.copies));
    let unlisted: Vec<_> =
        unlisted.map(|it| InventoryGap { scope: Scope::Production, gap: it.gap.clone() }).collect();
    presence.gaps.extend(unlisted);

    let maven = wanted.iter().filter(|package| *package.ecosystem() == Ecosystem::Maven);
    presence
        .gaps
        .extend(maven.filter_map(|package| packaged::relocated_copy(inventory, tree, package)));

    let mut seen = HashSet::new();
    presence.gaps.retain(|gap| seen.insert((gap.scope, gap.gap.clone())));
    for files in [&mut presence.manifests, &mut presence.lock_files] {
        files.sort();
        files.dedup();
    }
    presence
}

fn may_hide(unlisted: &Unlisted, wanted: &[PackageId], found: &[FoundCopy]) -> bool {
    let mut wanted = wanted.iter().filter(|package| *package.ecosystem() == unlisted.ecosystem);
    match &unlisted.candidates {
        Candidates::Named(names) => wanted.any(|it| names.iter().any(|name| it.is_named(name))),
        Candidates::Absent => wanted.next().is_some() && found.is_empty(),
        Candidates::Unshipped => {
            wanted.next().is_some() && found.iter().all(|copy| copy.scope != Scope::Production)
        }
    }
}

fn copies(project: &Project, project_index: usize, package: &PackageId) -> Vec<FoundCopy> {
    let ignores_case = project.ecosystem.ignores_case();
    let is_wanted = |copy: &Installed| {
        copy.package == *package
            || (ignores_case && copy.package.name().eq_ignore_ascii_case(package.name()))
    };
    let found = project.copies.iter().enumerate().filter(|(_, copy)| is_wanted(copy));
    found
        .map(|(index, copy)| FoundCopy {
            package: package.clone(),
            version: composer::version_of(project, copy).clone(),
            scope: copy.scope,
            origin: copy.origin,
            direct: project.is_direct(index),
            project_dir: project.dir.clone(),
            listed_at: copy.listed_at.clone(),
            locked: copy.version.resolved().is_some()
                && copy.listed_at.first().is_some_and(|at| project.lock_files.contains(&at.file)),
            index: (project_index, index),
            pick: project.pick.clone(),
        })
        .collect()
}

/// Whether the unlocked dependencies cannot add another copy of the package.
fn rules_out_more_copies(project: &Project, found: &[FoundCopy]) -> bool {
    // A vendored copy lies outside the environment.
    let mut pins = found
        .iter()
        .filter(|copy| copy.origin != Origin::Path && copy.version.resolved().is_some());
    match project.ecosystem {
        // A single file uses exactly the version that it requests.
        _ if lock::file_of(project).is_some() => pins.next().is_some(),
        // One environment holds one copy of a name.
        Ecosystem::PyPI | Ecosystem::RubyGems | Ecosystem::Packagist => {
            let is_bound = |copy: &FoundCopy| copy.direct && copy.origin == Origin::Registry;
            pins.chain(found.iter().filter(|it| is_bound(it))).any(|it| it.scope == project.scope)
        }
        // Gradle takes the highest version that anything asks for.
        Ecosystem::Maven if !maven::is_maven(project) => false,
        // What a module itself declares wins, in that module.
        Ecosystem::Maven | Ecosystem::NuGet | Ecosystem::Go => {
            let pins: HashSet<usize> =
                pins.filter(|copy| copy.direct).map(|copy| copy.index.1).collect();
            let lists = project.members.iter().map(|member| &member.dependencies);
            let mut lists =
                lists.filter(|edges| edges.iter().any(|edge| edge.scope == Scope::Production));
            !pins.is_empty()
                && lists.all(|edges| edges.iter().any(|edge| pins.contains(&edge.copy)))
        }
        _ => false,
    }
}
