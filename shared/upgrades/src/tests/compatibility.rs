use super::*;

/// What upgrading the first package breaks, as `line name problem`.
fn broken(registry: Registry, files: Files) -> Vec<String> {
    let name = registry.0[0].0.clone();
    let fixed = registry.0[1].1.version.clone();
    let case = Case::new(registry, files);
    let changes = case.plan(&name, &fixed).unwrap();
    let broken =
        crate::broken_uses(&case.catalog, &case.tree, &case.project, &changes, |_| Vec::new())
            .remove(0);
    broken.unwrap().iter().map(|it| format!("{} {} {}", it.line, it.name, it.problem)).collect()
}

fn two_releases(name: &str, [old, new]: [Files; 2]) -> Registry {
    Registry::default().with(&format!("{name} 1.0.0"), &[], old).with(
        &format!("{name} 1.1.0"),
        &[],
        new,
    )
}

#[test]
fn python_names_follow_re_exports_and_calls_are_matched_with_parameters() {
    let old =
        "def join(a): pass\ndef send(a, name=None): pass\ndef late(): pass\ndef kept(a): pass";
    let new = "def send(a, title=None): pass\ndef kept(a, b=1): pass\ndef __getattr__(n):\n  if n == 'late': pass";
    let [old, new] = [old, new]
        .map(|it| [("kit/__init__.py", "from .helpers import *"), ("kit/helpers.py", it)]);
    let app = "import kit.helpers as h\nfrom kit import join, kept, late\nh.send(1)\nh.send(1, name=2)\nkept(1)\ntry:\n  h.join\nexcept AttributeError: pass";
    assert_eq!(
        broken(
            two_releases("kit", [&old, &new]),
            &[("requirements.txt", "kit==1.0.0"), ("app.py", app)]
        ),
        ["2 kit.join is removed", "4 kit.helpers.send no longer takes the argument name"]
    );
}

