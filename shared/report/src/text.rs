//! For a terminal. The text carries colour codes and reads as well with them stripped.

use anstyle::{AnsiColor, Style};
use domain::{Gap, Verdict};

use crate::outline::{self, Outline, Path, Row};
use crate::wording::flaw::Listing;
use crate::wording::{at_most, facts};
use triage::Assessment;

/// The width of the label column, and the margin of what stands beside it.
const LABEL: usize = 11;
const MARGIN: &str = "             ";
const MAX_GAPS: usize = 5;

/// The worst verdicts first, then what they have in common, then a tally if there are several.
pub fn render(assessments: &[Assessment]) -> String {
    lay_out(assessments, Paint { colour: true })
}

/// The same without colour codes.
pub(crate) fn plain(assessments: &[Assessment]) -> String {
    lay_out(assessments, Paint { colour: false })
}

pub(crate) fn lay_out(assessments: &[Assessment], paint: Paint) -> String {
    let outlines = Outline::of_all(assessments);
    let mut blocks: Vec<Vec<String>> = outlines.iter().map(|one| block(one, paint)).collect();
    blocks.extend(outline::footnotes(assessments.iter()).iter().map(|row| footnote(row, paint)));
    match outlines.len() {
        0 => blocks.push(vec!["No advisories were assessed.".to_owned()]),
        1 => {}
        _ => {
            let (total, groups) = outline::tally(&outlines);
            let groups: Vec<String> = (groups.into_iter())
                .map(|(number, verdict)| paint.verdict(verdict, &format!("{number} {verdict}")))
                .collect();
            blocks.push(vec![format!("{total}: {}", groups.join(", "))]);
        }
    }
    paragraphs(blocks)
}

/// The blocks that have lines, with a blank line between them.
pub(crate) fn paragraphs(blocks: Vec<Vec<String>>) -> String {
    let filled = blocks.iter().filter(|lines| !lines.is_empty());
    filled.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// Aligns the cells, which may have colour codes.
pub(crate) fn table<const N: usize>(rows: Vec<[String; N]>) -> Vec<String> {
    let width =
        |cell: &str| anstream::adapter::strip_str(cell).map(|it| it.chars().count()).sum::<usize>();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| width(&row[at])).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, most)| format!("{cell}{}", " ".repeat(most + 2 - width(cell))));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// The first few gaps below their heading. Empty without gaps.
pub(crate) fn unchecked(gaps: &[Gap], paint: Paint) -> Vec<String> {
    let lines = at_most(MAX_GAPS, gaps.iter().map(facts::gap));
    section(facts::NOT_CHECKED, lines.iter().map(|it| format!("  {it}")).collect(), paint)
}

/// Empty without lines.
pub(crate) fn section(heading: &str, mut lines: Vec<String>, paint: Paint) -> Vec<String> {
    lines.splice(..0, (!lines.is_empty()).then(|| paint.bold(heading)));
    lines
}

pub(crate) fn footnote(row: &Row, paint: Paint) -> Vec<String> {
    let lines = row.lines.iter().map(|line| format!("  {line}"));
    [paint.dim(row.label)].into_iter().chain(lines).collect()
}

pub(crate) fn block(outline: &Outline, paint: Paint) -> Vec<String> {
    let mut heading = vec![paint.badge(outline.verdict)];
    let names = [&outline.id, &outline.subject].into_iter().filter(|text| !text.is_empty());
    heading.extend(names.map(|text| paint.bold(text)));
    heading.push(paint.dim(&format!("({} confidence)", outline.confidence)));

    let mut lines = vec![heading.join("  ")];
    lines.extend(outline.title.iter().map(|title| format!("  {}", paint.dim(title))));
    let path = outline.path.iter().map(|path| ("Path", path_lines(path, paint)));
    let path =
        path.chain(outline.related.iter().map(|(label, path)| (*label, path_lines(path, paint))));
    let rows = outline.rows.iter().map(|row| (row.label, row.lines.clone()));
    let listings = outline.listings.iter().map(|it| (it.label, listing_lines(it, paint)));
    let all = [("Why", vec![outline.reason.clone()])].into_iter().chain(path).chain(rows);
    let all = all.chain(listings).chain([("Links", outline.links.clone())]);
    lines.extend(all.flat_map(|(label, texts)| labelled(label, texts, paint)));
    lines
}

pub(crate) fn labelled(label: &str, texts: Vec<String>, paint: Paint) -> Vec<String> {
    let label = format!("  {}", paint.dim(&format!("{label:LABEL$}")));
    let margins = [label.as_str()].into_iter().chain(std::iter::repeat(MARGIN));
    margins.zip(texts).map(|(margin, text)| format!("{margin}{text}")).collect()
}

pub(crate) fn listing_lines(listing: &Listing, paint: Paint) -> Vec<String> {
    let line = |line: &String| {
        let text = match line.chars().next() {
            Some('-') => paint.with(AnsiColor::Red.on_default(), line),
            Some('+') => paint.with(AnsiColor::Green.on_default(), line),
            _ => line.clone(),
        };
        format!("{} {text}", paint.dim("│")).trim_end().to_owned()
    };
    [paint.place(&listing.heading)].into_iter().chain(listing.lines.iter().map(line)).collect()
}

fn path_lines(path: &Path, paint: Paint) -> Vec<String> {
    let width = path.hops.last().map_or(1, |hop| hop.number.to_string().len());
    let inset = " ".repeat(width + 2);
    let mut lines = vec![path.heading.clone()];
    for hop in &path.hops {
        let mut line = format!("{:width$}. {}", hop.number, paint.bold(&hop.function));
        line.extend(hop.package.iter().map(|package| format!("  {package}")));
        line.extend(hop.place.iter().map(|place| format!("  {}", paint.place(place))));
        line.extend(hop.how.map(|how| format!("  {}", paint.dim(&format!("({how})")))));
        lines.push(line);
        lines.extend(hop.code.iter().map(|code| format!("{inset}{} {code}", paint.dim("│"))));
        lines.extend(hop.doubts.iter().map(|why| {
            let doubt = format!("? uncertain: {why}");
            format!("{inset}{}", paint.verdict(Verdict::ProbablyAffected, &doubt))
        }));
    }
    lines
}

#[derive(Clone, Copy)]
pub(crate) struct Paint {
    pub colour: bool,
}

impl Paint {
    fn with(self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn bold(self, text: &str) -> String {
        self.with(Style::new().bold(), text)
    }

    pub fn dim(self, text: &str) -> String {
        self.with(Style::new().dimmed(), text)
    }

    pub fn place(self, text: &str) -> String {
        self.with(AnsiColor::Cyan.on_default(), text)
    }

    pub fn verdict(self, verdict: Verdict, text: &str) -> String {
        let colour = match verdict {
            Verdict::Affected => AnsiColor::Red,
            Verdict::ProbablyAffected => AnsiColor::Yellow,
            Verdict::Inconclusive => AnsiColor::Magenta,
            Verdict::NotAffected => AnsiColor::Green,
        };
        self.with(colour.on_default().bold(), text)
    }

    pub fn badge(self, verdict: Verdict) -> String {
        let sign = match verdict {
            Verdict::Affected => '✗',
            Verdict::ProbablyAffected => '!',
            Verdict::Inconclusive => '?',
            Verdict::NotAffected => '✓',
        };
        self.verdict(verdict, &format!("{sign} {verdict}"))
    }
}
