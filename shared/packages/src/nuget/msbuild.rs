//! Project files, with what they import and the central versions of `Directory.Packages.props`.
//!
//! Conditions are not evaluated: everything that some build could use is listed.

use std::collections::{HashMap, HashSet};

use domain::inventory::{FileLine, InventoryGap, Version};
use domain::{Ecosystem, Scope};
use source::paths;

use super::package;
use crate::files::Files;
use crate::input::Input;
use crate::requirements::Requirement;
use crate::xml::{self, Element};
use crate::{gaps, lock, placeholders};

const MAX_FILES: usize = 64;

#[derive(Default)]
pub struct Evaluated {
    pub paths: Vec<String>,
    pub requirements: Vec<Requirement>,
    pub is_test: bool,
    pub gaps: Vec<InventoryGap>,
}

struct Item {
    name: String,
    version: String,
    at: FileLine,
}

#[derive(Default)]
struct Reader {
    found: Evaluated,
    seen: HashSet<String>,
    /// By name in lower case. None where conditions give it several values.
    properties: HashMap<String, Option<String>>,
    references: Vec<Item>,
    /// Central versions and updates, by name in lower case.
    versions: HashMap<String, Vec<Item>>,
    updates: HashMap<String, Vec<Item>>,
}

pub fn read(files: &Files, path: &str) -> Evaluated {
    let nearest =
        |name: &str| paths::ancestors(paths::parent(path)).find_map(|dir| files.find(dir, name));
    let (before, after) = (
        ["Directory.Build.props", "Directory.Packages.props"].map(nearest),
        nearest("Directory.Build.targets"),
    );
    let mut reader = Reader::default();
    for path in before.into_iter().flatten().chain([path.to_owned()]).chain(after) {
        reader.import(files, &path);
    }
    reader.finish()
}

impl Reader {
    fn import(&mut self, files: &Files, path: &str) {
        if self.seen.len() >= MAX_FILES {
            let cause = format!("only {MAX_FILES} imported files are read");
            self.found.gaps.push(gaps::unsupported(
                &Ecosystem::NuGet,
                path,
                &cause,
                Scope::Production,
            ));
        } else if self.seen.insert(path.to_owned()) {
            self.found.paths.push(path.to_owned());
            let mut gaps = Vec::new();
            files.read(path, &mut gaps, |input| {
                xml::parse(input, "Project").map(|root| self.walk(files, input, &root, false))
            });
            self.found.gaps.extend(gaps);
        }
    }

    fn walk(&mut self, files: &Files, input: &Input, parent: &Element, is_conditional: bool) {
        for element in &parent.children {
            let is_conditional =
                is_conditional || !element.value("Condition").is_empty() || element.is("Otherwise");
            if parent.is("PropertyGroup") {
                let value = Some(element.text().to_owned());
                let known = self
                    .properties
                    .entry(element.name.to_ascii_lowercase())
                    .or_insert(value.clone());
                *known = value.filter(|value| !is_conditional || known.as_ref() == Some(value));
            } else if parent.is("ItemGroup") {
                self.item(input, element);
            } else if element.is("Import") {
                if let Some(path) = self.imported(files, input, element.value("Project")) {
                    self.import(files, &path);
                }
            } else {
                self.walk(files, input, element, is_conditional);
            }
        }
    }

    /// None for a file outside the tree, such as the SDK's own.
    fn imported(&self, files: &Files, input: &Input, target: &str) -> Option<String> {
        if target.contains("FileAbove") {
            let name = paths::file_name(&input.path);
            return paths::ancestors(input.dir()).skip(1).find_map(|dir| files.find(dir, name));
        }
        let target =
            self.expand(target).replace("$(MSBuildThisFileDirectory)", "./").replace('\\', "/");
        files.find(input.dir(), &target)
    }

    fn item(&mut self, input: &Input, element: &Element) {
        let version = Some(element.value("VersionOverride"))
            .filter(|text| !text.is_empty())
            .unwrap_or(element.value("Version"));
        let is_reference = element.is("PackageReference") || element.is("GlobalPackageReference");
        for (attribute, is_new) in [("Include", true), ("Update", false)] {
            for name in
                element.value(attribute).split(';').map(str::trim).filter(|name| !name.is_empty())
            {
                let item = Item {
                    name: name.to_owned(),
                    version: version.to_owned(),
                    at: input.at(element.offset),
                };
                let list = match (is_reference, is_new) {
                    (true, true) => {
                        self.references.push(item);
                        continue;
                    }
                    (true, false) if !version.is_empty() => &mut self.updates,
                    (false, _) if element.is("PackageVersion") => &mut self.versions,
                    _ => continue,
                };
                let items = list.entry(name.to_ascii_lowercase()).or_default();
                items.extend((items.len() < lock::MAX_CANDIDATES).then_some(item));
            }
        }
    }

    fn expand(&self, text: &str) -> String {
        placeholders::expand(text, ("$(", ')'), |name| {
            self.properties.get(&name.to_ascii_lowercase())?.as_deref()
        })
    }

    fn finish(mut self) -> Evaluated {
        let project_file = self.found.paths.iter().find(|path| path.ends_with("proj")).cloned();
        for reference in &self.references {
            let name = self.expand(&reference.name);
            let key = name.to_ascii_lowercase();
            // A shared file may add the test SDK conditionally, so only the project file's own
            // reference counts.
            let is_own = Some(&reference.at.file) == project_file.as_ref();
            self.found.is_test |= is_own && key == "microsoft.net.test.sdk";
            if name.contains(['$', '@']) {
                let cause = "this package's name is computed";
                self.found.gaps.push(gaps::unsupported(
                    &Ecosystem::NuGet,
                    &reference.at.to_string(),
                    cause,
                    Scope::Production,
                ));
                continue;
            }
            let central = self.versions.get(&key).filter(|_| reference.version.is_empty());
            let mut sources: Vec<&Item> =
                central.into_iter().chain(self.updates.get(&key)).flatten().collect();
            if sources.is_empty() || !reference.version.is_empty() {
                sources.push(reference);
            }
            for source in sources {
                let version = version(&self.expand(&source.version));
                self.found.requirements.push(Requirement::new(
                    package(&name),
                    version,
                    Scope::Production,
                    source.at.clone(),
                ));
            }
        }
        self.found
    }
}

/// A plain version is a minimum, but NuGet takes the lowest that fits, which is that one.
fn version(text: &str) -> Version {
    let only = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    lock::pin_or_range(&Ecosystem::NuGet, only, text)
}
