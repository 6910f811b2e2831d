//! Packages that no manifest or lock file of the usual names lists.

use domain::Ecosystem::{self, GitHubActions, Go, Maven, Npm, NuGet, PyPI, RubyGems};
use domain::GapKind::{UnlistedCopy, Unlocked, UnreadableFile, UnsupportedFormat};

use super::python::COMPILED;
use super::{Sample, look_for, read};

const LOCKED: [(&str, &str); 3] = [
    ("requirements.txt", COMPILED),
    ("package.json", r#"{"name": "app"}"#),
    ("package-lock.json", r#"{"lockfileVersion": 3, "packages": {"": {"name": "app"}}}"#),
];

/// Beside complete lock files, which alone would show the package to be absent.
fn beside_locks(
    files: &Sample,
    ecosystem: Ecosystem,
    name: &str,
) -> (Vec<String>, Vec<domain::GapKind>) {
    look_for(&[&LOCKED, files].concat(), ecosystem, name)
}

#[test]
fn a_version_is_read_wherever_a_file_asks_for_a_package() {
    let notebook = r#"{"cells": [{"cell_type": "code", "source": ["x = 1\n", "%pip install -q kit==1.2.3"]}]}"#;
    for (path, text, ecosystem, name) in [
        (
            "a.html",
            r#"<script type="importmap">{"imports": {"k": "https://cdn.example/kit@1.2.3"}}</script>"#,
            Npm,
            "kit",
        ),
        (
            "importmap.json",
            r#"{"imports": {"k": "https://cdn.example/npm:kit@1.2.3/k.js"}}"#,
            Npm,
            "kit",
        ),
        ("config/importmap.rb", r#"pin "kit" # @1.2.3"#, Npm, "kit"),
        ("a.mjs", "import k from 'https://cdn.example/@ui/kit@1.2.3/+esm'", Npm, "@ui/kit"),
        ("a.ts", r#"const k = await import("npm:kit@1.2.3/sub")"#, Npm, "kit"),
        ("libman.json", r#"{"libraries": [{"library": "kit@1.2.3"}]}"#, Npm, "kit"),
        (
            "tool.py",
            "# /// script\n# dependencies = [\"kit==1.2.3\"]\n# ///\nimport kit\n",
            PyPI,
            "kit",
        ),
        ("a.ipynb", notebook, PyPI, "kit"),
        ("Run.java", "//DEPS org.acme:kit:1.2.3\nclass Run {}", Maven, "org.acme:kit"),
        (
            "run.groovy",
            "@Grab(group='org.acme', module='kit', version='1.2.3')",
            Maven,
            "org.acme:kit",
        ),
        ("run.csx", r#"#r "nuget: Kit, 1.2.3""#, NuGet, "Kit"),
        (
            "run.rb",
            "require 'bundler/inline'\ngemfile do\n  gem 'kit', '1.2.3'\nend",
            RubyGems,
            "kit",
        ),
        (
            ".github/workflows/a.yml",
            "steps:\n  - uses: Acme/kit/sub@v1.2.3\n",
            GitHubActions,
            "acme/kit",
        ),
    ] {
        assert_eq!(beside_locks(&[(path, text)], ecosystem, name).0, ["1.2.3"], "{path}");
    }
    assert_eq!(beside_locks(&[], Npm, "kit"), (vec![], vec![]));
}

#[test]
fn a_webjar_is_a_copy_of_its_npm_package() {
    for (group, artifact, name) in [
        ("org.webjars", "kit", "kit"),
        ("org.webjars.npm", "ui__kit", "@ui/kit"),
        ("org.mvnpm.at.ui", "kit", "@ui/kit"),
    ] {
        let pom = format!(
            "<project><dependencies><dependency><groupId>{group}</groupId>\
             <artifactId>{artifact}</artifactId><version>1.2.3-1</version>\
             </dependency></dependencies></project>"
        );
        assert_eq!(look_for(&[("pom.xml", &pom)], Npm, name).0, ["1.2.3"], "{group}");
    }
}

#[test]
fn a_requirements_file_has_the_name_that_a_command_gives_it() {
    let pins = ("deploy/pins.list", "kit==1.2.3\n");
    assert_eq!(beside_locks(&[pins], PyPI, "kit"), (vec![], vec![]));
    for command in [
        ("Dockerfile", "COPY deploy/pins.list /tmp/\nRUN pip install -r /tmp/pins.list"),
        ("install.sh", "uv pip install --requirement=deploy/pins.list"),
        ("Makefile", "install:\n\tpip3 install -r deploy/pins.list\n"),
    ] {
        assert_eq!(beside_locks(&[pins, command], PyPI, "kit").0, ["1.2.3"], "{}", command.0);
    }
    let lost = ("Dockerfile", "RUN pip install -r gone.list");
    assert_eq!(beside_locks(&[lost], PyPI, "kit").1, [UnlistedCopy]);
}

#[test]
fn what_has_no_version_is_a_gap_only_for_the_names_that_it_may_have() {
    let page = [("a.html", r#"<script src="https://cdn.example/kit/latest/kit.min.js"></script>"#)];
    assert_eq!(beside_locks(&page, Npm, "kit").1, [UnlistedCopy]);
    assert_eq!(beside_locks(&page, Npm, "other").1, []);
    assert_eq!(read(&page).unlisted[0].gap.subject, "a.html:1");
}

#[test]
fn another_owner_s_action_may_use_any_action() {
    let gaps = |uses| look_for(&[(".github/workflows/a.yml", uses)], GitHubActions, "acme/kit").1;
    assert_eq!(gaps("- uses: actions/checkout@v4"), []);
    assert_eq!(gaps("- uses: other/build@v4"), [Unlocked]);
}

#[test]
fn packages_in_a_form_that_is_not_read_are_a_gap() {
    for (path, text, ecosystem) in [
        ("rootfs/var/lib/dpkg/status", "Package: python3-kit\n", PyPI),
        ("lib/apk/db/installed", "P:py3-kit\n", PyPI),
        ("kit_1.0_all.deb", "!<arch>\n\0\0\0", PyPI),
        ("bin/server", "\x7fELF\0\0 Go buildinf:", Go),
    ] {
        assert!(
            beside_locks(&[(path, text)], ecosystem, "kit").1.contains(&UnsupportedFormat),
            "{path}"
        );
    }
}

#[test]
fn a_manifest_whose_text_is_not_there_is_a_gap() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";
    for text in [pointer, "kit==1.2.3\0\0\x01\x02\0\0\0"] {
        let found = look_for(&[("requirements.txt", text)], PyPI, "kit");
        assert!(found.1.contains(&UnreadableFile), "{text:?}: {found:?}");
    }
    assert_eq!(look_for(&[("requirements.txt", "# pins\rkit==1.2.3\r")], PyPI, "kit").0, ["1.2.3"]);
}

#[test]
fn a_damaged_entry_costs_only_itself() {
    let npm = r#"{"lockfileVersion": 3, "packages": {
        "": {"dependencies": {"kit": "1.2.3", "bad": "1"}},
        "node_modules/bad": {"version": ["1"]},
        "node_modules/kit": {"version": "1.2.3"}}}"#;
    let toml = "[[package]]\nname = \"bad\nversion = \"1\"\n\n[[package]]\nname = \"kit\"\nversion = \"1.2.3\"\n";
    for (path, text, ecosystem) in [("package-lock.json", npm, Npm), ("poetry.lock", toml, PyPI)] {
        let (versions, gaps) = look_for(&[(path, text)], ecosystem.clone(), "kit");
        assert_eq!(versions, ["1.2.3"], "{path}");
        assert!(gaps.contains(&UnreadableFile), "{path}");
        assert!(look_for(&[(path, text)], ecosystem, "bad").1.contains(&UnreadableFile), "{path}");
    }
}

#[test]
fn an_image_that_holds_none_of_the_project_blocks_only_an_absence() {
    let manifest = r#"{"devDependencies": {"kit": "1.2.3"}}"#;
    let lock = format!(
        r#"{{"lockfileVersion": 3, "packages": {{"": {manifest}, "node_modules/kit": {{"version": "1.2.3", "dev": true}}}}}}"#
    );
    let gaps = |file, name| {
        look_for(&[("package.json", manifest), ("package-lock.json", &lock), file], Npm, name).1
    };
    let other = ("Dockerfile", "FROM node\nRUN npm i -g mailer@1.0.0\nCMD mailer");
    assert_eq!((gaps(other, "kit"), gaps(other, "pad")), (vec![], vec![UnlistedCopy]));
    let own = ("Dockerfile", "FROM node\nCOPY . .\nRUN npm i -g mailer@1.0.0\nCMD mailer");
    assert_eq!(gaps(own, "kit"), [Unlocked]);
    let packed = ("base.tar!/lib/apk/db/installed", "P:nodejs\n");
    assert_eq!((gaps(packed, "kit"), gaps(packed, "pad")), (vec![], vec![UnsupportedFormat]));
}
