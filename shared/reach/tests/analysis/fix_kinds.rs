//! Kinds of fix whose place is easy to lose. Each commit also changes an unrelated function, so
//! that the whole package does not stand in.

use domain::Ecosystem;
use domain::advisory::{ArgumentValue, StatedCondition};

use crate::case::Case;
use crate::case::Outcome::*;

const PYTHON: &str = "kit/__init__.py";

/// The first file has the unrelated function. `installed` replaces it in the installed release.
fn case(files: &[(&str, &str)], (old, new): (&str, &str), installed: Option<&str>) -> Case {
    let (ecosystem, other) = match files[0].0 {
        PYTHON => (Ecosystem::PyPI, "\ndef other(x):\n    return x + 'old'\ndef idle(): pass\n"),
        _ => (
            Ecosystem::Npm,
            "\nexports.other = x => {\n  return x + 'old'\n}\nexports.idle = () => {}\n",
        ),
    };
    let whole = |at: usize, text: &str| format!("{text}{}", if at == 0 { other } else { "" });
    let before: Vec<String> = files.iter().enumerate().map(|(at, it)| whole(at, it.1)).collect();
    let after: Vec<_> =
        before.iter().map(|it| it.replace(old, new).replace("'old'", "'new'")).collect();
    let changes: Vec<_> =
        (0..files.len()).map(|at| (files[at].0, &*before[at], &*after[at])).collect();
    let older = installed.map(|text| whole(0, text));
    let release: Vec<(&str, &str)> = match &older {
        Some(text) => vec![(files[0].0, text)],
        None => changes.iter().map(|(path, text, _)| (*path, *text)).collect(),
    };
    Case::new(ecosystem, "kit", &release).commit("Fix", &changes)
}

fn blocks(files: &[(&str, &str)], edit: (&str, &str), installed: Option<&str>, call: &str) {
    let (path, import) = match files[0].0 {
        PYTHON => ("app.py", "import kit"),
        _ => ("app.js", "const kit = require('kit')"),
    };
    let case = case(files, edit, installed);
    case.check(path, &[Possible, Resolved], &[&format!("{import}\n{call}")]);
    case.check(path, &[Clear], &[&format!("{import}\nkit.idle()")]);
}

#[test]
fn a_check_that_leaves_its_branch_has_no_condition() {
    let text = "def read(p, strip=False):\n    if strip:\n        p = p.strip()\n    else:\n        check(p)\n    return p";
    blocks(
        &[(PYTHON, text)],
        ("    else:\n        check", "    check"),
        None,
        "kit.read('', True)",
    );
}

#[test]
fn a_condition_is_not_carried_to_a_release_with_another_branch() {
    let later = "exports.render = (t, raw) => {\n  if (raw) {\n    return '<b>' + t\n  }\n  return escape(t)\n}";
    let older = "exports.render = (t, raw) => {\n  if (raw) {\n    t = t.trim()\n  }\n  return '<b>' + t\n}";
    blocks(&[("index.js", later)], ("+ t", "+ clean(t)"), Some(older), "kit.render('')");
}

#[test]
fn a_pattern_counts_under_any_name_and_for_any_reader() {
    let (edit, reader) = (("(a+)+", "a+"), "exports.named = s => RE.test(s)");
    for (text, call) in [
        ("for (const m of ['get']) {\n  exports[m] = s => RE.test(s)\n}", "kit.get('')"),
        ("exports.pattern = RE", "kit.pattern.test('')"),
    ] {
        let text = format!("const RE = /^(a+)+$/;\n{text}\n{reader}");
        blocks(&[("index.js", &text)], edit, None, call);
    }
    let date = "const DATE = /^(a+)+$/\nexports.parse = s => DATE.test(s)";
    blocks(&[("index.js", date)], edit, None, "kit.parse('')");
    let module = "import re\nRE = re.compile('(a+)+$')\ndef parse(s):\n    return RE.match(s)";
    let files = [
        (PYTHON, "from . import api\nfrom .version import parse"),
        ("kit/api.py", "from .version import RE as PATTERN"),
        ("kit/version.py", module),
    ];
    blocks(&files, edit, None, "kit.api.PATTERN.match('')");
    blocks(&files, edit, None, "kit.parse('')");
}

