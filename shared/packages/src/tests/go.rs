use domain::Ecosystem::Go;
use domain::GapKind::{UnlistedCopy, Unlocked};

use super::{check, copy, look_for, read};

pub const GO_MOD: &str = "module example.com/app

go 1.21

require (
\texample.com/web v1.2.0
\t\"example.com/util\" v1.5.0 // indirect
\texample.com/forked v1.0.0
\texample.com/local v1.0.0
)

replace example.com/util => example.com/util v1.6.0
replace (
\texample.com/web v0.1.0 => example.com/web v9.0.0
\texample.com/forked => example.com/fork v2.0.0+incompatible
\texample.com/local v1.0.0 => ./local
)
";
pub const OLD_GO_MOD: &str = "module example.com/app\ngo 1.14\nrequire example.com/web v1.2.0\n";
pub const GO_SUM: &str = "example.com/unused v1.0.0/go.mod h1:AA=
example.com/util v1.10.0 h1:BB=
example.com/util v1.9.0 h1:CC=
example.com/web v1.2.0 h1:DD=
";
pub const MODULES: &str = "# example.com/util v1.9.0\nexample.com/util\n# example.com/web v1.2.0\n## explicit\nexample.com/web\n";

#[test]
fn replacements_decide_what_is_built() {
    let files = [("go.mod", GO_MOD), ("local/a.go", "")];
    check(
        &files,
        &[
            "example.com/fork v2.0.0+incompatible > ?",
            "example.com/forked (any version) git > ?",
            "example.com/local (any version) path > ?",
            "example.com/util v1.6.0 > ?",
            "example.com/web v1.2.0 > ?",
            "stdlib (>=1.21)",
        ],
    );
    assert_eq!(copy(&read(&files), "example.com/local").files_at.as_deref(), Some("local"));
}

#[test]
fn an_old_module_is_completed_by_its_checksums() {
    let files = [("go.mod", OLD_GO_MOD), ("go.sum", GO_SUM)];
    check(
        &files,
        &["example.com/util v1.10.0 > ?", "example.com/web v1.2.0 > ?", "stdlib (>=1.14)"],
    );
    assert_eq!(copy(&read(&files), "example.com/web").hashes, ["h1:DD="]);
    assert_eq!(look_for(&files[..1], Go, "example.com/util").1, [Unlocked]);
}

#[test]
fn a_vendor_folder_gives_versions_and_files_but_no_projects() {
    let files = [
        ("go.mod", OLD_GO_MOD),
        ("go.sum", GO_SUM),
        ("vendor/modules.txt", MODULES),
        ("vendor/example.com/util/go.mod", GO_MOD),
        ("vendor/example.com/util/make.py", ""),
    ];
    check(
        &files,
        &["example.com/util v1.9.0 > ?", "example.com/web v1.2.0 > ?", "stdlib (>=1.14)"],
    );
    assert_eq!(
        copy(&read(&files), "example.com/util").files_at.as_deref(),
        Some("vendor/example.com/util")
    );
}

#[test]
fn a_workspace_replaces_for_its_modules_and_leaves_them_out() {
    check(
        &[
            (
                "go.work",
                "go 1.21\nuse (\n./a\n./b\n)\nreplace example.com/web => example.com/web v1.3.0\n",
            ),
            ("a/go.mod", "module a\ngo 1.21\nrequire b v0.0.0\nrequire example.com/web v1.2.0\n"),
            ("b/go.mod", "module b\ngo 1.21\n"),
        ],
        &["example.com/web v1.3.0 > ?", "stdlib (>=1.21)"],
    );
}

#[test]
fn the_standard_library_is_never_absent() {
    assert_eq!(look_for(&[("go.mod", GO_MOD)], Go, "stdlib"), (vec!["(>=1.21)".into()], vec![]));
    assert_eq!(look_for(&[("go.mod", GO_MOD)], Go, "toolchain").1, [UnlistedCopy]);
    assert!(look_for(&[("main.go", "")], Go, "stdlib").1.contains(&UnlistedCopy));
}

#[test]
fn a_broken_file_is_a_gap() {
    check(&[("go.mod", ""), ("main.go", "")], &["stdlib (any version)", "! Unlocked go.mod"]);
    check(&[("go.mod", "require (\n<<<<<<< HEAD\n")], &["! UnreadableFile go.mod"]);
    let versionless = [("go.mod", "require example.com/web\n")];
    check(&versionless, &["stdlib (any version)", "! UnreadableFile go.mod"]);
}

#[test]
fn the_standard_librarys_version_is_that_of_the_build() {
    let workflow = ".github/workflows/ci.yml";
    for (more, path, text, expected) in [
        ("toolchain go1.22.3", "Dockerfile", "FROM golang:1.23", "1.22.3"),
        (
            "toolchain default",
            "Dockerfile",
            "FROM --platform=$P golang:1.23-alpine AS b",
            "(1.23.*)",
        ),
        ("", "deploy/Dockerfile.app", "ARG V=1.22.1\nFROM golang:${V}-bookworm", "1.22.1"),
        ("", "Dockerfile", "FROM golang:1.22\nFROM golang:alpine", "(>=1.21.2)"),
        ("", "Dockerfile", "FROM golang:1.19\n# FROM golang:1.23", "(>=1.21.2)"),
        ("", "Dockerfile", "FROM golang:1.21", "(1.21.* >=1.21.2)"),
        ("", "tests/Dockerfile", "FROM golang:1.23", "(>=1.21.2)"),
        ("", ".go-version", "1.22.5\n", "1.22.5"),
        ("", ".tool-versions", "nodejs 1.30.0\ngolang 1.22rc1\n", "1.22.0-rc.1"),
        (
            "",
            workflow,
            "go-version: [1.22.x, '1.23']\n  go-version: ${{ matrix.go-version }}",
            "(1.22.* || 1.23.*)",
        ),
        ("", workflow, "go-version: 1.22\ngo-version: stable", "(>=1.21.2)"),
        ("", ".circleci/config.yml", "orbs:\n  go: a/go@1\n- image: cimg/go:1.22", "(1.22.*)"),
    ] {
        let module = format!("module a\ngo 1.21.2\n{more}");
        assert_eq!(
            look_for(&[("go.mod", &module), (path, text)], Go, "stdlib").0,
            [expected],
            "{text}"
        );
    }
}
