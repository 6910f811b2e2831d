//! Projects with no lock file, against a small registry.

use std::sync::Arc;

use domain::inventory::Inventory;
use domain::{Ecosystem, PackageId};
use source::Tree;
use source::published::{
    Release, ReleaseDependency, ReleaseInfo, Releases, Unavailable, VersionRequest,
};

use super::{Sample, lines, read, tree};
use crate::installs::{self, KnownVersions};

/// Name, version, year, and each requirement as `name range`. `?` marks an optional one.
const RELEASES: [(&str, &str, u32, &[&str]); 9] = [
    ("web", "1.0.0", 2019, &["util >=1.0.0"]),
    ("web", "2.0.0", 2021, &["util >=2.0.0", "?extra >=1.0.0"]),
    ("web", "3.0.0-rc.1", 2024, &[]),
    ("util", "1.0.0", 2018, &[]),
    ("util", "1.5.0", 2019, &[]),
    ("util", "2.0.0", 2020, &[]),
    ("util", "3.0.0", 2023, &[]),
    ("old", "1.0.0", 2019, &["util <2.0.0"]),
    ("extra", "1.0.0", 2019, &[]),
];

struct Registry;

impl Releases for Registry {
    fn fetch(&self, package: &PackageId, request: &VersionRequest) -> Result<Release, Unavailable> {
        let VersionRequest::Exact { version, .. } = request else {
            panic!("{package} has no version")
        };
        let release = RELEASES.iter().find(|it| it.0 == package.name() && it.1 == version).unwrap();
        let needed = release.3.iter().filter(|it| !it.starts_with('?'));
        let metadata: String = needed.map(|it| format!("Requires-Dist: {it}\n")).collect();
        let tree = Tree::from_files([("a-1.dist-info/METADATA", metadata)]);
        Ok(Release { version: version.clone(), tree })
    }

    fn listing(&self, package: &PackageId) -> Result<Arc<[ReleaseInfo]>, Unavailable> {
        let required = |text: &&str| {
            let (name, range) = text.trim_start_matches('?').split_once(' ').unwrap();
            let is_optional = text.starts_with('?');
            ReleaseDependency {
                name: name.into(),
                range: range.into(),
                is_optional,
                ..Default::default()
            }
        };
        let own = RELEASES.iter().filter(|it| it.0 == package.name());
        let listed = own.map(|(_, version, year, needs)| ReleaseInfo {
            version: (*version).into(),
            day: Some(format!("{year}-01-01")),
            is_avoided: version.contains('-'),
            requires: needs.iter().map(required).collect(),
            python: if *year > 2022 { ">=3.9" } else { "" }.into(),
            ..Default::default()
        });
        Ok(listed.collect())
    }
}

/// For each install, its copies without their edges, and its gaps.
fn installed(files: &Sample, day: Option<&str>, known: &KnownVersions) -> Vec<String> {
    let project = &read(files).projects[0];
    assert!(installs::is_unlocked(project));
    let all = installs::resolve(project, &tree(files), &Registry, known, day.map(str::to_owned));
    let describe = |project| {
        let lines = lines(&Inventory { projects: vec![project], ..Default::default() });
        lines.iter().map(|it| it.split(" > ").next().unwrap()).collect::<Vec<_>>().join(", ")
    };
    all.into_iter().map(describe).collect()
}

fn python(requirements: &str, day: Option<&str>) -> Vec<String> {
    installed(&[("requirements.txt", requirements)], day, &KnownVersions::new())
}

#[test]
fn one_install_is_of_the_manifests_day_and_one_of_today() {
    assert_eq!(
        python("web", Some("2022-06-01")),
        ["util 2.0.0, web 2.0.0", "util 3.0.0, web 2.0.0"]
    );
    assert_eq!(python("web", Some("2025-01-01")), ["util 3.0.0, web 2.0.0"]);
}

#[test]
fn without_history_the_earlier_install_is_as_old_as_the_manifest_can_be() {
    assert_eq!(python("web>=1", None)[0], "util 1.5.0, web 1.0.0");
    assert_eq!(python("web", None)[0], "util 1.0.0, web 1.0.0");
}

#[test]
fn python_takes_a_choice_back_where_two_packages_conflict() {
    assert_eq!(python("web\nold==1.0.0", Some("2025-01-01")), ["old 1.0.0, util 1.5.0, web 1.0.0"]);
}

#[test]
fn a_release_must_run_on_the_projects_python() {
    let files = [("requirements.txt", "util"), (".python-version", "3.8.10\n")];
    assert_eq!(installed(&files, Some("2025-01-01"), &KnownVersions::new()), ["util 2.0.0"]);
}

