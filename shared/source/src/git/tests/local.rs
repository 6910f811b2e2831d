//! Repositories read in place, and how a commit becomes a tree.

use super::*;
use crate::testing::together;
use crate::tree::{Skip, Skipped};

fn in_place(origin: &Origin) -> (Mirrors, Remote) {
    (origin.mirrors(true), Remote::parse(origin.path().to_str().unwrap()).unwrap())
}

fn remove_object(origin: &Origin, name: &str) {
    let id = origin.git(&format!("rev-parse {name}"));
    fs::remove_file(origin.path().join(format!(".git/objects/{}/{}", &id[..2], &id[2..]))).unwrap();
}

#[test]
fn a_local_repository_is_read_as_committed_whether_bare_or_not() {
    let origin = Origin::new();
    let (mirrors, remote) = in_place(&origin);
    assert_says(app(&mirrors, &remote, None), "no commit on a default branch");
    let (first, second) = (origin.commit("one"), origin.commit("two"));
    fs::write(origin.path().join("src/app.py"), "not committed").unwrap();
    origin.git(&format!("replace {first} {second}"));
    origin.git("clone --bare . ../bare.git");
    origin.git("-C ../bare.git symbolic-ref HEAD refs/heads/never-pushed");
    let bare = Remote::parse(&format!("file://{}/bare.git", origin.0.path().display())).unwrap();
    for remote in [&remote, &bare] {
        assert_eq!(mirrors.refresh(remote).unwrap(), second);
        assert_eq!(together(4, || app(&mirrors, remote, Some(&first))), ["one"; 4]);
        assert_eq!(app(&mirrors, remote, None), "two");
    }
    let tree = origin.git("rev-parse HEAD^{tree}");
    assert_eq!(mirrors.checkout(&remote, None).unwrap().1.fingerprint(), tree);
    assert_says(app(&mirrors, &remote, Some(&tree.parse().unwrap())), "has no commit");
    let inside = Remote::parse(origin.path().join("src").to_str().unwrap()).unwrap();
    assert_says(app(&mirrors, &inside, None), "no readable Git repository");
}

#[cfg(unix)]
#[test]
fn links_and_submodules_are_skipped() {
    let origin = Origin::new();
    let first = origin.commit("one");
    std::os::unix::fs::symlink("../src/app.py", origin.path().join("src/in")).unwrap();
    std::os::unix::fs::symlink("../../secret", origin.path().join("src/out")).unwrap();
    origin.git("add .");
    origin.git(&format!("update-index --add --cacheinfo 160000,{first},lib"));
    origin.git("commit -m links");
    let (mirrors, remote) = in_place(&origin);
    let (_, tree) = mirrors.checkout(&remote, None).unwrap();
    let skipped = |path: &str, why| Skipped { path: path.into(), why };
    let expected = [
        skipped("lib", Skip::Submodule),
        skipped("src/in", Skip::Symlink { target: Some("src/app.py".into()) }),
        skipped("src/out", Skip::Symlink { target: None }),
    ];
    assert_eq!(tree.skipped(), expected);
    assert_eq!((tree.files().len(), tree.files()[0].size), (1, 3));
}

#[test]
fn a_missing_object_is_a_gap_and_changes_the_fingerprint() {
    let origin = Origin::new();
    origin.commit("one");
    let (mirrors, remote) = in_place(&origin);
    remove_object(&origin, "HEAD:src/app.py");
    assert_says(app(&mirrors, &remote, None), "its Git object cannot be read");
    remove_object(&origin, "HEAD:src");
    let (_, tree) = mirrors.checkout(&remote, None).unwrap();
    assert!(
        matches!(tree.skipped(), [Skipped { path, why: Skip::Unreadable(_) }] if path == "src")
    );
    assert_ne!(tree.fingerprint(), origin.git("rev-parse HEAD^{tree}"));
}

#[test]
fn a_files_last_change_is_the_oldest_commit_that_has_it_as_it_is() {
    let origin = Origin::new();
    for (seconds, manifest) in [(1_000_000_001, "a"), (1_000_000_002, "b"), (1_000_000_003, "b")] {
        fs::write(origin.path().join("manifest"), manifest).unwrap();
        origin.git("add .");
        let mut commit = git(&origin.path());
        commit.env("GIT_COMMITTER_DATE", format!("{seconds} +0000"));
        assert!(commit.args(["commit", "-qm.", "--allow-empty"]).status().unwrap().success());
    }
    let last_change = |folder: PathBuf, file: &str| {
        History::of_folder(&folder).unwrap().last_change(None, &[file.to_owned()])
    };
    assert_eq!(last_change(origin.path(), "manifest"), Some(1_000_000_002));
    assert_eq!(last_change(origin.path(), "untracked"), None);
    origin.git(&format!("clone --depth=1 file://{} ../shallow", origin.path().display()));
    assert_eq!(last_change(origin.0.path().join("shallow"), "manifest"), None);
}
