//! JavaScript and TypeScript. A package's exports are computed when it loads, so a name counts as
//! removed only if the new release does not contain it at all.

use std::collections::HashSet;
use std::sync::LazyLock;

use domain::upgrade::{BrokenUse, NoUpgrade};
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use source::{Tree, paths};

use super::tokens::{Tokens, is_word, words};
use super::{Comparison, REMOVED, own_use, read_all};

const EXTENSIONS: [&str; 8] = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"];
/// How many tokens before its specifier an import may start.
const MAX_IMPORT_TOKENS: isize = 400;

/// The parts of a `package.json` that say how it is loaded. `exports` has many shapes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    #[serde(rename = "type")]
    kind: String,
    main: Option<String>,
    exports: Value,
}

struct Release {
    tree: Tree,
    manifest: Manifest,
    words: HashSet<String>,
}

struct Import<'t> {
    /// Empty for the package itself.
    subpath: &'t str,
    line: u32,
    is_require: bool,
    /// The variables that hold the whole module.
    bindings: Vec<&'t str>,
    /// The members that it takes by name.
    named: Vec<&'t str>,
}

pub fn broken_uses(comparison: &Comparison) -> Result<Vec<BrokenUse>, NoUpgrade> {
    let package = comparison.change.package.name();
    let mut files = comparison.own_files(&EXTENSIONS);
    files.retain(|(_, text)| comparison.change.is_direct && text.contains(package));
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let (old, new) = comparison.releases()?;
    let (old, new) = (Release::of(old), Release::of(new));
    let is_removed = |name: &str| old.words.contains(name) && !new.words.contains(name);
    let is_module_project = Manifest::of(comparison.tree, &comparison.project.dir).kind == "module";
    let check = |(path, text): &(String, String)| {
        let tokens = Tokens::of(&tree_sitter_typescript::LANGUAGE_TSX.into(), text);
        let is_module = is_module_project || matches!(paths::extension(path), "mjs" | "mts");
        let mut broken = Vec::new();
        let mut add =
            |line, name: &str, problem: &str| broken.push(own_use(path, line, name, problem));
        for import in imports(&tokens, package) {
            let specifier = format!("{package}/{}", import.subpath);
            let specifier = specifier.trim_end_matches('/');
            if old.offers(import.subpath) && !new.offers(import.subpath) {
                add(import.line, specifier, "can no longer be imported");
            } else if (import.is_require || !is_module)
                && new.is_module_only()
                && !old.is_module_only()
            {
                add(
                    import.line,
                    specifier,
                    "is now an ES module, which CommonJS code cannot require",
                );
            }
            for name in import.named.iter().filter(|name| is_removed(name)) {
                add(import.line, &format!("{specifier}.{name}"), REMOVED);
            }
            let is_uncallable = import.subpath.is_empty()
                && old.is_callable() == Some(true)
                && new.is_callable() == Some(false);
            for (at, token) in tokens.words().filter(|(_, it)| import.bindings.contains(&it.text)) {
                match (tokens.near(at, 1), tokens.near(at, 2)) {
                    ("." | "?.", name) if is_removed(name) => {
                        add(token.line, &format!("{specifier}.{name}"), REMOVED)
                    }
                    ("(", _) if is_uncallable => {
                        add(token.line, specifier, "is no longer a function")
                    }
                    _ => {}
                }
            }
        }
        broken
    };
    Ok(files.par_iter().flat_map(check).chain(comparison.removed_calls(is_removed)).collect())
}

fn imports<'t>(tokens: &Tokens<'t>, package: &str) -> Vec<Import<'t>> {
    let import = |(at, token): (usize, &super::tokens::Token<'t>)| {
        let specifier = token.text.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
        let subpath = paths::below(package, specifier)?;
        let (is_require, start) = match (tokens.near(at, -2), tokens.near(at, -1)) {
            ("require", "(") => (true, -3),
            (_, "from" | "import") => (false, -1),
            _ => return None,
        };
        let mut import = Import {
            subpath,
            line: token.line,
            is_require,
            bindings: Vec::new(),
            named: Vec::new(),
        };
        if is_require && tokens.near(at, 2) == "." {
            import.named.push(tokens.near(at, 3));
        } else if tokens.near(at, start) == "from"
            || (tokens.near(at, start) == "=" && tokens.near(at, 2) != "(")
        {
            let mut in_braces = false;
            for offset in (-MAX_IMPORT_TOKENS..start).rev() {
                match (tokens.near(at, offset), tokens.near(at, offset - 1)) {
                    ("import" | "export" | "const" | "let" | "var" | ";" | "", _) => break,
                    ("," | ".", _) if is_require && !in_braces => break,
                    ("{" | "}", _) => in_braces = !in_braces,
                    ("as" | "type" | "default", _) => {}
                    (_, "as" | ":") if in_braces => {}
                    (name, _) if is_word(name) && in_braces => import.named.push(name),
                    (name, _) if is_word(name) => import.bindings.push(name),
                    _ => {}
                }
            }
        }
        Some(import)
    };
    tokens.0.iter().enumerate().filter_map(import).collect()
}

impl Manifest {
    fn of(tree: &Tree, dir: &str) -> Self {
        let text = paths::join(dir, "package.json").and_then(|path| tree.read_text(&path).ok());
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}

impl Release {
    fn of(tree: Tree) -> Self {
        let files = read_all(&tree, "", |path| EXTENSIONS.contains(&paths::extension(path)));
        let words = files.iter().flat_map(|(_, text)| words(text)).collect::<HashSet<_>>();
        let words = words.into_iter().map(str::to_owned).collect();
        Self { manifest: Manifest::of(&tree, ""), words, tree }
    }

    fn file(&self, path: &str) -> Option<String> {
        let path = paths::join("", path)?;
        let candidates = ["", ".js", ".json", ".cjs", "/index.js", "/package.json"]
            .map(|it| format!("{path}{it}"));
        candidates.into_iter().find(|it| self.tree.contains(it))
    }

    fn offers(&self, subpath: &str) -> bool {
        let is_exported = |pattern: &String| match pattern
            .strip_prefix("./")
            .map(|it| (it, it.split_once('*')))
        {
            Some((_, Some((start, end)))) => subpath.starts_with(start) && subpath.ends_with(end),
            Some((exact, None)) => {
                exact == subpath || (exact.ends_with('/') && subpath.starts_with(exact))
            }
            None => false,
        };
        match &self.manifest.exports {
            _ if subpath.is_empty() => true,
            Value::Null => self.file(subpath).is_some(),
            exports => exports.as_object().is_some_and(|all| all.keys().any(is_exported)),
        }
    }

    fn is_module_only(&self) -> bool {
        let entries = format!("{} {:?}", self.manifest.exports, self.manifest.main);
        self.manifest.kind == "module"
            && !entries.contains("\"require\"")
            && !entries.contains("cjs")
    }

    /// Whether the main module is itself a function, if its text shows that.
    fn is_callable(&self) -> Option<bool> {
        static EXPORT: LazyLock<Regex> =
            LazyLock::new(|| crate::regex(r"(?m)^module\.exports\s*=\s*(\S)"));
        let main = self.file(self.manifest.main.as_deref().unwrap_or("index"))?;
        let text = self.tree.read_text(&main).ok()?;
        match EXPORT.captures(&text) {
            Some(export) => Some(&export[1] != "{"),
            None => {
                (text.contains("exports.") && !text.contains("module.exports =")).then_some(false)
            }
        }
    }
}
