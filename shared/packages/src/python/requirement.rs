//! One requirement, as PEP 508 and pip write it.
//!
//! Published metadata is full of ranges that a strict parser refuses, such as `>=3.4.*`, so the
//! range stays text here. Addresses are dropped, since they may hold credentials.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::inventory::{Origin, Version};
use regex::Regex;
use source::paths;

use super::marker::{self, Need};
use super::package;
use crate::lock;

static NAMED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[([^\]]*)\])?\s*(@.*|[(<>=!~][A-Za-z0-9<>=!~.,*+_()\s-]*)?$").ok()
});
const ARCHIVES: [&str; 6] = [".whl", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz", ".zip"];

#[derive(Clone, Debug)]
pub struct Requirement {
    /// Normalised. Empty for an address or a folder that gives none.
    pub name: String,
    pub extras: Vec<String>,
    pub range: String,
    pub marker: String,
    pub origin: Origin,
    /// The folder or archive of a local requirement.
    pub path: Option<String>,
    /// The dependant's extra that brings it in, where no marker says so.
    pub with_extra: Option<String>,
}

impl Requirement {
    pub fn new(name: &str, range: &str) -> Self {
        Self {
            name: normalise(name),
            extras: Vec::new(),
            range: range.chars().filter(|c| !c.is_whitespace() && !"()".contains(*c)).collect(),
            marker: String::new(),
            origin: Origin::Registry,
            path: None,
            with_extra: None,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (text, marker) = text.split_once(';').unwrap_or((text, ""));
        let text = text.trim();
        let named =
            NAMED.as_ref()?.captures(text).filter(|named| archive_stem(&named[1]).is_none());
        let mut requirement = match named {
            Some(named) => {
                let rest = named.get(3).map_or("", |rest| rest.as_str());
                let mut requirement = match rest.strip_prefix('@') {
                    Some(address) => Self::located(address.trim()),
                    None => Self::new("", rest),
                };
                requirement.name = normalise(&named[1]);
                requirement.extras =
                    named.get(2).map(|list| extras(list.as_str())).unwrap_or_default();
                requirement
            }
            None if text.starts_with('.')
                || text.contains(['/', '\\'])
                || archive_stem(text).is_some() =>
            {
                Self::located(text)
            }
            None => return None,
        };
        requirement.marker = marker.trim().to_owned();
        Some(requirement)
    }

    /// An address or a path, with what its `#egg=` or its file name says.
    pub fn located(address: &str) -> Self {
        let (address, fragment) = address.split_once('#').unwrap_or((address, ""));
        let (address, asked) = address
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['))
            .unwrap_or((address, ""));
        let egg = fragment.split('&').find_map(|part| part.strip_prefix("egg="));
        let archive = archive_stem(paths::file_name(address)).and_then(name_and_version);
        let mut requirement = match (egg, archive) {
            (Some(egg), _) if !egg.contains(['/', '#']) => {
                let name = name_and_version(egg).map_or(egg, |(name, _)| name);
                Self::parse(name).unwrap_or_else(|| Self::new("", ""))
            }
            (_, Some((name, version))) => Self::new(name, &format!("=={version}")),
            _ => Self::new("", ""),
        };
        requirement.extras.extend(extras(asked));
        requirement.origin = match address.split_once(':') {
            _ if ["git+", "git:", "git@", "hg+", "svn+", "bzr+"]
                .iter()
                .any(|vcs| address.starts_with(vcs)) =>
            {
                Origin::Git
            }
            Some((scheme, _)) if scheme != "file" && scheme.len() > 1 => Origin::Url,
            _ => Origin::Path,
        };
        if requirement.origin == Origin::Path {
            let path = address.trim_start_matches("file:").replace('\\', "/");
            let root = ["///${PROJECT_ROOT}/", "{root:uri}/"]
                .iter()
                .find_map(|root| path.strip_prefix(root));
            requirement.path = Some(root.unwrap_or(&path).to_owned());
        }
        requirement
    }

    /// The one version that it allows, if it is a pin.
    pub fn pin(&self) -> Option<&str> {
        let mut clauses = self.range.split(',').filter_map(|clause| clause.strip_prefix("=="));
        clauses
            .find(|version| !version.is_empty() && !version.contains('*'))
            .map(|version| version.trim_start_matches('='))
    }

    pub fn version(&self) -> Version {
        self.pin()
            .map_or_else(|| lock::unresolved(&self.range), |pin| Version::Resolved(pin.to_owned()))
    }

    pub fn is_for_obsolete_interpreters(&self) -> bool {
        !self.marker.contains("extra")
            && marker::need(&self.marker, &BTreeSet::new(), None) == Need::Never
    }

    /// The dependant's extra that it belongs to.
    pub fn extra(&self) -> Option<&str> {
        let in_marker = || self.marker.split_once("extra")?.1.split(['"', '\'']).nth(1);
        self.with_extra.as_deref().or_else(in_marker)
    }

    /// Whether it belongs to an extra such as `tests`.
    pub fn is_for_development(&self) -> bool {
        let extra = self.extra();
        extra.is_some_and(|extra| super::names::scope_of_name(extra) == domain::Scope::Development)
    }

    pub fn need(&self, asked: &BTreeSet<String>, python: Option<u64>) -> Need {
        match &self.with_extra {
            Some(extra) if !asked.contains(extra) => Need::Never,
            _ => marker::need(&self.marker, asked, python),
        }
    }
}

/// Names of packages and of extras are compared in this form.
pub fn normalise(name: &str) -> String {
    package(name).name().to_owned()
}

fn extras(list: &str) -> Vec<String> {
    list.split(',').map(normalise).filter(|extra| !extra.is_empty()).collect()
}

fn archive_stem(file_name: &str) -> Option<&str> {
    ARCHIVES.iter().find_map(|extension| file_name.strip_suffix(extension))
}

/// Splits `some-name-1.0-py3-none-any`.
fn name_and_version(stem: &str) -> Option<(&str, &str)> {
    stem.match_indices('-').find_map(|(at, _)| {
        let version = stem[at + 1..].split('-').next()?;
        (version.contains('.') && version.parse::<pep440_rs::Version>().is_ok())
            .then(|| (&stem[..at], version))
    })
}
