//! Plans, comparisons and edits against a registry in memory.

mod compatibility;
mod edits;
mod plans;

use std::sync::Arc;

use domain::PackageId;
use domain::advisory::{AffectedPackage, Interval, IntervalEnd};
use domain::inventory::Project;
use domain::upgrade::{AlertPlan, VersionChange};
use source::published::{
    Release, ReleaseDependency, ReleaseInfo, Releases, Unavailable, VersionRequest,
};
use source::{NoCache, Tree};

use crate::{Catalog, Goal, Planner};

type Files<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Registry(Vec<(String, ReleaseInfo, Tree)>);

impl Registry {
    /// `label` is like `flask 1.0`, and each requirement is a name with a range.
    fn with(mut self, label: &str, requires: &[(&str, &str)], files: Files) -> Self {
        let (name, version) = label.split_once(' ').unwrap();
        let dependency = |(name, range): &(&str, &str)| ReleaseDependency {
            name: (*name).into(),
            range: (*range).into(),
            ..Default::default()
        };
        let info = ReleaseInfo {
            version: version.into(),
            requires: requires.iter().map(dependency).collect(),
            sha256: vec![format!("{name}{version}b"), format!("{name}{version}a")],
            ..Default::default()
        };
        let each = |write: &dyn Fn(&str, &str) -> String| {
            requires.iter().map(|it| write(it.0, it.1)).collect::<String>()
        };
        let metadata = [
            (
                format!("{name}.dist-info/METADATA"),
                each(&|name, range| format!("Requires-Dist: {name}{range}\n")),
            ),
            ("go.mod".into(), each(&|name, version| format!("require {name} v{version}\n"))),
            (
                "pom.xml".into(),
                pom(
                    name,
                    version,
                    &format!("<dependencies>{}</dependencies>", each(&maven_dependency)),
                ),
            ),
        ];
        let files = files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned()));
        self.0.push((name.into(), info, Tree::from_files(metadata.into_iter().chain(files))));
        self
    }

    fn files(&self, package: &PackageId, version: &str) -> Result<&Tree, Unavailable> {
        let is_it = |it: &&(String, ReleaseInfo, Tree)| {
            it.0 == package.name() && it.1.version == version.trim_start_matches('v')
        };
        let missing =
            || Unavailable { cause: "it is not published".into(), remedy: "publish it".into() };
        self.0.iter().find(is_it).map(|it| &it.2).ok_or_else(missing)
    }
}

impl Releases for Registry {
    fn fetch(&self, package: &PackageId, want: &VersionRequest) -> Result<Release, Unavailable> {
        let (VersionRequest::Exact { version, .. } | VersionRequest::Newest { range: version }) =
            want;
        Ok(Release { version: version.clone(), tree: self.files(package, version)?.clone() })
    }

    fn listing(&self, package: &PackageId) -> Result<Arc<[ReleaseInfo]>, Unavailable> {
        Ok(self.0.iter().filter(|it| it.0 == package.name()).map(|it| it.1.clone()).collect())
    }

    fn pom(&self, package: &PackageId, version: &str) -> Result<String, Unavailable> {
        Ok(self.files(package, version)?.read_text("pom.xml").unwrap())
    }

    fn metadata(&self, package: &PackageId, version: &str) -> Result<String, Unavailable> {
        let path = if package.name().contains('/') {
            "go.mod".into()
        } else {
            format!("{package}.dist-info/METADATA")
        };
        Ok(self.files(package, version)?.read_text(&path).unwrap())
    }
}

fn coordinates(name: &str, version: &str) -> String {
    let (group, artifact) = name.split_once(':').unwrap_or_default();
    format!(
        "<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
    )
}

fn maven_dependency(name: &str, version: &str) -> String {
    format!("<dependency>{}</dependency>", coordinates(name, version))
}

fn pom(name: &str, version: &str, body: &str) -> String {
    format!("<project>{}{body}</project>", coordinates(name, version))
}

struct Case {
    catalog: Catalog,
    tree: Tree,
    project: Project,
}

impl Case {
    fn new<B: Into<Vec<u8>> + Clone>(registry: Registry, files: &[(&str, B)]) -> Self {
        let tree = Tree::from_files(files.iter().cloned());
        let mut project = packages::read(&tree).projects.remove(0);
        packages::close(&mut project, &tree, &registry);
        Self { catalog: Catalog::new(Arc::new(registry), Arc::new(NoCache)), tree, project }
    }

    /// A flaw in every release of an installed package before `fixed`.
    fn goal(&self, name: &str, fixed: &str) -> Goal {
        let copy = self.project.copies.iter().position(|it| it.package.name() == name).unwrap();
        let affected = AffectedPackage {
            package: self.project.copies[copy].package.clone(),
            intervals: vec![Interval { introduced: None, end: IntervalEnd::Fixed(fixed.into()) }],
            versions: Vec::new(),
            opaque_ranges: Vec::new(),
            symbols: Vec::new(),
            stated: Vec::new(),
            platforms: Vec::new(),
        };
        Goal { copy, affected, loaded: Vec::new() }
    }

    fn planner(&self) -> Planner<'_> {
        Planner::new(&self.catalog, &self.tree, &self.project)
    }

    fn plan(&self, name: &str, fixed: &str) -> AlertPlan {
        self.planner().one(&self.goal(name, fixed))
    }
}

/// Like `flask 2.0`, with a `*` if only the lock file changes.
fn labels(changes: &[VersionChange]) -> Vec<String> {
    changes
        .iter()
        .map(|it| format!("{} {}{}", it.package, it.to, if it.edits_manifest { "" } else { "*" }))
        .collect()
}
