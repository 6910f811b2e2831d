//! Weighs the advisory's symbols, its text and the fix against each other.

use std::collections::HashSet;

use domain::code::TargetSource;
use domain::inventory::Installed;
use indexmap::IndexSet;

use super::choice::Choice;
use super::definitions::{Catalog, Definition};
use super::fix::Changes;
use super::text::Named;
use crate::language::Language;

/// A release that changes more than this does more than fix one flaw.
const MAX_CERTAIN_CHANGES: usize = 12;
/// How many calls may lie between a named function and a changed one that it wraps.
const MAX_WRAPPING: usize = 3;
/// A name with more definitions than this does not say which is meant.
const MAX_NAMESAKES: usize = 4;

pub const TOO_MUCH_WORK: &str = "the fix changed too much for the flaw to be placed";

pub struct Clues<'c> {
    pub language: &'static dyn Language,
    pub catalog: &'c Catalog,
    pub copy: &'c Installed,
    /// The advisory's and the user's.
    pub symbols: Vec<(Named, TargetSource)>,
    pub words: Vec<Named>,
    /// Every word of the advisory, in its samples and advice too.
    pub vocabulary: HashSet<&'c str>,
    pub changes: Option<(Changes, TargetSource)>,
}

/// The targets, and whether the advisory itself places the flaw in them. The error says why the
/// whole package has to stand in.
pub fn choose<'c>(clues: &Clues<'c>) -> Result<(Choice<'c>, bool), &'static str> {
    let (mut choice, is_placed) = weigh(clues)?;
    if choice.spend(0) { Ok((choice, is_placed)) } else { Err(TOO_MUCH_WORK) }
}

fn weigh<'c>(clues: &Clues<'c>) -> Result<(Choice<'c>, bool), &'static str> {
    let catalog = clues.catalog;
    let altered = clues.changes.as_ref().map_or(&[][..], |(changes, _)| &changes.altered);
    let changed: Vec<Definition> =
        altered.iter().flat_map(|old| counterparts(catalog, old)).collect();
    let mut choice = Choice::new(catalog);

    let symbols = clues.symbols.iter().map(|(named, source)| (named, source));
    let words = clues.words.iter().map(|named| (named, &TargetSource::AdvisoryText));
    let mut tied: Vec<Definition> = Vec::new();
    let mut is_listed = false;
    for (named, source) in symbols.chain(words) {
        let is_symbol = *source != TargetSource::AdvisoryText;
        let definitions = matching(catalog, clues.copy, named);
        if is_symbol && definitions.is_empty() {
            // A field or an option: whatever uses it may hold the flaw.
            catalog
                .mentioning(named.last())
                .iter()
                .for_each(|user| choice.add(user, source, false));
        }
        if is_symbol {
            others_meant(catalog, named, &definitions)
                .iter()
                .for_each(|it| choice.add(it, source, false));
        }
        is_listed |= is_symbol && !definitions.is_empty();
        for definition in &definitions {
            let wrapped =
                wrapped_changes(catalog, &mut choice, definition, &changed, named.is_sure);
            let has_changed_methods = !is_symbol
                && definition.is_class()
                && wrapped.iter().any(|change| change.is_inside(definition));
            if (named.is_sure || !wrapped.is_empty()) && !has_changed_methods {
                let is_outranked = named.path.len() == 1
                    && definition.name().contains('.')
                    && definitions.iter().any(|other| !other.name().contains('.'));
                let is_plain = !wrapped.is_empty()
                    || (!is_outranked && (is_symbol || definitions.len() <= MAX_NAMESAKES));
                // Where the advisory has a list, its prose adds only doubt.
                choice.add(definition, source, is_plain && (is_symbol || !is_listed));
            }
            tied.extend(wrapped);
            if !is_symbol && named.is_sure && clues.changes.is_none() {
                // The text may give one way in of several, which share a helper.
                let mut helpers = used_by(catalog, definition);
                helpers.retain(|it| it.has_code() && clues.language.is_private(it.short_name()));
                helpers.iter().for_each(|helper| choice.add(helper, source, false));
            }
        }
    }

    let Some((changes, source)) = &clues.changes else {
        let why = "the advisory names no function of this release, and there is no fix to compare";
        return if choice.is_empty() { Err(why) } else { Ok((choice, is_listed)) };
    };
    let is_placed = !tied.is_empty() || is_listed;
    if is_placed {
        tied.iter().for_each(|definition| choice.add(definition, source, true));
    } else if changed.is_empty() {
        return Err(if altered.is_empty() {
            "the fix changed no function"
        } else {
            "what the fix changed is not in this release"
        });
    } else {
        let kept = changed.iter().filter(|d| !changes.removed_files.contains(&d.file));
        let names: HashSet<&str> = kept.map(Definition::name).collect();
        let certain = names.len() <= MAX_CERTAIN_CHANGES;
        changed.iter().for_each(|definition| choice.add(definition, source, certain));
    }
    // Once the flaw is placed, the release's other changes count only if the advisory has a word for them.
    let counts = |it: &&Definition| !is_placed || clues.vocabulary.contains(it.short_name());
    let doubtful =
        changes.doubtful.iter().filter(counts).flat_map(|old| counterparts(catalog, old));
    let doubtful: Vec<_> = doubtful.chain(changed.iter().filter(counts).cloned()).collect();
    doubtful.iter().for_each(|definition| choice.add(definition, source, false));
    let tied: HashSet<&str> = tied.iter().map(Definition::name).collect();
    for old in altered.iter().filter(|old| counts(old) || tied.contains(old.name())) {
        if !choice.spend(old.file_size()) {
            break;
        }
        match forerunners(catalog, old) {
            Some(found) => found.iter().for_each(|it| choice.add(it, source, false)),
            None if is_placed => {}
            None => return Err("some of what the fix changed is not in this release"),
        }
    }
    for new in changes.added.iter().filter(|new| new.name().contains('.')) {
        // A new method can take over from an inherited one, or be called by the language.
        let class = new.name().rsplit('.').nth(1).unwrap_or_default();
        if !counts(&new) && !clues.vocabulary.contains(class) {
            continue;
        }
        catalog.named(new.short_name()).iter().for_each(|it| choice.add(it, source, false));
        if clues.language.is_protocol(new.short_name()) {
            catalog.named(class).iter().for_each(|class| choice.add(class, source, false));
        }
    }
    Ok((choice, is_placed))
}

/// What else may hold the code of a later release's definition. None if its file is not here.
fn forerunners(catalog: &Catalog, later: &Definition) -> Option<Vec<Definition>> {
    if counterparts(catalog, later).is_empty() {
        // It has another name here, and perhaps another file.
        return Some(vec![catalog.modules().iter().find(|it| it.file == later.file)?.clone()]);
    }
    // A caller that does not call it yet may still do the work itself.
    let calls = |it: &Definition| it.mentions().any(|name| name == later.short_name());
    let callers = later.neighbours().into_iter().filter(|it| calls(it) && !it.is_module());
    Some(callers.flat_map(|it| counterparts(catalog, &it)).filter(|it| !calls(it)).collect())
}

/// A symbol that matched only other classes' methods may as well be inherited, an alias or a module.
fn others_meant(catalog: &Catalog, symbol: &Named, matched: &[Definition]) -> Vec<Definition> {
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
        let facts = &module.facts;
        module.file.split(['/', '.']).any(|part| part == name)
            || facts.exports.iter().any(|(export, _)| facts.name(*export) == name)
            || module.mentions().any(|mention| mention == name)
    };
    catalog.modules().iter().filter(binds).cloned().collect()
}

