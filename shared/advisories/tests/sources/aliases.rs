//! Which records make up a flaw.

use super::*;

fn withdrawn(record: Value) -> Value {
    with(record, "withdrawn", json!("2030-02-03T00:00:00Z"))
}

#[tokio::test]
async fn any_id_of_a_flaw_finds_all_its_records_and_no_related_one() {
    let sources = database(&[
        record("PYSEC-2030-1", &[CVE], "Alpha_Lib"),
        with(record(GHSA, &[CVE], "beta"), "related", json!([OTHER_GHSA])),
        record("PYSEC-2030-2", &[GHSA], "alpha-lib"),
        with(record(OTHER_GHSA, &[], "gamma"), "related", json!([CVE])),
    ]);
    for id in [CVE, GHSA, "PYSEC-2030-1", "pysec-2030-2"] {
        let found = advisory(&sources, id).await;
        let mut names = names(&found);
        names.sort_unstable();
        assert_eq!((names, ids(&found).len()), (vec!["alpha-lib", "beta"], 4), "{id}");
        assert!(found.affected.iter().all(|affected| affected.intervals.len() == 1));
    }
}

#[tokio::test]
async fn a_bundle_drags_no_other_flaw_in() {
    let sources = database(&[
        record(GHSA, &[CVE], "alpha"),
        record(OTHER_GHSA, &[OTHER_CVE], "beta"),
        record("PYSEC-2030-9", &[CVE, OTHER_CVE, "CVE-2030-1003", GHSA, OTHER_GHSA], "gamma"),
    ]);
    let found = advisory(&sources, CVE).await;
    assert_eq!((names(&found), ids(&found)), (vec!["alpha"], vec![CVE, GHSA]));
    assert_eq!(found.details, format!("Text of {GHSA}."));
    assert_eq!(names(&advisory(&sources, "CVE-2030-1003").await), ["gamma"]);
    assert_eq!(names(&advisory(&sources, "PYSEC-2030-9").await), ["gamma"]);
}

#[tokio::test]
async fn grouped_github_records_are_told_apart_by_their_own_cve() {
    let grouped = |id, twin, own, package| {
        let page = json!([{"url": format!("https://nvd.example/vuln/detail/{own}")}]);
        with(record(id, &[CVE, OTHER_CVE, twin], package), "references", page)
    };
    let sources = database(&[
        grouped(GHSA, OTHER_GHSA, CVE, "alpha"),
        grouped(OTHER_GHSA, GHSA, OTHER_CVE, "beta"),
    ]);
    assert_eq!(names(&advisory(&sources, CVE).await), ["alpha"]);
    assert_eq!(ids(&advisory(&sources, OTHER_GHSA).await), [OTHER_GHSA, OTHER_CVE]);
}

#[tokio::test]
async fn a_withdrawn_duplicate_yields_to_its_twin() {
    let notice = json!(format!("Withdrawn because it is a duplicate of {GHSA}. Old text."));
    let sources = database(&[
        record(GHSA, &[CVE], "alpha"),
        withdrawn(record("PYSEC-2030-1", &[CVE], "mistake")),
        withdrawn(with(record(OTHER_GHSA, &[], "mistake"), "details", notice)),
    ]);
    for (asked, assessed) in [(CVE, CVE), ("PYSEC-2030-1", GHSA), (OTHER_GHSA, GHSA)] {
        let found = advisory(&sources, asked).await;
        assert_eq!((found.id.as_str(), names(&found)), (assessed, vec!["alpha"]));
        assert!(found.withdrawn.is_none() && ids(&found).contains(&asked));
    }
}

#[tokio::test]
async fn a_flaw_with_no_live_package_record_is_withdrawn() {
    let sources = database(&[withdrawn(record(GHSA, &[CVE], "alpha")), json!({"id": CVE})]);
    assert_eq!(advisory(&sources, CVE).await.withdrawn.as_deref(), Some("2030-02-03T00:00:00Z"));
    assert!(sources.matching(&[installed("alpha", None)]).await.unwrap().advisories.is_empty());
}

#[tokio::test]
async fn matches_come_once_for_each_flaw_and_the_most_severe_first() {
    let vector = json!([{"score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]);
    let sources = database(&[
        with(record(GHSA, &[CVE], "alpha"), "database_specific", json!({"severity": "MODERATE"})),
        record("PYSEC-2030-1", &[CVE], "alpha"),
        with(record(OTHER_GHSA, &[OTHER_CVE], "beta"), "severity", vector),
        record("PYSEC-2030-2", &[CVE, OTHER_CVE], "alpha"),
        record("PYSEC-2030-3", &[], "alpha"),
        record("PYSEC-2030-4", &[], "patched"),
    ]);
    let packages =
        [installed("Alpha", Some("1.0")), installed("beta", None), installed("patched", Some("2"))];
    let matches = sources.matching(&packages).await.unwrap();
    let ids: Vec<&str> = matches.advisories.iter().map(|found| found.id.as_str()).collect();
    assert_eq!(ids, [OTHER_CVE, CVE, "PYSEC-2030-3"]);
}

#[tokio::test]
async fn symbols_are_read_in_every_database_s_shape() {
    let mut record = record(GHSA, &[], "alpha");
    record["affected"][0]["ecosystem_specific"] = json!({
        "affects": {"functions": ["a::b"]},
        "affected_functions": ["c"],
        "imports": [{"path": "x/y", "symbols": ["T.d"]}, {"modules": ["m"], "attribute": "e"}],
    });
    record["affected"][0]["database_specific"] = json!({"vulnerable_functions": ["f", "c"]});
    let found = advisory(&database(&[record]), GHSA).await;
    assert_eq!(found.affected[0].symbols, ["a::b", "c", "x/y.T.d", "m.e", "f"]);
}

#[tokio::test]
async fn a_record_belongs_to_its_upstream_flaws_and_does_not_join_them() {
    let inherited = with(record("ACME-2030-1", &[], "fork"), "upstream", json!([CVE, OTHER_CVE]));
    let sources = database(&[record(CVE, &[], "alpha"), record(OTHER_CVE, &[], "beta"), inherited]);
    assert_eq!(names(&advisory(&sources, CVE).await), ["alpha", "fork"]);
}
