//! The OSV format: <https://ossf.github.io/osv-schema/>.

use domain::advisory::{AffectedPackage, IntervalEnd};
use domain::{Advisory, Ecosystem, PackageId};
use packages::version::{compare, compare_semver};
use serde::Deserialize;
use serde_json::Value;

use super::events::{self, Events};
use super::symbols::{self, texts};
use super::{empty_record, link_duplicate, or_default, platforms, rating, unbounded};

#[derive(Deserialize)]
pub struct Record {
    id: String,
    #[serde(default, deserialize_with = "or_default")]
    aliases: Vec<String>,
    /// The upstream vulnerabilities that this record's packages inherit.
    #[serde(default, deserialize_with = "or_default")]
    upstream: Vec<String>,
    summary: Option<String>,
    details: Option<String>,
    modified: Option<String>,
    withdrawn: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    severity: Vec<Score>,
    #[serde(default, deserialize_with = "or_default")]
    affected: Vec<Affected>,
    #[serde(default, deserialize_with = "or_default")]
    references: Vec<Reference>,
    #[serde(default)]
    database_specific: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Affected {
    package: Option<Package>,
    #[serde(deserialize_with = "or_default")]
    severity: Vec<Score>,
    #[serde(deserialize_with = "or_default")]
    ranges: Vec<Range>,
    #[serde(deserialize_with = "or_default")]
    versions: Vec<String>,
    ecosystem_specific: Value,
    database_specific: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    ecosystem: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    repo: Option<String>,
    #[serde(deserialize_with = "or_default")]
    events: Vec<Events>,
}

#[derive(Deserialize)]
struct Score {
    #[serde(default)]
    score: Value,
}

#[derive(Deserialize)]
struct Reference {
    url: Option<String>,
}

impl Record {
    pub fn read(self) -> Result<Advisory, String> {
        let specific = &self.database_specific;
        let entries = || self.affected.iter();
        let scores = self.severity.iter().chain(entries().flat_map(|entry| &entry.severity));
        let vectors = (scores.map(|score| &score.score))
            .chain(entries().map(|entry| &entry.database_specific["cvss"]))
            .flat_map(texts)
            .filter(|vector| vector.contains("AV:"));
        let ratings = entries()
            .flat_map(|entry| [&entry.database_specific, &entry.ecosystem_specific])
            .chain([specific]);

        let ranges = entries().flat_map(|entry| &entry.ranges);

        let mut record = Advisory {
            range_ends: ranges.flat_map(Range::last_commits).collect(),
            cvss_vectors: vectors.map(str::to_owned).collect(),
            severity: ratings.filter_map(|part| rating(part["severity"].as_str()?)).max(),
            cwe_ids: texts(&specific["cwe_ids"]).map(str::to_owned).collect(),
            summary: self.summary.unwrap_or_default(),
            details: self.details.unwrap_or_default(),
            withdrawn: self.withdrawn.filter(|date| !date.trim().is_empty()),
            modified: self.modified,
            is_notice: entries().next().is_some()
                && entries().all(|it| it.database_specific["informational"] == "unmaintained"),
            inherits: !self.upstream.is_empty(),
            references: self.references.into_iter().filter_map(|link| link.url).collect(),
            affected: self.affected.into_iter().filter_map(Affected::read).collect(),
            ..empty_record(&self.id, self.aliases.iter().chain(&self.upstream).map(String::as_str))?
        };
        // Functions listed for the whole record can be used only if it has a single package.
        if let [first, rest @ ..] = &mut record.affected[..]
            && rest.iter().all(|entry| entry.package == first.package)
        {
            first.symbols.extend(symbols::listed(specific));
        }
        Ok(link_duplicate(record))
    }
}

impl Range {
    fn last_commits(&self) -> impl Iterator<Item = String> {
        let repository = self.repo.as_deref().filter(|_| self.kind.eq_ignore_ascii_case("GIT"));
        let repository = repository.map(|it| it.trim_end_matches('/').trim_end_matches(".git"));
        let address = move |id: &str| Some(format!("{}/commit/{}", repository?, id.trim()));
        self.events.iter().filter_map(move |event| address(event.fixed.as_deref()?))
    }
}

impl Affected {
    fn read(self) -> Option<AffectedPackage> {
        let package = self.package.filter(|package| !package.name.trim().is_empty())?;
        let ecosystem = Ecosystem::from_name(&package.ecosystem);
        let mut affected = unbounded(PackageId::new(ecosystem.clone(), &package.name));
        for range in self.ranges.iter().filter(|range| !range.kind.eq_ignore_ascii_case("GIT")) {
            let native = events::intervals(&range.events, |a, b| compare(&ecosystem, a, b));
            let intervals = match range.kind.to_ascii_uppercase().as_str() {
                "ECOSYSTEM" => native,
                "SEMVER" => native.or_else(|| events::intervals(&range.events, compare_semver)),
                _ => None,
            };
            match intervals {
                Some(intervals) => affected.intervals.extend(intervals),
                None => affected.opaque_ranges.push(events::describe(&range.events)),
            }
        }
        let known_end = self.database_specific["last_known_affected_version_range"].as_str();
        if let Some(end) = known_end.and_then(|text| last_known(&ecosystem, text)) {
            let open = affected.intervals.iter_mut().filter(|it| it.end == IntervalEnd::Open);
            open.for_each(|interval| interval.end = end.clone());
        }
        affected.platforms = platforms::only(&self.ecosystem_specific);
        affected.versions = self.versions;
        affected.symbols = symbols::listed(&self.ecosystem_specific);
        affected.symbols.extend(symbols::listed(&self.database_specific));
        Some(affected)
    }
}

/// GitHub gives `< 1.2` or `<= 1.2` where it knows of no fixed release.
fn last_known(ecosystem: &Ecosystem, text: &str) -> Option<IntervalEnd> {
    let bound = text.trim().strip_prefix('<')?;
    let version = bound.trim_start_matches('=').trim().to_owned();
    compare(ecosystem, &version, &version)?;
    Some(if bound.starts_with('=') { IntervalEnd::LastAffected } else { IntervalEnd::Limit }(
        version,
    ))
}
