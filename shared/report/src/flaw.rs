//! Where a flaw lies in one release, for a terminal.

use domain::flaw::{CheckedFunction, FlawReport};

use crate::text::{Paint, labelled, listing_lines};
use crate::wording::{facts, flaw};
use domain::untrusted::{name, prose};

pub fn text(report: &FlawReport) -> String {
    let paint = Paint { colour: true };
    let places = |certain| {
        report.places.iter().filter(|it| it.certain == certain).map(facts::target).collect()
    };
    let rest = report.unplaced.iter().map(|why| format!("the whole package, since {}", prose(why)));
    let commits =
        report.flaw.commits.iter().map(|it| format!("{} {}", name(&it.url), name(&it.subject)));
    let mut rows = vec![
        ("Proves", places(true)),
        ("Blocks", rest.chain::<Vec<_>>(places(false)).collect()),
        ("Only if", report.flaw.conditions.iter().map(flaw::condition).collect()),
        ("Gaps", report.gaps.iter().map(facts::gap).collect()),
        ("Commits", commits.chain(flaw::commit_failure(&report.flaw)).collect()),
    ];
    rows.extend(
        flaw::listings(&report.flaw, usize::MAX)
            .iter()
            .map(|it| (it.label, listing_lines(it, paint))),
    );
    if let Some(check) = &report.list_check {
        let others = |all: &[CheckedFunction]| -> Vec<String> {
            let others = all
                .iter()
                .filter(|it| !it.agrees)
                .map(|it| format!("{} ({})", name(&it.name), name(&it.file)));
            [format!("{} of {}", others.clone().count(), all.len())]
                .into_iter()
                .chain(others)
                .collect()
        };
        rows.extend([("Missed", others(&check.listed)), ("Unlisted", others(&check.proving))]);
    }
    rows.into_iter()
        .flat_map(|(label, lines)| labelled(label, lines, paint))
        .map(|line| line + "\n")
        .collect()
}
