//! What an operator states about a component's deployment, and the CVSS metrics that follow.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Vector, Version};

/// Each setting, with the metric that it sets and its values.
const SETTINGS: [Setting; 5] = [
    Setting {
        name: "network",
        metric: "MAV",
        values: &[
            ("internet", "N", "can be reached from the internet"),
            ("internal", "A", "can be reached only from an internal network"),
            ("local", "L", "cannot be reached over a network"),
        ],
    },
    Setting {
        name: "login",
        metric: "MPR",
        values: &[
            ("none", "N", "needs no login"),
            ("user", "L", "serves only users who are logged in"),
            ("admin", "H", "serves only administrators"),
        ],
    },
    Setting { name: "confidentiality", metric: "CR", values: NEEDS },
    Setting { name: "integrity", metric: "IR", values: NEEDS },
    Setting { name: "availability", metric: "AR", values: NEEDS },
];
const NEEDS: &[Value] = &[
    ("low", "L", "has a low need for"),
    ("medium", "M", "has a medium need for"),
    ("high", "H", "has a high need for"),
];

/// As it is written, as the metric's value, and in words.
type Value = (&'static str, &'static str, &'static str);

struct Setting {
    name: &'static str,
    metric: &'static str,
    values: &'static [Value],
}

/// Holds only names and values of [`SETTINGS`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Environment(BTreeMap<String, String>);

/// An environmental metric, with the sentence that says why it is set.
pub(super) struct Adjustment {
    pub metric: (&'static str, &'static str),
    pub reason: String,
}

impl Environment {
    /// A deployment can make an attack harder than the base metrics say, but never easier.
    pub(super) fn adjustments(&self, vector: &Vector) -> Vec<Adjustment> {
        let adjust = |Setting { name, metric, values }: &Setting| {
            let stated =
                values.iter().position(|it| Some(it.0) == self.0.get(*name).map(String::as_str))?;
            let (_, value, words) = values[stated];
            let need = match metric.strip_prefix('M') {
                None => format!(" {name}"),
                Some(base) => {
                    let (_, published) = vector.metrics.iter().find(|it| it.0 == base)?;
                    let is_harder = values.iter().position(|it| it.1 == *published)? < stated;
                    (is_harder && vector.version != Version::V2).then(String::new)?
                }
            };
            let reason = format!(
                "{metric}:{value}, because the operator states that the component {words}{need}."
            );
            Some(Adjustment { metric: (metric, value), reason })
        };
        SETTINGS.iter().filter_map(adjust).collect()
    }
}

impl TryFrom<BTreeMap<String, String>> for Environment {
    type Error = String;

    fn try_from(typed: BTreeMap<String, String>) -> Result<Self, String> {
        let check = |(name, value): (String, String)| {
            let [name, value] = [name, value].map(|it| it.trim().to_ascii_lowercase());
            let names = SETTINGS.map(|it| it.name).join(", ");
            let setting = SETTINGS
                .iter()
                .find(|it| it.name == name)
                .ok_or(format!("an environment has only {names}"))?;
            let values: Vec<&str> = setting.values.iter().map(|it| it.0).collect();
            match values.contains(&&*value) {
                true => Ok((name, value)),
                false => Err(format!("{name} is one of {}", values.join(", "))),
            }
        };
        typed.into_iter().map(check).collect::<Result<_, _>>().map(Self)
    }
}

/// Like `network=internal,confidentiality=high`.
impl FromStr for Environment {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let pair = |part: &str| {
            part.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let pairs: Option<BTreeMap<_, _>> =
            typed.split(',').filter(|it| !it.trim().is_empty()).map(pair).collect();
        pairs.ok_or("write it like network=internal,confidentiality=high")?.try_into()
    }
}
