//! Maven: edits each version where the project states it, and manages the other versions in the
//! root POM. Maven has no lock file, so it is not run.

use std::collections::BTreeSet;
use std::ops::Range;

use domain::Ecosystem;
use domain::inventory::Project;
use domain::upgrade::VersionChange;
use packages::xml::{self, CustomEntities, Element};
use source::{Tree, paths};

use super::{ChangedFiles, Error, Job};
use crate::catalog::is_later;

/// A dependency, a parent or a bill of materials, with its version as written.
struct Reference {
    name: String,
    version: String,
    span: Range<usize>,
    /// Whether it chooses the versions of other artifacts.
    is_manager: bool,
}

/// The packages whose version one of the project's own POMs states.
pub(crate) fn stated_versions(tree: &Tree, project: &Project) -> BTreeSet<String> {
    let poms = project.manifests.iter().filter(|_| project.ecosystem == Ecosystem::Maven);
    let read = |path: &String| {
        let text = tree.read_text(path).ok()?;
        Some(references(&parse(path, &text).ok()?, &text))
    };
    poms.filter_map(read).flatten().map(|it| it.name).collect()
}

pub(super) fn apply(job: &mut Job) -> Result<ChangedFiles, Error> {
    let poms = &job.project.manifests;
    if let Some(script) = poms.iter().find(|it| paths::file_name(it) != "pom.xml") {
        return Err(Error::uneditable(
            script,
            "a build script is a program; make the upgrades by hand",
        ));
    }
    let mut properties = Vec::new();
    for path in poms {
        let text = job.manifests.text(path)?;
        let mut edits = Vec::new();
        for reference in references(&parse(path, &text)?, &text) {
            let group = |name: &str| name.split(':').next().map(str::to_owned);
            let is_its = |it: &&VersionChange| {
                it.package.name() == reference.name
                    || (reference.is_manager
                        && group(it.package.name()) == group(&reference.name)
                        && it.from.as_ref() == Some(&reference.version))
            };
            let Some(change) = job.changes.iter().find(is_its) else { continue };
            match reference.version.strip_prefix("${").and_then(|it| it.strip_suffix('}')) {
                Some(property) => properties.push((property.to_owned(), change)),
                None if is_later(&change.package, &reference.version, &change.to) => {}
                None => edits.push((reference.span, change.to.clone())),
            }
        }
        job.manifests.edit(path, |_| Ok(edits))?;
    }
    for path in poms {
        job.manifests.edit(path, |text| {
            let root = parse(path, text)?;
            let defined = root.all("properties").flat_map(|it| &it.children);
            let edit = |it: &Element| {
                let (_, change) = properties.iter().find(|(name, _)| *name == it.name)?;
                is_later(&change.package, &change.to, it.text())
                    .then(|| (content(it, text), change.to.clone()))
            };
            Ok(defined.filter_map(edit).collect())
        })?;
    }
    let unmet = still_unmet(job)?;
    let root = job.path("pom.xml");
    if !unmet.is_empty() {
        job.manifests
            .edit(&root, |text| Ok(vec![managed_entries(&parse(&root, text)?, text, &unmet)]))?;
    }
    Ok(ChangedFiles::new())
}

/// The changes that the edited POMs do not yet bring about.
fn still_unmet<'j>(job: &Job<'j>) -> Result<Vec<&'j VersionChange>, Error> {
    let poms =
        job.project.manifests.iter().map(|path| Ok((path.clone(), job.manifests.text(path)?)));
    let tree = Tree::from_files(poms.collect::<Result<Vec<_>, Error>>()?);
    let mut project = job.project.clone();
    packages::close_maven(&mut project, &tree, &*job.catalog.releases);
    let is_unmet = |change: &&VersionChange| {
        let mut copies = project.copies.iter().filter(|it| it.package == change.package);
        copies.any(|it| {
            it.version.resolved().is_none_or(|it| is_later(&change.package, &change.to, it))
        })
    };
    Ok(job.changes.iter().filter(is_unmet).collect())
}

/// New entries for `dependencyManagement`, indented like the rest of the file.
fn managed_entries(
    root: &Element,
    text: &str,
    changes: &[&VersionChange],
) -> (Range<usize>, String) {
    let indent_before =
        |offset: usize| text[..offset].rsplit('\n').next().filter(|it| it.trim().is_empty());
    let unit = root.children.first().and_then(|it| indent_before(it.offset)).unwrap_or("  ");
    let mut lines = Vec::new();
    for change in changes {
        let (group, artifact) = change.package.name().split_once(':').unwrap_or_default();
        lines.push((3, "<dependency>".to_owned()));
        for (tag, value) in [("groupId", group), ("artifactId", artifact), ("version", &change.to)]
        {
            lines.push((4, format!("<{tag}>{value}</{tag}>")));
        }
        lines.push((3, "</dependency>".to_owned()));
    }
    let section = root.child("dependencyManagement");
    let list = section.and_then(|it| it.child("dependencies"));
    for (depth, tag, exists) in
        [(2, "dependencies", list.is_some()), (1, "dependencyManagement", section.is_some())]
    {
        if !exists {
            lines.insert(0, (depth, format!("<{tag}>")));
            lines.push((depth, format!("</{tag}>")));
        }
    }
    let end = list
        .or(section)
        .map_or_else(|| root.child("dependencies").map_or(root.end, |it| it.offset), |it| it.end);
    let at = end - indent_before(end).map_or(0, str::len);
    (at..at, lines.iter().map(|(depth, line)| format!("{}{line}\n", unit.repeat(*depth))).collect())
}

fn parse(path: &str, text: &str) -> Result<Element, Error> {
    xml::parse_text(text, "project", CustomEntities::Placeholder)
        .map_err(|why| Error::uneditable(path, why))
}

/// Those with a version, outside the build's plug-ins.
fn references(root: &Element, text: &str) -> Vec<Reference> {
    let (mut pending, mut all) = (vec![root], Vec::new());
    while let Some(element) = pending.pop() {
        pending.extend(element.children.iter().filter(|it| !it.is("build") && !it.is("reporting")));
        let version =
            element.child("version").filter(|_| element.is("dependency") || element.is("parent"));
        all.extend(version.map(|version| Reference {
            name: format!("{}:{}", element.value("groupId"), element.value("artifactId")),
            version: version.text().to_owned(),
            span: content(version, text),
            is_manager: element.is("parent") || element.value("scope") == "import",
        }));
    }
    all
}

/// The span between an element's tags.
fn content(element: &Element, text: &str) -> Range<usize> {
    let start = text[element.offset..element.end]
        .find('>')
        .map_or(element.end, |it| element.offset + it + 1);
    start..element.end
}
