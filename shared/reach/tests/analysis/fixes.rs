//! Fix commits, changed statements and conditions.

use domain::Ecosystem;
use domain::advisory::{ArgumentValue, StatedCondition};
use domain::flaw::ConditionState;

use crate::case::Outcome::*;
use crate::case::{Case, Outcome};

const BEFORE: &str = "
def words(text):
    return text.split(separator_pattern)
def trim(text):
    return text.strip(blank_characters)
def join(text):
    return text
";

fn edited(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
}

const IN_WORDS: (&str, &str) = ("(separator_pattern)", "(separator_pattern, 100)");
const IN_TRIM: (&str, &str) = ("(blank_characters)", "(other_characters)");

/// Its fixed release changes two functions.
fn release() -> Case {
    Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE)])
        .fixed(&[("txt.py", &edited(BEFORE, &[IN_WORDS, IN_TRIM]))])
}

fn outcomes(case: &Case) -> [Outcome; 3] {
    ["words", "trim", "join"]
        .map(|name| case.file("app.py", &format!("import txt\ntxt.{name}('')")).outcome())
}

#[test]
fn a_fix_commit_proves_and_leaves_out_the_releases_other_changes() {
    assert_eq!(outcomes(&release()), [Possible, Possible, Clear]);
    let after = edited(BEFORE, &[IN_WORDS]);
    let case = release().commit("Limit the parts", &[("src/txt.py", BEFORE, &after)]);
    assert_eq!(outcomes(&case), [Resolved, Clear, Clear]);

    let flaw = case.file("app.py", "import txt\ntxt.words('')").evidence().flaw;
    assert_eq!(flaw.commits[0].subject, "Limit the parts");
    assert!(
        flaw.diff[0].lines.contains(&"+    return text.split(separator_pattern, 100)".to_owned())
    );
    assert_eq!(flaw.code.unwrap().excerpt.lines[0], "def words(text):");
}

#[test]
fn a_commit_that_is_not_the_whole_fix_narrows_nothing() {
    let after = edited(BEFORE, &[IN_WORDS]);
    let earlier = edited(BEFORE, &[("(separator_pattern)", "(an_older_pattern)")]);
    for (why, case) in [
        ("it brought the flaw in", release().commit("Split", &[("txt.py", &earlier, BEFORE)])),
        ("it marks a release", release().commit("Release 1.0.1", &[("txt.py", BEFORE, &after)])),
        ("it only changes tests", release().commit("Test", &[("examples/a.py", BEFORE, &after)])),
        ("another is lost", release().commit("Limit", &[("txt.py", BEFORE, &after)]).lost_commit()),
        ("it is lost", release().lost_commit()),
    ] {
        assert_eq!(outcomes(&case)[1..], [Possible, Clear], "{why}");
    }
    let lost = release().lost_commit().file("app.py", "import txt\ntxt.trim('')");
    assert_eq!(lost.evidence().flaw.commit_failure.as_deref(), Some("it is gone"));
}

#[test]
fn a_commit_places_a_flaw_that_no_release_fixes() {
    let unfixed = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", BEFORE)]);
    let case = unfixed.commit("Limit", &[("txt.py", BEFORE, &edited(BEFORE, &[IN_WORDS]))]);
    assert_eq!(outcomes(&case), [Resolved, Clear, Clear]);
}

#[test]
fn the_fix_of_another_release_line_tells_which_changes_are_the_fix() {
    let all = edited(BEFORE, &[IN_WORDS, IN_TRIM, ("    return text\n", "    return text[:]\n")]);
    let case = release().fixed(&[("txt.py", &all)]);
    assert_eq!(outcomes(&case), [Possible; 3]);
    let case = case.other_line(&[("txt.py", BEFORE)], &[("txt.py", &edited(BEFORE, &[IN_WORDS]))]);
    assert_eq!(outcomes(&case)[1..], [Clear; 2]);
}

#[test]
fn two_flaws_of_one_release_get_their_own_places() {
    let outcomes = |text| outcomes(&release().details(text));
    assert_eq!(
        outcomes("A crafted separator pattern makes splitting into words hang."),
        [Resolved, Possible, Clear]
    );
    assert_eq!(
        outcomes("Blank characters survive when a text is trimmed: trim strips only others."),
        [Possible, Resolved, Clear]
    );
}

