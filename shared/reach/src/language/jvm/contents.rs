//! Scans all classes of a jar once, and caches the results for every call graph.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::{class_path, knowledge};
use crate::index::Code;

static COMPONENT: LazyLock<Regex> = LazyLock::new(|| {
    let names: Vec<&str> = knowledge::COMPONENTS.split_whitespace().collect();
    bytes_regex(&format!(r"(?-u)/(?:{});", names.join("|")))
});
static SERIALIZABLE: LazyLock<Regex> = LazyLock::new(|| {
    bytes_regex("java/io/(?:Serializable|Externalizable)|serialVersionUID|readObject|readResolve")
});

pub fn bytes_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The paths of class files of two kinds. An unreadable file is in both sets.
#[derive(Default)]
pub struct Marked {
    /// The classes that a container scans for.
    pub components: HashSet<String>,
    pub serializable: HashSet<String>,
}

pub fn marked(code: &Code) -> Arc<Marked> {
    code.parsed("<marked classes>", || {
        let mut marked = Marked::default();
        for path in class_files(code) {
            let bytes = code.bytes(path);
            let has = |mark: &Regex| bytes.as_ref().map_or(true, |bytes| mark.is_match(bytes));
            if has(&COMPONENT) && code.facts(path).map_or(true, |facts| facts.main.is_some()) {
                marked.components.insert(path.to_owned());
            }
            marked.serializable.extend(has(&SERIALIZABLE).then(|| path.to_owned()));
        }
        marked
    })
}

pub fn class_files(code: &Code) -> impl Iterator<Item = &str> {
    code.files().filter(|path| path.ends_with(".class"))
}

/// Each class's name and path.
pub fn class_names(code: &Code) -> Arc<Vec<(String, String)>> {
    let named = |path: &str| (class_path::name_of(path), path.to_owned());
    code.parsed("<class names>", || class_files(code).map(named).collect())
}
