use domain::Ecosystem;
use domain::code::{EntryKind, Link, Reach};

use crate::case::Case;
use crate::case::Outcome::*;

const CORE: &str = "
def _evaluate(text):
    return eval(text)

def load(text):
    return _evaluate(text)

def dump(value):
    return str(value)

class Reader:
    def read(self, text):
        return self.decode_all(text)
    def decode_all(self, text):
        return _evaluate(text)

class Document:
    def title(self):
        return ''
    @property
    def body(self):
        return _evaluate('')
    def evaluate(self):
        return _evaluate('')

def document():
    return Document()
";

/// The distribution's name is not the name that it is imported by.
pub fn library() -> Case {
    let files = [
        ("fmt/__init__.py", "from .core import *\nfrom fmt.core import load as parse"),
        ("fmt/core.py", CORE),
    ];
    Case::new(Ecosystem::PyPI, "formats", &files).symbol("fmt.core._evaluate")
}

#[test]
fn names_types_and_values_resolve_a_call() {
    let texts = [
        "import fmt\nfmt.load('')",
        "import fmt.core as c\nc.load('')",
        "from fmt import parse as p\np('')",
        "from fmt.core import *\nload('')",
        "import fmt\nf = fmt.load\nf('')",
        "import fmt\nfmt.Reader().read('')",
        "import fmt\nfmt.document().body",
        "import fmt\ndef run(d: fmt.Document):\n    d.evaluate()",
        "import fmt\nclass Mine(fmt.Reader):\n    def read(self, t):\n        return super().read(t)",
        "import fmt\nlist(map(fmt.load, []))",
        "import functools, fmt\nfunctools.partial(fmt.load, '')()",
        "import fmt\nTABLE = {'a': fmt.load}\nTABLE['a']('')",
        "import fmt\ngetattr(fmt, 'load')('')",
        "import importlib\nimportlib.import_module('fmt').load('')",
        "def _f():\n    import fmt\n    fmt.load('')\nif __name__ == '__main__':\n    _f()",
        "\u{feff}import fmt\r\ntry:\r\n    fmt.load('')\r\nexcept Exception:\r\n    pass\r\n",
    ];
    library().check("app.py", &[Resolved], &texts);
}

#[test]
fn what_cannot_be_followed_is_never_cleared() {
    let texts = [
        "import fmt, sys\ngetattr(fmt, sys.argv[1])('')",
        "import fmt, sys\ngetattr(fmt.document(), sys.argv[1])()",
        "import fmt, queue\nq = queue.Queue()\nq.put(fmt.document())\nq.get().evaluate()",
        "import fmt, other\nother.render(fmt.document())",
        "import fmt, other\nother.use(fmt)",
        "import fmt\ndef _g():\n    yield fmt.document()\nfor d in _g():\n    d.evaluate()",
        "import fmt\neval('fmt.load(1)')",
        "import fmt\ndef broken(:\n    fmt.load('')",
        "import fmt, operator\noperator.methodcaller('evaluate')(fmt.document())",
        "import fmt\ndef _call(*args, **kw):\n    kw['f']('')\n_call(f=fmt.load)",
        "import importlib\nNAME = 'fmt'\nimportlib.import_module(NAME).load('')",
        "import fmt\nclass _A:\n    def __del__(self):\n        fmt.load('')\n_A()",
        "import fmt\napp = object()\ndef public():\n    fmt.load('')",
    ];
    library().check("app.py", &[Resolved, Possible], &texts);
}

#[test]
fn other_functions_and_dead_code_are_cleared() {
    let texts = [
        "print(1)  # fmt.load('')",
        "import fmt\nfmt.dump(1)",
        "import fmt\nfmt.document().title()",
        "import fmt\ndef _unused():\n    fmt.load('')",
        "import json\nimport fmt\njson.load(open('a'))",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import fmt",
    ];
    library().check("app.py", &[Clear], &texts);
}

