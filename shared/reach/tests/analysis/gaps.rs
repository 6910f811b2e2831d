use domain::code::Answer;
use domain::inventory::Version;
use domain::{Ecosystem, GapKind, PackageId, Scope};

use crate::case::Case;
use crate::case::Outcome::*;
use crate::python::library;

#[test]
fn missing_source_matters_only_where_it_can_lead_to_the_flaw() {
    library().package("web", &[0], &[]).check("app.py", &[Open], &["import web"]);
    library().package("web", &[0], &[]).check("app.py", &[Clear], &["import json"]);
    library().package("web", &[], &[]).check("app.py", &[Clear], &["import web"]);
}

#[test]
fn without_its_source_only_the_advisorys_names_prove_a_call() {
    let case =
        Case::new(Ecosystem::Npm, "lib", &[]).details("The `template` function runs its input.");
    case.check("app.js", &[Resolved], &["require('lib').template('')"]);
    case.check("app.js", &[Possible], &["require('lib').chunk([])"]);
    assert_eq!(case.file("app.js", "console.log(1)").evidence().imported, Answer::No);
}

#[test]
fn a_tree_with_no_code_clears_nothing() {
    assert_eq!(library().evidence().gaps[0].kind, GapKind::SourceUnavailable);
}

#[test]
fn an_import_that_no_manifest_lists_is_a_gap() {
    let package = [PackageId::new(Ecosystem::PyPI, "python-dateutil")];
    let gaps = |text| {
        let case = library().file("app.py", text);
        case.analyzer().undeclared(&case.tree(), &case.inventory, &package)
    };
    assert_eq!(gaps("import os\nfrom dateutil import parser")[0].subject, "app.py:2");
    assert_eq!(gaps("# import dateutil"), []);
}

#[test]
fn cached_and_damaged_facts_give_the_same_answer() {
    let case = library().file("app.py", "import fmt\nfmt.load('')");
    let fresh = case.evidence();
    assert!(!case.cache.0.lock().unwrap().is_empty());
    assert_eq!(case.evidence(), fresh);
    case.cache.0.lock().unwrap().values_mut().for_each(|bytes| bytes[40..60].fill(0));
    assert_eq!(case.evidence(), fresh);
}

#[test]
fn an_unpinned_package_is_a_gap_even_if_only_an_extra_ties_it_to_the_vulnerable_one() {
    let outcome = |scope, text| {
        let mut case = Case::new(Ecosystem::PyPI, "weak", &[("weak.py", "def flaw(): pass")])
            .package("middle", &[0], &[("middle.py", "import weak")])
            .package("loose", &[1], &[("loose.py", text)])
            .symbol("flaw");
        let loose = &mut case.inventory.projects[0].copies[2];
        loose.version = Version::Unresolved { declared: String::new(), newest: None };
        loose.dependencies.iter_mut().flatten().for_each(|edge| edge.scope = scope);
        case.file("app.py", "import loose").outcome()
    };
    assert_eq!(outcome(Scope::Production, "import middle"), Open);
    assert_eq!(outcome(Scope::Development, "import weak"), Open);
    assert_eq!(outcome(Scope::Development, "import middle"), Open);
}

#[test]
fn a_script_is_no_sign_that_a_development_package_ships() {
    let outcome = |scope, script, app| {
        let files = [("index.js", "exports.flaw = function flaw() {}")];
        let mut case = Case::new(Ecosystem::Npm, "weak", &files).symbol("flaw");
        case.inventory.projects[0].copies[0].scope = scope;
        case.file("scripts/build.js", script).file("app.js", app).outcome()
    };
    let call = "require('weak').flaw()";
    assert_eq!(outcome(Scope::Production, call, ""), Resolved);
    assert_eq!(outcome(Scope::Development, call, ""), Clear);
    assert_eq!(outcome(Scope::Development, call, call), Resolved);
    assert_eq!(outcome(Scope::Development, "console.log(1)", call), Resolved);
    let (script, app) = ("require('../app').use(require('weak'))", "exports.use = it => it.flaw()");
    assert_eq!(outcome(Scope::Development, script, app), Clear);
}

