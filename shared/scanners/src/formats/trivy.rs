//! Trivy's JSON: vulnerabilities, failed configuration checks and secrets.

use domain::Ecosystem;
use serde_json::value::RawValue;

use crate::lenient::{Fields, Lenient, built_purl, place, upgrade_to};
use crate::{
    AffectedPackage, FindingContent, ParsedReport, ReportFormat, Result, StatedCvss, filled,
};

pub fn read(top: &Fields, targets: Vec<&RawValue>) -> Result<ParsedReport> {
    let mut parsed = ParsedReport::new(ReportFormat::Trivy, top.text("ArtifactName"));
    parsed.of_image = matches!(&*top.text("ArtifactType"), "container_image" | "vm");
    read_targets(&mut parsed, targets)?;
    Ok(parsed)
}

/// What `trivy k8s` writes. Its releases list the resources under different names.
pub fn read_cluster(top: &Fields) -> Result<ParsedReport> {
    let mut parsed = ParsedReport::new(ReportFormat::Trivy, top.text("ClusterName"));
    parsed.of_image = true;
    for key in ["Resources", "Findings", "Vulnerabilities", "Misconfigurations"] {
        for resource in top.list(key)? {
            read_targets(&mut parsed, Fields::of(resource)?.list("Results")?)?;
        }
    }
    Ok(parsed)
}

fn read_targets(parsed: &mut ParsedReport, targets: Vec<&RawValue>) -> Result<()> {
    for target in targets {
        let target = Fields::of(target)?;
        let (file, kind) = (target.text("Target"), target.text("Type"));
        for record in target.list("Vulnerabilities")? {
            parsed.read(record, |it| vulnerability(it, &file, &kind))?;
        }
        for record in [target.list("Misconfigurations")?, target.list("Secrets")?].concat() {
            if Fields::of(record)?.text("Status") != "PASS" {
                parsed.read(record, |it| check(it, &file))?;
            }
        }
    }
    Ok(())
}

fn vulnerability(it: Lenient, file: &str, kind: &str) -> FindingContent {
    let (name, version) = (it.text("PkgName"), it.text("InstalledVersion"));
    let purl = filled(&it.at("PkgIdentifier").text("PURL"));
    let purl = purl.unwrap_or_else(|| built_purl(ecosystem(kind), &name, &version));
    let scores = it.at("CVSS");
    let preferred = [scores.at(&it.text("SeveritySource")), scores.at("nvd")];
    let sources = || preferred.into_iter().chain(scores.entries().map(|(_, source)| source));
    let versions = [("V3Vector", "V3Score"), ("V40Vector", "V40Score"), ("V2Vector", "V2Score")];
    let ratings = (versions.into_iter())
        .flat_map(|(vector, score)| sources().map(move |source| source.rating(vector, score)));
    FindingContent {
        title: it.text("Title"),
        severity: it.severity("Severity"),
        description: it.text("Description"),
        remediation: upgrade_to(&it.text("FixedVersion")),
        locations: vec![file.to_owned(), it.text("PkgPath")],
        vuln_ids: it.texts("VulnerabilityID").collect(),
        package: AffectedPackage::new(&name, &version, &purl),
        cwes: it.cwes("CweIDs").collect(),
        cvss: StatedCvss::stated(ratings),
        ..FindingContent::default()
    }
}

fn check(it: Lenient, file: &str) -> FindingContent {
    let line = it.text("StartLine") + &it.at("CauseMetadata").text("StartLine");
    FindingContent {
        title: it.text("Title"),
        severity: it.severity("Severity"),
        description: format!("{}\n\n{}", it.text("Message"), it.text("Description")),
        remediation: it.text("Resolution"),
        locations: vec![place(file.to_owned(), line)],
        ..FindingContent::default()
    }
}

/// Needed only for older Trivy releases, which write no purl.
fn ecosystem(kind: &str) -> Option<Ecosystem> {
    Some(match kind {
        "npm" | "yarn" | "pnpm" | "bun" | "node-pkg" => Ecosystem::Npm,
        "pip" | "pipenv" | "poetry" | "uv" | "python-pkg" => Ecosystem::PyPI,
        "gomod" | "gobinary" => Ecosystem::Go,
        "cargo" | "rustbinary" => Ecosystem::CratesIo,
        "jar" | "pom" | "gradle" => Ecosystem::Maven,
        "bundler" | "gemspec" => Ecosystem::RubyGems,
        "composer" => Ecosystem::Packagist,
        "nuget" | "dotnet-core" => Ecosystem::NuGet,
        _ => return None,
    })
}
