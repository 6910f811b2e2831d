use domain::PackageId;
use source::Tree;
use source::published::{Release, Releases, Unavailable, VersionRequest};

use super::{lines, read, tree};

/// One release of each package: its name, version and requirements.
const RELEASES: [(&str, &str, &[&str]); 5] = [
    ("web", "1.2", &["util>=1", "socks; extra == 'proxy'", "legacy; python_version < '3'"]),
    ("util", "1.5", &["leaf"]),
    ("leaf", "2.0", &[]),
    ("socks", "4.0", &["leaf"]),
    ("runner", "3.0", &["leaf"]),
];

struct Index;

impl Releases for Index {
    fn fetch(&self, package: &PackageId, _: &VersionRequest) -> Result<Release, Unavailable> {
        let found = RELEASES.iter().find(|(name, ..)| *name == package.name());
        let (name, version, requires) = found
            .ok_or(Unavailable { cause: "it is not published".into(), remedy: "lock it".into() })?;
        let metadata: String =
            requires.iter().map(|text| format!("Requires-Dist: {text}\n")).collect();
        let tree = Tree::from_files([(format!("{name}-{version}.dist-info/METADATA"), metadata)]);
        Ok(Release { version: (*version).to_owned(), tree })
    }
}

fn closed(requirements: &str, development: &str) -> Vec<String> {
    let files = [("requirements.txt", requirements), ("requirements-dev.txt", development)];
    let mut inventory = read(&files);
    assert!(crate::needs_closing(&inventory.projects[0]));
    crate::close(&mut inventory.projects[0], &tree(&files), &Index);
    lines(&inventory)
}

#[test]
fn pins_that_are_closed_under_their_metadata_are_complete() {
    assert_eq!(
        closed("web==1.2\nutil==1.5\nleaf==2.0", ""),
        ["leaf 2.0", "util 1.5 > leaf 2.0", "web 1.2 > util 1.5"]
    );
}

#[test]
fn one_pin_leaves_its_dependencies_open() {
    assert_eq!(
        closed("web==1.2", ""),
        [
            "leaf (any version)",
            "util (>=1) > leaf (any version)",
            "web 1.2 > util (>=1)",
            "! Unlocked requirements.txt"
        ]
    );
}

#[test]
fn an_extra_brings_its_packages() {
    let found = closed("web[proxy]==1.2\nutil==1.5\nleaf==2.0", "");
    assert!(found.contains(&"socks (any version) > leaf 2.0".to_owned()), "{found:?}");
}

#[test]
fn a_development_pin_ships_when_a_shipped_package_needs_it() {
    assert_eq!(
        closed("util==1.5", "leaf==2.0\nrunner==3.0"),
        ["leaf 2.0", "runner 3.0 dev > leaf 2.0", "util 1.5 > leaf 2.0"]
    );
}

#[test]
fn metadata_that_cannot_be_had_is_a_gap() {
    assert_eq!(closed("private==1.0", ""), ["private 1.0 > ?", "! Unlocked requirements.txt"]);
}
