use std::fs::{File, FileTimes};
use std::time::{Duration, SystemTime};

use super::*;
use crate::sandbox::Ran;
use crate::server::Server;

const MIB: usize = 1 << 20;

fn age(path: &Path, hours: u64) {
    let then = SystemTime::now() - Duration::from_hours(hours);
    let times = FileTimes::new().set_accessed(then).set_modified(then);
    File::options().append(true).open(path).unwrap().set_times(times).unwrap();
}

/// Gives the file that holds its mebibyte.
fn entry(sandbox: &Sandbox, name: &str, hours_old: u64) -> PathBuf {
    let path = format!("data/blobs/cache/00/{name}");
    sandbox.write(&path, vec![0; MIB]);
    age(&sandbox.path(&path), hours_old);
    sandbox.path(&path)
}

/// Gives the file that holds its mebibyte.
fn mirror(sandbox: &Sandbox, name: &str, hours_old: u64) -> PathBuf {
    let [lock, pack] = ["lock", "mirror.git/pack"].map(|it| format!("data/repos/v1/{name}/{it}"));
    sandbox.write(&lock, "");
    sandbox.write(&pack, vec![0; MIB]);
    age(&sandbox.path(&lock), hours_old);
    sandbox.path(&pack)
}

/// It reaches no network: the advisories are local, and the packages installed.
fn online(sandbox: &Sandbox, arguments: &str, limit: &str) -> std::process::Command {
    let mut command = sandbox.command(arguments);
    command.env_remove("AGENTYZER_OFFLINE").env("AGENTYZER_CACHE_MAX_MB", limit);
    command
}

fn kept<const N: usize>(files: &[PathBuf; N]) -> [bool; N] {
    files.each_ref().map(|file| file.exists())
}

#[test]
fn pruning_takes_the_least_recently_used_and_only_what_is_a_cache() {
    let sandbox = shop();
    let caches = [entry(&sandbox, "a", 9), mirror(&sandbox, "b", 8), entry(&sandbox, "c", 7)];
    let others = ["blobs/jobs/1/result", "db/npm.sqlite", "repos/v1/mine/file", "repos/mine/lock"];
    others.iter().for_each(|file| sandbox.write(&format!("data/{file}"), "kept"));

    assert!(sandbox.run("cache").out.contains("Caches: 3.00 MiB of at most 10.00 GiB"));
    assert!(sandbox.run("cache prune").out.starts_with("Freed 0 B."));
    assert!(
        Ran::of(&mut online(&sandbox, "cache prune --max-mb 1", "9"))
            .out
            .starts_with("Freed 2.00 MiB.")
    );
    assert_eq!(kept(&caches), [false, false, true]);
    assert!(sandbox.run("cache clear").out.contains("Caches: 0 B"));
    assert_eq!(kept(&others.map(|file| sandbox.path(&format!("data/{file}")))), [true; 4]);
}

#[test]
fn a_mirror_that_is_being_fetched_stays() {
    let sandbox = shop();
    let pack = mirror(&sandbox, "busy", 9);
    let lock = File::open(sandbox.path("data/repos/v1/busy/lock")).unwrap();
    lock.lock().unwrap();
    assert!(sandbox.run("cache clear").out.contains("were kept") && pack.exists());
}

#[test]
fn a_scan_and_a_server_keep_the_limit_and_spare_a_mirror_in_use() {
    let sandbox = shop();
    let fill = || [entry(&sandbox, "a", 9), mirror(&sandbox, "b", 8), mirror(&sandbox, "c", 0)];
    let caches = fill();
    assert_eq!(Ran::of(&mut online(&sandbox, "scan app", "0")).status, 0);
    assert_eq!(kept(&caches), [true; 3]);
    assert_eq!(Ran::of(&mut online(&sandbox, "scan app", "1")).status, 0);
    assert_eq!(kept(&caches), [false, false, true]);

    fill();
    let server = Server::start(&mut online(&sandbox, "serve", "1"));
    server.log_until("pruned the caches");
    assert!(sandbox.run("cache clear").out.contains("were kept"));
    assert_eq!(kept(&caches), [false, false, true]);
}

#[test]
fn a_damaged_cache_changes_no_result() {
    let sandbox = shop();
    let first = scan(&sandbox);
    assert_eq!(verdicts(&first), ["Affected", "Not Affected"]);
    let harms: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().step_by(97).for_each(|byte| *byte ^= 1),
        // Well-formed facts, in which the call is to another function.
        |bytes| {
            let at = bytes.windows(6).position(|word| word == b"render");
            at.into_iter().for_each(|at| bytes[at] = b's');
        },
    ];
    for harm in harms {
        let entries = files(&sandbox.path("data/blobs/cache"));
        assert!(!entries.is_empty());
        for entry in entries {
            let mut bytes = fs::read(&entry).unwrap();
            harm(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        assert_eq!(scan(&sandbox), first);
    }
}

#[test]
fn offline_only_what_can_be_made_again_is_pruned() {
    let sandbox = shop();
    let caches = [
        entry(&sandbox, "download", 9),
        mirror(&sandbox, "b", 8),
        entry(&sandbox, "../derived/facts", 7),
    ];
    assert_eq!(Ran::of(&mut online(&sandbox, "scan app --offline", "1")).status, 0);
    assert!(sandbox.run("cache prune --max-mb 1").out.contains("cannot be fetched again"));
    assert_eq!(kept(&caches), [true, true, false]);
    sandbox.run("cache clear");
    assert_eq!(kept(&caches), [false; 3]);
}
