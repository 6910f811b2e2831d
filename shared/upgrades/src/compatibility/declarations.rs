//! The comparison that Go, Rust and Java share: declared names with their signatures.

use std::collections::{BTreeMap, BTreeSet};

use domain::upgrade::BrokenUse;

use super::tokens::words;
use super::{REMOVED, own_use};

/// A public name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// The import path in Go, the package in Java, and the crate in Rust.
    pub scope: String,
    /// The type that it is a member of. Empty at the top level.
    pub owner: String,
    pub name: String,
}

/// The public names of a release, each with the signatures of its declarations. An empty signature
/// is unknown, as that of an alias is.
#[derive(Default)]
pub struct Interface(BTreeMap<Name, BTreeSet<String>>);

/// What one file names, each with its line.
#[derive(Default)]
pub struct Uses {
    /// Top-level names of the package, each after its scope.
    pub top_level: Vec<(String, String, u32)>,
    /// Members of values of any type.
    pub members: Vec<(String, u32)>,
}

impl Interface {
    pub fn add(&mut self, scope: &str, owner: &str, name: &str, signature: &str) {
        let [scope, owner, name] = [scope, owner, name].map(str::to_owned);
        let signature = signature.split_whitespace().collect::<Vec<_>>().join(" ");
        self.0.entry(Name { scope, owner, name }).or_default().insert(signature);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes a name public. Its signatures are those of its declarations, if the release has any.
    pub fn re_export(&mut self, scope: &str, name: &str) {
        let (scope, name) = (scope.to_owned(), name.to_owned());
        self.0.entry(Name { scope, owner: String::new(), name }).or_default();
    }

    pub fn merge(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(name, all)| self.0.entry(name).or_default().extend(all));
        self
    }

    /// Drops what the release adds to types that it does not declare, such as a trait for `str`.
    pub fn without_members_of_other_types(mut self) -> Self {
        let declared = self.0.keys().filter(|it| it.owner.is_empty());
        let declared: BTreeSet<String> = declared.map(|it| it.name.clone()).collect();
        self.0.retain(|it, _| it.owner.is_empty() || declared.contains(&it.owner));
        self
    }

    /// The uses in a file that no longer fit. With `has_overloads`, every signature must remain.
    pub fn broken(
        &self,
        new: &Self,
        file: &str,
        uses: &Uses,
        has_overloads: bool,
    ) -> Vec<BrokenUse> {
        let problem = |name: &Name| {
            let old = self.0.get(name)?;
            let Some(signatures) = new.0.get(name) else {
                return (!new.may_inherit(name, old)).then(|| REMOVED.to_owned());
            };
            let mut lost = old.difference(signatures);
            match (lost.next()?, signatures.first()?) {
                (was, now) if was.is_empty() || now.is_empty() => None,
                (was, _) if has_overloads && old.len() > 1 => {
                    (!new.may_inherit(name, old)).then(|| format!("loses the overload {was}"))
                }
                (was, now) => {
                    old.is_disjoint(signatures).then(|| format!("changes from {was} to {now}"))
                }
            }
        };
        let mut used = self.used(uses);
        // Once a file is told that a type is removed, each of its members adds nothing.
        let removed = used.iter().map(|it| it.0);
        let removed = removed.filter(|it| it.owner.is_empty() && !new.0.contains_key(it));
        let removed: BTreeSet<_> = removed.map(|it| (&it.scope, &it.name)).collect();
        used.retain(|(it, _)| !removed.contains(&(&it.scope, &it.owner)));
        let broken = used.into_iter().filter_map(|(name, line)| {
            let parts = [source::paths::file_name(&name.scope), &name.owner, &name.name];
            let label: Vec<&str> = parts.into_iter().filter(|it| !it.is_empty()).collect();
            Some(own_use(file, line, &label.join("."), &problem(name)?))
        });
        broken.collect()
    }

    /// Whether a member may now come from a base type, or through an alias of its type.
    fn may_inherit(&self, member: &Name, signatures: &BTreeSet<String>) -> bool {
        let owner = Name { owner: String::new(), name: member.owner.clone(), ..member.clone() };
        let Some(declared) = self.0.get(&owner) else { return false };
        let is_moved = |(other, all): (&Name, &BTreeSet<String>)| {
            other.name == member.name && other.owner != member.owner && all.is_superset(signatures)
        };
        declared.first().is_none_or(String::is_empty) || self.0.iter().any(is_moved)
    }

    /// The declarations that a file uses. A member counts if the file names its type, or uses
    /// something whose signature does.
    fn used(&self, uses: &Uses) -> BTreeSet<(&Name, u32)> {
        let top_level = uses.top_level.iter().filter_map(|(scope, name, line)| {
            let name = Name { scope: scope.clone(), owner: String::new(), name: name.clone() };
            Some((self.0.get_key_value(&name)?.0, *line))
        });
        let mut used: BTreeSet<(&Name, u32)> = top_level.collect();
        let mut lines: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        uses.members.iter().for_each(|(name, line)| lines.entry(name).or_default().push(*line));
        let members: Vec<&Name> = self
            .0
            .keys()
            .filter(|it| !it.owner.is_empty() && lines.contains_key(&*it.name))
            .collect();
        loop {
            let names: BTreeSet<&Name> = used.iter().map(|it| it.0).collect();
            let in_signatures = names.iter().flat_map(|it| &self.0[*it]).flat_map(|it| words(it));
            let types: BTreeSet<&str> =
                names.iter().map(|it| &*it.name).chain(in_signatures).collect();
            let is_new = |it: &&&Name| types.contains(&*it.owner) && !names.contains(**it);
            let found: Vec<&Name> = members.iter().filter(is_new).copied().collect();
            if found.is_empty() {
                return used;
            }
            used.extend(
                found
                    .into_iter()
                    .flat_map(|it| lines[&*it.name].iter().map(move |line| (it, *line))),
            );
        }
    }
}
