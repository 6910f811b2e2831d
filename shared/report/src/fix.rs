//! The answer of `fix`: the planned upgrades, and what a new scan shows once they are applied.

use domain::untrusted::{listing, name, prose};
use domain::upgrade::{AlertId, Applied, BrokenUse, FixPlan, PlannedUpgrade, RemainingAlert};
use domain::{Gap, Verdict};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::dtvp;
use crate::text::{Paint, labelled, paragraphs, section, unchecked};
use crate::wording::{at_most, count};

const VERSION: u32 = 1;
const LISTED_IDS: usize = 6;

/// A plan with its context.
pub struct Outcome<'a> {
    pub plan: &'a FixPlan,
    /// Why the scan may have missed alerts.
    pub gaps: &'a [Gap],
    pub applied: Option<&'a Applied>,
}

/// `most` limits each upgrade's list of broken uses.
pub fn text(Outcome { plan, gaps, applied }: Outcome, colour: bool, most: usize) -> String {
    let paint = Paint { colour };
    let mut blocks = vec![vec![paint.bold(&headline(plan))]];
    blocks.extend(plan.upgrades.iter().map(|it| upgrade_lines(it, paint, most)));
    let mut remaining: IndexMap<(String, &str), Vec<&str>> = IndexMap::new();
    for RemainingAlert { alert, why } in &plan.remaining {
        remaining.entry((package_of(alert), why)).or_default().push(&alert.vuln_id);
    }
    let remaining = remaining.iter().flat_map(|((package, why), ids)| {
        [
            format!("  {}  {}", paint.bold(package), listing(ids, LISTED_IDS)),
            format!("    {}", prose(why)),
        ]
    });
    blocks.push(section("Not removed", remaining.collect(), paint));
    blocks.push(unchecked(gaps, paint));
    match applied {
        Some(applied) => blocks.push(applied_lines(applied, paint)),
        None if plan.upgrades.is_empty() => {}
        None => blocks.push(vec![
            paint.dim("Nothing was changed. `agentyzer fix --apply` makes these upgrades."),
        ]),
    }
    paragraphs(blocks)
}

fn headline(plan: &FixPlan) -> String {
    let fixed: IndexSet<&AlertId> = plan.upgrades.iter().flat_map(|it| &it.fixes).collect();
    let total = fixed.len() + plan.remaining.len();
    let alerts = count(total, "alert that needs action", "alerts that need action");
    let broken = match plan.upgrades.iter().map(|it| it.breaks.len()).sum() {
        0 => String::new(),
        number => format!(" {} must change.", count(number, "use", "uses")),
    };
    match plan.upgrades.len() {
        _ if total == 0 => "No alert needs action.".to_owned(),
        0 => format!("No upgrade is known for the {alerts}."),
        number => format!(
            "{} {} of {alerts}.{broken}",
            count(number, "upgrade removes", "upgrades remove"),
            fixed.len()
        ),
    }
}

fn upgrade_lines(upgrade: &PlannedUpgrade, paint: Paint, most: usize) -> Vec<String> {
    let PlannedUpgrade { change, project_dir, fixes, adds, breaks, not_compared, .. } = upgrade;
    let versions = match &change.from {
        Some(from) => format!("{} {from} → {}", change.package, change.to),
        None => format!("{} {}", change.package, change.to),
    };
    let notes = [
        Some(change.package.ecosystem().to_string()),
        (!project_dir.is_empty()).then(|| format!("in {}", name(project_dir))),
        change.from.is_none().then(|| "added".to_owned()),
        (!change.edits_manifest).then(|| "lock file only".to_owned()),
        (change.is_direct && change.is_major()).then(|| "major version".to_owned()),
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    let broken = |BrokenUse { package, file, line, name: used, problem }: &BrokenUse| {
        let package = package.as_ref().map(|it| format!("{} ", name(it))).unwrap_or_default();
        format!(
            "{package}{}  {} {}",
            paint.place(&format!("{}:{line}", name(file))),
            name(used),
            prose(problem)
        )
    };
    let ids = |ids: IndexSet<&String>| {
        (!ids.is_empty()).then(|| listing(ids, LISTED_IDS)).into_iter().collect()
    };
    let rows = [
        ("Removes", ids(fixes.iter().map(|it| &it.vuln_id).collect())),
        ("Because", change.because.iter().map(|it| prose(it)).collect()),
        ("Adds", ids(adds.iter().collect())),
        ("Breaks", at_most(most, breaks.iter().map(broken))),
        (
            "Unchecked",
            not_compared
                .iter()
                .map(|it| format!("the releases were not compared: {}", prose(it)))
                .collect(),
        ),
    ];
    let heading = format!(
        "{}  {}",
        paint.bold(&name(versions)),
        paint.dim(&format!("({})", notes.join(", ")))
    );
    [heading]
        .into_iter()
        .chain(rows.into_iter().flat_map(|(label, lines)| labelled(label, lines, paint)))
        .collect()
}

fn package_of(alert: &AlertId) -> String {
    name(format!("{} {}", alert.package, alert.version.as_deref().unwrap_or_default()))
}

fn applied_lines(
    Applied { files, removed, still_open, new }: &Applied,
    paint: Paint,
) -> Vec<String> {
    let gone =
        format!("Applied. A new scan shows {} gone.", count(removed.len(), "alert", "alerts"));
    let alerts = |all: &[AlertId]| {
        at_most(20, all.iter().map(|it| format!("{} in {}", name(&it.vuln_id), package_of(it))))
    };
    let rows = [
        ("Changed", vec![listing(files, 6)]),
        ("Still open", alerts(still_open)),
        ("New", alerts(new)),
    ];
    let lines = rows.into_iter().flat_map(|(label, lines)| labelled(label, lines, paint));
    [paint.verdict(Verdict::NotAffected, &gone)].into_iter().chain(lines).collect()
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    upgrades: Vec<Upgrade<'a>>,
    remaining: &'a [RemainingAlert],
    gaps: Vec<dtvp::Gap>,
    applied: Option<&'a Applied>,
}

#[derive(Serialize)]
struct Upgrade<'a> {
    ecosystem: &'a str,
    project: &'a str,
    package: &'a str,
    from: Option<&'a str>,
    to: &'a str,
    direct: bool,
    lock_file_only: bool,
    because: Option<&'a str>,
    fixes: &'a [AlertId],
    adds: &'a [String],
    breaks: &'a [BrokenUse],
    not_compared: Option<&'a str>,
}

pub fn json(Outcome { plan, gaps, applied }: Outcome) -> String {
    let upgrades = plan.upgrades.iter().map(|it| Upgrade {
        ecosystem: it.change.package.ecosystem().name(),
        project: &it.project_dir,
        package: it.change.package.name(),
        from: it.change.from.as_deref(),
        to: &it.change.to,
        direct: it.change.is_direct,
        lock_file_only: !it.change.edits_manifest,
        because: it.change.because.as_deref(),
        fixes: &it.fixes,
        adds: &it.adds,
        breaks: &it.breaks,
        not_compared: it.not_compared.as_deref(),
    });
    let gaps = gaps.iter().map(|gap| dtvp::Gap::of(gap, true)).collect();
    let document = Document {
        version: VERSION,
        upgrades: upgrades.collect(),
        remaining: &plan.remaining,
        gaps,
        applied,
    };
    serde_json::to_string_pretty(&document).expect("its maps have text keys") + "\n"
}
