//! A configured npm registry, and with it what all ecosystems share: caches, hashes and HTTP.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use super::super::cache::Entries;
use super::super::digest::short_digest;
use super::*;
use crate::testing::together;

fn left() -> Site {
    Site::default().npm("left", &["1.2.0", "1.9.0", "1.10.0", "1.11.0-rc.1", "2.0.0", "3.0.0-a"])
}

#[test]
fn a_range_gives_its_highest_final_release() {
    let server = left().npm("@ui/kit", &["1.0.0"]).serve();
    let downloader = uncached(&server);
    for (range, version) in [("<2.0.0", "1.10.0"), ("", "2.0.0"), ("~1.9 || 1.2.x", "1.9.0")] {
        assert_eq!(origin(&downloader, "npm/left", newest(range)), version);
    }
    assert_eq!(origin(&downloader, "npm/left", exact("1.11.0-rc.1")), "1.11.0-rc.1");
    assert_eq!(origin(&downloader, "npm/@ui/kit", exact("1.0.0")), "1.0.0");
    assert_says(origin(&downloader, "npm/left", newest("<1")), "no release in this range");
    assert_says(origin(&downloader, "npm/left", exact("1.0.0")), "no such version");
    assert_says(origin(&downloader, "npm/right", exact("1.0.0")), "no package of this name");
}