#[test]
fn tests_count_only_when_shipped_code_imports_them() {
    let case = library().file("tests/helper.py", "import fmt\nfmt.load('')");
    case.check("app.py", &[Clear], &["print(1)"]);
    case.check("app.py", &[Resolved], &["import tests.helper"]);
}

#[test]
fn a_handler_that_needs_no_login_starts_the_path() {
    let app = "import fmt, server\napp = server.App()\n\
        @app.post('/a')\n@server.login_required\ndef private():\n    fmt.load('')\n\
        def helper():\n    fmt.load('')\n\
        @app.post('/b')\ndef public():\n    helper()\nfmt.load('')";
    let Reach::Resolved(path) = library().file("app.py", app).evidence().reach else {
        panic!("no resolved path")
    };
    assert_eq!(path.hops[0].function, "public");
}

#[test]
fn a_path_runs_through_dependencies_and_shows_each_line() {
    let case = library().package(
        "web",
        &[0],
        &[("web.py", "import fmt\n\ndef body(text):\n    return fmt.load(text)")],
    );
    let app = "import web, server\napp = server.App()\n@app.post('/')\ndef index():\n    return web.body('')";
    let Reach::Resolved(path) = case.file("app.py", app).evidence().reach else {
        panic!("no resolved path")
    };
    let hops: Vec<_> =
        path.hops.iter().map(|hop| (hop.function.as_str(), hop.line.unwrap(), hop.link)).collect();
    let call = Some(Link::Call);
    assert_eq!(
        hops,
        [("index", 5, call), ("body", 4, call), ("load", 6, call), ("_evaluate", 2, None)]
    );
    assert_eq!(path.entry, EntryKind::Handler);
    assert_eq!(path.hops[1].package.as_deref(), Some("web 1.0.0"));
    assert_eq!(path.hops[1].code.as_deref(), Some("return fmt.load(text)"));
}

#[test]
fn a_package_that_uses_it_without_declaring_it_is_found() {
    let case = library().package(
        "extra",
        &[],
        &[("extra.py", "def run():\n    import fmt\n    fmt.load('')")],
    );
    case.check("app.py", &[Resolved], &["import extra\nextra.run()"]);
}

#[test]
fn configuration_loads_code_that_nothing_imports() {
    let case = library().file("app.py", "print(1)");
    case.check("site/settings.py", &[Possible], &["READERS = ['fmt.core.Reader']"]);
    case.check("logging.ini", &[Possible], &["[reader]\nfactory = fmt.core.load"]);
    case.check("bin/run", &[Resolved], &["#!/usr/bin/env python3\nimport fmt\nfmt.load('')"]);
    case.check("Dockerfile", &[Clear], &["RUN pip install formats"]);

    let command = Case::new(
        Ecosystem::PyPI,
        "srv",
        &[("srv/__main__.py", "def serve(): pass\nif __name__ == '__main__':\n    serve()")],
    );
    command.symbol("serve").file("app.py", "print(1)").check(
        "Procfile",
        &[Possible],
        &["web: python -m srv"],
    );
}

#[test]
fn a_template_can_read_a_property() {
    let case = library().file("app.py", "import fmt, json\njson.dumps([fmt.document()])");
    assert_eq!(case.outcome(), Clear);
    case.check("templates/page.html", &[Possible], &["<p>{{ page.body }}</p>"]);
}

#[test]
fn a_class_is_followed_through_type_arguments() {
    let boxes = "
import typing
class Box(typing.Generic[T]):
    def __init__(self):
        flawed()
class Block(typing.Generic[T]):
    def build(self):
        return typing.get_args(self.__orig_bases__[0])[0]()
def flawed(): pass
";
    let case = Case::new(Ecosystem::PyPI, "boxes", &[("boxes.py", boxes)]).symbol("flawed");
    case.check("app.py", &[Resolved], &["from boxes import Box\nBox[int]()"]);
    let based = "import boxes\nclass Root(boxes.Block[boxes.Box]): pass\nRoot().build()";
    case.check("app.py", &[Possible], &[based]);
    case.check("app.py", &[Clear], &["import boxes\nboxes.Block[int]()"]);
}
