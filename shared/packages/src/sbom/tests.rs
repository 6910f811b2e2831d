use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;
use crate::graph::chains;

const CYCLONEDX: &str = r#"{"bomFormat": "CycloneDX",
  "metadata": {"component": {"bom-ref": "app", "purl": "pkg:npm/app@1.0.0"}},
  "components": [
    {"bom-ref": "w", "purl": "pkg:npm/%40acme/web@2.0.0?arch=x", "components": [
      {"bom-ref": "t", "purl": "pkg:npm/tpl", "version": "1.1.0", "scope": null}]},
    {"bom-ref": "l", "purl": "pkg:npm/lint@3.0.0", "scope": "excluded"},
    {"type": "library", "name": "zip", "version": "1.3"}],
  "dependencies": [{"ref": "app", "dependsOn": ["w", "l"]}, {"ref": "w", "dependsOn": ["t", "gone"]}]}"#;

const CYCLONEDX_XML: &str = r#"<?xml version="1.0"?>
<bom xmlns="http://cyclonedx.org/schema/bom/1.5">
  <metadata><component bom-ref="app"><purl>pkg:npm/app@1.0.0</purl></component></metadata>
  <components>
    <component bom-ref="w"><purl>pkg:npm/@acme/web@2.0.0?a=1&amp;b=2</purl><components>
      <component bom-ref="t"><version>1.1.0</version><purl> pkg:npm/tpl </purl></component>
    </components></component>
    <component bom-ref="l"><scope>excluded</scope><purl>pkg:npm/lint@3.0.0</purl></component>
    <component type="library"><name>zip</name><version>1.3</version></component>
  </components>
  <dependencies><dependency ref="app">
    <dependency ref="w"><dependency ref="t"/></dependency><dependency ref="l"/>
  </dependency></dependencies>
</bom>"#;

const SPDX: &str = r#"{"spdxVersion": "SPDX-2.3",
  "packages": [
    {"SPDXID": "app", "name": "app"},
    {"SPDXID": "w", "externalRefs": [{"referenceType": "purl", "referenceLocator": "pkg:npm/%40acme/web@2.0.0"}]},
    {"SPDXID": "t", "externalRefs": [{"referenceType": "purl", "referenceLocator": "pkg:npm/tpl@1.1.0"}]},
    {"SPDXID": "l", "externalRefs": [{"referenceType": "purl", "referenceLocator": "pkg:npm/lint@3.0.0"}]},
    {"SPDXID": "z", "name": "zip", "versionInfo": "1.3"}],
  "relationships": [
    {"spdxElementId": "app", "relationshipType": "DEPENDS_ON", "relatedSpdxElement": "w"},
    {"spdxElementId": "t", "relationshipType": "DEPENDENCY_OF", "relatedSpdxElement": "w"},
    {"spdxElementId": "l", "relationshipType": "DEV_DEPENDENCY_OF", "relatedSpdxElement": "app"}]}"#;

#[test]
fn each_format_gives_the_same_graph_however_it_was_saved() {
    for text in [CYCLONEDX, CYCLONEDX_XML, SPDX] {
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
            let sbom = Sbom::parse("bom", bytes).unwrap();
            let [project] = &sbom.projects()[..] else { panic!("one ecosystem") };
            let labels: Vec<String> = project.copies.iter().map(Installed::label).collect();
            assert_eq!(labels, ["@acme/web 2.0.0", "tpl 1.1.0", "lint 3.0.0"]);
            assert_eq!(chains(project, 1, 5), [[0, 1]]);
            assert_eq!(project.copies[2].scope, Scope::Development);
            assert_eq!(sbom.unidentified(), [["zip 1.3"]]);
        }
    }
}

#[test]
fn what_is_no_sbom_is_refused_with_the_cause() {
    for (text, cause) in [
        ("{}", "neither `bomFormat`"),
        ("", "not valid JSON"),
        (&CYCLONEDX[..90], "not valid JSON"),
        (&CYCLONEDX_XML[..200], "not valid XML"),
        ("<project/>", "root element"),
    ] {
        let gap = Sbom::parse("bom", text.as_bytes()).unwrap_err();
        assert!(gap.cause.contains(cause), "{gap}");
    }
}

#[test]
fn a_purl_gives_the_name_that_osv_uses() {
    let read =
        |text| purl::parse(text).map(|(package, version)| copy(package, &version, "").label());
    for (purl, label) in [
        ("pkg:maven/org.acme/core@1.2?type=jar", "org.acme:core 1.2"),
        (
            "pkg:golang/example.com/Acme/x@v2.0.0%2Bincompatible#sub",
            "example.com/Acme/x/sub v2.0.0+incompatible",
        ),
        ("PKG:PyPI/Web_Kit@1.0", "web-kit 1.0"),
        ("pkg:npm/@acme/web", "@acme/web (any version)"),
    ] {
        assert_eq!(read(purl).as_deref(), Some(label));
    }
    assert_eq!(
        [read("pkg:deb/debian/zip@1"), read("pkg:npm/"), read("npm/a@1")],
        [None, None, None]
    );
}