#[test]
fn a_package_that_no_registry_has_stays_a_gap() {
    let manifest = r#"{"dependencies": {"private": "^1", "util": "^1"}}"#;
    assert_eq!(
        installed(&[("package.json", manifest)], Some("2025-01-01"), &KnownVersions::new()),
        ["private (^1), util 1.5.0, ! Unlocked package.json"]
    );
}

#[test]
fn npm_installs_a_second_copy_and_obeys_overrides() {
    let npm = |more: &str| {
        let manifest = format!(r#"{{"dependencies": {{"web": "^2", "old": "1.0.0"}}{more}}}"#);
        installed(&[("package.json", &manifest)], Some("2025-01-01"), &KnownVersions::new())
    };
    assert_eq!(npm(""), ["old 1.0.0, util 1.5.0, util 3.0.0, web 2.0.0"]);
    assert_eq!(npm(r#", "overrides": {"util": "2.0.0"}"#), ["old 1.0.0, util 2.0.0, web 2.0.0"]);
    let nested = npm(r#", "overrides": {"old": {"util": "2.0.0"}}"#);
    assert!(nested[0].ends_with("! Unlocked package.json"), "{nested:?}");
}

#[test]
fn cargo_installs_what_the_features_turn_on() {
    let cargo = |features: &str| {
        let manifest = format!(
            "[package]\nname = 'app'\n[dependencies]\nweb = {{ version = '2', features = [{features}] }}"
        );
        installed(&[("Cargo.toml", &manifest)], Some("2025-01-01"), &KnownVersions::new())
    };
    assert_eq!(cargo(""), ["util 3.0.0, web 2.0.0"]);
    assert_eq!(cargo("'extra'"), ["extra 1.0.0, util 3.0.0, web 2.0.0"]);
}

#[test]
fn an_sbom_or_an_environment_wins() {
    let known = [("web", "2.0.0"), ("util", "2.0.0")];
    let known =
        known.map(|(name, version)| (PackageId::new(Ecosystem::PyPI, name), version.into()));
    assert_eq!(
        installed(&[("requirements.txt", "web>=1")], None, &known.into()),
        ["util 2.0.0, web 2.0.0"]
    );

    let files = [
        ("requirements.txt", "web>=1"),
        (
            ".venv/lib/site-packages/web-1.0.0.dist-info/METADATA",
            "Name: web\nVersion: 1.0.0\nRequires-Dist: util\n",
        ),
        (".venv/lib/site-packages/util-1.0.0.dist-info/METADATA", "Name: util\nVersion: 1.0.0\n"),
    ];
    assert_eq!(installed(&files, None, &KnownVersions::new()), ["util 1.0.0, web 1.0.0"]);
}

#[test]
fn a_locked_crate_that_no_feature_turns_on_is_not_built_in() {
    let lock = "[[package]]\nname = 'app'\nversion = '1.0.0'\ndependencies = ['web']\n\
        [[package]]\nname = 'web'\nversion = '1.0.0'\nsource = 'registry+x'\ndependencies = ['extra']\n\
        [[package]]\nname = 'extra'\nversion = '1.0.0'\nsource = 'registry+x'";
    let web = "[package]\nname = 'web'\n[dependencies]\nextra = { version = '1', optional = true }\n\
        [features]\ndefault = ['std']\nstd = ['extra?/std']\nfull = ['dep:extra']\nstrong = ['extra/std']";
    let count = |declaration: &str, text: Option<&str>| {
        let manifest = format!("[package]\nname = 'app'\n{declaration}");
        let files = [("Cargo.toml", &*manifest), ("Cargo.lock", lock)];
        let text_of = |copy| text.filter(|_| copy == 0).map(str::to_owned);
        crate::crates_built_in(&tree(&files), &read(&files).projects[0], &[0, 1].into(), text_of)
            .len()
    };
    assert_eq!(count("[dependencies]\nweb = '1'", Some(web)), 1);
    assert_eq!(count("[dependencies]\nweb = '1'", None), 2);
    for declaration in [
        "[dependencies]\nweb = { version = '1', features = ['full'] }",
        "[dependencies]\nweb = { version = '1', features = ['strong'] }",
        "[dependencies]\nweb = '1'\n[features]\nmore = ['web/full']",
        "[dependencies]\nweb.workspace = true\n[workspace.dependencies]\nweb = { version = '1', features = ['full'] }",
    ] {
        assert_eq!(count(declaration, Some(web)), 2, "{declaration}");
    }
}
