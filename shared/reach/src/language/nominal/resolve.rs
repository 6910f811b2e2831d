//! Resolves a specifier to definitions.

use domain::Scope;

use super::keys;
use super::names::{self, Certainty, ScopeKind, Specifier};
use super::symbol_table::{Export, SymbolTable};
use crate::facts::{MODULE_BODY, Op};
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};
use crate::language::ImportTarget;

/// How many classes are searched for one inherited nested class.
const MAX_BASES: usize = 64;

pub struct Resolver<'r> {
    pub view: &'r ProjectView<'r>,
    pub symbol_table: &'r SymbolTable,
    /// Finds the definitions of a full name in packages.
    pub in_packages: fn(&ProjectView, &str) -> Vec<Export>,
}

impl Resolver<'_> {
    pub fn resolve(&self, from: &FileRef, specifier: &Specifier) -> Vec<ImportTarget> {
        let Specifier { certainty, name, .. } = *specifier;
        let sees = |unit: UnitId| {
            let ships =
                |unit| unit == PROJECT || self.view.installed(unit).scope == Scope::Production;
            ships(unit)
                || (from.unit == PROJECT && certainty != Certainty::Quoted)
                || !ships(from.unit)
        };
        let targets = |found: Vec<(Export, String)>| -> Vec<ImportTarget> {
            found.into_iter().filter(|((file, _), _)| sees(file.unit)).map(target).collect()
        };
        let found = targets(self.find(from, specifier, true));
        if !found.is_empty() {
            return found;
        }

        // The name may be a member of a class whose members are all imported.
        let wildcards: Vec<&str> = (specifier.scopes.iter())
            .filter_map(|(kind, scope)| (*kind == ScopeKind::Wildcard).then_some(*scope))
            .collect();
        let holders = wildcards.iter().flat_map(|scope| self.defined(from, scope));
        let mut found = targets(holders.map(|export| (export, name.to_owned())).collect());

        let language = self.view.language();
        let is_platform = language.is_platform(name)
            || (!specifier.is_exact()
                && !name.contains('.')
                && wildcards.iter().all(|scope| language.is_platform(scope)));
        let is_full = language.is_platform(name)
            || (name.contains('.') && name.starts_with(char::is_lowercase));
        let candidates =
            wildcards.iter().filter(|_| !is_full).map(|scope| (names::join(scope, name), false));
        let mut is_owned = false;
        for (full, is_sure) in [(name.to_owned(), true)].into_iter().chain(candidates) {
            let owners = self.symbol_table.owners(self.view, keys::bare(&full));
            let units = owners.iter().filter_map(|copy| self.view.unit_of(*copy));
            for unit in units.filter(|unit| sees(*unit) && self.view.code(*unit).is_none()) {
                // The `?` marks a name that could also belong to something else.
                let name = format!("{}{}", if is_sure { "" } else { "?/" }, keys::bare(&full));
                found.push(ImportTarget::Opaque { unit, name });
                is_owned |= is_sure;
            }
        }
        if certainty == Certainty::Sure && !is_owned {
            found.push(if is_platform { ImportTarget::Platform } else { ImportTarget::Foreign });
        }
        found
    }

    fn defined(&self, from: &FileRef, name: &str) -> Vec<Export> {
        [self.symbol_table.defining(name, from), (self.in_packages)(self.view, name)].concat()
    }

    /// The nearest definitions, each with the rest of the name, which selects members of it.
    fn find(&self, from: &FileRef, specifier: &Specifier, inherits: bool) -> Vec<(Export, String)> {
        let name = specifier.name;
        let nearest = specifier.scopes.iter().chain(&[(ScopeKind::Namespace, "")]).find_map(
            |(kind, scope)| {
                self.within(from, scope, name).or_else(|| {
                    let is_class =
                        *kind == ScopeKind::Class && name.starts_with(char::is_uppercase);
                    self.inherited(from, Some(*scope).filter(|_| inherits && is_class)?, name)
                })
            },
        );
        nearest.unwrap_or_default()
    }

    fn within(&self, from: &FileRef, scope: &str, name: &str) -> Option<Vec<(Export, String)>> {
        let starts =
            std::iter::successors(Some(keys::bare(name)), |start| Some(start.rsplit_once('.')?.0));
        starts.filter(|start| !start.is_empty()).find_map(|start| {
            let found = self.defined(from, &names::join(scope, start));
            let rest = name[start.len()..].strip_prefix('.').unwrap_or_default();
            (!found.is_empty())
                .then(|| found.into_iter().map(|export| (export, rest.to_owned())).collect())
        })
    }

    fn inherited(&self, from: &FileRef, class: &str, name: &str) -> Option<Vec<(Export, String)>> {
        let mut classes = self.symbol_table.defining(class, from);
        for next in 0..MAX_BASES {
            for base in self.bases(classes.get(next)?) {
                if let Some(found) = self.within(from, &base.1, name) {
                    return Some(found);
                }
                classes.extend((!classes.contains(&base)).then_some(base));
            }
        }
        None
    }

    fn bases(&self, (file, class): &Export) -> Vec<Export> {
        let Some(facts) = self.view.facts(file) else { return Vec::new() };
        let class =
            facts.exports.iter().find(|(name, _)| facts.name(*name) == class).map(|(_, var)| *var);
        let steps = &facts.function(MODULE_BODY).steps;
        // A base is imported in the few steps before it is inherited from.
        let inherits = steps.iter().enumerate().filter(
            |(_, step)| matches!(step.op, Op::Inherit { child, .. } if Some(child) == class),
        );
        let imports = inherits.flat_map(|(at, _)| {
            steps[..at]
                .iter()
                .rev()
                .take_while(|step| matches!(step.op, Op::Import { .. } | Op::Copy { .. }))
        });
        let specifiers = imports.filter_map(|step| match step.op {
            Op::Import { specifier, .. } => Some(Specifier::parse(facts.name(specifier))),
            _ => None,
        });
        specifiers
            .flat_map(|specifier| self.find(file, &specifier, false))
            .map(|(export, _)| export)
            .collect()
    }
}

fn target(((file, name), rest): (Export, String)) -> ImportTarget {
    let members = rest.split('.').filter(|part| !part.is_empty());
    let mut path = vec![name];
    path.extend(members.map(keys::of_part));
    ImportTarget::Member { file, path }
}
