//! Finds the places for symbols that give an exact folder and name, as Go's advisories do.

use domain::code::TargetSource;
use source::paths;

use crate::package::Definition;
use crate::{Language, Place, Scope, Subject};

/// Returns `None` unless every symbol gives a folder and a name.
pub fn places(subject: &Subject, symbols: &[(String, TargetSource)]) -> Option<Vec<Place>> {
    let Subject { language, copy, installed, .. } = *subject;
    let located = symbols.iter().map(|(symbol, _)| language.locate(&copy.package, symbol));
    let located: Vec<(&str, &str)> = located.collect::<Option<_>>()?;
    let mut folders: Vec<&str> = located.iter().map(|(folder, _)| *folder).collect();
    folders.sort_unstable();
    folders.dedup();
    let (files, mut places) = (installed.files(), Vec::new());
    for folder in &folders {
        let files =
            files.iter().filter(|it| paths::parent(it) == *folder && language.is_source(it));
        let read = files.filter_map(|path| Some((*path, installed.functions(path).ok()?)));
        let mut all: Vec<Definition> =
            read.flat_map(|(path, outline)| Definition::all(path.into(), &outline)).collect();
        all.retain(Definition::has_functions);
        let is_listed = |definition: &Definition| located.contains(&(folder, definition.name()));
        // A list covers all releases. If this release has none of its functions, the whole folder
        // is a place. The same holds for a list of mere wrappers, since other callers may reach the
        // wrapped code.
        let is_complete = all.iter().any(|it| is_listed(it) && !only_wraps(language, it, &all));
        let kept = all.iter().filter(|definition| !is_complete || is_listed(definition));
        places.extend(kept.map(|definition| {
            let proves = is_listed(definition);
            let naming = located.iter().zip(symbols).filter(|((within, name), _)| {
                within == folder && (!proves || *name == definition.name())
            });
            let mut sources: Vec<_> = naming.map(|(_, (_, source))| source.clone()).collect();
            sources.dedup();
            Place { proves, sources, ..definition.place(&TargetSource::AdvisorySymbol) }
        }));
    }
    if !places.is_empty() {
        return Some(places);
    }
    // A vendor folder holds only what is imported. In a whole release, the code may have moved.
    let absent = |(symbol, source): &(String, TargetSource)| Place {
        proves: true,
        ..Place::new(symbol.clone(), Scope::NotBuiltIn, source)
    };
    (copy.files_at.is_some() && !folders.is_empty()).then(|| symbols.iter().map(absent).collect())
}

/// Whether a function is public and only calls a private function of the same folder.
fn only_wraps(language: &dyn Language, definition: &Definition, all: &[Definition]) -> bool {
    let callee = definition.entry().only_call.map(|name| definition.outline.name(name));
    !language.is_private(definition.short_name())
        && callee.is_some_and(|it| language.is_private(it) && all.iter().any(|d| d.name() == it))
}
