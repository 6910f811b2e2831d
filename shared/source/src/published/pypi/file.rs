//! The files that an index offers for a package, and which one to read.

use std::collections::{BTreeMap, BTreeSet};

use domain::{Ecosystem, PackageId};
use pep440_rs::{Version, VersionSpecifiers};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::paths;
use crate::published::ReleaseInfo;
use crate::published::archive::MAX_ARCHIVE_BYTES;
use crate::published::digest::Hashes;
use crate::published::registry::is_plain;

const SDIST_SUFFIXES: [&str; 4] = [".tar.gz", ".tgz", ".zip", ".tar.bz2"];
const MAX_NAME_LENGTH: usize = 512;

#[derive(Clone)]
pub(super) struct IndexFile {
    pub url: Url,
    pub version: Version,
    /// None for a source distribution.
    pub wheel: Option<Tags>,
    pub hashes: Hashes,
    pub size: Option<u64>,
    pub yanked: bool,
    pub day: Option<String>,
    /// The versions of Python that it runs on.
    pub python: String,
}

/// Each is the last of the alternatives that a wheel's name gives.
#[derive(Clone)]
pub(super) struct Tags {
    pub python: String,
    pub abi: String,
    pub platform: String,
}

impl IndexFile {
    /// None unless the link is to a wheel or a source distribution of this package.
    pub fn from_link(package: &str, url: Url) -> Option<Self> {
        let name = percent_decode_str(paths::file_name(url.path())).decode_utf8().ok()?;
        (name.len() <= MAX_NAME_LENGTH).then_some(())?;
        let is_package = |name: &str| PackageId::new(Ecosystem::PyPI, name).name() == package;
        let (version, wheel) = if let Some(stem) = name.strip_suffix(".whl") {
            let parts: Vec<&str> = stem.split('-').collect();
            let [name, version, .., python, abi, platform] = parts[..] else { return None };
            let last = |tags: &str| {
                tags.rsplit('.').next().filter(|tag| is_plain(tag, "_")).map(str::to_owned)
            };
            let tags = Tags { python: last(python)?, abi: last(abi)?, platform: last(platform)? };
            (is_package(name).then(|| version.replace('_', "-"))?, Some(tags))
        } else {
            let stem = SDIST_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))?;
            let (dash, _) = stem.match_indices('-').find(|(dash, _)| is_package(&stem[..*dash]))?;
            (stem[dash + 1..].to_owned(), None)
        };
        let (version, hashes) = (version.parse().ok()?, Hashes::parse(url.fragment()));
        Some(Self {
            url,
            version,
            wheel,
            hashes,
            size: None,
            yanked: false,
            day: None,
            python: String::new(),
        })
    }

    /// Any wheel has the Python source. A fixed order keeps two releases comparable.
    fn preference(&self) -> impl Ord {
        self.wheel.as_ref().map(|tags| {
            let is_python3 = tags.python.trim_start_matches(char::is_alphabetic).starts_with('3');
            let systems = ["win", "macosx", "linux", "manylinux", "any"];
            let system = systems.iter().rposition(|system| tags.platform.contains(system));
            let is_common = tags.platform.ends_with("x86_64") || tags.platform.ends_with("amd64");
            (is_python3, system, is_common, tags.python.starts_with("cp"), tags.python.len())
        })
    }
}

/// The best file of a release: one that the lock file lists, then a wheel.
pub(super) fn choose<'a>(
    files: &'a [IndexFile],
    version: &Version,
    locked: &Hashes,
) -> Option<&'a IndexFile> {
    files.iter().filter(|file| file.version == *version).max_by_key(|file| {
        let fits = file.size.is_none_or(|size| size <= MAX_ARCHIVE_BYTES);
        (file.hashes.intersects(locked), fits, file.preference())
    })
}

/// The highest final release in a range, or failing that the highest pre-release.
pub(super) fn newest<'a>(files: &'a [IndexFile], range: &VersionSpecifiers) -> Option<&'a Version> {
    // A yanked release is used, unless it is newer than every release that is not yanked.
    let last_live = files.iter().filter(|file| !file.yanked).map(|file| &file.version).max();
    let versions: BTreeSet<&Version> = files.iter().map(|file| &file.version).collect();
    let in_range = versions.into_iter().filter(|version| range.contains(version));
    in_range.max_by_key(|version| (Some(*version) <= last_live, !version.any_prerelease()))
}

/// A release dates from its first file, and is yanked if all of them are.
pub(super) fn releases(files: &[IndexFile]) -> Vec<ReleaseInfo> {
    let mut by_version: BTreeMap<&Version, Vec<&IndexFile>> = BTreeMap::new();
    files.iter().for_each(|file| by_version.entry(&file.version).or_default().push(file));
    let release = |(version, files): (&Version, Vec<&IndexFile>)| ReleaseInfo {
        version: version.to_string(),
        day: files.iter().filter_map(|file| file.day.clone()).min(),
        is_avoided: version.any_prerelease() || files.iter().all(|file| file.yanked),
        python: files[0].python.clone(),
        sha256: files.iter().flat_map(|file| file.hashes.sha256()).collect(),
        ..ReleaseInfo::default()
    };
    by_version.into_iter().map(release).collect()
}
