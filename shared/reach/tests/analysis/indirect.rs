//! Code that runs although no call names it. Each library is clear for a plain use of it.

use domain::Ecosystem;

use crate::case::Outcome::{self, *};
use crate::case::{Case, Files};

const RUNS: &[Outcome] = &[Resolved, Possible];

fn python(init: &str, others: Files) -> Case {
    let init = format!("from .core import flaw\ndef safe(): pass\n{init}");
    let files = [("kit/__init__.py", init.as_str()), ("kit/core.py", "def flaw(*a): pass")];
    let case =
        Case::new(Ecosystem::PyPI, "kit", &[&files, others].concat()).symbol("kit.core.flaw");
    case.check("app.py", &[Clear], &["import kit\nkit.safe()"]);
    case
}

fn javascript(index: &str, others: Files) -> Case {
    let index =
        format!("const {{ flaw }} = require('./core'); exports.safe = () => {{}};\n{index}");
    let files = [("index.js", index.as_str()), ("core.js", "exports.flaw = function flaw() {}")];
    let case = Case::new(Ecosystem::Npm, "kit", &[&files, others].concat()).symbol("flaw");
    case.check("app.js", &[Clear], &["require('kit').safe()"]);
    case
}

fn rust(library: &str) -> Case {
    let library = format!("pub fn flaw() {{}}\npub fn safe() {{}}\n{library}");
    let case =
        Case::new(Ecosystem::CratesIo, "kit", &[("src/lib.rs", &library)]).symbol("kit::flaw");
    case.check("src/main.rs", &[Clear], &["#[derive(Debug)] struct A;\nfn main() { kit::safe() }"]);
    case
}

#[track_caller]
fn check_python(case: &Case, bodies: &[&str]) {
    for body in bodies {
        case.check("app.py", RUNS, &[&format!("import kit, web\n{body}")]);
    }
}

#[track_caller]
fn check_javascript(case: &Case, bodies: &[&str]) {
    for body in bodies {
        case.check("app.ts", RUNS, &[&format!("import * as kit from 'kit'\n{body}")]);
    }
}

#[test]
fn an_object_that_reaches_unlinked_code_may_have_any_method_called() {
    check_python(
        &python("class Backend:\n    def query(self): flaw()", &[]),
        &[
            "web.App().backend = kit.Backend()",
            "web.serve(lambda: kit.Backend())",
            "class View(web.View):\n    backends = [kit.Backend]",
        ],
    );
    check_javascript(
        &javascript("exports.App = class { fetch() { flaw() } }", &[]),
        &[
            "export default new kit.App()",
            "require('web').defaults.store = new kit.App()",
            "require('web')({ factory: () => new kit.App() })",
            "new Proxy({}, new kit.App())",
        ],
    );
    let agent = javascript("exports.Agent = class { addRequest() { flaw() } }", &[]);
    check_javascript(&agent, &["require('http').request({ agent: new kit.Agent() })"]);
}

#[test]
fn python_runs_decorators_hints_and_formats() {
    let library = "import enum\ndef bad(*a): flaw()\ndef hash(x): flaw()\n\
        class Memory:\n    def cache(self, f): flaw()\n\
        class Page:\n    @property\n    def body(self): flaw()\n\
        class Email:\n    def __validate__(self): flaw()\n\
        def kind():\n    class Kind(enum.Enum):\n        def _missing_(cls, value): flaw()\n    return Kind\n\
        def maker(): return bad";
    let case = python("", &[("kit/more.py", &format!("from .core import flaw\n{library}"))]);
    let bodies = [
        "@Memory().cache\ndef _f(): pass",
        "import functools\n@functools.lru_cache(bad())\ndef _f(): pass",
        "__all__ = bad()",
        "class _A(web.Model):\n    to: list[Email]",
        "def _f(a: Annotated[str, bad]): pass\nweb.route(_f)",
        "f'{1:{bad()}}'",
        "'{0.body}'.format(Page())",
        "import operator\noperator.attrgetter('body.upper')(Page())",
        "import json\nprint('{{ page.body }}', json.dumps([Page()]))",
        "kind()(1)",
        "lambda_handler = maker()",
        "def _f(*a):\n    name = 'bo' + a[1]\n    getattr(a[0], name)\n_f(Page(), input())",
    ];
    let imports = "from kit.more import Memory, Page, Email, kind, bad, maker";
    case.check("app.py", &[Clear], &[&format!("{imports}\nprint([Page(), Memory()])")]);
    for body in bodies {
        case.check("app.py", RUNS, &[&format!("{imports}\n{body}")]);
    }
    case.check("app.py", RUNS, &["from kit.more import *\nhash(1)"]);
}

