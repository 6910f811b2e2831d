//! Finds the definitions that a change to a file's top-level statements affects.

use tree_sitter::Tree;

use super::counterparts::Locator;
use crate::fix::changes::{Change, Version};
use crate::fix::lines::Line;
use crate::package::Definition;
use crate::{FunctionKey, Kind, Language};

/// With more changed lines than this, their statements are not looked up one by one.
const MAX_LINES: usize = 500;

#[derive(Default)]
pub struct TopLevel {
    /// The classes that the statements modify or call.
    pub subjects: Vec<Definition>,
    /// The variables whose items the statements set.
    pub values: Vec<Definition>,
    /// Anonymous functions, each with its file.
    pub anonymous: Vec<(Definition, FunctionKey)>,
    /// The modules for which loading alone runs the changed code.
    pub modules: Vec<Definition>,
}

/// `modules` are the installed top levels of the changed file.
pub fn find<'c>(
    language: &dyn Language,
    locator: &Locator,
    change: &'c Change,
    modules: Vec<Definition>,
) -> TopLevel {
    let mut found = TopLevel::default();
    let (mut is_anonymous, mut is_loading) = (false, change.difference.text().next().is_none());
    let (file, difference) = (&change.file, &change.difference);
    // Code that uses a variable which the fix adds has changed too, and is found separately.
    let values = |version: &'c Option<Version>| {
        version.iter().flat_map(|it| &it.outline.entries).filter(|it| it.kind == Kind::Value)
    };
    let all_new: Vec<&str> = values(&file.after)
        .map(|it| &*it.name)
        .filter(|name| values(&file.before).all(|it| it.name != *name))
        .collect();
    let sides: [(&Option<Version>, &[Line]); 2] =
        [(&file.before, &difference.removed), (&file.after, &difference.added)];
    for (version, lines) in sides.into_iter().filter_map(|(it, lines)| Some((it.as_ref()?, lines)))
    {
        let tree = language.syntax(&file.path, &version.text).filter(|_| lines.len() <= MAX_LINES);
        for (line, _) in lines {
            if version.outline.anonymous.iter().any(|(key, last)| (key.line..=*last).contains(line))
            {
                is_anonymous = true;
                continue;
            }
            let (name, is_assignment) =
                match tree.as_ref().map(|tree| statement(tree, &version.text, *line)) {
                    Some(Statement::Inert) => continue,
                    Some(Statement::About(name)) => (name, false),
                    Some(Statement::Assigns(name)) => (name, true),
                    Some(Statement::Other) | None => ("", false),
                };
            let is_near = |it: &&Definition| {
                it.container().is_none() && modules.iter().any(|module| module.file == it.file)
            };
            let subjects: Vec<&Definition> =
                locator.catalog.named(name).iter().filter(is_near).collect();
            let is_new = || all_new.contains(&name);
            // A function that is called here runs as the file loads, and a required module is
            // shared with other files.
            let is_data =
                |it: &Definition| it.is_value() && is_assignment && !it.has_mention("require");
            is_loading |= (subjects.is_empty() && !is_new())
                || subjects.iter().any(|it| !it.is_class() && !is_data(it));
            found.values.extend(subjects.iter().filter(|it| is_data(it)).map(|it| (*it).clone()));
            found.subjects.extend(subjects.into_iter().filter(|it| it.is_class()).cloned());
        }
    }
    found.subjects.dedup();
    found.values.dedup();
    for module in modules.iter().filter(|_| is_anonymous) {
        found
            .anonymous
            .extend(module.outline.anonymous.iter().map(|(key, _)| (module.clone(), key.clone())));
    }
    if is_loading || (is_anonymous && found.anonymous.is_empty()) {
        found.modules = modules;
    }
    found
}

enum Statement<'t> {
    /// An import, a comment or a list of exports. The definitions that it affects count instead.
    Inert,
    /// An expression that starts with this name.
    About(&'t str),
    /// An assignment to a member or an item of this name.
    Assigns(&'t str),
    Other,
}

fn statement<'t>(tree: &Tree, text: &'t str, line: u32) -> Statement<'t> {
    let (root, row) = (tree.root_node(), line as usize - 1);
    let has_line =
        |it: &tree_sitter::Node| (it.start_position().row..=it.end_position().row).contains(&row);
    let Some(node) = root.named_children(&mut root.walk()).find(has_line) else {
        return Statement::Inert;
    };
    let own = |node: tree_sitter::Node| text.get(node.byte_range()).unwrap_or_default();
    let first = |node| crate::words(own(node)).next().unwrap_or_default();
    let inner = |node: &tree_sitter::Node<'_>| {
        node.named_children(&mut node.walk()).position(|it| has_line(&it))
    };
    let mut around = std::iter::successors(Some(node), |it| it.named_child(inner(it)? as u32));
    let assigned = around
        .find(|it| it.kind().starts_with("assignment") && it.child_by_field_name("left").is_some());
    match node.kind() {
        _ if crate::words(text.lines().nth(row).unwrap_or_default()).next().is_none() => {
            Statement::Inert
        }
        _ if let Some(assignment) = assigned.filter(|_| first(node) != "__all__") => {
            Statement::Assigns(first(assignment))
        }
        kind if kind.contains("import") || kind.contains("comment") => Statement::Inert,
        "if_statement" | "try_statement" if only_imports(own(node)) => Statement::Inert,
        "use_declaration"
        | "extern_crate_declaration"
        | "package_clause"
        | "inner_attribute_item" => Statement::Inert,
        // The declared names are definitions of their own, so only brackets and blank names are
        // left.
        "const_declaration" | "type_declaration" => Statement::Inert,
        "var_declaration" if !own(node).contains("_ =") => Statement::Inert,
        "mod_item" if own(node).ends_with(';') => Statement::Inert,
        "attribute_item" if !crate::listed("derive repr cfg cfg_attr", first(node)) => {
            Statement::Inert
        }
        "attribute_item" if own(node) == "#[cfg(test)]" => Statement::Inert,
        "expression_statement"
            if own(node).starts_with(['"', '\'']) || first(node) == "__all__" =>
        {
            Statement::Inert
        }
        "expression_statement" => Statement::About(first(node)),
        "impl_item" => node
            .child_by_field_name("type")
            .map_or(Statement::Other, |it| Statement::About(first(it))),
        _ => Statement::Other,
    }
}

/// Whether a block only imports, like Python's `if TYPE_CHECKING:` and `try: import`.
fn only_imports(statement: &str) -> bool {
    let is_import = |line: &str| {
        let first = crate::words(line).next().unwrap_or("pass");
        line.starts_with('#')
            || crate::listed("import from pass", first)
            || line.ends_with(':') && !line.contains('(')
    };
    let head = statement.lines().next().unwrap_or_default();
    head.ends_with("TYPE_CHECKING:") || statement.lines().map(str::trim).all(is_import)
}

/// Whether the change is only to statements that run no code of the file.
pub fn is_inert(language: &dyn Language, change: &Change) -> bool {
    let (file, difference) = (&change.file, &change.difference);
    let are_inert = |version: &Option<Version>, lines: &[Line]| {
        let Some(Version { text, .. }) = version.as_ref().filter(|_| !lines.is_empty()) else {
            return true;
        };
        let tree = language.syntax(&file.path, text).filter(|_| lines.len() <= MAX_LINES);
        tree.is_some_and(|tree| {
            lines.iter().all(|(line, _)| matches!(statement(&tree, text, *line), Statement::Inert))
        })
    };
    difference.text().next().is_some()
        && are_inert(&file.before, &difference.removed)
        && are_inert(&file.after, &difference.added)
}
