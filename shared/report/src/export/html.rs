//! One page with no script, which loads nothing.

use domain::Verdict;

use super::{TOOL, VERSION, listing};
use crate::outline::{Hop, Path, Row};
use crate::path_graph::{GraphNode, PathGraph};
use crate::wording::facts;
use crate::wording::flaw::Listing;
use crate::wording::work_list;
use domain::untrusted::is_plain_address;
use triage::{Entry, Triage};

const STYLE: &str = include_str!("report.css");
const KINDS: [(Verdict, &str); 4] = [
    (Verdict::Affected, "affected"),
    (Verdict::ProbablyAffected, "probable"),
    (Verdict::Inconclusive, "unknown"),
    (Verdict::NotAffected, "clear"),
];
/// This many of the most urgent entries start unfolded.
const UNFOLDED: usize = 3;
/// Of call sites, and of a diff.
const MAX_LINES: usize = 200;
/// The size of a cell in the graph of paths, and of the box in it, in pixels.
const CELL: (usize, usize) = (280, 76);
const BOX: (usize, usize) = (260, 42);
const BOX_CHARS: usize = 32;

pub(super) fn page(triage: &Triage, at: &str) -> String {
    let project = escape(&domain::untrusted::name(&triage.project));
    let mut remarks: Vec<String> =
        triage.assessments.iter().find_map(facts::source).map(|it| it + ".").into_iter().collect();
    remarks.extend(work_list::remarks(triage));
    let filters = KINDS.map(|(verdict, class)| {
        let number = triage.shown().filter(|entry| entry.verdict() == verdict).count();
        format!(
            "<label class=\"{class}\"><input type=\"checkbox\" id=\"{class}\" checked> \
             <b>{number}</b> {verdict}</label>"
        )
    });
    let upgrades = work_list::upgrades(triage);
    let entries: String = triage.shown().enumerate().map(|(place, it)| entry(it, place)).collect();
    let footnotes: String =
        listing::footnotes(triage).iter().rev().map(|it| section(it.label, &it.lines)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{project}: {headline}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
         <header><p>{project}</p><h1>{headline}</h1><p>{remarks}</p></header>\n<main>\n{upgrades}\
         <nav aria-label=\"Verdicts to show\">{filters}</nav>\n{entries}{footnotes}</main>\n\
         <footer>{TOOL} {VERSION}, {at}</footer>\n</body>\n</html>\n",
        headline = work_list::headline(triage),
        remarks = escape(&remarks.join(" ")),
        upgrades = section("Upgrade first", &upgrades),
        filters = filters.concat(),
    )
}

fn section(heading: &str, lines: &[String]) -> String {
    let items: String = lines.iter().map(|line| tag("li", line)).collect();
    if items.is_empty() { items } else { format!("<h2>{heading}</h2><ul>{items}</ul>\n") }
}

fn entry(entry: &Entry, place: usize) -> String {
    let outline = listing::full_outline(entry, MAX_LINES);
    let class = KINDS.iter().find(|(kind, _)| *kind == outline.verdict).map_or("", |kind| kind.1);
    let open = if place < UNFOLDED && entry.needs_action() { " open" } else { "" };
    let exploited = if entry.threat().exploited { "<mark>Exploited</mark>" } else { "" };
    format!(
        "<details class=\"{class}\"{open}><summary><em>{}</em> {} {} {exploited} {}</summary>\n\
         {}{}{}<dl>{}{}{}</dl></details>\n",
        outline.verdict,
        tag("b", &outline.id),
        tag("span", &outline.subject),
        tag("small", outline.title.as_deref().unwrap_or_default()),
        tag("p", &outline.reason),
        outline.path.as_ref().map(path).unwrap_or_default(),
        entry.assessment.code().and_then(PathGraph::of).as_ref().map(graph).unwrap_or_default(),
        outline.rows.iter().map(row).collect::<String>(),
        outline.listings.iter().map(source).collect::<String>(),
        links(&outline.links),
    )
}

