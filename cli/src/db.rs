//! `agentyzer db`: the local copy of OSV, KEV and EPSS.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use advisories::LocalDb;
use anyhow::{Context, Result, bail, ensure};
use domain::Ecosystem;

use crate::local::{Output, Progress};
use crate::settings::{Env, Settings};

const OSV: (&str, &str) = ("AGENTYZER_OSV_EXPORT_URL", advisories::OSV_EXPORT_URL);
const KEV: (&str, &str) = (
    "AGENTYZER_KEV_URL",
    "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json",
);
const EPSS: (&str, &str) =
    ("AGENTYZER_EPSS_URL", "https://epss.empiricalsecurity.com/epss_scores-current.csv.gz");
const MAX_DOWNLOAD_BYTES: u64 = 4 << 30;
const MAX_TEXT_BYTES: u64 = 512 << 20;
const SILENCE: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fetch and index OSV's advisories, and the KEV and EPSS data
    Update {
        /// Only this ecosystem's advisories, like npm or PyPI; may be repeated
        #[arg(long = "ecosystem", value_name = "NAME", value_parser = ecosystem)]
        ecosystems: Vec<Ecosystem>,
        /// Leave out KEV and EPSS
        #[arg(long)]
        no_threats: bool,
    },
    /// Say what the copy holds, and since when
    Status,
}

enum Feed {
    Osv(Ecosystem),
    Kev,
    Epss,
}

pub async fn run(command: Command, settings: Settings) -> Result<ExitCode> {
    let db = settings.advisory_db();
    let mut failures = 0;
    if let Command::Update { mut ecosystems, no_threats } = command {
        if ecosystems.is_empty() {
            ecosystems.extend(Ecosystem::NAMED.into_iter().filter(|it| *it != Ecosystem::Conan));
        }
        let threats = [Feed::Kev, Feed::Epss].into_iter().filter(|_| !no_threats);
        for feed in ecosystems.into_iter().map(Feed::Osv).chain(threats) {
            let name = feed.name().to_owned();
            if let Err(error) = feed.update(&settings).await {
                eprintln!("error: cannot update {name}, which stays as it was: {error:#}");
                failures += 1;
            }
        }
    }
    Output::to(None)?.write(&status(&db))?;
    ensure!(failures == 0, "{failures} of the feeds could not be updated");
    Ok(ExitCode::SUCCESS)
}

fn status(db: &LocalDb) -> String {
    let feeds = Ecosystem::NAMED.into_iter().map(Feed::Osv).chain([Feed::Kev, Feed::Epss]);
    let lines = feeds.filter_map(|feed| {
        let about = match db.status(feed.name()).transpose()? {
            Ok(status) => {
                let fetched = status.fetched.strftime("%Y-%m-%d %H:%M UTC");
                format!("{:>7} records, fetched {fetched}", status.records)
            }
            Err(error) => format!("cannot be read ({error}); run `agentyzer db update`"),
        };
        Some(format!("{:15}{about}\n", feed.name()))
    });
    match lines.collect::<String>() {
        lines if lines.is_empty() => "There is no local copy; run `agentyzer db update`.\n".into(),
        lines => lines,
    }
}

impl Feed {
    fn name(&self) -> &str {
        match self {
            Self::Osv(ecosystem) => ecosystem.name(),
            Self::Kev => LocalDb::KEV,
            Self::Epss => LocalDb::EPSS,
        }
    }

    async fn update(self, settings: &Settings) -> Result<()> {
        let (variable, default) = match self {
            Self::Osv(_) => OSV,
            Self::Kev => KEV,
            Self::Epss => EPSS,
        };
        let mut place = Env::of_process().text(variable)?.unwrap_or(default).to_owned();
        if let Self::Osv(ecosystem) = &self {
            place = format!("{}/{ecosystem}/all.zip", place.trim_end_matches('/'));
        }
        let progress = Progress::start();
        progress.status()(format!("Updating {}", self.name()));
        let db = settings.advisory_db();
        settings.create_data_dir()?;
        std::fs::create_dir_all(db.dir())?;
        let mut scratch = tempfile::Builder::new().suffix(".zip").tempfile_in(db.dir())?;
        let mut file = PathBuf::from(&place);
        if place.contains("://") {
            ensure!(!settings.offline, "network use is off; set {variable} to a path");
            let fetched = download(&place, scratch.as_file_mut()).await;
            fetched.with_context(|| format!("the download failed; {variable} names the source"))?;
            file = scratch.path().to_owned();
        }
        let index = move || {
            anyhow::Ok(match self {
                Self::Osv(ecosystem) => db.put_osv(&ecosystem, &file)?,
                Self::Kev => db.put_kev(&text(&file)?)?,
                Self::Epss => db.put_epss(&text(&file)?)?,
            })
        };
        let indexed = tokio::task::spawn_blocking(index).await?;
        indexed.map(drop).with_context(|| format!("what {variable} leads to cannot be read"))
    }
}

async fn download(url: &str, file: &mut File) -> Result<()> {
    let http = http_client::builder().connect_timeout(SILENCE).read_timeout(SILENCE);
    let request = http.build()?.get(url);
    // A mirror's address may hold a password.
    let sent = request.send().await.and_then(reqwest::Response::error_for_status);
    let (mut response, mut size) = (sent.map_err(reqwest::Error::without_url)?, 0);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        size += chunk.len() as u64;
        ensure!(size <= MAX_DOWNLOAD_BYTES, "it is larger than {} GiB", MAX_DOWNLOAD_BYTES >> 30);
        file.write_all(&chunk)?;
    }
    Ok(())
}

/// Gzipped or not.
fn text(file: &Path) -> Result<String> {
    let unzipped = flate2::read::MultiGzDecoder::new(File::open(file)?);
    if unzipped.header().is_none() {
        return Ok(source::read_text(file, MAX_TEXT_BYTES)?);
    }
    let mut bytes = Vec::new();
    if unzipped.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT_BYTES {
        bail!("it unpacks to more than {} MiB", MAX_TEXT_BYTES >> 20);
    }
    Ok(source::decode(&bytes))
}

pub fn ecosystem(typed: &str) -> Result<Ecosystem, String> {
    Some(Ecosystem::from_name(typed))
        .filter(Ecosystem::is_supported)
        .ok_or_else(|| format!("give one of {}", Ecosystem::NAMED.map(String::from).join(", ")))
}
