//! The pipeline's steps as DTVP lists them. A step that a gap leaves open reads `unknown`.

use domain::Verdict;
use domain::code::{Answer, CodeEvidence, Reach};
use domain::evidence::{AttemptOutcome, Discovery, FoundCopy, Relevance};
use domain::review::{Stance, Topic};
use domain::verdict::{Finding, Rule};

use super::text::{label, labels, texts};
use super::{Conclusion, Fact, Findings, PresenceBasis, Step, Text, views};
use crate::wording::{count, facts, review};
use domain::untrusted::{name, prose};
use triage::Assessment;

/// What one step found.
struct Outcome {
    status: String,
    findings: Findings,
    evidence: Vec<String>,
}

pub(super) fn steps(assessment: &Assessment, conclusion: &Conclusion) -> Vec<Step> {
    let mut steps = vec![
        ("discover_vuln", "Vulnerability Discovery", discovery(assessment)),
        ("fetch_advisory", "Advisory Lookup", lookup(assessment)),
        ("filter_advisory", "Advisory Relevance Filter", filter(assessment, conclusion)),
    ];
    if matches!(assessment.evidence.relevance, Relevance::Relevant { .. }) {
        steps.extend([
            ("prepare_repo", "Repository Clone", repository(assessment)),
            ("inspect_archives", "Archive Inspection", archives(assessment)),
            ("scan_dependencies", "Dependency Scan", dependencies(assessment, conclusion)),
            ("scan_code", "Code Scan", code(assessment)),
            ("llm_analyze_code", "LLM Reachability Analysis", reachability(assessment)),
            ("llm_deep_analyze", "Deep Exploitability Analysis", exploitability(assessment)),
            ("analyze_versions", "Version Inventory", versions(conclusion)),
            ("what_if_remediation", "What-If Remediation", remediation(assessment)),
            ("check_transitive_paths", "Transitive Call-Path Analysis", transitive(assessment)),
        ]);
    }
    steps.push(("aggregate_verdict", "Final Verdict", verdict(assessment, conclusion)));
    let inputs =
        |step| assessment.question.debug.then(|| ("inputs".to_owned(), inputs(assessment, step)));
    (steps.into_iter())
        .map(|(step, title, outcome)| Step {
            step: step.into(),
            title: title.into(),
            status: outcome.status.into(),
            findings: outcome.findings.into_iter().chain(inputs(step)).collect(),
            evidence: texts(outcome.evidence),
        })
        .collect()
}

fn outcome<const N: usize>(
    status: &str,
    findings: [(&str, Fact); N],
    evidence: impl IntoIterator<Item = String>,
) -> Outcome {
    let (status, evidence) = (status.to_owned(), evidence.into_iter().collect());
    Outcome { status, findings: object(findings), evidence }
}

fn object<const N: usize>(facts: [(&str, Fact); N]) -> Findings {
    facts.into_iter().map(|(key, fact)| (key.to_owned(), fact)).collect()
}

