//! How npm, Yarn and pnpm write a dependency's requested version and its origin.

use domain::inventory::{Origin, Version};

use crate::lock;

/// A dependency's value in a manifest, taken apart.
pub struct Spec<'a> {
    /// The package's own name, which differs from the key for an alias.
    pub name: &'a str,
    /// Empty unless it comes from a registry.
    pub range: &'a str,
    pub origin: Origin,
    /// The folder or archive of a local dependency; empty for a workspace's member.
    pub path: &'a str,
}

impl<'a> Spec<'a> {
    pub fn parse(key: &'a str, value: &'a str) -> Self {
        let value = value.trim();
        let registry = |name, range| Self { name, range, origin: Origin::Registry, path: "" };
        let elsewhere = |origin, path| Self { name: key, range: "", origin, path };
        match value.split_once(':') {
            Some(("npm", rest)) => match split_name(rest) {
                (name, Some(range)) => registry(name, range),
                _ if rest.is_empty() || rest.parse::<nodejs_semver::Range>().is_ok() => {
                    registry(key, rest)
                }
                _ => registry(rest, ""),
            },
            Some(("catalog" | "patch" | "jsr", _)) => registry(key, ""),
            Some(("workspace", _)) => elsewhere(Origin::Path, ""),
            Some(("file" | "link" | "portal", path)) => elsewhere(Origin::Path, path),
            Some(("http" | "https", _)) if !is_git(value) => elsewhere(Origin::Url, ""),
            Some(_) => elsewhere(Origin::Git, ""),
            None if ["./", "../", "/", "~/"].iter().any(|start| value.starts_with(start)) => {
                elsewhere(Origin::Path, value)
            }
            None if value.contains('/') => elsewhere(Origin::Git, ""),
            None => registry(key, value),
        }
    }

    /// The version that the declaration alone gives.
    pub fn version(&self) -> Version {
        exact(self.range).map_or_else(|| lock::unresolved(self.range), Version::Resolved)
    }
}

/// Splits `name@rest`, where the name may start with `@`.
pub fn split_name(text: &str) -> (&str, Option<&str>) {
    match text.match_indices('@').find(|&(at, _)| at > 0) {
        Some((at, _)) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

/// A lock's `version` field, which holds an address for some origins.
pub fn locked_version(text: &str) -> Version {
    lock::version(&domain::Ecosystem::Npm, text)
}

/// The origin of a copy that was fetched from this address. Registries have any host, so they
/// are told by the shape of their paths.
pub fn origin(address: &str) -> Origin {
    match Spec::parse("", address).origin {
        Origin::Url if address.contains("/-/") && !address.contains("/-/archive/") => {
            Origin::Registry
        }
        Origin::Url if address.contains("/download/") && !address.contains("/releases/") => {
            Origin::Registry
        }
        origin => origin,
    }
}

pub fn hashes(integrity: &str) -> Vec<String> {
    integrity.split_whitespace().map(str::to_owned).collect()
}

fn exact(range: &str) -> Option<String> {
    let version = range.trim_start_matches(['=', 'v', ' ']);
    semver::Version::parse(version).is_ok().then(|| version.to_owned())
}

fn is_git(address: &str) -> bool {
    address.ends_with(".git")
        || [".git#", "://codeload.", "#commit="].iter().any(|sign| address.contains(sign))
}
