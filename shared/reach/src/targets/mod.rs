//! Which of a package's functions hold the flaw.

mod choice;
mod definitions;
mod fix;
mod located;
mod selection;
mod stated;
mod text;

use std::sync::Arc;

use domain::code::{Target, TargetSource, Targets};
use domain::evidence::Fix;
use domain::inventory::Installed;
use domain::{Advisory, Gap, GapKind};
use rustc_hash::{FxHashMap, FxHashSet};
use source::published::{Unavailable, Want};

use self::choice::Chosen;
pub use self::definitions::Catalog;
use self::definitions::Definition;
use self::selection::Clues;
use self::text::Named;
use crate::facts::{Function, FunctionKind, MODULE_BODY};
use crate::graph::{Graph, NodeId, Subject};
use crate::index::{Code, Index, UnitId};

pub struct Sought {
    unit: UnitId,
    aim: Aim,
    /// Why the real targets may lie elsewhere.
    pub gaps: Vec<Gap>,
}

enum Aim {
    /// With `beyond_source`, a binary or another file that is not read may hold the flaw too.
    Definitions {
        chosen: Vec<Chosen>,
        data: Vec<Definition>,
        beyond_source: bool,
    },
    /// Without the source, only the advisory's names for its API.
    Names {
        names: Vec<(Named, TargetSource)>,
        exact: bool,
    },
    /// The advisory's symbols are in a part of the package that this project does not have.
    Absent(Vec<(String, TargetSource)>),
    WholePackage(&'static str),
}

/// How sure it is that a node holds the flaw.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    None,
    /// It is somewhere in a package whose flaw cannot be placed.
    Loaded,
    Possible,
    Certain,
}

pub fn find(index: &Index, unit: UnitId, advisory: &Advisory, fix: &Fix) -> Sought {
    let copy = index.installed(unit);
    let affected = advisory.package(&copy.package);
    let listed = affected.map(stated::with_listed).unwrap_or_default();
    let symbols: Vec<_> =
        listed.iter().map(|(symbol, source)| (Named::symbol(symbol), source.clone())).collect();
    let is_package = |named: &Named| {
        named.path.len() == 1 && !named.is_called && copy.package.is_named(named.last())
    };
    let words: Vec<Named> = text::identifiers(&advisory.summary, &advisory.details)
        .into_iter()
        .filter(|n| !is_package(n))
        .collect();
    let Ok(code) = index.code(unit) else {
        let exact = index.language.front_end().is_none();
        let called =
            words.into_iter().filter(|named| named.is_called || (exact && named.path.len() > 1));
        let names: Vec<_> = symbols
            .into_iter()
            .chain(called.map(|named| (named, TargetSource::AdvisoryText)))
            .collect();
        let aim = if names.is_empty() {
            Aim::WholePackage("its source is not at hand")
        } else {
            Aim::Names { names, exact }
        };
        return Sought { unit, aim, gaps: Vec::new() };
    };

    let mut gaps = affected.map(|it| stated::missing(index, copy, code, it)).unwrap_or_default();
    if let Some(aim) = located::find(index.language, copy, code, &listed) {
        return Sought { unit, aim, gaps };
    }
    let catalog = index.shelf.catalog(code);
    // A list from the advisory that fits the code says more than a release's changes could.
    let is_listed = !symbols.is_empty()
        && symbols
            .iter()
            .all(|(symbol, _)| !selection::matching(&catalog, copy, symbol).is_empty());
    let mut changes = None;
    match (!is_listed).then(|| compared(index, copy, code, fix)).flatten() {
        Some(Ok(compared)) => changes = Some(compared),
        Some(Err(error)) => {
            let cause = format!("the fixed release could not be compared: {}", error.cause);
            gaps.push(Gap::new(GapKind::UnknownFunction, copy.label(), cause, error.remedy));
        }
        None => {}
    }
    let mut doubts: Vec<String> = changes.iter().flat_map(|(it, _)| doubts(advisory, it)).collect();
    let has_other_changes = changes.as_ref().is_some_and(|(changes, _)| changes.beyond_source);
    let selection = selection::choose(&Clues {
        language: index.language,
        catalog: &catalog,
        copy,
        symbols,
        words,
        vocabulary: text::vocabulary(&[&advisory.summary, &advisory.details]),
        changes,
    });
    let aim = match selection {
        Ok((choice, is_placed)) => {
            let (chosen, data) = choice.into_parts();
            let beyond_source = !is_placed && (has_other_changes || code.has_native_code());
            Aim::Definitions { chosen, data, beyond_source }
        }
        Err(why) => {
            doubts.extend((why == selection::TOO_MUCH_WORK).then(|| why.to_owned()));
            Aim::WholePackage(why)
        }
    };
    let remedy = "state the flawed functions with --functions";
    gaps.extend(
        doubts
            .into_iter()
            .map(|cause| Gap::new(GapKind::UnknownFunction, copy.label(), cause, remedy)),
    );
    Sought { unit, aim, gaps }
}

