//! The release of Go that builds a module, and so gives it its standard library.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use domain::Inventory;
use domain::inventory::{FileLine, Version};
use regex::Regex;
use source::paths;

use super::go_mod::File;
use super::release;
use crate::files::Files;
use crate::input::Input;
use crate::layout::{self, is_one_of};
use crate::lock;
use crate::version::compare_semver;

const CI_FILES: &str = ".gitlab-ci.yml .travis.yml .drone.yml bitbucket-pipelines.yml \
    azure-pipelines.yml cloudbuild.yaml Jenkinsfile";
const VERSION_FILES: &str = ".go-version .tool-versions mise.toml .mise.toml";

static RELEASE: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"^(?:go|v)?(1\.\d+)(?:\.(\d+)|(rc|beta)(\d+))?(?:\.x|-.*)?$"));
static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r#"(?im)^[^#\n]*?(?:FROM|image:?|container:)(?:\s+--\S+)*\s+["']?(?:\S*/)?(?:golang|go)(?::([^\s"'@]+)|[\s"'@]|$)"#,
    )
});
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r"(?m)^[ \t-]*go(?:-?version)?:[ \t]*([^#\n]*)((?:\n *- [^:\n]+$)*)")
});
static TOOL: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?m)^\s*(?:(?:golang|go)[\s=]+"?|)((?:go)?1\.[\w.]+)"#));

/// Where a Go version is stated, the most reliable source first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Image,
    VersionFile,
    Ci,
}