#[test]
fn only_a_plain_name_and_version_reach_a_registry() {
    let server = left().serve();
    let downloader = uncached(&server);
    for name in ["-g", "a/b", "../a", "@a/../b", "a@git+ssh://h", "a.tgz", "a b", "a?b", ""] {
        let message = origin(&downloader, &format!("npm/{name}"), exact("1.2.0"));
        assert_says(message, "is not a package name");
    }
    for name in ["a/b", "a @ file:x", "a[extra]", "a;b"] {
        assert_says(origin(&downloader, &format!("pypi/{name}"), exact("1")), "not a package name");
    }
    for text in
        ["file:../x", "git+https://git.example/a", "user/repo", "-1", "1.2.0-a.tgz;", "x y:"]
    {
        for package in ["npm/left", "pypi/left"] {
            assert_says(origin(&downloader, package, exact(text)), "is not a version");
        }
    }
    assert_says(origin(&downloader, "npm/left", exact("1.2.0-a.tgz")), "is not a version");
    for package in ["npm/left", "pypi/left"] {
        assert_says(origin(&downloader, package, newest("git+https://h/a 1")), "is not a range");
    }
    assert_says(
        origin(&downloader, "NuGet/left", exact("1.0.0")),
        "NuGet packages cannot be downloaded",
    );
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn the_lock_files_hash_is_checked_even_when_the_release_is_cached() {
    let (server, cache) = (left().serve(), Arc::new(MemoryCache::default()));
    let [right, wrong] = ["1.2.0", "1.9.0"].map(|version| integrity(&npm_archive("left", version)));
    for offline in [false, true] {
        let downloader = configured(&server.url(), offline, cache.clone());
        for hash in [&wrong, "sha512-garbled"] {
            let message = origin(&downloader, "npm/left", locked("1.2.0", hash.into()));
            assert_says(message, "does not match the lock file's hash");
        }
        assert_eq!(origin(&downloader, "npm/left", locked("1.2.0", right.clone())), "1.2.0");
    }
}

#[test]
fn the_registrys_own_hash_is_checked() {
    let server = left().with("/left/-/1.2.0.tgz", npm_archive("left", "9.0.0")).serve();
    assert_says(origin(&uncached(&server), "npm/left", exact("1.2.0")), "the registry's hash");
}

#[test]
fn threads_share_one_download_and_one_failure() {
    let server = left().serve();
    let downloader = uncached(&server);
    assert_eq!(together(8, || origin(&downloader, "npm/left", exact("1.2.0"))), ["1.2.0"; 8]);
    assert_eq!(server.requests().len(), 2);
    together(8, || origin(&downloader, "npm/right", exact("1.2.0")));
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn the_cache_serves_later_runs_and_a_damaged_entry_is_fetched_again() {
    let (server, cache) = (left().serve(), Arc::new(MemoryCache::default()));
    let run = |offline| {
        origin(&configured(&server.url(), offline, cache.clone()), "npm/left", newest("<2"))
    };
    assert_says(run(true), "offline mode forbids");
    assert_eq!(server.requests().len(), 0);
    assert_eq!([run(false), run(false), run(true)], ["1.10.0"; 3]);
    assert_eq!(server.requests().len(), 3);

    cache.0.lock().unwrap().values_mut().for_each(|entry| entry[20] ^= 1);
    assert_eq!([run(false), run(true)], ["1.10.0"; 2]);
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_ranges_answer_lasts_a_day_except_offline() {
    let (server, cache) = (left().serve(), Arc::new(MemoryCache::default()));
    let key = format!("newest/npm/left/{}", short_digest("^1"));
    for (hours, offline, version) in
        [(23, false, "1.2.0"), (25, true, "1.2.0"), (25, false, "1.10.0")]
    {
        let asked_at = SystemTime::now() - Duration::from_secs(hours * 3600);
        Entries(cache.clone()).put_dated(&key, &"1.2.0", asked_at);
        let downloader = configured(&server.url(), offline, cache.clone());
        assert_eq!(origin(&downloader, "npm/left", newest("^1")), version);
    }
}

#[test]
fn credentials_go_to_the_registry_alone() {
    let other = Site::default().with("/a.tgz", npm_archive("far", "1.0.0")).serve();
    let far = json!({"versions": {"1.0.0": {"dist": {"tarball": other.url() + "/a.tgz"}}}});
    let server = left().with("/far", far.to_string()).private().serve();
    let with = |login| configured(&server.url_as(login), false, Arc::new(NoCache));
    assert_eq!(origin(&with("me:hunter2"), "npm/left", exact("1.2.0")), "1.2.0");
    assert_eq!(origin(&with("me:hunter2"), "npm/far", exact("1.0.0")), "1.0.0");
    assert_eq!(header(&other.requests()[0], "authorization"), "");
    assert_says(origin(&with("you:hunter2"), "npm/left", exact("1.2.0")), "refused the download");
}

#[test]
fn a_transient_failure_is_retried_and_a_wrong_answer_is_named() {
    let has_failed = AtomicBool::new(false);
    let server = Server::start(move |_| match has_failed.swap(true, Ordering::Relaxed) {
        false => ResponseTemplate::new(503),
        true => ResponseTemplate::new(200).set_body_string("<h1>Sign in</h1>"),
    });
    assert_says(origin(&uncached(&server), "npm/left", exact("1.0.0")), "not a list of releases");
    let misspelt = configured("me:hunter2@registry.example", false, Arc::new(NoCache));
    assert_says(origin(&misspelt, "npm/left", exact("1.0.0")), "AGENTYZER_REGISTRY_NPM is not");
}

#[test]
fn a_listing_has_each_releases_day_and_needs_and_avoids_those_past_the_latest() {
    let needs = json!({
        "dependencies": {"a": "^1"},
        "peerDependencies": {"b": "*"},
        "peerDependenciesMeta": {"b": {"optional": true}},
    });
    let packument = json!({
        "dist-tags": {"latest": "1.0.0"},
        "time": {"1.0.0": "2020-02-03T04:05:06Z"},
        "versions": {"1.0.0": needs, "2.0.0": {"dependencies": []}},
    });
    let server = Site::default().with("/left", packument.to_string()).serve();
    let all = uncached(&server).listing(&PackageId::new(Ecosystem::Npm, "left")).unwrap();
    let summary = all.iter().map(|it| (&*it.version, it.day.as_deref(), it.is_avoided));
    assert_eq!(
        summary.collect::<Vec<_>>(),
        [("1.0.0", Some("2020-02-03"), false), ("2.0.0", None, true)]
    );
    let requires = all[0].requires.iter().map(|it| (&*it.name, &*it.range, it.is_optional));
    assert_eq!(requires.collect::<Vec<_>>(), [("a", "^1", false), ("b", "*", true)]);
}