#[test]
fn a_python_package_loads_its_modules_late() {
    let api = ("kit/io/api.py", "from kit.core import flaw\ndef bad(): flaw()\ndef good(): pass");
    for init in [
        "import loader\n__getattr__ = loader.attach(__name__)",
        "import sys\nfrom typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from .api import bad\nsys.modules[__name__] = Lazy()",
    ] {
        let case = python("", &[api, ("kit/io/__init__.py", init)]);
        case.check("app.py", &[Possible], &["from kit.io import bad\nbad()"]);
        case.check("app.py", &[Clear], &["from kit.io import good\ngood()"]);
    }
    for loader in [
        "from importlib import import_module\ndef go(key):\n    import_module({'a': '.io.api'}[key], __package__).bad()",
        "from importlib.util import *\ndef go(key):\n    module_from_spec(spec_from_file_location(key, __file__ + key)).bad()",
    ] {
        let case = python("from .loader import go", &[api, ("kit/loader.py", loader)]);
        check_python(&case, &["kit.go('a')"]);
    }
    let listed =
        [("kit/all/__init__.py", "__all__ = ['a']"), ("kit/all/a.py", "import kit\nkit.flaw()")];
    python("", &listed).check("app.py", &[Clear], &["import kit.all"]);
    python("", &listed).check(
        "app.py",
        RUNS,
        &["from kit.all import *", "__import__('kit.all', fromlist=['a'])"],
    );
}

#[test]
fn a_plain_value_beside_a_modules_fallback_is_looked_up_once() {
    let case = python("VERSION = '1'\ndef __getattr__(name): pass", &[]);
    case.check("app.py", &[Clear], &["import kit\nprint(kit.VERSION)"]);
}

#[test]
fn python_classes_are_driven_by_bases_and_loaders_that_are_not_followed() {
    for library in [
        "def go(): Parser().feed()\nclass Parser(from_spec().Base):\n    def handle(self): flaw()",
        "def go(): jar.extract_cookies(Reply())\nclass Reply:\n    def info(self): flaw()",
        "def go():\n    class Base(metaclass=Meta): pass\n\
        \x20   class Events(Base):\n        def accept(self): flaw()",
    ] {
        check_python(&python(library, &[]), &["kit.go()"]);
    }
    let apps = "import kit\nclass Config:\n    def ready(self): kit.flaw()";
    let case = python(
        "import importlib\ndef go(apps):\n    for app in apps: importlib.import_module(f'{app}.apps').Config().ready()",
        &[("kit/auth/__init__.py", ""), ("kit/auth/apps.py", apps)],
    );
    check_python(&case, &["kit.go(['kit.auth'])"]);
}

