//! Text edits that keep a file's encoding, line ends and everything outside the edited spans.

use std::collections::BTreeMap;
use std::ops::Range;

use source::Tree;

use super::Error;

/// A span of a file's text, and what replaces it.
pub type Edit = (Range<usize>, String);

pub struct Manifests<'a> {
    tree: &'a Tree,
    edited: BTreeMap<String, String>,
}

impl<'a> Manifests<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, edited: BTreeMap::new() }
    }

    /// With the edits so far, and without a byte order mark.
    pub fn text(&self, path: &str) -> Result<String, Error> {
        match self.edited.get(path) {
            Some(text) => Ok(text.clone()),
            None => Ok(source::decode(
                &self.tree.read(path).map_err(|why| Error::uneditable(path, why))?,
            )),
        }
    }

    /// Applies the edits that `find` returns for the file's text. They must not overlap.
    pub fn edit(
        &mut self,
        path: &str,
        find: impl FnOnce(&str) -> Result<Vec<Edit>, Error>,
    ) -> Result<(), Error> {
        let mut text = self.text(path)?;
        let mut edits = find(&text)?;
        if edits.is_empty() {
            return Ok(());
        } else if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::uneditable(path, "it is neither UTF-8 nor UTF-16"));
        }
        edits.sort_by_key(|(span, _)| span.start);
        edits.dedup_by(|later, earlier| later.0 == earlier.0 && !later.0.is_empty());
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for (span, new) in edits.into_iter().rev() {
            text.replace_range(span, &new.replace('\n', line_end));
        }
        self.edited.insert(path.to_owned(), text);
        Ok(())
    }

    pub fn is_edited(&self, path: &str) -> bool {
        self.edited.contains_key(path)
    }

    /// Each edited file, in its original encoding.
    pub fn edited(&self) -> impl Iterator<Item = (&str, Vec<u8>)> {
        self.edited.iter().map(|(path, text)| {
            let marked = format!("\u{feff}{text}");
            let bytes = match self.tree.head(path).unwrap_or_default()[..] {
                [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
                _ => text.clone().into_bytes(),
            };
            (path.as_str(), bytes)
        })
    }
}
