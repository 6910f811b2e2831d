use std::io::{Cursor, Write};

use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::sandbox::Ran;

async fn feeds(sandbox: &Sandbox) -> MockServer {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for file in std::fs::read_dir(sandbox.path("osv")).unwrap().map(Result::unwrap) {
        let options = zip::write::SimpleFileOptions::default();
        zip.start_file(file.file_name().to_str().unwrap(), options).unwrap();
        zip.write_all(&std::fs::read(file.path()).unwrap()).unwrap();
    }
    let mut epss = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    write!(epss, "#model_version:v1\ncve,epss,percentile\n{UNREACHED},0.42,0.9\n").unwrap();
    let kev = json!({"vulnerabilities": [{"cveID": OPEN}, {"cveID": IDLE}]});
    let server = MockServer::start().await;
    for (at, body) in [
        ("/npm/all.zip", zip.finish().unwrap().into_inner()),
        ("/Go/all.zip", b"<html>Sign in</html>".to_vec()),
        ("/kev", kev.to_string().into_bytes()),
        ("/epss", epss.finish().unwrap()),
    ] {
        let reply = ResponseTemplate::new(200).set_body_bytes(body);
        Mock::given(path(at)).respond_with(reply).mount(&server).await;
    }
    server
}

fn update(sandbox: &Sandbox, server: &MockServer, options: &str) -> Ran {
    let mut command = sandbox.command(&format!("db update {options}"));
    for (name, at) in [("OSV_EXPORT", ""), ("KEV", "/kev"), ("EPSS", "/epss")] {
        command.env(format!("AGENTYZER_{name}_URL"), server.uri() + at);
    }
    Ran::of(command.env_remove("AGENTYZER_OFFLINE"))
}

fn from_copy(sandbox: &Sandbox) -> Ran {
    Ran::of(sandbox.command("scan app --format json").env_remove("AGENTYZER_ADVISORIES"))
}

#[tokio::test]
async fn the_copy_answers_offline_and_puts_exploited_flaws_first() {
    let sandbox = sandbox();
    reach_escape(&sandbox);
    let server = feeds(&sandbox).await;
    assert!(update(&sandbox, &server, "--ecosystem npm").out.contains("4 records"));
    let scan = from_copy(&sandbox).json();
    assert_eq!(rows(&scan["triage"]["entries"], "/vuln_id"), [OPEN, UNREACHED, REACHED, IDLE]);
    assert_eq!(scan["triage"]["entries"], sandbox.json("scan app")["triage"]["entries"]);
    assert_eq!(entry(&scan, UNREACHED)["epss"], 0.42);
    let note = scan["triage"]["notes"][0].as_str().unwrap();
    assert!(note.starts_with("The local copy of OSV") && note.ends_with("less than a day ago."));

    sandbox.write("app/api/requirements.txt", "flask==3.0.0\n");
    let partly = from_copy(&sandbox);
    assert!(partly.status == 2 && partly.out.contains("holds no PyPI advisories"));
}

#[tokio::test]
async fn a_failed_update_keeps_the_copy_and_a_damaged_copy_clears_nothing() {
    let sandbox = sandbox();
    let server = feeds(&sandbox).await;
    let partly = update(&sandbox, &server, "--ecosystem go --ecosystem npm");
    assert!(partly.status == 2 && partly.err.contains("cannot update Go"), "{}", partly.err);
    server.reset().await;
    assert!(update(&sandbox, &server, "--ecosystem npm").err.contains("404"));
    assert_eq!(entries(&from_copy(&sandbox).json()).len(), 4);
    sandbox.write("data/db/npm.sqlite", "cut short");
    from_copy(&sandbox).is_refused_with(&["agentyzer db update"]);
}