#[test]
fn javascript_names_subpaths_and_module_formats_are_compared() {
    let old = [
        ("package.json", "{}"),
        ("index.js", "module.exports = make\nmake.gone = make.kept = 1"),
        ("sub.js", ""),
    ];
    let new = [("package.json", "{}"), ("index.js", "module.exports = { kept }")];
    let module = [
        ("package.json", r#"{"type": "module"}"#),
        ("index.js", "export const gone = 1, kept = 1"),
        ("sub.js", ""),
    ];
    let app = "const kit = require('kit')\nconst { gone: g, kept } = require('kit')\nrequire('kit/sub')\nkit(kit.kept)\nkit.gone // kit.gone";
    let files = [("package.json", r#"{"dependencies": {"kit": "1.0.0"}}"#), ("app.js", app)];
    assert_eq!(
        broken(two_releases("kit", [&old, &new]), &files),
        [
            "2 kit.gone is removed",
            "3 kit/sub can no longer be imported",
            "4 kit is no longer a function",
            "5 kit.gone is removed"
        ]
    );
    assert_eq!(
        broken(two_releases("kit", [&old, &module]), &files)[0],
        "1 kit is now an ES module, which CommonJS code cannot require"
    );
}

#[test]
fn go_signatures_and_methods_are_compared_in_the_project_and_in_its_dependencies() {
    let old = "package log\ntype L struct{}\nfunc New(a int) *L\nfunc (l *L) Old()\nfunc Gone()\nfunc Same(a interface{})";
    let new = "package log\ntype L struct{}\nfunc New(a, b int) *L\nfunc Same(b any, more ...int)";
    let user = "package user\nimport \"a.example/kit/go-log\"\nvar _ = log.Gone";
    let registry =
        two_releases("a.example/kit", [&[("go-log/a.go", old)], &[("go-log/a.go", new)]]);
    let registry = registry.with("a.example/user 1.0.0", &[], &[("a.go", user)]);
    let app = "package main\nimport (\n l \"a.example/kit/go-log\" // (1)\n _ \"a.example/user\"\n)\nvar x = l.New(1)\nfunc main() { x.Old(); l.Same(1) }";
    let go_mod = "module app\ngo 1.21\nrequire a.example/kit v1.0.0\nrequire a.example/user v1.0.0";
    assert_eq!(
        broken(registry, &[("go.mod", go_mod), ("main.go", app)]),
        [
            "6 go-log.New changes from func(int) *L to func(int, int) *L",
            "7 go-log.L.Old is removed",
            "3 go-log.Gone is removed"
        ]
    );
}

#[test]
fn rust_items_are_found_in_macros_and_members_by_their_type() {
    let old = "cfg_x! { pub fn gone() {} }\npub struct A;\nimpl A { pub fn new(a: u8) -> A {} }\npub struct B;\nimpl B { pub fn run(&self) {} }\npub enum E { X }";
    let new = "pub struct A;\nimpl A { pub fn new(renamed: u8, b: u8) -> A {} }\npub struct B;\npub enum E { X, Y }";
    let app =
        "use my_kit::{A, E};\nfn main() {\n  my_kit::gone();\n  A::new(1);\n  other.run();\n}";
    let broken_by = |version: &str| {
        let registry = Registry::default().with("my-kit 1.0.0", &[], &[("src/lib.rs", old)]);
        let registry = registry.with(&format!("my-kit {version}"), &[], &[("src/lib.rs", new)]);
        broken(registry, &[("Cargo.toml", USES_KIT), ("src/main.rs", app)])
    };
    let expected = [
        "1 my_kit.E changes from enum {X} to enum {X, Y}",
        "3 my_kit.gone is removed",
        "4 my_kit.A.new changes from fn(u8) -> A to fn(u8, u8) -> A",
    ];
    assert_eq!(broken_by("2.0.0"), expected);
    assert_eq!(broken_by("1.1.0"), expected[..2]);
}

const USES_KIT: &str = "[package]\nname = 'app'\n[dependencies]\nmy-kit = '=1.0.0'";

#[test]
fn rust_follows_a_re_exported_crate_and_ignores_lifetimes_and_module_paths() {
    let old = "pub struct Gone;\nimpl Gone { pub fn run(&self) {} }\npub fn find<'t>(a: &'t str, b: fmt::Error) -> Match<'t> {}\nimpl Kit for str { fn len(&self) {} }";
    let new = "pub fn find<'h>(a: &'h str, b: core::fmt::Error) -> Match<'h> {}";
    let registry = Registry::default()
        .with("my-kit 1.0.0", &[], &[("src/lib.rs", old)])
        .with("my-kit 2.0.0", &[("kit-core", "=2.0.0")], &[("src/lib.rs", "pub use kit_core::*;")])
        .with("kit-core 2.0.0", &[], &[("src/lib.rs", new)]);
    let app = "fn main() {\n  my_kit::Gone.run();\n  my_kit::find(a, b).len();\n}";
    assert_eq!(
        broken(registry, &[("Cargo.toml", USES_KIT), ("src/main.rs", app)]),
        ["2 my_kit.Gone is removed"]
    );
}

#[test]
fn java_classes_and_overloads_are_compared() {
    let compile = |source: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("Kit.java"),
            format!("package k; public class Kit {{ {source} }}"),
        )
        .unwrap();
        let javac = std::process::Command::new("javac")
            .args(["--release", "8", "Kit.java"])
            .current_dir(&folder)
            .output();
        assert!(javac.unwrap().status.success());
        std::fs::read(folder.path().join("Kit.class")).unwrap()
    };
    let mut registry = two_releases("k:kit", [&[], &[]]);
    let sources = [
        "public void gone() {} public void load(int a) {} public void load(String a) {}",
        "public void load(String a) {}",
    ];
    for (release, source) in registry.0.iter_mut().zip(sources) {
        release.2 = Tree::from_files([
            ("pom.xml", release.2.read("pom.xml").unwrap()),
            ("k/Kit.class", compile(source)),
        ]);
    }
    let pom = pom(
        "app:app",
        "1",
        &format!("<dependencies>{}</dependencies>", maven_dependency("k:kit", "1.0.0")),
    );
    let app = "import k.Kit;\nclass App { void run(Kit kit) {\n  kit.gone();\n  kit.load(1);\n} }";
    assert_eq!(
        broken(registry, &[("pom.xml", &pom), ("src/main/java/App.java", app)]),
        ["3 k.Kit.gone is removed", "4 k.Kit.load loses the overload void (int)"]
    );
}
