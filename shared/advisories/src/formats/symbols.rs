//! Vulnerable functions, from the free-form parts of an OSV record.

use serde_json::Value;

const LISTS: [&str; 5] = [
    "/affects/functions",
    "/affected_functions",
    "/vulnerable_functions",
    "/functions",
    "/symbols",
];

pub fn listed(specific: &Value) -> Vec<String> {
    let lists = LISTS.iter().filter_map(|pointer| specific.pointer(pointer));
    let mut symbols: Vec<String> = lists.flat_map(texts).map(str::to_owned).collect();
    // Go writes `{path, symbols}`, and PyPA `{modules, attribute}`.
    for import in specific["imports"].as_array().into_iter().flatten() {
        let modules: Vec<&str> = texts(&import["path"]).chain(texts(&import["modules"])).collect();
        let names: Vec<&str> =
            texts(&import["symbols"]).chain(texts(&import["attribute"])).collect();
        // A Go package with no symbols is vulnerable as a whole.
        let whole = (names.is_empty() && import["path"].is_string()).then_some("*");
        for name in names.into_iter().chain(whole) {
            if modules.is_empty() {
                symbols.push(name.to_owned());
            }
            symbols.extend(modules.iter().map(|module| format!("{module}.{name}")));
        }
    }
    symbols
}

/// A JSON string, or the strings in a JSON array.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::trim).filter(|text| !text.is_empty())
}
