//! Class paths as Gradle picks them from the same POMs: the highest version that is asked for wins.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use domain::inventory::{FileLine, Project};
use domain::version::maven::compare;
use domain::{Ecosystem, Scope};
use source::published::Releases;

use super::model::{Model, Models, Profiles};
use super::pom::{Coordinates, Declared, Pom, Section};
use super::repository::Repository;
use super::resolve;
use crate::lock;

/// Raising one version seldom raises others more than a few times.
const MAX_ROUNDS: usize = 12;

/// What one module's script says.
#[derive(Default)]
pub struct Module {
    pub script: String,
    pub dependencies: Vec<Notation>,
    /// Bills of materials, whose versions are minimums.
    pub platforms: Vec<Notation>,
    /// Enforced bills of materials, whose versions apply unless the module itself names another.
    pub enforced: Vec<Notation>,
    /// These override the properties of an enforced bill of materials.
    pub properties: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Notation {
    /// Like `group:name:version`; the version may be missing.
    pub text: String,
    pub scope: Scope,
    /// Each is `group:name`, where either may be `*`.
    pub exclusions: Vec<String>,
    pub at: FileLine,
}

pub fn resolve(dir: &str, modules: &[Module], releases: &dyn Releases) -> Project {
    let mut models = Models::new(Repository::new(&[], Some(releases)));
    let poms: Vec<Rc<Pom>> = modules.iter().map(|it| Rc::new(settled(it, &mut models))).collect();
    let mut project = lock::project(Ecosystem::Maven, dir);
    resolve::resolve(&mut project, &poms, &mut models);
    project.members.iter_mut().for_each(|member| member.name = None);
    project
}

/// A POM that manages every version of the module's class path, so that Maven's rules give the same.
fn settled(module: &Module, models: &mut Models) -> Pom {
    let mut dependencies: Vec<Declared> = module.dependencies.iter().map(declared).collect();
    let imports = |bills: &[Notation]| -> Vec<Declared> {
        bills.iter().map(|it| Declared { scope: "import".into(), ..declared(it) }).collect()
    };
    let mut build = |pom| models.build(&Rc::new(pom), Profiles::Named(""), 0);
    let least = build(pom(module, Vec::new(), imports(&module.platforms)));
    let mut enforcing = pom(module, Vec::new(), imports(&module.enforced));
    if !module.properties.is_empty() {
        // Only a parent's properties can be replaced.
        enforcing.parent = module.enforced.first().map(|it| declared(it).id);
        enforcing.sections[0].properties.clone_from(&module.properties);
    }
    let enforced = build(enforcing);
    let mut versions = HashMap::new();
    // Tests have a class path of their own, whose versions must not raise those that ship.
    let (tests, shipped): (Vec<_>, Vec<_>) =
        dependencies.iter().cloned().partition(|it| it.scope == "test");
    for direct in [shipped, tests] {
        let settled = versions.keys().cloned().collect();
        for _ in 0..MAX_ROUNDS {
            if !raise(&direct, [&least, &enforced], &settled, &mut versions, models) {
                break;
            }
        }
    }
    for it in &mut dependencies {
        it.id.version =
            versions.get(&it.id.name()).map(|it| it.id.version.clone()).unwrap_or_default();
    }
    // The imports stay, so that one which cannot be read is reported.
    let bills = imports(&[&module.enforced[..], &module.platforms].concat());
    pom(module, dependencies, versions.into_values().chain(bills).collect())
}

/// One pass over the graph, with the versions so far. False if it raised none.
fn raise(
    direct: &[Declared],
    [least, enforced]: [&Model; 2],
    settled: &HashSet<String>,
    versions: &mut HashMap<String, Declared>,
    models: &mut Models,
) -> bool {
    let (mut has_raised, mut seen) = (false, HashSet::new());
    let mut queue = VecDeque::from(direct.to_vec());
    while let Some(asked) = queue.pop_front() {
        let name = asked.id.name();
        if settled.contains(&name) {
            continue;
        }
        let managed = |model: &Model| model.managed(&asked).map(|it| it.id.version.clone());
        let own = direct.iter().find(|it| it.id.name() == name && !it.id.version.is_empty());
        let fixed = managed(enforced).map(|it| own.map_or(it, |own| own.id.version.clone()));
        let known = versions.get(&name).map(|it| it.id.version.clone());
        let matching = [managed(least), known.clone(), Some(asked.id.version.clone())];
        let highest = matching.into_iter().flatten().filter(|it| !it.is_empty());
        let highest =
            highest.reduce(|a, b| if compare(&b, &a).is_some_and(|it| it.is_gt()) { b } else { a });
        let id = Coordinates { version: fixed.or(highest).unwrap_or_default(), ..asked.id.clone() };
        has_raised |= known.as_ref() != Some(&id.version);
        let (scope, exclusions) = (String::new(), Vec::new());
        versions
            .insert(name.clone(), Declared { id: id.clone(), scope, exclusions, ..asked.clone() });
        if !seen.insert(name) {
            continue;
        }
        let Ok(pom) = models.repository.get(&id) else { continue };
        let model = models.of_dependency(&pom, 0);
        let needed = model
            .dependencies
            .iter()
            .filter(|it| !it.is_private() && !it.is_excluded_by(&asked.exclusions));
        queue.extend(needed.map(|it| Declared {
            exclusions: [&asked.exclusions[..], &it.exclusions].concat(),
            ..it.clone()
        }));
    }
    has_raised
}

fn coordinates(text: &str) -> Coordinates {
    let mut parts = text.split(':').map(str::to_owned);
    let mut next = || parts.next().unwrap_or_default();
    Coordinates { group: next(), artifact: next(), version: next() }
}

fn declared(notation: &Notation) -> Declared {
    Declared {
        id: coordinates(&notation.text),
        variant: format!(":{}", notation.text.split(':').nth(3).unwrap_or_default()),
        scope: if notation.scope == Scope::Development { "test" } else { "" }.to_owned(),
        optional: String::new(),
        exclusions: notation.exclusions.iter().map(|it| coordinates(it)).collect(),
        at: notation.at.clone(),
    }
}

fn pom(module: &Module, dependencies: Vec<Declared>, managed: Vec<Declared>) -> Pom {
    let (profile, properties) = Default::default();
    Pom {
        path: module.script.clone(),
        id: Coordinates { artifact: module.script.clone(), ..Coordinates::default() },
        parent: None,
        parent_path: String::new(),
        modules: Vec::new(),
        sections: vec![Section {
            profile,
            is_default: true,
            is_conditional: false,
            properties,
            dependencies,
            managed,
        }],
        relocation: None,
    }
}
