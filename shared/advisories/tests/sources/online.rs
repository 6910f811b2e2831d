//! The online sources, against mocks on loopback. A mock answers 404 to what it was not taught.

use std::time::Duration;

use agentyzer_advisories::OnlineSettings;
use domain::Secret;
use domain::evidence::AttemptOutcome;
use wiremock::matchers::{body_string_contains, header, path, query_param};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

use super::*;

pub fn settings(server: &MockServer) -> OnlineSettings {
    OnlineSettings {
        osv_url: format!("{}/v1/", server.uri()),
        export_url: None,
        github_url: server.uri(),
        nvd_url: server.uri(),
        github_token: None,
        nvd_key: None,
        timeout: Duration::from_secs(30),
        backoff: Duration::ZERO,
    }
}

async fn start() -> (MockServer, Sources) {
    let server = MockServer::start().await;
    let sources = Sources::online(settings(&server));
    (server, sources)
}

fn reply(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

fn osv(id: &str) -> MockBuilder {
    Mock::given(path(format!("/v1/vulns/{id}")))
}

fn github(id: &str) -> MockBuilder {
    Mock::given(path(format!("/advisories/{id}")))
}

async fn serve(server: &MockServer, record: Value) {
    osv(record["id"].as_str().unwrap()).respond_with(reply(200, record)).mount(server).await;
}

fn github_record(id: &str, package: &str) -> Value {
    let entry = |range, patched: Value| {
        json!({
            "package": {"ecosystem": "pip", "name": package},
            "vulnerable_version_range": range,
            "first_patched_version": patched,
            "vulnerable_functions": ["load"],
        })
    };
    json!({"ghsa_id": id, "cve_id": CVE, "cvss": null, "vulnerabilities": [
        entry("< 2.0", json!("2.0")), entry(">= 3, <= 3.1", json!("3.2")), entry("= 4", json!(null)),
    ]})
}

fn outcomes(lookup: &Lookup, source: &str) -> Vec<&'static str> {
    let attempts = lookup.attempts.iter().filter(|attempt| attempt.source == source);
    let name = |outcome: &AttemptOutcome| match outcome {
        AttemptOutcome::Found => "found",
        AttemptOutcome::NotFound => "not found",
        AttemptOutcome::Failed(_) => "failed",
        AttemptOutcome::Degraded(_) => "degraded",
    };
    attempts.map(|attempt| name(&attempt.outcome)).collect()
}

#[tokio::test]
async fn all_three_sources_are_merged_and_each_is_asked_once() {
    let (server, sources) = start().await;
    let hint = json!({"message": format!("Not found, but the following aliases were: {GHSA}")});
    osv(CVE).respond_with(reply(404, hint)).expect(1).mount(&server).await;
    serve(&server, record(GHSA, &[], "alpha")).await;
    let from_github = reply(200, github_record(GHSA, "Alpha"));
    github(GHSA).respond_with(from_github).expect(1).mount(&server).await;
    let vector = "AV:N/AC:L/Au:N/C:P/I:P/A:P";
    let metrics = json!({"cvssMetricV2": [{"cvssData": {"vectorString": vector}}]});
    let from_nvd =
        reply(200, json!({"vulnerabilities": [{"cve": {"id": CVE, "metrics": metrics}}]}));
    Mock::given(query_param("cveId", CVE)).respond_with(from_nvd).expect(1).mount(&server).await;

    let (found, again) = tokio::join!(advisory(&sources, CVE), advisory(&sources, CVE));
    assert_eq!(found, again);
    assert_eq!(names(&found), ["alpha"]);
    let ranges: Vec<String> = found.affected[0].intervals.iter().map(|i| i.to_string()).collect();
    assert_eq!(ranges, ["<2.0", ">=3, <3.2", ">=4, <=4"]);
    assert_eq!(found.affected[0].symbols, ["load"]);
    assert_eq!(found.cvss_vectors, [vector]);
}

