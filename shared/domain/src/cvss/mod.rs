//! CVSS 2.0, 3.0, 3.1 and 4.0: vectors, their scores, and rescoring by evidence.

mod environment;
mod metrics;
mod parse;
mod rescore;
mod score;
#[cfg(test)]
mod tests;

use std::fmt;

pub use environment::Environment;
pub use metrics::Version;
pub use parse::MalformedVector;
pub use rescore::{Rescoring, VectorSource, rescore};

/// A complete vector. It prints in canonical form: metrics in the specification's order, none that
/// is "not defined", and no prefix for 2.0.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    version: Version,
    /// Names and values, in canonical order.
    metrics: Vec<(&'static str, &'static str)>,
    base_score: f64,
    score: f64,
}

impl Vector {
    /// Reads a vector whatever its spacing, letter case, enclosing parentheses and metric order.
    pub fn parse(typed: &str) -> Result<Self, MalformedVector> {
        parse::parse(typed)
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// The score of the base metrics alone.
    pub fn base_score(&self) -> f64 {
        self.base_score
    }

    /// The score of the whole vector. For 3.x that is always the environmental score, which can
    /// differ from the base score even with no environmental metric.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// Of two values for one metric, the later stands.
    fn new(
        version: Version,
        given: &[(&'static str, &'static str)],
    ) -> Result<Self, ::cvss::Error> {
        let metrics: Vec<_> = (version.metrics())
            .filter_map(|metric| given.iter().rfind(|(name, _)| *name == metric.name).copied())
            .filter(|(_, value)| *value != version.not_defined())
            .collect();
        let base_score = score::base(version, &metrics)?;
        let score = score::overall(version, &metrics)?;
        Ok(Self { version, metrics, base_score, score })
    }

    /// The base metrics, then the rest.
    fn split(&self) -> (&metrics::Pairs, &metrics::Pairs) {
        self.metrics.split_at(self.version.base().len())
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.version.write(&self.metrics))
    }
}
