//! Generated programs, which pass an object through several constructs and then call a method of it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use solver::Limits;

use crate::analyse;
use crate::program::Language;

const CLASSES: usize = 4;
const METHODS: [&str; 3] = ["first", "second", "third"];
/// The small ones make values escape.
const LIMITS: [u16; 3] = [1, 2, 32];

struct Generator {
    language: Language,
    helpers: &'static str,
    /// Each line is an expression whose value is that of `X`.
    carriers: &'static str,
    /// Each line calls the method `NAME` of `X`.
    uses: &'static str,
    class: fn(usize) -> String,
    instance: &'static str,
    app: &'static str,
    /// Runs each file that it is given, and ends its output with a new line.
    runner: [&'static str; 3],
}

const PYTHON: Generator = Generator {
    language: Language::Python,
    helpers: include_str!("generated/python/helpers.txt"),
    carriers: include_str!("generated/python/carriers.txt"),
    uses: include_str!("generated/python/uses.txt"),
    class: |class| {
        let method = |name| format!("    def {name}(self): print('C{class}.{name}', end=' ')\n");
        format!("class C{class}:\n{}", METHODS.map(method).concat())
    },
    instance: "C#()",
    app: "from lib import *\nBODY\n",
    runner: [
        "python3",
        "-c",
        "import sys\nfor path in sys.argv[1:]:\n    exec(open(path).read(), {})\n    print()",
    ],
};

const JAVASCRIPT: Generator = Generator {
    language: Language::JavaScript,
    helpers: include_str!("generated/javascript/helpers.txt"),
    carriers: include_str!("generated/javascript/carriers.txt"),
    uses: include_str!("generated/javascript/uses.txt"),
    class: |class| {
        let method = |name| {
            format!(
                "  {name}() {{ process.stdout.write('C{class}.' + {} + ' ') }}\n",
                format_args!("' {name}'.trim()")
            )
        };
        format!("exports.C{class} = class C{class} {{\n{}}};\n", METHODS.map(method).concat())
    },
    instance: "new lib.C#()",
    app: "const lib = require('./lib');\nmodule.exports = (async () => {\nBODY\n})();\n",
    runner: [
        "node",
        "-e",
        "(async () => { for (const path of process.argv.slice(1)) { await require('./' + path); console.log() } })()",
    ],
};

impl Generator {
    fn statement(&self) -> impl Strategy<Value = String> {
        let line = |text: &'static str| prop::sample::select(text.lines().collect::<Vec<_>>());
        let carriers = prop::collection::vec(line(self.carriers), 1..4);
        let parts = (0..CLASSES, carriers, line(self.uses), prop::sample::select(&METHODS));
        parts.prop_map(|(class, carriers, call, method)| {
            let carry = |value: String, carrier: &str| carrier.replace('X', &value);
            let value =
                carriers.into_iter().fold(self.instance.replace('#', &class.to_string()), carry);
            call.replace("NAME", method).replace('X', &value)
        })
    }

    /// The same on every run.
    fn programs(&self, count: usize) -> Vec<Vec<String>> {
        let (mut runner, program) =
            (TestRunner::deterministic(), prop::collection::vec(self.statement(), 1..5));
        (0..count).map(|_| program.new_tree(&mut runner).unwrap().current()).collect()
    }

    fn file(&self, stem: &str, text: String) -> (String, String) {
        (format!("{stem}.{}", self.language.extension()), text)
    }

    fn files(&self, statements: &[String]) -> [(String, String); 2] {
        let library = (0..CLASSES).map(self.class).collect::<String>() + self.helpers;
        [
            self.file("app", self.app.replace("BODY", &statements.join("\n"))),
            self.file("lib", library),
        ]
    }

    fn reached(&self, statements: &[String], limit: u16) -> BTreeSet<String> {
        let analysis = analyse(self.language, &self.files(statements), limits(limit));
        assert_eq!(analysis.problems, [""; 0]);
        let names = analysis.functions.into_keys().map(|(_, _, name)| name);
        names.filter(|name| METHODS.iter().any(|it| name.ends_with(&format!(".{it}")))).collect()
    }

    /// Gives the methods that each program calls.
    fn run(&self, programs: &[Vec<String>]) -> Vec<String> {
        let (folder, mut names) = (tempfile::tempdir().unwrap(), Vec::new());
        for (number, program) in programs.iter().enumerate() {
            let [(_, app), library] = self.files(program);
            let app = self.file(&format!("app{number}"), app);
            [&app, &library]
                .into_iter()
                .for_each(|(path, text)| fs::write(folder.path().join(path), text).unwrap());
            names.push(app.0);
        }
        let run = Command::new(self.runner[0])
            .args(&self.runner[1..])
            .args(names)
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        String::from_utf8(run.stdout).unwrap().lines().map(str::to_owned).collect()
    }

    fn check_what_runs(&self) {
        let programs = self.programs(300);
        let (output, mut cleared, mut faults) = (self.run(&programs), 0, Vec::new());
        assert_eq!(output.len(), programs.len());
        for (program, line) in programs.iter().zip(&output) {
            assert_eq!(line.split_whitespace().count(), program.len(), "{program:#?}");
            for limit in LIMITS {
                let reached = self.reached(program, limit);
                let missed =
                    line.split_whitespace().zip(program).filter(|(ran, _)| !reached.contains(*ran));
                faults
                    .extend(missed.map(|(_, statement)| format!("at limit {limit}: {statement}")));
                cleared += CLASSES * METHODS.len() - reached.len();
            }
        }
        assert!(faults.is_empty(), "these ran, and are cleared:\n{}", faults.join("\n"));
        // An analysis that clears nothing would pass all of the above.
        assert!(cleared * 2 > programs.len() * LIMITS.len() * CLASSES * METHODS.len(), "{cleared}");
    }
}

fn limits(limit: u16) -> Limits {
    Limits { objects: limit, functions: limit, strings: limit, ..Limits::default() }
}

#[test]
fn whatever_runs_in_python_can_be_reached() {
    PYTHON.check_what_runs();
}

#[test]
fn whatever_runs_in_javascript_can_be_reached() {
    JAVASCRIPT.check_what_runs();
}

#[test]
fn another_statement_clears_nothing() {
    for generator in [PYTHON, JAVASCRIPT] {
        for program in generator.programs(200) {
            let limit = Limits::default().objects;
            let (whole, rest) =
                (generator.reached(&program, limit), generator.reached(&program[1..], limit));
            assert!(whole.is_superset(&rest), "{:?}: {program:#?}", rest.difference(&whole));
        }
    }
}

/// A known exception to the first law. The platform may use any member of an object that is
/// followed, but only named ones of an object that no longer fits its points-to set.
#[test]
fn a_limit_can_narrow_what_the_platform_calls() {
    let program =
        ["Box(C0())", "operator.methodcaller('first')(Box(C1()).value)"].map(str::to_owned);
    assert!(PYTHON.reached(&program, 2).contains("C1.second"));
    assert_eq!(
        Vec::from_iter(PYTHON.reached(&program, 1).into_iter().filter(|it| it.starts_with("C1"))),
        ["C1.first"]
    );
}

#[test]
fn the_order_of_files_and_an_unused_one_change_nothing() {
    for generator in [PYTHON, JAVASCRIPT] {
        for program in generator.programs(30) {
            let [app, library] = generator.files(&program);
            let unused = generator.file("unused", app.1.clone());
            assert_eq!(
                analyse(generator.language, &[app.clone(), library.clone()], limits(2)),
                analyse(generator.language, &[unused, library, app], limits(2))
            );
        }
    }
}
