//! Builds OSV queries for packages. OSV compares names exactly, and does not know that a vendor's
//! rebuild may have the flaws of the original release, so extra queries cover both.

use std::collections::{BTreeSet, HashMap};
use std::io::Cursor;
use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::{Ecosystem, Gap, GapKind, PackageId};
use tokio::sync::Mutex;

use super::http::Service;
use crate::local::records_in_zip;
use crate::ranges::rebuilt;

const NAMES_LIFETIME: Duration = Duration::from_hours(1);

pub type Query = (PackageId, Option<String>);
/// By the name in lower case.
type Spellings = HashMap<PackageId, BTreeSet<PackageId>>;

/// How OSV spells the NuGet packages that have advisories. NuGet itself takes any letter case.
pub struct NuGetNames {
    export: Option<Service>,
    kept: Mutex<Option<(Instant, Arc<Spellings>)>>,
}

impl NuGetNames {
    pub fn new(export: Option<Service>) -> Self {
        Self { export, kept: Mutex::default() }
    }

    async fn known(&self) -> Option<Arc<Spellings>> {
        let (export, mut kept) = (self.export.as_ref()?, self.kept.lock().await);
        if kept.as_ref().is_none_or(|(read, _)| read.elapsed() > NAMES_LIFETIME) {
            let zip = export.get("/NuGet/all.zip").await.ok()?.body;
            let (records, mut names) = (records_in_zip(Cursor::new(zip)).ok()?, Spellings::new());
            for affected in records.into_iter().flat_map(|record| record.affected) {
                names.entry(affected.package.folded()).or_default().insert(affected.package);
            }
            *kept = Some((Instant::now(), Arc::new(names)));
        }
        kept.as_ref().map(|(_, names)| names.clone())
    }
}

/// The queries for these packages, and a gap if OSV may use yet another spelling of a NuGet name.
pub async fn for_packages(packages: &[Query], nuget: &NuGetNames) -> (Vec<Query>, Option<Gap>) {
    let (mut queries, mut ambiguous) = (indexmap::IndexSet::new(), BTreeSet::new());
    let is_nuget = |package: &PackageId| *package.ecosystem() == Ecosystem::NuGet;
    let has_nuget = packages.iter().any(|(package, _)| is_nuget(package));
    let known = if has_nuget { nuget.known().await } else { None };
    for (package, version) in packages {
        let (ecosystem, mut names) = (package.ecosystem(), vec![package.clone()]);
        match &known {
            _ if !is_nuget(package) => {}
            Some(known) => {
                names.extend(known.get(&package.folded()).into_iter().flatten().cloned())
            }
            None => {
                let usual = PackageId::new(Ecosystem::NuGet, &capitalised(package.name()));
                ambiguous.extend((usual != *package).then(|| package.name()));
                names.extend([usual, package.folded()]);
            }
        }
        // OSV does not order the versions of actions.
        let version = version.as_deref().filter(|_| *ecosystem != Ecosystem::GitHubActions);
        let base = version.and_then(|version| rebuilt(ecosystem, version));
        for name in names {
            queries.extend(base.map(|base| (name.clone(), Some(base.to_owned()))));
            queries.insert((name, version.map(str::to_owned)));
        }
    }
    let gap = ambiguous.first().map(|name| {
        let cause =
            "OSV tells NuGet names apart by letter case, and may spell this one in another way";
        let remedy = "set AGENTYZER_OSV_EXPORT_URL, or run `agentyzer db update` and scan offline";
        Gap::new(GapKind::UnlistedCopy, *name, cause, remedy)
    });
    (queries.into_iter().collect(), gap)
}

/// The name in the letter case that most NuGet publishers use.
fn capitalised(name: &str) -> String {
    let part = |part: &str| {
        let (first, rest) = part.split_at_checked(1).unwrap_or((part, ""));
        let is_kept = rest.contains(char::is_lowercase) || rest.len() < 3;
        first.to_ascii_uppercase()
            + &if is_kept { rest.to_owned() } else { rest.to_ascii_lowercase() }
    };
    name.split('.').map(part).collect::<Vec<_>>().join(".")
}
