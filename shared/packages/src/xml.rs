//! An XML file as a tree of elements. Only XML's predefined entities are expanded, and nothing is fetched.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::input::{Input, Unreadable};

const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub struct Element {
    pub name: String,
    /// Where it starts in the file.
    pub offset: usize,
    /// Where its closing tag starts.
    pub end: usize,
    pub children: Vec<Element>,
    pub attributes: Vec<(String, String)>,
    text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// With the offset of the fault.
    #[error("it is malformed or cut off at byte {0}")]
    Malformed(usize),
    #[error("its root element is not <{0}>")]
    OtherRoot(String),
    #[error("its elements nest deeper than {MAX_DEPTH}")]
    TooDeep,
}

/// What to do with a reference to an entity that XML does not predefine.
#[derive(Clone, Copy, PartialEq)]
pub enum CustomEntities {
    Reject,
    /// Keeps `${&name}` in the text, so that the value stays unresolved.
    Placeholder,
}

/// The root element of a project's file, which must have this name.
pub(crate) fn parse(input: &Input, root: &str) -> Result<Element, Unreadable> {
    parse_text(&input.text, root, CustomEntities::Placeholder).map_err(|error| match error {
        Error::Malformed(offset) => {
            Unreadable::new(format!("it is not valid XML at {}", input.at(offset)))
        }
        error => Unreadable::new(error.to_string()),
    })
}

/// The root element, which must have this name.
pub fn parse_text(text: &str, root: &str, entities: CustomEntities) -> Result<Element, Error> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let keeps_custom = entities == CustomEntities::Placeholder;
    let mut open: Vec<Element> = Vec::new();
    while open.len() <= MAX_DEPTH {
        let offset = usize::try_from(reader.buffer_position()).unwrap_or_default();
        let malformed = || Error::Malformed(offset);
        match (reader.read_event().map_err(|_| malformed())?, open.last_mut()) {
            (Event::Start(tag), None) if !tag.local_name().as_ref().eq_ignore_ascii_case(root) => {
                return Err(Error::OtherRoot(root.to_owned()));
            }
            (Event::Start(tag), _) => {
                open.push(Element::new(&tag, offset, keeps_custom).ok_or_else(malformed)?)
            }
            (Event::Text(text), Some(element)) => element.text.push_str(&text),
            (Event::CData(text), Some(element)) => element.text.push_str(&text),
            (Event::GeneralRef(name), Some(element)) => match unescape(&format!("&{};", &*name)) {
                Ok(character) => element.text.push_str(&character),
                Err(_) if keeps_custom => element.text.push_str(&format!("${{&{}}}", &*name)),
                Err(_) => return Err(malformed()),
            },
            (Event::End(_), _) => match (open.pop().ok_or_else(malformed)?, open.last_mut()) {
                (element, Some(parent)) => parent.children.push(Element { end: offset, ..element }),
                (element, None) => return Ok(Element { end: offset, ..element }),
            },
            (Event::Eof, _) => return Err(malformed()),
            _ => {}
        }
    }
    Err(Error::TooDeep)
}

impl Element {
    fn new(tag: &BytesStart, offset: usize, keeps_custom: bool) -> Option<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            let raw = attribute.value.trim();
            let value = unescape(raw).ok().or(keeps_custom.then_some(raw.into()))?;
            attributes.push((attribute.key.as_ref().to_owned(), value.into_owned()));
        }
        let name = tag.local_name().as_ref().to_owned();
        Some(Self { name, offset, attributes, ..Self::default() })
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.is(name))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.is(name))
    }

    /// The attribute of this name, or else the text of such a child; empty if there is neither.
    pub fn value(&self, name: &str) -> &str {
        let attribute = self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        attribute
            .map(|(_, value)| value.as_str())
            .or_else(|| self.child(name).map(Self::text))
            .unwrap_or_default()
    }
}