/// Why the flaw may lie outside the definitions that the fix changed, as clauses.
fn doubts(advisory: &Advisory, changes: &fix::Changes) -> Vec<String> {
    let text = format!("{} {}", advisory.summary, advisory.details);
    let is_word = |c: char| c.is_alphanumeric() || "-_@/".contains(c);
    let is_named =
        |name: &&String| text.split(|c| !is_word(c)).any(|it| it.eq_ignore_ascii_case(name));
    let raised = changes.raised.iter().find(is_named);
    let raised = raised
        .map(|name| format!("the fix raises its dependency {name}, which the advisory names"));
    let unread = changes.unread.as_ref();
    let unread = unread
        .map(|(path, cause)| format!("the fix changed {path}, which could not be read: {cause}"));
    raised.into_iter().chain(unread).collect()
}

/// The first fixed release against the one before it. None when no release has a fix.
fn compared(
    index: &Index,
    copy: &Installed,
    installed: &Arc<Code>,
    fix: &Fix,
) -> Option<Result<(fix::Changes, TargetSource), Unavailable>> {
    let fixed = match fix {
        Fix::Upgrade { to } => to,
        Fix::PinOneOf { fixed } => fixed.last()?,
        Fix::NotNeeded | Fix::UpgradePast { .. } | Fix::NoFixPublished => return None,
    };
    let fetch = |want| index.shelf.published(index.language, &copy.package, &want);
    Some(fetch(Want::Exact { version: fixed.clone(), hashes: Vec::new() }).map(
        |(after, fixed_code)| {
            let against = |(version, code): (String, Arc<Code>)| {
                let mut changes = index.shelf.parallel(|| fix::between(&code, &fixed_code));
                changes.raised = fix::raised(&code, &fixed_code, copy);
                code.save_facts();
                (version, changes)
            };
            // An advisory can name a release that only repackaged the one with the fix.
            let previous = fetch(Want::Newest { range: format!("<{fixed}") }).ok().map(against);
            let previous = previous.filter(|(_, changes)| !changes.altered.is_empty());
            let (before, changes) =
                previous.unwrap_or_else(|| against((copy.version.to_string(), installed.clone())));
            fixed_code.save_facts();
            (changes, TargetSource::Fix { before, after })
        },
    ))
}

/// The same in a file's outline and in the facts that are linked.
fn place_of<'f>(file: &'f str, function: &'f Function) -> (&'f str, u32, &'f str) {
    (file, function.line, &function.name)
}

impl Sought {
    /// Whether only the advisory's or the user's list names what is sure.
    pub fn is_listed(&self) -> bool {
        let is_list = |source: &TargetSource| {
            matches!(source, TargetSource::AdvisorySymbol | TargetSource::Stated { .. })
        };
        matches!(&self.aim, Aim::Definitions { chosen, .. } if chosen.iter().filter(|it| it.certain).all(|it| it.sources.iter().any(is_list)))
    }

