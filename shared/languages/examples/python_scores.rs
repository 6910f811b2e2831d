//! Holds the solver to the functions that ran in Python programs which `ran-oracle` has traced.
//!
//! Usage: python_scores FOLDER...   Each is a `ran-*` folder of that tool's corpus.
//! `SHOW=NAME` prints the paths to the functions of that name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs};

use agentyzer_languages::python::Environment;
use ir::{PROJECT, Program};
use solver::{CallGraph, Edge, Limits, Link, NodeId};
use walkdir::WalkDir;

const TEXTS: [&str; 7] = [".html", ".xml", ".yml", ".yaml", ".toml", ".cfg", "entry_points.txt"];
const NOT_SHIPPED: [&str; 8] =
    ["test", "tests", "testing", "example", "examples", "doc", "docs", "_vendor"];

/// Package, version, name, file, and whether it ran.
type Traced = (String, String, String, String, bool);

fn files(root: PathBuf) -> impl Iterator<Item = String> {
    let all = WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
    all.filter_map(move |it| Some(it.path().strip_prefix(&root).ok()?.to_str()?.to_owned()))
}

fn ships(path: &str) -> bool {
    !path.split('/').any(|part| NOT_SHIPPED.contains(&part))
}

fn environment(folder: &Path) -> Environment<'_> {
    let root = move |package| folder.join(if package == PROJECT { "project" } else { "site" });
    let mut environment =
        Environment::new(move |package, path| fs::read_to_string(root(package).join(path)));
    let (is_library, mut packages) = (root(PROJECT).join("PKG-INFO").exists(), BTreeMap::new());
    for (is_own, path) in [true, false]
        .into_iter()
        .flat_map(|own| files(root(u32::from(!own))).map(move |it| (own, it)))
    {
        let (next, top) = (packages.len() as u32 + 1, path.split('/').next().unwrap_or_default());
        let package =
            if is_own { PROJECT } else { *packages.entry(top.to_owned()).or_insert(next) };
        if path.split('/').any(|part| part == "tests") {
            continue;
        }
        match environment.add_file(package, &path) {
            Some(module) if is_own && ships(&path) && path != "setup.py" => {
                environment.add_entry(module, is_library)
            }
            None if ships(&path) && TEXTS.iter().any(|end| path.ends_with(end)) => {
                environment
                    .add_words(&fs::read_to_string(root(package).join(&path)).unwrap_or_default());
            }
            _ => {}
        }
    }
    environment
}

/// The file and the name of a node's function.
fn describe(
    environment: &Environment,
    graph: &CallGraph,
    node: NodeId,
) -> Option<(String, String)> {
    let node = graph.nodes[node as usize]?;
    let source = environment.source(node.module);
    let file = environment.file(node.module).map_or(source.name, |(_, path)| path.to_owned());
    Some((file, source.code.ok()?.function(node.function).name.clone()))
}

fn show(environment: &Environment, graph: &CallGraph, paths: &[Option<Edge>], node: NodeId) {
    for edge in std::iter::successors(paths[node as usize], |edge| paths[edge.from as usize]) {
        let (file, name) = describe(environment, graph, edge.from).unwrap_or_default();
        println!("    {:?} from {name} at {file}:{}", edge.link, edge.line);
    }
}

/// Gives how many functions ran and were cleared.
fn score(folder: &Path) -> Result<usize, Box<dyn std::error::Error>> {
    let traced: Vec<Traced> = serde_json::from_slice(&fs::read(folder.join("functions.json"))?)?;
    let (started, environment) = (Instant::now(), environment(folder));
    let graph = solver::solve(&environment, Limits::default());
    let seconds = started.elapsed().as_secs_f64();
    let resolved = graph.shortest_paths(|edge| edge.link == Link::Resolved);
    let (possible, shown) = (graph.shortest_paths(|_| true), env::var("SHOW").ok());
    let mut is_proved = BTreeMap::new();
    for node in 0..graph.nodes.len() as NodeId {
        let Some(function) = describe(&environment, &graph, node) else { continue };
        let is_resolved = resolved[node as usize].is_some();
        if shown.as_ref() == Some(&function.1) {
            println!("  {function:?}");
            show(&environment, &graph, if is_resolved { &resolved } else { &possible }, node);
        }
        *is_proved.entry(function).or_default() |= is_resolved;
    }
    let mut counts = [[0; 3]; 2];
    for (_, _, name, file, ran) in traced.into_iter().filter(|it| ships(&it.3)) {
        let key = (file, name);
        let verdict = is_proved.get(&key).map_or(0, |is_proved: &bool| 1 + usize::from(*is_proved));
        counts[usize::from(ran)][verdict] += 1;
        if ran && verdict == 0 {
            println!("  ran, yet cleared: {} {}", key.0, key.1);
        }
    }
    let [others, ran] = counts;
    let share = |counts: [usize; 3], verdict: usize| {
        100 * counts[verdict] / counts.iter().sum::<usize>().max(1)
    };
    println!(
        "{}: {} ran, {} of them cleared, {}% proved; of the others {}% cleared, {}% proved; {} frames, {seconds:.1} s",
        folder.display(),
        ran.iter().sum::<usize>(),
        ran[0],
        share(ran, 2),
        share(others, 0),
        share(others, 2),
        graph.nodes.len(),
    );
    Ok(ran[0])
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let cleared: Result<usize, _> =
        env::args().skip(1).map(|folder| score(Path::new(&folder))).sum();
    Ok(if cleared? == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
