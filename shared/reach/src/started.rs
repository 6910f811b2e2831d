//! The project's files that a container or a service starts, although their place or their name
//! does not say that they are shipped source.

use source::paths;

use crate::index::World;

/// What a folder starts with, when a command names the folder.
const MAINS: &str = "__main__.py index.js index.ts src/main.rs";

pub struct Start {
    pub by: String,
    pub line: u32,
    pub path: String,
}

pub fn outside_shipped_code(world: &World) -> Vec<Start> {
    let (tree, language) = (world.tree(), world.language());
    let mut starts = Vec::new();
    for launched in &world.commands().1 {
        let is_source = |path: &String| {
            let is_script = || tree.shebang(path).is_some_and(|line| world.is_interpreter(&line));
            let is_run = *path == launched.path && world.is_interpreter(&launched.program);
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
        let is_hidden = |path: &String| world.shipped_files().binary_search(path).is_err();
        let files = files.filter(|it| {
            tree.contains(it) && is_hidden(it) && world.would_ship(it) && is_source(it)
        });
        let (by, line) = (&launched.by.file, launched.by.line.unwrap_or(1));
        starts.extend(files.map(|path| Start { by: by.clone(), line, path }));
    }
    starts
}

fn is_data(path: &str) -> bool {
    matches!(paths::extension(path), "json" | "yaml" | "yml" | "toml" | "env" | "sh")
}