#[tokio::test]
async fn a_cve_that_osv_has_no_packages_for_is_searched_on_every_page_of_github() {
    let server = MockServer::start().await;
    serve(&server, json!({"id": CVE, "details": "Bare."})).await;
    let page = |key, value| {
        Mock::given(query_param(key, value)).and(header("authorization", "Bearer token"))
    };
    let next = format!("<{}/advisories?after=x>; rel=\"next\"", server.uri());
    let first = reply(200, json!([github_record(GHSA, "alpha")])).insert_header("link", next);
    page("cve_id", CVE).respond_with(first).mount(&server).await;
    let second = reply(200, json!([github_record(OTHER_GHSA, "beta")]));
    page("after", "x").respond_with(second).mount(&server).await;

    let github_token = Some(Secret::new("token"));
    let sources = Sources::online(OnlineSettings { github_token, ..settings(&server) });
    assert_eq!(names(&advisory(&sources, CVE).await), ["alpha", "beta"]);
}

#[tokio::test]
async fn a_rate_limit_is_a_failure_only_where_a_record_may_be_missed() {
    let (server, sources) = start().await;
    serve(&server, record(GHSA, &[CVE], "alpha")).await;
    let limited = ResponseTemplate::new(403)
        .insert_header("x-ratelimit-remaining", "0")
        .insert_header("x-ratelimit-reset", "99999999999");
    github(GHSA).respond_with(limited).expect(1).mount(&server).await;

    let mirrored = lookup(&sources, GHSA).await;
    assert_eq!(outcomes(&mirrored, "GitHub"), ["degraded"]);
    assert_eq!(outcomes(&mirrored, "NVD"), ["degraded"]);
    let unknown = lookup(&sources, OTHER_GHSA).await;
    assert!(unknown.failures().next().unwrap().remedy.contains("AGENTYZER_GITHUB_TOKEN"));
}

#[tokio::test]
async fn transient_failures_are_retried_a_few_times_and_never_remembered() {
    let (server, sources) = start().await;
    osv(GHSA).respond_with(ResponseTemplate::new(503)).up_to_n_times(3).mount(&server).await;
    let busy = ResponseTemplate::new(429).insert_header("retry-after", "0");
    osv(GHSA).respond_with(busy).up_to_n_times(1).mount(&server).await;
    serve(&server, record(GHSA, &[], "alpha")).await;

    assert_eq!(outcomes(&lookup(&sources, GHSA).await, "OSV"), ["failed"]);
    assert_eq!(outcomes(&lookup(&sources, GHSA).await, "OSV"), ["found"]);
}

#[tokio::test]
async fn a_garbled_or_late_reply_is_a_failure() {
    let (server, sources) = start().await;
    let page = ResponseTemplate::new(200).set_body_string("<html>Sign in</html>");
    osv("GO-2030-1").respond_with(page).mount(&server).await;
    assert_eq!(outcomes(&lookup(&sources, "GO-2030-1").await, "OSV"), ["failed"]);

    let late = ResponseTemplate::new(404).set_delay(Duration::from_secs(3600));
    osv("GO-2030-2").respond_with(late).mount(&server).await;
    let timeout = Duration::from_millis(20);
    let impatient = Sources::online(OnlineSettings { timeout, ..settings(&server) });
    let failed = lookup(&impatient, "GO-2030-2").await;
    assert!(failed.failures().next().unwrap().cause.contains("did not answer"));
}

