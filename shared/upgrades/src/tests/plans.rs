use domain::advisory::{Interval, IntervalEnd};
use serde_json::json;

use super::*;

fn python_registry() -> Registry {
    Registry::default()
        .with("wsgi 1.0", &[], &[("wsgi/__init__.py", "def quote(): pass\ndef serve(): pass")])
        .with("wsgi 1.1", &[], &[("wsgi/__init__.py", "def quote(): pass\ndef serve(): pass")])
        .with("wsgi 2.0", &[("markup", ">=1")], &[("wsgi/__init__.py", "def serve(): pass")])
        .with("wsgi 3.0", &[("markup", ">=1")], &[("wsgi/__init__.py", "def serve(): pass")])
        .with("markup 1.0", &[], &[])
        .with("web 1.0", &[("wsgi", ">=1")], &[("web/__init__.py", "from wsgi import quote")])
        .with("web 1.5", &[("wsgi", ">=1")], &[("web/__init__.py", "import wsgi\nq = wsgi.quote")])
        .with("web 2.0", &[("wsgi", ">=2")], &[("web/__init__.py", "from wsgi import serve")])
        .with("web 3.0", &[("wsgi", ">=3")], &[("web/__init__.py", "from wsgi import serve")])
        .with("cloud 1.0", &[("wsgi", "<1.1")], &[])
        .with("cloud 1.1", &[("wsgi", "<1.1")], &[])
        .with("cloud 1.2", &[("wsgi", "<2")], &[])
        .with("cloud 1.3", &[("wsgi", "<2")], &[])
        .with("stale 1.0", &[], &[("stale.py", "from wsgi import quote")])
        .with(
            "careful 1.0",
            &[("wsgi", "")],
            &[("careful.py", "try:\n  from wsgi import quote\nexcept ImportError: pass")],
        )
}

fn python(pins: &str) -> Case {
    Case::new(python_registry(), &[("requirements.txt", pins)])
}

#[test]
fn a_python_dependant_rises_just_enough_to_allow_the_fix() {
    let case = python("wsgi==1.0\ncloud==1.0");
    assert_eq!(labels(&case.plan("wsgi", "1.1").unwrap()), ["wsgi 1.1", "cloud 1.2"]);
    assert_eq!(
        case.plan("wsgi", "2.0").unwrap_err().to_string(),
        "cloud has no later release that allows wsgi 2.0"
    );
}

#[test]
fn a_python_package_that_imports_a_removed_name_rises_although_its_range_allows_the_fix() {
    let changes = python("wsgi==1.0\nweb==1.0\ncareful==1.0").plan("wsgi", "2.0").unwrap();
    assert_eq!(labels(&changes), ["wsgi 2.0", "markup 1.0", "web 2.0"]);
    assert_eq!(
        changes[2].because.as_deref(),
        Some("web 1.0 imports wsgi.quote, which wsgi 2.0 removes")
    );
    let conflict = python("wsgi==1.0\nstale==1.0").plan("wsgi", "2.0").unwrap_err().to_string();
    assert!(conflict.starts_with("stale 1.0 imports wsgi.quote"), "{conflict}");
}

#[test]
fn a_goal_that_conflicts_leaves_the_others_in_the_plan_and_new_flaws_are_avoided() {
    let case = python("wsgi==1.0\ncloud==1.0");
    let goals = [case.goal("wsgi", "2.0"), case.goal("wsgi", "1.1")];
    let mut newer = case.goal("cloud", "1.3").affected;
    newer.intervals =
        vec![Interval { introduced: Some("1.2".into()), end: IntervalEnd::Fixed("1.3".into()) }];
    let selection = case.planner().many(&goals, &[newer], |_| None);
    assert_eq!(labels(&selection.changes), ["wsgi 1.1", "cloud 1.3"]);
    assert!(matches!(selection.outcomes[..], [Err(_), Ok(0)]));
    assert_eq!(case.planner().many(&goals, &[], |_| Some("no".into())).changes, []);
}

#[test]
fn npm_tries_the_lock_file_then_the_parent_within_its_range_then_the_manifest() {
    let registry = Registry::default()
        .with("web 1.0.0", &[("qs", "~1.0.0")], &[])
        .with("web 1.4.0", &[("qs", "^1.1.0")], &[])
        .with("web 2.0.0", &[("qs", "^1.1.0")], &[])
        .with("web 3.0.0", &[("qs", "^2.0.0")], &[])
        .with("web 3.1.0", &[("qs", "^2.0.0")], &[])
        .with("web 4.0.0", &[("qs", "^2.0.0")], &[]);
    let registry = ["1.0.0", "1.0.2", "1.1.0", "2.0.0"]
        .iter()
        .fold(registry, |all, it| all.with(&format!("qs {it}"), &[], &[]));
    let manifest = json!({"name": "app", "dependencies": {"web": "^1.0.0"}});
    let web = json!({"version": "1.0.0", "dependencies": {"qs": "~1.0.0"}});
    let lock = json!({"lockfileVersion": 3, "packages": {"": manifest, "node_modules/web": web, "node_modules/qs": {"version": "1.0.0"}}});
    let case = Case::new(
        registry,
        &[("package.json", manifest.to_string()), ("package-lock.json", lock.to_string())],
    );
    assert_eq!(labels(&case.plan("qs", "1.0.1").unwrap()), ["qs 1.0.2*"]);
    assert_eq!(labels(&case.plan("qs", "1.1.0").unwrap()), ["web 1.4.0*"]);
    assert_eq!(labels(&case.plan("qs", "2.0.0").unwrap()), ["web 3.1.0"]);
    assert_eq!(
        case.plan("qs", "3.0.0").unwrap_err().to_string(),
        "web 1.0.0 requires qs ~1.0.0, and no later release of web changes that"
    );
}

