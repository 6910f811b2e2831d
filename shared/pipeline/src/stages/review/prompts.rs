//! Builds the prompts of a review from the advisory, the search results and code excerpts.

use std::collections::BTreeMap;

use domain::code::{CallPath, CodeEvidence, Hop, Link, Reach, Targets};
use domain::review::Topic;
use domain::{Evidence, Question};
use llm::Prompt;
use triage::Assessment;

use super::citable_files::{CitableFiles, search};
use super::file_set::excerpt;
use crate::stages::step::Step;

const ADVISORY_BYTES: usize = 2500;
const GUIDANCE_BYTES: usize = 6000;
const RESULT_BYTES: usize = 4000;
const MAX_EXCERPTS: usize = 7;
const MAX_HOPS: usize = 24;
const MAX_ITEMS: usize = 6;
/// How far above a call the start of its function is looked for.
const LINES_BEFORE: usize = 25;
const LINES_AFTER: usize = 5;
const TARGET_LINES: usize = 40;
const USES: usize = 12;

/// The inputs of a prompt. Its methods block.
pub(super) struct PromptContext<'a> {
    pub step: &'a Step,
    pub evidence: &'a Evidence,
}

impl PromptContext<'_> {
    pub fn relevance(&self, copy: usize) -> Prompt {
        let mut project = self.installed(copy);
        let manifests = self.evidence.presence.iter().flat_map(|presence| &presence.manifests);
        project += &format!("\nManifests: {}", first_few(manifests.cloned()).join(", "));
        let prompt = self.advisory().quote("the project", project);
        self.with_guidance(prompt).say("Can this advisory concern this project?")
    }

    pub fn code(&self, topic: Topic, copy: usize) -> Prompt {
        let search = search(self.evidence, copy);
        let found =
            format!("{}\n{}", self.installed(copy), search.map(findings).unwrap_or_default());
        let mut prompt = self.advisory().quote("what the static search found", found);
        let path = search.and_then(|search| search.reach.path());
        if let Ok(citable) = CitableFiles::open(self.step, self.evidence, Some(copy)) {
            for (label, text) in path.into_iter().flat_map(|path| excerpts(&citable, path)) {
                prompt = prompt.quote(label, text);
            }
            if topic != Topic::Exploitability {
                let names = self.direct_dependencies(copy);
                let uses = citable.project().search(
                    &names.iter().map(String::as_str).collect::<Vec<_>>(),
                    USES,
                    0,
                );
                prompt = prompt
                    .quote(format!("the project's first lines with {}", names.join(" or ")), uses);
            }
        }
        let chains = &self.step.question.dependency_paths;
        if topic == Topic::Transitive && !chains.is_empty() {
            let chains = first_few(chains.iter().map(|chain| chain.join(" > "))).join("\n");
            prompt = prompt
                .quote("dependency chains that the caller knows of", clip(&chains, ADVISORY_BYTES));
        }
        self.with_guidance(prompt).say(match topic {
            Topic::Exploitability => {
                "Does this path run, and can an attacker trigger the flaw along it?"
            }
            Topic::Transitive => {
                "Does the project reach the vulnerable code through these packages?"
            }
            _ => "Can the project's shipped code run the vulnerable code?",
        })
    }

    pub fn wording(&self) -> Prompt {
        self.with_guidance(Prompt::default().quote("the result", self.result()))
            .say("Explain this result.")
    }

    pub fn follow_up(&self) -> Prompt {
        let earlier =
            self.step.question.follow_up.as_ref().map(|follow_up| follow_up.context.as_str());
        let prompt = Prompt::default().quote("the earlier result", earlier.unwrap_or_default());
        let prompt = prompt.quote("the result of assessing again just now", self.result());
        self.with_guidance(prompt).say("Answer the reviewer's question.")
    }

    pub fn advisory(&self) -> Prompt {
        let Some(advisory) = &self.evidence.lookup.advisory else { return Prompt::default() };
        let text =
            format!("{}\n{}\n{}", advisory.summary, advisory.cwe_ids.join(" "), advisory.details);
        Prompt::default()
            .quote(format!("advisory {}", advisory.id), clip(text.trim(), ADVISORY_BYTES))
    }

    /// DTVP looks for this heading to see that its guidance was used.
    pub fn with_guidance(&self, prompt: Prompt) -> Prompt {
        let Question { guidance, follow_up, .. } = &*self.step.question;
        let question =
            follow_up.as_ref().map(|follow_up| ("the reviewer's question", &follow_up.question));
        let mut texts = guidance.iter().map(|text| ("guidance", text)).chain(question).peekable();
        let prompt = if texts.peek().is_some() { prompt.say("ANALYST GUIDANCE") } else { prompt };
        texts.fold(prompt, |prompt, (label, text)| prompt.quote(label, clip(text, GUIDANCE_BYTES)))
    }

    fn result(&self) -> String {
        let question = Question { follow_up: None, ..Question::clone(&self.step.question) };
        let result = report::dtvp::result(&Assessment::new(question, self.evidence.clone()));
        clip(&result.assessment.details, RESULT_BYTES)
    }

    fn installed(&self, copy: usize) -> String {
        let found = &self.evidence.copies()[copy];
        let kind = if found.direct { "direct" } else { "transitive" };
        let chains = self.evidence.chains_of(copy).iter().filter(|chain| chain.len() > 1);
        let chains: String =
            chains.map(|chain| format!("\nChain: {}", chain.join(" > "))).collect();
        format!(
            "Installed: {} ({}), a {kind} dependency.{chains}",
            found.label(),
            found.package.ecosystem()
        )
    }

    /// The names of the direct dependencies that lead to the copy.
    fn direct_dependencies(&self, copy: usize) -> Vec<String> {
        let firsts = self
            .evidence
            .chains_of(copy)
            .iter()
            .filter_map(|chain| chain.first()?.split(' ').next());
        let mut names: Vec<String> =
            firsts.chain([self.evidence.copies()[copy].package.name()]).map(Into::into).collect();
        names.sort();
        names.dedup();
        names
    }
}

