//! Resolves the names in an advisory to the package's definitions.

use domain::PackageId;
use indexmap::IndexSet;

use super::text::Named;
use crate::package::{Catalog, Definition};

/// A name with more definitions than this is too ambiguous to use.
pub const MAX_SAME_NAMED: usize = 4;
/// The search from a function stops after this many definitions, since it no longer singles any
/// out.
const MAX_FOLLOWED: usize = 2000;

/// What else a symbol may mean if it matched only methods of other classes: an inherited method, an
/// alias or a module.
pub fn alternatives(catalog: &Catalog, symbol: &Named, matched: &[Definition]) -> Vec<Definition> {
    let (name, qualifier) = (symbol.last(), symbol.path.iter().rev().nth(1));
    let is_exact = |it: &Definition| {
        it.name().rsplit('.').nth(1).is_none_or(|class| qualifier.is_some_and(|it| it == class))
    };
    if matched.is_empty() || matched.iter().any(is_exact) {
        return Vec::new();
    }
    if qualifier.is_some_and(|class| catalog.named(class).iter().any(Definition::is_class)) {
        return catalog.named(name).to_vec();
    }
    let binds = |module: &&Definition| {
        module.file.split(['/', '.']).any(|part| part == name)
            || module.outline.exports.iter().any(|it| module.outline.name(*it) == name)
            || module.mentions().any(|mention| mention == name)
    };
    catalog.modules().iter().filter(binds).cloned().collect()
}

/// The definitions that a name from the advisory can mean.
pub fn matching(catalog: &Catalog, package: &PackageId, named: &Named) -> Vec<Definition> {
    let is_code = |d: &&Definition| {
        d.has_code()
            || (named.is_called && !d.name().contains('.'))
            || named.is_distinctive()
            || named.path.len() > 1
    };
    let mut all: Vec<Definition> =
        catalog.named(named.last()).iter().filter(is_code).cloned().collect();
    // If a function has the name, a plain value of that name is only an alias or an import.
    if all.iter().any(Definition::has_code) {
        all.retain(Definition::has_code);
    } else if named.is_called {
        let meant: Vec<Definition> = all
            .iter()
            .flat_map(|alias| used_by(catalog, alias))
            .filter(Definition::has_code)
            .collect();
        all.extend(meant);
    }
    let [.., qualifier, _] = &named.path[..] else { return all };
    let in_named_class = |d: &Definition| d.name().rsplit('.').nth(1) == Some(qualifier);
    let qualifier = qualifier.to_lowercase();
    let in_class = |d: &Definition| {
        d.name().rsplit('.').nth(1).is_some_and(|class| class.to_lowercase().ends_with(&qualifier))
    };
    let in_module =
        |d: &Definition| d.file.split(['/', '.']).any(|part| part.eq_ignore_ascii_case(&qualifier));
    let at_top = |d: &Definition| !d.name().contains('.');
    let is_package = qualifier.len() <= 2 || package.is_named(&qualifier);
    let tests: [&dyn Fn(&Definition) -> bool; 4] = [
        &in_named_class,
        // A word such as `builder` may mean a module, or an instance of a class.
        &|d| in_class(d) || (in_module(d) && at_top(d)),
        &in_module,
        // Otherwise the name probably belongs to another library, like `JSON.parse`.
        &|_| is_package || named.is_distinctive(),
    ];
    let passing =
        tests.iter().map(|test| all.iter().filter(|d| test(d)).cloned().collect::<Vec<_>>());
    let mut found = passing.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
    // If several modules have a class of that name, the path selects among them.
    if let [.., module, _, _] = &named.path[..] {
        let is_in = |d: &Definition| d.file.split(['/', '.']).any(|part| part == module);
        if found.iter().any(is_in) && !package.is_named(module) {
            found.retain(is_in);
        }
    }
    found
}

/// The definitions of `wanted` that are `named`, lie inside it, or are the nearest that it reaches
/// within `calls` calls.
pub fn leads_to(
    catalog: &Catalog,
    named: &Definition,
    wanted: &IndexSet<Definition>,
    calls: usize,
) -> Vec<Definition> {
    let mut seen: IndexSet<Definition> = [named.clone()].into_iter().chain(named.inner()).collect();
    let (mut found, mut from) = (Vec::new(), 0);
    for _ in 0..=calls {
        let was_found = !found.is_empty();
        found.extend(seen.iter().skip(from).filter(|it| wanted.contains(*it)).cloned());
        // One step further finds the helper that was fixed along with its caller.
        if was_found || wanted.is_empty() || seen.len() > MAX_FOLLOWED {
            break;
        }
        let frontier = seen.iter().skip(std::mem::replace(&mut from, seen.len()));
        let next: Vec<Definition> = frontier.flat_map(|user| used_by(catalog, user)).collect();
        seen.extend(next);
    }
    found
}

pub fn used_by(catalog: &Catalog, user: &Definition) -> Vec<Definition> {
    let meant = |name| {
        let all = catalog.named(name);
        let near: Vec<Definition> =
            all.iter().filter(|definition| definition.file == user.file).cloned().collect();
        if near.iter().all(|near| near == user) && all.len() <= MAX_SAME_NAMED {
            all.to_vec()
        } else {
            near
        }
    };
    user.mentions().flat_map(meant).collect()
}
