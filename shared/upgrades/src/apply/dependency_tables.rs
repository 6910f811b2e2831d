//! Finds the ranges in the TOML tables that map names to dependencies, as Cargo and Poetry have them.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::Error;

pub struct Declared {
    pub name: String,
    pub range: String,
    /// Of the range, within its quotes.
    pub span: Range<usize>,
    pub features: Vec<String>,
}

/// Reads every table that has one of these names, at any depth.
pub fn read(path: &str, text: &str, names: &[&str]) -> Result<Vec<Declared>, Error> {
    let root = DeTable::parse(text).map_err(|error| Error::uneditable(path, error.message()))?;
    let (mut pending, mut all) = (vec![root.get_ref()], Vec::new());
    while let Some(table) = pending.pop() {
        for (key, inner) in
            table.iter().filter_map(|(key, it)| Some((key, it.get_ref().as_table()?)))
        {
            match names.contains(&&**key.get_ref()) {
                true => {
                    all.extend(inner.iter().filter_map(|(name, it)| declared(name.get_ref(), it)))
                }
                false => pending.push(inner),
            }
        }
    }
    Ok(all)
}

fn declared(name: &str, value: &toml::Spanned<DeValue>) -> Option<Declared> {
    let field = |name: &str| value.get_ref().get(name);
    let version = field("version").unwrap_or(value);
    let features = field("features").and_then(|it| it.get_ref().as_array());
    let features = features.into_iter().flatten().filter_map(|it| it.get_ref().as_str());
    Some(Declared {
        name: field("package").and_then(|it| it.get_ref().as_str()).unwrap_or(name).to_owned(),
        range: version.get_ref().as_str()?.to_owned(),
        span: version.span().start + 1..version.span().end - 1,
        features: features.map(str::to_owned).collect(),
    })
}
