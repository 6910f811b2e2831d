//! What a VEX statement is about, named as its consumers match it.

use domain::{Ecosystem, PackageId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use triage::Entry;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Product {
    /// A purl; or, with no version, a name that no scanner matches, since a purl without a version
    /// stands for all of them.
    pub id: String,
    pub group: Option<String>,
    pub name: String,
    pub version: Option<String>,
}

impl Product {
    /// Each spelling of the entry's package, ours first.
    pub fn all_of(entry: &Entry) -> Vec<Self> {
        let Some(name) = entry.name() else {
            let name = entry.assessment.question.component.clone();
            let id = format!("urn:agentyzer:project:{}", encode(&name));
            return vec![Self { id, group: None, name, version: None }];
        };
        let ecosystem = entry.package().map(PackageId::ecosystem);
        let version = entry.version().map(|version| match ecosystem {
            Some(Ecosystem::Go) if name != "stdlib" && !version.starts_with('v') => {
                format!("v{version}")
            }
            _ => version.to_owned(),
        });
        let mut ids: Vec<String> = Vec::new();
        if let (Some(ecosystem), Some(version)) = (ecosystem, &version) {
            ids.extend(purl(ecosystem, name, version));
            // Trivy writes a module's path in lower case, and Grype as it is.
            if *ecosystem == Ecosystem::Go {
                ids.extend(purl(ecosystem, &name.to_lowercase(), version));
            }
        }
        let raised = entry.alerts.iter().filter(|alert| !alert.version.is_empty());
        ids.extend(raised.filter_map(|alert| alert.purl.clone()).filter(|id| is_exact(id)));
        if ids.is_empty() {
            ids.push(format!("urn:agentyzer:package:{}", encode(&entry.label())));
        }
        let (group, name) = match name.rsplit_once([':', '/']) {
            Some((group, name)) if ecosystem != Some(&Ecosystem::Go) => (Some(group), name),
            _ => (None, name),
        };
        let ids: indexmap::IndexSet<String> = ids.into_iter().collect();
        let product = |id| Self {
            id,
            group: group.map(str::to_owned),
            name: name.to_owned(),
            version: version.clone(),
        };
        ids.into_iter().map(product).collect()
    }

    pub fn purl(&self) -> Option<&str> {
        self.id.starts_with("pkg:").then_some(&self.id)
    }
}

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn is_exact(purl: &str) -> bool {
    let last = purl.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    purl.starts_with("pkg:")
        && purl.bytes().all(|byte| byte.is_ascii_graphic())
        && last.is_some_and(|last| last.contains('@'))
}

/// None for an ecosystem that is not read.
pub fn purl(ecosystem: &Ecosystem, name: &str, version: &str) -> Option<String> {
    let kind = match ecosystem {
        Ecosystem::Npm => "npm",
        Ecosystem::PyPI => "pypi",
        Ecosystem::Go => "golang",
        Ecosystem::CratesIo => "cargo",
        Ecosystem::Maven => "maven",
        Ecosystem::RubyGems => "gem",
        Ecosystem::Packagist => "composer",
        Ecosystem::NuGet => "nuget",
        Ecosystem::Conan => "conan",
        Ecosystem::GitHubActions => "githubactions",
        Ecosystem::Other(_) => return None,
    };
    let path: Vec<String> = name.split(['/', ':']).map(encode).collect();
    Some(format!("pkg:{kind}/{}@{}", path.join("/"), encode(version)))
}
