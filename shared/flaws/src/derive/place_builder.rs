//! Turns the fix's diffs and the advisory's text into places.

use std::collections::HashSet;
use std::sync::Arc;

use domain::Ecosystem;
use domain::code::TargetSource;
use indexmap::IndexSet;
use source::{Memo, paths};

use super::proving::{self, MAX_PICKED};
use super::{FixDiff, Subject, lists, output};
use crate::advisory::names::{self, MAX_SAME_NAMED};
use crate::fix::changes::{Change, OtherFile, Version, other_file};
use crate::fix::{guards, native};
use crate::package::Definition;
use crate::places::counterparts::{Counterparts, Locator};
use crate::places::files::stem;
use crate::places::place_set::{PlaceSet, has_no_bases};
use crate::places::{indirect, top_level};
use crate::{Guard, Named, Place, Record, Scope};

/// How many calls may lie between a named function and a changed one that it wraps.
const MAX_WRAPPING: usize = 3;
/// In a release with more changes than this, a named function leads to one of them by chance, so
/// the link proves nothing.
const MAX_CHANGES_TO_LINK: usize = 12;
/// The most changes whose guards are looked up, since that parses their files again.
const MAX_GUARDED_CHANGES: usize = 40;

pub(super) struct PlaceBuilder<'p> {
    subject: &'p Subject<'p>,
    locator: &'p Locator<'p>,
    description: &'p [String],
    /// The text's identifiers, each with the definitions that it can mean.
    named: Vec<(Named, Vec<Definition>)>,
    place_set: PlaceSet<'p>,
    others: Vec<Place>,
    unplaced: Option<String>,
    /// The definitions that the text names, each with the changed definitions that it leads to.
    text_links: Vec<(Definition, Vec<Definition>)>,
    /// The branches of each file, by its path and text.
    branches: Memo<(String, String), Option<Arc<[guards::Branch]>>>,
}

impl<'p> PlaceBuilder<'p> {
    pub fn new(subject: &'p Subject, locator: &'p Locator, description: &'p [String]) -> Self {
        let (catalog, package) = (locator.catalog, &subject.copy.package);
        let words = lists::words(description, subject.copy).into_iter();
        let named =
            words.map(|it| (names::matching(catalog, package, &it), it)).map(|(all, it)| (it, all));
        Self {
            subject,
            locator,
            description,
            named: named.collect(),
            place_set: PlaceSet::new(catalog, *package.ecosystem() == Ecosystem::PyPI),
            others: Vec::new(),
            unplaced: None,
            text_links: Vec::new(),
            branches: Memo::new(usize::MAX),
        }
    }

    /// Records that the flaw may lie anywhere in the package.
    pub fn mark_unplaced(&mut self, why: &str) {
        self.unplaced.get_or_insert_with(|| why.to_owned());
    }

    /// Adds the places of all diffs and of the text. Returns the proving changes.
    pub fn add_all(&mut self, fix_diffs: &[FixDiff]) -> HashSet<*const Change> {
        let (mut proven, has_fix) = (HashSet::new(), fix_diffs.iter().any(|it| it.is_fix));
        for fix_diff in fix_diffs {
            let may_prove = fix_diff.is_fix || (!has_fix && fix_diff.commit.is_none());
            proven
                .extend(self.add_changes(fix_diff, may_prove).into_iter().map(std::ptr::from_ref));
            self.add_other_files(fix_diff);
        }
        self.add_text(fix_diffs.is_empty());
        proven
    }

    pub fn finish(mut self) -> Record {
        lists::add_symbols(self.subject, self.locator.catalog, &mut self.place_set);
        let mut record = output::record(self.subject, self.place_set, self.others, self.unplaced);
        lists::add_conditions(self.subject, &mut record);
        record
    }

