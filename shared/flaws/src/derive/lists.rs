//! Finds places from the functions that the advisory lists or the user states, and from names alone
//! for a package without source.

use domain::advisory::StatedFunction;
use domain::code::TargetSource;
use domain::inventory::Installed;
use domain::{Advisory, Ecosystem, Gap};

use super::{Subject, output};
use crate::advisory::text::{self, Named};
use crate::advisory::{folders, names};
use crate::package::{Catalog, Definition};
use crate::places::place_set::PlaceSet;
use crate::{Place, Record, Scope};

pub fn symbols(advisory: &Advisory, copy: &Installed) -> Vec<(String, TargetSource)> {
    let affected = advisory.package(&copy.package).into_iter();
    let listed = affected.clone().flat_map(|it| &it.symbols);
    let listed = listed.map(|it| (it.clone(), TargetSource::AdvisorySymbol));
    listed.chain(affected.flat_map(|it| &it.stated).map(sourced)).collect()
}

fn sourced(StatedFunction { symbol, file, .. }: &StatedFunction) -> (String, TargetSource) {
    (symbol.clone(), TargetSource::Stated { file: file.clone() })
}

fn stated<'s>(subject: &Subject<'s>) -> impl Iterator<Item = &'s StatedFunction> {
    subject.advisory.package(&subject.copy.package).into_iter().flat_map(|it| &it.stated)
}

/// The identifiers in the text, without the package's own name.
pub fn words(description: &[String], copy: &Installed) -> Vec<Named> {
    let mut words = text::identifiers(description);
    words.retain(|it| it.path.len() > 1 || it.is_called || !copy.package.is_named(it.last()));
    words
}

/// The record for a package without source. `is_exact` says whether the call graph has whole paths
/// for such a package's members, and not only their last names.
pub fn without_source(advisory: &Advisory, copy: &Installed, is_exact: bool) -> Record {
    let symbols =
        symbols(advisory, copy).into_iter().map(|(it, source)| (Named::symbol(&it), source));
    let mut words = words(&text::description(&advisory.summary, &advisory.details), copy);
    words.retain(|named| named.is_called || (is_exact && named.path.len() > 1));
    let place = |(named, source): (Named, TargetSource)| Place {
        proves: true,
        ..Place::new(named.shown(), Scope::Unread { named, is_exact }, &source)
    };
    let names = symbols.chain(words.into_iter().map(|named| (named, TargetSource::AdvisoryText)));
    let unplaced = Some("its source is not at hand".to_owned());
    Record { places: names.map(place).collect(), unplaced, ..Record::default() }
}

/// The record from a list of functions, which takes precedence over the fix. Returns `None` if
/// there is no list, or if it does not match the code.
pub fn from_list(subject: &Subject) -> Option<Record> {
    let symbols = Some(symbols(subject.advisory, subject.copy)).filter(|it| !it.is_empty())?;
    if let Some(places) = folders::places(subject, &symbols) {
        let mut record = Record { places, gaps: missing(subject), ..Record::default() };
        add_conditions(subject, &mut record);
        return Some(record);
    } else if subject.copy.package.is_go_library() {
        return None;
    }
    let (catalog, package) = (subject.installed.catalog(), &subject.copy.package);
    let exists =
        |symbol: &str| !names::matching(&catalog, package, &Named::symbol(symbol)).is_empty();
    // A module or type may have a function that is not seen: native, inherited, or declared by a macro.
    let has_module_or_type = |name: &str| {
        let mut parts = subject.installed.files().into_iter().flat_map(|it| it.split(['/', '.']));
        !catalog.named(name).is_empty() || parts.any(|part| part == name)
    };
    // An advisory's list covers all releases, so it may have `kit::bytes::join` beside `kit::join`.
    let is_later_variant = |symbol: &str| {
        let variant = Named::symbol(symbol);
        symbols.iter().any(|(other, _)| {
            let plain = Named::symbol(other);
            let mut added = variant.path.iter().filter(|part| !plain.path.contains(part));
            plain.last() == variant.last()
                && plain.path.iter().all(|part| variant.path.contains(part))
                && exists(other)
                && !added.any(|part| has_module_or_type(part))
        })
    };
    let matches_code = |(symbol, source): &(String, TargetSource)| {
        exists(symbol) || (*source == TargetSource::AdvisorySymbol && is_later_variant(symbol))
    };
    if !symbols.iter().all(matches_code) {
        return None;
    }
    let mut place_set = PlaceSet::new(&catalog, *package.ecosystem() == Ecosystem::PyPI);
    add_symbols(subject, &catalog, &mut place_set);
    // With a list, functions that only the text names are places but do not prove.
    let description = text::description(&subject.advisory.summary, &subject.advisory.details);
    for named in words(&description, subject.copy).iter().filter(|named| named.is_sure) {
        if let [only] = &names::matching(&catalog, package, named)[..]
            && only.is_function()
        {
            place_set.add(only, &TargetSource::AdvisoryText, false);
        }
    }
    let mut record = output::record(subject, place_set, Vec::new(), None);
    add_conditions(subject, &mut record);
    Some(record)
}

