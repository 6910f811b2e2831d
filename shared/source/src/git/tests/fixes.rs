use std::sync::Arc;

use url::Url;

use super::shared::Memory;
use super::*;
use crate::git::fixes::{Commit, CommitQuery, Commits, MirroredCommits, RemoteCommits, Search};

/// A fix that names its advisory between two releases, and a pull request that was never merged.
fn history() -> (Origin, [CommitId; 2]) {
    let origin = Origin::new();
    origin.commit("one");
    origin.commit("two");
    origin.git("commit --amend -m CVE-2099-0001:again");
    origin.git("tag app@1.0.0");
    fs::create_dir(origin.path().join("tests")).unwrap();
    fs::write(origin.path().join("tests/test_app.py"), "new").unwrap();
    origin.commit("fixed");
    origin.git("commit --amend -m Fix:cve-2099-0001");
    let fix = origin.git("rev-parse HEAD").parse().unwrap();
    let last = origin.commit("unrelated");
    origin.git("commit --amend -m CVE-2099-00012");
    origin.git("tag -a v1.0.1 -m release");
    origin.git("checkout --detach");
    origin.commit("proposed");
    origin.commit("reviewed");
    origin.git("update-ref refs/pull/7/head HEAD");
    origin.git("checkout main");
    origin.git("config uploadpack.allowAnySHA1InWant true");
    (origin, [fix, last])
}

fn search(phrase: &str, pulls: &[u32]) -> CommitQuery {
    CommitQuery::Search(Search {
        package: "app".into(),
        since: "1.0.0".into(),
        until: Some("1.0.1".into()),
        phrases: vec![phrase.into()],
        pulls: pulls.into(),
        ..Search::default()
    })
}

fn changes(found: Result<Vec<Commit>, String>) -> String {
    let file =
        |it: &crate::git::fixes::ChangedFile| format!("{} {:?} {:?}", it.path, it.before, it.after);
    found.map_or_else(|why| why, |all| all.iter().flat_map(|it| &it.files).map(file).collect())
}

const FIX: &str = r#"src/app.py Some("two") Some("fixed")"#;
const PROPOSAL: &str = r#"src/app.py Some("unrelated") Some("reviewed")"#;

#[test]
fn a_mirror_gives_a_fix_by_its_id_its_message_or_its_pull_request() {
    let (origin, [fix, _]) = history();
    let folder = origin.0.path().join("fixes");
    fs::create_dir_all(folder.join("Acme+App")).unwrap();
    fs::rename(origin.path().join(".git"), folder.join("Acme+App/repo")).unwrap();
    let find = |name: &str, wanted| {
        changes(
            MirroredCommits(folder.clone())
                .find(&format!("https://git.example/{name}").parse().unwrap(), &wanted),
        )
    };
    assert_eq!(find("acme/app", CommitQuery::Commit(fix.as_str()[..8].into())), FIX);
    assert_eq!(find("acme/app", search("CVE-2099-0001", &[])), FIX);
    assert_eq!(find("acme/app", search("CVE-2099-0002", &[7])), PROPOSAL);
    assert_says(find("acme/app", CommitQuery::Commit("0".repeat(40))), "does not have it");
    assert_says(find("acme/other", search("a", &[])), "not among the mirrors");
}

#[test]
fn a_fix_is_fetched_once_and_then_serves_offline() {
    let (origin, [fix, last]) = history();
    let ((server, remote), cache) = (origin.serve(|_| None), Arc::new(Memory::default()));
    let url: Url = remote.url().parse().unwrap();
    let source = |clones| RemoteCommits::new(clones, Arc::new(|_| Ok(())), cache.clone());
    let wanted = [
        (CommitQuery::Commit(fix.to_string()), FIX),
        (search("CVE-2099-0001", &[]), FIX),
        (search("none", &[7]), PROPOSAL),
        (CommitQuery::Commit(fix.as_str()[..8].into()), FIX),
    ];
    let online = source(Some(shallow::clones(&origin)));
    assert_says(
        changes(online.find(&url, &CommitQuery::Commit("1".repeat(40)))),
        "the clone failed",
    );
    wanted
        .iter()
        .for_each(|(it, expected)| assert_eq!(changes(online.find(&url, it)), *expected, "{it:?}"));

    let (requests, offline) = (server.requests().len(), source(None));
    wanted.iter().for_each(|(it, expected)| assert_eq!(changes(offline.find(&url, it)), *expected));
    assert_says(changes(offline.find(&url, &CommitQuery::Commit(last.to_string()))), "not cached");
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn a_redirect_is_followed_only_to_an_allowed_address() {
    let (origin, [fix, _]) = history();
    let (server, remote) = origin.serve(|_| None);
    let to = format!("{remote}/info/refs?service=git-upload-pack");
    let (moved, old) =
        origin.serve(move |_| Some(ResponseTemplate::new(301).insert_header("location", &*to)));
    let (url, wanted): (Url, _) =
        (old.url().parse().unwrap(), CommitQuery::Commit(fix.to_string()));
    let allowing = |ports: Vec<Option<u16>>| {
        let check =
            move |it: &Url| ports.contains(&it.port()).then_some(()).ok_or("refused".to_owned());
        RemoteCommits::new(
            Some(shallow::clones(&origin)),
            Arc::new(check),
            Arc::new(crate::NoCache),
        )
    };
    assert_eq!(changes(allowing(vec![]).find(&url, &wanted)), "refused");
    assert!(moved.requests().is_empty());
    let strict = allowing(vec![url.port()]);
    (0..2).for_each(|_| assert_says(changes(strict.find(&url, &wanted)), "answered 301"));
    assert_eq!((moved.requests().len(), server.requests().len()), (1, 0));
    let new_port = remote.url().parse::<Url>().unwrap().port();
    assert_eq!(changes(allowing(vec![url.port(), new_port]).find(&url, &wanted)), FIX);
}
