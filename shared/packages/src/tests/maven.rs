use domain::Ecosystem::Maven;
use domain::GapKind::{Unlocked, UnsupportedFormat};
use domain::PackageId;
use source::published::{Release, Releases, Unavailable, VersionRequest};

use super::{check, lines, look_for, read, tree};

/// `id` is `artifact:version`, in the group `g`.
fn coordinates(id: &str) -> String {
    let (artifact, version) = id.split_once(':').unwrap_or((id, ""));
    format!("<groupId>g</groupId><artifactId>{artifact}</artifactId><version>{version}</version>")
}

/// Each is an id, and after a space any further elements.
fn needs(all: &[&str]) -> String {
    let one = |text: &&str| {
        let (id, more) = text.split_once(' ').unwrap_or((text, ""));
        format!("<dependency>{}{more}</dependency>\n", coordinates(id))
    };
    format!("<dependencies>\n{}</dependencies>", all.iter().map(one).collect::<String>())
}

fn manages(all: &[&str]) -> String {
    format!("<dependencyManagement>{}</dependencyManagement>", needs(all))
}

fn parent(id: &str) -> String {
    format!("<parent>{}</parent>", coordinates(id))
}

fn pom(id: &str, parts: &[&str]) -> String {
    format!("<?xml version=\"1.0\"?>\n<project>{}\n{}</project>", coordinates(id), parts.join("\n"))
}

pub fn sample() -> String {
    let managed = manages(&["util:${v} <scope>test</scope>", "app:1 <scope>import</scope>"]);
    pom(
        "app:1",
        &[
            &parent("base:1"),
            "<properties><v>${project.version}.5</v></properties>",
            &managed,
            &needs(&["web:[1,2)", "util"]),
        ],
    )
}

struct Central;

impl Releases for Central {
    fn fetch(&self, _: &PackageId, _: &VersionRequest) -> Result<Release, Unavailable> {
        unreachable!("only POMs are needed")
    }

    fn pom(&self, package: &PackageId, version: &str) -> Result<String, Unavailable> {
        let id = format!("{}:{version}", package.name().trim_start_matches("g:"));
        let body = match id.as_str() {
            "web:1" => needs(&[
                "util:1",
                "extra:1 <optional>true</optional>",
                "runner:1 <scope>test</scope>",
            ]),
            "util:1" | "util:2" | "runner:1" => needs(&["leaf:1"]),
            "leaf:1" | "leaf:2" => String::new(),
            "old:1" => format!(
                "<distributionManagement><relocation>{}</relocation></distributionManagement>",
                coordinates("leaf")
            ),
            "leaf:0" => format!(
                "<distributionManagement><relocation>{}</relocation></distributionManagement>",
                coordinates("leaf:1")
            ),
            "base:1" => format!(
                "<properties><leaf>1</leaf></properties>{}",
                manages(&["web:1", "leaf:${leaf}"])
            ),
            _ => {
                return Err(Unavailable {
                    cause: "it is not published".into(),
                    remedy: String::new(),
                });
            }
        };
        Ok(pom(&id, &[&body]))
    }
}

fn closed(parts: &[&str]) -> Vec<String> {
    let text = pom("app:1", parts);
    let files = [("pom.xml", text.as_str())];
    let mut inventory = read(&files);
    crate::close(&mut inventory.projects[0], &tree(&files), &Central);
    lines(&inventory)
}