#[test]
fn the_main_of_an_example_project_is_no_entry() {
    let outcome = |scope| {
        let files = [("index.js", "exports.flaw = function flaw() {}")];
        let mut case = Case::new(Ecosystem::Npm, "weak", &files).symbol("flaw");
        let project = &mut case.inventory.projects[0];
        (project.scope, project.copies[0].scope) = (scope, scope);
        let case = case.file("package.json", r#"{"main": "app.js"}"#);
        case.file("app.js", "require('weak').flaw()").outcome()
    };
    assert_eq!(outcome(Scope::Production), Resolved);
    assert_eq!(outcome(Scope::Development), Clear);
}

#[test]
fn a_file_that_cannot_be_read_may_import_anything() {
    let folder = tempfile::tempdir().unwrap();
    let tree = tree_without(folder.path(), &[("app.py", "import os")], "app.py");
    let (case, package) = (library(), [PackageId::new(Ecosystem::PyPI, "python-dateutil")]);
    let analyzer = case.analyzer();
    let gaps = analyzer.undeclared(&tree, &case.inventory, &package);
    assert_eq!((gaps[0].kind, gaps[0].subject.as_str()), (GapKind::UnreadableFile, "app.py"));

    std::fs::write(folder.path().join("app.py"), "import os").unwrap();
    assert_eq!(analyzer.undeclared(&tree, &case.inventory, &package), []);
}

/// A tree that lists every file, of which `lost` can no longer be read.
fn tree_without(folder: &std::path::Path, files: &[(&str, &str)], lost: &str) -> source::Tree {
    files.iter().for_each(|(path, text)| std::fs::write(folder.join(path), text).unwrap());
    let tree = source::Tree::folder(folder).unwrap();
    std::fs::remove_file(folder.join(lost)).unwrap();
    tree
}

#[test]
fn a_settings_file_that_cannot_be_read_is_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let tree =
        tree_without(folder.path(), &[("app.py", "import weak"), ("app.ini", "")], "app.ini");
    let case = Case::new(Ecosystem::PyPI, "weak", &[("weak.py", "def flaw(): pass")]);
    let gaps = case.symbol("flaw").evidence_in(&tree).gaps;
    assert_eq!((gaps[0].kind, gaps[0].subject.as_str()), (GapKind::UnreadableFile, "app.ini"));
}

#[test]
fn a_package_with_a_file_that_cannot_be_read_may_use_the_vulnerable_one() {
    let folder = tempfile::tempdir().unwrap();
    let middle = tree_without(folder.path(), &[("middle.py", "")], "middle.py");
    let case = Case::new(Ecosystem::PyPI, "weak", &[("weak.py", "def flaw(): pass")])
        .package("middle", &[0], &[("middle.py", "")])
        .symbol("flaw")
        .file("app.py", "import middle");
    assert_eq!(case.outcome(), Clear);
    assert_eq!(case.release("middle", "1.0.0", middle).outcome(), Open);
}

#[test]
fn native_code_that_a_build_or_a_loader_links_needs_no_import() {
    let long = "pub fn build() {}\n".repeat(500);
    let crates =
        |other| {
            Case::new(Ecosystem::CratesIo, "tls-src", &[("src/lib.rs", &long), (other, "")])
                .package("tls", &[0], &[("src/lib.rs", "pub fn connect() {}")])
        };
    let (used, unused) = ("fn main() { tls::connect() }", "fn main() {}");
    let mut carrier = crates("tls/record.c");
    assert_eq!(carrier.file("src/main.rs", unused).outcome(), Open, "the project asks for it");
    carrier.inventory.projects[0].members[0].dependencies.remove(0);
    assert_eq!(carrier.file("src/main.rs", used).outcome(), Open);
    assert_eq!(carrier.file("src/main.rs", unused).outcome(), Clear);
    assert_eq!(crates("README.md").file("src/main.rs", used).outcome(), Clear);

    let wheel = |source: &str| {
        Case::new(Ecosystem::PyPI, "kernels", &[("kernels.py", source), ("lib/libk.so.8", "")])
            .package("tensors", &[0], &[("tensors.py", "")])
            .file("app.py", "import tensors")
    };
    assert_eq!(wheel("").outcome(), Open);
    assert_eq!(wheel(&"def wrap(): pass\n".repeat(500)).outcome(), Clear);
}

