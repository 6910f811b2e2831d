//! A model's choice of the vulnerable functions, where the advisory and the fix do not tell.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::LazyLock;

use domain::code::{CodeEvidence, Reach, TargetSource, Targets};
use domain::flaw::{Condition, ConditionSource, ConditionState};
use domain::review::{Choice, Topic};
use domain::{Advisory, Gap, GapKind};
use llm::prompts::Bundle;
use packages::layout::is_development_path;
use regex::Regex;
use serde_json::json;
use sha2::{Digest, Sha256};
use source::Checksummed;

use super::answers::Functions;
use super::library::{Library, Shelf};
use super::session::Session;
use crate::stages::blocking;
use crate::stages::step::Result;

const LIST_BYTES: usize = 6000;
const TOPIC: Topic = Topic::Functions;

pub(super) async fn choose(session: &mut Session, copy: usize) -> Result<()> {
    let evidence = &session.evidence;
    let (Some(search), Some(advisory)) =
        (evidence.code_of(copy).cloned(), evidence.lookup.advisory.clone())
    else {
        return Ok(());
    };
    let is_placed =
        matches!(&search.targets, Targets::Functions(all) if all.iter().any(|t| t.certain));
    if is_placed || search.reach == Reach::NoPath || session.has_outage() {
        return Ok(());
    }
    let tools = session.research(Some(copy)).await?.of_the_package_alone();
    let hunks =
        search.flaw.diff.iter().map(|it| format!("--- {}\n{}\n", it.file, it.lines.join("\n")));
    let mut hunks: String = hunks.collect();
    hunks.truncate(hunks.floor_char_boundary(LIST_BYTES));
    let fix = (search.flaw.commits.clone(), search.flaw.diff.clone());
    let (library, label) = (tools.library.clone(), evidence.copies()[copy].label());
    let Some(list) = blocking(move || candidates(&library, &search.targets, &advisory)).await
    else {
        return Ok(());
    };
    let prompt = session.brief(move |brief| {
        let mut prompt = brief.advisory().quote(format!("functions of {label}, by file"), list);
        if !hunks.is_empty() {
            prompt = prompt.quote("changes that hold the fix, perhaps among others", hunks);
        }
        brief.guided(prompt).say("Which of the package's functions hold the flaw?")
    });
    let prompt = prompt.await;

    // The question names no project, so all that ask it in the same words share the answer. A
    // copy in a project's own tree could say anything, and so speaks for that tree alone.
    let in_tree = tools.library.subject().is_some_and(|copy| copy.files_at.is_some());
    let tree = evidence.snapshot.as_ref().filter(|_| in_tree).map(|snapshot| &snapshot.fingerprint);
    let instructions = session.model.instructions(Bundle::VulnerableFunctions);
    let asked = json!([session.model.endpoint().label(), instructions, prompt, tree]);
    let key = format!("model-functions/v2/{}", hex::encode(Sha256::digest(asked.to_string())));
    let cache = session.step.stages.services.cache.clone();
    let mut known = None;
    if !session.has_asked(TOPIC, Some(copy)).await? {
        let (cache, key) = (cache.clone(), key.clone());
        known = blocking(move || {
            serde_json::from_slice::<Functions>(&cache.get_checksummed(&key)?).ok()
        })
        .await;
    }
    if known.is_none() {
        let asked =
            session.ask(TOPIC, Some(copy), Bundle::VulnerableFunctions, prompt, Some(&tools));
        known = asked.await?.map(|(answer, _)| answer);
    }
    let Some(answer) = known else { return Ok(()) };
    let outcome = blocking(move || {
        let mut choice = searched(&tools.library, copy, &answer);
        for flaw in choice.iter_mut().map(|it| &mut it.search.flaw) {
            (flaw.commits, flaw.diff) = fix.clone();
        }
        if choice.is_some() || answer.functions.is_empty() {
            cache.put_checksummed(&key, json!(answer).to_string().as_bytes());
        }
        choice.ok_or(match answer.functions.is_empty() {
            true => "it could not place the flaw",
            false => "it named only functions that the installed version does not have",
        })
    });
    match outcome.await {
        Ok(choice) => session.note_choice(choice),
        Err(why) => session.fail(TOPIC, why.into(), false),
    }
    Ok(())
}

