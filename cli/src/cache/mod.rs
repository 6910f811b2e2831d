//! `agentyzer cache`: what the data folder holds, and its upkeep.

mod entries;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanBytes;

use self::entries::{Caches, Kind, size};
use crate::local::Output;
use crate::settings::Settings;

/// A job may still be reading a repository that it opened this recently.
const IN_USE: Duration = Duration::from_hours(1);

#[derive(clap::Subcommand, Default)]
pub enum Command {
    /// Say what the data folder holds; the default
    #[default]
    Show,
    /// Delete the least recently used entries until the caches fit their limit
    Prune {
        /// The size to prune to; 0 deletes all caches [default: AGENTYZER_CACHE_MAX_MB, where 0 means no limit]
        #[arg(long, value_name = "MIB")]
        max_mb: Option<u32>,
    },
    /// Delete all caches; jobs, findings and the advisory database stay
    Clear,
}

pub fn run(command: Command, settings: &Settings) -> Result<ExitCode> {
    let mut caches = Caches::read(settings);
    let keep_fetched =
        settings.offline && !matches!(command, Command::Clear | Command::Prune { max_mb: Some(0) });
    let target = match command {
        Command::Show => None,
        Command::Prune { max_mb } => max_mb.map(|mb| u64::from(mb) << 20).or(settings.cache_limit),
        Command::Clear => Some(0),
    };
    let mut text = String::new();
    if let Some(target) = target {
        let spare = if crate::server_lock::is_held(settings) { IN_USE } else { Duration::ZERO };
        text = format!("Freed {}.\n", HumanBytes(caches.prune(target, spare, keep_fetched)?));
        if caches.bytes() > target && keep_fetched {
            text +=
                "Downloads and mirrors were kept, since offline they cannot be fetched again.\n";
        } else if caches.bytes() > target {
            text += "Repositories that a running command or server may be reading were kept.\n";
        }
        text += "\n";
    }
    Output::to(None)?.write(&(text + &table(&caches, settings)))?;
    Ok(ExitCode::SUCCESS)
}

/// Brings the caches within their limit, offline only as far as they can be made again. It blocks.
pub fn keep_within_limit(settings: &Settings) -> Result<u64> {
    settings
        .cache_limit
        .map_or(Ok(0), |limit| Caches::read(settings).prune(limit, IN_USE, settings.offline))
}

/// Like `12 MiB of at most 10 GiB`.
pub fn usage(settings: &Settings) -> String {
    against_limit(Caches::read(settings).bytes(), settings)
}

fn against_limit(bytes: u64, settings: &Settings) -> String {
    match settings.cache_limit {
        Some(limit) => format!("{} of at most {}", HumanBytes(bytes), HumanBytes(limit)),
        None => format!("{}, with no limit", HumanBytes(bytes)),
    }
}

fn table(caches: &Caches, settings: &Settings) -> String {
    let (folder, content) = (&settings.data_dir, caches.bytes_of(Kind::Content));
    let file = settings.records_file();
    let records = size(&file) + size(&file.with_extension("sqlite-wal"));
    let blobs = size(&settings.blobs_dir()).saturating_sub(content);
    let row = |title, bytes| format!("  {title:36}{:>11}\n", HumanBytes(bytes).to_string());
    [
        format!("Data folder: {}\n", folder.display()),
        format!("\nCaches: {}\n", against_limit(caches.bytes(), settings)),
        row("Packages, archives and code facts", content),
        row("Git mirrors", caches.bytes_of(Kind::Mirror)),
        row("Research clones", caches.bytes_of(Kind::Research)),
        "\nNever pruned:\n".to_owned(),
        row("Jobs, findings and settings", records + blobs),
        row("Advisory database", size(settings.advisory_db().dir())),
    ]
    .concat()
}