#[test]
fn a_commit_is_mapped_to_the_built_files_of_its_own_package() {
    let source =
        "export function parse(text: string) {\n  return new RegExp(text.trim()).exec(input)\n}";
    let built = "function parse(text) {\n  return new RegExp(text.trim()).exec(input)\n}\nfunction format() {}\n\
        module.exports = { parse, format }";
    let other = "function format(a) {\n  return first_version(a)\n}";
    let case = Case::new(
        Ecosystem::Npm,
        "kit",
        &[
            ("dist/index.js", built),
            ("bundle.js", built),
            ("index.js", "module.exports = require('./dist')"),
        ],
    );
    let case = case.commit(
        "Fix",
        &[
            (
                "packages/kit/package.json",
                r#"{
"name": "kit"}"#,
                r#"{
"name": "kit"}"#,
            ),
            ("packages/kit/src/index.ts", source, &source.replace("text.trim()", "escape(text)")),
            (
                "packages/other/package.json",
                r#"{
"name": "other"}"#,
                r#"{
"name": "other"}"#,
            ),
            ("packages/other/src/index.js", other, &other.replace("first", "second")),
        ],
    );
    case.check(
        "app.js",
        &[Resolved],
        &["require('kit').parse('')", "require('kit/bundle').parse('')"],
    );
    case.check("app.js", &[Clear], &["require('kit').format('')"]);
}

#[test]
fn code_that_was_rewritten_since_is_found_by_its_callers() {
    let installed = "def load(text):\n    return _read(text)\ndef _read(text):\n    return text\ndef dump(): pass";
    let later = "def load(text):\n    return _scan(text)\ndef _scan(data):\n    return data.find(boundary)\ndef dump(): pass";
    let fixed = later.replace("find(boundary)", "rfind(boundary)");
    let case = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", installed)])
        .commit("Fix", &[("txt.py", later, &fixed)]);
    case.check("app.py", &[Possible], &["import txt\ntxt.load('')", "import txt\ntxt._read('')"]);
    case.check("app.py", &[Clear], &["import txt\ntxt.dump()"]);
}

#[test]
fn a_rename_is_no_change() {
    let before = format!(
        "{BEFORE}def _old(text):\n    return len(text)\ndef size(text):\n    return _old(text)\n"
    );
    let after = edited(&before, &[IN_WORDS, ("_old", "_new")]);
    let case =
        Case::new(Ecosystem::PyPI, "txt", &[("txt.py", &before)]).fixed(&[("txt.py", &after)]);
    case.check("app.py", &[Clear], &["import txt\ntxt.size('')"]);
    case.check("app.py", &[Possible, Resolved], &["import txt\ntxt.words('')"]);
}

const SEND: &str = "
def send(url, form=None, verify=True):
    if form is not None:
        boundary = weak_random()
    return url
";

#[test]
fn a_changed_branch_that_cannot_run_is_not_reached() {
    let fixing = |edit| {
        let case = Case::new(Ecosystem::PyPI, "web", &[("web.py", SEND)]);
        case.commit("Fix", &[("web.py", SEND, &edited(SEND, &[edit]))])
    };
    let case = fixing(("weak_random", "strong_random"));
    case.check(
        "app.py",
        &[Clear],
        &["import web\nweb.send('a')", "import web\nweb.send('a', None)"],
    );
    case.check(
        "app.py",
        &[Resolved],
        &[
            "import web\nweb.send('a', form={})",
            "import web\nweb.send('a')\nweb.send('a', read())",
            "import web\nweb.send('a', **options())",
        ],
    );
    let conditions = |text| case.file("app.py", text).evidence().flaw.conditions;
    let [refuted] = &conditions("import web\nweb.send('a')")[..] else { panic!() };
    assert_eq!(
        (&*refuted.text, refuted.state),
        ("`form is not None` is true", ConditionState::Refuted)
    );
    assert_eq!(conditions("import web\nweb.send('a', {})")[0].state, ConditionState::Possible);

    // The fix's own test, and a statement after the branch, run whatever is passed.
    for edit in [
        ("is not None:", "is not None and form:"),
        ("    return url", "    check(url)\n    return url"),
    ] {
        fixing(edit).check("app.py", &[Resolved], &["import web\nweb.send('a')"]);
    }
}

#[test]
fn a_stated_condition_clears_only_where_constants_refute_it() {
    let stating =
        |only_if| Case::new(Ecosystem::PyPI, "web", &[("web.py", SEND)]).stating("send", only_if);
    let argument =
        |name: &str| StatedCondition::Argument { name: name.into(), is: ArgumentValue::False };
    let case = stating(argument("verify"));
    case.check(
        "app.py",
        &[Clear],
        &["import web\nweb.send('a')", "import web\nweb.send('a', verify=True)"],
    );
    case.check(
        "app.py",
        &[Resolved],
        &["import web\nweb.send('a', verify=False)", "import web\nweb.send('a', None, read())"],
    );
    for only_if in [argument("misspelt"), StatedCondition::Words("a proxy is set".into())] {
        stating(only_if).check("app.py", &[Possible], &["import web\nweb.send('a')"]);
    }
}

