use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::*;

const VECTOR: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

fn dojo() -> Value {
    json!({
        "title": "Zürich login", "severity": "High", "description": "a\nb", "cwe": 89, "cvssv3": VECTOR,
        "vulnerability_ids": [{"vulnerability_id": "cve-2099-0001"}], "tags": ["attack.t1190", "web"],
        "file_path": "login.py", "line": 12, "ticket": {"id": 7},
    })
}

#[test]
fn stated_values_are_copied_and_unknown_fields_kept() {
    let parsed = parse(&json!({"findings": [dojo()]}).to_string()).unwrap();
    let (found, cvss) = (&parsed.findings[0], parsed.findings[0].cvss.clone().unwrap());
    assert_eq!((found.severity, &found.cwes[..]), (Severity::High, &[89][..]));
    assert_eq!([&found.vuln_ids[0], &found.locations[0]], ["CVE-2099-0001", "login.py:12"]);
    assert_eq!(
        (cvss.vector.as_deref(), cvss.score, cvss.inferred),
        (Some(VECTOR), Some(9.8), false)
    );
    assert_eq!(json!(found.attack), json!({"techniques": ["T1190"], "inferred": false}));
    assert!(parsed.originals[0].get().contains(r#""ticket":{"id":7}"#));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = format!("{:#}", json!({"findings": [dojo()]}));
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for bytes in [
        format!("\u{feff}\n {text}\n\n").replace('\n', "\r\n").into_bytes(),
        utf16(format!("\u{feff}{text}")),
        text.replace("\"title\"", "\"Title\"")
            .replace("High", " HIGH ")
            .replace("89", "\"CWE-89\"")
            .into_bytes(),
        json!({"count": 1, "results": [dojo()]}).to_string().into_bytes(),
        json!([dojo()]).to_string().into_bytes(),
    ] {
        assert_eq!(parse_file(&bytes).unwrap().findings, parse(&text).unwrap().findings);
    }
}

#[test]
fn cyclonedx_xml_reads_like_its_json() {
    let xml = r#"<bom><components><component bom-ref="a&amp;b"><name>web</name>
        <version>1.0</version></component></components><vulnerabilities><vulnerability>
        <id>CVE-2099-0001</id><description>x &lt; y</description>
        <affects><target><ref>a&amp;b</ref></target></affects></vulnerability></vulnerabilities></bom>"#;
    let record =
        json!({"id": "CVE-2099-0001", "description": "x < y", "affects": [{"ref": "a&b"}]});
    let component = json!({"bom-ref": "a&b", "name": "web", "version": "1.0"});
    let json =
        json!({"bomFormat": "CycloneDX", "components": [component], "vulnerabilities": [record]});
    let parsed = parse(xml).unwrap();
    assert_eq!(parsed.findings, parse(&json.to_string()).unwrap().findings);
    assert_eq!(parsed.findings[0].title, "CVE-2099-0001 in web 1.0");
    assert_eq!(parsed.originals[0].get(), record.to_string());
}

#[test]
fn a_refusal_names_its_cause() {
    for (file, cause) in [
        ("", "is empty"),
        ("%PDF-1.7", "is a PDF"),
        ("<project/>", "another kind"),
        ("<bom/>", "is an SBOM"),
        ("<bom><a>", "cut off"),
        ("<bom>&custom;</bom>", "not valid XML"),
        (&"<bom>".repeat(200), "nest deeper"),
        ("id,title", "is not JSON"),
        (r#"{"findings": [{"title": "a"#, "is cut off"),
        (r#"{"name": "app", "version": "1.0.0"}"#, "another kind"),
        (r#"{"runs": [], "version": "2.1.0"}"#, "another kind"),
        (r#"{"findings": [{"title": "a"}, {}]}"#, "Finding 2"),
        (r#"{"findings": [{"title": "a"}, 3]}"#, "Finding 2"),
    ] {
        let refusal = parse_file(file.as_bytes()).err().unwrap().to_string();
        assert!(refusal.contains(cause), "{file}: {refusal}");
    }
}

#[test]
#[ignore = "needs the shared data"]
fn shared_data_reports_give_their_counts() {
    let dir = Path::new(&std::env::var_os("AGENTYZER_TEST_DATA").unwrap()).join("findings");
    let counts = std::fs::read(dir.join("counts.json")).unwrap();
    let counts: serde_json::Map<_, _> = serde_json::from_slice(&counts).unwrap();
    for (file, expected) in counts {
        let is_sbom = file.starts_with("spdx/") || file.starts_with("cyclonedx/");
        let findings = match parse_file(&std::fs::read(dir.join(&file)).unwrap()) {
            Err(error) if is_sbom && error.to_string().contains("is an SBOM") => Vec::new(),
            parsed => parsed.unwrap().findings,
        };
        assert_eq!(expected["findings"], findings.len(), "{file}");
        // DefectDojo has no aliases: each of a record's ids is its own.
        let own = if file.starts_with("defectdojo") { usize::MAX } else { 1 };
        let ids = findings.iter().flat_map(|it| it.vuln_ids.iter().take(own));
        let listed = expected["vulnerability_ids"].as_array().unwrap().iter();
        let listed: BTreeSet<_> = listed.map(|id| id.as_str().unwrap().to_lowercase()).collect();
        assert_eq!(ids.map(|id| id.to_lowercase()).collect::<BTreeSet<_>>(), listed, "{file}");
        let packages: BTreeSet<_> =
            findings.iter().filter_map(|it| Some(it.package.as_ref()?.label())).collect();
        assert!(is_sbom || expected["components"] == packages.len(), "{file}: {packages:?}");
    }
}
