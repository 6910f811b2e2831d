//! What a VEX statement is about, named as its consumers match it.

use std::str::FromStr;

use domain::purl::{Parts, decode, encode};
use domain::{Ecosystem, PackageId, Purl};

use triage::Entry;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Product {
    /// A purl; or, with no version, a name that no scanner matches, since a purl without a version
    /// stands for all of them.
    pub id: String,
    pub group: Option<String>,
    pub name: String,
    pub version: Option<String>,
}

impl Product {
    /// Each spelling of the entry's package, ours first.
    pub(super) fn all_of(entry: &Entry, project: Option<&Self>) -> Vec<Self> {
        let Some(name) = entry.name() else {
            let name = project.map_or(&entry.assessment.question.component, |it| &it.name).clone();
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

/// The product that a document is about, from its purl.
impl FromStr for Product {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let parts = Parts::of(typed).filter(|it| is_exact(typed.trim()) && !it.version.is_empty());
        let Parts { path, version, .. } =
            parts.ok_or("give a purl with a version, like pkg:generic/shop@2.4.0")?;
        let (group, name) =
            path.rsplit_once('/').map_or((None, path), |(group, name)| (Some(decode(group)), name));
        Ok(Self {
            id: typed.trim().to_owned(),
            group,
            name: decode(name),
            version: Some(decode(version)),
        })
    }
}

fn is_exact(purl: &str) -> bool {
    let last = purl.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    purl.starts_with("pkg:")
        && purl.bytes().all(|byte| byte.is_ascii_graphic())
        && last.is_some_and(|last| last.contains('@'))
}
