//! The work list on one screen: what needs action, by package.

use domain::Verdict;
use domain::untrusted::{clip, name};
use domain::upgrade::NoUpgrade;
use indexmap::IndexMap;
use triage::{Entry, Triage, Upgrade};

use super::listing::brief;
use crate::text::{Paint, table, unchecked};
use crate::wording::{at_most, count, listing, work_list};

const MAX_ROWS: usize = 15;
const MAX_NOTES: usize = 5;
const MAX_NAME_BYTES: usize = 48;

pub(super) fn text(triage: &Triage, colour: bool) -> String {
    let paint = Paint { colour };
    let headline = [work_list::change_headline(triage), Some(work_list::headline(triage))];
    let mut blocks = vec![
        headline.iter().flatten().map(|it| paint.bold(it)).collect(),
        by_package(triage, paint),
    ];
    if triage.filter.verdicts.contains(&Verdict::NotAffected) {
        blocks.push(
            triage.shown().filter(|it| !it.needs_action()).map(|it| brief(it, paint)).collect(),
        );
    }
    let new_calls = triage.shown().filter(|it| !it.new_sites.is_empty()).map(|entry| {
        format!(
            "{} in {} has new calls: {}",
            name(entry.id()),
            entry.label(),
            listing(&entry.new_sites, MAX_NOTES)
        )
    });
    blocks.push(at_most(MAX_NOTES, new_calls));
    let decisions = triage.selected().filter_map(|entry| {
        let matched =
            entry.matched.as_ref().filter(|it| it.lapse.is_some() || entry.has_new_decision)?;
        let said = if matched.lapse.is_some() {
            work_list::decision(matched)
        } else {
            format!("New decision. {}", crate::Reason::reason(entry))
        };
        Some(format!("{} in {}: {said}", name(entry.id()), entry.label()))
    });
    blocks.push(at_most(MAX_NOTES, decisions));
    blocks.push(unchecked(triage.gaps(), paint));
    let mut remarks = work_list::remarks(triage);
    let accepted = triage.entries.iter().filter(|it| it.is_accepted_risk()).count();
    remarks.extend(
        (accepted > 0)
            .then(|| count(accepted, "alert is an accepted risk.", "alerts are accepted risks.")),
    );
    if !triage.entries.is_empty() {
        remarks.push(paint.dim("Next: `agentyzer why ID` shows the proof, `agentyzer fix` the upgrades, and --details every alert."));
    }
    blocks.push(remarks);
    crate::text::paragraphs(blocks)
}

fn by_package(triage: &Triage, paint: Paint) -> Vec<String> {
    let mut packages: IndexMap<String, Vec<&Entry>> = IndexMap::new();
    for entry in triage.shown().filter(|it| it.needs_action()) {
        packages.entry(entry.label()).or_default().push(entry);
    }
    if packages.is_empty() {
        return Vec::new();
    }
    let upgrades = triage.upgrade_of_each_package();
    let row = |(label, entries): (&String, &Vec<&Entry>)| {
        let affected = entries.iter().filter(|it| it.verdict() == Verdict::Affected).count();
        let number = |number: usize, verdict| {
            if number == 0 { paint.dim("-") } else { paint.verdict(verdict, &number.to_string()) }
        };
        let severity = match entries.iter().filter_map(|it| it.severity()).max() {
            _ if entries.iter().any(|it| it.is_malicious()) => "malicious",
            _ if entries.iter().any(|it| it.is_exploited()) => "exploited",
            severity => severity.map_or("no score", |it| it.name()),
        };
        [
            paint.bold(&clip(label, MAX_NAME_BYTES)),
            number(affected, Verdict::Affected),
            number(entries.len() - affected, Verdict::ProbablyAffected),
            severity.to_owned(),
            name(entries[0].id()),
            fix(entries, &upgrades),
        ]
    };
    let heading = ["Package", "Affected", "Undecided", "Severity", "Most urgent", "Upgrade to"]
        .map(|it| paint.dim(it));
    let mut lines =
        table([heading].into_iter().chain(packages.iter().take(MAX_ROWS).map(row)).collect());
    let rest: Vec<usize> = packages.values().skip(MAX_ROWS).map(Vec::len).collect();
    if !rest.is_empty() {
        let alerts = count(rest.iter().sum(), "alert", "alerts");
        lines.push(format!(
            "… and {alerts} in {}",
            count(rest.len(), "more package", "more packages")
        ));
    }
    lines
}

fn fix(entries: &[&Entry], upgrades: &[Upgrade]) -> String {
    let fixed_by = |upgrade: &Upgrade| {
        entries.iter().filter(|it| upgrade.fixes.iter().any(|id| id == it.id())).count()
    };
    let first = entries[0];
    let is_its = |it: &&Upgrade| {
        Some(&*it.package) == first.name()
            && first.version().is_none_or(|version| version == it.from)
    };
    let Some(upgrade) = upgrades.iter().find(|it| is_its(it) && fixed_by(it) > 0) else {
        let plan = |entry: &&Entry| entry.assessment.evidence.plan_of(entry.copy()?.0).cloned();
        let conflicts =
            entries.iter().filter_map(plan).any(|it| matches!(it, Err(NoUpgrade::Conflict(_))));
        return if conflicts { "none that resolves" } else { "none known" }.to_owned();
    };
    let mut text = name(&upgrade.to);
    match &upgrade.with[..] {
        [] => {}
        [only] => text += &format!(" with {}", clip(&name(only), MAX_NAME_BYTES)),
        others => text += &format!(" with {} others", others.len()),
    }
    if fixed_by(upgrade) < entries.len() {
        text += &format!(" (fixes {})", fixed_by(upgrade));
    }
    text
}
