//! The GitHub actions that workflows and composite actions use.

use std::sync::LazyLock;

use domain::inventory::{Installed, InventoryGap, Project};
use domain::{Ecosystem, Gap, GapKind, PackageId, Scope};
use regex::Regex;
use source::paths;

use crate::files::Files;
use crate::input::Input;
use crate::layout::{self, is_one_of};
use crate::lock::{self, edge};

const WORKFLOW_FOLDERS: &str = ".github/workflows .gitea/workflows .forgejo/workflows";

static USES: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(r#"(?m)^[^#\n]*?\buses["']?:\s*["']?(\w[\w.-]*/[\w.-]+)[\w./-]*@([\w./+-]+)"#)
});

/// One project for all the tree's workflows.
pub fn project(files: &Files, own_paths: &[&str]) -> Option<Project> {
    let mut project = lock::project_of_file(Ecosystem::GitHubActions, ".github/workflows");
    project.manifests.clear();
    for path in own_paths.iter().filter(|path| is_definition(path)) {
        project.manifests.push((*path).to_owned());
        for copy in files.read(path, &mut project.gaps, |it| Ok(read(it))).unwrap_or_default() {
            let is_same =
                |it: &&mut Installed| (&it.package, &it.version) == (&copy.package, &copy.version);
            match project.copies.iter_mut().find(is_same) {
                Some(known) => known.listed_at.extend(copy.listed_at),
                None => {
                    let edge = edge(copy.package.name(), project.copies.len(), Scope::Production);
                    project.members[0].dependencies.push(edge);
                    project.copies.push(copy);
                }
            }
        }
    }
    Some(project).filter(|project| !project.manifests.is_empty())
}

pub fn is_definition(path: &str) -> bool {
    let is_action = is_one_of(paths::file_name(path), "action.yml action.yaml")
        && (path.starts_with(".github/") || !layout::is_development_path(path));
    is_action
        || (is_one_of(paths::parent(path), WORKFLOW_FOLDERS)
            && is_one_of(paths::extension(path), "yml yaml"))
}

fn read(input: &Input) -> Vec<Installed> {
    let copy = |(_, [name, reference]): (&str, [&str; 2])| {
        // A tag such as `v4` moves with each release.
        let number = reference.trim_start_matches('v');
        let pin = if number.split('.').count() >= 3 { number } else { "" };
        let version = lock::pin_or_range(&Ecosystem::GitHubActions, pin, reference);
        let package = PackageId::new(Ecosystem::GitHubActions, name);
        let copy = lock::installed(package, version, input.at_slice(name));
        Installed { dependencies: Some(Vec::new()), ..copy }
    };
    USES.captures_iter(&input.text).map(|found| copy(found.extract())).collect()
}

/// An action may use others, so one that no workflow names is not known to be absent.
pub fn gap(project: &Project, package: &PackageId) -> Option<InventoryGap> {
    (project.ecosystem == Ecosystem::GitHubActions).then_some(())?;
    let other = project.copies.iter().find(|copy| !copy.package.name().starts_with("actions/"))?;
    let cause = format!("{} may itself use {package}, and actions are not read", other.package);
    let remedy = "read the actions that the workflows use";
    let gap = Gap::new(GapKind::Unlocked, other.listed_at.first()?.to_string(), cause, remedy);
    Some(InventoryGap { scope: Scope::Production, gap })
}