fn text(value: Option<impl ToString>) -> Fact {
    value.map_or(Fact::Unknown, |value| Fact::Text(label(value)))
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> Fact {
    Fact::List(labels(items).into_iter().map(Fact::Text).collect())
}

/// What a step was given to work with.
fn inputs(assessment: &Assessment, step: &str) -> Fact {
    let question = &assessment.question;
    let component = || ("component_name", text(Some(&question.component)));
    let id = || ("vuln_id", text(assessment.id()));
    let packages = || ("packages", list(assessment.packages()));
    let copies = || ("copies", list(assessment.evidence.copies().iter().map(FoundCopy::label)));
    Fact::Object(match step {
        "discover_vuln" => object([component(), ("vuln_id", text(question.vuln_id.as_ref()))]),
        "fetch_advisory" => object([id()]),
        "filter_advisory" => object([component(), id()]),
        "prepare_repo" | "inspect_archives" => {
            object([component(), ("source_commit", text(question.commit.as_ref()))])
        }
        "scan_dependencies" => object([packages()]),
        "llm_analyze_code" | "llm_deep_analyze" => {
            object([("user_guidance", text(question.guidance.as_ref()))])
        }
        "analyze_versions" => {
            object([copies(), ("project_versions", list(&question.project_versions))])
        }
        "aggregate_verdict" => object([id(), ("cvss_vector", text(question.cvss_vector.as_ref()))]),
        _ => object([copies()]),
    })
}

fn discovery(assessment: &Assessment) -> Outcome {
    let (status, evidence) = match &assessment.evidence.discovery {
        Discovery::Provided(id) => ("provided", vec![format!("The request names {id}.")]),
        Discovery::Discovered { id, candidates } => {
            let among = count(*candidates, "matching advisory", "matching advisories");
            ("discovered", vec![format!("{id} is the most severe of {among}.")])
        }
        Discovery::Clean { packages, gaps } => {
            let status = if assessment.may_miss_a_copy() { "unknown" } else { "clean" };
            let checked =
                format!("No advisory matches {}.", count(*packages, "package", "packages"));
            (status, [checked].into_iter().chain(gaps.iter().map(facts::gap)).collect())
        }
        Discovery::Failed(gap) => ("skipped", vec![facts::gap(gap)]),
    };
    outcome(status, [("vuln_id", text(assessment.id()))], evidence)
}

fn lookup(assessment: &Assessment) -> Outcome {
    let attempts = &assessment.evidence.lookup.attempts;
    let mut failed = false;
    let mut evidence = Vec::new();
    for attempt in attempts {
        let answer = match &attempt.outcome {
            AttemptOutcome::Found => "found".to_owned(),
            AttemptOutcome::NotFound => "not found".to_owned(),
            AttemptOutcome::Failed(gap) | AttemptOutcome::Degraded(gap) => {
                failed = true;
                format!("{}; {}", prose(&gap.cause), prose(&gap.remedy))
            }
        };
        evidence.push(format!("{} in {}: {answer}", attempt.id, name(&attempt.source)));
    }
    let status = match assessment.advisory() {
        Some(_) if !failed => "ok",
        None if attempts.is_empty() => "skipped",
        _ => "partial",
    };
    let findings = [
        ("summary", text(facts::title(assessment))),
        ("aliases", list(assessment.aliases())),
        ("affected_packages", list(assessment.packages())),
    ];
    outcome(status, findings, evidence)
}

fn filter(assessment: &Assessment, conclusion: &Conclusion) -> Outcome {
    let relevance = &conclusion.advisory_relevance;
    let status = match assessment.evidence.relevance {
        Relevance::Relevant { .. } => "ok",
        Relevance::ForeignEcosystem { .. } if !relevance.relevant => "filtered",
        _ => "skipped",
    };
    let reasons = relevance.reasons.iter().map(Text::to_string);
    outcome(status, [("relevant", Fact::Flag(relevance.relevant))], reasons)
}

fn repository(assessment: &Assessment) -> Outcome {
    match (&assessment.evidence.snapshot, facts::source(assessment)) {
        (Some(snapshot), Some(source)) => {
            outcome("ok", [("files", Fact::Count(snapshot.files))], [format!("Read {source}.")])
        }
        _ => outcome("skipped", [], ["The source was not opened.".to_owned()]),
    }
}

fn archives(assessment: &Assessment) -> Outcome {
    let archives = assessment.evidence.archives.as_ref().map_or(&[][..], |all| &all.inspected);
    if archives.is_empty() {
        return outcome("skipped", [], ["The source holds no archive to open.".to_owned()]);
    }
    let partial: Vec<&String> =
        archives.iter().filter(|it| !it.gaps.is_empty()).map(|it| &it.path).collect();
    let status = if partial.is_empty() { "ok" } else { "partial" };
    let evidence = archives.iter().flat_map(|archive| {
        let read =
            (archive.files > 0).then(|| format!("{} read", count(archive.files, "file", "files")));
        let notes = read.into_iter().chain(archive.notes.iter().map(|note| prose(note)));
        notes
            .map(|note| format!("{}: {note}", name(&archive.path)))
            .chain(archive.gaps.iter().map(facts::gap))
    });
    let files = archives.iter().map(|archive| archive.files).sum();
    let findings = [
        ("archives", Fact::Count(archives.len())),
        ("files", Fact::Count(files)),
        ("partial", list(partial)),
    ];
    outcome(status, findings, evidence)
}

fn dependencies(assessment: &Assessment, conclusion: &Conclusion) -> Outcome {
    let status = match conclusion.dependency_presence.presence_basis {
        PresenceBasis::Direct | PresenceBasis::Transitive | PresenceBasis::SbomAttributed => {
            "found"
        }
        PresenceBasis::NotFound => "not_found",
        PresenceBasis::Unknown => "unknown",
    };
    let copies = assessment.evidence.copies();
    let read = facts::files_read(assessment).map(|files| format!("Read {files}."));
    let found = copies.iter().map(|c| format!("{}: {}", name(c.label()), facts::installed(c)));
    let gaps = assessment.evidence.presence.iter().flat_map(|presence| &presence.gaps);
    let evidence = read.into_iter().chain(found).chain(gaps.map(|gap| facts::gap(&gap.gap)));
    outcome(status, [("copies", Fact::Count(copies.len()))], evidence)
}

fn code(assessment: &Assessment) -> Outcome {
    let undeclared = assessment.evidence.code.as_ref().map_or(&[][..], |scan| &scan.undeclared);
    let used = |code: &CodeEvidence| code.imported == Answer::Yes || code.reach != Reach::NoPath;
    let unused = |code: &CodeEvidence| code.imported == Answer::No && code.gaps.is_empty();
    let searches = assessment.searches().count();
    let status = if !undeclared.is_empty() || assessment.searches().any(used) {
        "hits"
    } else if searches == 0 {
        return outcome("skipped", [], ["No copy was searched for calls.".to_owned()]);
    } else if assessment.searches().all(unused) && assessment.verdict().is_definite() {
        "clean"
    } else {
        "unknown"
    };
    let searched = assessment.code().map(|code| format!("Searched {}.", facts::searched(code)));
    let gaps = assessment.searches().flat_map(|code| &code.gaps).chain(undeclared);
    let evidence = views::path_line(assessment).into_iter().chain(searched);
    let findings = [
        ("copies_searched", Fact::Count(searches)),
        ("vulnerable_functions", list(assessment.targets().iter().map(|target| &target.name))),
    ];
    outcome(status, findings, evidence.chain(gaps.map(facts::gap)))
}

fn reachability(assessment: &Assessment) -> Outcome {
    reviewed(assessment, &[Topic::Functions, Topic::Reachability], ["reachable", "not_reachable"])
}

fn exploitability(assessment: &Assessment) -> Outcome {
    reviewed(assessment, &[Topic::Exploitability], ["confirmed", "not_confirmed"])
}

/// An answer whose citations do not match the source reads `unknown`, and none at all `skipped`.
fn reviewed(assessment: &Assessment, topics: &[Topic], [yes, no]: [&str; 2]) -> Outcome {
    let review = &assessment.evidence.review;
    let opinions = review.opinions.iter().filter(|opinion| topics.contains(&opinion.topic));
    let choices = review.choices.iter().filter(|_| topics.contains(&Topic::Functions));
    let applies: Vec<Option<bool>> = opinions
        .map(|opinion| opinion.counts().then_some(opinion.stance == Stance::Applies))
        .chain(choices.filter_map(|choice| match choice.search.reach {
            Reach::Resolved(_) => Some(Some(true)),
            Reach::NoPath => Some(Some(false)),
            Reach::Possible(_) => None,
        }))
        .collect();
    let status = match applies[..] {
        [] => "skipped",
        _ if applies.contains(&Some(true)) => yes,
        _ if applies.contains(&None) => "unknown",
        _ => no,
    };
    let mut evidence = review::lines(assessment, topics);
    if evidence.is_empty() {
        evidence.push(review::part(assessment));
    }
    outcome(status, [], evidence)
}

fn versions(conclusion: &Conclusion) -> Outcome {
    let versions = &conclusion.version_analysis.context;
    let status = match versions.affected {
        Some(true) => "affected",
        Some(false) => "not_affected",
        None => "unknown",
    };
    let findings = [
        ("detected_version", text(versions.detected_version.as_ref())),
        ("affected_ranges", list(&versions.affected_ranges_summary)),
    ];
    let evidence = [&versions.note].into_iter().chain(&versions.comparison_trace);
    outcome(status, findings, evidence.map(Text::to_string))
}

fn remediation(assessment: &Assessment) -> Outcome {
    let status = if assessment.verdict() == Verdict::NotAffected { "ok" } else { "action_needed" };
    outcome(status, [], views::recommendations(assessment))
}

/// Whether the flaw is reached through other packages.
fn transitive(assessment: &Assessment) -> Outcome {
    let indirect = |finding: &&Finding| {
        let Some(index) = finding.copy.filter(|_| finding.rule != Rule::OutOfRange) else {
            return false;
        };
        let direct = assessment.copy(Some(index)).is_some_and(|copy| copy.direct);
        !direct || !facts::chains(assessment, index, 1).is_empty()
    };
    let findings: Vec<&Finding> = assessment.decision.findings().filter(indirect).collect();
    let status = match findings.first().map(|finding| finding.rule.verdict()) {
        Some(Verdict::Affected) if findings.iter().any(|f| crosses_a_package(assessment, f)) => {
            "yes"
        }
        Some(Verdict::NotAffected) | None if assessment.may_miss_a_copy() => "uncertain",
        Some(Verdict::NotAffected) => "no",
        Some(_) => "uncertain",
        None if assessment.evidence.copies().is_empty() => "skipped",
        None => "no_intermediaries",
    };
    let copies = findings.iter().filter_map(|finding| finding.copy);
    let chains = copies.flat_map(|copy| facts::chains(assessment, copy, 3));
    outcome(
        status,
        [("indirect_copies", Fact::Count(findings.len()))],
        chains.chain(review::lines(assessment, &[Topic::Transitive])),
    )
}

fn crosses_a_package(assessment: &Assessment, finding: &Finding) -> bool {
    let code = finding.copy.and_then(|copy| assessment.evidence.code_of(copy));
    let hops = code.and_then(|code| code.reach.path()).map_or(&[][..], |path| &path.hops);
    let vulnerable = hops.last().and_then(|hop| hop.package.as_ref());
    matches!(finding.rule, Rule::ResolvedPath | Rule::ModelConfirmed)
        && hops.iter().filter_map(|hop| hop.package.as_ref()).any(|p| Some(p) != vulnerable)
}

fn verdict(assessment: &Assessment, conclusion: &Conclusion) -> Outcome {
    let findings = [
        ("rule", Fact::Text(conclusion.rule.clone())),
        ("confidence", text(Some(facts::confidence(assessment.decision.confidence())))),
    ];
    let copies = assessment.decision.findings().map(|one| facts::finding(assessment, one));
    outcome(&assessment.verdict().to_string(), findings, copies)
}
