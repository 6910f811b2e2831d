//! One `pom.xml` as it is written, before anything is inherited or filled in.

use domain::inventory::FileLine;

use crate::input::{Input, Unreadable};
use crate::xml::{self, Element};

pub struct Pom {
    pub path: String,
    /// The group and the version are the parent's where the file gives none.
    pub id: Coordinates,
    pub parent: Option<Coordinates>,
    /// Where the parent is looked for first.
    pub parent_path: String,
    /// The folders or files of the modules that it builds, in any profile.
    pub modules: Vec<String>,
    /// The part outside any profile, then each profile.
    pub sections: Vec<Section>,
    /// Where the artifact has moved to. Parts that stay the same are empty.
    pub relocation: Option<Coordinates>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coordinates {
    pub group: String,
    pub artifact: String,
    pub version: String,
}

pub struct Section {
    /// Empty for the part of the file outside profiles.
    pub profile: String,
    pub is_default: bool,
    /// Whether the JDK or the operating system can switch it on.
    pub is_conditional: bool,
    pub properties: Vec<(String, String)>,
    pub dependencies: Vec<Declared>,
    pub managed: Vec<Declared>,
}

#[derive(Clone, PartialEq)]
pub struct Declared {
    pub id: Coordinates,
    /// The type and the classifier, which tell apart two files of one release.
    pub variant: String,
    pub scope: String,
    pub optional: String,
    /// Each is a group and an artifact, either of which may be `*`.
    pub exclusions: Vec<Coordinates>,
    pub at: FileLine,
}

pub fn read(input: &Input) -> Result<Pom, Unreadable> {
    let root = xml::parse(input, "project")?;
    let parent = root.child("parent");
    let inherited = parent.map(Coordinates::of).unwrap_or_default();
    let profiles = root.all("profiles").flat_map(|profiles| profiles.all("profile"));
    let holders: Vec<&Element> = std::iter::once(&root).chain(profiles).collect();
    let modules =
        holders.iter().flat_map(|holder| holder.all("modules")).flat_map(|list| &list.children);
    Ok(Pom {
        modules: modules.map(|module| module.text().replace('\\', "/")).collect(),
        path: input.path.clone(),
        id: Coordinates::of(&root).or(&Coordinates { artifact: String::new(), ..inherited }),
        parent: parent.map(Coordinates::of),
        parent_path: parent
            .and_then(|parent| parent.child("relativePath"))
            .map_or("..", Element::text)
            .replace('\\', "/"),
        sections: holders.iter().map(|element| section(element, input)).collect(),
        relocation: root
            .child("distributionManagement")
            .and_then(|found| found.child("relocation"))
            .map(Coordinates::of),
    })
}

fn section(element: &Element, input: &Input) -> Section {
    let is_profile = element.is("profile");
    let activation = element.child("activation");
    let list = |holder: &Element| -> Vec<Declared> {
        let all = holder.all("dependencies").flat_map(|list| list.all("dependency"));
        all.map(|dependency| declared(dependency, input)).collect()
    };
    let properties = element.all("properties").flat_map(|properties| &properties.children);
    Section {
        profile: if is_profile {
            format!("profile {}", element.value("id"))
        } else {
            String::new()
        },
        is_default: !is_profile
            || activation.is_some_and(|when| when.value("activeByDefault") == "true"),
        is_conditional: activation
            .is_some_and(|when| when.child("jdk").or(when.child("os")).is_some()),
        properties: properties
            .map(|property| (property.name.clone(), property.text().to_owned()))
            .collect(),
        dependencies: list(element),
        managed: element.all("dependencyManagement").flat_map(list).collect(),
    }
}

fn declared(element: &Element, input: &Input) -> Declared {
    let kind = Some(element.value("type")).filter(|kind| *kind != "jar").unwrap_or_default();
    Declared {
        id: Coordinates::of(element),
        variant: format!("{kind}:{}", element.value("classifier")),
        scope: element.value("scope").to_owned(),
        optional: element.value("optional").to_owned(),
        exclusions: element
            .all("exclusions")
            .flat_map(|list| list.all("exclusion"))
            .map(Coordinates::of)
            .collect(),
        at: input.at(element.offset),
    }
}

impl Declared {
    /// Whether the dependency is not passed on to dependants.
    pub fn is_private(&self) -> bool {
        matches!(self.scope.as_str(), "test" | "provided") || self.optional == "true"
    }

    pub fn is_excluded_by(&self, rules: &[Coordinates]) -> bool {
        let matches = |rule: &str, part: &str| rule == "*" || rule == part;
        rules.iter().any(|it| {
            matches(&it.group, &self.id.group) && matches(&it.artifact, &self.id.artifact)
        })
    }
}

impl Coordinates {
    fn of(element: &Element) -> Self {
        let [group, artifact, version] =
            ["groupId", "artifactId", "version"].map(|name| element.value(name).to_owned());
        Self { group, artifact, version }
    }

    /// OSV's name for the package.
    pub fn name(&self) -> String {
        format!("{}:{}", self.group, self.artifact)
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self {
            group: change(&self.group),
            artifact: change(&self.artifact),
            version: change(&self.version),
        }
    }

    /// Takes the parts that are empty from `other`.
    pub fn or(&self, other: &Self) -> Self {
        let either =
            |own: &String, other: &String| if own.is_empty() { other } else { own }.clone();
        Self {
            group: either(&self.group, &other.group),
            artifact: either(&self.artifact, &other.artifact),
            version: either(&self.version, &other.version),
        }
    }
}

impl std::fmt::Display for Coordinates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.group, self.artifact, self.version)
    }
}
