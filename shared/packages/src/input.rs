//! A file's content as a reader is handed it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use domain::Scope;
use domain::inventory::{FileLine, InventoryGap};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use source::{Tree, paths};

/// Why a file cannot be read, as a clause. It quotes no line, since one may hold a credential.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unreadable {
    pub cause: String,
    /// Where in the text the fault is, if one entry can be blamed.
    pub offset: Option<usize>,
}

impl Unreadable {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), offset: None }
    }
}

/// A key that points into the file's text, which gives its line.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub struct Input {
    pub path: String,
    pub text: String,
    line_breaks: Vec<usize>,
}

impl Input {
    pub fn new(path: &str, text: String) -> Self {
        let line_breaks = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { path: path.to_owned(), text, line_breaks }
    }

    pub fn dir(&self) -> &str {
        paths::parent(&self.path)
    }

    pub fn whole(&self) -> FileLine {
        FileLine { file: self.path.clone(), line: None }
    }

    pub fn at(&self, offset: usize) -> FileLine {
        FileLine { file: self.path.clone(), line: u32::try_from(self.line(offset)).ok() }
    }

    /// Where a slice of the text stands; the whole file for any other string.
    pub fn at_slice(&self, slice: &str) -> FileLine {
        self.offset_of(slice).map_or_else(|| self.whole(), |offset| self.at(offset))
    }

    /// A fault in the entry that holds this slice of the text.
    pub fn fault_in(&self, slice: &str, cause: impl Into<String>) -> Unreadable {
        Unreadable { cause: cause.into(), offset: self.offset_of(slice) }
    }

    /// A fault in the entry that holds this line.
    pub fn fault_at(&self, at: &FileLine, cause: impl Into<String>) -> Unreadable {
        let start = at.line.and_then(|line| self.line_start(line as usize));
        let indented = |start: usize| self.text.len() - self.text[start..].trim_start().len();
        Unreadable { cause: cause.into(), offset: start.map(indented) }
    }

    fn offset_of(&self, slice: &str) -> Option<usize> {
        let offset = slice.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
        offset.filter(|&offset| offset < self.text.len())
    }

    fn line_start(&self, line: usize) -> Option<usize> {
        line.checked_sub(2).map_or(Some(0), |before| Some(self.line_breaks.get(before)? + 1))
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Unreadable> {
        serde_json::from_str(&self.text).map_err(|error| {
            let what =
                if error.is_data() { "has an unexpected shape" } else { "is not valid JSON" };
            let (line, column) = (error.line(), error.column());
            Unreadable {
                cause: format!("it {what} at line {line}, column {column}"),
                offset: self.line_start(line).map(|start| start + column.saturating_sub(1)),
            }
        })
    }

    pub fn toml<T: DeserializeOwned>(&self) -> Result<T, Unreadable> {
        toml::from_str(&self.text).map_err(|error| {
            let offset = error.span().map(|span| span.start);
            let line = self.line(offset.unwrap_or(0));
            let cause = format!("it is not valid TOML of the expected shape at line {line}");
            Unreadable { cause, offset }
        })
    }

    fn line(&self, offset: usize) -> usize {
        self.line_breaks.partition_point(|&at| at < offset) + 1
    }
}

/// A tree's files, with each symlink standing for the file that it names in the tree.
pub struct Files<'a> {
    pub tree: &'a Tree,
    /// Those that only a command shows to be such, each with that command's file.
    pub requirement_files: Vec<(String, String)>,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, requirement_files: Vec::new() }
    }

    /// Every path outside what a package manager installed, in order.
    pub fn own_paths(&self) -> Vec<&'a str> {
        let files = self.tree.files().iter().map(|file| file.path.as_str());
        let skipped = self.tree.skipped().iter().map(|entry| entry.path.as_str());
        let links = skipped.filter(|path| self.tree.is_link(path));
        let mut paths: Vec<&str> = files.chain(links).collect();
        let vendored = crate::vendor::folders(self.tree);
        paths.retain(|path| {
            !crate::layout::is_installed_path(path)
                && (vendored.is_empty()
                    || !paths::ancestors(path).any(|dir| vendored.contains(dir)))
        });
        paths.sort_unstable();
        paths
    }

    pub fn exists(&self, path: &str) -> bool {
        self.tree.contains(path) || self.tree.is_link(path)
    }

    /// The path of `name` in `dir`, if there is such a file.
    pub fn find(&self, dir: &str, name: &str) -> Option<String> {
        paths::join(dir, name).filter(|path| self.exists(path))
    }

    /// The path of the folder `name` in `dir`, if it holds any file.
    pub fn folder(&self, dir: &str, name: &str) -> Option<String> {
        paths::join(dir, name).filter(|path| !self.tree.files_in(path).is_empty())
    }

    /// Reads one of a project's files. A failure becomes the project's gap. A lock file is read
    /// without its damaged entries.
    pub fn read<T>(
        &self,
        path: &str,
        gaps: &mut Vec<InventoryGap>,
        reader: impl FnMut(&Input) -> Result<T, Unreadable>,
    ) -> Option<T> {
        let (read, fault) = match self.open(path) {
            Ok(input) => crate::damaged::read_around(input, reader),
            Err(why) => (None, Some(why)),
        };
        gaps.extend(fault.map(|why| crate::gaps::unreadable(path, &why, Scope::Production)));
        read
    }

    pub fn open(&self, path: &str) -> Result<Input, Unreadable> {
        let outside = || Unreadable::new("it is a symlink out of the tree");
        let target = &self.tree.follow(path).ok_or_else(outside)?;
        if !self.tree.contains(target) {
            return Err(Unreadable::new("it is not a file in the tree"));
        }
        let text =
            self.tree.read_text(target).map_err(|error| Unreadable::new(error.to_string()))?;
        Ok(Input::new(path, text))
    }
}

/// The paths whose file name is one of `names`, in any case.
pub fn named<'a>(paths: &[&'a str], names: &str) -> Vec<&'a str> {
    let is_named = |path: &&str| {
        names.split(' ').any(|name| name.eq_ignore_ascii_case(paths::file_name(path)))
    };
    paths.iter().copied().filter(is_named).collect()
}

/// A JSON object, for which npm also accepts `null` and `[]`.
pub fn object<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    struct Object<T>(PhantomData<T>);

    impl<'de, T: Default + Deserialize<'de>> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map))
        }

        // Elements that are left unread are an error.
        fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> Result<T, A::Error> {
            Ok(T::default())
        }

        fn visit_unit<E>(self) -> Result<T, E> {
            Ok(T::default())
        }
    }

    from.deserialize_any(Object(PhantomData))
}
