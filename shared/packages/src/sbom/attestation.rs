//! Unwraps SBOMs from DSSE envelopes, in-toto statements and Sigstore bundles, one or several to a
//! file.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::input::{Input, Unreadable};

const MAX_WRAPPERS: usize = 6;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wrapper<'a> {
    /// In Base64.
    payload: Option<String>,
    predicate_type: Option<String>,
    #[serde(borrow, alias = "dsseEnvelope", alias = "Data", alias = "sbom", alias = "SPDX")]
    predicate: Option<&'a RawValue>,
}

/// The wrapped documents, or the input itself if it is not wrapped.
pub fn documents(input: Input) -> Result<Vec<Input>, Unreadable> {
    let found = unwrapped(input, MAX_WRAPPERS)?;
    match found.is_empty() {
        true => Err(Unreadable::new("it is an attestation of something other than an SBOM")),
        false => Ok(found),
    }
}

fn unwrapped(input: Input, depth: usize) -> Result<Vec<Input>, Unreadable> {
    let values = serde_json::Deserializer::from_str(&input.text).into_iter::<Wrapper>();
    let wrappers = values.collect::<Result<Vec<_>, _>>().unwrap_or_default();
    if depth == 0 || wrappers.iter().all(|it| it.payload.is_none() && it.predicate.is_none()) {
        return Ok(vec![input]);
    }
    let mut found = Vec::new();
    for wrapper in wrappers.into_iter().filter(Wrapper::may_hold_an_sbom) {
        let text = match (wrapper.payload, wrapper.predicate) {
            (Some(payload), _) => source::decode(
                &BASE64_STANDARD
                    .decode(payload)
                    .map_err(|_| Unreadable::new("its payload is not Base64"))?,
            ),
            // Some writers give the document as a string.
            (_, Some(inner)) => {
                serde_json::from_str(inner.get()).unwrap_or_else(|_| inner.get().to_owned())
            }
            (None, None) => return Err(Unreadable::new("one of its attestations is empty")),
        };
        found.extend(unwrapped(Input::new(&input.path, text), depth - 1)?);
    }
    Ok(found)
}

impl Wrapper<'_> {
    /// A file may also hold attestations of provenance.
    fn may_hold_an_sbom(&self) -> bool {
        let names_one = |kind: &str| ["cyclonedx", "spdx"].iter().any(|name| kind.contains(name));
        self.predicate_type.as_ref().is_none_or(|kind| names_one(&kind.to_ascii_lowercase()))
    }
}