pub fn add_symbols(subject: &Subject, catalog: &Catalog, place_set: &mut PlaceSet) {
    for (symbol, source) in symbols(subject.advisory, subject.copy) {
        let named = Named::symbol(&symbol);
        let definitions = names::matching(catalog, &subject.copy.package, &named);
        if definitions.is_empty() {
            // The symbol is a field or an option, so any code that uses it may hold the flaw.
            catalog
                .mentioning(named.last())
                .iter()
                .for_each(|it| place_set.add(it, &source, false));
        }
        let others = names::alternatives(catalog, &named, &definitions);
        others.iter().for_each(|it| place_set.add(it, &source, false));
        for definition in &definitions {
            place_set.add(definition, &source, !is_outranked(&named, definition, &definitions));
        }
    }
}

/// Whether the definition is a method, while the name has no class and also matches a plain
/// function.
pub fn is_outranked(named: &Named, definition: &Definition, all: &[Definition]) -> bool {
    let is_bare = |container| named.path.iter().all(|part| !part.eq_ignore_ascii_case(container));
    definition.container().is_some_and(is_bare) && all.iter().any(|it| it.container().is_none())
}

/// Attaches each stated condition to its function, unless another entry states the function
/// differently.
pub fn add_conditions(subject: &Subject, record: &mut Record) {
    for place in &mut record.places {
        let is_it = |it: &&StatedFunction| {
            let named = Named::symbol(&it.symbol);
            let mut own = place.name.rsplit('.').zip(named.path.iter().rev());
            own.all(|(own, stated)| own == stated)
        };
        let conditions: Vec<_> = stated(subject).filter(is_it).map(|it| &it.only_if).collect();
        let is_stated = place.sources.iter().any(|it| matches!(it, TargetSource::Stated { .. }));
        if let [first, rest @ ..] = &conditions[..]
            && is_stated
            && rest.iter().all(|other| other == first)
        {
            place.only_if.clone_from(first);
        }
    }
}

/// A gap for each stated function that does not exist: a misspelt name is never reached, and must
/// not lead to "not affected".
pub fn missing(subject: &Subject) -> Vec<Gap> {
    let Subject { language, copy, installed, .. } = *subject;
    let exists = |stated: &StatedFunction| match language.locate(&copy.package, &stated.symbol) {
        Some(_) => folders::places(subject, &[sourced(stated)])
            .is_some_and(|all| all.iter().any(|it| it.proves && it.file.is_some())),
        None => {
            !names::matching(&installed.catalog(), &copy.package, &Named::symbol(&stated.symbol))
                .is_empty()
        }
    };
    let gap = |StatedFunction { symbol, file, .. }: &StatedFunction| {
        let cause = format!("{file} states {symbol}, which this version does not have");
        subject.gap(cause, "correct the function's name there")
    };
    stated(subject).filter(|stated| !exists(stated)).map(gap).collect()
}