/// One statement of the Go version that builds the project.
pub struct Build {
    kind: Kind,
    /// None for a name such as `latest`.
    release: Option<Release>,
    at: FileLine,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Release {
    /// Like `1.22`.
    series: String,
    /// None for whichever is the newest of the series at the time.
    exact: Option<String>,
}

impl Release {
    fn parse(text: &str) -> Option<Self> {
        let parts = RELEASE.captures(text.trim())?;
        let series = parts[1].to_owned();
        let patch = parts.get(2).map(|patch| format!("{series}.{}", patch.as_str()));
        let early = parts.get(3).map(|kind| format!("{series}.0-{}.{}", kind.as_str(), &parts[4]));
        Some(Self { exact: patch.or(early), series })
    }
}

/// `1.22.3` for `go1.22.3`. As in Go's own names, `1.20` is that series' first release.
pub fn exact_version(text: &str) -> Option<String> {
    Release::parse(text).map(|it| it.exact.unwrap_or(format!("{}.0", it.series)))
}

/// Sets the Go version of every module, overriding the files.
pub fn set_version(inventory: &mut Inventory, version: &str) {
    let copies = inventory.projects.iter_mut().flat_map(|project| &mut project.copies);
    for copy in copies.filter(|it| it.package.is_go_library()) {
        copy.version = Version::Resolved(version.to_owned());
        copy.listed_at = vec![FileLine { file: "--go-version".to_owned(), line: None }];
    }
}

pub fn builds(files: &Files, own_paths: &[&str]) -> Vec<Build> {
    let read = |path: &&str| Some(mentions(kind_of(path)?, &files.open(path).ok()?));
    own_paths.iter().filter_map(read).flatten().collect()
}

fn kind_of(path: &str) -> Option<Kind> {
    let name = paths::file_name(path);
    let is_image = |part: &str| is_one_of(part, "dockerfile containerfile");
    let is_workflow = path.starts_with(".github/workflows/") || path == ".circleci/config.yml";
    match () {
        () if is_workflow || is_one_of(path, CI_FILES) => Some(Kind::Ci),
        () if layout::is_development_path(path) || path.split('/').any(|it| it == "vendor") => None,
        () if is_one_of(name, VERSION_FILES) => Some(Kind::VersionFile),
        () if name.ends_with(".go") => None,
        () => name.to_ascii_lowercase().split(['.', '_', '-']).any(is_image).then_some(Kind::Image),
    }
}

fn mentions(kind: Kind, input: &Input) -> Vec<Build> {
    let build = |text: &str, at: &str| Build {
        kind,
        release: Release::parse(&expanded(text, &input.text)),
        at: input.at_slice(at),
    };
    let pattern = if kind == Kind::VersionFile { &TOOL } else { &IMAGE };
    let found = pattern
        .captures_iter(&input.text)
        .map(|it| build(it.get(1).map_or("", |it| it.as_str()), it.get_match().as_str()));
    let mut builds: Vec<Build> = found.collect();
    for setting in SETTING.captures_iter(&input.text).filter(|_| kind == Kind::Ci) {
        let (values, at) =
            (format!("{} {}", &setting[1], &setting[2]), setting.get_match().as_str());
        // A matrix lists its values under a key that is read too.
        if values.contains("matrix.") {
            continue;
        }
        let values = values.split([',', '[', ']', '"', '\'', '\n']);
        let values = values.map(|it| it.trim_matches(['-', ' ', '\t'])).filter(|it| !it.is_empty());
        // A bare `go` key has other uses too.
        let is_sure = at.contains("version");
        builds.extend(values.map(|it| build(it, at)).filter(|it| is_sure || it.release.is_some()));
    }
    builds
}

/// With a leading variable replaced by the one value that the file gives it.
fn expanded(text: &str, file: &str) -> String {
    let name = text.trim_start_matches(['$', '{', ' ']).trim_start_matches("env.");
    let name = name.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let value = |line: &str| {
        let line = line.trim().trim_start_matches("ARG ").trim_start_matches("ENV ");
        let value = line.strip_prefix(name)?.strip_prefix(['=', ':'])?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    };
    let values: BTreeSet<String> =
        file.lines().filter(|_| text.starts_with('$')).filter_map(value).collect();
    values.first().filter(|_| values.len() == 1).cloned().unwrap_or_else(|| text.to_owned())
}

/// The module's Go version and the line that states it. `work` is the `go.work` file.
pub fn version(path: &str, module: &File, work: &File, builds: &[Build]) -> (Version, FileLine) {
    let least = module.go.as_ref().map_or("0", |(go, _)| release(go));
    let is_enough = |version: &str| {
        let release = version.split('-').next().unwrap_or(version);
        compare_semver(release, least).is_none_or(|it| it.is_ge())
    };
    let stated = [work, module].into_iter().filter_map(|file| file.toolchain.as_ref());
    let mut stated = stated.filter_map(|(name, at)| Some((exact_version(name)?, at)));
    if let Some((version, at)) = stated.find(|(version, _)| is_enough(version)) {
        return (Version::Resolved(version), at.clone());
    }
    // One that is older than the `go` line cannot build this module.
    let can_build = |it: &&Build| {
        let newest = |it: &Release| it.exact.clone().unwrap_or(format!("{}.999", it.series));
        it.release.as_ref().is_none_or(|it| is_enough(&newest(it)))
    };
    let mut builds: Vec<&Build> = builds.iter().filter(can_build).collect();
    let is_own = |it: &&Build| paths::below(paths::parent(path), &it.at.file).is_some();
    if builds.iter().any(is_own) {
        builds.retain(is_own);
    }
    let best = builds.iter().map(|it| it.kind).min();
    builds.retain(|it| Some(it.kind) == best);
    let releases: Option<BTreeSet<&Release>> =
        builds.iter().map(|it| it.release.as_ref()).collect();
    let range = |it: &&Release| match &it.exact {
        Some(exact) => format!("={exact}"),
        None if is_enough(&it.series) => format!("{}.*", it.series),
        None => format!("{}.* >={least}", it.series),
    };
    match (&Vec::from_iter(releases.unwrap_or_default())[..], &module.go) {
        ([Release { exact: Some(exact), .. }], _) => {
            (Version::Resolved(exact.clone()), builds[0].at.clone())
        }
        ([], Some((_, at))) => (lock::unresolved(&format!(">={least}")), at.clone()),
        ([], None) => (lock::unresolved(""), FileLine { file: path.to_owned(), line: None }),
        (all, _) => {
            let range = all.iter().map(range).collect::<Vec<_>>().join(" || ");
            (lock::unresolved(&range), builds[0].at.clone())
        }
    }
}
