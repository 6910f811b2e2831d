//! Stored JSON with a format version.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The version in which a kind of data is written. This version and all earlier ones are read.
#[derive(Clone, Copy)]
pub struct Format(pub u32);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    data: T,
}

impl Format {
    /// Whether data that was written in format `found` can be read.
    pub fn reads(self, found: u32) -> bool {
        found <= self.0
    }

    pub fn encode(self, data: &impl Serialize) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&Versioned { format: self.0, data })
    }

    /// The outer error is for a later release's data, and the inner one for damaged data.
    pub fn decode<T: DeserializeOwned>(
        self,
        what: &str,
        bytes: &[u8],
    ) -> Result<serde_json::Result<T>> {
        let read = serde_json::from_slice::<Versioned<T>>(bytes);
        let found = match &read {
            Ok(read) => read.format,
            Err(_) => {
                serde_json::from_slice(bytes).map_or(0, |it: Versioned<IgnoredAny>| it.format)
            }
        };
        if !self.reads(found) {
            return Err(Error::NewerFormat { what: what.to_owned(), found, known: self.0 });
        }
        Ok(read.map(|read| read.data))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_format_is_told_from_damage_whatever_its_shape() {
        let read = |bytes: &[u8]| Format(2).decode::<u8>("it", bytes).map(|read| read.ok());
        assert_eq!(read(&Format(1).encode(&7).unwrap()).unwrap(), Some(7));
        assert_eq!(read(&Format(2).encode(&"seven").unwrap()).unwrap(), None);
        assert_eq!(read(b"{").unwrap(), None);
        for later in [Format(3).encode(&7), Format(3).encode(&"seven")] {
            assert!(matches!(read(&later.unwrap()), Err(Error::NewerFormat { found: 3, .. })));
        }
    }
}
