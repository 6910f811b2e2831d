use super::super::client::Clients;
use super::*;

const MODULE: &str = "Go/example.com/Big/kit";
const FOLDER: &str = "example.com/!big/kit/@v";
/// What `go mod download` prints for version 1.0.0.
const SUM: &str = "h1:Fk2Lh4hcWReQo1J8SqPTVgiDzZ1RTEHnOPLTrWiXWR0=";

fn archive(version: &str) -> Vec<u8> {
    let path = |file| format!("example.com/Big/kit@v{version}/{file}");
    zip(&[(&path("origin"), version), (&path("go.mod"), "module example.com/Big/kit\n")])
}

fn proxy() -> Server {
    let mut site = Site::default().with(&format!("/{FOLDER}/list"), "v1.10.0\nv1.0.0\nv1.2.0\n");
    for version in ["1.0.0", "1.2.0", "1.10.0"] {
        let path = |extension| format!("/{FOLDER}/v{version}.{extension}");
        site = (site.with(&path("zip"), archive(version)))
            .with(&path("info"), json!({"Version": format!("v{version}")}).to_string())
            .with(&path("mod"), "module example.com/Big/kit\n");
    }
    site.serve()
}

fn assert_serves(downloader: &Downloader) {
    assert_eq!(origin(downloader, MODULE, newest("<1.10.0")), "1.2.0");
    assert_eq!(origin(downloader, MODULE, locked("1.0.0", SUM.into())), "1.0.0");
    assert_says(origin(downloader, MODULE, locked("v1.2.0", SUM.into())), "does not match");
    assert_says(origin(downloader, MODULE, exact("main")), "is not a version");
    for name in ["Go/example.com/../kit", "Go/-x.example/kit", "Go/example.com/a..."] {
        assert_says(origin(downloader, name, exact("1.0.0")), "is not a package name");
    }
}

#[test]
fn a_proxy_serves_modules() {
    let server = proxy();
    assert_serves(&Downloader::new(at(Ecosystem::Go, &server), Arc::new(NoCache)));
}

#[test]
fn the_module_cache_serves_offline() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &format!("cache/download/{FOLDER}/v1.0.0.zip"), archive("1.0.0"));
    let go_modules = Some(folder.path().into());
    let settings = DownloadSettings { offline: true, go_modules, ..Default::default() };
    let downloader = Downloader::new(settings, Arc::new(NoCache));
    assert_eq!(origin(&downloader, MODULE, locked("1.0.0", SUM.into())), "1.0.0");
    assert_says(origin(&downloader, MODULE, exact("1.2.0")), "offline mode forbids");
}

#[test]
fn go_downloads_modules() {
    let (server, folder) = (proxy(), tempfile::tempdir().unwrap());
    let mut clients = Clients::default();
    clients.go.env.extend([
        ("GOPROXY", server.url().into()),
        ("GOMODCACHE", folder.path().into()),
        ("GOFLAGS", "-modcacherw".into()),
        ("GOSUMDB", "off".into()),
        ("GOENV", "off".into()),
    ]);
    let downloader = Downloader::with_clients(&Default::default(), Arc::new(NoCache), clients);
    assert_serves(&downloader);
    assert_says(origin(&downloader, MODULE, exact("1.3.0")), "go failed");
}
