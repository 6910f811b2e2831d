use super::super::client::Clients;
use super::*;

const PATH: &str = "org/example/util/1.0/util-1.0.pom";
const POM: &str = "<project></project>";

fn pom(
    settings: DownloadSettings,
    cache: Arc<MemoryCache>,
    name: &str,
) -> Result<String, Unavailable> {
    Downloader::new(settings, cache).pom(&PackageId::new(Ecosystem::Maven, name), "1.0")
}

#[test]
fn a_pom_is_downloaded_once() {
    let server = Site::default().with(&format!("/{PATH}"), POM).serve();
    let registries = [(Ecosystem::Maven, server.url())].into();
    let online = DownloadSettings { registries, ..DownloadSettings::default() };
    let cache = Arc::new(MemoryCache::default());
    assert_eq!(pom(online.clone(), cache.clone(), "org.example:util").unwrap(), POM);
    let missing = pom(online.clone(), cache.clone(), "org.example:other").unwrap_err();
    assert_eq!(missing.cause, "the registry has no POM for it");
    let offline = DownloadSettings { offline: true, ..online };
    assert_eq!(pom(offline, cache, "org.example:util").unwrap(), POM);
}

#[test]
fn the_local_repository_serves_only_well_formed_names() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), PATH, POM);
    let settings = DownloadSettings {
        maven_folder: Some(folder.path().into()),
        ..DownloadSettings::default()
    };
    assert_eq!(pom(settings.clone(), Arc::default(), "org.example:util").unwrap(), POM);
    for name in ["org/example:util", ".org.example:util", "org.example:../example/util"] {
        let refusal = pom(settings.clone(), Arc::default(), name).unwrap_err();
        assert!(refusal.cause.contains("is not a package name"), "{name}");
    }
}

const UTIL: &str = "Maven/org.example:util";

fn jar(version: &str) -> Vec<u8> {
    zip(&[("origin", version), ("org/example/Util.class", "")])
}

#[test]
fn a_registry_serves_jars_in_mavens_order() {
    let listed = ["1.10", "1.10-rc1", "1.9", "1.2", "1.10-SNAPSHOT"]
        .map(|v| format!("<version>{v}</version>"));
    let mut site = Site::default().with("/org/example/util/maven-metadata.xml", listed.concat());
    for (version, hashed) in [("1.2", "other"), ("1.9", "1.9"), ("1.10", "1.10")] {
        let path = format!("/org/example/util/{version}/util-{version}.jar");
        let stated = format!("{}  util.jar", hex::encode(sha1::Sha1::digest(jar(hashed))));
        site = site.with(&path, jar(version)).with(&format!("{path}.sha1"), stated);
    }
    let server = site.serve();
    let downloader =
        Downloader::new(at(Ecosystem::Maven, &server), Arc::new(MemoryCache::default()));
    for (range, expected) in
        [("<1.10", "1.9"), ("[1.2,1.9]", "1.9"), ("(1.9,)", "1.10"), ("", "1.10")]
    {
        assert_eq!(origin(&downloader, UTIL, newest(range)), expected, "{range}");
    }
    assert_says(origin(&downloader, UTIL, newest("${util.version}")), "is not a range");
    assert_says(origin(&downloader, UTIL, exact("1.2")), "does not match the registry's hash");
    assert_says(origin(&downloader, UTIL, exact("2")), "no archive for it");
}

#[test]
fn the_caches_of_maven_and_gradle_serve_jars_offline() {
    let folder = tempfile::tempdir().unwrap();
    let only_classes = zip(&[("org/example/Util.class", "")]);
    write(folder.path(), "org/example/util/1/util-1.jar", only_classes);
    write(folder.path(), "caches/modules-2/files-2.1/org.example/util/2/9f3a/util-2.jar", jar("2"));
    let both = Some(folder.path().to_owned());
    let settings = DownloadSettings {
        offline: true,
        maven_folder: both.clone(),
        gradle_home: both,
        ..Default::default()
    };
    let downloader = Downloader::new(settings, Arc::new(NoCache));
    let release =
        downloader.fetch(&PackageId::new(Ecosystem::Maven, "org.example:util"), &exact("1"));
    assert!(release.unwrap().tree.contains("org/example/Util.class"));
    assert_eq!(origin(&downloader, UTIL, exact("2")), "2");
    assert_says(origin(&downloader, UTIL, exact("3")), "offline mode forbids");
}

#[test]
fn an_mvn_that_cannot_get_its_plug_in_is_not_run_for_each_artifact() {
    let folder = tempfile::tempdir().unwrap();
    let mut clients = Clients::default();
    clients.mvn.commands =
        &[&["sh", "-c", "echo >>\"$RUNS\"; echo '[ERROR] No plugin found'; exit 1"]];
    clients.mvn.env.push(("RUNS", folder.path().join("runs").into()));
    let downloader = Downloader::with_clients(&Default::default(), Arc::new(NoCache), clients);
    for version in ["1", "2"] {
        assert_says(origin(&downloader, UTIL, exact(version)), "mvn failed: No plugin found");
    }
    // Once for its repositories, and once for the first artifact.
    assert_eq!(std::fs::read(folder.path().join("runs")).unwrap(), b"\n\n");
}

#[test]
fn a_multiplatform_root_jar_stands_for_its_jvm_variant() {
    let variant = |platform| {
        json!({
            "attributes": {"org.jetbrains.kotlin.platform.type": platform},
            "available-at": {"group": "org.example", "module": format!("util-{platform}"), "version": "1.0"},
        })
    };
    let module = json!({"variants": [{}, variant("js"), variant("jvm")]});
    let site = Site::default()
        .with("/org/example/util/1.0/util-1.0.jar", zip(&[("origin", "root")]))
        .with("/org/example/util/1.0/util-1.0.module", module.to_string())
        .with("/org/example/util-jvm/1.0/util-jvm-1.0.jar", jar("jvm"));
    let server = site.serve();
    let downloader = Downloader::new(at(Ecosystem::Maven, &server), Arc::new(NoCache));
    assert_eq!(origin(&downloader, UTIL, exact("1.0")), "jvm");
}
