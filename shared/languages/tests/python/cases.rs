//! The examples in `cases`. Each heading starts a program, and each code block is a file of it. A
//! comment on a function's first line says how it can be reached.

use std::fs;

use solver::{Limits, ProblemKind};

use crate::{APP, Reach, analyse};

const EXPECTATIONS: [(&str, Reach); 3] = [
    ("# resolved", Reach::Resolved),
    ("# possible", Reach::Possible),
    ("# unreachable", Reach::Unreachable),
];

fn files(section: &str) -> Vec<(String, String)> {
    let blocks =
        section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks
        .map(|(info, text)| (info.split(' ').nth(1).unwrap_or(APP).to_owned(), text.to_owned()))
        .collect()
}

fn faults(section: &str) -> Vec<String> {
    let (title, files) = (section.lines().next().unwrap(), files(section));
    let (analysis, mut faults, mut checked) = (analyse(&files, Limits::default()), Vec::new(), 0);
    for (path, text) in &files {
        for (number, line) in (1..).zip(text.lines()) {
            let Some((_, expected)) = EXPECTATIONS.iter().find(|(mark, _)| line.contains(mark))
            else {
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
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/cases")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        all.extend(text.split("\n## ").skip(1).map(faults));
    }
    assert!(all.len() > 20);
    assert!(all.iter().all(Vec::is_empty), "{}", all.concat().join("\n"));
}

#[test]
fn what_cannot_be_followed_is_a_problem() {
    let app = "import broken, deep, absent\ntry:\n    import extra\nexcept ImportError:\n    pass\nif False:\n    import never";
    let deep = format!("x = a{}", ".b".repeat(2000));
    let files = [(APP, app), ("broken.py", "def ("), ("deep.py", &deep)];
    let files = files.map(|(path, text)| (path.to_owned(), text.to_owned()));
    let describe = |kind| match kind {
        ProblemKind::Unreadable(cause) => cause.split(':').next().unwrap().to_owned(),
        ProblemKind::UnresolvedImport { specifier, is_optional } => {
            format!("{specifier} {is_optional}")
        }
    };
    let problems: Vec<String> = analyse(&files, Limits::default())
        .problems
        .into_iter()
        .map(|it| describe(it.kind))
        .collect();
    assert_eq!(
        problems,
        [
            "line 1 is not valid Python",
            "it nests more than 400 levels deep",
            "absent false",
            "extra true"
        ]
    );
}