#[test]
fn modules_inherit_properties_dependencies_and_managed_versions() {
    let managed =
        manages(&["util:${v}", "unused:1", "bill:1 <type>pom</type><scope>import</scope>"]);
    let root = pom(
        "root:1",
        &[
            "<properties><v>1.0</v></properties>",
            &managed,
            &needs(&["runner:3 <scope>test</scope>"]),
        ],
    );
    let bill = pom("bill:1", &[&manages(&["util:9", "web:1.2"])]);
    let api =
        pom("api", &[&parent("root:1"), "<properties><v>1.5</v></properties>", &needs(&["util"])]);
    let app = pom("app", &[&parent("root:1"), &needs(&["api:${project.version}", "web"])]);
    check(
        &[
            ("pom.xml", &root),
            ("bill/pom.xml", &bill),
            ("api/pom.xml", &api),
            ("app/pom.xml", &app),
        ],
        // In `app`, the parent's managed version overrides the one that `api` asks for.
        &[
            "g:runner 3 dev > ?",
            "g:util 1.0 > ?",
            "g:util 1.5 > ?",
            "g:web 1.2 > ?",
            "! Unlocked api/pom.xml",
            "! Unlocked pom.xml dev",
        ],
    );
}

#[test]
fn a_version_that_cannot_be_found_is_unresolved_and_the_gap_names_what_is_missing() {
    let text =
        pom("app:1", &[&parent("base:1"), &needs(&["web", "util:${nowhere}", "leaf:[1,2)"])]);
    let inventory = read(&[("pom.xml", &text)]);
    assert_eq!(
        lines(&inventory)[..3],
        ["g:leaf ([1,2)) > ?", "g:util (${nowhere}) > ?", "g:web (any version) > ?"]
    );
    assert!(inventory.projects[0].gaps[0].gap.cause.contains("g:base:1"));
}

#[test]
fn every_profile_may_be_the_one_that_ships() {
    let profile = format!(
        "<profiles><profile><id>old</id><properties><v>1</v></properties>{}</profile></profiles>",
        needs(&["web:1"])
    );
    let text =
        pom("app:1", &["<properties><v>2</v></properties>", &needs(&["util:${v}"]), &profile]);
    check(
        &[("pom.xml", &text)],
        &["g:util 1 > ?", "g:util 2 > ?", "g:web 1 > ?", "! Unlocked pom.xml"],
    );
}

#[test]
fn published_poms_complete_the_list_and_the_nearest_version_wins() {
    assert_eq!(
        closed(&[&needs(&["web:1", "util:2"])]),
        ["g:leaf 1", "g:util 2 > g:leaf 1", "g:web 1 > g:util 2"]
    );
    assert_eq!(
        closed(&[&needs(&["runner:1 <scope>test</scope>"])]),
        ["g:leaf 1 dev", "g:runner 1 dev > g:leaf 1"]
    );
    assert_eq!(closed(&[&needs(&["leaf:0"])]), ["g:leaf 0 > g:leaf 1", "g:leaf 1"]);
    assert_eq!(closed(&[&needs(&["old:1"])]), ["g:leaf 1", "g:old 1 > g:leaf 1"]);
    assert_eq!(closed(&[&needs(&["private:1"])]), ["g:private 1 > ?", "! Unlocked pom.xml"]);
}

#[test]
fn exclusions_and_a_published_parent_reach_transitive_dependencies() {
    let excluding =
        format!("web:1 <exclusions><exclusion>{}</exclusion></exclusions>", coordinates("leaf"));
    assert_eq!(closed(&[&needs(&[&excluding])]), ["g:util 1", "g:web 1 > g:util 1"]);
    assert_eq!(
        closed(&[&parent("base:1"), "<properties><leaf>2</leaf></properties>", &needs(&["web"])]),
        ["g:leaf 2", "g:util 1 > g:leaf 2", "g:web 1 > g:util 1"]
    );
}

#[test]
fn a_declared_version_is_the_only_one_in_its_module_alone() {
    let (a, b) = (pom("a:1", &[&needs(&["web:1"])]), pom("b:1", &[&needs(&["util:1"])]));
    assert_eq!(look_for(&[("pom.xml", &a)], Maven, "g:web"), (vec!["1".into()], vec![]));
    assert_eq!(look_for(&[("pom.xml", &a), ("b/pom.xml", &b)], Maven, "g:web").1, [Unlocked]);
}

