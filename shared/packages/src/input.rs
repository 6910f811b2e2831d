//! One file's text as a format reader receives it, with line numbers and parse errors.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use domain::inventory::FileLine;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use source::paths;

/// Why a file cannot be read. It never quotes a line, which could contain a credential.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unreadable {
    pub cause: String,
    /// The byte offset of the error, if it lies in a single entry.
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

    /// The line of a slice of the text, or the whole file for any other string.
    pub fn at_slice(&self, slice: &str) -> FileLine {
        self.offset_of(slice).map_or_else(|| self.whole(), |offset| self.at(offset))
    }

    /// An error in the entry that contains this slice of the text.
    pub fn error_in(&self, slice: &str, cause: impl Into<String>) -> Unreadable {
        Unreadable { cause: cause.into(), offset: self.offset_of(slice) }
    }

    /// An error in the entry that contains this line.
    pub fn error_at(&self, at: &FileLine, cause: impl Into<String>) -> Unreadable {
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
