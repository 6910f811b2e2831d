//! The lock that a server holds on its data folder.

use std::fs::{File, TryLockError};

use anyhow::{Context, Result, bail};

use crate::settings::Settings;

const LOCK: &str = "server.lock";

/// A starting server takes over every running job, so two must not share a folder.
pub fn take(settings: &Settings) -> Result<File> {
    let folder = &settings.data_dir;
    let unusable = || format!("cannot write to {}; set AGENTYZER_DATA_DIR", folder.display());
    let file = settings.create_data_dir().and_then(|()| File::create(folder.join(LOCK)));
    let file = file.with_context(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
        Err(TryLockError::WouldBlock) => bail!(
            "another server keeps its jobs in {}; stop it, or set another AGENTYZER_DATA_DIR",
            folder.display()
        ),
    }
}

/// Whether a server is using the data folder.
pub fn is_held(settings: &Settings) -> bool {
    let held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    File::open(settings.data_dir.join(LOCK)).is_ok_and(held)
}