#[test]
fn a_name_that_is_bound_to_something_else_has_changed() {
    let alias = "from random import Random as Source\ndef token():\n    return Source().random()";
    blocks(&[(PYTHON, alias)], ("import Random", "import SystemRandom"), None, "kit.token()");
    let shadowed = "from os.path import join\ndef read(p):\n    return join('/', p)";
    let own = ("import join", "import basename\ndef join(a, b):\n    return a + basename(b)");
    blocks(&[(PYTHON, shadowed)], own, None, "kit.read('')");
    let files = [
        (PYTHON, "from .unsafe import load"),
        ("kit/unsafe.py", "def load(s):\n    return eval(s)"),
        ("kit/safe.py", "def load(s):\n    return int(s)"),
    ];
    blocks(&files, (".unsafe", ".safe"), None, "kit.load('')");
}

#[test]
fn a_new_method_may_override_one_of_another_package() {
    let text = "import pickle\nclass Loader(pickle.Unpickler):\n    kind = 1\ndef load(f):\n    return Loader(f).load()";
    let edit =
        ("kind = 1", "kind = 1\n    def find_class(self, m, n):\n        raise ValueError(m)");
    blocks(&[(PYTHON, text)], edit, None, "kit.load('')");
}

#[test]
fn a_changed_list_counts_where_it_is_read() {
    let text = "def allowed(s):\n    return s not in open('deny.txt').read()";
    blocks(&[(PYTHON, text), ("kit/deny.txt", "aaa")], ("aaa", "bbb"), None, "kit.allowed('')");
}

#[test]
fn code_that_was_moved_since_is_found_by_its_lines() {
    let files = [
        ("index.js", "exports.parse = require('./parser').parseText"),
        ("parser.js", "exports.parseText = s => {\n  return eval(s)\n}"),
    ];
    let older = "exports.parse = s => {\n  return eval(s)\n}";
    blocks(&files, ("eval", "JSON.parse"), Some(older), "kit.parse('')");
}

#[test]
fn making_a_method_private_is_a_change() {
    let text = "class Api:\n    def shell(self, c):\n        return eval(c)\n    def run(self, n):\n        return getattr(self, n)(n)";
    blocks(&[(PYTHON, text)], ("def shell", "def _shell"), None, "kit.Api().run(input())");
}

#[test]
fn a_change_of_style_or_wording_proves_nothing() {
    for (text, edit) in [
        ("def log(s):\n    tmp = str(s)\n    print(tmp)", ("tmp", "text")),
        ("def log(s):\n    raise ValueError('canot log')", ("canot", "cannot")),
    ] {
        case(&[(PYTHON, text)], edit, None).check(
            "app.py",
            &[Possible],
            &["import kit\nkit.log('')"],
        );
    }
}

#[test]
fn a_stated_argument_is_checked_in_javascript_and_none_is_not_true() {
    let only_if = |is| StatedCondition::Argument { name: "raw".into(), is };
    let text = "exports.render = (t, raw) => raw ? t : escape(t)";
    let case = Case::new(Ecosystem::Npm, "kit", &[("index.js", text)]);
    let case = case.stating("render", only_if(ArgumentValue::True));
    case.check("app.js", &[Resolved], &["require('kit').render('', true)"]);
    case.check("app.js", &[Clear], &["require('kit').render('', false)"]);

    let text = "def get(u, raw=None):\n    if not raw:\n        print(u)";
    let case = Case::new(Ecosystem::PyPI, "kit", &[("kit.py", text)]);
    let case = case.stating("get", only_if(ArgumentValue::False));
    case.check("app.py", &[Resolved], &["import kit\nkit.get('')"]);
}