#[test]
fn a_setting_in_the_text_withholds_a_proof_and_never_clears() {
    let case = Case::new(Ecosystem::PyPI, "web", &[("web.py", SEND)]).symbol("send");
    let fixed = SEND.replace("return url", "return checked(url)");
    let derived = Case::new(Ecosystem::PyPI, "web", &[("web.py", SEND)])
        .commit("Fix", &[("web.py", SEND, &fixed)]);
    let derived =
        derived.details("If a request is made with `verify=False`, later ones skip the check.");
    derived.check("app.py", &[Possible], &["import web\nweb.send('a')"]);
    derived.check("app.py", &[Resolved], &["import web\nweb.send('a', verify=False)"]);
    case.check("app.py", &[Resolved], &["import web\nweb.send('a')"]);
}

#[test]
fn a_change_to_a_classs_table_matters_to_its_instances() {
    let before = "class Base:\n    rules = []\n    def run(self): return self.rules\n\
        class Full(Base):\n    rules = ['(a+)+']\nclass Fuller(Full): pass\nclass Safe(Base):\n    rules = ['a']\n\
        def load(Loader=None):\n    if Loader is None:\n        Loader = Full\n    return Loader().run()\n";
    let case = Case::new(Ecosystem::PyPI, "txt", &[("txt.py", before)]);
    for after in [before.replace("(a+)+", "a+"), format!("{before}Full.register(limited_rule)\n")] {
        let case = case.clone().commit("Fix", &[("txt.py", before, &after)]);
        case.check(
            "app.py",
            &[Resolved],
            &["import txt\ntxt.load()", "import txt\ntxt.Fuller().run()"],
        );
        case.check("app.py", &[Clear], &["import txt\ntxt.load(txt.Safe)"]);
    }
}

#[test]
fn native_code_counts_under_the_names_that_export_it() {
    let module = r#"
static int measure(int size) { return size; }
static PyObject *draw(PyObject *self) { return measure(1); }
static PyObject *decode(PyObject *self) { return 0; }
static PyMethodDef functions[] = { {"draw", (PyCFunction)draw, 1}, {"png_decoder", decode, 1}, {NULL} };
static PyModuleDef module = { 0, "_core", functions };
"#;
    let python = "from . import _core as core\ndef text(): core.draw()\ndef read(kind): getattr(core, kind + '_decoder')()";
    let case =
        Case::new(Ecosystem::PyPI, "pic", &[("pic/__init__.py", python), ("pic/_core.so", "")]);
    let fixing =
        |old, new| case.clone().commit("Fix", &[("src/core.c", module, &module.replace(old, new))]);
    let outcomes = |case: Case| {
        ["text()", "read('png')"]
            .map(|it| case.file("app.py", &format!("import pic\npic.{it}")).outcome())
    };
    assert_eq!(outcomes(fixing("return size", "return min(size)")), [Possible, Clear]);
    assert_eq!(outcomes(fixing("return 0", "return 1")), [Clear, Possible]);
    assert_eq!(outcomes(fixing("{ 0, ", "{ 1, ")), [Possible, Possible]);
}

#[test]
fn a_raised_dependency_counts_where_it_is_used() {
    let code = "const query = require('query')\nexports.parse = text => query.read(text)\nexports.other = () => 1";
    let manifest = |version| format!("{{\n\"dependencies\": {{\n\"query\": \"{version}\"\n}}}}");
    let case = Case::new(
        Ecosystem::Npm,
        "kit",
        &[("index.js", code), ("package.json", &manifest("1.0.0"))],
    );
    let mut case = case.fixed(&[("index.js", code), ("package.json", &manifest("1.0.1"))]).package(
        "query",
        &[],
        &[("index.js", "exports.read = () => 1")],
    );
    let project = &mut case.inventory.projects[0];
    project.copies[0].dependencies = Some(vec![project.members[0].dependencies[1].clone()]);
    case.check("app.js", &[Possible], &["require('kit').parse('')"]);
    case.check("app.js", &[Clear], &["require('kit').other()"]);
}

#[test]
fn a_servers_flaw_is_not_in_the_client_that_is_vendored() {
    let (client, server) = (
        "package model\nfunc Get() {}",
        "package app\nfunc Handle(user User) {\n\tallow(user.Name)\n}",
    );
    let mut case = Case::new(
        Ecosystem::Go,
        "git.example/chat",
        &[("model/a.go", client), ("app/a.go", server)],
    )
    .commit(
        "Fix",
        &[
            ("server/go.mod", "module a", "module a"),
            ("server/channels/app/a.go", server, &server.replace("allow", "check")),
        ],
    )
    .file("go.mod", "module app")
    .file("vendor/git.example/chat/model/a.go", client);
    case.inventory.projects[0].copies[0].files_at = Some("vendor/git.example/chat".into());
    let main = "package main\nimport \"git.example/chat/model\"\nfunc main() { model.Get() }";
    case.check("main.go", &[Clear], &[main]);
    let shared =
        case.commit("Fix", &[("model/a.go", client, &client.replace("{}", "{ limit() }"))]);
    shared.check("main.go", &[Resolved, Possible], &[main]);
}
