use domain::Ecosystem;

use crate::case::Case;
use crate::case::Outcome::*;

const LIBRARY: &str = "
;(function () {
  function wrap(f) { return function () { return f.apply(this, arguments) } }
  function compile(text) { return Function(text) }
  var lib = function () {}
  var template = wrap(function (text) { return compile(text) })
  var chunk = wrap(function (list) { return list })
  function Engine() {}
  Engine.prototype.render = function (text) { return template(text) }
  Engine.prototype.reset = function () {}
  lib.template = template
  lib.chunk = chunk
  lib.Engine = Engine
  var free = typeof module == 'object' && module
  if (free) { free.exports = lib } else { this.lib = lib }
}.call(this))
";

pub fn library() -> Case {
    let files = [
        ("package.json", r#"{"main": "dist/lib"}"#),
        ("dist/lib.js", LIBRARY),
        ("template.js", "module.exports = require('./').template"),
    ];
    Case::new(Ecosystem::Npm, "lib", &files)
        .symbol("compile")
        .file("package.json", r#"{"bin": "run.js"}"#)
        .file("run.js", "")
}

#[test]
fn every_module_style_resolves_a_call() {
    let texts = [
        "require('lib').template('')",
        "const { template: t } = require('lib'); t('')",
        "import lib from 'lib'; lib.template('')",
        "import * as lib from 'lib'; lib.template('')",
        "import { template } from 'lib'; template('')",
        "import t from 'lib/template'; t('')",
        "const lib = await import('lib'); lib.default.template('')",
        "import('lib').then((lib) => lib.template(''))",
        "function _interopRequireDefault(it) { return it && it.__esModule ? it : { default: it } }\nvar _l = _interopRequireDefault(require('lib')); (0, _l.default.template)('')",
        "const { Engine } = require('lib'); new Engine().render('')",
        "const lib = require('lib'); class A extends lib.Engine { go() { this.render('') } }; new A().go()",
        "const lib = require('lib'); ['a'].map(lib.template)",
        "const lib = require('lib'); lib.template.call(null, '')",
        "const lib = require('lib'); lib?.['template']?.('')",
        "const lib = require('lib'); require('server')().get('/', () => lib.template(''))",
    ];
    library().check("app.js", &[Resolved], &texts);
    let typed = "import { Engine } from 'lib'\n@Controller() class S { constructor(private e: Engine) {}\n@Get() go(): string { return this.e.render('') } }";
    library().check("app.ts", &[Resolved], &[typed]);
    library().check("App.vue", &[Resolved], &["<template><p/></template>\n<script setup lang=\"ts\">\nimport l from 'lib'\nl.template('')\n</script>"]);
    library().check(
        "app.jsx",
        &[Resolved],
        &["import l from 'lib'\nconst A = () => l.template('')\nrender(<A />)"],
    );
}

#[test]
fn what_cannot_be_followed_is_never_cleared() {
    let texts = [
        "require('lib')[process.argv[2]]('')",
        "const name = 'lib'; require(name).template('')",
        "require('other').use(require('lib'))",
        "require('other').render({ lib: require('lib') })",
        "global.lib = require('lib'); setTimeout(() => lib.template(''))",
        "const m = new WeakRef(new (require('lib').Engine)()); m.deref().render('')",
        "const lib = require('lib'); function f(...all) { all[0]('') }; f(lib.template)",
        "const lib = require('lib'); export function f() { lib.template('') }",
        "const lib = require('lib'); function ( { lib.template('')",
        "const lib = require('lib'); eval('lib.template(1)')",
        "const all = { ...require('lib') }; all.template('')",
        "export { template } from 'lib'",
    ];
    library().check("app.js", &[Resolved, Possible], &texts);
    library().check("App.vue", &[Possible], &["<template>{{ l.template(a) }}</template>\n<script setup>\nimport l from 'lib'\n</script>"]);
}

#[test]
fn other_functions_and_dead_code_are_cleared() {
    let texts = [
        "// require('lib').template('')",
        "require('lib').chunk([])",
        "const lib = require('lib'); function unused() { lib.template('') }",
        "const { Engine } = require('lib'); new Engine().reset()",
    ];
    library().check("app.js", &[Clear], &texts);
    library().check("app.ts", &[Clear], &["import type { Engine } from 'lib'"]);
    library().check("app.test.js", &[Clear], &["require('lib').template('')"]);
}

#[test]
fn a_package_that_is_named_only_in_a_string_may_be_loaded() {
    library().check("app.js", &[Possible], &["app.set('view engine', 'lib')"]);
}

#[test]
fn an_alias_imports_the_real_package() {
    let mut case = library();
    case.inventory.projects[0].members[0].dependencies[0].name = "tpl".into();
    case.check("app.js", &[Resolved], &["require('tpl').template('')"]);
}

#[test]
fn deep_nesting_neither_crashes_nor_clears() {
    let text = format!(
        "const lib = require('lib'); {}lib.template(''){}",
        "[".repeat(20_000),
        "]".repeat(20_000)
    );
    library().check("app.js", &[Open], &[&text]);
}

#[test]
fn a_computed_path_may_name_a_file_that_does_not_ship_otherwise() {
    let case = library().file("test/a.js", "exports.go = () => require('lib').template('')");
    let text = "const path = require('path'); require(path.resolve(path.join(__dirname, 'test', 'a.js'))).go()";
    case.check("run.js", &[Resolved], &[text]);
    let patterns = [
        "require('./test/' + process.argv[2]).go()",
        "require(require('path').resolve('test/a.js')).go()",
    ];
    case.check("run.js", &[Possible], &patterns);
    case.check("run.js", &[Clear], &["require('./' + process.argv[2] + '.js').go()"]);
}

#[test]
fn a_huge_bundle_is_a_gap_only_for_what_it_can_use() {
    let bundle = "x.a.b.c.d;".repeat(30_000);
    let files = [("package.json", "{}"), ("index.js", bundle.as_str())];
    let text = ["require('huge'); require('lib').chunk([])"];
    library().package("huge", &[0], &files).check("run.js", &[Open], &text);
    library().package("huge", &[], &files).check("run.js", &[Clear], &text);
}

#[test]
fn each_chain_method_of_lodash_calls_its_own_function() {
    let source = "module.exports = (function runInContext() {
        function lodash(value) { return new LodashWrapper(value) }
        function LodashWrapper(value) { this.__wrapped__ = value }
        LodashWrapper.prototype = Object.create(lodash.prototype)
        lodash.prototype.value = function () { return this.__wrapped__ }
        function mixin(object, source) {
          Object.keys(source).map(String).forEach(name => {
            const func = object[name] = source[name]
            object.prototype[name] = function (...all) { return object(func(this.value(), ...all)) }
          })
        }
        function compile() {}
        lodash.template = compile
        lodash.map = function (list, each) { return list.map(each) }
        mixin(lodash, lodash)
        return lodash
    })()";
    let case = Case::new(Ecosystem::Npm, "lodash", &[("package.json", "{}"), ("index.js", source)])
        .symbol("compile")
        .file("package.json", r#"{"bin": "run.js"}"#);
    let check = |outcome, uses: &[&str]| {
        for text in uses {
            case.check("run.js", &[outcome], &[&format!("const _ = require('lodash'); {text}")]);
        }
    };
    check(Resolved, &["_('').map(String).template()", "_(['']).map(_.template)"]);
    check(
        Possible,
        &["_('')[process.argv[2]]()", "try { throw _('') } catch (it) { it.template() }"],
    );
    check(Clear, &["_.map([], String)", "_([]).map(String).value()"]);
}

#[test]
fn a_computed_import_finds_no_development_package_by_its_path() {
    let loader = [("index.js", "exports.load = name => require(name)")];
    let is_loaded = |scope| {
        let files = [("index.js", "function flaw() {}\nflaw()")];
        let mut case = Case::new(Ecosystem::Npm, "weak", &files)
            .package("loader", &[], &loader)
            .symbol("flaw");
        case.inventory.projects[0].copies[0].scope = scope;
        let text = "keep(require.resolve('weak')); require('loader').load(process.argv[2])";
        case.file("app.js", text).evidence().reach.path().is_some()
    };
    assert!(is_loaded(domain::Scope::Production) && !is_loaded(domain::Scope::Development));
}

#[test]
fn a_committed_bundle_gives_way_to_its_source() {
    let library = [("index.js", "exports.flawed = () => {}\nexports.safe = () => {}")];
    let case = Case::new(Ecosystem::Npm, "kit", &library).symbol("flawed");
    let bundle = |source: &str| {
        format!(
            r#"(window.webpackJsonp=[]).push([[1],{{"./node_modules/kit/index.js":function(e){{}},"./{source}":function(e,t,n){{n(0)}}}}]);require("kit").flawed()"#
        )
    };
    let built = case.file("static/main.js", &bundle("src/main.js"));
    built.check("src/main.js", &[Clear], &["require('kit').safe()"]);
    built.check("src/main.js", &[Resolved], &["require('kit').flawed()"]);
    // It holds a package that the source does not explain.
    assert!(
        built.file("src/main.js", "go()").evidence().gaps[0].cause.contains("no source imports")
    );
    let foreign = case.file("static/main.js", &bundle("src/other.js"));
    foreign.check("src/main.js", &[Resolved], &["require('kit').safe()"]);

    let map = r#"{"sources": ["../src/main.js", "../node_modules/kit/index.js"]}"#;
    let mapped =
        case.file("static/main.js", "require('kit').flawed()").file("static/main.js.map", map);
    mapped.check("src/main.js", &[Clear], &["require('kit').safe()"]);
}
