//! What a VEX statement is about, named as its consumers match it.

use domain::purl::encode;
use domain::{Ecosystem, PackageId, Purl};

use triage::Entry;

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
            let purl = |name: &str| Some(Purl::new(ecosystem, name, version)?.to_string());
            ids.extend(purl(name));
            // Trivy writes a module's path in lower case, and Grype as it is.
            if *ecosystem == Ecosystem::Go {
                ids.extend(purl(&name.to_lowercase()));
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

fn is_exact(purl: &str) -> bool {
    let last = purl.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    purl.starts_with("pkg:")
        && purl.bytes().all(|byte| byte.is_ascii_graphic())
        && last.is_some_and(|last| last.contains('@'))
}
