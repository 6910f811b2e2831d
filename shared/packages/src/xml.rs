//! An XML file as a tree of elements. No entity is ever expanded or fetched.

use quick_xml::events::{BytesStart, Event};

use crate::input::{Input, Unreadable};

const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub struct Element {
    pub name: String,
    /// Where it starts in the file.
    pub offset: usize,
    pub children: Vec<Element>,
    attributes: Vec<(String, String)>,
    text: String,
}

/// The root element, which must have this name.
pub fn parse(input: &Input, root: &str) -> Result<Element, Unreadable> {
    let mut reader = quick_xml::Reader::from_str(&input.text);
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Element> = Vec::new();
    loop {
        let offset = usize::try_from(reader.buffer_position()).unwrap_or_default();
        let invalid = || Unreadable::new(format!("it is not valid XML at {}", input.at(offset)));
        match (reader.read_event().map_err(|_| invalid())?, open.last_mut()) {
            (Event::Start(tag), _) => open.push(Element::new(&tag, offset).ok_or_else(invalid)?),
            (Event::Text(text), Some(element)) => element.text.push_str(&text),
            (Event::CData(text), Some(element)) => element.text.push_str(&text),
            // Kept as a placeholder, so that a value made with an entity stays unresolved.
            (Event::GeneralRef(name), Some(element)) => {
                element.text.push_str(&format!("${{&{}}}", &*name))
            }
            (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                (Some(element), Some(parent)) => parent.children.push(element),
                (Some(element), None) if element.is(root) => return Ok(element),
                _ => return Err(Unreadable::new(format!("its root element is not <{root}>"))),
            },
            (Event::Eof, _) => return Err(invalid()),
            _ => {}
        }
        if open.len() > MAX_DEPTH {
            return Err(Unreadable::new(format!("its elements nest deeper than {MAX_DEPTH}")));
        }
    }
}

impl Element {
    fn new(tag: &BytesStart, offset: usize) -> Option<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            attributes.push((attribute.key.as_ref().to_owned(), attribute.value.trim().to_owned()));
        }
        Some(Self {
            name: tag.local_name().as_ref().to_owned(),
            offset,
            attributes,
            ..Self::default()
        })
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
