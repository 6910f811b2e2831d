//! What an ecosystem provides so that its releases can be downloaded.

use std::fs::File;
use std::path::Path;

use semver::{Prerelease, Version, VersionReq};
use url::Url;

use super::archive::{Layout, MAX_ARCHIVE_BYTES};
use super::digest::Hashes;
use super::{ReleaseInfo, Unavailable};
use crate::text::{excerpt, read_within};

const MAX_LENGTH: usize = 256;

/// Names and versions come from analysed code. They reach `newest` and `download` only after
/// `is_name` and `version` have passed them, so they are safe in a command, address or cache key.
pub(super) trait Registry: Send + Sync {
    fn is_name(&self, name: &str) -> bool;

    /// The usual spelling of a version, if it is one.
    fn version(&self, text: &str) -> Option<String>;

    fn layout(&self) -> Layout;

    /// Whether a version's files never change, so that they may be cached.
    fn is_final(&self, _version: &str) -> bool {
        true
    }

    /// An archive of the release that `hashes` admit, from the package manager's own cache.
    fn local(&self, _name: &str, _version: &str, _hashes: &Hashes) -> Option<Vec<u8>> {
        None
    }

    /// The address that the ecosystem's own client downloads from, if plain HTTP can read it.
    fn address_of_client(&self) -> Option<Url>;

    fn newest(&self, name: &str, range: &str) -> Result<String, Unavailable>;

    fn listing(&self, _name: &str) -> Result<Vec<ReleaseInfo>, Unavailable> {
        Err(Unavailable::not_published("list of its releases"))
    }

    /// The file that lists a release's requirements, without its archive.
    fn metadata(&self, _name: &str, _version: &str) -> Result<Vec<u8>, Unavailable> {
        Err(Unavailable::not_published("metadata file for it"))
    }

    /// One archive of the release, preferably one of `hashes`.
    fn download(&self, name: &str, version: &str, hashes: &Hashes) -> Result<Vec<u8>, Unavailable>;

    /// The archive that is closest to the release's own repository.
    fn download_source(&self, name: &str, version: &str) -> Result<Vec<u8>, Unavailable> {
        self.download(name, version, &Hashes::default())
    }
}

/// Whether text is a single word that no client takes for an option, a file or an address.
pub(super) fn is_plain(text: &str, punctuation: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    (1..=MAX_LENGTH).contains(&text.len())
        && !text.starts_with(['-', '.'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
        && ![".tgz", ".tar", ".gz", ".zip", ".whl"].iter().any(|suffix| lower.ends_with(suffix))
}

pub(super) fn read_local(file: &Path) -> Option<Vec<u8>> {
    read_within(File::open(file).ok()?, MAX_ARCHIVE_BYTES).ok().flatten()
}

/// The highest final release in a range, or else its highest pre-release.
pub(super) fn newest_semver<'a>(
    listed: impl Iterator<Item = &'a str>,
    range: &VersionReq,
) -> Result<String, Unavailable> {
    let versions = listed.filter_map(|text| Version::parse(text).ok());
    let released = |version: &Version| Version { pre: Prerelease::EMPTY, ..version.clone() };
    let newest = versions
        .filter(|version| range.matches(version) || range.matches(&released(version)))
        .max_by_key(|version| (version.pre.is_empty(), version.clone()));
    Ok(newest.ok_or_else(|| Unavailable::not_published("release in this range"))?.to_string())
}

impl Unavailable {
    pub(super) fn malformed(text: &str, what: &str) -> Self {
        Self::new(
            format!("{:?} is not a {what} that a registry can be asked for", excerpt(text)),
            "correct it in the manifest, or install the package into the project",
        )
    }

    pub(super) fn not_published(what: &str) -> Self {
        Self::new(
            format!("the registry has no {what}"),
            "configure the registry that publishes it, or install the package into the project",
        )
    }

    pub(super) fn offline() -> Self {
        Self::new(
            "it is in no cache, and offline mode forbids a download",
            "run once with the network, or install the package into the project",
        )
    }

    pub(super) fn mismatch(whose: &str) -> Self {
        Self::new(
            format!("the downloaded archive does not match {whose} hash"),
            "check that the registry is the one that the project installs from",
        )
    }
}
