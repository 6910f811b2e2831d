use domain::Ecosystem::{self, Npm, PyPI};
use domain::GapKind::{UnlistedCopy, Unlocked, UnsupportedFormat};

use super::python::COMPILED;
use super::{look_for, read};
use crate::holds_any;

#[test]
fn only_a_complete_inventory_shows_absence() {
    assert_eq!(look_for(&[("requirements.txt", COMPILED)], PyPI, "other"), (vec![], vec![]));
    assert_eq!(
        look_for(&[("requirements.txt", "web==1.2")], PyPI, "util"),
        (vec![], vec![Unlocked])
    );
}

#[test]
fn a_python_pin_is_the_only_copy_but_an_npm_pin_is_not() {
    assert_eq!(
        look_for(&[("requirements.txt", "web==1.2")], PyPI, "Web"),
        (vec!["1.2".into()], vec![])
    );
    let manifest = ("package.json", r#"{"dependencies": {"web": "1.2.0"}}"#);
    assert_eq!(look_for(&[manifest], Npm, "web"), (vec!["1.2.0".into()], vec![Unlocked]));
}

#[test]
fn a_copy_that_no_manifest_lists_is_a_gap() {
    let python = [("requirements.txt", COMPILED), ("app/_vendor/yaml/__init__.py", "")];
    assert_eq!(look_for(&python, PyPI, "PyYAML").1, [UnlistedCopy]);
    let script = [("package.json", r#"{"name": "app"}"#), ("static/widget-3.4.1.min.js", "")];
    assert_eq!(look_for(&script, Npm, "widget"), (vec!["3.4.1".into()], vec![]));
    assert_eq!(
        look_for(&[script[0], ("static/widget.min.js", "")], Npm, "widget").1,
        [UnlistedCopy]
    );
    assert_eq!(look_for(&script, Npm, "app").1, [UnlistedCopy]);
    assert_eq!(look_for(&script, Npm, "other").1, []);
}

#[test]
fn an_ecosystem_that_is_not_read_is_a_gap_for_itself_alone() {
    let (files, hex) = ([("mix.lock", "")], Ecosystem::from_name("Hex"));
    assert_eq!(look_for(&files, hex.clone(), "plug").1, [UnsupportedFormat]);
    assert!(holds_any(&read(&files), &hex));
    assert!(!holds_any(&read(&files), &Npm));
    assert!(holds_any(&read(&files), &Ecosystem::from_name("Debian:12")));
}

#[test]
fn a_submodule_that_was_not_fetched_could_hold_anything() {
    let files = [(".gitmodules", "[submodule \"assets\"]\n\tpath = assets\n")];
    assert_eq!(look_for(&files, Ecosystem::PyPI, "web").1, [domain::GapKind::SourceUnavailable]);
    assert!(holds_any(&read(&files), &Npm));
    assert_eq!(look_for(&files, Npm, "web").1, [domain::GapKind::SourceUnavailable]);
}