#[tokio::test]
async fn matching_follows_pages_and_names_a_record_that_it_cannot_get() {
    let (server, sources) = start().await;
    let second = json!({"results": [{"vulns": [{"id": GHSA}, {"id": "PYSEC-2030-2"}]}]});
    let batch = || Mock::given(path("/v1/querybatch"));
    batch().and(body_string_contains("more")).respond_with(reply(200, second)).mount(&server).await;
    let first =
        json!({"results": [{"vulns": [{"id": "PYSEC-2030-1"}]}, {"next_page_token": "more"}]});
    batch().respond_with(reply(200, first)).mount(&server).await;
    serve(&server, record("PYSEC-2030-1", &[CVE, GHSA], "alpha")).await;
    serve(&server, record(GHSA, &[CVE, "PYSEC-2030-1"], "beta")).await;

    let packages = [installed("alpha", Some("1")), installed("beta", None)];
    let matches = sources.matching(&packages).await.unwrap();
    let ids: Vec<&str> = matches.advisories.iter().map(|found| found.id.as_str()).collect();
    assert_eq!(ids, [CVE]);
    assert_eq!(matches.gaps[0].subject, "PYSEC-2030-2 at OSV");
    let short = sources.matching(&packages[..1]).await.unwrap_err();
    assert!(short.cause.contains("does not answer each package"));
}

async fn match_nothing(server: &MockServer, queries: usize, delay: Duration) {
    let nothing = reply(200, json!({"results": vec![json!({}); queries]})).set_delay(delay);
    Mock::given(path("/v1/querybatch")).respond_with(nothing).mount(server).await;
}

async fn last_batch(server: &MockServer) -> String {
    String::from_utf8(server.received_requests().await.unwrap().pop().unwrap().body).unwrap()
}

#[tokio::test]
async fn a_batch_has_longer_to_answer_than_one_record() {
    let (server, timeout) = (MockServer::start().await, Duration::from_secs(1));
    match_nothing(&server, 1, timeout.mul_f32(1.2)).await;
    let sources = Sources::online(OnlineSettings { timeout, ..settings(&server) });
    assert_eq!(sources.matching(&[installed("alpha", Some("1"))]).await.unwrap().gaps, []);
}

#[tokio::test]
async fn a_nuget_name_is_also_asked_as_osv_spells_it() {
    let server = MockServer::start().await;
    let mut known = record(GHSA, &[], "ACME.JsonKit");
    known["affected"][0]["package"]["ecosystem"] = "NuGet".into();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("a.json", zip::write::SimpleFileOptions::DEFAULT).unwrap();
    serde_json::to_writer(&mut zip, &known).unwrap();
    let export = ResponseTemplate::new(200).set_body_bytes(zip.finish().unwrap().into_inner());
    Mock::given(path("/NuGet/all.zip")).respond_with(export).mount(&server).await;
    match_nothing(&server, 2, Duration::ZERO).await;

    let packages = [(PackageId::new(Ecosystem::NuGet, "acme.jsonkit"), Some("1.0.0".into()))];
    let gaps = async |export_url| {
        let sources = Sources::online(OnlineSettings { export_url, ..settings(&server) });
        sources.matching(&packages).await.unwrap().gaps.len()
    };
    assert_eq!(gaps(Some(server.uri())).await, 0);
    assert!(last_batch(&server).await.contains("ACME.JsonKit"));
    assert_eq!(gaps(None).await, 1, "without the export, the spelling is not known");
}

#[tokio::test]
async fn a_rebuild_is_also_asked_as_its_release() {
    let (server, sources) = start().await;
    match_nothing(&server, 2, Duration::ZERO).await;
    let rebuilt = (PackageId::new(Ecosystem::Maven, "a:b"), Some("1.9.13.vendor-1".into()));
    sources.matching(&[rebuilt]).await.unwrap();
    assert!(last_batch(&server).await.contains(r#""1.9.13""#));
}

#[tokio::test]
async fn nvd_s_refusal_of_a_key_is_not_a_missing_record() {
    let server = MockServer::start().await;
    let refusal = ResponseTemplate::new(404).insert_header("message", "Invalid apiKey.");
    Mock::given(query_param("cveId", CVE)).respond_with(refusal).mount(&server).await;
    let nvd_key = Some(Secret::new("wrong"));
    let sources = Sources::online(OnlineSettings { nvd_key, ..settings(&server) });
    let attempts = format!("{:?}", lookup(&sources, CVE).await.attempts);
    assert!(attempts.contains("it refused the API key"), "{attempts}");
}
