//! Patterns that describe a computed string by its constant parts.

use serde::{Deserialize, Serialize};

/// Constant parts with unknown text between them. A pattern of one part is a constant string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern(Vec<String>);

impl Pattern {
    pub fn exact(text: &str) -> Self {
        Self(vec![text.to_owned()])
    }

    pub fn any() -> Self {
        Self(vec![String::new(), String::new()])
    }

    pub fn then(mut self, next: Self) -> Self {
        let mut parts = next.0.into_iter();
        if let (Some(last), Some(first)) = (self.0.last_mut(), parts.next()) {
            last.push_str(&first);
        }
        self.0.extend(parts);
        self
    }

    /// A format string, with unknown text wherever `placeholder` matches.
    pub fn from_format(text: &str, placeholder: &regex::Regex) -> Self {
        Self(placeholder.split(text).map(str::to_owned).collect())
    }

    pub fn constant(&self) -> Option<&str> {
        match &self.0[..] {
            [text] => Some(text),
            _ => None,
        }
    }

    pub fn with_prefix(&self, prefix: &str) -> Self {
        Self(std::iter::once(prefix.to_owned()).chain(self.0.iter().skip(1).cloned()).collect())
    }

    /// Whether the pattern has enough constant text to rule out most names.
    pub fn is_selective(&self) -> bool {
        self.0.iter().flat_map(|part| part.chars()).filter(|c| c.is_alphanumeric()).count() >= 2
    }

    pub fn matches(&self, text: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else {
            return self.constant() == Some(text);
        };
        let inner =
            text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
        let skip =
            |rest: &'_ str, part: &String| rest.find(part.as_str()).map(|at| at + part.len());
        inner.is_some_and(|inner| {
            middle
                .iter()
                .try_fold(0, |from, part| Some(from + skip(&inner[from..], part)?))
                .is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_parts_must_appear_in_order() {
        let pattern =
            [Pattern::any(), Pattern::exact(".commands."), Pattern::any(), Pattern::exact("_x")]
                .into_iter()
                .fold(Pattern::exact("app"), Pattern::then);
        assert!(pattern.matches("app.core.commands.run_x"));
        assert!(!pattern.matches("app.core.run_x"));
        assert!(!pattern.matches("other.commands.run_x"));
        assert!(Pattern::any().matches(""));
        assert!(!Pattern::exact("a").matches("ab"));
    }
}
