//! Vulnerable functions that the user states for an advisory.

use std::path::Path;

use domain::advisory::{ArgumentValue, StatedCondition, StatedFunction};
use domain::evidence::{Attempt, AttemptOutcome, Lookup};
use domain::{Gap, GapKind, VulnId};
use serde::Deserialize;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct StatedFunctions {
    file: String,
    entries: Vec<(VulnId, Entry)>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u32>,
    advisories: Option<Vec<Entry>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    vuln: String,
    package: String,
    functions: Vec<String>,
    only_if: Option<String>,
}

/// Parses a condition on an argument, like `verify is false`. Any other text is left for a person.
fn condition(text: &str) -> StatedCondition {
    let words: Vec<&str> = text.split([' ', '\t', '=']).filter(|word| !word.is_empty()).collect();
    let (name, value) = match words[..] {
        [name, is, value] if is.eq_ignore_ascii_case("is") => (name, value),
        [name, value] if text.contains('=') => (name, value),
        _ => ("", ""),
    };
    let is = match value.to_ascii_lowercase().as_str() {
        _ if !name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c)) => None,
        "true" => Some(ArgumentValue::True),
        "false" => Some(ArgumentValue::False),
        "given" | "passed" => Some(ArgumentValue::Given),
        _ => None,
    };
    match is {
        Some(is) => StatedCondition::Argument { name: name.to_owned(), is },
        None => StatedCondition::Words(text.to_owned()),
    }
}

impl StatedFunctions {
    pub fn read(path: &Path) -> Result<Self, Gap> {
        let file = path.display().to_string();
        let text = source::read_text(path, MAX_BYTES);
        Self::parse(&file, &text.map_err(|error| unusable(&file, error.to_string()))?)
    }

    /// `file` is the name used in results and errors.
    pub fn parse(file: &str, text: &str) -> Result<Self, Gap> {
        let bad = |cause| unusable(file, cause);
        let parsed: Option<File> =
            serde_saphyr::from_str(text).map_err(|error| bad(error.to_string()))?;
        let File { version, advisories } = parsed.unwrap_or_default();
        if let Some(version) = version.filter(|version| *version != FORMAT) {
            return Err(bad(format!("it has version {version}, and this release reads {FORMAT}")));
        }
        let mut entries = Vec::new();
        for entry in advisories.unwrap_or_default() {
            let id = entry.vuln.parse::<VulnId>().map_err(|error| bad(error.to_string()))?;
            if entry.functions.is_empty() || entry.functions.iter().any(|it| it.trim().is_empty()) {
                return Err(bad(format!("the functions of {id} are blank")));
            }
            entries.push((id, entry));
        }
        Ok(Self { file: file.to_owned(), entries })
    }

    pub(crate) fn add_to(&self, lookup: &mut Lookup) {
        let Some(advisory) = &mut lookup.advisory else { return };
        for (id, entry) in &self.entries {
            if advisory.ids().all(|own| own != id) {
                continue;
            }
            let mut named: Vec<_> = advisory
                .affected
                .iter_mut()
                .filter(|it| it.package.is_named(&entry.package))
                .collect();
            let only_if = entry.only_if.as_deref().map(str::trim).filter(|it| !it.is_empty());
            for affected in &mut named {
                affected.stated.extend(entry.functions.iter().map(|symbol| StatedFunction {
                    symbol: symbol.trim().to_owned(),
                    file: self.file.clone(),
                    only_if: only_if.map(condition),
                }));
            }
            // The intended functions would not be searched, so this must block a Not Affected
            // verdict.
            if named.is_empty() {
                let cause = format!("{id} names no package called {}", entry.package);
                let gap = Gap::new(GapKind::BadRequest, &self.file, cause, "correct the name");
                let outcome = AttemptOutcome::Failed(gap);
                lookup.attempts.push(Attempt {
                    source: self.file.clone(),
                    id: id.clone(),
                    outcome,
                });
            }
        }
    }
}

fn unusable(file: &str, cause: String) -> Gap {
    let remedy = "list `advisories`, each with `vuln`, `package` and `functions`";
    Gap::new(GapKind::UnreadableFile, file, cause, remedy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_is_about_an_argument_or_else_is_words() {
        let about = |is| StatedCondition::Argument { name: "verify".into(), is };
        for text in ["verify is false", "verify=False", "verify == FALSE", "verify  IS\tfalse"] {
            assert_eq!(condition(text), about(ArgumentValue::False), "{text}");
        }
        assert_eq!(condition("verify is given"), about(ArgumentValue::Given));
        for text in ["a proxy is set", "mode is strict", "options.verify is false", "not true"] {
            assert_eq!(condition(text), StatedCondition::Words(text.into()));
        }
    }
}
