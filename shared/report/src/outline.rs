//! What a person is shown about one assessment, in order. Text, Markdown and DTVP's `details` lay
//! out the same outline.

use domain::Verdict;
use domain::code::{CallPath, CodeEvidence, Reach, Targets};
use domain::evidence::Obstacle;
use domain::history::History;
use domain::verdict::Rule;
use indexmap::IndexSet;

use crate::wording::flaw::Listing;
use crate::wording::{at_most, callers, count, facts, flaw, path, releases, review, rule};
use domain::untrusted::{name, prose};
use triage::Assessment;

const MAX_HOPS: usize = 40;
const MAX_LINES: usize = 10;
const MAX_DIFF_LINES: usize = 24;

pub(crate) struct Outline {
    pub verdict: Verdict,
    pub confidence: &'static str,
    /// Empty when no advisory was asked about or discovered.
    pub id: String,
    pub subject: String,
    pub title: Option<String>,
    pub reason: String,
    pub path: Option<Path>,
    /// Further paths, each after its label. Only a full outline has them.
    pub related: Vec<(&'static str, Path)>,
    pub rows: Vec<Row>,
    /// The flawed code and its fix, where a path leads to them.
    pub listings: Vec<Listing>,
    /// To the advisory and to the fix commits.
    pub links: Vec<String>,
}

pub(crate) struct Path {
    /// Like `from a main program or script`.
    pub heading: String,
    pub hops: Vec<Hop>,
}

pub(crate) struct Hop {
    /// Counted from 1; the numbers jump where the middle of a long path is left out.
    pub number: usize,
    pub function: String,
    pub package: Option<String>,
    pub place: Option<String>,
    pub code: Option<String>,
    /// How the previous hop leads here, unless by a plain call.
    pub how: Option<&'static str>,
    pub doubts: Vec<String>,
}

/// Never without lines.
pub(crate) struct Row {
    pub label: &'static str,
    pub lines: Vec<String>,
}

impl Outline {
    pub fn of(assessment: &Assessment) -> Self {
        let shown =
            assessment.code().filter(|code| code.reach != Reach::NoPath).map(|code| &code.flaw);
        let commits = assessment.code().into_iter().flat_map(|code| &code.flaw.commits);
        let advisory = assessment.advisory().map(|it| flaw::advisory_link(&it.id));
        Self {
            listings: shown.map(|it| flaw::listings(it, MAX_DIFF_LINES)).unwrap_or_default(),
            links: advisory.into_iter().chain(commits.take(2).map(|it| name(&it.url))).collect(),
            verdict: assessment.verdict(),
            confidence: facts::confidence(assessment.decision.confidence()),
            id: assessment.id().map(name).unwrap_or_default(),
            subject: assessment.subject(),
            title: facts::title(assessment),
            reason: rule::reason(assessment, &assessment.decision.deciding),
            path: assessment.code().and_then(Path::of),
            related: Vec::new(),
            rows: rows(assessment),
        }
    }

    /// The worst first, and otherwise as given.
    pub fn of_all(assessments: &[Assessment]) -> Vec<Self> {
        let mut outlines: Vec<Self> = assessments.iter().map(Self::of).collect();
        outlines.sort_by_key(|outline| std::cmp::Reverse(outline.verdict));
        outlines
    }
}

impl Path {
    fn of(code: &CodeEvidence) -> Option<Self> {
        Some(Self::new(
            code.reach.path()?,
            &path::doubts(code),
            matches!(code.reach, Reach::Resolved(_)),
        ))
    }

    /// A path that the verdict does not rest on.
    pub fn related(found: &CallPath) -> Self {
        Self::new(found, &path::doubts_about_calls(found), found.has_only_resolved_calls())
    }

