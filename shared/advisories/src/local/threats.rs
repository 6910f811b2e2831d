//! CISA's known exploited vulnerabilities (KEV) and FIRST's EPSS scores in the [`LocalDb`].

use domain::advisory::Threat;
use domain::{Advisory, VulnId};
use rusqlite::OptionalExtension;
use serde::Deserialize;

use super::db::{LocalDb, LocalDbError, Result};

#[derive(Deserialize)]
struct Catalogue {
    vulnerabilities: Vec<Exploited>,
}

#[derive(Deserialize)]
struct Exploited {
    #[serde(rename = "cveID")]
    id: String,
}

impl LocalDb {
    pub const KEV: &str = "KEV";
    pub const EPSS: &str = "EPSS";

    pub fn put_kev(&self, json: &str) -> Result<usize> {
        let listed = serde_json::from_str::<Catalogue>(json)?.vulnerabilities;
        self.put_scores(Self::KEV, listed.iter().map(|it| Ok((&*it.id, 1.0))))
    }

    /// Imports a CSV file: a comment, the header `cve,epss,percentile`, then the rows.
    pub fn put_epss(&self, csv: &str) -> Result<usize> {
        let lines = csv.lines().map(str::trim).zip(1..);
        let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let header = lines.next().map(|(line, _)| line.to_ascii_lowercase());
        if !header.is_some_and(|header| header.starts_with("cve,epss")) {
            return Err(LocalDbError::Content("its header is not cve,epss,percentile".to_owned()));
        }
        let rows = lines.map(|(line, number)| {
            let mut cells = line.split(',').map(str::trim);
            let (id, score) = (cells.next(), cells.next().and_then(|cell| cell.parse().ok()));
            id.zip(score.filter(|score| (0.0..=1.0).contains(score))).ok_or_else(|| {
                LocalDbError::Content(format!("line {number} has no score from 0 to 1"))
            })
        });
        self.put_scores(Self::EPSS, rows)
    }

    fn put_scores<'a>(
        &self,
        feed: &str,
        rows: impl Iterator<Item = Result<(&'a str, f64)>>,
    ) -> Result<usize> {
        self.replace(feed, |file| {
            file.execute_batch(
                "CREATE TABLE scores (id TEXT PRIMARY KEY, score REAL) WITHOUT ROWID",
            )?;
            let mut add = file.prepare("INSERT OR REPLACE INTO scores VALUES (?, ?)")?;
            let mut count = 0;
            for row in rows {
                let (id, score) = row?;
                count += add.execute((id.trim().to_ascii_uppercase(), score))?;
            }
            Ok(count)
        })
    }

    /// Errors are ignored: this data only affects ordering, and [`crate::Sources::age`] reports
    /// them.
    pub(crate) fn threat(&self, advisory: &Advisory) -> Threat {
        let highest = |feed| -> Result<Option<f64>> {
            let Some(file) = self.open(feed)? else { return Ok(None) };
            let mut query = file.prepare("SELECT score FROM scores WHERE id = ?")?;
            let mut highest = None;
            for id in advisory.ids().map(VulnId::as_str) {
                let score: Option<f64> = query.query_row([id], |row| row.get(0)).optional()?;
                highest = if score > highest { score } else { highest };
            }
            Ok(highest)
        };
        let [kev, epss] = [Self::KEV, Self::EPSS].map(|feed| highest(feed).unwrap_or_default());
        Threat { exploited: kev.is_some(), epss }
    }
}
