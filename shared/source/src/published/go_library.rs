//! The source of Go's standard library: the installed one, or a toolchain module's.

use std::path::PathBuf;
use std::sync::OnceLock;

use domain::{Ecosystem, PackageId};

use super::{Release, Releases, Unavailable, VersionRequest};
use crate::Tree;

const TOOLCHAINS: &str = "golang.org/toolchain";
/// The minor version of the first release that is published as a module.
const FIRST_MODULE: u32 = 21;

pub(super) struct GoLibrary {
    root: Option<PathBuf>,
    installed: OnceLock<Option<Tree>>,
}

impl GoLibrary {
    pub fn new(root: Option<PathBuf>) -> Self {
        Self { root, installed: OnceLock::new() }
    }

    /// The installed Go's version, if it is at least the wanted series. Newer series keep the older
    /// API.
    pub fn installed_version(&self, want: &VersionRequest) -> Option<String> {
        let text = std::fs::read_to_string(self.root.as_ref()?.join("VERSION")).ok()?;
        let version = text.split_whitespace().next()?.strip_prefix("go")?;
        (minor(version) >= Some(wanted_minor(want))).then(|| version.to_owned())
    }

    pub fn fetch(
        &self,
        releases: &dyn Releases,
        want: &VersionRequest,
    ) -> Result<Release, Unavailable> {
        let list = || Tree::folder(&self.root.as_ref()?.join("src")).ok();
        if let Some(version) = self.installed_version(want)
            && let Some(tree) = self.installed.get_or_init(list).clone()
        {
            return Ok(Release { version, tree });
        }
        let wanted = wanted_minor(want);
        let version = match want {
            VersionRequest::Exact { version, .. }
                if wanted >= FIRST_MODULE && !version.contains('-') =>
            {
                version.clone()
            }
            _ => format!("1.{}.0", wanted.max(FIRST_MODULE)),
        };
        let module = VersionRequest::Exact {
            version: format!("v0.0.1-go{version}.linux-amd64"),
            hashes: Vec::new(),
        };
        let fetched = releases.fetch(&PackageId::new(Ecosystem::Go, TOOLCHAINS), &module);
        fetched.map(|it| Release { version, tree: it.tree })
    }
}

/// 22 of `1.22.3`, and of a range that starts there.
fn minor(text: &str) -> Option<u32> {
    text.split('.').nth(1)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn wanted_minor(want: &VersionRequest) -> u32 {
    let (VersionRequest::Exact { version: text, .. } | VersionRequest::Newest { range: text }) =
        want;
    minor(text).unwrap_or_default()
}