fn first_few(items: impl Iterator<Item = String>) -> Vec<String> {
    items.take(MAX_ITEMS).collect()
}

fn clip(text: &str, bytes: usize) -> String {
    let more = if text.len() > bytes { "\n[the rest is left out]" } else { "" };
    format!("{}{more}", &text[..text.floor_char_boundary(bytes)])
}

/// A search's targets, path and gaps.
pub(super) fn findings(search: &CodeEvidence) -> String {
    let mut lines = vec![match &search.targets {
        Targets::WholePackage { why } => format!("The vulnerable function is not known: {why}."),
        Targets::Functions(targets) => {
            let mut targets: Vec<_> = targets.iter().collect();
            targets.sort_by_key(|target| !target.certain);
            let names = targets
                .iter()
                .map(|t| format!("{}{}", t.name, if t.certain { "" } else { " (perhaps)" }));
            format!("Looked for {} functions: {}", targets.len(), first_few(names).join(", "))
        }
    }];
    lines.push(match &search.reach {
        Reach::Resolved(path) => {
            format!("A proven path, from an entry of the kind {:?}:", path.entry)
        }
        Reach::Possible(path) => {
            format!("A possible path, from an entry of the kind {:?}:", path.entry)
        }
        Reach::NoPath => "No path was found.".into(),
    });
    let hops = search.reach.path().map_or(&[][..], |path| &path.hops);
    let ends = hops
        .iter()
        .enumerate()
        .filter(|(at, _)| *at < MAX_HOPS / 2 || at + MAX_HOPS / 2 >= hops.len());
    lines.extend(ends.map(|(at, hop)| {
        let caveat = match hop.link {
            Some(Link::SameName) => " [uncertain: only the name of the next function matches]",
            Some(Link::Escapes) => " [uncertain: the next function is passed on as a value]",
            Some(Link::Computed) => " [uncertain: a computed name may pick the next function]",
            Some(Link::Special) => {
                " [uncertain: the language may call the next function on an object]"
            }
            Some(Link::Import) => " [by import]",
            _ => "",
        };
        let (line, code) = (hop.line.unwrap_or(0), hop.code.as_deref().unwrap_or_default());
        format!("{}. {} in {}, line {line}: {code}{caveat}", at + 1, hop.function, location(hop))
    }));
    lines.extend(first_few(
        search.gaps.iter().map(|gap| format!("Not searched: {}: {}", gap.subject, gap.cause)),
    ));
    lines.join("\n")
}

fn location(hop: &Hop) -> String {
    let owner =
        hop.package.as_ref().map_or("the project".into(), |package| format!("package {package}"));
    format!("file {} of {owner}", hop.file.as_deref().unwrap_or("(unknown)"))
}

/// The code around the most informative hops: the target, uncertain calls, and the project's own.
fn excerpts(citable: &CitableFiles, path: &CallPath) -> Vec<(String, String)> {
    let mut hops: Vec<(usize, &Hop)> = path.hops.iter().enumerate().collect();
    hops.sort_by_key(|(_, hop)| (hop.link.is_some_and(Link::is_resolved), hop.package.is_some()));
    hops.truncate(MAX_EXCERPTS);
    hops.sort_by_key(|(at, _)| *at);
    let mut files: Vec<(String, BTreeMap<usize, String>)> = Vec::new();
    for (_, hop) in hops {
        let read = |file| citable.file_set(hop.package.as_deref()).ok()?.read(file).ok();
        let (Some((_, text)), Some(line)) = (hop.file.as_deref().and_then(read), hop.line) else {
            continue;
        };
        let (first, last) = span(hop, &text, line as usize);
        let lines = (first..=last).map(|at| (at, excerpt(&text, at, at)));
        match files.iter_mut().find(|(label, _)| *label == location(hop)) {
            Some((_, shown)) => shown.extend(lines),
            None => files.push((location(hop), lines.collect())),
        }
    }
    files.into_iter().map(|(label, lines)| (label, lines.into_values().collect())).collect()
}

/// The lines to show: the start of a target, or for any other hop its function up to the call.
fn span(hop: &Hop, text: &str, line: usize) -> (usize, usize) {
    if hop.link.is_none() {
        return (line, line + TARGET_LINES);
    }
    let (name, highest) =
        (hop.function.rsplit('.').next().unwrap_or_default(), line.saturating_sub(LINES_BEFORE));
    let above = text.lines().zip(1..=line).skip(highest);
    let start = above.filter(|(text, _)| text.contains(name)).map(|(_, at)| at).next();
    // Includes a decorator or route declaration above the function, and in the project the imports.
    let start = start.filter(|_| hop.package.is_some()).map_or(highest, |at| at.saturating_sub(2));
    (start.max(1), line + LINES_AFTER)
}
