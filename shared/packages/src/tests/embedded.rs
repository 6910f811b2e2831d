//! Copies of packages inside other packages.

use domain::{Ecosystem, PackageId};
use source::published::{Release, Releases, Unavailable, VersionRequest};
use source::{NoCache, Tree};

use super::{Sample, tree};

/// Gives these files for every package. With none, it is down.
struct Registry<'a>(&'a Sample<'a>);

impl Releases for Registry<'_> {
    fn fetch(&self, _: &PackageId, _: &VersionRequest) -> Result<Release, Unavailable> {
        if self.0.is_empty() {
            return Err(Unavailable { cause: "it is down".into(), remedy: "try later".into() });
        }
        Ok(Release { version: "1.0.0".into(), tree: tree(self.0) })
    }
}

fn project(ecosystem: &Ecosystem, host: &str) -> Tree {
    let (path, text) = match ecosystem {
        Ecosystem::Npm => ("package.json", format!(r#"{{"dependencies": {{"{host}": "1.0.0"}}}}"#)),
        Ecosystem::PyPI => ("requirements.txt", format!("{host}==1.0.0")),
        _ => ("gradle.lockfile", format!("org.acme:{host}:1.0.0=runtimeClasspath")),
    };
    Tree::from_files([(path, text)])
}

/// Each copy with its version, then each gap's subject.
fn found(ecosystem: Ecosystem, host: &str, files: &Sample) -> Vec<String> {
    let tree = project(&ecosystem, host);
    let added =
        crate::embedded::inspect(&crate::read(&tree), &[0], &tree, &Registry(files), &NoCache);
    let copies = added
        .embedded
        .iter()
        .map(|it| format!("{} {}", it.package, it.version.as_deref().unwrap_or("?")));
    copies.chain(added.unlisted.iter().map(|it| format!("! {}", it.gap.subject))).collect()
}

#[test]
fn an_npm_package_keeps_copies_in_folders_and_bundles() {
    let bundle =
        format!("// node_modules/.pnpm/pad@2.1.0/node_modules/pad/index.js\n{}", "x;".repeat(5000));
    let files = [
        ("dist/compiled/@ui/kit/index.js", ""),
        ("vendor/old/package.json", r#"{"name": "tpl", "version": "1.1.0"}"#),
        ("vendor/old/index.js", ""),
        ("vendor/index.js", ""),
        ("test/vendor/runner.js", ""),
        ("dist/main.js", &bundle),
    ];
    assert_eq!(found(Ecosystem::Npm, "web", &files), ["@ui/kit ?", "tpl 1.1.0", "pad 2.1.0"]);
}

#[test]
fn a_python_package_keeps_copies_in_a_vendor_folder() {
    let files = [
        ("web/_vendor/vendor.txt", "PyYAML==5.3\n"),
        ("web/_vendor/yaml/__init__.py", ""),
        ("web/_vendor/kit.py", "__version__ = '1.2'\n"),
        ("web/_vendor/__init__.py", ""),
    ];
    assert_eq!(found(Ecosystem::PyPI, "web", &files), ["kit 1.2", "pyyaml 5.3"]);
}

#[test]
fn a_shaded_jar_keeps_the_descriptors_of_its_copies() {
    let files = [
        ("META-INF/maven/org.acme/web/pom.properties", "version=1.0.0"),
        ("META-INF/maven/org.other/kit/pom.properties", "version=1.2"),
    ];
    assert_eq!(found(Ecosystem::Maven, "web", &files), ["org.other:kit 1.2"]);
}

#[test]
fn a_package_that_is_known_to_hold_copies_must_be_read() {
    assert_eq!(found(Ecosystem::PyPI, "setuptools", &[]), ["! setuptools 1.0.0"]);
}
