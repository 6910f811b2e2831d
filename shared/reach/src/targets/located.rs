//! Symbols that give a folder and a name exactly, as Go's advisories do.

use domain::code::TargetSource;
use domain::inventory::Installed;
use source::paths;

use super::Aim;
use super::choice::Chosen;
use super::definitions::Definition;
use crate::facts::{Op, Usage};
use crate::index::Code;
use crate::language::Language;

/// None unless every symbol is of that kind.
pub fn find(
    language: &dyn Language,
    copy: &Installed,
    code: &Code,
    symbols: &[(String, TargetSource)],
) -> Option<Aim> {
    let located: Vec<(&str, &str)> = symbols
        .iter()
        .map(|(symbol, _)| language.locate(&copy.package, symbol))
        .collect::<Option<_>>()?;
    let mut folders: Vec<&str> = located.iter().map(|(folder, _)| *folder).collect();
    folders.sort_unstable();
    folders.dedup();
    let mut chosen = Vec::new();
    for folder in &folders {
        let files = code
            .files_starting(folder)
            .filter(|path| paths::parent(path) == *folder && code.is_source(path));
        let read = files.filter_map(|path| Some((path, code.facts(path).ok()?)));
        let mut all: Vec<Definition> =
            read.flat_map(|(path, facts)| Definition::all(path.into(), &facts)).collect();
        all.retain(|definition| !definition.functions().is_empty());
        let is_listed = |definition: &Definition| located.contains(&(folder, definition.name()));
        // A list covers all releases. When none of it is in this one, the whole folder stands in.
        // So it does beside a list of mere wrappers, whose flaw lies deeper, where other ways may lead.
        let is_complete = all.iter().any(|it| is_listed(it) && !only_wraps(language, it, &all));
        let kept = all.into_iter().filter(|definition| !is_complete || is_listed(definition));
        chosen.extend(kept.map(|definition| {
            let certain = is_listed(&definition);
            let naming = located.iter().zip(symbols).filter(|((within, name), _)| {
                within == folder && (!certain || *name == definition.name())
            });
            let mut sources: Vec<_> = naming.map(|(_, (_, source))| source.clone()).collect();
            sources.dedup();
            Chosen { definition, sources, certain }
        }));
    }
    match chosen.is_empty() {
        // A vendor folder holds only what is imported. In a whole release, the code may have moved.
        true => {
            (copy.files_at.is_some() && !folders.is_empty()).then(|| Aim::Absent(symbols.to_vec()))
        }
        false => Some(Aim::Definitions { chosen, data: Vec::new(), beyond_source: false }),
    }
}

/// Whether it is public, and starts with its one call, to a private function of the same folder.
fn only_wraps(language: &dyn Language, definition: &Definition, all: &[Definition]) -> bool {
    let facts = &definition.facts;
    let steps = || definition.functions().into_iter().flat_map(|id| &facts.function(id).steps);
    let is_helper =
        |name: &str| language.is_private(name) && all.iter().any(|it| it.name() == name);
    !language.is_private(definition.short_name())
        && steps().filter(|step| matches!(step.op, Op::Call(_))).count() == 1
        && steps().filter(|step| step.line <= definition.line() + 1).any(|step| {
            matches!(step.op, Op::Load { name, usage: Usage::Called, .. } if is_helper(facts.name(name)))
        })
}