/// What a definition of another release is in this one.
fn counterparts(catalog: &Catalog, other: &Definition) -> Vec<Definition> {
    let namesakes = catalog
        .named(other.short_name())
        .iter()
        .filter(|definition| definition.name() == other.name());
    let (same_file, moved): (Vec<_>, Vec<_>) =
        namesakes.cloned().partition(|definition| definition.file == other.file);
    if same_file.is_empty() && !other.is_module() { moved } else { same_file }
}

/// The definitions that a name from the advisory can mean.
pub fn matching(catalog: &Catalog, copy: &Installed, named: &Named) -> Vec<Definition> {
    let is_code = |d: &&Definition| {
        d.has_code()
            || (named.is_called && !d.name().contains('.'))
            || named.is_distinctive()
            || named.path.len() > 1
    };
    let mut all: Vec<Definition> =
        catalog.named(named.last()).iter().filter(is_code).cloned().collect();
    // Beside a function of that name, a plain value is only an alias or an import.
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
    let is_package = qualifier.len() <= 2 || copy.package.is_named(&qualifier);
    let tests: [&dyn Fn(&Definition) -> bool; 4] = [
        &in_named_class,
        // A word such as `builder` may mean a module, or an instance of a class.
        &|d| in_class(d) || (in_module(d) && at_top(d)),
        &in_module,
        // Otherwise it is likely another library's, like `JSON.parse`.
        &|_| is_package || named.is_distinctive(),
    ];
    let passing =
        tests.iter().map(|test| all.iter().filter(|d| test(d)).cloned().collect::<Vec<_>>());
    passing.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

/// The changes that are the definition, lie in it, or are the nearest that it leads to.
fn wrapped_changes(
    catalog: &Catalog,
    choice: &mut Choice,
    named: &Definition,
    changed: &[Definition],
    may_wrap: bool,
) -> Vec<Definition> {
    let mut seen: IndexSet<Definition> = [named.clone()].into_iter().chain(named.inner()).collect();
    let mut found: Vec<Definition> = Vec::new();
    let mut from = 0;
    for _ in 0..=if may_wrap { MAX_WRAPPING } else { 0 } {
        let was_found = !found.is_empty();
        let is_new = |change: &&Definition| seen.get_index_of(*change).is_some_and(|at| at >= from);
        found.extend(changed.iter().filter(is_new).cloned());
        // One step further finds the helper that was fixed along with its caller.
        if was_found || changed.is_empty() || !choice.spend(changed.len() + seen.len()) {
            break;
        }
        let frontier = seen.iter().skip(std::mem::replace(&mut from, seen.len()));
        let next: Vec<Definition> = frontier.flat_map(|user| used_by(catalog, user)).collect();
        seen.extend(next);
    }
    found
}

fn used_by(catalog: &Catalog, user: &Definition) -> Vec<Definition> {
    let meant = |name| {
        let all = catalog.named(name);
        let near: Vec<Definition> =
            all.iter().filter(|definition| definition.file == user.file).cloned().collect();
        if near.iter().all(|near| near == user) && all.len() <= MAX_NAMESAKES {
            all.to_vec()
        } else {
            near
        }
    };
    user.mentions().flat_map(meant).collect()
}
