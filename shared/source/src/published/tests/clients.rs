//! The real `npm` and `pip`, pointed at a loopback registry.

use std::time::Duration;

use tempfile::TempDir;

use super::super::client::{Client, Clients};
use super::*;

const WHEEL: &str = "lib-1.0-cp27-cp27m-win32.whl";
const SDIST: &str = "lib-2.0.tar.gz";

fn through_clients(address: &str, offline: bool, home: &TempDir) -> Downloader {
    let (mut npm, mut pip) = (Client::npm(), Client::pip());
    npm.env.push(("npm_config_registry", address.into()));
    npm.env.push(("npm_config_cache", home.path().into()));
    npm.env.push(("npm_config_userconfig", home.path().join("npmrc").into()));
    pip.env.push(("PIP_INDEX_URL", format!("{address}/simple").into()));
    pip.env.push(("PIP_CACHE_DIR", home.path().into()));
    pip.env.push(("PIP_CONFIG_FILE", "/dev/null".into()));
    pip.env.extend(["PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"].map(|name| (name, "".into())));
    let settings = DownloadSettings { offline, ..DownloadSettings::default() };
    Downloader::with_clients(
        &settings,
        Arc::new(NoCache),
        Clients { npm, pip, ..Clients::default() },
    )
}

fn requests_by(client: &str, server: &Server) -> Vec<String> {
    let requests = server.requests().into_iter();
    let own = requests.filter(|request| header(request, "user-agent").starts_with(client));
    own.map(|request| request.url.path().to_owned()).collect()
}

#[test]
fn npm_gives_the_highest_in_range_and_its_registry_the_archive() {
    let server = Site::default().npm("@ui/kit", &["1.0.0", "1.1.0", "2.0.0"]).serve();
    let home = tempfile::tempdir().unwrap();
    let online = through_clients(&server.url(), false, &home);
    assert_eq!(origin(&online, "npm/@ui/kit", newest("<2.0.0")), "1.1.0");
    assert_says(origin(&online, "npm/@ui/kit", exact("3.0.0")), "no such version");
    assert!(!requests_by("npm/", &server).iter().any(|path| path.ends_with(".tgz")));
}

#[test]
fn npm_downloads_behind_its_credentials_and_its_cache_serves_offline() {
    let server = Site::default().npm("@ui/kit", &["1.1.0", "2.0.0"]).private().serve();
    let home = tempfile::tempdir().unwrap();
    let login = format!("{}/:_auth={}", &server.url()["http:".len()..], &LOGIN["Basic ".len()..]);
    write(home.path(), "npmrc", login);
    let online = through_clients(&server.url(), false, &home);
    assert_eq!(origin(&online, "npm/@ui/kit", exact("1.1.0")), "1.1.0");

    let asked = server.requests().len();
    let offline = through_clients(&server.url(), true, &home);
    assert_eq!(origin(&offline, "npm/@ui/kit", exact("1.1.0")), "1.1.0");
    assert_says(origin(&offline, "npm/@ui/kit", exact("2.0.0")), "offline mode forbids");
    assert_says(origin(&offline, "pypi/lib", exact("1.0")), "offline mode forbids");
    assert_eq!(server.requests().len(), asked);
}

#[test]
fn pip_is_asked_once_for_its_index() {
    let site = Site::default().pypi("lib", &[WHEEL, SDIST]).pypi("other", &["other-1.tar.gz"]);
    let (server, home) = (site.serve(), tempfile::tempdir().unwrap());
    let downloader = through_clients(&server.url(), false, &home);
    assert_eq!(origin(&downloader, "pypi/lib", exact("1.0")), WHEEL);
    assert_eq!(origin(&downloader, "pypi/lib", newest("")), SDIST);
    assert_eq!(origin(&downloader, "pypi/other", exact("1")), "other-1.tar.gz");
    assert_eq!(requests_by("pip/", &server), ["/simple/lib/"]);
}

#[test]
fn pip_downloads_wheels_behind_its_credentials_but_never_a_source_distribution() {
    let server = Site::default().pypi("lib", &[WHEEL, SDIST]).private().serve();
    let home = tempfile::tempdir().unwrap();
    let downloader = through_clients(&server.url_as("me:hunter2"), false, &home);
    assert_eq!(origin(&downloader, "pypi/lib", newest("<2")), WHEEL);
    assert_says(origin(&downloader, "pypi/lib", exact("2.0")), "AGENTYZER_REGISTRY_PYPI");
    assert!(!requests_by("pip/", &server).iter().any(|path| path.ends_with(SDIST)));

    let refused = through_clients(&server.url_as("you:hunter2"), false, &home);
    assert_says(origin(&refused, "pypi/lib", exact("1.0")), "pip failed");
}

#[test]
fn a_missing_or_stuck_client_is_named() {
    let mut client = Client::npm();
    client.commands = &[&["agentyzer-no-such-program"]];
    assert_says(client.run(&[]).err().unwrap().to_string(), "set AGENTYZER_REGISTRY_NPM");
    client.commands = &[&["sleep", "600"]];
    client.timeout = Duration::ZERO;
    assert_says(client.run(&[]).err().unwrap().to_string(), "did not finish");
    let quoted = client.failed("GET https://me:hunter2@registry.example/hunter2/a\x1b[0m failed");
    assert_eq!(quoted.cause, "npm failed: GET https://registry.example failed");
}
