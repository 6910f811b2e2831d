//! The work list for a terminal and for a pull request.

use crate::Reason;
use crate::markdown::{self, bullets, escape};
use crate::outline::{self, Outline, Row};
use crate::text::{self, Paint};
use crate::wording::work_list;
use crate::wording::{at_most, facts, listing};
use triage::{Change, Entry, Triage};

const MAX_GAPS: usize = 20;
const MAX_SITES: usize = 10;
/// GitHub takes a comment of 65,536 characters. Each of four parts gets its share.
const MAX_PART_BYTES: usize = 15_000;

/// The assessment's outline, with what the work list adds.
pub(super) fn outline(entry: &Entry) -> Outline {
    let mut outline = Outline::of(&entry.assessment);
    let mut rows = Vec::new();
    let mut add = |label, line: String| rows.push(Row { label, lines: vec![line] });
    match entry.change {
        Some(Change::New) => add("Change", "new since the baseline".into()),
        Some(Change::Worse) => add("Change", "worse than in the baseline".into()),
        Some(Change::Better) => add("Change", "better than in the baseline".into()),
        Some(Change::Unchanged) | None => {}
    }
    if !entry.new_sites.is_empty() {
        add("New calls", listing(&entry.new_sites, MAX_SITES));
    }
    if let Some(matched) = &entry.matched {
        add("Decision", work_list::decision(matched));
    }
    if entry.decision_in_force().is_some() {
        add("Analysis", format!("{}. {}", outline.verdict, outline.reason));
    }
    outline.rows.splice(..0, rows);
    if entry.needs_action() || entry.matched.is_some() {
        outline.rows.push(Row { label: "Evidence", lines: vec![entry.digest()] });
    }
    Outline { verdict: entry.verdict(), subject: entry.label(), reason: entry.reason(), ..outline }
}

/// What is said once, below the entries.
pub(super) fn footnotes(triage: &Triage) -> Vec<Row> {
    let mut rows = outline::footnotes(triage.entries.iter().map(|entry| &entry.assessment));
    if !triage.gaps().is_empty() {
        let lines = at_most(MAX_GAPS, triage.gaps().iter().map(facts::gap));
        rows.push(Row { label: "Not checked, so more advisories may apply", lines });
    }
    rows
}

pub(super) fn text(triage: &Triage, colour: bool) -> String {
    let paint = Paint { colour };
    if !triage.is_work_list() {
        let notes: String =
            work_list::remarks(triage).iter().map(|note| format!("\n{note}\n")).collect();
        return text::lay_out(&triage.assessments, paint) + &notes;
    }
    let (open, cleared): (Vec<&Entry>, Vec<&Entry>) =
        triage.shown().partition(|e| e.needs_action() || e.has_new_decision);
    let (of_go, open): (Vec<&Entry>, Vec<&Entry>) =
        open.into_iter().partition(|it| it.needs_action() && it.fixed_go_release().is_some());
    let mut blocks: Vec<Vec<String>> =
        open.into_iter().map(|entry| text::block(&outline(entry), paint)).collect();
    let brief = |entry: &Entry| {
        let (badge, id) = (paint.badge(entry.verdict()), domain::untrusted::name(entry.id()));
        format!("{badge}  {id}  {}  {}", entry.label(), paint.dim(&entry.reason()))
    };
    if let Some(upgrade) = triage.go_upgrade().filter(|_| !of_go.is_empty()) {
        let task = format!("Build with Go {} or later", domain::untrusted::name(&upgrade.to));
        let hint = paint.dim("--vuln ID shows the path of each");
        let heading = format!("{}  {hint}", paint.bold(&task));
        blocks.push([heading].into_iter().chain(of_go.into_iter().map(brief)).collect());
    }
    blocks.push(cleared.into_iter().map(brief).collect());
    blocks.extend(footnotes(triage).iter().map(|row| text::footnote(row, paint)));
    let mut summary = work_list::remarks(triage);
    summary.push(if triage.entries.is_empty() {
        work_list::headline(triage)
    } else {
        paint.bold(&work_list::headline(triage))
    });
    summary.extend(work_list::upgrades(triage).iter().map(|it| format!("  Upgrading {it}")));
    blocks.push(summary);
    blocks.retain(|lines| !lines.is_empty());
    blocks.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

pub(super) fn markdown(triage: &Triage) -> String {
    if !triage.is_work_list() {
        return markdown::render(&triage.assessments);
    }
    let (open, cleared): (Vec<&Entry>, Vec<&Entry>) =
        triage.shown().partition(|e| e.needs_action() || e.has_new_decision);
    let mut blocks = vec![format!("## {}", work_list::headline(triage))];
    blocks.extend(work_list::remarks(triage).iter().map(|remark| escape(remark)));
    let upgrades = work_list::upgrades(triage);
    if !upgrades.is_empty() {
        blocks.push(format!("**Upgrade first**\n\n{}", bullets("", &upgrades)));
    }
    if !open.is_empty() {
        blocks.push(table(&open));
        let proofs = open.iter().map(|entry| {
            let summary = format!("{} in {}", domain::untrusted::name(entry.id()), entry.label());
            folded(&summary, &markdown::body(&outline(entry)).join("\n\n")) + "\n\n"
        });
        blocks.push(within_limit(proofs).trim_end().to_owned());
    }
    if !cleared.is_empty() {
        blocks.push(folded(&format!("{} Not Affected", cleared.len()), &table(&cleared)));
    }
    let notes = footnotes(triage).into_iter().rev();
    blocks.push(within_limit(
        notes.map(|row| format!("### {}\n\n{}\n\n", row.label, bullets("", &row.lines))),
    ));
    blocks.join("\n\n").trim_end().to_owned() + "\n"
}

fn table(entries: &[&Entry]) -> String {
    let rows = entries.iter().map(|entry| {
        let exploited = if entry.threat().exploited { " (exploited)" } else { "" };
        let [id, label, reason] =
            [domain::untrusted::name(entry.id()), entry.label(), entry.reason()]
                .map(|it| escape(&it));
        format!("| {} | {id}{exploited} | {label} | {reason} |\n", entry.verdict())
    });
    let rows = within_limit(rows);
    format!("| Verdict | Advisory | Package | Why |\n|---|---|---|---|\n{}", rows.trim_end())
}

fn folded(summary: &str, body: &str) -> String {
    // Mentions and links are made from the text of HTML too, but not from code.
    let summary = super::html::escape(summary);
    format!("<details><summary><code>{summary}</code></summary>\n\n{body}\n\n</details>")
}

fn within_limit(mut parts: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    while let Some(part) = parts.next() {
        if text.len() + part.len() > MAX_PART_BYTES {
            return format!("{text}\n… and {} more, in the HTML report.\n", parts.count() + 1);
        }
        text += &part;
    }
    text
}
