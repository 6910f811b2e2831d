//! The work list for a terminal and for a pull request.

use domain::code::{CallSite, CodeEvidence};
use domain::untrusted::name;

use crate::Reason;
use crate::markdown::{self, bullets, escape};
use crate::outline::{self, Outline, Path, Row};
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

/// With every call site, the related paths, and more of the fix.
pub(crate) fn full_outline(entry: &Entry, most: usize) -> Outline {
    let mut outline = outline(entry);
    let site = |it: &CallSite| {
        format!("{}:{} in {}: {}", name(&it.file), it.line, name(&it.function), name(&it.code))
    };
    let lines = at_most(most, entry.call_sites().map(site));
    outline.rows.splice(..0, (!lines.is_empty()).then_some(Row { label: "Calls", lines }));
    if let Some(CodeEvidence { related, flaw, .. }) = entry.assessment.code() {
        let others = related.from_other_entries.iter().map(|it| ("Also", it));
        let paths = others.chain(related.nearest.iter().map(|it| ("Stops at", it)));
        outline.related = paths.map(|(label, it)| (label, Path::related(it))).collect();
        outline.listings = crate::wording::flaw::listings(flaw, most);
    }
    outline
}

/// An entry on one line.
pub(crate) fn brief(entry: &Entry, paint: Paint) -> String {
    let (badge, id) = (paint.badge(entry.verdict()), name(entry.id()));
    format!("{badge}  {id}  {}  {}", entry.label(), paint.dim(&entry.reason()))
}

/// What is said once, below the entries.
pub(super) fn footnotes(triage: &Triage) -> Vec<Row> {
    let mut rows = outline::footnotes(triage.entries.iter().map(|entry| &entry.assessment));
    if !triage.gaps().is_empty() {
        let lines = at_most(MAX_GAPS, triage.gaps().iter().map(facts::gap));
        rows.push(Row { label: facts::NOT_CHECKED, lines });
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
    let brief = |entry| brief(entry, paint);
    if let Some(upgrade) = triage.go_upgrade().filter(|_| !of_go.is_empty()) {
        let task = format!("Build with Go {} or later", name(&upgrade.to));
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
    text::paragraphs(blocks)
}

pub(super) fn markdown(triage: &Triage) -> String {
    if !triage.is_work_list() {
        return markdown::render(&triage.assessments);
    }
    let (open, cleared): (Vec<&Entry>, Vec<&Entry>) =
        triage.shown().partition(|e| e.needs_action() || e.has_new_decision);
    let (change, headline) = (work_list::change_headline(triage), work_list::headline(triage));
    let mut blocks = vec![format!("## {}", change.as_ref().unwrap_or(&headline))];
    let mut overview: Vec<String> =
        work_list::remarks(triage).iter().map(|it| escape(it)).collect();
    let upgrades = work_list::upgrades(triage);
    if !upgrades.is_empty() {
        overview.push(format!("**Upgrade first**\n\n{}", bullets("", &upgrades)));
    }
    // What a pull request changed comes before the state of the whole project.
    match change {
        Some(_) => overview.insert(0, format!("### The whole project: {headline}")),
        None => blocks.append(&mut overview),
    }
    if !open.is_empty() {
        blocks.push(table(&open));
        let proofs = open.iter().map(|entry| {
            let summary = format!("{} in {}", name(entry.id()), entry.label());
            folded(&summary, &markdown::body(&outline(entry)).join("\n\n")) + "\n\n"
        });
        blocks.push(within_limit(proofs).trim_end().to_owned());
    }
    if !cleared.is_empty() {
        let has_risks = cleared.iter().any(|it| it.is_accepted_risk());
        let kind = if has_risks { "Not Affected or accepted" } else { "Not Affected" };
        blocks.push(folded(&format!("{} {kind}", cleared.len()), &table(&cleared)));
    }
    blocks.append(&mut overview);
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
            [name(entry.id()), entry.label(), entry.reason()].map(|it| escape(&it));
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
