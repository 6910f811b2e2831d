//! The settings that all commands share.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use source::archives::Limits;

pub use ::settings::Env;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Holds records and caches. It may not exist yet.
    pub data_dir: PathBuf,
    pub config_dir: PathBuf,
    /// Holds the mirrors of Git repositories.
    pub repos_dir: PathBuf,
    pub offline: bool,
    /// Folders or zips of OSV records that replace the online sources.
    pub advisories: Vec<PathBuf>,
    /// Whether the copy that `db update` keeps replaces them, even with the network on.
    pub local_db: bool,
    /// States the vulnerable functions of advisories.
    pub functions: Option<PathBuf>,
    /// With it, fix commits come only from its Git directories.
    pub fix_mirrors: Option<PathBuf>,
    pub archive_limits: Limits,
    /// In bytes, for all caches and mirrors together.
    pub cache_limit: Option<u64>,
}

impl Settings {
    /// Call it before any write there. A new one is private: it holds source code and a model's key.
    pub fn create_data_dir(&self) -> io::Result<()> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.data_dir)
    }

    pub fn advisory_db(&self) -> advisories::LocalDb {
        advisories::LocalDb::at(&self.data_dir.join("db"))
    }

    pub fn blobs_dir(&self) -> PathBuf {
        self.data_dir.join("blobs")
    }

    pub fn records_file(&self) -> PathBuf {
        self.data_dir.join("records.sqlite")
    }

    /// Holds the repositories that a model asked for.
    pub fn research_dir(&self) -> PathBuf {
        self.repos_dir.join("research")
    }

    pub fn read(env: &Env) -> Result<Self> {
        let data_dir = env
            .path("AGENTYZER_DATA_DIR")
            .or_else(|| Some(dirs::data_local_dir()?.join("agentyzer")))
            .context("this user has no data folder; set AGENTYZER_DATA_DIR")?;
        let cache_mb = env.number("AGENTYZER_CACHE_MAX_MB", 0)?.unwrap_or(10 << 10);
        Ok(Self {
            cache_limit: (cache_mb > 0).then_some(u64::from(cache_mb) << 20),
            config_dir: env.path("AGENTYZER_CONFIG_DIR").unwrap_or_else(|| "config".into()),
            repos_dir: env.path("AGENTYZER_REPOS_DIR").unwrap_or_else(|| data_dir.join("repos")),
            offline: env.flag("AGENTYZER_OFFLINE")?,
            advisories: env.paths("AGENTYZER_ADVISORIES"),
            local_db: env.flag("AGENTYZER_LOCAL_DB")?,
            fix_mirrors: env.path("AGENTYZER_FIX_MIRRORS"),
            functions: env.path("AGENTYZER_FUNCTIONS"),
            archive_limits: ::settings::archive_limits(env)?,
            data_dir,
        })
    }
}
