//! Why a repository could not be read.

use std::error::Error;
use std::path::Path;

use domain::CommitId;
use reqwest::StatusCode;

use crate::repos::Remote;
use crate::text::{excerpt, short_cause};

/// Never contains credentials.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}; {remedy}")]
pub struct GitError {
    cause: String,
    remedy: &'static str,
}

impl GitError {
    /// A clause for a [`domain::Gap`].
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// A clause for a [`domain::Gap`].
    pub fn remedy(&self) -> &str {
        self.remedy
    }

    /// For a failure to get the list of a remote's branches.
    pub(super) fn connecting(remote: &Remote, error: &gix::Error) -> Self {
        let status = error.downcast_any_ref::<reqwest::Error>().and_then(reqwest::Error::status);
        if error.is_unauthenticated() || status == Some(StatusCode::FORBIDDEN) {
            let cause = match remote.login() {
                Some(_) => format!("{remote} refused the credentials"),
                None => format!("{remote} needs credentials, or does not exist"),
            };
            let remedy = "check the address, and the component's `auth` in repos.yaml";
            return Self { cause, remedy };
        }
        if status == Some(StatusCode::NOT_FOUND) {
            let remedy = "check the address, and that the credentials can read it";
            return Self { cause: format!("there is no repository at {remote}"), remedy };
        }
        Self::unreachable(remote, &innermost(error))
    }

    pub(super) fn unreachable(remote: &Remote, why: &str) -> Self {
        let remedy = "check the address and the network; for a private CA, set SSL_CERT_FILE";
        Self { cause: format!("{remote} could not be fetched: {why}"), remedy }
    }

    pub(super) fn receiving(remote: &Remote, error: &gix::Error) -> Self {
        let remedy = "check the network and the free disk space, then try again";
        Self { cause: format!("the fetch from {remote} failed: {}", innermost(error)), remedy }
    }

    pub(super) fn timed_out(remote: &Remote, seconds: u64) -> Self {
        let remedy = "try again, or clone it yourself and give its path";
        Self { cause: format!("the fetch from {remote} took more than {seconds} seconds"), remedy }
    }

    pub(super) fn storage(dir: &Path, error: &(dyn Error + 'static)) -> Self {
        let remedy = "make it writable and free some space, or set AGENTYZER_REPOS_DIR";
        let cause = format!("a mirror cannot be kept in {}: {}", dir.display(), short_cause(error));
        Self { cause, remedy }
    }

    pub(super) fn offline(remote: &Remote) -> Self {
        let remedy = "run once with the network, or give the path of a clone";
        Self {
            cause: format!("{remote} has no usable mirror, and offline mode forbids one"),
            remedy,
        }
    }

    pub(super) fn not_a_repository(remote: &Remote) -> Self {
        let remedy =
            "give the folder that holds `.git`, or a bare repository, and check its permissions";
        Self { cause: format!("there is no readable Git repository at {remote}"), remedy }
    }

    pub(super) fn no_default_branch(remote: &Remote) -> Self {
        let remedy = "push a commit and set the default branch, or name a commit";
        Self { cause: format!("{remote} has no commit on a default branch"), remedy }
    }

    pub(super) fn no_commit(remote: &Remote, commit: &CommitId, offline: bool) -> Self {
        let (place, remedy) = match offline {
            true => ("the mirror of ", "run once with the network"),
            false => ("", "check the commit's id, and that it has been pushed"),
        };
        Self { cause: format!("{place}{remote} has no commit {commit}"), remedy }
    }

    pub(super) fn unlisted(remote: &Remote, commit: &CommitId, why: &str) -> Self {
        let remedy = "check the repository with `git fsck`, or give one project's folder";
        Self { cause: format!("commit {commit} of {remote} cannot be listed: {why}"), remedy }
    }
}

pub(super) fn innermost(error: &gix::Error) -> String {
    match error.iter_errors().last() {
        Some(last) => short_cause(last),
        None => excerpt(&error.to_string()),
    }
}
