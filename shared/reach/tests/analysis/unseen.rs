//! Code that runs although no usual file or import shows it, and code that was not read.

use domain::{Ecosystem, GapKind, Scope};

use crate::case::Case;
use crate::case::Outcome::*;
use crate::{go, javascript, python, rust};

const PYTHON_CALL: &str = "import fmt\nfmt.load('')\n";
const SCRIPT_CALL: &str = "require('lib').template('')";

fn python_app() -> Case {
    python::library().file("app.py", "print()")
}

#[test]
fn a_launch_command_makes_any_file_an_entry_point() {
    let case = python_app().file("tests/serve.py", PYTHON_CALL);
    assert_eq!(case.outcome(), Clear);
    for (path, text) in [
        ("Dockerfile", r#"CMD ["python", "tests/serve.py"]"#),
        ("Dockerfile", "CMD pip install -e . && python -m tests.serve"),
        ("Procfile", "web: gunicorn tests.serve:app"),
        ("compose.yaml", "services:\n  web:\n    command: python tests/serve.py\n"),
        ("deploy/app.service", "[Service]\nExecStart=/usr/bin/python3 /opt/app/tests/serve.py\n"),
        ("entrypoint.sh", "exec python tests/serve.py"),
        ("setup.py", "setup(scripts=['tests/serve.py'])"),
    ] {
        case.check(path, &[Resolved, Possible], &[text]);
    }
    case.check("Dockerfile", &[Clear], &["RUN pytest tests/serve.py"]);
}

#[test]
fn a_manifest_or_a_directive_declares_entry_points() {
    let call = "pub fn main() { pack::join() }";
    let program = rust::library().file("src/lib.rs", "").file("examples/tool.rs", call);
    assert_eq!(program.outcome(), Clear);
    let manifest = "[package]\nname = \"app\"\n[[bin]]\nname = \"t\"\npath = \"examples/tool.rs\"";
    program.check("Cargo.toml", &[Resolved], &[manifest]);
    rust::library().file("src/cli.rs", call).check(
        "src/main.rs",
        &[Resolved],
        &["mod cli;\nuse cli::main;"],
    );

    let exported = "//go:wasmexport run\nfunc run() { codec.Parse(\"\") }\nfunc main() {}";
    go::check(&[Resolved, Possible], &[exported]);
    go::check(&[Clear], &[&exported.replace("wasmexport run", "noinline")]);
}

#[test]
fn a_path_alias_is_followed() {
    let settings = r#"{"compilerOptions": {"baseUrl": ".", "paths": {"~x/*": ["test/real/*"],},}}"#;
    let case = javascript::library()
        .file("base.json", settings)
        .file("tsconfig.json", r#"{"extends": "./base.json"} // comment"#)
        .file("test/real/calls.ts", SCRIPT_CALL)
        .file("test/real/idle.ts", "");
    case.check("run.js", &[Resolved], &["import '~x/calls'"]);
    case.check("run.js", &[Clear], &["import '~x/idle'"]);
}

#[test]
fn an_import_that_leads_nowhere_is_a_gap() {
    let script = javascript::library();
    script.check(
        "run.js",
        &[Open],
        &["require('./generated/api')", "import 'unlisted'", "import '~/x'"],
    );
    script.check(
        "run.js",
        &[Clear],
        &["import './a.css'", "import 'node:fs'", "try { require('x') } catch {}"],
    );

    python_app().check("app.py", &[Open], &["import unlisted", "from .generated import api"]);
    python_app().file("shop/routes.py", "").check(
        "shop/__init__.py",
        &[Clear],
        &["from shop import routes"],
    );
    let optional =
        python_app().file("app.py", "try:\n    import fast\nexcept ImportError:\n    pass\n");
    assert_eq!(optional.outcome(), Clear);
    assert!(optional.evidence().assumptions.iter().any(|it| it.contains("optional module fast")));

    rust::library().check("src/main.rs", &[Open], &["mod generated;\nfn main() {}"]);
    let generated = "package main\nimport _ \"example.com/app/generated\"\nfunc main() {}";
    go::library().check("main.go", &[Open], &[generated]);
}

#[test]
fn a_file_whose_text_is_not_there_is_a_gap() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";
    python_app().check("app.py", &[Open], &[pointer, "import fmt\0\0\x01\x02\0\0\0"]);
    python_app().check("app.py", &[Resolved], &["# first\rimport fmt\rfmt.load('')\r"]);
}

#[test]
fn a_large_settings_file_is_read_like_a_small_one() {
    let padding = "# filler\n".repeat(200_000);
    let settings = ["handler: fmt.load\n".to_owned(), format!("{padding}handler: fmt.load\n")];
    python_app().check("settings.yaml", &[Possible], &[&settings[0], &settings[1]]);
}

#[test]
fn a_package_with_a_damaged_manifest_or_no_code_is_a_gap() {
    let web = [("package.json", "{ cut short"), ("index.js", "")];
    javascript::library().package("web", &[0], &web).check("run.js", &[Open], &["require('web')"]);
    let empty = Case::new(Ecosystem::Maven, "org.acme:kit", &[("META-INF/MANIFEST.MF", "")]);
    empty.check("src/main/java/A.java", &[Open, Possible], &["import org.other.Kit; class A {}"]);
}

#[test]
fn an_example_s_metadata_does_not_hide_a_source_distribution_s_modules() {
    let files = [
        ("PKG-INFO", ""),
        ("examples/demo/demo.egg-info/top_level.txt", "demo"),
        ("examples/demo/demo/__init__.py", ""),
        ("web.egg-info/top_level.txt", "web"),
        ("web/__init__.py", PYTHON_CALL),
    ];
    python::library().package("web", &[0], &files).check("app.py", &[Resolved], &["import web"]);
}

#[test]
fn what_a_framework_or_a_compiler_adds_ships_from_dev_dependencies() {
    let for_development = |name| {
        let files = [("index.js", "exports.flaw = function flaw() {}")];
        let mut case = Case::new(Ecosystem::Npm, name, &files).symbol("flaw").file("main.js", "");
        case.inventory.projects[0].copies[0].scope = Scope::Development;
        case
    };
    assert_eq!(for_development("svelte").outcome(), Clear);
    for_development("svelte").check("src/App.svelte", &[Open, Possible], &["<p>Hello</p>"]);
    assert_eq!(for_development("@babel/runtime").outcome(), Open);
    assert_eq!(for_development("packer").outcome(), Clear);
    assert_eq!(
        for_development("packer").details("The bundled code trusts the page.").outcome(),
        Open
    );
}

#[test]
fn a_table_of_thousands_of_module_names_is_linked() {
    let rows: String =
        (0..3000).map(|n| format!("  'k{n}': ('kit.part{n}', 'Part{n}'),\n")).collect();
    let text = format!(
        "TABLE = {{\n{rows}}}\ndef find(key):\n    for module, name in TABLE.values():\n        \
         return getattr(__import__(module, None, None, ['x']), name)()\n"
    );
    let files = [("kit/__init__.py", text.as_str()), ("kit/part2999.py", "def Part2999(): pass")];
    let case = Case::new(Ecosystem::PyPI, "kit", &files).symbol("Part2999");
    let evidence = case.file("app.py", "import kit\nkit.find(input())").evidence();
    assert!(evidence.reach.path().is_some());
    assert!(
        evidence.gaps.iter().all(|gap| gap.kind != GapKind::AnalysisLimit),
        "{:?}",
        evidence.gaps
    );
}

#[test]
fn every_call_of_the_flaw_is_a_site() {
    let case =
        python_app().file("app.py", "import fmt\nfmt.load('a')\nfmt.dump(1)\nfmt.load('b')\n");
    assert_eq!(Vec::from_iter(case.evidence().call_sites.iter().map(|site| site.line)), [2, 4]);
}

#[test]
fn a_missing_development_package_matters_only_if_an_import_may_be_it() {
    let mut case = python_app().package("cover-upload", &[0], &[]);
    case.inventory.projects[0].copies.iter_mut().for_each(|it| it.scope = Scope::Development);
    case.check("app.py", &[Clear], &["try:\n    import fast\nexcept ImportError:\n    pass\n"]);
    case.check("app.py", &[Open], &["import upload", "import fast"]);
}