#[test]
fn a_package_that_is_copied_served_or_injected_needs_no_import() {
    let outcome = |scope, (path, text): (&str, &str)| {
        let files = [("index.js", "exports.flaw = function flaw() {}")];
        let mut case = Case::new(Ecosystem::Npm, "weak", &files).symbol("flaw");
        case.inventory.projects[0].copies[0].scope = scope;
        case.file("main.js", "start()").file(path, text).outcome()
    };
    let shipping = [
        ("server.js", "app.use(serve(__dirname + '/node_modules/weak/dist'))"),
        ("gulpfile.js", "src(['node_modules/weak/weak.min.js']).pipe(dest('public'))"),
        ("webpack.config.js", "new webpack.ProvidePlugin({\n  w: 'weak' })"),
        ("views/a.erb", "<script src=\"/node_modules/weak/weak.js\"></script>"),
        ("Makefile", "assets: ; cp node_modules/weak/*.js public/"),
        ("site/settings.py", "STATIC = [join(BASE, \"node_modules\", \"weak\")]"),
        ("assets/application.js", "//= require weak"),
        ("server.js", "res.sendFile(require.resolve('weak/weak.js'))"),
        ("webpack.config.js", "module.exports = { entry: { vendor: ['weak'] } }"),
    ];
    let tooling = [
        ("Makefile", "check: ; node node_modules/weak/bin/weak.js"),
        ("gulpfile.js", "src(['node_modules/weak/weak.css', 'node_modules/weaker/a.js'])"),
        ("karma.conf.js", "files = ['node_modules/weak/weak.js']"),
        ("tests/page.html", "<script src=\"../node_modules/weak/weak.js\"></script>"),
        ("package-lock.json", r#"{"packages": {"node_modules/weak": {}}}"#),
        ("webpack.config.js", "module.exports = { loader: 'weak' }"),
    ];
    shipping
        .into_iter()
        .for_each(|it| assert_ne!(outcome(Scope::Development, it), Clear, "{it:?}"));
    tooling.into_iter().for_each(|it| assert_eq!(outcome(Scope::Development, it), Clear, "{it:?}"));
    let listed = ("gulpfile.js", "bundle(['weak'])");
    assert_eq!(outcome(Scope::Production, listed), Open);
}

#[test]
fn a_package_that_is_started_as_a_program_needs_no_import() {
    let files = [
        ("weak/__init__.py", "def flaw(): pass"),
        (
            "weak/__main__.py",
            "from weak import flaw\ndef main(): flaw()\nif __name__ == '__main__': main()",
        ),
        (
            "weak-1.0.0.dist-info/entry_points.txt",
            "[console_scripts]\nweakfmt = weak.__main__:main",
        ),
    ];
    let case =
        Case::new(Ecosystem::PyPI, "weak", &files).symbol("flaw").file("main.py", "print(1)");
    for (path, text, expected) in [
        ("app.py", "import subprocess\nsubprocess.run(['weakfmt', name])", Possible),
        ("app.py", "import os\nos.system('weakfmt -r ' + name)", Possible),
        ("app.py", "import os\nos.system('python -m weak x')", Possible),
        ("main.js", "spawn('python', ['-m', 'weak'])", Possible),
        ("bin/start", "#!/bin/sh\nexec /opt/env/bin/weakfmt x", Possible),
        ("crontab", "0 * * * * weakfmt x", Possible),
        ("pod.yaml", "spec:\n  command:\n    - weakfmt\n    - x", Possible),
        ("app.py", "print('weakfmt is a program')", Clear),
        ("bin/start", "#!/bin/sh\n# weakfmt is gone", Clear),
        ("tests/test_a.py", "import subprocess\nsubprocess.run(['weakfmt'])", Clear),
    ] {
        assert_eq!(case.file(path, text).outcome(), expected, "{text}");
    }
}