#[test]
fn a_chain_counts_only_for_the_package_that_it_names() {
    let found = |ecosystem, name, text: &str| {
        let chain = vec!["web@2.0.0".to_owned(), text.to_owned(), "below".to_owned()];
        let project =
            named_projects("paths", &[chain], &[PackageId::new(ecosystem, name)]).pop()?;
        assert_eq!(
            (chains(&project, 0, 5), project.copies[1].package.name()),
            (vec![vec![1, 0]], "web 2.0.0")
        );
        Some(project.copies[0].version.to_string())
    };
    for text in ["tpl@1.1.0", "tpl 1.1.0", "tpl==1.1.0", "pkg:npm/tpl@1.1.0"] {
        assert_eq!(found(Ecosystem::Npm, "tpl", text).as_deref(), Some("1.1.0"), "{text}");
    }
    for text in ["org.acme:core:1.2", "org.acme/core 1.2", "core@1.2"] {
        assert_eq!(
            found(Ecosystem::Maven, "org.acme:core", text).as_deref(),
            Some("1.2"),
            "{text}"
        );
    }
    assert_eq!(found(Ecosystem::PyPI, "web-kit", "Web_Kit").as_deref(), Some("(any version)"));
    for text in ["tpl-extra", "@types/tpl@1.1.0", "pkg:pypi/tpl@1.1.0", "pkg:deb/debian/tpl"] {
        assert_eq!(found(Ecosystem::Npm, "tpl", text), None, "{text}");
    }
    assert_eq!(found(Ecosystem::Maven, "org.acme:core", "org.other:core:1.2"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_edited_sbom_is_refused_or_gives_a_sound_graph(format in 0..3_usize, at: usize, cut in 0..12_usize, new in "[ -~]{0,3}") {
        let mut text = [CYCLONEDX, CYCLONEDX_XML, SPDX][format].to_owned();
        let at = at % (text.len() - cut);
        text.replace_range(at..at + cut, &new);
        for project in Sbom::parse("bom", text.as_bytes()).iter().flat_map(Sbom::projects) {
            let edges = project.copies.iter().flat_map(|copy| copy.dependencies.iter().flatten());
            prop_assert!(edges.chain(project.direct()).all(|edge| project.copies[edge.copy].package.name() == edge.name));
        }
    }
}

#[test]
#[ignore = "needs the shared data"]
fn shared_data_sboms_give_their_counts() {
    let folder =
        std::path::PathBuf::from(std::env::var_os("AGENTYZER_TEST_DATA").unwrap()).join("findings");
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let mut counts: BTreeMap<String, Value> = serde_json::from_slice(&read("counts.json")).unwrap();
    counts.retain(|_, counts| counts["format"] == "cyclonedx" || counts["format"] == "spdx");
    assert!(!counts.is_empty());
    for (name, counts) in counts {
        let sbom = Sbom::parse(&name, &read(&name)).unwrap();
        let links = counts.get("dependency_edges").unwrap_or(&counts["relationships"]);
        assert_eq!(
            (&counts["components"], links),
            (&sbom.components.len().into(), &sbom.links.len().into()),
            "{name}"
        );
    }
}

#[test]
fn a_purl_as_scanners_write_it_names_the_module_or_the_gem() {
    for (purl, stated, label) in [
        (
            "pkg:golang/example.com/acme/x@v2.1.0#v2",
            "example.com/Acme/x/v2",
            "example.com/Acme/x/v2 v2.1.0",
        ),
        (
            "pkg:golang/example.com/acme/x@v1.0.0#inner",
            "example.com/acme/x",
            "example.com/acme/x v1.0.0",
        ),
        ("pkg:golang/std@go1.21", "", "stdlib 1.21.0"),
        ("pkg:gem/kit@1.13.0-x86_64-linux", "", "kit 1.13.0"),
    ] {
        let (package, version) = purl::parse_named(purl, stated).unwrap();
        assert_eq!(format!("{package} {version}"), label);
    }
}

#[test]
fn an_attestation_gives_the_sbom_inside_it() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let statement = |kind| format!(r#"{{"predicateType": "{kind}", "predicate": {CYCLONEDX}}}"#);
    let envelope =
        |kind| format!(r#"{{"payload": "{}"}}"#, BASE64_STANDARD.encode(statement(kind)));
    let parse = |text: &str| Sbom::parse("bom", text.as_bytes()).map(|it| format!("{it:?}"));
    let several = format!("{}\n{}\n", envelope("provenance"), envelope("cyclonedx"));
    for wrapped in [statement("cyclonedx"), envelope("cyclonedx"), several] {
        assert_eq!(parse(&wrapped).unwrap(), parse(CYCLONEDX).unwrap());
    }
    assert!(parse(&envelope("provenance")).unwrap_err().cause.contains("other than an SBOM"));
}
