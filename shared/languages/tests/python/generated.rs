//! Generated programs, which pass an object through several constructs and then call a method of it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use solver::Limits;

use crate::{APP, analyse};

const HELPERS: &str = include_str!("generated/helpers.txt");
/// Each line is an expression whose value is that of `X`.
const CARRIERS: &str = include_str!("generated/carriers.txt");
/// Each line calls the method `NAME` of `X`.
const USES: &str = include_str!("generated/uses.txt");

const CLASSES: usize = 4;
const METHODS: [&str; 3] = ["first", "second", "third"];
/// The small ones make values escape.
const LIMITS: [u16; 3] = [1, 2, 32];

const RUNNER: &str =
    "import sys\nfor path in sys.argv[1:]:\n    exec(open(path).read(), {})\n    print()";

fn library() -> String {
    let method = |class, name| format!("    def {name}(self): print('C{class}.{name}', end=' ')\n");
    let class =
        |class| format!("class C{class}:\n{}", METHODS.map(|name| method(class, name)).concat());
    (0..CLASSES).map(class).collect::<String>() + HELPERS
}

fn statement() -> impl Strategy<Value = String> {
    let line = |text: &'static str| prop::sample::select(text.lines().collect::<Vec<_>>());
    let parts = (
        0..CLASSES,
        prop::collection::vec(line(CARRIERS), 1..4),
        line(USES),
        prop::sample::select(&METHODS),
    );
    parts.prop_map(|(class, carriers, call, method)| {
        let carry = |value: String, carrier: &str| carrier.replace('X', &value);
        call.replace("NAME", method)
            .replace('X', &carriers.into_iter().fold(format!("C{class}()"), carry))
    })
}

/// The same on every run.
fn programs(count: usize) -> Vec<Vec<String>> {
    let (mut runner, program) =
        (TestRunner::deterministic(), prop::collection::vec(statement(), 1..5));
    (0..count).map(|_| program.new_tree(&mut runner).unwrap().current()).collect()
}

fn files(statements: &[String]) -> [(String, String); 2] {
    [
        (APP.to_owned(), format!("from lib import *\n{}\n", statements.join("\n"))),
        ("lib.py".to_owned(), library()),
    ]
}

fn reached(statements: &[String], limit: u16) -> BTreeSet<String> {
    let analysis = analyse(&files(statements), Limits { objects: limit, strings: limit });
    assert_eq!(analysis.problems, []);
    analysis
        .functions
        .into_keys()
        .map(|(_, _, name)| name)
        .filter(|name| name.starts_with('C'))
        .collect()
}

#[test]
fn whatever_runs_can_be_reached() {
    let (folder, programs) = (tempfile::tempdir().unwrap(), programs(300));
    fs::write(folder.path().join("lib.py"), library()).unwrap();
    let names: Vec<String> = (0..programs.len()).map(|number| format!("app{number}.py")).collect();
    for (name, program) in names.iter().zip(&programs) {
        fs::write(folder.path().join(name), &files(program)[0].1).unwrap();
    }
    let run = Command::new("python3")
        .args(["-c", RUNNER])
        .args(&names)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let (output, mut cleared) = (String::from_utf8(run.stdout).unwrap(), 0);
    assert_eq!(output.lines().count(), programs.len());
    for (program, line) in programs.iter().zip(output.lines()) {
        assert_eq!(line.split_whitespace().count(), program.len(), "{program:#?}");
        for limit in LIMITS {
            let reached = reached(program, limit);
            for ran in line.split_whitespace() {
                assert!(
                    reached.contains(ran),
                    "{ran} ran, and is cleared at limit {limit}: {program:#?}"
                );
            }
            cleared += CLASSES * METHODS.len() - reached.len();
        }
    }
    // An analysis that clears nothing would pass all of the above.
    assert!(cleared * 2 > programs.len() * LIMITS.len() * CLASSES * METHODS.len(), "{cleared}");
}

#[test]
fn another_statement_clears_nothing() {
    for program in programs(200) {
        let limit = Limits::default().objects;
        let (whole, rest) = (reached(&program, limit), reached(&program[1..], limit));
        assert!(whole.is_superset(&rest), "{:?}: {program:#?}", rest.difference(&whole));
    }
}

/// A known exception to the first law. The platform may use any member of an object that is
/// followed, but only named ones of an object that no longer fits its points-to set.
#[test]
fn a_limit_can_narrow_what_the_platform_calls() {
    let program =
        ["Box(C0())", "operator.methodcaller('first')(Box(C1()).value)"].map(str::to_owned);
    assert!(reached(&program, 2).contains("C1.second"));
    assert_eq!(
        Vec::from_iter(reached(&program, 1).into_iter().filter(|it| it.starts_with("C1"))),
        ["C1.first"]
    );
}

#[test]
fn the_order_of_files_and_an_unused_one_change_nothing() {
    let limits = Limits { objects: 2, strings: 2 };
    for program in programs(30) {
        let [app, library] = files(&program);
        let unused = ("unused.py".to_owned(), "import lib\nlib.C0().first()".to_owned());
        assert_eq!(
            analyse(&[app.clone(), library.clone()], limits),
            analyse(&[unused, library, app], limits)
        );
    }
}
