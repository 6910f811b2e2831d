//! Databases on disk, whole and damaged.

use std::fs;
use std::io::Write;

use super::*;

#[tokio::test]
async fn records_are_found_in_nested_folders_and_zips() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("deep")).unwrap();
    let saved = format!("\u{feff}{:#}", record(GHSA, &[CVE], "alpha")).replace('\n', "\r\n");
    fs::write(folder.path().join("deep/A.JSON"), saved).unwrap();
    fs::write(folder.path().join("index.json"), r#"[{"id": "GO-2030-1"}, {"count": 2}]"#).unwrap();
    let mut zip = zip::ZipWriter::new(fs::File::create(folder.path().join("all.zip")).unwrap());
    let zipped = record("PYSEC-2030-1", &[CVE], "beta").to_string();
    for (name, text) in [("db/b.json", zipped.as_str()), ("__MACOSX/db/._b.json", "\0")] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();

    let sources = Sources::local(&[folder.path()]).unwrap();
    assert_eq!(names(&advisory(&sources, CVE).await), ["alpha", "beta"]);
    let missing = lookup(&sources, OTHER_CVE).await;
    assert!(missing.advisory.is_none() && missing.failures().count() == 0);
}

#[test]
fn a_database_without_records_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |name| Sources::local(&[folder.path().join(name)]).err().unwrap().to_string();
    assert!(refusal("").contains("holds no OSV record"));
    assert!(refusal("missing").contains("cannot read the advisory database"));
    fs::write(folder.path().join("cut.zip"), "PK").unwrap();
    assert!(refusal("cut.zip").contains("cannot read the advisory database"));
    assert!(refusal("").contains("cut.zip: it cannot be read"));
}

#[tokio::test]
async fn an_unreadable_record_fails_only_the_questions_that_it_may_concern() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("a.json", &record(GHSA, &[CVE], "alpha").to_string());
    write("b.json", &record(OTHER_GHSA, &[OTHER_CVE], "beta").to_string());
    write("c.json", &record("PYSEC-2030-1", &[CVE], "alpha").to_string()[..70]);

    let sources = Sources::local(&[folder.path()]).unwrap();
    let concerned = lookup(&sources, GHSA).await;
    assert!(concerned.failures().next().unwrap().subject.ends_with("c.json"));
    assert_eq!(lookup(&sources, OTHER_CVE).await.failures().count(), 0);
    assert_eq!(sources.matching(&[installed("gamma", None)]).await.unwrap().gaps.len(), 1);
}

#[tokio::test]
async fn the_later_revision_of_a_record_wins() {
    let revision = |package, time| with(record(GHSA, &[], package), "modified", json!(time));
    let sources = database(&[
        revision("new", "2030-01-01T00:00:00.5Z"),
        revision("old", "2030-01-01T00:00:00Z"),
    ]);
    assert_eq!(names(&advisory(&sources, GHSA).await), ["new"]);
}

#[tokio::test]
async fn offline_with_no_database_names_the_remedy() {
    let failed = lookup(&Sources::offline(), CVE).await;
    assert!(failed.failures().next().unwrap().remedy.contains("--advisories"));
    assert!(Sources::offline().matching(&[]).await.is_err());
}

#[tokio::test]
async fn a_nuget_package_matches_in_any_letter_case() {
    let mut published = record(GHSA, &[], "Corp.Json");
    published["affected"][0]["package"]["ecosystem"] = json!("NuGet");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.json"), published.to_string()).unwrap();
    let db = agentyzer_advisories::LocalDb::at(&folder.path().join("db"));
    db.put_osv(&Ecosystem::NuGet, &folder.path().join("a.json")).unwrap();
    let typed = [(PackageId::new(Ecosystem::NuGet, "corp.JSON"), None)];
    for sources in [database(&[published]), Sources::indexed(db)] {
        assert_eq!(sources.matching(&typed).await.unwrap().advisories.len(), 1);
    }
}

#[tokio::test]
async fn an_ecosystem_with_its_registry_after_it_is_that_ecosystem() {
    let mut suffixed = record(CVE, &[], "acme/kit");
    suffixed["affected"][0]["package"]["ecosystem"] = "Packagist:https://repo.example/8".into();
    let package = (PackageId::new(Ecosystem::Packagist, "acme/kit"), Some("1.0".into()));
    assert_eq!(database(&[suffixed]).matching(&[package]).await.unwrap().advisories.len(), 1);
}

#[derive(Default)]
struct Kept(std::sync::Mutex<std::collections::HashMap<String, Vec<u8>>>);

impl source::Cache for Kept {
    fn get(&self, key: &str) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(key).cloned()
    }

    fn put(&self, key: &str, bytes: &[u8]) {
        self.0.lock().unwrap().insert(key.to_owned(), bytes.to_vec());
    }
}

#[tokio::test]
async fn a_zip_that_is_read_on_demand_gives_what_reading_it_whole_does() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), Kept::default());
    let paths = ["all.zip", "more.json"].map(|name| folder.path().join(name));
    fs::write(&paths[1], record("PYSEC-2030-1", &[GHSA], "gamma").to_string()).unwrap();
    let installed = ["alpha", "beta", "delta"]
        .map(|name| (PackageId::new(Ecosystem::PyPI, name), Some("1.0".to_owned())));
    // The second round finds the first one's index, and the third has another zip in its place.
    for (package, indexes) in [("beta", 1), ("beta", 1), ("zeta", 2)] {
        let mut zip = zip::ZipWriter::new(fs::File::create(&paths[0]).unwrap());
        let damaged = with(record("PYSEC-2030-2", &[], "delta"), "affected", json!("delta"));
        let records = [record(GHSA, &[CVE], "alpha"), record(OTHER_GHSA, &[OTHER_CVE], package)];
        for (number, record) in records.iter().chain([&damaged]).enumerate() {
            zip.start_file(format!("{number}.json"), zip::write::SimpleFileOptions::DEFAULT)
                .unwrap();
            serde_json::to_writer(&mut zip, record).unwrap();
        }
        zip.finish().unwrap();

        let whole = Sources::local(&paths).unwrap();
        let on_demand = Sources::local_on_demand(&paths, &cache).unwrap();
        assert_eq!(names(&advisory(&on_demand, CVE).await), ["alpha", "gamma"]);
        assert_eq!(names(&advisory(&on_demand, OTHER_CVE).await), [package]);
        for id in [CVE, OTHER_CVE, "PYSEC-2030-1", "PYSEC-2030-2", "CVE-2030-9999"] {
            assert_eq!(lookup(&on_demand, id).await, lookup(&whole, id).await, "{id}");
        }
        let (found, expected) = (
            on_demand.matching(&installed).await.unwrap(),
            whole.matching(&installed).await.unwrap(),
        );
        assert_eq!((found.advisories, found.gaps), (expected.advisories, expected.gaps));
        assert_eq!(cache.0.lock().unwrap().len(), indexes);
    }
}
