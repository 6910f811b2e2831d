//! Lenient access to JSON: keys in any case, numbers as text, and null or a single item for a list.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, Result, Severity};

/// An object whose values are not parsed yet, so that a large file is never one tree in memory.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Fields<'a>(#[serde(borrow)] IndexMap<String, &'a RawValue>);

/// A value within one record. A missing field reads as empty.
#[derive(Clone, Copy)]
pub struct Lenient<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    pub fn of(raw: &'a RawValue) -> Result<Self> {
        serde_json::from_str(raw.get())
            .map_err(|_| Error::invalid("The file has a record that is not a JSON object"))
    }

    fn raw(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(name, _)| is_key(name, key)).map(|(_, raw)| *raw)
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    pub fn list(&self, key: &str) -> Result<Vec<&'a RawValue>> {
        let items = serde_json::from_str(self.raw(key).map_or("null", RawValue::get));
        let not_a_list = |_| Error::invalid(format!("The file's `{key}` is not a list"));
        items.map(Option::unwrap_or_default).map_err(not_a_list)
    }

    pub fn value(&self, key: &str) -> Value {
        self.raw(key).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> String {
        Lenient(&self.value(key)).own_text()
    }
}

impl<'a> Lenient<'a> {
    pub fn at(self, key: &str) -> Self {
        let any_case = || self.entries().find(|(name, _)| is_key(name, key)).map(|(_, it)| it.0);
        Self(self.0.get(key).or_else(any_case).unwrap_or(&Value::Null))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Lenient<'a>)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), Self(value)))
    }

    pub fn items(self, key: &str) -> impl Iterator<Item = Lenient<'a>> + use<'a> {
        let items = match self.at(key).0 {
            Value::Array(items) => &items[..],
            Value::Null => &[],
            one => std::slice::from_ref(one),
        };
        items.iter().map(Self)
    }

    pub fn own_text(self) -> String {
        match self.0 {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(number) => number.to_string(),
            _ => String::new(),
        }
    }

    pub fn text(self, key: &str) -> String {
        self.at(key).own_text()
    }

    pub fn texts(self, key: &str) -> impl Iterator<Item = String> + use<'a> {
        self.items(key).map(Self::own_text)
    }

    /// A vector and its score.
    pub fn rating(self, vector: &str, score: &str) -> (String, Option<f64>) {
        (self.text(vector), self.text(score).replace(',', ".").parse().ok())
    }

    pub fn severity(self, key: &str) -> Severity {
        Severity::parse(&self.text(key)).unwrap_or_default()
    }

    /// Each like `79`, `CWE-79`, or an object with such a field.
    pub fn cwes(self, key: &str) -> impl Iterator<Item = u32> + use<'a> {
        self.items(key).filter_map(|it| {
            let text = [it.own_text(), it.text("cweId"), it.text("cwe")].concat();
            text.to_ascii_uppercase().trim_start_matches("CWE-").parse().ok()
        })
    }
}

fn is_key(written: &str, key: &str) -> bool {
    written.trim().eq_ignore_ascii_case(key)
}

/// The advice for a list of fixed versions, which may be empty.
pub fn upgrade_to(versions: &str) -> String {
    if versions.is_empty() { String::new() } else { format!("Upgrade to {versions}.") }
}

/// Like `src/login.py:12`.
pub fn place(file: String, line: String) -> String {
    if file.is_empty() || matches!(&*line, "" | "0") { file } else { format!("{file}:{line}") }
}

/// Builds a purl for a scanner that gives only the ecosystem and the name.
pub fn built_purl(ecosystem: Option<domain::Ecosystem>, name: &str, version: &str) -> String {
    let package = ecosystem.map(|ecosystem| domain::PackageId::new(ecosystem, name));
    let purl = package.and_then(|it| domain::Purl::new(it.ecosystem(), it.name(), version));
    purl.map(|it| it.to_string()).unwrap_or_default()
}
