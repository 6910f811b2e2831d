//! The versioned JSON of all that this crate stores.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The version of records, messages and stage outputs.
const FORMAT: store::Format = store::Format(1);

pub(crate) fn encode(data: &impl Serialize) -> Result<Vec<u8>> {
    FORMAT.encode(data).map_err(|error| Error::damaged("the job", error))
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    FORMAT.decode(what, bytes)?.map_err(|error| Error::damaged(what, error))
}
