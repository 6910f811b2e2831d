//! Asks a model for the vulnerable functions when neither the advisory nor the fix identifies them.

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
use super::citable_files::CitableFiles;
use super::file_set::FileSet;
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
    let is_located =
        matches!(&search.targets, Targets::Functions(all) if all.iter().any(|t| t.certain));
    if is_located || search.reach == Reach::NoPath || session.has_outage() {
        return Ok(());
    }
    let tools = session.research(Some(copy)).await?.package_only();
    let hunks =
        search.flaw.diff.iter().map(|it| format!("--- {}\n{}\n", it.file, it.lines.join("\n")));
    let mut hunks: String = hunks.collect();
    hunks.truncate(hunks.floor_char_boundary(LIST_BYTES));
    let fix = (search.flaw.commits.clone(), search.flaw.diff.clone());
    let (citable, label) = (tools.citable.clone(), evidence.copies()[copy].label());
    let Some(list) = blocking(move || candidates(&citable, &search.targets, &advisory)).await
    else {
        return Ok(());
    };
    let prompt = session.build_prompt(move |context| {
        let mut prompt = context.advisory().quote(format!("functions of {label}, by file"), list);
        if !hunks.is_empty() {
            prompt = prompt.quote("changes that hold the fix, perhaps among others", hunks);
        }
        context.with_guidance(prompt).say("Which of the package's functions hold the flaw?")
    });
    let prompt = prompt.await;

    // The prompt names no project, so projects with the same prompt share the cached answer. A copy
    // inside a project's tree may have been modified, so its answer is cached for that tree only.
    let in_tree = tools.citable.subject().is_some_and(|copy| copy.files_at.is_some());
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
        let mut choice = search_chosen(&tools.citable, copy, &answer);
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
fn search_chosen(citable: &CitableFiles, copy: usize, answer: &Functions) -> Option<Choice> {
    let label = citable.subject()?.label();
    let names: Vec<String> =
        answer.functions.iter().map(|name| name.trim().trim_end_matches("()").into()).collect();
    let copy_index = citable.find(&label).ok()?;
    let is_defined = |name: &String| {
        let search = citable.search_for(copy_index, std::slice::from_ref(name));
        let Some(Targets::Functions(targets)) = search.map(|it| it.targets) else { return false };
        targets.iter().any(|target| target.certain && target.file.is_some())
    };
    let (functions, invented): (Vec<String>, Vec<String>) = names.into_iter().partition(is_defined);
    let mut search: CodeEvidence = citable.search_for(copy_index, &functions)?;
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
    // A condition from the model is shown to the reviewer, but never changes the verdict.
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

/// The functions to choose from: the search's uncertain targets, or else all in the package. Files
/// that share the most words with the advisory come first. None without the package's source.
fn candidates(citable: &CitableFiles, targets: &Targets, advisory: &Advisory) -> Option<String> {
    let mut files: Vec<(String, Vec<String>)> = match targets {
        Targets::Functions(uncertain) => (uncertain.chunk_by(|a, b| a.file == b.file))
            .filter_map(|same| {
                Some((same[0].file.clone()?, same.iter().map(|t| t.name.clone()).collect()))
            })
            .collect(),
        Targets::WholePackage { .. } => {
            defined(&citable.file_set(Some(&citable.subject()?.label())).ok()?)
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

/// Function names found by regex. The search later checks that a chosen name really is a function.
fn defined(file_set: &FileSet) -> Vec<(String, Vec<String>)> {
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
    let files = file_set.texts(is_code).filter_map(|(path, text)| {
        let found = DEFINITION.as_ref()?.captures_iter(&text);
        let names = found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
        let mut seen = HashSet::from(["if", "for", "while", "switch", "catch", "function"]);
        let names: Vec<String> = names.filter(|name| seen.insert(name)).map(Into::into).collect();
        (!names.is_empty()).then_some((path, names))
    });
    files.collect()
}
