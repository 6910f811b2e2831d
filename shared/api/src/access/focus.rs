use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Which of the server's folders a request may name as `focus_path`.
pub enum FocusPaths {
    Anywhere,
    /// Canonical paths. With none, `focus_path` is off.
    Below(Vec<PathBuf>),
}

impl FocusPaths {
    pub(crate) fn are_enabled(&self) -> bool {
        !matches!(self, Self::Below(roots) if roots.is_empty())
    }

    /// The folder, with every link resolved.
    pub(crate) async fn resolve(&self, typed: &str) -> Result<PathBuf> {
        let refuse = |why: &str| Err(Error::bad_request(format!("focus_path {typed:?} {why}")));
        if !self.are_enabled() {
            return refuse(
                "is refused: this server reads no local folder; \
                 name a component of repos.yaml, or set AGENTYZER_FOCUS_ROOTS on the server",
            );
        }
        if !Path::new(typed).is_absolute() {
            return refuse("is relative; give the folder's absolute path on the server");
        }
        let folder = tokio::fs::canonicalize(typed).await;
        // The same error for a missing folder and a forbidden one, so that a caller cannot probe
        // the disk.
        if let Self::Below(roots) = self
            && !folder
                .as_ref()
                .is_ok_and(|folder| roots.iter().any(|root| folder.starts_with(root)))
        {
            return refuse("is not a folder below the server's AGENTYZER_FOCUS_ROOTS");
        }
        match folder {
            Err(error) => {
                refuse(&format!("cannot be opened: {error}; give a folder on the server"))
            }
            Ok(folder) if !folder.is_dir() => refuse("is not a folder; give the checkout's folder"),
            Ok(folder) if folder.to_str().is_none() => refuse("leads to a path that is not UTF-8"),
            Ok(folder) => Ok(folder),
        }
    }
}