#[test]
fn a_rebuilt_or_dropped_bundle_does_not_make_its_unchanged_source_a_place() {
    let idle =
        "function idle(a, b, c) {\n  return one(a) + two(b) + three(c) + four(a) + five(b)\n}\n";
    let source = |body| {
        format!(
            "{idle}function risky(x) {{\n  return {body}\n}}\nexports.idle = idle\nexports.risky = risky\n"
        )
    };
    let minified = |body| format!("function a(x){{return {body}}};").repeat(400);
    let (old, new) = (source("eval(x)"), source("JSON.parse(x)"));
    for (bundle, before, after) in [
        ("bundle.js", old.clone(), String::new()),
        ("index.min.js", minified("eval(x)"), minified("JSON.parse(x)")),
    ] {
        let case = Case::new(Ecosystem::Npm, "kit", &[("index.js", &old), (bundle, &before)]);
        let case = case.fixed(&[("index.js", &new), (bundle, &after)]);
        case.check("app.js", &[Possible, Resolved], &["require('kit').risky('')"]);
        case.check("app.js", &[Clear], &["require('kit').idle(1, 2, 3)"]);
    }
}

#[test]
fn a_changed_minified_file_does_not_make_another_file_of_its_name_a_place() {
    let source = |body| format!("exports.risky = function risky(x) {{\n  return {body}\n}}\n");
    let minified = |body| format!("function a(x){{return {body}}};").repeat(400);
    let entry = "exports.built = require('./dist')\nexports.idle = function idle() {}\n";
    let [old, new] = ["eval(x)", "JSON.parse(x)"].map(|body| (source(body), minified(body)));
    let files = |(source, minified): &(String, String)| {
        [("index.js", entry), ("dist/index.js", source), ("dist/index.min.js", minified)]
            .map(|(path, text)| (path, text.to_owned()))
    };
    let (old, new) = (files(&old), files(&new));
    let case = Case::new(Ecosystem::Npm, "kit", &old.each_ref().map(|it| (it.0, &*it.1)));
    let case = case.fixed(&new.each_ref().map(|it| (it.0, &*it.1)));
    case.check("app.js", &[Possible, Resolved], &["require('kit').built.risky('')"]);
    case.check("app.js", &[Possible, Resolved], &["require('kit/dist/index.min.js')"]);
    case.check("app.js", &[Clear], &["require('kit').idle()"]);
}

#[test]
fn the_bare_name_of_a_conversion_method_is_a_place_only_without_a_fix() {
    let source = |body| {
        format!(
            "class Mark {{\n  toString() {{ return 'mark' }}\n}}\nexports.mark = () => new Mark()\nexports.load = function load(x) {{\n  return {body}\n}}\n"
        )
    };
    let unfixed = || {
        Case::new(Ecosystem::Npm, "kit", &[("index.js", &source("eval(x)"))])
            .details("Objects that have `toString` as a key run code.")
    };
    let prints = "console.log(`${require('kit').mark()}`)";
    unfixed().check("app.js", &[Possible, Resolved], &[prints]);
    let case = unfixed().fixed(&[("index.js", &source("JSON.parse(x)"))]);
    case.check("app.js", &[Clear], &[prints]);
    case.check("app.js", &[Possible, Resolved], &["require('kit').load('')"]);
}

#[test]
fn a_file_that_only_the_fixed_release_has_minified_stays_a_place() {
    let source = |body| format!("exports.risky = function risky(x) {{\n  return {body}\n}}\n");
    let (old, new) = (source("eval(x)"), source("JSON.parse(x)"));
    let readable = "exports.bundled = function bundled(y) {\n  return new Function(y)\n}\n";
    let minified = "function a(x){return JSON.parse(x)};".repeat(400);
    let case = Case::new(Ecosystem::Npm, "kit", &[("index.js", &old), ("dist/index.js", readable)]);
    let case = case.fixed(&[("index.js", &new), ("dist/index.js", &minified)]);
    case.check("app.js", &[Possible, Resolved], &["require('kit/dist').bundled('')"]);
}