/// A box for each package that the path crosses, and a line through its functions.
fn path(path: &Path) -> String {
    let boxes = path.hops.chunk_by(|a, b| a.package == b.package).map(|hops| {
        let owner = tag("h3", hops[0].package.as_deref().unwrap_or("This project"));
        format!("<section>{owner}<ol>{}</ol></section>", hops.iter().map(hop).collect::<String>())
    });
    let caption = tag("figcaption", &format!("Path, {}", path.heading));
    format!("<figure>{caption}{}</figure>", boxes.collect::<String>())
}

fn graph(PathGraph { nodes, edges }: &PathGraph) -> String {
    let corner = |node: &GraphNode| (node.column * CELL.0 + 1, node.row * CELL.1 + 18);
    let mut shapes = String::new();
    for edge in edges {
        let ((x, y), (to_x, to_y)) = (corner(&nodes[edge.from]), corner(&nodes[edge.to]));
        let (x, y, to_x) = (x + BOX.0 / 2, y + BOX.1, to_x + BOX.0 / 2);
        let class = if edge.resolved { "" } else { " class=\"doubt\"" };
        shapes += &format!("<path{class} d=\"M{x} {y}v10H{to_x}V{to_y}m-4 -6l4 6l4 -6\"/>");
    }
    for node in nodes {
        let ((x, y), (width, height)) = (corner(node), BOX);
        let text = |class, below: usize, text: &str| {
            let start = text.char_indices().rev().nth(BOX_CHARS - 1).map_or(0, |it| it.0);
            let cut = if start > 0 { "…" } else { "" };
            format!(
                "<text class=\"{class}\" x=\"{}\" y=\"{}\">{cut}{}</text>",
                x + 8,
                y + below - 6,
                escape(&text[start..])
            )
        };
        let class = if node.is_end { " class=\"end\"" } else { "" };
        shapes += &format!(
            "<g>{}<rect{class} x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"6\"/>{}{}</g>",
            tag("title", &format!("{}, {}", node.function, node.location)),
            text("name", 23, &node.function),
            text("place", 40, &node.location),
        );
        let entry = node
            .entry
            .iter()
            .map(|it| format!("<text x=\"{x}\" y=\"{}\">{}</text>", y - 5, escape(it)));
        shapes.extend(entry);
    }
    let width = nodes.iter().map(|it| it.column + 1).max().unwrap_or(0) * CELL.0;
    let height = nodes.iter().map(|it| it.row + 1).max().unwrap_or(0) * CELL.1;
    let starts = nodes.iter().filter(|it| it.entry.is_some()).count();
    let caption = if starts > 1 {
        "Paths from each kind of entry point"
    } else {
        "The path that comes closest"
    };
    format!(
        "<figure class=\"graph\"><figcaption>{caption}</figcaption>\
         <svg role=\"img\" aria-label=\"{caption}\" width=\"{width}\" height=\"{height}\">{shapes}</svg></figure>"
    )
}

fn hop(hop: &Hop) -> String {
    let class = if hop.doubts.is_empty() { "" } else { " class=\"doubt\"" };
    let mut text = format!("<li value=\"{}\"{class}>{}", hop.number, tag("b", &hop.function));
    let beside = hop.place.as_deref().into_iter().chain(hop.how);
    text.extend(beside.map(|words| format!(" {}", tag("small", words))));
    text.extend(hop.code.iter().map(|code| tag("code", code)));
    text.extend(hop.doubts.iter().map(|why| tag("i", &format!("Uncertain: {why}"))));
    text + "</li>"
}

fn row(row: &Row) -> String {
    tag("dt", row.label) + &row.lines.iter().map(|line| tag("dd", line)).collect::<String>()
}

fn source(listing: &Listing) -> String {
    let line = |line: &String| match line.chars().next() {
        Some('-') => tag("del", line),
        Some('+') => tag("ins", line),
        _ => tag("span", line),
    };
    let lines: String = listing.lines.iter().map(line).collect();
    format!("{}<dd>{}<pre>{lines}</pre></dd>", tag("dt", listing.label), escape(&listing.heading))
}

fn links(addresses: &[String]) -> String {
    let link = |address: &String| match is_plain_address(address) {
        true => format!("<dd><a href=\"{address}\" rel=\"noreferrer\">{address}</a></dd>"),
        false => tag("dd", address),
    };
    let links: String = addresses.iter().map(link).collect();
    if links.is_empty() { links } else { tag("dt", "Links") + &links }
}

fn tag(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