/// None unless a chosen function exists.
fn searched(library: &Library, copy: usize, answer: &Functions) -> Option<Choice> {
    let label = library.subject()?.label();
    let names: Vec<String> =
        answer.functions.iter().map(|name| name.trim().trim_end_matches("()").into()).collect();
    let copy_index = library.find(&label).ok()?;
    let is_defined = |name: &String| {
        let search = library.search_for(copy_index, std::slice::from_ref(name));
        let Some(Targets::Functions(targets)) = search.map(|it| it.targets) else { return false };
        targets.iter().any(|target| target.certain && target.file.is_some())
    };
    let (functions, invented): (Vec<String>, Vec<String>) = names.into_iter().partition(is_defined);
    let mut search: CodeEvidence = library.search_for(copy_index, &functions)?;
    let Targets::Functions(targets) = &mut search.targets else { return None };
    targets.iter_mut().for_each(|target| target.sources = vec![TargetSource::Model]);
    if !invented.is_empty() {
        let cause = format!(
            "the model also chose {}, which this version does not have",
            invented.join(", ")
        );
        search.gaps.push(Gap::new(
            GapKind::UnknownFunction,
            label,
            cause,
            "find the flawed function by hand",
        ));
    }
    // A model's condition words the question, and changes no verdict.
    let only_if = Some(answer.only_if.trim()).filter(|it| !it.is_empty());
    search.flaw.conditions.extend(only_if.map(|text| Condition {
        text: text.to_owned(),
        function: None,
        source: ConditionSource::Model,
        state: ConditionState::Possible,
    }));
    (!functions.is_empty()).then(|| Choice {
        copy,
        functions,
        summary: answer.reason.clone(),
        search,
    })
}

/// The suspects that the search has, or else the package's functions: first those of the files
/// that share the most words with the advisory. None without the package's source.
fn candidates(library: &Library, targets: &Targets, advisory: &Advisory) -> Option<String> {
    let mut files: Vec<(String, Vec<String>)> = match targets {
        Targets::Functions(suspects) => (suspects.chunk_by(|a, b| a.file == b.file))
            .filter_map(|same| {
                Some((same[0].file.clone()?, same.iter().map(|t| t.name.clone()).collect()))
            })
            .collect(),
        Targets::WholePackage { .. } => {
            defined(&library.shelf(Some(&library.subject()?.label())).ok()?)
        }
    };
    let text = format!("{} {}", advisory.summary, advisory.details).to_lowercase();
    let words: HashSet<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|w| w.len() > 3).take(400).collect();
    files.sort_by_cached_key(|(file, names)| {
        let all = format!("{file} {}", names.join(" ")).to_lowercase();
        Reverse(words.iter().filter(|word| all.contains(**word)).count())
    });
    let mut list = String::new();
    for (file, names) in &files {
        let line = format!("{file}: {}", names.join(", "));
        if list.len() >= LIST_BYTES {
            return Some(list + "[more files are left out]");
        }
        list += &line[..line.floor_char_boundary(LIST_BYTES / 4)];
        list.push('\n');
    }
    (!list.is_empty()).then_some(list)
}

/// Only a menu for the model: whether a name is a function is for the search to say.
fn defined(shelf: &Shelf) -> Vec<(String, Vec<String>)> {
    static DEFINITION: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let declared = r"\b(?:def|class|function\*?) +([\w$]+) *[(:{]";
        let assigned = r"([\w$]+) *[:=] *(?:async +)?(?:function\b|\([\w$, ]*\) *=>)";
        let method = r"^ +(?:async |static )*([\w$]+)\([\w$, =]*\) *\{";
        Regex::new(&format!("(?m-u){declared}|{assigned}|{method}")).ok()
    });
    let is_code = |path: &str| {
        let extension = source::paths::extension(path);
        ["py", "js", "mjs", "cjs", "ts"].contains(&extension)
            && !is_development_path(path)
            && !path.contains(".min.")
    };
    let files = shelf.texts(is_code).filter_map(|(path, text)| {
        let found = DEFINITION.as_ref()?.captures_iter(&text);
        let names = found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
        let mut seen = HashSet::from(["if", "for", "while", "switch", "catch", "function"]);
        let names: Vec<String> = names.filter(|name| seen.insert(name)).map(Into::into).collect();
        (!names.is_empty()).then_some((path, names))
    });
    files.collect()
}
