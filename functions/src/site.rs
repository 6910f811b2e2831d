//! What a warm `worker` or `refresh` function keeps between invocations, in memory and in `/tmp`.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use advisories::{Sources, StatedFunctions};
use anyhow::{Context, Result};
use pipeline::{BlobCache, FixCommits, Reviewer, Services, Stages};
use settings::Env;
use source::git::Mirrors;
use source::published::Downloader;
use source::repos::Repos;
use tempfile::TempDir;

use crate::{SECRETS_LIFE, Stack};

const LOCK: &str = "lock";

pub struct Site {
    workshop: Option<Workshop>,
    max_bytes: u64,
}

pub struct Workshop {
    pub services: Services,
    pub stages: Stages,
    env: Env,
    functions: String,
    read_at: Instant,
    folder: TempDir,
    _in_use: File,
}

impl Site {
    pub fn new(env: &Env) -> Result<Self> {
        let megabytes = env.number("AGENTYZER_WORKSPACE_MAX_MB", 0)?.unwrap_or(2048);
        Ok(Self { workshop: None, max_bytes: u64::from(megabytes) << 20 })
    }

    /// With what the secrets held a short while ago.
    pub async fn workshop(&mut self, stack: &Stack) -> Result<&Workshop> {
        if self.workshop.as_ref().is_none_or(|kept| kept.read_at.elapsed() >= SECRETS_LIFE) {
            self.reload(stack).await?;
        }
        self.workshop.as_ref().context("the workspace is missing")
    }

    pub async fn reload(&mut self, stack: &Stack) -> Result<()> {
        let (env, repos, functions) = tokio::try_join!(
            stack.env_with_secrets(),
            stack.secret("AGENTYZER_REPOS_SECRET"),
            stack.stated_functions()
        )?;
        let mut workshop = match self.workshop.take() {
            Some(kept) if kept.env == env && kept.functions == functions => kept,
            _ => Workshop::new(stack, env, functions)?,
        };
        fs::write(workshop.folder.path().join("repos.yaml"), repos.expose())?;
        workshop.read_at = Instant::now();
        self.workshop = Some(workshop);
        Ok(())
    }

    /// Forgets everything once the folder has outgrown its bound. S3 has it all.
    pub fn tidy(&mut self) {
        self.workshop.take_if(|workshop| size(workshop.folder.path()) > self.max_bytes);
    }
}

impl Workshop {
    fn new(stack: &Stack, env: Env, functions: String) -> Result<Self> {
        let stated = StatedFunctions::parse("FunctionsSecret", &functions)?;
        let (folder, in_use) = claim_folder(&std::env::temp_dir().join("agentyzer"))
            .context("cannot make a workspace in the temporary folder")?;
        let downloads = crate::downloads(&env);
        let cache = Arc::new(BlobCache::shared(&stack.jobs, tokio::runtime::Handle::current()));
        let mirrors =
            Mirrors::new(folder.path().join("repos"), false).shared_through(cache.clone());
        let fix_commits = FixCommits {
            mirrors: env.path("AGENTYZER_FIX_MIRRORS"),
            offline: false,
            research: settings::research(&env)?,
        };
        let services = Services {
            fix_commits: fix_commits.source(folder.path().join("research"), cache.clone()),
            advisories: Sources::online(settings::online_sources(&env)?).with_functions(stated),
            repos: Arc::new(Repos::new(folder.path().to_owned())),
            mirrors: Arc::new(mirrors),
            releases: Arc::new(Downloader::new(downloads, cache.clone())),
            cache,
            archive_limits: settings::archive_limits(&env)?,
        };
        let reviewer = Reviewer::new(stack.models(&env)?, folder.path().join("research"));
        let stages =
            Stages::new(services.clone()).reviewed_by(reviewer.context("cannot set up HTTP")?);
        Ok(Self {
            services,
            stages,
            env,
            functions,
            read_at: Instant::now(),
            folder,
            _in_use: in_use,
        })
    }
}

/// `/tmp` outlives a crashed process, and an emulator's functions share it. So each process has a
/// folder of its own, and removes those that nobody holds.
fn claim_folder(parent: &Path) -> std::io::Result<(TempDir, File)> {
    let lock = |folder: &Path| File::create(folder.join(LOCK));
    fs::create_dir_all(parent)?;
    let sweeping = lock(parent)?;
    sweeping.lock()?;
    for other in fs::read_dir(parent)?.flatten().map(|entry| entry.path()) {
        if lock(&other).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_dir_all(other).ok();
        }
    }
    let folder = tempfile::tempdir_in(parent)?;
    let in_use = lock(folder.path())?;
    in_use.lock()?;
    Ok((folder, in_use))
}

fn size(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dead_process_loses_its_folder() {
        let parent = tempfile::tempdir().unwrap();
        let (live, _in_use) = claim_folder(parent.path()).unwrap();
        let dead = claim_folder(parent.path()).unwrap().0.keep();
        claim_folder(parent.path()).unwrap();
        assert!(live.path().exists() && !dead.exists());
    }
}
