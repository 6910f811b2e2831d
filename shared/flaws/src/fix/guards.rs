//! Finds the branches that contain changed statements. If none of those statements can run, the fix
//! changes nothing for the project.

use tree_sitter::{Node, Tree};

use super::lines::{Difference, Line};
use crate::Guard;

const MAX_TEST_CHARS: usize = 120;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Test {
    pub text: String,
    pub holds: bool,
}

pub struct Branch {
    test: Test,
    /// The first and last line of the test. `body` has those of the statements.
    head: (u32, u32),
    body: (u32, u32),
}

/// The branches of a whole file, outer ones first.
pub fn branches(tree: &Tree, text: &str) -> Vec<Branch> {
    let (mut found, mut pending) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = pending.pop() {
        if matches!(node.kind(), "if_statement" | "if_expression" | "elif_clause") {
            add(node, text, &mut found);
        }
        pending.extend(node.named_children(&mut node.walk()));
    }
    found
}

fn add(node: Node, text: &str, found: &mut Vec<Branch>) {
    let Some(mut test) = node.child_by_field_name("condition") else { return };
    let head = lines(test);
    if test.kind() == "parenthesized_expression" {
        test = test.named_child(0).unwrap_or(test);
    }
    // In Go the test may be of a variable that the same line sets.
    let start = node.child_by_field_name("initializer").unwrap_or(test).start_byte();
    let words = text.get(start..test.end_byte()).unwrap_or_default().split_whitespace();
    let text = words.collect::<Vec<_>>().join(" ");
    let mut cursor = node.walk();
    let others: Vec<_> =
        node.children_by_field_name("alternative", &mut cursor).map(lines).collect();
    let otherwise = others.first().zip(others.last()).map(|(first, last)| (first.0, last.1));
    let bodies = [(true, node.child_by_field_name("consequence").map(lines)), (false, otherwise)];
    for (holds, body) in bodies.into_iter().filter(|_| text.len() <= MAX_TEST_CHARS) {
        found.extend(body.map(|body| Branch {
            test: Test { text: text.clone(), holds },
            head,
            body,
        }));
    }
}

fn lines(node: Node) -> (u32, u32) {
    (node.start_position().row as u32 + 1, node.end_position().row as u32 + 1)
}

fn has((first, last): (u32, u32), line: u32) -> bool {
    (first..=last).contains(&line)
}

/// For each changed line, the enclosing tests that the fix did not change. Empty if any line has
/// none. `sides` has the branches and the definition's lines before and after the fix.
pub fn around(difference: &Difference, sides: [(&[Branch], (u32, u32)); 2]) -> Vec<Vec<Test>> {
    let mut all: Vec<Vec<Test>> = Vec::new();
    let enclosing = |side: usize, line: u32| -> Vec<&Test> {
        sides[side].0.iter().filter(|it| has(it.body, line)).map(|it| &it.test).collect()
    };
    // A line that moves into or out of a block has changed too.
    let is_moved = |(old, new, is_aligned): &&(u32, u32, bool)| {
        !is_aligned || enclosing(0, *old) != enclosing(1, *new)
    };
    let (old, new): (Vec<u32>, Vec<u32>) =
        difference.kept.iter().filter(is_moved).map(|(old, new, _)| (old, new)).unzip();
    let changed: [(&[Line], _); 2] = [(&difference.removed, old), (&difference.added, new)];
    for ((changed, moved), (branches, within)) in changed.into_iter().zip(sides) {
        let is_kept = |it: &&Branch| {
            has(within, it.head.0) && !changed.iter().any(|(line, _)| has(it.head, *line))
        };
        let kept: Vec<&Branch> = branches.iter().filter(is_kept).collect();
        for line in changed.iter().map(|(line, _)| line).chain(&moved) {
            // A branch's last line may also hold the code that follows the branch.
            let is_around = |it: &&&Branch| {
                has(it.body, *line)
                    && !changed.iter().any(|(at, text)| *at == it.body.1 && text.starts_with('}'))
            };
            let tests: Vec<Test> =
                kept.iter().filter(is_around).map(|it| it.test.clone()).collect();
            if tests.is_empty() {
                return Vec::new();
            } else if !all.contains(&tests) {
                all.push(tests);
            }
        }
    }
    all
}

/// The lines of a definition's branches with these tests.
pub fn bodies<'t>(
    tests: &[Vec<Test>],
    (branches, within): (&[Branch], (u32, u32)),
    text: &'t str,
) -> Vec<&'t str> {
    let innermost = |it: &&Branch| {
        has(within, it.head.0) && tests.iter().any(|tests| tests.last() == Some(&it.test))
    };
    let bodies: Vec<_> = branches.iter().filter(innermost).map(|it| it.body).collect();
    let lines = (1..).zip(text.lines()).filter(|(at, _)| bodies.iter().any(|it| has(*it, *at)));
    lines.map(|(_, line)| line.trim()).collect()
}

/// The guards with the same tests in the installed definition, whose lines are `within`.
pub fn installed(tests: &[Vec<Test>], branches: &[Branch], within: (u32, u32)) -> Vec<Vec<Guard>> {
    let guard = |test: &Test| {
        let same = branches.iter().filter(|it| it.test == *test && has(within, it.head.0));
        let lines: Vec<_> = same.map(|it| it.body).collect();
        (!lines.is_empty()).then(|| Guard { test: test.text.clone(), holds: test.holds, lines })
    };
    let guards: Vec<Vec<Guard>> =
        tests.iter().map(|it| it.iter().filter_map(guard).collect()).collect();
    if guards.iter().any(Vec::is_empty) { Vec::new() } else { guards }
}
