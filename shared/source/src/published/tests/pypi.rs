//! A configured Python index.

use super::*;

const SDIST: &str = "My.Lib-1.0.tar.gz";
const WINDOWS: &str = "my_lib-1.0-cp38-cp38-win_amd64.whl";
const LINUX: &str = "my_lib-1.0-1-cp38-abi3-manylinux1_x86_64.whl";

#[test]
fn a_wheel_of_any_platform_is_preferred_and_a_source_distribution_will_do() {
    let older = ["my-lib-0.9.tar.gz", "my-lib-extras-0.8.tar.gz", "my_lib-0.8-py2.7.egg"];
    let server =
        Site::default().pypi("my-lib", &[&[LINUX, WINDOWS, SDIST], &older[..]].concat()).serve();
    let downloader = uncached(&server);
    assert_eq!(origin(&downloader, "pypi/My_Lib", exact("1.0.0")), LINUX);
    assert_eq!(origin(&downloader, "pypi/my-lib", exact("0.9")), "my-lib-0.9.tar.gz");
    assert_says(origin(&downloader, "pypi/my-lib", exact("0.8")), "no such version");
    assert_says(origin(&downloader, "pypi/other", exact("1")), "no package of this name");
}

#[test]
fn a_file_that_the_lock_lists_is_preferred_to_the_cached_one() {
    let server = Site::default().pypi("my-lib", &[LINUX, WINDOWS, SDIST]).serve();
    let cache = Arc::new(MemoryCache::default());
    for offline in [false, true] {
        let downloader = configured(&server.url(), offline, cache.clone());
        assert_eq!(origin(&downloader, "pypi/my-lib", exact("1.0")), LINUX);
        for file in [WINDOWS, SDIST, LINUX] {
            assert_eq!(origin(&downloader, "pypi/my-lib", locked("1.0", sha256(file))), file);
        }
        let not_offered = locked("1.0", sha256("my_lib-1.0-cp38-cp38-linux_armv7l.whl"));
        assert_says(
            origin(&downloader, "pypi/my-lib", not_offered),
            "does not match the lock file",
        );
    }
}

#[test]
fn a_file_that_differs_from_its_listed_hash_is_refused() {
    let site = Site::default().pypi("my-lib", &[LINUX, WINDOWS]);
    let server = site.with(&format!("/files/{WINDOWS}"), python_archive(LINUX)).serve();
    let want = locked("1.0", sha256(WINDOWS));
    assert_says(origin(&uncached(&server), "pypi/my-lib", want), "does not match");
}

#[test]
fn a_range_gives_its_highest_final_release() {
    let files = [
        "lib-0.1b0.tar.gz",
        "lib-1.9.tar.gz",
        "lib-1.10.tar.gz data-yanked data-requires-python=\">=3\"",
        "lib-1.11rc1.tar.gz",
        "lib-2.0.tar.gz",
        "lib-9.0.tar.gz data-yanked=\"mistake\"",
    ];
    let server = Site::default().pypi("lib", &files).serve();
    let downloader = uncached(&server);
    for (range, version) in
        [("<2.0", "1.10"), ("", "2.0"), (">=1, !=1.10, <2", "1.9"), ("<1", "0.1b0")]
    {
        assert_eq!(origin(&downloader, "pypi/lib", newest(range)), format!("lib-{version}.tar.gz"));
    }
}

#[test]
fn a_json_page_is_read_and_a_file_past_the_limit_is_passed_over() {
    let page = json!({"files": [
        {"url": "/big/lib-1!2.0-py3-none-any.whl", "hashes": {}, "size": 1u64 << 40, "yanked": false},
        {"url": "../../lib-1%212.0.tar.gz", "hashes": {"md5": "00"}, "size": 10},
        {"url": "/lib-2!1.0.tar.gz", "hashes": {}, "yanked": "broken"},
    ]});
    let site = Site::default().with("/simple/lib/", page.to_string());
    let server = site.with("/lib-1%212.0.tar.gz", python_archive(SDIST)).serve();
    let downloader = configured(&server.url(), false, Arc::new(MemoryCache::default()));
    assert_eq!(origin(&downloader, "pypi/lib", newest("")), SDIST);
}
