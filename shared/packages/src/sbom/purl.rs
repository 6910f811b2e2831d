//! Converts a purl to the package name and version that advisories use.

use std::sync::LazyLock;

use domain::{Ecosystem, PackageId, Purl};
use regex::Regex;

/// The package and its version, which may be empty. None for a type whose packages are not read.
pub fn parse(purl: &str) -> Option<(PackageId, String)> {
    parse_named(purl, "")
}

/// `stated` is the name that the writer gives beside the purl. For Go it has the module's letter
/// case, and shows whether the subpath is a part of the module's path.
pub fn parse_named(purl: &str, stated: &str) -> Option<(PackageId, String)> {
    let Purl { ecosystem, name, version, subpath, .. } = Purl::parse(purl)?;
    let name =
        if ecosystem == Ecosystem::Go { go_module(name, &subpath, stated.trim()) } else { name };
    let package = PackageId::new(ecosystem, &name);
    let version = release(&package, &version);
    (!package.name().is_empty()).then_some((package, version))
}

fn go_module(path: String, subpath: &str, stated: &str) -> String {
    let whole = if subpath.is_empty() { path.clone() } else { format!("{path}/{subpath}") };
    if path == "std" || path == "stdlib" {
        "stdlib".to_owned()
    } else if whole.eq_ignore_ascii_case(stated) || path.eq_ignore_ascii_case(stated) {
        stated.to_owned()
    } else {
        whole
    }
}

/// A version as advisories spell it: without a gem's platform, and Go's own as SemVer.
pub fn release(package: &PackageId, version: &str) -> String {
    static PLATFORM: LazyLock<Regex> = LazyLock::new(|| {
        crate::regex(
            r"-(?:java|jruby|universal|x86|x64|i[3-6]86|arm|aarch64|mswin|mingw|ppc|s390x).*$",
        )
    });
    static GO: LazyLock<Regex> = LazyLock::new(|| {
        crate::regex(r"^(?:go|v)?(\d+\.\d+)(\.\d+)?(?:(rc|beta)(\d+))?(?:$|-X:| )")
    });
    match package.ecosystem() {
        Ecosystem::RubyGems => PLATFORM.replace(version, "").into_owned(),
        Ecosystem::Go if package.name() == "stdlib" => GO.captures(version).map_or_else(
            || version.to_owned(),
            |go| {
                let preview = go.get(3).map(|kind| format!("-{}.{}", kind.as_str(), &go[4]));
                let patch = go.get(2).map_or(".0", |patch| patch.as_str());
                format!("{}{patch}{}", &go[1], preview.unwrap_or_default())
            },
        ),
        _ => version.to_owned(),
    }
}