#[test]
fn a_development_dependency_keeps_its_flawed_copy_unless_shipped_code_loads_it() {
    let registry = Registry::default().with("qs 1.0.0", &[], &[]).with("qs 2.0.0", &[], &[]);
    let registry = ["web", "client"].iter().fold(registry, |all, name| {
        let old = all.with(&format!("{name} 1.0.0"), &[("qs", "1.0.0")], &[]);
        old.with(&format!("{name} 2.0.0"), &[("qs", "2.0.0")], &[])
    });
    let manifest = json!({"name": "app", "dependencies": {"web": "1.0.0"}, "devDependencies": {"client": "1.0.0"}});
    let needs_qs = json!({"version": "1.0.0", "dependencies": {"qs": "1.0.0"}});
    let lock = json!({"lockfileVersion": 3, "packages": {"": manifest, "node_modules/web": needs_qs, "node_modules/client": needs_qs, "node_modules/qs": {"version": "1.0.0"}}});
    let case = Case::new(
        registry,
        &[("package.json", manifest.to_string()), ("package-lock.json", lock.to_string())],
    );
    assert_eq!(labels(&case.plan("qs", "2.0.0").unwrap()), ["web 2.0.0"]);
    let goal = Goal { loaded: vec!["client 1.0.0".into()], ..case.goal("qs", "2.0.0") };
    assert_eq!(labels(&case.planner().one(&goal).unwrap()), ["client 2.0.0", "web 2.0.0"]);
}

#[test]
fn go_raises_what_the_fixed_release_requires() {
    let registry = Registry::default()
        .with(
            "a.example/net 0.7.0",
            &[("a.example/sys", "0.5.0"), ("a.example/unused", "1.0.0")],
            &[],
        )
        .with("a.example/sys 0.5.0", &[], &[]);
    let go_mod = "module app\ngo 1.21\nrequire a.example/net v0.1.0\nrequire a.example/sys v0.1.0 // indirect\n";
    let case = Case::new(registry, &[("go.mod", go_mod)]);
    assert_eq!(
        labels(&case.plan("a.example/net", "0.7.0").unwrap()),
        ["a.example/net 0.7.0", "a.example/sys 0.5.0"]
    );
}

pub(super) fn maven_registry() -> Registry {
    let with_json = |registry: Registry, version: &str| {
        let core = registry.with(&format!("j:core {version}"), &[], &[]).with(
            &format!("j:time {version}"),
            &[],
            &[],
        );
        core.with(&format!("j:bind {version}"), &[("j:core", version)], &[])
    };
    let web = Registry::default().with("w:web 1.0", &[("j:bind", "2.1"), ("j:time", "2.1")], &[]);
    let web = web.with("w:web 1.1", &[("j:bind", "2.1"), ("j:time", "2.1")], &[]);
    ["2.1", "2.2", "3.0"].into_iter().fold(web, with_json)
}

#[test]
fn maven_moves_a_release_together_and_keeps_the_major_version_that_a_dependant_chose() {
    let body = format!("<dependencies>{}</dependencies>", maven_dependency("w:web", "1.0"));
    let case = Case::new(maven_registry(), &[("pom.xml", pom("app:app", "1", &body))]);
    assert_eq!(
        labels(&case.plan("j:bind", "2.2").unwrap()),
        ["j:bind 2.2", "j:core 2.2", "j:time 2.2"]
    );
    assert!(case.plan("j:bind", "3.0").unwrap_err().to_string().contains("in this major version"));
}

#[test]
fn a_package_that_a_page_loads_from_a_cdn_gets_no_upgrade_but_the_file_to_change() {
    let page = r#"<script src="https://code.jquery.com/jquery-2.2.4.min.js"></script>"#;
    let registry =
        Registry::default().with("jquery 2.2.4", &[], &[]).with("jquery 3.5.0", &[], &[]);
    let mut case = Case::new(registry, &[("index.html", page)]);
    let projects = packages::read(&case.tree).projects;
    case.project = projects.into_iter().find(|it| !it.copies.is_empty()).unwrap();
    assert!(
        case.plan("jquery", "3.5.0").unwrap_err().to_string().contains("what index.html names")
    );
}