    /// The nodes that may hold the flaw.
    pub fn suspects(&self, graph: &Graph) -> Vec<(NodeId, Suspicion)> {
        let mut marks = FxHashMap::default();
        if let Aim::Definitions { chosen, data, .. } = &self.aim {
            for value in data.iter().filter(|it| graph.project_reads(it.short_name())) {
                let module = place_of(&value.file, value.facts.function(MODULE_BODY));
                marks.insert(module, Suspicion::Possible);
            }
            for Chosen { definition, certain, .. } in chosen {
                for function in definition.functions() {
                    let place = place_of(&definition.file, definition.facts.function(function));
                    let mark = marks.entry(place).or_insert(Suspicion::Possible);
                    *mark = if *certain { Suspicion::Certain } else { *mark };
                }
            }
        }
        let (named, files): (_, FxHashSet<&str>) =
            (self.named(graph), marks.keys().map(|it| it.0).collect());
        let of = |node: NodeId| match (&graph.node(node).subject, &self.aim) {
            (_, Aim::Definitions { beyond_source, .. })
                if let Some((path, (facts, function))) =
                    graph.path_of(node).zip(graph.definition(node)) =>
            {
                // Mangled names cannot be compared, and any code can load another file.
                let otherwise = if facts.minified || *beyond_source {
                    Suspicion::Loaded
                } else {
                    Suspicion::None
                };
                let is_marked = files.contains(&*path.path);
                let mark = is_marked
                    .then(|| marks.get(&place_of(&path.path, facts.function(function))).copied());
                mark.flatten().unwrap_or(otherwise)
            }
            (Subject::Opaque { name, .. }, Aim::Definitions { chosen, beyond_source, .. }) => {
                let is_named = chosen.iter().any(|chosen| chosen.definition.short_name() == name);
                if *beyond_source || is_named { Suspicion::Possible } else { Suspicion::None }
            }
            (_, Aim::Absent(_)) => Suspicion::None,
            (Subject::Opaque { .. }, _) if named.contains(&node) => Suspicion::Certain,
            _ if graph
                .definition(node)
                .is_some_and(|(facts, it)| facts.function(it).kind != FunctionKind::Module) =>
            {
                Suspicion::Possible
            }
            (Subject::Opaque { name, .. }, _) if !name.is_empty() => Suspicion::Possible,
            _ => Suspicion::Loaded,
        };
        let nodes = graph.extent.units.get(&self.unit).into_iter().flatten();
        nodes.map(|&node| (node, of(node))).filter(|(_, level)| *level > Suspicion::None).collect()
    }

    /// The nodes of unread code that the advisory's names fit.
    fn named(&self, graph: &Graph) -> FxHashSet<NodeId> {
        let Aim::Names { names, exact } = &self.aim else { return FxHashSet::default() };
        let opaque = |node: NodeId| match &graph.node(node).subject {
            Subject::Opaque { name, .. } => Some(name.as_str()),
            _ => None,
        };
        let by_last = graph.opaque_by_last_name.get_or_init(|| {
            let mut nodes: FxHashMap<String, Vec<NodeId>> = FxHashMap::default();
            for (node, name) in graph.ids().filter_map(|node| Some((node, opaque(node)?))) {
                let last = text::parts(name).next_back().unwrap_or_default();
                nodes.entry(last.to_owned()).or_default().push(node);
            }
            nodes
        });
        let mut found = FxHashSet::default();
        for (named, _) in names {
            let fits = |node: &&NodeId| opaque(**node).is_some_and(|name| named.fits(name, *exact));
            found.extend(by_last.get(named.last()).into_iter().flatten().filter(fits));
        }
        found
    }

    pub fn describe(&self) -> Targets {
        let defined = |Chosen { definition, sources, certain }: &Chosen| Target {
            name: Definition::name(definition).to_owned(),
            file: Some(definition.file.to_string()),
            line: Some(definition.line()),
            sources: sources.clone(),
            certain: *certain,
        };
        let named = |name: String, source: &TargetSource| Target {
            name,
            file: None,
            line: None,
            sources: vec![source.clone()],
            certain: true,
        };
        match &self.aim {
            Aim::Definitions { chosen, .. } => {
                Targets::Functions(chosen.iter().map(defined).collect())
            }
            Aim::Names { names, .. } => Targets::Functions(
                names.iter().map(|(name, source)| named(name.shown(), source)).collect(),
            ),
            Aim::Absent(symbols) => Targets::Functions(
                symbols.iter().map(|(symbol, source)| named(symbol.clone(), source)).collect(),
            ),
            Aim::WholePackage(why) => Targets::WholePackage { why: (*why).to_owned() },
        }
    }
}
