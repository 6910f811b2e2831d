//! Which files of a past release are read.

use domain::Ecosystem;
use source::git::Entry;
use source::{archives, paths};

use crate::layout::{self, is_one_of};
use crate::outside_manifests::copied::is_copied;
use crate::{actions, python};

/// Development files are skipped. A file that could hide a package is kept even if unreadable, so
/// that it becomes a gap.
pub fn is_wanted(ecosystem: &Ecosystem, path: &str, entry: Entry) -> bool {
    let name = paths::file_name(path);
    let holds_packages = || {
        archives::is_archive(name)
            && archives::ecosystem(name).as_ref() == Some(ecosystem)
            && !name.ends_with("-wrapper.jar")
    };
    if *ecosystem == Ecosystem::GitHubActions {
        return actions::is_definition(path);
    }
    let is_listing = entry != Entry::File
        || lists_packages(ecosystem, path, name)
        || holds_packages()
        || brings_packages(ecosystem, path, name);
    is_listing && !layout::is_installed_path(path) && !layout::is_development_path(path)
}

/// Dockerfiles, pages, import maps, and files whose name or folder marks them as third-party.
fn brings_packages(ecosystem: &Ecosystem, path: &str, name: &str) -> bool {
    let is_recipe = ["Dockerfile", "Containerfile"].iter().any(|kind| name.contains(kind));
    let is_page = is_one_of(name, "libman.json deno.json import_map.json importmap.rb")
        || is_one_of(paths::extension(name), "html htm");
    match ecosystem {
        Ecosystem::Npm => is_recipe || is_page || is_copied(path),
        Ecosystem::PyPI => is_recipe || is_copied(path),
        _ => false,
    }
}

fn lists_packages(ecosystem: &Ecosystem, path: &str, name: &str) -> bool {
    let (names, extensions) = match ecosystem {
        Ecosystem::PyPI => {
            let may_be_included =
                is_one_of(paths::extension(name), "txt in pip") && path.contains("constraint");
            return may_be_included
                || python::formats::recognise(path).is_some()
                || python::metadata::folder_of(path).is_some();
        }
        Ecosystem::Npm => (
            "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml \
             pnpm-workspace.yaml bun.lock bun.lockb deno.lock bower.json",
            "",
        ),
        Ecosystem::Go => {
            ("go.mod go.sum go.work modules.txt gopkg.lock glide.lock godeps.json", "")
        }
        Ecosystem::CratesIo => ("cargo.toml cargo.lock", ""),
        Ecosystem::Maven => (
            "pom.xml ivy.xml gradle.properties deps.edn project.clj maven_install.json",
            ".gradle .gradle.kts .lockfile .versions.toml .sbt",
        ),
        Ecosystem::RubyGems => ("gemfile gemfile.lock gems.rb gems.locked", ".gemspec"),
        Ecosystem::Packagist => ("composer.json composer.lock", ""),
        Ecosystem::NuGet => (
            "packages.config paket.lock paket.dependencies",
            ".lock.json .deps.json .csproj .fsproj .vbproj .props .targets",
        ),
        Ecosystem::Conan => ("conanfile.txt conanfile.py conan.lock", ""),
        Ecosystem::GitHubActions | Ecosystem::Other(_) => ("", ""),
    };
    let ends_with = |end: &str| {
        name.get(name.len().saturating_sub(end.len())..)
            .is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    names.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name))
        || extensions.split_ascii_whitespace().any(ends_with)
}

/// Whether the file's folder is a project that can be read without the folders above it. Maven,
/// Gradle and NuGet projects inherit from above.
pub fn starts_a_project(ecosystem: &Ecosystem, path: &str) -> bool {
    let name = paths::file_name(path);
    !matches!(ecosystem, Ecosystem::Maven | Ecosystem::NuGet)
        && (name.ends_with(".lock")
            || is_one_of(name, "go.mod package-lock.json npm-shrinkwrap.json pnpm-lock.yaml"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs the shared data"]
    fn shared_data_every_lock_format_is_read_in_past_releases() {
        let data = std::path::PathBuf::from(std::env::var_os("AGENTYZER_TEST_DATA").unwrap());
        let entries = |dir: &std::path::Path| {
            dir.read_dir().into_iter().flatten().map(|it| it.unwrap().path())
        };
        let mut checked = 0;
        for case in entries(&data.join("lockfiles")).flat_map(|format| entries(&format)) {
            let expected = std::fs::read(case.join("expected.json")).unwrap();
            let expected: serde_json::Value = serde_json::from_slice(&expected).unwrap();
            let Some(ecosystem) = expected[0]["ecosystem"].as_str().map(Ecosystem::from_name)
            else {
                continue;
            };
            for file in entries(&case).filter(|file| !file.ends_with("expected.json")) {
                let name = file.file_name().unwrap().to_str().unwrap();
                assert!(is_wanted(&ecosystem, name, Entry::File), "{}", file.display());
                checked += 1;
            }
        }
        assert!(checked > 0);
    }
}
