//! The versioned JSON of all that this crate stores.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const FORMAT: store::Format = store::Format(2);

pub(crate) fn encode(data: &impl Serialize) -> Result<Vec<u8>> {
    FORMAT.encode(data).map_err(|error| Error::damaged("What is to be stored", error))
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    FORMAT.decode(what, bytes)?.map_err(|error| Error::damaged(what, error))
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
