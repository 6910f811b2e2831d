//! Questions about a project's graph of copies.

use std::collections::VecDeque;

use domain::Scope;
use domain::inventory::Project;

/// The copies that can lead to `copy`, itself included, in ascending order. A copy whose
/// dependencies are unknown can lead anywhere.
pub fn leading_to(project: &Project, copy: usize) -> Vec<usize> {
    let dependants = dependants(project, Scope::Development);
    let mut leads: Vec<bool> = (project.copies.iter().enumerate())
        .map(|(index, other)| index == copy || other.dependencies.is_none())
        .collect();
    let mut pending: Vec<usize> = (0..leads.len()).filter(|&index| leads[index]).collect();
    while let Some(next) = pending.pop() {
        for &dependant in &dependants[next] {
            if !std::mem::replace(&mut leads[dependant], true) {
                pending.push(dependant);
            }
        }
    }
    (0..leads.len()).filter(|&index| leads[index]).collect()
}

/// Up to `most` chains from a direct dependency to `copy`: the shortest from each, those that ship
/// first. Empty when no known edge leads to it.
pub fn chains(project: &Project, copy: usize, most: usize) -> Vec<Vec<usize>> {
    let mut chains = Vec::new();
    if copy >= project.copies.len() {
        return chains;
    }
    let mut used = vec![false; project.copies.len()];
    for scope in [Scope::Production, Scope::Development] {
        let mut direct = vec![false; project.copies.len()];
        for dependency in project.direct().filter(|dependency| dependency.scope >= scope) {
            direct[dependency.copy] = true;
        }
        let dependants = dependants(project, scope);
        let mut towards: Vec<Option<usize>> = vec![None; project.copies.len()];
        let mut queue = VecDeque::from([copy]);
        while let Some(next) = queue.pop_front().filter(|_| chains.len() < most) {
            if direct[next] && !std::mem::replace(&mut used[next], true) {
                chains.push(std::iter::successors(Some(next), |&at| towards[at]).collect());
            }
            for &dependant in &dependants[next] {
                if dependant != copy && towards[dependant].is_none() {
                    towards[dependant] = Some(next);
                    queue.push_back(dependant);
                }
            }
        }
    }
    chains
}

/// For each copy, the copies that depend on it by an edge of at least this scope.
fn dependants(project: &Project, scope: Scope) -> Vec<Vec<usize>> {
    let mut dependants = vec![Vec::new(); project.copies.len()];
    for (index, copy) in project.copies.iter().enumerate() {
        for dependency in copy.dependencies.iter().flatten().filter(|edge| edge.scope >= scope) {
            dependants[dependency.copy].push(index);
        }
    }
    dependants
}
