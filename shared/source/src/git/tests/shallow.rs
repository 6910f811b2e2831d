use std::sync::Arc;

use reqwest::dns::{Name, Resolve, Resolving};

use super::*;

struct NoNames;

impl Resolve for NoNames {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(async { Err("the resolver refused".into()) })
    }
}

pub fn clones(origin: &Origin) -> ShallowClones {
    let hour = Duration::from_secs(3600);
    let dir = origin.0.path().join("research");
    ShallowClones {
        dir,
        timeout: hour,
        max_bytes: 1 << 20,
        lifetime: hour,
        resolver: Arc::new(NoNames),
    }
}

fn read(clones: &ShallowClones, url: &str, revision: Option<&str>) -> String {
    match clones.open(&url.parse().unwrap(), revision) {
        Ok((_, tree)) => tree.read_text("src/app.py").unwrap(),
        Err(why) => why,
    }
}

#[test]
fn a_branch_or_tag_is_cloned_and_kept_for_its_lifetime() {
    let origin = Origin::new();
    origin.commit("one");
    origin.git("tag -a v1 -m first");
    origin.commit("two");
    let ((_server, remote), clones) = (origin.serve(|_| None), clones(&origin));
    let at = |revision| read(&clones, remote.url(), revision);
    assert_eq!([at(None), at(Some("v1")), at(Some("main"))], ["two", "one", "two"]);
    origin.commit("three");
    assert_eq!(at(None), "two");
    assert_eq!(
        read(&ShallowClones { lifetime: Duration::ZERO, ..clones.clone() }, remote.url(), None),
        "three"
    );
    assert_says(at(Some("v9")), "no such branch or tag");
    for revision in ["main~1", "a..b", "--all", "+main:x"] {
        assert_says(at(Some(revision)), "must be the name of a branch or a tag");
    }
}

#[test]
fn a_clone_keeps_to_its_size_its_resolver_and_its_address() {
    let origin = Origin::new();
    origin.commit("one");
    let ((server, remote), clones) = (origin.serve(|_| None), clones(&origin));
    let small = ShallowClones { max_bytes: 100, ..clones.clone() };
    assert_says(read(&small, remote.url(), None), "larger than 100 bytes");

    let requests = server.requests().len();
    assert_says(
        read(&clones, &remote.url().replace("127.0.0.1", "localhost"), None),
        "resolver refused",
    );
    let to = format!("{remote}/info/refs?service=git-upload-pack");
    let (_moved, old) =
        origin.serve(move |_| Some(ResponseTemplate::new(302).insert_header("location", &*to)));
    assert_says(read(&clones, old.url(), None), "the clone failed");
    assert_eq!(server.requests().len(), requests);
}