    fn new(found: &CallPath, doubts: &[path::Doubt], is_resolved: bool) -> Self {
        let hops: Vec<Hop> = path::ends(found, MAX_HOPS)
            .map(|(index, hop)| Hop {
                number: index + 1,
                function: name(&hop.function),
                package: hop.package.as_ref().map(name),
                place: path::place(hop.file.as_deref(), hop.line),
                code: hop.code.as_ref().map(name).filter(|code| !code.is_empty()),
                how: index.checked_sub(1).and_then(|before| path::link(found.hops[before].link?)),
                doubts: doubts.iter().filter(|d| d.hop == index).map(|d| d.why.clone()).collect(),
            })
            .collect();
        let strength = if is_resolved { "" } else { "possible, " };
        let mut heading = format!("{strength}from {}", path::entry(found.entry));
        if hops.len() < found.hops.len() {
            heading += &format!("; {} hops in the middle left out", found.hops.len() - hops.len());
        }
        Self { heading, hops }
    }
}

fn rows(assessment: &Assessment) -> Vec<Row> {
    let deciding = assessment.decision.deciding.copy;
    let copy = assessment.copy(deciding);
    let chains = deciding.map(|copy| facts::chains(assessment, copy, 2)).unwrap_or_default();
    let ranges = copy.map(|copy| facts::ranges(assessment, Some(copy))).unwrap_or_default();
    let others = assessment.decision.others.iter().filter(|finding| finding.copy.is_some());
    let score = (assessment.rescoring.as_ref()).map(|rescoring| {
        format!("{} (version {})", facts::scores(rescoring), rescoring.original.version())
    });
    filled([
        ("Answer", review::answer(assessment)),
        ("Callers", callers::answer(assessment)),
        ("To decide", rule::next_step(assessment).into_iter().collect()),
        ("Gaps", blocking_gaps(assessment)),
        ("Flaw in", places(assessment)),
        ("Only if", at_most(MAX_LINES, assessment.conditions().into_iter().map(flaw::condition))),
        ("Searched", searched(assessment).into_iter().collect()),
        ("Nearest", assessment.code().and_then(path::nearest).into_iter().collect()),
        ("Installed", copy.map(facts::installed).into_iter().chain(chains).collect()),
        (
            "Affects",
            (!ranges.is_empty()).then(|| at_most(6, ranges).join("; ")).into_iter().collect(),
        ),
        ("Copies", at_most(MAX_LINES, others.map(|other| facts::finding(assessment, other)))),
        ("Releases", history(assessment)),
        ("Fix", deciding.and_then(|copy| facts::fix(assessment, copy)).into_iter().collect()),
        ("CVSS", score.into_iter().collect()),
        ("Threat", facts::threat(assessment).into_iter().collect()),
        ("Model", review::overview(assessment)),
        ("Not done", facts::unanswered(assessment)),
    ])
}

fn history(assessment: &Assessment) -> Vec<String> {
    let History::Read(_) = assessment.evidence.history() else { return Vec::new() };
    at_most(
        MAX_LINES,
        [releases::coverage(assessment)].into_iter().chain(releases::affected(assessment)),
    )
}

fn filled(rows: impl IntoIterator<Item = (&'static str, Vec<String>)>) -> Vec<Row> {
    let rows = rows.into_iter().filter(|(_, lines)| !lines.is_empty());
    rows.map(|(label, lines)| Row { label, lines }).collect()
}

/// Leaves out what the reason and the next step have said already.
fn blocking_gaps(assessment: &Assessment) -> Vec<String> {
    let deciding = rule::deciding_gap(assessment);
    let is_reason = matches!(assessment.rule(), Rule::Unassessable(Obstacle::Blocked(_)));
    let lines = assessment.gaps().blocking.into_iter().filter_map(|gap| match deciding {
        Some(deciding) if deciding == gap => {
            (!is_reason).then(|| format!("{}: {}", name(&gap.subject), prose(&gap.cause)))
        }
        _ => Some(facts::gap(gap)),
    });
    at_most(MAX_LINES, lines)
}

/// The functions that count as the flaw, where the verdict depends on them.
fn places(assessment: &Assessment) -> Vec<String> {
    if matches!(assessment.rule(), Rule::NotImported | Rule::DevelopmentOnly | Rule::Malicious) {
        return Vec::new();
    }
    let mut lines = match assessment.code().map(|code| &code.targets) {
        Some(Targets::WholePackage { why }) => {
            vec![format!("unknown, so the whole package counts: {}", prose(why))]
        }
        _ => at_most(3, assessment.targets().into_iter().map(facts::target)),
    };
    lines.extend(assessment.code().and_then(|code| flaw::commit_failure(&code.flaw)));
    lines
}

/// What a claim of absence rests on.
fn searched(assessment: &Assessment) -> Option<String> {
    match (assessment.rule(), assessment.code()) {
        (Rule::Malicious, _) => None,
        (_, Some(code)) => (code.reach == Reach::NoPath).then(|| facts::searched(code)),
        (Rule::Absent | Rule::InventoryIncomplete, _) => facts::files_read(assessment),
        (Rule::ForeignEcosystem | Rule::NoAdvisoryApplies, _) => facts::source(assessment),
        _ => None,
    }
}

/// What many assessments of one tree have in common, said once at the end.
pub(crate) fn footnotes<'a>(assessments: impl Iterator<Item = &'a Assessment> + Clone) -> Vec<Row> {
    let all_gaps: Vec<_> = assessments.clone().map(Assessment::gaps).collect();
    let blocking: IndexSet<_> = all_gaps.iter().flat_map(|gaps| &gaps.blocking).collect();
    let harmless: IndexSet<_> = all_gaps.iter().flat_map(|gaps| &gaps.harmless).collect();
    let gaps = harmless.difference(&blocking).map(|gap| facts::gap(gap));
    let cleared = assessments.filter(|a| a.verdict() == Verdict::NotAffected);
    let assumptions: IndexSet<String> = cleared.flat_map(Assessment::assumptions).collect();
    filled([
        ("Gaps that change no verdict", at_most(MAX_LINES, gaps)),
        ("Not Affected assumes", at_most(MAX_LINES, assumptions.iter().map(|it| prose(it)))),
    ])
}

/// Like `3 advisories`, and how many got each verdict, the worst first.
pub(crate) fn tally(outlines: &[Outline]) -> (String, Vec<(usize, Verdict)>) {
    let groups = outlines.chunk_by(|a, b| a.verdict == b.verdict);
    let total = count(outlines.len(), "advisory", "advisories");
    (total, groups.map(|group| (group.len(), group[0].verdict)).collect())
}
