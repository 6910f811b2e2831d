//! Where fix commits come from.

use std::path::PathBuf;
use std::sync::Arc;

use llm::Research;
use llm::guard::Guard;
use source::Cache;
use source::git::ShallowClones;
use source::git::fixes::{Commits, MirroredCommits, RemoteCommits};
use url::Url;

pub struct FixCommits {
    /// A folder of local mirrors. If set, no host is contacted.
    pub mirrors: Option<PathBuf>,
    pub offline: bool,
    /// The limits on a model's clones also apply to fetching fix commits.
    pub research: Research,
}

impl FixCommits {
    pub fn source(self, clones_dir: PathBuf, cache: Arc<dyn Cache>) -> Arc<dyn Commits> {
        let Self { mirrors, offline, research } = self;
        if let Some(mirrors) = mirrors {
            return Arc::new(MirroredCommits(mirrors));
        }
        let guard = Guard::new(research.trusted_origins.clone());
        let clones =
            (!offline && research.clones > 0).then(|| clones(&research, &guard, clones_dir));
        let check = move |url: &Url| check_repository(&research, &guard, url);
        Arc::new(RemoteCommits::new(clones, Arc::new(check), cache))
    }
}

pub(crate) fn clones(research: &Research, guard: &Guard, dir: PathBuf) -> ShallowClones {
    ShallowClones {
        dir,
        timeout: research.clone_timeout,
        max_bytes: research.clone_bytes,
        lifetime: research.clone_lifetime,
        resolver: Arc::new(guard.clone()),
    }
}

/// Checks a repository's URL against the address guard and the allowed hosts.
pub(crate) fn check_repository(
    research: &Research,
    guard: &Guard,
    url: &Url,
) -> Result<(), String> {
    guard.check(url).map_err(|refusal| refusal.to_string())?;
    let hosts = &research.git_hosts;
    let is_listed = hosts.iter().any(|host| host == "*" || Some(host.as_str()) == url.host_str());
    let refusal = || format!("only these hosts are allowed: {}", hosts.join(", "));
    (is_listed || guard.exempts(url)).then_some(()).ok_or_else(refusal)
}

#[cfg(test)]
mod tests {
    use source::git::fixes::CommitQuery;

    use super::*;

    /// Each refusal comes before any name is resolved.
    #[test]
    fn only_a_listed_public_https_host_is_asked_and_only_when_allowed() {
        let refusal = |offline, research, address: &str| {
            let source = FixCommits { mirrors: None, offline, research }
                .source(PathBuf::new(), Arc::new(source::NoCache));
            source
                .find(&address.parse().unwrap(), &CommitQuery::Commit("a".repeat(40)))
                .unwrap_err()
        };
        let listing = |host: &str| Research { git_hosts: vec![host.into()], ..Research::default() };
        assert!(
            refusal(false, listing("git.example"), "https://other.example/a/b")
                .contains("only these hosts")
        );
        assert!(refusal(false, listing("*"), "http://git.example/a/b").contains("only https"));
        assert!(refusal(false, listing("*"), "https://10.0.0.1/a/b").contains("only public"));
        assert!(refusal(true, listing("none"), "https://git.example/a/b").contains("turned off"));
        let disabled = Research { clones: 0, ..listing("none") };
        assert!(refusal(false, disabled, "https://git.example/a/b").contains("turned off"));
    }
}
