//! The examples in `cases`. Each heading starts a program, and each code block is a file of it. A
//! comment on a function's first line says how it can be reached.

use std::fs;

use solver::Limits;

use crate::program::Language;
use crate::{Reach, analyse};

const EXPECTATIONS: [(&str, Reach); 3] = [
    (" resolved", Reach::Resolved),
    (" possible", Reach::Possible),
    (" unreachable", Reach::Unreachable),
];

fn files(language: Language, section: &str) -> Vec<(String, String)> {
    let app = format!("app.{}", language.extension());
    let blocks =
        section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks
        .map(|(info, text)| (info.split(' ').nth(1).unwrap_or(&app).to_owned(), text.to_owned()))
        .collect()
}

fn faults(language: Language, section: &str) -> Vec<String> {
    let (title, files) = (section.lines().next().unwrap(), files(language, section));
    let (analysis, mut faults, mut checked) =
        (analyse(language, &files, Limits::default()), Vec::new(), 0);
    for (path, text) in &files {
        for (number, line) in (1..).zip(text.lines()) {
            let Some((_, expected)) = EXPECTATIONS.iter().find(|(mark, _)| {
                ["#", "//"].iter().any(|it| line.contains(&format!("{it}{mark}")))
            }) else {
                continue;
            };
            let here = analysis.functions.iter().filter(|((file, at, name), _)| {
                (file, *at) == (path, number) && name != "<module>"
            });
            let found = here.map(|(_, reach)| *reach).max().unwrap_or(Reach::Unreachable);
            faults.extend(
                (found != *expected).then(|| format!("{title}: {found:?}: {}", line.trim())),
            );
            checked += 1;
        }
    }
    faults.extend((checked == 0).then(|| format!("{title}: it expects nothing")));
    faults.extend(analysis.problems.iter().map(|problem| format!("{title}: {problem:?}")));
    faults
}

#[test]
fn each_example_is_reached_as_its_comments_say() {
    let mut all = Vec::new();
    for (language, folder) in [(Language::Python, "python"), (Language::JavaScript, "javascript")] {
        for file in
            fs::read_dir(format!("{}/tests/programs/cases/{folder}", env!("CARGO_MANIFEST_DIR")))
                .unwrap()
        {
            let text = fs::read_to_string(file.unwrap().path()).unwrap();
            all.extend(text.split("\n## ").skip(1).map(|section| faults(language, section)));
        }
    }
    assert!(all.len() > 40);
    assert!(all.iter().all(Vec::is_empty), "{}", all.concat().join("\n"));
}

#[test]
fn what_cannot_be_followed_is_a_problem() {
    let app = "import deep, absent\ntry:\n    import extra\nexcept ImportError:\n    pass\nif False:\n    import never";
    let files = [("app.py", app.to_owned()), ("deep.py", format!("x = a{}", ".b".repeat(2000)))];
    let analysis = analyse(
        Language::Python,
        &files.map(|(path, text)| (path.to_owned(), text)),
        Limits::default(),
    );
    assert_eq!(
        analysis.problems,
        ["it nests more than 1000 levels deep", "absent false", "extra true"]
    );
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    for (open, close) in [("(", ")"), ("[", "]"), ("-", ""), ("f(", ")"), ("a.b(", ")")] {
        for depth in [20_000, 2_000_000] {
            let text =
                format!("x = {} 1 {}", format!("{open} ").repeat(depth), close.repeat(depth));
            assert!(agentyzer_languages::javascript::lower("js", &text).is_err(), "{open}");
            // Brackets around one value add no level to Python's tree.
            assert!(agentyzer_languages::python::lower(&text).is_err() || open == "(", "{open}");
        }
    }
}
