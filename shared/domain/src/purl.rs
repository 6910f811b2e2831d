//! Package URLs: `pkg:type/namespace/name@version?qualifiers#subpath`.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::Ecosystem;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Each purl type with its ecosystem. An ecosystem's first entry is the one that is written.
const TYPES: [(&str, Ecosystem); 11] = [
    ("npm", Ecosystem::Npm),
    ("pypi", Ecosystem::PyPI),
    ("golang", Ecosystem::Go),
    ("cargo", Ecosystem::CratesIo),
    ("maven", Ecosystem::Maven),
    ("gradle", Ecosystem::Maven),
    ("gem", Ecosystem::RubyGems),
    ("composer", Ecosystem::Packagist),
    ("nuget", Ecosystem::NuGet),
    ("conan", Ecosystem::Conan),
    ("githubactions", Ecosystem::GitHubActions),
];

/// A purl of a supported ecosystem, percent-decoded and without its qualifiers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Purl {
    kind: &'static str,
    pub ecosystem: Ecosystem,
    /// As OSV writes it, such as `@scope/name` or `group:artifact`.
    pub name: String,
    /// Empty if the purl has none.
    pub version: String,
    /// Empty if the purl has none. It is not written.
    pub subpath: String,
}

/// The parts of a purl of any type, still percent-encoded.
pub struct Parts<'a> {
    pub kind: &'a str,
    /// The namespace and the name.
    pub path: &'a str,
    pub version: &'a str,
    pub subpath: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let (rest, subpath) = text.trim().split_once('#').unwrap_or((text.trim(), ""));
        let rest = rest.split('?').next()?;
        let (_, rest) =
            rest.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("pkg"))?;
        let (kind, rest) = rest.trim_matches('/').split_once('/')?;
        // Some tools leave the `@` of an npm scope unencoded.
        let (path, version) =
            rest.rsplit_once('@').filter(|(path, _)| !path.is_empty()).unwrap_or((rest, ""));
        Some(Self { kind, path, version, subpath })
    }
}

impl Purl {
    /// None for an unsupported ecosystem.
    pub fn new(ecosystem: &Ecosystem, name: &str, version: &str) -> Option<Self> {
        let (kind, ecosystem) = TYPES.into_iter().find(|(_, it)| it == ecosystem)?;
        let (name, version) = (name.to_owned(), version.to_owned());
        Some(Self { kind, ecosystem, name, version, subpath: String::new() })
    }

    /// None if the text is not a purl, or its ecosystem is unsupported.
    pub fn parse(text: &str) -> Option<Self> {
        let Parts { kind, path, version, subpath } = Parts::of(text)?;
        let (_, ecosystem) = TYPES.into_iter().find(|(it, _)| it.eq_ignore_ascii_case(kind))?;
        let name = match ecosystem {
            Ecosystem::Maven => decode(path).replacen('/', ":", 1),
            _ => decode(path),
        };
        let subpath = decode(subpath.trim_matches('/'));
        Some(Self { subpath, ..Self::new(&ecosystem, &name, &decode(version))? })
    }
}

impl fmt::Display for Purl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: Vec<String> = self.name.split(['/', ':']).map(encode).collect();
        write!(f, "pkg:{}/{}@{}", self.kind, path.join("/"), encode(&self.version))
    }
}

/// Percent-encodes one segment of a purl or a URN.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_supported_ecosystem_reads_back_what_it_writes() {
        for ecosystem in Ecosystem::NAMED {
            let name = if ecosystem == Ecosystem::Maven { "org.acme:kit" } else { "@Acme/kit" };
            let purl = Purl::new(&ecosystem, name, "1.0+build").unwrap();
            assert_eq!(Purl::parse(&purl.to_string()), Some(purl));
        }
    }
}
