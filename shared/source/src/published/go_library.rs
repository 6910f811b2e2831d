//! The source of Go's standard library: the installed one, or a toolchain module's.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use domain::{Ecosystem, PackageId};

use super::{Release, Releases, Unavailable, Want};
use crate::Tree;

const TOOLCHAINS: &str = "golang.org/toolchain";
/// The minor version of the first release that is published as a module.
const FIRST_MODULE: u32 = 21;

pub(super) struct GoLibrary {
    root: Option<PathBuf>,
    installed: OnceLock<Option<Release>>,
}

impl GoLibrary {
    pub fn new(root: Option<PathBuf>) -> Self {
        Self { root, installed: OnceLock::new() }
    }

    /// The installed Go serves for its own series and for older ones, whose interface it keeps.
    pub fn fetch(&self, releases: &dyn Releases, want: &Want) -> Result<Release, Unavailable> {
        let (Want::Exact { version: text, .. } | Want::Newest { range: text }) = want;
        let wanted = minor(text).unwrap_or_default();
        let installed = self.installed.get_or_init(|| read(self.root.as_deref()?)).clone();
        if let Some(release) = installed.clone().filter(|it| minor(&it.version) >= Some(wanted)) {
            return Ok(release);
        }
        let version = match want {
            Want::Exact { version, .. } if wanted >= FIRST_MODULE && !version.contains('-') => {
                version.clone()
            }
            _ => format!("1.{}.0", wanted.max(FIRST_MODULE)),
        };
        let module =
            Want::Exact { version: format!("v0.0.1-go{version}.linux-amd64"), hashes: Vec::new() };
        let fetched = releases.fetch(&PackageId::new(Ecosystem::Go, TOOLCHAINS), &module);
        fetched.map(|it| Release { version, tree: it.tree })
    }
}

/// 22 of `1.22.3`, and of a range that starts there.
fn minor(text: &str) -> Option<u32> {
    text.split('.').nth(1)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn read(root: &Path) -> Option<Release> {
    let text = std::fs::read_to_string(root.join("VERSION")).ok()?;
    let version = text.split_whitespace().next()?.strip_prefix("go")?.to_owned();
    Some(Release { version, tree: Tree::folder(&root.join("src")).ok()? })
}
