//! Checks whether symbolic links hide shipped code. Imports are not followed through links.

use source::paths;

use crate::index::ProjectView;

/// Whether an import may go through a link. [`hidden_by`] then decides whether that hides code.
pub fn is_named_by(view: &ProjectView, specifier: &str) -> bool {
    let stems = view.tree().links().filter_map(|link| paths::file_name(link).split('.').next());
    stems
        .filter(|it| !it.is_empty())
        .any(|stem| specifier.split(['/', '.', ':']).any(|it| it == stem))
}

/// The cause and the remedy of a gap, if the link may lead to code that is not searched.
pub fn hidden_by(view: &ProjectView, link: &str) -> Option<(String, &'static str)> {
    let (tree, is_source) = (view.tree(), |path: &str| view.language().is_source(path));
    let Some(target) = tree.follow(link) else {
        let cause = "it links out of the tree, or in a circle".to_owned();
        return (is_source(link) || tree.leads_to_outside_folder(link))
            .then_some((cause, "scan a tree that holds what it links to"));
    };
    // A shipped target is searched under its own path.
    let is_searched = |path: &str| is_source(path) && view.ships(path);
    let below = || tree.files_in(&target).iter().map(|file| file.path.as_str());
    let hides = match tree.contains(&target) {
        true if paths::extension(link).is_empty() => is_source(&target) && !is_searched(&target),
        true => is_source(link) && !is_searched(&target),
        false => below().any(is_source) && !below().any(is_searched),
    };
    let cause = format!("it links to {target}, which is not searched as shipped code");
    hides.then_some((cause, "scan a copy of the tree with its links resolved, as `cp -RL` makes"))
}
