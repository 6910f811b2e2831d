//! The systems and processors that an OSV record limits its flaw to.

use serde_json::Value;

use super::symbols::texts;

/// The platforms that the flaw is limited to. Empty if they include Linux on x86-64.
pub fn only(specific: &Value) -> Vec<String> {
    // Go gives them for each package, and RustSec once.
    let imports = specific["imports"].as_array().into_iter().flatten();
    let mut parts: Vec<_> = imports.map(|it| others(&it["goos"], &it["goarch"])).collect();
    if parts.is_empty() {
        parts.push(others(&specific["affects"]["os"], &specific["affects"]["arch"]));
    }
    let mut all = if parts.iter().any(Vec::is_empty) { Vec::new() } else { parts.concat() };
    all.sort();
    all.dedup();
    all
}

fn others(systems: &Value, processors: &Value) -> Vec<String> {
    let lacking = |list, usual: &[&str]| match texts(list).any(|it| usual.contains(&it)) {
        true => Vec::new(),
        false => texts(list).map(str::to_owned).collect(),
    };
    Some(lacking(systems, &["linux"]))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| lacking(processors, &["amd64", "x86_64"]))
}
