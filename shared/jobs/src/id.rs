use std::fmt;

use serde::{Deserialize, Serialize};
use store::BlobKey;
use store::records::Key;

use crate::Result;

/// Safe as a segment of a URL or a blob key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobId(String);

impl JobId {
    pub(crate) fn random() -> Self {
        Self(random_hex())
    }

    pub(crate) fn of_entry(batch_nonce: &str, index: usize) -> Self {
        Self(format!("{batch_nonce}-{index}"))
    }

    /// None if no job can have this id.
    pub fn parse(text: &str) -> Option<Self> {
        let plain = |b: u8| b.is_ascii_alphanumeric() || b"_-".contains(&b);
        ((1..=100).contains(&text.len()) && text.bytes().all(plain)).then(|| Self(text.to_owned()))
    }

    pub(crate) fn folder(&self) -> Result<BlobKey> {
        Ok(BlobKey::new(format!("jobs/{self}"))?)
    }

    pub(crate) fn blob(&self, name: &str) -> Result<BlobKey> {
        Ok(BlobKey::new(format!("{}/{name}", self.folder()?))?)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A batch's id is unique only for its owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchKey {
    pub owner: String,
    pub id: String,
}

impl BatchKey {
    /// None unless the id is 1 to 100 letters, digits and `_-.:`, and starts with a letter or
    /// digit.
    pub fn new(owner: &str, id: &str) -> Option<Self> {
        let plain = |b: u8| b.is_ascii_alphanumeric() || b"_-.:".contains(&b);
        let fits = id.len() <= 100 && id.starts_with(|c: char| c.is_ascii_alphanumeric());
        (fits && id.bytes().all(plain)).then(|| Self { owner: owner.into(), id: id.into() })
    }

    pub fn random(owner: &str) -> Self {
        Self { owner: owner.into(), id: random_hex() }
    }

    pub(crate) fn record(&self) -> Key {
        Key::new(format!("batch#{}#{}", self.id, self.owner), "batch")
    }
}

pub(crate) fn random_hex() -> String {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    format!("{:016x}", high ^ low)
}