    fn add_changes<'a>(&mut self, fix_diff: &'a FixDiff, may_prove: bool) -> Vec<&'a Change> {
        let (source, all) = (&fix_diff.source, &fix_diff.changes.definitions);
        let mut located: Vec<(&Change, Counterparts)> = Vec::new();
        for change in all.iter().filter(|it| !is_supporting(it, all)) {
            match &change.old {
                _ if !self.place_set.charge(change.definition().file_size()) => return Vec::new(),
                Some(old)
                    if old.is_module() && top_level::is_inert(self.subject.language, change) => {}
                Some(old) if old.is_module() => {
                    located.push((
                        change,
                        Counterparts { same: self.locator.same_named(old), ..Default::default() },
                    ));
                }
                Some(old) if change.file.is_development => {
                    located.push((
                        change,
                        Counterparts {
                            similar: self.locator.same_named(old),
                            ..Default::default()
                        },
                    ));
                }
                Some(old) => located.push((change, self.locator.find(change, old))),
                None if change.file.is_development => {}
                None => self.add_new(change.definition(), all, source),
            }
        }
        located.retain(|(change, found)| {
            !(found.is_empty() && (change.file.is_development || change.definition().is_module()))
        });
        // The fix is among the changes. A change without a counterpart here is taken for the fix
        // only if it proves, or if no change has a counterpart.
        let is_missing = |(_, found): &(_, Counterparts)| found.is_empty();
        let proven = if may_prove { self.proven(fix_diff, &located) } else { Vec::new() };
        let is_proven = |change: &Change| proven.iter().any(|it| std::ptr::eq(*it, change));
        let is_lost =
            fix_diff.commit.is_none() && located.iter().any(|it| is_missing(it) && is_proven(it.0));
        if (is_lost || (!located.is_empty() && located.iter().all(is_missing)))
            && (fix_diff.is_fix || fix_diff.commit.is_none())
        {
            self.mark_unplaced("what the fix changed is not in this release");
        }
        // Code that has moved since may still contain the removed lines.
        let missing = located.iter().filter(|it| is_missing(it) && is_proven(it.0));
        let removed = missing.flat_map(|(change, _)| &change.difference.removed);
        for container in indirect::with_any_line(self.subject, self.locator.catalog, removed) {
            self.place_set.add(&container, source, false);
        }
        for rebound in &fix_diff.changes.rebound {
            let targets = self.locator.catalog.named(rebound).iter();
            targets
                .filter(|it| it.container().is_none())
                .for_each(|it| self.place_set.add(it, source, false));
        }
        let finds_guards = located.len() <= MAX_GUARDED_CHANGES;
        for (change, found) in located {
            self.add_located(change, found, source, is_proven(change), finds_guards);
        }
        proven
    }

    fn proven<'a>(
        &mut self,
        fix_diff: &FixDiff,
        located: &[(&'a Change, Counterparts)],
    ) -> Vec<&'a Change> {
        let is_style = located.iter().all(|(change, _)| change.difference.is_cosmetic());
        let counts = |it: &&Change| {
            !it.file.is_development && !it.is_indirect && (is_style || !it.difference.is_cosmetic())
        };
        let changes: Vec<&Change> =
            located.iter().map(|(change, _)| *change).filter(counts).collect();
        let named =
            self.link_to_text(located, fix_diff.is_fix || changes.len() <= MAX_CHANGES_TO_LINK);
        let other = &fix_diff.changes;
        let is_all =
            other.native.is_empty() && other.resources.is_empty() && changes.len() == located.len();
        let added = other.definitions.iter().filter(|it| it.old.is_none());
        let added: Vec<&str> = added.map(|it| it.definition().short_name()).collect();
        let is_named =
            |(_, found): &&(&Change, Counterparts)| found.same.iter().any(|it| named.contains(it));
        let mut picked: Vec<&Change> =
            located.iter().filter(is_named).map(|(change, _)| *change).filter(counts).collect();
        if picked.is_empty() {
            picked = proving::best_ranked(
                self.subject.advisory,
                self.description,
                &changes,
                fix_diff.is_fix,
            );
        }
        let is_confirmed = || {
            fix_diff.is_fix
                || proving::fit_at_all(self.subject.advisory, self.description, &changes)
        };
        if proving::is_single_fix(&changes, &added, fix_diff.is_fix, is_all) && is_confirmed() {
            picked.extend(proving::outermost(&changes));
        }
        let is_called = |it: &Definition| {
            self.named.iter().any(|(named, all)| named.is_called && all.contains(it))
        };
        let called = located.iter().filter(|(_, found)| found.same.iter().any(is_called));
        let called = called
            .map(|(change, _)| *change)
            .filter(|it| picked.iter().any(|other| std::ptr::eq(*other, *it)));
        let called: Vec<&Change> = called.collect();
        [proving::without_constructors(picked, &changes), called].concat()
    }

    /// The changed definitions that the text names, or that a function which it names leads to.
    fn link_to_text(
        &mut self,
        located: &[(&Change, Counterparts)],
        are_few: bool,
    ) -> IndexSet<Definition> {
        let changed: IndexSet<Definition> =
            located.iter().flat_map(|(_, it)| &it.same).cloned().collect();
        let mut found = IndexSet::new();
        for (named, definitions) in self.named.iter().filter(|(named, _)| named.is_sure || are_few)
        {
            for definition in definitions {
                let calls = if named.is_sure
                    && !definition.is_class()
                    && definitions.len() <= MAX_SAME_NAMED
                {
                    MAX_WRAPPING
                } else {
                    0
                };
                let reached = names::leads_to(self.locator.catalog, definition, &changed, calls);
                let is_changed = changed.contains(definition);
                let is_selective =
                    reached.len() <= MAX_PICKED && (are_few || definition.is_class());
                found
                    .extend(reached.iter().filter(|it| is_selective || *it == definition).cloned());
                if !reached.is_empty() && (is_changed || is_selective || definition.is_function()) {
                    self.text_links.push((definition.clone(), reached));
                }
            }
        }
        found
    }

    fn add_located(
        &mut self,
        change: &Change,
        found: Counterparts,
        source: &TargetSource,
        proves: bool,
        finds_guards: bool,
    ) {
        if change.definition().is_module() {
            let found = top_level::find(self.subject.language, self.locator, change, found.same);
            found
                .subjects
                .iter()
                .for_each(|class| self.place_set.add_extended(class, source, proves));
            found.values.iter().for_each(|value| self.place_set.add(value, source, false));
            for module in &found.modules {
                // Rust's top level runs nothing, but declares what the file's functions use.
                match module.file.ends_with(".rs") {
                    true => self.add_file(&module.file, source),
                    false => self.place_set.add(module, source, false),
                }
            }
            for (module, key) in found.anonymous {
                let (name, line) = (key.name.clone(), Some(key.line));
                self.others.push(Place {
                    name,
                    line,
                    scope: Scope::Functions(vec![key]),
                    ..module.place(source)
                });
            }
            return;
        }
        for definition in &found.same {
            let guards =
                (finds_guards && definition.is_function()).then(|| self.guards(change, definition));
            match guards.flatten() {
                Some(guards) => self.place_set.add_guarded(definition, source, proves, guards),
                None => self.place_set.add(definition, source, proves),
            }
        }
        found.similar.iter().for_each(|definition| self.place_set.add(definition, source, false));
        found.files.iter().for_each(|path| self.add_file(path, source));
        for folder in found.folders {
            self.add_other(Place::new(format!("all of {folder}/"), Scope::Folder(folder), source));
        }
        if found.is_not_built_in {
            let old = change.definition();
            self.add_other(Place { scope: Scope::NotBuiltIn, proves, ..old.place(source) });
        }
    }

    fn guards(&self, change: &Change, installed: &Definition) -> Option<Vec<Vec<Guard>>> {
        let branches = |path: &str, text: &str| {
            let tree = || self.subject.language.syntax(path, text);
            let read = || tree().map(|tree| guards::branches(&tree, text).into());
            self.branches.get_or((path.to_owned(), text.to_owned()), read)
        };
        let of = |version: &Option<Version>| branches(&change.file.path, &version.as_ref()?.text);
        let (old, new) = (change.old.as_ref()?.entry().lines, change.new.as_ref()?.entry().lines);
        let (before, after) = (of(&change.file.before)?, of(&change.file.after)?);
        let tests = Some(guards::around(&change.difference, [(&before, old), (&after, new)]))
            .filter(|it| !it.is_empty())?;
        let (text, lines) =
            (self.subject.installed.text(&installed.file)?, installed.entry().lines);
        let own = branches(&installed.file, &text)?;
        // An older release may have the changed statements outside a branch with the same test.
        let later = guards::bodies(&tests, (&before, old), &change.file.before.as_ref()?.text);
        let is_same = installed.entry().digest == change.definition().entry().digest
            || guards::bodies(&tests, (&own, lines), &text) == later;
        is_same.then(|| guards::installed(&tests, &own, lines))
    }

    /// Adds the places for a new method, which can override an inherited one or be called by the
    /// language.
    fn add_new(&mut self, new: &Definition, all: &[Change], source: &TargetSource) {
        let (catalog, name) = (self.locator.catalog, new.short_name());
        let folders = self.locator.files.folders_like(&new.file);
        let containers = new.container().map_or(&[][..], |container| catalog.named(container));
        let is_used =
            all.iter().filter_map(|it| it.new.as_ref()).any(|it| it != new && it.has_mention(name));
        for class in containers
            .iter()
            .filter(|it| it.is_class() && folders.contains(&paths::parent(&it.file)))
        {
            let is_inherited =
                |it: &&Definition| it.container().is_some_and(|base| class.has_mention(base));
            catalog
                .named(name)
                .iter()
                .filter(is_inherited)
                .for_each(|it| self.place_set.add(it, source, false));
            // The overridden method may be in a more distant base, or in another package.
            let is_foreign = |base: &str| base != "object" && catalog.named(base).is_empty();
            let may_override = !is_used
                && (!catalog.named(name).is_empty()
                    || !catalog.mentioning(name).is_empty()
                    || (!has_no_bases(class) && class.mentions().any(is_foreign)));
            if self.subject.language.is_protocol(name) || may_override {
                self.place_set.add(class, source, false);
            }
        }
    }

    fn add_other_files(&mut self, fix_diff: &FixDiff) {
        let (subject, catalog) = (self.subject, self.locator.catalog);
        let (changes, source) = (&fix_diff.changes, &fix_diff.source);
        let is_alone = fix_diff.is_fix && changes.definitions.is_empty();
        // If a minified file's readable form changed too, that comparison already shows where.
        let is_compared =
            |path: &&str| changes.definitions.iter().any(|it| *it.file.path == **path);
        for minified in &changes.minified {
            let mut files = self.locator.files.like(minified);
            if files.iter().any(is_compared) {
                // The changed file itself stays, even if the installed release has it readable.
                let is_minified = |path: &str| path == minified || catalog.in_file(path).is_empty();
                files.retain(|path| !is_compared(path) && is_minified(path));
            }
            files.into_iter().for_each(|path| self.add_file(path, source));
        }
        let resources: Vec<&str> = changes.resources.iter().map(String::as_str).collect();
        for reader in indirect::readers(subject, catalog, &resources) {
            self.place_set.add(&reader, source, is_alone && resources.len() == 1);
        }
        // Another template, or the project, may also use a changed template or script.
        let is_compiled =
            |path| changes.definitions.iter().any(|it| stem(&it.file.path) == stem(path));
        if let Some(path) = resources
            .iter()
            .find(|it| other_file(it) == Some(OtherFile::Script) && !is_compiled(it))
        {
            self.mark_unplaced(&format!("the fix changed {path}, which is not read"));
        }
        if let Some(path) = changes.native.first() {
            let exports =
                fix_diff.commit.and_then(|it| native::exports(&it.commit, &changes.native));
            let users = exports.as_ref().map(|it| indirect::native_users(subject, catalog, it));
            let users = users.unwrap_or_default();
            if users.is_empty() {
                self.mark_unplaced(&format!("the fix changed native code, such as {path}"));
            }
            users.iter().for_each(|user| self.place_set.add(user, source, false));
            for name in exports.into_iter().flatten() {
                let scope = Scope::Unread { named: Named::symbol(&name), is_exact: false };
                self.add_other(Place::new(name, scope, source));
            }
        }
        let text =
            [&subject.advisory.summary, &subject.advisory.details].map(|it| it.to_lowercase());
        for (name, import_name) in
            indirect::upgraded_dependencies(subject, catalog, &changes.manifest_lines)
        {
            let is_word = |c: char| c.is_alphanumeric() || "-_@/".contains(c);
            let is_it =
                |word: &str| word.eq_ignore_ascii_case(&name) || word == paths::file_name(&name);
            if changes.has_code() && !text.iter().any(|it| it.split(|c| !is_word(c)).any(is_it)) {
                continue;
            }
            let (users, bound) = indirect::dependency_users(subject, catalog, &import_name);
            if users.is_empty() && bound.is_empty() {
                self.mark_unplaced(&format!("the fix raises its dependency {name}"));
            }
            users.iter().for_each(|user| self.place_set.add(user, source, false));
            for (module, name) in bound {
                self.add_other(Place { name, scope: Scope::Value, ..module.place(source) });
            }
        }
    }

    /// Adds the definitions that the text names. They prove only if a change agrees, or if there is
    /// no fix to compare. The text never removes a place.
    fn add_text(&mut self, is_alone: bool) {
        let source = &TargetSource::AdvisoryText;
        for (named, definitions) in &self.named {
            // Any class may have a `toString`, so the bare word needs the fix to agree.
            let is_general = !is_alone
                && named.path.len() == 1
                && !named.is_called
                && self.subject.language.is_protocol(named.last());
            for definition in definitions {
                let reached: Vec<&Definition> = self
                    .text_links
                    .iter()
                    .filter(|(it, _)| it == definition)
                    .flat_map(|(_, it)| it)
                    .collect();
                let is_plain = definitions.len() <= MAX_SAME_NAMED
                    && !lists::is_outranked(named, definition, definitions);
                if reached.contains(&definition) {
                    self.place_set.add(definition, source, false);
                } else if reached.is_empty() && named.is_sure && !is_general {
                    self.place_set.add(definition, source, is_alone && is_plain);
                } else if definition.is_function()
                    && !reached.is_empty()
                    && !reached.iter().any(|it| self.place_set.is_guarded(it))
                {
                    self.place_set.add(definition, source, is_plain && named.is_called);
                }
            }
        }
    }

    fn add_file(&mut self, path: &str, source: &TargetSource) {
        let file = Some(path.to_owned());
        self.add_other(Place { file, ..Place::new(format!("all of {path}"), Scope::File, source) });
    }

    fn add_other(&mut self, place: Place) {
        if self.others.iter().all(|known| (&known.name, &known.file) != (&place.name, &place.file))
        {
            self.others.push(place);
        }
    }
}

/// Whether a type only gains something that a changed function uses, such as a field. Such a type
/// holds no flaw itself.
fn is_supporting(change: &Change, all: &[Change]) -> bool {
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return false };
    let is_used = |name: &str| {
        let mut functions =
            all.iter().filter_map(|it| it.new.as_ref()).filter(|it| it.is_function());
        functions.any(|it| it.has_mention(name))
    };
    old.is_class()
        && change.difference.removed.is_empty()
        && new.mentions().filter(|name| !old.has_mention(name)).any(is_used)
}