#[test]
fn a_helper_imports_the_package_that_a_string_names() {
    let files = [
        (
            "mid/__init__.py",
            "from .compat import optional\nimport kit\ndef read(): optional('kit').bad()",
        ),
        (
            "mid/compat.py",
            "import importlib\ndef optional(name): return importlib.import_module(name)",
        ),
    ];
    let case = python("def bad(): flaw()", &[]).package("mid", &[0], &files);
    case.check("app.py", &[Resolved], &["import mid\nmid.read()"]);
    case.check("app.py", &[Clear], &["import mid"]);

    for index in [
        "exports.go = () => require('try-require')('kit').bad()",
        "import { createRequire } from 'module'; const load = createRequire(import.meta.url); export const go = () => load('kit').bad()",
        "exports.go = () => require('crypto').bad()",
    ] {
        let files = [("index.js", index), ("package.json", r#"{"browser": {"crypto": "kit"}}"#)];
        let case = javascript("exports.bad = () => flaw()", &[])
            .package("mid", &[0], &files)
            .package("webpack", &[], &[]);
        case.check("app.js", RUNS, &["require('mid').go()"]);
    }
}

#[test]
fn a_javascript_package_loads_files_by_their_place() {
    let rule = "exports.run = () => require('../core').flaw()";
    for go in [
        "const file = require('path').join(__dirname, 'rules', name); require(file).run()",
        "require('require-all')(__dirname + '/rules')[name].run()",
        "require('./rules/b').run()",
    ] {
        let others = [("rules/b.js", "exports.run = () => {}"), ("rules/b.native.js", rule)];
        let case = javascript(&format!("exports.go = (name) => {{ {go} }}"), &others);
        check_javascript(&case.package("react-native", &[], &[]), &["kit.go(process.argv[2])"]);
    }
}

#[test]
fn generated_code_and_a_packages_templates_call_members() {
    let runtime = "class Runtime:\n    def escape(self): flaw()\n\
        def _write(): return 'runtime.escape(text)'\n\
        def describe(): return [_write(), Runtime()]\n\
        def render(): exec(_write(), {'runtime': Runtime()})";
    let case = python(runtime, &[]);
    case.check("app.py", &[Clear], &["import kit\nkit.describe()"]);
    check_python(&case, &["kit.render()"]);
    check_python(
        &python(runtime, &[("kit/page.html", "{{ runtime.escape }}")]),
        &["import json\njson.dumps(kit.describe())"],
    );

    let compiler = "class R { escape() { flaw() } }\n\
        exports.render = (rest) => new Function('r', 'r.escape(' + rest)(new R())\n\
        exports.fixed = () => new Function('r', 'return r.escape')(new R())()";
    check_javascript(&javascript(compiler, &[]), &["kit.render()", "kit.fixed()"]);
}

#[test]
fn javascript_and_its_markup_call_what_they_do_not_spell() {
    let library = "exports.bad = () => flaw(); exports.MarkDown = { render() { flaw() } }\n\
        exports.Clip = class { copy() { flaw() } }";
    let case =
        javascript(library, &[("jsx-runtime.js", "exports.jsx = () => require('./core').flaw()")]);
    check_javascript(
        &case,
        &[
            "JSON.stringify({}, kit.bad)",
            "function a() { const f = createRequire('') }\n{ const f = kit.bad; f('x') }",
            "enum E { A = kit.bad() }",
            "class A { @kit.bad name: string }",
            "define(['kit'], function (all) { all.bad() })",
        ],
    );
    let compiled = "function _interopRequireDefault(it) { flaw() }\n\
        exports.go = () => _interopRequireDefault(require('path'))";
    check_javascript(&javascript(compiled, &[]), &["kit.go()"]);
    case.check("a.jsx", RUNS, &["render(<p />)"]);
    let script = "<script setup>import { MarkDown, bad as vSafe, bad as t } from 'kit'</script>";
    case.check("A.vue", &[Clear], &[&format!("{script}<p />")]);
    for markup in ["<mark-down />", "<p v-safe />", "{$t}"] {
        case.check("A.vue", RUNS, &[&format!("{script}{markup}")]);
    }
    let script = case
        .file("lib.js", "window.kit = require('kit')")
        .file("a.js", "function run() { kit.bad() }");
    script.check("b.js", RUNS, &["run()"]);
    let used = case.file("app.js", "window.clip = new (require('kit').Clip)()");
    assert_eq!(used.outcome(), Clear);
    used.check("a.html", RUNS, &[r#"<a (click)="clip.copy()">"#]);
    used.check("a.pug", RUNS, &["p!= clip.copy()"]);
}

#[test]
fn what_is_started_or_named_ships_although_its_folder_says_otherwise() {
    let calls = "import kit\ndef main(): kit.flaw()\nif __name__ == '__main__': main()";
    let case = python("", &[]).file("app.py", "");
    let case =
        ["docs/urls.py", "tests/speed.py"].iter().fold(case, |case, it| case.file(it, calls));
    case.check("Dockerfile", &[Clear], &["RUN pytest tests/speed.py"]);
    case.check("Dockerfile", RUNS, &["CMD [\"python\", \"/srv/tests/speed.py\"]"]);
    case.check("dockerfile", RUNS, &["\u{feff}  cmd python \\\r\n  tests/speed.py\r\n"]);
    case.check(
        "pyproject.toml",
        RUNS,
        &["[project]\r\n  [project.scripts]\r\n  a='docs.urls:main'"],
    );
    case.check("Procfile", RUNS, &["web: gunicorn docs.urls:main"]);
    case.check("pyproject.toml", RUNS, &["[project.scripts]\napp = \"docs.urls:main\""]);
    case.check("pyproject.toml", &[Clear], &["[tool.poe.tasks]\napp = \"docs.urls:main\""]);
    case.check("site.py", RUNS, &["include('docs.urls.main')"]);
    case.check("site.py", &[Clear], &["RUNNER = 'tests.speed.main'"]);
}

#[test]
fn rust_macros_run_what_they_mark_and_what_they_write() {
    let case = rust(
        "pub use kit_macros::{Decode, query};\npub struct T;\nimpl T { pub fn go(&self) { flaw() } }",
    );
    let texts = [
        "struct Q;\n#[web::Object] impl Q { fn user(&self) { kit::flaw() } }\nfn main() {}",
        "#[web::main] fn start() { kit::flaw() }",
        "fn size() { kit::flaw() }\nenum C { Add { #[arg(value_parser = size)] n: u8 } }\nfn main() {}",
        "#[error(\"{}\", .0.go())] struct E;\nfn main() { kit::T; }",
        "fn main() { let pair = (kit::T, 1); pair.0.go() }",
        "use kit::Decode;\n#[derive(Decode)] struct A;\nfn main() {}",
        "fn main() { kit::query!(\"\"); }",
        "#[macro_use] extern crate kit_derive;\nfn main() {}",
    ];
    case.check("src/main.rs", RUNS, &texts);
    rust("pub use kit_macros::*;").check(
        "src/main.rs",
        RUNS,
        &["use kit::run;\n#[run] fn main() {}"],
    );

    let generated = "include!(concat!(env!(\"OUT_DIR\"), \"/a.rs\"));\nfn main() { kit::safe() }";
    let built = case.file("build.rs", "fn main() {}").file("src/main.rs", generated);
    built.check(
        "Cargo.toml",
        RUNS,
        &["[dependencies]\nkit = '1'\n[build-dependencies]\nkit-build = '1'"],
    );
    built.check(
        "Cargo.toml",
        &[Clear],
        &["[dependencies]\nkit = '1'\n[build-dependencies]\ncc = '1'"],
    );

    for (writes, expected) in [("kit::flaw()", Open), ("1", Clear)] {
        let other = format!("#[macro_export] macro_rules! go {{ () => {{ {writes} }} }}");
        let case = rust("").package("other", &[], &[("src/lib.rs", &other)]);
        case.check("src/main.rs", &[expected], &["fn main() { other::go!() }"]);
    }
}
