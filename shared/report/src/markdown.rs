//! Markdown, in which untrusted text stays text: no links, images, HTML or structure come from it.

use crate::outline::{self, Outline, Path, Row};
use crate::wording::facts;
use crate::wording::flaw::Listing;
use domain::untrusted::is_plain_address;
use triage::Assessment;

/// A report: the worst verdicts first, under a table of them if there are several.
pub fn render(assessments: &[Assessment]) -> String {
    let outlines = Outline::of_all(assessments);
    let mut blocks = vec!["# Vulnerability assessment".to_owned()];
    let source = assessments.iter().find_map(facts::source);
    blocks.extend(source.map(|source| format!("Assessed: {}", escape(&source))));
    match outlines.len() {
        0 => blocks.push("No advisories were assessed.".to_owned()),
        1 => {}
        _ => blocks.push(overview(&outlines)),
    }
    for outline in &outlines {
        blocks.push(format!("## {}: {}", escape(&heading(outline)), outline.verdict));
        blocks.extend(body(outline));
    }
    for row in outline::footnotes(assessments.iter()) {
        blocks.extend([format!("## {}", row.label), bullets("", &row.lines)]);
    }
    blocks.join("\n\n") + "\n"
}

/// A ticket for whoever has to fix or decide the finding.
pub(crate) fn ticket(assessment: &Assessment) -> String {
    let outline = Outline::of(assessment);
    let component = escape(&domain::untrusted::name(&assessment.question.component));
    let heading = escape(&heading(&outline));
    let mut blocks = vec![format!("# {component}: {} by {heading}", outline.verdict)];
    blocks.extend(body(&outline));
    blocks.extend(facts::source(assessment).map(|source| format!("Assessed: {}", escape(&source))));
    blocks.join("\n\n") + "\n"
}

fn heading(outline: &Outline) -> String {
    match (outline.id.as_str(), outline.subject.as_str()) {
        ("", _) => "Known advisories".to_owned(),
        (id, "") => id.to_owned(),
        (id, subject) => format!("{id} in {subject}"),
    }
}

fn overview(outlines: &[Outline]) -> String {
    let (total, groups) = outline::tally(outlines);
    let groups: Vec<String> =
        groups.iter().map(|(number, verdict)| format!("{number} {verdict}")).collect();
    let mut text = format!("{total}: {}.\n\n", groups.join(", "));
    text += "| Verdict | Advisory | Package | Why |\n|---|---|---|---|";
    for Outline { verdict, id, subject, reason, .. } in outlines {
        text +=
            &format!("\n| {verdict} | {} | {} | {} |", escape(id), escape(subject), escape(reason));
    }
    text
}

pub(crate) fn body(outline: &Outline) -> Vec<String> {
    let Outline { verdict, confidence, reason, .. } = outline;
    let mut blocks: Vec<String> = outline.title.iter().map(|title| escape(title)).collect();
    blocks.push(format!("**{verdict}** ({confidence} confidence). {}", escape(reason)));
    blocks.extend(outline.path.iter().map(path));
    if !outline.rows.is_empty() {
        blocks.push(outline.rows.iter().map(row).collect::<Vec<_>>().join("\n"));
    }
    blocks.extend(outline.listings.iter().map(listing));
    let links: Vec<String> = outline.links.iter().map(|it| link(it)).collect();
    blocks.extend((!links.is_empty()).then(|| format!("**Links:** {}", links.join(", "))));
    blocks
}

/// An indented block, which no text can end early.
fn listing(listing: &Listing) -> String {
    let lines: String = listing.lines.iter().map(|line| format!("\n    {line}")).collect();
    format!("**{}:** {}\n{lines}", listing.label, escape(&listing.heading))
}

fn link(address: &str) -> String {
    if is_plain_address(address) { format!("<{address}>") } else { escape(address) }
}

fn path(path: &Path) -> String {
    let mut text = format!("**Path:** {}\n", path.heading);
    for hop in &path.hops {
        text += &format!("\n{}. {}", hop.number, code(&hop.function));
        text.extend(hop.package.iter().map(|package| format!(" in {}", escape(package))));
        text.extend(hop.place.iter().map(|place| format!(" at {}", code(place))));
        text.extend(hop.how.map(|how| format!(" ({how})")));
        text.extend(hop.code.iter().map(|line| format!(": {}", code(line))));
        text.extend(hop.doubts.iter().map(|why| format!(" **Uncertain:** {}.", escape(why))));
    }
    text
}

fn row(row: &Row) -> String {
    match &row.lines[..] {
        [only] => format!("- **{}:** {}", row.label, escape(only)),
        lines => format!("- **{}:**\n{}", row.label, bullets("  ", lines)),
    }
}

pub(crate) fn bullets(indent: &str, lines: &[String]) -> String {
    let items: Vec<String> = lines.iter().map(|l| format!("{indent}- {}", escape(l))).collect();
    items.join("\n")
}

/// A code span, fenced by more backticks than the text has in a row.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let pad = if longest > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Escapes one line, and no more of it than needed, since the source is read too.
pub(crate) fn escape(line: &str) -> String {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::with_capacity(line.len());
    let mut copied = 0;
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        if at < copied {
            continue;
        }
        // GitHub makes mentions and links to issues even from escaped text, but not from code.
        let is_mention = c == '@' && after.starts_with(|c: char| c.is_ascii_alphanumeric());
        if is_mention || (c == '#' && after.starts_with(|c: char| c.is_ascii_digit())) {
            let is_inside = |c: char| c.is_ascii_alphanumeric() || "@#/_.-".contains(c);
            let word = line[at..].split(|c| !is_inside(c)).next().unwrap_or_default();
            let word = word.trim_end_matches('.');
            escaped += &code(word);
            copied = at + word.len();
            continue;
        }
        let special = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' | '&' | '#' | '$' | '@' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            // These start a block.
            '-' | '+' | '=' | '>' => at == 0,
            '.' | ')' if at == digits && at > 0 => after.is_empty() || after.starts_with(' '),
            // These make a bare address a link.
            '.' => {
                before.get(at.saturating_sub(3)..).is_some_and(|w| w.eq_ignore_ascii_case("www"))
            }
            ':' => after.starts_with("//"),
            _ => false,
        };
        if special {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
