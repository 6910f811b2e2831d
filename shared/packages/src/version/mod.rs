//! The order of versions, by each ecosystem's own rules.

mod composer;
mod conan;
mod npm;
mod pypi;
mod range;
mod rubygems;
mod semver;

use std::cmp::Ordering;

use domain::Ecosystem;
use domain::version::{maven, number};

pub use self::semver::compare as compare_semver;

/// None when either is not a version of that ecosystem, or its order is not known.
pub fn compare(ecosystem: &Ecosystem, a: &str, b: &str) -> Option<Ordering> {
    match ecosystem {
        Ecosystem::Npm => npm::compare(a, b),
        Ecosystem::PyPI => pypi::compare(a, b),
        Ecosystem::Go | Ecosystem::CratesIo | Ecosystem::GitHubActions => compare_semver(a, b),
        Ecosystem::NuGet => compare_semver(&a.to_ascii_lowercase(), &b.to_ascii_lowercase()),
        Ecosystem::Maven => maven::compare(a, b),
        Ecosystem::RubyGems => rubygems::compare(a, b),
        Ecosystem::Packagist => composer::compare(a, b),
        Ecosystem::Conan => conan::compare(a, b),
        Ecosystem::Other(_) => None,
    }
}

/// Whether a declared range admits a version. None when either cannot be parsed.
pub fn allows(ecosystem: &Ecosystem, range: &str, version: &str) -> Option<bool> {
    match ecosystem {
        Ecosystem::Npm => npm::allows(range, version),
        Ecosystem::PyPI => pypi::allows(range, version),
        Ecosystem::GitHubActions | Ecosystem::Other(_) => None,
        _ if range.trim().is_empty() => Some(true),
        Ecosystem::CratesIo => {
            Some(::semver::VersionReq::parse(range).ok()?.matches(&version.parse().ok()?))
        }
        Ecosystem::Maven | Ecosystem::NuGet => {
            range::in_intervals(ecosystem, range.trim(), version)
        }
        // Conan's `~` means something else, and it has options such as `include_prerelease`.
        Ecosystem::Conan if range.contains('~') => None,
        _ => range::in_comparisons(ecosystem, range, version),
    }
}

pub(crate) fn is_version(ecosystem: &Ecosystem, text: &str) -> bool {
    compare(ecosystem, text, text).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(ecosystem: &Ecosystem, versions: &[&str]) {
        for (i, a) in versions.iter().enumerate() {
            for (j, b) in versions.iter().enumerate() {
                assert_eq!(compare(ecosystem, a, b), Some(i.cmp(&j)), "{a} against {b}");
            }
        }
    }

    #[test]
    fn each_ecosystem_has_its_own_order() {
        let npm = ["0", "1.0.0-2", "1.0.0-11", "1.0.0-a", "1.0.0-a.1", "1.0.0b", "v1.0.0", "1.10"];
        assert_ascending(&Ecosystem::Npm, &npm);
        let pypi = ["0", "24.7.0.dev1", "24.7.0rc1", "24.7", "24.7+cpu", "24.7.0-1", "1!0.1"];
        assert_ascending(&Ecosystem::PyPI, &pypi);
        for (ecosystem, versions) in [
            (Ecosystem::Go, "v0.0.0-20200101000000-abc v0.3.7 0.3.8 v2.0.0+incompatible"),
            (
                Ecosystem::Maven,
                "1-a1 1-beta-2 1-M1 1-cr1 1-SNAPSHOT 1.Final 1-sp 1-jre 1-1 1.0.1 1.10",
            ),
            (Ecosystem::RubyGems, "1.0.a 1.b2 1.0.0.b10 1.0.0-1 1.0.0.rc1 1 1.0.0.1 1.10"),
            (Ecosystem::Packagist, "1.0-dev 1.0a1 1.0.0-beta2 v1.0-RC1 1.0.0 1.0-p1 1.0.0.1"),
            (Ecosystem::NuGet, "1.0.0-alpha 1.0.0-BETA 1.0 1.0.0.1 1.10"),
            (Ecosystem::Conan, "1.1.1-pre 1.1.1 1.1.1a 1.1.1q 1.1.10 3"),
        ] {
            let versions: Vec<&str> = versions.split(' ').collect();
            assert_ascending(&ecosystem, &versions);
        }
        assert_eq!(compare_semver("1.2.3+a", " v1.2.3+b"), Some(Ordering::Equal));
    }

    #[test]
    fn what_is_not_a_version_has_no_order() {
        for text in
            ["", "latest", "1.x", "^1.0.0", "1.0.0-", "7e6c189879", "1.0.0-a..b", "1.2.3 - 2"]
        {
            assert_eq!(compare(&Ecosystem::Npm, text, "1.0.0"), None, "{text}");
        }
        assert_eq!(compare(&Ecosystem::PyPI, "2004d", "1.0"), None);
        for (ecosystem, text) in [
            (Ecosystem::Maven, "${version}"),
            (Ecosystem::Maven, "[1,2)"),
            (Ecosystem::Maven, "1.+"),
            (Ecosystem::Packagist, "dev-main"),
            (Ecosystem::Packagist, "2.x-dev"),
            (Ecosystem::RubyGems, "~> 1.0"),
            (Ecosystem::NuGet, "1.*"),
            (Ecosystem::Conan, "cci.20210118"),
            (Ecosystem::from_name("Hex"), "2.0.0"),
        ] {
            assert_eq!(compare(&ecosystem, text, "1.0"), None, "{text}");
        }
    }

    #[test]
    fn ranges_admit_versions() {
        assert_eq!(allows(&Ecosystem::Npm, "^4.17.0", "4.17.20"), Some(true));
        assert_eq!(allows(&Ecosystem::Npm, "^3", "4.17.20"), Some(false));
        assert_eq!(allows(&Ecosystem::Npm, "", "4.0.0-rc.1"), Some(true));
        assert_eq!(allows(&Ecosystem::Npm, "latest", "4.17.20"), None);
        assert_eq!(allows(&Ecosystem::PyPI, ">=2,!=2.1", "2.1.0"), Some(false));
        assert_eq!(allows(&Ecosystem::PyPI, "", "2.1.0"), Some(true));
        for (ecosystem, range, inside, outside) in [
            (Ecosystem::CratesIo, "0.4", "0.4.9", "0.5.0"),
            (Ecosystem::Go, ">=1.21", "1.21.4", "1.20.9"),
            (Ecosystem::Maven, "(,1.0],[1.2,2)", "1.0", "2.0"),
            (Ecosystem::NuGet, "(1.0,)", "1.0.1", "1.0.0"),
            (Ecosystem::RubyGems, "~> 2.2, >= 2.2.3", "2.9", "3.0"),
            (Ecosystem::RubyGems, "~> 2.2.0", "2.2.9", "2.3"),
            (Ecosystem::Packagist, "^0.3 || 2.1.*", "v2.1.7", "0.4.0"),
            (Ecosystem::Conan, ">=1.2 <2", "1.3", "2.0"),
        ] {
            assert_eq!(allows(&ecosystem, range, inside), Some(true), "{range}");
            assert_eq!(allows(&ecosystem, range, outside), Some(false), "{range}");
        }
    }
}