#[test]
fn jars_are_a_gap_unless_the_build_made_them() {
    let text = pom("app:1", &[]);
    let with = |jar| look_for(&[("pom.xml", &text), (jar, "")], Maven, "g:web").1;
    assert_eq!(with("lib/web-1.jar"), [UnsupportedFormat]);
    assert_eq!(with("target/app-1.jar"), []);
    assert_eq!(with(".mvn/wrapper/maven-wrapper.jar"), []);
}

#[test]
fn circles_and_broken_files_are_gaps() {
    check(&[("pom.xml", "<project><dependencies>")], &["! UnreadableFile pom.xml"]);
    check(&[("pom.xml", &"<project>".repeat(100_000))], &["! UnreadableFile pom.xml"]);
    check(&[("pom.xml", &pom("app:1", &[&parent("app:1")]))], &["! Unlocked pom.xml"]);
    let text = pom("app:1", &["<properties><v>${v}${v}</v></properties>", &needs(&["web:${v}"])]);
    assert_eq!(read(&[("pom.xml", &text)]).projects[0].copies[0].version.resolved(), None);
    assert_eq!(lines(&read(&[("pom.xml", &sample())]))[0], "g:util 1.5 dev > ?");
}

#[test]
fn a_demo_module_ships_when_it_is_the_only_one() {
    let (root, demo) = (pom("root:1", &[]), pom("demo:1", &[&needs(&["web:1"])]));
    let files = [
        ("pom.xml", root.as_str()),
        ("demo/pom.xml", &demo),
        ("core/pom.xml", &pom("core:1", &[])),
    ];
    check(&files[..2], &["g:web 1 > ?", "! Unlocked demo/pom.xml"]);
    check(&files, &["g:web 1 dev > ?", "! Unlocked demo/pom.xml dev"]);
}

#[test]
fn a_module_that_is_not_in_the_tree_is_a_gap() {
    let root = pom("root:1", &["<modules><module>core</module></modules>"]);
    check(&[("pom.xml", &root)], &["! SourceUnavailable pom.xml"]);
    check(&[("pom.xml", &root), ("core/pom.xml", &pom("core:1", &[]))], &[]);
}

fn by_gradle(script: &str) -> Vec<String> {
    let files = [("build.gradle", script)];
    let mut inventory = read(&files);
    assert!(crate::needs_closing(&inventory.projects[0]));
    crate::close(&mut inventory.projects[0], &tree(&files), &Central);
    lines(&inventory)
}

#[test]
fn gradle_takes_the_highest_version_that_shipped_code_asks_for() {
    let script = "dependencies {\nimplementation 'g:util:1'\nimplementation 'g:leaf:2'\n}";
    assert_eq!(by_gradle(script), ["g:leaf 2", "g:util 1 > g:leaf 2"]);
    let script = "dependencies {\nimplementation 'g:web:1'\nimplementation 'g:util:0'\ntestImplementation 'g:leaf:2'\n}";
    assert_eq!(by_gradle(script), ["g:leaf 1", "g:util 1 > g:leaf 1", "g:web 1 > g:util 1"]);
}

#[test]
fn gradle_obeys_bills_of_materials_and_exclusions() {
    let script =
        "dependencies {\napi platform('g:base:1')\napi('g:web') {\nexclude module: 'leaf'\n}\n}";
    assert_eq!(by_gradle(script), ["g:util 1", "g:web 1 > g:util 1"]);
    let script = "ext['leaf'] = '2'\ndependencyManagement {\nimports {\nmavenBom 'g:base:1'\n}\n}\ndependencies {\napi 'g:util:1'\n}";
    assert_eq!(by_gradle(script), ["g:leaf 2", "g:util 1 > g:leaf 2"]);
}

#[test]
fn what_a_gradle_script_computes_is_a_gap() {
    for more in [
        "dependencies {\napi computed()\n}",
        "configurations.all {\nresolutionStrategy.force 'g:leaf:2'\n}",
    ] {
        let found = by_gradle(&format!("dependencies {{\napi 'g:leaf:1'\n}}\n{more}"));
        assert_eq!(found, ["g:leaf 1", "! Unlocked build.gradle:5"], "{more}");
    }
}
