//! Maven artifacts that only carry an npm package's files.

use domain::inventory::{Installed, Project, Version};
use domain::{Ecosystem, PackageId, Scope};

use super::{addresses, standalone};
use crate::lock;

/// The npm packages in the WebJars that ship.
pub fn copies(projects: &[Project]) -> Vec<Installed> {
    let maven = projects.iter().filter(|project| project.ecosystem == Ecosystem::Maven);
    let shipped = maven.flat_map(|it| &it.copies).filter(|copy| copy.scope == Scope::Production);
    let unpacked = |jar: &Installed| {
        let package = PackageId::new(Ecosystem::Npm, &npm_name(jar.package.name())?);
        Some(standalone(lock::installed(
            package,
            version(&jar.version),
            jar.listed_at.first()?.clone(),
        )))
    };
    shipped.filter_map(unpacked).collect()
}

fn npm_name(coordinates: &str) -> Option<String> {
    let (group, artifact) = coordinates.split_once(':')?;
    if let Some(scope) = group.strip_prefix("org.mvnpm.at.") {
        return Some(format!("@{scope}/{artifact}"));
    }
    match artifact.split_once("__") {
        _ if group == "org.mvnpm" => Some(artifact.to_owned()),
        _ if !group.starts_with("org.webjars") || artifact.starts_with("webjars-") => None,
        Some((scope, name)) => Some(format!("@{scope}/{name}")),
        None if group == "org.webjars.npm" => Some(artifact.to_owned()),
        None => Some(addresses::npm_name(artifact)),
    }
}

/// A jar that is packed again gets a further number, as in `3.3.1-2` and `3.3.1.2`.
fn version(of_jar: &Version) -> Version {
    let text = of_jar.resolved().unwrap_or_default();
    let parts: Vec<&str> = text.split(['.', '-']).collect();
    match parts[..] {
        [major, minor, patch, build] if build.parse::<u32>().is_ok() => {
            lock::version(&Ecosystem::Npm, &format!("{major}.{minor}.{patch}"))
        }
        _ => lock::version(&Ecosystem::Npm, text),
    }
}
