//! OSV's records in the [`LocalDb`]. A query loads only the related records into a [`RecordSet`].

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use domain::evidence::{Attempt, AttemptOutcome, Lookup};
use domain::{Advisory, Ecosystem, Gap, GapKind, PackageId, VulnId};
use rusqlite::Connection;

use super::db::{LocalDb, LocalDbError, Result};
use super::{RecordSet, files};
use crate::Matches;

const LABEL: &str = "the local copy of OSV";
const REMEDY: &str = "run `agentyzer db update`";

impl LocalDb {
    /// Imports a zip such as OSV's `all.zip`, and returns the number of records.
    pub fn put_osv(&self, ecosystem: &Ecosystem, zip: &Path) -> Result<usize> {
        let contents = files::read(zip)?;
        self.replace(ecosystem.name(), |file| {
            file.execute_batch(
                "CREATE TABLE records (number INTEGER PRIMARY KEY, json TEXT);
                 CREATE TABLE keys (key TEXT, number INTEGER, PRIMARY KEY (key, number)) WITHOUT ROWID;
                 CREATE TABLE unreadable (json TEXT);",
            )?;
            let mut add_record = file.prepare("INSERT INTO records (json) VALUES (?)")?;
            let mut add_key = file.prepare("INSERT OR IGNORE INTO keys VALUES (?, ?)")?;
            for record in &contents.records {
                let number = add_record.insert([serde_json::to_string(record)?])?;
                let packages = record.affected.iter().map(|affected| key(&affected.package));
                for key in record.ids().map(VulnId::to_string).chain(packages) {
                    add_key.execute((key, number))?;
                }
            }
            for damaged in &contents.unreadable {
                file.execute("INSERT INTO unreadable VALUES (?)", [serde_json::to_string(damaged)?])?;
            }
            Ok(contents.records.len())
        })
    }

    pub(crate) fn lookup(&self, id: &VulnId) -> Lookup {
        match self.load(vec![id.to_string()]) {
            Ok((database, _)) => database.lookup(id),
            Err(error) => {
                let (source, outcome) =
                    (LABEL.to_owned(), AttemptOutcome::Failed(self.gap(&error)));
                Lookup {
                    advisory: None,
                    attempts: vec![Attempt { source, id: id.clone(), outcome }],
                }
            }
        }
    }

    pub(crate) fn matching(
        &self,
        packages: &[(PackageId, Option<String>)],
    ) -> std::result::Result<Matches, Gap> {
        let keys = packages.iter().map(|(package, _)| key(package)).collect();
        let (database, stored) = self.load(keys).map_err(|error| self.gap(&error))?;
        let mut matches = database.matching(packages);
        let used: BTreeSet<_> = packages.iter().map(|(package, _)| package.ecosystem()).collect();
        matches.gaps.extend(used.into_iter().filter(|it| !stored.contains(it)).map(|ecosystem| {
            let cause = format!("it holds no {ecosystem} advisories");
            let remedy = format!("run `agentyzer db update --ecosystem {ecosystem}`");
            // A full update fetches no Conan advisories, and in release 0.1.0 none for GitHub
            // Actions.
            let is_usual = !matches!(ecosystem, Ecosystem::Conan | Ecosystem::GitHubActions);
            let kind = if is_usual { GapKind::AdvisoryLookup } else { GapKind::UnsupportedFormat };
            Gap::new(kind, LABEL.to_owned(), cause, remedy)
        }));
        Ok(matches)
    }

    /// Loads the records with these keys and their aliases. Also returns the ecosystems that are
    /// stored.
    fn load(&self, mut keys: Vec<String>) -> Result<(RecordSet, Vec<Ecosystem>)> {
        let mut database = RecordSet { paths: vec![LABEL.to_owned()], ..RecordSet::default() };
        let (mut stored, mut files) = (Vec::new(), Vec::new());
        for ecosystem in Ecosystem::NAMED {
            let Some(file) = self.open(ecosystem.name())? else { continue };
            for json in file.prepare("SELECT json FROM unreadable")?.query_map([], text)? {
                database.unreadable.push((0, serde_json::from_str(&json?)?));
            }
            stored.push(ecosystem);
            files.push(file);
        }
        if files.is_empty() {
            return Err(LocalDbError::Content("it holds no advisories".to_owned()));
        }
        let mut queries = Vec::new();
        for (file, ecosystem) in files.iter().zip(&stored) {
            keys.extend(other_spellings(file, ecosystem, &keys)?);
            queries.push(
                file.prepare("SELECT json FROM keys JOIN records USING (number) WHERE key = ?")?,
            );
        }
        let (mut asked, mut loaded) = (HashSet::new(), HashSet::new());
        while let Some(key) = keys.pop() {
            if !asked.insert(key.clone()) {
                continue;
            }
            for query in &mut queries {
                for json in query.query_map([&key], text)? {
                    let json = json?;
                    if !loaded.contains(&json) {
                        let record: Advisory = serde_json::from_str(&json)?;
                        keys.extend(record.ids().map(VulnId::to_string));
                        database.records.push((0, record));
                        loaded.insert(json);
                    }
                }
            }
        }
        database.records.sort_by(|(_, a), (_, b)| a.id.cmp(&b.id));
        database.index();
        Ok((database, stored))
    }

    fn gap(&self, error: &LocalDbError) -> Gap {
        Gap::new(
            GapKind::AdvisoryLookup,
            self.dir().display().to_string(),
            error.to_string(),
            REMEDY,
        )
    }
}

/// Stored keys that match the wanted packages except for letter case or a registry suffix on the
/// ecosystem. Release 0.1.0 wrote such keys.
fn other_spellings(
    file: &Connection,
    ecosystem: &Ecosystem,
    wanted: &[String],
) -> Result<Vec<String>> {
    let start = format!("{ecosystem} ");
    let names = wanted.iter().filter_map(|key| key.strip_prefix(&start));
    let names: HashSet<String> = names.map(str::to_ascii_lowercase).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    // In ASCII, `;` follows `:`, and both follow the space, so this range covers both key forms.
    let from = if ecosystem.ignores_case() { start } else { format!("{ecosystem}:") };
    let mut query = file.prepare("SELECT DISTINCT key FROM keys WHERE key >= ? AND key < ?")?;
    let mut keys: Vec<String> =
        query.query_map([from, format!("{ecosystem};")], text)?.collect::<rusqlite::Result<_>>()?;
    keys.retain(|key| {
        key.rsplit_once(' ').is_some_and(|(_, name)| names.contains(&name.to_ascii_lowercase()))
    });
    Ok(keys)
}

fn key(package: &PackageId) -> String {
    format!("{} {package}", package.ecosystem())
}

fn text(row: &rusqlite::Row) -> rusqlite::Result<String> {
    row.get(0)
}
