//! Derives from the dependency graph whether each copy is production or development. Production
//! wins.

use std::cmp::Reverse;
use std::collections::HashSet;

use domain::Scope;
use domain::inventory::{Dependency, Member, Project};
use source::paths;

use crate::layout;
use crate::lock::edge;

/// Gives each copy the scope of its dependants. A copy without dependants keeps the lock file's
/// scope, and those in `shipped` are always production.
pub fn derive(project: &mut Project, shipped: &[usize]) {
    let mut reached = vec![false; project.copies.len()];
    mark_reachable(
        project,
        project.direct().map(|edge| edge.copy),
        Scope::Development,
        &mut reached,
    );
    for (copy, _) in project.copies.iter_mut().zip(reached).filter(|(_, reached)| *reached) {
        copy.scope = Scope::Development;
    }
    for &copy in shipped {
        project.copies[copy].scope = Scope::Production;
    }
    spread_production(project);

    // An edge that makes nothing ship, such as a peer dependency, still counts if both ends ship.
    let scopes: Vec<Scope> = project.copies.iter().map(|copy| copy.scope).collect();
    for edges in project.copies.iter_mut().filter_map(|copy| copy.dependencies.as_mut()) {
        edges.iter_mut().for_each(|edge| edge.scope = edge.scope.max(scopes[edge.copy]));
        merge_edges(edges);
    }
    project.members.iter_mut().for_each(|member| merge_edges(&mut member.dependencies));
}

/// Makes production whatever a production edge leads to from something that ships.
pub fn spread_production(project: &mut Project) {
    let direct = project.direct().filter(|edge| edge.scope == Scope::Production);
    let marked =
        (0..project.copies.len()).filter(|&i| project.copies[i].scope == Scope::Production);
    let mut ships = vec![false; project.copies.len()];
    mark_reachable(
        project,
        direct.map(|edge| edge.copy).chain(marked),
        Scope::Production,
        &mut ships,
    );
    for (copy, _) in project.copies.iter_mut().zip(ships).filter(|(_, ships)| *ships) {
        copy.scope = Scope::Production;
    }
}

/// For a lock file without a manifest or a list of direct dependencies: treats the copies that no
/// other depends on as direct.
pub fn infer_direct(project: &mut Project) {
    let mut has_dependant = vec![false; project.copies.len()];
    for edge in project.copies.iter().flat_map(|copy| copy.dependencies.iter().flatten()) {
        has_dependant[edge.copy] = true;
    }
    let mut order: Vec<usize> = (0..project.copies.len()).collect();
    order.sort_by_key(|&copy| (Reverse(project.copies[copy].scope), has_dependant[copy]));
    let mut reached = vec![false; project.copies.len()];
    for index in order {
        if !reached[index] {
            let copy = &project.copies[index];
            mark_reachable(project, [index], copy.scope, &mut reached);
            project.members[0].dependencies.push(edge(copy.package.name(), index, copy.scope));
        }
    }
}

/// Marks a workspace's examples and fixtures as development, unless they are in `needed` or are its
/// only members: a real application may be called `demo`.
pub fn demote_side_members(project: &mut Project, needed: &HashSet<String>) {
    let Some((root, members)) = project.members.split_first_mut() else { return };
    let is_aside = |member: &Member| {
        paths::below(&project.dir, &member.dir).is_some_and(layout::is_development_project)
            && !member.name.as_ref().is_some_and(|name| needed.contains(name))
    };
    let root_ships = root.dependencies.iter().any(|edge| edge.scope == Scope::Production)
        || root.name.as_ref().is_some_and(|name| needed.contains(name));
    if root_ships || !members.iter().all(is_aside) {
        for member in members.iter_mut().filter(|member| is_aside(member)) {
            member.dependencies.iter_mut().for_each(|edge| edge.scope = Scope::Development);
        }
    }
}

pub fn mark_development(project: &mut Project) {
    project.scope = Scope::Development;
    project.copies.iter_mut().for_each(|copy| copy.scope = Scope::Development);
    project.gaps.iter_mut().for_each(|gap| gap.scope = Scope::Development);
    for edge in project.members.iter_mut().flat_map(|member| &mut member.dependencies) {
        edge.scope = Scope::Development;
    }
}

/// Leaves one edge for each name and copy.
pub fn merge_edges(edges: &mut Vec<Dependency>) {
    edges.sort_by(|a, b| (&a.name, a.copy, b.scope).cmp(&(&b.name, b.copy, a.scope)));
    edges.dedup_by(|later, first| later.name == first.name && later.copy == first.copy);
}

fn mark_reachable(
    project: &Project,
    from: impl IntoIterator<Item = usize>,
    scope: Scope,
    seen: &mut [bool],
) {
    let mut pending: Vec<usize> = from.into_iter().collect();
    while let Some(copy) = pending.pop() {
        if !std::mem::replace(&mut seen[copy], true) {
            let edges = project.copies[copy].dependencies.iter().flatten();
            pending.extend(edges.filter(|edge| edge.scope >= scope).map(|edge| edge.copy));
        }
    }
}
