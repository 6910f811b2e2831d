mod contract;
mod digests;
mod fixtures;
mod review;

use domain::code::{EntryKind, Link, Targets};
use domain::inventory::InventoryGap;
use domain::{Evidence, Scope};
use fixtures::*;

use crate::wording::rule;
use crate::{markdown, text};
use triage::Assessment;

fn every_assessment() -> Vec<Assessment> {
    every_rule().into_iter().map(|(_, evidence)| assess(evidence)).collect()
}

/// A path, a second copy, a gap that changes nothing, and an archive.
fn busy() -> Assessment {
    assess(evidence(|e| {
        let copy = add_copy(e);
        (copy.direct, copy.project_dir) = (true, "admin".into());
        patch(e);
        presence(e).gaps.push(InventoryGap { scope: Scope::Production, gap: unlocked() });
        e.archives.as_mut().unwrap().inspected.push(fixtures::archive("tests/bundle.zip".into()));
    }))
}

#[test]
fn text_of_every_rule() {
    insta::assert_snapshot!(text::plain(&every_assessment()));
}

#[test]
fn text_of_one_assessment_is_the_same_with_colour() {
    let (coloured, plain) = (text::render(&[busy()]), text::plain(&[busy()]));
    let mut pieces = coloured.split('\u{1b}');
    let start = pieces.next().unwrap().to_owned();
    assert_eq!(pieces.fold(start, |all, piece| all + piece.split_once('m').unwrap().1), plain);
    assert_ne!(coloured, plain);
    insta::assert_snapshot!(plain);
}

#[test]
fn markdown_report_and_ticket() {
    let all = every_assessment();
    insta::assert_snapshot!(markdown::render(&[all[16].clone(), busy(), all[2].clone()]));
    insta::assert_snapshot!("ticket", markdown::ticket(&busy()));
}

#[test]
fn each_kind_of_possible_path_is_worded_for_what_it_is() {
    let uncertain_target = |mut evidence: Evidence| {
        if let Targets::Functions(targets) = &mut code(&mut evidence).targets {
            targets[0].certain = false;
        }
        evidence
    };
    let cases = [
        possible(|path| path.hops[1].link = Some(Link::Escapes)),
        possible(|path| path.hops[0].link = Some(Link::Computed)),
        possible(|path| path.entry = EntryKind::Exposed),
        possible(|path| path.entry = EntryKind::Configured),
        possible(|path| path.hops[1].link = Some(Link::Import)),
        uncertain_target(possible(|_| {})),
        possible(|_| {}),
    ];
    let wording = cases.map(assess).map(|assessment| {
        let reason = rule::reason(&assessment, &assessment.decision.deciding);
        format!("{reason}\n  {}\n", rule::next_step(&assessment).unwrap())
    });
    insta::assert_snapshot!(wording.concat());
}

#[test]
fn foreign_text_cannot_drive_a_terminal() {
    let text = text::plain(&[flooded("a\u{1b}[2J\u{9b}1m\u{202e}\r\n✓ Not Affected\u{2028}\0", 3)]);
    assert!(!text.contains(|c: char| c != '\n' && c.is_control()));
    assert!(!text.contains(['\u{202e}', '\u{2028}']));
    assert!(!text.lines().any(|line| line.trim_start().starts_with('✓')));
}

#[test]
fn foreign_text_stays_text_in_markdown() {
    let foreign = "1. ``<b>|[a](https://x.example) www.x.example *a* _b_ snake_case\n# c";
    let report = markdown::render(&[flooded(foreign, 2)]);
    let escaped =
        r"1\. \`\`\<b>\|\[a\](https\://x.example) www\.x.example \*a\* \_b\_ snake_case \# c";
    let span = format!("``` {} ```", foreign.replace('\n', " "));
    assert!(report.contains(escaped) && report.contains(&span), "{report}");
    let outside_spans: String = report.split("```").step_by(2).collect();
    let own_links =
        outside_spans.replace("<https://osv.dev/", "").replace("<https://git.example/", "");
    assert!(!own_links.replace(r"\<", "").contains('<'), "{report}");
}

#[test]
fn nothing_to_report_says_so() {
    assert_eq!(text::render(&[]), "No advisories were assessed.\n");
}

#[test]
fn a_view_has_each_hops_source_indented_and_in_reading_order() {
    let evidence = possible(|path| {
        let lines = vec!["\t  run(\u{202e}x)".to_owned()];
        path.hops[1].excerpt = Some(domain::code::Excerpt { first_line: 4, lines });
    });
    let view = crate::view::View::of(&assess(evidence));
    assert_eq!(view.excerpts.len(), view.assessment.call_path.unwrap().hops.len());
    assert_eq!(view.excerpts[0], None);
    assert_eq!(view.excerpts[1].as_ref().unwrap().lines, ["\t  run(\u{fffd}x)"]);
}
