//! Finds the project's imports that cannot be resolved. The missing module could use any package.

use domain::inventory::Project;
use domain::{Gap, GapKind, Inventory, Scope};
use rayon::prelude::*;
use source::paths;

use crate::facts::{FileFacts, Need, Op, Step};
use crate::index::{FileRef, Index, ProjectView, unit_for};
use crate::language::Missing;
use crate::language::syntax::is_minified;
use crate::symlinks;

#[derive(Clone)]
pub struct Unresolved {
    /// The file and line, like `app.py:3`.
    place: String,
    pub missing: Missing,
    pub is_optional: bool,
}

impl Unresolved {
    pub fn gap(&self) -> Gap {
        let (kind, cause, remedy) = match &self.missing {
            Missing::Module(name) => (
                GapKind::SourceUnavailable,
                format!("it imports {name}, which is not in the tree"),
                "generate or add that module, and scan again",
            ),
            Missing::Package(name) => (
                GapKind::UnlistedCopy,
                format!("it imports {name}, which no manifest lists"),
                "declare it, so that its version is known",
            ),
        };
        Gap::new(kind, &self.place, cause, remedy)
    }

    pub fn assumption(&self) -> String {
        let (Missing::Module(name) | Missing::Package(name)) = &self.missing;
        format!("The optional module {name}, which {} imports, is not installed.", self.place)
    }
}

/// The unresolved imports of these files, in their order. A missing module is listed once for each
/// file.
pub fn among(
    index: &Index,
    inventory: &Inventory,
    view: &ProjectView,
    files: &[FileRef],
) -> Vec<Unresolved> {
    let in_file = |file: &FileRef| {
        index.unresolved.get_or(file.path.clone(), || in_file(index, inventory, view, file))
    };
    source::parallel(|| files.par_iter().for_each(|file| view.read(file)));
    files.iter().flat_map(in_file).collect()
}

fn in_file(
    index: &Index,
    inventory: &Inventory,
    view: &ProjectView,
    file: &FileRef,
) -> Vec<Unresolved> {
    let around = |project: &&Project| {
        project.ecosystem == index.project.ecosystem
            && paths::below(&project.dir, &file.path).is_some()
    };
    let projects: Vec<&Project> = inventory.projects.iter().filter(around).collect();
    let is_ours = projects.iter().all(|it| it.dir.len() <= index.project.dir.len())
        && view.member_of(&file.path).is_some();
    // A file that belongs to another project is resolved against that project's packages.
    if !is_ours {
        return Vec::new();
    }
    let (facts, lowered) = match view.language().front_end() {
        Some(_) => (None, view.lowered(file).filter(|_| !is_bundle(view, file))),
        None => (view.facts(file), None),
    };
    let statements =
        lowered.iter().flat_map(|it| it.imports()).filter(|it| it.need != Need::Speculative);
    let statements = statements.map(|it| (it.line, it.specifier, it.members, it.need));
    let mut found: Vec<Unresolved> = Vec::new();
    for (line, specifier, members, need) in
        facts.iter().flat_map(|it| imports(it)).chain(statements)
    {
        let missing = match view.language().missing(view, file, specifier, &members) {
            Some(Missing::Package(name)) if is_provided(index, &projects, &name) => continue,
            Some(_) if symlinks::is_named_by(view, specifier) => continue,
            Some(missing) => missing,
            None => continue,
        };
        let is_optional = need == Need::Optional;
        if !found.iter().any(|it| it.missing == missing && (is_optional || !it.is_optional)) {
            found.push(Unresolved { place: format!("{}:{line}", file.path), missing, is_optional });
        }
    }
    found
}

fn is_bundle(view: &ProjectView, file: &FileRef) -> bool {
    view.tree().read_text(&file.path).is_ok_and(|text| is_minified(&text))
}

/// A file's imports, each with its line and the members that the statement takes from the module.
fn imports(facts: &FileFacts) -> impl Iterator<Item = (u32, &str, Vec<&str>, Need)> {
    let steps = facts.functions.iter().flat_map(|it| (0..it.steps.len()).map(|at| &it.steps[at..]));
    steps.filter_map(|steps| {
        let Step { line, op: Op::Import { to, specifier, need, .. } } = &steps[0] else {
            return None;
        };
        let is_same_statement =
            |step: &&Step| step.line == *line && !matches!(step.op, Op::Import { .. });
        let members =
            steps[1..].iter().take_while(is_same_statement).filter_map(|step| match &step.op {
                Op::Load { object, name, .. } if object == to => Some(facts.name(*name)),
                _ => None,
            });
        (*need != Need::Speculative)
            .then(|| (*line, facts.name(*specifier), members.collect(), *need))
    })
}

/// Whether a listed package has this import name. Packages are downloaded only as far as needed.
fn is_provided(index: &Index, projects: &[&Project], name: &str) -> bool {
    let (language, copies) = (index.language, &index.project.copies);
    let holds_it = |names: Vec<String>| names.iter().any(|it| it.eq_ignore_ascii_case(name));
    let seems_to = |package| holds_it(language.import_names(package, None));
    let mut others =
        projects.iter().filter(|it| it.dir != index.project.dir).flat_map(|it| &it.copies);
    if others.any(|copy| seems_to(&copy.package)) {
        return true;
    }
    if !language.traits().has_global_namespace {
        return false;
    }
    let (likely, rest): (Vec<usize>, Vec<usize>) =
        (0..copies.len()).partition(|copy| seems_to(&copies[*copy].package));
    let (shipped, development) =
        rest.into_iter().partition(|copy| copies[*copy].scope == Scope::Production);
    let has = |&copy: &usize| {
        // If the package's files are missing, any word of its name may be its import name.
        let mut words = copies[copy].package.name().split('-');
        holds_it(index.import_names(unit_for(copy)))
            || (index.code(unit_for(copy)).is_err()
                && words.any(|word| word.eq_ignore_ascii_case(name)))
    };
    [likely, shipped, development]
        .iter()
        .any(|group| source::parallel(|| group.par_iter().any(has)))
}
