//! Finds the project's files that a container or a service starts, although their path does not
//! mark them as shipped source.

use source::paths;

use crate::index::ProjectView;

/// The files that run when a command names their folder.
const MAINS: &str = "__main__.py index.js index.ts src/main.rs";

pub struct LaunchedFile {
    pub by: String,
    pub line: u32,
    pub path: String,
}

pub fn outside_shipped_code(view: &ProjectView) -> Vec<LaunchedFile> {
    let (tree, language) = (view.tree(), view.language());
    let mut starts = Vec::new();
    for launched in &view.commands().1 {
        let is_source = |path: &String| {
            let is_script = || tree.shebang(path).is_some_and(|line| view.is_interpreter(&line));
            let is_run = *path == launched.path && view.is_interpreter(&launched.program);
            language.is_source(path) || is_script() || (is_run && !is_data(path))
        };
        let inside = tree.files_in(&launched.path).iter().map(|file| &file.path);
        // A Go command's `main` may be in any file of its folder.
        let go = inside.filter(|it| paths::parent(it) == launched.path && it.ends_with(".go"));
        let mains = MAINS.split(' ').filter_map(|main| paths::join(&launched.path, main));
        let files = [launched.path.clone()]
            .into_iter()
            .chain(mains)
            .chain(go.filter(|it| is_source(it)).take(1).cloned());
        let is_hidden = |path: &String| view.shipped_files().binary_search(path).is_err();
        let files = files.filter(|it| {
            tree.contains(it) && is_hidden(it) && view.would_ship(it) && is_source(it)
        });
        let (by, line) = (&launched.by.file, launched.by.line.unwrap_or(1));
        starts.extend(files.map(|path| LaunchedFile { by: by.clone(), line, path }));
    }
    starts
}

fn is_data(path: &str) -> bool {
    matches!(paths::extension(path), "json" | "yaml" | "yml" | "toml" | "env" | "sh")
}
