//! Package URLs, `pkg:type/namespace/name@version?qualifiers#subpath`, as OSV names packages.

use std::sync::LazyLock;

use domain::{Ecosystem, PackageId};
use percent_encoding::percent_decode_str;
use regex::Regex;

/// The package and its version, which may be empty. None for a type whose packages are not read.
pub fn parse(purl: &str) -> Option<(PackageId, String)> {
    parse_named(purl, "")
}

/// `stated` is the name that the writer gives beside the purl. For Go it has the module's letter
/// case, and shows whether the subpath is a part of the module's path.
pub fn parse_named(purl: &str, stated: &str) -> Option<(PackageId, String)> {
    let (rest, subpath) = purl.trim().split_once('#').unwrap_or((purl.trim(), ""));
    let rest = rest.split('?').next()?;
    let (_, rest) =
        rest.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("pkg"))?;
    let (kind, rest) = rest.trim_matches('/').split_once('/')?;
    // Some writers leave the `@` of an npm scope unencoded.
    let (path, version) =
        rest.rsplit_once('@').filter(|(path, _)| !path.is_empty()).unwrap_or((rest, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let ecosystem = match kind.to_ascii_lowercase().as_str() {
        "npm" => Ecosystem::Npm,
        "pypi" => Ecosystem::PyPI,
        "golang" => Ecosystem::Go,
        "cargo" => Ecosystem::CratesIo,
        "maven" | "gradle" => Ecosystem::Maven,
        "gem" => Ecosystem::RubyGems,
        "composer" => Ecosystem::Packagist,
        "nuget" => Ecosystem::NuGet,
        "conan" => Ecosystem::Conan,
        "githubactions" => Ecosystem::GitHubActions,
        _ => return None,
    };
    let name = match ecosystem {
        Ecosystem::Maven => decode(path).replacen('/', ":", 1),
        Ecosystem::Go => go_module(decode(path), &decode(subpath.trim_matches('/')), stated.trim()),
        _ => decode(path),
    };
    let package = PackageId::new(ecosystem, &name);
    let version = release(&package, &decode(version));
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
