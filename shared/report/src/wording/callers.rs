//! A function's callers in words.

use domain::code::{CallerSearch, Callers, Hop};
use domain::untrusted::name;
use triage::Assessment;

use super::{listing, path};

/// Like `load (yaml/__init__.py:12) in pyyaml 5.1`.
pub(crate) fn function(hop: &Hop) -> String {
    let place = path::place(hop.file.as_deref(), hop.line).map(|it| format!(" ({it})"));
    let package = hop.package.as_ref().map(|it| format!(" in {}", name(it)));
    format!("{}{}{}", name(&hop.function), place.unwrap_or_default(), package.unwrap_or_default())
}

/// With at most `most` callers of each function.
pub(crate) fn lines(search: &CallerSearch, most: usize) -> Vec<String> {
    if search.found.is_empty() {
        return vec![format!(
            "The call graph has no reachable function named {}.",
            listing(&search.names, 5)
        )];
    }
    let caller = |hop: &Hop| {
        let doubt = if hop.link.is_some_and(|it| it.is_resolved()) { "" } else { "possibly " };
        let code = hop.code.as_ref().map(|it| format!(": {}", name(it))).unwrap_or_default();
        format!("- {doubt}{}{code}", function(hop))
    };
    let mut lines = Vec::new();
    for Callers { function: called, callers, omitted } in &search.found {
        let ending = if callers.is_empty() {
            "is an entry point, and no function calls it."
        } else {
            "is called by:"
        };
        lines.push(format!("{} {ending}", function(called)));
        lines.extend(callers.iter().take(most).map(caller));
        let left_out = omitted + callers.len().saturating_sub(most);
        lines.extend((left_out > 0).then(|| format!("- {left_out} more")));
    }
    lines
}

/// The call graph's answer to a follow-up question. Empty if it was not about callers.
pub(crate) fn answer(assessment: &Assessment) -> Vec<String> {
    let search = assessment.evidence.code.as_ref().and_then(|it| it.callers.as_ref());
    search.map(|it| lines(it, 10)).unwrap_or_default()
}
